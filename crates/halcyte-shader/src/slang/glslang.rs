//! The GLSL compiler and the SPIR-V optimiser and validator, which come with Slang in a library of their own.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::ptr::null;

use halcyte_hal::Stage;
use libloading::Library;

use super::locate::library_in;
use crate::spirv::to_words;

/// A callback and its last argument.
#[repr(C)]
struct Sink(unsafe extern "C" fn(*const u8, usize, *mut Vec<u8>), *mut Vec<u8>);

/// `glslang_CompileRequest_1_1`.
#[repr(C)]
struct Request {
    size: usize,
    source_path: *const c_char,
    input: [*const c_void; 2],
    diagnostics: Sink,
    output: Sink,
    stage: c_uint,
    action: c_uint,
    optimization_level: c_uint,
    debug_info: c_uint,
    target_name: *const c_char,
    spirv_version: [c_int; 3],
}

pub(crate) struct SpirvTools {
    compile: unsafe extern "C" fn(&Request) -> c_int,
    validate: unsafe extern "C" fn(*const u32, c_int) -> bool,
    _library: Library,
}

unsafe extern "C" fn append(start: *const u8, len: usize, out: *mut Vec<u8>) {
    if len > 0 {
        // SAFETY: the library passes that many bytes, and the vector that the request named.
        unsafe { (*out).extend_from_slice(std::slice::from_raw_parts(start, len)) }
    }
}

impl SpirvTools {
    /// Loads the library that lies beside Slang's.
    pub fn load(slang: &Path) -> Result<Self, String> {
        let path = slang.parent().and_then(|dir| library_in(dir, "slang-glslang"));
        let path = path.ok_or("the library slang-glslang, which validates its code, is not beside it")?;
        // SAFETY: the file is part of the Slang that the user installed, and these are the types in its header.
        let load = || unsafe {
            let library = Library::new(path)?;
            let (compile, validate) =
                (*library.get(b"glslang_compile_1_1\0")?, *library.get(b"glslang_validateSPIRV\0")?);
            Ok(Self { compile, validate, _library: library })
        };
        load().map_err(|error: libloading::Error| error.to_string())
    }

    fn run<T>(&self, input: &[T], edit: impl FnOnce(&mut Request)) -> Result<Vec<u8>, String> {
        let (mut diagnostics, mut output) = (Vec::new(), Vec::new());
        let mut request = Request {
            size: size_of::<Request>(),
            source_path: null(),
            input: [input.as_ptr_range().start.cast(), input.as_ptr_range().end.cast()],
            diagnostics: Sink(append, &raw mut diagnostics),
            output: Sink(append, &raw mut output),
            stage: 0,
            action: 0,
            optimization_level: 0,
            debug_info: 0,
            target_name: null(),
            spirv_version: [1, 6, 0],
        };
        edit(&mut request);
        // SAFETY: everything that the request points to outlives the call.
        match unsafe { (self.compile)(&request) } {
            0 => Ok(output),
            _ => Err(String::from_utf8_lossy(&diagnostics).trim().into()),
        }
    }

    /// SPIR-V with lines, or the diagnostics.
    pub fn compile_glsl(&self, name: &str, text: &str, stage: Stage) -> Result<Vec<u8>, String> {
        let name = CString::new(name).unwrap_or_default();
        self.run(text.as_bytes(), |request| {
            (request.source_path, request.stage, request.debug_info) = (name.as_ptr(), super::stage_number(stage), 1)
        })
    }

    /// Inlines every function, and folds constants.
    pub fn optimize(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        const OPTIMIZE: c_uint = 2;
        // The next level splits every array into scalars, which takes minutes for a large one.
        let optimized =
            self.run(&to_words(bytes), |request| (request.action, request.optimization_level) = (OPTIMIZE, 1));
        optimized.map_err(|diagnostics| format!("its SPIR-V cannot be optimised: {diagnostics}"))
    }

    /// Whether this is valid SPIR-V for Vulkan. If not, the library prints why.
    pub fn is_valid(&self, bytes: &[u8]) -> bool {
        let words = to_words(bytes);
        // SAFETY: it reads as many words as it is told.
        c_int::try_from(words.len()).is_ok_and(|len| unsafe { (self.validate)(words.as_ptr(), len) })
    }
}
