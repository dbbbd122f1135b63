//! The resources that a pipeline's shaders use: checked against its layout, or made into one.

use std::sync::Arc;

use halcyte::hal::abi::INLINE_ARGS_SIZE;
use halcyte::hal::extension::MAX_BIND_GROUPS;
use naga::valid::ImmediateSlots;
use naga::{AddressSpace, ImageClass, ImageDimension, ScalarKind, StorageAccess, TypeInner};
use wgt::{BindGroupLayoutEntry, BindingType, BufferBindingType, SamplerBindingType};
use wgt::{StorageTextureAccess as Access, TextureSampleType as Sample, TextureViewDimension as Dimension};

use super::stage::{Reflected, Stage};
use crate::layout::PipelineLayoutInner;
use crate::object::Head;
use crate::{PipelineLayout, Result, conv};

/// What must be set before a draw or a dispatch.
pub(crate) struct Interface {
    pub layout: Arc<PipelineLayoutInner>,
    pub late_sizes: Vec<LateSize>,
    /// How many of the inline bytes the shaders read: a multiple of 4.
    pub immediate_bytes: u32,
    /// Bit `n` says that word `n` of the immediate data must have been set.
    pub immediate_words: u32,
}

/// The least size of a buffer whose entry has no `min_binding_size`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LateSize {
    pub group: u32,
    pub binding: u32,
    pub size: u64,
}

/// A resource that one stage uses, with the entry that would suit it best.
struct Resource<'a> {
    stage: &'a Stage<'a>,
    name: &'a str,
    place: naga::ResourceBinding,
    entry: BindGroupLayoutEntry,
}

impl std::fmt::Display for Resource<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}` at @group({}) @binding({}) of {}", self.name, self.place.group, self.place.binding, self.stage)
    }
}

impl Interface {
    pub(super) fn new(pipeline: &Head, layout: Option<&PipelineLayout>, stages: &[&Stage<'_>]) -> Result<Self> {
        let (mut resources, mut immediate_bytes, mut slots) = (Vec::new(), 0, ImmediateSlots::default());
        for &stage in stages {
            let Some(shader) = &stage.reflected else {
                ensure!(layout.is_some(), Invalid, "{stage} is passthrough code, so no layout can be derived from it");
                continue;
            };
            slots |= shader.uses.immediate_slots_used;
            let module = &shader.written.module;
            for (handle, variable) in shader.globals() {
                if variable.space == AddressSpace::Immediate {
                    let size = module.types[variable.ty].inner.size(module.to_ctx());
                    immediate_bytes = size.next_multiple_of(4).max(immediate_bytes);
                }
                let Some(place) = variable.binding else { continue };
                let (ty, count) = binding_type(shader, handle)?;
                let entry = BindGroupLayoutEntry { binding: place.binding, visibility: stage.visibility(), ty, count };
                resources.push(Resource { stage, name: variable.name.as_deref().unwrap_or_default(), place, entry });
            }
        }
        let layout = match layout {
            Some(layout) => {
                let layout = layout.get(&pipeline.device)?;
                resources.iter().try_for_each(|resource| check_resource(resource, layout))?;
                stages.iter().try_for_each(|stage| stage.check(|shader| check_filtering(shader, layout)))?;
                layout.clone()
            }
            None => PipelineLayoutInner::derive(pipeline, &derive_entries(&resources)?, immediate_bytes)?,
        };
        let words = (0..u32::BITS).filter(|word| slots.contains(ImmediateSlots::from_range(4 * word, 4)));
        let (immediate_words, size) = (words.map(|word| 1 << word).sum::<u32>(), layout.immediate_size);
        // As in wgpu, a layout may leave out the padding at the end of a struct.
        let unpadded = 4 * (u32::BITS - immediate_words.leading_zeros());
        ensure!(
            unpadded <= size && immediate_bytes as usize <= INLINE_ARGS_SIZE,
            Mismatch,
            "its shaders have {immediate_bytes} bytes of immediate data, and {} has {size}",
            layout.head
        );
        if stages.iter().any(|stage| stage.reflected.is_none()) {
            immediate_bytes = size;
        }
        Ok(Self { late_sizes: late_sizes(&resources, &layout), layout, immediate_bytes, immediate_words })
    }
}

fn binding_type(
    shader: &Reflected<'_>,
    handle: naga::Handle<naga::GlobalVariable>,
) -> Result<(BindingType, Option<std::num::NonZeroU32>)> {
    let module = &shader.written.module;
    let variable = &module.global_variables[handle];
    let (ty, count) = match module.types[variable.ty].inner {
        TypeInner::BindingArray { base, size: naga::ArraySize::Constant(count) } => (base, Some(count)),
        TypeInner::BindingArray { base, .. } => (base, None),
        _ => (variable.ty, None),
    };
    let ty = &module.types[ty].inner;
    let buffer = |kind| BindingType::Buffer {
        ty: kind,
        has_dynamic_offset: false,
        min_binding_size: wgt::BufferSize::new(ty.size(module.to_ctx()).into()),
    };
    let ty = match (variable.space, ty) {
        (AddressSpace::Uniform, _) => buffer(BufferBindingType::Uniform),
        (AddressSpace::Storage { access }, _) => {
            buffer(BufferBindingType::Storage { read_only: !access.contains(StorageAccess::STORE) })
        }
        (_, TypeInner::Sampler { comparison: true }) => BindingType::Sampler(SamplerBindingType::Comparison),
        (_, TypeInner::Sampler { .. }) => BindingType::Sampler(SamplerBindingType::Filtering),
        (_, &TypeInner::Image { dim, arrayed, class }) => {
            texture_type(dim, arrayed, class, shader.uses.sampling_set.iter().any(|pair| pair.image == handle))?
        }
        (_, &TypeInner::AccelerationStructure { vertex_return }) => {
            BindingType::AccelerationStructure { vertex_return }
        }
        _ => bail!(MissingFeature, "no binding can hold {ty:?}"),
    };
    Ok((ty, count))
}

fn texture_type(dim: ImageDimension, arrayed: bool, class: ImageClass, sampled: bool) -> Result<BindingType> {
    let view_dimension = match (dim, arrayed) {
        (ImageDimension::D1, false) => Dimension::D1,
        (ImageDimension::D2, false) => Dimension::D2,
        (ImageDimension::D2, true) => Dimension::D2Array,
        (ImageDimension::D3, false) => Dimension::D3,
        (ImageDimension::Cube, false) => Dimension::Cube,
        (ImageDimension::Cube, true) => Dimension::CubeArray,
        _ => bail!(Invalid, "no view is an array of {dim:?} textures"),
    };
    let texture = |sample_type, multisampled| BindingType::Texture { sample_type, view_dimension, multisampled };
    Ok(match class {
        ImageClass::Sampled { kind: ScalarKind::Sint, multi } => texture(Sample::Sint, multi),
        ImageClass::Sampled { kind: ScalarKind::Uint, multi } => texture(Sample::Uint, multi),
        ImageClass::Sampled { multi, .. } => texture(Sample::Float { filterable: sampled }, multi),
        ImageClass::Depth { multi } => texture(Sample::Depth, multi),
        ImageClass::Storage { format, access } => {
            let access = match access {
                StorageAccess::LOAD => Access::ReadOnly,
                StorageAccess::STORE => Access::WriteOnly,
                _ if access.contains(StorageAccess::ATOMIC) => Access::Atomic,
                _ => Access::ReadWrite,
            };
            BindingType::StorageTexture { access, format: conv::storage_format(format), view_dimension }
        }
        ImageClass::External => BindingType::ExternalTexture,
    })
}

/// Whether a binding of the type `offered` can be the variable that `wanted` describes, sizes aside.
fn suits(offered: BindingType, wanted: BindingType) -> bool {
    use BindingType::*;
    match (offered, wanted) {
        (Buffer { ty: offered, .. }, Buffer { ty: wanted, .. }) => offered == wanted,
        (Sampler(SamplerBindingType::NonFiltering), Sampler(SamplerBindingType::Filtering)) => true,
        (Texture { sample_type: Sample::Float { .. }, view_dimension, multisampled }, Texture { sample_type, .. }) => {
            matches!(sample_type, Sample::Float { .. })
                && wanted == Texture { sample_type, view_dimension, multisampled }
        }
        (StorageTexture { access: Access::ReadWrite, format, view_dimension }, _) => {
            offered == wanted || wanted == StorageTexture { access: Access::WriteOnly, format, view_dimension }
        }
        (AccelerationStructure { vertex_return: true }, AccelerationStructure { .. }) => true,
        _ => offered == wanted,
    }
}

fn min_size(ty: BindingType) -> Option<u64> {
    if let BindingType::Buffer { min_binding_size, .. } = ty { min_binding_size.map(u64::from) } else { None }
}

fn check_resource(resource: &Resource<'_>, layout: &PipelineLayoutInner) -> Result<()> {
    let head = &layout.head;
    let Some(entry) = layout.entry(&resource.place) else { bail!(Mismatch, "{resource} is not in {head}") };
    let (offered, wanted) = (entry.ty, resource.entry.ty);
    let visible = entry.visibility.contains(resource.entry.visibility);
    ensure!(visible, Mismatch, "{resource} is not visible to that stage in {head}");
    ensure!(suits(offered, wanted), Mismatch, "{resource} needs {wanted:?}, and {head} has {offered:?}");
    if let (Some(offered), Some(wanted)) = (min_size(offered), min_size(wanted)) {
        ensure!(offered >= wanted, Mismatch, "{resource} needs {wanted} bytes, and its min_binding_size is {offered}");
    }
    Ok(())
}

fn check_filtering(shader: &Reflected<'_>, layout: &PipelineLayoutInner) -> Result<()> {
    for pair in &shader.uses.sampling_set {
        let variables = [pair.image, pair.sampler].map(|handle| &shader.written.module.global_variables[handle]);
        let types = variables.map(|variable| Some(layout.entry(&variable.binding?)?.ty));
        if let [Some(BindingType::Texture { sample_type, .. }), Some(BindingType::Sampler(sampler))] = types {
            let [texture, sampler_name] = variables.map(|variable| variable.name.as_deref().unwrap_or_default());
            ensure!(
                sampler != SamplerBindingType::Filtering
                    || matches!(sample_type, Sample::Float { filterable: true } | Sample::Depth),
                Mismatch,
                "it samples `{texture}`, which is {sample_type:?}, with the filtering sampler `{sampler_name}`"
            );
        }
    }
    Ok(())
}

fn derive_entries(resources: &[Resource<'_>]) -> Result<[Vec<BindGroupLayoutEntry>; MAX_BIND_GROUPS]> {
    let mut groups: [Vec<BindGroupLayoutEntry>; MAX_BIND_GROUPS] = Default::default();
    for resource in resources {
        let (group, new) = (&mut groups[resource.place.group as usize], resource.entry);
        let Some(old) = group.iter_mut().find(|old| old.binding == new.binding) else {
            group.push(new);
            continue;
        };
        let (keeps, yields) = (suits(old.ty, new.ty), suits(new.ty, old.ty));
        ensure!(keeps || yields, Mismatch, "{resource} is {:?}, and another stage has {:?} there", new.ty, old.ty);
        let filters = matches!(new.ty, BindingType::Texture { sample_type: Sample::Float { filterable: true }, .. });
        if !keeps || filters || min_size(new.ty) > min_size(old.ty) {
            old.ty = new.ty;
        }
        (old.visibility, old.count) = (old.visibility | new.visibility, old.count.max(new.count));
    }
    Ok(groups)
}

fn late_sizes(resources: &[Resource<'_>], layout: &PipelineLayoutInner) -> Vec<LateSize> {
    let is_late = |resource: &&Resource<'_>| layout.entry(&resource.place).is_some_and(|e| min_size(e.ty).is_none());
    let late = |Resource { place, entry, .. }: &Resource<'_>| {
        Some(LateSize { group: place.group, binding: place.binding, size: min_size(entry.ty)? })
    };
    let mut sizes: Vec<_> = resources.iter().filter(is_late).filter_map(late).collect();
    sizes.sort_by_key(|late| (late.group, late.binding, std::cmp::Reverse(late.size)));
    sizes.dedup_by_key(|late| (late.group, late.binding));
    sizes
}
