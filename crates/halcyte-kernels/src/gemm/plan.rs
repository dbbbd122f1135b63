//! Which kernel makes a product, and in what tiles.

use halcyte::hal::{MatrixElement, MatrixShape};
use halcyte::{AdapterKind, Device, Features};

use super::Float;
use super::matrix::Layout;
use crate::pipelines::{Variant, slang};

/// The part of a [`Tuning`](crate::Tuning) for products.
#[derive(Clone, Copy, Debug)]
pub struct GemmTuning {
    /// A product that has fewer tiles than this takes smaller ones, so that all of the device has work.
    pub groups: u64,
    /// The most sums that a thread keeps in registers.
    pub sums: u32,
    /// The size of the subgroups that multiply cooperative matrices, unless none are to.
    pub subgroup_size: Option<u32>,
}

impl GemmTuning {
    /// That of a device.
    pub fn of(device: &Device) -> Self {
        let (limits, kind) = (device.limits(), device.info().kind);
        let (least, most) = (limits.min_subgroup_size, limits.max_subgroup_size);
        let is_known = least == most || device.features().contains(Features::SUBGROUP_SIZE_CONTROL);
        // A processor only imitates cooperative matrices.
        let cooperates =
            device.features().contains(Features::SUBGROUPS | Features::SHADER_16BIT) && kind != AdapterKind::Software;
        let sums = match kind {
            AdapterKind::Discrete if least >= 32 => 128,
            AdapterKind::Software => 32,
            _ => 64,
        };
        // Drivers with small subgroups multiply matrices only in their smallest.
        let subgroup_size = (is_known && cooperates).then_some(least);
        Self { groups: if kind == AdapterKind::Discrete { 96 } else { 16 }, sums, subgroup_size }
    }
}

/// A workgroup's rows and columns of the result with its terms at a time, and a thread's or a subgroup's share of them.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Tiling {
    tile: [u32; 3],
    each: [u32; 2],
}

/// The largest first. The last is for devices with little shared memory.
const TILED: [Tiling; 5] = [
    Tiling { tile: [128, 128, 8], each: [16, 8] },
    Tiling { tile: [128, 128, 8], each: [8, 8] },
    Tiling { tile: [64, 64, 16], each: [4, 4] },
    Tiling { tile: [32, 32, 32], each: [4, 4] },
    Tiling { tile: [64, 64, 8], each: [8, 4] },
];

const COOPERATIVE: [Tiling; 4] = [
    Tiling { tile: [128, 256, 32], each: [64, 64] },
    Tiling { tile: [128, 128, 32], each: [64, 64] },
    Tiling { tile: [128, 128, 32], each: [64, 32] },
    Tiling { tile: [64, 64, 32], each: [16, 32] },
];

impl Tiling {
    /// Its threads, or its subgroups.
    fn shares(self) -> u32 {
        self.tile[0] / self.each[0] * (self.tile[1] / self.each[1])
    }

    fn count(self, c: &Layout) -> u64 {
        [c.rows.div_ceil(self.tile[0]), c.columns.div_ceil(self.tile[1]), c.count].into_iter().map(u64::from).product()
    }

    /// The first of those that `fit` whose tiles are many and mostly inside the result, or else the first of the smallest.
    fn choose(all: &[Self], tuning: &GemmTuning, c: &Layout, fits: impl Fn(&Self) -> bool) -> Option<Self> {
        let area = |tiling: &Self| tiling.tile[0] * tiling.tile[1];
        let is_filled = |tiling: &Self| 2 * c.rows > tiling.tile[0] && 2 * c.columns > tiling.tile[1];
        let usable = all.iter().copied().filter(&fits);
        usable.clone().find(|tiling| tiling.count(c) >= tuning.groups && is_filled(tiling)).or(usable.min_by_key(area))
    }

    fn define(self, variant: Variant) -> Variant {
        let names = ["TILE_M", "TILE_N", "TILE_K", "EACH_M", "EACH_N"];
        let sizes = self.tile.into_iter().chain(self.each);
        names.into_iter().zip(sizes).fold(variant, |variant, (name, size)| variant.define(name, size))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kernel {
    Tiled(Tiling),
    Cooperative {
        tiling: Tiling,
        shape: MatrixShape,
        subgroup_size: u32,
    },
    /// The result is a column or a row, and this many threads share each sum.
    Vector {
        is_column: bool,
        slices: u32,
    },
}

/// Everything that tells one pipeline from another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Plan {
    kernel: Kernel,
    types: [&'static str; 2],
    /// Whether the terms of a sum lie side by side in each factor.
    along_k: [bool; 2],
    /// Whether each factor, and the result, is moved in vectors.
    wide: [bool; 3],
}

impl Plan {
    pub fn new<T: Float, O: Float>(
        device: &Device,
        tuning: &GemmTuning,
        [a, b, c]: &[Layout; 3],
        bias_is_aligned: bool,
    ) -> Self {
        let along_k = [a.by_rows, !b.by_rows];
        let kernel = if c.rows == 1 || c.columns == 1 {
            let is_column = c.columns == 1;
            // A thread has eight loads of four numbers on their way.
            let slices = (a.columns.div_ceil(32).next_power_of_two()).clamp(4, 256);
            Kernel::Vector { is_column, slices: if along_k[usize::from(!is_column)] { slices } else { 32 } }
        } else {
            T::ELEMENT
                .and_then(|element| cooperative(device, tuning, element, c))
                .unwrap_or_else(|| tiled(device, tuning, c))
        };
        let width = if matches!(kernel, Kernel::Cooperative { .. }) { 8 } else { 4 };
        let stores_vectors = !matches!(kernel, Kernel::Vector { .. }) && c.is_wide::<O>(4) && bias_is_aligned;
        Self {
            kernel,
            types: [T::NAME, O::NAME],
            along_k,
            wide: [a.is_wide::<T>(width), b.is_wide::<T>(width), stores_vectors],
        }
    }

    /// How many workgroups make the result `c`.
    pub fn groups(&self, c: &Layout) -> u64 {
        match self.kernel {
            Kernel::Tiled(tiling) | Kernel::Cooperative { tiling, .. } => tiling.count(c),
            Kernel::Vector { is_column, slices } => {
                let sums = 256 / slices * if self.along_k[usize::from(!is_column)] { 1 } else { 4 };
                u64::from((c.rows * c.columns).div_ceil(sums)) * u64::from(c.count)
            }
        }
    }

    pub fn variant(&self, device: &Device) -> Variant {
        let variant = match self.kernel {
            Kernel::Tiled(tiling) => {
                tiling.define(Variant::new(slang!("gemm/product", "gemm/parts", "gemm/tiled"), "gemm"))
            }
            Kernel::Cooperative { tiling, shape, subgroup_size } => {
                let can_ask = device.features().contains(Features::SUBGROUP_SIZE_CONTROL);
                let variant =
                    Variant::new(slang!("gemm/product", "gemm/parts", "gemm/sums", "gemm/cooperative"), "gemm");
                let variant = variant.define("SHAPE_M", shape.m).define("SHAPE_N", shape.n).define("SHAPE_K", shape.k);
                tiling.define(variant).define("SUBGROUP", subgroup_size).subgroup_size(can_ask.then_some(subgroup_size))
            }
            Kernel::Vector { is_column, slices } => Variant::new(slang!("gemm/product", "gemm/vector"), "gemv")
                .flag("COLUMN", is_column)
                .define("SLICES", slices),
        };
        let names = ["A_ALONG_K", "B_ALONG_K", "A_WIDE", "B_WIDE", "C_WIDE"];
        let flags = names.into_iter().zip(self.along_k.into_iter().chain(self.wide));
        let variant = variant.define("INPUT", self.types[0]).define("OUTPUT", self.types[1]);
        flags.fold(variant, |variant, (name, flag)| variant.flag(name, flag))
    }
}

fn tiled(device: &Device, tuning: &GemmTuning, c: &Layout) -> Kernel {
    let fits = |&Tiling { tile: [m, n, k], each }: &Tiling| {
        // Two stages of both factors, each with eight vectors to spare.
        each[0] * each[1] <= tuning.sums && 2 * (4 * (m + n) * k + 256) <= device.limits().max_workgroup_memory
    };
    Kernel::Tiled(Tiling::choose(&TILED, tuning, c, fits).unwrap_or(TILED[TILED.len() - 1]))
}

fn cooperative(device: &Device, tuning: &GemmTuning, element: MatrixElement, c: &Layout) -> Option<Kernel> {
    let (limits, subgroup_size) = (device.limits(), tuning.subgroup_size?);
    let is_usable = |shape: &&MatrixShape| {
        (shape.element, shape.accumulator_bits, shape.max_side) == (element, 32, None)
            && [shape.m, shape.n, shape.k].iter().all(|side| [8, 16].contains(side))
    };
    let shape = *limits.matrix_shapes().filter(is_usable).max_by_key(|shape| shape.m * shape.n * shape.k)?;
    let fits = |tiling: &Tiling| {
        let (Tiling { tile: [m, n, k], each }, threads) = (*tiling, tiling.shares() * subgroup_size);
        // A part of both factors, and in the end a row of matrices of sums for each subgroup.
        let memory = (2 * (m + n) * (k + 8)).max(tiling.shares() * shape.m * 4 * (each[1] + 8));
        // Every thread loads a vector of each part, and all of them together a line at least.
        (n / 8..=m * k / 8).contains(&threads)
            && threads <= limits.max_workgroup_threads.min(limits.max_workgroup_size[0])
            && memory <= limits.max_workgroup_memory
            && each[0] * each[1] <= tuning.sums.max(64) * subgroup_size
    };
    Some(Kernel::Cooperative { tiling: Tiling::choose(&COOPERATIVE, tuning, c, fits)?, shape, subgroup_size })
}
