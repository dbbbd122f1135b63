//! Files that are replaced whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use crate::Result;

/// Writes beside `path` and then renames, so that a failure leaves what was there.
pub fn write(path: &Path, bytes: &[u8]) -> Result {
    replace(path, bytes).map_err(|error| {
        let fix = "Name a file in a folder that exists and can be written";
        format!("cannot write \"{}\": {}. {fix}", path.display(), error.kind()).into()
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = path.metadata().ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device, such as /dev/stdout, must stay what it is.
        return std::fs::write(path, bytes);
    }
    // Through a link, it is the target that changes.
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let create = |name: &Path| std::fs::File::create_new(name);
    let mut file = tempfile::Builder::new().make_in(folder, create)?;
    file.write_all(bytes)?;
    old.map_or(Ok(()), |old| file.as_file().set_permissions(old.permissions()))?;
    file.persist(path)?;
    Ok(())
}
