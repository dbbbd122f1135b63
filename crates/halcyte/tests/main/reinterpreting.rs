//! Views and copies that take a texture's bytes as those of another format.

use halcyte_layers::{Call, Layer};

use crate::common::*;

const BC1: Format = Format::Bc1RgbaUnorm;
/// Blocks whose every texel takes the first of the two end colours.
const RED_BLOCK: [u32; 2] = [0xf800, 0];
const BLUE_BLOCK: [u32; 2] = [0x001f, 0];

/// The colour of each block of a mip, as the GPU decodes it.
fn decoded(device: &Device, mip: &TextureView) -> Result<Vec<[u8; 4]>> {
    let colors = target(device, mip.width().div_ceil(4), mip.height().div_ceil(4))?;
    run(device, |encoder| encoder.blit(mip, &colors, Filter::Nearest))?;
    colors.read()
}

#[test]
fn a_shader_writes_compressed_blocks_through_a_view_given_block_views() -> Outcome {
    #[derive(Args)]
    struct Compress<'a> {
        blocks: WTexture2D<'a, u32>,
    }
    let device = gpu();
    halcyte_testing::require(&device, Features::BLOCK_VIEWS);
    let shader = compile(
        r#"import halcyte;
        struct Args { WTexture2D<uint2>.Handle blocks; }
        [shader("compute"), numthreads(4, 4, 1)]
        void main(uint2 id: SV_DispatchThreadID, uniform Args args) { args.blocks[id] = uint2(id.x == 0 ? 0xf800 : 0x1f, 0); }"#,
    );
    let texture =
        device.create_texture(&TextureDesc::d2(BC1, 16, 8).mips(2).storage().view_formats(&[Format::Rg32Uint]))?;
    let as_words = ViewDesc::default().format(Format::Rg32Uint);
    refused!(texture.view(&as_words), Invalid, "one mip of one layer");
    let (blocks, pipeline) =
        (texture.view(&as_words.mips(1..2))?, device.compute_pipeline::<Compress>(&shader, "main")?);
    assert_eq!(blocks.size(), [2, 1, 1]);
    let compress = |view: &TextureView| {
        run(&device, |encoder| encoder.dispatch(&pipeline, &Compress { blocks: view.write_only() }, [1; 3]))
    };
    refused!(compress(&texture.mip(1)?), WrongUsage, "through a view in `Rg32Uint`");
    compress(&blocks)?;
    assert_eq!(decoded(&device, &texture.mip(1)?)?, [RED, BLUE]);
    Ok(())
}

#[test]
fn a_view_format_that_needs_a_feature_or_has_another_size_is_refused() {
    let features = Features::COPY | Features::TEXTURE_COMPRESSION_BC;
    let [plain, able] = [Features::empty(), Features::REINTERPRETING_VIEWS | Features::BLOCK_VIEWS]
        .map(|more| null(Null::new().features(features | more | Features::RENDER), &DeviceDesc::default()).0);
    let make =
        |device: &Device, format, view| device.create_texture(&TextureDesc::d2(format, 4, 4).view_formats(&[view]));
    refused!(make(&plain, RGBA, Format::R32Uint), MissingFeatures, "REINTERPRETING_VIEWS");
    refused!(make(&plain, BC1, Format::Rg32Uint), MissingFeatures, "BLOCK_VIEWS");
    refused!(make(&able, RGBA, Format::Rg32Uint), Unsupported, "R32Uint");
    refused!(make(&able, Format::Rg32Uint, BC1), Unsupported, "Rgba16Float");
    refused!(make(&able, Format::Depth32Float, Format::R32Float), Unsupported);
    refused!(
        able.create_texture(&TextureDesc::d2(RGBA, 4, 4).samples(4).view_formats(&[Format::R32Uint])),
        Unsupported
    );
}

/// Hides the backend's own copies between formats.
struct NoCopies(Box<dyn hal::Device>, AdapterInfo);

// SAFETY: it offers less than the device under it.
unsafe impl Layer for NoCopies {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    fn info(&self) -> &AdapterInfo {
        &self.1
    }
}

#[test]
fn a_copy_between_formats_gives_the_same_bytes_natively_and_through_a_buffer() -> Outcome {
    for hidden in [Features::empty(), Features::REINTERPRETING_COPIES | Features::BLOCK_COPIES] {
        let stats = Stats::new();
        let device = gpu_with(&DeviceDesc::default(), |device| {
            let info = device.info().clone().features(device.info().features - hidden);
            stats.wrap(NoCopies(device, info).into_device())
        });
        let words = device.create_texture_from(&TextureDesc::d2(Format::Rg32Uint, 2, 1), &[RED_BLOCK, BLUE_BLOCK])?;
        let compressed = device.create_texture(&TextureDesc::d2(BC1, 12, 4).mips(2))?;
        let layers = TextureDesc::d2(Format::R32Uint, 3, 1).layers(2);
        let numbers = device.create_texture_from(&layers, &[1_u32, 2, 3, 4, 5, 6])?;
        let colors = device.create_texture(&TextureDesc::d2(RGBA, 3, 1).layers(2))?;
        run(&device, |encoder| {
            refused!(encoder.copy_texture(&words, &compressed), SizeMismatch, "in blocks", "[3, 1, 1]");
            encoder.copy_texture(&words, compressed.region().mip(1))?;
            encoder.copy_texture(numbers.region().origin([1, 0, 0]), colors.region().size([2, 1, 1]))
        })?;
        let native = [(Features::BLOCK_COPIES, 1), (Features::REINTERPRETING_COPIES, 2)];
        let native = native.into_iter().filter(|row| device.features().contains(row.0)).map(|row| row.1);
        assert_eq!(stats.counts().calls(Call::CopyTexture), native.sum());
        assert_eq!(decoded(&device, &compressed.mip(1)?)?, [RED, BLUE]);
        assert_eq!(colors.read::<u32>()?, [2, 3, 0, 5, 6, 0]);
    }
    Ok(())
}

#[test]
fn depth_is_copied_to_colour_and_never_the_other_way() -> Outcome {
    let device = gpu();
    let depth = device.create_texture(&TextureDesc::d2(Format::Depth32Float, 2, 1).attachment())?;
    let color = device.create_texture(&TextureDesc::d2(Format::R32Float, 3, 1))?;
    run(&device, |encoder| {
        encoder.render_pass(&RenderPassDesc::new(&[]).depth(DepthAttachment::new(&depth).clear(0.25))).map(drop)?;
        let right = color.region().origin([1, 0, 0]);
        refused!(encoder.copy_texture(right, &depth), Invalid, "cannot be copied to");
        encoder.copy_texture(&depth, right)
    })?;
    assert_eq!(color.read::<f32>()?, [0.0, 0.25, 0.25]);
    Ok(())
}
