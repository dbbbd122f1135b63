//! The checks on bind groups and vertex buffers.

use std::collections::HashMap;

use halcyte_hal::extension::*;
use halcyte_hal::*;

use super::Check;
use super::descs::aligned;
use super::list::{Checker, Use};
use super::objects::{Id, Kind, Registry, Serial};

/// What must be set for a pipeline.
#[derive(Default)]
pub(super) struct Inputs {
    layout: Option<PipelineLayoutId>,
    /// The stride of each vertex buffer, whether it is for instances, and where the attributes of an element end.
    vertex_buffers: Vec<(u32, bool, u32)>,
    robust: bool,
}

/// What a list has set.
#[derive(Default)]
pub(super) struct Bound {
    layout: Option<PipelineLayoutId>,
    groups: HashMap<u32, (BindGroupId, Vec<u32>)>,
    vertex_buffers: HashMap<u32, (BufferRange, u32)>,
}

pub(super) fn group_layout(info: &AdapterInfo, entries: &[BindGroupLayoutEntry]) -> Check {
    ensure!(
        !entries.is_empty() && entries.is_sorted_by(|a, b| a.binding < b.binding),
        "it needs entries, in rising order"
    );
    for &BindGroupLayoutEntry { binding, ty, count, dynamic, .. } in entries {
        ensure!(count > 0, "binding {binding} is an empty array");
        ensure!(!dynamic || (ty.is_buffer() && count == 1), "binding {binding} is dynamic, and is not one buffer");
        if ty == BindingType::AccelerationStructure {
            super::descs::has(info, Features::RAY_QUERIES)?;
        }
    }
    Ok(())
}

impl Registry {
    fn entries(&self, id: BindGroupLayoutId) -> Check<(Serial, &[BindGroupLayoutEntry])> {
        let (serial, object) = self.get(Id::BindGroupLayout(id))?;
        let Kind::BindGroupLayout(entries) = &object.kind else { return Err(format!("{id:?} is no layout")) };
        Ok((serial, entries))
    }

    fn groups(&self, id: PipelineLayoutId) -> Check<&[BindGroupLayoutId]> {
        let Kind::PipelineLayout(groups) = &self.get(Id::PipelineLayout(id))?.1.kind else {
            return Err(format!("{id:?} is no layout"));
        };
        Ok(groups)
    }

    pub(super) fn pipeline_layout(&self, limits: &BindingLimits, groups: &[BindGroupLayoutId]) -> Check {
        ensure!(groups.len() <= limits.max_bind_groups as usize, "it has over {} groups", limits.max_bind_groups);
        let entries = groups.iter().map(|&group| Ok(self.entries(group)?.1)).collect::<Check<Vec<_>>>()?.concat();
        if let Some((what, count, most)) = limits.exceeded(&entries) {
            return Err(format!("it has {count} {what}, and may have {most}"));
        }
        Ok(())
    }

    /// Gives the serial of the layout.
    pub(super) fn bind_group(
        &self,
        limits: &BindingLimits,
        layout: BindGroupLayoutId,
        resources: &[BindingResource],
    ) -> Check<Serial> {
        let (serial, entries) = self.entries(layout)?;
        let count = BindGroupLayoutEntry::each_resource(entries).count();
        ensure!(count == resources.len(), "it has {} resources, and its layout takes {count}", resources.len());
        for (entry, resource) in BindGroupLayoutEntry::each_resource(entries).zip(resources) {
            match (entry.ty, *resource) {
                (ty, BindingResource::Buffer(range)) if ty.is_buffer() => {
                    let (_, name, _) = self.range(range)?;
                    if let Kind::Buffer { size, .. } = self.get(Id::Buffer(range.buffer))?.1.kind {
                        aligned(&format!("the size of {name}"), size, BINDING_ALIGNMENT)?;
                    }
                    aligned("an offset", range.offset, limits.alignment(ty).into())?;
                    aligned("a size", range.size, 4)?;
                    let most = if ty == BindingType::UniformBuffer {
                        limits.max_uniform_size
                    } else {
                        limits.max_storage_size
                    };
                    ensure!(range.size <= most.into(), "the range of {name} has over {most} bytes");
                }
                (ty @ (BindingType::SampledTexture | BindingType::StorageTexture), BindingResource::Texture(view)) => {
                    let usage =
                        if ty == BindingType::SampledTexture { TextureUsage::SAMPLED } else { TextureUsage::STORAGE };
                    let (_, view) = self.get(Id::View(view))?;
                    ensure!(
                        matches!(view.kind, Kind::View(desc) if desc.usage.contains(usage)),
                        "{} lacks {usage:?}",
                        view.name
                    );
                }
                (BindingType::Sampler, BindingResource::Sampler(_)) => {}
                (BindingType::AccelerationStructure, BindingResource::Structure(id)) => {
                    let (_, structure) = self.get(Id::Structure(id))?;
                    ensure!(
                        matches!(structure.kind, Kind::Structure(Level::Top, _)),
                        "{} is no top level",
                        structure.name
                    );
                }
                (ty, _) => return Err(format!("binding {} is a {ty:?}, and is given {resource:?}", entry.binding)),
            }
        }
        Ok(serial)
    }

    pub(super) fn inputs(&self, layout: Option<PipelineLayoutId>, buffers: &[VertexBufferLayout<'_>]) -> Check<Inputs> {
        layout.map(|layout| self.groups(layout)).transpose()?;
        ensure!(buffers.is_empty() || layout.is_some(), "it has vertex buffers, and no layout");
        ensure!(buffers.len() <= MAX_VERTEX_BUFFERS as usize, "it has over {MAX_VERTEX_BUFFERS} vertex buffers");
        let mut taken = [false; MAX_VERTEX_ATTRIBUTES as usize];
        let mut vertex_buffers = Vec::new();
        for buffer in buffers {
            aligned("a stride", buffer.stride.into(), 4)?;
            ensure!(buffer.stride <= MAX_VERTEX_STRIDE, "a stride is over {MAX_VERTEX_STRIDE}");
            let (room, mut end) = (if buffer.stride == 0 { MAX_VERTEX_STRIDE } else { buffer.stride }, 0);
            for &VertexAttribute { location, offset, component, count, .. } in buffer.attributes {
                let is_packed = matches!(component, VertexComponent::Unorm10_10_10_2 | VertexComponent::Unorm8Bgra);
                let exists =
                    count == 4 || (!is_packed && (matches!(count, 1 | 2) || (count, component.size()) == (3, 4)));
                ensure!(exists, "there is no vertex format of {count} {component:?}");
                let size = component.size() * count;
                aligned("an attribute's offset", offset.into(), size.min(4).into())?;
                end = offset.saturating_add(size).max(end);
                ensure!(end <= room, "attribute {location} passes its stride");
                let is_new = taken.get_mut(location as usize).is_some_and(|taken| !std::mem::replace(taken, true));
                ensure!(is_new, "location {location} comes twice, or is not below {MAX_VERTEX_ATTRIBUTES}");
            }
            vertex_buffers.push((buffer.stride, buffer.per_instance, end));
        }
        Ok(Inputs { layout, vertex_buffers, robust: false })
    }
}

impl Inputs {
    pub(super) fn robust(self, robust: bool) -> Self {
        Self { robust, ..self }
    }
}

impl Bound {
    fn see_layout(&mut self, layout: Option<PipelineLayoutId>) {
        if std::mem::replace(&mut self.layout, layout) != layout {
            self.groups.clear();
        }
    }
}

impl<'a> Checker<'a> {
    /// A group's layout, and its resources.
    fn group(&mut self, id: BindGroupId) -> Check<(BindGroupLayoutId, &'a [BindingResource])> {
        let Kind::BindGroup(layout, resources) = &self.object(Id::BindGroup(id))?.1.kind else {
            return Err(format!("{id:?} is no bind group"));
        };
        Ok((*layout, resources))
    }

    fn binding_limits(&self) -> BindingLimits {
        self.device.extension::<dyn BindGroups>().map(BindGroups::binding_limits).unwrap_or_default()
    }

    pub(super) fn set_bind_group(
        &mut self,
        point: BindPoint,
        slot: GroupSlot,
        group: BindGroupId,
        offsets: &[u32],
    ) -> Check {
        ensure!(slot.point == point, "here a group is set for {point:?}, and not for {:?}", slot.point);
        self.object(Id::PipelineLayout(slot.layout))?;
        let (layout, _) = self.group(group)?;
        let wanted = self.registry.groups(slot.layout)?.get(slot.index as usize);
        ensure!(wanted == Some(&layout), "the group lacks the layout of the pipeline layout's group {}", slot.index);
        let dynamic = self.registry.entries(layout)?.1.iter().filter(|entry| entry.dynamic);
        let (count, limits) = (dynamic.clone().count(), self.binding_limits());
        ensure!(count == offsets.len(), "it has {} offsets, and the group takes {count}", offsets.len());
        for (entry, &offset) in dynamic.zip(offsets) {
            aligned("a dynamic offset", offset.into(), limits.alignment(entry.ty).into())?;
        }
        self.recorded.bound.see_layout(Some(slot.layout));
        self.recorded.bound.groups.insert(slot.index, (group, offsets.into()));
        Ok(())
    }

    pub(super) fn set_vertex_buffer(&mut self, slot: u32, range: BufferRange, stride: u32) -> Check {
        ensure!(slot < MAX_VERTEX_BUFFERS, "slot {slot} is not below {MAX_VERTEX_BUFFERS}");
        aligned("the offset", range.offset, 4)?;
        ensure!(range.size < 1 << 32, "the range is not under 4 GiB");
        self.recorded.bound.vertex_buffers.insert(slot, (range, stride));
        self.buffer(range, Use::read(Access::VERTEX_INPUT))
    }

    /// Notes a command's use of all that its pipeline takes. It fetches vertices and instances below `ends`.
    pub(super) fn use_inputs(&mut self, inputs: &Inputs, access: Access, ends: [u64; 2]) -> Check {
        self.recorded.bound.see_layout(inputs.layout);
        for (slot, &(stride, per_instance, end)) in (0..).zip(&inputs.vertex_buffers) {
            let (range, set) =
                self.recorded.bound.vertex_buffers.get(&slot).ok_or(format!("vertex buffer {slot} is not set"))?;
            ensure!(*set == stride, "vertex buffer {slot} has a stride of {set}, and the pipeline one of {stride}");
            let after_first = range.size.checked_sub(end.into());
            let count =
                after_first.map_or(0, |bytes| bytes.checked_div(stride.into()).map_or(u64::MAX, |more| more + 1));
            let needed = ends[usize::from(per_instance)];
            ensure!(
                inputs.robust || needed <= count,
                "it needs {needed} elements of vertex buffer {slot}, and {count} are set"
            );
        }
        let count = inputs.layout.map_or(Ok(0), |layout| self.registry.groups(layout).map(<[_]>::len))?;
        for index in 0..count as u32 {
            let (group, offsets) =
                self.recorded.bound.groups.get(&index).cloned().ok_or(format!("bind group {index} is not set"))?;
            let ((layout, resources), mut offsets) = (self.group(group)?, offsets.into_iter());
            for (entry, resource) in
                BindGroupLayoutEntry::each_resource(self.registry.entries(layout)?.1).zip(resources)
            {
                let how = match entry.ty {
                    BindingType::UniformBuffer => Use::read(Access::UNIFORM),
                    // As with a span, nothing tells whether the shader writes it.
                    BindingType::StorageBuffer | BindingType::StorageTexture => {
                        Use { states: &[State::Storage], access, writes: false }
                    }
                    BindingType::SampledTexture if self.binding_limits().sampled_storage => {
                        Use { states: &[State::Read, State::Storage], access, writes: false }
                    }
                    _ => Use::read(access),
                };
                if let BindingResource::Buffer(mut range) = *resource {
                    range.offset += entry.dynamic.then(|| offsets.next()).flatten().map_or(0, u64::from);
                    self.buffer(range, how)?;
                } else if let BindingResource::Texture(view) = *resource
                    && let Kind::View(view) = self.object(Id::View(view))?.1.kind
                {
                    self.use_view(&view, how)?;
                } else if let BindingResource::Structure(id) = *resource {
                    self.structure(id, how, true)?;
                }
            }
        }
        Ok(())
    }
}
