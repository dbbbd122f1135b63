//! The device, and the resources and the frames of one workload.

use halcyte_hal::*;
use halcyte_shader::{CodeRequest, Compiler};
pub use halcyte_vulkan::{CommandList as List, Device as Vulkan};
use harness::{Clock, Result, copy_in_parallel};

/// The device lives as long as the process.
pub fn open() -> Result<&'static Vulkan> {
    let instance = Box::leak(Box::new(halcyte_vulkan::Instance::new(&InstanceDesc::default())?));
    let adapter = (instance.adapters()?.into_iter())
        .filter(|adapter| adapter.info().lacks.is_empty())
        .min_by_key(|adapter| {
            (adapter.info().kind == AdapterKind::Software, adapter.info().kind != AdapterKind::Discrete)
        })
        .ok_or("no adapter is usable")?;
    // SAFETY: the adapter lacks nothing, and no pipeline cache is given.
    let device: &dyn Device = Box::leak(unsafe { adapter.open(&DeviceDesc::default()) }?);
    Ok(device.extension().ok_or("the device is not Vulkan's")?)
}

/// Records one command list.
pub fn record(list: &mut List, continues: bool, commands: impl FnOnce(&mut List)) -> Result<CommandsId> {
    // SAFETY: every submit is waited for before its lists are begun again.
    unsafe {
        list.begin(&ListDesc::default().continues(continues))?;
        commands(list);
        Ok(list.end()?)
    }
}

/// Frees what was made through it when it is dropped.
pub struct Gpu {
    pub device: &'static Vulkan,
    pub list: List,
    pub timer: Timer,
    buffers: Vec<BufferId>,
    textures: Vec<(TextureId, ViewId)>,
    pipelines: Vec<PipelineId>,
}

/// A pair of timestamps, and where they are read.
#[derive(Clone, Copy)]
pub struct Timer {
    queries: QuerySetId,
    results: Buffer,
}

impl Timer {
    pub fn start(&self, list: &mut List) {
        // SAFETY: the list is recording, outside a pass.
        unsafe {
            list.reset_queries(self.queries, 0..2);
            list.write_timestamp(self.queries, 0);
        }
    }

    pub fn stop(&self, list: &mut List) {
        // SAFETY: the list is recording, outside a pass, after `start`.
        unsafe {
            list.write_timestamp(self.queries, 1);
            list.resolve_queries(self.queries, 0..2, self.results.id, 0);
            list.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ));
        }
    }
}

impl Gpu {
    pub fn new(device: &'static Vulkan) -> Result<Self> {
        // SAFETY: the main queue exists, and has timestamps on every Vulkan device that is benchmarked.
        unsafe {
            let results = device.create_buffer(&BufferDesc::new(16).memory(Memory::Readback))?;
            let timer = Timer { queries: device.create_query_set(QueryKind::Timestamp, 2)?, results };
            let list = device.command_list(Queue::Main)?;
            Ok(Self { device, list, timer, buffers: vec![results.id], textures: Vec::new(), pipelines: Vec::new() })
        }
    }

    pub fn another_list(&self) -> Result<List> {
        // SAFETY: the main queue exists.
        Ok(unsafe { self.device.command_list(Queue::Main) }?)
    }

    pub fn buffer(&mut self, size: usize, memory: Memory) -> Result<Buffer> {
        // SAFETY: the size is a multiple of 16.
        let buffer =
            unsafe { self.device.create_buffer(&BufferDesc::new(size.next_multiple_of(16) as u64).memory(memory)) }?;
        self.buffers.push(buffer.id);
        Ok(buffer)
    }

    pub fn upload_buffer(&mut self, words: &[u32]) -> Result<BufferId> {
        let buffer = self.buffer(size_of_val(words), Memory::Upload)?;
        self.write(&buffer, words)?;
        Ok(buffer.id)
    }

    /// The upload buffer is large enough, and the GPU is not using it.
    pub fn write(&self, buffer: &Buffer, words: &[u32]) -> Result {
        // SAFETY: as stated above.
        unsafe {
            let mapped = buffer.mapped.ok_or("not mapped")?.cast().as_ptr();
            copy_in_parallel(std::slice::from_raw_parts_mut(mapped, words.len()), words);
            Ok(self.device.flush(buffer.id, 0..size_of_val(words) as u64)?)
        }
    }

    /// The readback buffer is large enough, and the GPU is done with it.
    pub fn read(&self, buffer: &Buffer, words: &mut [u32]) -> Result {
        // SAFETY: as stated above.
        unsafe {
            self.device.invalidate(buffer.id, 0..size_of_val(words) as u64)?;
            let mapped = buffer.mapped.ok_or("not mapped")?.cast().as_ptr();
            copy_in_parallel(words, std::slice::from_raw_parts(mapped, words.len()));
        }
        Ok(())
    }

    pub fn texture(
        &mut self,
        [width, height]: [u32; 2],
        format: Format,
        usage: TextureUsage,
    ) -> Result<(TextureId, View)> {
        // SAFETY: every device can sample and draw to the formats used here.
        unsafe {
            let texture = self.device.create_texture(&TextureDesc::new(format, width, height).usage(usage))?;
            let view = self.device.create_view(&ViewDesc::new(texture, format).usage(usage))?;
            self.textures.push((texture, view.id));
            Ok((texture, view))
        }
    }

    /// A render pipeline if there is a `target`, and otherwise a compute pipeline.
    pub fn pipeline(&mut self, source: &str, target: Option<Format>) -> Result<PipelineId> {
        let library = Compiler::default().compile("bench.slang", source)?;
        let code = |entry| library.code(&CodeRequest::new(ShaderFormat::SpirV, entry));
        // SAFETY: the code comes from Halcyte's compiler, and its outputs match the target.
        let mut pipelines = unsafe {
            match target {
                Some(format) => {
                    let (vertex, fragment, state) =
                        (code("vertex")?, code("fragment")?, RenderState::default().color(format));
                    self.device.create_render_pipelines(&[RenderPipelineDesc::new(
                        vertex.as_hal(),
                        Some(fragment.as_hal()),
                        &state,
                    )])
                }
                None => self.device.create_compute_pipelines(&[ComputePipelineDesc::new(code("main")?.as_hal())]),
            }
        };
        self.pipelines.push(pipelines.remove(0)?);
        Ok(self.pipelines[self.pipelines.len() - 1])
    }

    pub fn submit(&self, commands: &[CommandsId]) -> Result<u64> {
        // SAFETY: the lists are ended, and each is submitted once.
        Ok(unsafe { self.device.submit(Queue::Main, &Submission::new(commands)) }?)
    }

    pub fn wait(&self, value: u64) -> Result {
        // SAFETY: the value comes from `submit`.
        Ok(unsafe { self.device.wait(Queue::Main, value, None) }.map(drop)?)
    }

    /// Runs `commands` on the GPU and waits for them.
    pub fn once(&mut self, commands: impl FnOnce(&mut List)) -> Result {
        let commands = record(&mut self.list, false, commands)?;
        self.wait(self.submit(&[commands])?)
    }

    pub fn frame(&mut self, clock: &mut Clock, commands: impl FnOnce(&mut List)) -> Result {
        let timer = clock.wants_gpu_time().then_some(self.timer);
        let commands = record(&mut self.list, false, |list| {
            timer.inspect(|timer| timer.start(list));
            commands(list);
            timer.inspect(|timer| timer.stop(list));
        })?;
        self.finish_frame(clock, &[commands])
    }

    pub fn finish_frame(&self, clock: &mut Clock, commands: &[CommandsId]) -> Result {
        let value = self.submit(commands)?;
        clock.wait(|| self.wait(value))?;
        if clock.wants_gpu_time() {
            let mut ticks = [0_u64; 2];
            self.read(&self.timer.results, bytemuck::cast_slice_mut(&mut ticks))?;
            clock.gpu_time(ticks[1].wrapping_sub(ticks[0]) as f64 * self.device.info().limits.timestamp_period);
        }
        Ok(())
    }

    /// The `count` words that `copy` puts in the buffer it is given.
    pub fn read_back(&mut self, count: usize, copy: impl FnOnce(&mut List, BufferId)) -> Result<Vec<u32>> {
        let (staging, mut words) = (self.buffer(count * 4, Memory::Readback)?, vec![0; count]);
        self.once(|list| {
            copy(list, staging.id);
            // SAFETY: the list is recording, outside a pass.
            unsafe { list.barrier(&Barrier::new(Access::COPY_WRITE, Access::HOST_READ)) };
        })?;
        self.read(&staging, &mut words)?;
        Ok(words)
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: the GPU is idle between frames, and views go before their textures.
        unsafe {
            self.device.destroy_query_set(self.timer.queries);
            self.pipelines.iter().for_each(|pipeline| self.device.destroy_pipeline(*pipeline));
            self.buffers.iter().for_each(|buffer| self.device.destroy_buffer(*buffer));
            for (texture, view) in &self.textures {
                self.device.destroy_view(*view);
                self.device.destroy_texture(*texture);
            }
        }
    }
}

/// Has `copies` write to buffers that are at rest, and puts them back to rest.
pub fn copy_into(list: &mut List, buffers: &[BufferId], copies: impl FnOnce(&mut List)) {
    let all = |from, to| Vec::from_iter(buffers.iter().map(|buffer| BufferTransition::new(*buffer, from, to)));
    // SAFETY: the list is recording, outside a pass.
    unsafe {
        list.barrier(&Barrier::new(Access::empty(), Access::COPY_WRITE).buffers(&all(State::Read, State::CopyTarget)));
        copies(list);
        list.barrier(&Barrier::new(Access::empty(), Access::COPY_READ).buffers(&all(State::CopyTarget, State::Read)));
    }
}
