//! Handles: an index into one table, and the generation of that slot.
//!
//! A slot's tag is the live handle's bits together with its kind. So one comparison, with no lock, refuses a handle that
//! is null, released, of another kind or made up.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

use halcyte::PlainTexture;

use super::{Failure, Plain, Result};
use crate::lock;
use crate::status::Code;

/// The most handles that can be live at once. The table takes memory only as far as it has been used.
const CAPACITY: usize = 1 << 20;
const KIND_SHIFT: u32 = 24;

/// What a handle stands for.
pub trait Object: Sized + 'static {
    /// Its place in [`KINDS`], from 1.
    const KIND: u8;
}

macro_rules! objects {
    ($($kind:literal => $module:ident::$name:ident,)+) => {
        pub const KINDS: &[&str] = &[$(stringify!($name)),+];
        $(impl Object for crate::$module::$name {
            const KIND: u8 = $kind;
        })+
    };
}

objects! {
    1 => device::Device,
    2 => buffer::Buffer,
    3 => texture::Texture,
    4 => sampler::Sampler,
    5 => shader::Shader,
    6 => pipeline::ComputePipeline,
    7 => pipeline::RenderPipeline,
    8 => encoder::Encoder,
    9 => pass::Pass,
    10 => draw::IndirectDraws,
    11 => readback::Readback,
    12 => submit::Recording,
    13 => surface::Surface,
}

#[repr(align(32))]
struct Slot {
    /// Zero while it is free.
    tag: AtomicU64,
    object: AtomicPtr<()>,
    /// For a texture, what spares a draw the look at the object.
    plain: UnsafeCell<PlainTexture>,
}

// SAFETY: `plain` is written only while the slot is free, and read only once the tag says that it is not.
unsafe impl Sync for Slot {}

static TABLE: [Slot; CAPACITY] = [const {
    Slot { tag: AtomicU64::new(0), object: AtomicPtr::new(ptr::null_mut()), plain: UnsafeCell::new(PlainTexture::NONE) }
}; CAPACITY];

struct Allocator {
    /// The next handle of each slot that has been freed.
    free: Vec<[u32; 2]>,
    used: usize,
    live: usize,
}

static ALLOCATOR: Mutex<Allocator> = Mutex::new(Allocator { free: Vec::new(), used: 0, live: 0 });

pub fn live_handles() -> usize {
    lock(&ALLOCATOR).live
}

/// It has the size and the alignment of a texture or a sampler in a shader's struct.
#[repr(C)]
pub struct Handle<T> {
    /// The index, and then the generation, which is never 0.
    id: [u32; 2],
    object: PhantomData<fn() -> T>,
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

// SAFETY: it is numbers.
unsafe impl<T> Plain for Handle<T> {}

impl<T: Object> Handle<T> {
    /// Its bits lie above those of any index in the table.
    const KIND: u64 = (T::KIND as u64) << KIND_SHIFT;

    pub fn new(object: T) -> Result<Self> {
        Self::with_plain(object, PlainTexture::NONE)
    }

    /// `plain` is that of a view that the object keeps.
    pub fn with_plain(object: T, plain: PlainTexture) -> Result<Self> {
        let mut allocator = lock(&ALLOCATOR);
        let id = match allocator.free.pop() {
            Some(id) => id,
            None if allocator.used < CAPACITY => {
                allocator.used += 1;
                [allocator.used as u32 - 1, 1]
            }
            None => return Err(Failure::new(Code::Limit, format!("{CAPACITY} handles are live, which is the limit"))),
        };
        allocator.live += 1;
        let (handle, slot) = (Self { id, object: PhantomData }, &TABLE[id[0] as usize]);
        slot.object.store(Box::into_raw(Box::new(object)).cast(), Ordering::Relaxed);
        // SAFETY: the slot is free, and the lock is held.
        unsafe { slot.plain.get().write(plain) };
        slot.tag.store(handle.bits() ^ Self::KIND, Ordering::Release);
        Ok(handle)
    }

    #[inline(always)]
    pub fn from_bytes(bytes: [u8; 8]) -> Self {
        // SAFETY: any bits are a handle.
        unsafe { std::mem::transmute::<[u8; 8], Self>(bytes) }
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        u64::from(self.id[0]) | u64::from(self.id[1]) << 32
    }

    pub fn is_null(self) -> bool {
        self.bits() == 0
    }

    #[inline(always)]
    fn slot(self) -> Option<&'static Slot> {
        TABLE.get(self.id[0] as usize).filter(|slot| slot.tag.load(Ordering::Acquire) ^ self.bits() == Self::KIND)
    }

    #[inline(always)]
    fn pointer(self) -> Option<NonNull<T>> {
        // SAFETY: a slot that has had a tag has had an object.
        self.slot().map(|slot| unsafe { NonNull::new_unchecked(slot.object.load(Ordering::Relaxed).cast()) })
    }

    /// What [`with_plain`](Self::with_plain) was given, for the rest of this call.
    #[inline(always)]
    pub fn plain<'a>(self) -> Option<&'a PlainTexture> {
        // SAFETY: as in `find`.
        self.slot().map(|slot| unsafe { &*slot.plain.get() })
    }

    pub fn is_live(self) -> bool {
        self.pointer().is_some()
    }

    /// The object, for the rest of this call.
    #[inline(always)]
    pub fn find<'a>(self) -> Option<&'a T>
    where
        T: Sync,
    {
        // SAFETY: the tag says that it is a live `T`. C does not release a handle while another thread is using it.
        self.pointer().map(|object| unsafe { object.as_ref() })
    }

    #[inline(always)]
    pub fn get<'a>(self) -> Result<&'a T>
    where
        T: Sync,
    {
        self.find().ok_or_else(|| self.refusal())
    }

    pub fn optional<'a>(self) -> Result<Option<&'a T>>
    where
        T: Sync,
    {
        if self.is_null() { Ok(None) } else { self.get().map(Some) }
    }

    /// An encoder, a pass or a surface, for the rest of this call, which asks for it only once.
    #[inline(always)]
    pub fn find_mut<'a>(self) -> Option<&'a mut T> {
        // SAFETY: as in `find`, and C uses these on one thread at a time.
        self.pointer().map(|mut object| unsafe { object.as_mut() })
    }

    #[inline(always)]
    pub fn get_mut<'a>(self) -> Result<&'a mut T> {
        self.find_mut().ok_or_else(|| self.refusal())
    }

    /// Says why it is not live.
    #[inline(always)]
    pub fn refusal(self) -> Failure {
        refuse(self.bits(), T::KIND)
    }

    /// Ends the handle, and gives its object, if it is live.
    pub fn try_take(self) -> Option<Box<T>> {
        let mut allocator = lock(&ALLOCATOR);
        let (object, [index, generation]) = (self.pointer()?, self.id);
        TABLE[index as usize].tag.store(0, Ordering::Relaxed);
        allocator.live -= 1;
        // A slot whose generations have run out is not used again.
        allocator.free.extend(generation.checked_add(1).map(|next| [index, next]));
        // SAFETY: `new` boxed it, and the lock has let only this call see its tag.
        Some(unsafe { Box::from_raw(object.as_ptr()) })
    }

    pub fn take(self) -> Result<Box<T>> {
        self.try_take().ok_or_else(|| self.refusal())
    }

    /// As with `free`, null is no error.
    pub fn release(self) -> Result {
        if self.is_null() { Ok(()) } else { self.take().map(drop) }
    }
}

/// The name of the kind of the live handle that has these bits, if any does.
pub fn kind_of(bits: u64) -> Option<&'static str> {
    let tag = TABLE.get(bits as u32 as usize)?.tag.load(Ordering::Relaxed);
    let kind = KINDS.get(usize::from((tag >> KIND_SHIFT) as u8).checked_sub(1)?)?;
    (tag & !(0xff << KIND_SHIFT) == bits).then_some(kind)
}

#[cold]
#[inline(never)]
fn refuse(bits: u64, kind: u8) -> Failure {
    let problem = match kind_of(bits) {
        Some(found) => format!("is a Halcyte{found}"),
        None if bits == 0 => "is null".into(),
        None => "was released, or was never a handle".into(),
    };
    Failure::new(Code::InvalidHandle, format!("the Halcyte{} {problem}", KINDS[usize::from(kind) - 1]))
}
