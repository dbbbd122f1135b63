//! `create` and `transfer`.

use ash::vk;
use gpu_allocator::MemoryLocation;
use harness::{Clock, Create, Result, Run, compare, copy_in_parallel};

use crate::{
    arena::{Arena, Buffer},
    commands::{self, COPY_READ, COPY_WRITE, Commands, HOST_READ},
    gpu::Gpu,
};

/// Each buffer is a `VkBuffer` in shared blocks of memory. It is not zeroed.
pub struct CreateRun {
    pub gpu: &'static Gpu,
    pub create: Create,
}

impl Run for CreateRun {
    fn frame(&mut self, _: &mut Clock) -> Result {
        let mut arena = Arena::new(self.gpu, self.create.count as usize);
        (0..self.create.count).try_for_each(|_| arena.buffer(Create::BYTES, MemoryLocation::GpuOnly).map(drop))
    }

    fn check(&mut self, _: u32) -> Result {
        let (mut arena, pattern) = (Arena::new(self.gpu, 0), self.create.pattern());
        let from = arena.staging_with(&pattern)?.raw;
        let part = |i| Ok((arena.buffer(Create::BYTES, MemoryLocation::GpuOnly)?.raw, u64::from(i) * Create::BYTES));
        let parts = (0..self.create.count).map(part).collect::<Result<Vec<_>>>()?;
        let found = commands::read(self.gpu, pattern.len(), |commands, to| {
            parts.iter().for_each(|&(buffer, at)| commands.copy((from, at), (buffer, 0), Create::BYTES));
            commands.barrier(COPY_WRITE, COPY_READ);
            parts.iter().for_each(|&(buffer, at)| commands.copy((buffer, 0), (to, at), Create::BYTES));
        })?;
        compare(&found, &pattern)
    }
}

/// The words in each submit. The bus moves one piece while the host's threads copy another.
const PIECE: usize = 8 << 20;

pub struct TransferRun {
    gpu: &'static Gpu,
    sent: Vec<u32>,
    received: Vec<u32>,
    buffer: vk::Buffer,
    /// Each with its staging buffers, for up and for down.
    pieces: Vec<(Commands, Buffer, Buffer)>,
    arena: Arena,
}

impl TransferRun {
    pub fn new(gpu: &'static Gpu, words: &[u32]) -> Result<Self> {
        let mut arena = Arena::new(gpu, 0);
        let buffer = arena.buffer(size_of_val(words) as u64, MemoryLocation::GpuOnly)?.raw;
        let piece = |words: &[u32]| {
            let bytes = size_of_val(words) as u64;
            Ok((Commands::primary(gpu)?, arena.staging(bytes)?, arena.staging(bytes)?))
        };
        let pieces = words.chunks(PIECE).map(piece).collect::<Result<_>>()?;
        Ok(Self { gpu, sent: words.to_vec(), received: vec![0; words.len()], buffer, pieces, arena })
    }

    fn upload(&mut self, clock: &mut Clock) -> Result {
        let mut last = 0;
        for (((commands, staging, _), words), at) in
            self.pieces.iter().zip(self.sent.chunks(PIECE)).zip((0..).step_by(PIECE * 4))
        {
            copy_in_parallel(&mut self.arena.words(*staging)[..words.len()], words);
            last = commands.submit(self.gpu, |commands| {
                commands.copy((staging.raw, 0), (self.buffer, at), size_of_val(words) as u64);
                Ok(())
            })?;
        }
        clock.wait(|| self.gpu.wait(last))
    }

    fn download(&mut self, clock: &mut Clock) -> Result {
        let mut values = Vec::new();
        for (((commands, _, staging), words), at) in
            self.pieces.iter().zip(self.received.chunks(PIECE)).zip((0..).step_by(PIECE * 4))
        {
            values.push(commands.submit(self.gpu, |commands| {
                commands.copy((self.buffer, at), (staging.raw, 0), size_of_val(words) as u64);
                commands.barrier(COPY_WRITE, HOST_READ);
                Ok(())
            })?);
        }
        for (((.., staging), words), value) in self.pieces.iter().zip(self.received.chunks_mut(PIECE)).zip(values) {
            clock.wait(|| self.gpu.wait(value))?;
            copy_in_parallel(words, &self.arena.words(*staging)[..words.len()]);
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
