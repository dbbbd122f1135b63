//! Small programs on the safe API.

use halcyte::*;

use crate::backend::{instance, open};

fn device() -> Result<Device> {
    Device::from_hal(open(&instance()), &DeviceDesc::default())
}

#[test]
fn the_smallest_program_runs() -> Result<()> {
    const SHADER: &str = r#"
        import halcyte;
        struct Args { Span<float> x; SpanMut<float> y; float a; }
        [shader("compute"), numthreads(256, 1, 1)]
        void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.y[id.x] += args.a * args.x[id.x]; }
    "#;
    #[derive(Args)]
    struct Saxpy<'a> {
        x: Span<'a, f32>,
        y: SpanMut<'a, f32>,
        a: f32,
    }

    let device = device()?;
    let saxpy = device.compute_pipeline::<Saxpy>(&device.compile_shader("saxpy.slang", SHADER)?, "main")?;
    let (x, y) = (device.buffer_from(&[1.0, 2.0, 3.0])?, device.buffer_from(&[1.0; 3])?);
    let mut encoder = device.encoder()?;
    encoder.dispatch_threads(&saxpy, &Saxpy { x: x.span(), y: y.span_mut(), a: 2.0 }, [3, 1, 1])?;
    encoder.submit()?;
    assert_eq!(y.read()?, [3.0, 5.0, 7.0]);
    Ok(())
}

/// The suite's own cases copy the stencil out, which Wine cannot do. Here a draw for each value finds the one it holds.
#[test]
fn stencil_operations_masks_and_faces_are_seen_by_later_draws() -> Result<()> {
    use StencilOp::*;
    const SHADER: &str = r#"
        struct Args { uint value; }
        [shader("vertex")]
        float4 cover(uint id: SV_VertexID): SV_Position { return float4(id == 1 ? 3 : -1, id == 2 ? 3 : -1, 0, 1); }
        [shader("fragment")] uint paint(uniform Args args): SV_Target { return args.value; }
    "#;
    #[derive(Args)]
    struct Paint {
        value: u32,
    }

    let always = |op| Stencil::new(StencilFace::new(Compare::Always, op));
    let failing = |compare| Stencil::new(StencilFace { fail: Invert, ..StencilFace::new(compare, Replace) });
    // The stencil starts as 255, and the reference is 0x3f.
    let cases = [
        (always(Keep), 255),
        (always(Zero), 0),
        (always(Replace), 0x3f),
        (always(Invert), 0),
        (always(IncrementClamp), 255),
        (always(IncrementWrap), 0),
        (always(DecrementWrap), 254),
        (always(Zero).write_mask(0x10), 0xef),
        (always(Replace).back(StencilFace::new(Compare::Always, Zero)), 0x3f),
        (failing(Compare::Less), 0x3f),
        (failing(Compare::Equal), 0),
        (failing(Compare::Equal).read_mask(0x0f), 0x3f),
    ];

    let (device, format, width) = (device()?, Format::Depth32FloatStencil8, cases.len() as u32);
    let shader = device.compile_shader("paint.slang", SHADER)?;
    let pipeline = |stencil| {
        let desc = RenderPipelineDesc::new(&shader, "cover", "paint").color(Format::R32Uint);
        device.create_render_pipeline::<Paint>(
            &desc.depth_stencil(DepthStencil::new(format).write(false).stencil(stencil)),
        )
    };
    let target = |format| device.create_texture(&TextureDesc::d2(format, width, 1).attachment());
    let (color, depth) = (target(Format::R32Uint)?, target(format)?);
    let (colors, depth) = ([ColorAttachment::new(&color)], DepthAttachment::new(&depth).clear(1.0).clear_stencil(255));

    let mut encoder = device.encoder()?;
    let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).depth(depth))?;
    pass.set_stencil_reference(0x3f)?;
    for (x, (stencil, _)) in (0..).zip(cases) {
        pass.set_scissor(Rect::new(x, 0, 1, 1))?;
        pass.draw(&pipeline(stencil)?, &Paint { value: 256 }, 0..3)?;
    }
    let equal = pipeline(Stencil::new(StencilFace::new(Compare::Equal, Keep)))?;
    pass.set_scissor(Rect::new(0, 0, width, 1))?;
    for value in 0..=255 {
        pass.set_stencil_reference(value)?;
        pass.draw(&equal, &Paint { value: value.into() }, 0..3)?;
    }
    drop(pass);
    encoder.submit()?;
    assert_eq!(color.read::<u32>()?, cases.map(|(_, expected)| expected));
    Ok(())
}
