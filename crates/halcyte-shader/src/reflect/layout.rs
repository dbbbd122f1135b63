//! An `Args` struct as a numbered list of arguments, for callers that learn it at run time.

use std::sync::OnceLock;

use super::Type;

/// The arguments of an entry point, each with an index by which it can be set.
///
/// There is one for each field of the struct, in order. A field that is a struct or an array with a resource in it
/// stands for its own fields or elements.
///
/// ```
/// use halcyte_shader::reflect::{ArgsLayout, Scalar, Type};
///
/// let samplers = Type::Array(Box::new(Type::Sampler { comparison: false }), 2);
/// let tint = Type::Vector(Scalar::F32, 4);
/// let layout = ArgsLayout::new(Type::structure("Args", vec![("samplers", samplers), ("tint", tint)]));
/// let paths: Vec<_> = layout.arguments().iter().map(|argument| &argument.path).collect();
/// assert_eq!(paths, ["samplers[0]", "samplers[1]", "tint"]);
/// assert_eq!(layout.index_of("tint"), Some(2));
/// ```
#[derive(Clone, Debug)]
#[doc(alias("PipelineLayout", "BindGroupLayout", "RootSignature"))]
pub struct ArgsLayout {
    ty: Type,
    /// Pipelines that take a derived struct never ask for these.
    arguments: OnceLock<Vec<Argument>>,
}

/// One resource, or one field of plain data, of an [`ArgsLayout`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias("Binding", "Parameter"))]
pub struct Argument {
    /// Its name as the shader would write it after `args.`, such as `material.textures[2]`.
    pub path: String,
    /// Bytes from the start of the arguments.
    pub offset: u32,
    /// Its type.
    pub ty: Type,
}

impl ArgsLayout {
    /// The layout of an entry point's [`args`](crate::EntryPoint::args).
    pub fn new(ty: Type) -> Self {
        Self { ty, arguments: OnceLock::new() }
    }

    /// The struct.
    pub fn ty(&self) -> &Type {
        &self.ty
    }

    /// The arguments, in the order of their offsets.
    #[inline]
    pub fn arguments(&self) -> &[Argument] {
        self.arguments.get_or_init(|| {
            let mut arguments = Vec::new();
            self.ty
                .fields()
                .iter()
                .for_each(|field| flatten(&field.ty, field.name.clone(), field.offset, &mut arguments));
            arguments
        })
    }

    /// The index of the argument with this [path](Argument::path).
    pub fn index_of(&self, path: &str) -> Option<usize> {
        self.arguments().iter().position(|argument| argument.path == path)
    }
}

fn flatten(ty: &Type, path: String, offset: u32, arguments: &mut Vec<Argument>) {
    match ty {
        Type::Array(element, len) if element.contains(Type::is_resource) => {
            let stride = element.size();
            for index in 0..*len {
                let offset = offset.saturating_add(index.saturating_mul(stride));
                flatten(element, format!("{path}[{index}]"), offset, arguments);
            }
        }
        Type::Struct { fields, .. } if ty.contains(Type::is_resource) => {
            for field in fields {
                flatten(&field.ty, format!("{path}.{}", field.name), offset.saturating_add(field.offset), arguments);
            }
        }
        _ => arguments.push(Argument { path, offset, ty: ty.clone() }),
    }
}
