//! Data that is too large for the GPU, or for the memory that the process may have.

use std::fs::File;
use std::process::Command;

use crate::{Folder, SAXPY, fails};

/// The command, with 3 GB of address space.
fn confined(folder: &Folder, arguments: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 3000000 && exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_halcyte")]);
    // A driver's threads each take address space, so the room that is left would depend on the machine's cores.
    shell.args(arguments.split_whitespace()).current_dir(folder.path("")).env("LP_NUM_THREADS", "2");
    shell.env("MALLOC_ARENA_MAX", "2");
    shell
}

/// Writes an array of `len` zeros that takes no room on the disk.
fn write_zeros(folder: &Folder, descr: &str, size: u64, len: u64) {
    folder.write_array("x.npy", descr, false, &format!("{len},"), []);
    let file = File::options().write(true).open(folder.path("x.npy")).unwrap();
    file.set_len(file.metadata().unwrap().len() + size * len).unwrap();
}

#[test]
fn an_image_or_an_array_past_the_gpus_limit_is_refused_from_its_header() {
    let folder = crate::images::copier("float4");
    let mut writer =
        png::Encoder::new(File::create(folder.path("in")).unwrap(), 70_000, 70_000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0x78, 0x9c]).unwrap();
    drop(writer);
    let copy = "run shader.slang --in a=in --out b=out.png";
    fails(&mut confined(&folder, copy), 1, &["70000x70000", "a side is from 1 to"]);
    folder.write_array("in", "'|u1'", false, "70000, 70000", []);
    fails(&mut confined(&folder, copy), 1, &["70000x70000", "a side is from 1 to"]);

    let folder = Folder::new(SAXPY);
    write_zeros(&folder, "'<f8'", 8, 2_000_000_000);
    let saxpy = "run shader.slang --in x=x.npy --in a=1 --out y=y.npy";
    fails(&mut confined(&folder, saxpy), 1, &["x.npy", "8000000000 bytes", "at most"]);
}

#[test]
fn running_out_of_memory_is_one_message_and_leaves_no_file() {
    // As floats these fit in a span, and as they are stored they do not fit in the process.
    let folder = Folder::new(SAXPY);
    write_zeros(&folder, "'<f8'", 8, 500_000_000);
    fails(&mut confined(&folder, "run shader.slang --in x=x.npy --in a=1 --out y=y.npy"), 1, &["out of memory"]);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn a_driver_that_runs_out_of_address_space_gives_an_error_and_no_crash() {
    // The host's copy fits. On a software driver, the device's does not fit beside it.
    let folder = Folder::new(SAXPY);
    write_zeros(&folder, "'<f4'", 4, 400_000_000);
    let mut command = confined(&folder, "run shader.slang --in x=x.npy --in a=1 --out y=y.npy --size y=8");
    let output = command.output().unwrap();
    let refused = output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("no room");
    assert!(refused || folder.array::<f32>("y.npy").1 == [0.0; 8], "{output:?}");
}

#[test]
fn an_output_of_800_megabytes_is_held_only_once_on_the_host() {
    let folder = Folder::new(SAXPY);
    std::os::unix::fs::symlink("/dev/null", folder.path("y.npy")).unwrap();
    let arguments = "run shader.slang --in x=1 --in a=1 --out y=y.npy --size y=200000000 --threads 1";
    crate::succeeds(&mut confined(&folder, arguments));
}
