//! Acceleration structures, on `VK_KHR_acceleration_structure`. An id is the `VkAccelerationStructureKHR`.

use ash::vk::{self, Handle};
use halcyte_hal::extension::*;
use halcyte_hal::{BufferId, Error, Result, VertexComponent};

use crate::command::locate;
use crate::resource::BufferRecord;
use crate::{CommandList, Device, Workarounds, conv};

/// What a list keeps from one build to the next.
#[derive(Default)]
pub struct Builds {
    geometries: Vec<vk::AccelerationStructureGeometryKHR<'static>>,
    ranges: Vec<vk::AccelerationStructureBuildRangeInfoKHR>,
    infos: Vec<vk::AccelerationStructureBuildGeometryInfoKHR<'static>>,
    starts: Vec<*const vk::AccelerationStructureBuildRangeInfoKHR>,
    /// Pools of queries for compacted sizes, and how many of their queries this recording has used.
    pub pools: Vec<vk::QueryPool>,
    pub queries: usize,
}

// SAFETY: the pointers are set and followed within one call.
unsafe impl Send for Builds {}

const POOL_SIZE: usize = 256;

impl Builds {
    /// Adds the geometry's parts, and gives a description that does not yet point at them.
    fn add(
        &mut self,
        geometry: &Geometry<'_>,
        flags: BuildFlags,
        address: impl Fn(BufferId, u64) -> u64,
    ) -> vk::AccelerationStructureBuildGeometryInfoKHR<'static> {
        use vk::BuildAccelerationStructureFlagsKHR as Native;
        let at = |buffer, offset| vk::DeviceOrHostAddressConstKHR { device_address: address(buffer, offset) };
        let first = self.geometries.len();
        let mut push = |ty, data, [opaque, no_duplicates]: [bool; 2], count| {
            let mut geometry = vk::AccelerationStructureGeometryKHR::default().geometry_type(ty).geometry(data);
            if opaque {
                geometry.flags = vk::GeometryFlagsKHR::OPAQUE;
            }
            if no_duplicates {
                geometry.flags |= vk::GeometryFlagsKHR::NO_DUPLICATE_ANY_HIT_INVOCATION;
            }
            self.geometries.push(geometry);
            self.ranges.push(vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count));
        };
        let mut level = Level::Bottom;
        if let &Geometry::Instances(buffer, offset, count) = geometry {
            let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default().data(at(buffer, offset));
            push(
                vk::GeometryTypeKHR::INSTANCES,
                vk::AccelerationStructureGeometryDataKHR { instances },
                [false; 2],
                count,
            );
            level = Level::Top;
        } else if let &Geometry::Triangles(lists) = geometry {
            for list in lists {
                let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
                    .vertex_format(position_format(list))
                    .vertex_data(at(list.vertices.0, list.vertices.1))
                    .vertex_stride(list.stride.into())
                    .max_vertex(list.vertex_count - 1)
                    .index_type(vk::IndexType::NONE_KHR);
                if let Some((buffer, offset, format)) = list.indices {
                    triangles = triangles.index_type(conv::index_type(format)).index_data(at(buffer, offset));
                }
                if let Some((buffer, offset)) = list.transform {
                    triangles.transform_data = at(buffer, offset);
                }
                let data = vk::AccelerationStructureGeometryDataKHR { triangles };
                push(vk::GeometryTypeKHR::TRIANGLES, data, [list.opaque, list.no_duplicates], list.count);
            }
        } else if let &Geometry::Boxes(lists) = geometry {
            for list in lists {
                let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default().stride(list.stride.into());
                let data = vk::AccelerationStructureGeometryDataKHR { aabbs: aabbs.data(at(list.data.0, list.data.1)) };
                push(vk::GeometryTypeKHR::AABBS, data, [list.opaque, list.no_duplicates], list.count);
            }
        }
        let mut info = vk::AccelerationStructureBuildGeometryInfoKHR::default().ty(native_level(level));
        info.geometry_count = (self.geometries.len() - first) as u32;
        let fast = flags.contains(BuildFlags::FAST_BUILD);
        info.flags = if fast { Native::PREFER_FAST_BUILD } else { Native::PREFER_FAST_TRACE };
        if flags.contains(BuildFlags::REFIT) {
            info.flags |= Native::ALLOW_UPDATE;
        }
        if flags.contains(BuildFlags::COMPACT) {
            info.flags |= Native::ALLOW_COMPACTION;
        }
        if flags.contains(BuildFlags::POSITION_FETCH) {
            info.flags |= Native::ALLOW_DATA_ACCESS;
        }
        info
    }
}

/// One of the formats that every driver takes. A fourth component is not read.
fn position_format(list: &Triangles) -> vk::Format {
    let [flat, solid] = match list.component {
        VertexComponent::Float16 => [vk::Format::R16G16_SFLOAT, vk::Format::R16G16B16A16_SFLOAT],
        VertexComponent::Snorm16 => [vk::Format::R16G16_SNORM, vk::Format::R16G16B16A16_SNORM],
        _ => [vk::Format::R32G32_SFLOAT, vk::Format::R32G32B32_SFLOAT],
    };
    if list.flat { flat } else { solid }
}

fn native_level(level: Level) -> vk::AccelerationStructureTypeKHR {
    match level {
        Level::Bottom => vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL,
        Level::Top => vk::AccelerationStructureTypeKHR::TOP_LEVEL,
    }
}

// SAFETY: each method makes the Vulkan calls of the same meaning. A buffer whose size is a multiple of 256 starts at
// such a multiple, in its `VkBuffer` and in memory, which is the most that a structure or scratch memory can need.
unsafe impl RayQueries for Device {
    fn ray_limits(&self) -> RayLimits {
        if self.0.rays.is_none() {
            return RayLimits::default();
        }
        let native: vk::PhysicalDeviceAccelerationStructurePropertiesKHR<'_> = self.0.adapter.properties();
        let narrow = |limit: u64| u32::try_from(limit).unwrap_or(u32::MAX);
        (RayLimits::default().max_geometries(narrow(native.max_geometry_count)))
            .max_triangles(narrow(native.max_primitive_count))
            .max_instances(narrow(native.max_instance_count))
            .hidden_last(self.0.adapter.workarounds.contains(Workarounds::HIDDEN_INSTANCES_LAST))
            .max_bound(
                native
                    .max_per_stage_descriptor_acceleration_structures
                    .min(native.max_descriptor_set_acceleration_structures),
            )
    }

    unsafe fn structure_sizes(&self, geometry: &Geometry<'_>, flags: BuildFlags) -> StructureSizes {
        let mut builds = Builds::default();
        // All that is read of an address is whether a transform's is 0.
        let mut info = builds.add(geometry, flags, |_, _| STRUCTURE_ALIGNMENT);
        info.p_geometries = builds.geometries.as_ptr();
        let counts: Vec<_> = builds.ranges.iter().map(|range| range.primitive_count).collect();
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        if let Some(rays) = &self.0.rays {
            let on = vk::AccelerationStructureBuildTypeKHR::DEVICE;
            // SAFETY: the caller vouches for the counts, and this query ignores addresses.
            unsafe { rays.get_acceleration_structure_build_sizes(on, &info, &counts, &mut sizes) };
        }
        StructureSizes::new(sizes.acceleration_structure_size, sizes.build_scratch_size, sizes.update_scratch_size)
    }

    unsafe fn create_structure(&self, label: &str, level: Level, buffer: BufferId) -> Result<Structure> {
        self.0.alive()?;
        let rays = self.0.rays.as_ref().ok_or_else(|| Error::Unsupported("an acceleration structure".into()))?;
        // SAFETY: the caller vouches for the buffer, which like all of this device's has the usage.
        unsafe {
            let buffer = BufferRecord::of(buffer);
            let info = vk::AccelerationStructureCreateInfoKHR::default().ty(native_level(level)).buffer(buffer.raw);
            let info = info.offset(buffer.offset).size(buffer.size);
            let raw = self.0.check(rays.create_acceleration_structure(&info, None))?;
            self.0.name(raw, label);
            let info = vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(raw);
            Ok(Structure::new(StructureId(raw.as_raw()), rays.get_acceleration_structure_device_address(&info)))
        }
    }

    unsafe fn destroy_structure(&self, structure: StructureId) {
        if let Some(rays) = &self.0.rays {
            // SAFETY: the caller vouches that nothing uses it.
            unsafe { rays.destroy_acceleration_structure(Handle::from_raw(structure.0), None) };
        }
    }
}

// SAFETY: each method records the Vulkan commands of the same meaning.
unsafe impl RayCommands for CommandList {
    unsafe fn build_structures(&mut self, builds: &[Build<'_>]) {
        let (Some(rays), kept) = (self.shared.rays.as_ref().filter(|_| !builds.is_empty()), &mut self.builds) else {
            return;
        };
        kept.geometries.clear();
        kept.ranges.clear();
        kept.infos.clear();
        kept.starts.clear();
        // SAFETY: the caller vouches for the ids.
        let address = |buffer, offset| unsafe { BufferRecord::of(buffer) }.address + offset;
        for build in builds {
            let mut info = kept.add(&build.geometry, build.flags, address);
            info.dst_acceleration_structure = Handle::from_raw(build.target.0);
            info.scratch_data.device_address = address(build.scratch.0, build.scratch.1);
            if build.refit {
                info.mode = vk::BuildAccelerationStructureModeKHR::UPDATE;
                info.src_acceleration_structure = info.dst_acceleration_structure;
            }
            kept.infos.push(info);
        }
        let mut first = 0;
        for info in &mut kept.infos {
            info.p_geometries = kept.geometries[first..].as_ptr();
            kept.starts.push(kept.ranges[first..].as_ptr());
            first += info.geometry_count as usize;
        }
        let (count, infos, ranges) = (builds.len() as u32, kept.infos.as_ptr(), kept.starts.as_ptr());
        // SAFETY: the caller vouches for the builds, and the arrays do not move during the call.
        unsafe { (rays.fp().cmd_build_acceleration_structures_khr)(self.raw, count, infos, ranges) };
    }

    unsafe fn write_compacted_sizes(&mut self, structures: &[StructureId], buffer: BufferId, offset: u64) {
        const TYPE: vk::QueryType = vk::QueryType::ACCELERATION_STRUCTURE_COMPACTED_SIZE_KHR;
        let (Some(rays), device, kept) = (&self.shared.rays, &self.shared.raw, &mut self.builds) else { return };
        // SAFETY: the caller vouches for the ids and the range. Each query is reset, written and copied once.
        unsafe {
            let (buffer, offset) = locate(buffer, offset);
            for (structure, offset) in structures.iter().zip((offset..).step_by(8)) {
                if kept.queries == kept.pools.len() * POOL_SIZE {
                    let info = vk::QueryPoolCreateInfo::default().query_type(TYPE).query_count(POOL_SIZE as u32);
                    match self.shared.check(device.create_query_pool(&info, None)) {
                        Ok(pool) => kept.pools.push(pool),
                        Err(error) => return self.failure = Some(error),
                    }
                }
                let (pool, query) = (kept.pools[kept.queries / POOL_SIZE], (kept.queries % POOL_SIZE) as u32);
                kept.queries += 1;
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                device.cmd_reset_query_pool(self.raw, pool, query, 1);
                let one = [Handle::from_raw(structure.0)];
                rays.cmd_write_acceleration_structures_properties(self.raw, &one, TYPE, pool, query);
                device.cmd_copy_query_pool_results(self.raw, pool, query, 1, buffer, offset, 8, flags);
            }
        }
    }

    unsafe fn compact_structure(&mut self, source: StructureId, target: StructureId) {
        let info = vk::CopyAccelerationStructureInfoKHR::default()
            .src(Handle::from_raw(source.0))
            .dst(Handle::from_raw(target.0))
            .mode(vk::CopyAccelerationStructureModeKHR::COMPACT);
        if let Some(rays) = &self.shared.rays {
            // SAFETY: the caller vouches for both structures.
            unsafe { rays.cmd_copy_acceleration_structure(self.raw, &info) };
        }
    }
}
