//! The objects that an encoder has used, each held once. A later use costs one comparison.

use std::sync::Arc;

use crate::Result;
use crate::bind_group::BindGroupInner;
use crate::buffer::BufferInner;
use crate::object::Head;
use crate::pipeline::{ComputePipelineInner, RenderPipelineInner};
use crate::query::QuerySetInner;
use crate::ray::{Action, BlasInner, TlasInner};
use crate::stale::Subresource;
use crate::surface::Frame;
use crate::texture::TextureInner;

/// By the index of an object: the last usage scope that had it, and its position in the list of its kind.
#[derive(Default)]
struct Marks {
    marks: Vec<(u64, u32)>,
    /// Scopes are numbered across encoders, so a table is never cleared. Those up to this one are earlier encoders'.
    before: u64,
    scopes: u64,
}

impl Marks {
    /// Adds what `hold` gives to `list` at the first use. Gives its position, and whether it is new to this scope.
    #[inline(always)]
    fn mark<T>(&mut self, head: &Head, list: &mut Vec<T>, hold: impl FnOnce() -> Result<T>) -> Result<(u32, bool)> {
        let (index, scope) = (head.index as usize, self.before + self.scopes + 1);
        if index >= self.marks.len() {
            self.marks.resize(index + 1, (0, 0));
        }
        let mark = &mut self.marks[index];
        if mark.0 <= self.before {
            list.push(hold()?);
            mark.1 = list.len() as u32 - 1;
        }
        Ok((mark.1, std::mem::replace(&mut mark.0, scope) != scope))
    }
}

/// What an encoder has done to one texture, as far as zeroing it goes.
#[derive(Default)]
pub(crate) struct TextureUse {
    /// Whether a command may have read it.
    pub read: bool,
    /// What was overwritten whole before that.
    pub overwritten: Vec<Subresource>,
    /// What has been discarded, and not used since.
    pub discarded: Vec<Subresource>,
}

#[derive(Default)]
pub(crate) struct Used {
    marks: Marks,
    /// Whether it is a bundle's, which may name what is destroyed. The pass that executes it may not.
    pub is_bundle: bool,
    /// Each with whether its first use overwrote all of it.
    pub buffers: Vec<(Arc<BufferInner>, bool)>,
    pub textures: Vec<Arc<TextureInner>>,
    /// By the position of a texture. Any more are kept for their memory.
    pub texture_uses: Vec<TextureUse>,
    pub groups: Vec<Arc<BindGroupInner>>,
    pub render_pipelines: Vec<Arc<RenderPipelineInner>>,
    pub compute_pipelines: Vec<Arc<ComputePipelineInner>>,
    pub query_sets: Vec<Arc<QuerySetInner>>,
    /// The builds and uses of acceleration structures, in order.
    pub structures: Vec<Action>,
    /// What the queue's own list measures or compacts.
    pub compacted: Vec<Arc<BlasInner>>,
    frames: Vec<Arc<Frame>>,
}

impl Used {
    pub fn clear(&mut self) {
        self.marks.before += std::mem::take(&mut self.marks.scopes) + 1;
        self.is_bundle = false;
        self.buffers.clear();
        self.textures.clear();
        self.groups.clear();
        self.render_pipelines.clear();
        self.compute_pipelines.clear();
        self.query_sets.clear();
        self.structures.clear();
        self.compacted.clear();
        self.frames.clear();
    }

    #[inline]
    pub fn begin_scope(&mut self) {
        self.marks.scopes += 1;
    }

    #[inline]
    pub fn buffer(&mut self, buffer: &Arc<BufferInner>, overwrites: bool) -> Result<(u32, bool)> {
        let check = || if self.is_bundle { Ok(()) } else { buffer.check_alive() };
        self.marks.mark(&buffer.head, &mut self.buffers, || check().map(|()| (buffer.clone(), overwrites)))
    }

    #[inline]
    pub fn texture(&mut self, texture: &Arc<TextureInner>) -> Result<&mut TextureUse> {
        let Self { marks, textures, texture_uses, frames, .. } = self;
        let count = textures.len();
        let (position, _) = marks.mark(&texture.head, textures, || {
            frames.extend(texture.frame()?);
            texture.check_alive()?;
            texture_uses.resize_with(texture_uses.len().max(count + 1), TextureUse::default);
            let TextureUse { read, overwritten, discarded } = &mut texture_uses[count];
            *read = false;
            overwritten.clear();
            discarded.clear();
            Ok(texture.clone())
        })?;
        Ok(&mut texture_uses[position as usize])
    }

    #[inline(always)]
    pub fn group(&mut self, group: &Arc<BindGroupInner>) -> Result<(u32, bool)> {
        let check = || if self.is_bundle { Ok(()) } else { group.check_alive() };
        self.marks.mark(&group.head, &mut self.groups, || check().map(|()| group.clone()))
    }

    #[inline]
    pub fn render_pipeline(&mut self, pipeline: &Arc<RenderPipelineInner>) -> Result<u32> {
        Ok(self.marks.mark(&pipeline.head, &mut self.render_pipelines, || Ok(pipeline.clone()))?.0)
    }

    #[inline]
    pub fn compute_pipeline(&mut self, pipeline: &Arc<ComputePipelineInner>) -> Result<u32> {
        Ok(self.marks.mark(&pipeline.head, &mut self.compute_pipelines, || Ok(pipeline.clone()))?.0)
    }

    pub fn query_set(&mut self, set: &Arc<QuerySetInner>) -> Result<u32> {
        self.buffer(&set.results, false)?;
        Ok(self.marks.mark(&set.head, &mut self.query_sets, || Ok(set.clone()))?.0)
    }

    /// Notes that this usage scope traces rays through a top level.
    pub fn trace(&mut self, tlas: &Arc<TlasInner>) -> Result<()> {
        let (_, new) = self.marks.mark(&tlas.head, &mut Vec::new(), || Ok(()))?;
        self.structures.extend(new.then(|| Action::Trace(tlas.clone())));
        Ok(())
    }

    /// Holds the writable resources of a group, which a backend may look at as soon as it is given the group.
    pub fn hold_writable(&mut self, position: u32) -> Result<()> {
        let groups = std::mem::take(&mut self.groups);
        let group = &groups[position as usize].resources;
        let buffers = group.writable_buffers.iter().try_for_each(|(buffer, ..)| self.buffer(buffer, false).map(drop));
        let held = buffers.and_then(|()| {
            group.writable_textures.iter().try_for_each(|(texture, ..)| self.texture(texture).map(drop))
        });
        self.groups = groups;
        held
    }

    /// Checks that nothing has been destroyed since its first use.
    pub fn check_alive(&self) -> Result<()> {
        self.buffers.iter().try_for_each(|(buffer, _)| buffer.check_alive())?;
        self.textures.iter().try_for_each(|texture| texture.check_alive())?;
        self.groups.iter().try_for_each(|group| group.check_alive())
    }
}
