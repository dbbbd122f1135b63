//! A loaded model, and the loop that generates.

use std::ops::{ControlFlow, Range};
use std::path::Path;

use halcyte::{BufferDesc, Device, Readback, Recording, Work};
use halcyte_kernels::Kernels;

use crate::step::{Batch, Step};
use crate::weights::{self, Source, Weights};
use crate::{Config, Error, Result};

/// The steps in one submit. Between submits a fast GPU idles for a tenth of a step.
const STEPS: usize = 4;

/// GPT-2 on a device. Its commands are recorded once, and replayed for each prompt and each token.
pub struct Model {
    device: Device,
    config: Config,
    step: Step,
    /// Steps that take up to so many tokens at once. The first takes one, and the last a whole context.
    recordings: Vec<(usize, Recording)>,
}

impl Model {
    /// Loads `config.json` and `model.safetensors` from a folder.
    pub fn load(device: &Device, folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let config = Config::read(&crate::read(&path)?, &path)?;
        weights::from_file(device, &folder.join("model.safetensors"), |source| Self::new(device, config, source))
    }

    /// Makes a model from the text of a `config.json`. `weight` gives the element at an index of the tensor of a name.
    pub fn from_fn<F: Fn(usize) -> f32>(device: &Device, config: &str, weight: impl Fn(&str) -> F) -> Result<Self> {
        Self::new(device, Config::read(config.as_bytes(), "config.json".as_ref())?, &|name, shape| {
            let values: Vec<_> = (0..shape.iter().product()).map(weight(name)).collect();
            Ok(device.create_buffer_from(&BufferDesc::new("weights"), &values)?)
        })
    }

    fn new(device: &Device, config: Config, source: Source<'_>) -> Result<Self> {
        let shader = device.compile_shader("gpt2.slang", include_str!("gpt2.slang"))?;
        let weights = Weights::new(device, &shader, &config, source)?;
        let (step, mut kernels) = (Step::new(device, &shader, config)?, Kernels::new(device));
        // A prompt is padded to a power of two. The recordings keep the weights alive.
        let powers = std::iter::successors(Some(64), |rows| Some(2 * rows)).take_while(|&rows| rows < config.context);
        let record = |rows| Ok((rows, device.record(|encoder| step.record(&mut kernels, encoder, &weights, rows))?));
        let recordings = [1].into_iter().chain(powers).chain([config.context]).map(record).collect::<Result<_>>()?;
        device.wait_idle()?;
        Ok(Self { device: device.clone(), config, step, recordings })
    }

    /// Its shape.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Continues `prompt` with the likeliest token, `count` times or until the text ends, and gives the new tokens.
    ///
    /// `each` sees every token as it arrives, and may stop early.
    pub fn generate(
        &mut self,
        prompt: &[u32],
        count: usize,
        mut each: impl FnMut(u32) -> ControlFlow<()>,
    ) -> Result<Vec<u32>> {
        self.check(prompt, count)?;
        self.step.tokens.write(0, prompt)?;
        self.step.batch.write(0, &[Batch { position: 0, count: prompt.len() as u32 }])?;
        // The GPU feeds each token to the next step itself, so more steps are submitted before any token is read.
        let (first, end) = (prompt.len(), prompt.len() + count);
        let later = (first + 1..end).step_by(STEPS).map(|start| self.predict(1, start..end.min(start + STEPS)));
        let mut submits = (count > 0).then(|| self.predict(first, first..first + 1)).into_iter().chain(later);
        let (mut next, mut tokens) = (submits.next(), Vec::new());
        while let Some(submit) = std::mem::replace(&mut next, submits.next()) {
            for token in submit?.wait()? {
                if token as usize >= self.config.vocabulary {
                    return Err(Error::NotFinite);
                }
                tokens.push(token);
                if each(token).is_break() || Some(token) == self.config.end {
                    return Ok(tokens);
                }
            }
        }
        Ok(tokens)
    }

    /// The score of every token, as the successor of `prompt`.
    pub fn logits(&mut self, prompt: &[u32]) -> Result<Vec<f32>> {
        self.generate(prompt, 1, |_| ControlFlow::Continue(()))?;
        Ok(self.step.logits.read()?)
    }

    /// Submits a step for each of these places in the text, and reads their tokens. Each takes the `count` before it.
    fn predict(&self, count: usize, places: Range<usize>) -> halcyte::Result<Readback<u32>> {
        let (_, recording) = &self.recordings[self.recordings.partition_point(|(rows, _)| *rows < count)];
        let mut encoder = self.device.encoder()?;
        let tokens = encoder.read(self.step.tokens.slice(places.clone())?)?;
        self.device.submit(places.map(|_| Work::from(recording)).chain([encoder.into()]))?;
        Ok(tokens)
    }

    fn check(&self, prompt: &[u32], count: usize) -> Result<()> {
        let Config { context, vocabulary, .. } = self.config;
        let problem = if prompt.is_empty() {
            "the prompt is empty".into()
        } else if prompt.len().saturating_add(count) > context {
            format!("a prompt of {} tokens and {count} more pass the model's limit of {context}", prompt.len())
        } else if let Some(token) = prompt.iter().find(|&&token| token as usize >= vocabulary) {
            format!("the prompt has token {token}, and the model has {vocabulary}. Is this its tokenizer?")
        } else {
            return Ok(());
        };
        Err(Error::Prompt(problem))
    }
}
