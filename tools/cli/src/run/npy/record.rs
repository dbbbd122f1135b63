//! Finds the numbers in one item of an array, from the header's `descr`.

use anyhow::{Context, Result, bail, ensure};
use halcyte::shader::reflect::{Field, Scalar, Type};

use super::literal::Literal;
use crate::run::array::MAX_ELEMENT_SIZE;

const UNREADABLE: &str = "its header has a type that NumPy does not write";

/// One number of a record.
#[derive(Clone, Copy)]
pub struct Slot {
    pub scalar: Scalar,
    pub offset: u32,
    pub big_endian: bool,
}

/// One item: a number, or named fields of them.
pub struct Record {
    pub slots: Vec<Slot>,
    pub size: usize,
}

impl Record {
    /// Where the item and `element` are both structs with the same names, the slots follow the order of `element`.
    pub fn new(descr: &Literal<'_>, element: Option<&Type>) -> Result<Self> {
        match (descr, element) {
            (_, Some(Type::Array(element, _))) => Self::new(descr, Some(element)),
            (Literal::Text(code), _) => Self::number(code),
            (Literal::List(fields), _) => Self::fields(fields, element.map_or(&[], Type::fields)),
            _ => bail!(UNREADABLE),
        }
    }

    fn number(code: &str) -> Result<Self> {
        let scalar = match code.trim_start_matches(['<', '>', '|', '=']) {
            "b1" | "u1" => Scalar::U8,
            "u2" => Scalar::U16,
            "u4" => Scalar::U32,
            "u8" => Scalar::U64,
            "i1" => Scalar::I8,
            "i2" => Scalar::I16,
            "i4" => Scalar::I32,
            "i8" => Scalar::I64,
            "f2" => Scalar::F16,
            "f4" => Scalar::F32,
            "f8" => Scalar::F64,
            "O" => bail!("it holds Python objects. Convert it with `.astype(numpy.float32)`"),
            "c8" | "c16" => bail!("it holds complex numbers. Save `numpy.stack([a.real, a.imag], -1)` for a float2"),
            other => match other.strip_prefix('V').and_then(|size| size.parse().ok()) {
                // The padding of an aligned record.
                Some(size) => return Ok(Self { slots: Vec::new(), size }),
                None => bail!("it holds the type '{}'. Convert it with `.astype(numpy.float32)`", code.escape_debug()),
            },
        };
        let slot = Slot { scalar, offset: 0, big_endian: code.starts_with('>') };
        Ok(Self { slots: vec![slot], size: scalar.size() as usize })
    }

    fn fields(fields: &[Literal<'_>], wanted: &[Field]) -> Result<Self> {
        let letters = |name: &str| name.replace('_', "").to_lowercase();
        let (mut size, mut found) = (0, Vec::new());
        for field in fields {
            let Literal::List(field) = field else { bail!(UNREADABLE) };
            let [Literal::Text(name), descr, shape @ ..] = &field[..] else { bail!(UNREADABLE) };
            let shape = shape.first().map_or(Some(Vec::new()), Literal::shape).context(UNREADABLE)?;
            let count = usize::try_from(shape.iter().product::<u64>()).unwrap_or(usize::MAX);
            if count == 0 {
                continue;
            }
            let place = wanted.iter().position(|field| letters(&field.name) == letters(name));
            let item = Self::new(descr, wanted.get(place.unwrap_or(found.len())).map(|field| &field.ty))?;
            let start = size;
            size = count.saturating_mul(item.size).saturating_add(start);
            ensure!(size <= MAX_ELEMENT_SIZE, "its records are over {} MiB", MAX_ELEMENT_SIZE >> 20);
            if !item.slots.is_empty() {
                let moved = |index: usize| {
                    let by = (start + index * item.size) as u32;
                    item.slots.iter().map(move |slot| Slot { offset: slot.offset + by, ..*slot })
                };
                found.push((place, name, (0..count).flat_map(moved).collect::<Vec<_>>()));
            }
        }
        if found.iter().all(|(place, ..)| place.is_some()) {
            found.sort_by_key(|(place, ..)| *place);
        }
        for (index, (place, name, _)) in found.iter().enumerate() {
            ensure!(
                place.is_none_or(|place| place == index),
                "its field `{name}` is in another place than the shader's, and not all names agree. Give it the fields {}",
                wanted.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", ")
            );
        }
        Ok(Self { slots: found.into_iter().flat_map(|(.., slots)| slots).collect(), size })
    }
}
