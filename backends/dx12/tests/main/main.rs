//! The barrier model against Direct3D's rules, on any system, and on Windows the backend itself.

#[cfg(windows)]
mod backend;
#[cfg(windows)]
mod conformance;
mod frontend;
#[cfg(windows)]
mod programs;
mod replay;
mod rules;
mod signatures;
