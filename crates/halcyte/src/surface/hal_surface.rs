//! The backend's surface, with 8-bit formats added where the window has none, as on a 30-bit X11 desktop.
//!
//! Most programs need a format that applies the sRGB curve, and no 10-bit one does. So they draw to a texture that
//! stands in for the swapchain's images, and presenting blits it to the one that was acquired.

use std::fmt;

use crate::args::as_bytes;
use crate::encoder::Mode;
use crate::hal::extension::{Acquired, Presentation, Surface, SurfaceConfig, Swapchain, Window};
use crate::hal::{self, Access, Barrier, Load, State, Subresources, TextureId, TextureTransition, ViewId};
use crate::{
    ColorSpace, Device, Draw, Encoder, Error, Filter, Format, Queue, Result, SurfaceCapabilities, TextureDesc,
    TextureUsage, TextureView, ViewDesc,
};

const ADDED: [Format; 2] = [Format::Bgra8UnormSrgb, Format::Bgra8Unorm];

/// The format to blit to, if the window has no 8-bit one.
fn deep_format(offered: &SurfaceCapabilities) -> Option<Format> {
    let has = |format: &Format| offered.formats.contains(&(*format, ColorSpace::Srgb));
    let shallow = ADDED.iter().chain(&[Format::Rgba8UnormSrgb, Format::Rgba8Unorm]).any(has);
    [Format::Bgr10a2Unorm, Format::Rgb10a2Unorm].into_iter().find(has).filter(|_| !shallow)
}

fn transition(texture: TextureId, before: State, after: State) -> TextureTransition {
    TextureTransition::new(texture, Subresources::new(0..1, 0..1), before, after)
}

fn backend_error(error: Error) -> hal::Error {
    match error {
        Error::DeviceLost(details) => hal::Error::DeviceLost(details.reason),
        Error::OutOfMemory(_) => hal::Error::OutOfMemory,
        other => hal::Error::Native(other.to_string()),
    }
}

struct StandIn {
    /// Reads its texels as they are stored, with no curve.
    source: TextureView,
    format: Format,
    images: Vec<(TextureId, ViewId)>,
    acquired: usize,
    device: Device,
}

impl StandIn {
    fn new(device: &Device, config: &SurfaceConfig, format: Format, swapchain: &Swapchain) -> Result<Self> {
        let mut desc = TextureDesc::d2(config.format, swapchain.size[0], swapchain.size[1]).view_formats(&ADDED);
        desc.usage = config.usage | TextureUsage::ATTACHMENT | TextureUsage::SAMPLED;
        let source = device.create_texture(&desc.label("frame"))?.view(&ViewDesc::default().format(ADDED[1]))?;
        let mut this = Self { source, format, images: Vec::new(), acquired: 0, device: device.clone() };
        for &image in &swapchain.textures {
            let desc = hal::ViewDesc::new(image, format).usage(TextureUsage::ATTACHMENT);
            // SAFETY: the image is an attachment of that format, and `drop` destroys the view before its swapchain.
            let view = unsafe { device.hal().create_view(&desc) };
            this.images.push((image, view.map_err(|error| device.core.fail(super::NAME, error))?.id));
        }
        Ok(this)
    }

    /// Submits the blit, which leaves the acquired image ready to be shown.
    fn blit(&self) -> Result<()> {
        let (core, (image, view), [width, height, _]) =
            (&self.device.core, self.images[self.acquired], self.source.size());
        let (pipeline, args) = core.blit(&self.source, self.format, super::NAME, Filter::Nearest)?;
        let mut encoder = Encoder::new(core, Queue::Main, Mode::Internal)?;
        let (list, colors) = (encoder.recorder.list(), [hal::ColorAttachment::new(view, Load::Clear([0.0; 4]))]);
        let (before, after) = (
            [transition(image, State::Undefined, State::Attachment)],
            [transition(image, State::Attachment, State::Present)],
        );
        // SAFETY: the image was just acquired, the source is at rest, and the pipeline draws to this format.
        unsafe {
            list.barrier(&Barrier::new(Access::empty(), Access::COLOR).textures(&before));
            list.begin_render_pass(&hal::RenderPassDesc::new([width, height], &colors));
            list.draw(pipeline, as_bytes(&args), Draw::new(0..3, 0..1));
            list.end_render_pass();
            list.barrier(&Barrier::new(Access::COLOR, Access::COLOR).textures(&after));
        }
        encoder.submit().map(drop)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        // This fails only if the device is lost, and then nothing runs.
        let _ = self.device.core.wait_for_queue(Queue::Main);
        // SAFETY: only the blits used them.
        self.images.iter().for_each(|&(_, view)| unsafe { self.device.hal().destroy_view(view) });
    }
}

/// A [surface of the backend](Surface) that has an 8-bit sRGB format on any desktop.
///
/// It differs in the states of its frames, which [`starts_undefined`](Self::starts_undefined) and
/// [`last_transition`](Self::last_transition) give.
pub struct HalSurface {
    stand_in: Option<StandIn>,
    raw: Box<dyn Surface>,
    device: Device,
}

impl Device {
    /// Creates a surface for a [frontend](crate::frontend).
    ///
    /// # Errors
    ///
    /// [`hal::Error::Unsupported`] if the backend cannot present to the window.
    ///
    /// # Safety
    ///
    /// As for [`Presentation::create_surface`].
    pub unsafe fn hal_surface(&self, window: Window) -> hal::Result<HalSurface> {
        let presentation = self.hal().extension::<dyn Presentation>();
        let presentation = presentation.ok_or_else(|| hal::Error::Unsupported("presentation".into()))?;
        // SAFETY: passed on to the caller. The result keeps the device alive.
        Ok(HalSurface { stand_in: None, raw: unsafe { presentation.create_surface(window) }?, device: self.clone() })
    }
}

impl HalSurface {
    /// Whether a frame is acquired in [`State::Undefined`]. If not, it is at rest, and holds the last frame.
    pub fn starts_undefined(&self) -> bool {
        self.stand_in.is_none()
    }

    /// What makes a frame that is at rest ready to be presented, if it needs anything.
    pub fn last_transition(&self, frame: TextureId) -> Option<TextureTransition> {
        self.stand_in.is_none().then(|| transition(frame, State::Read, State::Present))
    }

    /// As [`Surface::capabilities`].
    pub fn capabilities(&self) -> hal::Result<SurfaceCapabilities> {
        let mut offered = self.raw.capabilities()?;
        if deep_format(&offered).is_some() {
            offered.formats.splice(..0, ADDED.map(|format| (format, ColorSpace::Srgb)));
        }
        Ok(offered)
    }

    /// As [`Surface::configure`].
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn configure(&mut self, config: &SurfaceConfig) -> hal::Result<Option<Swapchain>> {
        self.stand_in = None;
        let added = config.color_space == ColorSpace::Srgb && ADDED.contains(&config.format);
        let deep = if added { deep_format(&self.raw.capabilities()?) } else { None };
        let mut native = *config;
        if let Some(format) = deep {
            (native.format, native.usage) = (format, TextureUsage::ATTACHMENT);
        }
        // SAFETY: the window offers that, and our own views of the old images have just gone.
        let swapchain = unsafe { self.raw.configure(&native) }?;
        let (Some(format), Some(native)) = (deep, &swapchain) else { return Ok(swapchain) };
        let stand_in = self.stand_in.insert(StandIn::new(&self.device, config, format, native).map_err(backend_error)?);
        Ok(Some(Swapchain::new(native.size, vec![stand_in.source.texture().hal()])))
    }

    /// As [`Surface::acquire`].
    ///
    /// # Safety
    ///
    /// As there.
    pub unsafe fn acquire(&mut self) -> hal::Result<Acquired> {
        // SAFETY: passed on to the caller.
        Ok(match (unsafe { self.raw.acquire() }?, &mut self.stand_in) {
            (Acquired::Frame(index), Some(stand_in)) => {
                stand_in.acquired = index;
                Acquired::Frame(0)
            }
            (acquired, _) => acquired,
        })
    }

    /// As [`Surface::present`].
    ///
    /// # Safety
    ///
    /// A frame is acquired, and submitted work has made its [last transition](Self::last_transition).
    pub unsafe fn present(&mut self) -> hal::Result<()> {
        self.stand_in.as_ref().map_or(Ok(()), StandIn::blit).map_err(backend_error)?;
        // SAFETY: the caller or the blit has made the image ready.
        unsafe { self.raw.present() }
    }
}

impl fmt::Debug for HalSurface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HalSurface").finish_non_exhaustive()
    }
}
