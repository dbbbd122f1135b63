//! Shader modules for Halcyte: reflection, and code for each backend.
//!
//! A [`Library`] is a shader module. It describes each entry point's `Args` and gives its [`Code`] for one backend. A
//! [`Compiler`] makes one from Slang, HLSL, WGSL, GLSL or SPIR-V, and a [`LibraryBuilder`] from code that is ready for a
//! driver. It can be saved as a bundle, which loads with no compiler.
//!
//! ```
//! use halcyte_shader::{CodeRequest, Compiler, ShaderFormat};
//!
//! let library = Compiler::default().compile("double.slang", r#"
//!     import halcyte;
//!     struct Args { SpanMut<float> values; }
//!
//!     [shader("compute"), numthreads(64, 1, 1)]
//!     void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.values[id.x] *= 2; }
//! "#)?;
//! assert_eq!(library.entry("main")?.args_size(), 16);
//!
//! let code = library.code(&CodeRequest::new(ShaderFormat::SpirV, "main"))?;
//! assert_eq!(code.workgroup_size(), [64, 1, 1]);
//! # Ok::<(), halcyte_shader::Error>(())
//! ```

mod analyze;
mod bisect;
mod builder;
mod cache;
mod code;
mod compiler;
mod constant;
mod entry;
mod error;
mod format;
mod frontend;
mod harden;
mod language;
mod library;
mod merged;
mod module;
mod options;
mod overwrite;
pub mod pack;
pub mod rays;
pub mod reflect;
pub mod report;
mod rewrite;
mod slang;
mod source;
mod spirv;
mod target;
mod watch;
mod worker;

pub use builder::LibraryBuilder;
pub use code::{Code, CodeRequest};
pub use compiler::{Compiler, CompilerOptions};
pub use constant::{Constant, Value};
pub use entry::{ColorOutput, EntryPoint, Varying};
pub use error::{CompilerFailure, Error, Result};
pub use halcyte_hal::{ShaderFormat, Stage};
pub use harden::legalize_spirv;
pub use library::Library;
pub use merged::MergedCode;
pub use options::ShaderOptions;
pub use overwrite::{Overwrite, ThreadBound};
pub use watch::Watch;
pub use worker::run_worker;
