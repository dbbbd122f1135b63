//! What came of a run.

use std::fmt;

/// What came of one case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The backend did as the interface says.
    Passed,
    /// It did not, for this reason.
    Failed(String),
    /// The case needs this feature, format or extension, which the device does not claim.
    Lacks(String),
    /// The case was left out, by [`Suite::skip`](crate::Suite::skip).
    Skipped,
    /// Under [`Suite::record_only`](crate::Suite::record_only), its calls gave no error. Its results were not looked at.
    Recorded,
}

/// A case and its outcome. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's area and the promise that it tests, as in `buffers::the_second_of_two_copies_wins`.
    pub name: &'static str,
    /// What came of it.
    pub outcome: Outcome,
}

impl fmt::Display for CaseResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.outcome {
            Outcome::Passed => write!(f, "passed  {}", self.name),
            Outcome::Failed(reason) => write!(f, "FAILED  {}: {reason}", self.name),
            Outcome::Lacks(capability) => write!(f, "lacks   {}: {capability}", self.name),
            Outcome::Skipped => write!(f, "skipped {}", self.name),
            Outcome::Recorded => write!(f, "recorded {}", self.name),
        }
    }
}

/// The outcomes of a run. It displays as a line for each case that did not pass, and then the totals.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "a run that fails does not panic: look at the report, or call `assert_passed`"]
pub struct Report {
    /// Each case that the filters chose, in order.
    pub cases: Vec<CaseResult>,
}

impl Report {
    /// The cases that passed.
    pub fn passed(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| case.outcome == Outcome::Passed)
    }

    /// The cases that failed.
    pub fn failed(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| matches!(case.outcome, Outcome::Failed(_)))
    }

    /// The cases that need what the device lacks.
    pub fn lacking(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| matches!(case.outcome, Outcome::Lacks(_)))
    }

    /// The cases that were left out.
    pub fn skipped(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| case.outcome == Outcome::Skipped)
    }

    /// The cases that were only recorded.
    pub fn recorded(&self) -> impl Iterator<Item = &CaseResult> {
        self.cases.iter().filter(|case| case.outcome == Outcome::Recorded)
    }

    /// Whether no case failed, and at least one passed.
    pub fn is_success(&self) -> bool {
        self.failed().next().is_none() && self.passed().next().is_some()
    }

    /// The totals, as one line.
    pub fn summary(&self) -> String {
        let (passed, failed, lacking) = (self.passed().count(), self.failed().count(), self.lacking().count());
        let skipped = Some(self.skipped().count()).filter(|&count| count > 0).map(|count| format!(", {count} skipped"));
        let done = match self.recorded().count() {
            0 => format!("{passed} passed"),
            recorded => format!("{recorded} recorded"),
        };
        format!("{done}, {failed} failed, {lacking} lacking a capability{}", skipped.unwrap_or_default())
    }

    /// Fails a test unless the run [is a success](Self::is_success).
    ///
    /// A backend that stops claiming a capability still passes this. [`Self::assert_passed_except`] notices.
    ///
    /// # Panics
    ///
    /// With the report, if it is not.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.is_success(), "the backend does not conform:\n{self}");
    }

    /// Fails a test unless every case ran and passed. One whose name contains one of `excused` need not have run.
    ///
    /// # Panics
    ///
    /// With the cases that did not run, or the report if one failed.
    #[track_caller]
    pub fn assert_passed_except(&self, excused: &[&str]) {
        self.assert_passed();
        let not_run = self.lacking().chain(self.skipped());
        let missed = not_run.filter(|case| !excused.iter().any(|text| case.name.contains(text)));
        let missed: Vec<_> = missed.map(ToString::to_string).collect();
        assert!(missed.is_empty(), "the backend must pass these cases, which did not run:\n{}", missed.join("\n"));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in self.skipped().chain(self.lacking()).chain(self.failed()) {
            writeln!(f, "{case}")?;
        }
        f.write_str(&self.summary())
    }
}
