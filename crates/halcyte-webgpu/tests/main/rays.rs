//! Acceleration structures. Ray `x` looks down on column `x` from a height of 10.

use halcyte_webgpu::wgt::{AccelerationStructureFlags as Flags, AccelerationStructureGeometryFlags as GeometryFlags};
use wgt::{BlasGeometrySizeDescriptors as Sizes, BlasTriangleGeometrySizeDescriptor as TriangleSizes, IndexFormat};

use crate::harness::*;

/// The height of each hit, and its instance's custom data. A box is hit at a height of 7.
const CAST: &str = "
    enable wgpu_ray_query;
    @group(0) @binding(0) var scene: acceleration_structure;
    @group(0) @binding(1) var<storage, read_write> hits: array<vec2u>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {
        let x = id.x;
        var query: ray_query;
        rayQueryInitialize(&query, scene, RayDesc(0, 1, 0, 100, vec3(f32(x) + 0.25, 0.25, 10), vec3(0, 0, -1)));
        while rayQueryProceed(&query) { rayQueryGenerateIntersection(&query, 3f); }
        let hit = rayQueryGetCommittedIntersection(&query);
        hits[x] = select(vec2(u32(round(10 - hit.t)), hit.instance_custom_data), vec2u(), hit.kind == 0);
    }";
const MISS: [u32; 2] = [0; 2];
const UPDATE: wgt::AccelerationStructureUpdateMode = wgt::AccelerationStructureUpdateMode::Build;

fn rays() -> Gpu {
    gpu_needing(halcyte::Features::RAY_QUERIES, Features::EXPERIMENTAL_RAY_QUERY)
}

fn triangle(x: f32, height: f32) -> [[f32; 3]; 3] {
    [[x, 0.0, height], [x + 0.9, 0.0, height], [x, 0.9, height]]
}

fn sizes(vertex_count: u32, indices: Option<(IndexFormat, u32)>) -> TriangleSizes {
    let ((index_format, index_count), vertex_format) = (indices.unzip(), wgt::VertexFormat::Float32x3);
    TriangleSizes { vertex_format, vertex_count, index_format, index_count, flags: GeometryFlags::OPAQUE }
}

fn list<'a>(size: &'a TriangleSizes, vertex_buffer: &'a Buffer) -> BlasTriangleGeometry<'a> {
    BlasTriangleGeometry {
        size,
        vertex_buffer,
        first_vertex: 0,
        vertex_stride: 12,
        index_buffer: None,
        first_index: None,
        transform_buffer: None,
        transform_buffer_offset: None,
    }
}

fn blas(gpu: &Gpu, flags: Flags, descriptors: &[TriangleSizes]) -> Blas {
    let desc = wgt::CreateBlasDescriptor { label: None, flags, update_mode: UPDATE };
    gpu.create_blas(&desc, Sizes::Triangles { descriptors: descriptors.into() })
}

fn tlas(gpu: &Gpu) -> Tlas {
    gpu.create_tlas(&wgt::CreateTlasDescriptor {
        label: None,
        max_instances: 4,
        flags: Flags::empty(),
        update_mode: UPDATE,
    })
}

fn build(encoder: &CommandEncoder, blas: &Blas, lists: &[BlasTriangleGeometry<'_>]) {
    let geometry = BlasGeometries::TriangleGeometries(lists.into());
    encoder.build_acceleration_structures(&[BlasBuildEntry { blas, geometry }], &[]);
}

/// Builds it of one triangle under ray 0.
fn build_one(gpu: &Gpu, encoder: &CommandEncoder, blas: &Blas, height: f32) {
    build(encoder, blas, &[list(&sizes(3, None), &gpu.buffer_from(&triangle(0.0, height), B::BLAS_INPUT))]);
}

fn moved(blas: &Blas, x: f32, custom_data: u32) -> TlasInstance<'_> {
    TlasInstance { blas, transform: [1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0], custom_data, mask: 1 }
}

fn place(encoder: &CommandEncoder, tlas: &Tlas, instances: &[TlasInstance<'_>]) {
    encoder.build_acceleration_structures(&[], &[(tlas, instances.into())]);
}

fn cast(gpu: &Gpu, encoder: &CommandEncoder, tlas: &Tlas) -> Buffer {
    cast_with(gpu, encoder, tlas, CAST)
}

fn cast_with(gpu: &Gpu, encoder: &CommandEncoder, tlas: &Tlas, source: &str) -> Buffer {
    let (pipeline, hits) = (kernel(gpu, source, None), gpu.buffer(32, B::STORAGE | B::COPY_SRC));
    let group =
        gpu.group(&pipeline.get_bind_group_layout(0), &[BindingResource::AccelerationStructure(tlas), whole(&hits)]);
    compute(encoder, |pass| {
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, Some(&group), &[]);
        pass.dispatch_workgroups(4, 1, 1);
    });
    hits
}

/// Places the instances, and casts the rays, in the encoder that has built their bottom levels.
fn hits(gpu: &Gpu, encoder: CommandEncoder, instances: &[TlasInstance<'_>]) -> Vec<[u32; 2]> {
    let tlas = tlas(gpu);
    place(&encoder, &tlas, instances);
    let hits = cast(gpu, &encoder, &tlas);
    gpu.queue.submit([encoder.finish()]);
    gpu.read(&hits, 4)
}

#[test]
fn an_instance_is_hit_unless_it_is_masked_or_has_no_inverse_given_ray_queries() {
    let gpu = rays();
    let (blas, encoder) = (blas(&gpu, Flags::empty(), &[sizes(3, None)]), gpu.create_command_encoder(None));
    build_one(&gpu, &encoder, &blas, 2.0);
    let mut instances = [0, 1, 2, 3].map(|x| moved(&blas, x as f32, 0xab_cd00 + x));
    (instances[1].mask, instances[3].transform[10]) = (2, 0.0);
    assert_eq!(hits(&gpu, encoder, &instances), [[2, 0xab_cd00], MISS, [2, 0xab_cd02], MISS]);
}

#[test]
fn instances_after_a_hidden_one_are_hit_and_keep_their_indices_given_ray_queries() {
    let gpu = rays();
    let (blas, tlas) = (blas(&gpu, Flags::empty(), &[sizes(3, None)]), tlas(&gpu));
    gpu.run(|encoder| build_one(&gpu, encoder, &blas, 2.0));
    let source = CAST.replace("instance_custom_data", "instance_index");
    let ways: [fn(&mut TlasInstance<'_>); 2] = [|each| each.mask = 0, |each| each.transform[10] = 0.0];
    for (hide, hidden) in ways.into_iter().flat_map(|hide| (0..16).map(move |hidden| (hide, hidden))) {
        let shown = |x: u32| hidden >> x & 1 == 0;
        let mut instances = [0, 1, 2, 3].map(|x| moved(&blas, x as f32, 9));
        (0..).zip(&mut instances).filter(|(x, _)| !shown(*x)).for_each(|(_, instance)| hide(instance));
        gpu.run(|encoder| place(encoder, &tlas, &instances));
        gpu.wait();
        let encoder = gpu.create_command_encoder(None);
        let hits = cast_with(&gpu, &encoder, &tlas, &source);
        gpu.queue.submit([encoder.finish()]);
        assert_eq!(gpu.read::<[u32; 2]>(&hits, 4), [0, 1, 2, 3].map(|x| if shown(x) { [2, x] } else { MISS }));
    }
}

#[test]
fn instances_after_one_of_an_empty_bottom_level_are_hit_given_ray_queries() {
    let gpu = rays();
    let [full, empty] = [(); 2].map(|()| blas(&gpu, Flags::empty(), &[sizes(3, None)]));
    let encoder = gpu.create_command_encoder(None);
    build_one(&gpu, &encoder, &full, 2.0);
    build(&encoder, &empty, &[]);
    let instances = [moved(&empty, 0.0, 1), moved(&full, 1.0, 2), moved(&empty, 2.0, 3), moved(&full, 3.0, 4)];
    assert_eq!(hits(&gpu, encoder, &instances), [MISS, [2, 2], MISS, [2, 4]]);
}

#[test]
fn indices_start_anywhere_and_one_that_is_too_large_is_the_last_vertex_given_ray_queries() {
    let gpu = rays();
    let vertices = gpu.buffer_from(&[[[9.0; 3]; 3], triangle(0.0, 1.0), triangle(1.0, 2.0)], B::BLAS_INPUT);
    let short = gpu.buffer_from(&[9_u16, 0, 1, 2, 3, 4, 60_000, 9], B::BLAS_INPUT);
    let wide = gpu.buffer_from(&[9, 9, 3, 4, u32::MAX], B::BLAS_INPUT);
    let matrices = [0.0_f32, 2.0].map(|x| [1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, x]);
    let matrices = gpu.buffer_from(&matrices, B::BLAS_INPUT);
    let sizes = [sizes(6, Some((IndexFormat::Uint16, 6))), sizes(6, Some((IndexFormat::Uint32, 3)))];
    let lists = [(0, &short), (1, &wide)].map(|(at, indices)| BlasTriangleGeometry {
        first_vertex: 3,
        index_buffer: Some(indices),
        first_index: Some(1 + at),
        transform_buffer: Some(&matrices),
        transform_buffer_offset: Some(48 * u64::from(at)),
        ..list(&sizes[at as usize], &vertices)
    });
    let (blas, encoder) = (blas(&gpu, Flags::USE_TRANSFORM, &sizes), gpu.create_command_encoder(None));
    build(&encoder, &blas, &lists);
    assert_eq!(hits(&gpu, encoder, &[moved(&blas, 0.0, 5)]), [[1, 5], [2, 5], MISS, [4, 5]]);
}

#[test]
fn boxes_are_candidates_and_a_bottom_level_of_nothing_is_never_hit_given_ray_queries() {
    let gpu = rays();
    let size = wgt::BlasAABBGeometrySizeDescriptor { primitive_count: 2, flags: GeometryFlags::OPAQUE };
    let desc = wgt::CreateBlasDescriptor { label: None, flags: Flags::empty(), update_mode: UPDATE };
    let (boxes, empty) =
        (gpu.create_blas(&desc, Sizes::AABBs { descriptors: vec![size.clone()] }), blas(&gpu, Flags::empty(), &[]));
    let aabb_buffer = &gpu.buffer_from(&[0.0_f32, 1.0, 3.0].map(|x| [x, 0.0, 0.0, x + 0.5, 0.5, 8.0]), B::BLAS_INPUT);
    let geometry = BlasGeometries::AabbGeometries(vec![BlasAabbGeometry {
        size: &size,
        stride: 24,
        aabb_buffer,
        primitive_offset: 24,
    }]);
    let encoder = gpu.create_command_encoder(None);
    encoder.build_acceleration_structures(&[BlasBuildEntry { blas: &boxes, geometry }], &[]);
    build(&encoder, &empty, &[]);
    assert_eq!(hits(&gpu, encoder, &[moved(&boxes, 0.0, 1), moved(&empty, 0.0, 2)]), [MISS, [7, 1], MISS, [7, 1]]);
}

#[test]
fn a_submit_refuses_builds_and_uses_out_of_order_and_changes_nothing_given_ray_queries() {
    let gpu = rays();
    let (blas, tlas) = (blas(&gpu, Flags::empty(), &[sizes(3, None)]), tlas(&gpu));
    let bottom = |encoder: &CommandEncoder| build_one(&gpu, encoder, &blas, 1.0);
    let top = |encoder: &CommandEncoder| place(encoder, &tlas, &[moved(&blas, 0.0, 0)]);
    let trace = |encoder: &CommandEncoder| drop(cast(&gpu, encoder, &tlas));
    let submit = |steps: &[&dyn Fn(&CommandEncoder)]| {
        gpu.cause(|| gpu.run(|encoder| steps.iter().for_each(|step| step(encoder))))
    };
    assert_eq!(submit(&[&bottom, &trace]), Some(Cause::State));
    assert_eq!(submit(&[&top]), Some(Cause::State));
    assert_eq!(submit(&[&bottom, &top, &bottom, &trace]), Some(Cause::State));
    assert_eq!([submit(&[&bottom]), submit(&[&top]), submit(&[&trace]), submit(&[&bottom])], [None; 4]);
    assert_eq!(submit(&[&trace]), Some(Cause::State));
    assert_eq!(submit(&[&top, &trace]), None);
}

#[test]
fn a_top_level_keeps_its_bottom_levels_until_the_work_before_its_next_build_is_done_given_ray_queries() {
    let gpu = rays();
    let tlas = tlas(&gpu);
    let rebuild = |encoder: &CommandEncoder, height| {
        let blas = blas(&gpu, Flags::empty(), &[sizes(3, None)]);
        build_one(&gpu, encoder, &blas, height);
        place(encoder, &tlas, &[moved(&blas, 0.0, 0)]);
    };
    gpu.run(|encoder| rebuild(encoder, 1.0));
    gpu.wait();
    let encoder = gpu.create_command_encoder(None);
    let before = cast(&gpu, &encoder, &tlas);
    rebuild(&encoder, 6.0);
    let after = cast(&gpu, &encoder, &tlas);
    gpu.queue.submit([encoder.finish()]);
    assert_eq!([&before, &after].map(|hits| gpu.read::<u32>(hits, 1)[0]), [1, 6]);
}

#[test]
fn a_compacted_copy_outlives_its_source_and_needs_a_size_of_the_latest_build_given_ray_queries() {
    let gpu = rays();
    let source = blas(&gpu, Flags::ALLOW_COMPACTION, &[sizes(3, None)]);
    assert_eq!(gpu.cause(|| source.prepare_compaction_async(|result| assert!(result.is_err()))), Some(Cause::State));
    for height in [1.0, 5.0] {
        gpu.run(|encoder| build_one(&gpu, encoder, &source, height));
        assert_eq!(gpu.cause(|| gpu.queue.compact_blas(&source)), Some(Cause::State));
        source.prepare_compaction_async(Result::unwrap);
        gpu.wait();
        assert!(source.ready_for_compaction());
    }
    let compact = gpu.queue.compact_blas(&source);
    drop(source);
    assert_eq!(hits(&gpu, gpu.create_command_encoder(None), &[moved(&compact, 1.0, 3)]), [MISS, [5, 3], MISS, MISS]);
    assert_eq!(gpu.cause(|| gpu.run(|encoder| build_one(&gpu, encoder, &compact, 1.0))), Some(Cause::State));
}

#[test]
fn a_build_is_held_to_its_sizes_and_its_buffers_given_ray_queries() {
    let gpu = rays();
    let (three, six, indexed) = (sizes(3, None), sizes(6, None), sizes(3, Some((IndexFormat::Uint16, 3))));
    let (blas, tlas) = (blas(&gpu, Flags::empty(), std::slice::from_ref(&three)), tlas(&gpu));
    let (vertices, plain) = (gpu.buffer(72, B::BLAS_INPUT), gpu.buffer(72, B::VERTEX));
    let good = list(&three, &vertices);
    for (lists, cause) in [
        (vec![good; 2], Cause::OutOfRange),
        (vec![list(&six, &vertices)], Cause::OutOfRange),
        (vec![list(&indexed, &vertices)], Cause::Mismatch),
        (vec![list(&three, &plain)], Cause::MissingUsage),
        (vec![BlasTriangleGeometry { first_vertex: 4, ..good }], Cause::OutOfRange),
        (vec![BlasTriangleGeometry { vertex_stride: 8, ..good }], Cause::Invalid),
        (vec![BlasTriangleGeometry { vertex_stride: u64::MAX, ..good }], Cause::Invalid),
        (vec![BlasTriangleGeometry { vertex_stride: 14, ..good }], Cause::Misaligned),
        (vec![BlasTriangleGeometry { transform_buffer: Some(&vertices), ..good }], Cause::Mismatch),
    ] {
        assert_eq!(gpu.cause(|| gpu.run(|encoder| build(encoder, &blas, &lists))), Some(cause), "{lists:?}");
    }
    for instances in [vec![moved(&blas, 0.0, 0); 5], vec![moved(&blas, 0.0, 1 << 24)]] {
        assert_eq!(gpu.cause(|| gpu.run(|encoder| place(encoder, &tlas, &instances))), Some(Cause::OutOfRange));
    }
    let twice =
        |encoder: &CommandEncoder| encoder.build_acceleration_structures(&[], &[(&tlas, vec![]), (&tlas, vec![])]);
    assert_eq!(gpu.cause(|| gpu.run(twice)), Some(Cause::Conflict));
}

#[test]
fn without_the_feature_there_are_no_structures_and_no_inputs() {
    let gpu = gpu();
    assert_eq!(gpu.cause(|| tlas(&gpu)), Some(Cause::MissingFeature));
    assert_eq!(gpu.cause(|| gpu.buffer(4, B::BLAS_INPUT)), Some(Cause::MissingFeature));
}
