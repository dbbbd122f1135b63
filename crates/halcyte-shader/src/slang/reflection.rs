//! Slang's reflection objects, borrowed from their compile request.
//!
//! Each wraps a pointer to a live object of the kind that its name says. Slang's accessors check for null and for
//! the wrong kind of type, and answer with null or zero.

use halcyte_hal::Stage;

use super::ffi::{self, Api, Ptr};

/// Values of `SlangTypeKind`.
pub(crate) mod kind {
    pub const STRUCT: u32 = 1;
    pub const ARRAY: u32 = 2;
    pub const MATRIX: u32 = 3;
    pub const VECTOR: u32 = 4;
    pub const SCALAR: u32 = 5;
    pub const CONSTANT_BUFFER: u32 = 6;
    pub const RESOURCE: u32 = 7;
    pub const SAMPLER: u32 = 8;
    pub const PARAMETER_BLOCK: u32 = 11;
    pub const POINTER: u32 = 18;
    pub const ENUM: u32 = 20;
}

/// Values of `SlangParameterCategory`.
pub(crate) mod category {
    pub const INPUT: u32 = 5;
    pub const OUTPUT: u32 = 6;
    pub const UNIFORM: u32 = 8;
    pub const CONSTANT: u32 = 10;
    pub const RAY_PAYLOAD: u32 = 14;
    pub const HIT_ATTRIBUTES: u32 = 15;
}

macro_rules! objects {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'a> {
            api: &'a Api,
            raw: Ptr,
        }
    )*};
}
objects!(Program, Entry, VarLayout, Variable, Ty);

/// Calls a function of Slang's, on this object or on a pointer that came from it.
macro_rules! call {
    ($this:ident.$function:ident($($argument:expr),*)) => { call!($this, $function($this.raw $(, $argument)*)) };
    ($this:ident, $function:ident($($argument:expr),*)) => {{
        let function = $this.api.$function;
        // SAFETY: see the top of this file.
        unsafe { function($($argument),*) }
    }};
}

/// Calls a function that returns a string.
macro_rules! text {
    ($($call:tt)*) => {{
        let text = call!($($call)*);
        // SAFETY: Slang returns null or a C string.
        unsafe { ffi::string(text) }
    }};
}

impl<'a> Program<'a> {
    /// # Safety
    ///
    /// `raw` is null or a program's layout that lives for `'a`.
    pub(super) unsafe fn new(api: &'a Api, raw: Ptr) -> Option<Self> {
        (!raw.is_null()).then_some(Self { api, raw })
    }

    pub fn globals(self) -> impl Iterator<Item = VarLayout<'a>> {
        (0..call!(self.spReflection_GetParameterCount()))
            .map(move |index| VarLayout { api: self.api, raw: call!(self.spReflection_GetParameterByIndex(index)) })
    }

    pub fn entries(self) -> impl Iterator<Item = Entry<'a>> {
        (0..call!(self.spReflection_getEntryPointCount()))
            .map(move |index| Entry { api: self.api, raw: call!(self.spReflection_getEntryPointByIndex(index)) })
    }
}

impl<'a> Entry<'a> {
    pub fn name(self) -> String {
        text!(self.spReflectionEntryPoint_getName())
    }

    /// Whether it has the attribute `WaveSize`.
    pub fn has_wave_size(self) -> bool {
        let mut size = 0;
        call!(self.spReflectionEntryPoint_getComputeWaveSize(&raw mut size));
        size != 0
    }

    pub fn stage(self) -> Option<Stage> {
        let stage = call!(self.spReflectionEntryPoint_getStage());
        super::STAGES.iter().find(|known| known.1 == stage).map(|known| known.0)
    }

    pub fn parameters(self) -> impl Iterator<Item = VarLayout<'a>> {
        (0..call!(self.spReflectionEntryPoint_getParameterCount())).map(move |index| VarLayout {
            api: self.api,
            raw: call!(self.spReflectionEntryPoint_getParameterByIndex(index)),
        })
    }

    pub fn result(self) -> Option<VarLayout<'a>> {
        let raw = call!(self.spReflectionEntryPoint_getResultVarLayout());
        (!raw.is_null()).then_some(VarLayout { api: self.api, raw })
    }
}

impl<'a> VarLayout<'a> {
    pub fn variable(self) -> Variable<'a> {
        Variable { api: self.api, raw: call!(self.spReflectionVariableLayout_GetVariable()) }
    }

    fn type_layout(self) -> Ptr {
        let layout = call!(self.spReflectionVariableLayout_GetTypeLayout());
        // The outputs of a mesh shader come as an array that has no type. Their element is what matters.
        let untyped = call!(self, spReflectionTypeLayout_GetType(layout)).is_null();
        if untyped { call!(self, spReflectionTypeLayout_GetElementTypeLayout(layout)) } else { layout }
    }

    pub fn ty(self) -> Ty<'a> {
        let layout = self.type_layout();
        Ty { api: self.api, raw: call!(self, spReflectionTypeLayout_GetType(layout)) }
    }

    /// The kinds of binding that it takes up.
    pub fn categories(self) -> Vec<u32> {
        let layout = call!(self.spReflectionVariableLayout_GetTypeLayout());
        (0..call!(self, spReflectionTypeLayout_GetCategoryCount(layout)))
            .map(|index| call!(self, spReflectionTypeLayout_GetCategoryByIndex(layout, index)))
            .collect()
    }

    pub fn offset(self, category: u32) -> u32 {
        call!(self.spReflectionVariableLayout_GetOffset(category)) as u32
    }

    /// The semantic in upper case, or an empty string, and its index.
    pub fn semantic(self) -> (String, u32) {
        let name = text!(self.spReflectionVariableLayout_GetSemanticName());
        (name.to_uppercase(), call!(self.spReflectionVariableLayout_GetSemanticIndex()) as u32)
    }

    pub fn fields(self) -> impl Iterator<Item = VarLayout<'a>> {
        let layout = self.type_layout();
        (0..call!(self, spReflectionTypeLayout_GetFieldCount(layout))).map(move |index| VarLayout {
            api: self.api,
            raw: call!(self, spReflectionTypeLayout_GetFieldByIndex(layout, index)),
        })
    }
}

impl<'a> Variable<'a> {
    pub fn name(self) -> String {
        text!(self.spReflectionVariable_GetName())
    }

    pub fn ty(self) -> Ty<'a> {
        Ty { api: self.api, raw: call!(self.spReflectionVariable_GetType()) }
    }

    pub fn default_int(self) -> Option<i64> {
        let mut value = 0;
        (call!(self.spReflectionVariable_GetDefaultValueInt(&mut value)) >= 0).then_some(value)
    }

    pub fn default_float(self) -> Option<f32> {
        let mut value = 0.0;
        (call!(self.spReflectionVariable_GetDefaultValueFloat(&mut value)) >= 0).then_some(value)
    }
}

impl<'a> Ty<'a> {
    fn other(self, raw: Ptr) -> Self {
        Self { api: self.api, raw }
    }

    pub fn kind(self) -> u32 {
        call!(self.spReflectionType_GetKind())
    }

    /// The name without generic arguments.
    pub fn name(self) -> String {
        text!(self.spReflectionType_GetName())
    }

    pub fn full_name(self) -> String {
        let mut blob = std::ptr::null_mut();
        call!(self.spReflectionType_GetFullName(&mut blob));
        // SAFETY: the blob is null or ours.
        String::from_utf8_lossy(&unsafe { ffi::take_blob(blob) }).into_owned()
    }

    pub fn fields(self) -> impl Iterator<Item = Variable<'a>> {
        (0..call!(self.spReflectionType_GetFieldCount()))
            .map(move |index| Variable { api: self.api, raw: call!(self.spReflectionType_GetFieldByIndex(index)) })
    }

    /// The length of an array or vector, unless it has none that is fixed.
    pub fn element_count(self) -> Option<u32> {
        call!(self.spReflectionType_GetElementCount()).try_into().ok().filter(|&count| count != 0)
    }

    pub fn element(self) -> Self {
        self.other(call!(self.spReflectionType_GetElementType()))
    }

    pub fn rows_and_columns(self) -> (u32, u32) {
        (call!(self.spReflectionType_GetRowCount()), call!(self.spReflectionType_GetColumnCount()))
    }

    /// The `SlangScalarType` of a scalar, vector or matrix.
    pub fn scalar(self) -> u32 {
        call!(self.spReflectionType_GetScalarType())
    }

    /// The `SlangResourceShape`, `SlangResourceAccess` and texel of a resource.
    pub fn resource(self) -> (u32, u32, Self) {
        let texel = self.other(call!(self.spReflectionType_GetResourceResultType()));
        (call!(self.spReflectionType_GetResourceShape()), call!(self.spReflectionType_GetResourceAccess()), texel)
    }

    /// The `T` of a `Name<T>`.
    pub fn type_argument(self) -> Self {
        let generic = call!(self.spReflectionType_GetGenericContainer());
        let parameter = call!(self, spReflectionGeneric_GetTypeParameter(generic, 0));
        self.other(call!(self, spReflectionGeneric_GetConcreteType(generic, parameter)))
    }
}
