//! Random kernels give what a model on the CPU gives, and touch nothing outside their spans.
//!
//! `HALCYTE_KERNELS=100..5100` chooses the seeds. With one seed, the kernel is printed.

mod kernel;
mod types;

use std::ops::Range;
use std::sync::Mutex;

use halcyte::{Args, Device, Features, Shader, Span, SpanMut};
use halcyte_shader::Compiler;
use halcyte_testing::gpu;

use self::kernel::{Generator, INPUTS, Memory, SPAN, THREADS};
use self::types::Number::{Float, Signed, Unsigned};

/// The words of one span, and of the guard on each side of it.
const WORDS: usize = THREADS * SPAN / 4;
const GUARD: usize = 256;
/// Kernels share a file, since reading the `halcyte` module takes as long as one of them.
const PER_FILE: usize = 10;

#[derive(Args)]
struct Small<'a> {
    spans: [SpanMut<'a, u32>; 2],
    constants: Span<'a, u32>,
    one: u32,
    inputs: [u32; INPUTS],
}

/// Too large to travel with the command.
#[derive(Args)]
struct Large<'a> {
    filler: [u32; 9],
    small: Small<'a>,
}

const COMMON: &str = "import halcyte;
    struct Small { SpanMut<uint> spans[2]; Span<uint> constants; uint one; uint inputs[12]; }
    struct Large { uint filler[9]; Small small; }
    void assign<T>(inout T place, T value) { place = value; }\n";

/// A kernel, what it starts from, and what it must leave.
pub struct Case {
    pub name: String,
    source: String,
    pub is_large: bool,
    pub inputs: [u32; INPUTS],
    /// One buffer, in which the three spans lie between guards.
    pub before: Vec<u32>,
    after: Vec<u32>,
}

/// The words of span `index` in a case's buffer.
pub fn span(index: usize) -> Range<usize> {
    let start = GUARD + index * (WORDS + GUARD);
    start..start + WORDS
}

impl Case {
    fn new(seed: u64, features: Features) -> Self {
        let optional = [
            (Features::SHADER_8BIT, [Unsigned(8), Signed(8)]),
            (Features::SHADER_16BIT, [Unsigned(16), Signed(16)]),
            (Features::SHADER_I64, [Unsigned(64), Signed(64)]),
            (Features::SHADER_F64, [Float(64), Float(32)]),
        ];
        let mut rng = fastrand::Rng::with_seed(!seed);
        let numbers: Vec<_> =
            optional.iter().filter(|kind| rng.bool() && features.contains(kind.0)).flat_map(|kind| kind.1).collect();
        let mut generator = Generator::new(seed, &numbers);
        let (body, name, is_large) = (generator.body(), format!("k{seed}"), seed % 4 == 3);
        let (parameter, prologue) =
            if is_large { ("Large large", "let args = large.small;") } else { ("Small args", "") };
        let source = format!(
            "{}[shader(\"compute\"), numthreads({THREADS}, 1, 1)]\n\
             void {name}(uint id: SV_GroupIndex, uniform {parameter}) {{ {prologue}\n{}}}\n",
            generator.declarations, body.text
        );

        let floats = [1.5, -1.5, 255.9, 4e9, -3e9, 2_147_483_648.0, 1e20, f32::INFINITY, f32::NAN].map(f32::to_bits);
        let edges = [0, 0, 1, 31, 32, 33, 64, 128, 0x8000, 1 << 31, !0, !0, !0 >> 1, 0x43e0_0000, 0xc1e0_0000];
        let mut word = || match rng.u32(..8) {
            0..3 => rng.choice(edges).unwrap(),
            3 => rng.choice(floats).unwrap(),
            4 | 5 => rng.i32(-9..9).cast_unsigned(),
            _ => rng.u32(..),
        };
        let inputs = std::array::from_fn(|_| word());
        let before: Vec<_> = (0..span(2).end + GUARD).map(|_| word()).collect();
        let mut after = before.clone();
        for thread in 0..THREADS {
            let own = |index| span(index).skip(thread * SPAN / 4).take(SPAN / 4);
            let common = before[span(2)][..SPAN / 4].iter().copied();
            let words = (0..3).flat_map(own).map(|at| before[at]).chain(inputs).chain(common);
            let mut memory = Memory(words.flat_map(u32::to_le_bytes).collect());
            memory.0.resize(generator.size, 0);
            (body.run)(&mut memory);
            (0..2)
                .flat_map(own)
                .zip(memory.0.as_chunks().0)
                .for_each(|(at, word)| after[at] = u32::from_le_bytes(*word));
        }
        Self { name, source, is_large, inputs, before, after }
    }
}

/// Gives every case to `run`, which gives back its buffer.
pub fn check(seeds: Range<u64>, features: Features, run: impl Fn(&Shader, &Case) -> Result<Vec<u32>, String> + Sync) {
    let chosen = std::env::var("HALCYTE_KERNELS").ok().map(|range| {
        let (start, end) = range.split_once("..").expect("HALCYTE_KERNELS is a range, such as 0..5000");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let seeds: Vec<u64> = chosen.unwrap_or(seeds).collect();
    let (files, outcomes) = (Mutex::new(seeds.chunks(PER_FILE)), Mutex::new(Vec::new()));
    let compile = |source: &str| Compiler::default().compile("generated.slang", &[COMMON, source].concat());
    let work = || {
        while let Some(seeds) = { files.lock().unwrap().next() } {
            let cases: Vec<_> = seeds.iter().map(|&seed| Case::new(seed, features)).collect();
            let together = compile(&cases.iter().map(|case| &*case.source).collect::<String>());
            for case in cases {
                if seeds.len() == 1 {
                    println!("{}", case.source);
                }
                let shader = together.clone().or_else(|_| compile(&case.source)).map_err(|error| error.to_string());
                let failure = shader.and_then(|shader| run(&shader, &case)).map_or_else(Some, |found| {
                    let at = (0..found.len()).find(|&at| found[at] != case.after[at])?;
                    Some(format!(
                        "word {at} was {:#x}, is {:#x}, and should be {:#x}",
                        case.before[at], found[at], case.after[at]
                    ))
                });
                let failure = failure.map(|failure| format!("{}: {failure}\n\n{}", case.name, case.source));
                outcomes.lock().unwrap().push((failure, case.before != case.after));
            }
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().unwrap().get()).for_each(|_| drop(scope.spawn(work)))
    });

    let outcomes = outcomes.into_inner().unwrap();
    let mut failures: Vec<_> = outcomes.iter().filter_map(|outcome| outcome.0.as_deref()).collect();
    failures.sort_by_key(|failure| failure.len());
    let headlines: Vec<_> = failures.iter().filter_map(|failure| failure.split("\n\n").next()).collect();
    assert!(failures.is_empty(), "{} kernels failed:\n{}\n\n{}", failures.len(), headlines.join("\n"), failures[0]);
    let writers = outcomes.iter().filter(|outcome| outcome.1).count();
    println!("{} kernels agree, of which {writers} changed their spans", outcomes.len());
    assert!(outcomes.len() == seeds.len() && 2 * writers > seeds.len());
}

fn dispatch(device: &Device, shader: &Shader, case: &Case) -> halcyte::Result<Vec<u32>> {
    let buffer = device.buffer_from(&case.before)?;
    let spans = [buffer.slice_mut(span(0))?, buffer.slice_mut(span(1))?];
    let small = Small { spans, constants: buffer.slice(span(2))?, one: 1, inputs: case.inputs };
    let mut encoder = device.encoder()?;
    if case.is_large {
        encoder.dispatch(
            &device.compute_pipeline::<Large>(shader, &case.name)?,
            &Large { filler: [7; 9], small },
            [1; 3],
        )?;
    } else {
        encoder.dispatch(&device.compute_pipeline::<Small>(shader, &case.name)?, &small, [1; 3])?;
    }
    encoder.submit()?;
    buffer.read()
}

#[test]
fn generated_kernels_agree_with_the_model() {
    let device = gpu();
    // Under Wine each takes a second in Microsoft's compiler, and Direct3D cannot translate 64-bit `groupshared` memory
    // or all 64-bit constants.
    let under_wine = cfg!(windows) && std::env::var_os("HALCYTE_WINE").is_some();
    let (count, lacking) =
        if under_wine { (40, Features::SHADER_I64 | Features::SHADER_F64) } else { (300, Features::empty()) };
    check(0..count, device.features() - lacking, |shader, case| {
        dispatch(&device, shader, case).map_err(|error| error.to_string())
    });
}
