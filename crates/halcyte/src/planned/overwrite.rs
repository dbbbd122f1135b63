//! The dispatch that gives [unwritten](super::PlannedUse::unwritten) memory its first contents.

use std::any::Any;

use halcyte_shader::Overwrite;

use super::scope::Scope;
use crate::args::binding::Binder;
use crate::hal::{Access, State};
use crate::pipeline::Typed;
use crate::resource::Resource;
use crate::track::{Part, ResourceAccess};
use crate::{
    AnySampler, Args, ComputePipeline, Encoder, Error, Result, TextureDimension, TextureView, UntypedSpan,
    ViewDimension,
};

/// Encodes the fields that reach one part of a resource as [`FOUND`], and all other resources as zero.
struct Find {
    part: Part,
    fields: u32,
    /// Whether the last of those fields is all of the part.
    whole: bool,
    /// Its size, unless it is a span.
    size: Option<[u32; 3]>,
}

const FOUND: u64 = u64::MAX;

impl Find {
    fn note(&mut self, part: Part, whole: bool, size: Option<[u32; 3]>) -> Result<u64> {
        if !part.overlaps(&self.part) {
            return Ok(0);
        }
        (self.fields, self.whole, self.size) = (self.fields + 1, whole && part.contains(&self.part), size);
        Ok(FOUND)
    }
}

impl Binder for Find {
    fn span(&mut self, span: &UntypedSpan<'_>, _: bool) -> Result<u64> {
        self.note(span.access(Access::empty(), State::Read).part, true, None)
    }

    fn texture(&mut self, view: &TextureView, _: bool) -> Result<u64> {
        let ([width, height, depth], desc) = (view.size(), &view.texture.desc);
        let is_volume = desc.dimension == TextureDimension::D3;
        let whole = view.mips().len() == 1 && is_volume == (view.dimension() == ViewDimension::D3);
        let size = [width, height, if is_volume { depth } else { view.layers().len() as u32 }];
        self.note(view.access(Access::empty(), State::Read).part, whole, Some(size))
    }

    fn sampler(&mut self, _: &AnySampler) -> Result<u64> {
        Ok(0)
    }
}

/// Whether a dispatch uses `target`. It fails if so, unless it certainly writes all of it and reads none.
fn overwrites<A: Args>(
    pipeline: &Typed,
    (args, bytes): (&A, &mut [u8]),
    threads: [u32; 3],
    target: &ResourceAccess,
) -> Result<bool> {
    let mut find = Find { part: target.part, fields: 0, whole: false, size: None };
    args.encode(bytes, &mut find)?;
    if find.fields == 0 {
        return Ok(false);
    }
    let word = |offset: u32| Some(u32::from_le_bytes(*bytes.get(offset as usize..)?.first_chunk()?));
    let is_it = |proof: &&Overwrite| word(proof.offset) == Some(FOUND as u32);
    let problem = match pipeline.overwrites().iter().find(is_it) {
        _ if find.fields > 1 => "it is in more than one of the arguments".into(),
        _ if !find.whole => "the argument is only part of it".into(),
        _ if target.gives_refs && pipeline.uses_refs => "the shader may read it through a stored reference".into(),
        None => "the compiler has no proof that each thread writes the whole texel or element at its \
                 `SV_DispatchThreadID`, on every path, and that none reads any"
            .into(),
        Some(proof) => {
            let size = find.size.unwrap_or([word(proof.offset + 8).unwrap_or(u32::MAX), 1, 1]);
            let covers = |axis: u32, count: u32| size.get(axis as usize).is_some_and(|&side| side <= count);
            let broken = proof.bounds.iter().map(|bound| (bound.axis, word(bound.offset).unwrap_or(0) as i32));
            match broken.clone().find(|&(axis, limit)| limit < 0 || !covers(axis, limit as u32)) {
                _ if size[0] > i32::MAX as u32 => "it has 2³¹ elements or more".into(),
                _ if !(0..3).all(|axis| covers(axis, threads[axis as usize])) => {
                    format!("its size is {size:?}, and there are {threads:?} threads")
                }
                Some((axis, limit)) => {
                    format!("its size is {size:?}, and an argument ends the threads along axis {axis} at {limit}")
                }
                None => return Ok(true),
            }
        }
    };
    Err(Error::invalid(pipeline.name(), format!("it may not overwrite what its pass has said that it does: {problem}")))
}

/// The error for any other use of unwritten memory.
pub(super) fn not_yet_written(resource: &Resource) -> Error {
    let problem = "its pass has said that it overwrites it, so its first use must be by `dispatch_overwriting`";
    Error::invalid(resource.name(), problem)
}

impl Encoder {
    /// [`dispatch_threads`](Self::dispatch_threads), for the dispatch that writes all of what a pass of the render graph
    /// names with `checked_overwrite`. The pass can then use that as it likes. Anywhere else the two are the same.
    ///
    /// The compiler must have [proved](halcyte_shader::Overwrite) that the shader writes it all and reads none of it.
    ///
    /// # Errors
    ///
    /// Those of [`dispatch`](Self::dispatch), and [`Error::Invalid`], which says why, if some of it may be left or read.
    pub fn dispatch_overwriting<A: Args>(
        &mut self,
        pipeline: &ComputePipeline<A::Static>,
        args: &A,
        threads: [u32; 3],
    ) -> Result<()> {
        let typed = &pipeline.inner;
        let size = args.size(typed.layout.as_ref())?;
        let proved = self.scope().map_or(Ok(()), |scope| {
            scope.allow_unwritten(size, |target, bytes| overwrites(typed, (args, bytes), threads, target))
        });
        let recorded = proved.and_then(|()| self.dispatch_threads(pipeline, args, threads));
        self.scope().into_iter().for_each(|scope| scope.settle_unwritten(recorded.is_ok()));
        recorded
    }

    fn scope(&mut self) -> Option<&mut Scope> {
        (self.recorder.rules.external.as_deref_mut()? as &mut dyn Any).downcast_mut()
    }
}
