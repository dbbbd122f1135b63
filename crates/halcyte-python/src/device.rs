//! The device: opening it, moving data, submitting and waiting.

use std::sync::Arc;
use std::time::Duration;

use halcyte::{AdapterInfo, DeviceDesc, Features, Instance, Point, Work};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::buffer::{Span, Storage, buffer_desc};
use crate::context::Context;
use crate::encoder::{Encoder, Recording};
use crate::error::{Result, failure};
use crate::fork::Local;
use crate::names::name;
use crate::{cuda, host, wait};

/// Python has no ray tracing, which makes a device slower to open.
const LEFT_OUT: Features =
    Features::RAY_QUERIES.union(Features::RAY_TRACING_PIPELINES).union(Features::RAY_POSITION_FETCH);

/// A write of this size blocks behind earlier work, so it first waits for that where Ctrl-C is heard.
const BLOCKING_WRITE: usize = 32 << 20;

/// The kind, label, count, and total, least and most seconds of a row of a profile.
type Row = (String, String, u64, f64, f64, f64);

fn describe<'py>(py: Python<'py>, info: &AdapterInfo) -> PyResult<Bound<'py, PyDict>> {
    let (described, limits) = (PyDict::new(py), PyDict::new(py));
    macro_rules! copy {
        ($from:expr => $to:ident: $($field:ident)*) => {$($to.set_item(stringify!($field), &$from.$field)?;)*};
    }
    copy!(info => described: name backend driver lacks);
    copy!(info.limits => limits:
        max_buffer_size max_texture_size max_texture_size_3d max_texture_layers max_color_attachments max_anisotropy
        max_workgroups max_workgroup_size max_workgroup_threads max_workgroup_memory min_subgroup_size max_subgroup_size
    );
    described.set_item("kind", name(info.kind))?;
    described.set_item(
        "features",
        (info.features - LEFT_OUT).iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>(),
    )?;
    described.set_item("limits", limits)?;
    Ok(described)
}

/// Describes each adapter.
#[pyfunction]
pub fn adapters(py: Python<'_>) -> PyResult<Vec<Bound<'_, PyDict>>> {
    let infos = py.detach(|| Instance::default().adapters().map(|adapter| adapter.info().clone()).collect::<Vec<_>>());
    infos.iter().map(|info| describe(py, info)).collect()
}

/// Identifies a submit.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Submission(Point);

/// An open GPU.
#[pyclass(frozen, module = "halcyte._native")]
pub struct Device(pub Arc<Local<Context>>);

impl Device {
    pub fn inner(&self) -> Result<&halcyte::Device> {
        Ok(&self.0.ours()?.device)
    }
}

#[pymethods]
impl Device {
    #[new]
    fn new(
        py: Python<'_>,
        adapter: Option<usize>,
        debug: Option<bool>,
        profile: Option<bool>,
        memory_budget: Option<u64>,
    ) -> Result<Self> {
        let desc = debug.into_iter().fold(DeviceDesc::default().without(LEFT_OUT), DeviceDesc::debug);
        let desc = profile.into_iter().fold(desc, DeviceDesc::profile);
        let desc = memory_budget.into_iter().fold(desc, DeviceDesc::memory_budget);
        let device = py.detach(|| -> Result<_> {
            let Some(index) = adapter else { return Ok(halcyte::Device::with_desc(&desc)?) };
            let instance = Instance::default();
            let adapter = instance.adapters().nth(index);
            Ok(adapter.ok_or_else(|| failure(format!("there is no adapter {index}")))?.open(&desc)?)
        })?;
        Ok(Self(Arc::new(Local::new(Context::new(device)))))
    }

    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        describe(py, self.0.device.info())
    }

    fn zeros(&self, py: Python<'_>, size: usize, label: &str, refs: bool) -> Result<Span> {
        let (context, desc) = (self.0.ours()?, buffer_desc(label, refs));
        Ok(Span::whole(Storage::new(context.allocate(py, |device| device.create_buffer(&desc, size))?)))
    }

    fn upload(&self, py: Python<'_>, data: PyBuffer<u8>, label: &str, refs: bool) -> Result<Span> {
        let (context, desc, data) = (self.0.ours()?, buffer_desc(label, refs), host::source(&data)?);
        if data.len() >= BLOCKING_WRITE {
            context.finish(py, None)?;
        }
        Ok(Span::whole(Storage::new(context.allocate(py, |device| device.create_buffer_from(&desc, data))?)))
    }

    /// Writes any amount, through bounded staging memory.
    fn write(&self, py: Python<'_>, target: &Span, data: PyBuffer<u8>) -> Result {
        let (context, data) = (self.0.ours()?, host::source(&data)?);
        let (range, streams) = (target.part(0, data.len(), 0)?, context.streams(py, target.storage.is_exported())?);
        let earlier = context.submit(py, Vec::new(), streams.as_ref())?;
        if data.len() >= BLOCKING_WRITE {
            wait::for_point(py, &context.device, earlier, None)?;
        }
        let buffer = range.resolve()?.buffer;
        py.detach(|| buffer.write(range.offset, data))?;
        streams.map(|streams| context.submit(py, Vec::new(), Some(&streams))).transpose().map(drop)
    }

    /// Reads any amount, through bounded staging memory.
    fn read(&self, py: Python<'_>, source: &Span, mut out: PyBuffer<u8>) -> Result {
        let (context, out) = (self.0.ours()?, host::target(&mut out)?);
        let range = source.part(0, out.len(), 0)?;
        context.finish(py, context.streams(py, source.storage.is_exported())?.as_ref())?;
        let buffer = range.resolve()?.buffer;
        Ok(py.detach(|| buffer.read_into(range.offset, out))?)
    }

    /// Submits the queued calls, and then encoders and recordings in one batch.
    fn submit(&self, py: Python<'_>, batch: Vec<Bound<'_, PyAny>>) -> Result<Submission> {
        let (context, mut work, mut holds, mut is_exported) = (self.0.ours()?, Vec::new(), Vec::new(), false);
        // So that a batch that is refused leaves its encoders open.
        for encoder in batch.iter().filter_map(|item| item.cast::<Encoder>().ok()) {
            encoder.get().0.check_closable(py)?;
        }
        for item in batch {
            if let Ok(recording) = item.cast::<Recording>() {
                is_exported |= recording.get().is_exported();
                work.push(Work::from(recording.get().recording.ours()?));
            } else {
                let (encoder, held) = item.cast::<Encoder>().map_err(PyErr::from)?.get().0.close(py)?;
                work.push(encoder.into());
                holds.extend(held.into_values());
            }
        }
        let streams = context.streams(py, is_exported || holds.iter().any(|hold| hold.0.is_exported()))?;
        context.submit(py, work, streams.as_ref()).map(Submission)
    }

    fn wait(&self, py: Python<'_>, submission: &Submission, timeout: Option<f64>) -> Result<bool> {
        // A time too long to hold is no limit.
        let timeout = timeout.and_then(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).ok());
        wait::for_point(py, self.inner()?, submission.0, timeout)
    }

    /// The table, its rows, and the trace.
    fn take_profile(&self, py: Python<'_>) -> Result<(String, Vec<Row>, Vec<u8>)> {
        let (context, mut trace) = (self.0.ours()?, Vec::new());
        context.finish(py, None)?;
        let profile = py.detach(|| context.device.take_profile())?;
        profile.write_trace(&mut trace).map_err(failure)?;
        let rows = profile.rows.iter().map(|row| {
            let [total, min, max] = [row.total, row.min, row.max].map(|time| time.as_secs_f64());
            (name(row.kind), row.label.to_string(), row.count, total, min, max)
        });
        Ok((profile.to_string(), rows.collect(), trace))
    }

    /// The first faults, the count of all, and what shaders printed.
    fn take_faults(&self, py: Python<'_>) -> Result<(Vec<String>, u64, Vec<String>)> {
        let context = self.0.ours()?;
        context.finish(py, None)?;
        let report = py.detach(|| context.device.take_faults())?;
        Ok((report.faults.iter().map(ToString::to_string).collect(), report.total, report.printed))
    }

    fn memory_report(&self) -> Result<String> {
        Ok(self.inner()?.memory_report().to_string())
    }

    /// CUDA's number for this GPU. It raises an error that says why if there is none.
    fn cuda_index(&self, py: Python<'_>) -> Result<i32> {
        Ok(self.0.ours()?.cuda(py)?.index)
    }

    /// Zeros in memory that CUDA can be given as it is.
    fn cuda_zeros(&self, py: Python<'_>, size: usize, label: &str, refs: bool) -> Result<Span> {
        cuda::zeros(py, self.0.ours()?, label, refs, size)
    }

    /// The range of a buffer that CUDA sees at an address, if there is one.
    fn cuda_find(&self, py: Python<'_>, address: u64, size: usize) -> Result<Option<Span>> {
        Ok(self.0.ours()?.cuda(py)?.find(address, size))
    }

    /// A DLPack capsule of a range, whose contents are ready for the consumer's `stream`.
    fn cuda_export<'py>(
        &self,
        py: Python<'py>,
        span: &Span,
        shape: Vec<i64>,
        number: (u8, u8),
        stream: Option<usize>,
    ) -> Result<Bound<'py, PyAny>> {
        cuda::export(py, self.0.ours()?, span, shape, number, stream)
    }
}
