//! What a pass's closure is given: the run's data, and the resources behind the handles that the pass names.

use halcyte::hal::Access;
use halcyte::{
    Channel, Data, Queue, Shape, Span, SpanMut, Texture, TextureRef, TextureUsage, TextureView, UntypedSpan,
};

use crate::compiled::Bindings;
use crate::declared::{Declared, Physical};
use crate::explain::Label;
use crate::handle::Id;
use crate::job::Job;
use crate::plan::span;
use crate::{Error, GraphBuffer, GraphTexture, Result, advice};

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
    ///
    /// # Errors
    ///
    /// [`Error::NotNamed`](crate::Error::NotNamed) if the pass does not name it.
    #[inline]
    pub fn texture(&self, texture: GraphTexture) -> Result<&'a Texture> {
        match self.index(texture.0.id).and_then(|index| self.bindings.physical[index].as_ref()) {
            Some(Physical::Texture(physical)) => Ok(physical),
            _ => Err(self.not_named(texture.0.id)),
        }
    }

    /// The view of just the mips and layers that the pass names with this handle.
    ///
    /// # Errors
    ///
    /// [`Error::NotNamed`](crate::Error::NotNamed) unless the pass names just that part.
    #[inline]
    pub fn view(&self, texture: GraphTexture) -> Result<&'a TextureView> {
        let (Bindings { model, plan, views, .. }, id) = (self.bindings, texture.0.id);
        let resource = &model.resources[self.index(id).ok_or_else(|| self.not_named(id))?];
        let part = texture.0.part(resource.mips, resource.layers);
        let is_it = |&&(resource, at): &&(u32, u32)| resource == id.index && plan.uses[at as usize].named.part == part;
        let view = self.candidates(id).iter().find(is_it).and_then(|&(_, at)| views[at as usize].as_ref());
        let fix = "Name just these mips and layers, or make the view from `Context::texture`";
        view.ok_or_else(|| self.refuse(id, "asked of the context as another part than was named", fix))
    }

    /// A stored reference to all of a [referenced texture](crate::Graph::referenced_texture), or of an import that gives
    /// references. The pass need not name it.
    ///
    /// A texture that the graph creates again has another reference, so write this to its table in each run.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidResource`](crate::Error::InvalidResource) for any other texture, and as for [`Texture::to_ref`].
    pub fn texture_ref<S: Shape, C: Channel>(&self, texture: GraphTexture) -> Result<TextureRef<S, C>> {
        let resource = self.declared.resource(texture.0.id)?;
        match &self.bindings.physical[texture.0.id.index as usize] {
            Some(Physical::Texture(texture)) if texture.gives_refs() || resource.is_external() => Ok(texture.to_ref()?),
            _ => Err(resource.invalid("it gives no stored references: make it with `Graph::referenced_texture`")),
        }
    }

    /// All of a buffer, to read.
    ///
    /// # Errors
    ///
    /// [`Error::NotNamed`](crate::Error::NotNamed) if the pass does not name it.
    #[inline(always)]
    pub fn span<E: Data>(&self, buffer: GraphBuffer<E>) -> Result<Span<'a, E>> {
        self.span_mut(buffer).map(Into::into)
    }

    /// All of a buffer, to write.
    ///
    /// # Errors
    ///
    /// As for [`span`](Self::span).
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
        let named = self.candidates(id).iter().any(|&(resource, _)| resource == id.index);
        (named && id.graph == self.declared.id).then_some(id.index as usize)
    }

    /// Some of the pass's entries in [`Bindings::resources`], among which are all of one resource's.
    #[inline(always)]
    fn candidates(&self, id: Id) -> &'a [(u32, u32)] {
        #[inline(never)]
        fn search(sorted: &[(u32, u32)], resource: u32) -> &[(u32, u32)] {
            let from = &sorted[sorted.partition_point(|entry| entry.0 < resource)..];
            &from[..from.partition_point(|entry| entry.0 == resource)]
        }
        let all = &self.bindings.resources[span(&self.job.uses)];
        if all.len() <= 16 { all } else { search(all, id.index) }
    }

    pub(crate) fn label(&self) -> &'a str {
        &self.declared.passes[self.job.pass as usize].label
    }

    #[cold]
    fn not_named(&self, id: Id) -> Error {
        self.refuse(id, "asked of the context", "Name it where the pass is added, with `read` or `write` for shaders")
    }

    #[cold]
    fn refuse(&self, id: Id, how: &'static str, fix: &'static str) -> Error {
        match self.declared.resource(id) {
            Ok(resource) => {
                Error::NotNamed { pass: self.label().into(), resource: Label(&resource.label).to_string(), how, fix }
            }
            Err(error) => error,
        }
    }

    /// Says in which pass an error arose, and turns advice about encoders and descriptions into advice about passes.
    #[cold]
    pub(crate) fn blame(&self, mut error: Error) -> Error {
        use halcyte::Error as Device;
        let pass = &self.declared.passes[self.job.pass as usize];
        let not_named = |resource, how, access| Error::NotNamed {
            pass: pass.label.clone(),
            resource,
            how,
            fix: advice::how_to_name(pass, access),
        };
        if let Error::Device(Device::WrongQueue(details)) = &mut error {
            details.fix = if details.used == Queue::Main {
                "Create it for the main queue, or as shared"
            } else {
                "Add `reads_static` to the pass, which keeps it on the main queue"
            };
        }
        match error {
            Error::Device(Device::NotNamed(details)) => not_named(details.subject, details.how, details.access),
            // Whatever is named for a use has the usage for it.
            Error::Device(Device::WrongUsage(details)) if details.missing == TextureUsage::STORAGE => {
                not_named(details.subject, details.wanted, Access::COMPUTE_WRITE)
            }
            Error::Device(Device::WrongUsage(details)) if details.missing == TextureUsage::ATTACHMENT => {
                not_named(details.subject, details.wanted, Access::COLOR)
            }
            Error::NotNamed { .. } | Error::Device(Device::DeviceLost { .. }) => error,
            error => Error::Pass { pass: pass.label.clone(), source: Box::new(error) },
        }
    }
}
