//! Creating bind groups, and choosing those of a pipeline.

use std::num::NonZeroU64;

use wgpu::{
    BindGroupLayoutEntry as Entry, BindingResource, BindingType as T, BufferBindingType as B, BufferUsages,
    StorageTextureAccess, TextureAspect, TextureSampleType, TextureUsages as U,
};

use super::commands::Command;
use super::layouts::{Layout, UNIFORM_SIZE};
use super::pipelines::Pipeline;
use super::program::Program;
use super::scope::{Access, Use};
use super::side::{Id, Side, limits};
use super::textures::Desc;
use super::views::{View, dimensions};

#[derive(Clone)]
pub struct Group {
    pub id: Id,
    layout: Layout,
    uses: Vec<Use>,
    /// For each dynamic offset, the most that it may be.
    room: Vec<u64>,
}

#[derive(Clone, Debug)]
enum Resource {
    Buffer(Id, u64, Option<NonZeroU64>),
    Sampler(Id),
    View(Id),
    Views(Vec<Id>),
}

fn create(side: &Side, layout: Id, resources: &[(u32, Resource)]) -> Option<wgpu::BindGroup> {
    let views = resources.iter().map(|(_, resource)| match resource {
        Resource::Views(ids) => ids.iter().map(|&id| side.borrow(id)).collect(),
        _ => Some(Vec::new()),
    });
    let views = views.collect::<Option<Vec<_>>>()?;
    let entries = resources.iter().zip(&views).map(|(&(binding, ref resource), views)| {
        let resource = match *resource {
            Resource::Buffer(id, offset, size) => {
                let buffer: &wgpu::Buffer = side.borrow(id)?;
                // Given no size, stock wgpu also binds the word with which it pads a vertex buffer.
                let rest = NonZeroU64::new(buffer.size().saturating_sub(offset)).filter(|_| side.is_stock);
                BindingResource::Buffer(wgpu::BufferBinding { buffer, offset, size: size.or(rest) })
            }
            Resource::Sampler(id) => BindingResource::Sampler(side.borrow(id)?),
            Resource::View(id) => BindingResource::TextureView(side.borrow(id)?),
            Resource::Views(_) => BindingResource::TextureViewArray(views),
        };
        Some(wgpu::BindGroupEntry { binding, resource })
    });
    let entries = entries.collect::<Option<Vec<_>>>()?;
    Some(side.device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: side.borrow(layout)?,
        entries: &entries,
    }))
}

impl Program<'_> {
    fn bound_buffer(&mut self, ty: B, dynamic: bool, room: &mut Vec<u64>) -> Option<Resource> {
        let (usage, most) = match ty {
            B::Uniform => (BufferUsages::UNIFORM, limits().max_uniform_buffer_binding_size),
            B::Storage { .. } => (BufferUsages::STORAGE, u64::MAX),
        };
        let access = if ty == (B::Storage { read_only: false }) { Access::Storage } else { Access::Read };
        let least = UNIFORM_SIZE + if dynamic { 256 } else { 0 };
        let buffer = self.scoped_buffer(usage, least, access)?;
        let offset = if self.rng.bool() { 0 } else { self.multiple(256, (buffer.size - least).min(1 << 20)) };
        let rest = buffer.size - offset;
        let whole = !dynamic && rest <= most && rest.is_multiple_of(4) && self.rng.bool();
        let size = if whole { rest } else { UNIFORM_SIZE + self.multiple(4, (rest - least).min(100)) };
        room.extend(dynamic.then_some(rest - size));
        let offset = self.or(offset, &[offset + 64, buffer.size.next_multiple_of(256), u64::MAX - 255]);
        let size = self.or(if whole { 0 } else { size }, &[size - 1, UNIFORM_SIZE - 4, 2, rest + 4, 2052]);
        Some(Resource::Buffer(buffer.id, offset, NonZeroU64::new(size)))
    }

    fn bound_view(&mut self, ty: T) -> Option<Id> {
        let features = Some(self.features);
        let (view, access) = match ty {
            T::Texture { sample_type, view_dimension, multisampled } => {
                let gives = |format: wgpu::TextureFormat, aspect| match (
                    format.sample_type(Some(aspect), features),
                    sample_type,
                ) {
                    (Some(TextureSampleType::Float { .. }), TextureSampleType::Float { filterable: false }) => true,
                    (given, wanted) => given == Some(wanted),
                };
                let suits = |desc: &Desc| {
                    desc.usage.contains(U::TEXTURE_BINDING)
                        && (desc.sample_count > 1) == multisampled
                        && dimensions(desc).contains(&view_dimension)
                        && [TextureAspect::DepthOnly, TextureAspect::StencilOnly]
                            .iter()
                            .any(|&it| gives(desc.format, it))
                };
                let fits = |view: &View| {
                    view.usage.contains(U::TEXTURE_BINDING)
                        && view.dimension == view_dimension
                        && gives(view.format, view.aspect)
                };
                (self.view(Access::Read, suits, fits)?, Access::Read)
            }
            T::StorageTexture { access, format, view_dimension } => {
                let access =
                    if access == StorageTextureAccess::ReadOnly { Access::StorageRead } else { Access::Storage };
                let suits = |desc: &Desc| {
                    desc.usage.contains(U::STORAGE_BINDING)
                        && desc.format == format
                        && dimensions(desc).contains(&view_dimension)
                };
                let fits = |view: &View| {
                    view.usage.contains(U::STORAGE_BINDING)
                        && (view.format, view.dimension, view.mips.len()) == (format, view_dimension, 1)
                };
                (self.view(access, suits, fits)?, access)
            }
            _ => return None,
        };
        self.scope.add(view.used_as(access));
        Some(view.id)
    }

    fn resource(&mut self, entry: &Entry, room: &mut Vec<u64>) -> Option<Resource> {
        Some(match (entry.ty, entry.count) {
            (T::Buffer { ty, has_dynamic_offset, .. }, _) => self.bound_buffer(ty, has_dynamic_offset, room)?,
            (T::Sampler(ty), _) => Resource::Sampler(self.sampler(ty)?.id),
            (ty, None) => Resource::View(self.bound_view(ty)?),
            (ty, Some(count)) => {
                let count = self.or(count.get(), &[count.get() - 1, count.get() + 1]);
                Resource::Views((0..count).map(|_| self.bound_view(ty)).collect::<Option<_>>()?)
            }
        })
    }

    fn create_group(&mut self, layout: &Layout) -> Option<Group> {
        let (first_use, mut room) = (self.scope.uses.len(), Vec::new());
        let resources = layout.entries.iter().map(|entry| Some((entry.binding, self.resource(entry, &mut room)?)));
        let mut resources = resources.collect::<Option<Vec<_>>>()?;
        self.rng.shuffle(&mut resources);
        match self.flaw_of(4) {
            Some(0) => drop(resources.pop()),
            Some(1) => resources.push(resources[0].clone()),
            Some(2) => resources[0].0 = self.one_of(&[resources[resources.len() - 1].0, 999]),
            Some(_) => resources[0].1 = Resource::Sampler(self.sampler(wgpu::SamplerBindingType::Comparison)?.id),
            None => {}
        }
        let group = Group { id: self.id(), layout: layout.clone(), uses: self.scope.uses[first_use..].into(), room };
        let (id, layout) = (group.id, layout.id);
        self.create(
            id,
            step!(CreateGroup, "create_group"(id, layout, resources), |side| side
                .put(id, create(side, layout, &resources)?)),
        );
        self.objects.groups.push(group.clone());
        Some(group)
    }

    pub fn any_group(&mut self) -> Option<()> {
        let stages = self.one_of(&[wgpu::ShaderStages::COMPUTE, wgpu::ShaderStages::VERTEX_FRAGMENT]);
        let layout = self.find(|all| &all.layouts, |_, _| true).unwrap_or_else(|| self.layout(stages));
        self.create_group(&layout).map(drop)
    }

    fn group_serves(&self, group: &Group, layout: &Layout) -> bool {
        group.layout.matches(layout)
            && self.is_usable(group.id)
            && group.uses.iter().all(|one| self.is_usable(one.resource) && self.scope.allows(one))
    }

    /// The command that sets one group of a pipeline, unless that which is `bound` is kept, or it is left out as a flaw.
    pub fn set_group(
        &mut self,
        pipeline: &Pipeline,
        index: usize,
        bound: &mut Option<Group>,
    ) -> Option<Option<Command>> {
        let Some(layout) = &pipeline.groups[index] else { return Some(None) };
        let (kept, flaw) =
            (bound.clone().filter(|group| self.group_serves(group, layout) && self.rng.bool()), self.flaw_of(8));
        self.scope.seeks_conflict = matches!(flaw, Some(0..3));
        let old = match (flaw, kept) {
            (None, Some(kept)) => {
                self.scope.uses.extend(kept.uses);
                return Some(None);
            }
            (Some(0..3), _) => None,
            (Some(3), _) => return Some(Some(Command::SetGroup(index as u32, None, Vec::new()))),
            (Some(4), _) => self.find(
                |all| &all.groups,
                |it, group| !it.group_serves(group, layout) && !it.scope.is_off_limits(&group.uses),
            ),
            _ => self.find(|all| &all.groups, |it, group| it.group_serves(group, layout)).filter(|_| !self.one_in(3)),
        };
        self.scope.uses.extend(old.iter().flat_map(|group| group.uses.clone()));
        let group = old.or_else(|| self.intact(|it| it.create_group(layout)))?;
        self.scope.seeks_conflict = false;
        let mut offsets: Vec<_> = group.room.iter().map(|&room| self.multiple(256, room) as u32).collect();
        match (flaw, offsets.first_mut()) {
            (Some(5..7), Some(first)) => {
                *first = self.one_of(&[*first + 4, (group.room[0] as u32 / 256 + 1) * 256, u32::MAX - 255])
            }
            (Some(5), None) => offsets.push(0),
            (Some(7), Some(_)) => drop(offsets.pop()),
            _ => {}
        }
        let index = if flaw == Some(7) && group.room.is_empty() { 4 } else { index as u32 };
        Some(Some(Command::SetGroup(index, Some(bound.insert(group).id), offsets)))
    }
}
