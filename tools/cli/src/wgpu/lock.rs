//! Borrowing the project's `Cargo.lock`, which cargo insists on rewriting for a patch.
//!
//! The original waits in the cache. Several commands may run in one project at once, and the last to end puts it back.
//! If that one is killed, the next does.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::folder;

/// The project's own lock file, with its time. It is empty if there was none.
const ORIGINAL: &str = "original";
/// The lock file with no patch and with it, as of the last run.
const STOCK: &str = "stock";
const PATCHED: &str = "patched";

pub struct Lockfile {
    path: PathBuf,
    state: PathBuf,
    /// Locked while the lock file is being changed.
    turn: File,
    /// Each command that needs the patched lock file holds a shared lock on this.
    users: Option<File>,
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_default()
}

/// Gives `target` the contents and the time of `source`.
fn copy(source: &Path, target: &Path) -> io::Result<()> {
    let (bytes, time) = (fs::read(source)?, fs::metadata(source)?.modified()?);
    if read(target) != bytes || fs::metadata(target)?.modified()? != time {
        fs::write(target, bytes)?;
        File::options().write(true).open(target)?.set_modified(time).ok();
    }
    Ok(())
}

impl Lockfile {
    /// Saves the workspace's lock file. It is the project's own until [`resolve`](Self::resolve).
    pub fn borrow(workspace: &Path) -> Result<Self> {
        let (path, state) = (workspace.join("Cargo.lock"), folder::named("project", workspace.canonicalize()?)?);
        let borrow = || -> io::Result<Self> {
            fs::create_dir_all(&state)?;
            let (turn, users) = (File::create(state.join("turn"))?, File::create(state.join("users"))?);
            turn.lock()?;
            let mut this = Self { path: path.clone(), state: state.clone(), turn, users: None };
            let (alone, original) = (users.try_lock().is_ok(), state.join(ORIGINAL));
            // What a killed command left counts only if nothing has changed the lock file since.
            if original.exists() && (!alone || read(&path) == read(&state.join(PATCHED))) {
                this.restore()?;
            } else {
                fs::write(&original, "")?;
                if fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
                    copy(&path, &original)?;
                }
            }
            if alone {
                users.unlock()?;
            }
            users.lock_shared()?;
            this.users = Some(users);
            Ok(this)
        };
        borrow().with_context(|| format!("saving {} in {}", path.display(), state.display()))
    }

    /// Runs `resolve`, which patches the lock file. It starts from its last result, so that the versions which it chose
    /// stay, and need no network.
    pub fn resolve(&mut self, resolve: impl FnOnce() -> Result<()>) -> Result<()> {
        let (stock, patched) = (read(&self.path), read(&self.state.join(PATCHED)));
        if stock == read(&self.state.join(STOCK)) && !patched.is_empty() {
            fs::write(&self.path, patched).with_context(|| format!("writing {}", self.path.display()))?;
        }
        resolve()?;
        fs::write(self.state.join(PATCHED), read(&self.path))?;
        fs::write(self.state.join(STOCK), stock)?;
        Ok(self.turn.unlock()?)
    }

    fn restore(&self) -> io::Result<()> {
        let original = self.state.join(ORIGINAL);
        match fs::metadata(&original)?.len() {
            0 if self.path.exists() => fs::remove_file(&self.path),
            0 => Ok(()),
            _ => copy(&original, &self.path),
        }
    }

    /// Puts the original back, unless another command still runs.
    pub fn give_back(&mut self) -> Result<()> {
        let Some(users) = self.users.take() else { return Ok(()) };
        let give_back = || {
            // Windows would not grant a lock that is held already.
            self.turn.unlock().ok();
            self.turn.lock()?;
            users.unlock()?;
            if users.try_lock().is_ok() {
                self.restore()?;
                fs::remove_file(self.state.join(ORIGINAL))?;
                users.unlock()?;
            }
            self.turn.unlock()
        };
        give_back().with_context(|| format!("restoring {} from {}", self.path.display(), self.state.display()))
    }
}

impl Drop for Lockfile {
    fn drop(&mut self) {
        if let Err(error) = self.give_back() {
            log::error!("{error:#}");
        }
    }
}
