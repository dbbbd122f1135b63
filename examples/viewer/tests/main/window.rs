//! Opens the viewer on an X server of its own, sends it input with `xdotool`, and reads the screen.

use std::fs;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use halcyte_testing::Xvfb;
use image::RgbImage;

use crate::features::{Tiles, painted};
use crate::{BACKGROUND, difference, screenshot, succeed, viewer};

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];

/// A process that ends with the test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

struct Desktop(Xvfb);

impl Desktop {
    fn send(&self, commands: &str) {
        succeed(Command::new("xdotool").env("DISPLAY", self.0.name()).args(commands.split(' ')));
    }

    /// The top left of the screen, which is where a window opens if there is no window manager.
    fn capture(&self, [width, height]: [u32; 2]) -> RgbImage {
        let rows = self.0.pixels();
        RgbImage::from_fn(width, height, |x, y| {
            [16, 8, 0].map(|bit| (rows[y as usize][x as usize] >> bit) as u8).into()
        })
    }

    #[track_caller]
    fn wait_for(&self, what: &str, size: [u32; 2], shown: impl Fn(&RgbImage) -> bool) {
        let start = Instant::now();
        while !shown(&self.capture(size)) {
            if start.elapsed() > Duration::from_secs(60) {
                let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("window.png");
                self.capture([800, 600]).save(&path).unwrap();
                panic!("the window never showed {what}; see {}", path.display());
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

fn count(picture: &RgbImage, color: [u8; 3]) -> usize {
    picture.pixels().filter(|pixel| pixel.0 == color).count()
}

#[test]
fn the_window_shows_progress_and_follows_resizing_input_and_edits_to_its_shaders_given_xvfb() {
    let installed = |program| Command::new(program).arg("-help").output().is_ok();
    halcyte_testing::given("xvfb", installed("Xvfb") && installed("xdotool"));
    // Red from the front and green from behind.
    let mut tiles = Tiles::new();
    tiles.tile(painted([1.0, 0.0, 0.0, 1.0]), &[]);
    tiles.layer(0.0, painted([0.0, 1.0, 0.0, 1.0]), &[])["rotation"] = serde_json::json!([0, 1, 0, 0]);
    let (model, folder) = (tiles.save(), tiles.folder.path());
    for shader in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("shaders")).unwrap().flatten() {
        fs::write(folder.join(shader.file_name()), fs::read(shader.path()).unwrap()).unwrap();
    }

    // The model comes through a pipe, so it is loading until the test writes it.
    let pipe = folder.join("pipe.gltf");
    succeed(Command::new("mkfifo").arg(&pipe));
    let desktop = Desktop(Xvfb::start("800x600x24"));
    let mut command = viewer(folder);
    command.env("DISPLAY", desktop.0.name()).arg(&pipe).args(["--unlit", "--size", "640x240", "--shaders", "."]);
    let mut viewer = Running(command.spawn().unwrap());
    desktop.wait_for("a progress bar", [640, 240], |screen| (200..440).all(|x| screen[(x, 120)].0 != [0; 3]));
    fs::write(&pipe, fs::read(&model).unwrap()).unwrap();
    desktop.wait_for("the model and the panel", [640, 240], |screen| {
        screen[(400, 120)].0 == RED && screen[(630, 30)].0 == BACKGROUND && screen[(30, 30)].0 != BACKGROUND
    });

    let size = [500, 300];
    let expected = screenshot(&model, &["--unlit", "--size", "500x300"]);
    desktop.send("search --name Halcyte windowsize 500 300 windowfocus --sync");
    desktop.send("mousemove 450 150 key h");
    desktop.wait_for("what --screenshot shows", size, |screen| difference(screen, &expected) < 0.01);

    // A drag of one window height is half a turn.
    desktop.send("mousedown 1 mousemove 300 150 mousemove 150 150 mouseup 1");
    let area = count(&expected, RED);
    desktop.wait_for("the back", size, |screen| count(screen, GREEN).abs_diff(area) < area / 100);
    desktop.send("click --repeat 3 5");
    desktop.wait_for("the back from afar", size, |screen| (area / 10..area * 6 / 10).contains(&count(screen, GREEN)));
    desktop.send("key f");
    desktop.wait_for("the first view again", size, |screen| difference(screen, &expected) < 0.01);

    // An imported file is edited, broken and mended.
    let (file, screen) = (folder.join("screen.slang"), fs::read_to_string(folder.join("screen.slang")).unwrap());
    let squeezed = screen.replace("2 * uv.x - 1,", "2 * uv.x,");
    assert_ne!(squeezed, screen);
    let right_half_only = |screen: &RgbImage| screen[(200, 20)].0 != RED && screen[(300, 20)].0 == RED;
    let warning = |screen: &RgbImage| screen.pixels().any(|pixel| pixel.0 == [80, 16, 16]);
    fs::write(&file, squeezed).unwrap();
    desktop.wait_for("the edit", size, right_half_only);
    fs::write(&file, "this is not Slang").unwrap();
    desktop.wait_for("the error over the last good picture", size, |screen| warning(screen) && right_half_only(screen));
    fs::write(&file, screen).unwrap();
    desktop.wait_for("the mended shader", size, |screen| difference(screen, &expected) < 0.01);

    desktop.send("key Escape");
    let start = Instant::now();
    while viewer.0.try_wait().unwrap().is_none() && start.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(viewer.0.try_wait().unwrap().and_then(|status| status.code()), Some(0));
}
