//! Multi-planar textures.

use wgt::TextureAspect::{self, All, Plane0, Plane1};

use crate::harness::*;

fn nv12(gpu: &Gpu) -> Texture {
    gpu.texture(Format::NV12, [4, 2], T::COPY_DST | T::RENDER_ATTACHMENT)
}

fn plane(texture: &Texture, aspect: TextureAspect) -> TexelCopyTextureInfo<'_> {
    TexelCopyTextureInfo { aspect, ..at(texture) }
}

/// The bytes of luma and of chroma, each by way of a texture of the plane's own format.
fn read(gpu: &Gpu, texture: &Texture) -> [Vec<u8>; 2] {
    [(Plane0, Format::R8Unorm, [4, 2]), (Plane1, Format::Rg8Unorm, [2, 1])].map(|(aspect, format, size @ [x, y])| {
        let single = gpu.texture(format, size, T::COPY_DST);
        gpu.run(|encoder| encoder.copy_texture_to_texture(plane(texture, aspect), at(&single), extent([x, y, 1])));
        gpu.texels(&single)
    })
}

#[test]
fn a_copy_of_all_planes_halves_its_box_for_chroma() {
    let gpu = gpu_with(Features::TEXTURE_FORMAT_NV12);
    let (source, target) = (nv12(&gpu), nv12(&gpu));
    gpu.queue.write_texture(plane(&source, Plane0), &[1, 2, 3, 4, 5, 6, 7, 8], layout(0, 4, 2), extent([4, 2, 1]));
    gpu.queue.write_texture(plane(&source, Plane1), &[11, 12, 13, 14], layout(0, 4, 1), extent([2, 1, 1]));
    let right = TexelCopyTextureInfo { origin: wgt::Origin3d { x: 2, y: 0, z: 0 }, ..at(&source) };
    gpu.run(|encoder| encoder.copy_texture_to_texture(right, at(&target), extent([2, 2, 1])));
    assert_eq!(read(&gpu, &target), [vec![3, 4, 0, 0, 7, 8, 0, 0], vec![13, 14, 0, 0]]);
}

#[test]
fn a_plane_is_drawn_to_alone_and_all_are_cleared_together() {
    let gpu = gpu_with(Features::TEXTURE_FORMAT_NV12 | Features::CLEAR_TEXTURE);
    let texture = nv12(&gpu);
    let chroma = texture.create_view(&wgt::TextureViewDescriptor { aspect: Plane1, ..Default::default() });
    let mut target = color(&chroma);
    target.ops.load = wgt::LoadOp::Clear(wgt::Color::GREEN);
    gpu.run(|encoder| render(encoder, target, |_| ()));
    assert_eq!(read(&gpu, &texture), [vec![0; 8], vec![0, 255, 0, 255]]);
    gpu.run(|encoder| encoder.clear_texture(&texture, &Default::default()));
    assert_eq!(read(&gpu, &texture), [vec![0; 8], vec![0; 4]]);
}

#[test]
fn planes_are_named_have_even_sizes_and_are_destroyed_together() {
    assert_eq!(
        {
            let gpu = gpu();
            gpu.cause(|| nv12(&gpu))
        },
        Some(Cause::MissingFeature)
    );
    let gpu = gpu_with(Features::TEXTURE_FORMAT_NV12);
    let (texture, other) = (nv12(&gpu), nv12(&gpu));
    assert_eq!(texture.descriptor().unwrap().format, Format::NV12);
    assert_eq!(gpu.cause(|| gpu.texture(Format::NV12, [3, 2], T::empty())), Some(Cause::Misaligned));
    assert_eq!(gpu.cause(|| view(&texture)), Some(Cause::Mismatch));
    let copy = |aspects: [_; 2], size| {
        let (from, to) = (plane(&texture, aspects[0]), plane(&other, aspects[1]));
        gpu.cause(|| gpu.run(|encoder| encoder.copy_texture_to_texture(from, to, extent(size))))
    };
    assert_eq!(copy([All; 2], [1, 2, 1]), Some(Cause::Misaligned));
    assert_eq!(copy([Plane0, Plane1], [1; 3]), Some(Cause::Mismatch));
    assert_eq!(copy([Plane1; 2], [4, 2, 1]), Some(Cause::OutOfRange));
    texture.destroy();
    assert_eq!(copy([Plane1; 2], [1; 3]), Some(Cause::Destroyed));
}
