//! Turns keyword arguments into a shader's arguments.
//!
//! Plain numbers, and buffers of a kind that a field has taken before, are bound here with no help. Anything else goes
//! back to the package, which checks and converts it, or says what is wrong.

use std::sync::{Arc, Mutex};

use halcyte::DynArgs;
use halcyte::shader::reflect::{Scalar, Type};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyString, PyTuple};

use crate::buffer::{Span, Storage};
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::texture::{Sampler, Texture};
use crate::wait::lock_briefly;

/// How many kinds of buffer a field remembers.
const MOST_KINDS: usize = 16;

pub type Storages = Vec<Arc<Local<Storage>>>;

struct Slot {
    index: usize,
    path: Py<PyString>,
    /// The [kinds](Span::kind) that it has taken.
    kinds: Mutex<Vec<u64>>,
}

/// What a pipeline takes.
pub struct Signature {
    blank: DynArgs,
    slots: Vec<Slot>,
}

impl Signature {
    pub fn new(py: Python<'_>, blank: DynArgs) -> Self {
        let is_padding = |path: &str| path.rsplit('.').next().is_some_and(|name| name.starts_with("_padding"));
        let slots = blank.arguments().iter().enumerate().filter(|(_, argument)| !is_padding(&argument.path));
        let slots = slots.map(|(index, argument)| Slot {
            index,
            path: PyString::intern(py, &argument.path).unbind(),
            kinds: Mutex::default(),
        });
        Self { slots: slots.collect(), blank }
    }

    /// The struct that it takes, unless it takes nothing.
    pub fn describe<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyDict>>> {
        self.blank.layout().map(|ty| describe(py, ty)).transpose()
    }

    /// How many values it takes.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn has(&self, path: &str) -> bool {
        self.blank.arguments().iter().any(|argument| argument.path == path)
    }

    /// Binds the value of each path, and adds its buffers to `storages`. It ignores any other keys.
    ///
    /// `converted` values are bytes and this module's own objects. Of others it gives `None` unless it knows them all.
    pub fn bind(
        &self,
        fields: &Bound<'_, PyDict>,
        converted: bool,
        storages: &mut Storages,
    ) -> Result<Option<DynArgs>> {
        let (py, mut args) = (fields.py(), self.blank.clone());
        for slot in &self.slots {
            let argument = &self.blank.arguments()[slot.index];
            let Some(mut value) = fields.get_item(slot.path.bind(py))? else { return Ok(None) };
            if argument.ty.is_resource() && !converted {
                let Ok(handle) = value.getattr(intern!(py, "_handle")) else { return Ok(None) };
                value = handle;
            }
            let mut packed = [0; 32];
            let outcome = if !argument.ty.is_resource() {
                let bytes = match converted {
                    true => value.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes()),
                    false => pack(&argument.ty, &value, &mut packed),
                };
                let Some(bytes) = bytes else { return Ok(None) };
                args.set_bytes(slot.index, bytes)
            } else if let Ok(span) = value.cast_exact::<Span>() {
                if !slot.takes(span.get().kind, converted) {
                    return Ok(None);
                }
                storages.push(span.get().storage.clone());
                args.set_span(slot.index, span.get().resolve()?.untyped()?)
            } else if let Ok(texture) = value.cast_exact::<Texture>() {
                args.set_texture(slot.index, texture.get().0.ours()?)
            } else if let Ok(sampler) = value.cast_exact::<Sampler>() {
                args.set_sampler(slot.index, sampler.get().0)
            } else {
                return Ok(None);
            };
            match outcome {
                Ok(_) => {}
                Err(error) if converted => return Err(failure(format!("`{}`: {error}", argument.path))),
                Err(_) => return Ok(None),
            }
        }
        Ok(Some(args))
    }
}

impl Slot {
    fn takes(&self, kind: u64, is_checked: bool) -> bool {
        let mut kinds = lock_briefly(&self.kinds);
        let is_known = kinds.contains(&kind);
        if is_checked && !is_known && kind != 0 {
            kinds.truncate(MOST_KINDS - 1);
            kinds.insert(0, kind);
        }
        is_known || is_checked
    }
}

/// The bytes of a number, or of a tuple for a vector, if it is of a built-in type and fits.
fn pack<'a>(ty: &Type, value: &Bound<'_, PyAny>, out: &'a mut [u8; 32]) -> Option<&'a [u8]> {
    let out = out.get_mut(..ty.size() as usize)?;
    match *ty {
        Type::Scalar(scalar) => pack_number(scalar, value, out)?,
        Type::Vector(scalar, len) => {
            let numbers = value.cast_exact::<PyTuple>().ok().filter(|numbers| numbers.len() == len as usize)?;
            let places = out.chunks_exact_mut(scalar.size() as usize);
            numbers.iter().zip(places).try_for_each(|(number, out)| pack_number(scalar, &number, out))?;
        }
        _ => return None,
    }
    Some(out)
}

fn pack_number(scalar: Scalar, value: &Bound<'_, PyAny>, out: &mut [u8]) -> Option<()> {
    let integer = || value.cast_exact::<PyInt>().ok()?.extract::<i64>().ok();
    let float = || value.cast_exact::<PyFloat>().ok().map(|float| float.value()).or_else(|| Some(integer()? as f64));
    let bits = match scalar {
        Scalar::F32 => (float().filter(|float| float.abs() <= f32::MAX.into())? as f32).to_bits().into(),
        Scalar::F64 => float()?.to_bits(),
        Scalar::U32 => u32::try_from(integer()?).ok()?.into(),
        Scalar::I32 => i32::try_from(integer()?).ok()?.cast_unsigned().into(),
        Scalar::U64 => integer()?.try_into().ok()?,
        Scalar::I64 => integer()?.cast_unsigned(),
        Scalar::Bool => u64::from(value.cast_exact::<PyBool>().ok()?.is_true()),
        _ => return None,
    };
    out.copy_from_slice(&bits.to_le_bytes()[..out.len()]);
    Some(())
}

/// A type as the package's `_types.Type` takes it.
fn describe<'py>(py: Python<'py>, ty: &Type) -> PyResult<Bound<'py, PyDict>> {
    let described = PyDict::new(py);
    let around = |kind, inner: &Type| described.set_item("inner", describe(py, inner)?).map(|()| kind);
    let numbers = |kind, scalar, shape: &[u32]| {
        described.set_item("shape", PyTuple::new(py, shape)?)?;
        around(kind, &Type::Scalar(scalar))
    };
    let kind = match ty {
        Type::Scalar(_) => "scalar",
        &Type::Vector(scalar, len) => numbers("array", scalar, &[len])?,
        &Type::Matrix { scalar, rows, columns } => numbers("matrix", scalar, &[columns, rows])?,
        Type::Array(element, len) => {
            described.set_item("shape", (len,))?;
            around("array", element)?
        }
        Type::Padded(inner, _) => around("padded", inner)?,
        Type::Struct { fields, .. } => {
            let fields = fields.iter().map(|field| Ok((&field.name, field.offset, describe(py, &field.ty)?)));
            described.set_item("fields", fields.collect::<PyResult<Vec<_>>>()?)?;
            "struct"
        }
        Type::Span { element, writable } => {
            described.set_item("is_written", writable)?;
            around("span", element)?
        }
        Type::VertexBuffer { element, .. } => around("span", element)?,
        Type::Texture { dimension, access, .. } => {
            described.set_item("is_written", access.is_storage())?;
            described.set_item("dimension", crate::names::name(dimension))?;
            "texture"
        }
        Type::Sampler { .. } => "sampler",
        Type::SpanRef(_) => "span_ref",
        Type::TextureRef { .. } => "texture_ref",
        _ => "unsupported",
    };
    described.set_item("kind", kind)?;
    described.set_item("name", ty.to_string())?;
    described.set_item("size", ty.size())?;
    described.set_item("has_resources", ty.contains(Type::is_resource))?;
    Ok(described)
}
