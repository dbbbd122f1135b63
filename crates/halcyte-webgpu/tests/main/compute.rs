//! Compute passes, and bind groups.

use crate::harness::*;

pub const STEP: &str = "@group(0) @binding(0) var<uniform> step: u32;
    @group(0) @binding(1) var<storage, read_write> total: u32;
    @compute @workgroup_size(1) fn main() { total = total * 10 + step; }";

fn dispatch(encoder: &CommandEncoder, pipeline: &ComputePipeline, group: &BindGroup, offsets: &[u32]) {
    compute(encoder, |pass| {
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, Some(group), offsets);
        pass.dispatch_workgroups(1, 1, 1);
    });
}

#[test]
fn each_dispatch_sees_the_copy_and_the_dispatch_before_it() {
    let gpu = gpu();
    let (pipeline, digits) = (kernel(&gpu, STEP, None), gpu.buffer_from(&[1_u32, 2, 3], B::empty()));
    let (step, total) = (gpu.buffer(4, B::UNIFORM | B::COPY_DST), gpu.buffer_from(&[0_u32], B::STORAGE));
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&step), whole(&total)]);
    gpu.run(|encoder| {
        for digit in 0..3 {
            encoder.copy_buffer_to_buffer(&digits, digit * 4, &step, 0, Some(4));
            dispatch(encoder, &pipeline, &group, &[]);
        }
    });
    assert_eq!(gpu.read::<u32>(&total, 1), [123]);
}

#[test]
fn dynamic_offsets_choose_the_range_and_are_checked() {
    let gpu = gpu();
    let entry = |binding, ty, has_dynamic_offset| wgt::BindGroupLayoutEntry {
        binding,
        visibility: wgt::ShaderStages::COMPUTE,
        ty: wgt::BindingType::Buffer { ty, has_dynamic_offset, min_binding_size: None },
        count: None,
    };
    let entries = &[
        entry(1, wgt::BufferBindingType::Storage { read_only: false }, false),
        entry(0, wgt::BufferBindingType::Uniform, true),
    ];
    let layout = gpu.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries });
    let layouts = gpu.create_pipeline_layout(&PipelineLayoutDescriptor {
        bind_group_layouts: &[Some(&layout)],
        ..Default::default()
    });
    let (steps, total) = (
        gpu.buffer_from(&Vec::from_iter((0..129_u32).map(|at| 4 + at / 64)), B::UNIFORM),
        gpu.buffer_from(&[0_u32], B::STORAGE),
    );
    let (pipeline, group) =
        (kernel(&gpu, STEP, Some(&layouts)), gpu.group(&layout, &[part(&steps, 0, 4), whole(&total)]));
    gpu.run(|encoder| [512, 0, 256].into_iter().for_each(|offset| dispatch(encoder, &pipeline, &group, &[offset])));
    assert_eq!(gpu.read::<u32>(&total, 1), [645]);
    for (offsets, cause) in [(&[][..], Cause::Mismatch), (&[4], Cause::Misaligned), (&[768], Cause::OutOfRange)] {
        assert_eq!(gpu.cause(|| gpu.run(|encoder| dispatch(encoder, &pipeline, &group, offsets))), Some(cause));
    }
    let short = gpu.group(&layout, &[part(&steps, 0, 2), whole(&total)]);
    assert_eq!(gpu.cause(|| gpu.run(|encoder| dispatch(encoder, &pipeline, &short, &[0]))), Some(Cause::Mismatch));
}

#[test]
fn immediates_outlast_a_change_of_pipeline() {
    let gpu = gpu_with(Features::IMMEDIATES);
    let source =
        STEP.replace("@group(0) @binding(0) var<uniform>", "var<immediate>").replace("binding(1)", "binding(0)");
    let (total, pipelines) = (gpu.buffer_from(&[0_u32], B::STORAGE), [(); 2].map(|()| kernel(&gpu, &source, None)));
    let groups = pipelines.each_ref().map(|pipeline| gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&total)]));
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_immediates(0, &7_u32.to_le_bytes());
            for (pipeline, group) in pipelines.iter().zip(&groups) {
                pass.set_pipeline(pipeline);
                pass.set_bind_group(0, Some(group), &[]);
                pass.dispatch_workgroups(1, 1, 1);
            }
        })
    });
    assert_eq!(gpu.read::<u32>(&total, 1), [77]);
    let set = |offset| gpu.cause(|| gpu.run(|encoder| compute(encoder, |pass| pass.set_immediates(offset, &[0; 4]))));
    assert_eq!(
        [124, 2, 128, u32::MAX - 3].map(set),
        [None, Some(Cause::Misaligned), Some(Cause::Limit), Some(Cause::Limit)]
    );
}

#[test]
fn one_mip_is_sampled_while_the_next_is_written() {
    let gpu = gpu();
    let double = kernel(
        &gpu,
        "@group(0) @binding(0) var source: texture_2d<u32>; @group(0) @binding(1) var next: texture_storage_2d<r32uint, write>;
        @compute @workgroup_size(1) fn main() { textureStore(next, vec2(0), 2 * textureLoad(source, vec2(0), 0)); }",
        None,
    );
    let desc =
        texture_desc(Format::R32Uint, [4, 4, 1], T::TEXTURE_BINDING | T::STORAGE_BINDING | T::COPY_SRC | T::COPY_DST);
    let texture = gpu.create_texture(&TextureDescriptor { mip_level_count: 3, ..desc });
    gpu.queue.write_texture(at(&texture), &[3, 0, 0, 0], Default::default(), extent([1; 3]));
    let mip = |base_mip_level| {
        texture.create_view(&wgt::TextureViewDescriptor {
            base_mip_level,
            mip_level_count: Some(1),
            ..Default::default()
        })
    };
    let group = |mips: [u32; 2]| {
        gpu.group(&double.get_bind_group_layout(0), &mips.map(mip).each_ref().map(BindingResource::TextureView))
    };
    gpu.run(|encoder| [[0, 1], [1, 2]].into_iter().for_each(|mips| dispatch(encoder, &double, &group(mips), &[])));
    assert_eq!(gpu.texels_at::<u32>(TexelCopyTextureInfo { mip_level: 2, ..at(&texture) }), [12]);
    assert_eq!(gpu.cause(|| gpu.run(|encoder| dispatch(encoder, &double, &group([1, 1]), &[]))), Some(Cause::Conflict));
}

#[test]
fn a_resource_of_a_group_that_is_mapped_or_destroyed_fails_the_work() {
    let gpu = gpu();
    let (pipeline, total) = (kernel(&gpu, STEP, None), gpu.buffer_from(&[1_u32], B::STORAGE));
    let step =
        gpu.create_buffer(&BufferDescriptor { label: None, size: 4, usage: B::UNIFORM, mapped_at_creation: true });
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&step), whole(&total)]);
    let run = || gpu.run(|encoder| dispatch(encoder, &pipeline, &group, &[]));
    assert_eq!(gpu.cause(run), Some(Cause::State));
    step.unmap();
    run();
    let encoder = gpu.create_command_encoder(None);
    dispatch(&encoder, &pipeline, &group, &[]);
    let finished = encoder.finish();
    step.destroy();
    assert_eq!([gpu.cause(|| gpu.queue.submit([finished])), gpu.cause(run)], [Some(Cause::Destroyed); 2]);
    assert_eq!(gpu.read::<u32>(&total, 1), [10]);
}

#[test]
fn mistakes_in_groups_and_dispatches_name_their_cause() {
    let gpu = gpu();
    let (pipeline, both) = (kernel(&gpu, STEP, None), gpu.buffer(512, B::UNIFORM | B::STORAGE));
    let (layout, plain, sampler) =
        (pipeline.get_bind_group_layout(0), gpu.buffer(4, B::UNIFORM), gpu.create_sampler(&Default::default()));
    for (resources, cause) in [
        (&[whole(&plain)][..], Cause::Mismatch),
        (&[BindingResource::Sampler(&sampler), whole(&both)], Cause::Mismatch),
        (&[whole(&plain), whole(&plain)], Cause::MissingUsage),
        (&[whole(&plain), part(&both, 4, 4)], Cause::Misaligned),
        (&[whole(&plain), part(&both, 512, 4)], Cause::OutOfRange),
        (&[whole(&plain), part(&both, 0, 0)], Cause::Invalid),
    ] {
        assert_eq!(gpu.cause(|| gpu.group(&layout, resources)), Some(cause), "{resources:?}");
    }
    let (aliased, good) = (
        gpu.group(&layout, &[part(&both, 0, 4), part(&both, 256, 4)]),
        gpu.group(&layout, &[whole(&plain), whole(&both)]),
    );
    assert_eq!(gpu.cause(|| gpu.run(|encoder| dispatch(encoder, &pipeline, &aliased, &[]))), Some(Cause::Conflict));
    assert_eq!(
        gpu.cause(|| gpu.run(|encoder| dispatch(encoder, &kernel(&gpu, STEP, None), &good, &[]))),
        Some(Cause::Mismatch)
    );
    let cause = |group, x| {
        gpu.cause(|| {
            gpu.run(|encoder| {
                compute(encoder, |pass| {
                    pass.set_pipeline(&pipeline);
                    pass.set_bind_group(0, group, &[]);
                    pass.dispatch_workgroups(x, 1, 1);
                })
            })
        })
    };
    assert_eq!(
        [cause(None, 1), cause(Some(&good), u32::MAX), cause(Some(&good), 0)],
        [Some(Cause::State), Some(Cause::Limit), None]
    );
}

#[test]
fn a_shader_counts_the_layers_of_a_storage_texture() {
    let gpu = gpu();
    let source = "@group(0) @binding(0) var layers: texture_storage_2d_array<r32uint, write>;
        @group(0) @binding(1) var<storage, read_write> count: u32;
        @compute @workgroup_size(1) fn main() { count = textureNumLayers(layers); }";
    let (pipeline, count) = (kernel(&gpu, source, None), gpu.buffer_from(&[0_u32], B::STORAGE));
    let layers = view(&gpu.create_texture(&texture_desc(Format::R32Uint, [1, 1, 3], T::STORAGE_BINDING)));
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[BindingResource::TextureView(&layers), whole(&count)]);
    gpu.run(|encoder| dispatch(encoder, &pipeline, &group, &[]));
    assert_eq!(gpu.read::<u32>(&count, 1), [3]);
}

#[test]
fn a_group_with_destroyed_storage_fails_its_pass_before_any_dispatch() {
    let gpu = gpu();
    let (layout, step, total) =
        (kernel(&gpu, STEP, None).get_bind_group_layout(0), gpu.buffer(4, B::UNIFORM), gpu.buffer(4, B::STORAGE));
    let group = gpu.group(&layout, &[whole(&step), whole(&total)]);
    total.destroy();
    let set = |encoder: &CommandEncoder| compute(encoder, |pass| pass.set_bind_group(0, Some(&group), &[]));
    assert_eq!(gpu.cause(|| gpu.run(set)), Some(Cause::Destroyed));
}

#[test]
fn one_mip_is_read_as_storage_while_all_are_sampled_given_vulkan() {
    let gpu = gpu();
    let sum = kernel(
        &gpu,
        "@group(0) @binding(0) var first: texture_storage_2d<r32uint, read>; @group(0) @binding(1) var all: texture_2d<u32>;
        @group(0) @binding(2) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = textureLoad(first, vec2(0)).x + textureLoad(all, vec2(0), 1).x; }",
        None,
    );
    let desc = texture_desc(Format::R32Uint, [2, 2, 1], T::TEXTURE_BINDING | T::STORAGE_BINDING | T::COPY_DST);
    let (texture, out) =
        (gpu.create_texture(&TextureDescriptor { mip_level_count: 2, ..desc }), gpu.buffer_from(&[0_u32], B::STORAGE));
    for (mip_level, value) in [(0, 3), (1, 40)] {
        gpu.queue.write_texture(
            TexelCopyTextureInfo { mip_level, ..at(&texture) },
            &[value, 0, 0, 0],
            Default::default(),
            extent([1; 3]),
        );
    }
    let first = texture.create_view(&wgt::TextureViewDescriptor { mip_level_count: Some(1), ..Default::default() });
    let group = gpu.group(
        &sum.get_bind_group_layout(0),
        &[BindingResource::TextureView(&first), BindingResource::TextureView(&view(&texture)), whole(&out)],
    );
    gpu.run(|encoder| {
        dispatch(encoder, &sum, &group, &[]);
        encoder.clear_buffer(&out, 0, None);
        dispatch(encoder, &sum, &group, &[]);
    });
    assert_eq!(gpu.read::<u32>(&out, 1), [43]);
}
