//! The Metal backend of Halcyte, for Apple silicon on macOS 15 and iOS 18 or later. On other systems it is empty.
//!
//! **It is type-checked and has never run on a GPU.** On a Mac, `cargo xtask test --gpu -p halcyte-metal`
//! runs the conformance suite on it.
//!
//! A Metal command buffer can be submitted only once, and an encoder cannot span two of them. So a list keeps a
//! [`Recording`](halcyte_hal::stream::Recording), and a submit encodes the lists of a batch into one command buffer. All that decides
//! which encoders, fences and bindings that takes is plain code, and is tested on every system.

#![cfg(any(target_vendor = "apple", test))]
#![cfg_attr(not(target_vendor = "apple"), allow(dead_code, reason = "only the tests call the plain code here"))]

mod command;
mod fences;
mod format;
mod ranges;
mod replay;

mod target;
#[cfg(test)]
mod tests;

pub use command::{CommandList, NativeScope};

#[cfg(target_vendor = "apple")]
mod bindings;
#[cfg(target_vendor = "apple")]
mod blit;
#[cfg(target_vendor = "apple")]
mod conv;
#[cfg(target_vendor = "apple")]
mod device;
#[cfg(target_vendor = "apple")]
mod encode;
#[cfg(target_vendor = "apple")]
mod handles;
#[cfg(target_vendor = "apple")]
mod init;
#[cfg(target_vendor = "apple")]
mod memory;
#[cfg(target_vendor = "apple")]
mod native;
#[cfg(target_vendor = "apple")]
mod pipeline;
#[cfg(target_vendor = "apple")]
mod query;
#[cfg(target_vendor = "apple")]
mod queue;
#[cfg(target_vendor = "apple")]
mod resource;
#[cfg(target_vendor = "apple")]
mod surface;
#[cfg(target_vendor = "apple")]
mod tables;

#[cfg(target_vendor = "apple")]
pub use {device::Device, init::Instance};
