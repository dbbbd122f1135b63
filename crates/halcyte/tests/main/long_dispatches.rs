//! Dispatches with more workgroups along x than the device allows.

use halcyte_layers::{Call, Layer};

use crate::common::*;

/// The machine's driver, with the lowest limit that a driver may have.
struct Narrow(Box<dyn hal::Device>, AdapterInfo);

// SAFETY: it only lowers a limit.
unsafe impl Layer for Narrow {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    fn info(&self) -> &AdapterInfo {
        &self.1
    }
}

const LIMIT: u32 = 65_535;

fn narrow_gpu() -> TestDevice {
    gpu_with(&DeviceDesc::default(), |device| {
        let mut info = device.info().clone();
        info.limits.max_workgroups[0] = LIMIT;
        Narrow(device, info).into_device()
    })
}

#[derive(Args)]
struct Ids<'a> {
    ids: SpanMut<'a, [u32; 4]>,
}

/// In workgroups of two, each thread adds its id, that of its workgroup, the number of those and its y to its element.
/// HLSL cannot ask for the number.
const SOURCES: [(&str, &str); 4] = [
    (
        "ids.slang",
        r#"RWStructuredBuffer<uint4> ids;
        [shader("compute"), numthreads(2, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uint3 group: SV_GroupID) {
            ids[id.y * 2 * WorkgroupCount().x + id.x] += uint4(id.x, group.x, WorkgroupCount().x, group.y);
        }"#,
    ),
    (
        "ids.hlsl",
        "RWStructuredBuffer<uint4> ids : register(u0);
        [numthreads(2, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uint3 group: SV_GroupID) {
            ids[id.y * 2 * 131073 + id.x] += uint4(id.x, group.x, 131073, group.y);
        }",
    ),
    (
        "ids.wgsl",
        "@group(0) @binding(0) var<storage, read_write> ids: array<vec4u>;
        @compute @workgroup_size(2) fn main(
            @builtin(global_invocation_id) id: vec3u, @builtin(workgroup_id) group: vec3u, @builtin(num_workgroups) n: vec3u
        ) { ids[id.y * 2 * n.x + id.x] += vec4u(id.x, group.x, n.x, group.y); }",
    ),
    (
        "ids.comp",
        "#version 450
        layout(local_size_x = 2) in;
        layout(binding = 0) buffer Ids { uvec4 ids[]; };
        void main() {
            uvec3 id = gl_GlobalInvocationID;
            ids[id.y * 2 * gl_NumWorkGroups.x + id.x] += uvec4(id.x, gl_WorkGroupID.x, gl_NumWorkGroups.x, gl_WorkGroupID.y);
        }",
    ),
];

#[test]
fn ids_and_counts_are_right_in_each_language_from_source_and_bundles_and_in_each_replay() -> Outcome {
    let (device, groups) = (narrow_gpu(), 2 * LIMIT + 3);
    let twice = |y| (0..2 * groups).map(move |x| [x, x / 2, groups, y].map(|value| 2 * value));
    let expected: Vec<_> = (0..2).flat_map(twice).chain([[0; 4]; 8]).collect();
    for (name, text) in SOURCES {
        let source = device.compile_shader(name, text)?;
        for shader in [Shader::from_bundle(&source.to_bundle(&[device.info().shader_format])?)?, source] {
            let (pipeline, ids) = (device.compute_pipeline::<Ids>(&shader, "main")?, device.buffer(expected.len())?);
            let recording =
                device.record(|encoder| encoder.dispatch(&pipeline, &Ids { ids: ids.span_mut() }, [groups, 2, 1]))?;
            device.submit([&recording, &recording])?;
            assert!(ids.read()? == expected, "{name}");
        }
    }
    Ok(())
}

#[test]
fn arguments_of_every_size_reach_each_part_whatever_the_width_of_a_workgroup() -> Outcome {
    let device = narrow_gpu();
    // With the span: those that stay inline, those that lose a word or five, and those that go by address.
    for words in [23, 24, 28, 29] {
        let shader = compile(&format!(
            r#"import halcyte;
            [SpecializationConstant] const uint WIDTH = 1;
            struct Args {{ SpanMut<uint> out; uint table[{words}]; }}
            [shader("compute"), numthreads(WIDTH, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uniform Args args) {{
                args.out[id.x] += id.x + args.table[id.x % {words}];
            }}"#
        ));
        let desc = ComputePipelineDesc::new(&shader, "main").constant("WIDTH", 3_u32);
        let (pipeline, threads) = (device.create_compute_pipeline::<DynArgs>(&desc)?, 3 * LIMIT + 1);
        let (table, out): (Vec<u32>, _) =
            ((1..=words).map(|n| n << 20).collect(), device.buffer::<u32>(threads as usize)?);
        let mut args = pipeline.args();
        args.set_span("out", out.span_mut())?;
        args.set_bytes("table", &table.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>())?;
        run(&device, |encoder| {
            encoder.dispatch_threads(&pipeline, &args, [threads, 1, 1])?;
            encoder.dispatch(&pipeline, &args, [1; 3])
        })?;
        let expected = (0..threads).map(|x| (x + table[(x % words) as usize]) * if x < 3 { 2 } else { 1 });
        assert!(out.read()?.into_iter().eq(expected), "{words} words");
    }
    Ok(())
}

#[test]
fn only_a_dispatch_past_the_limit_is_split_and_its_pipeline_is_made_once() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let (pipeline, buffer) = (device.compute_pipeline::<Add>(&SHADER, "add")?, device.buffer::<u32>(1)?);
    let calls = |groups| -> Result<_> {
        device.wait_idle()?;
        stats.reset();
        run(&device, |encoder| encoder.dispatch(&pipeline, &add(&buffer, &buffer, 0), [groups, 1, 1]))?;
        Ok([Call::Dispatch, Call::Barrier, Call::CreateComputePipelines].map(|call| stats.counts().calls(call)))
    };
    let barriers = calls(1)?[1];
    assert_eq!(calls(0)?, [0, 0, 0]);
    assert_eq!(calls(LIMIT)?, [1, barriers, 0]);
    assert_eq!(calls(LIMIT + 1)?, [2, barriers, 1]);
    assert_eq!(calls(3 * LIMIT)?, [3, barriers, 0]);
    let most = u32::MAX / pipeline.workgroup_size()[0] + 1;
    assert_eq!(calls(most)?[0], most.div_ceil(LIMIT).into());
    refused!(calls(most + 1), Limit, "threads along x", "4294967296");
    Ok(())
}

#[test]
fn statistics_count_the_registers_that_a_kernel_needs_where_the_driver_tells() -> Outcome {
    let device = gpu();
    let statistics = |values: u32| {
        let shader = compile(&format!(
            r#"import halcyte;
            struct Args {{ SpanMut<uint> counter; }}
            [shader("compute"), numthreads(32, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uniform Args args) {{
                uint held[{values}];
                [ForceUnroll] for (uint i = 0; i < {values}; i++) held[i] = args.counter[id.x + i];
                for (uint round = 0; round < args.counter.len; round++)
                    [ForceUnroll] for (uint i = 0; i < {values}; i++) held[i] = held[i] * held[(i + 1) % {values}] + round;
                [ForceUnroll] for (uint i = 0; i < {values}; i++) args.counter[id.x + i] = held[i];
            }}"#
        ));
        device.compute_pipeline::<Count>(&shader, "main")?.statistics()
    };
    let (light, heavy) = (statistics(2)?, statistics(80)?);
    println!("{light}\n{heavy}");
    assert_eq!(heavy.to_string().lines().count(), heavy.figures.len());
    assert_eq!(light.registers().is_some(), heavy.registers().is_some());
    assert!(light.registers().zip(heavy.registers()).is_none_or(|(light, heavy)| light < 80 && heavy >= 80));
    assert!(light.spills().all(|figure| figure.value == 0.0), "{light}");
    Ok(())
}
