//! Shader modules, and what the compiler says of them.

use engine::naga::ShaderStage;
use engine::{Result, ShaderSource, wgt};

use crate::abi::*;
use crate::callbacks::CompilationInfoCallbackInfo;
use crate::events::Future;
use crate::object::{Device, ShaderModule};

structs!(
    struct ShaderModuleDescriptor {
        next_in_chain: Chain,
        label: StringView,
    }

    struct ShaderSourceWgsl {
        chain: ChainedStruct,
        code: StringView,
    }

    struct ShaderSourceSpirv {
        chain: ChainedStruct,
        code_size: u32,
        code: Ptr<u32>,
    }

    struct ShaderDefine {
        name: StringView,
        value: StringView,
    }

    struct ShaderSourceGlsl {
        chain: ChainedStruct,
        stage: Flags<wgt::ShaderStages>,
        code: StringView,
        define_count: u32,
        defines: Ptr<ShaderDefine>,
    }

    struct ShaderModuleDescriptorSpirV {
        label: StringView,
        source_size: u32,
        source: Ptr<u32>,
    }

    struct CompilationMessage {
        next_in_chain: Chain,
        message: StringView,
        r#type: CompilationMessageType,
        line_num: u64,
        line_pos: u64,
        offset: u64,
        length: u64,
    }

    struct CompilationInfo {
        next_in_chain: Chain,
        messages: Array<CompilationMessage>,
    }
);

/// The bits of `WGPUShaderRuntimeChecks` for the checks that the engine has.
pub const BOUNDS_CHECKS: u64 = 1;
pub const FORCE_LOOP_BOUNDING: u64 = 2;

impl ShaderModuleDescriptor {
    fn with<T>(&self, create: impl FnOnce(engine::ShaderModuleDescriptor<'_>) -> T) -> Result<T> {
        let links =
            self.next_in_chain.allow(&[SType::ShaderSourceWgsl, SType::ShaderSourceSpirv, SType::ShaderSourceGlsl])?;
        let defines: Vec<_>;
        let source = match (links.get(), links.get(), links.get()) {
            // Shaders that were written for wgpu-native 29 rely on this.
            (Some(ShaderSourceWgsl { code, .. }), None, None) => {
                ShaderSource::WgslImplicitFlat(code.get("the code")?.into())
            }
            (None, Some(ShaderSourceSpirv { code, code_size, .. }), None) => {
                // SAFETY: the two fields belong together.
                ShaderSource::SpirV(unsafe { code.slice("words of SPIR-V", *code_size as usize) }?.into())
            }
            (None, None, Some(glsl @ ShaderSourceGlsl { .. })) => {
                // SAFETY: the two fields belong together.
                let given = unsafe { glsl.defines.slice("definitions", glsl.define_count as usize) }?.iter();
                defines =
                    given.map(|one| Ok((one.name.get("a name")?, one.value.get("a value")?))).collect::<Result<_>>()?;
                let stage = match glsl.stage.get()? {
                    wgt::ShaderStages::VERTEX => ShaderStage::Vertex,
                    wgt::ShaderStages::FRAGMENT => ShaderStage::Fragment,
                    wgt::ShaderStages::COMPUTE => ShaderStage::Compute,
                    other => return Err(error!(Invalid, "GLSL is of one stage, and it names {other:?}")),
                };
                ShaderSource::Glsl { shader: glsl.code.get("the code")?.into(), stage, defines: &defines }
            }
            _ => return Err(error!(Invalid, "exactly one source must be chained to its descriptor")),
        };
        Ok(create(engine::ShaderModuleDescriptor { label: self.label.label(), source }))
    }
}

fn deliver(callback: CompilationInfoCallbackInfo, info: Option<engine::CompilationInfo>) {
    let Some(info) = info else {
        return callback.call(CompilationInfoRequestStatus::CallbackCancelled, std::ptr::null());
    };
    let texts: Vec<_> = info.messages.iter().map(|one| crate::callbacks::terminated(&one.message)).collect();
    let messages = info.messages.iter().zip(&texts).map(|(one, text)| {
        let place = one.location.map(|at| [at.line_number, at.line_position, at.offset, at.length].map(u64::from));
        let [line_num, line_pos, offset, length] = place.unwrap_or_default();
        // SAFETY: the text outlives the callback.
        let message = unsafe { StringView::lend(&text[..one.message.len()]) };
        let (next_in_chain, r#type) = (Chain::default(), CompilationMessageType::Error);
        CompilationMessage { next_in_chain, message, r#type, line_num, line_pos, offset, length }
    });
    let lent = CompilationInfo { next_in_chain: Chain::default(), messages: Array::leak(messages.collect()) };
    callback.call(CompilationInfoRequestStatus::Success, &lent);
    // SAFETY: it was leaked above, and was only lent.
    unsafe { lent.messages.free() };
}

methods!(
    impl Device {
        fn CreateShaderModule(&self, desc: Ptr<ShaderModuleDescriptor>) -> Ptr<ShaderModule> {
            self.owner.handle(self.create(&desc, engine::ShaderModule::invalid, |desc| {
                desc.with(|desc| self.raw.create_shader_module(desc))
            }))
        }

        fn CreateShaderModuleTrusted(&self, desc: Ptr<ShaderModuleDescriptor>, checks: u64) -> Ptr<ShaderModule> {
            let checks = wgt::ShaderRuntimeChecks {
                bounds_checks: checks & BOUNDS_CHECKS != 0,
                force_loop_bounding: checks & FORCE_LOOP_BOUNDING != 0,
                ..wgt::ShaderRuntimeChecks::checked()
            };
            self.owner.handle(self.create(&desc, engine::ShaderModule::invalid, |desc| {
                // SAFETY: by this call, the program vouches for its shader.
                desc.with(|desc| unsafe { self.raw.create_shader_module_trusted(desc, checks) })
            }))
        }

        /// It is read and validated like any other, since the descriptor does not name the entry points.
        fn CreateShaderModuleSpirV(&self, desc: Ptr<ShaderModuleDescriptorSpirV>) -> Ptr<ShaderModule> {
            self.owner.handle(self.create(&desc, engine::ShaderModule::invalid, |desc| {
                // SAFETY: the two fields belong together.
                let words = unsafe { desc.source.slice("words of SPIR-V", desc.source_size as usize) }?;
                let (label, source) = (desc.label.label(), ShaderSource::SpirV(words.into()));
                Ok(self.raw.create_shader_module(engine::ShaderModuleDescriptor { label, source }))
            }))
        }
    }

    impl ShaderModule {
        fn GetCompilationInfo(&self, callback: CompilationInfoCallbackInfo) -> Future {
            self.owner.resolved(callback, || self.compilation_info(), deliver)
        }
    }
);
