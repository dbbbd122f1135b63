//! The things that each driver is given, and what can come of one.

use std::fmt;
use std::path::{Path, PathBuf};

use halcyte::hal::Error;
use halcyte_conformance::Suite;
use halcyte_vulkan::SavedPipeline;

use crate::kernels;

/// It displays as a worker's argument.
#[derive(Clone, Debug)]
pub enum Item {
    Kernel(String),
    Case(String),
    Pipeline(PathBuf),
}

impl Item {
    /// Every kernel, every conformance case, and every pipeline in a folder, which must hold some.
    pub fn all(pipelines: &Path) -> Result<Vec<Self>, String> {
        let saved = SavedPipeline::list(pipelines).ok().filter(|saved| !saved.is_empty());
        let saved = saved
            .ok_or_else(|| format!("{} holds no pipelines: `cargo xtask test` saves them", pipelines.display()))?;
        let suite = Suite::new(|| Err(Error::Unavailable("it only lists the cases".into())));
        let kernels = kernels::ALL.iter().map(|kernel| Self::Kernel(kernel.0.into()));
        let cases = suite.names().map(|name| Self::Case(name.into()));
        Ok(kernels.chain(cases).chain(saved.into_iter().map(Self::Pipeline)).collect())
    }

    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(' ')? {
            ("kernels", name) => Some(Self::Kernel(name.into())),
            ("case", name) => Some(Self::Case(name.into())),
            ("pipeline", file) => Some(Self::Pipeline(file.into())),
            _ => None,
        }
    }

    /// Its name for people, which has a pipeline's label.
    pub fn described(&self) -> String {
        let saved = if let Self::Pipeline(file) = self { SavedPipeline::read(file).ok() } else { None };
        saved.map_or_else(|| self.to_string(), |saved| format!("{self} ({})", saved.label().escape_debug()))
    }

    /// What several of its kind are called.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Kernel(_) => "kernels",
            Self::Case(_) => "cases",
            Self::Pipeline(_) => "pipelines",
        }
    }

    /// Whether one worker may have both. Mesa's stand-ins never reuse memory, and all the cases would use it up.
    pub fn goes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Case(one), Self::Case(other)) => one.split("::").next() == other.split("::").next(),
            _ => self.kind() == other.kind(),
        }
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel(name) => write!(f, "kernels {name}"),
            Self::Case(name) => write!(f, "case {name}"),
            Self::Pipeline(file) => write!(f, "pipeline {}", file.display()),
        }
    }
}

/// What came of an item. It displays as the line that a worker prints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was compiled, or recorded, or executed with the right results.
    Done,
    /// Halcyte would not give it to this driver, for this reason.
    Lacks(String),
    /// An error, a validation message, a crash or a hang.
    Failed(String),
}

impl Outcome {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        match line.split_once(": ") {
            Some(("lacks", what)) => Some(Self::Lacks(what.into())),
            Some(("FAILED", why)) => Some(Self::Failed(why.into())),
            _ => (line == "done").then_some(Self::Done),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => f.write_str("done"),
            Self::Lacks(what) => write!(f, "lacks: {}", what.replace('\n', " ")),
            Self::Failed(why) => write!(f, "FAILED: {}", why.replace('\n', " ")),
        }
    }
}
