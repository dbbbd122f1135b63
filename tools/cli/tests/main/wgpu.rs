//! `halcyte wgpu`, on small Cargo projects.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{Folder, fails, succeeds};

const WGPU: &str = r#"wgpu = { version = "30", default-features = false, features = ["spirv", "glsl", "naga-ir"] }"#;

/// Prints its adapter's driver and its arguments, after it has checked each language of shaders.
const PROGRAM: &str = r##"
use std::task::{Context, Poll, Waker};
use wgpu::{ShaderSource, naga};

fn now<T>(future: impl Future<Output = T>) -> T {
    let Poll::Ready(value) = std::pin::pin!(future).poll(&mut Context::from_waker(Waker::noop())) else { panic!() };
    value
}

fn main() {
    let adapter = now(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (device, _queue) = now(adapter.request_device(&Default::default())).unwrap();
    let module = naga::front::wgsl::parse_str("@compute @workgroup_size(1) fn main() {}").unwrap();
    let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
    let words = naga::back::spv::write_vec(&module, &info, &Default::default(), None).unwrap();
    let shader = "#version 450\nlayout(local_size_x = 1) in; void main() {}".into();
    let glsl = ShaderSource::Glsl { shader, stage: naga::ShaderStage::Compute, defines: &[] };
    for source in [ShaderSource::SpirV(words.into()), glsl, ShaderSource::Naga(std::borrow::Cow::Owned(module))] {
        let _module = device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
    }
    println!("{}\n{:?}", adapter.get_info().driver_info, std::env::args().skip(1).collect::<Vec<_>>());
    std::process::exit(3);
}
"##;

impl Folder {
    fn package(&self, name: &str, version: &str, dependencies: &str) {
        fs::create_dir_all(self.path(name).join("src")).unwrap();
        let head = format!("[package]\nname = {name:?}\nversion = {version:?}\nedition = \"2024\"");
        self.write(&format!("{name}/Cargo.toml"), format!("{head}\n[dependencies]\n{dependencies}\n"));
        self.write(&format!("{name}/src/{}.rs", if name == "app" { "main" } else { "lib" }), PROGRAM);
    }

    /// A workspace with the package `app`, and with no lock file.
    fn project(dependencies: &str) -> Self {
        let folder = Self(tempfile::Builder::new().prefix("it's é ").tempdir().unwrap());
        folder.write("Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"app\"]\n");
        folder.package("app", "1.0.0", dependencies);
        folder
    }

    /// Gives it a lock file with this workspace's versions, which cargo has fetched already.
    fn lock(&self) -> (Vec<u8>, std::time::SystemTime) {
        fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/../../Cargo.lock"), self.path("Cargo.lock")).ok();
        succeeds(Command::new("cargo").args(["update", "--workspace"]).current_dir(self.0.path()));
        self.lock_file()
    }

    fn lock_file(&self) -> (Vec<u8>, std::time::SystemTime) {
        (self.read("Cargo.lock"), fs::metadata(self.path("Cargo.lock")).unwrap().modified().unwrap())
    }

    fn wgpu(&self, arguments: &str) -> Command {
        let (mut command, kept) = (self.command(&format!("wgpu {arguments}")), Path::new(env!("CARGO_TARGET_TMPDIR")));
        command.env("HALCYTE_CACHE", kept.join("wgpu's cache")).env("CARGO_TARGET_DIR", kept.join("wgpu-target"));
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_TERM_COLOR", "never");
        command
    }
}

#[test]
fn a_program_runs_on_halcyte_and_is_built_once() {
    let project = Folder::project(WGPU);
    let lock = project.lock();
    for again in [false, true] {
        let mut command = project.wgpu("run --locked --manifest-path");
        command.arg(project.path("app/Cargo.toml")).args(["--", "a b", "-v", "--features"]);
        let output = command.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap();
        let [printed, log] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert_eq!(output.status.code(), Some(3), "{log}");
        assert!(printed.contains("Halcyte") && printed.ends_with("[\"a b\", \"-v\", \"--features\"]\n"), "{printed}");
        assert!(!again || !log.contains("Compiling"), "{log}");
        assert!(project.lock_file() == lock);
    }
}

#[test]
fn features_decide_whether_there_is_a_wgpu_and_no_lock_file_is_left() {
    let project = Folder::project(&WGPU.replace("version", "optional = true, version"));
    fails(&mut project.wgpu("tree"), 1, &["does not use wgpu"]);
    let tree = succeeds(&mut project.wgpu("tree -p app -Fwgpu")).stdout;
    assert!(String::from_utf8_lossy(&tree).contains("halcyte-webgpu"));
    fails(&mut project.wgpu("build --features=wgpu --bin absent"), 101, &["absent"]);
    assert!(!project.path("Cargo.lock").exists());
}

#[test]
fn the_cache_may_be_inside_the_workspace() {
    let project = Folder::project(WGPU);
    let tree = succeeds(project.wgpu("tree").env("HALCYTE_CACHE", project.path("cache"))).stdout;
    assert!(String::from_utf8_lossy(&tree).contains("halcyte-webgpu"));
}

#[test]
fn a_wgpu_that_cannot_be_served_is_named() {
    let other = r#"old = { package = "wgpu", path = "../wgpu" }"#;
    let project = Folder::project(other);
    project.package("wgpu", "27.0.1", "");
    fails(&mut project.wgpu("run"), 1, &["wgpu 27.0.1", "only wgpu 30"]);
    assert!(!project.path("Cargo.lock").exists());

    project.package("app", "1.0.0", &format!("{other}\n{WGPU}"));
    let log = succeeds(&mut project.wgpu("tree")).stderr;
    assert!(String::from_utf8_lossy(&log).contains("what uses wgpu 27.0.1"));
}

#[cfg(unix)]
#[test]
fn the_lock_file_survives_signals_and_commands_that_overlap() {
    use std::io::{BufRead, BufReader};
    use std::process::Stdio;

    let project = Folder::project(WGPU);
    let lock = project.lock();
    // Stands for a program that runs until it is stopped, or until its input ends.
    let script = "printf '#!/bin/sh\\necho started\\nexec cat\\n' > cargo-hold && chmod +x cargo-hold";
    succeeds(Command::new("sh").args(["-c", script]).current_dir(project.0.path()));
    let path = format!("{}:{}", project.0.path().display(), std::env::var("PATH").unwrap());
    let start = || {
        let mut command = project.wgpu("hold");
        let mut child = command.env("PATH", &path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        assert_eq!(BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap(), "started");
        child
    };
    let stop = |mut child: std::process::Child, signal: &str| {
        let _input = child.stdin.take();
        succeeds(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]));
        child.wait().unwrap().code()
    };

    let (first, second) = (start(), start());
    assert_eq!(stop(first, "TERM"), Some(143));
    assert!(project.lock_file().0 != lock.0, "the second still needs the patch");
    assert_eq!(stop(second, "HUP"), Some(129));
    assert!(project.lock_file() == lock);

    assert_eq!(stop(start(), "KILL"), None);
    succeeds(&mut project.wgpu("tree"));
    assert!(project.lock_file() == lock);
}
