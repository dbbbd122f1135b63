//! Textures: creating them, and the host's reads and writes.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use super::view::Views;
use super::{Home, Resource, Tracked, transfer};
use crate::args::{as_bytes, check_view, element_size, fill_vec};
use crate::device::reclaim::Native;
use crate::encoder::Mode;
use crate::hal::{self, abi};
use crate::{
    Aspect, Channel, Data, Device, Encoder, Error, Format, Queue, Result, Shape, TextureDesc, TextureRef,
    TextureRegion, TextureUsage, TextureView, ViewDesc, lock,
};

pub(crate) struct TextureInner {
    pub resource: Resource,
    pub id: hal::TextureId,
    pub desc: TextureDesc<'static>,
    pub view_formats: Box<[Format]>,
    /// What the backend was asked for, which may be more than the user may do.
    pub native_usage: TextureUsage,
    pub copyable: bool,
    pub reference: Option<[u32; 2]>,
    pub views: Views,
    /// What must outlive the texture: its surface.
    pub parent: Option<Arc<dyn Any + Send + Sync>>,
}

impl TextureInner {
    pub fn new(resource: Resource, id: hal::TextureId, desc: &TextureDesc<'_>, native_usage: TextureUsage) -> Self {
        Self {
            resource,
            id,
            desc: TextureDesc { label: "", view_formats: &[], ..*desc },
            view_formats: desc.view_formats.into(),
            native_usage,
            copyable: desc.samples == 1 && !desc.transient,
            reference: None,
            views: Views::default(),
            parent: None,
        }
    }
}

impl Tracked for TextureInner {
    fn resource(&self) -> &Resource {
        &self.resource
    }
}

impl Drop for TextureInner {
    fn drop(&mut self) {
        let views = self.views.take();
        match self.resource.home {
            // A surface destroys its own textures, and takes care of their views.
            Home::Frame(_) => crate::surface::retire_views(self.parent.as_deref(), views),
            Home::Anywhere => lock(&self.resource.core.permanent).push(Native::Texture(self.id, views)),
            _ => self.resource.retire(Native::Texture(self.id, views), self.reference.map(|[slot, _]| slot)),
        }
    }
}

/// Texels in GPU memory. Clones are the same texture, and it is safe to drop while the GPU uses it.
///
/// It dereferences to a [view](TextureView) of all of itself, so `texture.sampled()` makes a field of `Args`, and
/// `&texture` can be an attachment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Texture(TextureView);

impl Deref for Texture {
    type Target = TextureView;

    #[inline]
    fn deref(&self) -> &TextureView {
        &self.0
    }
}

impl Texture {
    pub(crate) fn new(inner: TextureInner) -> Result<Self> {
        TextureView::first(inner).map(Self)
    }

    /// The backend's texture, which lives as long as this one and its views.
    pub fn hal(&self) -> hal::TextureId {
        self.texture.id
    }

    /// A view of part of it, or of it in another shape or format. Views are cached, and keep the texture alive.
    #[doc(alias = "create_view")]
    pub fn view(&self, desc: &ViewDesc) -> Result<TextureView> {
        TextureView::new(&self.texture, desc)
    }

    /// A view of one mip.
    pub fn mip(&self, mip: u32) -> Result<TextureView> {
        self.view(&ViewDesc::default().mips(mip..mip.saturating_add(1)))
    }

    /// A 2D view of one layer, or of one face of a cube.
    pub fn layer(&self, layer: u32) -> Result<TextureView> {
        self.view(&ViewDesc::default().layers(layer..layer.saturating_add(1)))
    }

    /// The first mip of every layer, for a copy. Its methods choose other texels.
    pub fn region(&self) -> TextureRegion<'_> {
        self.into()
    }

    /// A reference that can be stored in GPU memory. The texture must have been created with [`TextureDesc::refs`].
    pub fn to_ref<S: Shape, T: Channel>(&self) -> Result<TextureRef<S, T>> {
        let missing = || Error::usage(self.name(), "stored as a reference", "create it with `.refs()`");
        let reference = self.texture.reference.ok_or_else(missing)?;
        check_view(self, S::DIMENSION, T::SAMPLE_TYPE, false)?;
        Ok(TextureRef(reference, PhantomData))
    }

    /// Overwrites the first mip of every layer. See [`TextureRegion::write`].
    pub fn write<T: Data>(&self, data: &[T]) -> Result<()> {
        self.region().write(data)
    }

    /// Waits for what has been submitted, and gives the first mip of every layer. See [`TextureRegion::read`].
    pub fn read<T: Data>(&self) -> Result<Vec<T>> {
        self.region().read()
    }

    /// Makes references to it resolve, from the main queue's next submit.
    pub(crate) fn publish(&self) {
        if let Some(reference) = self.texture.reference {
            self.texture.resource.core.publish_slot(reference, self.raw.sampled, 0);
        }
    }

    /// Leaves the texture and its views, of which none may be held, to the device until it closes.
    pub(crate) fn make_permanent(mut self) {
        if let Some(inner) = Arc::get_mut(&mut self.0.texture) {
            inner.resource.home = Home::Anywhere;
            inner.resource.core.memory.dropped(inner.resource.label.as_deref(), inner.resource.bytes);
            inner.resource.core.memory.freed(inner.resource.bytes);
        }
    }
}

impl TextureView {
    /// The texture that it is a view of.
    pub fn texture(&self) -> Texture {
        Texture(Self::whole(&self.texture))
    }
}

impl TextureRegion<'_> {
    /// Overwrites these texels: after what has been submitted, and before what is submitted next.
    ///
    /// `data` is rows of texels or blocks, then slices or layers, and may be of any size. To write between commands,
    /// use [`Encoder::write_texture`].
    pub fn write<T: Data>(self, data: &[T]) -> Result<()> {
        let resource = &self.texture.texture.resource;
        if !resource.is_ordered() {
            return self.upload(resource.queue(), as_bytes(data));
        }
        self.for_each_piece(resource.queue(), as_bytes(data), |piece, data| {
            let mut encoder = Encoder::new(&resource.core, resource.queue(), Mode::Once)?;
            encoder.write_texels(piece, data)?;
            encoder.submit().map(drop)
        })
    }

    /// Waits for what has been submitted, and gives these texels, tightly packed.
    ///
    /// To read without waiting, use [`Encoder::read_texture`].
    pub fn read<T: Data>(self) -> Result<Vec<T>> {
        let resource = &self.texture.texture.resource;
        let texels = self.packed().resolve(resource.queue())?;
        texels.check_elements(element_size::<T>())?;
        let fill = |out: &mut [_]| {
            for (piece, offset) in texels.pieces(4 * transfer::PIECE as u64) {
                let mut encoder = Encoder::new(&resource.core, resource.queue(), Mode::Once)?;
                let readback = encoder.read_texels::<u8>(&piece)?;
                encoder.submit()?;
                readback.wait_for_bytes(&mut out[offset as usize..][..piece.data_size() as usize])?;
            }
            Ok(())
        };
        // SAFETY: packed pieces cover all of the output.
        unsafe { fill_vec(texels.data_size(), fill) }
    }

    fn upload(self, queue: Queue, data: &[u8]) -> Result<()> {
        let core = &self.texture.texture.resource.core;
        self.for_each_piece(queue, data, |piece, data| {
            core.record_setup(queue, data.len() as u64, |encoder| encoder.write_texels(piece, data))
        })
    }

    fn for_each_piece(
        self,
        queue: Queue,
        data: &[u8],
        mut write: impl FnMut(&super::Texels<'_>, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let texels = self.resolve(queue)?;
        texels.check_source(data.len() as u64)?;
        texels
            .pieces(transfer::PIECE as u64)
            .try_for_each(|(piece, offset)| write(&piece, &data[offset as usize..][..piece.data_size() as usize]))
    }
}

impl Device {
    /// A texture of zeros.
    pub fn create_texture(&self, desc: &TextureDesc<'_>) -> Result<Texture> {
        self.published_texture(desc, None)
    }

    /// A texture that holds `data`, tightly packed: the first mip of every layer, and then either nothing or every
    /// further mip in the same way. Mips that are not given are zero until [`Encoder::generate_mips`] fills them.
    pub fn create_texture_from<T: Data>(&self, desc: &TextureDesc<'_>, data: &[T]) -> Result<Texture> {
        self.published_texture(desc, Some(as_bytes(data)))
    }

    /// Takes over a texture of the backend, as it is. It is destroyed like any other.
    ///
    /// # Safety
    ///
    /// `raw` is this device's, was created as `desc` says, and is at rest whenever work that names the result starts.
    /// Nothing else destroys it, unless this fails because `desc` breaks a rule.
    pub unsafe fn adopt_texture(&self, desc: &TextureDesc<'_>, raw: hal::TextureId) -> Result<Texture> {
        desc.check(self)?;
        let resource = Resource::new(&self.core, desc.name(), 0, Home::new(desc.queue, desc.shared));
        let texture = self.finish_texture(TextureInner::new(resource, raw, desc, desc.usage))?;
        texture.publish();
        Ok(texture)
    }

    fn published_texture(&self, desc: &TextureDesc<'_>, data: Option<&[u8]>) -> Result<Texture> {
        let texture = self.filled_texture(desc, if desc.shared { Queue::Main } else { desc.queue }, data)?;
        texture.texture.resource.publish_if_shared()?;
        texture.publish();
        Ok(texture)
    }

    /// Creates a texture, and fills or zeroes it in the setup of the queue `via`.
    pub(super) fn filled_texture(&self, desc: &TextureDesc<'_>, via: Queue, data: Option<&[u8]>) -> Result<Texture> {
        let native = desc.check(self)?.shared(desc.shared || via != desc.queue);
        let level = |mip| desc.mip_bytes(mip) * u64::from(desc.layers);
        let given_mips = match data.map(|data| data.len() as u64) {
            None => 0,
            Some(size) if size == desc.bytes() => desc.mips,
            Some(size) if size == level(0) => 1,
            Some(size) => {
                let all = if desc.mips > 1 { format!(", or {} with every mip", desc.bytes()) } else { String::new() };
                return Err(Error::size(
                    desc.name(),
                    "the size of the data in bytes",
                    size,
                    format!("{}{all}", level(0)),
                ));
            }
        };
        // SAFETY: `check` has upheld the rules.
        let id = self.core.allocate(desc.name(), desc.bytes(), || unsafe { self.hal().create_texture(&native) })?;
        let resource = Resource::new(&self.core, desc.name(), desc.bytes(), Home::new(desc.queue, desc.shared));
        let texture = self.finish_texture(TextureInner::new(resource, id, desc, native.usage))?;

        let by_drawing = desc.usage.contains(TextureUsage::ATTACHMENT) || !desc.format.has(Aspect::Color);
        // Views may have to be created, which cannot be done while the setup is locked.
        if by_drawing && via == Queue::Main && given_mips < desc.mips {
            texture.create_cells(desc.format)?;
        }
        self.core.record_setup(via, 0, |encoder| encoder.initialize_texture(&texture, given_mips..desc.mips))?;
        let mut data = data.unwrap_or_default();
        for mip in 0..given_mips {
            let (this, rest) = data.split_at(level(mip) as usize);
            texture.region().mip(mip).upload(via, this)?;
            data = rest;
        }
        Ok(texture)
    }

    /// Gives a new texture its slot and its first view.
    pub(crate) fn finish_texture(&self, mut inner: TextureInner) -> Result<Texture> {
        if inner.desc.refs {
            let (dimension, format) = (ViewDesc::natural_dimension(&inner.desc, inner.desc.layers), inner.desc.format);
            let kind = abi::texture_kind(dimension, format.sample_type(format.aspects()[0]));
            inner.reference = Some(self.core.allocate(inner.resource.name(), 0, || self.core.reserve_slot(kind))?);
        }
        Texture::new(inner)
    }
}
