//! Shader modules: source that has been parsed and validated, and is translated for each pipeline that uses it.

mod parse;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use self::handle::Module;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::{Device, Error, Label, Result};

/// The source of a [`ShaderModule`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "it is made once, and passed straight on")]
pub enum ShaderSource<'a> {
    /// WGSL.
    Wgsl(Cow<'a, str>),
    /// WGSL in which integers that pass between stages need no `@interpolate(flat)`, as in wgpu before version 30.
    WgslImplicitFlat(Cow<'a, str>),
    /// naga's intermediate representation.
    Naga(Cow<'static, naga::Module>),
    /// SPIR-V, which naga reads and validates.
    #[cfg(feature = "spirv")]
    SpirV(Cow<'a, [u32]>),
    /// GLSL.
    #[cfg(feature = "glsl")]
    Glsl {
        /// The text.
        shader: Cow<'a, str>,
        /// The stage of its `main`.
        stage: naga::ShaderStage,
        /// The name and value of each preprocessor definition.
        defines: &'a [(&'a str, &'a str)],
    },
}

/// Describes a [`ShaderModule`].
#[derive(Clone, Debug)]
pub struct ShaderModuleDescriptor<'a> {
    /// Its name in errors.
    pub label: Label<'a>,
    /// Its source.
    pub source: ShaderSource<'a>,
}

/// Describes a [`ShaderModule`] that the driver gets unchecked.
pub type ShaderModuleDescriptorPassthrough<'a> = wgt::CreateShaderModuleDescriptorPassthrough<'a, Label<'a>>;

/// What the compiler said about a module.
#[derive(Clone, Debug, Default)]
pub struct CompilationInfo {
    /// The errors. The compiler has no warnings.
    pub messages: Vec<CompilationMessage>,
}

/// An error in a shader.
#[derive(Clone, Debug)]
pub struct CompilationMessage {
    /// What is wrong, with the lines of source that show it.
    pub message: String,
    /// Where, in UTF-8 bytes.
    pub location: Option<naga::SourceLocation>,
}

mod handle {
    handle! {
        /// A module without its messages.
        Module, super::ShaderModuleInner, "shader module"
    }
}

/// Shader code with one or more entry points.
#[derive(Clone, Debug)]
pub struct ShaderModule {
    module: Module,
    info: Arc<CompilationInfo>,
}

pub(crate) struct ShaderModuleInner {
    pub head: Head,
    pub code: Code,
}

pub(crate) enum Code {
    Naga(Box<Validated>),
    SpirV { words: Vec<u32>, entry_points: Vec<String> },
}

pub(crate) struct Validated {
    pub module: naga::Module,
    pub info: naga::valid::ModuleInfo,
    pub checks: wgt::ShaderRuntimeChecks,
}

impl ShaderModule {
    /// An invalid module, for a binding that has itself refused the descriptor, for the reason given.
    pub fn invalid(device: &Device, label: Label<'_>, error: Error) -> Self {
        let messages = vec![CompilationMessage { message: error.to_string(), location: None }];
        Self { module: Module::invalid(device, label, error), info: Arc::new(CompilationInfo { messages }) }
    }

    /// Whether its creation succeeded.
    pub fn is_valid(&self) -> bool {
        self.module.is_valid()
    }

    /// Changes its name in errors.
    pub fn set_label(&self, label: &str) {
        self.module.set_label(label);
    }

    /// Why it is invalid, if it is.
    pub fn compilation_info(&self) -> CompilationInfo {
        (*self.info).clone()
    }

    pub(crate) fn get(&self, device: &DeviceInner) -> Result<&Arc<ShaderModuleInner>> {
        self.module.get(device)
    }

    fn create(
        device: &Device,
        label: Label<'_>,
        compile: impl FnOnce(&mut Vec<CompilationMessage>) -> Result<Code>,
    ) -> Self {
        let mut messages = Vec::new();
        let module = Module::create(&device.0, label, |head| {
            let code = compile(&mut messages).inspect_err(|error| {
                if messages.is_empty() {
                    messages.push(CompilationMessage { message: error.to_string(), location: None });
                }
            })?;
            Ok(Arc::new(ShaderModuleInner { head, code }))
        });
        Self { module, info: Arc::new(CompilationInfo { messages }) }
    }
}

impl Device {
    /// Creates a shader module.
    pub fn create_shader_module(&self, desc: ShaderModuleDescriptor<'_>) -> ShaderModule {
        // SAFETY: every check is on.
        unsafe { self.create_shader_module_trusted(desc, wgt::ShaderRuntimeChecks::checked()) }
    }

    /// Creates a shader module with only these checks compiled into it.
    ///
    /// # Safety
    ///
    /// The shader never does what a check that is left out would have caught.
    pub unsafe fn create_shader_module_trusted(
        &self,
        desc: ShaderModuleDescriptor<'_>,
        checks: wgt::ShaderRuntimeChecks,
    ) -> ShaderModule {
        ShaderModule::create(self, desc.label, |messages| {
            let (module, info) = catch_panic(|| parse::parse(&self.0, desc, messages))?;
            Ok(Code::Naga(Box::new(Validated { module, info, checks })))
        })
    }

    /// Creates a shader module from SPIR-V that is neither validated nor reflected. Its pipelines need explicit layouts.
    ///
    /// # Safety
    ///
    /// The code is valid for the device, suits each pipeline that it is used in, and stays within its resources.
    pub unsafe fn create_shader_module_passthrough(
        &self,
        desc: &ShaderModuleDescriptorPassthrough<'_>,
    ) -> ShaderModule {
        ShaderModule::create(self, desc.label, |_| {
            self.0.require(wgt::Features::PASSTHROUGH_SHADERS)?;
            let Some(words) = &desc.spirv else { bail!(Invalid, "it has no SPIR-V, which is what this device takes") };
            ensure!(words.len() > 5 && words[0] == 0x0723_0203, Shader, "its code is not SPIR-V");
            let entry_points = desc.entry_points.iter().map(|entry| entry.name.to_string()).collect();
            Ok(Code::SpirV { words: words.to_vec(), entry_points })
        })
    }
}

/// The names of the WGSL language features that shaders may use, as a `requires` directive spells them.
pub fn wgsl_language_features() -> impl Iterator<Item = &'static str> {
    naga::front::wgsl::ImplementedLanguageExtension::all().iter().map(|extension| extension.to_ident())
}

/// Runs a part of naga, which panics on some shaders that it should refuse.
pub(crate) fn catch_panic<T>(run: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        bail!(Shader, "the shader compiler failed: {}", text.unwrap_or("it gave no reason"))
    })
}

/// An error with all its sources, since naga's own messages leave those out.
pub(crate) fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
