//! Reduce, scan, select, histogram and sort from `halcyte-kernels`, on 2²⁶ random words.

use halcyte::{Buffer, Compare, Device, Encoder};
use halcyte_kernels::{Kernels, Op, Sort};
use harness::{Clock, Result, Run, compare};

use crate::frames::Frames;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reduce,
    Scan,
    Select,
    Histogram,
    Sort,
}

/// As in `cuda/primitives.py`. The digits of `scramble` are too evenly spread to stand for random ones.
fn number(index: u32) -> u32 {
    let mixed = (index + 1).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    let mixed = (mixed ^ mixed >> 13).wrapping_mul(0xc2b2_ae35);
    mixed ^ mixed >> 16
}

/// From -1 to 1, as in `cuda/seeded.py`.
pub fn uniform(index: usize) -> f32 {
    (number(index as u32) >> 8) as f32 / (1 << 23) as f32 - 1.0
}

struct Primitive {
    kind: Kind,
    kernels: Kernels,
    input: Buffer<u32>,
    output: Buffer<u32>,
    selected: Buffer<u32>,
}

struct PrimitiveRun(Frames, Primitive);

pub fn prepare(device: &Device, workload: &str, quick: bool) -> Result<Option<Box<dyn Run>>> {
    let count = 1 << if quick { 16 } else { 26 };
    let (kind, results) = match workload {
        "reduce" => (Kind::Reduce, 1),
        "scan" => (Kind::Scan, count),
        "select" => (Kind::Select, count),
        "histogram" => (Kind::Histogram, 256),
        "sort" => (Kind::Sort, count),
        _ => return Ok(None),
    };
    let given = |word: u32| if kind == Kind::Histogram { ((word >> 8) as f32 / 16_777_216.0).to_bits() } else { word };
    let input = device.buffer_from(&Vec::from_iter((0..count as u32).map(number).map(given)))?;
    let (output, selected) = (device.buffer(results)?, device.buffer(1)?);
    let primitive = Primitive { kind, kernels: Kernels::new(device), input, output, selected };
    Ok(Some(Box::new(PrimitiveRun(Frames::new(device.clone(), false), primitive))))
}

impl Primitive {
    fn record(&mut self, encoder: &mut Encoder) -> halcyte::Result<()> {
        let (kernels, input, output) = (&mut self.kernels, self.input.span(), self.output.span_mut());
        match self.kind {
            Kind::Reduce => kernels.reduce(encoder, input, output, Op::Sum),
            Kind::Scan => kernels.exclusive_scan(encoder, input, output, Op::Sum),
            Kind::Select => kernels.select(encoder, input, (Compare::Less, 1 << 31), output, self.selected.span_mut()),
            Kind::Histogram => kernels.histogram(encoder, input.cast::<f32>()?, 0.0..1.0, output),
            Kind::Sort => kernels.sort(encoder, output, Sort::ASCENDING),
        }
    }
}

impl Run for PrimitiveRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let Self(frames, primitive) = self;
        // The same untimed work comes first as for `cuda`, so that both find the same in the caches.
        let mut before = frames.device.encoder()?;
        match primitive.kind {
            Kind::Sort => before.copy(primitive.input.span(), primitive.output.span_mut())?,
            _ => primitive.record(&mut before)?,
        }
        before.submit()?;
        frames.run(clock, |encoder| Ok(primitive.record(encoder)?))
    }

    fn check(&mut self, _: u32) -> Result {
        let Primitive { kind, input, output, selected, .. } = &self.1;
        let (numbers, mut found) = ((0..input.len() as u32).map(number), output.read()?);
        let mut expected: Vec<_> = match kind {
            Kind::Reduce => vec![numbers.fold(0, u32::wrapping_add)],
            Kind::Scan => numbers.scan(0, |sum, next| Some(std::mem::replace(sum, next.wrapping_add(*sum)))).collect(),
            Kind::Select => numbers.filter(|number| *number < 1 << 31).collect(),
            Kind::Histogram => numbers.fold(vec![0; 256], |mut bins, number| {
                bins[number as usize >> 24] += 1;
                bins
            }),
            Kind::Sort => numbers.collect(),
        };
        match kind {
            Kind::Select => found.truncate(selected.read()?[0] as usize),
            Kind::Sort => expected.sort_unstable(),
            _ => {}
        }
        compare(&found, &expected)
    }
}
