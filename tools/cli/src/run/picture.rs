//! The texels of a texture, from and to images and arrays.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use halcyte::Format;
use halcyte::shader::reflect::{SampleType, Scalar, Type};
use image::codecs::png::PngEncoder;
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};

use super::npy::{self, Npy};
use super::number::Number;

const DAMAGED: &str = "the image is damaged or cut short";

/// Rows of RGBA texels.
pub struct Picture {
    pub size: [u32; 2],
    sample: SampleType,
    /// The bits of a channel: 8, 16 or 32.
    pub bits: u32,
    /// Whether 16-bit channels are held as floats.
    widened: bool,
    /// Empty for a picture of zeros.
    pub bytes: Vec<u8>,
}

impl Picture {
    /// A picture of zeros, unless a side is 0 or over `largest`.
    pub fn blank([width, height]: [u64; 2], sample: SampleType, bits: u32, largest: u32) -> Result<Self> {
        ensure!(
            [width, height].iter().all(|side| (1..=largest.into()).contains(side)),
            "a texture cannot be {width}x{height}: on this GPU a side is from 1 to {largest}"
        );
        Ok(Self { size: [width as u32, height as u32], sample, bits, widened: false, bytes: Vec::new() })
    }

    /// Decodes an image or an `.npy` file. Its content says which, not its name.
    pub fn decode(mut file: impl Read, sample: SampleType, largest: u32) -> Result<Self> {
        let mut bytes = Vec::new();
        file.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == npy::MAGIC {
            return Self::from_array(npy::MAGIC.chain(file), sample, largest);
        }
        file.read_to_end(&mut bytes)?;
        let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
        let format = format.context("it is not a PNG, JPEG, WebP or .npy file")?;
        ensure!(format != ImageFormat::Jpeg || jpeg_has_its_end(&bytes), DAMAGED);
        let mut decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder().context(DAMAGED)?;
        let (color, (width, height)) = (decoder.color_type(), decoder.dimensions());
        let bits = color.bits_per_pixel() / u16::from(color.channel_count());
        let blank = Self::blank([width.into(), height.into()], sample, bits.into(), largest)?;

        let orientation = decoder.orientation().context(DAMAGED)?;
        let mut image = DynamicImage::from_decoder(decoder).context(DAMAGED)?;
        image.apply_orientation(orientation);
        let size = [image.width(), image.height()];
        let image: DynamicImage = if bits == 16 { image.into_rgba16().into() } else { image.into_rgba8().into() };
        Ok(Self { size, bytes: image.into_bytes(), ..blank })
    }

    /// Bytes are taken as an image's are. Other numbers keep their values.
    fn from_array(mut file: impl Read, sample: SampleType, largest: u32) -> Result<Self> {
        let array = Npy::read_header(&mut file, &Type::Vector(Scalar::F32, 4))?;
        let (height, width, channels) = match array.shape()[..] {
            [height, width] => (height, width, 1),
            [height, width, channels @ 1..=4] => (height, width, channels),
            ref shape => bail!("its shape is {shape:?}, and a texture's is [height, width] or [height, width, 1 to 4]"),
        };
        let mut picture = Self::blank([width, height], sample, if array.is_bytes { 8 } else { 32 }, largest)?;
        let (scalar, data) = (picture.channel(), array.read_data(file)?);
        let opaque = Number::Integer(if array.is_bytes { 255 } else { 1 });
        let mut numbers = array.numbers(&data);
        picture.bytes.reserve_exact((height * width * 4 * u64::from(scalar.size())).try_into()?);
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

    /// Gives it a format that shaders can write on every GPU, which 16-bit `Unorm` is not.
    pub fn make_writable(&mut self) {
        self.widened = self.bits == 16 && self.sample == SampleType::Float;
        if self.widened {
            let widen = |&channel| (f32::from(u16::from_ne_bytes(channel)) / 65535.0).to_ne_bytes();
            self.bytes = self.bytes.as_chunks().0.iter().flat_map(widen).collect();
        }
    }

    fn channel(&self) -> Scalar {
        match (self.bits, self.sample) {
            (8, _) => Scalar::U8,
            (16, _) => Scalar::U16,
            (_, SampleType::Float) => Scalar::F32,
            (_, SampleType::Uint) => Scalar::U32,
            (_, SampleType::Sint) => Scalar::I32,
        }
    }

    pub fn format(&self) -> Format {
        let [float, uint, sint] = match self.bits {
            8 => [Format::Rgba8Unorm, Format::Rgba8Uint, Format::Rgba8Sint],
            16 if !self.widened => [Format::Rgba16Unorm, Format::Rgba16Uint, Format::Rgba16Sint],
            _ => [Format::Rgba32Float, Format::Rgba32Uint, Format::Rgba32Sint],
        };
        match self.sample {
            SampleType::Float => float,
            SampleType::Uint => uint,
            SampleType::Sint => sint,
        }
    }

    /// The parts of a file of `texels`, which have this picture's size and format.
    pub fn encode(&self, mut texels: Vec<u8>, as_png: bool) -> Result<Vec<Vec<u8>>> {
        let [width, height] = self.size;
        if self.widened {
            let narrow = |&channel| ((f32::from_ne_bytes(channel) * 65535.0).round() as u16).to_ne_bytes();
            texels = texels.as_chunks().0.iter().flat_map(narrow).collect();
        }
        if !as_png {
            return Ok(vec![npy::header(&Type::Vector(self.channel(), 4), &[height.into(), width.into()])?, texels]);
        }
        let color = if self.bits == 16 { ExtendedColorType::Rgba16 } else { ExtendedColorType::Rgba8 };
        let mut file = Vec::new();
        PngEncoder::new(&mut file).write_image(&texels, width, height, color)?;
        Ok(vec![file])
    }
}

/// Whether an end marker follows the first scan. The decoder would fill in what is missing with grey.
fn jpeg_has_its_end(file: &[u8]) -> bool {
    // The segments before the scan are stepped over, since one may hold a whole thumbnail.
    let mut rest = &file[2..];
    while let [0xff, marker, high, low, ..] = *rest
        && marker != 0xda
    {
        let len = if marker == 0xff { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(len..).unwrap_or_default();
    }
    rest.windows(2).any(|pair| pair == [0xff, 0xd9])
}
