//! The viewer in a window. It draws only when something has changed.

mod input;
mod panel;
mod view;

use std::time::{Duration, Instant};

use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, ControlFlow, EventLoop};
use winit::window::{Window, WindowId};

use crate::Result;
use crate::options::Options;
use view::View;

/// How often loading and the shaders' files are looked at.
const POLL: Duration = Duration::from_millis(100);

pub fn run(event_loop: EventLoop<()>, options: &Options) -> Result {
    let mut app = App { options, view: None, next_poll: Instant::now(), result: Ok(()) };
    event_loop.run_app(&mut app)?;
    app.result
}

struct App<'a> {
    options: &'a Options,
    view: Option<View>,
    next_poll: Instant,
    result: Result,
}

impl App<'_> {
    fn open(&mut self, event_loop: &ActiveEventLoop) -> Result {
        // X11 cannot describe a larger window.
        let [width, height] = self.options.size.map(|side| side.min(16_384));
        let attributes = Window::default_attributes().with_inner_size(PhysicalSize::new(width, height));
        self.view = Some(View::new(event_loop.create_window(attributes.with_title("Halcyte viewer"))?, self.options)?);
        Ok(())
    }

    fn stop_on_error(&mut self, event_loop: &ActiveEventLoop, result: Result) {
        if result.is_err() && self.result.is_ok() {
            self.result = result;
            event_loop.exit();
        }
    }
}

impl ApplicationHandler for App<'_> {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        if self.view.is_none() {
            let result = self.open(event_loop);
            self.stop_on_error(event_loop, result);
        }
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        let Some(view) = &mut self.view else { return };
        let result = view.event(&event);
        if view.closing {
            event_loop.exit();
        }
        self.stop_on_error(event_loop, result);
    }

    fn about_to_wait(&mut self, event_loop: &ActiveEventLoop) {
        if self.next_poll <= Instant::now() {
            let result = self.view.as_mut().map_or(Ok(()), View::poll);
            self.stop_on_error(event_loop, result);
            self.next_poll = Instant::now() + POLL;
        }
        event_loop.set_control_flow(ControlFlow::WaitUntil(self.next_poll));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must go while its display is still open.
        self.view = None;
    }
}
