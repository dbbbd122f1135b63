//! Bind group layouts and pipeline layouts, explicit and automatic.

use std::num::NonZeroU32;

use wgt::{BindGroupLayoutEntry as Entry, BindingType as Ty, BufferBindingType, SamplerBindingType, ShaderStages as S};
use wgt::{StorageTextureAccess as Access, TextureSampleType as Sample, TextureViewDimension as Dimension};

use crate::harness::*;

pub const UNIFORM: Ty = buffer(BufferBindingType::Uniform, false, 0);
pub const STORAGE: Ty = buffer(BufferBindingType::Storage { read_only: false }, false, 0);
pub const READ_ONLY: Ty = buffer(BufferBindingType::Storage { read_only: true }, false, 0);
pub const FLOAT: Ty = texture(Sample::Float { filterable: true }, Dimension::D2, false);
pub const SAMPLER: Ty = Ty::Sampler(SamplerBindingType::Filtering);
const UNFILTERABLE: Sample = Sample::Float { filterable: false };

pub const fn buffer(ty: BufferBindingType, has_dynamic_offset: bool, size: u64) -> Ty {
    Ty::Buffer { ty, has_dynamic_offset, min_binding_size: wgt::BufferSize::new(size) }
}

const fn texture(sample_type: Sample, view_dimension: Dimension, multisampled: bool) -> Ty {
    Ty::Texture { sample_type, view_dimension, multisampled }
}

const fn stored(access: Access, format: Format, view_dimension: Dimension) -> Ty {
    Ty::StorageTexture { access, format, view_dimension }
}

/// Entries whose bindings count from 0. A count of 0 is no array.
pub fn entries(visibility: S, types: &[(Ty, u32)]) -> Vec<Entry> {
    let entry = |(&(ty, count), binding)| Entry { binding, visibility, ty, count: NonZeroU32::new(count) };
    types.iter().zip(0..).map(entry).collect()
}

pub fn create(gpu: &Gpu, entries: &[Entry]) -> BindGroupLayout {
    gpu.create_bind_group_layout(&BindGroupLayoutDescriptor { label: None, entries })
}

pub fn join(gpu: &Gpu, bind_group_layouts: &[Option<&BindGroupLayout>], immediate_size: u32) -> PipelineLayout {
    gpu.create_pipeline_layout(&PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size })
}

/// The layout of a compute pipeline with one group.
pub fn one_group(gpu: &Gpu, types: &[(Ty, u32)]) -> PipelineLayout {
    join(gpu, &[Some(&create(gpu, &entries(S::COMPUTE, types)))], 0)
}

/// A device with WebGPU's default limits.
pub fn modest(required_features: Features) -> Gpu {
    let mut gpu = gpu();
    let required_limits = wgt::Limits { max_immediate_size: 16, ..Default::default() };
    let desc = wgt::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    (gpu.device, gpu.queue) = gpu.adapter.request_device(&desc).unwrap();
    gpu
}

#[test]
fn mistakes_in_an_entry_name_their_cause() {
    let gpu = modest(Features::empty());
    let cause = |entries: &[Entry]| gpu.cause(|| create(&gpu, entries));
    let invalid = [
        texture(Sample::Float { filterable: true }, Dimension::D2, true),
        texture(Sample::Uint, Dimension::D2Array, true),
        stored(Access::WriteOnly, Format::R32Uint, Dimension::Cube),
        stored(Access::WriteOnly, Format::Rgba8UnormSrgb, Dimension::D2),
        stored(Access::ReadWrite, Format::Rgba8Unorm, Dimension::D2),
    ];
    for ty in invalid {
        assert_eq!(cause(&entries(S::COMPUTE, &[(ty, 0)])), Some(Cause::Invalid), "{ty:?}");
    }
    let lacking = [
        (S::COMPUTE, stored(Access::Atomic, Format::R32Uint, Dimension::D2), 0),
        (S::COMPUTE, stored(Access::WriteOnly, Format::R16Unorm, Dimension::D2), 0),
        (S::COMPUTE, Ty::AccelerationStructure { vertex_return: false }, 0),
        (S::COMPUTE, Ty::ExternalTexture, 0),
        (S::COMPUTE, FLOAT, 2),
        (S::COMPUTE, UNIFORM, 2),
        (S::VERTEX, STORAGE, 0),
    ];
    for (stage, ty, count) in lacking {
        assert_eq!(cause(&entries(stage, &[(ty, count)])), Some(Cause::MissingFeature), "{ty:?}");
    }
    let entry = entries(S::VERTEX, &[(READ_ONLY, 0)])[0];
    assert_eq!(cause(&[Entry { binding: 999, ..entry }]), None);
    assert_eq!(cause(&[Entry { binding: 1000, ..entry }]), Some(Cause::Limit));
    assert_eq!(cause(&[entry, entry]), Some(Cause::Invalid));
    assert_eq!(cause(&[Entry { visibility: S::from_bits_retain(1 << 20), ..entry }]), Some(Cause::Invalid));
}

#[test]
fn each_stage_has_its_own_count_of_each_type_over_all_groups() {
    let gpu = modest(Features::empty());
    let image = stored(Access::ReadOnly, Format::R32Uint, Dimension::D2);
    for (ty, most) in [(UNIFORM, 12), (READ_ONLY, 8), (FLOAT, 16), (SAMPLER, 16), (image, 4)] {
        let group = |stage, count| create(&gpu, &entries(stage, &vec![(ty, 0); count]));
        assert_eq!(gpu.cause(|| group(S::FRAGMENT, most + 1)), Some(Cause::Limit), "{ty:?}");
        let (vertex, fragment, more) = (group(S::VERTEX, most), group(S::FRAGMENT, most), group(S::FRAGMENT, 1));
        assert_eq!(gpu.cause(|| join(&gpu, &[Some(&vertex), Some(&fragment)], 0)), None, "{ty:?}");
        assert_eq!(gpu.cause(|| join(&gpu, &[Some(&fragment), Some(&more)], 0)), Some(Cause::Limit), "{ty:?}");
    }
    for (ty, most) in [(BufferBindingType::Uniform, 8), (BufferBindingType::Storage { read_only: true }, 4)] {
        let group = |stage, count| create(&gpu, &entries(stage, &vec![(buffer(ty, true, 0), 0); count]));
        let (full, more) = (group(S::VERTEX, most), group(S::FRAGMENT, 1));
        assert_eq!(gpu.cause(|| join(&gpu, &[Some(&full)], 0)), None);
        assert_eq!(gpu.cause(|| join(&gpu, &[Some(&full), Some(&more)], 0)), Some(Cause::Limit));
    }
}

#[test]
fn an_array_keeps_to_its_limit_and_shares_no_group_with_uniforms() {
    let gpu = gpu_with(Features::TEXTURE_BINDING_ARRAY);
    let cause = |types: &[_]| gpu.cause(|| create(&gpu, &entries(S::FRAGMENT, types)));
    let most = gpu.limits().max_binding_array_elements_per_shader_stage;
    assert_eq!(cause(&[(FLOAT, most + 1)]), Some(Cause::Limit));
    assert_eq!(cause(&[(FLOAT, u32::MAX), (FLOAT, u32::MAX)]), Some(Cause::Limit));
    assert_eq!(cause(&[(FLOAT, most), (FLOAT, 0)]), Some(Cause::Limit));
    assert_eq!(cause(&[(FLOAT, 2), (UNIFORM, 0)]), Some(Cause::Invalid));
    assert_eq!(
        cause(&[(FLOAT, 2), (buffer(BufferBindingType::Storage { read_only: true }, true, 0), 0)]),
        Some(Cause::Invalid)
    );
}

#[test]
fn an_array_that_no_stage_sees_keeps_to_the_limits_too() {
    let gpu = gpu_with(Features::TEXTURE_BINDING_ARRAY);
    let most = gpu.limits().max_binding_array_elements_per_shader_stage;
    let samplers = gpu.limits().max_binding_array_sampler_elements_per_shader_stage;
    for hidden in [S::NONE, S::TASK | S::MESH] {
        let cause = |types: &[_]| gpu.cause(|| create(&gpu, &entries(hidden, types)));
        assert_eq!(cause(&[(FLOAT, 2)]), None);
        for types in [&[(FLOAT, u32::MAX)][..], &[(FLOAT, most), (FLOAT, 1)], &[(SAMPLER, samplers + 1)]] {
            assert_eq!(cause(types), Some(Cause::Limit), "{types:?}");
        }
    }
}

#[test]
fn mistakes_in_a_pipeline_layout_name_their_cause() {
    let (gpu, other) = (modest(Features::IMMEDIATES), modest(Features::empty()));
    let cause = |groups: &[_], size| gpu.cause(|| join(&gpu, groups, size));
    assert_eq!(cause(&[None; 4], 16), None);
    assert_eq!(cause(&[None; 5], 0), Some(Cause::Limit));
    assert_eq!(cause(&[], 20), Some(Cause::Limit));
    assert_eq!(cause(&[], 6), Some(Cause::Misaligned));
    assert_eq!(other.cause(|| join(&other, &[], 4)), Some(Cause::MissingFeature));
    let (foreign, pipeline) = (create(&other, &[]), kernel(&gpu, INCREMENT, None));
    let (exclusive, mut invalid) = (pipeline.get_bind_group_layout(0), None);
    assert_eq!(gpu.cause(|| invalid = Some(pipeline.get_bind_group_layout(4))), Some(Cause::OutOfRange));
    let cause = |group: &BindGroupLayout| gpu.cause(|| join(&gpu, &[Some(group)], 0));
    assert_eq!(cause(&foreign), Some(Cause::WrongDevice));
    assert_eq!(cause(&exclusive), Some(Cause::Invalid));
    assert_eq!(cause(&invalid.unwrap()), Some(Cause::InvalidObject));
}

const INCREMENT: &str = "@group(0) @binding(0) var<storage, read_write> total: u32;
    @compute @workgroup_size(1) fn main() { total += 1; }";

#[test]
fn equal_layouts_take_each_others_groups_unless_they_are_automatic() {
    let gpu = gpu();
    let total = gpu.buffer_from(&[0_u32], B::STORAGE);
    let crossed = |layout: &dyn Fn() -> Option<PipelineLayout>| {
        let [first, second] = [(); 2].map(|()| kernel(&gpu, INCREMENT, layout().as_ref()));
        let group = gpu.group(&first.get_bind_group_layout(0), &[whole(&total)]);
        let dispatch = |pass: &mut ComputePass| {
            pass.set_bind_group(0, Some(&group), &[]);
            for pipeline in [&first, &second] {
                pass.set_pipeline(pipeline);
                pass.dispatch_workgroups(1, 1, 1);
            }
        };
        gpu.cause(|| gpu.run(|encoder| compute(encoder, dispatch)))
    };
    assert_eq!(crossed(&|| Some(one_group(&gpu, &[(STORAGE, 0)]))), None);
    assert_eq!(crossed(&|| None), Some(Cause::Mismatch));
    assert_eq!(gpu.read::<u32>(&total, 1), [2]);
}

#[test]
fn groups_that_are_null_or_empty_need_nothing_set() {
    let gpu = gpu();
    let source = "@group(1) @binding(0) var<uniform> term: u32;
        @group(3) @binding(0) var<storage, read_write> total: u32;
        @group(0) @binding(0) var<uniform> unused: u32;
        @compute @workgroup_size(1) fn main() { total += term; }";
    let [input, output] = [UNIFORM, STORAGE].map(|ty| create(&gpu, &entries(S::COMPUTE, &[(ty, 0)])));
    let explicit = join(&gpu, &[None, Some(&input), Some(&create(&gpu, &[])), Some(&output)], 0);
    let (term, total) = (gpu.buffer_from(&[7_u32], B::UNIFORM), gpu.buffer_from(&[100_u32], B::STORAGE));
    for pipeline in [kernel(&gpu, source, Some(&explicit)), kernel(&gpu, source, None)] {
        let dispatch = |pass: &mut ComputePass| {
            pass.set_pipeline(&pipeline);
            for (index, buffer) in [(1, &term), (3, &total)] {
                let group = gpu.group(&pipeline.get_bind_group_layout(index), &[whole(buffer)]);
                pass.set_bind_group(index, Some(&group), &[]);
            }
            pass.dispatch_workgroups(1, 1, 1);
        };
        gpu.run(|encoder| compute(encoder, dispatch));
    }
    assert_eq!(gpu.read::<u32>(&total, 1), [114]);
}

#[test]
fn a_variable_must_suit_its_entry() {
    let gpu = gpu();
    let cause = |declaration: &str, used: &str, layout: &PipelineLayout| {
        let source =
            format!("@group(0) @binding(0) var{declaration}; @compute @workgroup_size(1) fn main() {{ {used}; }}");
        gpu.cause(|| kernel(&gpu, &source, Some(layout)))
    };
    let uniform = |size| buffer(BufferBindingType::Uniform, false, size);
    let image = |access, format| stored(access, format, Dimension::D2);
    let (read, measure) = ("let y = x", "let y = textureDimensions(x)");
    let (written, updated) = (" x: texture_storage_2d<r32uint, write>", " x: texture_storage_2d<r32uint, read_write>");
    for (declaration, used, suits, differs) in [
        ("<uniform> x: vec4f", read, uniform(16), uniform(12)),
        ("<uniform> x: vec4f", read, UNIFORM, READ_ONLY),
        ("<storage> x: u32", read, READ_ONLY, STORAGE),
        ("<storage, read_write> x: u32", read, STORAGE, READ_ONLY),
        (" x: texture_2d<f32>", measure, FLOAT, SAMPLER),
        (
            " x: texture_2d<f32>",
            measure,
            texture(UNFILTERABLE, Dimension::D2, false),
            texture(Sample::Uint, Dimension::D2, false),
        ),
        (" x: texture_2d<f32>", measure, FLOAT, texture(UNFILTERABLE, Dimension::D2, true)),
        (" x: texture_cube<f32>", measure, texture(UNFILTERABLE, Dimension::Cube, false), FLOAT),
        (" x: texture_depth_2d", measure, texture(Sample::Depth, Dimension::D2, false), FLOAT),
        (written, measure, image(Access::ReadWrite, Format::R32Uint), image(Access::WriteOnly, Format::R32Sint)),
        (updated, measure, image(Access::ReadWrite, Format::R32Uint), image(Access::WriteOnly, Format::R32Uint)),
    ] {
        assert_eq!(cause(declaration, used, &one_group(&gpu, &[(suits, 0)])), None, "{declaration}");
        assert_eq!(cause(declaration, used, &one_group(&gpu, &[(differs, 0)])), Some(Cause::Mismatch), "{declaration}");
    }
    let hidden = join(&gpu, &[Some(&create(&gpu, &entries(S::FRAGMENT, &[(UNIFORM, 0)])))], 0);
    for layout in [hidden, join(&gpu, &[], 0)] {
        assert_eq!(cause("<uniform> x: u32", read, &layout), Some(Cause::Mismatch));
    }
}

#[test]
fn a_filtering_sampler_needs_a_filterable_texture() {
    let gpu = gpu();
    let source = "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;
        @compute @workgroup_size(1) fn main() { let y = textureSampleLevel(t, s, vec2f(), 0); }";
    let cause = |texture, sampler| {
        gpu.cause(|| kernel(&gpu, source, Some(&one_group(&gpu, &[(texture, 0), (Ty::Sampler(sampler), 0)]))))
    };
    let plain = texture(UNFILTERABLE, Dimension::D2, false);
    assert_eq!(cause(plain, SamplerBindingType::NonFiltering), None);
    assert_eq!(cause(plain, SamplerBindingType::Filtering), Some(Cause::Mismatch));
    assert_eq!(cause(FLOAT, SamplerBindingType::Comparison), Some(Cause::Mismatch));
}

#[test]
fn an_automatic_layout_takes_what_both_stages_need() {
    let gpu = gpu();
    let create = |second: &str| {
        let source = format!(
            "@group(0) @binding(0) var<uniform> short: f32; @group(0) @binding(0) var{second};
            @vertex fn vertex() -> @builtin(position) vec4f {{ return vec4f(short); }}
            @fragment fn fragment() -> @location(0) vec4f {{ return long; }}"
        );
        painter(&gpu, &source, Format::Rgba8Unorm, &[], |_| {})
    };
    let layout = create("<uniform> long: vec4f").get_bind_group_layout(0);
    let cause = |size| gpu.cause(|| gpu.group(&layout, &[whole(&gpu.buffer(size, B::UNIFORM))]));
    assert_eq!([cause(16), cause(12)], [None, Some(Cause::Mismatch)]);
    assert_eq!(gpu.cause(|| create("<storage> long: vec4f")), Some(Cause::Mismatch));
}

#[test]
fn a_layout_holds_the_immediates_but_for_the_padding_at_their_end() {
    let gpu = modest(Features::IMMEDIATES);
    let source = "struct Light { at: vec3f } var<immediate> light: Light;
        @compute @workgroup_size(1) fn main() { let at = light.at; }";
    let cause = |size| gpu.cause(|| kernel(&gpu, source, Some(&join(&gpu, &[], size))));
    assert_eq!([8, 12, 16].map(cause), [Some(Cause::Mismatch), None, None]);
}

#[test]
fn a_pipeline_can_use_as_many_groups_as_the_adapter_offers_between_pipelines_of_fewer() {
    let gpu = gpu();
    let most = gpu.limits().max_bind_groups;
    let digits: Vec<_> = (0..most).map(|digit| gpu.buffer_from(&[digit], B::UNIFORM)).collect();
    let (total, counts) = (gpu.buffer_from(&[0_u32], B::STORAGE), gpu.buffer_from(&[1_u32; 3], B::INDIRECT));
    let prepare = |groups: u32| {
        let inputs = (1..groups).map(|g| format!("@group({g}) @binding(0) var<uniform> d{g}: u32;"));
        let terms = (1..groups).map(|g| format!("total += d{g} << {};", 3 * (g - 1)));
        let source = format!(
            "@group(0) @binding(0) var<storage, read_write> total: u32; {}
            @compute @workgroup_size(1) fn main() {{ {} }}",
            inputs.collect::<String>(),
            terms.collect::<String>()
        );
        let pipeline = kernel(&gpu, &source, None);
        let buffer = |g: u32| whole(if g == 0 { &total } else { &digits[g as usize] });
        let groups: Vec<_> = (0..groups).map(|g| gpu.group(&pipeline.get_bind_group_layout(g), &[buffer(g)])).collect();
        (pipeline, groups)
    };
    let (full, small) = (prepare(most), prepare(2));
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            for (pipeline, groups) in [&full, &small, &full] {
                pass.set_pipeline(pipeline);
                (0..).zip(groups).for_each(|(index, group)| pass.set_bind_group(index, Some(group), &[]));
                pass.dispatch_workgroups(1, 1, 1);
                pass.dispatch_workgroups_indirect(&counts, 0);
            }
        })
    });
    let number: u32 = (1..most).map(|digit| digit * 8_u32.pow(digit - 1)).sum();
    assert_eq!(gpu.read::<u32>(&total, 1), [4 * number + 2]);
}
