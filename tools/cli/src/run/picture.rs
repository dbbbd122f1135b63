//! The texels of a texture, from and to images and arrays.

use std::io::Cursor;

use anyhow::{Context, Result, bail, ensure};
use halcyte::Format;
use halcyte::shader::reflect::{SampleType, Scalar, Type};
use image::{ExtendedColorType, ImageEncoder, ImageReader, codecs::png::PngEncoder};

use super::npy::{self, Npy};
use super::number::Number;

/// Rows of RGBA texels.
pub struct Picture {
    pub size: [u32; 2],
    sample: SampleType,
    /// Whether a channel has 32 bits and not 8.
    wide: bool,
    /// Empty for a picture of zeros.
    pub bytes: Vec<u8>,
}

impl Picture {
    pub fn blank(size: [u32; 2], sample: SampleType, wide: bool) -> Self {
        Self { size, sample, wide, bytes: Vec::new() }
    }

    /// Decodes an image or an `.npy` file. Its content says which, not its name.
    pub fn decode(file: &[u8], sample: SampleType) -> Result<Self> {
        if file.starts_with(npy::MAGIC) {
            return Self::from_array(&Npy::parse(file, None)?, sample);
        }
        let mut reader = ImageReader::new(Cursor::new(file)).with_guessed_format()?;
        ensure!(reader.format().is_some_and(|format| format.reading_enabled()), "it is not a PNG, JPEG or .npy file");
        // The default would refuse the largest textures.
        let mut limits = image::Limits::default();
        limits.max_alloc = Some(4 << 30);
        reader.limits(limits);
        let image = reader.decode().context("the image is damaged or cut short")?.into_rgba8();
        Ok(Self { size: image.dimensions().into(), sample, wide: false, bytes: image.into_raw() })
    }

    /// Bytes are taken as an image's are. Other numbers keep their values.
    fn from_array(array: &Npy<'_>, sample: SampleType) -> Result<Self> {
        let (height, width, channels) = match array.shape()[..] {
            [height, width] => (height, width, 1),
            [height, width, channels @ 1..=4] => (height, width, channels),
            ref shape => bail!("its shape is {shape:?}, and a texture's is [height, width] or [height, width, 1 to 4]"),
        };
        let mut picture = Self::blank([width.try_into()?, height.try_into()?], sample, !array.is_bytes);
        let scalar = picture.channel();
        let opaque = Number::Integer(if picture.wide { 1 } else { 255 });
        let mut numbers = array.numbers();
        for index in 0..height * width {
            let mut texel = [Number::Integer(0), Number::Integer(0), Number::Integer(0), opaque];
            texel.iter_mut().take(channels as usize).zip(&mut numbers).for_each(|(channel, number)| *channel = number);
            if channels == 1 {
                // Grey, as in an image.
                texel = [texel[0], texel[0], texel[0], opaque];
            }
            let encode = |number: &Number| number.encode(scalar, &mut picture.bytes);
            texel
                .iter()
                .try_for_each(encode)
                .with_context(|| format!("in row {}, column {}", index / width, index % width))?;
        }
        Ok(picture)
    }

    fn channel(&self) -> Scalar {
        match (self.wide, self.sample) {
            (false, _) => Scalar::U8,
            (true, SampleType::Float) => Scalar::F32,
            (true, SampleType::Uint) => Scalar::U32,
            (true, SampleType::Sint) => Scalar::I32,
        }
    }

    pub fn is_wide(&self) -> bool {
        self.wide
    }

    pub fn format(&self) -> Format {
        match (self.wide, self.sample) {
            (false, SampleType::Float) => Format::Rgba8Unorm,
            (false, SampleType::Uint) => Format::Rgba8Uint,
            (false, SampleType::Sint) => Format::Rgba8Sint,
            (true, SampleType::Float) => Format::Rgba32Float,
            (true, SampleType::Uint) => Format::Rgba32Uint,
            (true, SampleType::Sint) => Format::Rgba32Sint,
        }
    }

    /// A file of `texels`, which have this picture's size and format.
    pub fn encode(&self, texels: &[u8], as_png: bool) -> Result<Vec<u8>> {
        let [width, height] = self.size;
        if !as_png {
            return Ok(
                [&npy::header(&Type::Vector(self.channel(), 4), &[height.into(), width.into()])?, texels].concat()
            );
        }
        let mut file = Vec::new();
        PngEncoder::new(&mut file).write_image(texels, width, height, ExtendedColorType::Rgba8)?;
        Ok(file)
    }
}
