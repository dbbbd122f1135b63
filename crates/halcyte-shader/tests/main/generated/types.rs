//! The types of generated kernels, their C layout, and arithmetic as the manual defines it.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

pub const UINT: Number = Number::Unsigned(32);
pub const INT: Number = Number::Signed(32);
pub const FLOAT: Number = Number::Float(32);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unsigned(bits) => write!(f, "uint{bits}_t"),
            Self::Signed(bits) => write!(f, "int{bits}_t"),
            Self::Float(bits) => write!(f, "float{bits}_t"),
        }
    }
}

impl Number {
    pub fn bits(self) -> u32 {
        let (Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits)) = self;
        bits
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn range(self) -> (i128, i128) {
        match self {
            Self::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            _ => (0, (1 << self.bits()) - 1),
        }
    }

    /// The value that has the same low bits. A float is held as its bits.
    pub fn wrap(self, value: i128) -> i128 {
        (value - self.range().0).rem_euclid(1 << self.bits()) + self.range().0
    }

    /// Only small integers are made floats, so nothing is rounded.
    pub fn convert(self, from: Self, value: i128) -> i128 {
        let (lowest, highest) = self.range();
        match (from, self) {
            (FLOAT, _) => (f32::from_bits(value as u32) as i128).clamp(lowest, highest),
            (Self::Float(_), _) => (f64::from_bits(value as u64) as i128).clamp(lowest, highest),
            (_, FLOAT) => (value as f32).to_bits().into(),
            (_, Self::Float(_)) => (value as f64).to_bits().into(),
            _ => self.wrap(value),
        }
    }

    pub fn apply(self, operator: &str, a: i128, b: i128) -> i128 {
        let count = b.rem_euclid(self.bits().into());
        self.wrap(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a.wrapping_mul(b) & i128::from(u64::MAX),
            "/" => a.checked_div(b).unwrap_or(a),
            "%" => a.checked_rem(b).unwrap_or(0),
            "<<" => (a << count) & i128::from(u64::MAX),
            ">>" => a >> count,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "min" => a.min(b),
            "max" => a.max(b),
            _ => b,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Number(Number),
    Vector(Number, usize),
    /// Of floats, with these rows and columns.
    Matrix(usize, usize),
    Array(Rc<Type>, usize),
    Struct(String, Rc<[Type]>),
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Vector(number, lanes) => write!(f, "vector<{number}, {lanes}>"),
            Self::Matrix(rows, columns) => write!(f, "float{rows}x{columns}"),
            Self::Array(element, len) => write!(f, "Array<{element}, {len}>"),
            Self::Struct(name, _) => name.fmt(f),
        }
    }
}

impl Type {
    pub fn align(&self) -> usize {
        self.numbers().iter().map(|(_, number)| number.bits() as usize / 8).max().unwrap()
    }

    pub fn size(&self) -> usize {
        let ends = self.numbers().into_iter().map(|(offset, number)| offset + number.bits() as usize / 8);
        ends.max().unwrap().next_multiple_of(self.align())
    }

    /// The type and the offset of each part. A matrix's rows have no one offset.
    fn parts(&self) -> Vec<(usize, Self)> {
        let types = match self {
            Self::Number(_) | Self::Matrix(..) => Vec::new(),
            Self::Vector(number, lanes) => vec![Self::Number(*number); *lanes],
            Self::Array(element, len) => vec![(**element).clone(); *len],
            Self::Struct(_, fields) => fields.to_vec(),
        };
        let mut end = 0_usize;
        let place = |ty: Self| {
            let offset = end.next_multiple_of(ty.align());
            end = offset + ty.size();
            (offset, ty)
        };
        types.into_iter().map(place).collect()
    }

    /// Each number with its offset, in the order of indexing. So a matrix is listed by rows, and lies by columns.
    pub fn numbers(&self) -> Vec<(usize, Number)> {
        match *self {
            Self::Number(number) => vec![(0, number)],
            Self::Matrix(rows, columns) => {
                (0..rows * columns).map(|index| (4 * (index % columns * rows + index / columns), FLOAT)).collect()
            }
            _ => (self.parts().into_iter())
                .flat_map(|(start, part)| {
                    part.numbers().into_iter().map(move |(offset, number)| (start + offset, number))
                })
                .collect(),
        }
    }
}
