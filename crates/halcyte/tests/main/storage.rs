//! Storage textures that are only written, and those with atomics.

use std::sync::LazyLock;

use halcyte_layers::Layer;

use crate::common::*;

static STORAGE: LazyLock<Shader> = LazyLock::new(|| {
    compile(
        r#"import halcyte;
        struct Write { WTexture2D<float4>.Handle target; }
        [shader("compute"), numthreads(1, 1, 1)]
        void write(uniform Write args) { args.target[uint2(0)] = float4(0, 1, 0, 1); }

        struct Tally { RWTexture2D<uint>.Handle counts; }
        [shader("compute"), numthreads(64, 1, 1)]
        void tally(uint id: SV_DispatchThreadID, uniform Tally args) { args.counts.atomicAdd(uint2(id % 3, 0), 1); }

        [shader("vertex")]
        float4 cover(uint id: SV_VertexID, uniform Tally args): SV_Position { return float4(id / 2 * 4.0 - 1, id % 2 * 4.0 - 1, 0, 1); }
        [shader("fragment")]
        float4 overdraw(float4 at: SV_Position, uniform Tally args): SV_Target { return args.counts.atomicAdd(uint2(at.x, 0), 1); }"#,
    )
});

#[derive(Args)]
struct Write<'a> {
    target: WTexture2D<'a>,
}

#[derive(Args)]
struct Tally<'a> {
    counts: AtomicTexture2D<'a>,
}

/// A device that, like some of Intel's, can write `Rgba8Unorm` as storage and cannot read it.
fn without_reads() -> TestDevice {
    struct NoReads(Box<dyn hal::Device>);
    // SAFETY: it offers less than the device under it.
    unsafe impl Layer for NoReads {
        fn inner(&self) -> &(dyn hal::Device + 'static) {
            &*self.0
        }

        fn format_support(&self, format: Format) -> FormatSupport {
            let mut support = self.0.format_support(format);
            support.usage -= if format == RGBA { TextureUsage::STORAGE } else { TextureUsage::empty() };
            support
        }
    }
    gpu_with(&DeviceDesc::default(), |device| NoReads(device).into_device())
}

/// Runs a shader whose one argument is a texture.
fn dispatch(device: &Device, (name, source): (&str, &str), view: &TextureView) -> Result<Point> {
    let pipeline = device.compute_pipeline::<DynArgs>(&device.compile_shader(name, source)?, "main")?;
    run(device, |encoder| encoder.dispatch(&pipeline, pipeline.args().set_texture(0, view)?, [1; 3]))
}

#[test]
fn a_format_that_cannot_be_read_is_written_and_a_read_of_it_is_refused() -> Outcome {
    let device = without_reads();
    let texture = device.create_texture(&TextureDesc::d2(RGBA, 1, 1).storage())?;
    assert!(texture.allows(TextureAccess::WriteOnly) && !texture.allows(TextureAccess::ReadWrite));
    let write = device.compute_pipeline::<Write>(&STORAGE, "write")?;
    run(&device, |encoder| encoder.dispatch(&write, &Write { target: texture.write_only() }, [1; 3]))?;
    assert_eq!(texture.read::<[u8; 4]>()?, [GREEN]);

    let (paint, args) =
        (device.compute_pipeline::<Paint>(&SHADER, "paint")?, Paint { target: texture.storage(), color: ALL });
    refused!(device.encoder()?.dispatch(&paint, &args, [1; 3]), WrongUsage, "read as a storage", "`WTexture2D`");

    // In a shader that binds by name, the code says whether it reads.
    let hlsl = |value| {
        format!("RWTexture2D<float4> target; [numthreads(1, 1, 1)] void main() {{ target[uint2(0, 0)] = {value}; }}")
    };
    dispatch(&device, ("a.hlsl", &hlsl("float4(0, 0, 1, 1)")), &texture)?;
    assert_eq!(texture.read::<[u8; 4]>()?, [BLUE]);
    let reads = hlsl("target[uint2(0, 0)] / 2");
    refused!(dispatch(&device, ("a.hlsl", &reads), &texture), WrongUsage, "read as a storage");
    let reads = device.compile_shader("a.hlsl", &reads)?;
    refused!(device.compute_pipeline::<Write>(&reads, "main"), Layout, "write-only", "RwTexture2D<'a, f32>");
    Ok(())
}

#[test]
fn a_cast_hides_no_read_of_a_write_only_texture() {
    let cast = compile(
        r#"import halcyte;
        struct Write { WTexture2D<float4>.Handle target; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uniform Write args) { args.target[uint2(0)] = RWTexture2D<float4>.Handle(uint2(args.target))[uint2(1)]; }"#,
    );
    let error = gpu().compute_pipeline::<Write>(&cast, "main").map(drop);
    refused!(error, Layout, "`Write.target`", "write-only");
}

#[test]
fn atomics_count_in_a_dispatch_and_in_the_one_stage_of_a_draw_that_has_them() -> Outcome {
    let device = gpu();
    let counts = device.create_texture(&TextureDesc::d2(Format::R32Uint, 3, 1).storage())?;
    let (args, color) = (Tally { counts: counts.atomic() }, target(&device, 2, 5)?);
    let tally = device.compute_pipeline::<Tally>(&STORAGE, "tally")?;
    let overdraw =
        device.create_render_pipeline::<Tally>(&RenderPipelineDesc::new(&STORAGE, "cover", "overdraw").color(RGBA))?;
    run(&device, |encoder| {
        encoder.dispatch(&tally, &args, [1; 3])?;
        let (colors, writes) = ([ColorAttachment::new(&color)], [Use::texture(&counts, Usage::RenderWrite)]);
        encoder.render_pass(&RenderPassDesc::new(&colors).writes(&writes))?.draw(&overdraw, &args, 0..3)
    })?;
    assert_eq!(counts.read::<u32>()?, [22 + 5, 21 + 5, 21]);
    Ok(())
}

#[test]
fn atomics_work_in_every_language() -> Outcome {
    let device = gpu();
    let counts = device.create_texture(&TextureDesc::d2(Format::R32Uint, 3, 1).storage())?;
    let hlsl = "RWTexture2D<uint> counts; void add(RWTexture2D<uint> to) { InterlockedAdd(to[uint2(0, 0)], 1); }
        [numthreads(8, 1, 1)] void main() { add(counts); }";
    let glsl = "#version 450\nlayout(local_size_x = 8) in; layout(binding = 0, r32ui) uniform uimage2D counts;
        void main() { imageAtomicAdd(counts, ivec2(1, 0), 2); imageAtomicAdd(counts, ivec2(-1, 0), 2); }";
    let wgsl = "@group(0) @binding(0) var counts: texture_storage_2d<r32uint, atomic>;
        @compute @workgroup_size(8) fn main() { textureAtomicAdd(counts, vec2(2, 0), 3u); }";
    for source in [("a.hlsl", hlsl), ("a.comp", glsl), ("a.wgsl", wgsl)] {
        dispatch(&device, source, &counts)?;
    }
    assert_eq!(counts.read::<u32>()?, [8, 16, 24]);
    Ok(())
}

#[test]
fn atomics_on_a_format_or_a_field_that_has_none_are_refused() -> Outcome {
    #[derive(Args)]
    struct Plain<'a> {
        counts: RwTexture2D<'a, u32>,
    }
    let features = Features::COPY | Features::COMPUTE | Features::REINTERPRETING_VIEWS | Features::TEXTURE_ATOMIC_I64;
    let device = null(Null::new().features(features), &DeviceDesc::default()).0;
    refused!(device.compute_pipeline::<Plain>(&STORAGE, "tally"), Layout, "with atomics", "AtomicTexture2D<'a, u32>");

    let pipeline = device.compute_pipeline::<Tally>(&STORAGE, "tally")?;
    let make = |format| {
        device.create_texture(
            &TextureDesc::d2(format, 1, 1).storage().view_formats(&[Format::R32Uint][..usize::from(format == RGBA)]),
        )
    };
    let tally = |view: &TextureView| device.encoder()?.dispatch(&pipeline, &Tally { counts: view.atomic() }, [1; 3]);
    tally(&*make(Format::R32Uint)?)?;
    refused!(tally(&*make(Format::Rgba8Uint)?), WrongUsage, "atomics", "`R32Uint`");
    refused!(
        tally(&make(RGBA)?.view(&ViewDesc::default().format(Format::R32Uint))?),
        WrongUsage,
        "create it as `R32Uint`"
    );
    refused!(tally(&*make(Format::R32Sint)?), WrongTextureType, "<int>");
    refused!(tally(&*make(Format::R64Uint)?), WrongTextureType, "uint64_t");
    Ok(())
}

#[test]
fn a_wide_texel_is_written_whole_and_sampled_as_two_words_given_texture_atomic_i64() -> Outcome {
    #[derive(Args)]
    struct Wide<'a> {
        texels: AtomicTexture2D<'a, u64>,
    }
    let device = gpu();
    halcyte_testing::require(&device, Features::TEXTURE_ATOMIC_I64);
    let glsl = "#version 450
        #extension GL_EXT_shader_image_int64 : require
        #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
        layout(local_size_x = 8) in; layout(binding = 0, r64ui) uniform u64image2D texels;
        void main() { imageAtomicMax(texels, ivec2(0), uint64_t(gl_LocalInvocationIndex) << 32 | 9ul - gl_LocalInvocationIndex); }";
    let pipeline = device.compute_pipeline::<Wide>(&device.compile_shader("a.comp", glsl)?, "main")?;
    let texture = device.create_texture(&TextureDesc::d2(Format::R64Uint, 2, 1).storage())?;
    run(&device, |encoder| encoder.dispatch(&pipeline, &Wide { texels: texture.atomic() }, [1; 3]))?;
    assert_eq!(texture.read::<u64>()?, [7 << 32 | 2, 0]);
    assert!(texture.allows(TextureAccess::Sampled) && !texture.allows(TextureAccess::WriteOnly));
    let sampled = "Texture2D<uint64_t> a; RWStructuredBuffer<uint64_t> b; [numthreads(1, 1, 1)] void main() { b[0] = a[uint2(0, 0)]; }";
    assert!(device.compile_shader("a.hlsl", sampled).unwrap_err().to_string().contains("`uint2`"));
    Ok(())
}
