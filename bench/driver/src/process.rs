//! The driver's side of the talk with a contender's program. The harness's `serve` describes it.

use std::{
    env,
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use crate::{CUDA, Figure, Result};

pub struct Process {
    pub adapter: String,
    pub contenders: Vec<String>,
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn start(program: &str, quick: bool) -> Result<Self> {
        let mut command = if program == CUDA {
            let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
            python.args(["-Xutf8", concat!(env!("CARGO_MANIFEST_DIR"), "/../cuda/main.py")]);
            python
        } else {
            Command::new(env::current_exe()?.with_file_name(format!("bench-{program}{}", env::consts::EXE_SUFFIX)))
        };
        let mut child = (command.args(quick.then_some("--quick")).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .map_err(|error| format!("{}: {error}", command.get_program().display()))?;
        let output = BufReader::new(child.stdout.take().ok_or("no pipe")?);
        let mut process = Self { adapter: String::new(), contenders: Vec::new(), child, output };
        process.read_answer("", "")?;
        Ok(process)
    }

    /// The samples that a command gave, or `None` if the contender does not do this workload.
    pub fn ask(&mut self, command: &str, contender: &str, workload: &str) -> Result<Option<Vec<Figure>>> {
        let input = self.child.stdin.as_mut().ok_or("no pipe")?;
        input.write_all(format!("{command} {contender} {workload}\n").as_bytes())?;
        self.read_answer(contender, workload)
    }

    fn read_answer(&mut self, contender: &str, workload: &str) -> Result<Option<Vec<Figure>>> {
        let mut samples = Vec::new();
        for line in (&mut self.output).lines() {
            let line = line?;
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["sample", metric, value, unit] => {
                    samples.push(Figure::new(workload, contender, metric, value.parse()?, unit))
                }
                ["adapter", ref name @ ..] => self.adapter = name.join(" "),
                ["none"] => return Ok(None),
                ["ok", ref contenders @ ..] => {
                    self.contenders.extend(contenders.iter().map(|name| name.to_string()));
                    return Ok(Some(samples));
                }
                // Drivers and layers print here too.
                _ => eprintln!("{line}"),
            }
        }
        Err(format!("it ended with {}", self.child.wait()?).into())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.child.wait();
    }
}
