//! NumPy's `.npy` files.
//!
//! The `npyz` crate is not used: some damaged headers make it hang or panic. The tests read our files with it.

mod dtype;
mod literal;
mod record;
mod write;

use std::io::Read;

use anyhow::{Context, Result, ensure};
use halcyte::shader::reflect::{Scalar, Type};

use self::dtype::{Dtype, Kind};
use self::literal::Literal;
use self::record::Slot;
pub use self::write::header;
use super::array::{self, Elements};
use super::number::Number;

pub const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_SIZE: usize = 1 << 20;
/// NumPy's own limit.
const MAX_AXES: usize = 64;

/// A file's header.
pub struct Npy {
    /// The numbers of an item that are read, in the order that they are wanted.
    slots: Vec<Slot>,
    item_size: usize,
    is_record: bool,
    /// Whether its numbers are all `uint8`.
    pub is_bytes: bool,
    shape: Vec<u64>,
    fortran_order: bool,
}

fn read_up_to(file: &mut impl Read, len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(len as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Npy {
    /// Reads up to the data. `element` is the type that the items will become.
    pub fn read_header(file: &mut impl Read, element: &Type) -> Result<Self> {
        let start = read_up_to(file, MAGIC.len() + 2)?;
        ensure!(!start.starts_with(b"PK"), "it is an .npz archive. Save one array with `numpy.save`");
        let version = start.strip_prefix(MAGIC).context("it is not an .npy file. Save it with `numpy.save`")?;
        let len = match (version, &read_up_to(file, if version.first() == Some(&1) { 2 } else { 4 })?[..]) {
            ([1, _], &[a, b]) => u16::from_le_bytes([a, b]).into(),
            ([2 | 3, _], &[a, b, c, d]) => u32::from_le_bytes([a, b, c, d]) as usize,
            _ => usize::MAX,
        };
        let damaged = "its header is damaged, cut short, nested too deeply or over 1 MiB";
        let text = read_up_to(file, len.min(MAX_HEADER_SIZE))?;
        ensure!(text.len() == len, damaged);
        let text = String::from_utf8_lossy(&text);
        let header = Literal::parse(&text).context(damaged)?;
        let descr = header.get("descr").context(damaged)?;
        let fortran_order = *header.get("fortran_order").context(damaged)? == Literal::Bool(true);
        let shape = header.get("shape").and_then(Literal::shape).filter(|shape| shape.len() <= MAX_AXES);
        let shape = shape.context("its shape is missing, or too large to be real")?;

        let dtype = Dtype::new(descr)?;
        let slots = record::slots(&dtype, Some(element))?;
        ensure!(!slots.is_empty(), "it holds no numbers");
        let is_record = matches!(dtype.kind, Kind::Record(_));
        let is_bytes = slots.iter().all(|slot| slot.scalar == Scalar::U8) && descr.text() != Some("|b1");
        Ok(Self { slots, item_size: dtype.size, is_record, is_bytes, shape, fortran_order })
    }

    /// Reads what follows the header.
    pub fn read_data(&self, mut file: impl Read) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        file.read_to_end(&mut data)?;
        let (shape, len) = (&self.shape, data.len() as u128);
        let size = self.item_size as u128 * u128::from(array::count(shape));
        let cause = if size > len { "It is cut short" } else { "It may hold several arrays: save one" };
        ensure!(size == len, "its shape {shape:?} takes {size} bytes, and it has {len}. {cause}");
        Ok(data)
    }

    /// Its axes, with one more for the numbers of a record that has several.
    pub fn shape(&self) -> Vec<u64> {
        let numbers = self.slots.len() as u64;
        self.shape.iter().copied().chain((numbers > 1).then_some(numbers)).collect()
    }

    /// The numbers of its `data`, with the last axis varying fastest whatever the order of the file.
    pub fn numbers(&self, data: &[u8]) -> impl Iterator<Item = Number> {
        (0..self.shape.iter().product()).flat_map(move |index: u64| {
            // In Fortran order, the digits of an index are in reverse.
            let reverse = |(position, rest), len| (position * len + rest % len, rest / len);
            let position = if self.fortran_order { self.shape.iter().rev().fold((0, index), reverse).0 } else { index };
            let item = &data[position as usize * self.item_size..];
            self.slots.iter().map(|&Slot { scalar, offset, big_endian }| {
                Number::decode(scalar, &item[offset as usize..][..scalar.size() as usize], big_endian)
            })
        })
    }
}

/// Reads a file as elements of a type. If they would take over `largest` bytes, only its header is read.
pub fn read_elements(mut file: impl Read, element: &Type, largest: u64) -> Result<Elements> {
    let (numbers, npy) = (array::numbers_of(element)?, Npy::read_header(&mut file, element)?);
    ensure!(
        !npy.is_record || element.fields().is_empty() || numbers.len() == npy.slots.len(),
        "a {element} is {} numbers, and its records have {}",
        numbers.len(),
        npy.slots.len()
    );
    let shape = array::outer_axes(&npy.shape(), element, numbers.len() as u64)?;
    array::check_size(array::count(&shape), element, largest)?;
    let data = npy.read_data(file)?;
    let as_stored = !npy.is_record && !npy.fortran_order && !npy.slots[0].big_endian;
    if as_stored && numbers.iter().all(|scalar| *scalar == npy.slots[0].scalar) {
        return Ok(Elements { bytes: data, shape });
    }
    Elements::convert(npy.numbers(&data), &npy.shape(), element)
}

#[cfg(test)]
mod tests {
    use halcyte::shader::reflect::SampleType;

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
            let _ = Picture::decode(&file[..], SampleType::Float, 16);
            if let Ok(elements) = read_elements(&file[..], ty, 1 << 20) {
                assert_eq!(elements.bytes.len() as u64, elements.len() * u64::from(ty.size()));
                read += 1;
            }
        }
        assert!(read > rounds / 200, "{read} were read, so the changes miss the code after the header");
    }
}
