//! Weston, with no display behind it.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use tempfile::TempDir;

use crate::{PROGRAM, Running, Window, eventually, srgb};

struct Weston {
    _server: Running,
    folder: TempDir,
}

impl Weston {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("weston.ini"), "[shell]\nstartup-animation=none\npanel-position=none\n").unwrap();
        let mut weston = Command::new("weston");
        // Screenshots need `--debug`.
        weston.args(["--backend=headless-backend.so", "--use-pixman", "--debug", "--socket=weston", "--idle-time=0"]);
        weston.args(["--width=320", "--height=240", "--config"]).arg(folder.path().join("weston.ini"));
        let server =
            weston.env("XDG_RUNTIME_DIR", folder.path()).env_remove("LD_LIBRARY_PATH").stderr(Stdio::null()).spawn();
        halcyte_testing::given("weston", server.is_ok());
        let this = Self { _server: Running(server.unwrap()), folder };
        eventually("Weston listens", || this.folder.path().join("weston").exists());
        this
    }

    fn client(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("XDG_RUNTIME_DIR", self.folder.path()).env("WAYLAND_DISPLAY", "weston").env_remove("DISPLAY");
        command
    }

    /// The software driver of the other tests is not built for Wayland, so `xtask` names a launcher with one that is.
    fn window(&self, api: &str) -> Window {
        let launcher = env::var_os("HALCYTE_WAYLAND_LAUNCHER").unwrap_or("env".into());
        Window::open(self.client(launcher).args([PROGRAM, api]))
    }

    /// How many of the screen's pixels have this colour, which is given in linear light.
    fn count(&self, color: [f64; 3]) -> usize {
        let folder = tempfile::tempdir().unwrap();
        let mut shooter = self.client("weston-screenshooter");
        shooter.current_dir(folder.path()).env_remove("XDG_PICTURES_DIR").env_remove("LD_LIBRARY_PATH");
        assert!(shooter.status().unwrap().success());
        let screen = image::open(fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path()).unwrap();
        let right = |(seen, drawn): (u8, f64)| (f64::from(seen) - 255.0 * srgb(drawn)).abs() <= 1.0;
        screen.to_rgb8().pixels().filter(|pixel| pixel.0.into_iter().zip(color).all(right)).count()
    }
}

#[test]
fn a_window_follows_its_size_and_hangs_no_thread_when_it_is_minimised_given_weston() {
    for api in ["safe", "webgpu"] {
        let weston = Weston::start();
        let mut window = weston.window(api);
        for (width, color @ [red, green, blue]) in [(70, [0.2, 0.5, 0.9]), (40, [0.7, 0.3, 0.25])] {
            window.tell(&format!("draw {width} 30 5 {red} {green} {blue}"));
            eventually("the screen shows the frame", || weston.count(color) == width * 30);
        }
        window.tell("minimise");
        window.tell("draw 40 30 8 0.7 0.3 0.25");
        assert_eq!(weston.count([0.7, 0.3, 0.25]), 0, "the window is not hidden");
        window.close();
    }
}

#[test]
fn frames_are_presented_no_faster_than_the_display_shows_them_given_weston() {
    let weston = Weston::start();
    let mut window = weston.window("safe");
    window.tell("draw 8 8 2 1 1 1");
    let start = Instant::now();
    window.tell("draw 8 8 61 1 1 1");
    // Its display has 60 Hz. A busy machine only makes this longer.
    assert!(start.elapsed() > Duration::from_millis(900), "they took {:?}", start.elapsed());
    window.close();
}
