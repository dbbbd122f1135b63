//! The one format in which commands are kept: each is its [`Call`] and then its fields, in whole 64-bit words.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, ptr, slice};

use super::{Call, Command};
use crate::extension::{Boxes, Build, Geometry, GroupSlot, IndirectMeshDraws, ShaderTable, StructureId, Triangles};
use crate::*;

/// A word may hold padding or part of a pointer.
type Word = MaybeUninit<u64>;

/// The commands of one list, packed end to end: a software command buffer.
///
/// Once it has grown to fit them, recording them again allocates nothing, but for builds of acceleration structures.
#[derive(Clone, Default)]
pub struct Recording {
    desc: ListDesc,
    len: usize,
    words: Vec<Word>,
    /// What the builds among the words point to. Clones share it, and it is never changed.
    triangles: Vec<Arc<[Triangles]>>,
    boxes: Vec<Arc<[Boxes]>>,
}

impl Recording {
    /// Forgets the commands, and keeps their memory.
    pub fn begin(&mut self, desc: &ListDesc) {
        (self.desc, self.len) = (*desc, 0);
        self.words.clear();
        self.triangles.clear();
        self.boxes.clear();
    }

    /// Adds a command.
    #[inline(always)]
    pub fn push(&mut self, command: Command<'_>) {
        command.store(self);
        self.len += 1;
    }

    /// What the list was begun with.
    pub fn desc(&self) -> ListDesc {
        self.desc
    }

    /// The commands, in order.
    pub fn commands(&self) -> impl ExactSizeIterator<Item = Command<'_>> {
        let mut words = &self.words[..];
        // SAFETY: the words are `len` commands as `push` stored them.
        (0..self.len).map(move |_| unsafe { Command::load(&mut words) })
    }

    /// The barriers among them.
    pub fn barriers(&self) -> impl Iterator<Item = Barrier<'_>> {
        self.commands().filter_map(|command| match command {
            Command::Barrier { barrier } => Some(barrier),
            _ => None,
        })
    }

    /// The bytes that the commands take.
    pub fn size(&self) -> usize {
        size_of_val(&self.words[..])
    }

    #[inline(always)]
    fn append<T: Copy>(&mut self, items: &[T]) {
        const { assert!(align_of::<T>() <= align_of::<Word>()) };
        let (start, count) = (self.words.len(), size_of_val(items).div_ceil(size_of::<Word>()));
        self.words.reserve(count);
        // SAFETY: there is room, it is aligned for `T`, and a word needs no value.
        unsafe {
            ptr::copy_nonoverlapping(items.as_ptr(), self.words.as_mut_ptr().add(start).cast(), items.len());
            self.words.set_len(start + count);
        }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.commands()).finish()
    }
}

/// # Safety
///
/// `words` starts with `len` items that [`Recording::append`] put there.
#[inline(always)]
unsafe fn take<'a, T>(words: &mut &'a [Word], len: usize) -> &'a [T] {
    let taken;
    (taken, *words) = words.split_at((len * size_of::<T>()).div_ceil(size_of::<Word>()));
    // SAFETY: the caller's promise.
    unsafe { slice::from_raw_parts(taken.as_ptr().cast(), len) }
}

/// A field of a command.
pub(super) trait Field<'a>: Sized {
    fn store(&self, recording: &mut Recording);

    /// # Safety
    ///
    /// `words` starts with what `store` of this type added to a recording that lives through `'a`.
    unsafe fn load(words: &mut &'a [Word]) -> Self;
}

/// Fields that borrow nothing, and slices of such items after their length.
macro_rules! plain_fields {
    ($($value:ty),*; $($item:ty),*) => {
        $(impl<'a> Field<'a> for $value {
            #[inline(always)]
            fn store(&self, recording: &mut Recording) {
                recording.append(slice::from_ref(self));
            }

            #[inline(always)]
            unsafe fn load(words: &mut &'a [Word]) -> Self {
                // SAFETY: `store` appended one.
                unsafe { take(words, 1)[0] }
            }
        })*
        $(impl<'a> Field<'a> for &'a [$item] {
            #[inline(always)]
            fn store(&self, recording: &mut Recording) {
                self.len().store(recording);
                recording.append(self);
            }

            #[inline(always)]
            unsafe fn load(words: &mut &'a [Word]) -> Self {
                // SAFETY: `store` appended the length and then that many.
                unsafe {
                    let len = usize::load(words);
                    take(words, len)
                }
            }
        })*
    };
}

plain_fields! {
    Call, u8, u32, u64, usize, [u32; 2], [u32; 3], [f32; 4], BufferId, PipelineId, QuerySetId, StructureId, BufferRange,
    BufferTextureCopy, TextureRegion, Viewport, Rect, IndexFormat, Draw, DrawIndexed, IndirectDraws, IndirectMeshDraws,
    GroupSlot, BindGroupId, ShaderTable, Statistics;
    u8, u32, BufferRange, BufferTransition, TextureTransition, ColorAttachment, Viewport, Rect, StructureId, DrawRange
}

/// Descriptions that are kept with their slices emptied, and then each slice.
macro_rules! borrowing_fields {
    ($($name:ident { $($slice:ident),* })*) => {$(
        impl<'a> Field<'a> for $name<'a> {
            #[inline]
            fn store(&self, recording: &mut Recording) {
                recording.append(&[$name { $($slice: &[],)* ..*self }]);
                $(self.$slice.store(recording);)*
            }

            #[inline]
            unsafe fn load(words: &mut &'a [Word]) -> Self {
                // SAFETY: `store` appended these, in this order.
                unsafe {
                    let emptied: Self = take(words, 1)[0];
                    $name { $($slice: Field::load(words),)* ..emptied }
                }
            }
        }
    )*};
}

borrowing_fields! {
    Barrier { buffers, textures }
    RenderPassDesc { colors }
    MultiDraw { ranges }
}

impl<'a> Field<'a> for Range<u32> {
    fn store(&self, recording: &mut Recording) {
        [self.start, self.end].store(recording);
    }

    unsafe fn load(words: &mut &'a [Word]) -> Self {
        // SAFETY: `store` appended the pair.
        let [start, end] = unsafe { <[u32; 2]>::load(words) };
        start..end
    }
}

impl<'a> Field<'a> for &'a str {
    fn store(&self, recording: &mut Recording) {
        self.as_bytes().store(recording);
    }

    unsafe fn load(words: &mut &'a [Word]) -> Self {
        // SAFETY: `store` appended the bytes of a `str`.
        unsafe { str::from_utf8_unchecked(Field::load(words)) }
    }
}

/// Copies `lists` to a place that does not move while `kept` holds it.
fn keep<T: Copy>(kept: &mut Vec<Arc<[T]>>, lists: &[T]) -> *const [T] {
    let copy = Arc::from(lists);
    let place = Arc::as_ptr(&copy);
    kept.push(copy);
    place
}

impl<'a> Field<'a> for &'a [Build<'a>] {
    fn store(&self, recording: &mut Recording) {
        const { assert!(size_of::<Build<'_>>().is_multiple_of(size_of::<Word>())) };
        self.len().store(recording);
        for build in *self {
            // SAFETY: the recording holds its copies for as long as it holds the build.
            let geometry = unsafe {
                match build.geometry {
                    Geometry::Triangles(lists) => Geometry::Triangles(&*keep(&mut recording.triangles, lists)),
                    Geometry::Boxes(lists) => Geometry::Boxes(&*keep(&mut recording.boxes, lists)),
                    instances @ Geometry::Instances(..) => instances,
                }
            };
            recording.append(&[Build { geometry, ..*build }]);
        }
    }

    unsafe fn load(words: &mut &'a [Word]) -> Self {
        // SAFETY: `store` appended the length and then that many, with no gaps since each fills its words.
        unsafe {
            let len = usize::load(words);
            take(words, len)
        }
    }
}
