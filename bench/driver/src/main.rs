//! Runs Halcyte and its peers in turns, and reports what each costs.

mod chart;
mod footprint;
mod measure;
mod process;
mod report;

use std::{fs, path::PathBuf, process::ExitCode};

use clap::{Parser, builder::PossibleValuesParser};
use serde::{Deserialize, Serialize};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The workloads that run unless some are named. docs/using/performance.md describes them.
const WORKLOADS: &[&str] = &[
    "draws",
    "materials",
    "materials_table",
    "ranges",
    "ordinary",
    "cbuffer",
    "one_draw",
    "one_draw_100",
    "one_draw_100k",
    "chain",
    "waves",
    "passes",
    "create",
    "roundtrip",
    "threads",
    "threads_1",
    "saxpy",
    "matmul",
    "matmul_tiled",
    "indices",
    "arithmetic",
    "zeroing",
    "mips",
    "samples",
    "reduce",
    "scan",
    "select",
    "histogram",
    "sort",
    "gemm_f32",
    "gemm_f16",
    "gpt2",
    // Last, because the GPU lowers its clock during these, and is slow to raise it.
    "transfer",
    "stream",
    "graph",
    "graph_compile",
    "open",
];

/// Takes minutes and needs cargo, so it runs only when named.
const FOOTPRINT: &str = "smallest";

/// Each has one or more contenders. It is a program `bench-NAME` beside this one, but for `cuda`, which is in Python.
const PROGRAMS: &[&str] = &["raw", "hal", "halcyte", "halcyte-c", "wgpu", "blade", "wgpu-30", "wgpu-on-halcyte", CUDA];

const CUDA: &str = "cuda";

/// The workloads that `cuda` has. Only it and `halcyte` are started for them, and it for no others.
const KERNELS: &[&str] = &["reduce", "scan", "select", "histogram", "sort", "gemm_f32", "gemm_f16", "gpt2"];

/// Runs Halcyte and its peers in turns, and checks every result.
#[derive(Parser)]
#[command(name = "cargo xtask bench", bin_name = "cargo xtask bench")]
struct Options {
    /// What to run. The default is all but `smallest`, which times two clean builds
    #[arg(value_parser = PossibleValuesParser::new([WORKLOADS, &[FOOTPRINT]].concat()))]
    workloads: Vec<String>,
    /// Small workloads and one round: shows that everything works, not how fast it is
    #[arg(long)]
    quick: bool,
    /// Print a list of {workload, contender, metric, value, unit}
    #[arg(long)]
    json: bool,
    /// The programs to run
    #[arg(long, value_delimiter = ',', default_values = PROGRAMS, value_parser = PossibleValuesParser::new(PROGRAMS))]
    only: Vec<String>,
    /// How many times each program is started afresh for each workload [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: Option<u32>,
    /// How many turns each contender has at a workload, in each round [default: 3]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    turns: Option<u32>,
    /// Run nothing, and report the figures that `--json` once wrote to this file
    #[arg(long, value_name = "FILE")]
    from: Vec<PathBuf>,
    /// Also draw host times as a chart
    #[arg(long, value_name = "OUT.svg")]
    chart: Option<PathBuf>,
}

/// One measured figure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Figure {
    workload: String,
    contender: String,
    metric: String,
    value: f64,
    unit: String,
}

impl Figure {
    fn new(workload: &str, contender: &str, metric: &str, value: f64, unit: &str) -> Self {
        Self { workload: workload.into(), contender: contender.into(), metric: metric.into(), value, unit: unit.into() }
    }
}

fn find(figures: &[Figure], workload: &str, contender: &str, metric: &str) -> Option<f64> {
    figures.iter().find(|f| f.workload == workload && f.contender == contender && f.metric == metric).map(|f| f.value)
}

fn run(options: &Options) -> Result {
    let (mut figures, mut failures) = (Vec::new(), Vec::new());
    for path in &options.from {
        let read = || Result::Ok(serde_json::from_slice::<Vec<Figure>>(&fs::read(path)?)?);
        figures.extend(read().map_err(|error| format!("{}: {error}", path.display()))?);
    }
    if options.from.is_empty() {
        let named = |workload: &&str| options.workloads.iter().any(|name| name == workload);
        let workloads: Vec<_> =
            WORKLOADS.iter().copied().filter(|w| options.workloads.is_empty() || named(w)).collect();
        figures = measure::measure(options, &workloads, &mut failures);
        if named(&FOOTPRINT) {
            figures.extend(footprint::measure()?);
        }
    }
    if options.json {
        let lines = figures.iter().map(serde_json::to_string).collect::<serde_json::Result<Vec<_>>>()?;
        println!("[\n{}\n]", lines.join(",\n"));
    } else {
        println!("{}\n{}", report::figures(&figures), report::targets(&figures));
    }
    if let Some(path) = &options.chart {
        fs::write(path, chart::draw(&figures)).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    if failures.is_empty() { Ok(()) } else { Err(format!("no figures for {}", failures.join("; ")).into()) }
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
