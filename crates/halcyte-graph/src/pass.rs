//! Adding a pass: naming what it uses, and giving the closure that records it.

use halcyte::{DepthResolve, Draw, DrawIndexed, Encoder, Index, IndirectDraws, MeshDraws, RenderPass, Span};

use crate::handle::Target;
use crate::node::Node;
use crate::{Context, Graph, GraphBuffer, GraphResource, GraphTexture, GraphTopLevel, PassId, Result};

/// A way of using a resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum UseKind {
    Read,
    Write,
    Overwrite,
    /// An acceleration structure is built or refitted.
    Build,
    Indices,
    Indirect,
    CopyFrom,
    CopyTo,
    Color(Option<[f64; 4]>),
    /// Receives the colour attachment that was named before it.
    ResolveTo,
    Depth(Option<(f32, u8)>),
    TestDepth,
    /// The depth is only tested, and the stencil is written after any clear.
    WriteStencil(Option<u8>),
    ResolveDepthTo(DepthResolve),
    ShadingRates,
    /// The two ends of a built-in node.
    Source,
    Target,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct DeclaredUse {
    pub target: Target,
    pub how: UseKind,
}

type EncodeFn<T> = dyn FnMut(&mut Encoder, &Context<'_, T>) -> Result<()> + Send;

/// What records a pass.
pub(crate) enum Body<T> {
    Encode(Box<EncodeFn<T>>),
    Node,
    /// The zeroing of a transient. It also stands in for a body that is lent to the compiled graph.
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Compute,
    Render,
    Node(Node),
}

/// A pass as it was added.
pub(crate) struct Pass {
    pub label: String,
    pub kind: Kind,
    pub named: Vec<DeclaredUse>,
    /// The overwrites among those that the encoder is to check.
    pub checked: Vec<Target>,
    pub enabled: bool,
    pub keep: bool,
    pub wants_async: bool,
    pub reads_static: bool,
    /// Whether it updates an acceleration structure.
    pub builds: bool,
    pub multiview: bool,
    /// The size of a render pass with no attachment.
    pub size: Option<[u32; 2]>,
    /// How many occlusion queries it has.
    pub queries: u32,
    pub statistics: bool,
}

impl Pass {
    pub fn new(label: &str, kind: Kind) -> Self {
        let (label, named) = (label.into(), Vec::new());
        Self {
            label,
            kind,
            named,
            checked: Vec::new(),
            enabled: true,
            keep: false,
            wants_async: false,
            reads_static: false,
            builds: false,
            multiview: false,
            size: None,
            queries: 0,
            statistics: false,
        }
    }

    pub fn name(&mut self, resource: impl GraphResource, how: UseKind) {
        self.builds |= how == UseKind::Build;
        self.named.push(DeclaredUse { target: resource.target(), how });
    }
}

/// A pass of dispatches and copies that is being added, by [`Graph::compute`].
#[must_use = "the pass is added by `run`"]
pub struct ComputeBuilder<'a, T> {
    pub(crate) graph: &'a mut Graph<T>,
    pub(crate) pass: Pass,
}

/// A render pass that is being added, by [`Graph::render`].
#[must_use = "the pass is added by `run`"]
pub struct RenderBuilder<'a, T> {
    pub(crate) graph: &'a mut Graph<T>,
    pub(crate) pass: Pass,
}

macro_rules! common {
    ($($builder:ident)*) => {$(
        impl<T> $builder<'_, T> {
            fn name(mut self, resource: impl GraphResource, how: UseKind) -> Self {
                self.pass.name(resource, how);
                self
            }

            /// Declares that shaders read it, as a sampled texture or a read-only storage buffer.
            pub fn read(self, resource: impl GraphResource) -> Self {
                self.name(resource, UseKind::Read)
            }

            /// Declares that shaders may write and read it, as a storage texture or buffer (a UAV in Direct3D). What
            /// they do not write keeps its contents, which in a new transient are zeros.
            pub fn write(self, resource: impl GraphResource) -> Self {
                self.name(resource, UseKind::Write)
            }

            /// Shaders write all of it. Unlike [`write`](Self::write), this spares a new transient its zeroing, and
            /// lets earlier writers be culled. [`checked_overwrite`](ComputeBuilder::checked_overwrite) is the safe form.
            ///
            /// # Safety
            ///
            /// Each time it runs, the pass writes every byte or texel before anything reads it. Until then the memory
            /// holds whatever was last there.
            pub unsafe fn overwrite(self, resource: impl GraphResource) -> Self {
                self.name(resource, UseKind::Overwrite)
            }

            /// Declares that shaders trace rays against a top-level acceleration structure, by queries or in a pipeline.
            pub fn trace(self, top: GraphTopLevel) -> Self {
                self.name(top.0, UseKind::Read)
            }

            /// Declares it as an indirect buffer: the arguments or the count of indirect draws or dispatches.
            pub fn read_indirect<E>(self, buffer: GraphBuffer<E>) -> Self {
                self.name(buffer, UseKind::Indirect)
            }

            /// Lets the pass read, without naming them, resources that the graph does not write, such as meshes or an
            /// acceleration structure. Such a pass stays on the main queue.
            pub fn reads_static(mut self) -> Self {
                self.pass.reads_static = true;
                self
            }

            /// Counts the pass's work with a [statistics query](Encoder::begin_statistics_query), for
            /// [`Graph::take_statistics`]. Such a pass stays on the main queue, and each run allocates for it.
            pub fn statistics(mut self) -> Self {
                self.pass.statistics = true;
                self
            }

            /// Runs the pass even if nothing reads what it writes, as one that reads back to the host must.
            #[doc(alias("side_effect", "never_cull"))]
            pub fn keep(mut self) -> Self {
                self.pass.keep = true;
                self
            }
        }
    )*};
}

common!(ComputeBuilder RenderBuilder);

impl<T> ComputeBuilder<'_, T> {
    /// One dispatch writes all of it: a buffer, or one mip of a texture. Unlike [`write`](Self::write), this spares a new
    /// transient its zeroing, and lets earlier writers be culled.
    ///
    /// Record that dispatch with [`Encoder::dispatch_overwriting`], which accepts only a shader that the compiler has
    /// proved to write each element or texel and to read none. The run fails if the pass uses it before that, or ends
    /// without it. Afterwards its dispatches can use it as with `write`.
    pub fn checked_overwrite(mut self, resource: impl GraphResource) -> Self {
        self.pass.checked.push(resource.target());
        self.name(resource, UseKind::Overwrite)
    }

    /// Declares it as the source of copies (transfers), or of a readback to the host.
    pub fn copy_from(self, resource: impl GraphResource) -> Self {
        self.name(resource, UseKind::CopyFrom)
    }

    /// Declares it as the destination of copies, clears, or writes from the host. The rest of it keeps its contents.
    pub fn copy_to(self, resource: impl GraphResource) -> Self {
        self.name(resource, UseKind::CopyTo)
    }

    /// The pass updates it, or a bottom level that it holds. The lists of that update are named as
    /// [read](Self::read). Such a pass stays on the main queue.
    pub fn update(self, top: GraphTopLevel) -> Self {
        self.name(top.0, UseKind::Build)
    }

    /// Asks for the compute queue, to run beside the render passes that it does not depend on.
    ///
    /// It stays on the main queue if the device has no other, if it names an import that was not created as shared, or
    /// if the graph writes an import that gives stored references.
    #[doc(alias = "async_compute")]
    pub fn prefer_async(mut self) -> Self {
        self.pass.wants_async = true;
        self
    }

    /// Adds the pass, which `record` records in each run. The encoder orders the pass's own commands as usual, and
    /// refuses any use that was not named.
    pub fn run(self, record: impl FnMut(&mut Encoder, &Context<'_, T>) -> Result<()> + Send + 'static) -> PassId {
        self.graph.add(self.pass, Body::Encode(Box::new(record)))
    }
}

impl<T> RenderBuilder<'_, T> {
    /// Adds a colour attachment, of one mip, that keeps its contents. A new transient starts as zeros.
    ///
    /// If the attachments have several layers, the pass is [layered](halcyte::RenderPassDesc), or
    /// [`multiview`](Self::multiview).
    pub fn color(self, texture: GraphTexture) -> Self {
        self.name(texture, UseKind::Color(None))
    }

    /// Adds a colour attachment that is cleared first.
    pub fn clear_color(self, texture: GraphTexture, color: [f64; 4]) -> Self {
        self.name(texture, UseKind::Color(Some(color)))
    }

    /// Resolves the colour attachment that was added last into this texture, when the pass ends.
    pub fn resolve_to(self, texture: GraphTexture) -> Self {
        self.name(texture, UseKind::ResolveTo)
    }

    /// Sets the depth and stencil attachment, which keeps its contents.
    pub fn depth(self, texture: GraphTexture) -> Self {
        self.name(texture, UseKind::Depth(None))
    }

    /// Sets the depth attachment, which is cleared first. Any stencil is cleared to 0.
    pub fn clear_depth(self, texture: GraphTexture, depth: f32) -> Self {
        self.clear_depth_stencil(texture, depth, 0)
    }

    /// Sets the depth and stencil attachment, which is cleared first.
    pub fn clear_depth_stencil(self, texture: GraphTexture, depth: f32, stencil: u8) -> Self {
        self.name(texture, UseKind::Depth(Some((depth, stencil))))
    }

    /// Sets a read-only depth and stencil attachment, for tests alone. The pass may also [`read`](Self::read) it.
    #[doc(alias = "read_only_depth")]
    pub fn test_depth(self, texture: GraphTexture) -> Self {
        self.name(texture, UseKind::TestDepth)
    }

    /// Sets a depth and stencil attachment whose depth is read-only, and may be sampled, while its stencil is written.
    /// The stencil is first cleared to any value that is given.
    pub fn test_depth_write_stencil(self, texture: GraphTexture, clear: Option<u8>) -> Self {
        self.name(texture, UseKind::WriteStencil(clear))
    }

    /// [Resolves](halcyte::DepthAttachment::resolve) the depth attachment, which was set before, into this texture.
    pub fn resolve_depth_to(self, texture: GraphTexture, mode: DepthResolve) -> Self {
        self.name(texture, UseKind::ResolveDepthTo(mode))
    }

    /// Makes it a [multiview](halcyte::RenderPassDesc::multiview) pass, with a view for each layer of its attachments.
    pub fn multiview(mut self) -> Self {
        self.pass.multiview = true;
        self
    }

    /// Sets the size of a pass with no attachment. By default that is the [graph's](Graph::resize).
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.pass.size = Some([width, height]);
        self
    }

    /// Sets the [shading rate image](halcyte::RenderPassDesc::shading_rate_image).
    pub fn shading_rate_image(self, texture: GraphTexture) -> Self {
        self.name(texture, UseKind::ShadingRates)
    }

    /// Declares it as an index buffer.
    pub fn read_indices<E>(self, buffer: GraphBuffer<E>) -> Self {
        self.name(buffer, UseKind::Indices)
    }

    /// Gives the pass the occlusion queries `0..count`, which it may [begin](RenderPass::begin_occlusion_query) once each
    /// in a run. [`Graph::take_occlusion`] gives the results, so the pass is never culled. Each run allocates for them.
    pub fn occlusion_queries(mut self, count: u32) -> Self {
        self.pass.queries = count;
        self.pass.keep |= count > 0;
        self
    }

    /// Adds the pass, whose draws `record` records in each run. The graph begins and ends the render pass, and stores
    /// only the attachments that something reads later.
    pub fn run(
        self,
        mut record: impl FnMut(&mut RenderPass<'_>, &Context<'_, T>) -> Result<()> + Send + 'static,
    ) -> PassId {
        self.run_prepared(move |start, context| record(&mut start.begin()?, context))
    }

    /// As [`run`](Self::run), for a pass that must prepare indirect draws before it begins.
    pub fn run_prepared(
        self,
        mut record: impl FnMut(PassStart<'_, T>, &Context<'_, T>) -> Result<()> + Send + 'static,
    ) -> PassId {
        let whole = move |encoder: &mut Encoder, context: &Context<'_, T>| {
            let mut begun = false;
            record(PassStart { encoder, context, begun: &mut begun }, context)?;
            // Later passes count on its attachments having been cleared.
            if begun { Ok(()) } else { context.begin_render_pass(encoder).map(drop) }
        };
        self.graph.add(self.pass, Body::Encode(Box::new(whole)))
    }
}

/// A render pass that has not begun. From [`RenderBuilder::run_prepared`].
pub struct PassStart<'a, T> {
    encoder: &'a mut Encoder,
    context: &'a Context<'a, T>,
    begun: &'a mut bool,
}

impl<'a, T> PassStart<'a, T> {
    /// [`Encoder::prepare_draws`], for buffers that the pass names with
    /// [`read_indirect`](RenderBuilder::read_indirect).
    ///
    /// # Errors
    ///
    /// As for [`Encoder::prepare_draws`].
    pub fn prepare_draws(
        &mut self,
        draws: Span<'_, Draw>,
        count: Option<Span<'_, u32>>,
    ) -> Result<IndirectDraws<'static>> {
        Ok(self.encoder.prepare_draws(draws, count)?)
    }

    /// [`Encoder::prepare_indexed_draws`], in the same way.
    ///
    /// # Errors
    ///
    /// As for [`Encoder::prepare_indexed_draws`].
    pub fn prepare_indexed_draws<'i, I: Index>(
        &mut self,
        draws: Span<'_, DrawIndexed>,
        count: Option<Span<'_, u32>>,
        indices: Span<'i, I>,
    ) -> Result<IndirectDraws<'i>> {
        Ok(self.encoder.prepare_indexed_draws(draws, count, indices)?)
    }

    /// [`Encoder::prepare_mesh_draws`], in the same way.
    ///
    /// # Errors
    ///
    /// As for [`Encoder::prepare_mesh_draws`].
    pub fn prepare_mesh_draws(
        &mut self,
        draws: Span<'_, [u32; 3]>,
        count: Option<Span<'_, u32>>,
    ) -> Result<MeshDraws<'static>> {
        Ok(self.encoder.prepare_mesh_draws(draws, count)?)
    }

    /// Begins the render pass.
    ///
    /// # Errors
    ///
    /// As for [`Encoder::render_pass`]: the attachments must have one size and sample count.
    pub fn begin(self) -> Result<RenderPass<'a>> {
        self.context.begin_render_pass(self.encoder).inspect(|_| *self.begun = true)
    }
}
