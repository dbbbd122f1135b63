//! Draws.
//!
//! A draw from Rust is compiled for its struct, and inlined into its loop. To cost as little, the usual case of a draw is
//! compiled here for each size of struct and kind of resources, and a pipeline holds the body for its own.

use std::hint::assert_unchecked;
use std::panic::{AssertUnwindSafe, catch_unwind};

use halcyte::{IndexFormat, RawArgs, RawLayout, ResourceKinds};

use crate::abi::*;
use crate::args::Handles;
use crate::buffer::{Buffer, Span};
use crate::encoder::Encoder;
use crate::pass::Pass;
use crate::pipeline::RenderPipeline;

pub struct IndirectDraws {
    raw: halcyte::IndirectDraws<'static>,
    /// What `raw` borrows. It is dropped after that.
    _indices: Option<std::sync::Arc<Buffer>>,
}

structs!(
    /// A draw of instances. A buffer of indirect draws holds these.
    struct Draw {
        vertex_count: u32,
        instance_count: u32,
        first_vertex: u32,
        first_instance: u32,
    }

    /// A draw of instances, by indices. A buffer of indirect draws with indices holds these.
    struct DrawIndexed {
        index_count: u32,
        instance_count: u32,
        first_index: u32,
        /// It is added to each index.
        base_vertex: i32,
        first_instance: u32,
    }

    /// An index buffer.
    struct Indices {
        span: Span,
        format: Enum<IndexFormat>,
    }

    /// Draws that the GPU has written.
    struct IndirectDesc {
        /// Each is a HalcyteDraw, or a HalcyteDrawIndexed if there are `indices`.
        draws: Span,
        /// A uint32_t that says how many of them to draw. By default all are drawn.
        count: Span,
        indices: Indices,
        reserved: Reserved<2>,
    }
);

/// The body of a pipeline's draws. It has C's ABI, so that the exported function can jump to it.
pub struct DrawBody(unsafe extern "C" fn(&mut Pass, &RenderPipeline, Bytes, usize, u32, u32) -> Status);

impl DrawBody {
    pub fn new(layout: &RawLayout) -> Self {
        use ResourceKinds::{Any, None, OneTexture, Textures};
        macro_rules! by_size {
            ($($size:literal)+) => {
                match (layout.size(), layout.kinds()) {
                    $(
                        ($size, None) => join_run::<$size, { None as u8 }>,
                        ($size, OneTexture) => join_run::<$size, { OneTexture as u8 }>,
                        ($size, Textures) => join_run::<$size, { Textures as u8 }>,
                        ($size, Any) => join_run::<$size, { Any as u8 }>,
                    )+
                    _ => draw,
                }
            };
        }
        Self(
            by_size!(0 4 8 12 16 20 24 28 32 36 40 44 48 52 56 60 64 68 72 76 80 84 88 92 96 100 104 108 112 116 120 124 128),
        )
    }
}

/// Adds the draw to a run that is being merged, or else leaves it to [`draw`].
///
/// # Safety
///
/// The pipeline's struct has this size and these kinds of resources.
unsafe extern "C" fn join_run<const SIZE: usize, const KINDS: u8>(
    pass: &mut Pass,
    pipeline: &RenderPipeline,
    args: Bytes,
    size: usize,
    first_vertex: u32,
    vertex_count: u32,
) -> Status {
    if size != SIZE {
        return draw(pass, pipeline, args, size, first_vertex, vertex_count);
    }
    let join = AssertUnwindSafe(
        #[inline(always)]
        || {
            let layout = &pipeline.layout.raw;
            // SAFETY: passed on to the caller.
            unsafe { assert_unchecked(layout.size() == SIZE && layout.kinds() as u8 == KINDS) };
            pipeline.layout.args(&args, SIZE).is_ok_and(
                #[inline(always)]
                |args| pass.0.try_draw_raw(&args, first_vertex, vertex_count),
            )
        },
    );
    // What panics here does so there too, and is reported.
    if (SIZE == 0 || !args.is_null()) && catch_unwind(join).unwrap_or(false) {
        return Status::ZERO;
    }
    draw(pass, pipeline, args, SIZE, first_vertex, vertex_count)
}

#[inline(never)]
extern "C" fn draw(
    pass: &mut Pass,
    pipeline: &RenderPipeline,
    args: Bytes,
    size: usize,
    first_vertex: u32,
    vertex_count: u32,
) -> Status {
    let draw = halcyte::Draw { vertex_count, instance_count: 1, first_vertex, first_instance: 0 };
    guard(&"halcyte_draw", || Ok(pass.0.draw(&pipeline.raw, &pipeline.layout.args(&args, size)?, draw)?))
}

#[cold]
#[inline(never)]
extern "C" fn refuse<T: Object>(handle: Handle<T>) -> Status {
    guard(&"halcyte_draw", || Err(handle.refusal()))
}

impl DrawIndexed {
    #[inline(always)]
    fn record(&self, pass: &mut Pass, pipeline: &RenderPipeline, args: &RawArgs<Handles>, indices: &Indices) -> Result {
        let Self { index_count, instance_count, first_index, base_vertex, first_instance } = *self;
        let draw = halcyte::DrawIndexed { index_count, instance_count, first_index, base_vertex, first_instance };
        Ok(match indices.format.get()? {
            IndexFormat::U16 => pass.0.draw_indexed(&pipeline.raw, args, indices.span.read::<u16>()?, draw),
            _ => pass.0.draw_indexed(&pipeline.raw, args, indices.span.read::<u32>()?, draw),
        }?)
    }
}

impl IndirectDesc {
    fn prepare(&self, encoder: &mut halcyte::Encoder) -> Result<IndirectDraws> {
        let count = (!self.count.buffer.is_null()).then(|| self.count.read()).transpose()?;
        let Some(indices) = self.indices.span.buffer.optional()? else {
            return Ok(IndirectDraws { raw: encoder.prepare_draws(self.draws.read()?, count)?, _indices: None });
        };
        let (owner, draws) = (std::sync::Arc::new(indices.clone()), self.draws.read()?);
        // SAFETY: the result keeps the owner for as long as the borrow.
        let indices = halcyte::Span::from(unsafe { &*std::sync::Arc::as_ptr(&owner) }.span(&self.indices.span)?);
        let raw = match self.indices.format.get()? {
            IndexFormat::U16 => encoder.prepare_indexed_draws(draws, count, indices.cast::<u16>()?),
            _ => encoder.prepare_indexed_draws(draws, count, indices.cast::<u32>()?),
        };
        Ok(IndirectDraws { raw: raw?, _indices: Some(owner) })
    }
}

plain_functions!(
    /// Draws one instance of some vertices. `args` is a struct like the pipeline's, of `size` bytes. There is nothing to
    /// bind first.
    fn halcyte_draw(
        pass: Handle<Pass>,
        pipeline: Handle<RenderPipeline>,
        args: Bytes,
        size: usize,
        first_vertex: u32,
        vertex_count: u32,
    ) -> Status {
        let Some(open) = pass.find_mut() else { return refuse(pass) };
        let Some(found) = pipeline.find() else { return refuse(pipeline) };
        // SAFETY: it was chosen for this pipeline's struct.
        unsafe { (found.draw.0)(open, found, args, size, first_vertex, vertex_count) }
    }
);

functions!(
    /// Draws instances.
    fn halcyte_draw_instanced(
        pass: Handle<Pass>,
        pipeline: Handle<RenderPipeline>,
        args: Bytes,
        size: usize,
        draw: In<Draw>,
    ) {
        let (pass, pipeline) = (pass.get_mut()?, pipeline.get()?);
        let Draw { vertex_count, instance_count, first_vertex, first_instance } = *draw.get("draw")?;
        let draw = halcyte::Draw { vertex_count, instance_count, first_vertex, first_instance };
        Ok(pass.0.draw(&pipeline.raw, &pipeline.layout.args(&args, size)?, draw)?)
    }

    /// Draws by indices. A null `draw` stands for one instance of all of them.
    fn halcyte_draw_indexed(
        pass: Handle<Pass>,
        pipeline: Handle<RenderPipeline>,
        args: Bytes,
        size: usize,
        indices: In<Indices>,
        draw: In<DrawIndexed>,
    ) {
        let (pass, pipeline, indices) = (pass.get_mut()?, pipeline.get()?, indices.get("indices")?);
        let draw = match draw.optional("draw")? {
            Some(draw) => *draw,
            None => {
                let count = indices.span.get()?.len() as u64 / indices.format.get()?.size();
                DrawIndexed { index_count: count.try_into().unwrap_or(u32::MAX), instance_count: 1, ..Plain::zeroed() }
            }
        };
        draw.record(pass, pipeline, &pipeline.layout.args(&args, size)?, indices)
    }

    /// Clamps a copy of draws that the GPU has written, before the pass of this encoder that draws them.
    fn halcyte_indirect_draws_create(
        encoder: Handle<Encoder>,
        desc: In<IndirectDesc>,
        out: Out<Handle<IndirectDraws>>,
    ) {
        out.fill(|| Handle::new(desc.get("desc")?.prepare(encoder.raw()?)?))
    }

    /// Passes that have drawn them still work.
    fn halcyte_indirect_draws_release(draws: Handle<IndirectDraws>) {
        draws.release()
    }

    /// Draws them.
    fn halcyte_draw_indirect(
        pass: Handle<Pass>,
        pipeline: Handle<RenderPipeline>,
        args: Bytes,
        size: usize,
        draws: Handle<IndirectDraws>,
    ) {
        let (pass, pipeline) = (pass.get_mut()?, pipeline.get()?);
        Ok(pass.0.draw_indirect(&pipeline.raw, &pipeline.layout.args(&args, size)?, &draws.get()?.raw)?)
    }
);

#[cfg(test)]
mod tests {
    use halcyte::{ColorAttachment, DeviceDesc, DynArgs, Format, RenderPassDesc, RenderPipelineDesc, TextureDesc};
    use halcyte_layers::Stats;
    use halcyte_testing::{CountingAllocator, allocations};

    use super::*;
    use crate::texture::Texture;

    #[global_allocator]
    static ALLOCATOR: CountingAllocator = CountingAllocator;

    const SHADER: &str = r#"
        struct Args { uint2 pixel; Texture2D<float4>.Handle image; }
        [shader("vertex")] float4 vertex(uniform Args args): SV_Position { return float4(args.pixel, 0, 1); }
        [shader("fragment")] float4 fragment(uniform Args args): SV_Target { return args.image.Load(int3(0)); }
    "#;

    const DRAWS: u32 = 1000;

    #[test]
    fn draws_are_merged_and_allocate_nothing_once_warm_given_multi_draw() -> halcyte::Result<()> {
        assert_eq!(warm_frame(&halcyte_testing::bare_gpu(), &Stats::new())?.0, 0);
        let stats = Stats::new();
        let (_, native) =
            warm_frame(&halcyte_testing::gpu_with(&DeviceDesc::default(), |hal| stats.wrap(hal)), &stats)?;
        assert!((1..u64::from(DRAWS) / 10).contains(&native), "{native}");
        Ok(())
    }

    /// How many allocations the draws of a frame make, and how many native draws `stats` sees.
    fn warm_frame(device: &halcyte::Device, stats: &Stats) -> halcyte::Result<(u64, u64)> {
        halcyte_testing::require(device, halcyte::Features::MULTI_DRAW);
        let (shader, format) = (device.compile_shader("draw.slang", SHADER)?, Format::Rgba8Unorm);
        let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(format);
        let raw = device.create_render_pipeline::<DynArgs>(&desc)?;
        assert!(raw.prepare_merged_draws());
        let pipeline = RenderPipeline::new(raw, &[]).and_then(Handle::new).ok().unwrap();
        let image = Texture::handle(device.create_texture(&TextureDesc::d2(format, 1, 1))?).ok().unwrap();
        let target = device.create_texture(&TextureDesc::d2(format, 1, 1).attachment())?;

        let frame = || {
            stats.reset();
            let mut encoder = device.encoder()?;
            // SAFETY: this, and the pass that borrows it, end before the submit.
            let raw = unsafe { Encoder::lent(&mut encoder) }.raw().ok().unwrap();
            let pass = raw.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&target)]))?;
            let (pass, before) = (Handle::new(Pass(pass)).ok().unwrap(), allocations().0);
            for x in 0..DRAWS {
                #[repr(C)]
                struct Args([u32; 2], Handle<Texture>);
                // SAFETY: the struct has this size.
                let status = unsafe { halcyte_draw(pass, pipeline, Bytes::lend(&Args([x, 0], image)), 16, 0, 3) };
                assert!(status == Status::ZERO);
            }
            let allocated = allocations().0 - before;
            drop(pass.try_take());
            device.wait(encoder.submit()?).map(|()| (allocated, stats.counts().draws))
        };
        (0..3).try_for_each(|_| frame().map(drop))?;
        let counts = frame();
        drop((pipeline.try_take(), image.try_take()));
        counts
    }
}
