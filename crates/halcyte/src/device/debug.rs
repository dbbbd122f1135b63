//! The debug mode: the buffer to which checked shaders report, and how its contents reach the user.
//!
//! No command names that buffer, so it gets no barriers. Two things make that valid on every backend. All shaders run
//! on the main queue. And the buffer is emptied by a submit of its own, so on Direct3D 12 every other submit finds it
//! in `COMMON`, from which a shader's first write promotes it.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};
use std::sync::Arc;

use halcyte_shader::report::{self, Fault, FaultKind, Report};

use super::core::Core;
use super::lifetimes::Native;
use crate::error::Name;
use crate::hal::{self, Access, Barrier, BufferRange, BufferTransition, Memory, State, abi};
use crate::sync::Mutex;
use crate::{Device, DeviceDesc, Error, Queue, Result, lock};

/// The most faults, and calls of `printf`, that are kept for the user.
const CAPACITY: u32 = 4096;
/// What the GPU can record between two collections. A `printf` takes as much as several faults.
const SIZE: u64 = report::buffer_size(4 * CAPACITY);
/// One bad index in a shader is a fault in every thread of every frame.
const LOGGED_PER_PIPELINE: u32 = 8;

/// An access that a shader should not have made. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShaderFault {
    pipeline: Arc<str>,
    fault: Fault,
}

impl ShaderFault {
    /// The label of the pipeline. It is empty for DXIL from a bundle, which cannot tell.
    pub fn pipeline(&self) -> &str {
        &self.pipeline
    }

    /// What the shader did.
    pub fn kind(&self) -> FaultKind {
        self.fault.kind
    }

    /// The index. For a slice, its end; for a reference, its slot; for a misaligned address, its remainder.
    pub fn index(&self) -> u32 {
        self.fault.index
    }

    /// The span's length. For a reference, its tag; for a misaligned address, the alignment needed.
    pub fn length(&self) -> u32 {
        self.fault.length
    }
}

impl fmt::Display for ShaderFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", Name("pipeline", &self.pipeline), self.fault)
    }
}

/// What shaders did wrong, from [`Device::take_faults`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FaultReport {
    /// The first 4096 faults. Those of one submit are in no particular order.
    pub faults: Vec<ShaderFault>,
    /// How many there were in all.
    pub total: u64,
    /// The text of the first 4096 calls of `printf`, which also went to standard output.
    pub printed: Vec<String>,
}

/// What is shown once the lock is released.
enum Message {
    Fault(ShaderFault),
    Print(String),
}

pub(crate) struct Debugger {
    /// Where the report is copied to.
    copy: hal::Buffer,
    /// Empties the report into `copy`.
    commands: hal::CommandsId,
    /// Whether to use standard error if there is no logger.
    print: bool,
    findings: Mutex<Findings>,
}

struct Findings {
    /// Owns `commands`.
    _list: Box<dyn hal::CommandList>,
    /// The submit of `commands` whose result has not been read.
    under_way: Option<u64>,
    /// Labels, by the ids that shaders report. Pipelines with one label share an id, so this stays small.
    labels: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, u32>,
    logged: HashMap<u32, u32>,
    report: FaultReport,
}

impl DeviceDesc {
    pub(crate) fn wants_debug(&self) -> bool {
        self.debug.unwrap_or_else(|| std::env::var_os("HALCYTE_DEBUG").is_some_and(|on| !on.is_empty() && on != "0"))
    }
}

impl Debugger {
    pub fn new(core: &Core, desc: &DeviceDesc) -> hal::Result<Self> {
        let hal = core.hal();
        let create = |memory| {
            // SAFETY: the size is a small multiple of 16.
            let buffer = unsafe { hal.create_buffer(&hal::BufferDesc::new(SIZE).memory(memory).label("fault report")) };
            buffer.inspect(|buffer| lock(&core.permanent).push(Native::Buffer(*buffer)))
        };
        let (report, copy) = (create(Memory::Device)?, create(Memory::Readback)?);
        let change = |before, after| [BufferTransition::new(report.id, before, after)];
        // SAFETY: the buffers outlive the list. It starts after all earlier work, orders the clear after the copy, and
        // leaves the report at rest. The submit is waited for, and a wait fails only once nothing runs.
        let (list, commands) = unsafe {
            let mut list = hal.create_command_list(Queue::Main)?;
            list.begin(&hal::ListDesc::default().reusable(true))?;
            list.copy_buffer(BufferRange::new(report.id, 0, SIZE), copy.id, 0);
            list.barrier(
                &Barrier::new(Access::COPY_READ, Access::COPY_WRITE).buffers(&change(State::Read, State::CopyTarget)),
            );
            list.zero_buffers(&[BufferRange::new(report.id, 0, SIZE)]);
            list.barrier(
                &Barrier::new(Access::COPY_WRITE, Access::HOST_READ).buffers(&change(State::CopyTarget, State::Read)),
            );
            let commands = list.end()?;
            // The first run only clears the new memory.
            hal.wait(Queue::Main, hal.submit(Queue::Main, &hal::Submission::new(&[commands]))?, None)?;
            (list, commands)
        };
        // With a tag of zero, no reference resolves to it.
        core.publish_slot([abi::REPORT_SLOT, 0], report.write_address, SIZE as u32);
        let findings = Findings {
            _list: list,
            under_way: None,
            labels: vec!["".into()],
            ids: HashMap::new(),
            logged: HashMap::new(),
            report: FaultReport::default(),
        };
        Ok(Self { copy, commands, print: desc.debug.is_none(), findings: Mutex::new(findings) })
    }

    /// Reads the last copy of the report if it has arrived, and starts the next. With `wait`, it leaves nothing out
    /// that was submitted before the call.
    #[cold]
    pub fn collect(&self, core: &Core, wait: bool) -> Result<()> {
        let mut to_log = Vec::new();
        let result = self.advance(core.hal(), wait, &mut to_log);
        for message in to_log {
            match message {
                // A closed pipe is no reason to fail the work.
                Message::Print(text) => _ = io::stdout().write_all(text.as_bytes()),
                Message::Fault(fault) if self.print && log::max_level() == log::LevelFilter::Off => {
                    eprintln!("halcyte: {fault}");
                }
                Message::Fault(fault) => log::warn!("{fault}"),
            }
        }
        result.map_err(|error| core.fail("the fault report", error))
    }

    /// Waits for the copy that is always under way.
    pub fn finish(self, hal: &dyn hal::Device) {
        if let Some(value) = lock(&self.findings).under_way {
            // SAFETY: the value is a submit's. A wait fails only once nothing runs.
            let _ = unsafe { hal.wait(Queue::Main, value, None) };
        }
    }

    fn advance(&self, hal: &dyn hal::Device, wait: bool, to_log: &mut Vec<Message>) -> hal::Result<()> {
        // A copy that was under way may have missed the latest work, so `wait` sees that and the next through.
        for _ in 0..if wait { 2 } else { 0 } {
            let value = self.step(hal, to_log)?;
            // SAFETY: the value is a submit's. The lock is not held, since every submit takes it.
            unsafe { hal.wait(Queue::Main, value, None) }?;
        }
        self.step(hal, to_log).map(drop)
    }

    /// Takes in the copy that is under way if it has arrived, and gives the submit of the one that is then.
    fn step(&self, hal: &dyn hal::Device, to_log: &mut Vec<Message>) -> hal::Result<u64> {
        let findings = &mut *lock(&self.findings);
        // SAFETY: once its submit is reached the copy is whole, and the lock keeps the next back. The list is reusable,
        // and its buffers live as long as the device.
        unsafe {
            if let Some(value) = findings.under_way {
                if hal.reached(Queue::Main)? < value {
                    return Ok(value);
                }
                hal.invalidate(self.copy.id, 0..SIZE)?;
                let bytes = self.copy.mapped.map(|start| std::slice::from_raw_parts(start.as_ptr(), SIZE as usize));
                findings.add(Report::decode(bytes.unwrap_or_default()), to_log);
                findings.under_way = None;
            }
            Ok(*findings.under_way.insert(hal.submit(Queue::Main, &hal::Submission::new(&[self.commands]))?))
        }
    }
}

impl Findings {
    fn add(&mut self, report: Report, to_log: &mut Vec<Message>) {
        self.report.total += u64::from(report.total);
        let room = CAPACITY as usize - self.report.printed.len();
        self.report.printed.extend(report.prints.iter().take(room).map(|print| print.text.clone()));
        to_log.extend(report.prints.into_iter().map(|print| Message::Print(print.text)));
        if report.lost_prints > 0 {
            to_log.push(Message::Print(format!("halcyte: {} more calls of printf did not fit\n", report.lost_prints)));
        }
        for fault in report.faults {
            let logged = self.logged.entry(fault.pipeline).or_default();
            let pipeline = self.labels.get(fault.pipeline as usize).unwrap_or(&self.labels[0]).clone();
            let fault = ShaderFault { pipeline, fault };
            if *logged < LOGGED_PER_PIPELINE {
                *logged += 1;
                to_log.push(Message::Fault(fault.clone()));
            }
            if self.report.faults.len() < CAPACITY as usize {
                self.report.faults.push(fault);
            }
        }
    }
}

impl Core {
    /// The number by which the shaders of a pipeline with this label report.
    pub fn pipeline_id(&self, label: &str) -> u32 {
        let Some(debugger) = &self.debugger else { return 0 };
        let Findings { labels, ids, .. } = &mut *lock(&debugger.findings);
        *ids.entry(label.into()).or_insert_with_key(|label| {
            labels.push(label.clone());
            labels.len() as u32 - 1
        })
    }
}

impl Device {
    /// Whether the device is in [debug mode](DeviceDesc::debug).
    pub fn is_debugging(&self) -> bool {
        self.core.debugger.is_some()
    }

    /// Blocks until submitted work is done, and gives what its shaders did wrong since the last call.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] outside the [debug mode](DeviceDesc::debug), so that an empty report always means no faults.
    pub fn take_faults(&self) -> Result<FaultReport> {
        let off =
            || Error::invalid("the device", "faults are only recorded with `DeviceDesc::debug` or HALCYTE_DEBUG=1");
        let debugger = self.core.debugger.as_ref().ok_or_else(off)?;
        self.core.alive()?;
        debugger.collect(&self.core, true)?;
        let mut findings = lock(&debugger.findings);
        findings.logged.clear();
        Ok(std::mem::take(&mut findings.report))
    }
}
