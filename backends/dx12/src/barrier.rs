//! Turns the interface's barriers into Direct3D's resource barriers. It keeps no state, and calls nothing.
//!
//! Shaders reach resources through the descriptor heap, so a read is never seen here. [`State::Read`] is therefore
//! every read state that the queue allows, and a transition out of it names them all. That is also right for a resource
//! that has decayed to `COMMON`, or was promoted from there, since all of them can be reached by promotion.

use halcyte_hal::{Access, Barrier, BufferId, Queue, State, Subresources, TextureDimension, TextureId, TextureUsage};

bitflags::bitflags! {
    /// `D3D12_RESOURCE_STATES`. The empty set is `COMMON`, which is also `PRESENT`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct States: u32 {
        /// `D3D12_RESOURCE_STATE_VERTEX_AND_CONSTANT_BUFFER`.
        const VERTEX_AND_CONSTANT_BUFFER = 0x1;
        /// `D3D12_RESOURCE_STATE_INDEX_BUFFER`.
        const INDEX_BUFFER = 0x2;
        /// `D3D12_RESOURCE_STATE_RENDER_TARGET`.
        const RENDER_TARGET = 0x4;
        /// `D3D12_RESOURCE_STATE_UNORDERED_ACCESS`.
        const UNORDERED_ACCESS = 0x8;
        /// `D3D12_RESOURCE_STATE_DEPTH_WRITE`.
        const DEPTH_WRITE = 0x10;
        /// `D3D12_RESOURCE_STATE_DEPTH_READ`.
        const DEPTH_READ = 0x20;
        /// `D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE`.
        const NON_PIXEL_SHADER_RESOURCE = 0x40;
        /// `D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE`.
        const PIXEL_SHADER_RESOURCE = 0x80;
        /// `D3D12_RESOURCE_STATE_INDIRECT_ARGUMENT`.
        const INDIRECT_ARGUMENT = 0x200;
        /// `D3D12_RESOURCE_STATE_COPY_DEST`.
        const COPY_DEST = 0x400;
        /// `D3D12_RESOURCE_STATE_COPY_SOURCE`.
        const COPY_SOURCE = 0x800;
        /// `D3D12_RESOURCE_STATE_RESOLVE_DEST`.
        const RESOLVE_DEST = 0x1000;
        /// `D3D12_RESOURCE_STATE_RESOLVE_SOURCE`.
        const RESOLVE_SOURCE = 0x2000;
        /// `D3D12_RESOURCE_STATE_SHADING_RATE_SOURCE`.
        const SHADING_RATE_SOURCE = 0x100_0000;
    }
}

const COMMON: States = States::empty();

/// A buffer or a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Resource {
    /// A buffer.
    Buffer(BufferId),
    /// A texture.
    Texture(TextureId),
}

/// One native barrier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// A transition barrier.
    Transition {
        /// What changes state.
        resource: Resource,
        /// The subresource, or `None` for all of them.
        subresource: Option<u32>,
        /// Its state until now.
        before: States,
        /// Its state from now.
        after: States,
    },
    /// An aliasing barrier, after which a placed resource owns its memory.
    Aliasing(Resource),
    /// A UAV barrier, between all earlier and all later unordered accesses.
    Uav,
    /// No barrier but `DiscardResource`, which sets up a placed attachment's compression data.
    Discard {
        /// The attachment.
        texture: TextureId,
        /// The subresource, or `None` for all of them.
        subresource: Option<u32>,
    },
}

/// What barriers need to know of a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureTraits {
    mips: u32,
    layers: u32,
    planes: u32,
    depth: bool,
    shared: bool,
    placed: bool,
    /// Whether it is a 3D attachment, which frontends zero by a copy.
    drawn_volume: bool,
}

impl TextureTraits {
    /// The traits of a texture. One that is `placed` lies in a heap of the user's, where it may overlap others.
    pub fn new(desc: &halcyte_hal::TextureDesc<'_>, placed: bool) -> Self {
        let depth = !desc.format.has(halcyte_hal::Aspect::Color);
        let planes = if desc.format.has(halcyte_hal::Aspect::Stencil) { 2 } else { 1 };
        let drawn_volume = desc.dimension == TextureDimension::D3 && desc.usage.contains(TextureUsage::ATTACHMENT);
        Self { mips: desc.mips, layers: desc.layers, planes, depth, shared: desc.shared, placed, drawn_volume }
    }

    /// The state in which the texture is created.
    pub fn initial(&self) -> States {
        // No promotion leads to `DEPTH_READ`, and a new placed texture is not told apart from one that rests.
        if self.depth && self.placed { self.resting(Queue::Main) } else { COMMON }
    }

    /// Direct3D's number for one plane of one mip of one layer.
    #[inline]
    pub fn subresource(&self, mip: u32, layer: u32, plane: u32) -> u32 {
        mip + self.mips * (layer + self.layers * plane)
    }

    /// The state that a transition into [`State::Read`] leaves. Only `COMMON` suits every type of queue.
    fn resting(&self, queue: Queue) -> States {
        if self.shared { COMMON } else { self.reading(queue) }
    }

    /// The state that a transition out of [`State::Read`] names.
    fn reading(&self, queue: Queue) -> States {
        if self.depth && !self.shared && queue == Queue::Main {
            shader_reads(queue) | States::DEPTH_READ
        } else {
            shader_reads(queue)
        }
    }

    fn working(&self, state: State) -> States {
        match state {
            State::Storage => States::UNORDERED_ACCESS,
            State::CopySource => States::COPY_SOURCE,
            State::CopyTarget => States::COPY_DEST,
            State::Attachment if self.depth => States::DEPTH_WRITE,
            State::Attachment => States::RENDER_TARGET,
            _ => COMMON,
        }
    }

    fn each_subresource(&self, range: Subresources, mut visit: impl FnMut(Option<u32>)) {
        if range.mip_count == self.mips && range.layer_count == self.layers {
            return visit(None);
        }
        for layer in range.layers() {
            for mip in range.mips() {
                (0..self.planes).for_each(|plane| visit(Some(self.subresource(mip, layer, plane))));
            }
        }
    }
}

fn shader_reads(queue: Queue) -> States {
    match queue {
        Queue::Main => States::NON_PIXEL_SHADER_RESOURCE | States::PIXEL_SHADER_RESOURCE,
        Queue::Compute => States::NON_PIXEL_SHADER_RESOURCE,
        _ => COMMON,
    }
}

fn buffer_states(queue: Queue, state: State) -> States {
    let reads = shader_reads(queue) | States::COPY_SOURCE;
    let inputs = States::INDIRECT_ARGUMENT | States::VERTEX_AND_CONSTANT_BUFFER;
    match (state, queue) {
        (State::Storage, _) => States::UNORDERED_ACCESS,
        (State::CopyTarget, _) => States::COPY_DEST,
        (_, Queue::Main) => reads | inputs | States::INDEX_BUFFER,
        (_, Queue::Compute) => reads | inputs,
        _ => reads,
    }
}

/// Whether the barrier may separate unordered accesses to something that stays in its state. Direct3D orders every
/// other hazard itself: by a transition, or because copies and attachment writes to one resource keep their order.
fn orders_unordered_access(barrier: &Barrier<'_>) -> bool {
    let writes = Access::VERTEX_WRITE | Access::FRAGMENT_WRITE | Access::COMPUTE_WRITE | Access::ANY;
    let shaders = writes | Access::VERTEX_READ | Access::FRAGMENT_READ | Access::COMPUTE_READ;
    barrier.before.intersects(shaders)
        && barrier.after.intersects(shaders)
        && (barrier.before | barrier.after).intersects(writes)
}

/// Gives `emit` the steps that `barrier` takes on `queue`, in order.
pub fn translate(
    queue: Queue,
    barrier: &Barrier<'_>,
    traits_of: impl Fn(TextureId) -> TextureTraits,
    mut emit: impl FnMut(Step),
) {
    if queue != Queue::Transfer && orders_unordered_access(barrier) {
        emit(Step::Uav);
    }
    // Whatever gives up its memory here must change state first, while the memory is still its own.
    for takes_over in [false, true] {
        for change in barrier.buffers.iter().filter(|change| (change.before == State::Undefined) == takes_over) {
            let resource = Resource::Buffer(change.buffer);
            if takes_over {
                emit(Step::Aliasing(resource));
            }
            let (before, after) = (buffer_states(queue, change.before), buffer_states(queue, change.after));
            if before != after {
                emit(Step::Transition { resource, subresource: None, before, after });
            }
        }
        for change in barrier.textures.iter().filter(|change| (change.before == State::Undefined) == takes_over) {
            let (resource, traits) = (Resource::Texture(change.texture), traits_of(change.texture));
            if takes_over && traits.placed {
                emit(Step::Aliasing(resource));
            }
            let mut before = match change.before {
                State::Undefined if !traits.placed => COMMON,
                State::Undefined | State::Read => traits.reading(queue),
                state => traits.working(state),
            };
            let after = if change.after == State::Read { traits.resting(queue) } else { traits.working(change.after) };
            if takes_over
                && traits.placed
                && traits.drawn_volume
                && queue == Queue::Main
                && after != States::RENDER_TARGET
            {
                traits.each_subresource(change.range, |subresource| {
                    emit(Step::Transition { resource, subresource, before, after: States::RENDER_TARGET });
                    emit(Step::Discard { texture: change.texture, subresource });
                });
                before = States::RENDER_TARGET;
            }
            if before != after {
                let step = |subresource| emit(Step::Transition { resource, subresource, before, after });
                traits.each_subresource(change.range, step);
            }
        }
    }
    for change in barrier.textures {
        if change.before == State::Undefined && change.after == State::Attachment {
            let (texture, traits) = (change.texture, traits_of(change.texture));
            if traits.placed {
                traits.each_subresource(change.range, |subresource| emit(Step::Discard { texture, subresource }));
            }
        }
    }
}

/// The steps that take a colour attachment into `states` for one command, such as a resolve, and that bring it back.
pub fn attachment_detour(texture: TextureId, subresource: u32, states: States) -> [Step; 2] {
    detour(texture, subresource, States::RENDER_TARGET, states)
}

/// The same, for one plane of a depth and stencil attachment.
pub fn depth_detour(texture: TextureId, subresource: u32, states: States) -> [Step; 2] {
    detour(texture, subresource, States::DEPTH_WRITE, states)
}

/// The steps that let a pass read a shading rate image, which shaders may still sample, and that bring it back.
pub fn shading_rate_source(texture: TextureId) -> [Step; 2] {
    let resting = shader_reads(Queue::Main);
    detour(texture, 0, resting, resting | States::SHADING_RATE_SOURCE)
}

/// The steps that make one plane of a depth and stencil attachment read-only for a pass, and that bring it back.
pub fn read_only_plane(texture: TextureId, subresource: u32) -> [Step; 2] {
    depth_detour(texture, subresource, shader_reads(Queue::Main) | States::DEPTH_READ)
}

fn detour(texture: TextureId, subresource: u32, usual: States, states: States) -> [Step; 2] {
    let (resource, subresource) = (Resource::Texture(texture), Some(subresource));
    [(usual, states), (states, usual)].map(|(before, after)| Step::Transition { resource, subresource, before, after })
}

/// Gives `emit` the steps at the start of a pass, or at its `end`, whose depth attachment is read-only. There are none
/// unless the texture is shared, and so rests in `COMMON`.
pub fn read_only_depth(
    texture: TextureId,
    traits: &TextureTraits,
    range: Subresources,
    end: bool,
    mut emit: impl FnMut(Step),
) {
    if traits.shared {
        let sampled = shader_reads(Queue::Main);
        let tested = sampled | States::DEPTH_READ;
        let (before, after) = if end { (tested, COMMON) } else { (sampled, tested) };
        let resource = Resource::Texture(texture);
        traits.each_subresource(range, |subresource| emit(Step::Transition { resource, subresource, before, after }));
    }
}
