//! Uploads a frame's shapes, and draws them.

use std::ops::Range;
use std::sync::Arc;

use egui::epaint::Primitive;
use egui::{ClippedPrimitive, PaintCallbackInfo, TextureId, TextureOptions, TexturesDelta};
use halcyte::{
    Args, Blend, Buffer, BufferDesc, ColorTarget, Compare, Data, DepthStencil, Device, Encoder, Format, Rect,
    RenderPass, RenderPipeline, RenderPipelineDesc, Result, Sampler, Shader, Span, Texture2D, TextureView, Viewport,
};

use crate::textures::{self, Image, Textures};
use crate::{Callback, SHADER_SOURCE};

/// egui's own vertex changes its layout with a cargo feature.
#[derive(Clone, Copy, Debug, Data)]
#[repr(C)]
struct Vertex {
    position: [f32; 2],
    uv: [f32; 2],
    color: u32,
}

#[derive(Args)]
struct MeshArgs<'a> {
    vertices: Span<'a, Vertex>,
    texture: Texture2D<'a>,
    sampler: Sampler,
    size_in_points: [f32; 2],
    linear_texture: u32,
    linear_target: u32,
}

#[derive(Debug)]
enum Shape {
    Mesh { vertices: Range<usize>, indices: Range<u32>, image: Image },
    Callback(egui::Rect, Arc<Callback>),
}

/// The pass that a [`Renderer`] draws in.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RendererDesc<'a> {
    color: Format,
    depth: Option<Format>,
    samples: u32,
    shader: Option<&'a Shader>,
}

impl<'a> RendererDesc<'a> {
    /// One colour attachment. egui is designed to be blended as sRGB values, so it looks best in a format such as
    /// `Bgra8Unorm`. An sRGB or floating-point format is given linear values.
    pub fn new(color: Format) -> Self {
        Self { color, depth: None, samples: 1, shader: None }
    }

    /// The format of the depth attachment, which is neither tested nor written.
    #[must_use]
    pub fn depth(self, format: Format) -> Self {
        Self { depth: Some(format), ..self }
    }

    /// The number of samples in a pixel.
    #[must_use]
    pub fn samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// [`SHADER_SOURCE`], already compiled.
    #[must_use]
    pub fn shader(self, shader: &'a Shader) -> Self {
        Self { shader: Some(shader), ..self }
    }
}

/// Draws the output of one [`egui::Context`]: [`prepare`](Self::prepare) outside a pass, then [`draw`](Self::draw) in one.
#[derive(Debug)]
pub struct Renderer {
    device: Device,
    pipeline: RenderPipeline<MeshArgs<'static>>,
    linear_target: bool,
    textures: Textures,
    vertices: Growing<Vertex>,
    indices: Growing<u32>,
    /// Each with its clip rectangle.
    shapes: Vec<(egui::Rect, Shape)>,
    pixels_per_point: f32,
}

impl Renderer {
    /// A renderer for a pass with only a colour attachment, of this format. See [`RendererDesc::new`].
    ///
    /// # Errors
    ///
    /// Those of [`with_desc`](Self::with_desc).
    pub fn new(device: &Device, format: Format) -> Result<Self> {
        Self::with_desc(device, &RendererDesc::new(format))
    }

    /// A renderer for the pass that `desc` describes. It blocks while its pipeline compiles.
    ///
    /// # Errors
    ///
    /// If there is neither a shader compiler nor a [compiled shader](RendererDesc::shader), or the device cannot draw
    /// to these formats.
    pub fn with_desc(device: &Device, desc: &RendererDesc<'_>) -> Result<Self> {
        let shader = desc.shader.cloned().map_or_else(|| device.compile_shader("egui.slang", SHADER_SOURCE), Ok)?;
        let target = ColorTarget::new(desc.color).blend(Blend::PREMULTIPLIED_ALPHA);
        let mut pipeline = RenderPipelineDesc::new(&shader, "vertex", "fragment").label("egui").color(target);
        if let Some(format) = desc.depth {
            pipeline = pipeline.depth_stencil(DepthStencil::new(format).compare(Compare::Always).write(false));
        }
        Ok(Self {
            device: device.clone(),
            pipeline: device.create_render_pipeline::<MeshArgs>(&pipeline.samples(desc.samples))?,
            linear_target: is_linear(desc.color),
            textures: Textures::default(),
            vertices: Growing::new(device, "egui vertices")?,
            indices: Growing::new(device, "egui indices")?,
            shapes: Vec::new(),
            pixels_per_point: 1.0,
        })
    }

    /// Lets egui show a 2D texture, whose alpha is premultiplied. It is kept alive until it is unregistered.
    ///
    /// # Errors
    ///
    /// If the device has no sampler left.
    pub fn register_texture(&mut self, view: &TextureView, options: TextureOptions) -> Result<TextureId> {
        Ok(self.textures.register(Image { view: view.clone(), sampler: textures::sampler(&self.device, options)? }))
    }

    /// Forgets a texture from [`register_texture`](Self::register_texture).
    pub fn unregister_texture(&mut self, id: TextureId) {
        self.textures.images.remove(&id);
    }

    /// Uploads a frame. Call it for every frame that egui makes, drawn or not, and submit the encoder: egui sends each
    /// change to a texture only once.
    ///
    /// # Errors
    ///
    /// If memory runs out, or an image is past the device's limits.
    pub fn prepare(
        &mut self,
        encoder: &mut Encoder,
        textures: &TexturesDelta,
        primitives: &[ClippedPrimitive],
        pixels_per_point: f32,
    ) -> Result<()> {
        self.shapes.clear();
        self.vertices.host.clear();
        self.indices.host.clear();
        self.pixels_per_point = pixels_per_point;
        textures.set.iter().try_for_each(|(id, delta)| self.textures.update(encoder, *id, delta))?;
        for clipped in primitives {
            match self.shape(&clipped.primitive) {
                Some(shape) => self.shapes.push((clipped.clip_rect, shape)),
                None => {
                    log::warn!("an egui shape is left out: its texture is unknown, or its callback is no `Callback`")
                }
            }
        }
        // The shapes hold on to what this frame still needs.
        textures.free.iter().for_each(|id| self.unregister_texture(*id));
        self.vertices.upload(encoder).and_then(|()| self.indices.upload(encoder)).inspect_err(|_| self.shapes.clear())
    }

    fn shape(&mut self, primitive: &Primitive) -> Option<Shape> {
        Some(match primitive {
            Primitive::Callback(paint) => Shape::Callback(paint.rect, paint.callback.clone().downcast().ok()?),
            Primitive::Mesh(mesh) => {
                let image = self.textures.images.get(&mesh.texture_id)?.clone();
                let vertices = self.vertices.extend(mesh.vertices.iter().map(|vertex| Vertex {
                    position: vertex.pos.into(),
                    uv: vertex.uv.into(),
                    color: u32::from_le_bytes(vertex.color.to_array()),
                }));
                let indices = self.indices.extend(mesh.indices.iter().copied());
                Shape::Mesh { vertices, indices: indices.start as u32..indices.end as u32, image }
            }
        })
    }

    /// Draws the frame that was last prepared. It leaves the viewport and the scissor as the whole of the pass.
    ///
    /// # Errors
    ///
    /// If the pass is not the one that the renderer was made for, a registered view is not 2D and sampled, or a paint
    /// callback fails.
    pub fn draw(&self, pass: &mut RenderPass<'_>) -> Result<()> {
        let ([width, height], pixels_per_point) = (pass.size(), self.pixels_per_point);
        let whole = Viewport::new(0.0, 0.0, width as f32, height as f32);
        pass.set_viewport(whole)?;
        for &(clip_rect, ref shape) in &self.shapes {
            let pixels = clip_rect * pixels_per_point;
            let [left, right] = [pixels.left(), pixels.right()].map(|x| (x.round() as u32).min(width));
            let [top, bottom] = [pixels.top(), pixels.bottom()].map(|y| (y.round() as u32).min(height));
            if left >= right || top >= bottom {
                continue;
            }
            pass.set_scissor(Rect::new(left, top, right - left, bottom - top))?;
            match shape {
                Shape::Mesh { vertices, indices, image } => {
                    let args = MeshArgs {
                        vertices: self.vertices.buffer.slice(vertices.clone())?,
                        texture: image.view.sampled(),
                        sampler: image.sampler,
                        size_in_points: [whole.width, whole.height].map(|pixels| pixels / pixels_per_point),
                        linear_texture: is_linear(image.view.format()).into(),
                        linear_target: self.linear_target.into(),
                    };
                    pass.draw_indexed(&self.pipeline, &args, self.indices.buffer.span(), indices.clone())?;
                }
                &Shape::Callback(viewport, ref callback) if viewport.is_positive() => {
                    let area = viewport * pixels_per_point;
                    pass.set_viewport(Viewport::new(area.left(), area.top(), area.width(), area.height()))?;
                    callback.0(
                        pass,
                        &PaintCallbackInfo { viewport, clip_rect, pixels_per_point, screen_size_px: [width, height] },
                    )?;
                    pass.set_viewport(whole)?;
                }
                Shape::Callback(..) => {}
            }
        }
        pass.set_scissor(Rect::new(0, 0, width, height))
    }
}

/// Whether shaders see linear light in this format. Other formats are taken to hold sRGB values.
fn is_linear(format: Format) -> bool {
    format.is_srgb() || matches!(format, Format::Rgba16Float | Format::Rgba32Float | Format::Rg11b10Ufloat)
}

/// A buffer that is refilled each frame, and grows to fit.
#[derive(Debug)]
struct Growing<T: Data> {
    host: Vec<T>,
    buffer: Buffer<T>,
}

impl<T: Data> Growing<T> {
    fn new(device: &Device, label: &str) -> Result<Self> {
        Ok(Self { host: Vec::new(), buffer: device.create_buffer(&BufferDesc::new(label), 0)? })
    }

    fn extend(&mut self, items: impl Iterator<Item = T>) -> Range<usize> {
        let start = self.host.len();
        self.host.extend(items);
        start..self.host.len()
    }

    fn upload(&mut self, encoder: &mut Encoder) -> Result<()> {
        if self.buffer.len() < self.host.len() {
            let desc = BufferDesc::new(self.buffer.untyped().label());
            self.buffer = encoder.device().create_buffer(&desc, self.host.len().next_power_of_two())?;
        }
        encoder.write(self.buffer.slice_mut(..self.host.len())?, &self.host)
    }
}
