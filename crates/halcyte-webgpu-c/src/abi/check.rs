//! Compares every declaration of the library with the headers in the `wgpu` package, as lines of text.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::fmt::Debug;
use std::mem::{MaybeUninit, offset_of};
use std::process::Command;

use engine::wgt;

use super::*;
use crate::*;

/// A type's name in the header, without `WGPU` or `const`, and with `*` first.
pub trait Spelled {
    fn spelling() -> String;
}

macro_rules! spellings {
    ($($(for<$($generic:ident: $bound:path),*>)? ($type:ty) => $spelling:expr;)*) => {$(
        impl<$($($generic: $bound),*)?> Spelled for $type {
            fn spelling() -> String {
                $spelling.into()
            }
        }
    )*};
}

macro_rules! function_spellings {
    () => { spellings!(for<R: Spelled> (unsafe extern "C" fn() -> R) => R::spelling() + "()";); };
    ($first:ident $($rest:ident)*) => {
        spellings!(
            for<R: Spelled, $first: Spelled $(, $rest: Spelled)*> (unsafe extern "C" fn($first $(, $rest)*) -> R) =>
                signature::<R>(&[$first::spelling() $(, $rest::spelling())*]);
        );
        function_spellings!($($rest)*);
    };
}

pub fn signature<R: Spelled>(parameters: &[String]) -> String {
    format!("{}({})", R::spelling(), parameters.join(","))
}

function_spellings!(A B C D E);

spellings! {
    (()) => "void"; (c_void) => "void"; (u8) => "char"; (u16) => "uint16_t"; (u32) => "uint32_t"; (u64) => "uint64_t";
    (i32) => "int32_t"; (usize) => "size_t"; (f32) => "float"; (f64) => "double"; (Bool) => "uint32_t";
    (StringView) => "StringView"; (ChainedStruct) => "ChainedStruct"; (Chain) => "*ChainedStruct";
    for<T: Table> (Enum<T>) => T::NAME;
    for<T: FlagTable> (Flags<T>) => "uint64_t";
    for<T: Spelled> (Option<T>) => T::spelling();
    for<T: Spelled> (MaybeUninit<T>) => T::spelling();
    for<T: Spelled> (Array<T>) => format!("[{}]", T::spelling());
    for<T: Spelled> (Ptr<T>) => format!("*{}", T::spelling());
    for<T: Spelled> (&mut T) => format!("*{}", T::spelling());
    for<T: Spelled> (*const T) => format!("*{}", T::spelling());
    for<T: Spelled> (*mut T) => format!("*{}", T::spelling());
}

impl Debug for Feature {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.iter_names().next().map_or("CoreFeaturesAndLimits", |(name, _)| name))
    }
}

/// Values that the engine and the header call by different names.
const RENAMED: &[(&str, &str)] = &[
    ("AdapterType.Other", "AdapterType.Unknown"),
    ("CompositeAlphaMode.PostMultiplied", "CompositeAlphaMode.Unpremultiplied"),
    ("Dimension.D1", "Dimension.1D"),
    ("Dimension.D2", "Dimension.2D"),
    ("Dimension.D3", "Dimension.3D"),
    ("FeatureName.SUBGROUP 18", "FeatureName.Subgroups 18"),
    (" { block: B", ""),
    (", channel: ", ""),
    (" }", ""),
];

/// The starts of the headers' lines that the library has no declaration for.
const UNDECLARED: &str = "
    InstanceExtras NativeDisplayHandle DisplayHandleType XlibDisplayHandle XcbDisplayHandle WaylandDisplayHandle Dx12
    DxcMaxShaderModel Gles3MinorVersion GLFenceBehaviour InstanceFlag InstanceBackend SurfaceSourceSwapChainPanel
    ExternalTextureBindingEntry ShaderRuntimeChecks ColorWriteMask.All TextureFormat.NV12 TextureFormat.P010
    FeatureName.TextureFormatsTier FeatureName.TextureComponentSwizzle FeatureName.TextureCompressionAstcHdr
    FeatureName.Multiview FeatureName.SelectiveMultiview FeatureName.VertexAttribute64bit FeatureName.TextureFormatNv12
    FeatureName.TextureFormatP010 FeatureName.RayQuery FeatureName.AccelerationStructureBindingArray
    FeatureName.TextureAtomic FeatureName.TextureInt64Atomic FeatureName.PipelineCache FeatureName.CooperativeMatrix";

fn normal(text: &str) -> String {
    text.replace("r#", "").replace('_', "").to_lowercase()
}

/// Lines of the form that `header.py` prints.
#[derive(Default)]
pub struct Facts(BTreeSet<String>);

impl Facts {
    fn add(&mut self, fact: String) {
        self.0.insert(normal(&RENAMED.iter().fold(fact, |fact, (ours, theirs)| fact.replace(ours, theirs))));
    }

    pub fn layout<T: Spelled>(&mut self) {
        self.add(format!("{} {} {}", T::spelling(), size_of::<T>(), align_of::<T>()));
    }

    pub fn field<T: Spelled, F: Spelled>(&mut self, name: &str, offset: usize) {
        self.add(format!("{}.{name} {offset} {}", T::spelling(), F::spelling()));
    }

    pub fn table<T: Table + Debug>(&mut self) {
        T::values().for_each(|(number, value)| self.add(format!("{}.{value:?} {number}", T::NAME)));
    }

    fn flags<T: FlagTable>(&mut self) {
        for (name, flag) in T::from_bits_retain(T::MASK).iter_names() {
            self.add(format!("{}.{name} {}", T::NAME, flag.bits()));
        }
    }

    fn constants(&mut self) {
        for name in
            ["ARRAY_LAYER_COUNT", "COPY_STRIDE", "DEPTH_SLICE", "LIMIT_U32", "MIP_LEVEL_COUNT", "QUERY_SET_INDEX"]
        {
            self.add(format!(".{name}_UNDEFINED {UNDEFINED}"));
        }
        self.add(format!(".LIMIT_U64_UNDEFINED {}", u64::MAX));
        self.add(format!(".STRLEN {}", StringView::STRLEN));
        self.add(format!(".WHOLE_MAP_SIZE {}", buffer::WHOLE_MAP_SIZE));
        self.add(format!(".WHOLE_SIZE {WHOLE_SIZE}"));
        self.add(format!("ShaderRuntimeChecks.BoundsChecks {}", shader::BOUNDS_CHECKS));
        self.add(format!("ShaderRuntimeChecks.ForceLoopBounding {}", shader::FORCE_LOOP_BOUNDING));
        for (bit, mode) in buffer::MAP_MODES {
            self.add(format!("MapMode.{mode:?} {bit}"));
        }
        for (bit, backend) in instance::BACKENDS {
            backend.iter_names().for_each(|(name, _)| self.add(format!("InstanceBackend.{name} {bit}")));
        }
    }

    fn of_the_library() -> Self {
        let mut facts = Self::default();
        let modules = [
            adapter::describe,
            binding::describe,
            buffer::describe,
            callbacks::describe,
            describe_codes,
            describe_tables,
            device::describe,
            encoder::describe,
            events::describe,
            instance::describe,
            limits::describe,
            pass::describe,
            pipeline::state::describe,
            queue::describe,
            shader::describe,
            surface::describe,
            texture::describe,
            Self::constants,
            Self::table::<Feature>,
            Self::flags::<wgt::BufferUsages>,
            Self::flags::<wgt::ColorWrites>,
            Self::flags::<wgt::ShaderStages>,
            Self::flags::<wgt::TextureUsages>,
            Self::layout::<StringView>,
            Self::layout::<ChainedStruct>,
        ];
        modules.into_iter().for_each(|describe| describe(&mut facts));
        facts.field::<StringView, Ptr<u8>>("data", offset_of!(StringView, data));
        facts.field::<StringView, usize>("length", offset_of!(StringView, length));
        facts.field::<ChainedStruct, Chain>("next", offset_of!(ChainedStruct, next));
        facts.field::<ChainedStruct, Enum<SType>>("sType", offset_of!(ChainedStruct, s_type));
        // Only the start of this one is declared.
        facts.0.retain(|fact| !fact.starts_with("instanceextras "));
        exports().for_each(|export| facts.add(format!("{} {}", export.name, (export.signature)())));
        facts
    }
}

#[test]
fn every_declaration_is_the_headers_given_wgpu_py() {
    let package = std::env::var_os("HALCYTE_WGPU_PY");
    halcyte_testing::given("wgpu_py", package.is_some());
    let mut python = Command::new(std::env::var_os("HALCYTE_PYTHON").unwrap_or("python3".into()));
    let output = python.args(["-c", include_str!("header.py")]).env("PYTHONPATH", package.unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs: BTreeSet<_> = String::from_utf8(output.stdout).unwrap().lines().map(normal).collect();
    let ours = Facts::of_the_library().0;

    let wrong: Vec<_> = ours.difference(&theirs).collect();
    let excused = |fact: &&String| UNDECLARED.split_whitespace().any(|start| fact.starts_with(&normal(start)));
    let missing: Vec<_> = theirs.difference(&ours).filter(|fact| !excused(fact)).collect();
    assert!(wrong.is_empty() && missing.is_empty(), "not in the headers: {wrong:#?}\nnot in the library: {missing:#?}");
}
