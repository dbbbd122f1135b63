//! The arguments of `halcyte run`.

use std::path::PathBuf;

use halcyte::shader::Value;

use super::number::Number;
use crate::compile::Source;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub source: Source,
    /// The entry point [default: the only compute one, or else `main`]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// Set a specialization constant, or a WGSL override
    #[arg(long = "constant", value_name = "NAME=VALUE", value_parser = constant)]
    pub constants: Vec<(String, Value)>,
    /// How many threads to run [default: the size of the first output]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = threads)]
    pub threads: Option<[u32; 3]>,
    /// Set a field: to a number, numbers with commas between them, an .npy file, or an image for a texture
    #[arg(long = "in", value_name = "FIELD=VALUE", value_parser = input)]
    pub inputs: Vec<(String, String)>,
    /// Save a buffer as an .npy file, or a storage texture as a .png or .npy file
    #[arg(long = "out", value_name = "FIELD=FILE", value_parser = output)]
    pub outputs: Vec<(String, Destination)>,
    /// The size of an output [default: that of the first input of its kind]
    #[arg(long = "size", value_name = "FIELD=N|WxH", value_parser = size)]
    pub sizes: Vec<(String, Size)>,
    /// Time N more runs, each on the same inputs, and print the GPU time, registers and spills
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    pub repeat: Option<u32>,
}

#[derive(Clone)]
pub struct Destination {
    pub path: PathBuf,
    pub is_png: bool,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub width: u32,
    pub height: Option<u32>,
}

fn input(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((field, value)) if !field.trim().is_empty() && !value.trim().is_empty() => {
            Ok((field.trim().into(), value.into()))
        }
        _ => Err("write a field's name, `=` and then its value".into()),
    }
}

fn constant(text: &str) -> Result<(String, Value), String> {
    let (name, value) = input(text)?;
    let value = match (value.trim().to_lowercase().parse(), Number::parse(&value)) {
        (Ok(flag), _) => Value::Bool(flag),
        (_, Some(Number::Integer(whole))) => {
            whole.try_into().map(Value::I32).or(whole.try_into().map(Value::U32)).unwrap_or(Value::F32(whole as f32))
        }
        (_, Some(Number::Float(float))) => Value::F32(float as f32),
        _ => return Err("a constant is a number, `true` or `false`".into()),
    };
    Ok((name, value))
}

fn output(text: &str) -> Result<(String, Destination), String> {
    let (field, path) = input(text)?;
    let is_png = path.to_lowercase().ends_with(".png");
    if !is_png && !path.to_lowercase().ends_with(".npy") {
        return Err("an output's name ends in .npy or .png".into());
    }
    Ok((field, Destination { path: path.into(), is_png }))
}

fn counts(text: &str, separators: &[char]) -> Option<Vec<u32>> {
    text.split(separators).map(|count| count.trim().parse().ok()).collect()
}

fn size(text: &str) -> Result<(String, Size), String> {
    let (field, size) = input(text)?;
    match counts(&size, &['x', 'X', '×']).as_deref() {
        Some(&[width]) => Ok((field, Size { width, height: None })),
        Some(&[width, height]) => Ok((field, Size { width, height: Some(height) })),
        _ => Err("a size is a whole number, or two as in 640x480".into()),
    }
}

fn threads(text: &str) -> Result<[u32; 3], String> {
    let counts = counts(text, &[',']).filter(|counts| counts.len() <= 3);
    let counts = counts.ok_or("write one to three whole numbers, with commas between them")?;
    Ok([0, 1, 2].map(|axis| counts.get(axis).copied().unwrap_or(1)))
}
