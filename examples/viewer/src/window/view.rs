//! What one window shows: a progress bar, and then the model with its panel.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use halcyte::{ColorAttachment, ColorSpace, Device, Format, RenderPassDesc, Surface, SurfaceDesc};
use winit::event::WindowEvent;
use winit::keyboard::{Key, NamedKey};
use winit::window::Window;

use super::input::Mouse;
use super::panel::{self, Panel, Playback};
use crate::Result;
use crate::camera::Camera;
use crate::files::{self, Output};
use crate::options::Options;
use crate::render::{Renderer, Settings};
use crate::stage::Stage;

pub struct View {
    pub closing: bool,
    window: Arc<Window>,
    device: Device,
    surface: Surface,
    egui: egui_winit::State,
    painter: halcyte_egui::Renderer,
    loader: Option<JoinHandle<Result<(Stage, Renderer)>>>,
    percent_loaded: Arc<AtomicU32>,
    loaded: Option<(Stage, Renderer)>,
    /// Where the graph's explanation goes, until that is done.
    explain: Option<PathBuf>,
    /// None until the user moves it. Until then it follows the shape of the window.
    camera: Option<Camera>,
    mouse: Mouse,
    settings: Settings,
    playback: Playback,
    panel_shown: bool,
    last_frame: Instant,
    /// When a frame is wanted although nothing happens.
    redraw_at: Option<Instant>,
}

impl View {
    pub fn new(window: Window, options: &Options) -> Result<Self> {
        let (window, device) = (Arc::new(window), Device::new()?);
        let surface = open_surface(&device, &window)?;
        let (scale, largest) = (window.scale_factor() as f32, device.limits().max_texture_size as usize);
        let egui =
            egui_winit::State::new(Default::default(), Default::default(), &window, Some(scale), None, Some(largest));
        let percent_loaded = Arc::new(AtomicU32::new(0));
        let loader = thread::spawn({
            let (device, format, options, percent) =
                (device.clone(), surface.format(), options.clone(), percent_loaded.clone());
            move || {
                // The rest is the upload and the pipelines.
                let progress = |done: f32| _ = percent.fetch_max((70.0 * done) as u32, Ordering::Relaxed);
                let stage = Stage::load(options.model.as_deref(), &progress)?;
                progress(1.0);
                let renderer = Renderer::new(&device, &stage, format, options.shaders.as_deref())?;
                Ok((stage, renderer))
            }
        });
        Ok(Self {
            closing: false,
            painter: halcyte_egui::Renderer::new(&device, surface.format())?,
            window,
            device,
            surface,
            egui,
            loader: Some(loader),
            percent_loaded,
            loaded: None,
            explain: options.explain.clone(),
            camera: None,
            mouse: Mouse::default(),
            settings: Settings::new(options.unlit),
            playback: Playback { animation: None, time: options.time.unwrap_or(0.0), playing: options.time.is_none() },
            panel_shown: true,
            last_frame: Instant::now(),
            redraw_at: None,
        })
    }

    /// Looks at what changes without an event.
    pub fn poll(&mut self) -> Result {
        let mut changed = self.loader.is_some() || self.redraw_at.take_if(|at| *at <= Instant::now()).is_some();
        if let Some(loader) = self.loader.take_if(|loader| loader.is_finished()) {
            let (stage, renderer) = loader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            log::info!("loaded; shader compiler runs: {}", self.device.compiler().runs());
            self.playback.animation = (!stage.model.animations.is_empty()).then_some(0);
            self.loaded = Some((stage, renderer));
        }
        if let Some((_, renderer)) = &mut self.loaded
            && renderer.reload_shaders()
        {
            renderer.shader_error().inspect(|error| log::error!("{error}"));
            changed = true;
        }
        if changed {
            self.window.request_redraw();
        }
        Ok(())
    }

    pub fn event(&mut self, event: &WindowEvent) -> Result {
        let response = self.egui.on_window_event(&self.window, event);
        match event {
            WindowEvent::RedrawRequested => return self.redraw(),
            WindowEvent::CloseRequested => self.closing = true,
            WindowEvent::Resized(size) => self.surface.resize(size.width, size.height),
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. }
                if event.state.is_pressed() && !response.consumed =>
            {
                match event.logical_key.as_ref() {
                    Key::Named(NamedKey::Escape) => self.closing = true,
                    Key::Named(NamedKey::Space) => self.playback.playing ^= true,
                    Key::Character("f" | "F") => {
                        if let (Some(_), Some((_, renderer))) = (self.camera.take(), &mut self.loaded) {
                            renderer.cut();
                        }
                    }
                    Key::Character("h" | "H") => self.panel_shown ^= true,
                    _ => {}
                }
            }
            _ => {}
        }
        if let Some((stage, _)) = &self.loaded {
            let size = self.window.inner_size();
            let before = self.camera.unwrap_or_else(|| stage.camera(size.into()));
            let mut camera = before;
            self.mouse.event(event, response.consumed && self.panel_shown, size.height, &mut camera);
            self.camera = (camera != before).then_some(camera).or(self.camera);
        }
        if response.repaint {
            self.window.request_redraw();
        }
        Ok(())
    }

    fn run_interface(&mut self) -> Result<egui::FullOutput> {
        let timings = self.loaded.as_mut().map_or(Ok(Vec::new()), |(_, renderer)| renderer.timings())?;
        let shown = self.loaded.as_mut().map_or(Ok(None), |(_, renderer)| renderer.shown())?;
        let input = self.egui.take_egui_input(&self.window);
        let mut output = self.egui.egui_ctx().run_ui(input, |ui| {
            let Some((stage, renderer)) = &self.loaded else {
                return panel::progress(ui.ctx(), self.percent_loaded.load(Ordering::Relaxed) as f32 / 100.0);
            };
            if self.panel_shown {
                let (settings, playback) = (&mut self.settings, &mut self.playback);
                Panel { stage, adapter: &self.device.info().name, timings: &timings, shown, settings, playback }
                    .show(ui.ctx());
            }
            renderer.shader_error().inspect(|error| panel::error(ui.ctx(), &error.to_string()));
        });
        self.egui.handle_platform_output(&self.window, std::mem::take(&mut output.platform_output));
        Ok(output)
    }

    fn redraw(&mut self) -> Result {
        let animated = self.playback.playing && self.playback.animation.is_some();
        let elapsed = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed();
        // After a pause the last frame is long ago.
        self.playback.time += if animated { elapsed.as_secs_f32().min(0.1) } else { 0.0 };

        let output = self.run_interface()?;
        let delays = output.viewport_output.values().map(|viewport| viewport.repaint_delay);
        let mut delay = if animated { Duration::ZERO } else { delays.min().unwrap_or(Duration::MAX) };
        let shapes = self.egui.egui_ctx().tessellate(output.shapes, output.pixels_per_point);
        // Even with no frame to draw in, since egui sends each change to a texture only once.
        let mut encoder = self.device.encoder()?;
        self.painter.prepare(&mut encoder, &output.textures_delta, &shapes, output.pixels_per_point)?;
        encoder.submit()?;

        let Some(frame) = self.surface.acquire()? else {
            self.redraw_at = Some(Instant::now());
            return Ok(());
        };
        if let Some((stage, renderer)) = &mut self.loaded {
            let camera = self.camera.unwrap_or_else(|| stage.camera([frame.width(), frame.height()]));
            let pose = stage.pose(self.playback.animation, self.playback.time);
            renderer.draw(stage, &pose, &camera, self.settings, &frame)?;
            if !renderer.has_converged() {
                delay = Duration::ZERO;
            }
            if let Some(path) = self.explain.take() {
                files::write(&[(Output::new(&path)?, vec![renderer.explain(&path)?])])?;
            }
        }
        let mut encoder = self.device.encoder()?;
        self.painter
            .draw(&mut encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&frame)]).label("panel"))?)?;
        encoder.submit()?;
        self.window.pre_present_notify();
        frame.present()?;

        self.redraw_at = Instant::now().checked_add(delay);
        if delay.is_zero() {
            self.window.request_redraw();
        }
        Ok(())
    }
}

/// A surface that stores bytes as they are written. Tone mapping dithers sRGB values, and egui blends them.
fn open_surface(device: &Device, window: &Arc<Window>) -> Result<Surface> {
    let size = window.inner_size();
    let desc = SurfaceDesc::new(size.width, size.height);
    let mut surface = device.create_surface(window.clone(), &desc)?;
    let offered = surface.capabilities()?.formats;
    let plain = offered.contains(&(Format::Rgba8Unorm, ColorSpace::Srgb));
    surface.configure(&desc.format(if plain { Format::Rgba8Unorm } else { Format::Bgra8Unorm }))?;
    Ok(surface)
}
