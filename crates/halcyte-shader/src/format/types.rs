//! Types as bytes.

use super::{MAX_ARGS_SIZE, MAX_DEPTH, MAX_TYPES, Reader, Writer, invalid};
use crate::Result;
use crate::reflect::{Field, Location, SampleType, Scalar, TextureAccess, Type, ViewDimension};

// A stored value is a place in one of these tables, so they only grow at the end.
pub(super) const SCALARS: [Scalar; 13] = {
    use Scalar::*;
    [U8, I8, U16, I16, F16, U32, I32, F32, U64, I64, F64, Bool, Bf16]
};
const DIMENSIONS: [ViewDimension; 7] = {
    use ViewDimension::*;
    [D1, D2, D2Array, D2Multisampled, D3, Cube, CubeArray]
};
const ACCESSES: [TextureAccess; 5] = {
    use TextureAccess::*;
    [Sampled, ReadWrite, WriteOnly, Atomic, Atomic64]
};
const SAMPLES: [SampleType; 3] = [SampleType::Float, SampleType::Uint, SampleType::Sint];

pub(super) fn write(out: &mut Writer, ty: &Type) {
    let mut numbers = |tag, scalar: &Scalar, lengths: &[u32]| {
        out.u32(tag);
        out.choice(&SCALARS, *scalar);
        lengths.iter().for_each(|&len| out.u32(len));
    };
    match ty {
        Type::Scalar(scalar) => numbers(0, scalar, &[]),
        Type::Vector(scalar, len) => numbers(1, scalar, &[*len]),
        Type::Matrix { scalar, rows, columns } => numbers(2, scalar, &[*rows, *columns]),
        Type::PaddedMatrix { scalar, rows, columns, stride } => numbers(14, scalar, &[*rows, *columns, *stride]),
        Type::Array(element, len) => {
            out.u32(3);
            write(out, element);
            out.u32(*len);
        }
        Type::Struct { name, fields } => {
            out.u32(4);
            out.string(name);
            out.list(fields, |out, field| {
                out.string(&field.name);
                write(out, &field.ty);
                out.u32(field.offset);
                out.option(field.location.as_ref(), |out, location| {
                    out.string(&location.file);
                    out.u32(location.line);
                });
            });
        }
        Type::Span { element, writable } => {
            out.u32(5);
            write(out, element);
            out.bool(*writable);
        }
        Type::SpanRef(element) => {
            out.u32(6);
            write(out, element);
        }
        Type::Texture { dimension, sample, access } => {
            write_texture(out, 7, *dimension, *sample);
            out.choice(&ACCESSES, *access);
        }
        Type::TextureRef { dimension, sample } => write_texture(out, 8, *dimension, *sample),
        Type::Sampler { comparison } => {
            out.u32(9);
            out.bool(*comparison);
        }
        Type::AccelerationStructure => out.u32(10),
        Type::Pointer => out.u32(11),
        Type::Enclosing => out.u32(12),
        Type::Padded(inner, size) => {
            out.u32(13);
            write(out, inner);
            out.u32(*size);
        }
        Type::SamplerRef { comparison } => {
            out.u32(15);
            out.bool(*comparison);
        }
        // No reader takes this, since no shader has one.
        Type::VertexBuffer { .. } => out.u32(u32::MAX),
    }
}

fn write_texture(out: &mut Writer, tag: u32, dimension: ViewDimension, sample: SampleType) {
    out.u32(tag);
    out.choice(&DIMENSIONS, dimension);
    out.choice(&SAMPLES, sample);
}

pub(super) fn read(input: &mut Reader<'_>) -> Result<Type> {
    Ok(read_nested(input, 1, &mut 0, false)?.0)
}

pub(super) fn read_args(input: &mut Reader<'_>) -> Result<Type> {
    match read_nested(input, 1, &mut 0, false)? {
        (args @ Type::Struct { .. }, ..=MAX_ARGS_SIZE) => Ok(args),
        _ => Err(invalid(format!("an `Args` in it is not a struct of at most {} MiB", MAX_ARGS_SIZE >> 20))),
    }
}

/// The length of a vector, or of a matrix's side.
fn side(input: &mut Reader<'_>) -> Result<u32> {
    input.u32().and_then(|len| if len <= 4 { Ok(len) } else { Err(invalid("a vector in it has over 4 numbers")) })
}

/// A type that a shader could have, and its size. Asking the type would take time for each level above it.
fn read_nested(input: &mut Reader<'_>, depth: u32, count: &mut u32, in_ref: bool) -> Result<(Type, u32)> {
    *count += 1;
    if depth > MAX_DEPTH || *count > MAX_TYPES {
        return Err(invalid(format!("a type in it has more than {MAX_DEPTH} levels or {MAX_TYPES} parts")));
    }
    let mut inner = |input: &mut Reader<'_>, in_ref| read_nested(input, depth + 1, count, in_ref);
    let mut size = None;
    let ty = match input.u32()? {
        0 => Type::Scalar(input.choice(&SCALARS)?),
        1 => Type::Vector(input.choice(&SCALARS)?, side(input)?),
        2 => Type::Matrix { scalar: input.choice(&SCALARS)?, rows: side(input)?, columns: side(input)? },
        3 => {
            let ((element, each), len) = (inner(input, false)?, input.u32()?);
            size = Some(each.saturating_mul(len));
            Type::Array(Box::new(element), len)
        }
        4 => {
            let name = input.string()?;
            let mut end = 0_u32;
            let fields = input.list(|input| {
                let (name, (ty, size)) = (input.string()?, inner(input, false)?);
                // In version 1 each field starts where the last one ends.
                let offset = input.since(2, Reader::u32)?.unwrap_or(end);
                let location = input.option(|input| Ok(Location { file: input.string()?, line: input.u32()? }))?;
                end = offset.saturating_add(size);
                Ok(Field { name, offset, ty, location })
            })?;
            Type::Struct { name, fields }
        }
        5 => Type::Span { element: Box::new(inner(input, false)?.0), writable: input.bool()? },
        6 => Type::SpanRef(Box::new(inner(input, true)?.0)),
        7 => Type::Texture {
            dimension: input.choice(&DIMENSIONS)?,
            sample: input.choice(&SAMPLES)?,
            access: input.choice(&ACCESSES)?,
        },
        8 => Type::TextureRef { dimension: input.choice(&DIMENSIONS)?, sample: input.choice(&SAMPLES)? },
        9 => Type::Sampler { comparison: input.bool()? },
        10 => Type::AccelerationStructure,
        11 => Type::Pointer,
        13 => match (inner(input, false)?, input.u32()?) {
            ((inner, least), size) if least <= size => Type::Padded(Box::new(inner), size),
            _ => return Err(invalid("a type in it is larger than its stride")),
        },
        14 => match (input.choice(&SCALARS)?, side(input)?, side(input)?, input.u32()?) {
            (scalar, rows @ 1.., columns, stride) if rows * scalar.size() <= stride => {
                Type::PaddedMatrix { scalar, rows, columns, stride }
            }
            _ => return Err(invalid("a matrix in it has columns that are empty or overlap")),
        },
        15 => Type::SamplerRef { comparison: input.bool()? },
        12 if in_ref => return Ok((Type::Enclosing, 0)),
        _ => return Err(invalid("it holds a type that this version does not know")),
    };
    match size.unwrap_or_else(|| ty.size()) {
        0 | u32::MAX => Err(invalid("a type in it is empty, or is 4 GiB or more")),
        size => Ok((ty, size)),
    }
}
