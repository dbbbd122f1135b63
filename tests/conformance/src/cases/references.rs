//! Stored references, which shaders resolve through the slot table. A device keeps that for good, so each case opens
//! one of its own.

use halcyte_hal::abi::{self, Slot};

use super::prelude::*;

const TEXTURE: u8 = abi::texture_kind(ViewDimension::D2, SampleType::Float);

fn slot(kind: u8, location: u64) -> Slot {
    Slot { location, bytes: 0, tag: abi::tag(1, kind) }
}

/// Sets the device's slot table, which has only these entries.
unsafe fn set_table(cx: &Context<'_>, slots: &[(u32, Slot)]) -> Verdict<Buffer> {
    let entries = cx.upload(&slots.iter().map(|(_, slot)| slot.to_bytes()).collect::<Vec<_>>())?;
    let table = cx.buffer_in(Memory::Device, abi::SLOT_COUNT as usize * 16)?;
    cx.idle()?;
    cx.device.set_slot_table(table.id);
    cx.run(|list| {
        list.next(COPY, &[(table.into(), State::CopyTarget)]);
        for (index, (slot, _)) in (0..).zip(slots) {
            list.copy_buffer(BufferRange::new(entries.id, 16 * index, 16), table.id, 16 * u64::from(*slot));
        }
    })?;
    Ok(table)
}

unsafe fn one_texel(cx: &Context<'_>, texel: Pixel) -> Verdict<Slot> {
    let texture = cx.texture_with(&TextureDesc::new(Format::Rgba8Unorm, 1, 1), &texel)?;
    Ok(slot(TEXTURE, cx.view(&texture.view())?.sampled))
}

/// Runs a shader of 64 threads, each of which reads one item and writes two words.
unsafe fn run<T: bytemuck::Pod>(cx: &Context<'_>, entry: &str, item: impl Fn(u32) -> T) -> Verdict<Vec<[u32; 2]>> {
    let pipeline = cx.compute_pipeline(entry)?;
    let (items, target) = (cx.buffer(&(0..64).map(item).collect::<Vec<_>>())?, cx.buffer(&[7_u32; 128])?);
    let args = Args::new().span(items.read_address, 64).span(target.write_address, 128);
    cx.run(|list| list.compute(pipeline, &args, [1; 3], target))?;
    cx.read(target, 64)
}

/// Every fifth item is stale: it names the next generation.
fn tag_of(item: u32, kind: u8) -> u32 {
    abi::tag(1 + u32::from(item % 5 == 4), kind)
}

unsafe fn neighbouring_threads_resolve_different_references(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE)?;
    cx.on_new_device(|cx| {
        // Buffers take the first free slots, and textures the last ones.
        let slots_of = |n: u32| [abi::FIRST_FREE_SLOT + n, abi::SLOT_COUNT - 1 - n];
        let mut slots = vec![(u32::from(TEXTURE), one_texel(cx, [99, 0, 0, 0])?)];
        for n in 0..4 {
            let buffer = Slot { bytes: 4, ..slot(abi::BUFFER_KIND, cx.buffer(&[1000 + n])?.read_address) };
            slots.extend(slots_of(n).into_iter().zip([buffer, one_texel(cx, [10 + n as u8, 0, 0, 0])?]));
        }
        set_table(cx, &slots)?;
        let item = |i: u32| {
            let [buffer, texture] = slots_of(i % 4);
            [buffer, tag_of(i, abi::BUFFER_KIND), texture, tag_of(i, TEXTURE)]
        };
        let wanted = (0..64_u32).map(|i| if i % 5 == 4 { [0, 99] } else { [1000 + i % 4, 10 + i % 4] });
        same("each thread's word and texel", &run(cx, "references", item)?, &wanted.collect::<Vec<_>>())
    })
}

unsafe fn neighbouring_threads_sample_drawn_depth_with_different_stored_samplers(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::COMPUTE | Features::RENDER)?;
    cx.on_new_device(|cx| {
        let row = cx.texture_with(&TextureDesc::new(Format::R8Unorm, 2, 1), &[10_u8, 20])?;
        // The pass leaves a depth of 1.
        let depth = Target::of(cx, Format::Depth32Float)?;
        Target::new(cx)?.draw_with(depth, cx, |_| {})?;
        let (first, [plain, comparing]) = (abi::FIRST_FREE_SLOT, [false, true].map(abi::sampler_kind));
        let mut slots =
            vec![(first, slot(TEXTURE, cx.view(&row.view())?.sampled)), (first + 1, slot(TEXTURE, depth.view.sampled))];
        // The last pair is what stale references give.
        let pairs = [
            ([first + 2, first + 3], AddressMode::Repeat, Compare::Less),
            ([first + 4, first + 5], AddressMode::ClampToBorder, Compare::Greater),
            ([plain.into(), comparing.into()], AddressMode::ClampToEdge, Compare::Always),
        ];
        for ([at, comparing_at], mode, compare) in pairs {
            let desc = SamplerDesc::default().filter(Filter::Nearest).address_modes([mode; 3]);
            slots.push((at, slot(plain, cx.device.sampler(&desc)?)));
            slots.push((comparing_at, slot(comparing, cx.device.sampler(&desc.compare(compare))?)));
        }
        set_table(cx, &slots)?;
        let item = |i: u32| {
            let (texture, [at, comparing_at]) = (abi::tag(1, TEXTURE), pairs[i as usize % 2].0);
            [first, texture, first + 1, texture, at, tag_of(i, plain), comparing_at, tag_of(i, comparing)]
        };
        let wanted = (0..64).map(|i| if i % 5 == 4 { [20, 1] } else { [[10, 1], [0, 0]][i % 2] });
        same("each thread's texel and comparison", &run(cx, "storedSamplers", item)?, &wanted.collect::<Vec<_>>())
    })
}

/// This is how a frontend keeps a pass from sampling its own attachment.
unsafe fn a_pass_sees_the_tag_that_a_copy_just_before_it_left(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::RENDER)?;
    cx.on_new_device(|cx| {
        let (hidden, other, blank) = (Target::new(cx)?, Target::new(cx)?, [10, 20, 30, 40]);
        let (at, entry) = (abi::FIRST_FREE_SLOT, slot(TEXTURE, hidden.view.sampled));
        let table = set_table(cx, &[(u32::from(TEXTURE), one_texel(cx, blank)?), (at, entry)])?;
        let (pipeline, tags) = (cx.render_pipeline("doubled", one_target())?, cx.upload(&[0, 0, 0, entry.tag])?);
        let args = Uniforms { picture: u64::from(entry.tag) << 32 | u64::from(at), ..Uniforms::full(cx)? }.args();
        cx.run(|list| {
            for (target, offset) in [(hidden, 0), (other, 8)] {
                list.next(COPY, &[(table.into(), State::CopyTarget)]);
                list.copy_buffer(BufferRange::new(tags.id, offset, 8), table.id, 16 * u64::from(at) + 8);
                target.begin(list, clear_to(CLEAR));
                list.draw(pipeline, &args, nth_quad(0));
                list.end_render_pass();
            }
        })?;
        hidden.expect(cx, |_, _| blank.map(|channel| 2 * channel))?;
        other.expect(cx, |_, _| blank.map(|channel| 4 * channel))
    })
}

cases![
    neighbouring_threads_resolve_different_references,
    neighbouring_threads_sample_drawn_depth_with_different_stored_samplers,
    a_pass_sees_the_tag_that_a_copy_just_before_it_left,
];
