//! Commands as values, so that a layer or a backend handles all of them in one method.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::recording::Field;
use super::{Call, Recording};
use crate::extension::*;
use crate::*;

/// The command-recording half of a layer or a backend: a [`CommandList`] whose commands arrive as [`Command`]s.
///
/// A layer matches those that it cares about, and gives the rest to [`Command::record`].
/// The list always takes [`BindingCommands`], [`MeshCommands`], [`RayCommands`] and [`TraceCommands`]: it is the
/// device that says whether they may be used.
///
/// # Safety
///
/// As for [`CommandList`], whose contract the caller upholds in every method.
#[allow(clippy::missing_safety_doc, reason = "one contract, stated above, covers every method")]
pub unsafe trait Recorder: Send + Sized + 'static {
    /// See [`CommandList::begin`].
    unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()>;

    /// Takes one command.
    unsafe fn record(&mut self, command: Command<'_>);

    /// See [`CommandList::end`].
    unsafe fn end(&mut self) -> Result<CommandsId>;

    /// Offers extensions of the recorder's own.
    fn extensions<'a>(&'a mut self, _request: &mut RequestMut<'a>) {}

    /// Makes it a list.
    fn into_list(self) -> Box<dyn CommandList> {
        Box::new(RecorderList(self))
    }
}

/// A [`Recorder`] as a [`CommandList`].
#[derive(Debug)]
pub struct RecorderList<R>(pub R);

fn core<T: ?Sized>(list: &mut T) -> Option<&mut T> {
    Some(list)
}

fn extension<'a, T: ?Sized + 'static>(list: &'a mut (dyn CommandList + 'static)) -> Option<&'a mut T> {
    list.extension()
}

/// For each trait: how to reach it on a list, and then each variant and the method that it stands for. `[*]` marks an
/// argument that the method takes by reference.
macro_rules! commands {
    ($(
        impl $interface:ident via $via:path { $($extra:item)* } {
            $($variant:ident $method:ident($($([$deref:tt])? $arg:ident: $field:ty),*);)*
        }
    )*) => {
        /// One call of a method of [`CommandList`] or of its extensions, with its arguments.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "the fields are the method's arguments")]
        pub enum Command<'a> {$($(
            #[doc = concat!("See [`", stringify!($interface), "::", stringify!($method), "`].")]
            $variant { $($arg: $field),* },
        )*)*}

        impl<'a> Command<'a> {
            /// The method that it stands for.
            pub fn call(&self) -> Call {
                match self { $($(Self::$variant { .. } => Call::$variant,)*)* }
            }

            /// Calls that method on a list.
            ///
            /// # Safety
            ///
            /// That method's contract. A list that lacks its extension is left as it was.
            #[inline]
            pub unsafe fn record(self, list: &mut (dyn CommandList + 'static)) {
                match self {$($(
                    Self::$variant { $($arg),* } => if let Some(list) = $via(list) {
                        // SAFETY: the caller upholds the method's contract.
                        unsafe { $interface::$method(list, $(lend!($($deref)? $arg)),*) }
                    }
                )*)*}
            }

            /// Inlined, so that a caller that knows the variant pays for no match.
            #[inline(always)]
            pub(super) fn store(self, recording: &mut Recording) {
                match self {$($(
                    Self::$variant { $($arg),* } => {
                        Call::$variant.store(recording);
                        $($arg.store(recording);)*
                    }
                )*)*}
            }

            /// # Safety
            ///
            /// `words` starts with what `store` added to a recording that lives through `'a`.
            #[inline]
            pub(super) unsafe fn load(words: &mut &'a [MaybeUninit<u64>]) -> Self {
                // SAFETY: the fields are loaded as the types that they were stored as, in the same order.
                unsafe {
                    match Call::load(words) {
                        $($(Call::$variant => Self::$variant { $($arg: Field::load(words)),* },)*)*
                        call => unreachable!("{call:?} is not a command"),
                    }
                }
            }
        }

        $(
            // SAFETY: every call goes to the recorder, which makes the same promises.
            unsafe impl<R: Recorder> $interface for RecorderList<R> {
                $($extra)*
                $(
                    #[allow(clippy::extra_unused_lifetimes)]
                    unsafe fn $method<'a>(&mut self, $($arg: lent!($($deref)? $field)),*) {
                        // SAFETY: the contract is the same.
                        unsafe { self.0.record(Command::$variant { $($arg: $($deref)? $arg),* }) }
                    }
                )*
            }
        )*
    };
}

macro_rules! lend {
    (* $value:ident) => {
        &$value
    };
    ($value:ident) => {
        $value
    };
}

macro_rules! lent {
    (* $ty:ty) => {
        &$ty
    };
    ($ty:ty) => {
        $ty
    };
}

commands! {
    impl CommandList via core {
        unsafe fn begin(&mut self, desc: &ListDesc) -> Result<()> {
            // SAFETY: the contract is the same.
            unsafe { self.0.begin(desc) }
        }

        unsafe fn end(&mut self) -> Result<CommandsId> {
            // SAFETY: the contract is the same.
            unsafe { self.0.end() }
        }

        fn extensions<'a>(&'a mut self, request: &mut RequestMut<'a>) {
            if request.wants::<dyn BindingCommands>() {
                request.offer::<dyn BindingCommands>(self);
            } else if request.wants::<dyn MeshCommands>() {
                request.offer::<dyn MeshCommands>(self);
            } else if request.wants::<dyn RayCommands>() {
                request.offer::<dyn RayCommands>(self);
            } else if request.wants::<dyn TraceCommands>() {
                request.offer::<dyn TraceCommands>(self);
            } else {
                self.0.extensions(request);
            }
        }
    } {
        Barrier barrier([*] barrier: Barrier<'a>);
        CopyBuffer copy_buffer(source: BufferRange, target: BufferId, target_offset: u64);
        ZeroBuffers zero_buffers(ranges: &'a [BufferRange]);
        FillBuffer fill_buffer(range: BufferRange, word: u32);
        CopyBufferToTexture copy_buffer_to_texture([*] copy: BufferTextureCopy);
        CopyTextureToBuffer copy_texture_to_buffer([*] copy: BufferTextureCopy);
        CopyTexture copy_texture([*] source: TextureRegion, [*] target: TextureRegion);
        Dispatch dispatch(pipeline: PipelineId, args: &'a [u8], groups: [u32; 3]);
        DispatchIndirect dispatch_indirect(pipeline: PipelineId, args: &'a [u8], buffer: BufferId, offset: u64);
        BeginRenderPass begin_render_pass([*] desc: RenderPassDesc<'a>);
        EndRenderPass end_render_pass();
        SetViewport set_viewport([*] viewport: Viewport);
        SetScissor set_scissor(scissor: Rect);
        SetViewports set_viewports(viewports: &'a [Viewport]);
        SetScissors set_scissors(scissors: &'a [Rect]);
        SetStencilReference set_stencil_reference(reference: u8);
        SetBlendConstant set_blend_constant(color: [f32; 4]);
        SetIndexBuffer set_index_buffer(range: BufferRange, format: IndexFormat);
        Draw draw(pipeline: PipelineId, args: &'a [u8], draw: Draw);
        DrawIndexed draw_indexed(pipeline: PipelineId, args: &'a [u8], draw: DrawIndexed);
        MultiDraw multi_draw(pipeline: PipelineId, args: &'a [u8], [*] draws: MultiDraw<'a>);
        DrawIndirect draw_indirect(pipeline: PipelineId, args: &'a [u8], [*] draws: IndirectDraws);
        ResetQueries reset_queries(set: QuerySetId, queries: Range<u32>);
        WriteTimestamp write_timestamp(set: QuerySetId, query: u32);
        BeginOcclusionQuery begin_occlusion_query(set: QuerySetId, query: u32);
        EndOcclusionQuery end_occlusion_query(set: QuerySetId, query: u32);
        ResolveQueries resolve_queries(set: QuerySetId, queries: Range<u32>, buffer: BufferId, offset: u64);
        BeginStatisticsQuery begin_statistics_query(set: QuerySetId, query: u32);
        EndStatisticsQuery end_statistics_query(set: QuerySetId, query: u32);
        ResolveStatistics resolve_statistics(
            set: QuerySetId, counters: Statistics, queries: Range<u32>, buffer: BufferId, offset: u64
        );
        PushDebugGroup push_debug_group(label: &'a str);
        PopDebugGroup pop_debug_group();
    }

    impl BindingCommands via extension::<dyn BindingCommands> {} {
        SetBindGroup set_bind_group(slot: GroupSlot, group: BindGroupId, offsets: &'a [u32]);
        SetVertexBuffer set_vertex_buffer(slot: u32, range: BufferRange, stride: u32);
    }
    impl MeshCommands via extension::<dyn MeshCommands> {} {
        DrawMesh draw_mesh(pipeline: PipelineId, args: &'a [u8], groups: [u32; 3]);
        DrawMeshIndirect draw_mesh_indirect(pipeline: PipelineId, args: &'a [u8], [*] draws: IndirectMeshDraws);
    }

    impl RayCommands via extension::<dyn RayCommands> {} {
        BuildStructures build_structures(builds: &'a [Build<'a>]);
        WriteCompactedSizes write_compacted_sizes(structures: &'a [StructureId], buffer: BufferId, offset: u64);
        CompactStructure compact_structure(source: StructureId, target: StructureId);
    }

    impl TraceCommands via extension::<dyn TraceCommands> {} {
        TraceRays trace_rays(pipeline: PipelineId, args: &'a [u8], [*] table: ShaderTable, size: [u32; 3]);
        TraceRaysIndirect trace_rays_indirect(
            pipeline: PipelineId, args: &'a [u8], [*] table: ShaderTable, buffer: BufferId, offset: u64
        );
    }
}
