//! Atomics with an order.

use halcyte::{Args, Device, Features, SpanMut};
use halcyte_shader::{CodeRequest, ShaderFormat};
use halcyte_testing::gpu;

use crate::{assert_mentions, compile, spirv};

fn run<A: Args>(device: &Device, source: &str, args: &A, groups: u32) {
    let shader = device.compile_shader("test.slang", &format!("import halcyte;\n{source}")).unwrap();
    let (pipeline, mut encoder) = (device.compute_pipeline::<A>(&shader, "main").unwrap(), device.encoder().unwrap());
    encoder.dispatch(&pipeline, args, [groups, 1, 1]).unwrap();
    encoder.submit().unwrap();
}

#[derive(Args)]
struct Messages<'a> {
    data: SpanMut<'a, u32>,
    flags: SpanMut<'a, u32>,
    /// How many messages were received, and how many of those were stale.
    tally: SpanMut<'a, u32>,
}

/// Each workgroup first reads the message of a neighbour, so that its cache may hold the zeros from before. It sends its
/// own, looks a bounded number of times for the neighbour's flag, and then reads that message again.
fn messages(send: &str, receive: &str, extra: &str) -> String {
    format!(
        r#"struct Args {{ SpanMut<uint> data; SpanMut<uint> flags; SpanMut<uint> tally; }}
        groupshared uint arrived;
        [shader("compute"), numthreads(64, 1, 1)]
        void main(uint3 group: SV_GroupID, uint lane: SV_GroupIndex, uniform Args args) {{
            let flags = args.flags;
            let me = group.x;
            let other = me ^ 1;
            let early = args.data[other * 64 + lane];
            args.data[me * 64 + lane] = me + lane + 1 + (early >> 31);
            {extra}
            AllMemoryBarrierWithGroupSync();
            if (lane == 0) {{
                {send};
                uint flag = 0;
                for (uint tries = 0; tries < 64 && flag == 0; tries++) {{ {receive}; }}
                arrived = flag;
            }}
            AllMemoryBarrierWithGroupSync();
            if (arrived == 0) return;
            Span<uint> received = args.data;
            args.tally.atomicAdd(0, 1);
            if (received[other * 64 + lane] != other + lane + 1) args.tally.atomicAdd(1, 1);
        }}"#
    )
}

const PROTOCOLS: [(&str, &str); 4] = [
    ("flags.atomicStore(me, 1, MemoryOrder.Release)", "flag = flags.atomicLoad(other, MemoryOrder.Acquire)"),
    (
        "flags.atomicAdd(me, 1, MemoryOrder.Release)",
        "flag = flags.atomicCompareExchange(other, 1, 1, MemoryOrder.AcquireRelease)",
    ),
    (
        "atomicFence(MemoryOrder.Release); flags.atomicExchange(me, 1)",
        "flag = flags.atomicLoad(other); atomicFence(MemoryOrder.Acquire)",
    ),
    (
        "flags.cast<Atomic<uint>>()[me].store(1, MemoryOrder.Release)",
        "flag = flags.cast<Atomic<uint>>()[other].load(MemoryOrder.Acquire)",
    ),
];

fn pass_messages(device: &Device, source: &str) {
    const GROUPS: u32 = 4096;
    let [data, flags, tally] = [64 * GROUPS, GROUPS, 2].map(|len| device.buffer::<u32>(len as usize).unwrap());
    run(device, source, &Messages { data: data.span_mut(), flags: flags.span_mut(), tally: tally.span_mut() }, GROUPS);
    let tally = tally.read().unwrap();
    println!("{tally:?}");
    // However they are scheduled, nearly always the later of each pair sees the flag of the earlier.
    assert!(tally[0] >= 64 * GROUPS / 4 && tally[1] == 0, "{tally:?} in {source}");
}

#[test]
fn what_a_workgroup_releases_is_seen_by_one_that_acquires() {
    let device = gpu();
    PROTOCOLS.iter().for_each(|(send, receive)| pass_messages(&device, &messages(send, receive, "")));
}

#[test]
fn a_release_reaches_an_acquire_in_a_thread_with_no_barrier() {
    let source = r#"struct Args { SpanMut<uint> data; SpanMut<uint> flags; SpanMut<uint> tally; }
        [shader("compute"), numthreads(1, 1, 1)] void main(uint3 id: SV_DispatchThreadID, uniform Args args) {
            let other = id.x ^ 1;
            let early = args.data[other * 64];
            args.data[id.x * 64] = id.x + 1 + (early >> 31);
            if (args.flags.atomicAdd(id.x / 2, 1, MemoryOrder.AcquireRelease) == 0) return;
            args.tally.atomicAdd(0, 64);
            if (args.data[other * 64] != other + 1) args.tally.atomicAdd(1, 1);
        }"#;
    pass_messages(&gpu(), source);
}

/// Slang compiles a shader that has one of these to Vulkan's memory model, and any other to that of GLSL.
const MATRIX: &str = "let cells = args.data.cast<half>().slice(args.data.len * 2);
    cells.storeMatrix(0, 16, cells.loadMatrix<SIDE, SIDE, linalg.CoopMatMatrixUse.MatrixAccumulator>(256, 16));";

#[test]
fn messages_pass_beside_matrices_too_given_cooperative_matrix() {
    let device = gpu();
    halcyte_testing::require(&device, Features::COOPERATIVE_MATRIX);
    let mut shapes = device.limits().cooperative_matrices.iter();
    let side = shapes.find(|shape| shape.m == shape.n && shape.accumulator_bits == 16).unwrap().m;
    let (send, receive) = PROTOCOLS[0];
    pass_messages(&device, &messages(send, receive, &MATRIX.replace("SIDE", &side.to_string())));
}

/// The opcode and the operands of each instruction.
pub fn instructions(code: &[u8]) -> Vec<(u32, Vec<u32>)> {
    let words: Vec<_> = code.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let (mut rest, mut found) = (&words[5..], Vec::new());
    while let Some(&first) = rest.first() {
        found.push((first & 0xffff, rest.split_off(..first as usize >> 16).unwrap()[1..].to_vec()));
    }
    found
}

#[test]
fn only_a_shader_with_a_fence_and_an_atomic_makes_its_plain_accesses_coherent() {
    let (memory_model, load, store, aligned, non_private) = (14, 61, 62, 0x2, 0x20);
    for (body, coherent) in [
        ("a.x.atomicAdd(0, 1);", false),
        ("a.x.atomicAdd(0, 1, MemoryOrder.Relaxed);", false),
        ("a.x.atomicAdd(0, 1); GroupMemoryBarrierWithGroupSync();", false),
        ("DeviceMemoryBarrier();", false),
        ("a.x.atomicAdd(0, 1); DeviceMemoryBarrier();", true),
        ("a.x.atomicAdd(0, 1, MemoryOrder.Acquire);", true),
    ] {
        let source =
            format!("struct A {{ SpanMut<uint> x; }} @compute void main(uniform A a) {{ {body} a.x[1] = a.x[2]; }}");
        let library = compile(&source).unwrap();
        let code = instructions(&spirv(&library, "main"));
        assert_eq!(code.iter().find(|inst| inst.0 == memory_model).unwrap().1[1] == 3, coherent, "{body}");
        let flags = code.iter().filter_map(|(op, operands)| match *op {
            op if op == load => operands.get(3),
            op if op == store => operands.get(2),
            _ => None,
        });
        let to_spans: Vec<_> =
            flags.filter(|&flags| flags & aligned != 0).map(|flags| flags & non_private != 0).collect();
        assert_eq!(to_spans, [coherent; 2], "{body}");
        let metal = library.code(&CodeRequest::new(ShaderFormat::Msl, "main")).unwrap();
        assert_eq!(str::from_utf8(metal.as_hal().bytes).unwrap().contains("coherent(device)"), coherent, "{body}");
    }
}

#[test]
fn an_order_that_makes_no_sense_is_refused() {
    for (call, words) in [
        ("atomicLoad(0, MemoryOrder.Release)", "a load is `Relaxed` or `Acquire`"),
        ("atomicStore(0, 1, MemoryOrder.Acquire)", "a store is `Relaxed` or `Release`"),
        ("atomicAdd(0, 1, MemoryOrder.SeqCst)", "Use `AcquireRelease`"),
    ] {
        let source = format!("struct A {{ SpanMut<uint> x; }} @compute void main(uniform A a) {{ a.x.{call}; }}");
        assert_mentions(compile(&source).unwrap_err(), &[words]);
    }
}

#[test]
fn a_wide_load_and_store_need_no_other_atomic_beside_them_given_atomic_i64() {
    #[derive(Args)]
    struct Wide<'a> {
        numbers: SpanMut<'a, u64>,
    }
    let device = gpu();
    halcyte_testing::require(&device, Features::ATOMIC_I64);
    let numbers = device.buffer_from(&[3 << 40, 0]).unwrap();
    let source = r#"struct Args { SpanMut<uint64_t> numbers; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uniform Args args) { args.numbers.atomicStore(1, args.numbers.atomicLoad(0) + 1); }"#;
    run(&device, source, &Wide { numbers: numbers.span_mut() }, 1);
    assert_eq!(numbers.read().unwrap(), [3 << 40, (3 << 40) + 1]);
}
