//! Bookkeeping that every backend needs and that touches no GPU API. A backend may use it or not.

mod samplers;
mod suballocator;

pub use samplers::SamplerTable;
pub use suballocator::{Suballocation, Suballocator};
