//! Showing textures in windows.

use std::ffi::c_void;
use std::ptr::NonNull;

use crate::{Format, Result, TextureId, TextureUsage};

/// A native window handle.
#[doc(alias = "RawWindowHandle")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields have their systems' names")]
pub enum Window {
    /// An X11 window, through Xlib.
    Xlib { display: NonNull<c_void>, window: u64 },
    /// An X11 window, through XCB.
    Xcb { connection: NonNull<c_void>, window: u32 },
    /// A `wl_surface`.
    Wayland { display: NonNull<c_void>, surface: NonNull<c_void> },
    /// A Win32 window. `hinstance` is 0 for the program's own module.
    Win32 { hinstance: isize, hwnd: isize },
    /// An `ANativeWindow`.
    Android { window: NonNull<c_void> },
    /// A `CAMetalLayer`.
    MetalLayer { layer: NonNull<c_void> },
    /// A display driven with no compositor, through an open DRM device. `mode` is width, height and refresh rate in
    /// millihertz, or `None` for the display's preferred one.
    Drm { fd: i32, connector: u32, mode: Option<[u32; 3]> },
    /// No window: frames are presented to nowhere.
    Headless,
}

/// An extension of a device: surfaces, which the main queue presents to.
///
/// # Safety
///
/// As for [`Device`](crate::Device).
pub unsafe trait Presentation: Send + Sync {
    /// Creates a surface.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`](crate::Error::Unsupported) names a window system that is not offered.
    ///
    /// # Safety
    ///
    /// The window is valid, has no other surface, and outlives this one. The surface is dropped before the device, after
    /// the views of its textures are destroyed and the work that uses them is done. A frame may still be acquired then.
    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn Surface>>;
}

/// A window's surface and swapchain. It waits for and signals the native semaphores itself.
///
/// # Safety
///
/// As for [`Device`](crate::Device).
#[doc(alias = "VkSurfaceKHR", alias = "VkSwapchainKHR", alias = "IDXGISwapChain")]
pub unsafe trait Surface: Send {
    /// The formats, present modes and usages that the surface offers now.
    ///
    /// # Errors
    ///
    /// [`Error::SurfaceLost`](crate::Error::SurfaceLost) if the window is gone.
    fn capabilities(&self) -> Result<SurfaceCapabilities>;

    /// Creates the swapchain, or recreates it. With no room to draw in, as when the window is minimised, it returns
    /// `None`, and the surface has no swapchain.
    ///
    /// # Errors
    ///
    /// [`Error::SurfaceLost`](crate::Error::SurfaceLost), [`Error::OutOfMemory`](crate::Error::OutOfMemory) or
    /// [`Error::DeviceLost`](crate::Error::DeviceLost). The surface then has no swapchain.
    ///
    /// # Safety
    ///
    /// The configuration is among the capabilities, and its size is not 0. The views of the old textures are destroyed
    /// and the work that uses them is done. A frame may still be acquired, and is then given up.
    #[doc(alias = "vkCreateSwapchainKHR")]
    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>>;

    /// Acquires the next swapchain image, in [`State::Undefined`](crate::State::Undefined). Whatever is submitted to
    /// the main queue from now on may use it. It blocks for a second at most.
    ///
    /// # Errors
    ///
    /// [`Error::SurfaceLost`](crate::Error::SurfaceLost) or [`Error::DeviceLost`](crate::Error::DeviceLost).
    ///
    /// # Safety
    ///
    /// There is a swapchain, and no frame is acquired.
    #[doc(alias = "vkAcquireNextImageKHR", alias = "get_current_texture")]
    unsafe fn acquire(&mut self) -> Result<Acquired>;

    /// Shows the acquired texture once the work submitted to the main queue so far is done. If the swapchain turns out
    /// not to suit the window, the next [`acquire`](Self::acquire) says so.
    ///
    /// # Errors
    ///
    /// [`Error::SurfaceLost`](crate::Error::SurfaceLost), [`Error::OutOfMemory`](crate::Error::OutOfMemory) or
    /// [`Error::DeviceLost`](crate::Error::DeviceLost).
    ///
    /// # Safety
    ///
    /// A frame is acquired, and submitted work leaves it in [`State::Present`](crate::State::Present).
    #[doc(alias = "vkQueuePresentKHR")]
    unsafe fn present(&mut self) -> Result<()>;
}

/// The outcome of asking for a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Acquired {
    /// The frame is this one of [`Swapchain::textures`].
    Frame(usize),
    /// The swapchain is out of date, and must be configured again.
    Outdated,
    /// None came in time.
    Timeout,
}

/// The swapchain images (back buffers) of a surface. They are 2D, have one mip, and belong to the surface, which
/// destroys them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Swapchain {
    /// Their true size, which the window may dictate.
    pub size: [u32; 2],
    /// The textures.
    pub textures: Vec<TextureId>,
}

impl Swapchain {
    /// The swapchain with these fields.
    pub fn new(size: [u32; 2], textures: Vec<TextureId>) -> Self {
        Self { size, textures }
    }
}

/// What a surface offers.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SurfaceCapabilities {
    /// Formats and their colour spaces, the most preferred first.
    pub formats: Vec<(Format, ColorSpace)>,
    /// Present modes. [`PresentMode::Fifo`] is always one.
    pub present_modes: Vec<PresentMode>,
    /// What its textures can be used for, where their format allows. They can always be attachments.
    pub usage: TextureUsage,
    /// Whether its textures can be copied to and from.
    pub copy: bool,
    /// The window's size, where the window dictates it.
    pub size: Option<[u32; 2]>,
}

/// How to build a swapchain.
#[doc(alias = "SurfaceConfiguration")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SurfaceConfig {
    /// The size wanted.
    pub size: [u32; 2],
    /// The format.
    pub format: Format,
    /// How the display reads it.
    pub color_space: ColorSpace,
    /// When frames are shown.
    pub present_mode: PresentMode,
    /// What the textures are used for, besides copies where those are offered.
    pub usage: TextureUsage,
    /// How many textures are wanted. The backend takes the nearest number that it can.
    pub images: u32,
}

impl SurfaceConfig {
    /// Three sRGB attachments, shown in step with the display.
    pub fn new(size: [u32; 2], format: Format) -> Self {
        Self {
            size,
            format,
            color_space: ColorSpace::Srgb,
            present_mode: PresentMode::Fifo,
            usage: TextureUsage::ATTACHMENT,
            images: 3,
        }
    }

    setters!(color_space: ColorSpace, present_mode: PresentMode, usage: TextureUsage, images: u32);
}

/// The present mode: when a frame is shown, with or without vertical sync.
#[doc(alias = "vsync", alias = "VkPresentModeKHR")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PresentMode {
    /// In turn, one at each refresh: vertical sync.
    #[default]
    Fifo,
    /// The same, but a late frame is shown at once, and may tear.
    FifoRelaxed,
    /// The newest at each refresh.
    Mailbox,
    /// At once. It may tear.
    Immediate,
}

/// The colour space in which a display reads the stored values.
#[doc(alias = "VkColorSpaceKHR")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColorSpace {
    /// sRGB's primaries and curve.
    #[default]
    Srgb,
    /// P3's primaries with sRGB's curve.
    DisplayP3,
    /// scRGB: sRGB's primaries, linear, and beyond 0 to 1 for high dynamic range.
    ExtendedSrgbLinear,
    /// HDR10: BT.2020's primaries with the PQ curve.
    Hdr10,
}
