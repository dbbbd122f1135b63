//! Copies of texels, in layouts that backends do and do not take directly.

use wgt::{Origin3d, TextureAspect, TextureDimension};

use crate::harness::*;

fn numbered(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at % 251) as u8 + 1).collect()
}

#[test]
fn texels_go_through_buffers_of_any_layout_and_padding_is_left_alone() {
    let gpu = gpu();
    for dimension in [TextureDimension::D2, TextureDimension::D3] {
        // The last is too tight for its last row's pitch, and the first two are not aligned to a word.
        for (offset, pitch, rows) in [(1, 256, 3), (3, 512, 5), (512, 256, 3), (0, 1024, 4)] {
            let size = [5, 3, 2];
            let texture = gpu.create_texture(&TextureDescriptor {
                dimension,
                ..texture_desc(Format::R8Uint, size, T::COPY_SRC | T::COPY_DST)
            });
            let place = |at: u32| (offset + at / 15 * rows * pitch + at / 5 % 3 * pitch + at % 5) as usize;
            let bytes = numbered((place(29) + 1).next_multiple_of(4));
            let (source, target) =
                (gpu.buffer_from(&bytes, B::empty()), gpu.buffer_from(&vec![0xff_u8; bytes.len()], B::empty()));
            gpu.run(|encoder| {
                encoder.copy_buffer_to_texture(linear(&source, offset.into(), pitch, rows), at(&texture), extent(size));
                encoder.copy_texture_to_buffer(at(&texture), linear(&target, offset.into(), pitch, rows), extent(size));
            });
            let mut expected = vec![0xff; bytes.len()];
            (0..30).map(place).for_each(|at| expected[at] = bytes[at]);
            assert_eq!(gpu.read::<u8>(&target, bytes.len()), expected, "{dimension:?} at {offset}");
            assert_eq!(gpu.texels::<u8>(&texture), Vec::from_iter((0..30).map(|at| bytes[place(at)])));
        }
    }
}

#[test]
fn a_large_write_of_texels_arrives_in_bands() {
    let (gpu, size) = (gpu(), [1025, 4200]);
    let (texture, words) = (gpu.texture(Format::R32Uint, size, T::COPY_DST), Vec::from_iter(0..size[0] * size[1]));
    gpu.queue.write_texture(
        at(&texture),
        bytemuck::cast_slice(&words),
        layout(0, size[0] * 4, size[1]),
        extent([size[0], size[1], 1]),
    );
    assert!(gpu.texels::<u32>(&texture) == words);
}

#[test]
fn layers_are_copied_to_depth_slices() {
    let gpu = gpu();
    let desc = texture_desc(Format::R8Uint, [2, 2, 3], T::COPY_SRC | T::COPY_DST);
    let (layers, volume) =
        (gpu.create_texture(&desc), gpu.create_texture(&TextureDescriptor { dimension: TextureDimension::D3, ..desc }));
    gpu.queue.write_texture(at(&layers), &numbered(12), layout(0, 2, 2), desc.size);
    let target = TexelCopyTextureInfo { origin: Origin3d { x: 1, y: 0, z: 1 }, ..at(&volume) };
    gpu.run(|encoder| encoder.copy_texture_to_texture(at(&layers), target, extent([1, 2, 2])));
    assert_eq!(gpu.texels::<u8>(&volume), [0, 0, 0, 0, 0, 1, 0, 3, 0, 5, 0, 7]);
}

#[test]
fn a_block_that_passes_the_edge_of_a_mip_is_copied_whole() {
    let gpu = gpu_with(Features::TEXTURE_COMPRESSION_BC);
    let desc = texture_desc(Format::Bc1RgbaUnorm, [8, 8, 1], T::COPY_SRC | T::COPY_DST);
    let (mipped, plain) =
        (gpu.create_texture(&TextureDescriptor { mip_level_count: 3, ..desc }), gpu.create_texture(&desc));
    let (small, block) = (TexelCopyTextureInfo { mip_level: 2, ..at(&mipped) }, extent([4, 4, 1]));
    gpu.queue.write_texture(small, &numbered(8), Default::default(), block);
    gpu.run(|encoder| {
        encoder.copy_texture_to_texture(
            small,
            TexelCopyTextureInfo { origin: Origin3d { x: 4, y: 4, z: 0 }, ..at(&plain) },
            block,
        )
    });
    assert_eq!(gpu.texels::<u8>(&plain), [vec![0; 24], numbered(8)].concat());
}

#[test]
fn writing_stencil_leaves_depth_as_zeros() {
    let gpu = gpu_with(Features::DEPTH32FLOAT_STENCIL8);
    let texture = gpu.texture(Format::Depth32FloatStencil8, [2, 1], T::COPY_DST);
    let aspect = |aspect| TexelCopyTextureInfo { aspect, ..at(&texture) };
    gpu.queue.write_texture(aspect(TextureAspect::StencilOnly), &[4, 5], Default::default(), extent([2, 1, 1]));
    assert_eq!(gpu.texels_at::<u8>(aspect(TextureAspect::StencilOnly)), [4, 5]);
    assert_eq!(gpu.texels_at::<f32>(aspect(TextureAspect::DepthOnly)), [0.0; 2]);
}

#[test]
fn mistakes_in_copies_name_their_cause() {
    let gpu = gpu();
    let (texture, buffer) = (gpu.texture(Format::Rgba8Unorm, [4, 4], T::COPY_DST), gpu.buffer(1024, B::COPY_SRC));
    let upload = |source, target, size| {
        gpu.cause(|| gpu.run(|encoder| encoder.copy_buffer_to_texture(source, target, extent(size))))
    };
    let cause = |offset, pitch, rows, size| upload(linear(&buffer, offset, pitch, rows), at(&texture), size);
    assert_eq!(cause(0, 256, 4, [4, 4, 1]), None);
    assert_eq!(cause(1024, 256, 0, [0, 0, 0]), None);
    assert_eq!(cause(2, 256, 4, [4, 4, 1]), Some(Cause::Misaligned));
    assert_eq!(cause(0, 16, 4, [4, 4, 1]), Some(Cause::Misaligned));
    assert_eq!(cause(244, 256, 4, [4, 4, 1]), Some(Cause::OutOfRange));
    assert_eq!(cause(0, 256, 3, [4, 4, 1]), Some(Cause::Invalid));
    assert_eq!(cause(0, 256, u32::MAX, [4, 4, u32::MAX]), Some(Cause::OutOfRange));
    let depth = gpu.texture(Format::Depth32Float, [4, 4], T::COPY_DST);
    assert_eq!(upload(linear(&buffer, 0, 256, 4), at(&depth), [4, 4, 1]), Some(Cause::Invalid));
    let copy = |target| {
        gpu.cause(|| gpu.run(|encoder| encoder.copy_texture_to_texture(at(&texture), at(target), extent([4, 4, 1]))))
    };
    assert_eq!([copy(&texture), copy(&depth)], [Some(Cause::Conflict), Some(Cause::Mismatch)]);
}

#[test]
fn mistakes_in_textures_and_views_name_their_cause() {
    let gpu = gpu();
    let good = texture_desc(Format::Rgba8Unorm, [4, 4, 7], T::TEXTURE_BINDING);
    for (desc, cause) in [
        (TextureDescriptor { size: extent([0, 4, 1]), ..good }, Cause::Invalid),
        (TextureDescriptor { size: extent([1 << 20, 4, 1]), ..good }, Cause::Limit),
        (TextureDescriptor { mip_level_count: 4, ..good }, Cause::Invalid),
        (TextureDescriptor { sample_count: 4, ..good }, Cause::Invalid),
        (TextureDescriptor { format: Format::Bc1RgbaUnorm, ..good }, Cause::MissingFeature),
        (TextureDescriptor { format: Format::Rgba8UnormSrgb, usage: T::STORAGE_BINDING, ..good }, Cause::Invalid),
        (TextureDescriptor { view_formats: &[Format::R32Uint], ..good }, Cause::Mismatch),
    ] {
        assert_eq!(gpu.cause(|| gpu.create_texture(&desc)), Some(cause), "{desc:?}");
    }
    let (texture, plain) = (gpu.create_texture(&good), wgt::TextureViewDescriptor::default);
    let cube = wgt::TextureViewDescriptor { dimension: Some(wgt::TextureViewDimension::Cube), ..plain() };
    for (desc, cause) in [
        (wgt::TextureViewDescriptor { base_array_layer: 1, ..cube }, None),
        (wgt::TextureViewDescriptor { base_array_layer: 2, ..cube }, Some(Cause::OutOfRange)),
        (
            wgt::TextureViewDescriptor { base_mip_level: u32::MAX, mip_level_count: Some(2), ..plain() },
            Some(Cause::OutOfRange),
        ),
        (wgt::TextureViewDescriptor { format: Some(Format::Rgba8UnormSrgb), ..plain() }, Some(Cause::Mismatch)),
        (wgt::TextureViewDescriptor { usage: Some(T::STORAGE_BINDING), ..plain() }, Some(Cause::MissingUsage)),
    ] {
        assert_eq!(gpu.cause(|| texture.create_view(&desc)), cause, "{desc:?}");
    }
}

#[test]
fn a_copy_of_no_texels_outlives_its_resources() {
    let gpu = gpu();
    let [source, target] = [(); 2].map(|()| gpu.texture(Format::R8Unorm, [1, 1], T::COPY_DST));
    let (buffer, encoder) = (gpu.buffer(4, B::COPY_DST), gpu.create_command_encoder(None));
    encoder.copy_texture_to_buffer(at(&source), linear(&buffer, 0, 256, 1), extent([1, 1, 0]));
    encoder.copy_texture_to_texture(at(&source), at(&target), extent([0, 1, 1]));
    let commands = encoder.finish();
    buffer.destroy();
    source.destroy();
    assert_eq!(gpu.cause(|| gpu.queue.submit([commands])), None);
}

#[test]
fn an_empty_write_to_a_destroyed_buffer_is_accepted() {
    let gpu = gpu();
    let buffer = gpu.buffer(4, B::COPY_DST);
    buffer.destroy();
    let causes = [0, 4].map(|len| gpu.cause(|| gpu.queue.write_buffer(&buffer, 0, &[0; 4][..len])));
    assert_eq!(causes, [None, Some(Cause::Destroyed)]);
}

#[test]
fn depth_slices_are_copied_within_a_mip_unless_they_overlap() {
    let gpu = gpu();
    let desc = texture_desc(Format::R8Uint, [1, 1, 4], T::COPY_SRC | T::COPY_DST);
    let volume = gpu.create_texture(&TextureDescriptor { dimension: wgt::TextureDimension::D3, ..desc });
    gpu.queue.write_texture(at(&volume), &[1, 2, 3, 4], layout(0, 1, 1), extent([1, 1, 4]));
    let copy = |z| {
        let target = TexelCopyTextureInfo { origin: wgt::Origin3d { x: 0, y: 0, z }, ..at(&volume) };
        gpu.cause(|| gpu.run(|encoder| encoder.copy_texture_to_texture(at(&volume), target, extent([1, 1, 2]))))
    };
    assert_eq!([copy(1), copy(2)], [Some(Cause::Conflict), None]);
    assert_eq!(gpu.texels::<u8>(&volume), [1, 2, 1, 2]);
}
