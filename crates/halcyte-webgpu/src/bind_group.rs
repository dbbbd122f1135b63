//! Bind groups.
//!
//! A group sorts its resources by whether a pass could write them. Commands look only at those that one could, so a
//! group of ten thousand sampled textures costs as much to use as a group of one.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use halcyte::hal::extension::BindingResource as Native;
use halcyte::hal::{self, Subresources};
use wgt::{BindingType, BufferBindingType, SamplerBindingType, TextureSampleType as Sample, TextureUsages};

use crate::buffer::BufferInner;
use crate::destroyed::Ticket;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::layout::BindGroupLayoutInner;
use crate::object::Head;
use crate::ray::TlasInner;
use crate::sampler::SamplerInner;
use crate::stale::Aspects;
use crate::surface::Frame;
use crate::texture::TextureInner;
use crate::view::ViewInner;
use crate::{BindGroupLayout, Buffer, Device, Label, Result, Sampler, TextureView, Tlas};

/// Some bytes of a buffer.
#[derive(Clone, Copy, Debug)]
pub struct BufferBinding<'a> {
    /// The buffer.
    pub buffer: &'a Buffer,
    /// The first byte.
    pub offset: u64,
    /// How many bytes, or `None` for all from there on.
    pub size: Option<u64>,
}

/// What is bound at one binding. The arrays are for an entry that has a count.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each name says what it holds")]
pub enum BindingResource<'a> {
    Buffer(BufferBinding<'a>),
    BufferArray(Vec<BufferBinding<'a>>),
    Sampler(&'a Sampler),
    SamplerArray(Vec<&'a Sampler>),
    TextureView(&'a TextureView),
    TextureViewArray(Vec<&'a TextureView>),
    AccelerationStructure(&'a Tlas),
    AccelerationStructureArray(Vec<&'a Tlas>),
}

/// A binding and its resource.
#[derive(Clone, Debug)]
pub struct BindGroupEntry<'a> {
    /// The binding's number.
    pub binding: u32,
    /// What is bound.
    pub resource: BindingResource<'a>,
}

/// A bind group to create.
#[derive(Clone, Copy, Debug)]
pub struct BindGroupDescriptor<'a> {
    /// Its name.
    pub label: Label<'a>,
    /// Its layout.
    pub layout: &'a BindGroupLayout,
    /// One for each of the layout's, in any order.
    pub entries: &'a [BindGroupEntry<'a>],
}

handle!(
    /// Resources that shaders use together.
    #[doc(alias = "GPUBindGroup")]
    BindGroup, BindGroupInner, "bind group"
);

/// How shaders use a resource that a pass could write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    /// A texture is only read, but through a storage view.
    StorageRead,
    Write,
}

/// A buffer with a dynamic offset.
pub(crate) struct Dynamic {
    pub binding: u32,
    pub alignment: u32,
    pub largest: u64,
}

#[derive(Default)]
pub(crate) struct Resources {
    pub writable_buffers: Vec<(Arc<BufferInner>, Range<u64>, Use)>,
    pub writable_textures: Vec<(Arc<TextureInner>, Subresources, Use, Aspects)>,
    pub constant_buffers: Vec<Arc<BufferInner>>,
    pub constant_textures: Vec<Arc<TextureInner>>,
    /// They are constant for barriers. Like what is writable, they are looked at by each pass that has them.
    pub structures: Vec<Arc<TlasInner>>,
    samplers: Vec<Arc<SamplerInner>>,
    pub dynamic: Vec<Dynamic>,
    /// By binding, the size of each buffer whose layout leaves that to the pipeline. Of an array, the smallest.
    pub late_sizes: Vec<(u32, u64)>,
}

pub(crate) struct BindGroupInner {
    /// An empty group has none.
    pub raw: Option<hal::BindGroupId>,
    pub key: u64,
    pub resources: Resources,
    _layout: Arc<BindGroupLayoutInner>,
    /// The device's epoch when no constant resource had been destroyed, and when all were ready for the GPU too.
    alive: AtomicU64,
    pub ready: AtomicU64,
    pub head: Head,
}

impl BindGroupInner {
    #[inline]
    pub fn has_writable(&self) -> bool {
        !self.resources.writable_buffers.is_empty()
            || !self.resources.writable_textures.is_empty()
            || !self.resources.structures.is_empty()
    }

    #[inline]
    pub fn has_constant(&self) -> bool {
        !self.resources.constant_buffers.is_empty()
            || !self.resources.constant_textures.is_empty()
            || !self.resources.structures.is_empty()
    }

    /// Checks its constant resources.
    #[inline]
    pub fn check_alive(&self) -> Result<()> {
        let epoch = self.head.device.epoch.load(SeqCst);
        if self.alive.load(SeqCst) != epoch {
            let Resources { constant_buffers, constant_textures, .. } = &self.resources;
            constant_buffers.iter().try_for_each(|buffer| buffer.check_alive())?;
            constant_textures.iter().try_for_each(|texture| texture.check_alive())?;
            self.alive.store(epoch, SeqCst);
        }
        Ok(())
    }
}

impl Drop for BindGroupInner {
    fn drop(&mut self) {
        if let Some(raw) = self.raw {
            self.head.device.defer(move |hal| {
                // SAFETY: no encoder has it, submitted work is done when this runs, and its layout goes after it.
                hal.extension::<dyn hal::extension::BindGroups>()
                    .inspect(|groups| unsafe { groups.destroy_bind_group(raw) });
            });
        }
    }
}

struct Builder<'a> {
    device: &'a DeviceInner,
    resources: Resources,
    native: Vec<Native>,
    frames: Vec<Arc<Frame>>,
}

impl Builder<'_> {
    fn add(&mut self, entry: &wgt::BindGroupLayoutEntry, resource: &BindingResource<'_>) -> Result<()> {
        use BindingResource::*;
        let start = self.native.len();
        match resource {
            Buffer(binding) => self.buffer(entry, binding),
            Sampler(sampler) => self.sampler(entry, sampler),
            TextureView(view) => self.view(entry, view),
            BufferArray(bindings) => bindings.iter().try_for_each(|binding| self.buffer(entry, binding)),
            SamplerArray(samplers) => samplers.iter().try_for_each(|sampler| self.sampler(entry, sampler)),
            TextureViewArray(views) => views.iter().try_for_each(|view| self.view(entry, view)),
            AccelerationStructure(tlas) => self.structure(entry, tlas),
            AccelerationStructureArray(all) => all.iter().try_for_each(|tlas| self.structure(entry, tlas)),
        }?;
        let array =
            matches!(resource, BufferArray(_) | SamplerArray(_) | TextureViewArray(_) | AccelerationStructureArray(_));
        ensure!(entry.count.is_some() || !array, Mismatch, "it is given an array, and its layout has no count");
        let (given, count) = (self.native.len() - start, entry.count.map_or(1, |count| count.get() as usize));
        let partial = self.device.features.contains(wgt::Features::PARTIALLY_BOUND_BINDING_ARRAY);
        let suits = given == count || partial && (1..count).contains(&given);
        ensure!(suits, Mismatch, "it is given {given} resources, and its layout has {count}");
        // So that no index finds an unwritten descriptor.
        self.native.resize(start + count, self.native[start]);
        Ok(())
    }

    fn buffer(&mut self, entry: &wgt::BindGroupLayoutEntry, binding: &BufferBinding<'_>) -> Result<()> {
        let BindingType::Buffer { ty, has_dynamic_offset, min_binding_size } = entry.ty else {
            bail!(Mismatch, "it is given a buffer, and its layout has {:?}", entry.ty);
        };
        let (buffer, limits) = (binding.buffer.get(self.device)?, &self.device.limits);
        buffer.native.check_for_group(&buffer.head)?;
        let bytes = buffer.bytes(binding.offset, binding.size)?;
        let size = bytes.end - bytes.start;
        ensure!(size > 0, Invalid, "its range of {} is empty", buffer.head);
        let alignment = if ty == BufferBindingType::Uniform {
            buffer.check_usage(wgt::BufferUsages::UNIFORM)?;
            ensure_limit!(size, limits, max_uniform_buffer_binding_size, "its size");
            limits.min_uniform_buffer_offset_alignment
        } else {
            buffer.check_usage(wgt::BufferUsages::STORAGE)?;
            ensure_limit!(size, limits, max_storage_buffer_binding_size, "its size");
            check_aligned("the size of a storage buffer", size, 4)?;
            limits.min_storage_buffer_offset_alignment
        };
        check_aligned("its offset", bytes.start, alignment.into())?;
        let Resources { late_sizes, dynamic, writable_buffers, constant_buffers, .. } = &mut self.resources;
        match (min_binding_size, late_sizes.last_mut()) {
            (Some(least), _) => {
                ensure!(size >= least.get(), Mismatch, "it has {size} bytes, and its layout needs {least}");
            }
            (None, Some(last)) if last.0 == entry.binding => last.1 = last.1.min(size),
            (None, _) => late_sizes.push((entry.binding, size)),
        }
        dynamic.extend(has_dynamic_offset.then(|| Dynamic {
            binding: entry.binding,
            alignment,
            largest: buffer.size - bytes.end,
        }));
        self.native.push(Native::Buffer(hal::BufferRange::new(buffer.raw.id, bytes.start, size.next_multiple_of(4))));
        if buffer.is_writable() {
            let usage =
                if matches!(ty, BufferBindingType::Storage { read_only: false }) { Use::Write } else { Use::Read };
            writable_buffers.push((
                buffer.clone(),
                if has_dynamic_offset { bytes.start..buffer.size } else { bytes },
                usage,
            ));
        } else {
            constant_buffers.push(buffer.clone());
        }
        Ok(())
    }

    fn sampler(&mut self, entry: &wgt::BindGroupLayoutEntry, sampler: &Sampler) -> Result<()> {
        let sampler = sampler.get(self.device)?;
        let kind = match sampler.desc.compare {
            Some(_) => SamplerBindingType::Comparison,
            None if sampler.filters() => SamplerBindingType::Filtering,
            None => SamplerBindingType::NonFiltering,
        };
        let suits = entry.ty == BindingType::Sampler(kind)
            || kind == SamplerBindingType::NonFiltering
                && entry.ty == BindingType::Sampler(SamplerBindingType::Filtering);
        ensure!(suits, Mismatch, "{} is {kind:?}, and its layout has {:?}", sampler.head, entry.ty);
        self.native.push(Native::Sampler(sampler.desc));
        self.resources.samplers.push(sampler.clone());
        Ok(())
    }

    fn structure(&mut self, entry: &wgt::BindGroupLayoutEntry, tlas: &Tlas) -> Result<()> {
        let BindingType::AccelerationStructure { vertex_return } = entry.ty else {
            bail!(Mismatch, "it is given a TLAS, and its layout has {:?}", entry.ty);
        };
        let tlas = tlas.get(self.device)?;
        let has_vertices = tlas.flags.contains(wgt::AccelerationStructureFlags::ALLOW_RAY_HIT_VERTEX_RETURN);
        ensure!(has_vertices || !vertex_return, Mismatch, "{} lacks ALLOW_RAY_HIT_VERTEX_RETURN", tlas.head);
        self.native.push(Native::Structure(tlas.raw.id));
        self.resources.structures.push(tlas.clone());
        Ok(())
    }

    fn view(&mut self, entry: &wgt::BindGroupLayoutEntry, view: &TextureView) -> Result<()> {
        let view = view.get(self.device)?;
        let texture = &view.texture;
        self.frames.extend(texture.frame()?);
        texture.native.check_for_group(&texture.head)?;
        let (dimension, usage) = match entry.ty {
            BindingType::Texture { sample_type, view_dimension, multisampled } => {
                self.check_sampled(view, sample_type, multisampled).map(|()| (view_dimension, Use::Read))?
            }
            BindingType::StorageTexture { access, format, view_dimension } => {
                (view_dimension, self.check_storage(view, access, format)?)
            }
            other => bail!(Mismatch, "it is given a texture, and its layout has {other:?}"),
        };
        ensure!(
            view.dimension == dimension,
            Mismatch,
            "its view is {:?}, and its layout has {dimension:?}",
            view.dimension
        );
        let Some(native) = view.shader else {
            bail!(Invalid, "its view of {} has both depth and stencil", texture.head)
        };
        self.native.push(Native::Texture(native));
        if texture.is_writable() || texture.frame()?.is_some() {
            self.resources.writable_textures.push((texture.clone(), view.range, usage, view.aspects));
        } else {
            self.resources.constant_textures.push(texture.clone());
        }
        Ok(())
    }

    fn check_sampled(&self, view: &ViewInner, wanted: Sample, multisampled: bool) -> Result<()> {
        view.check_usage(TextureUsages::TEXTURE_BINDING)?;
        let (format, samples) = (view.format, view.texture.desc.sample_count);
        ensure!(multisampled == (samples > 1), Mismatch, "it has {samples} samples, and its layout says otherwise");
        let suits = match (wanted, format.sample_type(None, Some(self.device.features))) {
            (Sample::Float { filterable: false }, Some(Sample::Float { .. } | Sample::Depth)) => true,
            (Sample::Float { filterable: true }, Some(Sample::Float { .. })) => {
                self.device.format_features(format)?.flags.contains(wgt::TextureFormatFeatureFlags::FILTERABLE)
            }
            (wanted, has) => has.is_none_or(|has| has == wanted),
        };
        ensure!(suits, Mismatch, "the format {format:?} cannot be sampled as {wanted:?}");
        Ok(())
    }

    fn check_storage(
        &self,
        view: &ViewInner,
        access: wgt::StorageTextureAccess,
        format: wgt::TextureFormat,
    ) -> Result<Use> {
        use wgt::{StorageTextureAccess as Access, TextureFormatFeatureFlags as Flags};
        view.check_usage(TextureUsages::STORAGE_BINDING)?;
        ensure!(view.format == format, Mismatch, "its format is {:?}, and its layout has {format:?}", view.format);
        ensure!(view.can_store(), Invalid, "a storage view has one mip, and is no cube");
        let needed = match access {
            Access::ReadOnly => Flags::STORAGE_READ_ONLY,
            Access::WriteOnly => Flags::STORAGE_WRITE_ONLY,
            Access::ReadWrite => Flags::STORAGE_READ_WRITE,
            Access::Atomic => view.check_usage(TextureUsages::STORAGE_ATOMIC).map(|()| Flags::STORAGE_ATOMIC)?,
        };
        let offered = self.device.format_features(format)?.flags.contains(needed);
        ensure!(offered, Invalid, "the format {format:?} has no {access:?} storage");
        Ok(if access == Access::ReadOnly { Use::StorageRead } else { Use::Write })
    }
}

impl Device {
    /// Creates a bind group.
    pub fn create_bind_group(&self, desc: &BindGroupDescriptor<'_>) -> BindGroup {
        BindGroup::create(&self.0, desc.label, |head| {
            let (layout, _ticket, epoch) = (desc.layout.get(&self.0)?, Ticket::new(&self.0), self.0.epoch.load(SeqCst));
            let (given, wanted) = (desc.entries.len(), layout.entries.len());
            ensure!(given == wanted, Mismatch, "it has {given} entries, and {} has {wanted}", layout.head);
            let mut entries: Vec<_> = desc.entries.iter().collect();
            entries.sort_by_key(|entry| entry.binding);
            let (resources, frames) = Default::default();
            let mut builder = Builder { device: &self.0, resources, native: Vec::with_capacity(given), frames };
            for (entry, declared) in entries.into_iter().zip(&layout.entries) {
                let (binding, expected) = (entry.binding, declared.binding);
                ensure!(binding == expected, Mismatch, "it has binding {binding} where {} has {expected}", layout.head);
                builder
                    .add(declared, &entry.resource)
                    .map_err(|error| error.within(format_args!("binding {binding}")))?;
            }
            // SAFETY: there is one resource of the right kind for each of the layout's, and the ticket keeps them alive.
            let raw = layout.raw.map(|raw| unsafe { self.0.bindings().create_bind_group(raw, &builder.native) });
            let (raw, layout, resources) = (raw.transpose()?, layout.clone(), builder.resources);
            Ok(Arc::new(BindGroupInner {
                raw,
                key: layout.key,
                resources,
                _layout: layout,
                alive: epoch.into(),
                ready: 0.into(),
                head,
            }))
        })
    }
}
