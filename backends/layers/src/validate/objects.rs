//! The record of everything that is alive.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use halcyte_hal::extension::{
    BindGroupLayoutEntry, BindingResource, GroupLimits, Level, RayPipelineLimits, Requirements, StructureId,
};
use halcyte_hal::*;

use super::Check;
use super::bindings::Inputs;
use super::clock::{Clock, TimelineValues};
use super::list::Ended;

/// Names an object for good. A backend may give its id to another once it is destroyed.
pub(super) type Serial = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Id {
    Buffer(BufferId),
    Texture(TextureId),
    View(ViewId),
    Pipeline(PipelineId),
    QuerySet(QuerySetId),
    Heap(HeapId),
    Structure(StructureId),
    BindGroupLayout(BindGroupLayoutId),
    BindGroup(BindGroupId),
    PipelineLayout(PipelineLayoutId),
}

#[derive(Clone)]
pub(super) struct Texture {
    pub(super) desc: TextureDesc<'static>,
    pub(super) view_formats: Vec<Format>,
    pub(super) of_surface: bool,
    pub(super) can_copy: bool,
}

impl Texture {
    pub(super) fn new(desc: &TextureDesc<'_>) -> Self {
        let plain = TextureDesc::new(desc.format, 1, 1).dimension(desc.dimension).size(desc.size).usage(desc.usage);
        let plain = plain.layers(desc.layers).mips(desc.mips).samples(desc.samples);
        Self {
            desc: plain.shading_rate(desc.shading_rate).cube(desc.cube).shared(desc.shared),
            view_formats: desc.view_formats.to_vec(),
            of_surface: false,
            can_copy: true,
        }
    }

    /// The indices of the subresources in a range.
    pub(super) fn subresources(&self, range: Subresources) -> impl Iterator<Item = usize> + use<> {
        let mips = self.desc.mips;
        range.layers().flat_map(move |layer| range.mips().map(move |mip| (layer * mips + mip) as usize))
    }
}

pub(super) enum Kind {
    Buffer {
        size: u64,
        memory: Memory,
        address: u64,
    },
    Texture(Texture),
    View(ViewDesc),
    Compute(Inputs),
    /// For a mesh pipeline, with the limits of its first stage.
    Render(RenderState, Option<GroupLimits>, Inputs),
    /// A ray-tracing pipeline.
    Rays {
        groups: usize,
        limits: RayPipelineLimits,
    },
    QuerySet(QueryKind, u32),
    Heap(Requirements),
    /// With all of its buffer.
    Structure(Level, BufferRange),
    BindGroupLayout(Vec<BindGroupLayoutEntry>),
    BindGroup(BindGroupLayoutId, Vec<BindingResource>),
    PipelineLayout(Vec<BindGroupLayoutId>),
}

/// What has a state of its own: a buffer in device memory, or one mip of one layer of a texture.
#[derive(Clone, Copy)]
pub(super) struct Subresource {
    pub(super) state: State,
    pub(super) written: TimelineValues,
    pub(super) used: TimelineValues,
}

/// What submits change.
#[derive(Clone, Default)]
pub(super) struct Status {
    pub(super) subresources: Vec<Subresource>,
    /// For each query, whether it has been reset and not written since.
    pub(super) ready: Vec<bool>,
    /// Whether it is an acceleration structure that has been built.
    pub(super) built: bool,
    /// The first queue to use it.
    pub(super) queue: Option<Queue>,
}

pub(super) struct Object {
    pub(super) name: Arc<str>,
    pub(super) kind: Kind,
    pub(super) status: Status,
    pub(super) used: TimelineValues,
    /// The texture of a view, the buffer of a structure, the layout of a bind group, or the heap of a placed resource.
    pub(super) parent: Option<Serial>,
    pub(super) children: Vec<Serial>,
    /// The bytes that it takes in its heap.
    pub(super) placed: Option<Range<u64>>,
    /// Whether it is a surface's texture that is not acquired.
    pub(super) withheld: bool,
}

#[derive(Default)]
pub(super) struct Registry {
    pub(super) clock: Clock,
    pub(super) objects: HashMap<Serial, Object>,
    ids: HashMap<Id, Serial>,
    addresses: BTreeMap<u64, BufferId>,
    last_serial: Serial,
    pub(super) ended: HashMap<CommandsId, Ended>,
    /// Writes to readback buffers that no barrier has made visible to the host.
    pub(super) unpublished: Vec<(Serial, Range<u64>)>,
    /// How often the slot table has been set.
    pub(super) slot_tables: u64,
    /// Whether something was leaked on purpose, so that the inner device may not be dropped.
    pub(super) leaked: bool,
}

/// How messages name an object.
pub(super) fn name(what: &str, label: &str) -> String {
    let label: String = label.chars().take(80).collect();
    if label.is_empty() { format!("an unnamed {what}") } else { format!("{what} {label:?}") }
}

impl Registry {
    pub(super) fn next_serial(&mut self) -> Serial {
        self.last_serial += 1;
        self.last_serial
    }

    pub(super) fn insert(&mut self, id: Id, name: String, kind: Kind, parent: Option<Serial>) -> &mut Object {
        let subresources = |count, state| {
            vec![Subresource { state, written: TimelineValues::default(), used: TimelineValues::default() }; count]
        };
        let mut status = Status::default();
        match (&kind, id) {
            (&Kind::Buffer { memory, address, .. }, Id::Buffer(buffer)) => {
                self.addresses.insert(address, buffer);
                let state = if parent.is_some() { State::Undefined } else { State::Read };
                status.subresources = subresources(usize::from(memory == Memory::Device), state);
            }
            (Kind::Texture(texture), _) => {
                status.subresources =
                    subresources((texture.desc.mips * texture.desc.layers) as usize, State::Undefined);
            }
            (&Kind::QuerySet(_, count), _) => status.ready = vec![false; count as usize],
            _ => {}
        }
        let serial = self.next_serial();
        if let Some(parent) = parent.and_then(|parent| self.objects.get_mut(&parent)) {
            parent.children.push(serial);
        }
        self.ids.insert(id, serial);
        let (name, used) = (name.into(), TimelineValues::default());
        let object = Object { name, kind, status, used, parent, children: Vec::new(), placed: None, withheld: false };
        self.objects.entry(serial).or_insert(object)
    }

    pub(super) fn get(&self, id: Id) -> Check<(Serial, &Object)> {
        let found = self.ids.get(&id).map(|serial| (*serial, &self.objects[serial]));
        found.ok_or_else(|| format!("{id:?} was destroyed, or is from another device"))
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut Object> {
        self.objects.get_mut(self.ids.get(&id)?)
    }

    pub(super) fn texture(&self, id: TextureId) -> Check<(Serial, &str, &Texture)> {
        match self.get(Id::Texture(id))? {
            (serial, Object { name, kind: Kind::Texture(texture), .. }) => Ok((serial, name, texture)),
            _ => Err(format!("{id:?} is no texture")),
        }
    }

    /// Checks that a range lies in a buffer, and gives the buffer's memory.
    pub(super) fn range(&self, range: BufferRange) -> Check<(Serial, &str, Memory)> {
        let (serial, Object { name, kind: Kind::Buffer { size, memory, .. }, .. }) =
            self.get(Id::Buffer(range.buffer))?
        else {
            return Err(format!("{:?} is no buffer", range.buffer));
        };
        ensure!(range.size > 0, "the range of {name} is empty");
        ensure!(
            range.offset.checked_add(range.size).is_some_and(|end| end <= *size),
            "{} bytes at {} pass the end of {name} ({size} bytes)",
            range.size,
            range.offset
        );
        Ok((serial, name, *memory))
    }

    /// The byte at a GPU address, if it is in a buffer that shares its memory with no other.
    pub(super) fn byte_at(&self, address: u64) -> Option<BufferRange> {
        let (start, &buffer) = self.addresses.range(..=address).next_back()?;
        let byte = BufferRange::new(buffer, address - start, 1);
        let (_, object) = self.get(Id::Buffer(buffer)).ok()?;
        matches!(object.kind, Kind::Buffer { size, .. } if byte.offset < size && object.placed.is_none())
            .then_some(byte)
    }

    /// Forgets an object, and checks that it could be destroyed.
    pub(super) fn remove(&mut self, id: Id) -> Check {
        let (serial, _) = self.get(id)?;
        self.ids.remove(&id);
        let Some(object) = self.objects.remove(&serial) else { return Ok(()) };
        if let Some(parent) = object.parent.and_then(|parent| self.objects.get_mut(&parent)) {
            parent.children.retain(|&child| child != serial);
        }
        if let Kind::Buffer { address, .. } = object.kind {
            self.addresses.remove(&address);
            self.unpublished.retain(|(buffer, _)| *buffer != serial);
        }
        let check = match object.children.first() {
            Some(child) => Err(format!("{} is still needed by {}", object.name, self.objects[child].name)),
            None => self.clock.is_done(&object.name, object.used),
        };
        self.leaked |= check.is_err();
        check
    }
}
