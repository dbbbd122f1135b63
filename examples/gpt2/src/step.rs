//! The commands that take a batch of tokens through the model. The structs here match those of `gpt2.slang`.

use halcyte::{Args, Buffer, BufferDesc, ComputePipeline, Data, Device, Encoder, Result, Shader, Span, SpanMut};
use halcyte_kernels::{Activation, Gemm, Kernels, Matrix};

use crate::Config;
use crate::weights::{Layer, Weights};

/// The tokens that the next step takes.
#[derive(Clone, Copy, Data)]
#[repr(C)]
pub struct Batch {
    pub position: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Choice {
    logit: f32,
    token: u32,
}

#[derive(Args)]
struct Embed<'a> {
    batch: Span<'a, Batch>,
    tokens: Span<'a, u32>,
    words: Span<'a, f32>,
    places: Span<'a, f32>,
    output: SpanMut<'a, f32>,
    width: u32,
}

#[derive(Args)]
struct Normalize<'a> {
    batch: Span<'a, Batch>,
    input: Span<'a, [f32; 4]>,
    gain: Span<'a, [f32; 4]>,
    bias: Span<'a, [f32; 4]>,
    output: SpanMut<'a, [f32; 4]>,
    epsilon: f32,
}

#[derive(Args)]
struct Attend<'a> {
    batch: Span<'a, Batch>,
    fresh: Span<'a, [f32; 4]>,
    cache: SpanMut<'a, [f32; 4]>,
    output: SpanMut<'a, [f32; 4]>,
    width: u32,
    heads: u32,
}

#[derive(Args)]
struct Shortlist<'a> {
    logits: Span<'a, f32>,
    choices: SpanMut<'a, Choice>,
}

#[derive(Args)]
struct Advance<'a> {
    choices: Span<'a, Choice>,
    tokens: SpanMut<'a, u32>,
    batch: SpanMut<'a, Batch>,
}

/// The kernels, and the buffers that they work in.
pub struct Step {
    config: Config,
    embed: ComputePipeline<Embed<'static>>,
    normalize: ComputePipeline<Normalize<'static>>,
    attend: ComputePipeline<Attend<'static>>,
    shortlist: ComputePipeline<Shortlist<'static>>,
    advance: ComputePipeline<Advance<'static>>,

    pub batch: Buffer<Batch>,
    pub tokens: Buffer<u32>,
    pub logits: Buffer<f32>,
    choices: Buffer<Choice>,
    // Each of these has room for a row for every token of the context.
    residual: Buffer<f32>,
    normalized: Buffer<f32>,
    /// The queries, keys and values of the batch.
    fresh: Buffer<f32>,
    attended: Buffer<f32>,
    hidden: Buffer<f32>,
    /// The keys and values of each block.
    caches: Vec<Buffer<f32>>,
}

impl Step {
    pub fn new(device: &Device, shader: &Shader, config: Config) -> Result<Self> {
        let rows = |label, width| device.create_buffer(&BufferDesc::new(label), config.context * width);
        let shortlist = device.compute_pipeline::<Shortlist>(shader, "shortlist")?;
        Ok(Self {
            config,
            embed: device.compute_pipeline::<Embed>(shader, "embed")?,
            normalize: device.compute_pipeline::<Normalize>(shader, "layerNorm")?,
            attend: device.compute_pipeline::<Attend>(shader, "attend")?,
            advance: device.compute_pipeline::<Advance>(shader, "advance")?,
            batch: device.buffer(1)?,
            tokens: device.buffer(config.context)?,
            logits: device.buffer(config.vocabulary)?,
            choices: device.buffer(config.vocabulary.div_ceil(shortlist.workgroup_size()[0] as usize))?,
            shortlist,
            residual: rows("activations", config.width)?,
            normalized: rows("activations", config.width)?,
            fresh: rows("activations", 3 * config.width)?,
            attended: rows("activations", config.width)?,
            hidden: rows("activations", config.inner)?,
            caches: (0..config.layers).map(|_| rows("key-value cache", 2 * config.width)).collect::<Result<_>>()?,
        })
    }

    /// Adds a batch of up to `rows` tokens to the caches, writes the token that follows, and makes that the batch.
    pub fn record(&self, kernels: &mut Kernels, encoder: &mut Encoder, weights: &Weights, rows: usize) -> Result<()> {
        let (width, heads, count) = (self.config.width as u32, self.config.heads as u32, rows as u32);
        let (batch, tokens, no_batch) = (self.batch.span(), self.tokens.span(), self.batch.slice(..0)?);
        let (words, places) = (weights.words.span(), weights.places.span());
        let args = Embed { batch, tokens, words, places, output: self.residual.span_mut(), width };
        encoder.dispatch_threads(&self.embed, &args, [width, count, 1])?;
        for (block, cache) in weights.blocks.iter().zip(&self.caches) {
            self.normalize(encoder, &block.attention_norm, no_batch, count)?;
            kernels.gemm(encoder, &linear(&block.attention_in, rows, &self.normalized, &self.fresh))?;
            let (fresh, cache) = (self.fresh.span().cast()?, cache.span_mut().cast()?);
            let args =
                Attend { batch, fresh, cache, output: self.attended.span_mut().cast()?, width: width / 4, heads };
            encoder.dispatch(&self.attend, &args, [heads, count, 1])?;
            kernels.gemm(encoder, &linear(&block.attention_out, rows, &self.attended, &self.residual).beta(1.0))?;

            self.normalize(encoder, &block.perceptron_norm, no_batch, count)?;
            let widen = linear(&block.perceptron_in, rows, &self.normalized, &self.hidden);
            kernels.gemm(encoder, &widen.activation(Activation::Gelu))?;
            kernels.gemm(encoder, &linear(&block.perceptron_out, rows, &self.hidden, &self.residual).beta(1.0))?;
        }
        self.normalize(encoder, &weights.last_norm, batch, 1)?;
        kernels.gemm(encoder, &product(&weights.words, [1, self.logits.len()], &self.normalized, &self.logits))?;
        let args = Shortlist { logits: self.logits.span(), choices: self.choices.span_mut() };
        encoder.dispatch(&self.shortlist, &args, [self.choices.len() as u32, 1, 1])?;
        let args =
            Advance { choices: self.choices.span(), tokens: self.tokens.span_mut(), batch: self.batch.span_mut() };
        encoder.dispatch(&self.advance, &args, [1, 1, 1])
    }

    /// Normalises the first `rows` rows, or given a batch, the last of that.
    fn normalize(&self, encoder: &mut Encoder, layer: &Layer, batch: Span<'_, Batch>, rows: u32) -> Result<()> {
        let (input, output) = (self.residual.span().cast()?, self.normalized.span_mut().cast()?);
        let (gain, bias, epsilon) = (layer.weight.span().cast()?, layer.bias.span().cast()?, self.config.epsilon);
        encoder.dispatch(&self.normalize, &Normalize { batch, input, gain, bias, output, epsilon }, [rows, 1, 1])
    }
}

/// `weight` has a row for each column of the output.
fn product<'a>(
    weight: &'a Buffer<f32>,
    [rows, columns]: [usize; 2],
    input: &'a Buffer<f32>,
    output: &'a Buffer<f32>,
) -> Gemm<'a, f32> {
    let terms = weight.len() / columns;
    let weight = Matrix::new(weight.span(), columns, terms).transposed();
    Gemm::new(Matrix::new(input.span(), rows, terms), weight, Matrix::new(output.span_mut(), rows, columns))
}

fn linear<'a>(layer: &'a Layer, rows: usize, input: &'a Buffer<f32>, output: &'a Buffer<f32>) -> Gemm<'a, f32> {
    product(&layer.weight, [rows, layer.bias.len()], input, output).bias(layer.bias.span())
}
