//! Recording commands, into the device's queue of calls or into an encoder of their own.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arguments::Storages;
use crate::buffer::{Hold, Readback, Span, Storage};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Failure, Result, failure};
use crate::fork::Local;
use crate::pass::OpenPass;
use crate::pipeline::ComputePipeline;
use crate::texture::Texture;
use crate::wait::lock;
use crate::{host, names};

/// What an encoder's commands name, by address.
pub type Holds = HashMap<usize, Hold>;

#[derive(Default)]
pub enum State {
    Open(halcyte::Encoder),
    InPass(OpenPass),
    #[default]
    Closed,
}

impl State {
    pub fn encoder(&mut self) -> Result<&mut halcyte::Encoder> {
        match self {
            Self::Open(encoder) => Ok(encoder),
            other => Err(other.refusal()),
        }
    }

    /// Takes an open encoder out, and leaves this closed.
    pub fn take(&mut self) -> Result<halcyte::Encoder> {
        match std::mem::take(self) {
            Self::Open(encoder) => Ok(encoder),
            other => {
                *self = other;
                Err(self.refusal())
            }
        }
    }

    fn refusal(&self) -> Failure {
        failure(match self {
            Self::InPass(_) => "the encoder has a render pass open: end that first",
            _ => "the encoder is finished: get another from the device",
        })
    }
}

pub struct Commands {
    pub state: State,
    holds: Holds,
    /// Whether it belongs to a recording, which alone may take its encoder back.
    is_lent: bool,
}

impl Commands {
    fn take(&mut self) -> Result<(halcyte::Encoder, Holds)> {
        Ok((self.state.take()?, std::mem::take(&mut self.holds)))
    }

    pub fn hold<'a>(&mut self, storages: impl IntoIterator<Item = &'a Arc<Local<Storage>>>) {
        for storage in storages {
            self.holds.entry(Arc::as_ptr(storage).addr()).or_insert_with(|| Hold::new(storage));
        }
    }
}

/// Where commands go.
pub struct Target {
    /// With none, they are queued on the device.
    own: Option<Local<Mutex<Commands>>>,
    pub context: Arc<Local<Context>>,
}

impl Target {
    fn with_encoder(device: &Device, encoder: halcyte::Encoder, is_lent: bool) -> Arc<Self> {
        let commands = Commands { state: State::Open(encoder), holds: Holds::new(), is_lent };
        Arc::new(Self { own: Some(Local::new(Mutex::new(commands))), context: device.0.clone() })
    }

    pub fn own(&self) -> Result<&Mutex<Commands>> {
        self.own.as_ref().ok_or_else(|| failure("this takes an encoder of its own"))?.ours()
    }

    /// Records commands that name `storages` and stage `bytes`.
    pub fn record<'a, T>(
        &self,
        py: Python<'_>,
        storages: impl IntoIterator<Item = &'a Arc<Local<Storage>>>,
        bytes: usize,
        record: impl FnOnce(&mut halcyte::Encoder) -> Result<T>,
    ) -> Result<T> {
        let context = self.context.ours()?;
        let Some(own) = &self.own else {
            let streams = context.streams(py, storages.into_iter().any(|storage| storage.is_exported()))?;
            return context.queue(py, bytes as u64, streams.as_ref(), record);
        };
        let mut commands = lock(py, own);
        let result = record(commands.state.encoder()?)?;
        commands.hold(storages);
        Ok(result)
    }

    /// Fails unless the encoder can be submitted.
    pub fn check_closable(&self, py: Python<'_>) -> Result {
        let mut commands = lock(py, self.own()?);
        if commands.is_lent {
            return Err(failure("a recording's encoder cannot be submitted: submit the recording"));
        }
        commands.state.encoder().map(drop)
    }

    /// Takes the encoder, to submit it.
    pub fn close(&self, py: Python<'_>) -> Result<(halcyte::Encoder, Holds)> {
        self.check_closable(py)?;
        lock(py, self.own()?).take()
    }
}

/// One to three counts, of which those that are left out are 1.
fn grid(counts: &Bound<'_, PyAny>) -> Option<[u32; 3]> {
    let count = |count: &Bound<'_, PyAny>| count.cast_exact::<pyo3::types::PyInt>().ok()?.extract::<u32>().ok();
    let Ok(counts) = counts.cast::<pyo3::types::PyTuple>() else { return Some([count(counts)?, 1, 1]) };
    let mut grid = [1; 3];
    for (axis, given) in counts.iter().enumerate() {
        *grid.get_mut(axis)? = count(&given)?;
    }
    (!counts.is_empty()).then_some(grid)
}

/// Takes commands.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Encoder(pub Arc<Target>);

impl Encoder {
    /// As `dispatch`, where `fields` may have further keys.
    pub fn try_dispatch(
        &self,
        pipeline: &ComputePipeline,
        fields: &Bound<'_, PyDict>,
        counts: &Bound<'_, PyAny>,
        are_groups: bool,
        converted: bool,
    ) -> Result<bool> {
        let (py, mut storages) = (fields.py(), Storages::new());
        let Some(args) = pipeline.signature.ours()?.bind(fields, converted, &mut storages)? else { return Ok(false) };
        let pipeline = &*pipeline.pipeline;
        if let Some(grid) = grid(counts) {
            self.0.record(py, &storages, 0, |encoder| match are_groups {
                true => Ok(encoder.dispatch_dyn(pipeline, &args, grid)?),
                false => Ok(encoder.dispatch_threads(pipeline, &args, grid)?),
            })?;
        } else if let Ok(counts) = counts.cast::<Span>() {
            let range = counts.get().resolve()?;
            storages.push(counts.get().storage.clone());
            self.0
                .record(py, &storages, 0, |encoder| Ok(encoder.dispatch_indirect(pipeline, &args, range.read()?)?))?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(device: &Device, queued: bool) -> Result<Self> {
        Ok(Self(if queued {
            Arc::new(Target { own: None, context: device.0.clone() })
        } else {
            Target::with_encoder(device, device.inner()?.encoder()?, false)
        }))
    }

    /// Drops the commands.
    fn discard(&self, py: Python<'_>) -> Result {
        let mut commands = lock(py, self.0.own()?);
        if !commands.is_lent {
            (commands.state, commands.holds) = Default::default();
        }
        Ok(())
    }

    /// Records a dispatch of a count of threads or workgroups, or of the workgroups that a span counts.
    ///
    /// Unless the fields are `converted`, it gives false where any would need converting.
    fn dispatch(
        &self,
        pipeline: &ComputePipeline,
        fields: &Bound<'_, PyDict>,
        counts: &Bound<'_, PyAny>,
        are_groups: bool,
        converted: bool,
    ) -> Result<bool> {
        Ok(fields.len() == pipeline.signature.len()
            && self.try_dispatch(pipeline, fields, counts, are_groups, converted)?)
    }

    /// Says that commands keep temporary buffers of this size alive until they are submitted.
    fn charge(&self, py: Python<'_>, bytes: usize) -> Result {
        self.0.record(py, [], bytes, |_| Ok(()))
    }

    fn copy(&self, py: Python<'_>, source: &Span, target: &Span) -> Result {
        let (from, to) = (source.resolve()?, target.resolve()?);
        let copy = |encoder: &mut halcyte::Encoder| Ok(encoder.copy::<u8>(from.read()?, to.write()?)?);
        self.0.record(py, [&source.storage, &target.storage], 0, copy)
    }

    fn clear(&self, py: Python<'_>, target: &Span) -> Result {
        let range = target.resolve()?;
        self.0.record(py, [&target.storage], 0, |encoder| Ok(encoder.clear::<u8>(range.write()?)?))
    }

    fn write(&self, py: Python<'_>, target: &Span, data: PyBuffer<u8>) -> Result {
        let (range, data) = (target.resolve()?, host::source(&data)?);
        self.0.record(py, [&target.storage], data.len(), |encoder| Ok(encoder.write(range.write()?, data)?))
    }

    fn read(&self, py: Python<'_>, source: &Span) -> Result<Readback> {
        let range = source.resolve()?;
        self.0.record(py, [&source.storage], 0, |encoder| Ok(Readback(Local::new(encoder.read(range.read()?)?))))
    }

    fn write_texture(&self, py: Python<'_>, target: &Texture, data: PyBuffer<u8>) -> Result {
        let (texture, data) = (target.0.ours()?.texture(), host::source(&data)?);
        let region = target.region(&texture);
        self.0.record(py, [], data.len(), |encoder| Ok(py.detach(|| encoder.write_texture(region, data))?))
    }

    fn read_texture(&self, py: Python<'_>, source: &Texture) -> Result<Readback> {
        let texture = source.0.ours()?.texture();
        self.0.record(py, [], 0, |encoder| Ok(Readback(Local::new(encoder.read_texture(source.region(&texture))?))))
    }

    fn copy_texture(&self, py: Python<'_>, source: &Texture, target: &Texture) -> Result {
        let (from, to) = (source.0.ours()?.texture(), target.0.ours()?.texture());
        self.0.record(py, [], 0, |encoder| Ok(encoder.copy_texture(source.region(&from), target.region(&to))?))
    }

    fn copy_to_texture(&self, py: Python<'_>, source: &Span, target: &Texture) -> Result {
        let (range, texture) = (source.resolve()?, target.0.ours()?.texture());
        let region = target.region(&texture);
        self.0.record(py, [&source.storage], 0, |encoder| Ok(encoder.copy_to_texture::<u8>(range.read()?, region)?))
    }

    fn copy_from_texture(&self, py: Python<'_>, source: &Texture, target: &Span) -> Result {
        let (range, texture) = (target.resolve()?, source.0.ours()?.texture());
        let region = source.region(&texture);
        self.0.record(py, [&target.storage], 0, |encoder| Ok(encoder.copy_from_texture::<u8>(region, range.write()?)?))
    }

    fn clear_texture(&self, py: Python<'_>, target: &Texture) -> Result {
        self.0.record(py, [], 0, |encoder| Ok(encoder.clear_texture(&target.0)?))
    }

    fn blit(&self, py: Python<'_>, source: &Texture, target: &Texture, filter: &str) -> Result {
        let filter = names::filter(filter)?;
        self.0.record(py, [], 0, |encoder| Ok(py.detach(|| encoder.blit(&source.0, &target.0, filter))?))
    }

    fn generate_mips(&self, py: Python<'_>, texture: &Texture) -> Result {
        self.0.record(py, [], 0, |encoder| Ok(py.detach(|| encoder.generate_mips(&texture.0))?))
    }

    fn push_debug_group(&self, py: Python<'_>, label: &str) -> Result {
        lock(py, self.0.own()?).state.encoder().map(|encoder| encoder.push_debug_group(label))
    }

    fn pop_debug_group(&self, py: Python<'_>) -> Result {
        Ok(lock(py, self.0.own()?).state.encoder()?.pop_debug_group()?)
    }
}

/// Commands that can be submitted many times.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Recording {
    pub recording: Local<halcyte::Recording>,
    holds: Holds,
}

impl Recording {
    pub fn is_exported(&self) -> bool {
        self.holds.values().any(|hold| hold.0.is_exported())
    }
}

#[pymethods]
impl Recording {
    /// Calls `record` with an encoder, which is finished once that returns.
    #[new]
    fn new(py: Python<'_>, device: &Device, record: &Bound<'_, PyAny>) -> Result<Self> {
        let (context, mut outcome) = (device.0.ours()?, Ok(Holds::new()));
        let lend = |encoder: &mut halcyte::Encoder| -> Result<Holds> {
            // Python may keep its object for ever, so that owns the encoder meanwhile and a blank one stands in here.
            let target = Target::with_encoder(device, std::mem::replace(encoder, context.device.encoder()?), true);
            let called = record.call1((Encoder(target.clone()),));
            let mut commands = lock(py, target.own()?);
            let taken = commands.take();
            (commands.state, commands.holds) = Default::default();
            drop(commands);
            let holds;
            (*encoder, holds) = called.map_err(Into::into).and(taken)?;
            // What `record` has queued gives the first contents of the buffers that it made.
            context.submit(py, Vec::new(), None)?;
            Ok(holds)
        };
        let recording = context.device.record(|encoder| {
            outcome = lend(encoder);
            outcome.as_ref().map(drop).map_err(|_| halcyte::Error::invalid("a recording", "its function failed"))
        });
        let holds = outcome?;
        Ok(Self { recording: Local::new(recording?), holds })
    }
}
