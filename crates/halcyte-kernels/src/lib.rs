//! Parallel primitives for [Halcyte](halcyte): reduce, scan, select, histogram, radix sort and matrix products.
//!
//! Each takes an encoder and spans of any length from zero up, and can be replayed in a
//! [`Recording`](halcyte::Recording). They are right at any subgroup size, and no workgroup waits without bound for
//! another. All of it is safe Rust and safe Slang.
//!
//! ```
//! use halcyte_kernels::{Kernels, Op, Sort};
//!
//! let device = halcyte::Device::new()?;
//! let mut kernels = Kernels::new(&device);
//! let (numbers, sums) = (device.buffer_from(&[3_u32, 1, 2])?, device.buffer(3)?);
//!
//! let mut encoder = device.encoder()?;
//! kernels.sort(&mut encoder, numbers.span_mut(), Sort::ASCENDING)?;
//! kernels.inclusive_scan(&mut encoder, numbers.span(), sums.span_mut(), Op::Sum)?;
//! encoder.submit()?;
//! assert_eq!(sums.read()?, [1, 3, 6]);
//! # Ok::<(), halcyte::Error>(())
//! ```
#![forbid(unsafe_code)]

mod fill;
mod gemm;
mod histogram;
mod lookback;
mod number;
mod pipelines;
mod reduce;
mod scan;
mod scratch;
mod select;
mod sort;
mod spans;
mod tuning;

use std::fmt;

#[doc(hidden)]
pub use gemm::GemmTuning;
pub use gemm::{Activation, Float, Gemm, Matrix};
use halcyte::Device;
pub use histogram::Sample;
pub use number::{Number, Op};
use scratch::Scratch;
pub use sort::Sort;
#[doc(hidden)]
pub use tuning::{Tile, Tuning};

/// The kernels of one device, and the scratch memory that they work in.
///
/// The first call of each kind compiles its shaders, and blocks meanwhile. Scratch memory grows to what the largest call
/// has needed. After that, a call takes no lock and allocates nothing. Give each thread a clone, which shares all that
/// was made until then.
///
/// # Errors
///
/// Besides those that it lists, any call can give the errors of [creating a
/// pipeline](Device::create_compute_pipeline), of [creating a buffer](Device::create_buffer) and of [a
/// dispatch](halcyte::Encoder::dispatch), and [`Error::Limit`](halcyte::Error::Limit) for a span of 4 GiB or more.
#[derive(Clone)]
pub struct Kernels {
    device: Device,
    tuning: Tuning,
    scratch: Scratch,
    fill: fill::Fill,
    reduce: reduce::Pipelines,
    scan: scan::Pipelines,
    select: select::Pipelines,
    histogram: histogram::Pipelines,
    sort: sort::Pipelines,
    gemm: gemm::Pipelines,
}

impl Kernels {
    /// Kernels for `device`. Nothing is compiled or allocated yet.
    pub fn new(device: &Device) -> Self {
        Self::with_tuning(device, Tuning::of(device))
    }

    #[doc(hidden)]
    pub fn with_tuning(device: &Device, tuning: Tuning) -> Self {
        Self {
            device: device.clone(),
            tuning,
            scratch: Scratch::new(device),
            fill: fill::Fill::default(),
            reduce: reduce::Pipelines::default(),
            scan: scan::Pipelines::default(),
            select: select::Pipelines::default(),
            histogram: histogram::Pipelines::default(),
            sort: sort::Pipelines::default(),
            gemm: gemm::Pipelines::default(),
        }
    }

    /// Drops the scratch memory, which after a sort is as large as its keys and values. Recordings keep what they use.
    pub fn free_scratch(&mut self) {
        self.scratch = Scratch::new(&self.device);
    }
}

impl fmt::Debug for Kernels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernels").field("device", &self.device).finish_non_exhaustive()
    }
}
