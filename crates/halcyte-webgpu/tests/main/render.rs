//! Render passes and bundles.

use wgt::IndexFormat::{Uint16, Uint32};

use crate::harness::*;

/// Points in a row of four pixels. Each vertex is a pixel's number, and is drawn as that plus 10 times its instance, plus 1.
pub fn points(gpu: &Gpu) -> RenderPipeline {
    let source = "struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
        @vertex fn vertex(@location(0) pixel: u32, @builtin(instance_index) instance: u32) -> Out {
            return Out(vec4f((f32(pixel) + 0.5) / 2 - 1, 0, 0, 1), pixel + 10 * instance + 1);
        }
        @fragment fn fragment(in: Out) -> @location(0) u32 { return in.value; }";
    let attributes = &[wgt::VertexAttribute { format: wgt::VertexFormat::Uint32, offset: 0, shader_location: 0 }];
    let buffers = [Some(VertexBufferLayout { array_stride: 4, step_mode: wgt::VertexStepMode::Vertex, attributes })];
    painter(gpu, source, Format::R32Uint, &buffers, |desc| desc.primitive.topology = wgt::PrimitiveTopology::PointList)
}

/// What a pass draws in that row, with the pipeline and the vertices 0 to 3 set.
pub fn row(gpu: &Gpu, draw: impl FnOnce(&mut RenderPass)) -> Result<Vec<u32>, Cause> {
    let (target, vertices) =
        (gpu.texture(Format::R32Uint, [4, 1], T::RENDER_ATTACHMENT), gpu.buffer_from(&[0_u32, 1, 2, 3], B::VERTEX));
    let record = |encoder: &CommandEncoder| {
        render(encoder, color(&view(&target)), |pass| {
            pass.set_pipeline(&points(gpu));
            pass.set_vertex_buffer(0, Some(&vertices), 0, None);
            draw(pass);
        })
    };
    gpu.cause(|| gpu.run(record)).map_or_else(|| Ok(gpu.texels(&target)), Err)
}

#[test]
fn draws_stay_inside_their_vertices_and_indices() {
    let gpu = gpu();
    let indices = gpu.buffer_from(&[2_u16, 0, 1, 1], B::INDEX);
    let indexed = |size, range, base| {
        row(&gpu, |pass| {
            pass.set_index_buffer(&indices, Uint16, 0, Some(size));
            pass.draw_indexed(range, base, 0..1);
        })
    };
    assert_eq!(row(&gpu, |pass| pass.draw(1..3, 2..3)), Ok(vec![0, 22, 23, 0]));
    assert_eq!(row(&gpu, |pass| pass.draw(1..5, 0..1)), Err(Cause::OutOfRange));
    assert_eq!(row(&gpu, |pass| pass.draw_indexed(0..1, 0, 0..1)), Err(Cause::State));
    assert_eq!(indexed(5, 0..2, 1), Ok(vec![0, 2, 0, 4]));
    assert_eq!(indexed(5, 0..3, 0), Err(Cause::OutOfRange));
    assert_eq!(indexed(0, 0..0, 0), Ok(vec![0; 4]));
    assert_eq!(row(&gpu, |pass| pass.set_index_buffer(&indices, Uint32, 2, None)), Err(Cause::Misaligned));
    assert_eq!(row(&gpu, |pass| pass.set_vertex_buffer(0, Some(&indices), 0, None)), Err(Cause::MissingUsage));
}

#[test]
fn a_viewport_with_no_area_draws_nothing_and_the_scissor_survives_it() {
    let gpu = gpu();
    let drawn = row(&gpu, |pass| {
        pass.set_viewport(0.0, 0.0, 0.0, 1.0, 0.0, 1.0);
        pass.set_scissor_rect(1, 0, 2, 1);
        pass.draw(0..4, 1..2);
        pass.set_viewport(0.0, 0.0, 4.0, 1.0, 0.0, 1.0);
        pass.draw(0..2, 0..1);
    });
    assert_eq!(drawn, Ok(vec![0, 2, 0, 0]));
    assert_eq!(row(&gpu, |pass| pass.set_scissor_rect(u32::MAX, 0, 2, 1)), Err(Cause::OutOfRange));
    assert_eq!(row(&gpu, |pass| pass.set_viewport(f32::NAN, 0.0, 1.0, 1.0, 0.0, 1.0)), Err(Cause::OutOfRange));
}

#[test]
fn a_viewport_is_refused_for_the_reason_that_holds() {
    let gpu = gpu();
    let (target, most) =
        (view(&gpu.texture(Format::R8Unorm, [1, 1], T::RENDER_ATTACHMENT)), gpu.limits().max_texture_dimension_2d);
    let reason = |x, width| {
        let encoder = gpu.create_command_encoder(None);
        render(&encoder, color(&target), |pass| pass.set_viewport(x, 0.0, width, 1.0, 0.0, 1.0));
        gpu.error(|| encoder.finish()).map(|error| error.to_string().split_once("set_viewport: ").unwrap().1.to_owned())
    };
    assert_eq!([reason(-1.0, 0.0), reason(0.0, most as f32)], [None, None]);
    assert_eq!(reason(0.0, -1.0).unwrap(), "its size is -1 × 1, and neither side may be less than zero");
    for (x, width) in [(0.0, most as f32 + 1.0), (-1e6, 1.0), (1e6, 1.0), (0.0, f32::NAN)] {
        let expected =
            format!("{width} × 1 at ({x}, 0) is too large or too far out: max_texture_dimension_2d is {most}");
        assert_eq!(reason(x, width), Some(expected));
    }
}

#[test]
fn a_bundle_brings_its_own_state_and_leaves_none() {
    let gpu = gpu();
    let (vertices, record) = (gpu.buffer_from(&[3_u32, 1], B::VERTEX), gpu.buffer_from(&[1_u32, 1, 1, 0], B::INDIRECT));
    let bundle = |format| {
        let color_formats = &[Some(format), None];
        let desc = RenderBundleEncoderDescriptor {
            label: None,
            color_formats,
            depth_stencil: None,
            sample_count: 1,
            multiview: None,
        };
        let mut encoder = gpu.create_render_bundle_encoder(&desc);
        if format == Format::R32Uint {
            encoder.set_pipeline(&points(&gpu));
            encoder.set_vertex_buffer(0, Some(&vertices), 0, None);
            encoder.draw(0..1, 1..2);
            encoder.draw_indirect(&record, 0);
        }
        encoder.finish(None)
    };
    let good = bundle(Format::R32Uint);
    let drawn = row(&gpu, |pass| {
        pass.draw(0..1, 0..1);
        pass.execute_bundles([&good, &good]);
    });
    assert_eq!(drawn, Ok(vec![1, 2, 0, 14]));
    let draw_after = |bundles: &[&RenderBundle]| {
        row(&gpu, |pass| {
            pass.execute_bundles(bundles.iter().copied());
            pass.draw(0..1, 0..1);
        })
    };
    assert_eq!(draw_after(&[&good]), Err(Cause::State));
    assert_eq!(draw_after(&[]), Ok(vec![1, 0, 0, 0]));
    assert_eq!(row(&gpu, |pass| pass.execute_bundles([&bundle(Format::R8Unorm)])), Err(Cause::Mismatch));
    vertices.destroy();
    assert_eq!(row(&gpu, |pass| pass.execute_bundles([&good])), Err(Cause::Destroyed));
    let late = bundle(Format::R32Uint);
    assert_eq!(row(&gpu, |pass| pass.execute_bundles([&late])), Err(Cause::Destroyed));
}

#[test]
fn each_pass_samples_what_the_last_drew_but_not_its_own_target() {
    let gpu = gpu();
    let source = format!(
        "{COVER} @group(0) @binding(0) var last: texture_2d<u32>;
        @fragment fn fragment() -> @location(0) u32 {{ return textureLoad(last, vec2(0), 0).x * 2 + 1; }}"
    );
    let pipeline = painter(&gpu, &source, Format::R32Uint, &[], |_| ());
    let textures = [(); 2].map(|()| gpu.texture(Format::R32Uint, [1, 1], T::RENDER_ATTACHMENT | T::TEXTURE_BINDING));
    let pass = |encoder: &CommandEncoder, from: usize, to: usize| {
        let group =
            gpu.group(&pipeline.get_bind_group_layout(0), &[BindingResource::TextureView(&view(&textures[from]))]);
        render(encoder, color(&view(&textures[to])), |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.draw(0..3, 0..1);
        });
    };
    gpu.run(|encoder| (0..5).for_each(|turn| pass(encoder, turn % 2, 1 - turn % 2)));
    assert_eq!(gpu.texels::<u32>(&textures[1]), [31]);
    assert_eq!(gpu.cause(|| gpu.run(|encoder| pass(encoder, 0, 0))), Some(Cause::Conflict));
}

#[test]
fn a_pass_writes_storage_that_the_next_takes_as_vertices() {
    let gpu = gpu();
    let source = format!(
        "{COVER} @group(0) @binding(0) var<storage, read_write> pixel: u32;
        @fragment fn fragment() -> @location(0) u32 {{ pixel = 2; return 0; }}"
    );
    let (writer, buffer) =
        (painter(&gpu, &source, Format::R32Uint, &[], |_| ()), gpu.buffer(4, B::STORAGE | B::VERTEX));
    let (group, target) = (
        gpu.group(&writer.get_bind_group_layout(0), &[whole(&buffer)]),
        gpu.texture(Format::R32Uint, [4, 1], T::RENDER_ATTACHMENT),
    );
    let write = |pass: &mut RenderPass| {
        pass.set_pipeline(&writer);
        pass.set_bind_group(0, Some(&group), &[]);
        pass.draw(0..3, 0..1);
    };
    let read = |pass: &mut RenderPass| {
        pass.set_pipeline(&points(&gpu));
        pass.set_vertex_buffer(0, Some(&buffer), 0, None);
        pass.draw(0..1, 0..1);
    };
    gpu.run(|encoder| {
        render(encoder, color(&view(&target)), write);
        render(encoder, color(&view(&target)), read);
    });
    assert_eq!(gpu.texels::<u32>(&target), [0, 0, 3, 0]);
    assert_eq!(
        row(&gpu, |pass| [&write as &dyn Fn(&mut RenderPass), &read].iter().for_each(|step| step(pass))),
        Err(Cause::Conflict)
    );
}

#[test]
fn samples_are_resolved_though_they_are_discarded() {
    let gpu = gpu();
    let many = gpu.create_texture(&TextureDescriptor {
        sample_count: 4,
        ..texture_desc(Format::R8Unorm, [1; 3], T::RENDER_ATTACHMENT)
    });
    let one = gpu.texture(Format::R8Unorm, [1, 1], T::RENDER_ATTACHMENT);
    let resolve = |from: &Texture, load| {
        let ops = wgt::Operations { load, store: wgt::StoreOp::Discard };
        gpu.run(|encoder| {
            render(
                encoder,
                RenderPassColorAttachment { resolve_target: Some(&view(&one)), ops, ..color(&view(from)) },
                |_| (),
            )
        });
    };
    resolve(&many, wgt::LoadOp::Clear(wgt::Color::RED));
    assert_eq!(gpu.texels::<u8>(&one), [255]);
    resolve(&many, wgt::LoadOp::Load);
    assert_eq!(gpu.texels::<u8>(&one), [0]);
    assert_eq!(gpu.cause(|| resolve(&one, wgt::LoadOp::Load)), Some(Cause::Mismatch));
}

#[test]
fn mistakes_in_attachments_name_their_cause() {
    let gpu = gpu();
    let target = |format, side, usage| view(&gpu.texture(format, [side, 1], usage));
    let (one, wide) =
        (target(Format::R8Unorm, 1, T::RENDER_ATTACHMENT), target(Format::R8Unorm, 2, T::RENDER_ATTACHMENT));
    let (depth, sampled) =
        (target(Format::Depth32Float, 1, T::RENDER_ATTACHMENT), target(Format::R8Unorm, 1, T::TEXTURE_BINDING));
    let cause = |colors: &[&TextureView], clear: Option<f32>| {
        let color_attachments = &Vec::from_iter(colors.iter().map(|view| Some(color(view))));
        let ops = |depth| wgt::Operations { load: wgt::LoadOp::Clear(depth), store: wgt::StoreOp::Store };
        let depth_stencil_attachment = clear.map(|clear| RenderPassDepthStencilAttachment {
            view: &depth,
            depth_ops: Some(ops(clear)),
            stencil_ops: None,
        });
        let desc = RenderPassDescriptor { color_attachments, depth_stencil_attachment, ..Default::default() };
        gpu.cause(|| gpu.run(|encoder| encoder.begin_render_pass(&desc).end()))
    };
    assert_eq!(cause(&[&one], Some(1.0)), None);
    assert_eq!(cause(&[], None), Some(Cause::Invalid));
    assert_eq!(cause(&[&one, &one], None), Some(Cause::Conflict));
    assert_eq!(cause(&[&one, &wide], None), Some(Cause::Mismatch));
    assert_eq!(cause(&[&sampled], None), Some(Cause::MissingUsage));
    assert_eq!(cause(&[&depth], None), Some(Cause::Invalid));
    assert_eq!(cause(&[&one], Some(2.0)), Some(Cause::OutOfRange));
    assert_eq!(cause(&[&one; 9], None), Some(Cause::Limit));
    assert_eq!(
        gpu.cause(|| gpu.run(|encoder| render(encoder, color(&one), |pass| pass.set_pipeline(&points(&gpu))))),
        Some(Cause::Mismatch)
    );
}

#[test]
fn a_read_only_aspect_is_sampled_while_the_other_is_written() {
    use wgt::TextureAspect::{DepthOnly, StencilOnly};
    let gpu = gpu();
    let source = format!(
        "{COVER} @group(0) @binding(0) var stencil: texture_2d<u32>;
        @fragment fn fragment() -> @location(0) u32 {{ return textureLoad(stencil, vec2(0), 0).x; }}"
    );
    let format = Format::Depth24PlusStencil8;
    let pipeline = painter(&gpu, &source, Format::R32Uint, &[], |desc| {
        let (depth_write_enabled, depth_compare) = (Some(false), Some(wgt::CompareFunction::Always));
        let (stencil, bias) = Default::default();
        desc.depth_stencil = Some(wgt::DepthStencilState { format, depth_write_enabled, depth_compare, stencil, bias });
    });
    let target = gpu.texture(Format::R32Uint, [1, 1], T::RENDER_ATTACHMENT);
    let both = gpu.texture(format, [1, 1], T::RENDER_ATTACHMENT | T::TEXTURE_BINDING | T::COPY_DST);
    gpu.queue.write_texture(
        TexelCopyTextureInfo { aspect: StencilOnly, ..at(&both) },
        &[9],
        layout(0, 1, 1),
        extent([1; 3]),
    );
    let stencil = both.create_view(&wgt::TextureViewDescriptor { aspect: StencilOnly, ..Default::default() });
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[BindingResource::TextureView(&stencil)]);
    let write = |aspect| {
        let (depth_ops, stencil_ops) =
            ((aspect == DepthOnly).then(Default::default), (aspect == StencilOnly).then(Default::default));
        gpu.run(|encoder| {
            let mut pass = encoder.begin_render_pass(&RenderPassDescriptor {
                color_attachments: &[Some(color(&view(&target)))],
                depth_stencil_attachment: Some(RenderPassDepthStencilAttachment {
                    view: &view(&both),
                    depth_ops,
                    stencil_ops,
                }),
                ..Default::default()
            });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.draw(0..3, 0..1);
            pass.end();
        });
    };
    write(DepthOnly);
    assert_eq!(gpu.texels::<u32>(&target), [9]);
    assert_eq!(gpu.cause(|| write(StencilOnly)), Some(Cause::Conflict));
}
