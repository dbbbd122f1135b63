//! The disk cache.

use std::fs;
use std::path::{Path, PathBuf};

use halcyte_shader::{CodeRequest, Compiler, CompilerOptions, ShaderFormat};

use crate::bundles::{SOURCE, exercise, mutate, rounds};

fn compiler(cache: &Path) -> Compiler {
    Compiler::new(CompilerOptions::default().cache_dir(cache))
}

fn files(dir: &Path) -> Vec<PathBuf> {
    fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_warm_cache_never_runs_slang() {
    let dir = tempfile::tempdir().unwrap();
    let [cold, warm] = [(); 2].map(|()| {
        let compiler = compiler(dir.path());
        let library = compiler.compile("sample.slang", SOURCE).unwrap();
        let code = library.code(&CodeRequest::new(ShaderFormat::SpirV, "vertex_main").batched(true)).unwrap();
        (compiler.runs(), library.entries().to_vec(), code)
    });
    assert_eq!((cold.0, warm.0), (1, 0));
    assert_eq!((cold.1, cold.2), (warm.1, warm.2));
}

#[test]
fn the_cache_follows_imports_and_options() {
    let dir = tempfile::tempdir().unwrap();
    let (main, far) = (dir.path().join("main.slang"), dir.path().join("far"));
    fs::create_dir(&far).unwrap();
    fs::write(&main, "import size;\n[shader(\"compute\"), numthreads(WIDTH, HEIGHT, 1)] void main() {}").unwrap();
    let set_width =
        |dir: &Path, width| fs::write(dir.join("size.slang"), format!("static const int WIDTH = {width};")).unwrap();
    let load = |height| {
        let options =
            CompilerOptions::default().cache_dir(dir.path().join("cache")).include_dir(&far).define("HEIGHT", height);
        Compiler::new(options).load(&main).unwrap().entries()[0].workgroup_size
    };

    set_width(&far, 2);
    assert_eq!(load("1"), [2, 1, 1]);
    set_width(&far, 3);
    assert_eq!(load("1"), [3, 1, 1]);
    // A new file, nearer than the one that was imported.
    set_width(dir.path(), 4);
    assert_eq!(load("1"), [4, 1, 1]);
    assert_eq!(load("5"), [4, 5, 1]);
}

#[test]
fn damaged_and_foreign_entries_are_compiled_again() {
    let (dir, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let load = |dir: &Path, width: u32| {
        let compiler = compiler(dir);
        let source = format!("[shader(\"compute\"), numthreads({width}, 1, 1)] void main() {{}}");
        assert_eq!(compiler.compile("a", &source).unwrap().entries()[0].workgroup_size, [width, 1, 1]);
        compiler.runs()
    };
    load(dir.path(), 1);
    load(other.path(), 2);
    let [entry] = &files(dir.path())[..] else { panic!("expected one entry") };
    let good = fs::read(entry).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let mut later = good.clone();
    later[8] += 1;
    let (foreign, old) = (fs::read(&files(other.path())[0]).unwrap(), include_bytes!("../fixtures/sample-v1.shader"));

    for bad in [&good[..good.len() - 1], &flipped, &later, &foreign, old, b""] {
        fs::write(entry, bad).unwrap();
        assert_eq!(load(dir.path(), 1), 1);
        assert_eq!(load(dir.path(), 1), 0);
    }
}

#[test]
fn a_cache_that_cannot_be_written_is_no_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    compiler(file.path()).compile("a", "[shader(\"compute\"), numthreads(1, 1, 1)] void main() {}").unwrap();
}

#[test]
fn no_altered_entry_panics() {
    let (dir, broken) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let real = compiler(dir.path());
    real.compile("sample.slang", SOURCE).unwrap();
    let entry = &files(dir.path())[0];
    let good = fs::read(entry).unwrap();

    // A stand-in with Slang's name and size passes for it with the cache, and makes each miss fail at once.
    let slang = real.slang_path().unwrap();
    let stand_in = fs::File::create(broken.path().join(slang.file_name().unwrap())).unwrap();
    stand_in.set_len(slang.metadata().unwrap().len()).unwrap();
    let compiler = Compiler::new(real.options().clone().slang_dir(broken.path()));

    let mut random = fastrand::Rng::with_seed(2);
    let rounds = rounds(300);
    let libraries = (0..rounds).filter_map(|_| {
        fs::write(entry, mutate(&mut random, &good)).unwrap();
        compiler.compile("sample.slang", SOURCE).ok()
    });
    let percent = libraries.inspect(exercise).count() * 100 / rounds;
    assert!((5..95).contains(&percent), "{percent}% were hits, so the mutations miss the parser");
}
