//! Each error names the condition that failed, and doing what it says works.

use crate::common::*;

fn device() -> TestDevice {
    let features = Features::COPY | Features::COMPUTE | Features::RENDER | Features::TEXTURE_COMPRESSION_BC;
    null(Null::new().features(features).presentation(), &DeviceDesc::default()).0
}

const SRGB: Format = Format::Rgba8UnormSrgb;
const BC: Format = Format::Bc1RgbaUnorm;

fn flat_2d(format: Format) -> TextureDesc<'static> {
    TextureDesc::d2(format, 4, 4)
}

#[test]
fn a_view_that_cannot_be_an_attachment_says_why() -> Outcome {
    let device = device();
    let (make, desc) = (|desc: TextureDesc<'_>| device.create_texture(&desc), flat_2d(RGBA));
    let draw = |view: &TextureView| run(&device, |encoder| pass_on(encoder, view).map(drop));
    let blit = |view: &TextureView| run(&device, |encoder| encoder.blit(&*make(desc)?, view, Filter::Nearest));
    for attach in [&draw as &dyn Fn(&TextureView) -> Result<Point>, &blit] {
        refused!(attach(&*make(desc)?), WrongUsage, "create it with `.attachment()`");
        attach(&*make(desc.attachment())?)?;

        let layered = make(desc.attachment().layers(2))?;
        refused!(attach(&layered), WrongUsage, "several layers", "`.layer(n)`");
        attach(&layered.layer(1)?)?;
        let one_layer = ViewDesc::default().layers(0..1);
        refused!(attach(&layered.view(&one_layer.clone().dimension(ViewDimension::D2Array))?), WrongUsage, "::D2`");
        attach(&layered.view(&one_layer.clone().dimension(ViewDimension::D2))?)?;

        let mipped = make(desc.attachment().mips(2))?;
        refused!(attach(&mipped), WrongUsage, "several mips", "`.mip(n)`");
        attach(&mipped.mip(1)?)?;

        let both = make(desc.attachment().mips(2).layers(2))?;
        for view in [both.mip(0)?, both.layer(0)?] {
            refused!(attach(&view), WrongUsage, "`ViewDesc::mips` and `ViewDesc::layers`");
        }
        attach(&both.view(&one_layer.mips(1..2))?)?;

        refused!(attach(&*make(flat_2d(BC))?), WrongUsage, "compressed");
        refused!(attach(&*make(TextureDesc::d3(RGBA, 4, 4, 4))?), WrongUsage, "not 2D");
    }
    refused!(blit(&*make(desc.samples(4))?), WrongUsage, "multisampled");
    Ok(())
}

#[test]
fn a_view_that_shaders_cannot_write_says_why() -> Outcome {
    let device = device();
    let (make, desc) = (|desc: TextureDesc<'_>| device.create_texture(&desc), flat_2d(RGBA));
    let pipeline = device.compute_pipeline::<Paint>(&SHADER, "paint")?;
    let paint = |view: &TextureView| {
        run(&device, |encoder| encoder.dispatch(&pipeline, &Paint { target: view.storage(), color: ALL }, [1; 3]))
    };
    refused!(paint(&*make(desc)?), WrongUsage, "create it with `.storage()`");
    paint(&*make(desc.storage())?)?;

    let cube = make(TextureDesc::cube(RGBA, 4).storage())?;
    refused!(paint(&cube), WrongUsage, "is a cube", "`.layer(n)`", "`ViewDimension::D2Array`");
    paint(&cube.layer(5)?)?;
    assert!(cube.view(&ViewDesc::default().dimension(ViewDimension::D2Array))?.usage().contains(TextureUsage::STORAGE));

    let mipped = make(desc.storage().mips(2))?;
    refused!(paint(&mipped), WrongUsage, "several mips", "`.mip(n)`");
    paint(&mipped.mip(1)?)?;

    refused!(paint(&*make(flat_2d(SRGB))?), WrongUsage, "sRGB", "`view_formats`");
    let linear = make(desc.storage().view_formats(&[SRGB]))?;
    refused!(paint(&linear.view(&ViewDesc::default().format(SRGB))?), WrongUsage, "texture's own format");
    paint(&linear)?;

    refused!(paint(&*make(desc.samples(4))?), WrongUsage, "multisampled");
    refused!(paint(&*make(desc.transient())?), WrongUsage, "without `.transient()`");
    refused!(paint(&*make(flat_2d(Format::Depth32Float))?), WrongUsage, "`Device::format_support`");

    let screen = SurfaceDesc::new(4, 4).srgb(false);
    let mut surface = device.create_headless_surface(&screen)?;
    refused!(paint(&surface.acquire()?.unwrap()), WrongUsage, "`SurfaceDesc::storage`");
    let mut surface = device.create_headless_surface(&screen.storage())?;
    paint(&surface.acquire()?.unwrap()).map(drop)
}

#[test]
fn a_copy_between_formats_advises_a_blit_just_where_one_works() -> Outcome {
    let device = device();
    // No two have texels of one size, but for the depths, which take no other format's bytes.
    let formats =
        [Format::R8Unorm, Format::Rgba32Float, Format::R16Uint, Format::Depth32Float, Format::Depth32FloatStencil8, BC];
    let textures = formats.map(|format| {
        device.create_texture(&flat_2d(format).attachment()).or_else(|_| device.create_texture(&flat_2d(format)))
    });
    let textures = textures.into_iter().collect::<Result<Vec<_>>>()?;
    let mut encoder = device.encoder()?;
    for (source, target) in textures.iter().flat_map(|a| textures.iter().filter(move |b| a != *b).map(move |b| (a, b)))
    {
        let message = encoder.copy_texture(source, target).unwrap_err().to_string();
        assert!(message.contains("cannot be copied to"), "{message}");
        assert_eq!(message.contains("`blit`"), encoder.blit(source, target, Filter::Nearest).is_ok(), "{message}");
    }
    let (blocks, compressed) = (device.buffer::<u8>(8)?, &textures[5]);
    refused!(encoder.copy_texture(&textures[0], compressed), Invalid, "in a buffer");
    encoder.copy_to_texture(blocks.span(), compressed)
}

#[test]
fn a_texture_that_cannot_be_copied_or_blitted_from_says_why() -> Outcome {
    let device = device();
    let (make, desc) = (|desc: TextureDesc<'_>| device.create_texture(&desc), flat_2d(RGBA));
    let (multisampled, resolved) = (make(desc.samples(4))?, make(desc.attachment())?);
    refused!(multisampled.read::<u8>(), WrongUsage, "`ColorAttachment::resolve`");
    let resolve = [ColorAttachment::new(&multisampled).resolve(&resolved)];
    run(&device, |encoder| encoder.render_pass(&RenderPassDesc::new(&resolve)).map(drop))?;
    resolved.read::<u8>()?;
    refused!(make(flat_2d(Format::R32Uint).samples(4))?.read::<u8>(), WrongUsage, "no resolve", "`Texture2DMs`");
    refused!(make(desc.transient())?.read::<u8>(), WrongUsage, "without `.transient()`");

    let (mut encoder, layered) = (device.encoder()?, make(desc.layers(2))?);
    refused!(encoder.blit(&multisampled, &resolved, Filter::Nearest), WrongUsage, "source of a blit", "multisampled");
    refused!(encoder.blit(&layered, &resolved, Filter::Nearest), WrongUsage, "`.layer(n)`");
    encoder.blit(&layered.layer(1)?, &resolved, Filter::Nearest)
}

#[test]
fn a_pass_says_how_to_declare_a_write_and_how_to_sample_its_depth() -> Outcome {
    let device = device();
    let (color, counter) = (target(&device, 4, 4)?, device.buffer(1)?);
    let (colors, counting, mut encoder) =
        ([ColorAttachment::new(&color)], counting_pipeline(&device)?, device.encoder()?);
    let (desc, count) = (RenderPassDesc::new(&colors), Count { counter: counter.span_mut() });
    refused!(encoder.render_pass(&desc)?.draw(&counting, &count, 0..6), NotNamed, "`RenderPassDesc::writes`");
    encoder.render_pass(&desc.writes(&[counter.span_mut().into()]))?.draw(&counting, &count, 0..6)?;

    let depth = device.create_texture(&flat_2d(Format::Depth32Float).attachment())?;
    let tested = DepthStencil::new(Format::Depth32Float).write(false);
    let textured =
        RenderPipelineDesc::new(&SHADER, "texturedVertex", "texturedFragment").color(RGBA).depth_stencil(tested);
    let textured = device.create_render_pipeline::<Textured>(&textured)?;
    let args = Textured { rect: ALL, source: depth.sampled(), sampler: device.create_sampler(&Default::default())? };
    let attachment = DepthAttachment::new(&depth);
    refused!(encoder.render_pass(&desc.depth(attachment))?.draw(&textured, &args, 0..6), Conflict, "read-only");
    encoder.render_pass(&desc.depth(attachment.read_only()))?.draw(&textured, &args, 0..6)
}
