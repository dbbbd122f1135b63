//! A tiny model against the CPU, and with the feature `cli`, the real one against Hugging Face transformers.

mod tiny;

use std::ops::ControlFlow;

use gpt2::Model;
use halcyte::{Device, DeviceDesc};
use halcyte_layers::{Call, Stats};
use halcyte_testing::{gpu, gpu_with};
use serde_json::json;
use tiny::{CONTEXT, Tiny, VOCABULARY};

fn load(device: &Device, tiny: &Tiny, prefix: &str) -> gpt2::Result<Model> {
    let folder = tempfile::tempdir().unwrap();
    tiny.save(folder.path(), prefix);
    Model::load(device, folder.path())
}

fn generate(model: &mut Model, prompt: &[u32], count: usize) -> gpt2::Result<Vec<u32>> {
    model.generate(prompt, count, |_| ControlFlow::Continue(()))
}

fn likeliest(logits: &[f64]) -> u32 {
    (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap() as u32
}

#[track_caller]
fn assert_refused<T>(result: gpt2::Result<T>, words: &[&str]) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)) && !message.contains('\n'), "{message}");
}

#[test]
fn logits_and_greedy_tokens_match_the_cpu_up_to_the_end_of_the_context() {
    let (device, tiny) = (gpu(), Tiny::new());
    let mut model = load(&device, &tiny, "transformer.").unwrap();
    // The long prompt is first, so that the short ones run over what it left in the cache.
    for (length, count) in [(CONTEXT - 8, 8), (1, 32), (5, 32)] {
        let prompt: Vec<_> = (0..length).map(|i| ((i * i + 7 * length) % VOCABULARY) as u32).collect();
        let tokens = generate(&mut model, &prompt, count).unwrap();
        let text = [&prompt[..], &tokens[..count - 1]].concat();
        let expected = &tiny.logits(&text)[length - 1..];
        assert_eq!(tokens, expected.iter().map(|logits| likeliest(logits)).collect::<Vec<_>>());
        for (found, expected) in model.logits(&text).unwrap().into_iter().zip(&expected[count - 1]) {
            assert!((f64::from(found) - expected).abs() < 2e-4, "{found} is not {expected}");
        }
    }
}

#[test]
fn generating_records_no_dispatch_stays_inside_its_spans_and_stops_at_the_end_token() {
    let (stats, mut tiny) = (Stats::new(), Tiny::new());
    let device = gpu_with(&DeviceDesc::default().debug(true), |device| stats.wrap(device));
    let first = likeliest(&tiny.logits(&[3, 4])[1]);
    tiny.config["eos_token_id"] = first.into();
    let mut model = load(&device, &tiny, "").unwrap();
    stats.reset();
    assert_eq!(generate(&mut model, &[3, 4], 10).unwrap(), [first]);
    assert_eq!(model.generate(&[9], 10, |_| ControlFlow::Break(())).unwrap().len(), 1);
    assert_eq!((stats.counts().dispatches, device.take_faults().unwrap().faults), (0, vec![]));
}

#[test]
fn a_prompt_of_any_length_takes_as_many_submits_as_one_token() {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    let mut model = load(&device, &Tiny::new(), "").unwrap();
    let submits = [1, 64, 65, CONTEXT - 1].map(|length| {
        stats.reset();
        generate(&mut model, &vec![7; length], 1).unwrap();
        stats.counts().calls(Call::Submit)
    });
    assert!(submits[0] > 0 && submits == [submits[0]; 4], "{submits:?}");
}

#[test]
fn bad_prompts_and_weights_that_are_not_numbers_are_errors() {
    let (device, mut tiny) = (gpu(), Tiny::new());
    tiny.tensors.get_mut("wte.weight").unwrap().1[500] = f32::NAN;
    let mut model = load(&device, &tiny, "").unwrap();
    assert_refused(generate(&mut model, &[], 1), &["empty"]);
    assert_refused(generate(&mut model, &[1, 2], CONTEXT - 1), &["2 tokens", "limit of 270"]);
    assert_refused(generate(&mut model, &[1], usize::MAX), &["limit of 270"]);
    assert_refused(generate(&mut model, &[301], 1), &["token 301"]);
    assert_refused(generate(&mut model, &[1], 3), &["not finite"]);
}

#[test]
fn a_bad_file_gives_one_line_that_names_it_and_the_problem() {
    let device = gpu();
    for (key, value, words) in [
        ("n_head", json!(0), ["config.json", "`n_head` is 0"]),
        ("n_head", json!(5), ["config.json", "multiples of 4"]),
        ("n_embd", json!(null), ["config.json", "`n_embd` is null"]),
        ("model_type", json!("bert"), ["config.json", "\"bert\""]),
        ("n_layer", json!(3), ["model.safetensors", "`h.2.ln_1.weight` is missing"]),
        ("vocab_size", json!(300), ["[301, 24]", "[300, 24]"]),
    ] {
        let mut tiny = Tiny::new();
        tiny.config[key] = value;
        assert_refused(load(&device, &tiny, ""), &words);
    }

    let folder = tempfile::tempdir().unwrap();
    assert_refused(Model::load(&device, folder.path()), &["config.json"]);
    Tiny::new().save(folder.path(), "");
    let path = folder.path().join("model.safetensors");
    let whole = std::fs::read(&path).unwrap();
    for bytes in [&[][..], &whole[..100], &whole[..whole.len() - 1], b"version https://git-lfs"] {
        std::fs::write(&path, bytes).unwrap();
        assert_refused(Model::load(&device, folder.path()), &["model.safetensors", "cut short"]);
    }
    let mut integers = whole.clone();
    let name = whole.windows(10).position(|bytes| bytes == b"wte.weight").unwrap();
    integers[name + whole[name..].windows(3).position(|bytes| bytes == b"F32").unwrap()] = b'I';
    std::fs::write(&path, integers).unwrap();
    assert_refused(Model::load(&device, folder.path()), &["`wte.weight` is I32"]);
}

/// `tests/reference/make.py` wrote the expected output.
#[cfg(feature = "cli")]
#[test]
#[ignore = "it downloads 350 MB"]
fn distilgpt2_writes_what_transformers_does() {
    let reference: serde_json::Value = serde_json::from_str(include_str!("../reference/distilgpt2.json")).unwrap();
    let run = |arguments: &[&str]| {
        let output = std::process::Command::new(env!("CARGO_BIN_EXE_gpt2")).args(arguments).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let case = |index: usize, key: &str| reference["cases"][index][key].as_str().unwrap();
    for index in 0..3 {
        let printed = run(&["--ids", case(index, "prompt")]);
        let tokens: Vec<u32> = printed.split_whitespace().map(|token| token.parse().unwrap()).collect();
        assert_eq!((tokens.len(), &json!(tokens)), (32, &reference["cases"][index]["tokens"]));
    }
    assert_eq!(run(&[case(2, "prompt")]), format!("{}\n", case(2, "text")));
}
