//! A small model with seeded weights, and the textbook way to run it: every position at once, in doubles, no cache.

use std::collections::BTreeMap;
use std::path::Path;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};

// No size is a multiple of a workgroup's, and the vocabulary and the context are larger than one.
pub const VOCABULARY: usize = 301;
pub const CONTEXT: usize = 270;
const WIDTH: usize = 24;
const HEAD: usize = 12;
const INNER: usize = 140;
const LAYERS: usize = 2;

pub struct Tiny {
    pub config: Value,
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Tiny {
    pub fn new() -> Self {
        let mut shapes =
            vec![("wte.weight".into(), vec![VOCABULARY, WIDTH]), ("wpe.weight".into(), vec![CONTEXT, WIDTH])];
        let mut layer = |name: String, shape: &[usize]| {
            shapes.push((format!("{name}.weight"), shape.to_vec()));
            shapes.push((format!("{name}.bias"), shape[shape.len() - 1..].to_vec()));
        };
        layer("ln_f".into(), &[WIDTH]);
        for index in 0..LAYERS {
            layer(format!("h.{index}.ln_1"), &[WIDTH]);
            layer(format!("h.{index}.attn.c_attn"), &[WIDTH, 3 * WIDTH]);
            layer(format!("h.{index}.attn.c_proj"), &[WIDTH, WIDTH]);
            layer(format!("h.{index}.ln_2"), &[WIDTH]);
            layer(format!("h.{index}.mlp.c_fc"), &[WIDTH, INNER]);
            layer(format!("h.{index}.mlp.c_proj"), &[INNER, WIDTH]);
        }
        let mut seed = 1_u64;
        let mut random = || {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 40) as f32 / (1 << 24) as f32 - 0.5
        };
        let tensors = shapes.into_iter().map(|(name, shape): (String, Vec<usize>)| {
            let centre = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
            let values = (0..shape.iter().product()).map(|_| centre + random()).collect();
            (name, (shape, values))
        });
        let config = json!({
            "n_layer": LAYERS, "n_head": WIDTH / HEAD, "n_embd": WIDTH, "n_inner": INNER,
            "n_positions": CONTEXT, "vocab_size": VOCABULARY, "layer_norm_epsilon": 0.01,
        });
        Self { config, tensors: tensors.collect() }
    }

    pub fn save(&self, folder: &Path, prefix: &str) {
        let bytes = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let tensors: Vec<_> = self.tensors.iter().map(|(name, (shape, values))| (name, shape, bytes(values))).collect();
        let views = tensors.iter().map(|(name, shape, bytes)| {
            (format!("{prefix}{name}"), TensorView::new(Dtype::F32, shape.to_vec(), bytes).unwrap())
        });
        std::fs::write(folder.join("model.safetensors"), safetensors::serialize(views, None).unwrap()).unwrap();
        std::fs::write(folder.join("config.json"), self.config.to_string()).unwrap();
    }

    /// The logits after each of `tokens`.
    pub fn logits(&self, tokens: &[u32]) -> Vec<Vec<f64>> {
        let (words, places) = (self.get("wte.weight"), self.get("wpe.weight"));
        let embed = |(&token, place): (&u32, &[f64])| add(&words[token as usize * WIDTH..][..WIDTH], place);
        let mut x: Vec<_> = tokens.iter().zip(places.chunks(WIDTH)).map(embed).collect();
        for index in 0..LAYERS {
            let name = |part| format!("h.{index}.{part}");
            let attended = attend(&self.linear(&name("attn.c_attn"), &self.norm(&name("ln_1"), &x)));
            x = x.iter().zip(self.linear(&name("attn.c_proj"), &attended)).map(|(x, y)| add(x, &y)).collect();
            let mut hidden = self.linear(&name("mlp.c_fc"), &self.norm(&name("ln_2"), &x));
            for v in hidden.iter_mut().flatten() {
                *v *= 0.5 * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (*v + 0.044_715 * v.powi(3))).tanh());
            }
            x = x.iter().zip(self.linear(&name("mlp.c_proj"), &hidden)).map(|(x, y)| add(x, &y)).collect();
        }
        self.norm("ln_f", &x).iter().map(|x| words.chunks(WIDTH).map(|word| dot(word, x)).collect()).collect()
    }

    fn get(&self, name: &str) -> Vec<f64> {
        self.tensors[name].1.iter().map(|&value| value.into()).collect()
    }

    fn norm(&self, name: &str, rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let (gain, bias) = (self.get(&format!("{name}.weight")), self.get(&format!("{name}.bias")));
        let row = |x: &Vec<f64>| {
            let mean = x.iter().sum::<f64>() / WIDTH as f64;
            let deviation = (dot(x, x) / WIDTH as f64 - mean * mean + 0.01).sqrt();
            (0..WIDTH).map(|i| (x[i] - mean) / deviation * gain[i] + bias[i]).collect()
        };
        rows.iter().map(row).collect()
    }

    fn linear(&self, name: &str, rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let (weight, bias) = (self.get(&format!("{name}.weight")), self.get(&format!("{name}.bias")));
        let output =
            |x: &[f64], j: usize| (0..x.len()).map(|i| x[i] * weight[i * bias.len() + j]).sum::<f64>() + bias[j];
        rows.iter().map(|x| (0..bias.len()).map(|j| output(x, j)).collect()).collect()
    }
}

/// Each row is a query, a key and a value, and attends to itself and the rows before it.
fn attend(rows: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let head = |last: usize, start: usize| {
        let (seen, query) = (&rows[..=last], &rows[last][start..][..HEAD]);
        let weight = |row: &Vec<f64>| (dot(query, &row[WIDTH + start..]) / (HEAD as f64).sqrt()).exp();
        let weights: Vec<_> = seen.iter().map(weight).collect();
        let total: f64 = weights.iter().sum();
        (0..HEAD)
            .map(move |i| seen.iter().zip(&weights).map(|(row, w)| w * row[2 * WIDTH + start + i]).sum::<f64>() / total)
    };
    (0..rows.len()).map(|last| (0..WIDTH).step_by(HEAD).flat_map(|start| head(last, start)).collect()).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
