//! Commands kept for later, in memory that is reused.

use std::sync::Arc;

use halcyte_hal::extension::{Build, Geometry, StructureId, Triangles};
use halcyte_hal::*;

use crate::Command;

/// The commands of one list. Once it has grown to fit them, recording them again allocates nothing, but
/// for builds of bottom-level acceleration structures.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    desc: ListDesc,
    /// Each command with its slices taken out, and how long they were. They lie in the vectors below, in order.
    commands: Vec<(Command<'static>, [usize; 2])>,
    bytes: Vec<u8>,
    text: String,
    ranges: Vec<BufferRange>,
    buffers: Vec<BufferTransition>,
    textures: Vec<TextureTransition>,
    colors: Vec<ColorAttachment>,
    structures: Vec<StructureId>,
    /// These borrow from `triangles`, which clones share and which is never changed.
    builds: Vec<Build<'static>>,
    triangles: Vec<Arc<[Triangles]>>,
}

/// Where the slices of a command go to, or come from.
trait Slices<'to> {
    fn bytes(&mut self, bytes: &[u8]) -> &'to [u8];
    fn text(&mut self, text: &str) -> &'to str;
    fn ranges(&mut self, ranges: &[BufferRange]) -> &'to [BufferRange];
    fn barrier(&mut self, barrier: &Barrier<'_>) -> (&'to [BufferTransition], &'to [TextureTransition]);
    fn colors(&mut self, colors: &[ColorAttachment]) -> &'to [ColorAttachment];
    fn structures(&mut self, structures: &[StructureId]) -> &'to [StructureId];
    fn builds(&mut self, builds: &[Build<'_>]) -> &'to [Build<'to>];
}

/// The same command with other slices.
fn exchange<'to>(command: Command<'_>, slices: &mut impl Slices<'to>) -> Command<'to> {
    use Command as C;
    match command {
        C::Barrier { barrier } => {
            let (buffers, textures) = slices.barrier(&barrier);
            C::Barrier { barrier: Barrier::new(barrier.before, barrier.after).buffers(buffers).textures(textures) }
        }
        C::BeginRenderPass { desc } => C::BeginRenderPass {
            desc: RenderPassDesc::new(desc.size, slices.colors(desc.colors))
                .depth(desc.depth)
                .occlusion(desc.occlusion)
                .resumes(desc.resumes)
                .suspends(desc.suspends),
        },
        C::ZeroBuffers { ranges } => C::ZeroBuffers { ranges: slices.ranges(ranges) },
        C::PushDebugGroup { label } => C::PushDebugGroup { label: slices.text(label) },
        C::Dispatch { pipeline, args, groups } => C::Dispatch { pipeline, args: slices.bytes(args), groups },
        C::DispatchIndirect { pipeline, args, buffer, offset } => {
            C::DispatchIndirect { pipeline, args: slices.bytes(args), buffer, offset }
        }
        C::Draw { pipeline, args, draw } => C::Draw { pipeline, args: slices.bytes(args), draw },
        C::DrawIndexed { pipeline, args, draw } => C::DrawIndexed { pipeline, args: slices.bytes(args), draw },
        C::DrawIndirect { pipeline, args, draws } => C::DrawIndirect { pipeline, args: slices.bytes(args), draws },
        C::DrawMesh { pipeline, args, groups } => C::DrawMesh { pipeline, args: slices.bytes(args), groups },
        C::DrawMeshIndirect { pipeline, args, draws } => {
            C::DrawMeshIndirect { pipeline, args: slices.bytes(args), draws }
        }
        C::BuildStructures { builds } => C::BuildStructures { builds: slices.builds(builds) },
        C::WriteCompactedSizes { structures, buffer, offset } => {
            C::WriteCompactedSizes { structures: slices.structures(structures), buffer, offset }
        }
        C::CompactStructure { source, target } => C::CompactStructure { source, target },
        C::CopyBuffer { source, target, target_offset } => C::CopyBuffer { source, target, target_offset },
        C::CopyBufferToTexture { copy } => C::CopyBufferToTexture { copy },
        C::CopyTextureToBuffer { copy } => C::CopyTextureToBuffer { copy },
        C::CopyTexture { source, target } => C::CopyTexture { source, target },
        C::EndRenderPass {} => C::EndRenderPass {},
        C::SetViewport { viewport } => C::SetViewport { viewport },
        C::SetScissor { scissor } => C::SetScissor { scissor },
        C::SetStencilReference { reference } => C::SetStencilReference { reference },
        C::SetBlendConstant { color } => C::SetBlendConstant { color },
        C::SetIndexBuffer { range, format } => C::SetIndexBuffer { range, format },
        C::ResetQueries { set, queries } => C::ResetQueries { set, queries },
        C::WriteTimestamp { set, query } => C::WriteTimestamp { set, query },
        C::BeginOcclusionQuery { set, query } => C::BeginOcclusionQuery { set, query },
        C::EndOcclusionQuery { set, query } => C::EndOcclusionQuery { set, query },
        C::ResolveQueries { set, queries, buffer, offset } => C::ResolveQueries { set, queries, buffer, offset },
        C::PopDebugGroup {} => C::PopDebugGroup {},
    }
}

struct Writer<'a> {
    recording: &'a mut Recording,
    lengths: [usize; 2],
}

fn store<T: Copy>(store: &mut Vec<T>, items: &[T], length: &mut usize) -> &'static [T] {
    store.extend_from_slice(items);
    *length = items.len();
    &[]
}

impl Slices<'static> for Writer<'_> {
    fn bytes(&mut self, bytes: &[u8]) -> &'static [u8] {
        store(&mut self.recording.bytes, bytes, &mut self.lengths[0])
    }

    fn text(&mut self, text: &str) -> &'static str {
        self.recording.text.push_str(text);
        self.lengths[0] = text.len();
        ""
    }

    fn ranges(&mut self, ranges: &[BufferRange]) -> &'static [BufferRange] {
        store(&mut self.recording.ranges, ranges, &mut self.lengths[0])
    }

    fn barrier(&mut self, barrier: &Barrier<'_>) -> (&'static [BufferTransition], &'static [TextureTransition]) {
        (
            store(&mut self.recording.buffers, barrier.buffers, &mut self.lengths[0]),
            store(&mut self.recording.textures, barrier.textures, &mut self.lengths[1]),
        )
    }

    fn colors(&mut self, colors: &[ColorAttachment]) -> &'static [ColorAttachment] {
        store(&mut self.recording.colors, colors, &mut self.lengths[0])
    }

    fn structures(&mut self, structures: &[StructureId]) -> &'static [StructureId] {
        store(&mut self.recording.structures, structures, &mut self.lengths[0])
    }

    fn builds(&mut self, builds: &[Build<'_>]) -> &'static [Build<'static>] {
        for build in builds {
            let geometry = match build.geometry {
                Geometry::Triangles(lists) => {
                    let kept = Arc::<[Triangles]>::from(lists);
                    // SAFETY: the recording keeps the slice as long as the build, and lends the build only for as long
                    // as it is itself borrowed.
                    let lists = unsafe { &*Arc::as_ptr(&kept) };
                    self.recording.triangles.push(kept);
                    Geometry::Triangles(lists)
                }
                Geometry::Instances(buffer, offset, count) => Geometry::Instances(buffer, offset, count),
                _ => continue,
            };
            self.recording
                .builds
                .push(Build::new(build.target, geometry, build.flags, build.scratch).refit(build.refit));
            self.lengths[0] += 1;
        }
        &[]
    }
}

struct Reader<'a> {
    lengths: [usize; 2],
    bytes: &'a [u8],
    text: &'a str,
    ranges: &'a [BufferRange],
    buffers: &'a [BufferTransition],
    textures: &'a [TextureTransition],
    colors: &'a [ColorAttachment],
    structures: &'a [StructureId],
    builds: &'a [Build<'a>],
}

fn take<'a, T>(rest: &mut &'a [T], length: usize) -> &'a [T] {
    rest.split_off(..length).unwrap_or_default()
}

impl<'a> Slices<'a> for Reader<'a> {
    fn bytes(&mut self, _: &[u8]) -> &'a [u8] {
        take(&mut self.bytes, self.lengths[0])
    }

    fn text(&mut self, _: &str) -> &'a str {
        let text;
        (text, self.text) = self.text.split_at(self.lengths[0]);
        text
    }

    fn ranges(&mut self, _: &[BufferRange]) -> &'a [BufferRange] {
        take(&mut self.ranges, self.lengths[0])
    }

    fn barrier(&mut self, _: &Barrier<'_>) -> (&'a [BufferTransition], &'a [TextureTransition]) {
        (take(&mut self.buffers, self.lengths[0]), take(&mut self.textures, self.lengths[1]))
    }

    fn colors(&mut self, _: &[ColorAttachment]) -> &'a [ColorAttachment] {
        take(&mut self.colors, self.lengths[0])
    }

    fn structures(&mut self, _: &[StructureId]) -> &'a [StructureId] {
        take(&mut self.structures, self.lengths[0])
    }

    fn builds(&mut self, _: &[Build<'_>]) -> &'a [Build<'a>] {
        take(&mut self.builds, self.lengths[0])
    }
}

impl Recording {
    /// Forgets the commands, and keeps their memory.
    pub fn begin(&mut self, desc: &ListDesc) {
        self.desc = *desc;
        self.commands.clear();
        self.bytes.clear();
        self.text.clear();
        self.ranges.clear();
        self.buffers.clear();
        self.textures.clear();
        self.colors.clear();
        self.structures.clear();
        self.builds.clear();
        self.triangles.clear();
    }

    /// Adds a command.
    pub fn push(&mut self, command: Command<'_>) {
        let mut writer = Writer { recording: self, lengths: [0; 2] };
        let entry = (exchange(command, &mut writer), writer.lengths);
        self.commands.push(entry);
    }

    /// What the list was begun with.
    pub fn desc(&self) -> ListDesc {
        self.desc
    }

    /// The commands, in order.
    pub fn commands(&self) -> impl ExactSizeIterator<Item = Command<'_>> {
        let Self { bytes, text, ranges, buffers, textures, colors, structures, builds, .. } = self;
        let mut reader = Reader { lengths: [0; 2], bytes, text, ranges, buffers, textures, colors, structures, builds };
        self.commands.iter().map(move |(command, lengths)| {
            reader.lengths = *lengths;
            exchange(command.clone(), &mut reader)
        })
    }

    /// The barriers among them.
    pub fn barriers(&self) -> impl Iterator<Item = Barrier<'_>> {
        self.commands().filter_map(|command| match command {
            Command::Barrier { barrier } => Some(barrier),
            _ => None,
        })
    }
}

/// A list that only keeps its commands, for a backend that runs them when they are submitted.
pub(crate) struct Deferred {
    recording: Recording,
    keep: fn(&Command<'_>) -> bool,
}

impl Deferred {
    /// A list that keeps the commands for which `keep` holds.
    pub(crate) fn list(keep: fn(&Command<'_>) -> bool) -> Box<dyn CommandList> {
        crate::Recorder::into_list(Self { recording: Recording::default(), keep })
    }

    /// # Safety
    ///
    /// The id is from such a list, which is neither begun again nor dropped while the reference is in use.
    pub(crate) unsafe fn recording<'a>(id: CommandsId) -> &'a Recording {
        // SAFETY: `end` exposed this address, and the list is boxed, so it has not moved.
        unsafe { &*std::ptr::with_exposed_provenance(id.0 as usize) }
    }
}

// SAFETY: it touches no memory but its own.
unsafe impl crate::Recorder for Deferred {
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
        self.recording.begin(desc);
        Ok(())
    }

    #[inline]
    unsafe fn record(&mut self, command: Command<'_>) {
        if (self.keep)(&command) {
            self.recording.push(command);
        }
    }

    unsafe fn end(&mut self) -> Result<CommandsId> {
        Ok(CommandsId(std::ptr::from_ref(&self.recording).expose_provenance() as u64))
    }
}
