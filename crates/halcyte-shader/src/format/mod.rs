//! The stored formats: bundles and cache entries. `docs/extending/formats.md` describes them.

mod contents;
mod types;
mod wire;

use xxhash_rust::xxh3::xxh3_128;

pub(crate) use self::contents::{Analysis, Contents, FORMATS, STAGES, Variant};
pub(crate) use self::wire::{Reader, Writer};
use crate::{Error, Result};

/// The largest shader, bundle or cache entry.
pub(crate) const MAX_FILE_SIZE: u64 = 256 << 20;
/// The deepest nesting of a type.
pub(crate) const MAX_DEPTH: u32 = 64;
/// The largest `Args`, in bytes.
pub(crate) const MAX_ARGS_SIZE: u32 = 16 << 20;
/// The most types in one `Args`, counting each field, and the element of each array and span once.
pub(crate) const MAX_TYPES: u32 = 1 << 16;
/// The longest list of entry points, constants, varyings or pieces of code.
const MAX_ITEMS: u32 = 1 << 16;

/// Of bundles, and of cache entries.
const VERSION: u32 = 2;
/// The magic, the version, the length of the body and its checksum.
const HEADER_SIZE: usize = 8 + 4 + 4 + 16;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Bundle,
    Cache,
}

impl Kind {
    /// The first byte keeps it from being taken for text.
    fn magic(self) -> &'static [u8; 8] {
        match self {
            Self::Bundle => b"\x89HALCYTE",
            Self::Cache => b"\x89HALCACH",
        }
    }

    /// An older cache entry is made again, since its code lacks checks.
    fn oldest_version(self) -> u32 {
        match self {
            Self::Bundle => 1,
            Self::Cache => 2,
        }
    }
}

/// Whether `bytes` start as a bundle does, even one that was cut short.
pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    !bytes.is_empty() && Kind::Bundle.magic().starts_with(&bytes[..bytes.len().min(8)])
}

pub(crate) fn invalid(reason: impl Into<String>) -> Error {
    Error::InvalidBundle { reason: reason.into() }
}

/// Puts a header on `body`.
pub(crate) fn seal(kind: Kind, body: &[u8]) -> Vec<u8> {
    let len = u32::try_from(body.len()).unwrap_or(u32::MAX);
    [kind.magic(), &VERSION.to_le_bytes()[..], &len.to_le_bytes(), &xxh3_128(body).to_le_bytes(), body].concat()
}

/// Checks the header of `file`, and gives a reader of the body.
pub(crate) fn open(kind: Kind, file: &[u8]) -> Result<Reader<'_>> {
    let (header, body) = file.split_at_checked(HEADER_SIZE).ok_or_else(|| invalid("it is cut short"))?;
    if !header.starts_with(kind.magic()) {
        return Err(invalid("it does not start as one"));
    }
    let mut fields = Reader::new(&header[8..]);
    let (version, len) = (fields.u32()?, fields.u32()? as usize);
    if version > VERSION {
        return Err(Error::BundleVersion { found: version, supported: VERSION });
    }
    if version < kind.oldest_version() {
        return Err(invalid(format!("its version is {version}, and not {VERSION}")));
    }
    if file.len() as u64 > MAX_FILE_SIZE {
        return Err(invalid(format!("it is larger than {} MiB", MAX_FILE_SIZE >> 20)));
    }
    if body.len() != len {
        return Err(invalid(format!(
            "it has {} bytes, and should have {}",
            file.len(),
            HEADER_SIZE as u64 + len as u64
        )));
    }
    if header[16..] != xxh3_128(body).to_le_bytes() {
        return Err(invalid("its checksum is wrong"));
    }
    Ok(Reader::with_version(body, version))
}
