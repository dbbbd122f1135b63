//! Native fills of buffers.

use super::prelude::*;

unsafe fn fill_with(cx: &Context<'_>, words: [u32; 3]) -> Verdict {
    cx.needs(Features::to_fill(words[0]))?;
    // The first buffer keeps the second from starting its native memory.
    let mut contents = [16, 16, 1 << 18].map(|len| vec![5_u32; len]);
    let buffers = contents.iter().map(|words| cx.buffer(words)).collect::<Verdict<Vec<_>>>()?;
    cx.run(|list| {
        list.next(COPY, &[1, 2].map(|index| (buffers[index].into(), State::CopyTarget)));
        for ((index, start, len), word) in [(1, 1, 1), (1, 9, 7), (2, 3, (1 << 18) - 4)].into_iter().zip(words) {
            list.fill_buffer(BufferRange::new(buffers[index].id, 4 * start as u64, 4 * len as u64), word);
            contents[index][start..start + len].fill(word);
        }
    })?;
    buffers
        .iter()
        .zip(&contents)
        .try_for_each(|(&buffer, wanted)| same("a buffer", &cx.read(buffer, wanted.len())?, wanted))
}

unsafe fn a_byte_fills_just_its_range(cx: &Context<'_>) -> Verdict {
    fill_with(cx, [!0, 0, 0x7f7f_7f7f])
}

unsafe fn a_word_fills_just_its_range(cx: &Context<'_>) -> Verdict {
    fill_with(cx, [0x0102_0304, 1, 0x7f80_0000])
}

cases![a_byte_fills_just_its_range, a_word_fills_just_its_range];
