//! Copies and clears of buffers.

use super::prelude::*;

unsafe fn bytes_survive_upload_and_readback(cx: &Context<'_>) -> Verdict {
    for size in [1, 16, 1000, 300_001] {
        let bytes = noise(size as u32, size);
        let buffer = cx.buffer(&bytes)?;
        same("the first read", &cx.read(buffer, size)?, &bytes)?;
        same("the second read", &cx.read(buffer, size)?, &bytes)?;
    }
    Ok(())
}

unsafe fn a_copy_at_any_alignment_touches_only_its_range(cx: &Context<'_>) -> Verdict {
    let (from, mut wanted) = (noise(1, 256), noise(2, 256));
    let (source, target) = (cx.buffer(&from)?, cx.buffer(&wanted)?);
    cx.run(|list| {
        list.next(COPY, &[(target.into(), State::CopyTarget)]);
        for (start, size, to) in [(0, 1, 1), (3, 5, 7), (17, 31, 64), (128, 64, 101), (255, 1, 255)] {
            list.copy_buffer(BufferRange::new(source.id, start as u64, size as u64), target.id, to as u64);
            wanted[to..to + size].copy_from_slice(&from[start..start + size]);
        }
    })?;
    same("the target", &cx.read(target, 256)?, &wanted)?;
    same("the source", &cx.read(source, 256)?, &from)
}

unsafe fn zeroing_touches_only_its_ranges(cx: &Context<'_>) -> Verdict {
    // Small buffers, which may be neighbours in native memory, and a large one.
    let sizes = [16, 16, 16, 64, 3 << 20];
    let mut contents = sizes.map(|size| vec![0xff_u8; size]);
    let buffers = contents.iter().map(|bytes| cx.buffer(bytes)).collect::<Verdict<Vec<_>>>()?;
    let parts = [(0, 0, 16), (2, 0, 16), (3, 20, 8), (3, 4, 4), (3, 28, 12), (4, 4, (3 << 20) - 8)];
    let ranges = parts.map(|(index, start, size)| {
        contents[index][start..start + size].fill(0);
        BufferRange::new(buffers[index].id, start as u64, size as u64)
    });
    cx.run(|list| {
        list.next(COPY, &[0, 2, 3, 4].map(|index| (buffers[index].into(), State::CopyTarget)));
        list.zero_buffers(&ranges);
    })?;
    buffers
        .iter()
        .zip(&contents)
        .try_for_each(|(&buffer, wanted)| same("a buffer", &cx.read(buffer, wanted.len())?, wanted))
}

unsafe fn the_second_of_two_copies_wins(cx: &Context<'_>) -> Verdict {
    const SIZE: usize = 1 << 20;
    let (first, second) = (cx.buffer(&vec![1_u8; SIZE])?, cx.upload(&[2_u8; 16])?);
    let target = cx.buffer_in(Memory::Device, SIZE)?;
    cx.run(|list| {
        list.copy(first, target, SIZE);
        // The state does not change, so only the masks order the two.
        list.barrier(&Barrier::new(Access::COPY_WRITE, Access::COPY_WRITE));
        list.copy_buffer(BufferRange::new(second.id, 0, 16), target.id, SIZE as u64 - 16);
    })?;
    same("the end", &cx.read::<u8>(target, SIZE)?[SIZE - 32..], &[[1; 16], [2; 16]].concat())
}

unsafe fn an_upload_buffer_can_be_written_again_in_part(cx: &Context<'_>) -> Verdict {
    let mut bytes = noise(1, 1024);
    let buffer = cx.upload(&bytes)?;
    same("the first contents", &cx.read(buffer, 1024)?, &bytes)?;
    bytes[301..308].fill(9);
    crate::context::mapped(&buffer)?.add(301).write_bytes(9, 7);
    cx.device.flush(buffer.id, 301..308)?;
    same("the second contents", &cx.read(buffer, 1024)?, &bytes)
}

unsafe fn destroying_a_buffer_spares_its_neighbours(cx: &Context<'_>) -> Verdict {
    let mut kept = Vec::new();
    for round in 0..3 {
        let make = |n| cx.buffer(&noise(n, 48)).map(|buffer| (buffer, n));
        let made = (12 * round..12 * round + 12).map(make).collect::<Verdict<Vec<_>>>()?;
        for pair in made.chunks(2) {
            cx.destroy(Owned::Buffer(pair[0].0.id));
            kept.push(pair[1]);
        }
    }
    kept.into_iter()
        .try_for_each(|(buffer, seed)| same("a buffer that was kept", &cx.read(buffer, 48)?, &noise(seed, 48)))
}

cases![
    bytes_survive_upload_and_readback,
    a_copy_at_any_alignment_touches_only_its_range,
    zeroing_touches_only_its_ranges,
    the_second_of_two_copies_wins,
    an_upload_buffer_can_be_written_again_in_part,
    destroying_a_buffer_spares_its_neighbours,
];
