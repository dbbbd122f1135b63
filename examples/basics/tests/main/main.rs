//! Runs every example. Each module here includes one example's source with `#[path]`, calls it and checks its result.

mod compute;
mod extensions;
mod gpu_driven;
mod graphics;
