//! The type of an array's items, from the header's `descr`.

use anyhow::{Context, Result, bail, ensure};
use halcyte::shader::reflect::Scalar;

use super::literal::Literal;
use crate::run::array::MAX_ELEMENT_SIZE;

const UNREADABLE: &str = "its header has a type that NumPy does not write";

pub struct Dtype<'a> {
    pub size: usize,
    pub kind: Kind<'a>,
}

pub enum Kind<'a> {
    Number {
        scalar: Scalar,
        big_endian: bool,
    },
    /// Text, a date or the like, by its code. A record may hold one if the shader does not ask for it.
    Other(&'a str),
    /// Without padding and empty fields.
    Record(Vec<Member<'a>>),
}

/// A field of a record.
pub struct Member<'a> {
    pub name: &'a str,
    /// NumPy takes this as a second name.
    pub title: Option<&'a str>,
    pub offset: usize,
    pub count: usize,
    pub dtype: Dtype<'a>,
}

impl<'a> Dtype<'a> {
    pub fn new(descr: &Literal<'a>) -> Result<Self> {
        match descr {
            Literal::Text(code) => Self::plain(code),
            Literal::List(fields) => Self::record(fields),
            _ => bail!(UNREADABLE),
        }
    }

    fn plain(code: &'a str) -> Result<Self> {
        let bare = code.trim_start_matches(['<', '>', '|', '=']);
        let scalar = match bare {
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
            _ => {
                // A letter and a length, as in `S5`, and for a date its unit too, as in `M8[ns]`.
                let len = bare.get(1..).and_then(|rest| rest.split('[').next()?.parse::<u32>().ok());
                let unit = if bare.starts_with('U') { 4 } else { 1 };
                let size = (len.context(UNREADABLE)? as usize).saturating_mul(unit);
                return Ok(Self { size, kind: Kind::Other(code) });
            }
        };
        Ok(Self { size: scalar.size() as usize, kind: Kind::Number { scalar, big_endian: code.starts_with('>') } })
    }

    fn record(fields: &[Literal<'a>]) -> Result<Self> {
        let (mut size, mut members) = (0, Vec::new());
        for field in fields {
            let Literal::List(field) = field else { bail!(UNREADABLE) };
            let [names, descr, shape @ ..] = &field[..] else { bail!(UNREADABLE) };
            let (title, name) = match names {
                Literal::List(both) if both.len() == 2 => (both[0].text(), both[1].text()),
                name => (None, name.text()),
            };
            let shape = shape.first().map_or(Some(Vec::new()), Literal::shape).context(UNREADABLE)?;
            let count = usize::try_from(shape.iter().product::<u64>()).unwrap_or(usize::MAX);
            let (name, dtype, offset) = (name.context(UNREADABLE)?, Self::new(descr)?, size);
            size = count.saturating_mul(dtype.size).saturating_add(offset);
            ensure!(size <= MAX_ELEMENT_SIZE, "its records are over {} MiB", MAX_ELEMENT_SIZE >> 20);
            let is_padding = matches!(dtype.kind, Kind::Other(code) if code.contains('V'));
            if size > offset && !is_padding {
                members.push(Member { name, title, offset, count, dtype });
            }
        }
        Ok(Self { size, kind: Kind::Record(members) })
    }
}
