//! Arguments that arrive as the bytes of another language's struct, with that language's handles in place of resources.

use std::sync::Arc;

use halcyte_shader::reflect::{ArgsLayout, Argument, TextureAccess, Type};

use super::binding::{Binder, bind_span};
use super::check_view;
use super::dynamic::{SUBJECT, layout_error};
use crate::device::lifetimes::TrackerIndex;
use crate::hal::abi;
use crate::{AnySampler, Args, DynArgs, Error, Result, SampleType, TextureUsage, TextureView, UntypedSpan};
use crate::{ViewDimension, error};

/// Looks up the handles in [`RawArgs`]. Each method gives `None` if the field holds no live handle of its kind.
///
/// # Safety
///
/// Each [`PlainTexture`] that it gives was made from a view that stays alive until the command has been recorded.
/// Until then it gives the same answer for a field each time.
pub unsafe trait Resolver {
    /// The span that a span's or a vertex buffer's field stands for.
    fn span(&self, field: [u8; 16]) -> Option<Result<UntypedSpan<'_>>>;

    /// The view that a texture's field stands for.
    fn texture(&self, field: [u8; 8]) -> Option<&TextureView>;

    /// What was copied from that view. It is asked for first, and may always be `None`.
    fn plain_texture(&self, field: [u8; 8]) -> Option<&PlainTexture>;

    /// The sampler that a sampler's field stands for.
    fn sampler(&self, field: [u8; 8]) -> Option<&AnySampler>;
}

/// All that a draw needs of a view that nothing can write, in 16 bytes. It keeps nothing alive.
///
/// With these side by side in a table, draws of many materials do not wait for each view to reach the cache.
#[derive(Clone, Copy, Debug)]
pub struct PlainTexture {
    handle: u64,
    key: u32,
    index: TrackerIndex,
    /// That of the view, or 0, which no field has.
    kind: u8,
}

impl PlainTexture {
    /// One that no field takes. It is all zeros.
    // SAFETY: each field is a number.
    pub const NONE: Self = unsafe { std::mem::zeroed() };

    /// That of a view, or [`NONE`](Self::NONE) if its uses need more checks.
    pub fn new(view: &TextureView) -> Self {
        let key = u32::try_from(view.key).ok().filter(|_| !view.writable && view.usage.contains(TextureUsage::SAMPLED));
        key.map_or(Self::NONE, |key| Self { handle: view.raw.sampled, key, index: view.index, kind: view.kind })
    }
}

/// Which resources a struct has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResourceKinds {
    /// It is plain data.
    None,
    /// Its one resource is a texture that is sampled.
    OneTexture,
    /// It has several such textures, and no other resource.
    Textures,
    /// It has a span, a sampler or a storage texture.
    Any,
}

/// Where a pipeline's struct has its resources. It is worked out once, and then makes [`RawArgs`] from bytes.
#[derive(Clone, Debug)]
pub struct RawLayout {
    layout: Option<Arc<ArgsLayout>>,
    size: usize,
    resources: Box<[Resource]>,
    kinds: ResourceKinds,
    /// The serial of a render pipeline whose draws carry these very bytes, or one that nothing has.
    pub(crate) inline_for: u64,
}

#[derive(Clone, Copy, Debug)]
struct Resource {
    /// All of its field lies inside the struct.
    offset: u32,
    /// The kind of the views that it samples, or one that none has.
    plain_kind: u8,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Texture { dimension: ViewDimension, sample: SampleType, access: TextureAccess },
    Span { write: bool, element: u32 },
    Sampler { comparison: bool },
}

impl Resource {
    fn new(Argument { path, offset, ty, .. }: &Argument, size: u32) -> Result<Self> {
        assert!(u64::from(*offset) + u64::from(ty.size()) <= size.into(), "a field lies in its struct");
        let kind = match *ty {
            Type::Texture { dimension, sample, access } => Kind::Texture { dimension, sample, access },
            Type::Span { ref element, writable } => Kind::Span { write: writable, element: element.size().max(1) },
            Type::VertexBuffer { ref element, .. } => Kind::Span { write: false, element: element.size().max(1) },
            Type::Sampler { comparison } => Kind::Sampler { comparison },
            _ => {
                let supported = "plain data, spans, vertex buffers, textures and samplers";
                return Err(Error::unsupported(SUBJECT, format!("`{path}`, which is a {ty},"), supported));
            }
        };
        let plain_kind = match kind {
            Kind::Texture { dimension, sample, access: TextureAccess::Sampled } => abi::texture_kind(dimension, sample),
            _ => u8::MAX,
        };
        Ok(Self { offset: *offset, plain_kind, kind })
    }
}

impl RawLayout {
    /// The layout of the pipeline that these arguments came from.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] if it has an acceleration structure.
    pub fn new(args: &DynArgs) -> Result<Self> {
        let resources = args.arguments().iter().filter(|argument| argument.ty.contains(Type::is_resource));
        let size = args.layout().map_or(0, Type::size);
        let resources: Box<[_]> = resources.map(|argument| Resource::new(argument, size)).collect::<Result<_>>()?;
        let kinds = match resources.iter().map(|resource| resource.plain_kind).max() {
            None => ResourceKinds::None,
            Some(u8::MAX) => ResourceKinds::Any,
            Some(_) if resources.len() == 1 => ResourceKinds::OneTexture,
            Some(_) => ResourceKinds::Textures,
        };
        Ok(Self { layout: args.layout.clone(), size: size as usize, resources, kinds, inline_for: u64::MAX })
    }

    /// Says that the pipeline with this serial takes the struct as it is, among a command's inline bytes.
    pub(crate) fn inline_in(self, serial: u64) -> Self {
        Self { inline_for: serial, ..self }
    }

    /// The size of the struct in bytes.
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.size
    }

    /// Which resources the struct has.
    #[inline(always)]
    pub fn kinds(&self) -> ResourceKinds {
        self.kinds
    }

    /// The arguments that `bytes` hold. The command that takes them looks up their handles, and checks what it finds.
    ///
    /// # Errors
    ///
    /// [`Error::Layout`] unless there are [`size`](Self::size) bytes.
    #[inline(always)]
    pub fn args<'a, R: Resolver>(&'a self, bytes: &'a [u8], resolver: R) -> Result<RawArgs<'a, R>> {
        if bytes.len() != self.size {
            return Err(self.wrong_size(bytes.len()));
        }
        Ok(RawArgs { layout: self, kinds: self.kinds, bytes, resolver })
    }

    #[cold]
    fn wrong_size(&self, size: usize) -> Error {
        let fields = self.layout.iter().flat_map(|layout| layout.ty().fields());
        let fields = error::list(fields.map(|field| format!("{} {} at byte {}", field.ty, field.name, field.offset)));
        layout_error(format!("they have {size} bytes, and the shader's have {}: {fields}", self.size))
    }

    fn path(&self, offset: u32) -> &str {
        let mut arguments = self.layout.iter().flat_map(|layout| layout.arguments());
        arguments.rfind(|argument| argument.offset == offset).map_or("", |argument| &argument.path)
    }

    #[cold]
    fn no_handle(&self, resource: &Resource, kind: &'static str) -> Error {
        error::InvalidHandle { subject: SUBJECT.into(), path: self.path(resource.offset).into(), kind }.into()
    }

    #[cold]
    fn wrong_sampler(&self, resource: &Resource, comparison: bool) -> Error {
        let wanted = if comparison { "with" } else { "without" };
        layout_error(format!("`{}` takes a sampler {wanted} a comparison", self.path(resource.offset)))
    }

    #[inline(never)]
    fn check_same(&self, shader: Option<&Arc<ArgsLayout>>) -> Result<()> {
        if self.layout.as_deref().map(ArgsLayout::ty) == shader.map(|layout| layout.ty()) {
            return Ok(());
        }
        Err(layout_error("their layout is that of a pipeline with another struct".into()))
    }
}

/// Arguments that borrow the bytes of a struct with the shader's layout, as a C program has one. From [`RawLayout::args`].
///
/// Any command on a pipeline of [`DynArgs`] takes them, with the same checks. They copy and keep nothing, so they suit
/// arguments that change with each draw.
#[derive(Debug)]
pub struct RawArgs<'a, R> {
    pub(crate) layout: &'a RawLayout,
    pub(crate) kinds: ResourceKinds,
    pub(crate) bytes: &'a [u8],
    resolver: R,
}

impl<R: Resolver> RawArgs<'_, R> {
    #[inline(always)]
    fn resources(&self) -> &[Resource] {
        // A caller that knows the kinds then has no loop.
        match self.kinds {
            ResourceKinds::None => &[],
            // SAFETY: there is one.
            ResourceKinds::OneTexture => unsafe { self.layout.resources.get_unchecked(..1) },
            _ => &self.layout.resources,
        }
    }

    /// A field of the struct, and the same of `out`.
    ///
    /// # Safety
    ///
    /// `out` has the struct's size, and the resource is one of its own that has `N` bytes.
    #[inline(always)]
    unsafe fn field<'o, const N: usize>(&self, resource: &Resource, out: &'o mut [u8]) -> ([u8; N], &'o mut [u8; N]) {
        let start = resource.offset as usize;
        // SAFETY: the field lies inside both.
        unsafe { (*self.bytes.as_ptr().add(start).cast(), &mut *out.as_mut_ptr().add(start).cast()) }
    }

    /// Writes a texture's handle, and says so, if that needs no further check.
    #[inline(always)]
    fn bind_plain(&self, resource: &Resource, (field, out): ([u8; 8], &mut [u8; 8]), binder: &impl Binder) -> bool {
        let plain = self.resolver.plain_texture(field).filter(|plain| plain.kind == resource.plain_kind);
        let plain = plain.filter(|plain| binder.plain_texture(plain.key.into(), plain.index));
        plain.map(|plain| *out = plain.handle.to_le_bytes()).is_some()
    }

    /// Does what `encode` does, and says so, if each resource is such a texture.
    #[inline(always)]
    pub(crate) fn encode_plain(&self, out: &mut [u8], binder: &impl Binder) -> bool {
        out.copy_from_slice(self.bytes);
        for resource in self.resources() {
            // SAFETY: the copy has checked the size, and each resource has at least 8 bytes.
            if !self.bind_plain(resource, unsafe { self.field(resource, out) }, binder) {
                return false;
            }
        }
        true
    }
}

// SAFETY: `size` checks the layout against the pipeline's, and `encode` replaces each resource's bytes by those of a
// resource that it has checked against that layout.
unsafe impl<R: Resolver> Args for RawArgs<'_, R> {
    type Static = DynArgs;

    fn fixed_layout() -> Option<Option<Type>> {
        None
    }

    #[inline(always)]
    fn size(&self, shader: Option<&Arc<ArgsLayout>>) -> Result<usize> {
        if self.layout.layout.as_ref().map(Arc::as_ptr) != shader.map(Arc::as_ptr) {
            self.layout.check_same(shader)?;
        }
        Ok(self.bytes.len())
    }

    #[inline(always)]
    fn encode<B: Binder>(&self, out: &mut [u8], binder: &mut B) -> Result<()> {
        let Self { layout, resolver, .. } = self;
        out.copy_from_slice(self.bytes);
        for resource in self.resources() {
            // SAFETY: the copy has checked the size, and each resource has at least 8 bytes.
            let (field, handle) = unsafe { self.field(resource, out) };
            match resource.kind {
                Kind::Texture { .. } if self.bind_plain(resource, (field, handle), binder) => {}
                Kind::Texture { dimension, sample, access } => {
                    let view = resolver.texture(field).ok_or_else(|| layout.no_handle(resource, "texture"))?;
                    check_view(view, dimension, sample, access)?;
                    *handle = binder.texture(view, access.is_storage())?.to_le_bytes();
                }
                Kind::Sampler { comparison } => {
                    let sampler = resolver.sampler(field).ok_or_else(|| layout.no_handle(resource, "sampler"))?;
                    if sampler.desc.compare.is_some() != comparison {
                        return Err(layout.wrong_sampler(resource, comparison));
                    }
                    *handle = binder.sampler(sampler)?.to_le_bytes();
                }
                Kind::Span { write, element } => {
                    // SAFETY: as above, and a span has 16.
                    let (field, out) = unsafe { self.field(resource, out) };
                    let span = resolver.span(field).ok_or_else(|| layout.no_handle(resource, "buffer"))??;
                    span.check_elements(element.into())?;
                    bind_span(&span, element.into(), write, out, binder)?;
                }
            }
        }
        Ok(())
    }
}
