//! The file system that Slang sees: the embedded module, and a library's files, decoded and recorded.

use std::cell::RefCell;
use std::ffi::c_char;
use std::ptr;
use std::sync::Arc;

use super::ffi::{self, Api, Ptr, Status, Unknown, Uuid};
use crate::source::{self, Sources};
use crate::worker::Caller;
use crate::{module, rewrite};

const NO_INTERFACE: Status = 0x8000_4002_u32.cast_signed();
const NOT_FOUND: Status = 0x8200_0005_u32.cast_signed();

/// `ISlangUnknown`, `ISlangCastable` and `ISlangFileSystem`.
const INTERFACES: [Uuid; 3] = [
    Uuid(0, 0, 0, [0xc0, 0, 0, 0, 0, 0, 0, 0x46]),
    Uuid(0x87ed_e0e1, 0x4852, 0x44b0, [0x8b, 0xf2, 0xcb, 0x31, 0x87, 0x4d, 0xe2, 0x39]),
    Uuid(0x003a_09fc, 0x3a4d, 0x4ba0, [0xad, 0x60, 0x1f, 0xd8, 0x63, 0xa9, 0x15, 0xab]),
];

#[repr(C)]
struct Methods {
    unknown: Unknown,
    cast_as: unsafe extern "system" fn(Ptr, *const Uuid) -> Ptr,
    load_file: unsafe extern "system" fn(Ptr, *const c_char, *mut Ptr) -> Status,
}

static METHODS: Methods = Methods { unknown: Unknown { query_interface, add_ref, release }, cast_as, load_file };

/// An `ISlangFileSystem`. Slang may keep it past the request, so it is counted: each of Slang's references is an `Arc`.
#[repr(C)]
pub(super) struct FileSystem {
    methods: &'static Methods,
    api: &'static Api,
    arguments: Vec<String>,
    caller: Arc<dyn Caller>,
    pub sources: RefCell<Sources>,
}

impl FileSystem {
    #[expect(clippy::arc_with_non_send_sync, reason = "Slang does not say on which thread it counts references")]
    pub fn new(api: &'static Api, sources: Sources, arguments: &[String], caller: Arc<dyn Caller>) -> Arc<Self> {
        Arc::new(Self { methods: &METHODS, api, arguments: arguments.into(), caller, sources: RefCell::new(sources) })
    }

    fn text(&self, path: &str) -> Option<Arc<str>> {
        if let Some((_, name)) = path.split_once(module::FOLDER) {
            return module::file(&name.get(1..)?.replace('\\', "/"), &self.arguments).map(Arc::from);
        }
        // A copy of the module, kept for an editor, may be of another version. Precompiled modules would hide edits.
        if module::MODULES.contains(&source::file_name(path)) || path.ends_with(".slang-module") {
            return None;
        }
        let mut sources = self.sources.borrow_mut();
        if path == sources.name {
            return Some(sources.main.clone());
        }
        sources.imports.entry(path.into()).or_insert_with(|| self.caller.read(path).map(Arc::from)).clone()
    }
}

unsafe extern "system" fn cast_as(this: Ptr, interface: *const Uuid) -> Ptr {
    // SAFETY: Slang passes a valid reference.
    if INTERFACES.contains(unsafe { &*interface }) { this } else { ptr::null_mut() }
}

unsafe extern "system" fn query_interface(this: Ptr, interface: *const Uuid, out: *mut Ptr) -> Status {
    // SAFETY: Slang passes valid pointers, and holds a reference to `this`.
    unsafe {
        *out = cast_as(this, interface);
        if (*out).is_null() {
            return NO_INTERFACE;
        }
        add_ref(this);
    }
    0
}

unsafe extern "system" fn add_ref(this: Ptr) -> u32 {
    // SAFETY: `this` came from a live `Arc<FileSystem>`.
    unsafe { Arc::increment_strong_count(this.cast::<FileSystem>()) };
    2
}

unsafe extern "system" fn release(this: Ptr) -> u32 {
    // SAFETY: this gives up a count that `add_ref` took.
    unsafe { Arc::decrement_strong_count(this.cast::<FileSystem>()) };
    1
}

unsafe extern "system" fn load_file(this: Ptr, path: *const c_char, out: *mut Ptr) -> Status {
    // SAFETY: Slang passes a live file system, a C string and a place for the result. The blob copies the text.
    unsafe {
        let this = &*this.cast::<FileSystem>();
        let Some(text) = this.text(&ffi::string(path)) else { return NOT_FOUND };
        let text = rewrite::mend(&text).map_or(text, Arc::from);
        // Slang makes no empty blob.
        let text = if text.is_empty() { "\n" } else { &text };
        *out = (this.api.slang_createBlob)(text.as_ptr().cast(), text.len());
    }
    0
}
