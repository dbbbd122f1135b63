//! Hot reload, and the caches on disk.

use std::fs;

use crate::common::*;

const MAIN: &str = "import halcyte; import value;
    struct Count { SpanMut<uint> counter; }
    [shader(\"compute\"), numthreads(1, 1, 1)] void main(uniform Count args) { args.counter[0] = value(); }";

fn result_of(device: &Device, pipeline: &ComputePipeline<Count<'static>>) -> Result<u32> {
    let counter = device.buffer(1)?;
    run(device, |encoder| encoder.dispatch(pipeline, &Count { counter: counter.span_mut() }, [1; 3]))?;
    Ok(counter.read()?[0])
}

#[test]
fn an_edited_import_reloads_and_a_broken_one_keeps_the_last_good_pipeline() -> Outcome {
    let (device, dir) = (gpu(), tempfile::tempdir().unwrap());
    let write =
        |body: &str| fs::write(dir.path().join("value.slang"), format!("public uint value() {{\n{body}\n}}")).unwrap();
    fs::write(dir.path().join("main.slang"), MAIN).unwrap();
    write("return 1;");
    let mut pipeline = device.watch_shader(dir.path().join("main.slang"), |device, shader| {
        device.compute_pipeline::<Count>(shader, "main")
    })?;
    assert_eq!((pipeline.poll(), result_of(&device, &pipeline)?), (false, 1));
    write("return 2;");
    assert_eq!((pipeline.poll(), result_of(&device, &pipeline)?), (true, 2));
    write("return oops;");
    assert_eq!((pipeline.poll(), pipeline.poll(), result_of(&device, &pipeline)?), (true, false, 2));
    let message = pipeline.error().unwrap().to_string();
    assert!(message.contains("value.slang:2") && message.contains("return oops;"), "{message}");
    // This overflows Slang's stack.
    write(&format!("return {}1;", "~".repeat(1 << 20)));
    assert_eq!((pipeline.poll(), result_of(&device, &pipeline)?), (true, 2));
    let message = pipeline.error().unwrap().to_string();
    assert!(message.contains("value.slang:2") && message.contains("crashed"), "{message}");
    fs::remove_file(dir.path().join("value.slang")).unwrap();
    assert!(pipeline.poll() && pipeline.error().is_some());
    write("return 3;");
    assert_eq!((pipeline.poll(), pipeline.error().is_none(), result_of(&device, &pipeline)?), (true, true, 3));
    Ok(())
}

#[test]
fn a_save_made_during_the_first_compile_is_not_lost() -> Outcome {
    let (device, dir) = (gpu(), tempfile::tempdir().unwrap());
    let path = dir.path().join("main.slang");
    let save = |value: u32| fs::write(&path, MAIN.replace("import value;", "").replace("value()", &value.to_string()));
    save(1).unwrap();
    let mut pipeline = std::thread::scope(|scope| {
        let watching = scope
            .spawn(|| device.watch_shader(&path, |device, shader| device.compute_pipeline::<Count>(shader, "main")));
        // The run is counted once the file has been read, and before Slang starts on it.
        while device.compiler().runs() == 0 && !watching.is_finished() {
            std::thread::yield_now();
        }
        save(2).unwrap();
        watching.join().unwrap()
    })?;
    assert_eq!(result_of(&device, &pipeline)?, 1);
    assert_eq!((pipeline.poll(), result_of(&device, &pipeline)?), (true, 2));
    Ok(())
}

#[test]
fn a_warm_cache_needs_no_compiler_and_a_damaged_one_is_ignored() -> Outcome {
    let (dir, validation) = (tempfile::tempdir().unwrap(), Validation::new());
    let (source, cache) = (dir.path().join("main.slang"), dir.path().join("cache"));
    fs::write(&source, MAIN).unwrap();
    fs::write(dir.path().join("value.slang"), "public uint value() { return 7; }").unwrap();
    let instance = Instance::new(&InstanceDesc::default().validation(Some(validation.clone())));
    let compiler_runs = || -> Result<u64> {
        let device = instance.default_adapter()?.open(&DeviceDesc::default().cache_dir(&cache))?;
        assert_eq!(result_of(&device, &device.compute_pipeline::<Count>(&device.load_shader(&source)?, "main")?)?, 7);
        device.save_pipeline_cache()?;
        Ok(device.compiler().runs())
    };
    assert!(compiler_runs()? > 0);
    assert_eq!(compiler_runs()?, 0);
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes.truncate(9), |bytes| *bytes.last_mut().unwrap() ^= 1, |bytes| bytes.fill(b'x')];
    for damage in damages {
        let mut folders = vec![cache.clone()];
        while let Some(folder) = folders.pop() {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let Ok(mut bytes) = fs::read(&path) else {
                    folders.push(path);
                    continue;
                };
                damage(&mut bytes);
                fs::write(path, bytes).unwrap();
            }
        }
        assert!(compiler_runs()? > 0);
    }
    assert_eq!(validation.take(), Vec::<String>::new());
    Ok(())
}
