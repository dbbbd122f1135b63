//! Seeded layouts of buffers that only some stages see.

use wgt::{BufferBindingType, ShaderStages as Stages};

use crate::harness::*;
use crate::layouts;

const STEP: u32 = 256;
const STAGES: [Stages; 3] = [Stages::COMPUTE, Stages::VERTEX, Stages::FRAGMENT];
/// How many dispatches a layout gets, and how many draws.
const ROUNDS: usize = 4;

/// By stage and by round, the number that was read from each of four bindings, or 0 if the stage cannot see it.
type Results = [[[u32; 4]; ROUNDS]; 3];

/// The groups to set before a round, each with its dynamic offsets.
type Changes = Vec<(u32, Vec<u32>)>;

#[derive(Clone, Copy, Debug)]
struct Binding {
    /// It counts across the groups.
    number: u32,
    group: u32,
    uniform: bool,
    dynamic: bool,
    visibility: Stages,
}

impl Binding {
    fn entry(&self) -> wgt::BindGroupLayoutEntry {
        let ty = if self.uniform { BufferBindingType::Uniform } else { BufferBindingType::Storage { read_only: true } };
        let ty = layouts::buffer(ty, self.dynamic, 0);
        wgt::BindGroupLayoutEntry { binding: self.number, visibility: self.visibility, ty, count: None }
    }
}

fn random_bindings(rng: &mut fastrand::Rng) -> [Binding; 4] {
    let groups = [[0, 0, 0, 1], [0, 0, 1, 1], [0, 1, 1, 1], [0, 0, 1, 2], [0, 1, 1, 2], [0, 1, 2, 2]][rng.usize(..6)];
    [0, 1, 2, 3].map(|number| Binding {
        number,
        group: groups[number as usize],
        uniform: rng.bool(),
        dynamic: rng.u32(..4) > 0,
        visibility: STAGES.into_iter().filter(|_| rng.u32(..3) > 0).collect(),
    })
}

fn source(bindings: &[Binding; 4]) -> String {
    let globals = bindings.map(|Binding { number, group, uniform, .. }| {
        let space = if uniform { "uniform" } else { "storage" };
        format!("@group({group}) @binding({number}) var<{space}> b{number}: vec4u;")
    });
    let [compute, vertex, fragment] = STAGES.map(|stage| {
        let read = |it: Binding| if it.visibility.contains(stage) { format!("b{}.x", it.number) } else { "0".into() };
        format!("vec4u({})", bindings.map(read).join(", "))
    });
    format!(
        "{}
        struct Results {{ seen: array<array<vec4u, {ROUNDS}>, 3>, dispatches: u32 }}
        @group(3) @binding(0) var<storage, read_write> results: Results;
        @compute @workgroup_size(1) fn compute() {{
            results.seen[0][results.dispatches] = {compute};
            results.dispatches++;
        }}
        struct Point {{
            @builtin(position) position: vec4f,
            @location(0) @interpolate(flat) seen: vec4u,
            @location(1) @interpolate(flat) draw: u32,
        }}
        @vertex fn vertex(@builtin(instance_index) draw: u32) -> Point {{
            return Point(vec4f(0, 0, 0, 1), {vertex}, draw);
        }}
        @fragment fn fragment(point: Point) -> @location(0) u32 {{
            results.seen[1][point.draw] = point.seen;
            results.seen[2][point.draw] = {fragment};
            return 0;
        }}",
        globals.join("\n")
    )
}

/// The changes of each round, and what the stages should then read.
fn random_rounds(rng: &mut fastrand::Rng, bindings: &[Binding; 4]) -> ([Changes; ROUNDS], Results) {
    let (mut steps, mut wanted) = ([0; 4], Results::default());
    let rounds = std::array::from_fn(|round| {
        let mut changes = Vec::new();
        for group in (0..=bindings[3].group).rev() {
            if round == 0 || rng.bool() {
                let dynamic = bindings.iter().filter(|it| it.group == group && it.dynamic);
                let offsets = dynamic.map(|it| {
                    steps[it.number as usize] = rng.u32(..8);
                    steps[it.number as usize] * STEP
                });
                changes.push((group, offsets.collect()));
            }
        }
        for (stage, wanted) in STAGES.into_iter().zip(&mut wanted) {
            let number = |it: Binding| 1 + 8 * it.number + steps[it.number as usize];
            wanted[round] = bindings.map(|it| if it.visibility.contains(stage) { number(it) } else { 0 });
        }
        changes
    });
    (rounds, wanted)
}

/// Binding n is at step 8n of `numbers`. The results are in a fourth group.
fn run(gpu: &Gpu, numbers: &Buffer, bindings: &[Binding; 4], rounds: &[Changes]) -> Results {
    let inputs = [0, 1, 2].map(|group| {
        let own = bindings.iter().filter(|it| it.group == group);
        let layout = layouts::create(gpu, &Vec::from_iter(own.clone().map(Binding::entry)));
        let entry = |it: &Binding| BindGroupEntry {
            binding: it.number,
            resource: part(numbers, (8 * it.number * STEP).into(), 16),
        };
        let entries = &Vec::from_iter(own.map(entry));
        (gpu.create_bind_group(&BindGroupDescriptor { label: None, layout: &layout, entries }), layout)
    });
    let output_entries = layouts::entries(Stages::COMPUTE | Stages::FRAGMENT, &[(layouts::STORAGE, 0)]);
    let output_layout = layouts::create(gpu, &output_entries);
    let results = gpu.buffer(size_of::<Results>() as u64 + 16, B::STORAGE | B::COPY_SRC);
    let output = gpu.group(&output_layout, &[whole(&results)]);
    let layout = layouts::join(gpu, &[&inputs[0].1, &inputs[1].1, &inputs[2].1, &output_layout].map(Some), 0);
    let (source, target) = (source(bindings), gpu.texture(Format::R32Uint, [1, 1], T::RENDER_ATTACHMENT));
    let module = &gpu.shader(&source);
    let points = gpu.create_render_pipeline(&RenderPipelineDescriptor {
        layout: Some(&layout),
        primitive: wgt::PrimitiveState { topology: wgt::PrimitiveTopology::PointList, ..Default::default() },
        ..render_desc(module, &[Some(Format::R32Uint.into())], &[])
    });
    gpu.run(|encoder| {
        compute(encoder, |pass| {
            pass.set_pipeline(&kernel(gpu, &source, Some(&layout)));
            pass.set_bind_group(3, Some(&output), &[]);
            for changes in rounds {
                changes
                    .iter()
                    .for_each(|(at, offsets)| pass.set_bind_group(*at, Some(&inputs[*at as usize].0), offsets));
                pass.dispatch_workgroups(1, 1, 1);
            }
        });
        render(encoder, color(&view(&target)), |pass| {
            pass.set_pipeline(&points);
            pass.set_bind_group(3, Some(&output), &[]);
            for (round, changes) in (0..).zip(rounds) {
                changes
                    .iter()
                    .for_each(|(at, offsets)| pass.set_bind_group(*at, Some(&inputs[*at as usize].0), offsets));
                pass.draw(0..1, round..round + 1);
            }
        });
    });
    gpu.read(&results, 1)[0]
}

#[test]
fn each_stage_reads_its_own_buffers_at_their_offsets_whatever_the_others_see() {
    let gpu = gpu();
    let numbers = Vec::from_iter((0..32 * STEP / 4).map(|word| 1 + word * 4 / STEP));
    let numbers = gpu.buffer_from(&numbers, B::UNIFORM | B::STORAGE);
    for seed in 0..32 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let bindings = random_bindings(&mut rng);
        let (rounds, wanted) = random_rounds(&mut rng, &bindings);
        assert_eq!(run(&gpu, &numbers, &bindings, &rounds), wanted, "seed {seed}: {bindings:#?}");
    }
}
