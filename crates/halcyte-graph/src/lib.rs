//! A safe render graph for [Halcyte](halcyte): passes name what they use, and the graph culls, orders, synchronises,
//! aliases memory, and explains what it did.
//!
//! ```
//! use halcyte::{Device, Format, TextureDesc};
//! use halcyte_graph::{Graph, TextureSpec};
//!
//! let device = Device::new()?;
//! let screen = device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 64, 64).attachment())?;
//!
//! let mut graph = Graph::new(&device);
//! graph.resize(64, 64);
//! let scene = graph.texture("scene", TextureSpec::new(Format::Rgba16Float));
//! let output = graph.import_texture("output", &screen);
//! graph.render("sky").clear_color(scene, [0.0, 0.0, 1.0, 1.0]).run(|_pass, _context| {
//!     // Draw here.
//!     Ok(())
//! });
//! graph.blit(scene, output);
//!
//! graph.run(&())?;
//! assert_eq!(screen.read::<[u8; 4]>()?[0], [0, 0, 255, 255]);
//! println!("{}", graph.explain()?);
//! # Ok::<(), halcyte_graph::Error>(())
//! ```
//!
//! A run gives the results of running the enabled passes one by one, in the order in which they were added, with
//! transients that start as zeros. Start at [`Graph`].

mod advice;
mod compiled;
mod context;
mod declared;
mod error;
mod explain;
mod graph;
mod handle;
mod history;
mod job;
mod lower;
mod memory;
mod node;
mod pass;
mod plan;
mod record;
mod run;
mod spec;
mod timing;

pub use context::Context;
pub use error::{Error, Result};
pub use explain::{Explanation, ScheduledPass, Summary};
pub use graph::Graph;
pub use handle::{GraphBuffer, GraphResource, GraphTexture, GraphTopLevel, History, PassId};
pub use node::{NodeKind, Nodes, Operation, Technique};
pub use pass::{ComputeBuilder, PassStart, RenderBuilder};
pub use plan::{AsyncCompute, Order};
pub use record::Part;
pub use spec::{BufferLen, TextureSpec};
