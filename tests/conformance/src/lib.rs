//! The test suite that any backend of Halcyte must pass.
//!
//! Give it a way to open a device. Each case passes, fails with a reason, or names a capability that the device lacks.
//!
//! ```
//! use halcyte_conformance::Suite;
//! use halcyte_layers::Null;
//!
//! let report = Suite::new(|| Ok(Box::new(Null::new()))).filter("timeline::").run();
//! println!("{report}");
//! report.assert_passed();
//! ```

#![allow(
    unsafe_op_in_unsafe_fn,
    reason = "the cases are all calls of the interface, and a run under the validate layer checks that they keep its contract"
)]

mod cases;
mod context;
mod data;
mod drawing;
mod recorder;
mod report;
mod shaders;
mod suite;

pub use report::{CaseResult, Outcome, Report};
pub use suite::Suite;
