//! Resources placed in heaps.

use halcyte_hal::extension::{Aliasing, Requirements};

use super::prelude::*;

/// A heap with room for two of the largest of these, and the offset of the second.
unsafe fn heap(cx: &Context<'_>, aliasing: &dyn Aliasing, needs: &[Requirements]) -> Verdict<(HeapId, u64)> {
    let valid = |it: &Requirements| it.size > 0 && it.alignment.is_power_of_two() && it.class == needs[0].class;
    check(needs.iter().all(valid), format!("resources of one kind need {needs:?}"))?;
    let alignment = needs.iter().fold(1, |most, it| it.alignment.max(most));
    let half = needs.iter().fold(1, |most, it| it.size.max(most)).next_multiple_of(alignment);
    let heap = aliasing.create_heap(Requirements::new(2 * half, alignment, needs[0].class))?;
    cx.own(Owned::Heap(heap));
    Ok((heap, half))
}

fn adopt(cx: &Context<'_>, owned: Owned) {
    cx.own(owned);
    cx.undefined.borrow_mut().insert(owned);
}

unsafe fn buffers_take_turns_in_memory_and_spare_their_neighbours(cx: &Context<'_>) -> Verdict {
    let aliasing = cx.extension::<dyn Aliasing>("Aliasing")?;
    let descs = [BufferDesc::new(4096), BufferDesc::new(1008)];
    let needs = [aliasing.buffer_requirements(&descs[0])?, aliasing.buffer_requirements(&descs[1])?];
    let (heap, half) = heap(cx, aliasing, &needs)?;
    let mut buffers = Vec::new();
    for (desc, offset) in [(descs[0], half), (descs[0], 0), (descs[1], 0)] {
        let buffer = aliasing.place_buffer(&desc, heap, offset)?;
        adopt(cx, Owned::Buffer(buffer.id));
        buffers.push((buffer, noise(buffers.len() as u32, desc.size as usize)));
    }
    // The second buffer has the memory twice.
    for (buffer, bytes) in [0, 1, 2, 1].map(|index| &buffers[index]) {
        let source = cx.buffer(bytes)?;
        cx.undefined.borrow_mut().insert(Owned::Buffer(buffer.id));
        cx.run(|list| list.copy(source, *buffer, bytes.len()))?;
        same("a placed buffer", &cx.read(*buffer, bytes.len())?, bytes)?;
    }
    same("the neighbour", &cx.read(buffers[0].0, 4096)?, &buffers[0].1)
}

unsafe fn a_shader_reaches_a_placed_buffer(cx: &Context<'_>) -> Verdict {
    let (aliasing, pipeline) = (cx.extension::<dyn Aliasing>("Aliasing")?, cx.compute_pipeline("affine")?);
    let desc = BufferDesc::new(16);
    let (heap, half) = heap(cx, aliasing, &[aliasing.buffer_requirements(&desc)?])?;
    let (source, placed) = (cx.buffer(&[5_u32; 4])?, aliasing.place_buffer(&desc, heap, half)?);
    adopt(cx, Owned::Buffer(placed.id));
    cx.run(|list| list.compute(pipeline, &super::compute::affine(source, placed, 4, 2, 1), [1; 3], placed))?;
    same("the result", &cx.read::<u32>(placed, 4)?, &[11; 4])
}

unsafe fn attachments_take_turns_in_memory_within_a_list(cx: &Context<'_>) -> Verdict {
    let aliasing = cx.extension::<dyn Aliasing>("Aliasing")?;
    let (result, pipeline) = (Target::new(cx)?, cx.render_pipeline("textured", one_target())?);
    let (desc, uniforms) = (Target::desc(Format::Rgba8Unorm), Uniforms::new(cx, &columns(0..SIDE))?);
    let (heap, half) = heap(cx, aliasing, &[aliasing.texture_requirements(&desc)?])?;
    let place = |offset| -> Verdict<Target> {
        let texture = Texture::new(aliasing.place_texture(&desc, heap, offset)?, &desc);
        adopt(cx, Owned::Texture(texture.id));
        Ok(Target { texture, view: cx.view(&texture.view().usage(desc.usage))? })
    };
    let placed = [(place(half)?, RED), (place(0)?, GREEN), (place(0)?, BLUE)];
    cx.run(|list| {
        for (column, (target, color)) in (0..).zip(placed) {
            target.begin(list, clear_to(color));
            list.end_render_pass();
            result.begin(list, if column == 0 { clear_to(CLEAR) } else { Load::Keep });
            list.draw(pipeline, &Uniforms { picture: target.view.sampled, ..uniforms }.args(), nth_quad(column));
            list.end_render_pass();
        }
    })?;
    result.expect(cx, |x, _| placed.get(x as usize).map_or(CLEAR, |it| it.1))?;
    placed[0].0.expect(cx, |_, _| RED)
}

cases![
    buffers_take_turns_in_memory_and_spare_their_neighbours,
    a_shader_reaches_a_placed_buffer,
    attachments_take_turns_in_memory_within_a_list,
];
