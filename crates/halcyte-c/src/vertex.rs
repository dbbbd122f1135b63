//! Vertex layouts, as the types that the safe API would find in a Rust struct.

use halcyte::hal::VertexComponent as Component;
use halcyte::shader::reflect::{Field, Scalar, Type};

use crate::abi::*;

enums! {
    /// How a vertex attribute's numbers are stored. Those that end in NORM are read as floats from 0, or -1, to 1.
    Component from 0 {
        Float32, Float16, Uint8, Sint8, Unorm8, Snorm8, Uint16, Sint16, Unorm16, Snorm16, Uint32, Sint32,
        Unorm10_10_10_2, Unorm8Bgra,
    }
}

structs!(
    /// A vertex attribute.
    struct Attribute {
        /// The name or the semantic of the shader's input. With none, it is the input at `location`.
        name: Text,
        location: u32,
        /// In bytes, from the start of a vertex.
        offset: u32,
        component: Enum<Component>,
        /// The number of components, from 1 to 4. The two packed kinds have 4.
        count: u32,
        /// For a matrix or an array, how many such attributes lie one after another.
        columns: u32,
        reserved: Reserved<1>,
    }

    /// The layout of a vertex buffer, which is a HalcyteSpan in the arguments. Those follow the shaders' own fields.
    struct VertexBuffer {
        /// The name of that field. The default is "vertices" for the first buffer, and then "vertices1" and so on.
        name: Text,
        attributes: Array<Attribute>,
        attribute_count: usize,
        /// The bytes from one vertex to the next. By default a vertex ends with its last attribute.
        stride: u32,
        /// It has an element for each instance.
        per_instance: Bool,
        reserved: Reserved<2>,
    }
);

impl Attribute {
    fn field(&self) -> Result<Field> {
        use Component::*;
        let name = self.name.optional("an attribute's name")?;
        let name = name.map_or_else(|| format!("location{}", self.location), Into::into);
        let component = self.component.get()?;
        let counts = if matches!(component, Unorm10_10_10_2 | Unorm8Bgra) { 4..=4 } else { 1..=4 };
        if !counts.contains(&self.count) {
            return Err(invalid(format!("attribute `{name}` has {} components, and must have {counts:?}", self.count)));
        }
        let numbers = |scalar| Type::Array(Box::new(Type::Scalar(scalar)), self.count);
        let wrapped = |wrapper: &str, inner| Type::structure(wrapper, vec![("0", inner)]);
        let ty = match component {
            Float16 => numbers(Scalar::F16),
            Uint8 => numbers(Scalar::U8),
            Sint8 => numbers(Scalar::I8),
            Uint16 => numbers(Scalar::U16),
            Sint16 => numbers(Scalar::I16),
            Uint32 => numbers(Scalar::U32),
            Sint32 => numbers(Scalar::I32),
            Unorm8 => wrapped("Norm", numbers(Scalar::U8)),
            Snorm8 => wrapped("Norm", numbers(Scalar::I8)),
            Unorm16 => wrapped("Norm", numbers(Scalar::U16)),
            Snorm16 => wrapped("Norm", numbers(Scalar::I16)),
            Unorm8Bgra => wrapped("Bgra8", numbers(Scalar::U8)),
            Unorm10_10_10_2 => wrapped("Unorm1010102", Type::Scalar(Scalar::U32)),
            _ => numbers(Scalar::F32),
        };
        if !self.offset.is_multiple_of(ty.align()) {
            return Err(invalid(format!("the offset of attribute `{name}` must be a multiple of {}", ty.align())));
        }
        let ty = if self.columns > 1 { Type::Array(Box::new(ty), self.columns) } else { ty };
        Ok(Field::new(name, self.offset, ty))
    }
}

impl VertexBuffer {
    /// The name of the field, and the type of a vertex.
    pub fn get(&self, index: usize) -> Result<(String, Type)> {
        let unnamed = || nonzero(index).map_or("vertices".into(), |index| format!("vertices{index}"));
        let name = self.name.optional("a vertex buffer's name")?.map_or_else(unnamed, Into::into);
        let attributes = self.attributes.slice(self.attribute_count, "attributes")?;
        let mut fields = attributes.iter().map(Attribute::field).collect::<Result<Vec<_>>>()?;
        let end = fields.iter().map(|field| field.offset.saturating_add(field.ty.size())).max().unwrap_or(0);
        if self.stride > end {
            fields.push(Field::new(
                "_padding",
                end,
                Type::Array(Box::new(Type::Scalar(Scalar::U8)), self.stride - end),
            ));
        }
        let vertex = Type::Struct { name: "Vertex".into(), fields };
        if end == 0 || self.stride != 0 && self.stride != vertex.size() {
            let rule = format!("a stride that is at least {end} and a multiple of {}", vertex.align());
            return Err(invalid(format!("vertex buffer `{name}` must have attributes, and {rule}")));
        }
        Ok((name, vertex))
    }
}
