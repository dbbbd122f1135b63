//! Shares the items out among workers, one for each core, and outlives those that crash or hang.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::item::{Item, Outcome};
use crate::tally::Tally;
use crate::worker;

/// The most items that one worker gets.
const SHARE: usize = 200;
/// How long one item may take.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Driver {
    pub name: String,
    pub executes: bool,
    launcher: PathBuf,
}

impl Driver {
    pub fn new(launcher: &Path, executes: bool) -> Self {
        let name = launcher.file_name().unwrap_or_default().to_string_lossy().into();
        Self { name, executes, launcher: launcher.into() }
    }
}

/// Gives every item to every driver, and prints failures as they come.
pub fn run(drivers: &[Driver], items: &[Item], verbose: bool) -> Result<Vec<Tally>, String> {
    let program = std::env::current_exe().map_err(|error| format!("this program cannot find itself: {error}"))?;
    let tallies: Vec<Mutex<Tally>> = drivers.iter().map(|_| Mutex::default()).collect();
    // A driver at a time, so that two workers seldom compile the same shader at once.
    let shares = || items.chunk_by(Item::goes_with).flat_map(|kind| kind.chunks(SHARE));
    let jobs: Vec<_> = drivers.iter().zip(&tallies).flat_map(|to| shares().map(move |share| (to, share))).collect();
    let jobs = Mutex::new(jobs.into_iter());
    let work = || {
        for ((driver, tally), mut rest) in std::iter::from_fn(|| lock(&jobs).next()) {
            while !rest.is_empty() {
                let start = Instant::now();
                let (adapter, outcomes) = run_worker(&program, driver, rest);
                for (item, outcome) in rest.iter().zip(&outcomes) {
                    if verbose || matches!(outcome, Outcome::Failed(_)) {
                        println!("{}: {}: {outcome}", driver.name, item.described());
                    }
                    lock(tally).add(item, outcome);
                }
                lock(tally).note_worker(adapter, start.elapsed());
                rest = &rest[outcomes.len()..];
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| _ = scope.spawn(work))
    });
    Ok(tallies.into_iter().map(|tally| tally.into_inner().unwrap_or_else(PoisonError::into_inner)).collect())
}

fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the adapter, and the outcomes of the first items: at least one, and all unless the worker ended early.
fn run_worker(program: &Path, driver: &Driver, items: &[Item]) -> (Option<String>, Vec<Outcome>) {
    let mut command = Command::new(&driver.launcher);
    command.arg(program).args([worker::FLAG, if driver.executes { worker::EXECUTES } else { "records" }]);
    command.args(items.iter().map(ToString::to_string)).env_remove("HALCYTE_VULKAN_SAVE_PIPELINES");
    let (mut adapter, mut outcomes) = (None, Vec::new());
    let ended = listen(&mut command, |line| match line.strip_prefix(worker::ADAPTER) {
        Some(name) => adapter = Some(name.into()),
        None => outcomes.extend(Outcome::parse(line)),
    });
    outcomes.truncate(items.len());
    let why = match ended {
        Ok(()) if outcomes.len() == items.len() => return (adapter, outcomes),
        Ok(()) => "its worker ended without a word on it".into(),
        Err(why) => why,
    };
    // A driver that does not open would not for the next item either. One that fails as it closes is charged to the last.
    let count = if adapter.is_none() { items.len() } else { items.len().min(outcomes.len() + 1) };
    outcomes.truncate(count - 1);
    outcomes.resize(count, Outcome::Failed(why));
    (adapter, outcomes)
}

/// Runs a program, and shows `line` what it prints. It fails with the last of the program's complaints.
fn listen(command: &mut Command, mut line: impl FnMut(&str)) -> Result<(), String> {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.map_err(|error| format!("{} cannot start: {error}", command.get_program().display()))?;
    let (output, mut errors) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
    let (sender, lines) = mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let complaints = thread::spawn(move || {
        let mut bytes = Vec::new();
        errors.read_to_end(&mut bytes).map(|_| bytes).unwrap_or_default()
    });
    loop {
        match lines.recv_timeout(PATIENCE) {
            Ok(text) => line(&text),
            Err(RecvTimeoutError::Disconnected) => break,
            Err(RecvTimeoutError::Timeout) => {
                drop(child.kill().and_then(|()| child.wait()));
                return Err(format!("it did not end in {} s", PATIENCE.as_secs()));
            }
        }
    }
    let status = child.wait().map_err(|error| error.to_string())?;
    if status.success() {
        return Ok(());
    }
    let complaints = String::from_utf8_lossy(&complaints.join().unwrap_or_default()).into_owned();
    let complaints: Vec<_> = complaints.lines().collect();
    Err(format!("its worker ended with {status}. {}", complaints[complaints.len().saturating_sub(4)..].join(" ")))
}
