//! One pass in each API, on the same buffer and texture.

use halcyte::{Args, Format, RwTexture2D, SpanMut, TextureDesc};
use halcyte_testing::gpu;
use halcyte_wgpu::{BufferExt, Cause, DeviceExt, TextureExt};
use wgpu::{BufferUsages, TextureUsages};

use crate::{buffer, dispatch, open, read};

/// Each value depends on all that came before, and on the order.
const STEP: &str = "
    @group(0) @binding(0) var<storage, read_write> words: array<u32>;
    @group(0) @binding(1) var image: texture_storage_2d<r32uint, read_write>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
        let texel = textureLoad(image, vec2(i, 0)).r * 5 + words[i];
        textureStore(image, vec2(i, 0), vec4(texel));
        words[i] = words[i] * 3 + texel + 1;
    }";

#[derive(Args)]
struct Step<'a> {
    words: SpanMut<'a, u32>,
    image: RwTexture2D<'a, u32>,
}

const USAGE: BufferUsages = BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// Runs the step in wgpu, in Halcyte and in wgpu again. The words start as their indices, and the texels as 0.
fn take_turns(
    (device, queue): &(wgpu::Device, wgpu::Queue),
    theirs: (&wgpu::Buffer, &wgpu::Texture),
    ours: (&halcyte::Buffer<u32>, &halcyte::Texture),
) {
    let view = theirs.1.create_view(&Default::default());
    let resources = [theirs.0.as_entire_binding(), wgpu::BindingResource::TextureView(&view)];
    dispatch(device, queue, STEP, &resources);

    let gpu = device.halcyte().unwrap();
    let step = gpu.compute_pipeline::<Step>(&gpu.compile_shader("step.wgsl", STEP).unwrap(), "main").unwrap();
    let mut encoder = gpu.encoder().unwrap();
    let args = Step { words: ours.0.span_mut(), image: ours.1.storage() };
    encoder.dispatch_threads(&step, &args, [64, 1, 1]).unwrap();
    encoder.submit().unwrap();

    dispatch(device, queue, STEP, &resources);

    let step = |(word, texel), _| (word * 3 + (texel * 5 + word) + 1, texel * 5 + word);
    let (words, texels): (Vec<u32>, Vec<u32>) = (0..64).map(|i| (0..3).fold((i, 0), step)).unzip();
    assert_eq!(read(device, queue, theirs.0), words);
    assert_eq!(ours.0.read().unwrap(), words);
    assert_eq!(ours.1.read::<u32>().unwrap(), texels);
}

#[test]
fn halcyte_works_on_what_wgpu_created() {
    let gpu = gpu();
    let wgpu = open(&gpu);
    let words = buffer(&wgpu.0, 256, USAGE);
    wgpu.1.write_buffer(&words, 0, bytemuck::cast_slice(&Vec::from_iter(0..64u32)));
    let image = wgpu.0.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 64, ..Default::default() },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC,
        view_formats: &[],
    });
    take_turns(&wgpu, (&words, &image), (&words.to_halcyte().unwrap().typed().unwrap(), &image.to_halcyte().unwrap()));
}

#[test]
fn wgpu_works_on_what_halcyte_created() {
    let gpu = gpu();
    let wgpu = open(&gpu);
    let words = gpu.buffer_from(&Vec::from_iter(0..64u32)).unwrap();
    let image = gpu.create_texture(&TextureDesc::d2(Format::R32Uint, 64, 1).storage()).unwrap();
    let imported_words = wgpu.0.import_buffer(words.untyped(), USAGE).unwrap();
    let imported_image = wgpu.0.import_texture(&image, TextureUsages::STORAGE_BINDING).unwrap();
    assert_eq!((imported_image.width(), imported_image.format()), (64, wgpu::TextureFormat::R32Uint));
    take_turns(&wgpu, (&imported_words, &imported_image), (&words, &image));
}

#[test]
fn a_buffer_of_another_device_is_refused() {
    let (gpu, other) = (gpu(), gpu());
    let words = other.buffer_from(&[0u32; 64]).unwrap();
    assert_eq!(open(&gpu).0.import_buffer(words.untyped(), USAGE).unwrap_err().cause(), Cause::WrongDevice);
}
