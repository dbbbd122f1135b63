//! The names and types of globals, as their source has them. Each compiler wraps and renames in its own way.

use std::collections::{HashMap, HashSet};

use crate::format::MAX_DEPTH;
use crate::reflect::{Field, Location, Scalar, Type};
use crate::spirv::{Decoration, Id, Layout, Module, Op, StorageClass, Ty};

/// What Slang's reflection knows and its SPIR-V does not, by the path of names that leads to each value.
#[derive(Debug, Default)]
pub(crate) struct Declarations {
    /// Spans, handles, references, byte-address buffers and `bool`s.
    pub types: HashMap<String, Type>,
    /// How many levels of array each is. Slang turns an array of structs with resources into a struct of arrays.
    pub levels: HashMap<String, usize>,
    pub locations: HashMap<String, Location>,
    /// The entry point's one parameter, if its fields are all the arguments.
    pub only_parameter: Option<String>,
}

pub(super) struct Reflector<'a> {
    pub declarations: &'a Declarations,
    /// The names of the blocks whose members the source names directly.
    anonymous: HashSet<String>,
}

impl<'a> Reflector<'a> {
    pub fn new(module: &Module, declarations: &'a Declarations, variables: &[Id]) -> Self {
        let is_cbuffer = |&&variable: &&Id| {
            let block = module.name(module.pointee(variable), None);
            block.starts_with("SLANG_ParameterGroup_")
                || block.strip_prefix("type.") == Some(module.name(variable, None))
        };
        let cbuffers = variables.iter().filter(is_cbuffer).map(|&variable| module.name(variable, None));
        let anonymous =
            ["", "globalParams", "entryPointParams"].into_iter().chain(cbuffers).map(String::from).collect();
        Self { declarations, anonymous }
    }

    /// The names that lead to a global. An anonymous block has none, and what has lost its name goes by its binding.
    pub fn path(&self, module: &Module, variable: Id) -> Vec<String> {
        let name = module.name(variable, None);
        if name.is_empty() && module.name(module.pointee(variable), Some(0)).is_empty() {
            let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding]
                .map(|name| module.decoration(variable, name).unwrap_or(0));
            let is_pushed = module.class_of(variable) == Some(StorageClass::PushConstant);
            return vec![if is_pushed { "push_constants".into() } else { format!("set{set}_binding{binding}") }];
        }
        let mut names = name.split('.').peekable();
        names.next_if(|first| self.anonymous.contains(*first));
        names.map(String::from).collect()
    }

    pub fn describe(&self, module: &Module, variable: Id) -> String {
        let path = self.path(module, variable).join(".");
        if path.is_empty() { struct_name(module, module.pointee(variable)) } else { path }
    }

    /// The fields of `Args` that a value at this path makes.
    pub fn fields(&self, path: &[String], ty: Type) -> Vec<Field> {
        let ty = self.nest(path, 0, ty);
        let hoisted = |field: &Field| match self.declarations.only_parameter.as_ref() == Some(&field.name) {
            true => field
                .ty
                .fields()
                .iter()
                .map(|inner| Field { offset: field.offset + inner.offset, ..inner.clone() })
                .collect(),
            false => vec![field.clone()],
        };
        ty.fields().iter().flat_map(hoisted).collect()
    }

    /// A struct with the one field `path[depth]`, in which the rest of the path leads to `ty`.
    fn nest(&self, path: &[String], depth: usize, mut ty: Type) -> Type {
        let Some(name) = path.get(depth) else { return ty };
        let key = path[..=depth].join(".");
        let levels = self.declarations.levels.get(&key).filter(|_| depth + 1 < path.len());
        let mut lengths = Vec::new();
        for _ in 0..levels.copied().unwrap_or(0) {
            if let Type::Array(element, length) = ty {
                lengths.push(length);
                ty = *element;
            }
        }
        let ty = lengths.iter().rfold(self.nest(path, depth + 1, ty), |ty, &length| Type::Array(Box::new(ty), length));
        let field = Field { location: self.declarations.locations.get(&key).cloned(), ..Field::new(name, 0, ty) };
        let mut outer = path[depth.saturating_sub(1)].chars();
        Type::Struct {
            name: outer.next().into_iter().flat_map(char::to_uppercase).chain(outer).collect(),
            fields: vec![field],
        }
    }

    /// The type of something in a buffer. `key` is its path.
    pub fn convert(&self, module: &Module, layout: Layout, key: &str) -> Result<Type, String> {
        self.convert_within(module, layout, key, false, MAX_DEPTH / 2)
    }

    /// The same for constants, whose padding the host leaves out.
    pub fn convert_constants(&self, module: &Module, layout: Layout, key: &str) -> Result<Type, String> {
        self.convert_within(module, layout, key, true, MAX_DEPTH / 2)
    }

    fn convert_within(
        &self,
        module: &Module,
        layout: Layout,
        key: &str,
        is_constant: bool,
        depth: u32,
    ) -> Result<Type, String> {
        let (ty, depth) =
            (layout.ty, depth.checked_sub(1).ok_or(format!("has over {} levels of types", MAX_DEPTH / 2))?);
        let declared = self.declarations.types.get(key);
        // The key of a byte-address buffer is also that of its words.
        if let Some(declared) = declared.filter(|declared| declared.size() == module.extent(layout))
            && module.def(ty).op != Op::TypeArray
            && !is_wrapper(module, ty)
        {
            return Ok(declared.clone());
        }
        Ok(match module.ty(ty) {
            Ty::Struct(_) if is_wrapper(module, ty) => {
                self.convert_within(module, module.inside(layout, 0).0, key, is_constant, depth)?
            }
            Ty::Struct(members) if !members.is_empty() => {
                let field = |index| {
                    let (name, (inner, offset)) = (member_name(module, ty, index), module.inside(layout, index));
                    let key = if key.is_empty() { name.clone() } else { format!("{key}.{name}") };
                    let field = Field::new(name, offset, self.convert_within(module, inner, &key, is_constant, depth)?);
                    Ok(Field { location: self.declarations.locations.get(&key).cloned(), ..field })
                };
                let mut fields = (0..members.len() as u32).map(field).collect::<Result<Vec<_>, String>>()?;
                fields.sort_by_key(|field| field.offset);
                Type::Struct { name: struct_name(module, ty), fields }
            }
            Ty::Array(_, length) if module.value(length).is_none() => {
                return Err("has an array whose length is a specialization constant. Use a define".into());
            }
            Ty::Array(..) => {
                let element = self.convert_within(module, module.inside(layout, 0).0, key, is_constant, depth)?;
                Type::Array(Box::new(padded(element, module.stride(layout))?), module.count(ty))
            }
            // The host gives it as it lies in memory, be that by columns or by rows.
            Ty::Matrix(column, columns) => {
                let (scalar, rows) = (number(module, ty)?, module.lanes(column));
                let [between_columns, between_rows] = layout.matrix().unwrap_or([rows * scalar.size(), scalar.size()]);
                let (count, lanes, stride) = if between_rows == scalar.size() {
                    (columns, rows, between_columns)
                } else {
                    (rows, columns, between_rows)
                };
                match padded(Type::Vector(scalar, lanes), stride)? {
                    Type::Vector(..) => Type::Matrix { scalar, rows: lanes, columns: count },
                    _ if is_constant => Type::PaddedMatrix { scalar, rows: lanes, columns: count, stride },
                    line => Type::Array(Box::new(line), count),
                }
            }
            Ty::Vector(_, lanes) => Type::Vector(number(module, ty)?, lanes),
            Ty::Pointer(..) => Type::Pointer,
            _ => Type::Scalar(number(module, ty)?),
        })
    }
}

/// Whether it is a struct that a compiler has put around one value.
pub(super) fn is_wrapper(module: &Module, ty: Id) -> bool {
    let is_storage = ["_Array_", "_MatrixStorage_"].iter().any(|start| module.name(ty, None).starts_with(start));
    module.def(ty).op == Op::TypeStruct
        && module.count(ty) == 1
        && module.member_decoration(ty, 0, Decoration::Offset) == Some(0)
        && (is_storage || matches!(module.name(ty, Some(0)), "" | "__member0"))
}

pub(super) fn member_name(module: &Module, ty: Id, index: u32) -> String {
    Some(module.name(ty, Some(index))).filter(|name| !name.is_empty()).map_or(format!("member{index}"), String::from)
}

fn struct_name(module: &Module, ty: Id) -> String {
    let name = module.name(ty, None).rsplit('.').next().unwrap_or_default();
    let name = name.trim_start_matches("SLANG_ParameterGroup_").trim_end_matches("_natural");
    if name.is_empty() { format!("Struct{ty}") } else { name.into() }
}

/// The number type of a scalar, vector or matrix.
pub(crate) fn number(module: &Module, ty: Id) -> Result<Scalar, String> {
    use Scalar::*;
    let (bits, choices) = match module.ty(module.scalar(ty)) {
        Ty::Int { bits, signed: false } => (bits, &[U8, U16, U32, U64][..]),
        Ty::Int { bits, signed: true } => (bits, &[I8, I16, I32, I64][..]),
        Ty::Float { bits } if module.is_bfloat(ty) => (bits, &[Bf16][..]),
        Ty::Float { bits } => (bits, &[F16, F32, F64][..]),
        _ => (0, &[][..]),
    };
    choices
        .iter()
        .copied()
        .find(|scalar| scalar.size() * 8 == bits)
        .ok_or("holds something that is not made of numbers".into())
}

/// An element of an array with this stride.
pub(super) fn padded(ty: Type, stride: u32) -> Result<Type, String> {
    match stride.cmp(&ty.size()) {
        std::cmp::Ordering::Equal => Ok(ty),
        std::cmp::Ordering::Greater if stride.is_multiple_of(ty.align()) => Ok(Type::Padded(Box::new(ty), stride)),
        _ => Err(format!("has elements of `{ty}` that are {stride} bytes apart, and so overlap or are misaligned")),
    }
}
