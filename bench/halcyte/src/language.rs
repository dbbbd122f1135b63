//! The GPT-2 example at distilgpt2's size, with seeded weights: it reads a prompt, and then writes tokens one by one.

use std::ops::ControlFlow;
use std::time::Instant;

use gpt2::Model;
use halcyte::Device;
use harness::{Clock, Result, Run};

use crate::primitives::uniform;

/// As in `cuda/gpt2.py`, like all that follows.
#[derive(Clone, Copy)]
struct Sizes {
    layers: usize,
    width: usize,
    vocabulary: usize,
    /// The tokens of the prompt. As many are written.
    tokens: usize,
}

const HEAD: usize = 64;

/// The element at an index of the tensor of a name. The scales keep a token from choosing itself again.
fn weight(name: &str) -> impl Fn(usize) -> f32 + use<> {
    let first = name.bytes().fold(0, |hash, byte| (31 * hash + usize::from(byte)) % 1009) << 20;
    let centre = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
    let scale = if name.starts_with("wpe") { 2.0 } else { 0.0625 };
    move |index| centre + scale * uniform(first + index)
}

pub struct LanguageRun {
    sizes: Sizes,
    model: Model,
    prompt: Vec<u32>,
    written: Vec<u32>,
}

impl LanguageRun {
    pub fn new(device: &Device, quick: bool) -> Result<Self> {
        let sizes @ Sizes { layers, width, vocabulary, tokens } = match quick {
            true => Sizes { layers: 2, width: 128, vocabulary: 500, tokens: 8 },
            false => Sizes { layers: 6, width: 768, vocabulary: 50_257, tokens: 128 },
        };
        let heads = width / HEAD;
        let config = format!(
            r#"{{"n_layer": {layers}, "n_head": {heads}, "n_embd": {width}, "n_positions": 1024, "vocab_size": {vocabulary}}}"#
        );
        let prompt = (0..tokens).map(|i| (i * 7919 % vocabulary) as u32).collect();
        Ok(Self { sizes, model: Model::from_fn(device, &config, weight)?, prompt, written: Vec::new() })
    }
}

impl Run for LanguageRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let (start, mut first) = (Instant::now(), None);
        self.written = self.model.generate(&self.prompt, self.sizes.tokens, |_| {
            first.get_or_insert_with(|| start.elapsed());
            ControlFlow::Continue(())
        })?;
        let (whole, first) = (start.elapsed(), first.ok_or("no token was written")?);
        clock.report("prompt", first.as_secs_f64() * 1e6, "µs");
        clock.report("token", (whole - first).as_secs_f64() * 1e6 / (self.written.len() - 1) as f64, "µs");
        Ok(())
    }

    /// Each token must be the likeliest after those before it, but for rounding.
    fn check(&mut self, _: u32) -> Result {
        let text = [&self.prompt[..], &self.written].concat();
        let all = logits(self.sizes, &text[..text.len() - 1]);
        for (position, (logits, &token)) in all.iter().zip(&self.written).enumerate() {
            if !logits.iter().all(|other| *other < logits[token as usize] + 1e-3) {
                return Err(format!("wrong result: token {position} is {token}, which is not the likeliest").into());
            }
        }
        harness::compare(&[self.written.len()], &[self.sizes.tokens])
    }
}

type Rows = Vec<Vec<f32>>;

/// The logits after the prompt and after each later token, on the host: all positions at once, with no cache.
fn logits(Sizes { layers, width, vocabulary, tokens }: Sizes, text: &[u32]) -> Rows {
    let tensor = |name: String, len: usize| Vec::from_iter((0..len).map(weight(&name)));
    let norm = |name: &str, rows: &[Vec<f32>]| -> Rows {
        let [gain, bias] = ["weight", "bias"].map(|part| tensor(format!("{name}.{part}"), width));
        let row = |x: &Vec<f32>| {
            let mean = x.iter().sum::<f32>() / width as f32;
            let deviation = (x.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / width as f32 + 1e-5).sqrt();
            (0..width).map(|i| (x[i] - mean) / deviation * gain[i] + bias[i]).collect()
        };
        rows.iter().map(row).collect()
    };
    let linear = |name: &str, rows: &[Vec<f32>], outputs: usize| {
        let (weight, bias) = (weight(&format!("{name}.weight")), tensor(format!("{name}.bias"), outputs));
        product(rows, &bias, |input, output| weight(input * outputs + output))
    };
    let add = |x: &mut Rows, y: Rows| x.iter_mut().flatten().zip(y.iter().flatten()).for_each(|(x, y)| *x += y);

    let (words, places) = (weight("wte.weight"), weight("wpe.weight"));
    let embed = |(at, &token)| (0..width).map(|i| words(token as usize * width + i) + places(at * width + i)).collect();
    let mut x: Rows = text.iter().enumerate().map(|entry: (usize, &u32)| embed(entry)).collect();
    for layer in 0..layers {
        let name = |part| format!("h.{layer}.{part}");
        let attended = attend(&linear(&name("attn.c_attn"), &norm(&name("ln_1"), &x), 3 * width), width);
        add(&mut x, linear(&name("attn.c_proj"), &attended, width));
        let mut hidden = linear(&name("mlp.c_fc"), &norm(&name("ln_2"), &x), 4 * width);
        hidden.iter_mut().flatten().for_each(|v| *v *= 0.5 + 0.5 * (0.797_884_6 * (*v + 0.044_715 * v.powi(3))).tanh());
        add(&mut x, linear(&name("mlp.c_proj"), &hidden, width));
    }
    product(&norm("ln_f", &x[tokens - 1..]), &vec![0.0; vocabulary], |input, output| words(output * width + input))
}

fn product(rows: &[Vec<f32>], bias: &[f32], weight: impl Fn(usize, usize) -> f32) -> Rows {
    let mut result = vec![bias.to_vec(); rows.len()];
    for output in 0..bias.len() {
        let weights = Vec::from_iter((0..rows[0].len()).map(|input| weight(input, output)));
        result.iter_mut().zip(rows).for_each(|(result, row)| result[output] += dot(row, &weights));
    }
    result
}

/// Each row is a query, a key and a value, and attends to itself and the rows before it.
fn attend(rows: &[Vec<f32>], width: usize) -> Rows {
    let head = |last: usize, start: usize| {
        let (seen, query) = (&rows[..=last], &rows[last][start..][..HEAD]);
        let weight = |row: &Vec<f32>| (dot(query, &row[width + start..]) / (HEAD as f32).sqrt()).exp();
        let weights: Vec<_> = seen.iter().map(weight).collect();
        let total: f32 = weights.iter().sum();
        let mix =
            move |i| seen.iter().zip(&weights).map(|(row, w)| w * row[2 * width + start + i]).sum::<f32>() / total;
        (0..HEAD).map(mix)
    };
    (0..rows.len()).map(|last| (0..width).step_by(HEAD).flat_map(|start| head(last, start)).collect()).collect()
}

/// In lanes, so that it is vectorised. Every length here is a multiple of theirs.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let pairs = a.as_chunks::<32>().0.iter().zip(b.as_chunks::<32>().0);
    pairs.fold([0.0; 32], |sums, (a, b)| std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane])).iter().sum()
}
