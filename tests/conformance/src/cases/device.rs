//! What a device says of itself, and making and destroying things.

use std::collections::HashSet;

use super::prelude::*;
use crate::context::mapped;

unsafe fn limits_are_consistent(cx: &Context<'_>) -> Verdict {
    let (info, limits) = (cx.device.info(), cx.limits());
    check(!info.backend.is_empty() && !info.name.is_empty(), "the backend or the adapter has no name")?;
    check(info.lacks.is_empty(), "an open device lacks something")?;
    check((1..=8).contains(&limits.max_color_attachments), "max_color_attachments is not from 1 to 8")?;
    let alignments = [limits.copy_offset_alignment, limits.copy_row_alignment];
    check(alignments.iter().all(|it| it.is_power_of_two()), "a copy alignment is no power of two")?;
    check(limits.min_subgroup_size <= limits.max_subgroup_size, "the subgroup sizes are out of order")?;
    check(limits.max_anisotropy >= 1, "max_anisotropy is 0")?;
    check(!cx.has(Features::TIMESTAMPS) || limits.timestamp_period > 0.0, "timestamp_period is not above 0")?;
    check((1..=64).contains(&limits.timestamp_bits), "timestamp_bits is not from 1 to 64")?;
    let shapes = !limits.cooperative_matrices.is_empty();
    check(shapes == cx.has(Features::COOPERATIVE_MATRIX), "COOPERATIVE_MATRIX and its shapes disagree")
}

unsafe fn formats_agree_with_features(cx: &Context<'_>) -> Verdict {
    for &format in Format::ALL {
        let (support, features) = (cx.device.format_support(format), format.required_features());
        let offered = !support.usage.is_empty();
        check(!offered || support.usage.contains(TextureUsage::SAMPLED), format!("{format:?} cannot be sampled"))?;
        check(!offered || support.has_samples(1), format!("{format:?} does not offer one sample"))?;
        // A backend may store any uncompressed format, without what its feature does with it.
        let agree = if format.is_compressed() { offered == cx.has(features) } else { offered || !cx.has(features) };
        check(features.is_empty() || agree, format!("{format:?} and {features:?} disagree"))?;
    }
    Ok(())
}

unsafe fn the_common_formats_can_be_drawn_to(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::RENDER)?;
    let colors = [Format::Rgba8Unorm, Format::Rgba8UnormSrgb, Format::Bgra8Unorm, Format::Rgba16Float];
    for format in colors.into_iter().chain([Format::Depth32Float, cx.depth_stencil_format()]) {
        let support = cx.device.format_support(format);
        let drawable = support.usage.contains(TextureUsage::ATTACHMENT) && support.has_samples(4);
        check(drawable, format!("{format:?} is no attachment with 4 samples"))?;
        check(
            !colors.contains(&format) || (support.blend && support.filter),
            format!("{format:?} offers {support:?}"),
        )?;
    }
    Ok(())
}

unsafe fn memory_describes_the_same_heaps_as_the_adapter(cx: &Context<'_>) -> Verdict {
    let kinds = |heaps: &[MemoryHeap]| heaps.iter().map(|heap| heap.device_local).collect::<Vec<_>>();
    let heaps = cx.device.memory();
    check(heaps.iter().all(|heap| heap.size > 0), "a heap is empty")?;
    same("which heaps are local", &kinds(&heaps), &kinds(&cx.device.info().memory))
}

unsafe fn buffers_are_distinct_and_aligned(cx: &Context<'_>) -> Verdict {
    let (mut ids, mut written) = (HashSet::new(), Vec::new());
    for (index, size) in (0..90).zip([16, 48, 4096, 16, 70_000].into_iter().cycle()) {
        let memory = [Memory::Device, Memory::Upload, Memory::Readback][index as usize % 3];
        let buffer = cx.buffer_in(memory, size)?;
        check(ids.insert(buffer.id), "two live buffers share an id")?;
        check((buffer.read_address | buffer.write_address).is_multiple_of(16), "an address is not aligned to 16")?;
        check(memory != Memory::Device || buffer.mapped.is_none(), "a buffer in device memory is mapped")?;
        if memory != Memory::Device {
            let start = mapped(&buffer)?;
            check(start.addr().is_multiple_of(16), "a mapping is not aligned to 16")?;
            start.write_bytes(index, size);
            written.push((start, size, index));
        }
    }
    let kept =
        |&(start, size, byte): &(*mut u8, usize, u8)| std::slice::from_raw_parts(start, size) == vec![byte; size];
    check(written.iter().all(kept), "two mappings overlap")
}

unsafe fn textures_and_views_are_distinct(cx: &Context<'_>) -> Verdict {
    let (mut textures, mut views, mut handles) = (HashSet::new(), HashSet::new(), HashSet::new());
    for _ in 0..20 {
        let texture = cx.texture(&TextureDesc::new(Format::Rgba8Unorm, 4, 4))?;
        let view = cx.view(&texture.view())?;
        check(textures.insert(texture.id), "two live textures share an id")?;
        check(views.insert(view.id), "views of two textures share an id")?;
        let runs_shaders = cx.has(Features::COMPUTE) || cx.has(Features::RENDER);
        check(handles.insert(view.sampled) || !runs_shaders, "views of two textures share a handle")?;
    }
    Ok(())
}

unsafe fn ten_thousand_samplers_of_ten_kinds_are_ten(cx: &Context<'_>) -> Verdict {
    let sampler = |n: u16| cx.device.sampler(&SamplerDesc::default().max_lod(f32::from(n % 10)));
    let handles = (0..10_000).map(sampler).collect::<Result<HashSet<_>>>()?;
    // A backend that runs no shaders has no use for telling samplers apart.
    let fewest = if cx.has(Features::COMPUTE) || cx.has(Features::RENDER) { 10 } else { 1 };
    check((fewest..=10).contains(&handles.len()), format!("there are {} handles", handles.len()))
}

unsafe fn a_sampler_keeps_its_handle_until_its_last_release(cx: &Context<'_>) -> Verdict {
    let [kept, other] = [0.25, 0.75].map(|lod| SamplerDesc::default().min_lod(lod));
    let handle = cx.device.sampler(&kept)?;
    cx.device.sampler(&kept)?;
    cx.device.release_sampler(&kept);
    cx.device.sampler(&other)?;
    let again = cx.device.sampler(&kept)?;
    [kept, kept, other].iter().for_each(|desc| cx.device.release_sampler(desc));
    check(again == handle, "the sampler went with the first of two releases")
}

unsafe fn allocated_bytes_cover_the_live_buffers(cx: &Context<'_>) -> Verdict {
    for _ in 0..3 {
        cx.own(Owned::Buffer(cx.device.create_buffer(&BufferDesc::new(1 << 20))?.id));
    }
    let bytes = cx.device.allocated_bytes();
    check(bytes.is_none_or(|bytes| bytes >= 3 << 20), format!("3 MiB of buffers are counted as {bytes:?}"))
}

unsafe fn a_label_may_be_any_text(cx: &Context<'_>) -> Verdict {
    let long = "é".repeat(10_000);
    let source = cx.buffer(&[7_u32; 4])?;
    for label in ["", "a\0b", "\"quoted\" <b>&amp; %s%n", &long] {
        let buffer = cx.device.create_buffer(&BufferDesc::new(16).label(label))?;
        cx.own(Owned::Buffer(buffer.id));
        cx.texture(&TextureDesc::new(Format::Rgba8Unorm, 1, 1).label(label))?;
        cx.run(|list| {
            list.push_debug_group(label);
            list.push_debug_group("inner");
            list.copy(source, buffer, 16);
            list.pop_debug_group();
            list.pop_debug_group();
        })?;
        same("a copy in a group", &cx.read::<u32>(buffer, 4)?, &[7; 4])?;
    }
    Ok(())
}

unsafe fn a_device_opens_and_closes_beside_another(cx: &Context<'_>) -> Verdict {
    let here = cx.buffer(&[1_u32; 4])?;
    let there = cx.on_new_device(|other| other.read::<u32>(other.buffer(&[2_u32; 4])?, 4))?;
    same("the second device's buffer", &there, &[2; 4])?;
    same("the first device's buffer", &cx.read::<u32>(here, 4)?, &[1; 4])
}

cases![
    limits_are_consistent,
    formats_agree_with_features,
    the_common_formats_can_be_drawn_to,
    memory_describes_the_same_heaps_as_the_adapter,
    buffers_are_distinct_and_aligned,
    textures_and_views_are_distinct,
    ten_thousand_samplers_of_ten_kinds_are_ten,
    a_sampler_keeps_its_handle_until_its_last_release,
    allocated_bytes_cover_the_live_buffers,
    a_label_may_be_any_text,
    a_device_opens_and_closes_beside_another,
];
