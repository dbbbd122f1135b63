//! Moves a model's tensors to the GPU.

use std::path::Path;

use halcyte::{Args, Buffer, BufferDesc, ComputePipeline, Device, Shader, Span, SpanMut};
use safetensors::{Dtype, SafeTensors};

use crate::{Config, Error, Result};

/// A layer normalisation, or a linear layer with one row of `weight` for each output.
pub struct Layer {
    pub weight: Buffer<f32>,
    pub bias: Buffer<f32>,
}

pub struct Block {
    pub attention_norm: Layer,
    /// Gives the query, the key and the value.
    pub attention_in: Layer,
    pub attention_out: Layer,
    pub perceptron_norm: Layer,
    pub perceptron_in: Layer,
    pub perceptron_out: Layer,
}

pub struct Weights {
    pub words: Buffer<f32>,
    pub places: Buffer<f32>,
    pub blocks: Vec<Block>,
    pub last_norm: Layer,
}

#[derive(Args)]
struct Transpose<'a> {
    input: Span<'a, f32>,
    output: SpanMut<'a, f32>,
    rows: u32,
    columns: u32,
}

/// Puts the tensor of a name, which must have a shape, on the GPU.
pub type Source<'a> = &'a dyn Fn(&str, &[usize]) -> Result<Buffer<f32>>;

/// Gives `then` the tensors of a safetensors file.
pub fn from_file<T>(device: &Device, path: &Path, then: impl FnOnce(Source<'_>) -> Result<T>) -> Result<T> {
    let bytes = crate::read(path)?;
    let tensors = SafeTensors::deserialize(&bytes).map_err(|error| {
        Error::file(path, format!("this is damaged, cut short, or not safetensors ({error}). Download it again"))
    })?;
    then(&|name, shape| {
        let bad = |problem: String| Error::file(path, format!("the tensor `{name}` {problem}"));
        // A model that was saved with its output layer has the prefix.
        let tensor = tensors.tensor(name).or_else(|_| tensors.tensor(&format!("transformer.{name}")));
        let tensor =
            tensor.map_err(|_| bad("is missing, so this is not the model that config.json describes".into()))?;
        if tensor.dtype() != Dtype::F32 {
            return Err(bad(format!("is {}, and only F32 is supported", tensor.dtype())));
        }
        if tensor.shape() != shape {
            return Err(bad(format!("has the shape {:?}, and config.json implies {shape:?}", tensor.shape())));
        }
        // As bytes, since the file need not align them.
        let bytes = device.create_buffer_from(&BufferDesc::new("weights"), tensor.data())?;
        Ok(bytes.untyped().clone().typed()?)
    })
}

struct Loader<'a> {
    device: &'a Device,
    source: Source<'a>,
    transpose: ComputePipeline<Transpose<'static>>,
}

impl Weights {
    pub fn new(device: &Device, shader: &Shader, config: &Config, source: Source<'_>) -> Result<Self> {
        let loader = Loader { device, source, transpose: device.compute_pipeline::<Transpose>(shader, "flip")? };
        let Config { width, inner, .. } = *config;
        let block = |index| {
            Ok(Block {
                attention_norm: loader.norm(&format!("h.{index}.ln_1"), width)?,
                attention_in: loader.linear(&format!("h.{index}.attn.c_attn"), width, 3 * width)?,
                attention_out: loader.linear(&format!("h.{index}.attn.c_proj"), width, width)?,
                perceptron_norm: loader.norm(&format!("h.{index}.ln_2"), width)?,
                perceptron_in: loader.linear(&format!("h.{index}.mlp.c_fc"), width, inner)?,
                perceptron_out: loader.linear(&format!("h.{index}.mlp.c_proj"), inner, width)?,
            })
        };
        Ok(Self {
            words: source("wte.weight", &[config.vocabulary, width])?,
            places: source("wpe.weight", &[config.context, width])?,
            blocks: (0..config.layers).map(block).collect::<Result<_>>()?,
            last_norm: loader.norm("ln_f", width)?,
        })
    }
}

impl Loader<'_> {
    fn norm(&self, name: &str, width: usize) -> Result<Layer> {
        let part = |part| (self.source)(&format!("{name}.{part}"), &[width]);
        Ok(Layer { weight: part("weight")?, bias: part("bias")? })
    }

    /// The file has a row for each input.
    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Layer> {
        let stored = (self.source)(&format!("{name}.weight"), &[inputs, outputs])?;
        let weight = self.device.create_buffer(&BufferDesc::new("weights"), stored.len())?;
        let (rows, columns) = (inputs as u32, outputs as u32);
        let args = Transpose { input: stored.span(), output: weight.span_mut(), rows, columns };
        let mut encoder = self.device.encoder()?;
        encoder.dispatch_threads(&self.transpose, &args, [columns, rows, 1])?;
        encoder.submit()?;
        Ok(Layer { weight, bias: (self.source)(&format!("{name}.bias"), &[outputs])? })
    }
}
