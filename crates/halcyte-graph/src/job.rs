//! What recording needs of one node, gathered in one place and in the order of recording.

use std::ops::Range;

use halcyte::hal::State;

use crate::declared::Declared;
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
    /// How many occlusion queries it has.
    pub queries: u32,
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
        let mut depth = None;
        for named in pass.named.iter().filter(|_| renders) {
            let value = match named.how {
                UseKind::Color(color) => color.unwrap_or_default(),
                UseKind::Depth(Some((depth, stencil))) => [depth.into(), stencil.into(), 0.0, 0.0],
                UseKind::Depth(None) | UseKind::TestDepth | UseKind::ResolveTo => [0.0; 4],
                _ => continue,
            };
            let Some(at) = named.target.find(model, plan, &node.uses) else { continue };
            let planned = &plan.uses[at];
            let (at, clear) = (at as u32, (planned.named.effect == Effect::Clear).then_some(value));
            let attachment = Attachment {
                at,
                resolve: None,
                clear,
                discard: planned.discard,
                read_only: named.how == UseKind::TestDepth,
            };
            match (named.how, attachments.last_mut()) {
                (UseKind::ResolveTo, Some(resolved)) => resolved.resolve = Some(at),
                (UseKind::Color(_), _) => attachments.push(attachment),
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
            colors,
            has_depth: depth.is_some(),
            queries: if renders { pass.queries } else { 0 },
        }
    }
}
