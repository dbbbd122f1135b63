//! What is new or was discarded reads as zeros, however it is read.

use crate::harness::*;

const SIZE: [u32; 2] = [8, 8];

/// Leaves ones in the memory that the next resources are likely to get.
fn soil(gpu: &Gpu) {
    let (buffer, texture) =
        (gpu.buffer_from(&[u32::MAX; 64], B::UNIFORM), gpu.texture(Format::R32Uint, SIZE, T::COPY_DST));
    gpu.queue.write_texture(at(&texture), &[0xff; 256], layout(0, 32, 8), extent([8, 8, 1]));
    gpu.read::<u32>(&buffer, 1);
    drop((buffer, texture));
    gpu.halcyte().wait_idle().unwrap();
}

fn paint<'a>(view: &'a TextureView, load: Option<f64>, store: wgt::StoreOp) -> RenderPassColorAttachment<'a> {
    let load = load.map_or(wgt::LoadOp::Load, |r| wgt::LoadOp::Clear(wgt::Color { r, ..Default::default() }));
    RenderPassColorAttachment { ops: wgt::Operations { load, store }, ..color(view) }
}

#[test]
fn new_resources_are_zeros_to_shaders_and_around_a_partial_write() {
    let gpu = gpu();
    let sum = kernel(
        &gpu,
        "@group(0) @binding(0) var<uniform> constant: vec4u; @group(0) @binding(1) var image: texture_2d<u32>;
        @group(0) @binding(2) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out += 1 + constant.w + textureLoad(image, vec2(7), 0).x; }",
        None,
    );
    soil(&gpu);
    let (constant, image) = (gpu.buffer(256, B::UNIFORM), gpu.texture(Format::R32Uint, SIZE, T::TEXTURE_BINDING));
    let out = gpu.buffer(4, B::STORAGE | B::COPY_SRC);
    let group = gpu.group(
        &sum.get_bind_group_layout(0),
        &[whole(&constant), BindingResource::TextureView(&view(&image)), whole(&out)],
    );
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_pipeline(&sum);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.dispatch_workgroups(1, 1, 1);
        })
    });
    assert_eq!(gpu.read::<u32>(&out, 1), [1]);

    soil(&gpu);
    let (buffer, texture) =
        (gpu.buffer(256, B::UNIFORM | B::COPY_SRC | B::COPY_DST), gpu.texture(Format::R32Uint, SIZE, T::COPY_DST));
    gpu.queue.write_buffer(&buffer, 0, &[2, 0, 0, 0]);
    gpu.queue.write_texture(at(&texture), &[2, 0, 0, 0], Default::default(), extent([1; 3]));
    let expected: [u32; 64] = std::array::from_fn(|at| if at == 0 { 2 } else { 0 });
    assert_eq!([gpu.read::<u32>(&buffer, 64), gpu.texels(&texture)], [expected; 2]);
}

#[test]
fn an_encoder_that_is_never_submitted_initialises_nothing() {
    let gpu = gpu();
    soil(&gpu);
    let (texture, encoder) =
        (gpu.texture(Format::R32Uint, SIZE, T::RENDER_ATTACHMENT), gpu.create_command_encoder(None));
    render(&encoder, paint(&view(&texture), Some(5.0), wgt::StoreOp::Store), |_| ());
    drop(encoder.finish());
    assert_eq!(gpu.texels::<u32>(&texture), [0; 64]);
}

#[test]
fn what_was_discarded_is_zeros_in_the_same_encoder_the_next_and_a_later_submit() {
    let gpu = gpu();
    for (same_encoder, same_submit) in [(true, true), (false, true), (false, false)] {
        let texture = gpu.texture(Format::R32Uint, SIZE, T::RENDER_ATTACHMENT);
        let (view, encoders) = (view(&texture), [(); 2].map(|()| gpu.create_command_encoder(None)));
        // The reader is recorded first, and knows nothing of the discard.
        if !same_encoder {
            render(&encoders[1], paint(&view, None, wgt::StoreOp::Store), |_| ());
        }
        render(&encoders[0], paint(&view, Some(5.0), wgt::StoreOp::Store), |_| ());
        render(&encoders[0], paint(&view, None, wgt::StoreOp::Discard), |_| ());
        if same_encoder {
            render(&encoders[0], paint(&view, None, wgt::StoreOp::Store), |_| ());
        }
        let commands = encoders.map(|encoder| encoder.finish());
        commands.chunks(if same_submit { 2 } else { 1 }).for_each(|batch| _ = gpu.queue.submit(batch));
        assert_eq!(gpu.texels::<u32>(&texture), [0; 64]);
    }
}

#[test]
fn a_dispatch_reads_zeros_where_its_encoder_has_just_discarded() {
    let gpu = gpu();
    let source = "@group(0) @binding(0) var image: texture_2d<u32>;
        @group(0) @binding(1) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = 1 + textureLoad(image, vec2(7), 0).x; }";
    let (pipeline, out) = (kernel(&gpu, source, None), gpu.buffer(4, B::STORAGE | B::COPY_SRC));
    let view = view(&gpu.texture(Format::R32Uint, SIZE, T::RENDER_ATTACHMENT | T::TEXTURE_BINDING));
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[BindingResource::TextureView(&view), whole(&out)]);
    gpu.run(|encoder| {
        render(encoder, paint(&view, Some(5.0), wgt::StoreOp::Discard), |_| ());
        compute(encoder, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.dispatch_workgroups(1, 1, 1);
        });
    });
    assert_eq!(gpu.read::<u32>(&out, 1), [1]);
}

#[test]
fn discarding_depth_keeps_stencil() {
    let gpu = gpu_with(Features::DEPTH32FLOAT_STENCIL8);
    let texture = gpu.texture(Format::Depth32FloatStencil8, [1, 1], T::RENDER_ATTACHMENT);
    let depth_stencil_attachment = Some(RenderPassDepthStencilAttachment {
        view: &view(&texture),
        depth_ops: Some(wgt::Operations { load: wgt::LoadOp::Clear(1.0), store: wgt::StoreOp::Discard }),
        stencil_ops: Some(wgt::Operations { load: wgt::LoadOp::Clear(9), store: wgt::StoreOp::Store }),
    });
    gpu.run(|encoder| {
        encoder.begin_render_pass(&RenderPassDescriptor { depth_stencil_attachment, ..Default::default() }).end()
    });
    let aspect = |aspect| TexelCopyTextureInfo { aspect, ..at(&texture) };
    assert_eq!(gpu.texels_at::<f32>(aspect(wgt::TextureAspect::DepthOnly)), [0.0]);
    assert_eq!(gpu.texels_at::<u8>(aspect(wgt::TextureAspect::StencilOnly)), [9]);
}

#[test]
fn clearing_one_depth_slice_leaves_zeros_in_the_others() {
    let gpu = gpu();
    soil(&gpu);
    let desc = texture_desc(Format::R32Uint, [1, 1, 3], T::RENDER_ATTACHMENT | T::COPY_SRC);
    let texture = gpu.create_texture(&TextureDescriptor { dimension: wgt::TextureDimension::D3, ..desc });
    gpu.run(|encoder| {
        for (slice, store) in [(1, wgt::StoreOp::Store), (2, wgt::StoreOp::Discard)] {
            render(
                encoder,
                RenderPassColorAttachment { depth_slice: Some(slice), ..paint(&view(&texture), Some(5.0), store) },
                |_| (),
            );
        }
    });
    assert_eq!(gpu.texels::<u32>(&texture), [0, 5, 0]);
}

#[test]
fn one_pass_keeps_one_depth_slice_and_discards_another() {
    let gpu = gpu();
    soil(&gpu);
    let desc = texture_desc(Format::R32Uint, [1, 1, 3], T::RENDER_ATTACHMENT | T::COPY_SRC);
    let texture = gpu.create_texture(&TextureDescriptor { dimension: wgt::TextureDimension::D3, ..desc });
    let view = view(&texture);
    let colors = [(1, wgt::StoreOp::Store), (2, wgt::StoreOp::Discard)].map(|(slice, store)| {
        Some(RenderPassColorAttachment { depth_slice: Some(slice), ..paint(&view, Some(5.0), store) })
    });
    let desc = RenderPassDescriptor { color_attachments: &colors, ..Default::default() };
    gpu.run(|encoder| encoder.begin_render_pass(&desc).end());
    assert_eq!(gpu.texels::<u32>(&texture), [0, 5, 0]);
}

#[test]
fn clear_texture_zeroes_just_its_layers() {
    let gpu = gpu_with(Features::CLEAR_TEXTURE);
    let texture = gpu.create_texture(&texture_desc(Format::R8Uint, [1, 1, 3], T::COPY_SRC | T::COPY_DST));
    gpu.queue.write_texture(at(&texture), &[1, 2, 3], layout(0, 1, 1), extent([1, 1, 3]));
    let range = wgt::ImageSubresourceRange { base_array_layer: 1, array_layer_count: Some(1), ..Default::default() };
    gpu.run(|encoder| encoder.clear_texture(&texture, &range));
    assert_eq!(gpu.texels::<u8>(&texture), [1, 0, 3]);
}
