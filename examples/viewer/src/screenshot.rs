//! Draws a picture with no window, and saves it.

use std::io::Cursor;
use std::path::Path;

use halcyte::{Device, Format, TextureDesc};
use image::{DynamicImage, ImageFormat, RgbaImage};

use crate::Result;
use crate::files::{self, Output};
use crate::options::Options;
use crate::render::{Renderer, Settings};
use crate::stage::Stage;

pub fn take(options: &Options, path: &Path) -> Result {
    let (picture, explanation) = (Output::new(path)?, options.explain.as_deref().map(Output::new).transpose()?);
    if explanation.as_ref().is_some_and(|explanation| explanation.target == picture.target) {
        return Err(format!("the picture and the explanation both go to {}", path.display()).into());
    }
    let stage = Stage::load(options.model.as_deref(), &|_| ())?;
    let device = Device::new()?;
    let ([width, height], largest) = (options.size, device.limits().max_texture_size);
    if width.max(height) > largest {
        return Err(format!("--size {width}x{height} is too large: this GPU allows at most {largest} a side").into());
    }
    let target =
        device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, width, height).label("picture").attachment())?;
    let mut renderer = Renderer::new(&device, &stage, target.format(), options.shaders.as_deref())?;
    let pose = stage.pose(options.time.map(|_| 0), options.time.unwrap_or_default());
    let settings = Settings { temporal: options.frames > 1, ..Settings::new(options.unlit) };
    for _ in 0..options.frames {
        renderer.draw(&stage, &pose, &stage.camera(options.size), settings, &target)?;
        if renderer.has_converged() {
            break;
        }
    }
    let pixels = RgbaImage::from_raw(width, height, target.read()?).expect("a texel is four bytes");
    renderer.shown()?.inspect(|(shown, all)| log::info!("culling left {shown} of {all} instances"));
    log::info!("drawn on {}; shader compiler runs: {}", device.info().name, device.compiler().runs());

    let mut file = Cursor::new(Vec::new());
    DynamicImage::from(pixels).into_rgb8().write_to(&mut file, ImageFormat::from_path(path)?)?;
    let mut outputs = vec![(picture, vec![file.into_inner()])];
    if let Some((output, path)) = explanation.zip(options.explain.as_deref()) {
        outputs.push((output, vec![renderer.explain(path)?]));
    }
    Ok(files::write(&outputs)?)
}
