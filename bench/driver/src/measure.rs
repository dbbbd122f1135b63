//! Gives the contenders their turns, and boils the samples down to figures.

use std::time::Instant;

use crate::{CUDA, Figure, KERNELS, Options, Result, find, process::Process};

/// Each figure is the median over rounds of the median over a round's frames. A failure is added to `failures`.
pub fn measure(options: &Options, workloads: &[&str], failures: &mut Vec<String>) -> Vec<Figure> {
    let usual = if options.quick { 1 } else { 3 };
    let (rounds, turns) = (options.rounds.unwrap_or(usual), options.turns.unwrap_or(usual));
    let (mut figures, mut adapter) = (Vec::new(), None);
    for round in 1..=rounds {
        for workload in workloads {
            // New processes, since wgpu's commands stay slower once a device has held many resources.
            let takes_part =
                |program: &&String| *program == "halcyte" || (*program == CUDA) == KERNELS.contains(workload);
            let mut entrants: Vec<_> = options.only.iter().filter(takes_part).map(|name| Entrant::new(name)).collect();
            let start = Instant::now();
            let mut each = |step: &mut dyn FnMut(&mut Entrant) -> Result| {
                for entrant in &mut entrants {
                    if let Err(error) = step(entrant) {
                        failures.push(format!("{workload} on {}: {error}", entrant.program));
                        eprintln!("{workload} on {} failed: {error}", entrant.program);
                        *entrant = Entrant::new(entrant.program);
                    }
                }
            };
            each(&mut |entrant| entrant.prepare(workload, options.quick, &mut adapter));
            (0..turns).for_each(|_| each(&mut |entrant| entrant.ask_all("turn", workload)));
            each(&mut |entrant| entrant.ask_all("check", workload));
            figures.extend(entrants.iter_mut().flat_map(|entrant| medians(std::mem::take(&mut entrant.samples))));
            eprintln!("round {round} of {rounds}: {workload} took {:.1} s", start.elapsed().as_secs_f64());
        }
    }
    credit_raw(medians(figures))
}

/// One program at one workload, in one round. After a failure it loses its samples.
struct Entrant<'a> {
    program: &'a str,
    process: Option<Process>,
    /// Its contenders that do the workload.
    prepared: Vec<String>,
    samples: Vec<Figure>,
}

impl<'a> Entrant<'a> {
    fn new(program: &'a str) -> Self {
        Self { program, process: None, prepared: Vec::new(), samples: Vec::new() }
    }

    fn prepare(&mut self, workload: &str, quick: bool, adapter: &mut Option<String>) -> Result {
        let process = self.process.insert(Process::start(self.program, quick)?);
        if process.contenders.is_empty() {
            return Ok(());
        }
        let first = adapter.get_or_insert_with(|| {
            eprintln!("adapter: {}", process.adapter);
            process.adapter.clone()
        });
        if *first != process.adapter {
            return Err(format!("it chose {}, not {first}: set VK_DRIVER_FILES to one driver", process.adapter).into());
        }
        for contender in process.contenders.clone() {
            if process.ask("prepare", &contender, workload)?.is_some() {
                self.prepared.push(contender);
            }
        }
        Ok(())
    }

    fn ask_all(&mut self, command: &str, workload: &str) -> Result {
        let Some(process) = &mut self.process else { return Ok(()) };
        for contender in &self.prepared {
            self.samples.extend(process.ask(command, contender, workload)?.unwrap_or_default());
        }
        Ok(())
    }
}

/// One figure for each workload, contender and metric, in the order they first appear.
fn medians(mut samples: Vec<Figure>) -> Vec<Figure> {
    let mut figures = Vec::new();
    while let Some(first) = samples.first().cloned() {
        let same =
            |f: &mut Figure| f.workload == first.workload && f.contender == first.contender && f.metric == first.metric;
        let mut values: Vec<_> = samples.extract_if(.., same).map(|figure| figure.value).collect();
        values.sort_by(f64::total_cmp);
        figures.push(Figure { value: (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0, ..first });
    }
    figures
}

/// Where raw was timed with both kinds of barrier, `raw` becomes the better for each metric, and both stay beside it.
fn credit_raw(figures: Vec<Figure>) -> Vec<Figure> {
    let mut credited = Vec::new();
    for figure in &figures {
        match find(&figures, &figure.workload, "raw-layouts", &figure.metric).filter(|_| figure.contender == "raw") {
            Some(other) => credited.extend([
                Figure { value: figure.value.min(other), ..figure.clone() },
                Figure { contender: "raw-global".into(), ..figure.clone() },
            ]),
            None => credited.push(figure.clone()),
        }
    }
    credited
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figures(rows: &[(&str, &str, f64)]) -> Vec<Figure> {
        rows.iter().map(|&(contender, metric, value)| Figure::new("passes", contender, metric, value, "")).collect()
    }

    #[test]
    fn a_slow_frame_does_not_move_the_figure() {
        let samples = figures(&[
            ("a", "host", 900.0),
            ("b", "host", 4.0),
            ("a", "host", 1.0),
            ("a", "host", 2.0),
            ("b", "host", 6.0),
        ]);
        assert_eq!(medians(samples), figures(&[("a", "host", 2.0), ("b", "host", 5.0)]));
    }

    #[test]
    fn raw_is_credited_with_the_better_barrier_for_each_metric() {
        let both = figures(&[
            ("raw", "host", 1.0),
            ("raw", "gpu", 9.0),
            ("raw-layouts", "host", 2.0),
            ("raw-layouts", "gpu", 5.0),
        ]);
        let credited = credit_raw(both);
        assert_eq!(["host", "gpu"].map(|metric| find(&credited, "passes", "raw", metric)), [Some(1.0), Some(5.0)]);
        assert_eq!(find(&credited, "passes", "raw-global", "gpu"), Some(9.0));
    }
}
