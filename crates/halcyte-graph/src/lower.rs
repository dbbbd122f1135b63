//! Turns a declared graph into the plain data that the phases take, and checks each use on the way.

use halcyte::hal::{Access, State, Subresources};
use halcyte::{Aspect, TextureDimension, TextureUsage};

use crate::declared::Declared;
use crate::explain::{Label, Part};
use crate::node::{Needs, NodeKind};
use crate::pass::{DeclaredUse, Kind, Pass, UseKind};
use crate::plan::{self, Effect, Fault, Footprint, Model, NONE, Origin, Use, Work};
use crate::spec::{Form, Shape};
use crate::{AsyncCompute, Error, Result, advice};

/// The transients of the model have no footprint yet.
pub(crate) struct Lowered {
    pub model: Model,
    pub shapes: Vec<Shape>,
}

const RENDER_READ: Access = Access::VERTEX_READ.union(Access::FRAGMENT_READ);
const RESOLVE_DEPTH: Access = Access::DEPTH.union(Access::COLOR);

struct Lowering<'a> {
    declared: &'a Declared,
    model: Model,
    shapes: Vec<Shape>,
    /// For each resource, its first use in the latest pass that names it.
    first: Vec<u32>,
    /// For each resource, whether it is [referenced](plan::Resource::referenced). Empty if none is.
    referenced: Vec<bool>,
}

pub(crate) fn lower(declared: &Declared, async_compute: AsyncCompute) -> Result<Lowered> {
    let mut shapes = Vec::with_capacity(declared.resources.len());
    for resource in &declared.resources {
        shapes.push(resource.shape(declared.size)?);
    }
    let model = Model {
        resources: Vec::with_capacity(shapes.len()),
        passes: Vec::with_capacity(declared.passes.len()),
        uses: Vec::with_capacity(declared.passes.iter().map(|pass| pass.named.len()).sum()),
        orders: declared.orders.clone(),
    };
    let referenced = referenced(declared, &shapes);
    let mut lowering = Lowering { declared, model, first: vec![NONE; shapes.len()], referenced, shapes };
    for pass in &declared.passes {
        lowering.pass(pass, async_compute)?;
    }
    Ok(lowering.finish())
}

/// The imports that stored references can reach, and that some pass takes out of their resting state.
fn referenced(declared: &Declared, shapes: &[Shape]) -> Vec<bool> {
    if !shapes.iter().any(|shape| shape.gives_refs) {
        return Vec::new();
    }
    let named = declared.passes.iter().flat_map(|pass| &pass.named);
    let rests = |how| {
        matches!(how, UseKind::Read | UseKind::Indices | UseKind::Indirect | UseKind::TestDepth | UseKind::ShadingRates)
    };
    let changed = named.filter(|named| !rests(named.how));
    let ids = changed.map(|named| named.target.id).filter(|id| id.graph == declared.id);
    let mut referenced = vec![false; shapes.len()];
    ids.for_each(|id| referenced[id.index as usize] = shapes[id.index as usize].gives_refs);
    if referenced.contains(&true) { referenced } else { Vec::new() }
}

impl Lowering<'_> {
    fn pass(&mut self, pass: &Pass, async_compute: AsyncCompute) -> Result<()> {
        let start = self.model.uses.len();
        // A disabled pass is lowered too, for the usages and the writes that it accounts for, but may be at fault.
        match self.name_all(pass, start) {
            Err(error) if pass.enabled => return Err(error),
            _ => {}
        }
        let ref_reads = self.read_through_refs(pass, start);
        let uses = &self.model.uses[start..];
        let copies_depth = |named: &Use| {
            named.access.intersects(Access::COPY_READ | Access::COPY_WRITE)
                && self.shapes[named.resource as usize]
                    .texture()
                    .is_some_and(|texture| !texture.format.has(Aspect::Color))
        };
        let work = match pass.kind {
            Kind::Render => Work::Render,
            Kind::Compute
                if !pass.reads_static
                    && !pass.builds
                    && !pass.statistics
                    && ref_reads.is_empty()
                    && !uses.iter().any(copies_depth) =>
            {
                Work::Compute
            }
            _ => Work::Main,
        };
        let (enabled, keep, wants_async) = (pass.enabled, pass.keep, pass.wants_async);
        let lowered = plan::Pass {
            uses: start as u32..self.model.uses.len() as u32,
            enabled,
            keep,
            work,
            wants_async,
            ref_reads,
        };
        if async_compute.may_move(&lowered) {
            for named in
                uses.iter().filter(|named| self.declared.resources[named.resource as usize].origin != Origin::Imported)
            {
                self.shapes[named.resource as usize].shared = true;
            }
        }
        self.model.passes.push(lowered);
        Ok(())
    }

    fn name_all(&mut self, pass: &Pass, start: usize) -> Result<()> {
        for (index, named) in pass.named.iter().enumerate() {
            let wrong_graph = |_| Error::WrongGraph { subject: format!("a resource of pass {}", Label(&pass.label)) };
            let resource = self.declared.resource(named.target.id).map_err(wrong_graph)?;
            self.name(pass, start, named, &pass.named[..index]).map_err(|problem| Error::InvalidUse {
                pass: pass.label.clone(),
                resource: resource.label.clone(),
                problem,
            })?;
        }
        Ok(())
    }

    /// Adds one use, or says what is wrong with it. `earlier` is what its pass named before it.
    fn name(&mut self, pass: &Pass, start: usize, named: &DeclaredUse, earlier: &[DeclaredUse]) -> Result<(), String> {
        let resource = named.target.id.index;
        let (origin, shape) = (self.declared.resources[resource as usize].origin, &self.shapes[resource as usize]);
        let whole = shape.whole();
        let mut part = named.target.part(whole.mip_count, whole.layer_count);
        if part.mip_count == 0 || part.layer_count == 0 || !whole.contains(&part) {
            let (mips, layers) = (whole.mip_count, whole.layer_count);
            return Err(format!(
                "has {mips} mips and {layers} layers, and the pass names mips {:?} of layers {:?}",
                part.mips(),
                part.layers()
            ));
        }
        check_slices(named, shape, part)?;
        // That attachment's use holds the reading of its depth.
        let writes_stencil =
            |other: &DeclaredUse| matches!(other.how, UseKind::WriteStencil(_)) && other.target == named.target;
        if named.how == UseKind::Read && pass.named.iter().any(writes_stencil) {
            return Ok(());
        }
        let (mut state, access, effect) = self.meaning(pass, named)?;
        if let Kind::Node(node) = pass.kind {
            match (node.kind, named.how) {
                (NodeKind::GenerateMips, UseKind::Source) => part.mip_count = 1,
                (NodeKind::GenerateMips, _) if part.mip_count == 1 => return Ok(()),
                (NodeKind::GenerateMips, _) => {
                    (part.base_mip, part.mip_count) = (part.base_mip + 1, part.mip_count - 1)
                }
                (_, UseKind::Target) if !earlier.is_empty() => {
                    self.check_ends(node.kind, &self.model.uses[start], resource, part)?
                }
                _ => {}
            }
        } else if access.intersects(Access::COLOR | Access::DEPTH) {
            check_attachment(named.how, part, earlier)?;
        }
        let input = !effect.writes() || matches!(named.how, UseKind::Source | UseKind::WriteStencil(_));
        if origin == Origin::Previous && effect.writes() && named.how != UseKind::Source {
            return Err("is the previous half of a history, and can only be read: write the current half".into());
        }
        match &mut self.shapes[resource as usize].form {
            Form::Buffer { .. } if state == State::Attachment => {
                return Err("is a buffer, and cannot be drawn to".into());
            }
            Form::Buffer { .. } if state == State::CopySource => state = State::Read,
            Form::Buffer { .. } => {}
            Form::Texture(texture) => {
                let usage = match state {
                    State::Storage => TextureUsage::STORAGE,
                    _ if access.intersects(Access::COLOR | Access::DEPTH) => TextureUsage::ATTACHMENT,
                    State::Read => TextureUsage::SAMPLED,
                    _ if texture.samples > 1 => return Err(advice::multisampled_copy(texture).into()),
                    _ => TextureUsage::empty(),
                };
                let is_volume = texture.dimension == TextureDimension::D3;
                if usage == TextureUsage::ATTACHMENT && is_volume && named.target.slices.is_none() {
                    return Err(
                        "is drawn to, but is not 2D: draw to a `slice`, `write` it from a shader, or copy to it".into(),
                    );
                }
                if matches!(named.how, UseKind::WriteStencil(_)) && texture.format.aspects().len() < 2 {
                    return Err("has its stencil written, but its format lacks depth or stencil".into());
                }
                if named.how == UseKind::ShadingRates && !texture.shading_rate {
                    if origin == Origin::Imported {
                        return Err(
                            "is a shading rate image, but lacks that usage: create it with `.shading_rate()`".into()
                        );
                    }
                    texture.shading_rate = true;
                }
                if !texture.usage.contains(usage) {
                    advice::check_usage(
                        &self.declared.overrides.device,
                        &self.declared.resources[resource as usize],
                        texture,
                        usage,
                    )?;
                }
                texture.usage |= usage;
            }
        }
        self.add(start, Use { resource, part, state, access, effect, input })
    }

    fn meaning(&self, pass: &Pass, named: &DeclaredUse) -> Result<(State, Access, Effect), String> {
        let (read, write) = match pass.kind {
            Kind::Render => (RENDER_READ, Access::VERTEX_WRITE | Access::FRAGMENT_WRITE),
            _ => (Access::COMPUTE_READ, Access::COMPUTE_WRITE),
        };
        let load = |cleared: bool| if cleared { Effect::Clear } else { Effect::Modify };
        let resolves = || pass.named.iter().any(|named| matches!(named.how, UseKind::ResolveDepthTo(_)));
        Ok(match named.how {
            // The triangles of an update may go straight to the build.
            UseKind::Read if pass.builds => (State::Read, read | Access::BUILD_READ, Effect::Read),
            UseKind::Read => (State::Read, read, Effect::Read),
            UseKind::Write => (State::Storage, read | write, Effect::Modify),
            UseKind::Overwrite => (State::Storage, read | write, Effect::Overwrite),
            UseKind::Build => (State::Storage, Access::BUILD_READ | Access::BUILD_WRITE, Effect::Modify),
            UseKind::Indices => (State::Read, Access::INDEX, Effect::Read),
            // A kernel clamps the arguments first.
            UseKind::Indirect => (State::Read, Access::INDIRECT | Access::COMPUTE_READ, Effect::Read),
            UseKind::CopyFrom => (State::CopySource, Access::COPY_READ, Effect::Read),
            UseKind::CopyTo => (State::CopyTarget, Access::COPY_WRITE, Effect::Modify),
            UseKind::Color(clear) => {
                (State::Attachment, Access::COLOR, load(clear.is_some() && named.target.slices.is_none()))
            }
            UseKind::ResolveTo => (State::Attachment, Access::COLOR, Effect::Overwrite),
            UseKind::Depth(clear) if resolves() => (State::Attachment, RESOLVE_DEPTH, load(clear.is_some())),
            UseKind::ResolveDepthTo(_) => (State::Attachment, RESOLVE_DEPTH, Effect::Overwrite),
            UseKind::WriteStencil(_) => (State::Attachment, Access::DEPTH | read, Effect::Modify),
            UseKind::ShadingRates => (State::Read, Access::FRAGMENT_READ, Effect::Read),
            UseKind::Depth(clear) => (State::Attachment, Access::DEPTH, load(clear.is_some())),
            UseKind::TestDepth => (State::Read, Access::DEPTH, Effect::Read),
            UseKind::Source | UseKind::Target => {
                let Kind::Node(node) = pass.kind else { return Err("is the end of no node".into()) };
                let index = named.target.id.index as usize;
                let replaced = self.declared.overrides.find(node.kind).map(|(_, technique)| technique);
                let imported = self.declared.resources[index].is_external();
                match node.needs(replaced, self.shapes[index].texture(), imported) {
                    Needs { target: (state, access), effect, .. } if named.how == UseKind::Target => {
                        (state, access, effect)
                    }
                    Needs { source: (State::Attachment, access), .. } => (State::Attachment, access, Effect::Modify),
                    Needs { source: (state, access), .. } => (state, access, Effect::Read),
                }
            }
        })
    }

    /// A node counts as overwriting its target, so one that would leave some of it is refused.
    fn check_ends(&self, kind: NodeKind, source: &Use, target: u32, part: Subresources) -> Result<(), String> {
        if source.resource == target && source.part.overlaps(&part) {
            return Err("is both the source and the target".into());
        }
        let counts = |part: Subresources| (part.mip_count, part.layer_count);
        let copies = matches!(kind, NodeKind::CopyBuffer | NodeKind::CopyTexture);
        match (counts(source.part), counts(part)) {
            ((1, 1), (1, 1)) => Ok(()),
            (from, to) if copies && from == to => Ok(()),
            (from, to) if copies => {
                Err(format!("has {} mips and {} layers to fill, from {} and {}", to.0, to.1, from.0, from.1))
            }
            _ => Err("and its source must each be one mip of one layer".into()),
        }
    }

    /// Adds a use to those of the pass from `start` on, or merges it with one of the same part.
    fn add(&mut self, start: usize, new: Use) -> Result<(), String> {
        let uses = &mut self.model.uses;
        let first = &mut self.first[new.resource as usize];
        if *first == NONE || (*first as usize) < start {
            *first = uses.len() as u32;
        }
        let start = *first as usize;
        let clashes = |old: &Use| {
            let both_read = !old.effect.writes() && !new.effect.writes() && old.state == new.state;
            old.resource == new.resource && old.part.overlaps(&new.part) && (old.part == new.part || !both_read)
        };
        let Some(at) = uses[start..].iter().position(clashes) else {
            uses.push(new);
            return Ok(());
        };
        let old = uses[start + at];
        if old.state == State::Attachment || new.state == State::Attachment {
            let fix = if (old.access | new.access).contains(Access::DEPTH | RENDER_READ)
                && !(old.effect.writes() && new.effect.writes())
            {
                "To read it, only test it, with `test_depth`"
            } else {
                "Use a copy of it, or another pass"
            };
            return Err(format!("is an attachment, and is named for another use too. {fix}"));
        }
        // The pass will change the state by itself, which nothing else may see.
        let exclusive = old.effect.writes() || new.effect.writes() || old.state != new.state;
        let divisible = self.shapes[new.resource as usize].whole() != Subresources::new(0..1, 0..1);
        if old.part != new.part || (exclusive && divisible && uses[start + at + 1..].iter().any(clashes)) {
            return Err("is named twice, in parts that overlap: name the same part, or parts that lie apart".into());
        }
        let effect = if exclusive { Effect::Modify } else { Effect::Read };
        // A pass that writes a part may read back what it wrote.
        let input = old.input && new.input;
        let state = if new.effect.writes() && !old.effect.writes() { new.state } else { old.state };
        uses[start + at] = Use { state, access: old.access | new.access, effect, input, ..old };
        Ok(())
    }

    /// How the pass, whose uses begin at `start`, may read referenced resources: any shader may follow a reference.
    fn read_through_refs(&mut self, pass: &Pass, start: usize) -> Access {
        let access = match pass.kind {
            _ if self.referenced.is_empty() => return Access::empty(),
            Kind::Node(node) if self.declared.overrides.find(node.kind).is_none() => return Access::empty(),
            Kind::Node(_) => RENDER_READ | Access::COMPUTE_READ,
            Kind::Render => RENDER_READ,
            Kind::Compute => Access::COMPUTE_READ,
        };
        for named in self.model.uses[start..].iter_mut().filter(|named| self.referenced[named.resource as usize]) {
            // To be read, it may have to leave its state within the pass, which no other may see. References to an
            // attachment give the blank texture, so one that is cleared has no use for its contents.
            if named.changes() && (named.effect, pass.kind) != (Effect::Clear, Kind::Render) {
                named.effect = Effect::Modify;
            }
            named.access |= access;
        }
        access
    }

    fn finish(mut self) -> Lowered {
        for (index, resource) in self.declared.resources.iter().enumerate() {
            // The halves of a history trade places, so each must suit both roles.
            if let Origin::History { previous } = resource.origin {
                let (other, shape) = (self.shapes[previous as usize], &mut self.shapes[index]);
                shape.shared |= other.shared;
                if let (Form::Texture(texture), Some(other)) = (&mut shape.form, other.texture()) {
                    texture.usage |= other.usage;
                    texture.shading_rate |= other.shading_rate;
                }
                self.shapes[previous as usize] = self.shapes[index];
            }
        }
        self.model.resources.extend(self.declared.resources.iter().zip(&self.shapes).enumerate().map(
            |(index, (resource, shape))| {
                let drawn = shape.texture().filter(|texture| texture.is_cleared_by_drawing());
                plan::Resource {
                    origin: resource.origin,
                    mips: shape.whole().mip_count,
                    layers: shape.whole().layer_count,
                    attachment: drawn.map(|texture| texture.attachment_access()),
                    any_queue: shape.shared || resource.origin != Origin::Imported,
                    referenced: self.referenced.get(index) == Some(&true),
                    footprint: Footprint::default(),
                }
            },
        ));
        Lowered { model: self.model, shapes: self.shapes }
    }
}

fn check_slices(named: &DeclaredUse, shape: &Shape, part: Subresources) -> Result<(), String> {
    let Some(slices) = named.target.slices else { return Ok(()) };
    let volume = shape.texture().filter(|texture| texture.dimension == TextureDimension::D3);
    let (Some(volume), UseKind::Color(_)) = (volume, named.how) else {
        return Err("is named by slices, which only a 3D texture that is a colour attachment can be".into());
    };
    let depth = halcyte::hal::mip_size(volume.size, part.base_mip)[2];
    match slices.among(depth) {
        slices if slices.is_empty() || slices.end > depth => {
            Err(format!("has {depth} slices, and the pass names {slices:?}"))
        }
        _ => Ok(()),
    }
}

fn check_attachment(how: UseKind, part: Subresources, earlier: &[DeclaredUse]) -> Result<(), &'static str> {
    let is_depth = |how: UseKind| matches!(how, UseKind::Depth(_) | UseKind::TestDepth | UseKind::WriteStencil(_));
    let last_color = earlier.iter().rev().find(|named| matches!(named.how, UseKind::Color(_) | UseKind::ResolveTo));
    let last_depth =
        earlier.iter().rev().find(|named| matches!(named.how, UseKind::Depth(_) | UseKind::ResolveDepthTo(_)));
    if part.mip_count != 1 {
        Err("is an attachment, so the pass must name one `mip` of it")
    } else if matches!(how, UseKind::ResolveDepthTo(_)) && !last_depth.is_some_and(|named| is_depth(named.how)) {
        Err("is the target of a resolve, and must follow the writable depth attachment that it resolves")
    } else if is_depth(how) && earlier.iter().any(|named| is_depth(named.how)) {
        Err("is a second depth attachment")
    } else if how == UseKind::ResolveTo && last_color.is_none_or(|named| named.how == UseKind::ResolveTo) {
        Err("is the target of a resolve, and must follow the colour attachment that it resolves")
    } else {
        Ok(())
    }
}

/// Puts labels to a fault.
pub(crate) fn explain_fault(declared: &Declared, model: &Model, fault: Fault) -> Error {
    let pass = |pass: u32| declared.passes[pass as usize].label.clone();
    let resource = |resource: u32| declared.resources[resource as usize].label.clone();
    match fault {
        Fault::Cycle(links) => {
            Error::Cycle { links: links.into_iter().map(|(from, on)| (pass(from), on.map(resource))).collect() }
        }
        Fault::NeverWritten { pass: reader, resource: read, part, later } => Error::NeverWritten {
            pass: pass(reader),
            resource: resource(read),
            part: Part { part, whole: model.resources[read as usize].whole() }.to_string(),
            later: later.map(pass),
            history: matches!(model.resources[read as usize].origin, Origin::History { .. }),
        },
    }
}
