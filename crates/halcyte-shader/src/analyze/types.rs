//! Slang's types as [`Type`]s.

use super::Problem;
use crate::format::{MAX_DEPTH, MAX_TYPES};
use crate::reflect::{Field, Location, SampleType, Scalar, TextureAccess, Type, ViewDimension};
use crate::rewrite::{find_base, find_field, find_row_major_alias};
use crate::slang::reflection::{Ty, kind};
use crate::source::Sources;

/// The number type of a scalar, vector or matrix.
pub(super) fn scalar(ty: Ty<'_>) -> Option<Scalar> {
    use Scalar::*;
    // In the order of `SlangScalarType`, after none, void and bool.
    match ty.scalar() {
        16 => Some(Bf16),
        other => [I32, U32, I64, U64, F16, F32, F64, I8, U8, I16, U16].get(other.checked_sub(3)? as usize).copied(),
    }
}

pub(super) fn is_bool(ty: Ty<'_>) -> bool {
    ty.scalar() == 2
}

/// A number, vector or matrix, or an array of them.
pub(super) fn plain(ty: Ty<'_>) -> Option<Type> {
    Some(match ty.kind() {
        kind::SCALAR => Type::Scalar(scalar(ty)?),
        kind::VECTOR => Type::Vector(scalar(ty)?, ty.element_count()?),
        kind::MATRIX => {
            let (rows, columns) = ty.rows_and_columns();
            Type::Matrix { scalar: scalar(ty)?, rows, columns }
        }
        kind::ARRAY => Type::Array(Box::new(plain(ty.element())?), ty.element_count()?),
        kind::ENUM => plain(ty.element())?,
        _ => return None,
    })
}

/// Converts one `Args` struct.
pub(super) struct Types<'a> {
    sources: &'a Sources,
    /// The structs being converted, outermost first.
    open: Vec<String>,
    row_major_alias: Option<Location>,
    depth: u32,
    count: u32,
    /// Whether there is a raw pointer anywhere, even in the element of a span.
    pub found_pointer: bool,
}

impl<'a> Types<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        let row_major_alias = find_row_major_alias(sources);
        Self { sources, open: Vec::new(), row_major_alias, depth: 0, count: 0, found_pointer: false }
    }

    pub fn args(&mut self, ty: Ty<'_>) -> Result<Type, Problem> {
        self.convert(ty, &format!("`{}`", ty.name()), false)
    }

    /// `place` names the field for messages. What is `stored` lives in a buffer, where no tracking sees it.
    pub fn convert(&mut self, ty: Ty<'_>, place: &str, stored: bool) -> Result<Type, Problem> {
        self.depth += 1;
        self.count += 1;
        if self.depth > MAX_DEPTH || self.count > MAX_TYPES {
            return Err(format!("{place} passes the limit of {MAX_DEPTH} levels or {MAX_TYPES} fields in one `Args`"));
        }
        let converted = match (ty.kind(), ty.name().as_str()) {
            (kind::ARRAY, _) => {
                let len = ty
                    .element_count()
                    .ok_or_else(|| format!("{place} is an array with no fixed length. Use a span"))?;
                Type::Array(Box::new(self.convert(ty.element(), place, stored)?), len)
            }
            (kind::POINTER, _) => {
                self.found_pointer = true;
                Type::Pointer
            }
            (_, "DescriptorHandle") if stored => {
                return Err(format!(
                    "{place} is a handle inside a buffer. Store a `TextureRef` or a `SamplerRef` instead"
                ));
            }
            (_, "DescriptorHandle") => handle(ty.type_argument(), place)?,
            (kind::STRUCT, name @ ("Span" | "SpanMut")) if is_opaque(ty) => {
                if stored {
                    return Err(format!("{place} is a span inside a buffer. Store a `SpanRef<T>` instead"));
                }
                Type::Span { element: self.element(ty, place)?, writable: name == "SpanMut" }
            }
            (kind::STRUCT, "SpanRef") if is_opaque(ty) => {
                Type::SpanRef(if self.open.contains(&ty.type_argument().full_name()) {
                    Box::new(Type::Enclosing)
                } else {
                    self.element(ty, place)?
                })
            }
            (kind::STRUCT, "TextureRef") if is_opaque(ty) => texture_ref(ty.type_argument(), place)?,
            (kind::STRUCT, name @ ("SamplerRef" | "ComparisonSamplerRef")) if is_opaque(ty) => {
                Type::SamplerRef { comparison: name != "SamplerRef" }
            }
            (kind::STRUCT, _) => self.structure(ty, stored)?,
            (kind::MATRIX, _) => match &self.row_major_alias {
                Some(location) => {
                    return Err(format!(
                        "{place} may have the `row_major` type of {location}, and matrices are stored by columns. \
                         Transpose it instead"
                    ));
                }
                None => plain(ty).ok_or_else(|| unsupported(ty, place))?,
            },
            _ => plain(ty).ok_or_else(|| unsupported(ty, place))?,
        };
        self.depth -= 1;
        match converted.size() {
            0 => Err(format!(
                "{place} is a `{}`, which has no fields to lay out. Use numbers, or a struct of them",
                ty.name()
            )),
            u32::MAX => Err(format!("{place} is 4 GiB or more. Use a span")),
            _ => Ok(converted),
        }
    }

    fn element(&mut self, span: Ty<'_>, place: &str) -> Result<Box<Type>, Problem> {
        self.convert(span.type_argument(), &format!("the element of {place}"), true).map(Box::new)
    }

    fn structure(&mut self, ty: Ty<'_>, stored: bool) -> Result<Type, Problem> {
        let name = ty.name();
        let describe = |field: &Field| match &field.location {
            Some(location) => format!("`{name}.{}` ({location})", field.name),
            None => format!("`{name}.{}`", field.name),
        };
        if let Some(base) = find_base(self.sources, &name) {
            return Err(format!(
                "`{name}` inherits from `{base}`, which hides its layout. Give it a field of that type instead"
            ));
        }
        self.open.push(ty.full_name());
        let mut fields = Vec::new();
        let mut end = 0_u32;
        for variable in ty.fields() {
            let mut field = Field::new(variable.name(), end, Type::Enclosing);
            let declaration = find_field(self.sources, &name, &field.name);
            let row_major = declaration.as_ref().is_some_and(|declaration| declaration.row_major);
            field.location = declaration.map(|declaration| declaration.location);
            if row_major {
                return Err(format!(
                    "{} is `row_major`, and matrices are stored by columns. Transpose it instead",
                    describe(&field)
                ));
            }
            field.ty = self.convert(variable.ty(), &describe(&field), stored)?;
            if let Some(filler) = filler(end, field.ty.align()) {
                return Err(format!(
                    "{} needs padding before it, on which the targets disagree. Add `{filler}` before it, or put larger fields first",
                    describe(&field)
                ));
            }
            end = end.saturating_add(field.ty.size());
            fields.push(field);
        }
        self.open.pop();
        let align = fields.iter().map(|field| field.ty.align()).max().unwrap_or(1);
        if let (Some(filler), Some(last)) = (filler(end, align), fields.last()) {
            return Err(format!(
                "{} needs padding after it, on which the targets disagree. Add `{filler}` after it",
                describe(last)
            ));
        }
        Ok(Type::Struct { name, fields })
    }
}

/// The field that would fill the gap from `offset` to a multiple of `align`.
fn filler(offset: u32, align: u32) -> Option<String> {
    match offset.wrapping_neg() % align {
        0 => None,
        2 => Some("uint16_t pad;".into()),
        4 => Some("uint pad;".into()),
        bytes => Some(format!("uint8_t pad[{bytes}];")),
    }
}

/// Whether it is a handle, or one of the module's spans or references.
pub(super) fn is_opaque(ty: Ty<'_>) -> bool {
    match (ty.kind(), ty.name().as_str()) {
        (kind::STRUCT, "Span" | "SpanMut") => has_fields(ty, &["range"]),
        (kind::STRUCT, "SpanRef" | "TextureRef" | "SamplerRef" | "ComparisonSamplerRef") => {
            has_fields(ty, &["slot", "tag"])
        }
        (_, name) => name == "DescriptorHandle",
    }
}

/// Tells the module's types from a user's of the same name.
fn has_fields(ty: Ty<'_>, names: &[&str]) -> bool {
    ty.fields().map(|field| field.name()).eq(names.iter().copied())
}

fn unsupported(ty: Ty<'_>, place: &str) -> Problem {
    if is_bool(ty) {
        format!(
            "{place} is a `bool`, which has no size in a span. Use a `uint` that is 0 or 1, or a `StructuredBuffer`"
        )
    } else {
        format!("{place} is a `{}`, which a span cannot hold. Use numbers, structs and references", ty.full_name())
    }
}

fn handle(ty: Ty<'_>, place: &str) -> Result<Type, Problem> {
    const SHADOW: u32 = 0x20;
    const ACCELERATION_STRUCTURE: u32 = 9;
    if ty.kind() == kind::SAMPLER {
        return Ok(Type::Sampler { comparison: ty.full_name().contains("Comparison") });
    }
    let (shape, access, texel) = ty.resource();
    // The low bits of a `SlangResourceShape` are the shape, 0x40 is "array" and 0x80 "multisampled".
    let dimension = match shape & !SHADOW {
        ACCELERATION_STRUCTURE => return Ok(Type::AccelerationStructure),
        0x01 => Some(ViewDimension::D1),
        0x02 => Some(ViewDimension::D2),
        0x42 => Some(ViewDimension::D2Array),
        0x82 => Some(ViewDimension::D2Multisampled),
        0x03 => Some(ViewDimension::D3),
        0x04 => Some(ViewDimension::Cube),
        0x44 => Some(ViewDimension::CubeArray),
        _ => None,
    };
    // The numbers are of `SlangResourceAccess`. Atomics are found in the code.
    let access = match access {
        1 => Some(TextureAccess::Sampled),
        2 | 6 if scalar(texel) == Some(Scalar::U64) => Some(TextureAccess::Atomic64),
        2 => Some(TextureAccess::ReadWrite),
        6 => Some(TextureAccess::WriteOnly),
        _ => None,
    };
    match (dimension, access) {
        (Some(dimension), Some(access)) => Ok(Type::Texture { dimension, sample: sample_type(texel), access }),
        _ => Err(format!(
            "{place} is the handle of a `{}`. Use `Span<T>` or `SpanMut<T>` for a buffer, and separate handles for a \
             sampler and a 1D, 2D, 2D array, multisampled, 3D, cube or cube array texture",
            ty.full_name()
        )),
    }
}

fn texture_ref(target: Ty<'_>, place: &str) -> Result<Type, Problem> {
    if target.kind() == kind::RESOURCE
        && let Type::Texture { dimension, sample, .. } = handle(target, place)?
    {
        return Ok(Type::TextureRef { dimension, sample });
    }
    Ok(Type::TextureRef { dimension: ViewDimension::D2, sample: sample_type(target) })
}

fn sample_type(texel: Ty<'_>) -> SampleType {
    scalar(texel).map_or(SampleType::Float, Scalar::sample_type)
}
