//! The extension for bind groups and vertex buffers.

use halcyte_hal::extension::*;

use super::prelude::*;
use crate::shaders::with_bind_groups;

const STEP: u32 = BINDING_ALIGNMENT as u32;

pub(super) fn commands<'a>(list: &'a mut Recorder<'_>) -> &'a mut dyn BindingCommands {
    list.extension::<dyn BindingCommands>().expect("`layout` has checked for it")
}

/// The layout of a pipeline, and a group for each list of entries with their resources.
pub(super) unsafe fn layout(
    cx: &Context<'_>,
    groups: &[&[(BindGroupLayoutEntry, BindingResource)]],
) -> Verdict<(PipelineLayoutId, Vec<BindGroupId>)> {
    let device = cx.extension::<dyn BindGroups>("BindGroups")?;
    let limits = device.binding_limits();
    check(limits.max_bind_groups >= 3 && limits.max_uniform_size >= 16 << 10, format!("too low: {limits:?}"))?;
    check(cx.recorder()?.extension::<dyn BindingCommands>().is_some(), "a list does not offer BindingCommands")?;
    let (mut layouts, mut made) = (Vec::new(), Vec::new());
    for group in groups {
        let (entries, resources): (Vec<_>, Vec<_>) = group.iter().copied().unzip();
        let layout = device.create_bind_group_layout(&entries)?;
        cx.own(Owned::GroupLayout(layout));
        layouts.push(layout);
        made.push(device.create_bind_group(layout, &resources).inspect(|&group| cx.own(Owned::Group(group)))?);
    }
    Ok((device.create_pipeline_layout(&layouts).inspect(|&layout| cx.own(Owned::PipelineLayout(layout)))?, made))
}

/// One vector at the start of each step.
fn spaced(vectors: &[[f32; 4]]) -> Vec<[f32; 4]> {
    spaced_by(STEP, vectors)
}

/// The same for shorter steps, in a buffer of the same size.
fn spaced_by(step: u32, vectors: &[[f32; 4]]) -> Vec<[f32; 4]> {
    let vector = |at: usize| vectors.get(at * 16 / step as usize).copied().unwrap_or_default();
    (0..vectors.len() * STEP as usize / 16).map(vector).collect()
}

fn range(buffer: Buffer, offset: u32, size: u64) -> BindingResource {
    BindingResource::Buffer(BufferRange::new(buffer.id, offset.into(), size))
}

unsafe fn a_dispatch_reaches_each_kind_of_binding_at_its_dynamic_offset(cx: &Context<'_>) -> Verdict {
    gather(cx, false)
}

unsafe fn a_dynamic_buffer_that_a_dispatch_cannot_see_displaces_no_other(cx: &Context<'_>) -> Verdict {
    gather(cx, true)
}

/// With `spares`, the first group hides a dynamic buffer from the shader, and the second has one that it does not use.
unsafe fn gather(cx: &Context<'_>, spares: bool) -> Verdict {
    use BindingType::*;
    cx.needs(Features::COMPUTE)?;
    let limits = cx.extension::<dyn BindGroups>("BindGroups")?.binding_limits();
    let (uniform, storage) = (limits.uniform_alignment, limits.storage_alignment);
    let scales = cx.buffer(&spaced_by(uniform, &[[0.0; 4], [2.0; 4], [3.0, 4.0, 5.0, 6.0]]))?;
    let (terms, sums) = (cx.buffer(&spaced_by(storage, &[[0.0; 4], [10.0; 4]]))?, cx.buffer(&spaced(&[[0.0; 4]; 4]))?);
    let picture = cx.texture_with(
        &TextureDesc::new(Format::Rgba8Unorm, 2, 1).usage(TextureUsage::SAMPLED),
        &[[255_u8, 0, 0, 255], [255, 0, 255, 255]],
    )?;
    let copy = cx.texture(&TextureDesc::new(Format::R32Float, 1, 1).usage(TextureUsage::STORAGE))?;
    let (sampled, stored) =
        (cx.view(&picture.view().usage(TextureUsage::SAMPLED))?, cx.view(&copy.view().usage(TextureUsage::STORAGE))?);
    let (entry, sampler) = (BindGroupLayoutEntry::new, SamplerDesc::default());
    cx.device.sampler(&sampler)?;
    let mut buffers = vec![
        (entry(0, UniformBuffer).dynamic(true), range(scales, uniform, 16)),
        (entry(1, ReadOnlyStorageBuffer), range(terms, storage, 32)),
        (entry(4, StorageBuffer).dynamic(true), range(sums, 0, 16)),
    ];
    let mut textures = vec![
        (entry(0, SampledTexture), BindingResource::Texture(sampled.id)),
        (entry(1, Sampler), BindingResource::Sampler(sampler)),
        (entry(2, StorageTexture), BindingResource::Texture(stored.id)),
    ];
    let (mut offsets, mut texture_offsets) = ([vec![0, 3 * storage], vec![uniform, 0]], Vec::new());
    if spares {
        let (spare, resource) =
            (entry(3, ReadOnlyStorageBuffer).dynamic(true), range(cx.buffer(&spaced(&[[0.0; 4]]))?, 0, 16));
        buffers.insert(2, (spare.visibility(Visibility::FRAGMENT), resource));
        offsets.iter_mut().for_each(|offsets| offsets.insert(1, 0));
        textures.push((spare, resource));
        texture_offsets.push(0);
    }
    let (layout, groups) = layout(cx, &[&buffers, &textures])?;
    let code = with_bind_groups(cx.device.info().shader_format, "gather", Stage::Compute)?;
    let desc = ComputePipelineDesc::new(ShaderCode::new(&code, "gather").workgroup_size([1; 3])).layout(Some(layout));
    let pipeline = cx.pipelines(cx.device.create_compute_pipelines(&[desc]), 1)?[0];
    let slot = |index| GroupSlot { point: BindPoint::Compute, layout, index };
    cx.run(|list| {
        commands(list).set_bind_group(slot(1), groups[1], &texture_offsets);
        for offsets in &offsets {
            list.next(COMPUTE | Access::UNIFORM, &[(sums.into(), State::Storage), (copy.into(), State::Storage)]);
            commands(list).set_bind_group(slot(0), groups[0], offsets);
            if spares {
                // Where a driver gives two dynamic buffers one place, the one that is set last takes it.
                commands(list).set_bind_group(slot(1), groups[1], &texture_offsets);
            }
            list.dispatch(pipeline, &[], [1; 3]);
        }
    })?;
    let found: Vec<[f32; 4]> = cx.read(sums, 64)?;
    let wanted = [(0, [31.0, 40.0, 50.5, 61.0]), (1, [0.0; 4]), (2, [0.0; 4]), (3, [21.0, 20.0, 20.5, 21.0])];
    wanted.iter().try_for_each(|&(step, sum)| expect_near(found[step * storage as usize / 16], sum))?;
    expect_near([cx.read_texture::<f32>(copy, copy.mip(0))?[0]; 4], [31.0; 4])
}

unsafe fn textures_are_still_reached_by_handle_after_a_layout_of_the_most_groups(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE)?;
    let most = cx.extension::<dyn BindGroups>("BindGroups")?.binding_limits().max_bind_groups;
    let uniforms = cx.buffer(&spaced(&[[0.0; 4]]))?;
    let group = [(BindGroupLayoutEntry::new(0, BindingType::UniformBuffer), range(uniforms, 0, 16))];
    let (layout, groups) = layout(cx, &vec![&group[..]; most as usize])?;
    let texture = cx.texture_with(&TextureDesc::new(Format::Rgba8Unorm, 1, 1), &[[51_u8, 102, 153, 204]])?;
    let handles = [cx.view(&texture.view())?.sampled, cx.device.sampler(&SamplerDesc::default())?];
    let (pipeline, point) = (cx.compute_pipeline("samplePoints")?, cx.upload(&[[0.5_f32, 0.5, 0.0, 0.0]])?);
    let targets = [cx.buffer(&[[0.0_f32; 4]])?, cx.buffer(&[[0.0_f32; 4]])?];
    cx.run(|list| {
        for target in targets {
            for (index, &group) in (0..).zip(&groups) {
                commands(list).set_bind_group(GroupSlot { point: BindPoint::Compute, layout, index }, group, &[]);
            }
            let args = Args::new().span(point.read_address, 1).span(target.write_address, 1).with(handles);
            list.compute(pipeline, &args, [1; 3], target);
        }
    })?;
    targets.into_iter().try_for_each(|target| expect_near(cx.read(target, 1)?[0], [0.2, 0.4, 0.6, 0.8]))
}

fn expect_near(found: [f32; 4], wanted: [f32; 4]) -> Verdict {
    check(
        found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 0.01),
        format!("found {found:?}, not {wanted:?}"),
    )
}

/// The bytes of an attribute, and what a shader reads from them.
type Sample = (VertexComponent, u32, Vec<u8>, [f32; 4]);

fn samples() -> [Vec<Sample>; 3] {
    use VertexComponent::*;
    fn bytes<T: bytemuck::Pod>(values: &[T]) -> Vec<u8> {
        bytemuck::cast_slice(values).into()
    }
    let floats = vec![
        (Unorm8, 4, vec![255, 51, 0, 102], [1.0, 0.2, 0.0, 0.4]),
        (Snorm8, 2, bytes(&[-128_i8, 127]), [-1.0, 1.0, 0.0, 1.0]),
        (Unorm16, 2, bytes(&[13107_u16, 65535]), [0.2, 1.0, 0.0, 1.0]),
        (Snorm16, 4, bytes(&[-32767_i16, 0, 32767, 16384]), [-1.0, 0.0, 1.0, 0.5]),
        (Float16, 2, bytes(&[0x3e00_u16, 0xc400]), [1.5, -4.0, 0.0, 1.0]),
        (Float32, 3, bytes(&[1.5_f32, -2.0, 300.0]), [1.5, -2.0, 300.0, 1.0]),
        (Unorm10_10_10_2, 4, bytes(&[1023_u32 | 341 << 20 | 2 << 30]), [1.0, 0.0, 0.333, 0.667]),
        (Unorm8Bgra, 4, vec![255, 51, 0, 102], [0.0, 0.2, 1.0, 0.4]),
    ];
    let unsigned = vec![
        (Uint8, 4, vec![1, 2, 200, 4], [1.0, 2.0, 200.0, 4.0]),
        (Uint16, 2, bytes(&[40000_u16, 7]), [40000.0, 7.0, 0.0, 1.0]),
        (Uint32, 1, bytes(&[70000_u32]), [70000.0, 0.0, 0.0, 1.0]),
    ];
    let signed = vec![
        (Sint8, 2, bytes(&[-100_i8, 3]), [-100.0, 3.0, 0.0, 1.0]),
        (Sint16, 4, bytes(&[-300_i16, 1, 2, 3]), [-300.0, 1.0, 2.0, 3.0]),
        (Sint32, 3, bytes(&[-69000_i32, 5, 6]), [-69000.0, 5.0, 6.0, 1.0]),
    ];
    [floats, unsigned, signed]
}

unsafe fn a_draw_fetches_attributes_of_each_format_by_vertex_and_by_instance(cx: &Context<'_>) -> Verdict {
    let target = Target::of(cx, Format::Rgba32Float)?;
    cx.extension::<dyn BindGroups>("BindGroups")?;
    let (scales, positions) =
        (cx.upload(&spaced(&[[0.0; 4], [0.5; 4]]))?, cx.buffer(&[[[0.0; 4]; 6], quad(0..SIDE, 0..SIDE, 0.5)])?);
    let (layout, groups) = layout(
        cx,
        &[&[(BindGroupLayoutEntry::new(0, BindingType::UniformBuffer).dynamic(true), range(scales, 0, 16))]],
    )?;
    let format = cx.device.info().shader_format;
    let (vertex, fragment) =
        (with_bind_groups(format, "fetch", Stage::Vertex)?, with_bind_groups(format, "tint", Stage::Fragment)?);
    let (state, samples) = (RenderState::default().color(Format::Rgba32Float), samples());
    for index in 0..samples[0].len() {
        // The draw is of instance 1, whose attributes are 16 bytes apart.
        let (mut bytes, mut attributes, mut wanted) = ([0; 96], Vec::new(), [0.0; 4]);
        for ((samples, location), offset) in samples.iter().zip([1, 2, 5]).zip([0, 16, 32]) {
            let (component, count, stored, read) = &samples[index % samples.len()];
            bytes[48 + offset..][..stored.len()].copy_from_slice(stored);
            attributes.push(VertexAttribute::new(location, offset as u32, *component, *count));
            wanted.iter_mut().zip(read).for_each(|(sum, term)| *sum += 0.5 * term);
        }
        let (instances, position) = (cx.buffer(&bytes)?, [VertexAttribute::new(0, 0, VertexComponent::Float32, 4)]);
        let buffers =
            [VertexBufferLayout::new(16, &position), VertexBufferLayout::new(48, &attributes).per_instance(true)];
        let desc = RenderPipelineDesc::new(
            ShaderCode::new(&vertex, "fetch"),
            Some(ShaderCode::new(&fragment, "tint")),
            &state,
        );
        let pipeline = cx
            .pipelines(cx.device.create_render_pipelines(&[desc.layout(Some(layout)).vertex_buffers(&buffers)]), 1)?[0];
        target.draw(cx, |list| {
            commands(list).set_bind_group(GroupSlot { point: BindPoint::Render, layout, index: 0 }, groups[0], &[STEP]);
            commands(list).set_vertex_buffer(0, BufferRange::new(positions.id, 96, 96), 16);
            commands(list).set_vertex_buffer(1, BufferRange::new(instances.id, 0, 96), 48);
            list.draw(pipeline, &[], Draw::new(0..6, 1..2));
        })?;
        cx.read_texture(target.texture, target.texture.mip(0))?
            .into_iter()
            .try_for_each(|found| expect_near(found, wanted))?;
    }
    Ok(())
}

unsafe fn a_stride_of_0_repeats_and_a_robust_pipeline_survives_any_index(cx: &Context<'_>) -> Verdict {
    use VertexComponent::*;
    let target = Target::of(cx, Format::Rgba32Float)?;
    cx.extension::<dyn BindGroups>("BindGroups")?;
    let (scales, positions) = (cx.upload(&spaced(&[[0.5; 4], [7.0; 4]]))?, cx.buffer(&quad(0..SIDE, 0..SIDE, 0.5))?);
    let (terms, format) = (cx.buffer(&[2_u32.pow(30), 4, 6, 0])?, cx.device.info().shader_format);
    let entry = |binding, stage| BindGroupLayoutEntry::new(binding, BindingType::UniformBuffer).visibility(stage);
    let entries = [
        (entry(0, Visibility::FRAGMENT), range(scales, 0, 16)),
        (entry(1, Visibility::VERTEX), range(scales, STEP, 16)),
    ];
    let (layout, groups) = layout(cx, &[&entries])?;
    let (vertex, fragment) =
        (with_bind_groups(format, "fetch", Stage::Vertex)?, with_bind_groups(format, "tint", Stage::Fragment)?);
    let attribute = VertexAttribute::new;
    let (position, constant) = (
        [attribute(0, 0, Float32, 4)],
        [attribute(1, 0, Float32, 1), attribute(2, 4, Uint32, 1), attribute(5, 8, Sint32, 1)],
    );
    let buffers = [VertexBufferLayout::new(16, &position), VertexBufferLayout::new(0, &constant)];
    let (state, robust) = (RenderState::default().color(Format::Rgba32Float), format != ShaderFormat::Msl);
    let desc =
        RenderPipelineDesc::new(ShaderCode::new(&vertex, "fetch"), Some(ShaderCode::new(&fragment, "tint")), &state);
    let desc = desc.layout(Some(layout)).vertex_buffers(&buffers).robust(robust);
    let pipeline = cx.pipelines(cx.device.create_render_pipelines(&[desc]), 1)?[0];
    let stray = if robust { 1 << 23 } else { 0 };
    let indices = cx.buffer(&[stray, stray, stray, 0_u32, 1, 2, 3, 4, 5, 0, 0, 0])?;
    target.draw(cx, |list| {
        commands(list).set_bind_group(GroupSlot { point: BindPoint::Render, layout, index: 0 }, groups[0], &[]);
        commands(list).set_vertex_buffer(0, BufferRange::new(positions.id, 0, 96), 16);
        commands(list).set_vertex_buffer(1, BufferRange::new(terms.id, 0, 12), 0);
        list.set_index_buffer(BufferRange::new(indices.id, 0, 48), IndexFormat::U32);
        list.draw_indexed(pipeline, &[], DrawIndexed::new(0..12, 0, 0..1));
    })?;
    // The first term has the bits of 2.0, and each attribute's alpha is 1.
    let mut pixels = cx.read_texture(target.texture, target.texture.mip(0))?.into_iter();
    pixels.try_for_each(|found| expect_near(found, [6.0, 0.0, 0.0, 1.5]))
}

cases![
    textures_are_still_reached_by_handle_after_a_layout_of_the_most_groups,
    a_stride_of_0_repeats_and_a_robust_pipeline_survives_any_index,
    a_dispatch_reaches_each_kind_of_binding_at_its_dynamic_offset,
    a_dynamic_buffer_that_a_dispatch_cannot_see_displaces_no_other,
    a_draw_fetches_attributes_of_each_format_by_vertex_and_by_instance
];
