//! `create` and `transfer`.

use halcyte_hal::*;
use harness::{Clock, Create, Result, Run, compare};

use crate::gpu::{Gpu, List, copy_into, record};

pub struct CreateRun {
    pub gpu: Gpu,
    pub create: Create,
}

impl Run for CreateRun {
    fn frame(&mut self, _: &mut Clock) -> Result {
        let (device, mut buffers) = (self.gpu.device, Vec::with_capacity(self.create.count as usize));
        // SAFETY: the size is a multiple of 16, and nothing uses the buffers.
        unsafe {
            for _ in 0..self.create.count {
                buffers.push(device.create_buffer(&BufferDesc::new(Create::BYTES))?.id);
            }
            buffers.into_iter().for_each(|buffer| device.destroy_buffer(buffer));
        }
        Ok(())
    }

    fn check(&mut self, _: u32) -> Result {
        let (gpu, pattern) = (&mut self.gpu, self.create.pattern());
        let buffer = |_| Ok(gpu.buffer(Create::BYTES as usize, Memory::Device)?.id);
        let buffers = (0..self.create.count).map(buffer).collect::<Result<Vec<_>>>()?;
        let parts = || buffers.iter().copied().zip((0..).map(|i| i * Create::BYTES));
        let from = gpu.upload_buffer(&pattern)?;
        // SAFETY: the common contract.
        let found = unsafe {
            gpu.once(|list| {
                copy_into(list, &buffers, |list| {
                    parts().for_each(|(buffer, at)| {
                        list.copy_buffer(BufferRange::new(from, at, Create::BYTES), buffer, 0)
                    });
                });
            })?;
            gpu.read_back(pattern.len(), |list, to| {
                parts().for_each(|(buffer, at)| list.copy_buffer(BufferRange::new(buffer, 0, Create::BYTES), to, at));
            })?
        };
        compare(&found, &pattern)
    }
}

/// The words in each submit. The bus moves one piece while the host's threads copy another.
const PIECE: usize = 8 << 20;

struct Piece {
    list: List,
    up: Buffer,
    down: Buffer,
    /// Its place in the GPU's buffer.
    range: BufferRange,
}

pub struct TransferRun {
    sent: Vec<u32>,
    received: Vec<u32>,
    pieces: Vec<Piece>,
    gpu: Gpu,
}

impl TransferRun {
    pub fn new(mut gpu: Gpu, words: &[u32]) -> Result<Self> {
        let buffer = gpu.buffer(size_of_val(words), Memory::Device)?.id;
        let piece = |(words, at): (&[u32], u64)| {
            let bytes = size_of_val(words);
            let (up, down) = (gpu.buffer(bytes, Memory::Upload)?, gpu.buffer(bytes, Memory::Readback)?);
            Ok(Piece { list: gpu.another_list()?, up, down, range: BufferRange::new(buffer, at, bytes as u64) })
        };
        let pieces = words.chunks(PIECE).zip((0..).step_by(PIECE * 4)).map(piece).collect::<Result<_>>()?;
        Ok(Self { gpu, sent: words.to_vec(), received: vec![0; words.len()], pieces })
    }

    fn upload(&mut self, clock: &mut Clock) -> Result {
        let mut last = 0;
        for (Piece { list, up, range, .. }, words) in self.pieces.iter_mut().zip(self.sent.chunks(PIECE)) {
            self.gpu.write(up, words)?;
            let from = BufferRange::new(up.id, 0, range.size);
            // SAFETY: the common contract.
            let copy = |list: &mut List| unsafe { list.copy_buffer(from, range.buffer, range.offset) };
            last = self.gpu.submit(&[record(list, false, |list| copy_into(list, &[range.buffer], copy))?])?;
        }
        clock.wait(|| self.gpu.wait(last))
    }

    fn download(&mut self, clock: &mut Clock) -> Result {
        let mut values = Vec::new();
        for Piece { list, down, range, .. } in &mut self.pieces {
            // SAFETY: the common contract.
            let commands = record(list, false, |list| unsafe {
                list.copy_buffer(*range, down.id, 0);
                list.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ));
            })?;
            values.push(self.gpu.submit(&[commands])?);
        }
        for ((piece, words), value) in self.pieces.iter().zip(self.received.chunks_mut(PIECE)).zip(values) {
            clock.wait(|| self.gpu.wait(value))?;
            self.gpu.read(&piece.down, words)?;
        }
        Ok(())
    }
}

impl Run for TransferRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let bytes = size_of_val(&self.sent[..]);
        self.sent[0] += 1;
        clock.rate("up", bytes, |clock| self.upload(clock))?;
        clock.rate("down", bytes, |clock| self.download(clock))
    }

    fn check(&mut self, _: u32) -> Result {
        compare(&self.received, &self.sent)
    }
}
