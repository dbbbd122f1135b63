//! Clearing a window's frames, through either API.

use std::sync::Arc;

use halcyte::{ColorAttachment, Device, Format, RenderPassDesc, Surface, SurfaceDesc};
use halcyte_webgpu::{self as webgpu, wgt};
use winit::raw_window_handle::{HasDisplayHandle, HasWindowHandle};
use winit::window::Window;

use crate::Result;

/// Fills a frame of some size with a colour, and presents it.
pub type Painter = Box<dyn FnMut([u32; 2], [f64; 3]) -> Result>;

pub fn safe(device: &Device, window: Arc<Window>, format: Option<Format>) -> Result<Painter> {
    let desc = SurfaceDesc::new(1, 1);
    let mut surface: Surface = device.create_surface(window, &format.map_or(desc, |format| desc.format(format)))?;
    let device = device.clone();
    Ok(Box::new(move |[width, height], [red, green, blue]| {
        surface.resize(width, height);
        let frame = surface.acquire()?.ok_or("there is no frame")?;
        let mut encoder = device.encoder()?;
        encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&frame).clear([red, green, blue, 1.0])]))?;
        encoder.submit()?;
        Ok(frame.present()?)
    }))
}

/// # Safety
///
/// The window outlives the result.
pub unsafe fn webgpu(device: &Device, window: &Window) -> Result<Painter> {
    let adapter = webgpu::Adapter::from_halcyte(device)?;
    let (device, queue) = adapter.request_device(&Default::default())?;
    device.on_uncaptured_error(|error| panic!("{error}"));
    let (display, window) = (window.display_handle()?.as_raw(), window.window_handle()?.as_raw());
    // SAFETY: passed on to the caller.
    let surface = unsafe { webgpu::Instance::new(wgt::Backends::all()).create_surface(display, window) }?;
    let mut config = wgt::SurfaceConfiguration {
        usage: wgt::TextureUsages::RENDER_ATTACHMENT,
        format: *surface.capabilities(&adapter).formats.first().ok_or("there is no format")?,
        color_space: wgt::SurfaceColorSpace::Auto,
        width: 0,
        height: 0,
        present_mode: wgt::PresentMode::Fifo,
        desired_maximum_frame_latency: 2,
        alpha_mode: wgt::CompositeAlphaMode::Auto,
        view_formats: vec![],
    };
    Ok(Box::new(move |size, [r, g, b]| {
        if [config.width, config.height] != size {
            [config.width, config.height] = size;
            surface.configure(&device, &config);
        }
        let frame = surface.get_current_texture().texture.ok_or("there is no frame")?;
        let ops =
            wgt::Operations { load: wgt::LoadOp::Clear(wgt::Color { r, g, b, a: 1.0 }), store: wgt::StoreOp::Store };
        let view = &frame.create_view(&Default::default());
        let colors = [Some(webgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops })];
        let encoder = device.create_command_encoder(None);
        encoder
            .begin_render_pass(&webgpu::RenderPassDescriptor { color_attachments: &colors, ..Default::default() })
            .end();
        queue.submit([encoder.finish()]);
        surface.present().then_some(()).ok_or("the frame was not presented".into())
    }))
}
