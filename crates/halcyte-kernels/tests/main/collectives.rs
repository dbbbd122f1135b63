//! The Slang module `halcyte_collectives`, as a user's shader imports it.

use crate::common::*;

/// Composing maps `x -> a * x + b` is associative, and shows any change of order.
const SOURCE: &str = r#"
    import halcyte;
    import halcyte_collectives;

    struct Map : ILaneValue {
        uint a, b;
        Map readLane(uint lane) { return { a.readLane(lane), b.readLane(lane) }; }
    }
    struct Compose : IOperator {
        typealias Value = Map;
        static Map identity() { return { 1, 0 }; }
        static Map combine(Map first, Map then) { return { then.a * first.a, then.a * first.b + then.b }; }
    }
    struct Args { Span<Map> maps; SpanMut<Map> results; SpanMut<uint> sums; }

    [shader("compute"), numthreads(THREADS, 1, 1)]
    void main(uniform Args args, uint thread: SV_GroupIndex) {
        let map = args.maps[thread];
        args.results[thread] = Workgroup<Compose, THREADS>.inclusiveScan(map, thread);
        args.results[THREADS + thread] = Workgroup<Compose, THREADS>.exclusiveScan(map, thread);
        args.results[2 * THREADS + thread] = Workgroup<Compose, THREADS>.reduce(map, thread);
        args.sums[thread] = Subgroup<Sum<uint>>.reduce(map.b) - WaveActiveSum(map.b);
        args.sums[THREADS + thread] = Subgroup<Sum<uint>>.exclusiveScan(map.b) - WavePrefixSum(map.b);
        args.sums[2 * THREADS + thread] = Workgroup<Max<uint>, THREADS>.reduce(map.b, thread);
    }
"#;

#[derive(Clone, Copy, Debug, Data, PartialEq)]
#[repr(C)]
struct Map {
    a: u32,
    b: u32,
}

#[derive(Args)]
struct Arguments<'a> {
    maps: Span<'a, Map>,
    results: SpanMut<'a, Map>,
    sums: SpanMut<'a, u32>,
}

#[test]
fn a_workgroup_of_any_size_combines_its_threads_in_order() -> Result<()> {
    let device = gpu();
    for threads in [1, 67, 256] {
        // `T` is a name in the module too.
        let options = ShaderOptions::new().define("THREADS", threads.to_string()).define("T", "1");
        let pipeline = device
            .compute_pipeline::<Arguments>(&device.compile_shader_with("maps.slang", SOURCE, &options)?, "main")?;
        let maps: Vec<_> = random(1, threads).map(|bits| Map { a: bits as u32 | 1, b: (bits >> 32) as u32 }).collect();
        let (input, results, sums) =
            (device.buffer_from(&maps)?, device.buffer(3 * threads)?, device.buffer(3 * threads)?);
        let args = Arguments { maps: input.span(), results: results.span_mut(), sums: sums.span_mut() };
        run(&device, |encoder| encoder.dispatch(&pipeline, &args, [1; 3]));

        let compose = |first: Map, then: &Map| Map {
            a: then.a.wrapping_mul(first.a),
            b: then.a.wrapping_mul(first.b).wrapping_add(then.b),
        };
        let ends = (1..=threads).chain(0..threads).chain(vec![threads; threads]);
        let expected: Vec<_> = ends.map(|end| maps[..end].iter().fold(Map { a: 1, b: 0 }, compose)).collect();
        assert_same(&results.read()?, &expected);
        let highest = maps.iter().map(|map| map.b).max().unwrap();
        assert_same(&sums.read()?, &[vec![0; 2 * threads], vec![highest; threads]].concat());
    }
    Ok(())
}
