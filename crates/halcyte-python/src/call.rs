//! Calling a kernel with no Python frame in between, which would be a third of the time.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::encoder::Encoder;
use crate::pipeline::ComputePipeline;

/// The base of the package's `Kernel`, whose `_call` takes every call that this cannot.
#[pyclass(frozen, subclass, module = "halcyte._native")]
pub struct Callable {
    queue: Py<Encoder>,
    pipeline: Py<ComputePipeline>,
    /// Whether no field is called as a count is, so that keywords can be bound as they are.
    has_plain_names: bool,
}

#[pymethods]
impl Callable {
    #[new]
    fn new(queue: Py<Encoder>, pipeline: Py<ComputePipeline>) -> Self {
        let has_plain_names = !["threads", "groups"].iter().any(|name| pipeline.get().signature.has(name));
        Self { queue, pipeline, has_plain_names }
    }

    #[pyo3(signature = (*args, **kwargs))]
    fn __call__(slf: &Bound<'_, Self>, args: &Bound<'_, PyTuple>, kwargs: Option<&Bound<'_, PyDict>>) -> PyResult<()> {
        let (py, this) = (slf.py(), slf.get());
        if let Some(fields) = kwargs.filter(|_| args.is_empty() && this.has_plain_names) {
            for (name, are_groups) in [(intern!(py, "threads"), false), (intern!(py, "groups"), true)] {
                if let Some(counts) = fields.get_item(name)?
                    && fields.len() == this.pipeline.get().signature.len() + 1
                    && this.queue.get().try_dispatch(this.pipeline.get(), fields, &counts, are_groups, false)?
                {
                    return Ok(());
                }
            }
        }
        slf.call_method(intern!(py, "_call"), args, kwargs).map(drop)
    }
}
