//! Passes that draw to several layers at once.

use std::num::NonZeroU32;

use halcyte::Features as Native;

use crate::harness::*;

const SELECTIVE: Features = Features::MULTIVIEW.union(Features::SELECTIVE_MULTIVIEW);
const LAYERS: [u32; 3] = [1, 1, 3];

/// Gives each view 51 times one more than its index.
const SHADE: &str = "@fragment fn shade(@builtin(view_index) view: u32) -> @location(0) vec4f {
    return vec4(0.2 * f32(view + 1));
}";

fn pipeline(gpu: &Gpu, mask: u32, count: u32) -> RenderPipeline {
    painter(gpu, &format!("{COVER}{SHADE}"), Format::R8Unorm, &[], |desc| {
        (desc.multiview_mask, desc.multisample.count) = (NonZeroU32::new(mask), count);
    })
}

fn layers(gpu: &Gpu) -> Texture {
    gpu.create_texture(&texture_desc(Format::R8Unorm, LAYERS, T::RENDER_ATTACHMENT | T::COPY_SRC | T::COPY_DST))
}

fn draw(gpu: &Gpu, target: RenderPassColorAttachment<'_>, mask: u32, pipeline: &RenderPipeline) {
    let desc = RenderPassDescriptor {
        color_attachments: &[Some(target)],
        multiview_mask: NonZeroU32::new(mask),
        ..Default::default()
    };
    gpu.run(|encoder| {
        let mut pass = encoder.begin_render_pass(&desc);
        pass.set_pipeline(pipeline);
        pass.draw(0..3, 0..1);
        pass.end();
    });
}

#[test]
fn a_mask_draws_to_its_layers_and_discards_no_other_given_vulkan_given_multiview() {
    let gpu = gpu_needing(Native::MULTIVIEW, SELECTIVE);
    let (texture, pipeline) = (layers(&gpu), pipeline(&gpu, 0b101, 1));
    let view = view(&texture);
    draw(&gpu, color(&view), 0b101, &pipeline);
    assert_eq!(gpu.texels::<u8>(&texture), [51, 0, 153]);
    gpu.queue.write_texture(at(&texture), &[7, 8, 9], layout(0, 1, 1), extent(LAYERS));
    let mut target = color(&view);
    target.ops.store = wgt::StoreOp::Discard;
    draw(&gpu, target, 0b101, &pipeline);
    assert_eq!(gpu.texels::<u8>(&texture), [0, 8, 0]);
}

#[test]
fn each_multisampled_layer_is_resolved_given_vulkan_given_multiview_given_multisampled_layers() {
    let gpu = gpu_needing(Native::MULTIVIEW | Native::MULTISAMPLED_LAYERS, SELECTIVE | Features::MULTISAMPLE_ARRAY);
    let desc = TextureDescriptor { sample_count: 4, ..texture_desc(Format::R8Unorm, LAYERS, T::RENDER_ATTACHMENT) };
    let (samples, resolved) = (view(&gpu.create_texture(&desc)), layers(&gpu));
    let target = RenderPassColorAttachment { resolve_target: Some(&view(&resolved)), ..color(&samples) };
    draw(&gpu, target, 0b111, &pipeline(&gpu, 0b111, 4));
    assert_eq!(gpu.texels::<u8>(&resolved), [51, 102, 153]);
    assert_eq!(gpu.cause(|| draw(&gpu, target, 0b101, &pipeline(&gpu, 0b101, 4))), Some(Cause::Invalid));
}

#[test]
fn a_mask_suits_the_features_the_layers_and_the_pipeline_given_vulkan_given_multiview() {
    let gpu = gpu_needing(Native::MULTIVIEW, Features::MULTIVIEW);
    let (view, two) = (view(&layers(&gpu)), pipeline(&gpu, 0b11, 1));
    for (mask, cause) in [
        (0b101, Cause::MissingFeature),
        (0b1111, Cause::OutOfRange),
        (0b111, Cause::Mismatch),
        (u32::MAX, Cause::Limit),
    ] {
        assert_eq!(gpu.cause(|| draw(&gpu, color(&view), mask, &two)), Some(cause), "{mask:#b}");
    }
}
