//! Flip-model swapchains.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::sync::Arc;

use halcyte_hal::extension::{self, *};
use halcyte_hal::{Format, Queue, Result, TextureDesc, TextureId, TextureUsage};
use windows::Win32::Foundation::{HANDLE, WAIT_TIMEOUT};
use windows::Win32::Graphics::Gdi::{MONITOR_DEFAULTTONEAREST, MonitorFromWindow};
use windows::Win32::Graphics::{Direct3D12::*, Dxgi::Common::*, Dxgi::*};
use windows::Win32::System::Threading::WaitForSingleObject;
use windows::core::{BOOL, Interface};

use crate::conv;
use crate::device::{Check, Shared};
use crate::resource::{Record, Texture};
use crate::window::Window;

// SAFETY: the surface keeps the device's parts alive, and presents on its main queue.
unsafe impl Presentation for crate::Device {
    unsafe fn create_surface(&self, window: extension::Window) -> Result<Box<dyn extension::Surface>> {
        let mut tearing = BOOL(0);
        // SAFETY: the feature's answer is one `BOOL`. A DXGI that is too old to know it leaves that false.
        let _ = self.0.factory.cast::<IDXGIFactory5>().and_then(|factory| unsafe {
            factory.CheckFeatureSupport(
                DXGI_FEATURE_PRESENT_ALLOW_TEARING,
                (&raw mut tearing).cast(),
                size_of::<BOOL>() as u32,
            )
        });
        let (window, shared) = (Window::new(window)?, self.0.clone());
        Ok(Box::new(Surface { chain: None, textures: Vec::new(), tearing: tearing.as_bool(), window, shared }))
    }
}

struct Surface {
    chain: Option<Chain>,
    textures: Vec<TextureId>,
    tearing: bool,
    window: Window,
    shared: Arc<Shared>,
}

struct Chain {
    raw: IDXGISwapChain3,
    /// Signalled when the queue of presents has room.
    room: OwnedHandle,
    /// Whether room was waited for and no present has used it yet.
    has_room: bool,
    config: SurfaceConfig,
}

impl Surface {
    /// DXGI resizes or replaces a swapchain only when no buffer of it is held or in use.
    fn release_textures(&mut self) -> Result<()> {
        let drained = if self.textures.is_empty() { Ok(()) } else { self.shared.queue(Queue::Main).drain() };
        // SAFETY: the ids were made here, and the caller no longer uses them.
        self.textures.drain(..).for_each(|id| drop(unsafe { Texture::take(id) }));
        drained
    }

    /// Whether the display that shows the window is in high dynamic range.
    fn is_hdr(&self) -> bool {
        // SAFETY: each call only reads, and an index past the end is an error. The display may hang on any adapter.
        unsafe {
            let monitor = MonitorFromWindow(self.window.hwnd(), MONITOR_DEFAULTTONEAREST);
            // A factory describes the displays as they were when it was made.
            let fresh = (!self.shared.factory.IsCurrent().as_bool()).then(|| CreateDXGIFactory1().ok()).flatten();
            let factory: &IDXGIFactory4 = fresh.as_ref().unwrap_or(&self.shared.factory);
            (0..)
                .map_while(|index| factory.EnumAdapters1(index).ok())
                .flat_map(|adapter| (0..).map_while(move |index| adapter.EnumOutputs(index).ok()))
                .filter_map(|output| output.cast::<IDXGIOutput6>().ok()?.GetDesc1().ok())
                .any(|output| output.Monitor == monitor && output.ColorSpace == conv::color_space(ColorSpace::Hdr10))
        }
    }

    unsafe fn build(&mut self, old: Option<Chain>, config: SurfaceConfig) -> windows::core::Result<Chain> {
        let [width, height] = config.size;
        // A flip-model buffer cannot be sRGB, but its views can.
        let format = conv::typed(match config.format {
            Format::Bgra8UnormSrgb => Format::Bgra8Unorm,
            Format::Rgba8UnormSrgb => Format::Rgba8Unorm,
            other => other,
        });
        let mut flags = DXGI_SWAP_CHAIN_FLAG_FRAME_LATENCY_WAITABLE_OBJECT;
        if self.tearing {
            flags |= DXGI_SWAP_CHAIN_FLAG_ALLOW_TEARING;
        }
        // SAFETY: the configuration is among the capabilities, no buffer of an old swapchain is held, and the handle
        // that a new one gives is the caller's to close.
        unsafe {
            let chain = if let Some(old) = old {
                old.raw.ResizeBuffers(config.images, width, height, format, flags)?;
                Chain { config, ..old }
            } else {
                let desc = DXGI_SWAP_CHAIN_DESC1 {
                    Width: width,
                    Height: height,
                    Format: format,
                    SampleDesc: DXGI_SAMPLE_DESC { Count: 1, Quality: 0 },
                    BufferUsage: DXGI_USAGE_RENDER_TARGET_OUTPUT | DXGI_USAGE_SHADER_INPUT,
                    BufferCount: config.images,
                    SwapEffect: DXGI_SWAP_EFFECT_FLIP_DISCARD,
                    AlphaMode: DXGI_ALPHA_MODE_IGNORE,
                    Flags: flags.0 as u32,
                    ..Default::default()
                };
                let (factory, queue, hwnd) =
                    (&self.shared.factory, &self.shared.queue(Queue::Main).raw, self.window.hwnd());
                let raw: IDXGISwapChain3 = factory.CreateSwapChainForHwnd(queue, hwnd, &desc, None, None)?.cast()?;
                // Full screen is the window's business, so DXGI must not act on Alt+Enter.
                let _ = factory.MakeWindowAssociation(hwnd, DXGI_MWA_NO_WINDOW_CHANGES | DXGI_MWA_NO_ALT_ENTER);
                let room = OwnedHandle::from_raw_handle(raw.GetFrameLatencyWaitableObject().0);
                Chain { raw, room, has_room: false, config }
            };
            chain.raw.SetMaximumFrameLatency(config.images - 1)?;
            chain.raw.SetColorSpace1(conv::color_space(config.color_space))?;
            let desc = TextureDesc::new(config.format, width, height).usage(config.usage);
            for index in 0..config.images {
                let buffer: ID3D12Resource = chain.raw.GetBuffer(index)?;
                self.textures.push(Texture::new(buffer.into(), &desc, false).into_id());
            }
            Ok(chain)
        }
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // It fails only on a lost device, which runs nothing.
        let _ = self.release_textures();
    }
}

// SAFETY: DXGI orders presents after the earlier work of the queue, and later work after the display's last read.
unsafe impl extension::Surface for Surface {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        let mut offered = SurfaceCapabilities::default();
        let standard = [
            Format::Bgra8UnormSrgb,
            Format::Rgba8UnormSrgb,
            Format::Bgra8Unorm,
            Format::Rgba8Unorm,
            Format::Rgb10a2Unorm,
        ];
        offered.formats = standard.map(|format| (format, ColorSpace::Srgb)).into();
        if self.is_hdr() {
            offered.formats.extend([
                (Format::Rgba16Float, ColorSpace::ExtendedSrgbLinear),
                (Format::Rgb10a2Unorm, ColorSpace::Hdr10),
            ]);
        }
        offered.present_modes = vec![PresentMode::Fifo, PresentMode::Mailbox];
        offered.present_modes.extend(self.tearing.then_some(PresentMode::Immediate));
        (offered.usage, offered.copy, offered.size) = (TextureUsage::ATTACHMENT, true, self.window.size()?);
        Ok(offered)
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        let old = self.chain.take();
        self.release_textures()?;
        let mut config = config.images(config.images.clamp(2, DXGI_MAX_SWAP_CHAIN_BUFFERS));
        config.size = self.window.size()?.unwrap_or(config.size);
        if config.size.contains(&0) {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let chain = unsafe { self.build(old, config) }.check(&self.shared.raw, "building the swapchain");
        self.chain = Some(self.shared.reported(chain)?);
        Ok(Some(Swapchain::new(config.size, self.textures.clone())))
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        self.shared.queue(Queue::Main).reached()?;
        let size = self.window.size()?;
        let Some(chain) = self.chain.as_mut().filter(|chain| size.is_none_or(|size| size == chain.config.size)) else {
            return Ok(Acquired::Outdated);
        };
        // SAFETY: the handle is open, and the swapchain only reads.
        unsafe {
            if !chain.has_room && WaitForSingleObject(HANDLE(chain.room.as_raw_handle()), 1000) == WAIT_TIMEOUT {
                return Ok(Acquired::Timeout);
            }
            chain.has_room = true;
            Ok(Acquired::Frame(chain.raw.GetCurrentBackBufferIndex() as usize))
        }
    }

    unsafe fn present(&mut self) -> Result<()> {
        let Some(chain) = &mut self.chain else { return Ok(()) };
        let (interval, flags) = match chain.config.present_mode {
            PresentMode::Immediate => (0, DXGI_PRESENT_ALLOW_TEARING),
            PresentMode::Mailbox => (0, DXGI_PRESENT(0)),
            _ => (1, DXGI_PRESENT(0)),
        };
        chain.has_room = false;
        // SAFETY: submitted work leaves the buffer in `PRESENT`.
        self.shared.reported(unsafe { chain.raw.Present(interval, flags) }.ok().check(&self.shared.raw, "Present"))
    }
}
