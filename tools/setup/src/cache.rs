//! The per-user cache, and filling one of its folders exactly once.

use std::{
    env, fs, io,
    path::{self, Path, PathBuf},
};

use crate::{Error, Result, progress::Progress};

/// Halcyte's per-user cache: `HALCYTE_CACHE`, or else `halcyte` in the system's usual cache folder.
pub fn cache_dir() -> Option<PathBuf> {
    let var = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    if let Some(dir) = var("HALCYTE_CACHE") {
        return path::absolute(dir).ok();
    }
    let base = if cfg!(windows) {
        var("LOCALAPPDATA")?
    } else if cfg!(target_vendor = "apple") {
        env::home_dir()?.join("Library/Caches")
    } else {
        var("XDG_CACHE_HOME").filter(|dir| dir.is_absolute()).or_else(|| Some(env::home_dir()?.join(".cache")))?
    };
    Some(base.join("halcyte"))
}

/// Returns the cache's folder `name`, having `fill` fill it first unless an earlier call did.
///
/// `fill` gets an empty folder at its final path, since many packages cannot be moved. Meanwhile standard error shows
/// a progress line with `label`. Put a version in `name`, and change it when the contents should change.
pub fn install<E: From<Error>>(
    name: &str,
    label: &str,
    fill: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<PathBuf, E> {
    install_in(&cache_dir().ok_or(Error::NoCache)?, name, label, fill)
}

fn install_in<E: From<Error>>(
    cache: &Path,
    name: &str,
    label: &str,
    fill: impl FnOnce(&Path) -> Result<(), E>,
) -> Result<PathBuf, E> {
    let dir = cache.join(name);
    let done = dir.join(".done");
    if done.exists() {
        return Ok(dir);
    }
    let progress = Progress::start(format!("Installing {label} in {}", dir.display()));
    fs::create_dir_all(cache).map_err(Error::at(cache))?;

    // The system releases the lock when its holder dies, so an interrupted install blocks nobody.
    let lock_path = cache.join(format!("{name}.lock"));
    let lock = fs::File::create(&lock_path).map_err(Error::at(&lock_path))?;
    lock.lock().map_err(Error::at(&lock_path))?;
    if !done.exists() {
        match fs::remove_dir_all(&dir) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(Error::at(dir)(error).into()),
            _ => fs::create_dir(&dir).map_err(Error::at(&dir))?,
        }
        fill(&dir)?;
        fs::write(&done, "").map_err(Error::at(&done))?;
    }
    progress.finish();
    Ok(dir)
}

#[cfg(test)]
mod tests {
    use std::{
        sync::atomic::{AtomicU32, Ordering},
        thread,
        time::Duration,
    };

    use super::*;

    #[test]
    fn installs_that_race_fill_the_folder_once_and_all_see_it_full() {
        let cache = tempfile::tempdir().unwrap();
        let fills = AtomicU32::new(0);
        let fill = |dir: &Path| {
            fills.fetch_add(1, Ordering::Relaxed);
            thread::sleep(Duration::from_millis(50));
            fs::write(dir.join("tool"), "").map_err(Error::at(dir))
        };
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| assert!(install_in(cache.path(), "a", "a", fill).unwrap().join("tool").exists()));
            }
        });
        assert_eq!(fills.into_inner(), 1);
    }

    #[test]
    fn an_interrupted_install_starts_again_from_an_empty_folder() {
        let cache = tempfile::tempdir().unwrap();
        let interrupted = install_in(cache.path(), "a", "a", |dir| {
            fs::write(dir.join("half"), "").unwrap();
            Err(Error::NoPip)
        });
        assert!(matches!(interrupted, Err(Error::NoPip)));

        let dir = install_in(cache.path(), "a", "a", |dir| fs::write(dir.join("whole"), "").map_err(Error::at(dir)));
        let dir = dir.unwrap();
        assert!(dir.join("whole").exists() && !dir.join("half").exists());
    }

    #[test]
    fn a_cache_that_cannot_be_made_is_named_with_the_fix() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let message = install_in(file.path(), "a", "a", |_| Ok::<_, Error>(())).unwrap_err().to_string();
        assert!(message.contains(&*file.path().to_string_lossy()) && message.contains("HALCYTE_CACHE"), "{message}");
    }
}
