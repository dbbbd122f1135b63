//! Arguments built from a shader's reflection, for kernels that are only known at run time.

use std::sync::Arc;

use halcyte_shader::reflect::{self, Type};

use super::binding::{Binder, bind_span};
use super::{as_bytes, check_view};
use crate::error::list;
use crate::{AnySampler, Args, Data, Error, Field, Result, TextureView, TopLevel, UntypedBuffer, UntypedSpan, error};

/// Arguments whose fields are set by name, and checked and tracked like any others. It keeps what it is given alive.
///
/// A path names a field, a field of a field, or an element: `lights[2].color`. Plain data starts as zero. Every span,
/// texture and sampler must be set.
///
/// ```
/// use halcyte::{Device, DynArgs};
///
/// let device = Device::new()?;
/// let shader = device.compile_shader("scale.slang", r#"
///     import halcyte;
///     struct Args { SpanMut<float> values; float factor; }
///     [shader("compute"), numthreads(64, 1, 1)]
///     void main(uint3 id: SV_DispatchThreadID, uniform Args args) { args.values[id.x] *= args.factor; }
/// "#)?;
/// let pipeline = device.compute_pipeline::<DynArgs>(&shader, "main")?;
/// let values = device.buffer_from(&[1.0f32, 2.0])?;
///
/// let mut args = pipeline.args();
/// args.set_span("values", values.span())?.set("factor", 3.0f32)?;
/// let mut encoder = device.encoder()?;
/// encoder.dispatch_threads(&pipeline, &args, [2, 1, 1])?;
/// encoder.submit()?;
/// assert_eq!(values.read()?, [3.0, 6.0]);
/// # Ok::<(), halcyte::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DynArgs {
    layout: Option<Arc<Type>>,
    bytes: Vec<u8>,
    /// Every field that is not plain data, in order of offset.
    bindings: Vec<Binding>,
}

#[derive(Clone, Debug)]
struct Binding {
    path: String,
    offset: usize,
    value: Option<Value>,
}

#[derive(Clone, Debug)]
enum Value {
    Span { buffer: UntypedBuffer, offset: u64, size: u64, element: u64, write: bool },
    Texture { view: TextureView, storage: bool },
    Sampler(AnySampler),
    TopLevel(TopLevel),
}

const SUBJECT: &str = "the arguments";

fn is_resource(ty: &Type) -> bool {
    matches!(ty, Type::Span { .. } | Type::Texture { .. } | Type::Sampler { .. } | Type::AccelerationStructure)
}

fn find_bindings(ty: &Type, path: String, offset: usize, bindings: &mut Vec<Binding>) {
    match ty {
        _ if is_resource(ty) => bindings.push(Binding { path, offset, value: None }),
        Type::Array(element, count) if element.contains(is_resource) => {
            for index in 0..*count as usize {
                find_bindings(element, format!("{path}[{index}]"), offset + index * element.size() as usize, bindings);
            }
        }
        _ => {
            let dot = if path.is_empty() { "" } else { "." };
            for field in ty.fields() {
                find_bindings(
                    &field.ty,
                    format!("{path}{dot}{}", field.name),
                    offset + field.offset as usize,
                    bindings,
                );
            }
        }
    }
}

/// The type and offset of the field at `path`.
fn locate<'a>(root: Option<&'a Type>, path: &str) -> Result<(&'a Type, usize)> {
    let missing = |has: String| {
        Error::from(error::Layout { subject: SUBJECT.into(), problem: format!("there is no `{path}`: {has}") })
    };
    let (mut ty, mut offset) = (root.ok_or_else(|| missing("the shader takes none".into()))?, 0);
    for step in path.split(['.', '[']) {
        (ty, offset) = if let Type::Array(element, count) = ty {
            let index =
                step.strip_suffix(']').and_then(|index| index.parse::<u32>().ok()).filter(|index| index < count);
            let index = index.ok_or_else(|| missing(format!("the array has {count} elements")))?;
            (&**element, offset + index as usize * element.size() as usize)
        } else {
            let names =
                || missing(format!("the fields of {ty} are: {}", list(ty.fields().iter().map(|field| &field.name))));
            let field = ty.fields().iter().find(|field| field.name == step).ok_or_else(names)?;
            (&field.ty, offset + field.offset as usize)
        };
    }
    Ok((ty, offset))
}

fn wrong_type(path: &str, ty: &Type, given: &str) -> Error {
    error::Layout { subject: SUBJECT.into(), problem: format!("`{path}` is a {ty}, and was given {given}") }.into()
}

impl DynArgs {
    pub(crate) fn new(layout: Option<Arc<Type>>) -> Self {
        let mut bindings = Vec::new();
        if let Some(layout) = &layout {
            find_bindings(layout, String::new(), 0, &mut bindings);
        }
        Self { bytes: vec![0; layout.as_ref().map_or(0, |layout| layout.size() as usize)], layout, bindings }
    }

    /// The shader's struct, unless it has none.
    pub fn layout(&self) -> Option<&Type> {
        self.layout.as_deref()
    }

    /// Sets plain data, whose type must match the field's.
    pub fn set<T: Data>(&mut self, path: &str, value: T) -> Result<&mut Self> {
        let (ty, _) = locate(self.layout(), path)?;
        reflect::check(&T::layout(), ty).map_err(|_| wrong_type(path, ty, &format!("a {}", T::layout())))?;
        self.set_bytes(path, as_bytes(&[value]))
    }

    /// Sets plain data from its bytes, which must be as many as the field has.
    pub fn set_bytes(&mut self, path: &str, bytes: &[u8]) -> Result<&mut Self> {
        let (ty, offset) = locate(self.layout(), path)?;
        if ty.contains(is_resource) || ty.size() as usize != bytes.len() {
            return Err(wrong_type(path, ty, &format!("{} bytes of plain data", bytes.len())));
        }
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(self)
    }

    /// Sets a `Span` or a `SpanMut`. The shader says which it is and what its elements are; the bytes must suit those
    /// as they would for [`UntypedSpan::typed`].
    pub fn set_span<'a>(&mut self, path: &str, span: impl Into<UntypedSpan<'a>>) -> Result<&mut Self> {
        let span = span.into();
        self.set_binding(path, |ty| {
            let Type::Span { element, writable } = ty else { return Err(wrong_type(path, ty, "a span")) };
            let element = element.size().max(1).into();
            span.check_elements(element)?;
            Ok(Value::Span {
                buffer: span.buffer.clone(),
                offset: span.offset,
                size: span.size,
                element,
                write: *writable,
            })
        })
    }

    /// Sets a texture. The shader says whether it is sampled or written.
    pub fn set_texture(&mut self, path: &str, view: &TextureView) -> Result<&mut Self> {
        self.set_binding(path, |ty| {
            let &Type::Texture { dimension, sample, storage } = ty else {
                return Err(wrong_type(path, ty, "a texture"));
            };
            check_view(view, dimension, sample, storage)?;
            Ok(Value::Texture { view: view.clone(), storage })
        })
    }

    /// Sets a sampler or a comparison sampler.
    pub fn set_sampler(&mut self, path: &str, sampler: impl Into<AnySampler>) -> Result<&mut Self> {
        let sampler = sampler.into();
        self.set_binding(path, |ty| match ty {
            Type::Sampler { comparison } if *comparison == sampler.comparison => Ok(Value::Sampler(sampler)),
            _ => Err(wrong_type(path, ty, if sampler.comparison { "a comparison sampler" } else { "a sampler" })),
        })
    }

    /// Sets an acceleration structure.
    pub fn set_top_level(&mut self, path: &str, top: &TopLevel) -> Result<&mut Self> {
        self.set_binding(path, |ty| match ty {
            Type::AccelerationStructure => Ok(Value::TopLevel(top.clone())),
            _ => Err(wrong_type(path, ty, "a top level")),
        })
    }

    fn set_binding(&mut self, path: &str, value: impl FnOnce(&Type) -> Result<Value>) -> Result<&mut Self> {
        let (ty, offset) = locate(self.layout(), path)?;
        let value = value(ty)?;
        let index = self.bindings.partition_point(|binding| binding.offset < offset);
        self.bindings[index].value = Some(value);
        Ok(self)
    }
}

// SAFETY: each setter checks its value against the layout, and `size` checks the layout against the pipeline's.
unsafe impl Args for DynArgs {
    type Static = Self;

    fn fixed_layout() -> Option<Option<Type>> {
        None
    }

    #[inline]
    fn size(&self, shader: Option<&Arc<Type>>) -> Result<usize> {
        // Equal `Arc`s compare by address first, so arguments from this very pipeline cost nothing.
        if self.layout.as_ref() == shader {
            return Ok(self.bytes.len());
        }
        let problem = "they were made for a pipeline with another struct: get them from this one's `args`".into();
        Err(error::Layout { subject: SUBJECT.into(), problem }.into())
    }

    fn encode<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        out.copy_from_slice(&self.bytes);
        for Binding { path, offset, value } in &self.bindings {
            let out = &mut out[*offset..];
            match value {
                &Some(Value::Span { ref buffer, offset, size, element, write }) => {
                    bind_span(&UntypedSpan { buffer, offset, size }, element, write, out, binder)?;
                }
                Some(Value::Texture { view, storage }) => {
                    out[..8].copy_from_slice(&binder.texture(view, *storage)?.to_le_bytes());
                }
                Some(Value::Sampler(sampler)) => sampler.bind(&mut out[..8], binder)?,
                Some(Value::TopLevel(top)) => top.bind(&mut out[..8], binder)?,
                None => return Err(Error::invalid(SUBJECT, format!("`{path}` has not been set"))),
            }
        }
        Ok(())
    }
}
