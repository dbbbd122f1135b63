//! Writes the Rust declarations that match a shader's types, for error messages.

use std::fmt::Write;

use crate::reflect::names::{self, channel};
use crate::reflect::{Scalar, Type};

/// The element of a buffer, with its padding spelled out.
pub(super) fn element(ty: &Type) -> String {
    let mut structs = Vec::new();
    let name = data(ty, &mut structs);
    if structs.is_empty() { format!("Span<{name}>") } else { structs.join("\n") }
}

/// An `Args` struct, after the structs in it.
pub(super) fn args(ty: &Type) -> String {
    let mut structs = Vec::new();
    field(ty, &mut structs);
    structs.join("\n")
}

fn snake_case(name: &str) -> String {
    let mut previous = '_';
    let letter = |c: char| {
        let gap = c.is_uppercase() && std::mem::replace(&mut previous, c).is_lowercase();
        previous = c;
        gap.then_some('_').into_iter().chain(c.to_lowercase())
    };
    let name: String = name.chars().flat_map(letter).collect();
    let keywords = "as box dyn fn impl in let loop match mod move mut pub ref trait type use where";
    if keywords.split(' ').any(|word| word == name) { format!("r#{name}") } else { name }
}

fn declare(structs: &mut Vec<String>, text: String) {
    structs.extend(Some(text).filter(|text| !structs.contains(text)));
}

fn data(ty: &Type, structs: &mut Vec<String>) -> String {
    match (ty, ty.unpadded()) {
        (_, Type::Struct { name, fields }) => {
            let (mut text, mut end) = (format!("#[derive(Clone, Copy, Data)]\n#[repr(C)]\nstruct {name} {{\n"), 0);
            let gap = |text: &mut String, start: u32, end: u32| {
                let (number, size) = if (start | end).is_multiple_of(4) { ("u32", 4) } else { ("u8", 1) };
                if start < end {
                    let _ = writeln!(text, "    _pad{start}: [{number}; {}],", (end - start) / size);
                }
            };
            for field in fields {
                gap(&mut text, end, field.offset);
                let _ = writeln!(text, "    {}: {},", snake_case(&field.name), data(&field.ty, structs));
                end = field.offset + field.ty.size();
            }
            gap(&mut text, end, ty.size());
            declare(structs, text + "}\n");
            name.clone()
        }
        (Type::Padded(_, size), Type::Scalar(scalar) | Type::Vector(scalar, _)) => {
            data(&Type::Vector(*scalar, size / scalar.size()), structs)
        }
        (Type::Padded(_, size), inner) => {
            data(&Type::Padded(Box::new(Type::structure("Padded", vec![("value", inner.clone())])), *size), structs)
        }
        (Type::Array(element, count), _) => format!("[{}; {count}]", data(element, structs)),
        (Type::TextureRef { dimension, sample }, _) => {
            format!("TextureRef<shape::{dimension:?}, {}>", channel(*sample))
        }
        (Type::Pointer, _) => "u64".into(),
        (Type::Scalar(Scalar::Bool), _) => "u32".into(),
        (Type::Vector(Scalar::Bool, lanes), _) => format!("[u32; {lanes}]"),
        _ => names::rust(ty),
    }
}

fn field(ty: &Type, structs: &mut Vec<String>) -> String {
    match ty {
        Type::Struct { name, fields } if name == crate::harden::COMBINED => {
            format!("({})", fields.iter().map(|each| field(&each.ty, structs)).collect::<Vec<_>>().join(", "))
        }
        Type::Struct { name, fields } => {
            let lines: String = fields
                .iter()
                .map(|each| format!("    {}: {},\n", snake_case(&each.name), field(&each.ty, structs)))
                .collect();
            let name = format!("{name}{}", if lines.contains("'a") { "<'a>" } else { "" });
            declare(structs, format!("#[derive(Args)]\nstruct {name} {{\n{lines}}}\n"));
            name
        }
        Type::Array(element, count) => format!("[{}; {count}]", field(element, structs)),
        Type::Span { element, writable } => {
            format!("{}<'a, {}>", if *writable { "SpanMut" } else { "Span" }, data(element, structs))
        }
        Type::VertexBuffer { element, .. } => format!("Vertices<'a, {}>", data(element, structs)),
        Type::Texture { .. } => names::texture_field(ty).unwrap_or_default(),
        Type::Sampler { comparison } => if *comparison { "ComparisonSampler" } else { "Sampler" }.into(),
        Type::AccelerationStructure => "&'a TopLevel".into(),
        Type::Scalar(_) | Type::Vector(..) => names::rust(ty),
        _ => data(ty, structs),
    }
}
