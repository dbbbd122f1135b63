//! What the conformance suite cannot see: this backend's own structure, and its native access.
#![allow(clippy::undocumented_unsafe_blocks, reason = "each test follows the interface's contract step by step")]

mod blocks;
mod buffers;
mod capture;
mod common;
mod external;
mod floor;
mod host;
mod init;
mod native;
mod present;
mod results;
mod textures;
