//! Acceleration structures, seen in each way to trace rays that the device has. Ray `x` looks down on column `x` from a
//! height of 10.

use halcyte_hal::extension::*;

use super::bindings;
use super::prelude::*;
use super::traced_rays::Tracer;
use crate::shaders;

const BUILD: Access = Access::BUILD_READ.union(Access::BUILD_WRITE);
const MISS: [u32; 4] = [0; 4];
const FRONT: u32 = 1;
const BACK: u32 = 2;

/// A triangle that is counter-clockwise from above, under one ray.
pub(super) fn triangle(column: u32, height: f32) -> [[f32; 3]; 3] {
    let x = column as f32;
    [[x, 0.0, height], [x + 0.9, 0.0, height], [x, 0.9, height]]
}

fn hit(height: f32, id: u32, triangle: u32, side: u32) -> [u32; 4] {
    [(4.0 * (10.0 - height)) as u32, id, triangle, side]
}

fn commands<'a>(list: &'a mut Recorder<'_>) -> &'a mut dyn RayCommands {
    list.extension::<dyn RayCommands>().expect("`Rays::structures` has checked for it")
}

#[derive(Clone, Copy)]
pub(super) struct Built {
    pub structure: Structure,
    buffer: Buffer,
    size: u64,
    flags: BuildFlags,
}

pub(super) struct Rays<'a> {
    cx: &'a Context<'a>,
    device: &'a dyn RayQueries,
    query: Option<PipelineId>,
    tracer: Option<Tracer>,
}

impl<'a> Rays<'a> {
    /// For building, with no shader to cast rays.
    pub unsafe fn structures(cx: &'a Context<'a>) -> Verdict<Self> {
        if !cx.has(Features::RAY_TRACING_PIPELINES) {
            cx.needs(Features::RAY_QUERIES)?;
        }
        let device = cx.extension::<dyn RayQueries>("RayQueries")?;
        check(device.ray_limits().max_instances >= (1 << 24) - 1, format!("too low: {:?}", device.ray_limits()))?;
        check(cx.recorder()?.extension::<dyn RayCommands>().is_some(), "a list does not offer RayCommands")?;
        Ok(Self { cx, device, query: None, tracer: None })
    }

    unsafe fn new(cx: &'a Context<'a>) -> Verdict<Self> {
        let mut rays = Self::structures(cx)?;
        if cx.has(Features::RAY_QUERIES) {
            let code = shaders::code(&shaders::RAYS, &cx.request("cast"))?;
            let created = cx.device.create_compute_pipelines(&[ComputePipelineDesc::new(code.as_hal())]);
            rays.query = Some(cx.pipelines(created, 1)?[0]);
        }
        if cx.has(Features::RAY_TRACING_PIPELINES) {
            rays.tracer = Some(Tracer::new(cx, &shaders::RAYS, &["miss"], &[&["ignore", "closest"]], 1)?);
        }
        Ok(rays)
    }

    unsafe fn create(&self, level: Level, size: u64, flags: BuildFlags) -> Verdict<Built> {
        let buffer = self.cx.buffer_in(Memory::Device, size as usize)?;
        let structure = self.device.create_structure("structure", level, buffer.id)?;
        self.cx.own(Owned::Structure(structure.id));
        Ok(Built { structure, buffer, size, flags })
    }

    unsafe fn run(&self, target: Built, geometry: Geometry<'_>, refit: bool) -> Verdict {
        let sizes = self.device.structure_sizes(&geometry, target.flags);
        let size = STRUCTURE_ALIGNMENT + if refit { sizes.refit_scratch } else { sizes.build_scratch };
        let scratch = self.cx.buffer_in(Memory::Device, size as usize)?;
        let build = Build::new(target.structure.id, geometry, target.flags, (scratch.id, STRUCTURE_ALIGNMENT));
        self.cx.run(|list| {
            list.next(BUILD, &[(target.buffer.into(), State::Storage), (scratch.into(), State::Storage)]);
            commands(list).build_structures(&[build.refit(refit)]);
        })
    }

    pub unsafe fn build(&self, geometry: Geometry<'_>, flags: BuildFlags) -> Verdict<Built> {
        let level = if matches!(geometry, Geometry::Instances(..)) { Level::Top } else { Level::Bottom };
        let built = self.create(level, self.device.structure_sizes(&geometry, flags).structure, flags)?;
        self.run(built, geometry, false).map(|()| built)
    }

    pub unsafe fn triangles(&self, triangles: &[[[f32; 3]; 3]]) -> Verdict<[Triangles; 1]> {
        Ok([Triangles::new((self.cx.buffer(triangles)?.id, 0), triangles.len() as u32)])
    }

    unsafe fn instances(&self, instances: &[InstanceRecord]) -> Verdict<Geometry<'static>> {
        let records = instances.iter().flat_map(InstanceRecord::to_bytes);
        let bytes: Vec<u8> = [0xff; 16].into_iter().chain(records).collect();
        Ok(Geometry::Instances(self.cx.upload(&bytes)?.id, 16, instances.len() as u32))
    }

    pub unsafe fn top(&self, instances: &[InstanceRecord]) -> Verdict<Built> {
        self.build(self.instances(instances)?, BuildFlags::REFIT)
    }

    unsafe fn expect(&self, top: Built, mask: u32, wanted: &[[u32; 4]]) -> Verdict {
        self.tracer.iter().try_for_each(|tracer| tracer.expect(self.cx, top, &[mask], wanted))?;
        let Some(query) = self.query else { return Ok(()) };
        let hits = self.cx.buffer(&vec![[9u32; 4]; wanted.len()])?;
        let args = Args::new().with(top.structure.handle).span(hits.write_address, wanted.len()).with(mask);
        self.cx.run(|list| list.compute(query, &args, [1; 3], hits))?;
        same("hits", &self.cx.read(hits, wanted.len())?, wanted)
    }

    /// Runs a shader that has the top level in a bind group, with one workgroup for each result.
    unsafe fn expect_bound(&self, source: &str, top: Built, wanted: &[[u32; 4]]) -> Verdict {
        let cx = self.cx;
        cx.needs(Features::RAY_QUERIES)?;
        if self.device.ray_limits().max_bound == 0 {
            return Err(Stop::Lacks("acceleration structures in bind groups".into()));
        }
        let hits = cx.buffer(&[[9u32; 4]; 16])?;
        let entry = BindGroupLayoutEntry::new;
        let group = [
            (entry(0, BindingType::AccelerationStructure), BindingResource::Structure(top.structure.id)),
            (entry(1, BindingType::StorageBuffer), BindingResource::Buffer(BufferRange::new(hits.id, 0, 256))),
        ];
        let (layout, groups) = bindings::layout(cx, &[&group])?;
        let code = shaders::from_wgsl(cx.device.info().shader_format, source, "main")?;
        let desc = ComputePipelineDesc::new(ShaderCode::new(&code, "main").workgroup_size([1; 3])).layout(Some(layout));
        let pipeline = cx.pipelines(cx.device.create_compute_pipelines(&[desc]), 1)?[0];
        cx.run(|list| {
            list.next(COMPUTE, &[(hits.into(), State::Storage)]);
            bindings::commands(list).set_bind_group(
                GroupSlot { point: BindPoint::Compute, layout, index: 0 },
                groups[0],
                &[],
            );
            list.dispatch(pipeline, &[], [wanted.len() as u32, 1, 1]);
        })?;
        same("hits", &cx.read(hits, wanted.len())?, wanted)
    }
}

pub(super) fn moved(bottom: Built, x: f32, z: f32) -> InstanceRecord {
    let transform = [[1.0, 0.0, 0.0, x], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, z]];
    InstanceRecord::new(bottom.structure.handle).transform(transform)
}

unsafe fn a_ray_finds_the_nearest_triangle_of_any_list(cx: &Context<'_>) -> Verdict {
    let rays = Rays::new(cx)?;
    let [plain] = rays.triangles(&[triangle(0, 1.0), triangle(1, 2.0), triangle(1, 4.0)])?;
    // Vertices of 16 bytes, after one that the offset skips. The second triangle is wound the other way.
    let corners = [[9.0; 3]].into_iter().chain(triangle(2, 3.0)).chain(triangle(0, 5.0));
    let vertices = cx.buffer(&corners.map(|[x, y, z]| [x, y, z, 7.0]).collect::<Vec<_>>())?;
    let indices = cx.buffer(&[9u16, 9, 3, 4, 5, 2, 1, 0])?;
    let indexed = Triangles::new((vertices.id, 16), 2).vertex_count(6).stride(16);
    let indexed = indexed.indices(Some((indices.id, 4, IndexFormat::U16)));
    let [unconfirmed] = rays.triangles(&[triangle(3, 1.0)])?;
    let bottom = rays.build(Geometry::Triangles(&[plain, indexed, unconfirmed.opaque(false)]), BuildFlags::empty())?;
    let wanted = [hit(5.0, 0, 100, FRONT), hit(4.0, 0, 2, FRONT), hit(3.0, 0, 101, BACK), MISS];
    rays.expect(rays.top(&[moved(bottom, 0.0, 0.0)])?, 0xff, &wanted)
}

unsafe fn instances_have_their_transform_id_mask_and_flags(cx: &Context<'_>) -> Verdict {
    let rays = Rays::new(cx)?;
    let bottom = rays.build(Geometry::Triangles(&rays.triangles(&[triangle(0, 1.0)])?), BuildFlags::FAST_BUILD)?;
    let mut instances = vec![
        moved(bottom, 0.0, 2.0).id(0xab_cdef),
        moved(bottom, 1.0, 0.0).id(1).mask(0b10),
        moved(bottom, 2.0, 0.0).id(2).flags(InstanceFlags::FLIP_FACING),
        moved(bottom, 3.0, 0.0).flags(InstanceFlags::NOT_OPAQUE),
    ];
    let at = if rays.device.ray_limits().hidden_last { instances.len() } else { 1 };
    instances.splice(at..at, [InstanceRecord::new(0), moved(bottom, 3.0, 5.0).mask(0)]);
    let top = rays.top(&instances)?;
    rays.expect(top, 0b11, &[hit(3.0, 0xab_cdef, 0, FRONT), hit(1.0, 1, 0, FRONT), hit(1.0, 2, 0, BACK), MISS])?;
    rays.expect(top, 0b01, &[hit(3.0, 0xab_cdef, 0, FRONT), MISS])?;
    rays.expect(rays.top(&[])?, 0xff, &[MISS])
}

unsafe fn a_refit_follows_vertices_and_instances(cx: &Context<'_>) -> Verdict {
    let rays = Rays::new(cx)?;
    let bottom = rays.build(Geometry::Triangles(&rays.triangles(&[triangle(0, 1.0)])?), BuildFlags::REFIT)?;
    let top = rays.top(&[moved(bottom, 0.0, 0.0)])?;
    rays.expect(top, 0xff, &[hit(1.0, 0, 0, FRONT), MISS, MISS, MISS])?;
    rays.run(bottom, Geometry::Triangles(&rays.triangles(&[triangle(2, 6.0)])?), true)?;
    rays.run(top, rays.instances(&[moved(bottom, 1.0, 1.0).id(4)])?, true)?;
    rays.expect(top, 0xff, &[MISS, MISS, MISS, hit(7.0, 4, 0, FRONT)])
}

unsafe fn a_compacted_structure_is_no_larger_and_outlives_its_source(cx: &Context<'_>) -> Verdict {
    let rays = Rays::new(cx)?;
    let triangles: Vec<_> = (0..200).map(|column| triangle(column, (column % 4) as f32)).collect();
    let source = rays.build(Geometry::Triangles(&rays.triangles(&triangles)?), BuildFlags::COMPACT)?;
    let sizes = cx.buffer_in(Memory::Readback, 16)?;
    cx.run(|list| {
        list.next(Access::BUILD_READ | Access::COPY_WRITE, &[]);
        commands(list).write_compacted_sizes(&[source.structure.id], sizes.id, 8);
    })?;
    let size = cx.fetch::<u64>(sizes, 2)?[1];
    check((1..=source.size).contains(&size), format!("{} bytes compact to {size}", source.size))?;
    let compact = rays.create(Level::Bottom, size.next_multiple_of(STRUCTURE_ALIGNMENT), source.flags)?;
    cx.run(|list| {
        list.next(BUILD, &[(compact.buffer.into(), State::Storage)]);
        commands(list).compact_structure(source.structure.id, compact.structure.id);
    })?;
    cx.destroy(Owned::Structure(source.structure.id));
    cx.destroy(Owned::Buffer(source.buffer.id));
    let wanted: Vec<_> = (0..8).map(|column| hit((column % 4) as f32, 0, column, FRONT)).collect();
    rays.expect(rays.top(&[moved(compact, 0.0, 0.0)])?, 0xff, &wanted)
}

unsafe fn positions_are_read_in_their_format_and_then_transformed(cx: &Context<'_>) -> Verdict {
    let rays = Rays::new(cx)?;
    let matrices = cx.buffer(&[[9.0_f32; 4], [1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 3.0]])?;
    let flat = Triangles::new((cx.buffer(&[0_i16, 0, 30000, 0, 0, 30000])?.id, 0), 1).flat(true).stride(4);
    let flat = flat.component(VertexComponent::Snorm16).transform(Some((matrices.id, 16)));
    let [one, two] = [0x3c00_u16, 0x4000];
    let halves = cx.buffer(&[[0, 0, two, 0], [one, 0, two, 0], [0, one, two, 0]])?;
    let halves = Triangles::new((halves.id, 0), 1).component(VertexComponent::Float16).stride(8);
    let empty = Triangles::new(halves.vertices, 0).component(VertexComponent::Float16).stride(8);
    let bottom = rays.build(Geometry::Triangles(&[flat, empty, halves]), BuildFlags::empty())?;
    rays.expect(rays.top(&[moved(bottom, 0.0, 0.0)])?, 0xff, &[hit(2.0, 0, 200, FRONT), hit(3.0, 0, 0, FRONT), MISS])
}

unsafe fn a_bound_top_level_offers_its_boxes_as_candidates(cx: &Context<'_>) -> Verdict {
    let rays = Rays::structures(cx)?;
    let under = |x: f32| [x, 0.0, 0.0, x + 0.5, 0.5, 1.0, 7.0, 7.0];
    let boxes = Boxes::new((cx.buffer(&[under(1.0), under(2.0), under(0.0)])?.id, 32), 2).stride(32);
    let bottom = rays.build(Geometry::Boxes(&[boxes.no_duplicates(true)]), BuildFlags::empty())?;
    let top = rays.top(&[moved(bottom, 0.0, 0.0).id(5)])?;
    rays.expect_bound(include_str!("../../shaders/boxes.wgsl"), top, &[[16, 5, 1, 1], MISS, [12, 5, 0, 1]])
}

unsafe fn a_hit_gives_the_vertices_of_its_triangle(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::RAY_POSITION_FETCH)?;
    let rays = Rays::structures(cx)?;
    let triangles = rays.triangles(&[triangle(1, 3.0), triangle(0, 2.0)])?;
    let bottom = rays.build(Geometry::Triangles(&triangles), BuildFlags::POSITION_FETCH)?;
    let top = rays.top(&[moved(bottom, 0.0, 0.0)])?;
    rays.expect_bound(include_str!("../../shaders/positions.wgsl"), top, &[[0, 9, 9, 20], [10, 19, 9, 30]])
}

cases![
    positions_are_read_in_their_format_and_then_transformed,
    a_bound_top_level_offers_its_boxes_as_candidates,
    a_hit_gives_the_vertices_of_its_triangle,
    a_ray_finds_the_nearest_triangle_of_any_list,
    instances_have_their_transform_id_mask_and_flags,
    a_refit_follows_vertices_and_instances,
    a_compacted_structure_is_no_larger_and_outlives_its_source,
];
