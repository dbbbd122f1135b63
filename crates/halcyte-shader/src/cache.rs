//! The disk cache. Each file is named by a hash of all that went into it, and any file that fails a check is a miss.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use xxhash_rust::xxh3::Xxh3;

use crate::format::{self, Kind, Writer};
use crate::source::{self, Sources};

/// Hot reload and generated kernels add files without end, so past this size the oldest go.
const MAX_SIZE: u64 = 256 << 20;
/// How many files a process writes between two looks at the size.
const TRIM_INTERVAL: u64 = 256;

/// A hash of the inputs of one step.
#[derive(Clone)]
pub(crate) struct Key(Xxh3);

impl Key {
    /// A key for `step`, which depends on this build of the crate and of its Slang module.
    pub fn new(step: &str) -> Self {
        Self(Xxh3::new()).with(step).with(crate::worker::BUILD)
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.0.update(&(part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part.as_ref());
        self
    }

    pub fn with_all(self, parts: &[String]) -> Self {
        parts.iter().fold(self, Self::with)
    }

    pub fn with_sources(self, sources: &Sources) -> Self {
        sources.files().fold(self.with(&sources.binary), |key, (path, text)| key.with(path).with(text))
    }

    pub fn name(&self) -> String {
        format!("{:032x}", self.0.digest128())
    }
}

/// A folder of results.
pub(crate) struct Cache<'a> {
    pub dir: &'a Path,
    /// What tells one build of Slang from another. Where there is no compiler, the results of any will do.
    pub compiler: Option<String>,
}

impl Cache<'_> {
    fn path(&self, key: &Key) -> PathBuf {
        self.dir.join(key.name()).with_extension("shader")
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let file = source::read_bytes(&self.path(key)).ok()?;
        let mut reader = format::open(Kind::Cache, &file).ok()?;
        let (name, compiler, contents) = (reader.string().ok()?, reader.string().ok()?, reader.bytes().ok()?);
        (name == key.name() && self.compiler.as_ref().is_none_or(|ours| *ours == compiler)).then(|| contents.to_vec())
    }

    /// A cache that cannot be written only makes the next run slower.
    pub fn put(&self, key: &Key, contents: &[u8]) {
        let mut writer = Writer::default();
        writer.string(&key.name());
        writer.string(self.compiler.as_deref().unwrap_or_default());
        writer.bytes(contents);
        if let Err(error) = self.write(&self.path(key), &format::seal(Kind::Cache, &writer.finish())) {
            log::debug!("cannot write to the shader cache in {}: {error}", self.dir.display());
        }
    }

    /// Renames a finished file into place, so that other threads and processes never see half of one.
    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        static WRITTEN: AtomicU64 = AtomicU64::new(0);
        fs::create_dir_all(self.dir)?;
        let number = WRITTEN.fetch_add(1, Ordering::Relaxed);
        if number.is_multiple_of(TRIM_INTERVAL) {
            self.trim(MAX_SIZE)?;
        }
        let partial = path.with_extension(format!("{}-{number}.part", std::process::id()));
        let result = fs::write(&partial, bytes).and_then(|()| fs::rename(&partial, path));
        result.inspect_err(|_| drop(fs::remove_file(&partial)))
    }

    /// Keeps the newest `size` bytes. The folder may be the user's, so only files named as ours count.
    fn trim(&self, size: u64) -> io::Result<()> {
        let ours = |name: &str| {
            name.split_once('.').is_some_and(|(key, rest)| {
                key.len() == 32
                    && key.bytes().all(|c| c.is_ascii_hexdigit())
                    && (rest == "shader" || rest.ends_with(".part"))
            })
        };
        let files = fs::read_dir(self.dir)?.flatten().filter(|file| file.file_name().to_str().is_some_and(ours));
        let mut files: Vec<_> = files.filter_map(|file| Some((file.metadata().ok()?, file.path()))).collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut total = 0;
        for (metadata, path) in files {
            total += metadata.len();
            if total > size {
                // Another process may have removed it first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn trimming_removes_the_oldest_entries_and_no_other_file() {
        let dir = tempfile::tempdir().unwrap();
        let cache = Cache { dir: dir.path(), compiler: None };
        let keys = [1, 2, 3].map(|age| {
            let key = Key::new("test").with([age]);
            cache.put(&key, &[0; 1000]);
            let file = fs::File::options().write(true).open(cache.path(&key)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age.into())).unwrap();
            key
        });
        fs::write(dir.path().join("water.shader"), [0; 5000]).unwrap();

        cache.trim(2500).unwrap();
        assert_eq!(keys.map(|key| cache.get(&key).is_some()), [true, true, false]);
        assert!(dir.path().join("water.shader").exists());
    }

    #[test]
    fn a_version_1_entry_is_made_again_since_its_code_lacks_checks() {
        let dir = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache { dir: dir.path(), compiler: None }, Key::new("test"));
        fs::write(cache.path(&key), include_bytes!("../tests/fixtures/sample-v1.shader")).unwrap();
        assert_eq!(cache.get(&key), None);
        cache.put(&key, b"code");
        assert_eq!(cache.get(&key).unwrap(), b"code");
    }

    #[test]
    fn an_entry_serves_the_compiler_that_made_it_and_a_machine_with_none() {
        let dir = tempfile::tempdir().unwrap();
        let cache = |compiler: Option<&str>| Cache { dir: dir.path(), compiler: compiler.map(String::from) };
        let key = Key::new("test");
        cache(Some("old")).put(&key, b"code");
        assert_eq!(cache(Some("old")).get(&key).unwrap(), b"code");
        assert_eq!(cache(None).get(&key).unwrap(), b"code");
        assert_eq!(cache(Some("new")).get(&key), None);
    }
}
