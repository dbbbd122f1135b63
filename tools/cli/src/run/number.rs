//! Numbers of any type, and their conversion to the type that a shader wants.

use std::fmt;

use anyhow::{Context, Result, bail};
use halcyte::shader::reflect::{SampleType, Scalar};
use half::{bf16, f16};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

impl Number {
    /// Reads a decimal or `0x` number, or `true` or `false`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().replace('\u{2212}', "-").to_lowercase();
        if let Ok(flag) = text.parse::<bool>() {
            return Some(Self::Integer(flag.into()));
        }
        if let Some(digits) = text.strip_prefix("0x") {
            return i128::from_str_radix(digits, 16).ok().map(Self::Integer);
        }
        match text.parse() {
            // As an integer, it would lose its sign.
            Ok(0) if text.starts_with('-') => Some(Self::Float(-0.0)),
            Ok(integer) => Some(Self::Integer(integer)),
            Err(_) => {
                text.parse().ok().filter(|float: &f64| !float.is_infinite() || text.contains("inf")).map(Self::Float)
            }
        }
    }

    /// Reads the bytes of a `scalar`.
    pub fn decode(scalar: Scalar, bytes: &[u8], big_endian: bool) -> Self {
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) };
        let unused = 64 - 8 * scalar.size();
        match (scalar, scalar.sample_type()) {
            (Scalar::F16, _) => Self::Float(f16::from_bits(bits as u16).to_f64()),
            (Scalar::Bf16, _) => Self::Float(bf16::from_bits(bits as u16).to_f64()),
            (Scalar::F32, _) => Self::Float(f32::from_bits(bits as u32).into()),
            (_, SampleType::Float) => Self::Float(f64::from_bits(bits)),
            (_, SampleType::Uint) => Self::Integer(bits.into()),
            (_, SampleType::Sint) => Self::Integer(((bits << unused).cast_signed() >> unused).into()),
        }
    }

    /// Appends the number as a `scalar`. A float may round; nothing may overflow or lose a fraction.
    pub fn encode(self, scalar: Scalar, out: &mut Vec<u8>) -> Result<()> {
        let bits = match scalar.sample_type() {
            SampleType::Float => self.float_bits(scalar),
            kind => self.integer_bits(8 * scalar.size(), kind == SampleType::Sint),
        };
        let bits = bits.with_context(|| format!("{self} does not fit the type {scalar}"))?;
        out.extend(&bits.to_le_bytes()[..scalar.size() as usize]);
        Ok(())
    }

    fn float_bits(self, scalar: Scalar) -> Option<u64> {
        let value = match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        };
        let (bits, infinite) = match scalar {
            Scalar::F16 => (f16::from_f64(value).to_bits().into(), f16::from_f64(value).is_infinite()),
            Scalar::Bf16 => (bf16::from_f64(value).to_bits().into(), bf16::from_f64(value).is_infinite()),
            Scalar::F32 => ((value as f32).to_bits().into(), (value as f32).is_infinite()),
            _ => (value.to_bits(), value.is_infinite()),
        };
        (infinite == value.is_infinite()).then_some(bits)
    }

    fn integer_bits(self, width: u32, signed: bool) -> Option<u64> {
        let value = match self {
            Self::Integer(value) => value,
            Self::Float(value) if value.fract() == 0.0 => value as i128,
            Self::Float(_) => return None,
        };
        let lowest = if signed { -(1_i128 << (width - 1)) } else { 0 };
        (lowest..lowest + (1 << width)).contains(&value).then_some(value as u64)
    }
}

/// Reads numbers separated by commas, with or without brackets around them.
pub fn parse_list(text: &str) -> Result<Vec<Number>> {
    let list = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')', ',']);
    let parse = |item: &str| match Number::parse(item) {
        Some(number) => Ok(number),
        None => bail!("{:?} is not a number. Write numbers as in `1,-2.5,3e8`", item.trim()),
    };
    list.split(',').map(parse).collect()
}
