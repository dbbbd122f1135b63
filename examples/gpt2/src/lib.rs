//! GPT-2 text generation on Halcyte, from a Hugging Face `config.json` and `model.safetensors`.
//!
//! This library works on tokens. The program, which the feature `cli` builds, adds the tokenizer and the model hub.

mod config;
mod model;
mod step;
mod weights;

use std::path::{Path, PathBuf};

pub use config::Config;
pub use model::Model;

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a model did not load or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file is missing, damaged, or not what GPT-2 needs.
    #[error("{}: {problem}", .path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The prompt is empty, too long, or not of this model's tokens.
    #[error("{0}")]
    Prompt(String),
    /// The model computed an infinity or a NaN.
    #[error("the model's output is not finite, so its weights are damaged. Download them again")]
    NotFinite,
    /// The GPU refused.
    #[error(transparent)]
    Gpu(#[from] halcyte::Error),
}

impl Error {
    fn file(path: &Path, problem: impl ToString) -> Self {
        Self::File { path: path.into(), problem: problem.to_string() }
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::file(path, error))
}
