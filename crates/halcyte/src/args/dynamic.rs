//! Arguments built from a shader's reflection, for kernels that are only known at run time.

use std::any::TypeId;
use std::sync::Arc;

use halcyte_shader::reflect::{self, ArgsLayout, Argument, Type};

use super::binding::{Binder, bind_span};
use super::{as_bytes, check_view};
use crate::error::list;
use crate::{AnySampler, Args, Data, Error, Result, TextureView, UntypedBuffer, UntypedSpan, error};

/// Arguments that are set at run time, and checked and tracked like any others. It keeps what it is given alive.
///
/// Each setter takes a [path or an index](ArgKey). By index it parses nothing and allocates nothing once warm. Plain
/// data starts as zero. Every span, texture and sampler must be set, and stays set from one command to the next.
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
/// args.set_span("values", values.span())?;
/// let (factor, mut encoder) = (args.index_of("factor")?, device.encoder()?);
/// for value in [2.0f32, 3.0] {
///     encoder.dispatch_threads(&pipeline, args.set(factor, value)?, [2, 1, 1])?;
/// }
/// encoder.submit()?;
/// assert_eq!(values.read()?, [6.0, 12.0]);
/// # Ok::<(), halcyte::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias("BindGroup", "DescriptorSet", "ShaderCursor"))]
pub struct DynArgs {
    pub(super) layout: Option<Arc<ArgsLayout>>,
    bytes: Vec<u8>,
    /// One for each argument of the layout.
    values: Vec<Value>,
}

#[derive(Clone, Debug)]
enum Value {
    /// Plain data, with the Rust type that was last found to match it.
    Data(Option<TypeId>),
    Unset,
    Span {
        buffer: UntypedBuffer,
        offset: u64,
        size: u64,
        element: u64,
        write: bool,
    },
    Texture {
        view: TextureView,
        storage: bool,
    },
    Sampler(AnySampler),
    AccelerationStructure {
        memory: UntypedBuffer,
        handle: u64,
    },
}

/// Names one of [`DynArgs`]: a `usize` from [`DynArgs::index_of`], or a path such as `"lights[2].color"`.
///
/// A path may also lead into plain data, whose parts have no index.
pub trait ArgKey: sealed::Sealed {}

impl ArgKey for usize {}
impl<T: AsRef<str> + ?Sized> ArgKey for &T {}

mod sealed {
    pub enum Key<'a> {
        Index(usize),
        Path(&'a str),
    }

    pub trait Sealed {
        fn key(&self) -> Key<'_>;
    }

    impl Sealed for usize {
        #[inline]
        fn key(&self) -> Key<'_> {
            Key::Index(*self)
        }
    }

    impl<T: AsRef<str> + ?Sized> Sealed for &T {
        fn key(&self) -> Key<'_> {
            Key::Path((**self).as_ref())
        }
    }
}
use sealed::Key;

/// A type of plain data, and how to get its layout.
type RustType = (TypeId, fn() -> Type);

pub(super) const SUBJECT: &str = "the arguments";

pub(super) fn layout_error(problem: String) -> Error {
    error::Layout { subject: SUBJECT.into(), problem }.into()
}

fn arguments(layout: Option<&ArgsLayout>) -> &[Argument] {
    layout.map_or(&[], ArgsLayout::arguments)
}

/// What a key names.
struct Target<'a> {
    path: &'a str,
    ty: &'a Type,
    offset: usize,
    /// Its index, if it is exactly one argument.
    index: Option<usize>,
}

impl<'a> Target<'a> {
    #[inline]
    fn find(layout: Option<&'a ArgsLayout>, key: Key<'a>) -> Result<Self> {
        match key {
            Key::Path(path) => Self::at_path(layout, path),
            Key::Index(index) => match arguments(layout).get(index) {
                Some(Argument { path, offset, ty, .. }) => {
                    Ok(Self { path, ty, offset: *offset as usize, index: Some(index) })
                }
                None => Err(layout_error(format!("there is no index {index}: there are {}", arguments(layout).len()))),
            },
        }
    }

    fn at_path(layout: Option<&'a ArgsLayout>, path: &'a str) -> Result<Self> {
        let missing = |has: String| layout_error(format!("there is no `{path}`: {has}"));
        let layout = layout.ok_or_else(|| missing("the shader takes none".into()))?;
        let (mut ty, mut offset) = (layout.ty(), 0);
        for step in path.split(['.', '[']) {
            (ty, offset) = if let Type::Array(element, count) = ty {
                let index = step.strip_suffix(']').and_then(|index| index.parse::<u32>().ok());
                let index = index.filter(|index| index < count);
                let index = index.ok_or_else(|| missing(format!("the array has {count} elements")))?;
                (&**element, offset + index * element.size())
            } else {
                let names = || list(ty.fields().iter().map(|field| &field.name));
                let field = ty.fields().iter().find(|field| field.name == step);
                let field = field.ok_or_else(|| missing(format!("the fields of {ty} are: {}", names())))?;
                (&field.ty, offset + field.offset)
            };
        }
        let index = layout.arguments().binary_search_by_key(&offset, |argument| argument.offset).ok();
        let index = index.filter(|&index| layout.arguments()[index].ty == *ty);
        Ok(Self { path, ty, offset: offset as usize, index })
    }

    #[cold]
    fn wrong_type(&self, given: &str) -> Error {
        layout_error(format!("`{}` is a {}, and was given {given}", self.path, self.ty))
    }
}

impl DynArgs {
    pub(crate) fn new(layout: Option<Arc<ArgsLayout>>) -> Self {
        let initial = |argument: &Argument| if argument.ty.is_resource() { Value::Unset } else { Value::Data(None) };
        let values = arguments(layout.as_deref()).iter().map(initial).collect();
        Self { bytes: vec![0; layout.as_ref().map_or(0, |layout| layout.ty().size() as usize)], layout, values }
    }

    /// The shader's struct, unless it has none.
    pub fn layout(&self) -> Option<&Type> {
        self.layout.as_deref().map(ArgsLayout::ty)
    }

    /// The path and type of each argument, by its index.
    pub fn arguments(&self) -> &[Argument] {
        arguments(self.layout.as_deref())
    }

    /// The index of the argument at a path. It holds for all arguments with this layout.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`] if there is nothing at the path, or it is not one of [`arguments`](Self::arguments).
    pub fn index_of(&self, path: &str) -> Result<usize> {
        Target::at_path(self.layout.as_deref(), path)?.index.ok_or_else(|| {
            let paths = list(self.arguments().iter().map(|argument| &argument.path));
            layout_error(format!("`{path}` has no index of its own. These have: {paths}"))
        })
    }

    /// Sets plain data. A `bool` is set as a `u32`.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`], here and from every other setter, if there is no such argument or it has another type.
    #[inline]
    pub fn set<T: Data>(&mut self, key: impl ArgKey, value: T) -> Result<&mut Self> {
        self.set_data(key.key(), as_bytes(&[value]), Some((TypeId::of::<T>(), T::layout)))
    }

    /// Sets plain data from its bytes, which must be as many as the argument has.
    #[inline]
    pub fn set_bytes(&mut self, key: impl ArgKey, bytes: &[u8]) -> Result<&mut Self> {
        self.set_data(key.key(), bytes, None)
    }

    fn set_data(&mut self, key: Key<'_>, bytes: &[u8], rust: Option<RustType>) -> Result<&mut Self> {
        let target = Target::find(self.layout.as_deref(), key)?;
        let mut unchecked = None;
        let checked = match target.index.map(|index| &mut self.values[index]) {
            Some(Value::Data(checked)) => checked,
            _ => &mut unchecked,
        };
        match rust {
            Some((id, _)) if *checked == Some(id) => {}
            Some((id, layout)) => {
                reflect::check(&layout(), target.ty).map_err(|_| target.wrong_type(&format!("a {}", layout())))?;
                *checked = Some(id);
            }
            None if !target.ty.contains(Type::is_resource) && target.ty.size() as usize == bytes.len() => {}
            None => return Err(target.wrong_type(&format!("{} bytes of plain data", bytes.len()))),
        }
        self.bytes[target.offset..][..bytes.len()].copy_from_slice(bytes);
        Ok(self)
    }

    /// Sets a `Span`, a `SpanMut` or a vertex buffer. The shader says which it is, and what its elements are.
    ///
    /// # Errors
    ///
    /// Also [`Error::Invalid`] if the bytes do not suit those elements, as for [`UntypedSpan::typed`].
    #[inline]
    pub fn set_span<'a>(&mut self, key: impl ArgKey, span: impl Into<UntypedSpan<'a>>) -> Result<&mut Self> {
        let span @ UntypedSpan { buffer, offset, size } = span.into();
        self.set_resource(key.key(), |target| {
            let (element, write) = match target.ty {
                Type::Span { element, writable } => (element, *writable),
                Type::VertexBuffer { element, .. } => (element, false),
                _ => return Err(target.wrong_type("a span")),
            };
            let element = element.size().max(1).into();
            span.check_elements(element)?;
            Ok(Value::Span { buffer: buffer.clone(), offset, size, element, write })
        })
    }

    /// Sets a texture. The shader says whether it is sampled or written.
    ///
    /// # Errors
    ///
    /// Also [`Error::WrongTextureType`] or [`Error::WrongUsage`] if the view does not suit the shader.
    #[inline]
    pub fn set_texture(&mut self, key: impl ArgKey, view: &TextureView) -> Result<&mut Self> {
        self.set_resource(key.key(), |target| {
            let &Type::Texture { dimension, sample, access } = target.ty else {
                return Err(target.wrong_type("a texture"));
            };
            check_view(view, dimension, sample, access)?;
            Ok(Value::Texture { view: view.clone(), storage: access.is_storage() })
        })
    }

    /// Sets a sampler or a comparison sampler.
    #[inline]
    pub fn set_sampler(&mut self, key: impl ArgKey, sampler: impl Into<AnySampler>) -> Result<&mut Self> {
        let sampler = sampler.into();
        self.set_resource(key.key(), |target| match target.ty {
            Type::Sampler { comparison } if *comparison == sampler.desc.compare.is_some() => {
                Ok(Value::Sampler(sampler))
            }
            _ => Err(target.wrong_type(if sampler.desc.compare.is_some() {
                "a comparison sampler"
            } else {
                "a sampler"
            })),
        })
    }

    /// `memory` is what a shader reads through `handle`, and keeps that valid.
    pub(crate) fn set_acceleration_structure(
        &mut self,
        key: impl ArgKey,
        memory: UntypedBuffer,
        handle: u64,
    ) -> Result<&mut Self> {
        self.set_resource(key.key(), |target| match target.ty {
            Type::AccelerationStructure => Ok(Value::AccelerationStructure { memory, handle }),
            _ => Err(target.wrong_type("an acceleration structure")),
        })
    }

    #[inline]
    fn set_resource(&mut self, key: Key<'_>, value: impl FnOnce(&Target<'_>) -> Result<Value>) -> Result<&mut Self> {
        let target = Target::find(self.layout.as_deref(), key)?;
        let value = value(&target)?;
        self.values[target.index.expect("each resource is an argument")] = value;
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
    fn size(&self, shader: Option<&Arc<ArgsLayout>>) -> Result<usize> {
        let is_own = self.layout.as_ref().map(Arc::as_ptr) == shader.map(Arc::as_ptr);
        if is_own || self.layout() == shader.map(|layout| layout.ty()) {
            return Ok(self.bytes.len());
        }
        Err(layout_error("they were made for a pipeline with another struct: get them from this one's `args`".into()))
    }

    fn encode<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        out.copy_from_slice(&self.bytes);
        for (argument, value) in self.arguments().iter().zip(&self.values) {
            let out = &mut out[argument.offset as usize..];
            match value {
                Value::Data(_) => {}
                Value::Unset => return Err(Error::invalid(SUBJECT, format!("`{}` has not been set", argument.path))),
                &Value::Span { ref buffer, offset, size, element, write } => {
                    bind_span(&UntypedSpan { buffer, offset, size }, element, write, out, binder)?;
                }
                Value::Texture { view, storage } => {
                    out[..8].copy_from_slice(&binder.texture(view, *storage)?.to_le_bytes())
                }
                Value::Sampler(sampler) => out[..8].copy_from_slice(&binder.sampler(sampler)?.to_le_bytes()),
                Value::AccelerationStructure { memory, handle } => {
                    binder.span(&memory.span(), false)?;
                    out[..8].copy_from_slice(&handle.to_le_bytes());
                }
            }
        }
        Ok(())
    }
}
