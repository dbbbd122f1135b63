//! Finds a model's files, and downloads them if need be. Part of the program, not the library.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use hf_hub::api::sync::{ApiBuilder, ApiError};
use hf_hub::{Cache, Repo};

use crate::Result;

/// The folder itself, or that of the hub's cache once the model is in it.
pub fn find(model: &Path) -> Result<PathBuf> {
    if model.is_dir() {
        return Ok(model.into());
    }
    let plain = |part: &str| {
        part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let name = model.to_str().filter(|name| name.splitn(2, '/').all(plain));
    let name = name.ok_or_else(|| format!("{} is not a folder", model.display()))?;
    let hub = ApiBuilder::from_env().with_progress(io::stderr().is_terminal()).build()?.model(name.into());
    let mut folder = PathBuf::new();
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        let path = match hub.get(file) {
            Err(ApiError::MissingHeader(_)) => download_whole(&hub.url(file), name, file),
            result => result.map_err(Into::into),
        };
        let failed = |error| format!("{name} is not a folder, and its {file} did not come from the model hub: {error}");
        folder = path.map_err(failed)?;
        folder.pop();
    }
    Ok(folder)
}

/// `hf-hub` learns a file's version by asking for its first byte, and some mirrors name the version only for the whole.
fn download_whole(url: &str, name: &str, file: &str) -> Result<PathBuf> {
    eprintln!("Downloading {url}");
    let agent = ureq::builder().try_proxy_from_env(true).timeout_read(std::time::Duration::from_secs(300)).build();
    let head = agent.head(url).call()?;
    let commit = head.header("x-repo-commit").filter(|commit| commit.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let commit = commit.ok_or("the server does not say which version it has")?;

    let (cache, repo) = (Cache::from_env(), Repo::model(name.into()));
    let folder = cache.path().join(repo.folder_name()).join("snapshots").join(commit);
    fs::create_dir_all(&folder)?;
    // Under another name until it is whole, so that an interrupted download is never taken for the file.
    let (partial, path) = (folder.join(format!("{file}.{}.part", std::process::id())), folder.join(file));
    let mut body = agent.get(url).call()?.into_reader();
    io::copy(&mut body, &mut File::create(&partial)?).inspect_err(|_| drop(fs::remove_file(&partial)))?;
    fs::rename(partial, &path)?;
    cache.repo(repo).create_ref(commit)?;
    Ok(path)
}
