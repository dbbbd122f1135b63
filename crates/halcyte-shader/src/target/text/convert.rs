//! Literals, and turning one type of number into another.

use super::Writer;
use crate::spirv::{Id, Ty};

/// The value of a finite `half`.
fn from_half(bits: u64) -> f32 {
    let (exponent, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f32);
    let size = if exponent == 0 { fraction * 2_f32.powi(-24) } else { (1024.0 + fraction) * 2_f32.powi(exponent - 25) };
    if bits >> 15 & 1 == 1 { -size } else { size }
}

impl Writer<'_> {
    pub(super) fn cast(&self, ty: &str, value: &str) -> String {
        self.pick(format!("(({ty})({value}))"), format!("{ty}({value})"))
    }

    pub(super) fn unsigned(&self, bits: u32, lanes: u32) -> String {
        self.numeric(&Ty::Int { bits, signed: false }, lanes)
    }

    pub(super) fn literal(&mut self, ty: Id, bits: u64) -> String {
        let (name, single, double) = (self.ty(ty), f32::from_bits(bits as u32), f64::from_bits(bits));
        let word = format!("{bits}{}", if self.module.bits(ty) == 64 { self.pick("ull", "ul") } else { "u" });
        match self.module.ty(ty) {
            Ty::Bool => (bits != 0).to_string(),
            Ty::Int { bits: 32 | 64, signed: false } => word,
            Ty::Int { bits: 32, .. } if bits <= i32::MAX as u64 => bits.to_string(),
            Ty::Float { bits: 16 } if bits >> 10 & 31 != 31 => self.cast(&name, &format!("{:e}f", from_half(bits))),
            // A compiler may take the sign off a literal zero, and flush one that is not normal.
            Ty::Float { bits: 32 } if single.is_normal() || bits == 0 => format!("({single:e}f)"),
            Ty::Float { bits: 64 } if double.is_normal() || bits == 0 => format!("({double:e}L)"),
            Ty::Float { bits } => self.with_bits(ty, &self.cast(&self.unsigned(bits, 1), &word)),
            _ => self.cast(&name, &word),
        }
    }

    /// An integer as signed or unsigned, and at least 32 bits wide, so that neither language promotes it.
    pub(super) fn integer(&mut self, id: Id, signed: bool) -> String {
        let (ty, mut text) = (self.module.type_of(id), self.value(id));
        let (bits, lanes) = (self.module.bits(ty), self.module.lanes(ty));
        if self.module.ty(self.module.scalar(ty)) != (Ty::Int { bits, signed }) {
            text = self.cast(&self.numeric(&Ty::Int { bits, signed }, lanes), &text);
        }
        if bits < 32 { self.cast(&self.numeric(&Ty::Int { bits: 32, signed }, lanes), &text) } else { text }
    }

    /// Each component of a vector, or a number by itself.
    pub(super) fn lanes(&mut self, id: Id) -> Vec<String> {
        let (value, lanes) = (self.value(id), self.module.lanes(self.module.type_of(id)));
        if lanes == 1 { vec![value] } else { (0..lanes).map(|lane| format!("{value}[{lane}]")).collect() }
    }

    /// The vector of these components, or the one number.
    pub(super) fn gather(&self, ty: &str, lanes: &[String]) -> String {
        if let [only] = lanes { self.cast(ty, only) } else { format!("{ty}({})", lanes.join(", ")) }
    }

    /// The bits of a number or an address, as an unsigned integer of its width.
    pub(super) fn bits(&self, ty: Id, value: &str) -> String {
        let (bits, unsigned) = (self.module.bits(ty), self.unsigned(self.module.bits(ty), 1));
        match (self.module.is_float(ty), bits) {
            (false, _) => self.cast(&unsigned, value),
            _ if !self.is_hlsl() => format!("as_type<{unsigned}>({value})"),
            (_, 16) => format!("asuint16({value})"),
            (_, 32) => format!("asuint({value})"),
            _ => format!("halcyte_bits({value})"),
        }
    }

    /// The other way.
    pub(super) fn with_bits(&mut self, ty: Id, bits: &str) -> String {
        let name = self.ty(ty);
        match (self.module.is_float(ty), self.module.bits(ty)) {
            (false, _) => self.cast(&name, bits),
            _ if !self.is_hlsl() => format!("as_type<{name}>({bits})"),
            (_, 16) => format!("asfloat16({bits})"),
            (_, 32) => format!("asfloat({bits})"),
            _ => format!("halcyte_double({bits})"),
        }
    }

    /// A number's bits in pieces of `width` bits, the lowest first.
    pub(super) fn split(&self, ty: Id, value: &str, width: u32) -> Vec<String> {
        let count = self.module.bits(ty) / width;
        // Direct3D has doubles on devices with no 64-bit integers.
        if self.is_hlsl() && self.module.is_float(ty) && (count, width) == (2, 32) {
            return [0, 1].map(|word| format!("halcyte_words({value})[{word}]")).into();
        }
        let (bits, piece) = (self.bits(ty, value), self.unsigned(width, 1));
        let shifted =
            |index| if count == 1 { bits.clone() } else { self.cast(&piece, &format!("{bits} >> {}", index * width)) };
        (0..count).map(shifted).collect()
    }

    /// The number that such pieces make.
    pub(super) fn join(&mut self, ty: Id, pieces: &[String]) -> String {
        let (bits, whole) = (self.module.bits(ty), self.unsigned(self.module.bits(ty), 1));
        match pieces {
            [only] => self.with_bits(ty, only),
            [low, high] if self.is_hlsl() && self.module.is_float(ty) && bits == 64 => {
                format!("asdouble({low}, {high})")
            }
            _ => {
                let shifts = (0..bits).step_by(bits as usize / pieces.len());
                let terms =
                    pieces.iter().zip(shifts).map(|(piece, shift)| format!("{} << {shift}", self.cast(&whole, piece)));
                self.with_bits(ty, &self.cast(&whole, &terms.collect::<Vec<_>>().join(" | ")))
            }
        }
    }

    pub(super) fn bitcast(&mut self, ty: Id, id: Id) -> String {
        let (from, to) = (self.module.scalar(self.module.type_of(id)), self.module.scalar(ty));
        let width = self.module.bits(from).min(self.module.bits(to));
        let pieces: Vec<_> = self.lanes(id).iter().flat_map(|lane| self.split(from, lane, width)).collect();
        let lanes: Vec<_> =
            pieces.chunks((self.module.bits(to) / width) as usize).map(|group| self.join(to, group)).collect();
        let name = self.ty(ty);
        self.gather(&name, &lanes)
    }
}
