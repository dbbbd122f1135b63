//! What render pipelines draw: the values that enter, pass between and leave their stages.

use wgt::{BlendFactor, BlendOperation, PrimitiveTopology, VertexFormat};

use crate::harness::*;
use crate::pipelines::{attribute, blended, depth, slot, with_targets};

/// The texels of a row of four, after a pass with this pipeline.
fn drawn<D: bytemuck::Pod>(
    gpu: &Gpu,
    pipeline: &RenderPipeline,
    format: Format,
    draw: impl FnOnce(&mut RenderPass),
) -> Vec<D> {
    let target = gpu.texture(format, [4, 1], T::RENDER_ATTACHMENT);
    gpu.run(|encoder| {
        render(encoder, color(&view(&target)), |pass| {
            pass.set_pipeline(pipeline);
            draw(pass);
        })
    });
    gpu.texels(&target)
}

/// Points whose vertex `i` is in pixel `i % 4`, and has this value.
fn points(gpu: &Gpu, inputs: &str, value: &str, buffers: &[Option<VertexBufferLayout<'_>>]) -> RenderPipeline {
    let source = format!(
        "struct Out {{ @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }}
        @vertex fn vertex(@builtin(vertex_index) i: u32, {inputs}) -> Out {{
            return Out(vec4f((f32(i % 4) + 0.5) / 2 - 1, 0, 0, 1), {value});
        }}
        @fragment fn fragment(in: Out) -> @location(0) u32 {{ return in.value; }}"
    );
    painter(gpu, &source, Format::R32Uint, buffers, |desc| desc.primitive.topology = PrimitiveTopology::PointList)
}

#[test]
fn a_16_bit_integer_passes_between_stages_or_is_refused_by_name_given_vulkan_given_shader_16bit() {
    crate::shaders::require_vulkan(&gpu());
    let gpu = gpu_needing(halcyte::Features::SHADER_16BIT, Features::SHADER_I16);
    let source = "enable wgpu_int16;
        struct Out { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u16 }
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {
            return Out(vec4f((f32(i) + 0.5) / 2 - 1, 0, 0, 1), u16(i + 300));
        }
        @fragment fn fragment(in: Out) -> @location(0) u32 { return u32(in.value); }";
    gpu.push_error_scope(wgt::error::ErrorType::Internal);
    let pipeline =
        painter(&gpu, source, Format::R32Uint, &[], |desc| desc.primitive.topology = PrimitiveTopology::PointList);
    match gpu.pop_error_scope().unwrap() {
        Some(error) => assert!(error.to_string().contains("storageInputOutput16"), "{error}"),
        None => assert_eq!(
            drawn::<u32>(&gpu, &pipeline, Format::R32Uint, |pass| pass.draw(0..4, 0..1)),
            [300, 301, 302, 303]
        ),
    }
}

#[test]
fn vertex_and_instance_indices_start_at_the_draws_first() {
    let gpu = gpu_with(Features::INDIRECT_FIRST_INSTANCE);
    let pipeline = points(&gpu, "@builtin(instance_index) instance: u32", "100 * instance + i", &[]);
    let (indices, record) = (gpu.buffer_from(&[1_u32, 2], B::INDEX), gpu.buffer_from(&[1_u32, 1, 11, 9], B::INDIRECT));
    let found: Vec<u32> = drawn(&gpu, &pipeline, Format::R32Uint, |pass| {
        pass.draw(4..6, 7..8);
        pass.set_index_buffer(&indices, wgt::IndexFormat::Uint32, 0, None);
        pass.draw_indexed(1..2, 20, 3..4);
        pass.draw_indirect(&record, 0);
    });
    assert_eq!(found, [704, 705, 322, 911]);
}

/// The first three pixels have vertices inside their buffers, and the last has two that are outside.
fn fetched() -> Vec<u32> {
    let gpu = gpu();
    let attributes = [
        attribute(3, VertexFormat::Uint16, 2),
        attribute(0, VertexFormat::Uint32, 0),
        attribute(9, VertexFormat::Uint32, 0),
    ];
    let buffers =
        [None, slot(0, &attributes[..1]), slot(4, &attributes[2..]), slot(4, &[]), slot(16, &attributes[1..2])];
    let pipeline = points(&gpu, "@location(0) own: u32, @location(3) all: u32", "all + own", &buffers);
    // The third element ends with its attribute, and the words after that are outside the range.
    let own =
        gpu.buffer_from(&Vec::from_iter((0..256).map(|word| if word <= 8 { word / 4 + 1 } else { 77_u32 })), B::VERTEX);
    let (all, indices) =
        (gpu.buffer_from(&[9_u16, 500], B::VERTEX), gpu.buffer_from(&[(1 << 23) + 3_u32, 43, 0, 1, 2], B::INDEX));
    drawn(&gpu, &pipeline, Format::R32Uint, |pass| {
        pass.set_vertex_buffer(1, Some(&all), 0, None);
        (2..5).for_each(|slot| pass.set_vertex_buffer(slot, Some(&own), 0, Some(36)));
        pass.set_index_buffer(&indices, wgt::IndexFormat::Uint32, 0, None);
        pass.draw_indexed(0..5, 0, 0..1);
    })
}

#[test]
fn attributes_come_from_any_slot_with_any_stride() {
    assert_eq!(fetched()[..3], [501, 502, 503]);
}

#[test]
fn no_index_reaches_past_the_range_of_a_vertex_buffer() {
    let found = fetched();
    assert!(found[3] <= 503, "{found:?}");
}

#[test]
fn a_fragment_shader_takes_some_of_the_outputs_and_some_of_their_components() {
    let gpu = gpu();
    let source = "struct Out { @location(5) a: vec4f, @location(2) unread: f32, @builtin(position) at: vec4f, @location(1) b: vec2f }
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {
            if i == 0 { return Out(vec4(1, 2, 3, 4), 9, vec4(-1, -1, 0, 1), vec2(5, 6)); }
            return Out(vec4(1, 2, 3, 4), 9, select(vec4f(-1, 3, 0, 1), vec4f(3, -1, 0, 1), i == 1), vec2(5, 6));
        }
        @fragment fn fragment(@location(5) a: vec2f, @builtin(position) at: vec4f, @location(1) b: f32) -> @location(0) vec4u {
            return vec4u(round(vec4(a, b, floor(at.x))));
        }";
    let pipeline = painter(&gpu, source, Format::Rgba8Uint, &[], |_| {});
    let found: Vec<[u8; 4]> = drawn(&gpu, &pipeline, Format::Rgba8Uint, |pass| pass.draw(0..3, 0..1));
    assert_eq!(found, [0, 1, 2, 3].map(|x| [1, 2, 5, x]));
}

#[test]
fn each_output_reaches_the_target_of_its_location_or_none() {
    let gpu = gpu();
    let source = "struct Colors { @location(4) d: u32, @location(0) a: f32, @location(1) b: u32, @location(7) e: u32 }
        @fragment fn fragment() -> Colors { return Colors(44, 0.5, 11, 77); }";
    let targets = [false, true, false, true, true].map(|has| has.then(|| Format::R32Uint.into()));
    let pipeline = with_targets(&gpu, &format!("{COVER} {source}"), &targets, |_| {});
    let textures = targets.map(|target| target.map(|_| gpu.texture(Format::R32Uint, [1, 1], T::RENDER_ATTACHMENT)));
    let views = textures.each_ref().map(|texture| texture.as_ref().map(view));
    let color_attachments = &views.each_ref().map(|view| view.as_ref().map(color));
    gpu.run(|encoder| {
        let mut pass = encoder.begin_render_pass(&RenderPassDescriptor { color_attachments, ..Default::default() });
        pass.set_pipeline(&pipeline);
        pass.draw(0..3, 0..1);
        pass.end();
    });
    assert_eq!(
        textures.iter().flatten().flat_map(|texture| gpu.texels::<u32>(texture)).collect::<Vec<_>>(),
        [11, 0, 44]
    );
}

#[test]
fn depth_is_written_with_no_colour_target_and_with_no_fragment_shader() {
    let gpu = gpu();
    let written = |source: &str| {
        let pipeline = with_targets(&gpu, &format!("{COVER} {source}"), &[], |desc| {
            desc.depth_stencil = Some(depth(Format::Depth32Float));
            desc.fragment.take_if(|_| source.is_empty());
        });
        let target = gpu.texture(Format::Depth32Float, [1, 1], T::RENDER_ATTACHMENT);
        let depth_ops = Some(wgt::Operations { load: wgt::LoadOp::Clear(1.0), store: wgt::StoreOp::Store });
        let view = &view(&target);
        let depth_stencil_attachment = Some(RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None });
        gpu.run(|encoder| {
            let mut pass =
                encoder.begin_render_pass(&RenderPassDescriptor { depth_stencil_attachment, ..Default::default() });
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
            pass.end();
        });
        gpu.texels::<f32>(&target)[0]
    };
    assert_eq!(written(""), 0.5);
    assert_eq!(written("@fragment fn fragment() -> @location(0) vec4f { return vec4f(); }"), 0.5);
    assert_eq!(written("@fragment fn fragment() -> @builtin(frag_depth) f32 { return 0.25; }"), 0.25);
}

/// The mean of four samples, of which the pipeline's mask has the first three.
fn resolved(source: &str) -> u8 {
    let gpu = gpu();
    let multisample = wgt::MultisampleState { count: 4, mask: 0b0111, ..Default::default() };
    let pipeline =
        painter(&gpu, &format!("{COVER} {source}"), Format::R8Unorm, &[], |desc| desc.multisample = multisample);
    let desc = TextureDescriptor { sample_count: 4, ..texture_desc(Format::R8Unorm, [1; 3], T::RENDER_ATTACHMENT) };
    let (samples, target) =
        (view(&gpu.create_texture(&desc)), gpu.texture(Format::R8Unorm, [1, 1], T::RENDER_ATTACHMENT));
    gpu.run(|encoder| {
        render(encoder, RenderPassColorAttachment { resolve_target: Some(&view(&target)), ..color(&samples) }, |pass| {
            pass.set_pipeline(&pipeline);
            pass.draw(0..3, 0..1);
        })
    });
    gpu.texels::<u8>(&target)[0]
}

#[test]
fn a_sample_mask_joins_the_shaders_own() {
    assert_eq!(resolved("@fragment fn fragment() -> @location(0) f32 { return 0.8; }"), 153);
    let own = "struct Out { @location(0) red: f32, @builtin(sample_mask) mask: u32 }
        @fragment fn fragment() -> Out { return Out(0.8, 12); }";
    assert_eq!(resolved(own), 51);
}

#[test]
fn a_fragment_shader_reads_its_coverage() {
    let source = "struct Out { @location(0) red: f32, @builtin(sample_mask) mask: u32 }
        @fragment fn fragment(@builtin(sample_mask) covered: u32) -> Out { return Out(0.8, covered & 12); }";
    assert_eq!(resolved(source), 51);
}

#[test]
fn a_second_source_is_blended_or_left_out() {
    let gpu = gpu_with(Features::DUAL_SOURCE_BLENDING);
    let source = format!(
        "enable dual_source_blending; {COVER}
        struct Out {{ @location(0) @blend_src(0) a: vec4f, @location(0) @blend_src(1) b: vec4f }}
        @fragment fn fragment() -> Out {{ return Out(vec4(0.8), vec4(0.25)); }}"
    );
    for (factor, wanted) in [(BlendFactor::Src1, 51), (BlendFactor::One, 204)] {
        let pipeline = with_targets(
            &gpu,
            &source,
            &[blended(Format::R8Unorm, factor, BlendFactor::Zero, BlendOperation::Add)],
            |_| {},
        );
        assert_eq!(drawn::<u8>(&gpu, &pipeline, Format::R8Unorm, |pass| pass.draw(0..3, 0..1)), [wanted; 4]);
    }
}

#[test]
fn clip_distances_cut_a_triangle_whose_index_the_fragment_shader_reads() {
    let gpu = gpu_with(Features::CLIP_DISTANCES | Features::PRIMITIVE_INDEX);
    let source = "enable clip_distances, primitive_index;
        struct Out { @builtin(position) at: vec4f, @builtin(clip_distances) kept: array<f32, 1>, @location(0) unread: f32 }
        @vertex fn vertex(@builtin(vertex_index) i: u32) -> Out {
            let at = vec4f(f32(i % 3 % 2) * 4 - 1, f32(i % 3 / 2) * 4 - 1, 0.5, 1);
            return Out(at, array(select(1, at.x, i >= 3)), 0);
        }
        @fragment fn fragment(@builtin(primitive_index) index: u32) -> @location(0) u32 { return 10 + index; }";
    let pipeline = painter(&gpu, source, Format::R32Uint, &[], |_| {});
    assert_eq!(drawn::<u32>(&gpu, &pipeline, Format::R32Uint, |pass| pass.draw(0..6, 0..1)), [10, 10, 11, 11]);
}
