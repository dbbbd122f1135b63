//! A glTF viewer, in a window or as a picture.

mod camera;
#[path = "../../../tools/cli/src/files.rs"]
mod files;
#[path = "../../../tools/cli/src/memory.rs"]
mod memory;
mod options;
mod render;
mod screenshot;
mod showcase;
mod stage;
mod viewpoint;
mod window;

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use log::LevelFilter;

use options::Options;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Where the picture goes if there is no display and no `--screenshot`.
const DEFAULT_PICTURE: &str = "halcyte-demo.png";

fn main() -> ExitCode {
    let options = Options::parse();
    log::set_logger(&Logger).expect("this is the only logger");
    log::set_max_level([LevelFilter::Warn, LevelFilter::Info, LevelFilter::Debug][options.verbose.min(2) as usize]);
    run(&options).map_or_else(
        |error| {
            say(format_args!("error: {error}"));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(options: &Options) -> Result {
    let model = options.model.as_ref().and_then(|model| model.canonicalize().ok());
    for output in [&options.screenshot, &options.explain].into_iter().flatten() {
        if model.is_some() && output.canonicalize().ok() == model {
            return Err(format!("\"{}\" is the model. Name another file to write", output.display()).into());
        }
    }
    if let Some(path) = &options.screenshot {
        return screenshot::take(options, path);
    }
    match winit::event_loop::EventLoop::new() {
        Ok(event_loop) => window::run(event_loop, options),
        Err(error) => {
            log::info!("{error}");
            screenshot::take(options, Path::new(DEFAULT_PICTURE))?;
            say(format_args!("There is no display, so the picture is in {DEFAULT_PICTURE}"));
            Ok(())
        }
    }
}

/// Unlike `eprintln!`, this does not panic if standard error is closed.
fn say(message: std::fmt::Arguments) {
    let _ = writeln!(std::io::stderr(), "{message}");
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        say(format_args!("{}: {}", record.level().as_str().to_lowercase(), record.args()));
    }

    fn flush(&self) {}
}
