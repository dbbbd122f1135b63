//! Presenting to a `CAMetalLayer`.
//!
//! A layer lends one drawable at a time and promises nothing about which, so a swapchain here has a single texture
//! that stands for the current one. Shaders need a handle that lasts, so a swapchain that they read or write
//! has a real texture instead, which is copied to the drawable.

use std::sync::{Arc, Mutex};

use halcyte_hal::extension::{self, *};
use halcyte_hal::*;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;
use objc2_core_foundation::CGSize;
use objc2_core_graphics::*;
use objc2_metal::MTLTexture as _;
use objc2_quartz_core::{CAMetalDrawable, CAMetalLayer, CATransaction};

use crate::device::{Device, Id, Record, Shared, lock};
use crate::resource::{Backing, Texture};
use crate::{CommandList, conv};

// SAFETY: a frame is shown by a command buffer that follows all earlier ones of the main queue.
unsafe impl Presentation for Device {
    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn extension::Surface>> {
        self.0.check()?;
        let layer = match window {
            // SAFETY: the contract makes it a live `CAMetalLayer`.
            Window::MetalLayer { layer } => unsafe { Retained::retain(layer.cast().as_ptr()) },
            Window::Headless => None,
            _ => return Err(Error::Unsupported("on Metal, a window other than a CAMetalLayer".into())),
        };
        Ok(Box::new(Surface { device: self.0.clone(), layer, chain: None, drawable: None }))
    }
}

struct Surface {
    device: Arc<Shared>,
    layer: Option<Retained<CAMetalLayer>>,
    chain: Option<Chain>,
    drawable: Option<Id<dyn CAMetalDrawable>>,
}

// SAFETY: Core Animation lets any thread change a layer inside a transaction, and ask it for drawables.
unsafe impl Send for Surface {}

struct Chain {
    size: [u32; 2],
    /// Stands for the current drawable.
    proxy: TextureId,
    /// What the user draws to, if not the drawable.
    real: Option<TextureId>,
    /// What runs before a frame is shown: the copy from `real`, or nothing.
    finish: CommandList,
}

impl Surface {
    fn hold(&mut self, drawable: Option<Id<dyn CAMetalDrawable>>) {
        // SAFETY: the chain owns the record.
        let proxy = self.chain.as_ref().map(|chain| unsafe { Texture::get(chain.proxy.0) });
        if let Some(Texture { backing: Backing::Drawable(current), .. }) = proxy {
            *lock(current) = drawable.as_ref().map(|drawable| drawable.texture());
        }
        self.drawable = drawable;
    }

    /// A copy to a drawable may still run, but its command buffer holds both textures.
    fn drop_chain(&mut self) {
        self.hold(None);
        for texture in self.chain.take().into_iter().flat_map(|chain| [Some(chain.proxy), chain.real]).flatten() {
            // SAFETY: the chain owned the record, and the contract has ended every other use of it.
            unsafe { Texture::take(texture.0) }.destroy(&self.device);
        }
    }

    fn configure_layer(&self, layer: &CAMetalLayer, config: &SurfaceConfig) -> Result<()> {
        // SAFETY: the framework's constants are never written.
        let (space, is_extended) = unsafe {
            match config.color_space {
                ColorSpace::DisplayP3 => (kCGColorSpaceDisplayP3, false),
                ColorSpace::ExtendedSrgbLinear => (kCGColorSpaceExtendedLinearSRGB, true),
                ColorSpace::Hdr10 => (kCGColorSpaceITUR_2100_PQ, true),
                _ => (kCGColorSpaceSRGB, false),
            }
        };
        let format = conv::pixel_format(config.format)?;
        let [width, height] = config.size.map(f64::from);

        // A thread with no run loop never commits Core Animation's implicit transaction.
        CATransaction::begin();
        CATransaction::setDisableActions(true);
        layer.setDevice(Some(self.device.raw()));
        layer.setPixelFormat(format);
        layer.setColorspace(CGColorSpace::with_name(Some(space)).as_deref());
        layer.setOpaque(true);
        // Copies are offered, and need this.
        layer.setFramebufferOnly(false);
        layer.setDrawableSize(CGSize { width, height });
        // Any other count throws an exception.
        layer.setMaximumDrawableCount(config.images.clamp(2, 3) as usize);
        layer.setAllowsNextDrawableTimeout(true);
        if HAS_EXTENDED_RANGE {
            layer.setWantsExtendedDynamicRangeContent(is_extended);
        }
        if IS_MACOS {
            layer.setDisplaySyncEnabled(config.present_mode != PresentMode::Immediate);
        }
        CATransaction::commit();
        Ok(())
    }
}

const HAS_EXTENDED_RANGE: bool = cfg!(not(target_os = "tvos"));
/// Only its layers can tear, or are sure to take 10-bit colour.
const IS_MACOS: bool = cfg!(target_os = "macos");

impl Drop for Surface {
    fn drop(&mut self) {
        autoreleasepool(|_| self.drop_chain());
    }
}

// SAFETY: the textures live until the next `configure` or the drop, and a submit holds the drawable's that it uses.
unsafe impl extension::Surface for Surface {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        self.device.check()?;
        let mut offer = SurfaceCapabilities::default();
        for space in [ColorSpace::Srgb, ColorSpace::DisplayP3] {
            offer.formats.extend([(Format::Bgra8UnormSrgb, space), (Format::Bgra8Unorm, space)]);
            offer.formats.extend(IS_MACOS.then_some((Format::Rgb10a2Unorm, space)));
        }
        if HAS_EXTENDED_RANGE {
            offer.formats.push((Format::Rgba16Float, ColorSpace::ExtendedSrgbLinear));
            offer.formats.extend(IS_MACOS.then_some((Format::Rgb10a2Unorm, ColorSpace::Hdr10)));
        }
        offer.present_modes.push(PresentMode::Fifo);
        offer.present_modes.extend(IS_MACOS.then_some(PresentMode::Immediate));
        offer.usage = TextureUsage::all();
        offer.copy = true;
        Ok(offer)
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        autoreleasepool(|_| {
            self.drop_chain();
            self.device.check()?;
            let size = config.size.map(|side| side.min(self.device.adapter.info.limits.max_texture_size));
            if let Some(layer) = &self.layer {
                let mut config = *config;
                config.size = size;
                self.configure_layer(layer, &config)?;
            }

            let needs_real = self.layer.is_none() || !TextureUsage::ATTACHMENT.contains(config.usage);
            let usage = config.usage | TextureUsage::ATTACHMENT;
            let desc = TextureDesc::new(config.format, size[0], size[1]).usage(usage).label("surface");
            // SAFETY: the format and the usage are among the capabilities, and the size is within the limit.
            let real = needs_real.then(|| unsafe { Texture::new(&self.device, &desc) }).transpose()?;
            let real = real.map(|texture| TextureId(texture.into_id()));
            let proxy = Texture { format: config.format, backing: Backing::Drawable(Mutex::new(None)) };
            let proxy = TextureId(proxy.into_id());

            let mut finish = CommandList::new();
            if let Some(real) = real {
                let all = |texture| TextureRegion::new(texture, [size[0], size[1], 1]);
                finish.recording.push(stream::Command::CopyTexture { source: all(real), target: all(proxy) });
            }
            self.chain = Some(Chain { size, proxy, real, finish });
            Ok(Some(Swapchain::new(size, vec![real.unwrap_or(proxy)])))
        })
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        self.device.check()?;
        // A drawable left in an outer pool would stay out of use until that drains.
        autoreleasepool(|_| {
            let Some(chain) = &self.chain else { return Ok(Acquired::Outdated) };
            let Some(layer) = &self.layer else { return Ok(Acquired::Frame(0)) };
            let Some(drawable) = layer.nextDrawable() else { return Ok(Acquired::Timeout) };
            // A view that owns the layer may have resized it.
            let texture = drawable.texture();
            if [texture.width(), texture.height()] != chain.size.map(|side| side as usize) {
                return Ok(Acquired::Outdated);
            }
            self.hold(Some(drawable));
            Ok(Acquired::Frame(0))
        })
    }

    unsafe fn present(&mut self) -> Result<()> {
        autoreleasepool(|_| {
            let mut result = self.device.check();
            if let (Ok(()), Some(chain), Some(drawable)) = (&result, &self.chain, &self.drawable) {
                let (timeline, drawable) = (self.device.timeline(Queue::Main), ProtocolObject::from_ref(&**drawable));
                // SAFETY: the list names only the chain's own textures.
                result = unsafe { timeline.submit(&self.device, [&chain.finish], &[], Some(drawable)) }.map(drop);
            }
            self.hold(None);
            result
        })
    }
}
