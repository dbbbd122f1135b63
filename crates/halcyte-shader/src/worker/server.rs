//! The worker's end: it loads Slang, and answers requests until its input closes.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{env, panic, process, thread};

use super::message::{self, Reply, Request};
use super::{BUILD, Caller, NO_SLANG, VARIABLE, os, task};
use crate::slang::Slang;

/// Slang and DXC recurse as deeply as an expression nests.
const STACK_SIZE: usize = 64 << 20;
const MEMORY_INTERVAL: Duration = Duration::from_millis(100);

/// Makes this process a compiler worker, for a program named by
/// [`CompilerOptions::worker`](crate::CompilerOptions::worker).
///
/// Only a program that loads Halcyte as a dynamic library calls this. An executable that links it needs no call.
pub fn run_worker() -> ! {
    // Whoever sets the variable chooses the library that is loaded, and so must not gain rights by it.
    let Some(slang) = env::var_os(VARIABLE).filter(|_| !os::is_privileged()) else {
        eprintln!("a shader compiler worker must be started by Halcyte, and cannot be a set-user-ID program");
        process::exit(2);
    };
    os::crash_quietly();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::abort();
    }));
    serve((slang != NO_SLANG).then(|| slang.into()), io::stdin(), io::stdout()).expect("a worker can start a thread");
    os::exit()
}

/// Returns once `input` has closed, even if a compile is stuck.
pub(super) fn serve(slang: Option<PathBuf>, input: impl Read, output: impl Write + Send + 'static) -> io::Result<()> {
    let (sender, incoming) = mpsc::channel();
    let link = Arc::new(Link { incoming: Mutex::new(incoming), output: Mutex::new(Box::new(output)) });
    thread::Builder::new()
        .name("slang".into())
        .stack_size(STACK_SIZE)
        .spawn(move || answer_all(slang.as_deref(), &link))?;
    let mut input = BufReader::new(input);
    while message::receive(&mut input, |_| ()).is_some_and(|message| sender.send(message).is_ok()) {}
    Ok(())
}

fn answer_all(path: Option<&Path>, link: &Arc<Link>) {
    link.send(BUILD.as_bytes());
    let slang = match path.map(Slang::load).transpose() {
        Ok(slang) => slang,
        Err(error) => return link.reply(&Reply::Done(Err(error))),
    };
    link.reply(&Reply::Done(Ok(slang.as_ref().map_or(String::new(), Slang::version).into())));
    while let Some(request) = link.receive() {
        let result =
            link.reporting_memory(|| task::perform(slang.as_ref(), &Request::from_bytes(&request)?, link.clone()));
        link.reply(&Reply::Done(result));
    }
}

/// The two pipes.
struct Link {
    incoming: Mutex<Receiver<Vec<u8>>>,
    output: Mutex<Box<dyn Write + Send>>,
}

impl Link {
    fn send(&self, message: &[u8]) {
        // If the caller has gone, so has the input, which ends the worker.
        message::send(&mut *self.output.lock().unwrap_or_else(PoisonError::into_inner), message).ok();
    }

    fn reply(&self, reply: &Reply) {
        self.send(&reply.to_bytes());
    }

    fn receive(&self) -> Option<Vec<u8>> {
        self.incoming.lock().unwrap_or_else(PoisonError::into_inner).recv().ok()
    }

    fn reporting_memory<T>(&self, work: impl FnOnce() -> T) -> T {
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            scope.spawn(move || {
                while done.recv_timeout(MEMORY_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    let resident = memory_stats::memory_stats().map_or(0, |stats| stats.physical_mem);
                    self.reply(&Reply::Memory((resident >> 20) as u32));
                }
            });
            let _working = working;
            work()
        })
    }
}

impl Caller for Link {
    fn read(&self, path: &str) -> Option<String> {
        self.reply(&Reply::Read(path.into()));
        message::file_from_bytes(&self.receive()?)
    }

    fn begin_entry(&self, name: &str) {
        self.reply(&Reply::Entry(name.into()));
    }
}
