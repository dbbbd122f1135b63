//! The safe API on a device that has only the required features. The validation layer knows that it has no others.

use halcyte::*;

use crate::host::Host;

const SOURCE: &str = r#"
    import halcyte;
    struct Args { Span<uint> values; SpanMut<uint> out; uint index; }
    struct Dot { float4 position: SV_Position; nointerpolation uint value: VALUE; }
    // Vertex `n` is a point on pixel `n` of a row of four. The device has no default for its size.
    Dot at(uint vertex, uint value) { return { float4((vertex + 0.5) / 2 - 1, 0, 0, 1), value }; }

    [shader("vertex")] Dot look(uint id: SV_VertexID, uint instance: SV_InstanceID, uniform Args args) {
        return at(id, args.values[args.index] + instance);
    }
    [shader("vertex")] Dot store(uint id: SV_VertexID, uniform Args args) { args.out[id] = 1; return at(id, 0); }
    [shader("vertex")] Dot wide(uint id: SV_VertexID, uniform Args args) { return at(id, uint(uint64_t(id) * args.index >> 32)); }
    [shader("vertex")] Dot numbered(uint id: SV_DrawIndex, uniform Args args) { return at(id, 0); }
    [shader("vertex")] Dot based(uint id: SV_StartInstanceLocation, uniform Args args) { return at(id, 0); }

    [shader("fragment")] uint show(nointerpolation uint value: VALUE, uniform Args args): SV_Target {
        return value + args.values[args.index];
    }
    [shader("fragment")] uint count(uniform Args args): SV_Target { return args.out.atomicAdd(0, 1); }
    struct Two { uint first: SV_Target0; uint second: SV_Target1; }
    [shader("fragment")] Two both(uniform Args args) { return { 1, 2 }; }"#;

#[derive(Args, Clone, Copy)]
struct Lookup<'a> {
    values: Span<'a, u32>,
    out: SpanMut<'a, u32>,
    index: u32,
}

struct Floor {
    shader: Shader,
    values: Buffer<u32>,
    out: Buffer<u32>,
    row: Texture,
    device: Device,
    _host: Host,
}

impl Floor {
    fn new(desc: &DeviceDesc) -> Result<Self> {
        let host = Host::new();
        let device = Device::from_hal(Box::new(host.lend(true).unwrap()), desc)?;
        let (shader, values) = (device.compile_shader("floor.slang", SOURCE)?, device.buffer_from(&[10, 20, 30])?);
        let row = device.create_texture(&TextureDesc::d2(Format::R32Uint, 4, 1).attachment())?;
        Ok(Self { shader, values, out: device.buffer(4)?, row, device, _host: host })
    }

    fn desc(&self, vertex: &'static str, fragment: &'static str) -> RenderPipelineDesc<'_> {
        RenderPipelineDesc::new(&self.shader, vertex, fragment).color(Format::R32Uint).topology(Topology::PointList)
    }

    fn pipeline(&self, vertex: &'static str, fragment: &'static str) -> Result<RenderPipeline<Lookup<'static>>> {
        self.device.create_render_pipeline::<Lookup>(&self.desc(vertex, fragment))
    }

    fn args(&self, index: u32) -> Lookup<'_> {
        Lookup { values: self.values.span(), out: self.out.span_mut(), index }
    }

    /// The row, after a pass that ends `encoder`.
    fn draw(&self, mut encoder: Encoder, record: impl FnOnce(&mut RenderPass<'_>) -> Result<()>) -> Result<Vec<u32>> {
        let (colors, writes) = ([ColorAttachment::new(&self.row)], [self.out.span_mut().into()]);
        record(&mut encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes))?)?;
        encoder.submit()?;
        self.row.read()
    }
}

#[test]
fn a_pipeline_that_needs_more_is_refused_with_the_name_of_the_feature() -> Result<()> {
    let floor = Floor::new(&DeviceDesc::default())?;
    for (vertex, fragment, wanted) in [
        ("store", "show", Features::VERTEX_STORES),
        ("look", "count", Features::FRAGMENT_STORES),
        ("wide", "show", Features::SHADER_I64),
        ("numbered", "show", Features::SHADER_DRAW_INDEX),
        ("based", "show", Features::SHADER_BASE_IDS),
    ] {
        assert!(!floor.device.features().intersects(wanted));
        match floor.pipeline(vertex, fragment) {
            Err(Error::MissingFeatures(missing)) => assert!(missing.features.contains(wanted), "{missing}"),
            other => panic!("{vertex} and {fragment} need {wanted:?}, and gave {other:?}"),
        }
    }
    let two =
        |second: ColorTarget| floor.device.create_render_pipeline::<Lookup>(&floor.desc("look", "both").color(second));
    two(Format::R32Uint.into())?;
    let masked = ColorTarget::new(Format::R32Uint).write_mask(ColorMask::empty());
    assert!(two(masked).unwrap_err().to_string().contains("independentBlend"));
    Ok(())
}

#[test]
fn a_batch_is_a_draw_for_each_and_none_if_it_is_refused() -> Result<()> {
    let floor = Floor::new(&DeviceDesc::default())?;
    let (pipeline, indices) = (floor.pipeline("look", "show")?, floor.device.buffer_from(&[3_u16, 0])?);
    pipeline.prepare_batches()?;
    assert!(!pipeline.prepare_merged_draws());
    let args = [0, 1, 2].map(|index| floor.args(index));
    let row = floor.draw(floor.device.encoder()?, |pass| {
        pass.draw_batch(&pipeline, &args, &[Draw::new(0..3, 1..2), Draw::new(1..3, 0..1), Draw::new(0..0, 0..1)])?;
        pass.draw_indexed_batch(&pipeline, &args[2..], indices.span(), &[DrawIndexed::new(1..2, 2, 5..6)])?;
        let refused = pass.draw_indexed_batch(&pipeline, &args[1..], indices.span(), &[(0..1).into(), (0..3).into()]);
        assert!(matches!(refused, Err(Error::OutOfRange(_))));
        Ok(())
    })?;
    assert_eq!(row, [21, 40, 65, 0]);
    Ok(())
}

#[test]
fn indirect_draws_need_neither_multi_draws_nor_counts() -> Result<()> {
    let floor = Floor::new(&DeviceDesc::default())?;
    let (device, pipeline) = (&floor.device, floor.pipeline("look", "show")?);
    let plain = device.buffer_from(&[Draw::new(0..1, 1..2), Draw::new(1..2, 2..3), Draw::new(0..4, 9..10)])?;
    let indexed = device.buffer_from(&[DrawIndexed::new(0..1, 0, 3..4), DrawIndexed::new(0..1, 1, 4..5)])?;
    let (count, indices, mut encoder) = (device.buffer_from(&[2])?, device.buffer_from(&[2_u32])?, device.encoder()?);
    let draws = [
        encoder.prepare_draws(plain.span(), Some(count.span()))?,
        encoder.prepare_indexed_draws(indexed.span(), None, indices.span())?,
    ];
    let row = floor
        .draw(encoder, |pass| draws.iter().try_for_each(|it| pass.draw_indirect(&pipeline, &floor.args(0), it)))?;
    assert_eq!(row, [21, 22, 23, 24]);
    Ok(())
}

#[test]
fn in_the_debug_mode_a_stage_that_cannot_write_keeps_its_checks_and_reports_nothing() -> Result<()> {
    let floor = Floor::new(&DeviceDesc::default().debug(true))?;
    let pipeline = floor.pipeline("look", "show")?;
    let row = floor.draw(floor.device.encoder()?, |pass| {
        pass.draw(&pipeline, &floor.args(2), Draw::new(0..1, 1..2))?;
        pass.draw(&pipeline, &floor.args(3), Draw::new(1..2, 7..8))
    })?;
    assert_eq!(row, [61, 7, 0, 0]);
    assert!(floor.device.take_faults()?.faults.is_empty());
    assert!(matches!(floor.pipeline("store", "show"), Err(Error::MissingFeatures(_))));
    Ok(())
}
