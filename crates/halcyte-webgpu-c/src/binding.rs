//! Bind groups, their layouts, and pipeline layouts.

use std::num::{NonZeroU32, NonZeroU64};

use engine::{BindingResource, BufferBinding, Result, wgt};

use crate::abi::*;
use crate::object::{BindGroup, BindGroupLayout, Buffer, Device, PipelineLayout, Sampler, TextureView};

structs!(
    struct BufferBindingLayout {
        next_in_chain: Chain,
        r#type: Enum<BufferBindingType>,
        has_dynamic_offset: Bool,
        min_binding_size: u64,
    }

    struct SamplerBindingLayout {
        next_in_chain: Chain,
        r#type: Enum<SamplerBindingType>,
    }

    struct TextureBindingLayout {
        next_in_chain: Chain,
        sample_type: Enum<TextureSampleType>,
        view_dimension: Enum<wgt::TextureViewDimension>,
        multisampled: Bool,
    }

    struct StorageTextureBindingLayout {
        next_in_chain: Chain,
        access: Enum<StorageTextureAccess>,
        format: Enum<wgt::TextureFormat>,
        view_dimension: Enum<wgt::TextureViewDimension>,
    }

    struct ExternalTextureBindingLayout {
        chain: ChainedStruct,
    }

    struct BindGroupLayoutEntry {
        next_in_chain: Chain,
        binding: u32,
        visibility: Flags<wgt::ShaderStages>,
        binding_array_size: u32,
        buffer: BufferBindingLayout,
        sampler: SamplerBindingLayout,
        texture: TextureBindingLayout,
        storage_texture: StorageTextureBindingLayout,
    }

    struct BindGroupLayoutEntryExtras {
        chain: ChainedStruct,
        count: u32,
    }

    struct BindGroupLayoutDescriptor {
        next_in_chain: Chain,
        label: StringView,
        entries: Array<BindGroupLayoutEntry>,
    }

    struct BindGroupEntry {
        next_in_chain: Chain,
        binding: u32,
        buffer: Ptr<Buffer>,
        offset: u64,
        size: u64,
        sampler: Ptr<Sampler>,
        texture_view: Ptr<TextureView>,
    }

    struct BindGroupEntryExtras {
        chain: ChainedStruct,
        buffers: Ptr<Ptr<Buffer>>,
        buffer_count: usize,
        samplers: Ptr<Ptr<Sampler>>,
        sampler_count: usize,
        texture_views: Ptr<Ptr<TextureView>>,
        texture_view_count: usize,
    }

    struct BindGroupDescriptor {
        next_in_chain: Chain,
        label: StringView,
        layout: Ptr<BindGroupLayout>,
        entries: Array<BindGroupEntry>,
    }

    struct PipelineLayoutDescriptor {
        next_in_chain: Chain,
        label: StringView,
        bind_group_layouts: Array<Ptr<BindGroupLayout>>,
        immediate_size: u32,
    }
);

/// The one member of an entry that is set.
fn exactly_one<T, const N: usize>(binding: u32, members: [Option<T>; N]) -> Result<T> {
    let mut set = members.into_iter().flatten();
    match (set.next(), set.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(error!(Invalid, "binding {binding} is of no kind: set one of its members")),
        _ => Err(error!(Invalid, "binding {binding} is of several kinds: set only one of its members")),
    }
}

impl BindGroupLayoutEntry {
    fn buffer(&self, kind: BufferBindingType) -> Result<wgt::BindingType> {
        self.buffer.next_in_chain.none()?;
        Ok(wgt::BindingType::Buffer {
            ty: match kind {
                BufferBindingType::Undefined | BufferBindingType::Uniform => wgt::BufferBindingType::Uniform,
                BufferBindingType::Storage => wgt::BufferBindingType::Storage { read_only: false },
                BufferBindingType::ReadOnlyStorage => wgt::BufferBindingType::Storage { read_only: true },
            },
            has_dynamic_offset: self.buffer.has_dynamic_offset.get(),
            min_binding_size: NonZeroU64::new(self.buffer.min_binding_size),
        })
    }

    fn sampler(&self, kind: SamplerBindingType) -> Result<wgt::BindingType> {
        self.sampler.next_in_chain.none()?;
        Ok(wgt::BindingType::Sampler(match kind {
            SamplerBindingType::Undefined | SamplerBindingType::Filtering => wgt::SamplerBindingType::Filtering,
            SamplerBindingType::NonFiltering => wgt::SamplerBindingType::NonFiltering,
            SamplerBindingType::Comparison => wgt::SamplerBindingType::Comparison,
        }))
    }

    fn texture(&self, kind: TextureSampleType) -> Result<wgt::BindingType> {
        use TextureSampleType::*;
        self.texture.next_in_chain.none()?;
        Ok(wgt::BindingType::Texture {
            sample_type: match kind {
                Undefined | Float => wgt::TextureSampleType::Float { filterable: true },
                UnfilterableFloat => wgt::TextureSampleType::Float { filterable: false },
                Depth => wgt::TextureSampleType::Depth,
                Sint => wgt::TextureSampleType::Sint,
                Uint => wgt::TextureSampleType::Uint,
            },
            view_dimension: self.texture.view_dimension.or(wgt::TextureViewDimension::D2)?,
            multisampled: self.texture.multisampled.get(),
        })
    }

    fn storage_texture(&self, access: StorageTextureAccess) -> Result<wgt::BindingType> {
        use StorageTextureAccess::*;
        self.storage_texture.next_in_chain.none()?;
        Ok(wgt::BindingType::StorageTexture {
            access: match access {
                Undefined | WriteOnly => wgt::StorageTextureAccess::WriteOnly,
                ReadOnly => wgt::StorageTextureAccess::ReadOnly,
                ReadWrite => wgt::StorageTextureAccess::ReadWrite,
            },
            format: self.storage_texture.format.required()?,
            view_dimension: self.storage_texture.view_dimension.or(wgt::TextureViewDimension::D2)?,
        })
    }

    fn get(&self) -> Result<wgt::BindGroupLayoutEntry> {
        let links =
            self.next_in_chain.allow(&[SType::BindGroupLayoutEntryExtras, SType::ExternalTextureBindingLayout])?;
        let kinds = [
            self.buffer.r#type.optional()?.map(|kind| self.buffer(kind)),
            self.sampler.r#type.optional()?.map(|kind| self.sampler(kind)),
            self.texture.sample_type.optional()?.map(|kind| self.texture(kind)),
            self.storage_texture.access.optional()?.map(|access| self.storage_texture(access)),
            links.get::<ExternalTextureBindingLayout>().map(|_| Ok(wgt::BindingType::ExternalTexture)),
        ];
        // In the standard's field, an array of one is a plain binding.
        let size = Some(self.binding_array_size).filter(|&size| size > 1);
        let count = links.get::<BindGroupLayoutEntryExtras>().map(|extras| extras.count).or(size);
        Ok(wgt::BindGroupLayoutEntry {
            binding: self.binding,
            visibility: self.visibility.get()?,
            ty: exactly_one(self.binding, kinds)??,
            count: count.and_then(NonZeroU32::new),
        })
    }
}

/// The elements of a binding array, if it has any.
fn elements<'a, T, U>(handles: &'a [Ptr<T>], convert: impl Fn(&'a T) -> U) -> Result<Option<Vec<U>>> {
    let all = handles.iter().map(|handle| handle.required("an element of a binding array").map(&convert));
    Ok(Some(all.collect::<Result<Vec<U>>>()?).filter(|all| !all.is_empty()))
}

impl BindGroupEntry {
    fn get<'a>(&'a self) -> Result<engine::BindGroupEntry<'a>> {
        let (mut buffers, mut samplers, mut views) = (&[][..], &[][..], &[][..]);
        if let Some(extras) = self.next_in_chain.only::<BindGroupEntryExtras>()? {
            // SAFETY: each count is the field that follows its pointer.
            unsafe {
                buffers = extras.buffers.slice("buffers", extras.buffer_count)?;
                samplers = extras.samplers.slice("samplers", extras.sampler_count)?;
                views = extras.texture_views.slice("texture views", extras.texture_view_count)?;
            }
        }
        let range =
            |buffer: &'a Buffer| BufferBinding { buffer: &buffer.raw, offset: self.offset, size: sized(self.size) };
        // Programs that give an array leave the entry's own size 0.
        let element = |buffer| BufferBinding { size: sized(self.size).filter(|&size| size > 0), ..range(buffer) };
        let members = [
            self.buffer.optional().map(range).map(BindingResource::Buffer),
            self.sampler.optional().map(|sampler| BindingResource::Sampler(sampler)),
            self.texture_view.optional().map(|view| BindingResource::TextureView(&view.raw)),
            elements(buffers, element)?.map(BindingResource::BufferArray),
            elements(samplers, |sampler| &sampler.state)?.map(BindingResource::SamplerArray),
            elements(views, |view| &view.raw)?.map(BindingResource::TextureViewArray),
        ];
        Ok(engine::BindGroupEntry { binding: self.binding, resource: exactly_one(self.binding, members)? })
    }
}

methods!(
    impl Device {
        fn CreateBindGroupLayout(&self, desc: Ptr<BindGroupLayoutDescriptor>) -> Ptr<BindGroupLayout> {
            self.owner.handle(self.create(&desc, engine::BindGroupLayout::invalid, |desc| {
                desc.next_in_chain.none()?;
                let (label, entries) = (desc.label.label(), &desc.entries.map("entries", BindGroupLayoutEntry::get)?);
                Ok(self.raw.create_bind_group_layout(&engine::BindGroupLayoutDescriptor { label, entries }))
            }))
        }

        fn CreateBindGroup(&self, desc: Ptr<BindGroupDescriptor>) -> Ptr<BindGroup> {
            self.owner.handle(self.create(&desc, engine::BindGroup::invalid, |desc| {
                desc.next_in_chain.none()?;
                Ok(self.raw.create_bind_group(&engine::BindGroupDescriptor {
                    label: desc.label.label(),
                    layout: desc.layout.required("its layout")?,
                    entries: &desc.entries.map("entries", BindGroupEntry::get)?,
                }))
            }))
        }

        fn CreatePipelineLayout(&self, desc: Ptr<PipelineLayoutDescriptor>) -> Ptr<PipelineLayout> {
            self.owner.handle(self.create(&desc, engine::PipelineLayout::invalid, |desc| {
                desc.next_in_chain.none()?;
                let groups =
                    desc.bind_group_layouts.map("layouts", |group| Ok(group.optional().map(|group| &group.state)))?;
                Ok(self.raw.create_pipeline_layout(&engine::PipelineLayoutDescriptor {
                    label: desc.label.label(),
                    bind_group_layouts: &groups,
                    immediate_size: desc.immediate_size,
                }))
            }))
        }
    }
);
