//! `open`: loading Vulkan and opening a device, each time in a new process.

use std::{env, process, time::Instant};

use crate::{Clock, Result, Run, compare};

const FLAG: &str = "--open";

/// Opens the program's device. `open` is given a contender if this process was started only to time that.
pub fn open_device<T>(open: impl FnOnce(Option<&str>) -> Result<T>, adapter: impl FnOnce(&T) -> &str) -> Result<T> {
    let (contender, start) = (env::args().skip_while(|argument| argument != FLAG).nth(1), Instant::now());
    let device = open(contender.as_deref())?;
    if contender.is_some() {
        println!("{FLAG} {} {}", start.elapsed().as_secs_f64(), adapter(&device));
        // Closing it is not timed, and must be over before the next process opens one.
        drop(device);
        process::exit(0);
    }
    Ok(device)
}

/// Starts this program again for each frame.
pub struct OpenRun {
    contender: String,
    expected: String,
    opened: Vec<String>,
}

impl OpenRun {
    /// `adapter` is the one that each process must open.
    pub fn new(contender: &str, adapter: &str) -> Self {
        Self { contender: contender.into(), expected: adapter.into(), opened: Vec::new() }
    }
}

impl Run for OpenRun {
    fn frame(&mut self, clock: &mut Clock) -> Result {
        let mut child = process::Command::new(env::current_exe()?);
        let output = child.args([FLAG, &self.contender]).stderr(process::Stdio::inherit()).output()?;
        let printed = String::from_utf8(output.stdout)?;
        let answer = printed.lines().find_map(|line| line.strip_prefix(FLAG)?.trim().split_once(' '));
        let (seconds, adapter) = answer.ok_or_else(|| format!("opening a device ended with {}", output.status))?;
        clock.report("open", seconds.parse::<f64>()? * 1e3, "ms");
        self.opened.push(adapter.into());
        Ok(())
    }

    fn check(&mut self, frames: u32) -> Result {
        compare(&self.opened, &vec![self.expected.clone(); frames as usize])
    }
}
