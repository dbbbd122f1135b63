//! The passes that come with the graph: clear, copy, blit, resolve and mip generation, and the way to replace them.

use std::sync::Arc;

use halcyte::hal::{Access, State};
use halcyte::{
    Aspect, ColorAttachment, DepthAttachment, Device, Encoder, Filter, RenderPassDesc, TextureDimension, TextureView,
    UntypedSpan, ViewDesc,
};

use crate::handle::sealed::Sealed;
use crate::pass::{Body, Kind, Pass, UseKind};
use crate::plan::Effect;
use crate::spec::TextureShape;
use crate::{Graph, GraphBuffer, GraphResource, GraphTexture, PassId, Result};

/// A built-in node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NodeKind {
    /// [`Graph::clear_buffer`].
    ClearBuffer,
    /// [`Graph::clear_texture`].
    ClearTexture,
    /// [`Graph::copy_buffer`].
    CopyBuffer,
    /// [`Graph::copy_texture`].
    CopyTexture,
    /// [`Graph::blit`].
    Blit,
    /// [`Graph::resolve`].
    Resolve,
    /// [`Graph::generate_mips`].
    GenerateMips,
}

impl NodeKind {
    /// In the order of their numbers.
    const ALL: [Self; 7] = {
        use NodeKind::*;
        [ClearBuffer, ClearTexture, CopyBuffer, CopyTexture, Blit, Resolve, GenerateMips]
    };
}

/// The sort of commands that a replacement records, from which the graph works out usages, states and barriers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Technique {
    /// Copies from the source to the target.
    Copy,
    /// Dispatches that read the source and write the target.
    Compute,
    /// Render passes that read the source and draw to the target.
    Render,
}

/// The work of one node.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the method that adds the node")]
pub enum Operation<'a> {
    /// Zero a buffer.
    ClearBuffer { target: UntypedSpan<'a> },
    /// Fill a view's mips and layers. Depth is the first channel, and stencil the second.
    ClearTexture { target: &'a TextureView, color: [f64; 4] },
    /// Copy a buffer to one of the same size.
    CopyBuffer { source: UntypedSpan<'a>, target: UntypedSpan<'a> },
    /// Copy each of a view's mips and layers, bit for bit.
    CopyTexture { source: &'a TextureView, target: &'a TextureView },
    /// Scale and convert one picture into another.
    Blit { source: &'a TextureView, target: &'a TextureView },
    /// Write the mean of each texel's samples.
    Resolve { source: &'a TextureView, target: &'a TextureView },
    /// Fill each of a view's mips but the first from the one before it.
    GenerateMips { texture: &'a TextureView },
}

/// Replacements for built-in nodes.
///
/// A user gives them to [`Graph::set_nodes`]. A backend or a layer offers them as its device's
/// [extension](halcyte::hal::extension) `dyn Nodes`. The user's come first. A replacement is not trusted to write all
/// of its target, so a new transient is zeroed before it.
pub trait Nodes: Send + Sync + 'static {
    /// How this does the work of a node, or `None` if it leaves that node alone. Each graph asks once.
    fn technique(&self, kind: NodeKind) -> Option<Technique>;

    /// Records a node for which it has a technique.
    ///
    /// # Errors
    ///
    /// Any error fails the run, as a pass's does.
    fn record(&self, encoder: &mut Encoder, operation: Operation<'_>) -> Result<()>;
}

/// A node as it was added. Its pass names its source, if it has one, and then its target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Node {
    pub kind: NodeKind,
    pub color: [f64; 4],
}

/// Whoever replaces nodes. Each is asked once, since a plan is sound only for the answers that it was made with.
#[derive(Clone)]
pub(crate) struct NodeOverrides {
    pub device: Device,
    user: Option<Arc<dyn Nodes>>,
    by_user: Techniques,
    by_device: Techniques,
}

type Techniques = [Option<Technique>; NodeKind::ALL.len()];

fn ask(nodes: Option<&dyn Nodes>) -> Techniques {
    NodeKind::ALL.map(|kind| nodes?.technique(kind))
}

impl NodeOverrides {
    pub fn new(device: Device, user: Option<Arc<dyn Nodes>>) -> Self {
        Self { by_user: ask(user.as_deref()), by_device: ask(device.hal().extension::<dyn Nodes>()), device, user }
    }

    pub fn find(&self, kind: NodeKind) -> Option<(&dyn Nodes, Technique)> {
        let by_device = || self.device.hal().extension::<dyn Nodes>().zip(self.by_device[kind as usize]);
        self.user.as_deref().zip(self.by_user[kind as usize]).or_else(by_device)
    }
}

/// How a node uses its source and its target.
pub(crate) struct Needs {
    pub source: (State, Access),
    pub target: (State, Access),
    pub effect: Effect,
}

impl Node {
    /// `target` is `None` for a buffer. A texture that the graph creates has not been given its usage yet.
    pub fn needs(&self, replaced: Option<Technique>, target: Option<&TextureShape>, imported: bool) -> Needs {
        let drawn = |texture: &TextureShape| {
            let can_be_made_so = !imported && texture.dimension == TextureDimension::D2;
            can_be_made_so || texture.is_cleared_by_drawing() || !texture.format.has(Aspect::Color)
        };
        let (own, effect) = match self.kind {
            NodeKind::ClearTexture if self.color != [0.0; 4] || target.is_some_and(drawn) => {
                (Technique::Render, Effect::Clear)
            }
            NodeKind::Blit | NodeKind::GenerateMips => (Technique::Render, Effect::Clear),
            NodeKind::Resolve => (Technique::Render, Effect::Overwrite),
            _ => (Technique::Copy, Effect::Overwrite),
        };
        let attachment = target.map_or(Access::COLOR, TextureShape::attachment_access);
        let (source, mut target) = match replaced.unwrap_or(own) {
            Technique::Copy => ((State::CopySource, Access::COPY_READ), (State::CopyTarget, Access::COPY_WRITE)),
            Technique::Compute => {
                ((State::Read, Access::COMPUTE_READ), (State::Storage, Access::COMPUTE_READ | Access::COMPUTE_WRITE))
            }
            Technique::Render if replaced.is_none() => {
                ((State::Read, Access::FRAGMENT_READ), (State::Attachment, attachment))
            }
            Technique::Render => {
                ((State::Read, Access::VERTEX_READ | Access::FRAGMENT_READ), (State::Attachment, attachment))
            }
        };
        if self.kind == NodeKind::GenerateMips {
            target.1 |= source.1;
        }
        let resolves = self.kind == NodeKind::Resolve && replaced.is_none();
        let source = if resolves { (State::Attachment, Access::COLOR) } else { source };
        Needs { source, target, effect: if replaced.is_some() { Effect::Modify } else { effect } }
    }
}

impl Operation<'_> {
    /// Records the built-in form of the operation.
    pub(crate) fn record(self, encoder: &mut Encoder) -> halcyte::Result<()> {
        match self {
            Self::ClearBuffer { target } => encoder.clear(target.typed::<u8>()?),
            Self::ClearTexture { target, color } if color == [0.0; 4] => encoder.clear_texture(target),
            Self::ClearTexture { target, color } => fill(encoder, target, color),
            Self::CopyBuffer { source, target } => encoder.copy(source.typed::<u8>()?.into(), target.typed()?),
            Self::CopyTexture { source, target } => copy(encoder, source, target),
            Self::Blit { source, target } => {
                let filters = encoder.device().format_support(source.format()).filter;
                encoder.blit(source, target, if filters { Filter::Linear } else { Filter::Nearest })
            }
            Self::Resolve { source, target } => {
                encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(source).resolve(target)])).map(drop)
            }
            Self::GenerateMips { texture } => encoder.generate_mips(texture),
        }
    }
}

fn fill(encoder: &mut Encoder, target: &TextureView, color: [f64; 4]) -> halcyte::Result<()> {
    let texture = target.texture();
    for (mip, layer) in target.mips().flat_map(|mip| target.layers().map(move |layer| (mip, layer))) {
        let view = texture.view(&ViewDesc::default().mips(mip..mip + 1).layers(layer..layer + 1))?;
        let colors = [ColorAttachment::new(&view).clear(color)];
        let depth = DepthAttachment::new(&view).clear(color[0] as f32).clear_stencil(color[1] as u8);
        let is_color = view.format().has(Aspect::Color);
        encoder.render_pass(&if is_color {
            RenderPassDesc::new(&colors)
        } else {
            RenderPassDesc::new(&[]).depth(depth)
        })?;
    }
    Ok(())
}

fn copy(encoder: &mut Encoder, source: &TextureView, target: &TextureView) -> halcyte::Result<()> {
    let (from, to) = (source.texture(), target.texture());
    for (from_mip, to_mip) in source.mips().zip(target.mips()) {
        let from = from.region().mip(from_mip).layers(source.layers());
        encoder.copy_texture(from, to.region().mip(to_mip).layers(target.layers()))?;
    }
    Ok(())
}

impl<T> Graph<T> {
    /// Adds a node that zeroes a buffer.
    pub fn clear_buffer<E>(&mut self, target: GraphBuffer<E>) -> PassId {
        self.add_node("clear", NodeKind::ClearBuffer, [0.0; 4], None, target)
    }

    /// Adds a node that fills a texture with a colour, or with a depth and a stencil value from its first two channels.
    ///
    /// It is culled if a later pass replaces all that it wrote. So it gives a default to a pass that may be disabled.
    pub fn clear_texture(&mut self, target: GraphTexture, color: [f64; 4]) -> PassId {
        self.add_node("clear", NodeKind::ClearTexture, color, None, target)
    }

    /// Adds a node that copies a buffer to another of the same length.
    pub fn copy_buffer<E>(&mut self, source: GraphBuffer<E>, target: GraphBuffer<E>) -> PassId {
        self.add_node("copy to", NodeKind::CopyBuffer, [0.0; 4], Some(source), target)
    }

    /// Adds a node that copies texels, bit for bit, between parts that have the same size, mips and layers.
    pub fn copy_texture(&mut self, source: GraphTexture, target: GraphTexture) -> PassId {
        self.add_node("copy to", NodeKind::CopyTexture, [0.0; 4], Some(source), target)
    }

    /// Adds a node that scales one picture to fill another, and converts its format. Each is one mip of one layer.
    pub fn blit(&mut self, source: GraphTexture, target: GraphTexture) -> PassId {
        self.add_node("blit to", NodeKind::Blit, [0.0; 4], Some(source), target)
    }

    /// Adds a node that resolves a multisampled texture. Where one pass draws it all,
    /// [`resolve_to`](crate::RenderBuilder::resolve_to) is faster.
    pub fn resolve(&mut self, source: GraphTexture, target: GraphTexture) -> PassId {
        self.add_node("resolve to", NodeKind::Resolve, [0.0; 4], Some(source), target)
    }

    /// Adds a node that fills each mip of a texture, or of part of it, from the one before.
    #[doc(alias = "generate_mipmaps")]
    pub fn generate_mips(&mut self, texture: GraphTexture) -> PassId {
        self.add_node("generate mips of", NodeKind::GenerateMips, [0.0; 4], Some(texture), texture)
    }

    /// Replaces built-in nodes, those already added included.
    pub fn set_nodes(&mut self, nodes: impl Nodes) {
        self.change().overrides = NodeOverrides::new(self.device().clone(), Some(Arc::new(nodes)));
    }

    fn add_node<R: GraphResource>(
        &mut self,
        verb: &str,
        kind: NodeKind,
        color: [f64; 4],
        source: Option<R>,
        target: R,
    ) -> PassId {
        let label = self.declared.resource(Sealed::target(target).id).map_or("", |resource| &resource.label);
        let node = Node { kind, color };
        let mut pass = Pass::new(&format!("{verb} {label}"), Kind::Node(node));
        source.into_iter().for_each(|source| pass.name(source, UseKind::Source));
        pass.name(target, UseKind::Target);
        self.add(pass, Body::Node)
    }
}
