//! Continues a text with GPT-2.

mod hub;

use std::error::Error;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use gpt2::Model;
use halcyte::Device;
use tokenizers::Tokenizer;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// Continues a text with GPT-2 on the GPU, always choosing the likeliest token.
#[derive(Parser)]
struct Options {
    /// The start of the text
    prompt: String,
    /// A folder with config.json, model.safetensors and tokenizer.json, or a model's name on the Hugging Face hub
    #[arg(long, default_value = "distilbert/distilgpt2")]
    model: PathBuf,
    /// How many tokens to add
    #[arg(long, default_value_t = 32)]
    tokens: usize,
    /// Print the numbers of the new tokens in place of the text
    #[arg(long)]
    ids: bool,
}

fn run(options: &Options) -> Result<()> {
    let device = Device::new()?;
    let folder = hub::find(&options.model)?;
    let path = folder.join("tokenizer.json");
    let tokenizer = Tokenizer::from_file(&path).map_err(|error| format!("{}: {error}", path.display()))?;
    let mut model = Model::load(&device, &folder)?;
    let mut prompt = tokenizer.encode(options.prompt.as_str(), false)?.get_ids().to_vec();
    if prompt.is_empty() {
        // In training, each text followed the end of another.
        prompt.extend(model.config().end);
    }

    // A character may span tokens, and the stream holds its bytes back until it is whole.
    let mut stream = tokenizer.decode_stream(true);
    let (mut out, mut unshown, mut failure) = (std::io::stdout(), prompt.clone(), None);
    let mut show = |token| -> Result<()> {
        if options.ids {
            write!(out, "{token} ")?;
        } else {
            for token in unshown.drain(..).chain([token]) {
                write!(out, "{}", stream.step(token)?.unwrap_or_default())?;
            }
        }
        Ok(out.flush()?)
    };
    let start = Instant::now();
    let tokens = model.generate(&prompt, options.tokens, |token| {
        failure = show(token).err();
        if failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    failure.map_or(Ok(()), Err)?;
    writeln!(out)?;
    let (seconds, name) = (start.elapsed().as_secs_f64(), &device.info().name);
    eprintln!("Read {} tokens and wrote {} in {seconds:.3} s on {name}", prompt.len(), tokens.len());
    Ok(())
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
