//! A model's `config.json`.

use std::path::Path;

use serde_json::{Value, json};

use crate::{Error, Result};

/// The shape of a model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Config {
    /// The number of blocks.
    pub layers: usize,
    /// The number of attention heads.
    pub heads: usize,
    /// The length of a token's vector.
    pub width: usize,
    /// The length of the vector inside a block's perceptron.
    pub inner: usize,
    /// The most tokens, of prompt and output together.
    pub context: usize,
    /// The number of different tokens.
    pub vocabulary: usize,
    /// What layer normalisation adds to the variance.
    pub epsilon: f32,
    /// The token that ends a text.
    pub end: Option<u32>,
}

impl Config {
    /// `path` names the text in errors.
    pub(crate) fn read(text: &[u8], path: &Path) -> Result<Self> {
        let json = serde_json::from_slice(text);
        let json = json.map_err(|error| Error::file(path, format!("this is not JSON: {error}")))?;
        Self::parse(&json).map_err(|problem| Error::file(path, problem))
    }

    fn parse(json: &Value) -> std::result::Result<Self, String> {
        let fixed = [
            ("model_type", json!("gpt2")),
            ("activation_function", json!("gelu_new")),
            ("scale_attn_weights", json!(true)),
            ("scale_attn_by_inverse_layer_idx", json!(false)),
            ("tie_word_embeddings", json!(true)),
        ];
        if let Some((key, only)) = fixed.iter().find(|(key, only)| json.get(key).is_some_and(|value| value != only)) {
            return Err(format!("`{key}` is {}, and only {only} is supported", json[key]));
        }
        let size = |key: &str, most: u64| {
            let size = json[key].as_u64().filter(|size| (1..=most).contains(size));
            size.map(|size| size as usize).ok_or_else(|| format!("`{key}` is {}, and must be 1 to {most}", json[key]))
        };
        // The limits keep every index in the kernels within 32 bits, and a head's scores within its workgroup's memory.
        let (width, heads) = (size("n_embd", 8192)?, size("n_head", 8192)?);
        let inner = if json["n_inner"].is_null() { 4 * width } else { size("n_inner", 32_768)? };
        if !width.is_multiple_of(4 * heads) || width / heads > 1024 || !inner.is_multiple_of(4) {
            return Err("`n_inner` and `n_embd / n_head` must be multiples of 4, and the latter at most 1024".into());
        }
        Ok(Self {
            layers: size("n_layer", 1024)?,
            heads,
            width,
            inner,
            context: size("n_positions", 1024)?,
            vocabulary: size("vocab_size", 500_000)?,
            epsilon: json["layer_norm_epsilon"].as_f64().unwrap_or(1e-5) as f32,
            end: json["eos_token_id"].as_u64().and_then(|token| token.try_into().ok()),
        })
    }
}
