//! NumPy's `.npy` files.
//!
//! The `npyz` crate is not used: some damaged headers make it hang or panic. The tests read our files with it.

mod literal;
mod record;
mod write;

use anyhow::{Context, Result, ensure};
use halcyte::shader::reflect::Type;

use self::literal::Literal;
use self::record::{Record, Slot};
pub use self::write::header;
use super::array::{self, Elements};
use super::number::Number;

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_SIZE: usize = 1 << 20;
/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// A parsed file.
pub struct Npy<'a> {
    record: Record,
    is_record: bool,
    /// Whether its type is `uint8`.
    pub is_bytes: bool,
    shape: Vec<u64>,
    fortran_order: bool,
    data: &'a [u8],
}

impl<'a> Npy<'a> {
    /// `element` is the type that its items will become, if that may be a struct.
    pub fn parse(file: &'a [u8], element: Option<&Type>) -> Result<Self> {
        ensure!(!file.starts_with(b"PK"), "it is an .npz archive. Save one array with `numpy.save`");
        let file = file.strip_prefix(MAGIC).context("it is not an .npy file. Save it with `numpy.save`")?;
        let (len, rest) = match *file {
            [1, _, a, b, ref rest @ ..] => (u16::from_le_bytes([a, b]).into(), rest),
            [2 | 3, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]) as usize, rest),
            _ => (usize::MAX, file),
        };
        let damaged = "its header is damaged, cut short, nested too deeply or over 1 MiB";
        let (text, data) = rest.split_at_checked(len).filter(|_| len <= MAX_HEADER_SIZE).context(damaged)?;
        let text = String::from_utf8_lossy(text);
        let header = Literal::parse(&text).context(damaged)?;
        let descr = header.get("descr").context(damaged)?;
        let fortran_order = *header.get("fortran_order").context(damaged)? == Literal::Bool(true);
        let shape = header.get("shape").and_then(Literal::shape).filter(|shape| shape.len() <= MAX_AXES);
        let shape = shape.context("its shape is missing, or too large to be real")?;

        let record = Record::new(descr, element)?;
        ensure!(!record.slots.is_empty(), "it holds no numbers");
        let size = shape.iter().fold(record.size as u128, |size, &len| size * u128::from(len));
        let cause = if size > data.len() as u128 { "It is cut short" } else { "It may hold several arrays: save one" };
        ensure!(
            size == data.len() as u128,
            "its shape {shape:?} takes {size} bytes, and it has {}. {cause}",
            data.len()
        );
        let (is_record, is_bytes) = match descr {
            Literal::Text(code) => (false, code.ends_with("u1")),
            _ => (true, false),
        };
        Ok(Self { record, is_record, is_bytes, shape, fortran_order, data })
    }

    /// Its axes, with one more for the numbers of a record that has several.
    pub fn shape(&self) -> Vec<u64> {
        let numbers = self.record.slots.len() as u64;
        self.shape.iter().copied().chain((numbers > 1).then_some(numbers)).collect()
    }

    /// Its numbers, with the last axis varying fastest whatever the order of the file.
    pub fn numbers(&self) -> impl Iterator<Item = Number> {
        (0..self.shape.iter().product()).flat_map(move |index: u64| {
            // In Fortran order, the digits of an index are in reverse.
            let reverse = |(position, rest), len| (position * len + rest % len, rest / len);
            let position = if self.fortran_order { self.shape.iter().rev().fold((0, index), reverse).0 } else { index };
            let record = &self.data[position as usize * self.record.size..];
            self.record.slots.iter().map(|&Slot { scalar, offset, big_endian }| {
                Number::decode(scalar, &record[offset as usize..][..scalar.size() as usize], big_endian)
            })
        })
    }

    pub fn elements(&self, element: &Type) -> Result<Elements> {
        let (numbers, slots) = (array::numbers_of(element)?, &self.record.slots);
        ensure!(
            !self.is_record || element.fields().is_empty() || numbers.len() == slots.len(),
            "a {element} is {} numbers, and its records have {}",
            numbers.len(),
            slots.len()
        );
        let as_stored = !self.is_record && !self.fortran_order && !slots[0].big_endian;
        if as_stored && numbers.iter().all(|scalar| *scalar == slots[0].scalar) {
            let shape = array::outer_axes(&self.shape, element, numbers.len() as u64)?;
            return Ok(Elements { bytes: self.data.to_vec(), shape });
        }
        Elements::convert(self.numbers(), &self.shape(), element)
    }
}

#[cfg(test)]
mod tests {
    use halcyte::shader::reflect::{SampleType, Scalar};

    use super::*;
    use crate::run::picture::Picture;

    #[test]
    fn no_altered_file_panics() {
        let inner =
            Type::structure("Inner", vec![("a", Type::Vector(Scalar::I16, 2)), ("b", Type::Scalar(Scalar::F32))]);
        let outer =
            Type::structure("Outer", vec![("list", Type::Array(Box::new(inner), 2)), ("c", Type::Scalar(Scalar::U32))]);
        let types = [outer, Type::Vector(Scalar::F32, 3), Type::Scalar(Scalar::U8)];
        let words =
            ["(", ")", "[", "'", ",", "0", "1", "0, 4294967296", "18446744073709551615", "True", "|V9", ">f8", "é"];

        let mut random = fastrand::Rng::with_seed(1);
        let rounds = std::env::var("HALCYTE_FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
        let mut read = 0;
        for ty in types.iter().cycle().take(rounds) {
            let mut text = header(ty, &[2, 3]).unwrap()[10..].trim_ascii_end().to_vec();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..text.len());
                text.splice(at..text.len().min(at + random.usize(..6)), random.choice(words).unwrap().bytes());
            }
            let data = vec![0; if random.u8(..8) == 0 { 0 } else { 6 * ty.size() as usize }];
            let file = [MAGIC, &[1, 0], &(text.len() as u16).to_le_bytes(), &text, &data].concat();
            let _ = Picture::decode(&file, SampleType::Float);
            if let Ok(elements) = Npy::parse(&file, Some(ty)).and_then(|npy| npy.elements(ty)) {
                assert_eq!(elements.bytes.len() as u64, elements.len() * u64::from(ty.size()));
                read += 1;
            }
        }
        assert!(read > rounds / 200, "{read} were read, so the changes miss the code after the header");
    }
}
