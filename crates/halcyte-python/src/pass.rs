//! Render passes.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use halcyte::{ColorAttachment, DepthAttachment, Draw, DrawIndexed, IndexFormat, Rect, RenderPassDesc, Usage, Use};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::Storages;
use crate::buffer::Span;
use crate::encoder::{Encoder, State, Target};
use crate::error::{Result, failure};
use crate::pipeline::RenderPipeline;
use crate::texture::Texture;
use crate::wait::lock;

/// An encoder on the heap, which may be borrowed while this moves.
struct Anchored(NonNull<halcyte::Encoder>);

// SAFETY: it owns the encoder, which is `Send`.
unsafe impl Send for Anchored {}

impl Anchored {
    fn into_inner(self) -> halcyte::Encoder {
        // SAFETY: the pointer came from a box, and the destructor does not run.
        *unsafe { Box::from_raw(ManuallyDrop::new(self).0.as_ptr()) }
    }
}

impl Drop for Anchored {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box, and is never used again.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

/// A pass, and the encoder that it borrows. The pass is dropped first.
pub struct OpenPass {
    pass: Box<halcyte::RenderPass<'static>>,
    encoder: Anchored,
}

impl State {
    fn begin_pass(&mut self, desc: &RenderPassDesc<'_>) -> Result {
        let encoder = Anchored(NonNull::from(Box::leak(Box::new(self.take()?))));
        // SAFETY: the encoder stays where it is, and nothing else uses it, until the pass has been dropped.
        match unsafe { &mut *encoder.0.as_ptr() }.render_pass(desc) {
            Ok(pass) => *self = Self::InPass(OpenPass { pass: Box::new(pass), encoder }),
            Err(error) => {
                *self = Self::Open(encoder.into_inner());
                return Err(error.into());
            }
        }
        Ok(())
    }

    fn end_pass(&mut self) {
        *self = match std::mem::take(self) {
            Self::InPass(OpenPass { pass, encoder }) => {
                drop(pass);
                Self::Open(encoder.into_inner())
            }
            other => other,
        };
    }
}

/// A colour attachment, what it is cleared to, and what it is resolved to.
type Color<'py> = (Bound<'py, Texture>, Option<[f64; 4]>, Option<Bound<'py, Texture>>);

/// Takes draws, until it is ended.
#[pyclass(frozen, module = "halcyte._native")]
pub struct RenderPass {
    target: Arc<Target>,
    /// It changes under the encoder's lock, and keeps this from drawing in a later pass.
    has_ended: AtomicBool,
}

impl RenderPass {
    fn record(
        &self,
        py: Python<'_>,
        storages: &Storages,
        record: impl FnOnce(&mut halcyte::RenderPass<'_>) -> halcyte::Result<()>,
    ) -> Result {
        let mut commands = lock(py, self.target.own()?);
        match &mut commands.state {
            State::InPass(open) if !self.has_ended.load(Ordering::Relaxed) => record(&mut open.pass)?,
            _ => return Err(failure("the render pass has ended")),
        }
        commands.hold(storages);
        Ok(())
    }
}

#[pymethods]
impl RenderPass {
    /// Begins a pass, whose draws may write the `buffers` and `textures`.
    #[new]
    fn new(
        py: Python<'_>,
        encoder: &Encoder,
        label: &str,
        colors: Vec<Color<'_>>,
        depth: Option<(Bound<'_, Texture>, Option<f32>)>,
        buffers: Vec<Bound<'_, Span>>,
        textures: Vec<Bound<'_, Texture>>,
    ) -> Result<Self> {
        let colors = colors.iter().map(|(texture, clear, resolve)| {
            let color = clear.iter().fold(ColorAttachment::new(&texture.get().0), |color, &clear| color.clear(clear));
            resolve.iter().fold(color, |color, target| color.resolve(&target.get().0))
        });
        let colors: Vec<_> = colors.collect();
        let ranges = buffers.iter().map(|span| span.get().resolve()).collect::<Result<Vec<_>>>()?;
        let writes = ranges.iter().map(|range| Ok(Use::buffer(range.untyped()?, Usage::RenderWrite)));
        let writes =
            writes.chain(textures.iter().map(|texture| Ok(Use::texture(&texture.get().0, Usage::RenderWrite))));
        let writes = writes.collect::<Result<Vec<_>>>()?;
        let mut desc = RenderPassDesc::new(&colors).label(label).writes(&writes);
        if let Some((texture, clear)) = &depth {
            desc =
                desc.depth(clear.iter().copied().fold(DepthAttachment::new(&texture.get().0), DepthAttachment::clear));
        }
        let mut commands = lock(py, encoder.0.own()?);
        commands.state.begin_pass(&desc)?;
        commands.hold(buffers.iter().map(|span| &span.get().storage));
        Ok(Self { target: encoder.0.clone(), has_ended: false.into() })
    }

    fn end(&self, py: Python<'_>) -> Result {
        let mut commands = lock(py, self.target.own()?);
        if !self.has_ended.swap(true, Ordering::Relaxed) {
            commands.state.end_pass();
        }
        Ok(())
    }

    /// Records a draw of a count and a first of vertices or indices, and the same of instances. Indices come with
    /// their size in bytes and the base vertex.
    ///
    /// Unless the fields are `converted`, it gives false where any would need converting.
    fn draw(
        &self,
        py: Python<'_>,
        pipeline: &RenderPipeline,
        fields: &Bound<'_, PyDict>,
        counts: [u32; 4],
        indices: Option<(Bound<'_, Span>, u8, i32)>,
        converted: bool,
    ) -> Result<bool> {
        if fields.len() != pipeline.signature.len() {
            return Ok(false);
        }
        let ([count, first, instance_count, first_instance], mut storages) = (counts, Storages::new());
        let Some(args) = pipeline.signature.ours()?.bind(fields, converted, &mut storages)? else { return Ok(false) };
        let pipeline = &*pipeline.pipeline;
        if let Some((indices, size, base_vertex)) = indices {
            let (range, format) =
                (indices.get().resolve()?, if size == 2 { IndexFormat::U16 } else { IndexFormat::U32 });
            let draw =
                DrawIndexed { index_count: count, instance_count, first_index: first, base_vertex, first_instance };
            storages.push(indices.get().storage.clone());
            self.record(py, &storages, |pass| pass.draw_indexed_dyn(pipeline, &args, range.untyped()?, format, draw))?;
        } else {
            let draw = Draw { vertex_count: count, instance_count, first_vertex: first, first_instance };
            self.record(py, &storages, |pass| pass.draw_dyn(pipeline, &args, draw))?;
        }
        Ok(true)
    }

    fn set_viewport(&self, py: Python<'_>, x: f32, y: f32, width: f32, height: f32) -> Result {
        self.record(py, &Storages::new(), |pass| pass.set_viewport(halcyte::Viewport::new(x, y, width, height)))
    }

    fn set_scissor(&self, py: Python<'_>, x: u32, y: u32, width: u32, height: u32) -> Result {
        self.record(py, &Storages::new(), |pass| pass.set_scissor(Rect::new(x, y, width, height)))
    }
}
