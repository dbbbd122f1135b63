//! Collects the validation messages of a whole test run, so that one run shows them all.

use std::{collections::BTreeMap, fs, path::PathBuf};

use crate::{Result, cargo::target_dir, environment::Environment};

/// The file that the tests append their messages to.
pub struct Messages(PathBuf);

impl Messages {
    /// Has the programs of `environment` go on after a message, and write it down.
    pub fn collect(environment: &mut Environment) -> Result<Self> {
        let target = target_dir();
        fs::create_dir_all(&target)?;
        let path = target.join("validation.log");
        fs::write(&path, "")?;
        environment.set("HALCYTE_VALIDATION", "1");
        environment.set("HALCYTE_VALIDATION_LOG", &path);
        Ok(Self(path))
    }

    /// Fails with one message of each kind, if there were any.
    pub fn check(self) -> Result {
        let summary = summary(&fs::read_to_string(&self.0)?);
        if summary.is_empty() {
            return Ok(());
        }
        Err(format!("validation failed:\n{summary}All the messages are in {}", self.0.display()).into())
    }
}

/// The first line of each kind, with how many there are. Messages of one kind differ only in their numbers.
fn summary(log: &str) -> String {
    let mut kinds = BTreeMap::new();
    for line in log.lines() {
        let words = line.split_once('\t').map_or(line, |(_, message)| message).split(' ');
        let kind: Vec<_> = words.filter(|word| !word.contains(|each: char| each.is_ascii_digit())).collect();
        kinds.entry(kind).or_insert((0, line)).0 += 1;
    }
    kinds.values().map(|(count, first)| format!("{count} like this, in {}\n", first.replacen('\t', ": ", 1))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn messages_that_differ_in_their_test_and_their_numbers_are_counted_together() {
        let log = "one\tHeap 0x01AF is slow\ntwo\tFactors are ignored\nthree\tHeap 0xFF02 is slow\n";
        let expected = "1 like this, in two: Factors are ignored\n2 like this, in one: Heap 0x01AF is slow\n";
        assert_eq!((super::summary(log), super::summary("")), (expected.into(), String::new()));
    }
}
