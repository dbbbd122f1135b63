//! The commands that take one token through the model. The structs here match those of `gpt2.slang`.

use halcyte::{
    Args, Buffer, BufferDesc, ComputePipeline, ComputePipelineDesc, Device, Encoder, Result, Shader, Span, SpanMut,
};

use crate::Config;
use crate::weights::{Block, Layer, Weights};

#[derive(Args)]
struct Embed<'a> {
    position: Span<'a, u32>,
    tokens: Span<'a, u32>,
    words: Span<'a, f32>,
    places: Span<'a, f32>,
    output: SpanMut<'a, f32>,
}

#[derive(Args)]
struct Normalize<'a> {
    input: Span<'a, f32>,
    gain: Span<'a, f32>,
    bias: Span<'a, f32>,
    output: SpanMut<'a, f32>,
    epsilon: f32,
}

#[derive(Args)]
struct Project<'a> {
    weights: Span<'a, [f32; 4]>,
    bias: Span<'a, f32>,
    input: Span<'a, [f32; 4]>,
    output: SpanMut<'a, f32>,
    position: Span<'a, u32>,
    stride: u32,
}

#[derive(Args)]
struct Attend<'a> {
    position: Span<'a, u32>,
    query: Span<'a, [f32; 4]>,
    cache: Span<'a, [f32; 4]>,
    output: SpanMut<'a, [f32; 4]>,
    heads: u32,
}

#[derive(Args)]
struct Advance<'a> {
    logits: Span<'a, f32>,
    tokens: SpanMut<'a, u32>,
    position: SpanMut<'a, u32>,
}

/// The kernels, and the buffers that they work in.
pub struct Step {
    config: Config,
    embed: ComputePipeline<Embed<'static>>,
    normalize: ComputePipeline<Normalize<'static>>,
    project: ComputePipeline<Project<'static>>,
    project_gelu: ComputePipeline<Project<'static>>,
    project_add: ComputePipeline<Project<'static>>,
    attend: ComputePipeline<Attend<'static>>,
    advance: ComputePipeline<Advance<'static>>,

    /// The index in `tokens` of the one that the next step takes.
    pub position: Buffer<u32>,
    pub tokens: Buffer<u32>,
    pub logits: Buffer<f32>,
    residual: Buffer<f32>,
    normalized: Buffer<f32>,
    query: Buffer<f32>,
    attended: Buffer<f32>,
    hidden: Buffer<f32>,
    /// The keys and values of each block.
    caches: Vec<Buffer<f32>>,
}

impl Step {
    pub fn new(device: &Device, shader: &Shader, config: Config) -> Result<Self> {
        let project = |label, gelu, accumulate| {
            let desc = ComputePipelineDesc::new(shader, "project").label(label);
            device.create_compute_pipeline::<Project>(&desc.constant("GELU", gelu).constant("ACCUMULATE", accumulate))
        };
        let floats = |len| device.create_buffer(&BufferDesc::new("activations"), len);
        let cache = |_| device.create_buffer(&BufferDesc::new("key-value cache"), config.context * 2 * config.width);
        Ok(Self {
            config,
            embed: device.compute_pipeline::<Embed>(shader, "embed")?,
            normalize: device.compute_pipeline::<Normalize>(shader, "layerNorm")?,
            project: project("project", false, false)?,
            project_gelu: project("project, then GELU", true, false)?,
            project_add: project("project, then add", false, true)?,
            attend: device.compute_pipeline::<Attend>(shader, "attend")?,
            advance: device.compute_pipeline::<Advance>(shader, "advance")?,
            position: device.buffer(1)?,
            tokens: device.buffer(config.context)?,
            logits: floats(config.vocabulary)?,
            residual: floats(config.width)?,
            normalized: floats(config.width)?,
            query: floats(config.width)?,
            attended: floats(config.width)?,
            hidden: floats(config.inner)?,
            caches: (0..config.layers).map(cache).collect::<Result<_>>()?,
        })
    }

    /// Adds the token at `position` to the caches, and moves on. With `predict`, it also writes the next token.
    pub fn record(&self, encoder: &mut Encoder, weights: &Weights, predict: bool) -> Result<()> {
        let (words, places) = (weights.words.span(), weights.places.span());
        let (position, tokens) = (self.position.span(), self.tokens.span());
        let args = Embed { position, tokens, words, places, output: self.residual.span_mut() };
        encoder.dispatch_threads(&self.embed, &args, [self.config.width as u32, 1, 1])?;
        for (block, cache) in weights.blocks.iter().zip(&self.caches) {
            self.attention(encoder, block, cache)?;
            self.normalize(encoder, &block.perceptron_norm)?;
            multiply(encoder, &self.project_gelu, self.product(&block.perceptron_in, &self.normalized, &self.hidden)?)?;
            multiply(encoder, &self.project_add, self.product(&block.perceptron_out, &self.hidden, &self.residual)?)?;
        }
        let mut logits = self.logits.slice(..0)?;
        if predict {
            self.normalize(encoder, &weights.last_norm)?;
            let tied = Layer { weight: weights.words.clone(), bias: encoder.device().buffer(0)? };
            multiply(encoder, &self.project, self.product(&tied, &self.normalized, &self.logits)?)?;
            logits = self.logits.span();
        }
        let args = Advance { logits, tokens: self.tokens.span_mut(), position: self.position.span_mut() };
        encoder.dispatch(&self.advance, &args, [1, 1, 1])
    }

    fn attention(&self, encoder: &mut Encoder, block: &Block, cache: &Buffer<f32>) -> Result<()> {
        let (width, heads) = (self.config.width, self.config.heads as u32);
        self.normalize(encoder, &block.attention_norm)?;
        // The first third of the rows gives the query. The rest go straight to this position's place in the cache.
        let all = self.product(&block.attention_in, &self.normalized, &self.query)?;
        let third = all.weights.len() / 3;
        multiply(encoder, &self.project, Project { weights: all.weights.slice(..third)?, ..all })?;
        let (weights, bias) = (all.weights.slice(third..)?, all.bias.slice(width..)?);
        let rest = Project { weights, bias, output: cache.span_mut(), stride: 2 * width as u32, ..all };
        multiply(encoder, &self.project, rest)?;

        let args = Attend {
            position: self.position.span(),
            query: self.query.span().cast()?,
            cache: cache.span().cast()?,
            output: self.attended.span_mut().cast()?,
            heads,
        };
        encoder.dispatch(&self.attend, &args, [heads, 1, 1])?;
        multiply(encoder, &self.project_add, self.product(&block.attention_out, &self.attended, &self.residual)?)
    }

    fn normalize(&self, encoder: &mut Encoder, layer: &Layer) -> Result<()> {
        let (input, output) = (self.residual.span(), self.normalized.span_mut());
        let (gain, bias, epsilon) = (layer.weight.span(), layer.bias.span(), self.config.epsilon);
        encoder.dispatch(&self.normalize, &Normalize { input, gain, bias, output, epsilon }, [1, 1, 1])
    }

    fn product<'a>(&'a self, layer: &'a Layer, input: &'a Buffer<f32>, output: &'a Buffer<f32>) -> Result<Project<'a>> {
        Ok(Project {
            weights: layer.weight.span().cast()?,
            bias: layer.bias.span(),
            input: input.span().cast()?,
            output: output.span_mut(),
            position: self.position.span(),
            stride: 0,
        })
    }
}

fn multiply(encoder: &mut Encoder, pipeline: &ComputePipeline<Project<'static>>, args: Project<'_>) -> Result<()> {
    let rows = (args.weights.len() / args.input.len()) as u32;
    encoder.dispatch(pipeline, &args, [rows.div_ceil(pipeline.workgroup_size()[1]), 1, 1])
}
