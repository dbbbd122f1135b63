//! Beginning and ending passes and bundles.

use std::cell::{Cell, RefCell};

use engine::{Error, Result, wgt};

use crate::abi::*;
use crate::encoder::query_set;
use crate::object::*;

structs!(
    struct Color {
        r: f64,
        g: f64,
        b: f64,
        a: f64,
    }

    struct PassTimestampWrites {
        next_in_chain: Chain,
        query_set: Ptr<QuerySet>,
        beginning_of_pass_write_index: u32,
        end_of_pass_write_index: u32,
    }

    struct ComputePassDescriptor {
        next_in_chain: Chain,
        label: StringView,
        timestamp_writes: Ptr<PassTimestampWrites>,
    }

    struct RenderPassColorAttachment {
        next_in_chain: Chain,
        view: Ptr<TextureView>,
        depth_slice: u32,
        resolve_target: Ptr<TextureView>,
        load_op: Enum<LoadOp>,
        store_op: Enum<wgt::StoreOp>,
        clear_value: Color,
    }

    struct RenderPassDepthStencilAttachment {
        next_in_chain: Chain,
        view: Ptr<TextureView>,
        depth_load_op: Enum<LoadOp>,
        depth_store_op: Enum<wgt::StoreOp>,
        depth_clear_value: f32,
        depth_read_only: Bool,
        stencil_load_op: Enum<LoadOp>,
        stencil_store_op: Enum<wgt::StoreOp>,
        stencil_clear_value: u32,
        stencil_read_only: Bool,
    }

    struct RenderPassDescriptor {
        next_in_chain: Chain,
        label: StringView,
        color_attachments: Array<RenderPassColorAttachment>,
        depth_stencil_attachment: Ptr<RenderPassDepthStencilAttachment>,
        occlusion_query_set: Ptr<QuerySet>,
        timestamp_writes: Ptr<PassTimestampWrites>,
    }

    struct RenderPassMaxDrawCount {
        chain: ChainedStruct,
        max_draw_count: u64,
    }

    struct RenderBundleEncoderDescriptor {
        next_in_chain: Chain,
        label: StringView,
        color_formats: Array<Enum<wgt::TextureFormat>>,
        depth_stencil_format: Enum<wgt::TextureFormat>,
        sample_count: u32,
        depth_read_only: Bool,
        stencil_read_only: Bool,
    }

    struct RenderBundleDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }
);

/// A pass or a bundle encoder. The header leaves each to one thread at a time, so it needs no lock.
pub struct Encoder<T> {
    raw: RefCell<T>,
    draws: Cell<u64>,
    max_draws: u64,
}

pub struct Bundle {
    pub raw: engine::RenderBundle,
    pub draws: u64,
}

/// WebGPU's default.
const MAX_DRAWS: u64 = 50_000_000;

/// More than any device has.
const MAX_COLORS: usize = 16;

/// What a refused command can fail.
pub trait Fail {
    fn fail(&mut self, error: Error);
}

macro_rules! fail {
    ($($name:ident),*) => {$(
        impl Fail for engine::$name {
            fn fail(&mut self, error: Error) {
                engine::$name::fail(self, error);
            }
        }
    )*};
}

fail!(ComputePass, RenderPass, RenderBundleEncoder);

impl<T: Fail> Encoder<T> {
    fn new(raw: T, max_draws: u64) -> Self {
        Self { raw: raw.into(), draws: 0.into(), max_draws }
    }

    #[inline]
    pub fn record(&self, command: impl FnOnce(&mut T) -> Result<()>) {
        let raw = &mut *self.raw.borrow_mut();
        command(raw).unwrap_or_else(|error| raw.fail(error));
    }

    #[inline]
    pub fn count_draws(&self, draws: u64) {
        self.draws.set(self.draws.get().saturating_add(draws));
    }
}

impl Color {
    pub fn get(&self) -> Result<wgt::Color> {
        let [r, g, b, a] = [self.r, self.g, self.b, self.a].map(|channel| finite("a channel of a colour", channel));
        Ok(wgt::Color { r: r?, g: g?, b: b?, a: a? })
    }
}

fn timestamps(writes: &Ptr<PassTimestampWrites>) -> Result<Option<engine::PassTimestampWrites<'_>>> {
    let Some(writes) = writes.optional() else { return Ok(None) };
    writes.next_in_chain.none()?;
    Ok(Some(engine::PassTimestampWrites {
        query_set: query_set(&writes.query_set)?,
        beginning_of_pass_write_index: defined(writes.beginning_of_pass_write_index),
        end_of_pass_write_index: defined(writes.end_of_pass_write_index),
    }))
}

/// An aspect has both operations if the pass may write it, and otherwise neither.
fn operations<V>(
    (aspect, written): (&str, bool),
    (load, store): (Enum<LoadOp>, Enum<wgt::StoreOp>),
    clear: impl FnOnce() -> Result<V>,
) -> Result<Option<wgt::Operations<V>>> {
    match (written, load.optional()?, store.optional()?) {
        (true, Some(LoadOp::Load), Some(store)) => Ok(Some(wgt::Operations { load: wgt::LoadOp::Load, store })),
        (true, Some(LoadOp::Clear), Some(store)) => {
            Ok(Some(wgt::Operations { load: wgt::LoadOp::Clear(clear()?), store }))
        }
        (true, ..) => Err(error!(Invalid, "an attachment's {aspect} needs a load operation and a store operation")),
        (false, None, None) => Ok(None),
        (false, ..) => {
            Err(error!(Invalid, "an attachment's {aspect} is absent or read-only, and so takes no operations"))
        }
    }
}

impl RenderPassColorAttachment {
    /// One with no view is a hole.
    fn get(&self) -> Result<Option<engine::RenderPassColorAttachment<'_>>> {
        self.next_in_chain.none()?;
        let Some(view) = self.view.optional() else { return Ok(None) };
        let ops = operations(("colour", true), (self.load_op, self.store_op), || self.clear_value.get())?;
        let (depth_slice, resolve_target) =
            (defined(self.depth_slice), self.resolve_target.optional().map(|view| &view.raw));
        Ok(ops.map(|ops| engine::RenderPassColorAttachment { view: &view.raw, depth_slice, resolve_target, ops }))
    }
}

impl RenderPassDepthStencilAttachment {
    fn get(&self) -> Result<engine::RenderPassDepthStencilAttachment<'_>> {
        self.next_in_chain.none()?;
        let view = self.view.required("the view of the depth and stencil attachment")?;
        let depth = !self.depth_read_only.get() && view.format.is_some_and(|format| format.has_depth_aspect());
        let stencil = !self.stencil_read_only.get() && view.format.is_some_and(|format| format.has_stencil_aspect());
        let depth_clear = || finite("depthClearValue", self.depth_clear_value);
        let stencil_clear = || Ok(self.stencil_clear_value);
        Ok(engine::RenderPassDepthStencilAttachment {
            view: &view.raw,
            depth_ops: operations(("depth", depth), (self.depth_load_op, self.depth_store_op), depth_clear)?,
            stencil_ops: operations(
                ("stencil", stencil),
                (self.stencil_load_op, self.stencil_store_op),
                stencil_clear,
            )?,
        })
    }
}

impl RenderPassDescriptor {
    fn begin(&self, encoder: &engine::CommandEncoder) -> Result<Encoder<engine::RenderPass>> {
        let max_draws =
            self.next_in_chain.only::<RenderPassMaxDrawCount>()?.map_or(MAX_DRAWS, |most| most.max_draw_count);
        let (given, mut colors) = (self.color_attachments.get("colour attachments")?, [const { None }; MAX_COLORS]);
        let Some(colors) = colors.get_mut(..given.len()) else {
            return Err(error!(Limit, "a pass cannot have {} colour attachments", given.len()));
        };
        for (color, given) in colors.iter_mut().zip(given) {
            *color = given.get()?;
        }
        let desc = engine::RenderPassDescriptor {
            label: self.label.label(),
            color_attachments: colors,
            depth_stencil_attachment: self.depth_stencil_attachment.optional().map(|given| given.get()).transpose()?,
            timestamp_writes: timestamps(&self.timestamp_writes)?,
            occlusion_query_set: self.occlusion_query_set.optional().map(|set| &set.raw),
            multiview_mask: None,
        };
        Ok(Encoder::new(encoder.begin_render_pass(&desc), max_draws))
    }
}

impl RenderBundleEncoderDescriptor {
    fn create(&self, device: &engine::Device) -> Result<engine::RenderBundleEncoder> {
        self.next_in_chain.none()?;
        let (depth_read_only, stencil_read_only) = (self.depth_read_only.get(), self.stencil_read_only.get());
        let depth_stencil = |format| wgt::RenderBundleDepthStencil { format, depth_read_only, stencil_read_only };
        Ok(device.create_render_bundle_encoder(&engine::RenderBundleEncoderDescriptor {
            label: self.label.label(),
            color_formats: &self.color_formats.map("colour formats", |format| format.optional())?,
            depth_stencil: self.depth_stencil_format.optional()?.map(depth_stencil),
            sample_count: self.sample_count,
            multiview: None,
        }))
    }
}

methods!(
    impl CommandEncoder {
        fn BeginComputePass(&self, desc: Ptr<ComputePassDescriptor>) -> Ptr<ComputePassEncoder> {
            let desc = desc.optional().map(|desc| {
                desc.next_in_chain.none()?;
                let timestamp_writes = timestamps(&desc.timestamp_writes)?;
                Ok(engine::ComputePassDescriptor { label: desc.label.label(), timestamp_writes })
            });
            let desc = desc.and_then(|desc| desc.map_err(|error| self.fail(error)).ok());
            self.owner.handle(Encoder::new(self.begin_compute_pass(&desc.unwrap_or_default()), 0))
        }

        fn BeginRenderPass(&self, desc: Ptr<RenderPassDescriptor>) -> Ptr<RenderPassEncoder> {
            let pass = desc.required("the descriptor of a render pass").and_then(|desc| desc.begin(self));
            self.owner.handle(pass.unwrap_or_else(|error| {
                self.fail(error);
                Encoder::new(self.begin_render_pass(&Default::default()), MAX_DRAWS)
            }))
        }
    }

    impl ComputePassEncoder {
        fn End(&self) {
            self.raw.borrow_mut().end();
        }
    }

    impl RenderPassEncoder {
        fn End(&self) {
            let (mut pass, draws) = (self.raw.borrow_mut(), self.draws.take());
            if draws > self.max_draws {
                pass.fail(error!(Limit, "it has {draws} draws, and its maxDrawCount is {}", self.max_draws));
            }
            pass.end();
        }
    }

    impl Device {
        fn CreateRenderBundleEncoder(&self, desc: Ptr<RenderBundleEncoderDescriptor>) -> Ptr<RenderBundleEncoder> {
            let raw = desc.required("the descriptor").and_then(|desc| desc.create(&self.raw));
            let raw = raw.unwrap_or_else(|error| engine::RenderBundleEncoder::invalid(&self.raw, error));
            self.owner.handle(Encoder::new(raw, u64::MAX))
        }
    }

    impl RenderBundleEncoder {
        fn Finish(&self, desc: Ptr<RenderBundleDescriptor>) -> Ptr<RenderBundle> {
            let desc = desc.optional();
            self.record(|_| desc.map_or(Ok(()), |desc| desc.next_in_chain.none()));
            let raw = self.raw.borrow_mut().finish(desc.and_then(|desc| desc.label.label()));
            self.owner.handle(Bundle { raw, draws: self.draws.get() })
        }
    }
);
