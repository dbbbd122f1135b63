//! Matches a vertex shader's attributes with the fields of the host's vertex types.
//!
//! The shader fetches them itself, inside the bounds of their buffers. A *format*, which is one word for each location,
//! tells it where and how. That is a specialization constant where the target has those, so it costs nothing.

use halcyte_hal::extension::{MAX_VERTEX_BUFFERS, MAX_VERTEX_STRIDE};
use halcyte_hal::{SampleType, VertexComponent};

use super::declare;
use super::matching::Move;
use crate::reflect::{Field, Mismatch, Scalar, Type, as_array, letters, names};
use crate::{EntryPoint, Varying};

/// The first bit and the width of each part of a format.
pub(crate) mod format {
    pub type Part = (u32, u32);
    /// A place in [`COMPONENTS`](super::COMPONENTS).
    pub const COMPONENT: Part = (0, 4);
    /// How many there are, less one.
    pub const LAST: Part = (4, 2);
    pub const BUFFER: Part = (6, 3);
    pub const PER_INSTANCE: Part = (9, 1);
    pub const OFFSET: Part = (10, 11);
    /// Less one.
    pub const STRIDE: Part = (21, 11);
}

pub(crate) const COMPONENTS: [VertexComponent; 14] = {
    use VertexComponent::*;
    [
        Uint8,
        Sint8,
        Unorm8,
        Snorm8,
        Uint16,
        Sint16,
        Unorm16,
        Snorm16,
        Float16,
        Uint32,
        Sint32,
        Float32,
        Unorm10_10_10_2,
        Unorm8Bgra,
    ]
};

/// The most locations of one entry point's attributes.
pub(crate) const MAX_LOCATIONS: u32 = 32;

/// What follows an entry point's arguments: the span of each vertex buffer, and then each format.
#[derive(Clone, Copy)]
pub(crate) struct Table {
    pub start: u32,
    pub buffers: u32,
    pub formats: u32,
}

impl Table {
    pub fn of(entry: &EntryPoint) -> Self {
        let formats = entry.attributes.iter().map(|attribute| inputs(&attribute.ty).0).fold(0, u32::saturating_add);
        Self { start: entry.args_size().next_multiple_of(16), buffers: formats.min(MAX_VERTEX_BUFFERS), formats }
    }

    pub fn buffer(self, index: u32) -> u32 {
        self.start + 16 * index
    }

    /// Which format starts at this offset, if any does.
    pub fn format_at(self, offset: u32) -> Option<usize> {
        offset.checked_sub(self.buffer(self.buffers)).map(|bytes| bytes as usize / 4)
    }
}

/// How many numbers or vectors an input has, and the type of their numbers.
fn inputs(ty: &Type) -> (u32, Scalar) {
    match *ty {
        Type::Array(ref element, count) => (inputs(element).0.saturating_mul(count), inputs(element).1),
        Type::Matrix { scalar, columns, .. } => (columns, scalar),
        Type::Scalar(scalar) | Type::Vector(scalar, _) => (1, scalar),
        _ => (1, Scalar::F32),
    }
}

/// A vertex buffer that has each attribute as the shader's own type.
pub(super) fn plain_buffer(entry: &EntryPoint) -> Option<Field> {
    let fields: Vec<_> = entry.attributes.iter().map(|attribute| (&*attribute.name, attribute.ty.clone())).collect();
    let element = Box::new((!fields.is_empty()).then(|| Type::structure("Vertex", fields))?);
    Some(Field::new("vertices", 0, Type::VertexBuffer { element, per_instance: false }))
}

/// The component and the count of a type that fills one location. The packed ones are the safe API's newtypes.
fn packed(ty: &Type) -> Option<(VertexComponent, u32)> {
    use {Scalar::*, VertexComponent::*};
    let (wrapper, ty) = match ty {
        Type::Struct { name, fields } if fields.len() == 1 && fields[0].name == "0" => (&**name, &fields[0].ty),
        _ => ("", ty),
    };
    let (Type::Scalar(scalar), count @ 1..=4) = as_array(ty).unwrap_or((ty.clone(), 1)) else { return None };
    let component = match (wrapper, scalar) {
        ("Unorm1010102", U32) => return Some((Unorm10_10_10_2, 4)),
        ("Bgra8", U8) if count == 4 => Unorm8Bgra,
        ("Norm", U8) => Unorm8,
        ("Norm", I8) => Snorm8,
        ("Norm", U16) => Unorm16,
        ("Norm", I16) => Snorm16,
        ("Half", U16) | ("", F16) => Float16,
        ("", U8) => Uint8,
        ("", I8) => Sint8,
        ("", U16) => Uint16,
        ("", I16) => Sint16,
        ("", U32) => Uint32,
        ("", I32) => Sint32,
        ("", F32) => Float32,
        _ => return None,
    };
    Some((component, count))
}

/// What one location can be given.
struct Source<'a> {
    field: &'a Field,
    /// Which of that field's locations it is.
    part: u32,
    location: u32,
    buffer: usize,
    offset: u32,
    format: Option<(VertexComponent, u32)>,
}

/// The offset and the format of each location that a type fills.
fn parts(ty: &Type, offset: u32) -> Vec<(u32, Option<(VertexComponent, u32)>)> {
    match (packed(ty), as_array(ty)) {
        (None, Some((element, count @ ..=MAX_LOCATIONS))) => {
            (0..count).flat_map(|index| parts(&element, offset + index * element.size())).collect()
        }
        (format, _) => vec![(offset, format)],
    }
}

/// Each vertex buffer in the host's struct, with its offset.
fn buffers(ty: &Type, offset: u32) -> Vec<(&Field, u32)> {
    let within = |field| match field {
        &Field { ty: Type::VertexBuffer { .. }, offset: own, .. } => vec![(field, offset + own)],
        Field { ty, offset: own, .. } => buffers(ty, offset + own),
    };
    ty.fields().iter().flat_map(within).collect()
}

fn is_called(attribute: &Varying, field: &Field) -> bool {
    let (name, semantic) = (letters(&attribute.name), letters(&attribute.semantic));
    let names = [Some(&*name), name.strip_prefix("in"), Some(&semantic), semantic.strip_suffix('0')];
    names.contains(&Some(&letters(&field.name)))
}

/// Gives the formats of `entry`, and adds the moves that fill its [`Table`].
pub(super) fn link(host: &Type, entry: &EntryPoint, moves: &mut Vec<Move>) -> Result<Vec<u32>, Box<Mismatch>> {
    let (buffers, mut sources, mut next) = (buffers(host, 0), Vec::new(), 0);
    let layout = |buffer: usize| match &buffers[buffer].0.ty {
        Type::VertexBuffer { element, per_instance } => (&**element, *per_instance),
        other => (other, false),
    };
    for (buffer, &(field, _)) in buffers.iter().enumerate() {
        let element = layout(buffer).0;
        if element.size() > MAX_VERTEX_STRIDE {
            let (rust, shader) =
                (format!("{} bytes a vertex", element.size()), format!("a limit of {MAX_VERTEX_STRIDE}"));
            return Err(Box::new(Mismatch { path: field.name.clone(), rust, shader, location: None, fix: None }));
        }
        let fields: Vec<_> = match element.fields() {
            fields @ [_, ..] if packed(element).is_none() => {
                fields.iter().map(|field| (field, parts(&field.ty, field.offset))).collect()
            }
            _ => vec![(field, parts(element, 0))],
        };
        for (field, parts) in fields.into_iter().filter(|(field, _)| !field.name.starts_with('_')) {
            next = letters(&field.name).strip_prefix("location").and_then(|number| number.parse().ok()).unwrap_or(next);
            for (part, (offset, format)) in (0..).zip(parts) {
                sources.push(Source { field, part, location: next, buffer, offset, format });
                next = next.saturating_add(1);
            }
        }
    }

    let named =
        |attribute, part| sources.iter().find(|source| source.part == part && is_called(attribute, source.field));
    // Locations serve unless a name says otherwise.
    let by_name = entry.attributes.iter().all(|attribute| named(attribute, 0).is_some())
        || entry
            .attributes
            .iter()
            .any(|attribute| named(attribute, 0).is_some_and(|source| source.location != attribute.location));
    let (table, mut used, mut formats) = (Table::of(entry), Vec::new(), Vec::new());
    for attribute in &entry.attributes {
        let (count, scalar) = inputs(&attribute.ty);
        let differs = |rust: String| {
            let fix = plain_buffer(entry)
                .map(|buffer| declare::args(&Type::structure("Args", vec![(&buffer.name, buffer.ty)])));
            let shader = format!("an attribute of {} at location {}", attribute.ty, attribute.location);
            Box::new(Mismatch { path: attribute.name.clone(), rust, shader, location: None, fix: fix.map(Into::into) })
        };
        for part in 0..count {
            let located =
                || sources.iter().find(|source| Some(source.location) == attribute.location.checked_add(part));
            let source = if by_name { named(attribute, part) } else { located() };
            let source = source.ok_or_else(|| differs("no such field in any `Vertices` or `Instances`".into()))?;
            let has = |why: &str| differs(format!("`{}`, {}{why}", source.field.name, names::rust(&source.field.ty)));
            let (component, count) = source.format.ok_or_else(|| has(", which is no vertex format"))?;
            if component.sample_type() != scalar.sample_type() {
                return Err(has(if scalar.sample_type() == SampleType::Float {
                    ", which is not in a `Norm` or a `Half`"
                } else {
                    ""
                }));
            }
            let buffer = used.iter().position(|&known| known == source.buffer).unwrap_or_else(|| {
                moves.push(Move { from: buffers[source.buffer].1, to: table.buffer(used.len() as u32), len: 16 });
                used.push(source.buffer);
                used.len() - 1
            });
            let (element, per_instance) = layout(source.buffer);
            if buffer >= MAX_VERTEX_BUFFERS as usize
                || !(source.offset | element.size()).is_multiple_of(component.size())
            {
                return Err(has(&format!(", unaligned or past the limit of {MAX_VERTEX_BUFFERS} vertex buffers")));
            }
            let word = [
                (format::COMPONENT, COMPONENTS.iter().position(|&known| known == component).unwrap_or(0) as u32),
                (format::LAST, count - 1),
                (format::BUFFER, buffer as u32),
                (format::PER_INSTANCE, per_instance.into()),
                (format::OFFSET, source.offset),
                (format::STRIDE, element.size() - 1),
            ];
            formats.push(word.into_iter().map(|((shift, _), value)| value << shift).sum());
        }
    }
    Ok(formats)
}
