//! What a pass's closure is given: the run's data, and the resources behind the handles that the pass names.

use halcyte::{Data, Span, SpanMut, Texture, TextureView, UntypedSpan};

use crate::compiled::Bindings;
use crate::declared::{Declared, Physical};
use crate::explain::Label;
use crate::handle::Id;
use crate::job::Job;
use crate::plan::span;
use crate::{Error, GraphBuffer, GraphTexture, Result};

/// The data of a run, and the way from a pass's handles to resources.
///
/// A transient has memory only in the passes that name it. A clone of it that is kept is an error to use anywhere else.
pub struct Context<'a, T> {
    /// What [`Graph::run`](crate::Graph::run) was given.
    pub data: &'a T,
    pub(crate) declared: &'a Declared,
    pub(crate) bindings: &'a Bindings,
    pub(crate) job: &'a Job,
}

impl<'a, T> Context<'a, T> {
    /// The whole of a texture that the pass names, or names part of.
    #[inline]
    pub fn texture(&self, texture: GraphTexture) -> Result<&'a Texture> {
        match self.index(texture.0.id).and_then(|index| self.bindings.physical[index].as_ref()) {
            Some(Physical::Texture(physical)) => Ok(physical),
            _ => Err(self.not_named(texture.0.id)),
        }
    }

    /// The view of just the mips and layers that the pass names with this handle.
    #[inline]
    pub fn view(&self, texture: GraphTexture) -> Result<&'a TextureView> {
        let Bindings { model, plan, views, .. } = self.bindings;
        let view = self.index(texture.0.id).and_then(|_| views[texture.0.find(model, plan, &self.job.uses)?].as_ref());
        view.ok_or_else(|| self.not_named(texture.0.id))
    }

    /// All of a buffer, to read.
    #[inline(always)]
    pub fn span<E: Data>(&self, buffer: GraphBuffer<E>) -> Result<Span<'a, E>> {
        self.span_mut(buffer).map(Into::into)
    }

    /// All of a buffer, to write.
    #[inline(always)]
    pub fn span_mut<E: Data>(&self, buffer: GraphBuffer<E>) -> Result<SpanMut<'a, E>> {
        Ok(self.bytes(buffer.0)?.typed()?)
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, id: Id) -> Result<UntypedSpan<'a>> {
        let buffer = self.index(id).and_then(|index| self.bindings.buffers[index].as_ref());
        buffer.map(|buffer| buffer.span()).ok_or_else(|| self.not_named(id))
    }

    /// The index of a resource, if the pass names it.
    #[inline(always)]
    fn index(&self, id: Id) -> Option<usize> {
        let named = span(&self.job.uses).any(|at| self.bindings.resources[at] == id.index);
        (named && id.graph == self.declared.id).then_some(id.index as usize)
    }

    pub(crate) fn label(&self) -> &'a str {
        &self.declared.passes[self.job.pass as usize].label
    }

    #[cold]
    fn not_named(&self, id: Id) -> Error {
        match self.declared.resource(id) {
            Ok(resource) => {
                let resource = Label(&resource.label).to_string();
                Error::NotNamed { pass: self.label().into(), resource, how: "asked of the context" }
            }
            Err(error) => error,
        }
    }

    /// Says in which pass an error arose.
    #[cold]
    pub(crate) fn blame(&self, error: Error) -> Error {
        let pass = self.label().into();
        match error {
            Error::Device(halcyte::Error::NotNamed(details)) => {
                Error::NotNamed { pass, resource: details.subject, how: details.how }
            }
            Error::NotNamed { .. } | Error::Device(halcyte::Error::DeviceLost { .. }) => error,
            error => Error::Pass { pass, source: Box::new(error) },
        }
    }
}
