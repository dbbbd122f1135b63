//! The sizes of workgroups and tiles.

use halcyte::{AdapterKind, Device, Features};

use crate::GemmTuning;
use crate::lookback::STATE_STRIDE;
use crate::pipelines::Variant;

/// The work of one workgroup.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// Its threads.
    pub threads: u32,
    /// How many loads each makes.
    pub loads: u32,
}

impl Tile {
    const fn new(threads: u32, loads: u32) -> Self {
        Self { threads, loads }
    }

    /// How many loads all threads make.
    pub(crate) fn size(self) -> u32 {
        self.threads * self.loads
    }
}

/// What speed depends on, and results do not. Tests change it to take the paths of other devices. It is not part of the API.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each tile is that of its kernel")]
pub struct Tuning {
    pub reduce: Tile,
    pub scan: Tile,
    pub select: Tile,
    pub histogram: Tile,
    /// Of the sort's first step, which counts all digits.
    pub digits: Tile,
    /// For keys of one word.
    pub sort: Tile,
    /// The most workgroups of a reduction. Each takes many tiles.
    pub groups: u32,
    /// The same for a histogram. They are few and large, since all end by adding to the same bins.
    pub counting_groups: u32,
    /// How many earlier tiles a scan looks at at once.
    pub window: u32,
    /// How often a thread asks for an earlier tile's result before its workgroup works that out itself.
    pub patience: u32,
    /// Whether workgroups take tiles from a counter. That costs a tenth, and is needless where they start in order.
    pub tickets: bool,
    /// Makes workgroups blind to runs of earlier tiles, as if those were never scheduled.
    pub starve: bool,
    /// The subgroup size that the sort asks for, and the least and the most that it may get.
    pub subgroup_size: Option<u32>,
    pub lanes: [u32; 2],
    pub gemm: GemmTuning,
}

impl Tuning {
    /// That of a device.
    pub fn of(device: &Device) -> Self {
        let limits = device.limits();
        let offered = [limits.min_subgroup_size, limits.max_subgroup_size];
        let has_choice = device.features().contains(Features::SUBGROUP_SIZE_CONTROL) && offered[0] < offered[1];
        let subgroup_size = has_choice.then(|| 32.clamp(offered[0], offered[1]));
        let lanes = subgroup_size.map_or(offered, |size| [size; 2]);
        // Long unrolled loops only slow down the compilers of other devices, or spill their registers.
        let is_large = device.info().kind == AdapterKind::Discrete && limits.max_workgroup_memory >= 32 << 10;
        let loads = |large, small| if is_large { large } else { small };
        let widest = loads(1024, 256).min(limits.max_workgroup_size[0]).min(limits.max_workgroup_threads);
        Self {
            reduce: Tile::new(256, 4),
            scan: Tile::new(256, loads(8, 4)),
            select: Tile::new(256, loads(8, 2)),
            histogram: Tile::new(widest, 2),
            digits: Tile::new(widest, loads(8, 2)),
            // Each subgroup has a kilobyte of counters. Four such tiles fit the 64 KiB that NVIDIA's driver gives a multiprocessor.
            sort: Tile::new((8 * lanes[0]).clamp(32, 256), loads(14, 8)),
            groups: 1024,
            counting_groups: 256 * 1024 / widest,
            window: 128,
            patience: if device.info().kind == AdapterKind::Software { 16 } else { 1024 },
            tickets: !is_large,
            starve: false,
            subgroup_size,
            lanes,
            gemm: GemmTuning::of(device),
        }
    }
}

impl Variant {
    pub fn tile(self, tile: Tile) -> Self {
        self.define("THREADS", tile.threads).define("LOADS", tile.loads)
    }

    /// Defines what `tiles.slang` and `lookback.slang` need.
    pub fn chained(self, tuning: &Tuning) -> Self {
        let variant = self.define("WINDOW", tuning.window).define("STATE_STRIDE", STATE_STRIDE);
        variant.define("PATIENCE", tuning.patience).flag("TICKETS", tuning.tickets).flag("STARVE", tuning.starve)
    }
}
