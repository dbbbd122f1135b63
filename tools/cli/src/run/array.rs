//! Arrays of numbers in host memory, and their conversion to the elements of a shader's type.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use halcyte::shader::reflect::{Scalar, Type};

use super::number::Number;

/// The largest element of a span, or record of a file, in bytes.
pub const MAX_ELEMENT_SIZE: usize = 16 << 20;

/// How many items these axes hold. It stops at `u64::MAX`.
pub fn count(axes: &[u64]) -> u64 {
    axes.iter().fold(1, |count, &axis| count.saturating_mul(axis))
}

/// The numbers that a type is made of, in the order of its bytes.
pub fn numbers_of(ty: &Type) -> Result<Vec<Scalar>> {
    ensure!(
        ty.size() as usize <= MAX_ELEMENT_SIZE,
        "a {ty} is over {} MiB. Use a span of its parts",
        MAX_ELEMENT_SIZE >> 20
    );
    Ok(match ty {
        Type::Scalar(scalar) | Type::Vector(scalar, _) | Type::Matrix { scalar, .. } => {
            vec![*scalar; (ty.size() / scalar.size()) as usize]
        }
        Type::Padded(inner, _) => numbers_of(inner)?,
        Type::Array(element, len) => numbers_of(element)?.repeat(*len as usize),
        Type::Struct { fields, .. } => {
            fields.iter().map(|field| numbers_of(&field.ty)).collect::<Result<Vec<_>>>()?.concat()
        }
        other => bail!("the command line cannot make a {other}"),
    })
}

/// The bytes of each number of a type.
fn places(ty: &Type, start: usize) -> Vec<Range<usize>> {
    match ty.unpadded() {
        Type::Array(element, len) => {
            (0..*len).flat_map(|index| places(element, start + (index * element.size()) as usize)).collect()
        }
        Type::Struct { fields, .. } => {
            fields.iter().flat_map(|field| places(&field.ty, start + field.offset as usize)).collect()
        }
        numbers => std::iter::once(start..start + numbers.size() as usize).collect(),
    }
}

/// Lays out elements whose numbers are end to end as the shader wants them.
pub fn with_padding(tight: Vec<u8>, element: &Type) -> Vec<u8> {
    let (places, size) = (places(element, 0), element.size() as usize);
    let used: usize = places.iter().map(Range::len).sum();
    if used == size {
        return tight;
    }
    let mut padded = vec![0; tight.len() / used * size];
    for (from, to) in tight.chunks(used).zip(padded.chunks_mut(size)) {
        places.iter().cloned().flatten().zip(from).for_each(|(index, byte)| to[index] = *byte);
    }
    padded
}

/// The other way.
pub fn without_padding(padded: Vec<u8>, element: &Type) -> Vec<u8> {
    let (places, size) = (places(element, 0), element.size() as usize);
    if places.iter().map(Range::len).sum::<usize>() == size {
        return padded;
    }
    padded.chunks(size).flat_map(|bytes| places.iter().flat_map(|place| &bytes[place.clone()])).copied().collect()
}

/// Refuses a span of `len` elements that is over `largest` bytes, or that a shader cannot address.
pub fn check_size(len: u64, element: &Type, largest: u64) -> Result<()> {
    let (size, largest) = (len.saturating_mul(element.size().into()), largest.min(u32::MAX.into()));
    ensure!(size <= largest, "its {len} elements take {size} bytes, and on this GPU a span holds at most {largest}");
    Ok(())
}

/// An array of a shader's elements.
pub struct Elements {
    /// Its numbers, end to end.
    pub bytes: Vec<u8>,
    /// Its axes, without those of one element.
    pub shape: Vec<u64>,
}

impl Elements {
    pub fn len(&self) -> u64 {
        count(&self.shape)
    }

    /// Converts `numbers`, which have the axes `shape`, to elements of the type `element`.
    pub fn convert(numbers: impl Iterator<Item = Number>, shape: &[u64], element: &Type) -> Result<Self> {
        let scalars = numbers_of(element)?;
        let shape = outer_axes(shape, element, scalars.len() as u64)?;
        let mut bytes = Vec::with_capacity((count(&shape) * u64::from(element.size())).try_into()?);
        for (index, (number, &scalar)) in numbers.zip(scalars.iter().cycle()).enumerate() {
            number.encode(scalar, &mut bytes).with_context(|| format!("at index {index}"))?;
        }
        Ok(Self { bytes, shape })
    }
}

/// The axes that are left when the last ones are taken as an element of `width` numbers. A flat list is cut into elements.
pub fn outer_axes(shape: &[u64], element: &Type, width: u64) -> Result<Vec<u64>> {
    if let [len] = *shape {
        ensure!(len.is_multiple_of(width), "a {element} is {width} numbers, and {len} were given");
        return Ok(vec![len / width]);
    }
    let split = (0..=shape.len()).rev().find(|&axis| count(&shape[axis..]) == width);
    let split = split.with_context(|| format!("a {element} is {width} numbers, and the array's shape is {shape:?}"))?;
    Ok(shape[..split].to_vec())
}
