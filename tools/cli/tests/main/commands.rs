//! `info`, `compile`, and what every command promises about failure.

use std::fs;
use std::process::Command;

use crate::{Folder, SAXPY, fails, succeeds};

/// Leaves the command no place where it could find Slang or a cached result.
fn without_compiler(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(arguments);
    for variable in ["HALCYTE_SLANG", "VULKAN_SDK", "HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "HALCYTE_CACHE"] {
        command.env(variable, folder.path("empty"));
    }
    command
}

#[test]
fn info_describes_the_adapter_as_text_and_as_json() {
    let folder = Folder::new("");
    let report: serde_json::Value = serde_json::from_slice(&folder.succeeds("info --json").stdout).unwrap();
    let adapter = report["adapters"].as_array().unwrap().iter().find(|adapter| adapter["default"] == true).unwrap();
    let device = halcyte::Device::new().unwrap();
    assert_eq!(adapter["name"], device.info().name);
    assert_eq!(adapter["limits"]["max_texture_size"], device.limits().max_texture_size);
    assert!(adapter["features"].as_array().unwrap().contains(&"COMPUTE".into()));

    let text = String::from_utf8(folder.succeeds("info").stdout).unwrap();
    assert!(text.contains(&device.info().name) && text.contains("max_texture_size") && text.contains("MiB"), "{text}");
}

#[test]
fn no_usable_adapter_is_one_message() {
    let folder = Folder::new(SAXPY);
    fails(folder.command("info").env("HALCYTE_ADAPTER", "abacus"), 1, &["HALCYTE_ADAPTER", "abacus"]);
    fails(
        folder.command("run shader.slang --in x=1 --in a=1 --out y=y.npy").env("HALCYTE_BACKEND", "glide"),
        1,
        &["glide"],
    );
}

#[test]
fn a_bundle_runs_where_there_is_no_compiler() {
    let folder = Folder::new(SAXPY);
    folder.succeeds("compile shader.slang -o shader.hcb");
    let arguments = "--in x=1,2,3 --in y=1,1,1 --in a=2 --out y=y.npy";
    succeeds(&mut without_compiler(&folder, &format!("run shader.hcb {arguments}")));
    assert_eq!(folder.array::<f32>("y.npy"), (vec![3], vec![3.0, 5.0, 7.0]));

    let advice = ["Slang compiler was not found", "halcyte setup", "HALCYTE_SLANG"];
    fails(&mut without_compiler(&folder, &format!("run shader.slang {arguments}")), 1, &advice);
}

#[test]
fn a_warm_cache_never_loads_slang() {
    let folder = Folder::new(SAXPY);
    let loads = [(); 2].map(|()| {
        let output = succeeds(folder.command("-vv compile shader.slang -o shader.hcb").env("HALCYTE_CACHE", "cache"));
        String::from_utf8_lossy(&output.stderr).contains("started Slang")
    });
    assert_eq!(loads, [true, false]);
}

#[test]
fn a_bundle_holds_the_targets_that_were_asked_for() {
    use halcyte::shader::{CodeRequest, Library, ShaderFormat};
    let folder = Folder::new(&SAXPY.replace("64", "WIDTH"));
    folder.succeeds("compile shader.slang -o shader.hcb --target MSL -D WIDTH=32");
    let bundle = Library::from_bundle(&folder.read("shader.hcb")).unwrap();
    assert_eq!(bundle.code(&CodeRequest::new(ShaderFormat::Msl, "main")).unwrap().workgroup_size(), [32, 1, 1]);
    assert!(bundle.code(&CodeRequest::new(ShaderFormat::SpirV, "main")).is_err());
}

#[test]
fn a_failed_command_leaves_existing_files_whole() {
    let folder = Folder::new(&SAXPY.replace("args.a *", "args.b *"));
    folder.write("good.slang", SAXPY);
    folder.write("old.npy", "precious");
    folder.fails("compile shader.slang -o old.npy", 1, &["shader.slang:4", "args.b *"]);
    folder.fails("compile good.slang -o good.slang", 1, &["is a file of the shader"]);
    folder.fails("compile good.slang -o nowhere/out.hcb", 1, &["no folder"]);
    folder.fails(
        "run good.slang --in x=1 --in a=1 --out y=old.npy --threads 1,4000000000,4000000000",
        1,
        &["4000000000"],
    );
    assert_eq!((folder.read("old.npy"), folder.read("good.slang")), (b"precious".into(), SAXPY.into()));
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_whose_second_output_cannot_be_written_leaves_its_first() {
    let folder = Folder::new(&SAXPY.replace("Span<float> x", "SpanMut<float> x"));
    folder.write("old.npy", "precious");
    std::os::unix::fs::symlink("/dev/full", folder.path("full.npy")).unwrap();
    for outputs in ["--out x=old.npy --out y=full.npy", "--out x=full.npy --out y=old.npy"] {
        folder.fails(&format!("run shader.slang --in x=1 --in a=1 {outputs}"), 1, &["cannot write", "No space"]);
        assert_eq!((folder.read("old.npy"), fs::read_dir(folder.path("")).unwrap().count()), (b"precious".into(), 3));
    }
}

#[test]
fn too_much_groupshared_memory_never_reaches_the_driver() {
    let body = "tile[id.x * 999] = 1; GroupMemoryBarrierWithGroupSync(); args.y[id.x] += tile[id.x] *";
    let folder = Folder::new(&format!("groupshared float tile[1000000];\n{}", SAXPY.replace("args.y[id.x] +=", body)));
    folder.fails("run shader.slang --in x=1 --in a=1 --out y=y.npy", 1, &["4000000"]);
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let folder = Folder::new("");
    for (arguments, status) in [("-vv info", 0), ("--help", 0), ("run shader.slang", 1)] {
        let (_, writer) = std::io::pipe().unwrap();
        let found = folder.command(arguments).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(found.code(), Some(status), "{arguments}");
    }
}

#[test]
fn wrong_usage_has_status_2() {
    let folder = Folder::new(SAXPY);
    folder.fails("run shader.slang --in x", 2, &["--in", "`=`"]);
    folder.fails("run shader.slang --out y=y.txt", 2, &[".npy or .png"]);
    folder.fails("run shader.slang --threads 1,2,3,4", 2, &["one to three"]);
    folder.fails("run shader.slang --size y=-1", 2, &["whole number"]);
    folder.fails("compile shader.slang -o out.hcb --target wgsl", 2, &["spirv"]);
}

#[test]
fn a_field_that_is_unknown_missing_or_misused_is_named() {
    let folder = Folder::new(SAXPY);
    let fails = |arguments: &str, parts: &[&str]| folder.fails(&format!("run shader.slang {arguments}"), 1, parts);
    fails("--in z=1", &["`--in z`", "x (Span<float>), y (SpanMut<float>), a (float)"]);
    fails("--in x=1 --out y=y.npy", &["`a`", "--in a=VALUE"]);
    fails("--in x=1 --in a=1 --in a=2", &["twice"]);
    fails("--in x=1 --in a=1,5 --out y=y.npy", &["`a`", "1 number, and 2"]);
    fails("--in x=1 --in a=two --out y=y.npy", &["\"two\" is not a number"]);
    fails("--in x=absent.npy --in a=1 --out y=y.npy", &["cannot read absent.npy"]);
    fails("--in x=1 --in a=1 --out x=x.npy", &["`x`", "cannot write"]);
    fails("--in x=1 --in a=1 --in y=1", &["--threads"]);
    fails("--entry other", &["no entry point \"other\"", "\"main\""]);
}
