//! What a bottom level is built of, checked against its sizes and its buffers.

use std::ops::Range;
use std::sync::Arc;

use halcyte::hal::extension::{Boxes, Geometry, Triangles};
use halcyte::hal::{BufferId, IndexFormat};
use wgt::BlasGeometrySizeDescriptors as Sizes;
use wgt::{AccelerationStructureFlags as Flags, AccelerationStructureGeometryFlags as GeometryFlags};
use wgt::{BlasAABBGeometrySizeDescriptor as BoxSizes, BlasTriangleGeometrySizeDescriptor as TriangleSizes};

use super::{Blas, BlasInner};
use crate::buffer::BufferInner;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::{Buffer, Result, conv};

/// A list of triangles. Each position is finite, or has NaN as its x to leave its triangles out.
#[derive(Clone, Copy, Debug)]
pub struct BlasTriangleGeometry<'a> {
    /// Its formats and flags, which are those of its bottom level's creation, and its counts, which are no greater.
    pub size: &'a TriangleSizes,
    /// Its vertices.
    pub vertex_buffer: &'a Buffer,
    /// How many of those to skip.
    pub first_vertex: u32,
    /// The bytes from one vertex to the next.
    pub vertex_stride: u64,
    /// Its indices, if `size` has any. One that is too large stands for the last vertex.
    pub index_buffer: Option<&'a Buffer>,
    /// How many of those to skip.
    pub first_index: Option<u32>,
    /// With `USE_TRANSFORM`: the three rows of a matrix that positions are multiplied by.
    pub transform_buffer: Option<&'a Buffer>,
    /// Where that starts.
    pub transform_buffer_offset: Option<u64>,
}

/// A list of axis-aligned bounding boxes. Each is six `f32`s: its least corner, and then its greatest.
#[derive(Clone, Copy, Debug)]
pub struct BlasAabbGeometry<'a> {
    /// Its flags, which are those of its bottom level's creation, and its count, which is no greater.
    pub size: &'a BoxSizes,
    /// The bytes from one box to the next.
    pub stride: u64,
    /// Its boxes.
    pub aabb_buffer: &'a Buffer,
    /// The byte at which the first starts.
    pub primitive_offset: u32,
}

/// The lists of one bottom level.
#[derive(Clone, Debug)]
pub enum BlasGeometries<'a> {
    /// Triangles.
    TriangleGeometries(Vec<BlasTriangleGeometry<'a>>),
    /// Boxes.
    AabbGeometries(Vec<BlasAabbGeometry<'a>>),
}

/// A bottom level to build.
#[derive(Clone, Debug)]
pub struct BlasBuildEntry<'a> {
    /// The bottom level.
    pub blas: &'a Blas,
    /// What it is to hold.
    pub geometry: BlasGeometries<'a>,
}

/// Geometry as the backend takes it.
pub(crate) enum Shape {
    Triangles(Vec<Triangles>),
    Boxes(Vec<Boxes>),
}

/// The bytes that a build reads.
#[derive(Default)]
pub(crate) struct Inputs<'a> {
    pub direct: Vec<(&'a Arc<BufferInner>, Range<u64>)>,
    /// Those of each list that has indices, in order.
    pub indices: Vec<Indices<'a>>,
}

pub(crate) struct Indices<'a> {
    pub buffer: &'a Arc<BufferInner>,
    pub bytes: Range<u64>,
    pub format: wgt::IndexFormat,
}

/// Stands for a buffer where only sizes matter.
const NOWHERE: (BufferId, u64) = (BufferId(0), 0);

fn triangles(device: &DeviceInner, size: &TriangleSizes, flags: Flags) -> Result<Triangles> {
    let (format, corners) = (size.vertex_format, size.index_count.unwrap_or(size.vertex_count));
    let allowed = device.features.allowed_vertex_formats_for_blas();
    let Some((component, count)) = conv::vertex_format(format).filter(|_| allowed.contains(&format)) else {
        bail!(Invalid, "positions are {format:?}, and can be {allowed:?}");
    };
    // wgpu holds vertices to this limit too.
    ensure_limit!(size.vertex_count, device.limits, max_blas_primitive_count, "the number of its vertices");
    let agree = size.index_count.is_some() == size.index_format.is_some();
    ensure!(agree, Invalid, "indices have both a count and a format");
    Ok(Triangles::new(NOWHERE, if size.vertex_count == 0 { 0 } else { corners / 3 })
        .vertex_count(size.vertex_count.max(1))
        .component(component)
        .flat(count == 2)
        .stride(format.size() as u32)
        // A build reads clamped copies, which have this format.
        .indices(size.index_count.map(|_| (NOWHERE.0, 0, IndexFormat::U32)))
        .transform(flags.contains(Flags::USE_TRANSFORM).then_some(NOWHERE))
        .opaque(size.flags.contains(GeometryFlags::OPAQUE))
        .no_duplicates(size.flags.contains(GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION)))
}

fn boxes(size: &BoxSizes) -> Boxes {
    Boxes::new(NOWHERE, size.primitive_count)
        .opaque(size.flags.contains(GeometryFlags::OPAQUE))
        .no_duplicates(size.flags.contains(GeometryFlags::NO_DUPLICATE_ANY_HIT_INVOCATION))
}

fn check_stride(stride: u64, least: u32, alignment: u32) -> Result<u32> {
    let fits = (least.into()..=u32::MAX.into()).contains(&stride);
    ensure!(fits, Invalid, "its stride is {stride}, and must be from {least} to 2³² − 1");
    check_aligned("its stride", stride, alignment.into()).map(|()| stride as u32)
}

/// The bytes of `count` elements of `size` bytes each.
fn extent(count: u32, stride: u32, size: u32) -> u64 {
    count.checked_sub(1).map_or(0, |before| u64::from(before) * u64::from(stride) + u64::from(size))
}

fn input<'a>(
    device: &DeviceInner,
    buffer: &'a Buffer,
    offset: u64,
    size: u64,
) -> Result<(&'a Arc<BufferInner>, Range<u64>)> {
    let buffer = buffer.get(device)?;
    buffer.check_usage(wgt::BufferUsages::BLAS_INPUT)?;
    Ok((buffer, buffer.bytes(offset, Some(size))?))
}

impl<'a> Inputs<'a> {
    fn read(&mut self, device: &DeviceInner, buffer: &'a Buffer, offset: u64, size: u64) -> Result<(BufferId, u64)> {
        let (buffer, bytes) = input(device, buffer, offset, size)?;
        self.direct.push((buffer, bytes));
        // What has no bytes may start at the end of its buffer, where there is no address.
        Ok((buffer.raw.id, if size == 0 { 0 } else { offset }))
    }

    fn triangles(
        &mut self,
        blas: &BlasInner,
        most: &TriangleSizes,
        given: &BlasTriangleGeometry<'a>,
    ) -> Result<Triangles> {
        let (device, size) = (&*blas.head.device, given.size);
        let same =
            (size.vertex_format, size.index_format, size.flags) == (most.vertex_format, most.index_format, most.flags);
        ensure!(same, Mismatch, "its formats or flags differ from those at creation, {most:?}");
        let fits = size.vertex_count <= most.vertex_count && size.index_count <= most.index_count;
        ensure!(fits, OutOfRange, "it has more vertices or indices than at creation, {most:?}");
        let mut list = triangles(device, size, blas.flags)?;
        list.stride = check_stride(given.vertex_stride, list.position_size(), list.component.size())?;
        let start = u64::from(given.first_vertex) * given.vertex_stride;
        list.vertices = self.read(
            device,
            given.vertex_buffer,
            start,
            extent(size.vertex_count, list.stride, list.position_size()),
        )?;
        match (size.index_count.zip(size.index_format), given.index_buffer.zip(given.first_index)) {
            (Some((count, format)), Some((buffer, first))) => {
                check_aligned("the number of its indices", count.into(), 3)?;
                let [offset, size] =
                    [first, count].map(|indices| u64::from(indices) * conv::index_format(format).size());
                let (buffer, bytes) = input(device, buffer, offset, size)?;
                self.indices.push(Indices { buffer, bytes, format });
            }
            (None, _) if given.index_buffer.is_none() => {}
            _ => bail!(Mismatch, "it has an index buffer and a first index if its size has indices, and not otherwise"),
        }
        match (&mut list.transform, given.transform_buffer.zip(given.transform_buffer_offset)) {
            (Some(transform), Some((buffer, offset))) => {
                check_aligned("the offset of its transform", offset, wgt::TRANSFORM_BUFFER_ALIGNMENT)?;
                *transform = self.read(device, buffer, offset, size_of::<[f32; 12]>() as u64)?;
            }
            (None, _) if given.transform_buffer.is_none() => {}
            _ => bail!(Mismatch, "it has a transform buffer and its offset with USE_TRANSFORM, and not otherwise"),
        }
        Ok(list)
    }

    fn boxes(&mut self, blas: &BlasInner, most: &BoxSizes, given: &BlasAabbGeometry<'a>) -> Result<Boxes> {
        let (count, offset) = (given.size.primitive_count, given.primitive_offset.into());
        ensure!(given.size.flags == most.flags, Mismatch, "its flags differ from those at creation, {:?}", most.flags);
        ensure!(
            count <= most.primitive_count,
            OutOfRange,
            "it has {count} boxes, and room for {}",
            most.primitive_count
        );
        check_aligned("its offset", offset, 8)?;
        let mut list = boxes(given.size).stride(check_stride(given.stride, Boxes::SIZE, 8)?);
        list.data = self.read(&blas.head.device, given.aabb_buffer, offset, extent(count, list.stride, Boxes::SIZE))?;
        Ok(list)
    }
}

/// Checks each list against the size at its position.
fn lists<S, G, T>(sizes: &[S], given: &[G], mut check: impl FnMut(&S, &G) -> Result<T>) -> Result<Vec<T>> {
    ensure!(given.len() <= sizes.len(), OutOfRange, "it has {} geometries, and room for {}", given.len(), sizes.len());
    let check =
        |(index, (size, list))| check(size, list).map_err(|error| error.within(format_args!("geometry {index}")));
    sizes.iter().zip(given).enumerate().map(check).collect()
}

impl Shape {
    /// The most that a bottom level of these sizes can hold.
    pub fn largest(device: &DeviceInner, sizes: &Sizes, flags: Flags) -> Result<Self> {
        let (shape, counts): (_, Vec<_>) = match sizes {
            Sizes::Triangles { descriptors } => {
                let lists =
                    descriptors.iter().map(|size| triangles(device, size, flags)).collect::<Result<Vec<_>>>()?;
                let counts = lists.iter().map(|list| u64::from(list.count)).collect();
                (Self::Triangles(lists), counts)
            }
            Sizes::AABBs { descriptors } => {
                let counts = descriptors.iter().map(|size| size.primitive_count.into()).collect();
                (Self::Boxes(descriptors.iter().map(boxes).collect()), counts)
            }
        };
        ensure_limit!(counts.len(), device.limits, max_blas_geometry_count, "the number of its geometries");
        ensure_limit!(
            counts.iter().sum::<u64>(),
            device.limits,
            max_blas_primitive_count,
            "the number of its primitives"
        );
        Ok(shape.or_empty(device))
    }

    /// Checks a build, and adds what it reads to `inputs`. The lists do not have their indices yet.
    pub fn of_build<'a>(blas: &BlasInner, given: &BlasGeometries<'a>, inputs: &mut Inputs<'a>) -> Result<Self> {
        let shape = match (&blas.sizes, given) {
            (Some(Sizes::Triangles { descriptors }), BlasGeometries::TriangleGeometries(given)) => {
                Self::Triangles(lists(descriptors, given, |most, list| inputs.triangles(blas, most, list))?)
            }
            (Some(Sizes::AABBs { descriptors }), BlasGeometries::AabbGeometries(given)) => {
                Self::Boxes(lists(descriptors, given, |most, list| inputs.boxes(blas, most, list))?)
            }
            (Some(_), _) => bail!(Mismatch, "it was created for the other of triangles and boxes"),
            (None, _) => bail!(State, "it is compacted, and so cannot be built"),
        };
        Ok(shape.or_empty(&blas.head.device))
    }

    /// Backends take at least one list.
    fn or_empty(mut self, device: &DeviceInner) -> Self {
        let zeros = (device.zeros().buffer, 0);
        match &mut self {
            Self::Triangles(lists) if lists.is_empty() => lists.push(Triangles::new(zeros, 0)),
            Self::Boxes(lists) if lists.is_empty() => lists.push(Boxes::new(zeros, 0)),
            _ => {}
        }
        self
    }

    /// One triangle that is a point. No ray hits it, but it has bounds, which some drivers need of every instance.
    pub fn point(device: &DeviceInner) -> Self {
        Self::Triangles(vec![Triangles::new((device.zeros().buffer, 0), 1)])
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Self::Triangles(lists) => lists.iter().all(|list| list.count == 0),
            Self::Boxes(lists) => lists.iter().all(|list| list.count == 0),
        }
    }

    pub fn geometry(&self) -> Geometry<'_> {
        match self {
            Self::Triangles(lists) => Geometry::Triangles(lists),
            Self::Boxes(lists) => Geometry::Boxes(lists),
        }
    }
}
