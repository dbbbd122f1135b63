//! Reading a shader's files, and knowing later whether they still hold what was read.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use crate::source;

/// The files that a load read or looked for, as it saw them. From
/// [`Compiler::load_watched`](crate::Compiler::load_watched).
///
/// It compares contents and not times, since an editor can save twice within one tick of a file system's clock.
#[derive(Clone, Debug, Default)]
pub struct Watch(BTreeMap<PathBuf, Option<u128>>);

fn fingerprint(bytes: &io::Result<Vec<u8>>) -> Option<u128> {
    bytes.as_deref().ok().map(xxh3_128)
}

impl Watch {
    /// Reads the files again, and says whether any differs, has appeared or has gone.
    pub fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| fingerprint(&source::read_bytes(path)) != *seen)
    }

    pub(crate) fn read(&mut self, path: &Path) -> io::Result<Vec<u8>> {
        let bytes = source::read_bytes(path);
        self.0.insert(source::absolute(path), fingerprint(&bytes));
        bytes
    }

    /// The text of an import, if there is such a file. Slang would call an unreadable one missing, so that gives an
    /// `#error`.
    pub(crate) fn import(&mut self, path: &str) -> Option<String> {
        let path = Path::new(path);
        if !path.is_file() {
            self.0.insert(source::absolute(path), None);
            return None;
        }
        let text = self.read(path).and_then(|bytes| source::decode(&bytes));
        Some(text.unwrap_or_else(|error| format!("#error cannot read this file: {error}\n")))
    }
}
