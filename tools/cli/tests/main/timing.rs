//! `--repeat`, `HALCYTE_PROFILE`, and more threads than one native dispatch takes.

use halcyte::{Device, DeviceDesc};

use crate::{Folder, SAXPY, fails, succeeds};

const RUN: &str = "run shader.slang --in x=1,2,3 --in y=1,1,1 --in a=2 --out y=y.npy";

#[test]
fn repeating_prints_times_and_saves_what_one_run_gives() {
    let folder = Folder::new(SAXPY);
    assert!(folder.succeeds(RUN).stdout.is_empty());
    let report = String::from_utf8(folder.succeeds(&format!("{RUN} --repeat 70")).stdout).unwrap();
    println!("{report}");
    assert_eq!(folder.array::<f32>("y.npy").1, [3.0, 5.0, 7.0]);
    let starts = ["kernel     main, 3×1×1 threads", "GPU time   median ", "registers  ", "spills     "];
    assert!(report.lines().count() == 4 && report.lines().zip(starts).all(|(line, start)| line.starts_with(start)));
    assert!(report.contains(", of 70\n") && !report.contains("max 0.00ns"), "{report}");
    for count in ["0", "1000001", "many"] {
        folder.fails(&format!("{RUN} --repeat {count}"), 2, &["--repeat"]);
    }
}

#[test]
fn repeating_puts_back_textures_and_scratch_space_too() {
    let folder = Folder::new(
        r#"import halcyte;
        struct Args { RWTexture2D<float4>.Handle image; SpanMut<uint> scratch; }
        [shader("compute"), numthreads(1, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uniform Args args) {
            args.image[id.xy] += float(args.scratch.atomicAdd(0, 1) + 1);
        }"#,
    );
    folder.succeeds("run shader.slang --size image=1x1 --size scratch=1 --out image=image.npy --repeat 3");
    assert_eq!(folder.array::<f32>("image.npy").1, [1.0; 4]);
}

#[test]
fn the_variable_writes_a_trace_and_prints_a_table() {
    let folder = Folder::new(SAXPY);
    let output = succeeds(folder.command(&format!("{RUN} --repeat 2")).env("HALCYTE_PROFILE", "trace.json"));
    let trace: Vec<serde_json::Value> = serde_json::from_slice(&folder.read("trace.json")).unwrap();
    let slices = trace.iter().filter(|event| event["ph"] == "X");
    assert!(slices.map(|slice| slice["name"].as_str().unwrap()).eq(["main"; 3]), "{trace:?}");
    let table = String::from_utf8_lossy(&output.stderr);
    assert!(table.lines().any(|line| line.contains(" 3 ") && line.ends_with("dispatch  \"main\"")), "{table}");
    assert_eq!(folder.array::<f32>("y.npy").1, [3.0, 5.0, 7.0]);
    fails(folder.command(RUN).env("HALCYTE_PROFILE", "missing/trace.json"), 1, &["HALCYTE_PROFILE", "trace.json"]);
}

#[test]
fn labels_stay_text_in_the_trace_and_in_the_table() -> halcyte::Result<()> {
    let (device, long) = (Device::with_desc(&DeviceDesc::default().profile(true))?, "é".repeat(200));
    let labels = ["\"},{\"ph\":\"X\\", "two\nlines\0\u{1b}[2J", "日本語 </script>", &long];
    let mut encoder = device.encoder()?;
    labels.iter().for_each(|label| encoder.push_debug_group(label));
    encoder.submit()?;
    let (profile, mut trace) = (device.take_profile()?, Vec::new());
    profile.write_trace(&mut trace).unwrap();
    let trace: Vec<serde_json::Value> = serde_json::from_slice(&trace).unwrap();
    let slices: Vec<_> = trace.iter().filter(|event| event["ph"] == "X").collect();
    assert!(slices.iter().map(|slice| &slice["name"]).eq([labels[0], labels[1], labels[2], &long[..256]]));
    for (slice, event) in slices.iter().zip(&profile.events) {
        let nanoseconds = ["ts", "dur"].map(|key| (slice[key].as_f64().unwrap() * 1e3).round() as u128);
        assert_eq!(nanoseconds, [event.start.as_nanos(), event.duration.as_nanos()]);
    }
    let table = profile.to_string();
    assert!(table.lines().count() == 5 && !table.contains(['\0', '\u{1b}']), "{table}");
    Ok(())
}

#[test]
fn an_output_may_have_more_elements_than_a_device_has_workgroups() {
    let folder = Folder::new(
        r#"RWStructuredBuffer<uint> ids;
        [shader("compute"), numthreads(1, 1, 1)] void main(uint3 id: SV_DispatchThreadID) { ids[id.x] = id.x; }"#,
    );
    folder.succeeds("run shader.slang --size ids=70000 --out ids=ids.npy");
    assert!(folder.array::<u32>("ids.npy").1.into_iter().eq(0..70_000));
}
