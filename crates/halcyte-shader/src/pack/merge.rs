//! One struct for all the stages of a pipeline.

use super::vertex;
use crate::EntryPoint;
use crate::reflect::{Field, Type};

/// A host struct that a [`Packer`](super::Packer) can match with these stages: each name once, and no padding but C's.
///
/// It ends with `vertex_buffers`, which are of [`Type::VertexBuffer`]. If there are none and a stage has attributes, it
/// ends with one called `vertices`, whose element has each attribute as the shader's own type.
pub fn merge(stages: &[&EntryPoint], vertex_buffers: &[Field]) -> Type {
    let arguments = stages.iter().flat_map(|entry| &entry.args).flat_map(Type::fields);
    let plain = stages.iter().find_map(|entry| vertex::plain_buffer(entry)).filter(|_| vertex_buffers.is_empty());
    structure("Args", arguments.chain(vertex_buffers).chain(&plain))
}

fn structure<'a>(name: &str, fields: impl Iterator<Item = &'a Field>) -> Type {
    let mut named: Vec<(&str, Vec<&Type>)> = Vec::new();
    for field in fields {
        match named.iter_mut().find(|(name, _)| *name == field.name) {
            Some((_, types)) => types.push(&field.ty),
            None => named.push((&field.name, vec![&field.ty])),
        }
    }
    Type::structure(name, named.into_iter().map(|(name, types)| (name, union(&types))).collect())
}

/// Where the types disagree it is the first, which then fails to match the others.
fn union(types: &[&Type]) -> Type {
    let types = || types.iter().map(|ty| ty.unpadded());
    match types().next().unwrap_or(&Type::Enclosing) {
        Type::Struct { name, .. } => structure(name, types().flat_map(Type::fields)),
        Type::Array(_, count) => {
            let elements =
                types().filter_map(|ty| if let Type::Array(element, _) = ty { Some(&**element) } else { None });
            Type::Array(Box::new(union(&elements.collect::<Vec<_>>())), *count)
        }
        &Type::PaddedMatrix { scalar, rows, columns, .. } => Type::Matrix { scalar, rows, columns },
        Type::Span { element, .. } => Type::Span {
            element: element.clone(),
            writable: types().any(|ty| matches!(ty, Type::Span { writable: true, .. })),
        },
        &Type::Texture { dimension, sample, access } => {
            let most = types().fold(access, |most, ty| match *ty {
                Type::Texture { access, .. } if access.covers(most) => access,
                _ => most,
            });
            Type::Texture { dimension, sample, access: most }
        }
        other => other.clone(),
    }
}
