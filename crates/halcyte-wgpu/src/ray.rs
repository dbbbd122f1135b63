//! Acceleration structures, and the descriptions of their builds.

use wgpu::custom::*;

use crate::engine::{self, Result};
use crate::handles::{Blas, Handle, Tlas, foreign, optional};

pub(crate) fn blas(blas: engine::Blas) -> (Option<u64>, DispatchBlas) {
    (blas.handle(), DispatchBlas::custom(Blas(blas)))
}

impl BlasInterface for Blas {
    fn prepare_compact_async(&self, callback: BlasCompactCallback) {
        self.0.prepare_compaction_async(|result| callback(result.map_err(|_| wgpu::BlasAsyncError)));
    }

    fn ready_for_compaction(&self) -> bool {
        self.0.ready_for_compaction()
    }
}

impl TlasInterface for Tlas {}

fn triangles<'a>(list: &wgpu::BlasTriangleGeometry<'a>) -> Result<engine::BlasTriangleGeometry<'a>> {
    Ok(engine::BlasTriangleGeometry {
        size: list.size,
        vertex_buffer: list.vertex_buffer.object()?,
        first_vertex: list.first_vertex,
        vertex_stride: list.vertex_stride,
        index_buffer: optional(list.index_buffer)?,
        first_index: list.first_index,
        transform_buffer: optional(list.transform_buffer)?,
        transform_buffer_offset: list.transform_buffer_offset,
    })
}

fn boxes<'a>(list: &wgpu::BlasAabbGeometry<'a>) -> Result<engine::BlasAabbGeometry<'a>> {
    let wgpu::BlasAabbGeometry { size, stride, aabb_buffer, primitive_offset } = *list;
    Ok(engine::BlasAabbGeometry { size, stride, aabb_buffer: aabb_buffer.object()?, primitive_offset })
}

pub(crate) fn bottom<'a>(entry: &wgpu::BlasBuildEntry<'a>) -> Result<engine::BlasBuildEntry<'a>> {
    let geometry = match &entry.geometry {
        wgpu::BlasGeometries::TriangleGeometries(lists) => {
            engine::BlasGeometries::TriangleGeometries(lists.iter().map(triangles).collect::<Result<_>>()?)
        }
        wgpu::BlasGeometries::AabbGeometries(lists) => {
            engine::BlasGeometries::AabbGeometries(lists.iter().map(boxes).collect::<Result<_>>()?)
        }
    };
    Ok(engine::BlasBuildEntry { blas: entry.blas.object()?, geometry })
}

fn instance(instance: &wgpu::TlasInstance) -> Result<engine::TlasInstance<'_>> {
    let Blas(blas) = instance.blas_as_custom().ok_or_else(|| foreign("Blas"))?;
    Ok(engine::TlasInstance {
        blas,
        transform: instance.transform,
        custom_data: instance.custom_data,
        mask: instance.mask,
    })
}

/// As in wgpu, an empty slot takes no instance index.
pub(crate) fn top(tlas: &wgpu::Tlas) -> Result<(&engine::Tlas, Vec<engine::TlasInstance<'_>>)> {
    Ok((tlas.object()?, tlas.get().iter().flatten().map(instance).collect::<Result<_>>()?))
}
