//! The driver's compiled pipelines, kept on disk. A driver may trust this data, so it is checked before it gets there.
//!
//! A file is the 8 bytes `HALCYPIP`, then in little-endian order a `u32` version, a `u64` hash of the adapter and its
//! driver and a `u64` hash of the rest, and then the driver's own data.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::device::core::unique;
use crate::{AdapterInfo, Device, Result, error};

const MAGIC: &[u8; 8] = b"HALCYPIP";
const VERSION: u32 = 1;
const HEADER_SIZE: usize = 28;
const MAX_SIZE: u64 = 1 << 30;

/// FNV-1a, which unlike the standard library's hash will never change.
fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3))
}

fn header(info: &AdapterInfo, data: &[u8]) -> Vec<u8> {
    let adapter = format!("{}\0{}\0{}\0{}\0{}", info.backend, info.name, info.vendor, info.device, info.driver);
    [&MAGIC[..], &VERSION.to_le_bytes(), &hash(adapter.as_bytes()).to_le_bytes(), &hash(data).to_le_bytes()].concat()
}

/// One file for each GPU, which a new driver overwrites.
fn path(dir: &Path, info: &AdapterInfo) -> PathBuf {
    dir.join(format!("pipelines-{:016x}.bin", hash(format!("{}\0{}", info.backend, info.name).as_bytes())))
}

/// The driver's data, or nothing if the file is missing, damaged or another adapter's.
pub(crate) fn load(dir: &Path, info: &AdapterInfo) -> Vec<u8> {
    let (path, mut file) = (path(dir, info), Vec::new());
    let small = std::fs::metadata(&path).is_ok_and(|found| found.is_file() && found.len() <= MAX_SIZE);
    if !small || std::fs::File::open(&path).and_then(|opened| opened.take(MAX_SIZE).read_to_end(&mut file)).is_err() {
        return Vec::new();
    }
    match file.split_at_checked(HEADER_SIZE) {
        Some((found, data)) if found == header(info, data) => file.split_off(HEADER_SIZE),
        _ => {
            log::info!("ignoring {}: it is damaged, or from another driver", path.display());
            Vec::new()
        }
    }
}

impl Device {
    /// Saves the pipelines compiled so far to the [cache folder](crate::DeviceDesc::cache_dir), where the next run
    /// finds them. Call it once they are created. It blocks while it writes, and without a folder it does nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Io`](crate::Error::Io) if the file cannot be written. The old one then stays whole.
    #[doc(alias("PipelineCache", "vkGetPipelineCacheData"))]
    pub fn save_pipeline_cache(&self) -> Result<()> {
        let Some(dir) = &self.core.cache_dir else { return Ok(()) };
        let data = self.hal().pipeline_cache().map_err(|error| self.core.fail("the pipeline cache", error))?;
        let path = path(dir, self.info());
        let partial = path.with_extension(format!("{}-{}.partial", std::process::id(), unique()));
        let write = || {
            std::fs::create_dir_all(dir)?;
            std::fs::write(&partial, [header(self.info(), &data), data].concat())?;
            std::fs::rename(&partial, &path)
        };
        write().map_err(|error| {
            let _ = std::fs::remove_file(&partial);
            error::Io { path: path.clone(), error }.into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A cache of format version 1, written for the adapter below, whose driver's data is the bytes 0 to 99.
    const VERSION_1: &[u8] = include_bytes!("../../tests/formats/pipelines-v1.bin");

    fn load_from(file: &[u8], info: &AdapterInfo) -> Vec<u8> {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(path(dir.path(), info), file).unwrap();
        load(dir.path(), info)
    }

    #[test]
    fn version_1_opens_whole_and_only_whole_and_only_for_its_driver() {
        let mut info = AdapterInfo::new("vulkan", "Example GPU");
        assert_eq!(load_from(VERSION_1, &info), (0..100).collect::<Vec<u8>>());
        for position in 0..VERSION_1.len() {
            let mut flipped = VERSION_1.to_vec();
            flipped[position] ^= 1 << (position % 8);
            assert_eq!((load_from(&flipped, &info), load_from(&VERSION_1[..position], &info)), (vec![], vec![]));
        }
        info.driver = "newer".into();
        assert_eq!(load_from(VERSION_1, &info), []);
    }
}
