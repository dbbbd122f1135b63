//! The command line.

use std::path::PathBuf;

use clap::Parser;

use crate::render::MOST_FRAMES;

/// Shows a glTF or GLB model in a window, or with no display writes a picture of it.
#[derive(Clone, Debug, Parser)]
#[command(version)]
pub struct Options {
    /// A .gltf or .glb file. Without one, a built-in scene is shown
    pub model: Option<PathBuf>,
    /// Write a picture and exit
    #[arg(long, value_name = "OUT.png", value_parser = picture_path)]
    pub screenshot: Option<PathBuf>,
    /// The size of the picture or window, in pixels
    #[arg(long, value_name = "WxH", default_value = "1280x720", value_parser = size)]
    pub size: [u32; 2],
    /// How many frames a lit picture averages, each with another sample of every pixel
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=MOST_FRAMES.into()))]
    pub frames: u32,
    /// Show base colour alone
    #[arg(long)]
    pub unlit: bool,
    /// Show this moment of the first animation, not the rest pose
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub time: Option<f32>,
    /// Write the render graph's explanation: a picture if FILE ends in .svg, or else text
    #[arg(long, value_name = "FILE")]
    pub explain: Option<PathBuf>,
    /// Load the shaders from this folder. A window reloads them when they change
    #[arg(long, value_name = "FOLDER")]
    pub shaders: Option<PathBuf>,
    /// Log what is done; twice for more
    #[arg(short, long, action = clap::ArgAction::Count)]
    pub verbose: u8,
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let side = |side: &str| side.trim().parse().ok().filter(|&pixels| pixels > 0);
    let sides = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    sides.ok_or("give a width and a height above zero, as in 1280x720")
}

fn seconds(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|seconds: &f32| seconds.is_finite()).ok_or("give a number, as in 1.5")
}

fn picture_path(text: &str) -> Result<PathBuf, &'static str> {
    match image::ImageFormat::from_path(text) {
        Ok(image::ImageFormat::Png | image::ImageFormat::Jpeg) => Ok(text.into()),
        _ => Err("give a name that ends in .png or .jpg"),
    }
}
