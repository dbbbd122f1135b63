//! A contender's side of the talk with the driver.
//!
//! The program first prints `adapter NAME`, then `ok` with its contenders. Each line `COMMAND CONTENDER WORKLOAD`
//! is answered by any number of `sample METRIC VALUE UNIT` lines and then `ok`, or `none` for a workload that the
//! contender does not do. A failure ends the program.

use std::{
    collections::HashMap,
    env, io,
    time::{Duration, Instant},
};

use crate::{Clock, Result, Run, Workload, clock::Sample, threads};

/// How long a contender runs before the next has its turn.
const TURN: Duration = Duration::from_millis(25);

struct Case {
    run: Box<dyn Run>,
    workload: Workload,
    frames: u32,
}

impl Case {
    fn frame(&mut self, wants_gpu_time: bool) -> Result<Vec<Sample>> {
        let mut clock = Clock::new(wants_gpu_time);
        let start = Instant::now();
        self.run.frame(&mut clock)?;
        let whole = start.elapsed();
        self.frames += 1;
        if wants_gpu_time {
            clock.samples.retain(|(metric, ..)| *metric == "gpu");
        } else if let Some((count, unit)) = self.workload.host_unit() {
            clock.report("host", (whole - clock.waited).as_nanos() as f64 / count, unit);
            clock.report("frame", whole.as_secs_f64() * 1e6, "µs");
        }
        Ok(clock.samples)
    }

    /// Frames for about `time`, and at least one.
    fn frames(&mut self, wants_gpu_time: bool, time: Duration) -> Result<Vec<Sample>> {
        let start = Instant::now();
        let mut samples = self.frame(wants_gpu_time)?;
        while start.elapsed() < time {
            samples.append(&mut self.frame(wants_gpu_time)?);
        }
        Ok(samples)
    }

    fn turn(&mut self) -> Result<Vec<Sample>> {
        match &self.workload {
            Workload::Scene(scene) if scene.shares().len() > 1 => threads::with_pool_awake(|| self.sample()),
            // Each frame is a process of its own, so there is nothing to warm up.
            Workload::Open => self.frame(false),
            // These may start threads, which would inherit the one core.
            Workload::Transfer(_) | Workload::Other { .. } => self.sample(),
            _ => threads::on_one_core(|| self.sample()),
        }
    }

    fn sample(&mut self) -> Result<Vec<Sample>> {
        // Another process has just had the caches and the GPU.
        self.frames(false, TURN / 5)?;
        let mut samples = self.frames(false, TURN)?;
        if self.workload.has_gpu_time() {
            samples.append(&mut self.frames(true, TURN / 2)?);
        }
        Ok(samples)
    }
}

/// Obeys the driver until it hangs up. `prepare` takes one of `contenders`, and gives `None` for work it does not do.
pub fn serve(
    adapter: &str,
    contenders: &[&str],
    mut prepare: impl FnMut(&str, &Workload) -> Result<Option<Box<dyn Run>>>,
) -> Result {
    let quick = env::args().any(|argument| argument == "--quick");
    let mut cases = HashMap::new();
    println!("adapter {adapter}\nok {}", contenders.join(" "));
    for line in io::stdin().lines() {
        let line = line?;
        let [command, contender, workload] = line.split(' ').collect::<Vec<_>>()[..] else {
            return Err(format!("`{line}` is not a command: run this program through `cargo xtask bench`").into());
        };
        match (command, cases.get_mut(contender)) {
            ("prepare", _) => {
                let workload = Workload::named(workload, quick);
                let Some(run) = prepare(contender, &workload)? else {
                    println!("none");
                    continue;
                };
                let mut case = Case { run, workload, frames: 0 };
                case.frame(false)?;
                cases.insert(contender.to_owned(), case);
            }
            // One frame and no more, for counting instructions.
            ("frame", Some(case)) => drop(case.frame(false)?),
            ("turn", Some(case)) => {
                let lines =
                    case.turn()?.into_iter().map(|(metric, value, unit)| format!("sample {metric} {value} {unit}\n"));
                print!("{}", lines.collect::<String>());
            }
            ("check", Some(case)) => {
                case.run.check(case.frames)?;
                cases.remove(contender);
            }
            _ => return Err(format!("`{line}` is unknown, or came before `prepare`").into()),
        }
        println!("ok");
    }
    Ok(())
}
