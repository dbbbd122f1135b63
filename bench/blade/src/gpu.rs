//! A context with an encoder, and the resources that one workload made on it.

use std::sync::Arc;

use blade_graphics as blade;
use harness::{Clock, Result, copy_in_parallel};

pub fn context(timing: bool) -> Result<Arc<blade::Context>> {
    // SAFETY: this loads the system's Vulkan library.
    let context = unsafe { blade::Context::init(blade::ContextDesc { timing, ..Default::default() }) };
    Ok(Arc::new(context.map_err(|error| format!("{error:?}"))?))
}

/// Frees what was made through it when it is dropped.
pub struct Gpu {
    pub context: Arc<blade::Context>,
    pub encoder: blade::CommandEncoder,
    buffers: Vec<blade::Buffer>,
    textures: Vec<(blade::Texture, blade::TextureView)>,
}

// SAFETY: the encoder's pointers lead to its own mapped memory, and Vulkan lets a command pool move between threads.
unsafe impl Send for Gpu {}

impl Gpu {
    pub fn new(context: &Arc<blade::Context>) -> Self {
        let desc = blade::CommandEncoderDesc { name: "", buffer_count: 1, manual_barriers: false };
        Self {
            context: context.clone(),
            encoder: context.create_command_encoder(desc),
            buffers: vec![],
            textures: vec![],
        }
    }

    pub fn buffer(&mut self, size: usize, memory: blade::Memory) -> blade::Buffer {
        let buffer = self.context.create_buffer(blade::BufferDesc { name: "", size: size as u64, memory });
        self.buffers.push(buffer);
        buffer
    }

    pub fn upload_buffer(&mut self, words: &[u32]) -> blade::Buffer {
        let buffer = self.buffer(size_of_val(words), blade::Memory::Upload);
        write(buffer, words);
        buffer
    }

    /// The encoder must have been started.
    pub fn texture(
        &mut self,
        [width, height]: [u32; 2],
        format: blade::TextureFormat,
        usage: blade::TextureUsage,
    ) -> (blade::Texture, blade::TextureView) {
        let texture = self.context.create_texture(blade::TextureDesc {
            name: "",
            format,
            size: blade::Extent { width, height, depth: 1 },
            array_layer_count: 1,
            mip_level_count: 1,
            sample_count: 1,
            dimension: blade::TextureDimension::D2,
            usage: usage | blade::TextureUsage::COPY,
            external: None,
        });
        let (dimension, subresources) = (blade::ViewDimension::D2, &Default::default());
        let view = self
            .context
            .create_texture_view(texture, blade::TextureViewDesc { name: "", format, dimension, subresources });
        self.encoder.init_texture(texture);
        self.textures.push((texture, view));
        (texture, view)
    }

    /// Blade assigns bindings itself and has no immediates, so the shared source is adapted.
    pub fn shader(&self, source: &str) -> blade::Shader {
        let source = source
            .replace("@group(0) @binding(0) ", "")
            .replace("@group(0) @binding(1) ", "")
            .replace("var<immediate>", "var<uniform>");
        self.context.create_shader(blade::ShaderDesc { source: &source, naga_module: None })
    }

    pub fn submit(&mut self) -> blade::SyncPoint {
        self.context.submit(&mut self.encoder)
    }

    pub fn wait(&self, point: &blade::SyncPoint) -> Result {
        Ok(self.context.wait_for(point, !0).map(drop).map_err(|error| format!("{error:?}"))?)
    }

    pub fn submit_and_wait(&mut self) -> Result {
        let point = self.submit();
        self.wait(&point)
    }

    /// The GPU time of the last submit, which blade reads when the encoder starts again.
    pub fn gpu_nanoseconds(&mut self) -> Result<f64> {
        self.encoder.start();
        let time = self.encoder.timings().iter().map(|(_, time)| time.as_nanos() as f64).sum();
        self.submit_and_wait()?;
        Ok(time)
    }

    pub fn finish_frame(&mut self, clock: &mut Clock) -> Result {
        let point = self.submit();
        clock.wait(|| self.wait(&point))?;
        if clock.wants_gpu_time() {
            clock.gpu_time(self.gpu_nanoseconds()?);
        }
        Ok(())
    }

    /// The `count` words that `copy` puts in the buffer it is given.
    pub fn read(
        &mut self,
        count: usize,
        copy: impl FnOnce(&mut blade::TransferCommandEncoder, blade::Buffer),
    ) -> Result<Vec<u32>> {
        let (staging, mut words) = (self.buffer(count * 4, blade::Memory::Download), vec![0; count]);
        self.encoder.start();
        copy(&mut self.encoder.transfer(""), staging);
        self.submit_and_wait()?;
        read(staging, &mut words);
        Ok(words)
    }

    pub fn read_texture(&mut self, texture: blade::Texture, [width, height]: [u32; 2]) -> Result<Vec<u32>> {
        let size = blade::Extent { width, height, depth: 1 };
        self.read((width * height) as usize, |pass, to| {
            pass.copy_texture_to_buffer(texture.into(), to.into(), width * 4, size);
        })
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        self.context.destroy_command_encoder(&mut self.encoder);
        self.buffers.iter().for_each(|buffer| self.context.destroy_buffer(*buffer));
        for (texture, view) in &self.textures {
            self.context.destroy_texture_view(*view);
            self.context.destroy_texture(*texture);
        }
    }
}

pub fn write(buffer: blade::Buffer, words: &[u32]) {
    assert!(size_of_val(words) as u64 <= buffer.size());
    // SAFETY: the buffer is mapped and large enough, and callers write only while the GPU is idle.
    copy_in_parallel(unsafe { std::slice::from_raw_parts_mut(buffer.data().cast(), words.len()) }, words);
}

pub fn read(buffer: blade::Buffer, words: &mut [u32]) {
    assert!(size_of_val(words) as u64 <= buffer.size());
    // SAFETY: the buffer is mapped and large enough, and callers read only while the GPU is idle.
    copy_in_parallel(words, unsafe { std::slice::from_raw_parts(buffer.data().cast(), words.len()) });
}
