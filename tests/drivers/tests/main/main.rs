//! The check can fail. Each test gives it the tests' own driver, behind a launcher that may misbehave.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use drivers::Outcome;
use halcyte::{Features, Limits, Validation};
use halcyte_layers::{Call, Faults, Null, Validate};
use halcyte_vulkan::SavedPipeline;
use tempfile::TempDir;

const PROGRAM: &str = env!("CARGO_BIN_EXE_drivers");
const PLAIN: &str = r#"exec "$@""#;

/// A folder with the pipelines of two conformance cases.
struct Saved(TempDir);

impl Saved {
    fn new() -> Self {
        let (folder, mut worker) = (TempDir::new().unwrap(), Command::new(PROGRAM));
        let cases = ["case threads::eight_threads_create_pipelines", "case draws::the_largest_index_restarts_a_strip"];
        worker.args(["--worker", "executes"]).args(cases).env("HALCYTE_VULKAN_SAVE_PIPELINES", folder.path());
        assert!(worker.output().unwrap().status.success());
        Self(folder)
    }

    fn compute(&self) -> PathBuf {
        let mut files = SavedPipeline::list(self.0.path()).unwrap().into_iter();
        files.find(|file| SavedPipeline::read(file).unwrap().label() == "affine").unwrap()
    }

    /// Changes a word of the header of the compute pipeline's SPIR-V.
    fn damage(&self, word: usize, value: u32) {
        let (file, magic) = (self.compute(), 0x0723_0203_u32.to_le_bytes());
        let mut bytes = fs::read(&file).unwrap();
        let start = bytes.windows(4).position(|window| window == magic).unwrap();
        bytes[start + 4 * word..][..4].copy_from_slice(&value.to_le_bytes());
        fs::write(file, bytes).unwrap();
    }

    /// Whether the check succeeds on a driver that this line of shell launches, and what it prints.
    fn check(&self, mode: &str, launch: &str, filters: &[&str]) -> (bool, String) {
        let launcher = self.0.path().join("driver");
        // A file that this process had open for writing might still be open in another test's child, and could not run.
        let mut write = Command::new("sh");
        write.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#]).arg(&launcher).arg(launch).status().unwrap();
        fs::set_permissions(&launcher, fs::Permissions::from_mode(0o755)).unwrap();
        let mut check = Command::new(PROGRAM);
        let output =
            check.arg(mode).arg(launcher).arg("--pipelines").arg(self.0.path()).args(filters).output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn assert_fails(&self, launch: &str, words: &[&str]) {
        let (succeeded, printed) = self.check("--records", launch, &[".pipeline"]);
        assert!(!succeeded && words.iter().all(|word| printed.contains(word)), "{printed}");
    }
}

#[test]
fn only_a_driver_that_executes_is_said_to_pass() {
    let (saved, filters) = (Saved::new(), [".pipeline", "kernels reduce", "second_of_two"]);
    let (succeeded, printed) = saved.check("--records", PLAIN, &filters);
    let lines =
        ["pipelines: 3 compiled, 0 failed", "kernels: 1 compiled and recorded", "cases: 1 compiled and recorded"];
    assert!(succeeded && lines.iter().all(|line| printed.contains(line)) && !printed.contains("passed"), "{printed}");
    let (succeeded, printed) = saved.check("--executes", PLAIN, &["second_of_two"]);
    assert!(succeeded && printed.contains("cases: 1 executed and passed"), "{printed}");
}

#[test]
fn a_crash_fails_the_item_in_hand_and_the_rest_still_run() {
    // The first worker dies after its adapter and one outcome.
    let launch = r#"[ -e "$0.crashed" ] && exec "$@"; touch "$0.crashed"; "$@" | head -n 2; kill -SEGV $$"#;
    Saved::new().assert_fails(launch, &["SIGSEGV", "pipelines: 2 compiled, 1 failed"]);
}

#[test]
fn a_validation_message_fails_a_pipeline_that_the_driver_accepts() {
    let saved = Saved::new();
    // No such version of SPIR-V exists, and Mesa does not look.
    saved.damage(1, 0x1_0900);
    saved.assert_fails(PLAIN, &["(affine): FAILED: VUID-", "pipelines: 2 compiled, 1 failed"]);
}

#[test]
fn a_pipeline_that_the_driver_refuses_fails_and_one_beyond_its_limits_is_lacking() {
    let (saved, contract, faults) = (Saved::new(), Validation::new(), Faults::new());
    let build = |null: Null| {
        let device = Validate::new(contract.clone()).wrap(faults.wrap(Box::new(null.features(Features::COMPUTE))));
        drivers::build(&*device, &contract, &saved.compute())
    };
    assert_eq!(build(Null::new()), Outcome::Done);
    let mut narrow = Limits::default();
    narrow.max_workgroup_threads = 0;
    assert!(matches!(build(Null::new().limits(narrow)), Outcome::Lacks(rule) if rule.starts_with("its threads")));
    faults.fail_call(Call::CreateComputePipelines, 0, halcyte::hal::Error::Native("VK_ERROR_UNKNOWN".into()));
    assert_eq!(build(Null::new()), Outcome::Failed("\"affine\" was refused: VK_ERROR_UNKNOWN".into()));
}

#[test]
fn a_driver_that_does_not_open_a_damaged_file_and_an_empty_folder_each_fail() {
    let saved = Saved::new();
    saved.assert_fails(r#"VK_DRIVER_FILES=/none exec "$@""#, &["no adapter", "0 compiled, 3 failed"]);
    fs::write(saved.compute(), "something else").unwrap();
    saved.assert_fails(PLAIN, &["it is damaged", "2 compiled, 1 failed"]);
    Saved(TempDir::new().unwrap()).assert_fails(PLAIN, &["holds no pipelines"]);
}

#[test]
fn a_program_that_the_loader_starts_can_compile_shaders() {
    let launch = r#"HALCYTE_CACHE= exec /lib64/ld-linux-x86-64.so.2 "$@""#;
    let (succeeded, printed) = Saved::new().check("--records", launch, &["kernels reduce"]);
    assert!(succeeded, "{printed}");
}
