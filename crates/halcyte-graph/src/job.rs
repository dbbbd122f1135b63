//! What recording needs of one node, gathered in one place and in the order of recording.

use std::ops::Range;

use halcyte::DepthResolve;
use halcyte::hal::State;

use crate::declared::Declared;
use crate::handle::Interval;
use crate::pass::{Kind, UseKind};
use crate::plan::{Effect, Model, Node, Plan, span};

pub(crate) struct Job {
    pub pass: u32,
    /// Among the plan's uses.
    pub uses: Range<u32>,
    pub reads_static: bool,
    /// Whether it is a render pass whose shaders write.
    pub stores: bool,
    /// Among all the attachments. The depth attachment, if there is one, follows them.
    pub colors: Range<u32>,
    pub has_depth: bool,
    /// Among the plan's uses.
    pub shading_rate_image: Option<u32>,
    pub multiview: bool,
    /// The size of a render pass that was given one, or that has no attachment.
    pub size: Option<[u32; 2]>,
    /// How many occlusion queries it has.
    pub queries: u32,
    pub statistics: bool,
}

/// An attachment, with the load and store operations of the plan.
#[derive(Clone, Copy)]
pub(crate) struct Attachment {
    /// Indices of the plan's uses.
    pub at: u32,
    pub resolve: Option<u32>,
    /// A colour, or a depth and a stencil value.
    pub clear: Option<[f64; 4]>,
    pub discard: bool,
    pub read_only: bool,
    /// Whether its depth is read-only, and its stencil not.
    pub writes_stencil: bool,
    pub depth_resolve: Option<(u32, DepthResolve)>,
    pub slices: Option<Interval>,
}

impl Job {
    /// Adds the node's attachments to `attachments`.
    pub fn new(
        declared: &Declared,
        model: &Model,
        plan: &Plan,
        node: &Node,
        attachments: &mut Vec<Attachment>,
    ) -> Self {
        let (pass, start) = (&declared.passes[node.pass as usize], attachments.len() as u32);
        let renders = pass.kind == Kind::Render && !node.zeroes;
        let (mut depth, mut shading_rate_image) = (None::<Attachment>, None);
        for named in pass.named.iter().filter(|_| renders) {
            let value = match named.how {
                UseKind::Color(color) => color.unwrap_or_default(),
                UseKind::Depth(Some((depth, stencil))) => [depth.into(), stencil.into(), 0.0, 0.0],
                UseKind::WriteStencil(stencil) => [0.0, stencil.unwrap_or(0).into(), 0.0, 0.0],
                UseKind::Depth(None) | UseKind::TestDepth | UseKind::ShadingRates => [0.0; 4],
                UseKind::ResolveTo | UseKind::ResolveDepthTo(_) => [0.0; 4],
                _ => continue,
            };
            let Some(at) = named.target.find(model, plan, &node.uses) else { continue };
            let planned = &plan.uses[at];
            // To the plan, a clear of some slices or of one aspect keeps the contents.
            let clears = matches!(named.how, UseKind::Color(Some(_)) | UseKind::WriteStencil(Some(_)));
            let (at, clear) = (at as u32, (clears || planned.named.effect == Effect::Clear).then_some(value));
            let attachment = Attachment {
                at,
                resolve: None,
                clear,
                discard: planned.discard,
                read_only: named.how == UseKind::TestDepth,
                writes_stencil: matches!(named.how, UseKind::WriteStencil(_)),
                depth_resolve: None,
                slices: named.target.slices,
            };
            match (named.how, attachments.last_mut()) {
                (UseKind::ResolveTo, Some(resolved)) => resolved.resolve = Some(at),
                (UseKind::Color(_), _) => attachments.push(attachment),
                (UseKind::ShadingRates, _) => shading_rate_image = Some(at),
                (UseKind::ResolveDepthTo(mode), _) => {
                    depth.iter_mut().for_each(|it| it.depth_resolve = Some((at, mode)))
                }
                _ => depth = Some(attachment),
            }
        }
        let colors = start..attachments.len() as u32;
        attachments.extend(depth);
        let stores = renders && plan.uses[span(&node.uses)].iter().any(|planned| planned.named.state == State::Storage);
        Self {
            pass: node.pass,
            uses: node.uses.clone(),
            reads_static: pass.reads_static,
            stores,
            size: pass.size.or(declared.size.filter(|_| colors.is_empty() && depth.is_none())),
            colors,
            has_depth: depth.is_some(),
            shading_rate_image,
            multiview: pass.multiview,
            queries: if renders { pass.queries } else { 0 },
            statistics: pass.statistics && !node.zeroes,
        }
    }
}
