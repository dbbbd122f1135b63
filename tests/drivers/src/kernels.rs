//! A call of each kernel. They choose their shaders by the device, so the pipelines that the tests saved are not these.

use halcyte::{Compare, Device, Encoder, Result, SpanMut};
use halcyte_kernels::{Float, Gemm, Kernels, Matrix, Op, Sort};

/// Three spans of equal length.
type Spans<'a> = [SpanMut<'a, u32>; 3];
type Call = fn(&mut Kernels, &mut Encoder, Spans<'_>) -> Result<()>;

pub const ALL: [(&str, Call); 10] = [
    ("reduce", |kernels, encoder, [a, b, _]| kernels.reduce(encoder, a.into(), b.slice(..1)?, Op::Sum)),
    ("scan", |kernels, encoder, [a, b, _]| kernels.inclusive_scan(encoder, a.into(), b, Op::Sum)),
    ("select", |kernels, encoder, [a, b, c]| kernels.select(encoder, a.into(), (Compare::Less, 9), b, c.slice(..1)?)),
    ("histogram", |kernels, encoder, [a, b, _]| kernels.histogram(encoder, a.into(), .., b.slice(..256)?)),
    ("sort", |kernels, encoder, [a, b, _]| kernels.sort_pairs(encoder, a, b, Sort::ASCENDING)),
    ("gemv", |kernels, encoder, spans| product::<f32>(kernels, encoder, spans, 1)),
    ("gemm of f32", |kernels, encoder, spans| product::<f32>(kernels, encoder, spans, SIDE)),
    ("gemm of f16", |kernels, encoder, spans| product::<half::f16>(kernels, encoder, spans, SIDE)),
    ("small gemm of f16", |kernels, encoder, spans| product::<half::f16>(kernels, encoder, spans, 64)),
    ("gemm of bf16", |kernels, encoder, spans| product::<half::bf16>(kernels, encoder, spans, SIDE)),
];

/// That of a result which is given the largest tiles.
const SIDE: usize = 2048;

fn product<T: Float>(kernels: &mut Kernels, encoder: &mut Encoder, [a, b, c]: Spans<'_>, rows: usize) -> Result<()> {
    let (a, b) = (Matrix::new(a.cast::<T>()?.into(), rows, 64), Matrix::new(b.cast::<T>()?.into(), 64, SIDE));
    kernels.gemm(encoder, &Gemm::new(a, b, Matrix::new(c.cast::<f32>()?, rows, SIDE)))
}

/// Compiles and records the call of this name. It is not submitted, since a driver on the CPU would take long.
pub fn record(device: &Device, name: &str) -> Result<()> {
    let (_, call) = ALL.iter().find(|kernel| kernel.0 == name).expect("the supervisor has the same list");
    let [a, b, c] = [(); 3].map(|()| device.buffer(SIDE * SIDE));
    let spans = [&a?, &b?, &c?];
    call(&mut Kernels::new(device), &mut device.encoder()?, spans.map(|buffer| buffer.span_mut()))
}
