//! `create` and `transfer`.

use harness::{Clock, Create, Result, Run, compare, copy_share, in_parallel};

use crate::gpu::Gpu;

pub struct CreateRun {
    pub gpu: Gpu,
    pub create: Create,
}

impl CreateRun {
    fn buffers(&self) -> Vec<wgpu::Buffer> {
        (0..self.create.count).map(|_| self.gpu.storage(Create::BYTES)).collect()
    }
}

impl Run for CreateRun {
    fn frame(&mut self, _: &mut Clock) -> Result {
        drop(self.buffers());
        self.gpu.poll()
    }

    fn check(&mut self, _: u32) -> Result {
        let (buffers, pattern) = (self.buffers(), self.create.pattern());
        let bytes: &[u8] = bytemuck::cast_slice(&pattern);
        for (buffer, part) in buffers.iter().zip(bytes.chunks(Create::BYTES as usize)) {
            self.gpu.queue.write_buffer(buffer, 0, part);
        }
        let found = self.gpu.read(bytes.len() as u64, |encoder, staging| {
            for (buffer, i) in buffers.iter().zip(0..) {
                encoder.copy_buffer_to_buffer(buffer, 0, staging, i * Create::BYTES, Create::BYTES);
            }
        })?;
        compare(&found, &pattern)
    }
}

pub struct TransferRun {
    gpu: Gpu,
    sent: Vec<u32>,
    received: Vec<u32>,
    buffer: wgpu::Buffer,
    staging: wgpu::Buffer,
}

impl TransferRun {
    pub fn new(gpu: Gpu, words: &[u32]) -> Self {
        let bytes = size_of_val(words) as u64;
        let (buffer, staging) = (gpu.storage(bytes), gpu.staging(bytes));
        Self { gpu, sent: words.to_vec(), received: vec![0; words.len()], buffer, staging }
    }
}

impl Run for TransferRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let (gpu, bytes) = (&self.gpu, size_of_val(&self.sent[..]));
        self.sent[0] += 1;
        clock.rate("up", bytes, |clock| {
            let share = copy_share(self.sent.len());
            in_parallel(self.sent.chunks(share).zip((0..).step_by(4 * share)), |(words, at)| {
                gpu.queue.write_buffer(&self.buffer, at, bytemuck::cast_slice(words));
                Ok(())
            })?;
            gpu.queue.submit([]);
            gpu.wait(clock)
        })?;
        clock.rate("down", bytes, |clock| {
            let mut encoder = gpu.encoder();
            encoder.copy_buffer_to_buffer(&self.buffer, 0, &self.staging, 0, bytes as u64);
            gpu.download(encoder, &self.staging, &mut self.received, || gpu.wait(clock))
        })
    }

    fn check(&mut self, _: u32) -> Result {
        compare(&self.received, &self.sent)
    }
}
