//! Bind group layouts and pipeline layouts.

use std::num::{NonZeroU32, NonZeroU64};

use wgpu::{
    BindGroupLayoutEntry as Entry, BindingType as T, BufferBindingType as B, Features, SamplerBindingType,
    ShaderStages as S, StorageTextureAccess as A, TextureFormat as F, TextureSampleType, TextureViewDimension as V,
};

use super::program::Program;
use super::side::Id;

#[derive(Clone)]
pub struct Layout {
    pub id: Id,
    /// In the order of their bindings. A sampler follows the texture that it samples.
    pub entries: Vec<Entry>,
    /// The pipeline that it was derived from.
    pub owner: Option<Id>,
}

impl Layout {
    pub fn matches(&self, other: &Self) -> bool {
        self.entries == other.entries && self.owner == other.owner
    }
}

/// The bytes that shaders declare for a uniform buffer.
pub const UNIFORM_SIZE: u64 = 32;

impl Program<'_> {
    fn buffer_binding(&mut self, writes: bool, dynamic: bool) -> T {
        let ty = self.one_of(&[B::Uniform, B::Storage { read_only: true }]);
        let min_binding_size = NonZeroU64::new(self.one_of(&[0, UNIFORM_SIZE]));
        let ty = if writes { B::Storage { read_only: false } } else { ty };
        T::Buffer { ty, has_dynamic_offset: dynamic && self.rng.bool(), min_binding_size }
    }

    fn texture_binding(&mut self) -> T {
        use TextureSampleType::*;
        let filtered = Float { filterable: true };
        let sample_type = self.one_of(&[filtered, filtered, Float { filterable: false }, Uint, Sint, Depth]);
        let multisampled = sample_type != filtered && self.one_in(5);
        let view_dimension = match sample_type {
            _ if multisampled => V::D2,
            Depth => self.one_of(&[V::D2, V::D2, V::D2Array, V::Cube]),
            _ => self.one_of(&[V::D1, V::D2, V::D2, V::D2, V::D2Array, V::D3, V::Cube, V::CubeArray]),
        };
        T::Texture { sample_type, view_dimension, multisampled }
    }

    fn storage_texture_binding(&mut self, writes: bool) -> T {
        let format = self.one_of(&[F::Rgba8Unorm, F::R32Uint, F::R32Float, F::Rgba16Float, F::Rgba32Uint]);
        let both = matches!(format, F::R32Uint | F::R32Float) && self.rng.bool();
        let access = if !writes {
            A::ReadOnly
        } else if both {
            A::ReadWrite
        } else {
            A::WriteOnly
        };
        T::StorageTexture { access, format, view_dimension: self.one_of(&[V::D1, V::D2, V::D2, V::D2Array, V::D3]) }
    }

    /// Entries for these stages. A layout that is to be `derived` has nothing that a shader cannot declare.
    pub fn entries(&mut self, stages: S, derived: bool) -> Vec<Entry> {
        // wgpu keeps arrays apart from uniform buffers and dynamic offsets.
        let arrays = !derived && self.has(Features::TEXTURE_BINDING_ARRAY) && self.one_in(6);
        let (mut entries, mut binding) = (Vec::new(), 0);
        for _ in 0..self.rng.u32(1..4) {
            let writes = self.one_in(if stages == S::COMPUTE { 2 } else { 6 });
            let mut visibility = if writes { stages - S::VERTEX } else { stages };
            if !derived && self.rng.bool() {
                visibility |= S::COMPUTE | S::FRAGMENT;
            } else if visibility == S::VERTEX_FRAGMENT {
                visibility = self.one_of(&[S::VERTEX, S::FRAGMENT, visibility]);
            }
            let ty = match self.rng.u32(..6) {
                0..3 if !arrays => self.buffer_binding(writes, !derived),
                3 => self.storage_texture_binding(writes),
                _ if writes && !arrays => self.buffer_binding(true, !derived),
                _ => self.texture_binding(),
            };
            // On NVIDIA's driver, a dispatch of stock wgpu's writes to the wrong buffers after such a one that it cannot see.
            if matches!(ty, T::Buffer { ty: B::Storage { .. }, has_dynamic_offset: true, .. }) {
                visibility |= S::COMPUTE;
            }
            let count = NonZeroU32::new(self.rng.u32(1..4)).filter(|_| arrays && matches!(ty, T::Texture { .. }));
            binding += self.one_of(&[0, 0, 1, 40]);
            entries.push(Entry { binding, visibility, ty, count });
            binding += 1;
            if let T::Texture { sample_type, view_dimension, multisampled: false } = ty
                && view_dimension != V::D1
            {
                let ty = match sample_type {
                    TextureSampleType::Float { filterable: true } => SamplerBindingType::Filtering,
                    TextureSampleType::Float { .. } if !derived => SamplerBindingType::NonFiltering,
                    TextureSampleType::Depth if self.rng.bool() => SamplerBindingType::Comparison,
                    _ => continue,
                };
                entries.push(Entry { binding, visibility, ty: T::Sampler(ty), count: None });
                binding += 1;
            }
        }
        entries
    }

    fn break_entry(&mut self, flaw: u32, entry: &mut Entry) {
        match (flaw, &mut entry.ty) {
            (0, _) => entry.binding = self.one_of(&[0, 1, 1000]),
            (1, _) => entry.visibility = self.one_of(&[S::VERTEX, S::NONE, S::MESH]),
            (2, _) => entry.count = NonZeroU32::new(self.one_of(&[2, 17])),
            (_, T::Texture { multisampled, .. }) => *multisampled = true,
            (3, T::StorageTexture { view_dimension, .. }) => *view_dimension = V::Cube,
            (4, T::StorageTexture { access, .. }) => *access = self.one_of(&[A::ReadWrite, A::Atomic]),
            (_, T::StorageTexture { format, .. }) => {
                *format = self.one_of(&[F::R8Unorm, F::Bgra8Unorm, F::Depth32Float])
            }
            (_, T::Buffer { ty, .. }) => (*ty, entry.visibility) = (B::Storage { read_only: false }, S::VERTEX),
            _ => {}
        }
    }

    pub fn create_layout(&mut self, mut entries: Vec<Entry>) -> Layout {
        let layout = Layout { id: self.id(), entries: entries.clone(), owner: None };
        let (id, flaw) = (layout.id, self.flaw_of(7));
        self.rng.shuffle(&mut entries);
        match flaw {
            Some(6) => {
                entries = (0..self.one_of(&[5, 9, 13, 17])).map(|binding| Entry { binding, ..entries[0] }).collect()
            }
            Some(flaw) => self.break_entry(flaw, &mut entries[0]),
            None => {}
        }
        let step = step!(CreateGroupLayout, "create_layout"(id, entries), |side| {
            let desc = wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries };
            side.put(id, side.device.create_bind_group_layout(&desc));
        });
        // A flawed layout that is valid after all is not the one that was planned.
        if !self.create(id, step) || flaw.is_none() {
            self.objects.layouts.push(layout.clone());
        }
        layout
    }

    pub fn any_layout(&mut self) -> Option<()> {
        let stages = self.one_of(&[S::COMPUTE, S::VERTEX_FRAGMENT]);
        let entries = self.entries(stages, false);
        self.create_layout(entries);
        Some(())
    }

    /// A layout for these stages: an old one, an equal of one, or a new one.
    pub fn layout(&mut self, stages: S) -> Layout {
        let is_seen = |layout: &Layout| layout.entries.iter().any(|entry| entry.visibility.intersects(stages));
        let old = self.find(
            |all| &all.layouts,
            |it, layout| it.is_usable(layout.id) && layout.owner.is_none() && is_seen(layout),
        );
        let entries = match (old, self.rng.u32(..4)) {
            (Some(old), 0) => return old,
            (Some(old), 1) => old.entries,
            _ => self.entries(stages, false),
        };
        self.intact(|it| it.create_layout(entries))
    }

    pub fn create_pipeline_layout(&mut self, groups: &[Option<Layout>], immediates: bool) -> Id {
        let mut groups: Vec<_> = groups.iter().map(|group| group.as_ref().map(|group| group.id)).collect();
        let (id, mut immediate_size) = (self.id(), if immediates { 16 } else { 0 });
        match self.flaw_of(4) {
            Some(0) => immediate_size = self.one_of(&[6, 20]),
            Some(1) => groups.resize(5, groups.first().copied().flatten()),
            Some(_) => groups.push(
                self.find(|all| &all.layouts, |it, one| !it.is_usable(one.id) || one.owner.is_some()).map(|it| it.id),
            ),
            None => {}
        }
        let step = step!(CreatePipelineLayout, "create_pipeline_layout"(id, groups, immediate_size), |side| {
            let groups = groups.iter().map(|&id| side.optional(id)).collect::<Option<Vec<_>>>()?;
            let groups: Vec<_> = groups.iter().map(Option::as_ref).collect();
            let desc = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &groups, immediate_size };
            side.put(id, side.device.create_pipeline_layout(&desc));
        });
        self.create(id, step);
        id
    }
}
