//! The extension of ray-tracing pipelines. Its rays are those of the area `rays`, which also tests the structures.

use halcyte_hal::extension::*;

use super::prelude::*;
use super::rays::{Built, Rays, moved, triangle};
use crate::shaders::{self, Compiled};

pub(super) fn commands<'a>(list: &'a mut Recorder<'_>) -> &'a mut dyn TraceCommands {
    list.extension::<dyn TraceCommands>().expect("`Tracer::new` has checked for it")
}

/// A pipeline and its table.
pub(super) struct Tracer {
    pub pipeline: PipelineId,
    pub table: ShaderTable,
}

impl Tracer {
    /// Its generation shader is `generate`. Each hit group is a list of entry points, and is the next record.
    pub unsafe fn new(
        cx: &Context<'_>,
        library: &'static Compiled,
        misses: &[&str],
        hit_groups: &[&[&str]],
        depth: u32,
    ) -> Verdict<Self> {
        cx.needs(Features::RAY_TRACING_PIPELINES)?;
        let device = cx.extension::<dyn RayPipelines>("RayPipelines")?;
        check(cx.recorder()?.extension::<dyn TraceCommands>().is_some(), "a list does not offer TraceCommands")?;
        let limits = device.ray_pipeline_limits();
        check(limits.max_attribute_size >= 32 && limits.max_invocations >= 1 << 30, format!("too low: {limits:?}"))?;
        if limits.max_depth < depth {
            return Err(Stop::Lacks(format!("a recursion depth of {depth}")));
        }
        let mut names = [&["generate"], misses, &hit_groups.concat()].concat();
        names.sort_unstable();
        names.dedup();
        let (mut stages, mut code) = (Vec::new(), Vec::new());
        for name in &names {
            stages.push(shaders::library(library)?.entry(name)?.stage);
            code.push(shaders::code(library, &cx.request(name))?);
        }
        let find = |among: &[&str], stage| {
            (0..names.len()).find(|&at| stages[at] == stage && among.contains(&names[at])).map(|at| at as u32)
        };
        let general =
            [("generate", Stage::RayGeneration)].into_iter().chain(misses.iter().map(|&name| (name, Stage::Miss)));
        let general = general.filter_map(|(name, stage)| find(&[name], stage)).map(ShaderGroup::General);
        let hits = hit_groups.iter().map(|group| ShaderGroup::Hit {
            intersection: find(group, Stage::Intersection),
            any_hit: find(group, Stage::AnyHit),
            closest_hit: find(group, Stage::ClosestHit),
        });
        let groups: Vec<_> = general.chain(hits).collect();
        let stages: Vec<_> = stages.iter().zip(&code).map(|(&stage, code)| (stage, code.as_hal())).collect();
        let desc = RayPipelineDesc::new(&stages, &groups).label("rays").max_depth(depth);
        let pipeline = cx.pipelines(device.create_ray_pipelines(&[desc]), 1)?[0];

        // The hit groups come first, and no array starts the buffer.
        let (handles, mut records) = (device.shader_group_handles(pipeline, groups.len() as u32)?, [[0; 32]; 32]);
        let (generation, (miss_handles, hit_handles)) = (handles[0], handles[1..].split_at(misses.len()));
        records[2..][..hit_handles.len()].copy_from_slice(hit_handles);
        records[22..][..miss_handles.len()].copy_from_slice(miss_handles);
        records[30] = generation;
        let table = ShaderTable::new(cx.buffer(&records)?.id, 30 * 32).misses((22 * 32, misses.len() as u32));
        Ok(Self { pipeline, table: table.hits((2 * 32, hit_groups.len() as u32)) })
    }

    /// Traces a row of rays, whose shader takes a scene, a span of results and then `rest`.
    pub unsafe fn expect(&self, cx: &Context<'_>, top: Built, rest: &[u32], wanted: &[[u32; 4]]) -> Verdict {
        let hits = cx.buffer(&vec![[9u32; 4]; wanted.len()])?;
        let args = Args::new().with(top.structure.handle).span(hits.write_address, wanted.len());
        let args = rest.iter().fold(args, |args, &word| args.with(word));
        cx.run(|list| {
            list.next(COMPUTE, &[(hits.into(), State::Storage)]);
            commands(list).trace_rays(self.pipeline, &args, &self.table, [wanted.len() as u32, 1, 1]);
        })?;
        same("traced hits", &cx.read(hits, wanted.len())?, wanted)
    }
}

const FIRST_MISS: [u32; 4] = [1, 0, 0, 0];

unsafe fn a_ray_runs_the_record_that_it_its_instance_and_its_list_add_up_to(cx: &Context<'_>) -> Verdict {
    let [first, second]: [&[&str]; 2] = [&["firstHit"], &["secondHit"]];
    let records = [first, second, second, &[], second, first, first];
    let tracer = Tracer::new(cx, &shaders::TRACED_RAYS, &["firstMiss", "secondMiss"], &records, 1)?;
    let rays = Rays::structures(cx)?;
    let lists = [rays.triangles(&[triangle(0, 1.0)])?[0], rays.triangles(&[triangle(1, 2.0)])?[0]];
    let bottom = rays.build(Geometry::Triangles(&lists), BuildFlags::empty())?;
    let top = rays.top(&[moved(bottom, 0.0, 0.0).id(7), moved(bottom, 2.0, 1.0).id(8).table_offset(3)])?;
    // The records 0, 2, 3 and 5. The third has no shader.
    tracer.expect(cx, top, &[0, 2, 0], &[[3, 7, 0, 36], [4, 7, 1, 32], [0; 4], [3, 8, 1, 28], FIRST_MISS])?;
    // The records 1, 1, 4 and 4.
    tracer.expect(cx, top, &[1, 0, 1], &[[4, 7, 0, 36], [4, 7, 1, 32], [4, 8, 0, 32], [4, 8, 1, 28], [2, 5, 0, 0]])
}

unsafe fn an_intersection_shader_reports_hits_that_an_any_hit_shader_can_ignore(cx: &Context<'_>) -> Verdict {
    let tracer = Tracer::new(cx, &shaders::TRACED_RAYS, &["firstMiss"], &[&["layers", "skipTop", "layerHit"]], 1)?;
    let rays = Rays::structures(cx)?;
    let under = |x: f32| [x, 0.0, 0.5, x + 0.5, 0.5, 3.5];
    let boxes = cx.buffer(&[under(1.0), under(0.0), under(3.0)])?.id;
    let lists = [Boxes::new((boxes, 0), 2).opaque(false), Boxes::new((boxes, 48), 1)];
    let top = rays.top(&[moved(rays.build(Geometry::Boxes(&lists), BuildFlags::empty())?, 0.0, 0.0)])?;
    tracer.expect(cx, top, &[0; 3], &[[2, 1, 2, 32], [2, 0, 2, 32], FIRST_MISS, [1, 0, 1, 28]])
}

unsafe fn a_closest_hit_shader_traces_a_ray_of_its_own(cx: &Context<'_>) -> Verdict {
    let tracer = Tracer::new(cx, &shaders::TRACED_RAYS, &["firstMiss"], &[&["firstHit"], &["pierce"]], 2)?;
    let rays = Rays::structures(cx)?;
    let triangles = rays.triangles(&[triangle(0, 6.0), triangle(0, 1.5), triangle(1, 2.0)])?;
    let top = rays.top(&[moved(rays.build(Geometry::Triangles(&triangles), BuildFlags::empty())?, 0.0, 0.0).id(5)])?;
    tracer.expect(cx, top, &[1, 0, 0], &[[53, 5, 0, 18], [51, 0, 0, 0], FIRST_MISS])
}

unsafe fn an_indirect_trace_reads_its_size_from_a_buffer(cx: &Context<'_>) -> Verdict {
    let tracer = Tracer::new(cx, &shaders::TRACED_RAYS, &["firstMiss"], &[&["firstHit"]], 1)?;
    let rays = Rays::structures(cx)?;
    let bottom = rays.build(Geometry::Triangles(&rays.triangles(&[triangle(1, 1.0)])?), BuildFlags::empty())?;
    let top = rays.top(&[moved(bottom, 0.0, 0.0)])?;
    let (hits, sizes) = (cx.buffer(&[[9u32; 4]; 5])?, cx.buffer(&[7u32, 2, 2, 1, 5, 0, 1])?);
    let args = Args::new().with(top.structure.handle).span(hits.write_address, 5).with([0u32; 3]);
    cx.run(|list| {
        for offset in [4, 16] {
            list.next(COMPUTE | Access::INDIRECT, &[(hits.into(), State::Storage)]);
            commands(list).trace_rays_indirect(tracer.pipeline, &args, &tracer.table, sizes.id, offset);
        }
    })?;
    same("hits", &cx.read(hits, 5)?, &[FIRST_MISS, [3, 0, 0, 36], FIRST_MISS, FIRST_MISS, [9; 4]])
}

cases![
    a_ray_runs_the_record_that_it_its_instance_and_its_list_add_up_to,
    an_intersection_shader_reports_hits_that_an_any_hit_shader_can_ignore,
    a_closest_hit_shader_traces_a_ray_of_its_own,
    an_indirect_trace_reads_its_size_from_a_buffer,
];
