//! Figures as Markdown tables: all of them, and those that the project has a target for.

use crate::{FOOTPRINT, Figure, WORKLOADS, find};

/// The contenders that have a column. Others are listed in the last one.
const COLUMNS: [&str; 5] = ["raw", "hal", "halcyte", "wgpu", "blade"];

/// Three significant digits.
pub fn number(value: f64) -> String {
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 4.0) } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}

pub fn figures(figures: &[Figure]) -> String {
    let mut table =
        format!("| Workload | Metric | {} | Others |\n|---|---|--:|--:|--:|--:|--:|---|\n", COLUMNS.join(" | "));
    let mut rows = Vec::new();
    for Figure { workload, metric, unit, .. } in figures {
        if rows.contains(&(workload, metric)) {
            continue;
        }
        rows.push((workload, metric));
        let cells = COLUMNS.map(|contender| find(figures, workload, contender, metric).map(number).unwrap_or_default());
        let others: Vec<_> = (figures.iter())
            .filter(|f| f.workload == *workload && f.metric == *metric && !COLUMNS.contains(&&*f.contender))
            .map(|f| format!("{} {}", f.contender, number(f.value)))
            .collect();
        table += &format!("| `{workload}` | {metric}, {unit} | {} | {} |\n", cells.join(" | "), others.join(", "));
    }
    table
}

#[derive(Clone, Copy)]
enum Bound {
    AtMost(f64),
    AtLeast(f64),
}

/// A row for each target whose figures were measured. A ratio that misses is bold.
pub fn targets(figures: &[Figure]) -> String {
    use Bound::{AtLeast, AtMost};
    let get = |workload: &str, contender: &str, metric: &str| find(figures, workload, contender, metric);
    let best = |workload: &str, contenders: &[&str], metric: &str, better: fn(f64, f64) -> f64| {
        contenders.iter().filter_map(|contender| get(workload, contender, metric)).reduce(better)
    };
    let ratio = |workload: &str, ours: &str, theirs: &[&str], metric: &str| {
        Some(get(workload, ours, metric)? / best(workload, theirs, metric, f64::min)?)
    };
    let between = |a: &str, b: &str| Some(get(a, "halcyte", "host")? / get(b, "halcyte", "host")?);

    let mut table = String::from("| Ratio | Target | Measured |\n|---|---|---|\n");
    let mut row = |what: &str, bound: Bound, cases: &[&str], ratio: &dyn Fn(&str) -> Option<f64>| {
        let (words, limit, meets): (_, _, fn(&f64, &f64) -> bool) = match bound {
            AtMost(limit) => ("at most", limit, f64::le),
            AtLeast(limit) => ("at least", limit, f64::ge),
        };
        let cell = |case: &&str| {
            let value = ratio(case)?;
            let emphasis = if meets(&value, &limit) { "" } else { "**" };
            let decimals = if value < 0.1 { 3 } else { 2 };
            Some(format!("`{case}` {emphasis}{value:.decimals$}{emphasis}"))
        };
        let cells: Vec<_> = cases.iter().filter_map(cell).collect();
        if !cells.is_empty() {
            table += &format!("| {what} | {words} {limit} | {} |\n", cells.join(", "));
        }
    };
    let (main, batched, replayed) =
        (["draws", "materials", "chain", "waves", "passes"], ["draws", "materials"], ["chain", "passes"]);
    let (raw, peers, all) = (["raw"], ["wgpu", "blade"], ["raw", "wgpu", "blade"]);
    row("`hal` ÷ `raw`, host", AtMost(1.03), WORKLOADS, &|w| ratio(w, "hal", &raw, "host"));
    let (merged, level) = (["draws", "materials", "ranges"], ["materials_table", "chain", "waves", "passes"]);
    row("`halcyte` ÷ `raw`, host", AtMost(0.5), &merged, &|w| ratio(w, "halcyte", &raw, "host"));
    row("`halcyte` ÷ `raw`, GPU", AtMost(1.05), &merged, &|w| ratio(w, "halcyte", &raw, "gpu"));
    row("`halcyte` ÷ `raw`, host", AtMost(1.05), &level, &|w| ratio(w, "halcyte", &raw, "host"));
    row("`halcyte` ÷ `raw`, host", AtMost(1.15), &["ordinary"], &|w| ratio(w, "halcyte", &raw, "host"));
    row("`halcyte` ÷ `wgpu`, host", AtMost(0.33), &["ordinary"], &|w| ratio(w, "halcyte", &["wgpu"], "host"));
    row("`halcyte` ÷ the better of `wgpu` and `blade`, host", AtMost(1.0), &main, &|w| {
        ratio(w, "halcyte", &peers, "host")
    });
    row("`halcyte-c` ÷ `halcyte`, host", AtMost(1.15), &batched, &|w| ratio(w, "halcyte-c", &["halcyte"], "host"));
    row("`halcyte-batched` ÷ `raw`, host", AtMost(0.2), &batched, &|w| ratio(w, "halcyte-batched", &raw, "host"));
    row("`halcyte-batched` ÷ `raw`, whole frame", AtMost(0.5), &batched, &|w| {
        ratio(w, "halcyte-batched", &raw, "frame")
    });
    row("`halcyte-batched` ÷ `raw`, GPU", AtMost(1.1), &batched, &|w| ratio(w, "halcyte-batched", &raw, "gpu"));
    row("`halcyte` ÷ `raw`, opening a device", AtMost(1.1), &["open"], &|w| ratio(w, "halcyte", &raw, "open"));
    row("The same, both with one queue", AtMost(1.1), &["open"], &|w| ratio(w, "halcyte-one-queue", &raw, "open"));
    row("The same, both with three", AtMost(1.1), &["open"], &|w| ratio(w, "halcyte", &["raw-queues"], "open"));
    row("`halcyte-replay` ÷ `raw`, host", AtMost(0.05), &replayed, &|w| ratio(w, "halcyte-replay", &raw, "host"));
    row("`halcyte` ÷ the best of `raw`, `wgpu` and `blade`, GPU", AtMost(1.03), WORKLOADS, &|w| {
        ratio(w, "halcyte", &all, "gpu")
    });
    row("100,000 textures ÷ 100, host", AtMost(1.1), &["one_draw"], &|_| between("one_draw_100k", "one_draw_100"));
    row("One thread ÷ eight, host", AtLeast(6.0), &["threads"], &|_| between("threads_1", "threads"));
    row("`halcyte` ÷ `raw`, host", AtMost(0.5), &["create"], &|w| ratio(w, "halcyte", &raw, "host"));
    row("`halcyte` ÷ `raw`, whole frame", AtMost(1.05), &["roundtrip"], &|w| ratio(w, "halcyte", &raw, "frame"));
    row("`halcyte` ÷ the best of `raw`, `wgpu` and `blade`, `transfer` rate", AtLeast(1.5), &["up", "down"], &|way| {
        Some(get("transfer", "halcyte", way)? / best("transfer", &all, way, f64::max)?)
    });
    row("Checked spans ÷ unchecked, GPU", AtMost(1.05), &["saxpy"], &|w| {
        ratio(w, "halcyte", &["halcyte-unchecked"], "gpu")
    });
    row("`halcyte-graph` ÷ `halcyte`, host", AtMost(1.0), &["graph", "chain", "passes"], &|w| {
        ratio(w, "halcyte-graph", &["halcyte"], "host")
    });
    let planning = |passes: &str| get("graph_compile", "halcyte-graph", passes);
    row("Planning 1,000 passes ÷ 1 ms", AtMost(1.0), &["graph_compile"], &|_| Some(planning("1000_passes")? / 1e3));
    row("Planning 10,000 passes ÷ 1,000", AtMost(15.0), &["graph_compile"], &|_| {
        Some(planning("10000_passes")? / planning("1000_passes")?)
    });
    row("Slowest frame ÷ median", AtMost(2.0), &["stream"], &|w| get(w, "halcyte", "slowest"));
    row("`halcyte` ÷ `wgpu`, smallest program", AtMost(0.333), &["build_cpu", "size"], &|m| {
        ratio(FOOTPRINT, "halcyte", &["wgpu"], m)
    });
    let (what, cuda) = ("`halcyte` ÷ `cuda`, GPU", |w: &str| ratio(w, "halcyte", &["cuda"], "gpu"));
    row(what, AtMost(1.1), &["reduce", "scan", "select", "histogram"], &cuda);
    row(what, AtMost(1.25), &["sort"], &cuda);
    row(what, AtMost(1.15), &["gemm_f32"], &cuda);
    row(what, AtMost(2.0), &["gemm_f16"], &cuda);
    row("`halcyte` ÷ `cuda`, each token", AtMost(1.0), &["gpt2"], &|w| ratio(w, "halcyte", &["cuda"], "token"));
    let stock = |workload: &str, metric: &str| ratio(workload, "wgpu-on-halcyte", &["wgpu-30"], metric);
    let (what, halved) = ("`wgpu-on-halcyte` ÷ `wgpu-30`", ["draws", "materials", "passes", "waves"]);
    let rest: Vec<_> = WORKLOADS.iter().copied().filter(|w| !halved.contains(w) && *w != "one_draw").collect();
    row(&format!("{what}, host"), AtMost(0.5), &halved, &|w| stock(w, "host"));
    row(&format!("{what}, host"), AtMost(0.05), &["one_draw"], &|w| stock(w, "host"));
    row(&format!("{what}, host"), AtMost(1.03), &rest, &|w| stock(w, "host"));
    row(&format!("{what}, GPU"), AtMost(1.03), WORKLOADS, &|w| stock(w, "gpu"));
    row(&format!("{what}, whole frame"), AtMost(1.03), &["roundtrip"], &|w| stock(w, "frame"));
    row(&format!("{what}, `transfer` time"), AtMost(1.03), &["up", "down"], &|way| Some(1.0 / stock("transfer", way)?));
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_target_is_bold_and_an_unmeasured_one_has_no_row() {
        let rows =
            [("waves", "raw", 100.0), ("waves", "halcyte", 90.0), ("chain", "raw", 10.0), ("chain", "halcyte", 12.0)];
        let table =
            targets(&rows.map(|(workload, contender, value)| Figure::new(workload, contender, "host", value, "ns")));
        let rows: Vec<_> = table.lines().skip(2).collect();
        assert_eq!(rows, ["| `halcyte` ÷ `raw`, host | at most 1.05 | `chain` **1.20**, `waves` 0.90 |"]);
    }
}
