//! The device. It has one queue, which runs its work within the submit.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use halcyte_hal::*;

use crate::list::{HostList, Step};
use crate::memory::{Bytes, Texture, from_id, into_id};

pub struct HostDevice {
    info: AdapterInfo,
    views: AtomicU64,
    queue: Mutex<()>,
    reached: AtomicU64,
}

impl HostDevice {
    pub fn new(info: AdapterInfo) -> Self {
        Self { info, views: AtomicU64::new(0), queue: Mutex::new(()), reached: AtomicU64::new(0) }
    }
}

fn no_pipelines(count: usize) -> Vec<Result<PipelineId>> {
    vec![Err(Error::Unsupported("a pipeline".into())); count]
}

// SAFETY: a mapping covers its buffer until that is destroyed, and a value is reached only after its steps have run.
unsafe impl Device for HostDevice {
    fn info(&self) -> &AdapterInfo {
        &self.info
    }

    fn format_support(&self, format: Format) -> FormatSupport {
        if format.is_compressed() { FormatSupport::default() } else { FormatSupport::new(TextureUsage::SAMPLED) }
    }

    unsafe fn create_buffer(&self, desc: &BufferDesc<'_>) -> Result<Buffer> {
        let bytes = Bytes::new(desc.size)?;
        let start = bytes.start;
        let buffer = Buffer::new(BufferId(into_id(bytes)), start.addr().get() as u64);
        Ok(buffer.mapped((desc.memory != Memory::Device).then_some(start)))
    }

    unsafe fn destroy_buffer(&self, buffer: BufferId) {
        // SAFETY: the id came from `create_buffer`, and nothing uses it any more.
        drop(unsafe { Box::from_raw(from_id::<Bytes>(buffer.0)) });
    }

    unsafe fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<TextureId> {
        Ok(TextureId(into_id(Texture::new(desc)?)))
    }

    unsafe fn destroy_texture(&self, texture: TextureId) {
        // SAFETY: the id came from `create_texture`, and nothing uses it any more.
        drop(unsafe { Box::from_raw(from_id::<Texture>(texture.0)) });
    }

    // Views, samplers and the slot table are for shaders, so here they are only numbers.
    unsafe fn create_view(&self, _desc: &ViewDesc) -> Result<View> {
        Ok(View::new(ViewId(self.views.fetch_add(1, Ordering::Relaxed)), 0, 0))
    }

    unsafe fn destroy_view(&self, _view: ViewId) {}

    unsafe fn sampler(&self, _desc: &SamplerDesc) -> Result<u64> {
        Ok(0)
    }

    unsafe fn set_slot_table(&self, _buffer: BufferId) {}

    unsafe fn create_compute_pipelines(&self, descs: &[ComputePipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        no_pipelines(descs.len())
    }

    unsafe fn create_render_pipelines(&self, descs: &[RenderPipelineDesc<'_>]) -> Vec<Result<PipelineId>> {
        no_pipelines(descs.len())
    }

    unsafe fn destroy_pipeline(&self, _pipeline: PipelineId) {}

    unsafe fn create_command_list(&self, _queue: Queue) -> Result<Box<dyn CommandList>> {
        Ok(Box::new(HostList::default()))
    }

    unsafe fn submit(&self, _queue: Queue, submission: &Submission<'_>) -> Result<u64> {
        let _turn = self.queue.lock().unwrap_or_else(PoisonError::into_inner);
        for commands in submission.commands {
            // SAFETY: the list is ended and alive, and so is every resource that its steps point into.
            unsafe {
                for step in &(*from_id::<HostList>(commands.0)).steps {
                    match *step {
                        Step::Copy { from, to, length } => to.copy_from(from, length),
                        Step::Zero { to, length } => to.write_bytes(0, length),
                    }
                }
            }
        }
        Ok(self.reached.fetch_add(1, Ordering::Release) + 1)
    }

    unsafe fn reached(&self, _queue: Queue) -> Result<u64> {
        Ok(self.reached.load(Ordering::Acquire))
    }

    unsafe fn wait(&self, _queue: Queue, value: u64, _timeout: Option<Duration>) -> Result<bool> {
        Ok(self.reached.load(Ordering::Acquire) >= value)
    }
}
