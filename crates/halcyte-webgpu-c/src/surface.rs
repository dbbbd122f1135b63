//! Surfaces of native windows.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex};

use engine::halcyte::hal::extension::Window;
use engine::{Result, wgt};

use crate::abi::*;
use crate::logging::{complain, logged};
use crate::object::{Adapter, Device, Instance, Owner, Surface, Texture};
use crate::{lock, texture};

structs!(
    struct SurfaceDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }

    struct SurfaceSourceAndroidNativeWindow {
        chain: ChainedStruct,
        window: *mut c_void,
    }

    struct SurfaceSourceMetalLayer {
        chain: ChainedStruct,
        layer: *mut c_void,
    }

    struct SurfaceSourceWaylandSurface {
        chain: ChainedStruct,
        display: *mut c_void,
        surface: *mut c_void,
    }

    struct SurfaceSourceWindowsHwnd {
        chain: ChainedStruct,
        hinstance: *mut c_void,
        hwnd: *mut c_void,
    }

    struct SurfaceSourceXcbWindow {
        chain: ChainedStruct,
        connection: *mut c_void,
        window: u32,
    }

    struct SurfaceSourceXlibWindow {
        chain: ChainedStruct,
        display: *mut c_void,
        window: u64,
    }

    struct SurfaceCapabilities {
        next_in_chain: Chain,
        usages: Flags<wgt::TextureUsages>,
        formats: Array<Enum<wgt::TextureFormat>>,
        present_modes: Array<Enum<wgt::PresentMode>>,
        alpha_modes: Array<Enum<wgt::CompositeAlphaMode>>,
    }

    struct SurfaceConfiguration {
        next_in_chain: Chain,
        device: Ptr<Device>,
        format: Enum<wgt::TextureFormat>,
        usage: Flags<wgt::TextureUsages>,
        width: u32,
        height: u32,
        view_formats: Array<Enum<wgt::TextureFormat>>,
        alpha_mode: Enum<wgt::CompositeAlphaMode>,
        present_mode: Enum<wgt::PresentMode>,
    }

    struct SurfaceColorManagement {
        chain: ChainedStruct,
        color_space: Enum<PredefinedColorSpace>,
        tone_mapping_mode: Enum<ToneMappingMode>,
    }

    struct SurfaceConfigurationExtras {
        chain: ChainedStruct,
        desired_maximum_frame_latency: u32,
    }

    struct SurfaceTexture {
        next_in_chain: Chain,
        texture: Ptr<Texture>,
        status: Enum<SurfaceGetCurrentTextureStatus>,
    }
);

pub struct State {
    pub raw: engine::Surface,
    /// The device that it is configured for, and so the owner of its textures.
    configured: Mutex<Option<(engine::Device, Arc<Owner>)>>,
}

fn window(desc: &SurfaceDescriptor) -> Result<Window> {
    let links = desc.next_in_chain.allow(&[
        SType::SurfaceSourceAndroidNativeWindow,
        SType::SurfaceSourceMetalLayer,
        SType::SurfaceSourceWaylandSurface,
        SType::SurfaceSourceWindowsHwnd,
        SType::SurfaceSourceXcbWindow,
        SType::SurfaceSourceXlibWindow,
    ])?;
    let sources = [
        links
            .get::<SurfaceSourceAndroidNativeWindow>()
            .map(|source| Some(Window::Android { window: NonNull::new(source.window)? })),
        links
            .get::<SurfaceSourceMetalLayer>()
            .map(|source| Some(Window::MetalLayer { layer: NonNull::new(source.layer)? })),
        links.get::<SurfaceSourceWaylandSurface>().map(|source| {
            Some(Window::Wayland { display: NonNull::new(source.display)?, surface: NonNull::new(source.surface)? })
        }),
        links.get::<SurfaceSourceWindowsHwnd>().map(|source| {
            (!source.hwnd.is_null())
                .then_some(Window::Win32 { hinstance: source.hinstance as isize, hwnd: source.hwnd as isize })
        }),
        links.get::<SurfaceSourceXcbWindow>().map(|&SurfaceSourceXcbWindow { connection, window, .. }| {
            (window != 0).then_some(Window::Xcb { connection: NonNull::new(connection)?, window })
        }),
        links.get::<SurfaceSourceXlibWindow>().map(|&SurfaceSourceXlibWindow { display, window, .. }| {
            (window != 0).then_some(Window::Xlib { display: NonNull::new(display)?, window })
        }),
    ];
    let mut sources = sources.into_iter().flatten();
    match (sources.next(), sources.next()) {
        (Some(window), None) => window.ok_or_else(|| error!(Invalid, "a handle of the surface's window is null")),
        _ => Err(error!(Invalid, "exactly one source must be chained to a surface's descriptor")),
    }
}

impl SurfaceColorManagement {
    fn get(&self) -> Result<wgt::SurfaceColorSpace> {
        let space = self.color_space.or(PredefinedColorSpace::Srgb)?;
        Ok(match (space, self.tone_mapping_mode.or(ToneMappingMode::Standard)?) {
            (PredefinedColorSpace::Srgb, ToneMappingMode::Standard) => wgt::SurfaceColorSpace::Srgb,
            (PredefinedColorSpace::Srgb, ToneMappingMode::Extended) => wgt::SurfaceColorSpace::ExtendedSrgb,
            (PredefinedColorSpace::DisplayP3, ToneMappingMode::Standard) => wgt::SurfaceColorSpace::DisplayP3,
            (PredefinedColorSpace::DisplayP3, ToneMappingMode::Extended) => wgt::SurfaceColorSpace::ExtendedDisplayP3,
        })
    }
}

impl SurfaceConfiguration {
    fn get(&self) -> Result<wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>> {
        let links = self.next_in_chain.allow(&[SType::SurfaceColorManagement, SType::SurfaceConfigurationExtras])?;
        let extras = links.get::<SurfaceConfigurationExtras>();
        Ok(wgt::SurfaceConfiguration {
            usage: self.usage.get()?,
            format: self.format.required()?,
            color_space: links.get().map_or(Ok(wgt::SurfaceColorSpace::Auto), SurfaceColorManagement::get)?,
            width: self.width,
            height: self.height,
            present_mode: self.present_mode.or(wgt::PresentMode::Fifo)?,
            desired_maximum_frame_latency: extras.map_or(2, |extras| extras.desired_maximum_frame_latency),
            alpha_mode: self.alpha_mode.required()?,
            view_formats: self.view_formats.map("view formats", |format| format.required())?,
        })
    }
}

fn leak<T: Table>(values: Vec<T>) -> Array<Enum<T>> {
    Array::leak(values.into_iter().filter_map(Enum::of).collect())
}

functions!(
    fn wgpuSurfaceCapabilitiesFreeMembers(capabilities: SurfaceCapabilities) {
        // SAFETY: the library filled it in.
        unsafe {
            capabilities.formats.free();
            capabilities.present_modes.free();
            capabilities.alpha_modes.free();
        }
    }
);

methods!(
    impl Instance {
        /// Null if the descriptor names no window.
        fn CreateSurface(&self, desc: Ptr<SurfaceDescriptor>) -> Ptr<Surface> {
            let Some(window) = logged(desc.required("a surface's descriptor").and_then(window)) else {
                return Ptr::default();
            };
            // SAFETY: the header asks the same of the program's window.
            let raw = unsafe { self.raw.create_surface_from_raw(window) };
            self.owner.handle(State { raw, configured: Mutex::default() })
        }
    }

    impl Surface {
        fn GetCapabilities(&self, adapter: Ptr<Adapter>, out: Option<&mut SurfaceCapabilities>) -> Status {
            status(required(out).and_then(|out| {
                out.next_in_chain.none()?;
                let offered = self.raw.capabilities(adapter.required("the adapter")?);
                if offered.formats.is_empty() {
                    return Err(error!(Mismatch, "the adapter cannot present to the surface"));
                }
                (out.usages, out.formats) = (offered.usages.into(), leak(offered.formats));
                (out.present_modes, out.alpha_modes) = (leak(offered.present_modes), leak(offered.alpha_modes));
                Ok(())
            }))
        }

        fn Configure(&self, config: Ptr<SurfaceConfiguration>) {
            let Some(config) = logged(config.required("a surface's configuration")) else { return };
            let Some(device) = logged(config.device.required("the device of a surface's configuration")) else {
                return;
            };
            let Some(config) = device.owner.check(config.get()) else { return self.Unconfigure() };
            let earlier = lock(&self.configured).replace((device.raw.clone(), device.owner.clone()));
            self.raw.configure(&device.raw, &config);
            drop(earlier);
        }

        fn Unconfigure(&self) {
            self.raw.unconfigure();
            let earlier = lock(&self.configured).take();
            drop(earlier);
        }

        fn GetCurrentTexture(&self, out: Option<&mut SurfaceTexture>) {
            use SurfaceGetCurrentTextureStatus::*;
            let Some(out) = logged(required(out)) else { return };
            (out.texture, out.status) = (Ptr::default(), Enum::of(Error).unwrap_or_default());
            let Some(()) = logged(out.next_in_chain.none()) else { return };
            let Some((device, owner)) = lock(&self.configured).clone() else {
                return complain(&error!(State, "the surface is not configured"));
            };
            let current = self.raw.get_current_texture();
            let status = match current.status {
                wgt::SurfaceStatus::Good => SuccessOptimal,
                wgt::SurfaceStatus::Suboptimal => SuccessSuboptimal,
                wgt::SurfaceStatus::Timeout => Timeout,
                wgt::SurfaceStatus::Occluded => Occluded,
                wgt::SurfaceStatus::Outdated => Outdated,
                wgt::SurfaceStatus::Lost => Lost,
                wgt::SurfaceStatus::Validation => Error,
            };
            out.status = Enum::of(status).unwrap_or_default();
            out.texture =
                current.texture.map(|raw| owner.handle(texture::State::adopt(raw, device))).unwrap_or_default();
        }

        fn Present(&self) -> Status {
            if self.raw.present() { Status::Success } else { Status::Error }
        }
    }
);
