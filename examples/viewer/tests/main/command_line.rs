//! Options, messages and exit statuses.

use std::fs;
use std::process::Command;

use crate::features::{Tiles, painted};
use crate::{succeed, viewer};

fn red_tile() -> Tiles {
    let mut tiles = Tiles::new();
    tiles.tile(painted([1.0, 0.0, 0.0, 1.0]), &[]);
    tiles
}

#[track_caller]
fn assert_fails(command: &mut Command, status: i32, words: &[&str]) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{message}");
    assert!(message.starts_with("error: ") && words.iter().all(|word| message.contains(word)), "{message}");
}

/// Other systems always have a display, where this would open a window and never end.
#[cfg(target_os = "linux")]
#[test]
fn with_no_display_and_no_model_it_writes_the_built_in_scene_and_explains_its_graph() {
    let folder = tempfile::tempdir().unwrap();
    let messages = succeed(viewer(folder.path()).args(["--size", "161x91", "--frames", "2", "--explain", "graph.txt"]));
    assert!(messages.contains("halcyte-demo.png"), "{messages}");
    let picture = image::open(folder.path().join("halcyte-demo.png")).unwrap().into_rgb8();
    assert_eq!(picture.dimensions(), (161, 91));
    // The orrery's sun, above blue ground.
    let [red, green, _] = picture[(80, 39)].0;
    let blue = picture.pixels().filter(|pixel| pixel[2] > pixel[0]).count();
    assert!(red > 240 && green > 180 && blue > 161 * 91 / 2, "{red} {green} {blue}");

    let explanation = fs::read_to_string(folder.path().join("graph.txt")).unwrap();
    for pass in ["shadows", "culling", "ambient occlusion", "scene", "anti-aliasing", "bloom", "tone mapping"] {
        assert!(explanation.contains(pass), "{explanation}");
    }
}

#[test]
fn a_picture_may_be_one_pixel_and_have_any_name() {
    let tiles = red_tile();
    succeed(viewer(tiles.folder.path()).arg(tiles.save()).args(["--size", "1x1", "--screenshot", "ein Bild ü.PNG"]));
    let [red, green, _] = image::open(tiles.folder.path().join("ein Bild ü.PNG")).unwrap().into_rgb8()[(0, 0)].0;
    assert!(red > 150 && green < red / 2, "{red} {green}");
}

#[test]
fn a_failure_names_its_cause_and_leaves_the_old_picture() {
    let tiles = red_tile();
    let (model, folder) = (tiles.save(), tiles.folder.path());
    fs::write(folder.join("out.png"), "old").unwrap();
    fs::write(folder.join("cut.gltf"), &fs::read(&model).unwrap()[..200]).unwrap();
    let files = fs::read_dir(folder).unwrap().count();
    let run = |options: &[&str], status, words: &[&str]| {
        assert_fails(viewer(folder).args(["--screenshot", "out.png"]).args(options), status, words);
    };
    let model = model.to_str().unwrap();
    run(&["absent.glb"], 1, &["absent.glb", "Check the path"]);
    run(&["cut.gltf"], 1, &["cut.gltf", "truncated", "again"]);
    run(&[model, "--frames", "0"], 2, &["--frames", "1..=32"]);
    run(&[model, "--size", "0x10"], 2, &["1280x720"]);
    run(&[model, "--size", "4000000000x10"], 1, &["4000000000", "at most"]);
    run(&[model, "--shaders", "nowhere"], 1, &["nowhere"]);
    run(&[model, "--unlit", "--size", "8x8", "--explain", "nowhere/graph.txt"], 1, &["nowhere/graph.txt", "folder"]);
    run(&[model, "--explain", "out.png"], 1, &["both go to"]);
    if cfg!(target_os = "linux") {
        run(&[model, "--unlit", "--size", "8x8", "--explain", "/dev/full"], 1, &["/dev/full"]);
    }
    assert_fails(
        viewer(folder).args([model, "--screenshot", "nowhere/a.png", "--explain", "out.png"]),
        1,
        &["nowhere"],
    );
    assert_fails(viewer(folder).args(["--screenshot", model]), 2, &[".png"]);
    assert_fails(viewer(folder).args([model, "--explain", model]), 1, &["is the model"]);
    assert_eq!(fs::read_to_string(folder.join("out.png")).unwrap(), "old");
    assert_eq!(fs::read_dir(folder).unwrap().count(), files);
}

#[test]
fn with_a_warm_cache_the_shader_compiler_never_runs() {
    let tiles = red_tile();
    let (model, folder) = (tiles.save(), tiles.folder.path());
    let run = |name: &str| {
        let mut command = viewer(folder);
        command.env("HALCYTE_CACHE", folder.join("cache")).arg(&model);
        let messages = succeed(command.args(["-v", "--size", "32x32", "--screenshot", name]));
        (messages.contains("shader compiler runs: 0\n"), fs::read(folder.join(name)).unwrap())
    };
    let (cold, warm) = (run("cold.png"), run("warm.png"));
    assert_eq!((cold.0, warm.0), (false, true));
    assert!(cold.1 == warm.1, "the pictures differ");
}
