//! Counts what came of one driver's items, and words it.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::item::{Item, Outcome};
use crate::supervisor::Driver;

#[derive(Default)]
pub struct Tally {
    adapter: Option<String>,
    time: Duration,
    kinds: BTreeMap<&'static str, Counts>,
}

#[derive(Default)]
struct Counts {
    done: usize,
    failed: usize,
    /// By reason.
    lacking: BTreeMap<String, usize>,
}

impl Counts {
    fn lacking(&self) -> usize {
        self.lacking.values().sum()
    }
}

impl Tally {
    pub fn add(&mut self, item: &Item, outcome: &Outcome) {
        let counts = self.kinds.entry(item.kind()).or_default();
        *match outcome {
            Outcome::Done => &mut counts.done,
            Outcome::Failed(_) => &mut counts.failed,
            Outcome::Lacks(what) => counts.lacking.entry(what.clone()).or_default(),
        } += 1;
    }

    pub fn note_worker(&mut self, adapter: Option<String>, time: Duration) {
        self.adapter = self.adapter.take().or(adapter);
        self.time += time;
    }

    pub fn has_failures(&self) -> bool {
        self.kinds.values().any(|counts| counts.failed > 0)
    }

    /// Whether it was spared most of some kind, as it would be if the backend lost sight of its features.
    pub fn is_mostly_lacking(&self) -> bool {
        self.kinds.values().any(|counts| counts.lacking() > counts.done)
    }

    /// Only a driver that executes is said to pass anything.
    pub fn summary(&self, driver: &Driver) -> String {
        let adapter = self.adapter.as_deref().unwrap_or("no adapter");
        let mut text = format!("{}: {adapter}, in {} s of one core\n", driver.name, self.time.as_secs());
        for (&kind, counts) in &self.kinds {
            let verb = match kind {
                "pipelines" => "compiled",
                "cases" if driver.executes => "executed and passed",
                _ => "compiled and recorded",
            };
            text += &format!("  {kind}: {} {verb}, {} failed", counts.done, counts.failed);
            let mut reasons: Vec<_> = counts.lacking.iter().collect();
            reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            let commonest: Vec<_> = reasons.iter().take(3).map(|(what, count)| format!("{count}: {what}")).collect();
            if !commonest.is_empty() {
                let more = if reasons.len() > commonest.len() { "; ..." } else { "" };
                text += &format!(", {} lacking ({}{more})", counts.lacking(), commonest.join("; "));
            }
            text.push('\n');
        }
        text
    }
}
