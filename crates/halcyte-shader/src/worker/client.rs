//! The caller's end of one worker: starting it, holding it to its limits, and ending it.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, BufReader, PipeReader, PipeWriter};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use halcyte_setup::SLANG_VERSION;

use super::message::{self, Reply};
use super::{BUILD, NO_SLANG, VARIABLE, os, server};
use crate::{CompilerFailure, Error, Result};

/// Starting takes under a second, and is no part of a shader's time.
const START_LIMIT: Duration = Duration::from_secs(60);
/// How much of what a worker printed last is kept, for the message of a crash.
const OUTPUT_SIZE: usize = 2000;

/// How to start a worker.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Launch {
    /// WGSL and DXC can do without.
    pub slang: Option<PathBuf>,
    /// The program and its arguments, unless it is the running executable.
    pub program: Option<(PathBuf, Vec<OsString>)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub time: Duration,
    pub memory: u64,
}

/// A request that the worker did not survive.
pub(super) struct Stopped {
    pub failure: CompilerFailure,
    /// The entry point that it had reached.
    pub entry: Option<String>,
}

/// What a worker printed, and then its next message, unless it has ended.
type Event = (String, Option<Vec<u8>>);

pub(super) struct Worker {
    pub launch: Launch,
    /// A worker with no process is a thread of this one.
    process: Option<Child>,
    input: PipeWriter,
    events: Receiver<Event>,
    /// The end of what it has printed during this request.
    printed: String,
    /// The bytes that it had resident when it last said.
    pub memory: u64,
}

impl Worker {
    pub fn start(launch: &Launch) -> Result<Self> {
        let program = match &launch.program {
            Some(program) => Some(program.clone()),
            None => os::own_executable().transpose().map_err(|error| unusable(launch, None, error))?.map(|path| {
                // The argument only tells whoever lists the processes what this one is.
                (path, vec!["--halcyte-shader-compiler".into()])
            }),
        };
        if program.is_none() {
            log::warn!("Slang runs inside this process, since a dynamic library needs `CompilerOptions::worker`");
        }
        Self::start_as(launch, program)
    }

    fn start_as(launch: &Launch, program: Option<(PathBuf, Vec<OsString>)>) -> Result<Self> {
        let unusable = |reason: String| unusable(launch, program.as_ref().map(|program| &*program.0), reason);
        let mut worker = Self::spawn(launch, program.as_ref()).map_err(|error| unusable(error.to_string()))?;
        let mut next =
            || worker.receive(Instant::now(), START_LIMIT).map_err(|failure| unusable(format!("it {failure}")));
        let build = next()?;
        if build != BUILD.as_bytes() {
            return Err(unusable(format!("it has Halcyte {}, and this is {BUILD}", String::from_utf8_lossy(&build))));
        }
        if let (Reply::Done(version), Some(slang)) = (Reply::from_bytes(&next()?, "")?, &launch.slang) {
            let (version, path) = (String::from_utf8_lossy(&version?).into_owned(), slang.display());
            log::debug!("started Slang {version} from {path}");
            if !version.contains(SLANG_VERSION) {
                log::warn!(
                    "{path} is Slang {version}. Halcyte is tested with {SLANG_VERSION}, which `halcyte setup` installs"
                );
            }
        }
        Ok(worker)
    }

    fn spawn(launch: &Launch, program: Option<&(PathBuf, Vec<OsString>)>) -> io::Result<Self> {
        let ((their_input, input), (output, their_output)) = (io::pipe()?, io::pipe()?);
        let (unread, (sender, events)) = (their_input.try_clone()?, mpsc::channel());
        thread::Builder::new().name("slang output".into()).spawn(move || listen(output, unread, &sender))?;
        let process = if let Some((program, arguments)) = program {
            let mut command = Command::new(program);
            command.args(arguments).env(VARIABLE, launch.slang.as_deref().unwrap_or(NO_SLANG.as_ref()));
            command.stdin(their_input).stderr(their_output.try_clone()?).stdout(their_output);
            os::detach(&mut command);
            Some(command.spawn()?)
        } else {
            let slang = launch.slang.clone();
            thread::Builder::new()
                .name("slang input".into())
                .spawn(|| server::serve(slang, their_input, their_output))?;
            None
        };
        Ok(Self { launch: launch.clone(), process, input, events, printed: String::new(), memory: 0 })
    }

    /// Sends a request about the shader `library`, and waits for its result. `read` gives the files that it imports.
    pub fn run(
        &mut self,
        library: &str,
        request: &[u8],
        limits: Limits,
        read: &mut dyn FnMut(&str) -> Option<String>,
    ) -> Result<Result<Vec<u8>>, Stopped> {
        let (mut entry, mut since) = (None, Instant::now());
        self.printed.clear();
        self.send(request);
        let failure = loop {
            match self.receive(since, limits.time).map(|message| Reply::from_bytes(&message, library)) {
                // The SPIR-V validator, for one, prints its reason.
                Ok(Ok(Reply::Done(result))) => return Ok(result.map_err(|error| error.with_note(self.printed.trim()))),
                Ok(Ok(Reply::Read(path))) => self.send(&message::file_to_bytes(read(&path).as_deref())),
                Ok(Ok(Reply::Entry(name))) => (entry, since) = (Some(name), Instant::now()),
                // A thread's figure is the whole program's.
                Ok(Ok(Reply::Memory(_))) if self.process.is_none() => {}
                Ok(Ok(Reply::Memory(mebibytes))) => {
                    self.memory = u64::from(mebibytes) << 20;
                    if self.memory > limits.memory {
                        break CompilerFailure::MemoryLimit(limits.memory);
                    }
                }
                Ok(Err(_)) => break CompilerFailure::Crash("its answer was garbled".into()),
                Err(failure) => break failure,
            }
        };
        Err(Stopped { failure, entry })
    }

    fn send(&mut self, message: &[u8]) {
        // `listen` keeps the pipe open, and tells of a worker that has ended.
        message::send(&mut self.input, message).ok();
    }

    /// The next message. One that is already there counts, however late it is: this process may have been suspended.
    fn receive(&mut self, since: Instant, limit: Duration) -> Result<Vec<u8>, CompilerFailure> {
        let (printed, message) = match self.events.recv_timeout(limit.saturating_sub(since.elapsed())) {
            Err(RecvTimeoutError::Timeout) => return Err(CompilerFailure::TimeLimit(limit)),
            event => event.unwrap_or_default(),
        };
        self.printed += &printed;
        self.printed.drain(..self.printed.ceil_char_boundary(self.printed.len().saturating_sub(OUTPUT_SIZE)));
        message.ok_or_else(|| {
            let status = self.end().map_or("its thread ended".into(), |status| status.to_string());
            CompilerFailure::Crash([&status, self.printed.trim()].join("\n").trim().into())
        })
    }

    fn end(&mut self) -> Option<std::process::ExitStatus> {
        let mut process = self.process.take()?;
        os::kill(&mut process);
        process.wait().ok()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.end();
    }
}

fn unusable(launch: &Launch, program: Option<&Path>, reason: impl ToString) -> Error {
    let program = program.map_or(String::new(), |program| format!(", {},", program.display()));
    let reason = format!("its worker{program} did not start: {}", reason.to_string());
    Error::CompilerUnusable { path: launch.slang.clone().unwrap_or("naga".into()), reason }
}

/// Passes on a worker's messages until it ends.
fn listen(output: PipeReader, mut unread: PipeReader, events: &Sender<Event>) {
    let (mut output, mut open) = (BufReader::new(output), true);
    while open {
        let mut printed = VecDeque::new();
        let message = message::receive(&mut output, |text| {
            printed.extend(text);
            printed.drain(..printed.len().saturating_sub(OUTPUT_SIZE));
        });
        open = message.is_some();
        events.send((String::from_utf8_lossy(printed.make_contiguous()).into(), message)).ok();
    }
    // Writing to a pipe that nobody reads raises SIGPIPE, which would end a program that does not ignore it.
    io::copy(&mut unread, &mut io::sink()).ok();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Sources;
    use crate::worker::{Request, Task};

    #[test]
    fn a_dynamic_library_that_names_no_worker_compiles_on_a_thread() {
        let launch = Launch { slang: Some(crate::slang::locate(None).unwrap()), program: None };
        let mut worker = Worker::start_as(&launch, None).unwrap();
        let task = Task::Analyze(Default::default());
        let request = Request { task, sources: Sources::new("a", "import b;") };
        let mut read = |_: &str| Some("int f() { return oops; }".into());
        let limits = Limits { time: START_LIMIT, memory: 0 };
        let error = worker.run("a", &request.to_bytes(), limits, &mut read).ok().unwrap().unwrap_err();
        assert!(worker.process.is_none() && error.to_string().contains("b.slang:1"), "{error}");
    }
}
