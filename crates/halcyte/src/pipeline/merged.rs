//! The [merged form](MergedCode) of a pipeline, which is compiled in the background when it is first wanted.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use halcyte_shader::MergedCode;

use super::Pipeline;
use crate::device::core::Backend;
use crate::{Features, hal};

/// The form, and the layout of its table.
#[derive(Clone, Copy)]
pub(crate) struct Merged {
    pub id: hal::PipelineId,
    pub args_size: usize,
    pub stride: usize,
}

impl Merged {
    /// A stand-in, for a run that has not started.
    pub const NONE: Self = Self { id: hal::PipelineId(0), args_size: 0, stride: 0 };

    pub(super) fn new(id: hal::PipelineId, code: &MergedCode) -> Self {
        Self { id, args_size: code.args_size as usize, stride: code.stride as usize }
    }
}

/// Takes the device and a label, and gives `None` if the shaders have no merged form.
type Create = dyn Fn(&dyn hal::Device, &str) -> Option<hal::Result<Merged>> + Send + Sync;

/// A pipeline shares this with the job that compiles the form, so that neither waits for the other.
pub(super) struct MergedForm {
    create: Box<Create>,
    created: OnceLock<Option<Merged>>,
    has_job: AtomicBool,
    /// Whether the pipeline has seen to destroying it.
    is_retired: AtomicBool,
    backend: Arc<Backend>,
}

impl MergedForm {
    /// Gives it up if commands may have used it, for a pipeline that is being dropped.
    pub fn retire(&self) -> Option<hal::PipelineId> {
        let merged = self.created.get().copied().flatten();
        self.is_retired.store(merged.is_some(), Relaxed);
        merged.map(|merged| merged.id)
    }

    fn wait(&self, label: &str) -> Option<Merged> {
        let failed = |error: &hal::Error| {
            self.backend.note(error);
            log::warn!("pipeline {label:?}: its commands will not be merged: {error}");
        };
        *self.created.get_or_init(|| (self.create)(&*self.backend.raw, label)?.inspect_err(failed).ok())
    }
}

impl Drop for MergedForm {
    fn drop(&mut self) {
        if let Some(Some(merged)) = self.created.get().filter(|_| !self.is_retired.load(Relaxed)) {
            // SAFETY: it was finished after the pipeline was dropped, so no command has used it.
            unsafe { self.backend.raw.destroy_pipeline(merged.id) };
        }
    }
}

impl Pipeline {
    /// Says how to create the merged form, on a device that takes SPIR-V and has `feature`.
    pub(super) fn allow_merging(
        &mut self,
        feature: Features,
        create: impl Fn(&dyn hal::Device, &str) -> Option<hal::Result<Merged>> + Send + Sync + 'static,
    ) {
        let core = &self.resource.core;
        if core.info.features.contains(feature) && core.info.shader_format == hal::ShaderFormat::SpirV {
            let (created, has_job, is_retired) = Default::default();
            let (create, backend) = (Box::new(create), core.backend.clone());
            self.merged = Some(Arc::new(MergedForm { create, created, has_job, is_retired, backend }));
        }
    }

    /// The merged form, if it is ready. The first call starts compiling it in the background.
    pub fn merged(&self) -> Option<Merged> {
        let form = self.merged.as_ref()?;
        let known = form.created.get().copied();
        if known.is_none() && !form.has_job.swap(true, Relaxed) {
            let (form, label) = (Arc::downgrade(form), self.name().1.to_owned());
            self.resource.core.background.run(move || _ = form.upgrade().map(|form| form.wait(&label)));
        }
        known.flatten()
    }

    /// The merged form, if there can be one. It blocks until that is known.
    pub fn wait_for_merged(&self) -> Option<Merged> {
        self.merged.as_ref()?.wait(self.name().1)
    }
}
