//! A window that does as each line of its input says, and then answers `done`. Its argument is `safe`, `webgpu` or
//! `ten-bits`.
//!
//! | Line | It |
//! |---|---|
//! | `draw WIDTH HEIGHT FRAMES RED GREEN BLUE` | Takes that size, and presents so many frames of that colour |
//! | `minimise` | Hides |
//!
//! Frames are presented by a thread of their own, beside the event loop and a thread that keeps the queue busy.

mod painter;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, io, thread};

use halcyte::{Device, Format};
use winit::application::ApplicationHandler;
use winit::dpi::PhysicalSize;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop, EventLoopProxy};
use winit::window::{Window, WindowId};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn round_trips(device: &Device, stop: &AtomicBool) -> Result {
    for number in (0_u32..).take_while(|&number| number < 2 || !stop.load(Ordering::Relaxed)) {
        assert_eq!(device.buffer_from(&[number])?.read()?, [number]);
        thread::sleep(Duration::from_millis(5));
    }
    Ok(())
}

fn obey(window: &Arc<Window>) -> Result {
    let device = halcyte_testing::gpu();
    let mut paint = match env::args().nth(1).as_deref() {
        Some("safe") => painter::safe(&device, window.clone(), None)?,
        Some("ten-bits") => painter::safe(&device, window.clone(), Some(Format::Bgr10a2Unorm))?,
        // SAFETY: the window is borrowed for longer.
        Some("webgpu") => unsafe { painter::webgpu(&device, window) }?,
        other => return Err(format!("{other:?} is no way to draw").into()),
    };
    for line in io::stdin().lines() {
        match line?.split(' ').collect::<Vec<_>>()[..] {
            ["draw", width, height, frames, red, green, blue] => {
                let (size, color) = ([width.parse()?, height.parse()?], [red.parse()?, green.parse()?, blue.parse()?]);
                let wanted = PhysicalSize::<u32>::from(size);
                let _ = window.request_inner_size(wanted);
                while window.inner_size() != wanted {
                    thread::yield_now();
                }
                let (frames, stop): (u32, _) = (frames.parse()?, AtomicBool::new(false));
                thread::scope(|scope| {
                    let other = scope.spawn(|| round_trips(&device, &stop));
                    let painted = (0..frames).try_for_each(|_| paint(size, color));
                    stop.store(true, Ordering::Relaxed);
                    painted.and(other.join().expect("the values came back"))
                })?;
            }
            ["minimise"] => window.set_minimized(true),
            ref other => return Err(format!("{other:?} is no command").into()),
        }
        println!("done");
    }
    Ok(())
}

struct App {
    exit: EventLoopProxy<()>,
    obeying: Option<thread::JoinHandle<Result>>,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, events: &ActiveEventLoop) {
        let window = events.create_window(Window::default_attributes().with_decorations(false));
        let (window, exit) = (Arc::new(window.expect("the window opens")), self.exit.clone());
        self.obeying = Some(thread::spawn(move || {
            let outcome = thread::spawn(move || obey(&window)).join();
            exit.send_event(())?;
            outcome.map_err(|_| "it panicked")?
        }));
    }

    fn user_event(&mut self, events: &ActiveEventLoop, (): ()) {
        events.exit();
    }

    fn window_event(&mut self, _: &ActiveEventLoop, _: WindowId, _: WindowEvent) {}
}

fn main() -> Result {
    let events = EventLoop::new()?;
    let mut app = App { exit: events.create_proxy(), obeying: None };
    events.run_app(&mut app)?;
    app.obeying.ok_or("no window was opened")?.join().expect("it only waits")
}
