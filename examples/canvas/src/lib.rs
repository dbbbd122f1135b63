//! An immediate-mode 2D frontend on `halcyte-hal` alone. `cargo run -p canvas --example clock` draws with it.
//!
//! It has no handles and tracks nothing. Every frame has the same commands, so its barriers are written out by hand,
//! and a frame waits for the GPU before it returns, so nothing is ever in flight when it is changed or destroyed.

mod painter;

use halcyte_hal::*;
pub use painter::{Color, Painter};

/// The Slang source of `vertexMain` and `fragmentMain`.
pub const SHADER: &str = include_str!("canvas.slang");

const FORMAT: Format = Format::Rgba8Unorm;

/// A picture that is drawn anew each frame.
pub struct Canvas {
    size: [u32; 2],
    pitch: u32,
    texture: TextureId,
    view: ViewId,
    pipeline: PipelineId,
    readback: Buffer,
    /// The buffer of shapes, and its size.
    shapes: (Buffer, u64),
    state: State,
    painter: Painter,
    // Fields drop in order, and the list must go before its device.
    list: Box<dyn CommandList>,
    owner: Owner,
}

/// A device, and what to destroy before it, even if only some of a canvas could be made.
struct Owner {
    device: Box<dyn Device>,
    buffers: Vec<BufferId>,
    texture: Option<TextureId>,
    view: Option<ViewId>,
    pipeline: Option<PipelineId>,
}

impl Owner {
    fn buffer(&mut self, size: u64, memory: Memory) -> Result<Buffer> {
        if size > self.device.info().limits.max_buffer_size {
            return Err(Error::OutOfMemory);
        }
        // SAFETY: the size is within the limit, and rounded up.
        let buffer = unsafe { self.device.create_buffer(&BufferDesc::new(size.next_multiple_of(16)).memory(memory)) }?;
        self.buffers.push(buffer.id);
        Ok(buffer)
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        // SAFETY: each frame has waited for its work, and the view goes before its texture.
        unsafe {
            self.buffers.iter().for_each(|&buffer| self.device.destroy_buffer(buffer));
            self.pipeline.into_iter().for_each(|pipeline| self.device.destroy_pipeline(pipeline));
            self.view.into_iter().for_each(|view| self.device.destroy_view(view));
            self.texture.into_iter().for_each(|texture| self.device.destroy_texture(texture));
        }
    }
}

fn mapped(buffer: &Buffer) -> *mut u8 {
    buffer.mapped.expect("upload and readback buffers are mapped").as_ptr()
}

impl Canvas {
    /// A canvas of this many pixels.
    ///
    /// # Safety
    ///
    /// The code is that of [`SHADER`]'s two entry points, in the device's format.
    pub unsafe fn new(
        device: Box<dyn Device>,
        size: [u32; 2],
        [vertex, fragment]: [ShaderCode<'_>; 2],
    ) -> Result<Self> {
        let (limits, [width, height]) = (&device.info().limits, size);
        if !size.iter().all(|side| (1..=limits.max_texture_size).contains(side)) || !device.format_support(FORMAT).blend
        {
            return Err(Error::Unsupported(format!("a canvas of {width}×{height}")));
        }
        let pitch = (4 * width).next_multiple_of(limits.copy_row_alignment);
        let mut owner = Owner { device, buffers: Vec::new(), texture: None, view: None, pipeline: None };
        let readback = owner.buffer(u64::from(pitch) * u64::from(height), Memory::Readback)?;
        let shapes = (owner.buffer(1024, Memory::Upload)?, 1024);

        let desc = TextureDesc::new(FORMAT, width, height).usage(TextureUsage::ATTACHMENT).label("canvas");
        let strip = Primitive::default().topology(Topology::TriangleStrip);
        let state = RenderState::default().color(ColorTarget::new(FORMAT).blend(Blend::ALPHA)).primitive(strip);
        let device = &owner.device;
        // SAFETY: the size and the format were checked above, and the caller vouches for the code.
        unsafe {
            let texture = *owner.texture.insert(device.create_texture(&desc)?);
            let view = *owner.view.insert(device.create_view(&ViewDesc::new(texture, FORMAT).usage(desc.usage))?.id);
            let mut pipelines =
                device.create_render_pipelines(&[RenderPipelineDesc::new(vertex, Some(fragment), &state)]);
            let pipeline = *owner.pipeline.insert(pipelines.remove(0)?);
            let (list, painter) = (device.create_command_list(Queue::Main)?, Painter::default());
            Ok(Self {
                size,
                pitch,
                texture,
                view,
                pipeline,
                readback,
                shapes,
                state: State::Undefined,
                painter,
                list,
                owner,
            })
        }
    }

    /// Clears the canvas, draws what `paint` asks for, and returns the rows of RGBA bytes.
    pub fn frame(&mut self, background: Color, paint: impl FnOnce(&mut Painter)) -> Result<Vec<u8>> {
        self.painter.shapes.clear();
        paint(&mut self.painter);
        self.upload()?;
        let commands = self.record(background)?;
        let (device, [width, height]) = (&self.owner.device, self.size);
        let size = self.pitch as usize * height as usize;
        // SAFETY: the list is ended, and the readback buffer is read only after the wait.
        let padded = unsafe {
            let value = device.submit(Queue::Main, &Submission::new(&[commands]))?;
            self.state = State::Read;
            // Only a loss ends the work without its value being reached.
            loop {
                match device.wait(Queue::Main, value, None) {
                    Ok(true) => break,
                    Err(error @ Error::DeviceLost(_)) => return Err(error),
                    _ => std::thread::yield_now(),
                }
            }
            device.invalidate(self.readback.id, 0..size as u64)?;
            std::slice::from_raw_parts(mapped(&self.readback), size)
        };
        Ok(padded.chunks(self.pitch as usize).flat_map(|row| &row[..4 * width as usize]).copied().collect())
    }

    fn upload(&mut self) -> Result<()> {
        let shapes = self.painter.shapes.as_slice();
        let size = size_of_val(shapes) as u64;
        if size > self.shapes.1 {
            // The old buffers stay until the canvas goes. Sizes double, so together they are smaller than this one.
            self.shapes = (self.owner.buffer(size.next_power_of_two(), Memory::Upload)?, size.next_power_of_two());
        }
        // SAFETY: the buffer is large enough, and the last frame is done with it.
        unsafe {
            mapped(&self.shapes.0).copy_from(shapes.as_ptr().cast(), size as usize);
            self.owner.device.flush(self.shapes.0.id, 0..size.max(1))
        }
    }

    fn record(&mut self, background: Color) -> Result<CommandsId> {
        let ([width, height], count) = (self.size, self.painter.shapes.len() as u32);
        // `Args`: a span, which is an address, a length and a zero, and then the size.
        let address = self.shapes.0.read_address;
        let words =
            [address as u32, (address >> 32) as u32, count, 0, (width as f32).to_bits(), (height as f32).to_bits()];
        let args = words.map(u32::to_le_bytes);

        let change =
            |before, after| [TextureTransition::new(self.texture, Subresources::new(0..1, 0..1), before, after)];
        let colors = [ColorAttachment::new(self.view, Load::Clear(background.map(f64::from)))];
        let region = TextureRegion::new(self.texture, [width, height, 1]);
        let (list, copy) = (&mut self.list, Access::COPY_READ | Access::COPY_WRITE);
        // SAFETY: the last frame is done. Each barrier gives the texture the state that the next command needs, and the
        // last one puts it to rest and shows the host the copy.
        unsafe {
            list.begin(&ListDesc::default())?;
            list.barrier(
                &Barrier::new(Access::empty(), Access::COLOR).textures(&change(self.state, State::Attachment)),
            );
            list.begin_render_pass(&RenderPassDesc::new(self.size, &colors));
            if count > 0 {
                list.draw(self.pipeline, args.as_flattened(), Draw::new(0..4, 0..count));
            }
            list.end_render_pass();
            list.barrier(&Barrier::new(Access::COLOR, copy).textures(&change(State::Attachment, State::CopySource)));
            list.copy_texture_to_buffer(&BufferTextureCopy::new(self.readback.id, 0, self.pitch, region));
            list.barrier(
                &Barrier::new(copy, Access::ANY | Access::HOST_READ).textures(&change(State::CopySource, State::Read)),
            );
            list.end()
        }
    }
}
