//! Reflection, as trees of plain structs that a shader or a pipeline keeps for C.
//!
//! Siblings are linked and never in an array, so these structs can grow at their ends.

use std::any::Any;

use halcyte::shader::reflect::{self, Scalar};
use halcyte::shader::{self, Value};
use halcyte::{SampleType, Stage, ViewDimension};

use crate::abi::*;

#[derive(Clone, Copy, PartialEq)]
pub enum TypeKind {
    Other,
    Scalar,
    Vector,
    Matrix,
    Array,
    Struct,
    Span,
    VertexBuffer,
    Texture,
    Sampler,
    SpanRef,
    TextureRef,
}

enums! {
    /// The stage of an entry point.
    Stage from 0 { Compute, Vertex, Fragment, Task, Mesh }
    /// A type of number. A bool has 4 bytes.
    Scalar from 1 { U8, I8, U16, I16, F16, U32, I32, F32, U64, I64, F64, Bool }
    /// What a type is. A span or a vertex buffer is given as a HalcyteSpan, a texture or a sampler as its handle, and a
    /// reference as a HalcyteRef.
    TypeKind from 0 { Other, Scalar, Vector, Matrix, Array, Struct, Span, VertexBuffer, Texture, Sampler, SpanRef, TextureRef }
}

structs!(
    /// A shader's type, or a field and its type.
    struct Type {
        /// The name of the field, or "".
        name: Text,
        /// The type as Slang spells it.
        type_name: Text,
        /// A struct's first field.
        fields: In<Type>,
        /// The next field of the same struct, or null.
        next: In<Type>,
        /// The element of an array, a span, a vertex buffer or a SpanRef.
        element: In<Type>,
        kind: Enum<TypeKind>,
        /// In bytes, from the start of the struct that has the field.
        offset: u32,
        size: u32,
        /// That of a scalar, a vector or a matrix.
        scalar: Enum<Scalar>,
        /// The length of a vector or an array, or a matrix's columns, which lie one after another.
        count: u32,
        /// A matrix's rows.
        rows: u32,
        /// That of a texture.
        dimension: Enum<ViewDimension>,
        sample_type: Enum<SampleType>,
        /// The shader writes this span or texture.
        writable: Bool,
        /// This sampler compares.
        comparison: Bool,
    }

    /// A vertex attribute that an entry point takes.
    struct Input {
        /// Its name and type.
        field: In<Type>,
        next: In<Input>,
        location: u32,
    }

    /// An entry point of a shader.
    struct EntryPoint {
        name: Text,
        next: In<EntryPoint>,
        /// The struct of its own arguments, or null. A pipeline's struct has those of all its stages.
        args: In<Type>,
        inputs: In<Input>,
        /// The HALCYTE_FEATURE bits that it needs.
        features: u64,
        stage: Enum<Stage>,
        workgroup_size: [u32; 3],
    }

    /// A specialization constant of a shader.
    struct ConstantInfo {
        name: Text,
        next: In<ConstantInfo>,
        default_value: f64,
        scalar: Enum<Scalar>,
    }

    /// What a shader has. Each list is linked by `next`.
    struct ShaderInfo {
        name: Text,
        /// The compiler's warnings, or "".
        warnings: Text,
        entry_points: In<EntryPoint>,
        constants: In<ConstantInfo>,
    }
);

/// Owns all that a tree points to.
#[derive(Default)]
struct Arena(Vec<std::rc::Rc<dyn Any>>);

/// A tree, which is null if it is empty.
pub struct Tree<T> {
    pub root: In<T>,
    _arena: Arena,
}

// SAFETY: a tree is never changed once it is built, and nothing else shares its parts.
unsafe impl<T> Send for Tree<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Tree<T> {}

impl Arena {
    fn keep<T: 'static>(&mut self, value: T) -> &T {
        self.0.push(std::rc::Rc::new(value));
        self.0.last().and_then(|kept| kept.downcast_ref()).expect("it was just pushed")
    }

    fn node<T: Plain + 'static>(&mut self, value: T) -> In<T> {
        In::lend(Some(self.keep(value)))
    }

    fn text(&mut self, text: &str) -> Text {
        Text::lend(self.keep(terminated(text)))
    }

    /// `make` is given an item and the rest of the list.
    fn list<S, T: Plain + 'static>(&mut self, items: &[S], make: impl Fn(&mut Self, &S, In<T>) -> T) -> In<T> {
        items.iter().rfold(In::lend(None), |next, item| {
            let node = make(self, item, next);
            self.node(node)
        })
    }

    fn unnamed(&mut self, ty: Option<&reflect::Type>) -> In<Type> {
        let Some(ty) = ty else { return In::lend(None) };
        let ty = self.field("", ty);
        self.node(ty)
    }

    fn field(&mut self, name: &str, ty: &reflect::Type) -> Type {
        use reflect::Type as T;
        let (name, type_name) = (self.text(name), self.text(&ty.to_string()));
        let base = |kind: TypeKind| Type { name, type_name, kind: kind.into(), size: ty.size(), ..Plain::zeroed() };
        let mut with = |kind, element: &T| Type { element: self.unnamed(Some(element)), ..base(kind) };
        let texture = |kind, dimension: ViewDimension, sample: SampleType| Type {
            dimension: dimension.into(),
            sample_type: sample.into(),
            ..base(kind)
        };
        match *ty.unpadded() {
            T::Scalar(scalar) => Type { scalar: scalar.into(), ..base(TypeKind::Scalar) },
            T::Vector(scalar, count) => Type { scalar: scalar.into(), count, ..base(TypeKind::Vector) },
            T::Matrix { scalar, rows, columns } | T::PaddedMatrix { scalar, rows, columns, .. } => {
                Type { scalar: scalar.into(), count: columns, rows, ..base(TypeKind::Matrix) }
            }
            T::Array(ref element, count) => Type { count, ..with(TypeKind::Array, element) },
            T::Span { ref element, writable } => Type { writable: writable.into(), ..with(TypeKind::Span, element) },
            T::VertexBuffer { ref element, .. } => with(TypeKind::VertexBuffer, element),
            T::SpanRef(ref element) => with(TypeKind::SpanRef, element),
            T::Texture { dimension, sample, access } => {
                Type { writable: access.is_storage().into(), ..texture(TypeKind::Texture, dimension, sample) }
            }
            T::TextureRef { dimension, sample } => texture(TypeKind::TextureRef, dimension, sample),
            T::Sampler { comparison } => Type { comparison: comparison.into(), ..base(TypeKind::Sampler) },
            T::Struct { ref fields, .. } => {
                let fields = self.list(fields, |arena, field, next| Type {
                    next,
                    offset: field.offset,
                    ..arena.field(&field.name, &field.ty)
                });
                Type { fields, ..base(TypeKind::Struct) }
            }
            _ => base(TypeKind::Other),
        }
    }

    fn entry_point(&mut self, entry: &shader::EntryPoint, next: In<EntryPoint>) -> EntryPoint {
        let inputs = self.list(&entry.attributes, |arena, input, next| {
            let field = arena.field(&input.name, &input.ty);
            Input { field: arena.node(field), next, location: input.location }
        });
        EntryPoint {
            name: self.text(&entry.name),
            next,
            args: self.unnamed(entry.args.as_ref()),
            inputs,
            features: entry.features.bits(),
            stage: entry.stage.into(),
            workgroup_size: entry.workgroup_size,
        }
    }

    fn constant(&mut self, constant: &shader::Constant, next: In<ConstantInfo>) -> ConstantInfo {
        let (scalar, default_value) = match constant.default {
            Value::U32(value) => (Scalar::U32.into(), value.into()),
            Value::I32(value) => (Scalar::I32.into(), value.into()),
            Value::F32(value) => (Scalar::F32.into(), value.into()),
            Value::Bool(value) => (Scalar::Bool.into(), value.into()),
            _ => (Enum::ZERO, 0.0),
        };
        ConstantInfo { name: self.text(&constant.name), next, default_value, scalar }
    }
}

impl Tree<Type> {
    pub fn of_type(ty: Option<&reflect::Type>) -> Self {
        let mut arena = Arena::default();
        Self { root: arena.unnamed(ty), _arena: arena }
    }
}

impl Tree<ShaderInfo> {
    pub fn of_shader(shader: &halcyte::Shader) -> Self {
        let mut arena = Arena::default();
        let info = ShaderInfo {
            name: arena.text(shader.name()),
            warnings: arena.text(&shader.warnings().join("\n")),
            entry_points: arena.list(shader.entries(), Arena::entry_point),
            constants: arena.list(shader.constants(), Arena::constant),
        };
        Self { root: arena.node(info), _arena: arena }
    }
}
