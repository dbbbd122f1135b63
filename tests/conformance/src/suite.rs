//! Choosing cases and running them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use halcyte_hal::extension::Window;
use halcyte_hal::{Device, Result, Validation};

use crate::cases::{self, Case};
use crate::context::{Context, Stop, Verdict};
use crate::data::{JUDGING, Judging};
use crate::{CaseResult, Outcome, Report};

pub(crate) type Open<'a> = dyn Fn() -> Result<Box<dyn Device>> + 'a;

/// A run of the suite on one backend.
///
/// Cases share a device, and a new one is opened after each failure. A panic in a case, or a wait of over a minute,
/// fails that case alone. Shaders are compiled once in a process, and only for a device that runs them.
pub struct Suite<'a> {
    open: Box<Open<'a>>,
    filters: Vec<String>,
    names: Vec<String>,
    skips: Vec<String>,
    record_only: bool,
    validation: Option<Validation>,
    window: Window,
}

impl<'a> Suite<'a> {
    /// Every case, on devices from `open`.
    pub fn new(open: impl Fn() -> Result<Box<dyn Device>> + 'a) -> Self {
        Self {
            open: Box::new(open),
            filters: Vec::new(),
            names: Vec::new(),
            skips: Vec::new(),
            record_only: false,
            validation: None,
            window: Window::Headless,
        }
    }

    /// Runs only the cases whose names contain this text, or that of another filter.
    #[must_use]
    pub fn filter(mut self, text: impl Into<String>) -> Self {
        self.filters.push(text.into());
        self
    }

    /// Runs only the case of just this name, and those that are chosen likewise or by a [filter](Self::filter).
    #[must_use]
    pub fn exactly(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// For a driver that executes nothing: no value that is read back is judged, so each case records all its commands.
    ///
    /// An error or a validation message still fails a case. One with neither is [`Outcome::Recorded`], and has not passed.
    #[must_use]
    pub fn record_only(self, record_only: bool) -> Self {
        Self { record_only, ..self }
    }

    /// Leaves out the cases whose names contain this text. The report shows them as [`Outcome::Skipped`].
    #[must_use]
    pub fn skip(mut self, text: impl Into<String>) -> Self {
        self.skips.push(text.into());
        self
    }

    /// Fails each case during which this receives a message. Give the same one to the backend.
    #[must_use]
    pub fn validation(self, validation: Validation) -> Self {
        Self { validation: Some(validation), ..self }
    }

    /// Presents to this window, and not to [`Window::Headless`].
    ///
    /// # Safety
    ///
    /// The window is valid and has no surface, for as long as the suite lives.
    #[must_use]
    pub unsafe fn window(self, window: Window) -> Self {
        Self { window, ..self }
    }

    /// The names of the cases that would run.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.chosen().filter(|case| !case.matches(&self.skips)).map(Case::name)
    }

    /// Runs the chosen cases.
    pub fn run(&self) -> Report {
        self.run_with(|_| {})
    }

    /// Runs the chosen cases, and shows each result to `progress` as it comes.
    pub fn run_with(&self, mut progress: impl FnMut(&CaseResult)) -> Report {
        let (mut device, mut report) = (None, Report::default());
        let last = self.names().last();
        for case in self.chosen() {
            let skipped = case.matches(&self.skips);
            let mut outcome = if skipped { Outcome::Skipped } else { self.judge(|| self.attempt(case, &mut device)) };
            // What a device says as it closes is charged to the last case that used it.
            if matches!(outcome, Outcome::Failed(_)) || last == Some(case.name()) {
                let closed = self.judge(|| {
                    device = None;
                    Ok(())
                });
                if matches!(closed, Outcome::Failed(_)) && !matches!(outcome, Outcome::Failed(_)) {
                    outcome = closed;
                }
            }
            let result = CaseResult { name: case.name(), outcome };
            progress(&result);
            report.cases.push(result);
        }
        report
    }

    fn chosen(&self) -> impl Iterator<Item = &'static Case> {
        let all = self.filters.is_empty() && self.names.is_empty();
        cases::all()
            .filter(move |case| all || case.matches(&self.filters) || self.names.iter().any(|it| it == case.name()))
    }

    /// Runs a case, and leaves the device in `slot` if nothing of the case remains on it.
    fn attempt(&self, case: &Case, slot: &mut Option<Box<dyn Device>>) -> Verdict {
        // A device with work or objects left on it may not be dropped, so a panic or a hang leaks it.
        let device = std::mem::ManuallyDrop::new(slot.take().map_or_else(&self.open, Ok)?);
        let context = Context::new(&**device, &*self.open, self.window);
        JUDGING.set(if self.record_only { Judging::UntilRead } else { Judging::All });
        // SAFETY: a case keeps the interface's contract.
        let verdict = unsafe { (case.run)(&context) };
        // SAFETY: the case has returned, so nothing else uses what it made.
        let cleaned = unsafe { context.clean() };
        if cleaned.is_ok() {
            *slot = Some(std::mem::ManuallyDrop::into_inner(device));
        }
        if matches!(verdict, Err(Stop::Failed(_))) { verdict } else { cleaned.and(verdict) }
    }

    fn judge(&self, run: impl FnOnce() -> Verdict) -> Outcome {
        let verdict = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(Stop::Failed(format!("panicked: {}", text.unwrap_or("with no message"))))
        });
        let message = self.validation.iter().flat_map(Validation::take).next();
        match (verdict, message) {
            (Err(Stop::Failed(reason)), Some(message)) => Outcome::Failed(format!("{reason}; validation: {message}")),
            (_, Some(message)) => Outcome::Failed(format!("validation: {message}")),
            (Err(Stop::Failed(reason)), None) => Outcome::Failed(reason),
            (Err(Stop::Lacks(capability)), None) => Outcome::Lacks(capability),
            (Ok(()), None) if self.record_only => Outcome::Recorded,
            (Ok(()), None) => Outcome::Passed,
        }
    }
}
