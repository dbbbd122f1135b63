//! A loaded model, and the loop that generates.

use std::ops::ControlFlow;
use std::path::Path;

use halcyte::{Device, Readback, Recording, Work};

use crate::step::Step;
use crate::weights::Weights;
use crate::{Config, Error, Result};

/// GPT-2 on a device. Its commands are recorded once, and replayed for each token.
pub struct Model {
    device: Device,
    config: Config,
    step: Step,
    /// A step for a token whose successor is known, which skips the output layer.
    absorb: Recording,
    predict: Recording,
}

impl Model {
    /// Loads `config.json` and `model.safetensors` from a folder.
    pub fn load(device: &Device, folder: &Path) -> Result<Self> {
        let config = Config::read(&folder.join("config.json"))?;
        let shader = device.compile_shader("gpt2.slang", include_str!("gpt2.slang"))?;
        let weights = Weights::read(device, &shader, &config, &folder.join("model.safetensors"))?;
        let step = Step::new(device, &shader, config)?;
        // The recordings keep the weights alive.
        let absorb = device.record(|encoder| step.record(encoder, &weights, false))?;
        let predict = device.record(|encoder| step.record(encoder, &weights, true))?;
        device.wait_idle()?;
        Ok(Self { device: device.clone(), config, step, absorb, predict })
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
        self.step.position.write(0, &[0])?;
        // A submit for each token, so that none runs long enough for the system to reset the GPU.
        for _ in 1..prompt.len() {
            self.absorb.submit()?;
        }
        // The GPU feeds each token to the next step itself, so that step is submitted before the token is read.
        let mut steps = (prompt.len()..prompt.len() + count).map(|index| self.predict(index));
        let (mut next, mut tokens) = (steps.next(), Vec::new());
        while let Some(step) = std::mem::replace(&mut next, steps.next()) {
            let token = step?.wait()?[0];
            if token as usize >= self.config.vocabulary {
                return Err(Error::NotFinite);
            }
            tokens.push(token);
            if each(token).is_break() || Some(token) == self.config.end {
                break;
            }
        }
        Ok(tokens)
    }

    /// The score of every token, as the successor of `prompt`.
    pub fn logits(&mut self, prompt: &[u32]) -> Result<Vec<f32>> {
        self.generate(prompt, 1, |_| ControlFlow::Continue(()))?;
        Ok(self.step.logits.read()?)
    }

    fn predict(&self, index: usize) -> halcyte::Result<Readback<u32>> {
        let mut encoder = self.device.encoder()?;
        let token = encoder.read(self.step.tokens.slice(index..=index)?)?;
        self.device.submit([Work::from(&self.predict), encoder.into()])?;
        Ok(token)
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
