//! Calls `dxcompiler.dll`, through the few COM methods that one compile takes.

use std::ffi::c_void;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::OnceLock;

use libloading::Library;

#[repr(C)]
struct Guid(u32, u16, u16, [u8; 8]);

const COMPILER_CLASS: Guid = Guid(0x73e22d93, 0xe6ce, 0x47f3, [0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0]);
const IDXC_COMPILER_3: Guid = Guid(0x228b4687, 0x5a6a, 0x4730, [0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54]);
const IDXC_RESULT: Guid = Guid(0x58346cda, 0xdde7, 0x4497, [0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59]);
const UTF_8: u32 = 65001;

type This = NonNull<c_void>;
type Out = *mut Option<Object>;
type Create = unsafe extern "system" fn(&Guid, &Guid, Out) -> i32;

/// `DxcBuffer`.
#[repr(C)]
struct Text(*const u8, usize, u32);

// Each table holds the methods that follow those of `IUnknown`.
#[repr(C)]
struct CompilerMethods {
    compile: unsafe extern "system" fn(This, &Text, *const *const u16, u32, *mut c_void, &Guid, Out) -> i32,
}

#[repr(C)]
struct ResultMethods {
    status: unsafe extern "system" fn(This, &mut i32) -> i32,
    code: unsafe extern "system" fn(This, Out) -> i32,
    errors: unsafe extern "system" fn(This, Out) -> i32,
}

#[repr(C)]
struct BlobMethods {
    pointer: unsafe extern "system" fn(This) -> *const u8,
    size: unsafe extern "system" fn(This) -> usize,
}

#[repr(C)]
struct Table<T> {
    query_and_add_ref: [usize; 2],
    release: unsafe extern "system" fn(This) -> u32,
    methods: T,
}

/// A counted reference to a COM object.
#[repr(transparent)]
struct Object(This);

impl Object {
    /// # Safety
    ///
    /// The interface's own methods start with `T`.
    unsafe fn table<T>(&self) -> &Table<T> {
        // SAFETY: an object starts with a pointer to its table.
        unsafe { self.0.cast::<&Table<T>>().read() }
    }

    /// # Safety
    ///
    /// This is an `IDxcBlob`.
    unsafe fn bytes(&self) -> Vec<u8> {
        // SAFETY: a blob that is not empty points to as many bytes as it says.
        unsafe {
            let blob = &self.table::<BlobMethods>().methods;
            let size = (blob.size)(self.0);
            if size == 0 { Vec::new() } else { std::slice::from_raw_parts((blob.pointer)(self.0), size).to_vec() }
        }
    }
}

impl Drop for Object {
    fn drop(&mut self) {
        // SAFETY: every interface has this method, and the reference is ours.
        unsafe { (self.table::<()>().release)(self.0) };
    }
}

fn load(path: &Path) -> Result<Create, String> {
    // The compiler is never unloaded, and a process can have only one of its name.
    static LOADED: OnceLock<(Create, Library, Option<Library>)> = OnceLock::new();
    if let Some(loaded) = LOADED.get() {
        return Ok(loaded.0);
    }
    // SAFETY: these are Microsoft's libraries, and `Create` is the declared type of the function. The compiler looks for
    // its validator by name alone, and so finds the one that is already loaded.
    unsafe {
        let validator = Library::new(path.with_file_name("dxil.dll")).ok();
        let compiler = Library::new(path).map_err(|error| error.to_string())?;
        let create = *compiler.get::<Create>(b"DxcCreateInstance\0").map_err(|error| error.to_string())?;
        Ok(LOADED.get_or_init(|| (create, compiler, validator)).0)
    }
}

/// The code or the diagnostics, unless the library itself does not work.
pub(super) fn compile(path: &Path, hlsl: &str, arguments: &[String]) -> Result<Result<Vec<u8>, String>, String> {
    run(load(path)?, hlsl, arguments).ok_or("it does not offer IDxcCompiler3, or did not run".into())
}

fn run(create: Create, hlsl: &str, arguments: &[String]) -> Option<Result<Vec<u8>, String>> {
    let arguments: Vec<Vec<u16>> =
        arguments.iter().map(|argument| argument.encode_utf16().chain([0]).collect()).collect();
    let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
    let (mut compiler, mut result, mut blob, mut status) = (None, None, None, -1);
    // SAFETY: each object has the interface that was asked for, and a call that fails leaves its result null.
    unsafe {
        create(&COMPILER_CLASS, &IDXC_COMPILER_3, &mut compiler);
        let (compiler, source) = (compiler?, Text(hlsl.as_ptr(), hlsl.len(), UTF_8));
        let compile = compiler.table::<CompilerMethods>().methods.compile;
        compile(compiler.0, &source, pointers.as_ptr(), pointers.len() as u32, null_mut(), &IDXC_RESULT, &mut result);
        let result = result?;
        let methods = &result.table::<ResultMethods>().methods;
        (methods.status)(result.0, &mut status);
        (if status < 0 { methods.errors } else { methods.code })(result.0, &mut blob);
        let bytes = blob?.bytes();
        Some(if status < 0 { Err(String::from_utf8_lossy(&bytes).trim_end_matches('\0').into()) } else { Ok(bytes) })
    }
}
