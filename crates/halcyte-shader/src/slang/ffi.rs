//! The part of Slang's C interface that this crate calls, as `slang.h` and `slang-deprecated.h` declare it.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

/// Any object of Slang's.
pub(super) type Ptr = *mut c_void;
/// A `SlangResult`, which is negative on failure.
pub(super) type Status = i32;

macro_rules! functions {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            ///
            /// `library` is Slang's, and is never unloaded.
            pub unsafe fn load(library: &libloading::Library) -> Result<Self, libloading::Error> {
                // SAFETY: each signature is the one in Slang's headers.
                unsafe { Ok(Self { $($name: *library.get(concat!(stringify!($name), "\0").as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    fn spGetBuildTagString() -> *const c_char;
    fn spCreateSession(*const c_char) -> Ptr;
    fn spCreateCompileRequest(Ptr) -> Ptr;
    fn spDestroyCompileRequest(Ptr);
    fn spSetFileSystem(Ptr, Ptr);
    fn spProcessCommandLineArguments(Ptr, *const *const c_char, c_int) -> Status;
    fn spAddTranslationUnit(Ptr, c_int, *const c_char) -> c_int;
    fn spAddTranslationUnitSourceString(Ptr, c_int, *const c_char, *const c_char);
    fn spAddEntryPoint(Ptr, c_int, *const c_char, c_uint) -> c_int;
    fn spCompile(Ptr) -> Status;
    fn spGetDiagnosticOutput(Ptr) -> *const c_char;
    fn spCompileRequest_getProgramWithEntryPoints(Ptr, *mut Ptr) -> Status;
    fn spGetReflection(Ptr) -> Ptr;
    fn slang_createBlob(*const c_void, usize) -> Ptr;

    fn spReflection_GetParameterCount(Ptr) -> c_uint;
    fn spReflection_GetParameterByIndex(Ptr, c_uint) -> Ptr;
    fn spReflection_getEntryPointCount(Ptr) -> usize;
    fn spReflection_getEntryPointByIndex(Ptr, usize) -> Ptr;
    fn spReflectionEntryPoint_getName(Ptr) -> *const c_char;
    fn spReflectionEntryPoint_getComputeWaveSize(Ptr, *mut usize) -> ();
    fn spReflectionEntryPoint_getStage(Ptr) -> c_uint;
    fn spReflectionEntryPoint_getParameterCount(Ptr) -> c_uint;
    fn spReflectionEntryPoint_getParameterByIndex(Ptr, c_uint) -> Ptr;
    fn spReflectionEntryPoint_getResultVarLayout(Ptr) -> Ptr;
    fn spReflectionVariableLayout_GetVariable(Ptr) -> Ptr;
    fn spReflectionVariableLayout_GetTypeLayout(Ptr) -> Ptr;
    fn spReflectionVariableLayout_GetOffset(Ptr, c_uint) -> usize;
    fn spReflectionVariableLayout_GetSemanticName(Ptr) -> *const c_char;
    fn spReflectionVariableLayout_GetSemanticIndex(Ptr) -> usize;
    fn spReflectionTypeLayout_GetType(Ptr) -> Ptr;
    fn spReflectionTypeLayout_GetElementTypeLayout(Ptr) -> Ptr;
    fn spReflectionTypeLayout_GetCategoryCount(Ptr) -> c_uint;
    fn spReflectionTypeLayout_GetCategoryByIndex(Ptr, c_uint) -> c_uint;
    fn spReflectionTypeLayout_GetFieldCount(Ptr) -> c_uint;
    fn spReflectionTypeLayout_GetFieldByIndex(Ptr, c_uint) -> Ptr;
    fn spReflectionVariable_GetName(Ptr) -> *const c_char;
    fn spReflectionVariable_GetType(Ptr) -> Ptr;
    fn spReflectionVariable_GetDefaultValueInt(Ptr, *mut i64) -> Status;
    fn spReflectionVariable_GetDefaultValueFloat(Ptr, *mut f32) -> Status;
    fn spReflectionType_GetKind(Ptr) -> c_uint;
    fn spReflectionType_GetName(Ptr) -> *const c_char;
    fn spReflectionType_GetFullName(Ptr, *mut Ptr) -> Status;
    fn spReflectionType_GetFieldCount(Ptr) -> c_uint;
    fn spReflectionType_GetFieldByIndex(Ptr, c_uint) -> Ptr;
    fn spReflectionType_GetElementCount(Ptr) -> usize;
    fn spReflectionType_GetElementType(Ptr) -> Ptr;
    fn spReflectionType_GetRowCount(Ptr) -> c_uint;
    fn spReflectionType_GetColumnCount(Ptr) -> c_uint;
    fn spReflectionType_GetScalarType(Ptr) -> c_uint;
    fn spReflectionType_GetResourceShape(Ptr) -> c_uint;
    fn spReflectionType_GetResourceAccess(Ptr) -> c_uint;
    fn spReflectionType_GetResourceResultType(Ptr) -> Ptr;
    fn spReflectionType_GetGenericContainer(Ptr) -> Ptr;
    fn spReflectionGeneric_GetTypeParameter(Ptr, c_uint) -> Ptr;
    fn spReflectionGeneric_GetConcreteType(Ptr, Ptr) -> Ptr;
}

/// The methods of `ISlangUnknown`, which start every interface.
#[repr(C)]
pub(super) struct Unknown {
    pub query_interface: unsafe extern "system" fn(Ptr, *const Uuid, *mut Ptr) -> Status,
    pub add_ref: unsafe extern "system" fn(Ptr) -> u32,
    pub release: unsafe extern "system" fn(Ptr) -> u32,
}

#[repr(C)]
#[derive(PartialEq)]
pub(super) struct Uuid(pub u32, pub u16, pub u16, pub [u8; 8]);

/// The methods of `ISlangBlob`.
#[repr(C)]
struct Blob {
    unknown: Unknown,
    pointer: unsafe extern "system" fn(Ptr) -> *const u8,
    size: unsafe extern "system" fn(Ptr) -> usize,
}

/// The first methods of `IComponentType`.
#[repr(C)]
pub(super) struct Component {
    pub unknown: Unknown,
    _skipped: [Ptr; 3],
    pub entry_point_code: unsafe extern "system" fn(Ptr, isize, isize, *mut Ptr, *mut Ptr) -> Status,
}

/// The method table of an object.
///
/// # Safety
///
/// `object` is live and implements the interface `T`.
pub(super) unsafe fn methods<'a, T>(object: Ptr) -> &'a T {
    // SAFETY: such an object starts with a pointer to its table, which is static.
    unsafe { &**object.cast::<*const T>() }
}

/// Copies a blob and releases it.
///
/// # Safety
///
/// `blob` is null, or an `ISlangBlob` to which the caller owns a reference.
pub(super) unsafe fn take_blob(blob: Ptr) -> Vec<u8> {
    if blob.is_null() {
        return Vec::new();
    }
    // SAFETY: the blob is live until it is released, and holds `size` bytes.
    unsafe {
        let table = methods::<Blob>(blob);
        let size = (table.size)(blob);
        let bytes =
            if size == 0 { Vec::new() } else { std::slice::from_raw_parts((table.pointer)(blob), size).to_vec() };
        (table.unknown.release)(blob);
        bytes
    }
}

/// Copies a C string.
///
/// # Safety
///
/// `text` is null or ends with a zero byte.
pub(super) unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { std::ffi::CStr::from_ptr(text) }.to_string_lossy().into_owned()
}
