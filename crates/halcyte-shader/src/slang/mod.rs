//! A safe wrapper of the Slang compiler, which a [worker](crate::worker) loads at run time.

#[cfg(test)]
mod faults;
mod ffi;
mod files;
mod glslang;
mod locate;
pub(crate) mod reflection;
mod runtime;

use std::ffi::CString;
use std::ptr;
use std::sync::Arc;

use halcyte_hal::Stage;

use self::ffi::{Api, Ptr};
use self::files::FileSystem;
pub(crate) use self::glslang::SpirvTools;
pub(crate) use self::locate::locate;
pub(crate) use self::runtime::Slang;
use crate::options::Settings;
use crate::source::{self, Sources};
use crate::worker::Caller;
use crate::{module, rewrite};

/// It serves HLSL too. In the mode for that, two loops cannot declare the same counter.
const LANGUAGE_SLANG: i32 = 1;

/// Each stage with its `SlangStage`.
const STAGES: [(Stage, u32); 10] = [
    (Stage::Vertex, 1),
    (Stage::Fragment, 5),
    (Stage::Compute, 6),
    (Stage::RayGeneration, 7),
    (Stage::Intersection, 8),
    (Stage::AnyHit, 9),
    (Stage::ClosestHit, 10),
    (Stage::Miss, 11),
    (Stage::Mesh, 13),
    (Stage::Task, 14),
];

/// Slang's ids leave out the base vertex and instance unless they have these names. Semantics ignore case.
const ID_SEMANTICS: [(&str, [&str; 4]); 2] = [
    ("SV_VulkanVertexID", ["SV_VertexID", "SV_VertexId", "SV_VERTEXID", "sv_vertexid"]),
    ("SV_VulkanInstanceID", ["SV_InstanceID", "SV_InstanceId", "SV_INSTANCEID", "sv_instanceid"]),
];

/// Modifiers that Slang would take and then drop. Each is defined as a name that it refuses, wherever that is compiled.
const DROPPED_MODIFIERS: [&str; 2] = ["reordercoherent", "volatile"];

fn stage_number(stage: Stage) -> u32 {
    STAGES.iter().find(|known| known.0 == stage).map_or(0, |known| known.1)
}

/// The arguments of `slangc`. A source that binds `by_name` has HLSL's layout, in which a `bool` has four bytes.
pub(crate) fn arguments(settings: &Settings, by_name: bool) -> Vec<String> {
    // The optimiser runs later. Warning 41012 is of a needed capability, which `EntryPoint::features` reports instead,
    // and 41017 of reading `groupshared` memory first, which is zeroed. 39001 and 39029 are of bindings, which are ignored.
    let fixed = "-target spirv -profile spirv_1_6 -O0 -g1 -fvk-use-entrypoint-name -default-image-format-unknown \
                 -matrix-layout-column-major -Wno-41012 -Wno-41017 -Wno-39001 -Wno-39029";
    let ids =
        ID_SEMANTICS.iter().flat_map(|(name, spellings)| spellings.map(|spelling| format!("-D{spelling}={name}")));
    let dropped = DROPPED_MODIFIERS.map(|name| format!("-D{name}=halcyte_lacks_{name}"));
    let layout = if by_name { "-fvk-use-scalar-layout" } else { "-fvk-use-c-layout" };
    let own = [layout, "-Dmsad4=halcyte_msad4"].into_iter().chain(settings.debug_checks.then_some("-DHALCYTE_DEBUG"));
    let defines = settings.shader.defines.iter().map(|(name, value)| format!("-D{name}={value}"));
    let folders = settings.include_dirs.iter().flat_map(|dir| ["-I".into(), dir.clone()]);
    fixed.split(' ').chain(own).map(String::from).chain(ids).chain(dropped).chain(defines).chain(folders).collect()
}

impl Slang {
    /// Runs the front end on `sources`. `arguments` are those of `slangc`. With no `entries`, it finds the marked ones.
    pub fn compile(
        &self,
        sources: &Sources,
        arguments: &[String],
        entries: &[(String, Stage)],
        caller: Arc<dyn Caller>,
    ) -> Compilation {
        // SAFETY: the session is never destroyed, and neither it nor the result can leave this thread.
        unsafe { Compilation::run(self.api, self.session, sources, arguments, entries, caller) }
    }
}

/// One compile request whose front end has run.
pub(crate) struct Compilation {
    api: &'static Api,
    request: Ptr,
    files: Arc<FileSystem>,
    succeeded: bool,
}

impl Compilation {
    /// # Safety
    ///
    /// `session` is a global session that outlives the result, and that no other thread uses.
    unsafe fn run(
        api: &'static Api,
        session: Ptr,
        sources: &Sources,
        arguments: &[String],
        entries: &[(String, Stage)],
        caller: Arc<dyn Caller>,
    ) -> Self {
        let text = |text: &str| CString::new(text.replace('\0', " ")).unwrap_or_default();
        let files = FileSystem::new(api, sources.clone(), arguments, caller);
        // Code is asked for one entry point at a time.
        let fixed = ["-skip-codegen", "-I", module::FOLDER].into_iter();
        let arguments: Vec<_> = fixed.chain(arguments.iter().map(String::as_str)).map(text).collect();
        let pointers: Vec<_> = arguments.iter().map(|argument| argument.as_ptr()).collect();
        let unit_name = text(source::file_name(&sources.name).trim_end_matches(".slang"));

        // SAFETY: the request is new, Slang copies every string, and it takes its own reference to the file system.
        unsafe {
            let request = (api.spCreateCompileRequest)(session);
            let mut succeeded =
                (api.spProcessCommandLineArguments)(request, pointers.as_ptr(), pointers.len() as i32) >= 0;
            if succeeded {
                (api.spSetFileSystem)(request, Arc::as_ptr(&files).cast_mut().cast());
                let unit = (api.spAddTranslationUnit)(request, LANGUAGE_SLANG, unit_name.as_ptr());
                (api.spAddTranslationUnitSourceString)(
                    request,
                    unit,
                    text(&sources.name).as_ptr(),
                    text(rewrite::mend(&sources.main).as_deref().unwrap_or(&sources.main)).as_ptr(),
                );
                for (name, stage) in entries {
                    (api.spAddEntryPoint)(request, unit, text(name).as_ptr(), stage_number(*stage));
                }
                succeeded = (api.spCompile)(request) >= 0;
            }
            Self { api, request, files, succeeded }
        }
    }

    /// The sources, with every file that the compiler asked for.
    pub fn sources(&self) -> Sources {
        self.files.sources.borrow().clone()
    }

    /// The front end's errors and warnings.
    pub fn diagnostics(&self) -> String {
        // SAFETY: the request is live.
        unsafe { ffi::string((self.api.spGetDiagnosticOutput)(self.request)) }.trim().into()
    }

    /// The program's reflection, or the diagnostics if it does not compile.
    pub fn program(&self) -> Result<reflection::Program<'_>, String> {
        // SAFETY: the request is live, and owns what this returns.
        let program = self
            .succeeded
            .then(|| unsafe { reflection::Program::new(self.api, (self.api.spGetReflection)(self.request)) });
        program.flatten().ok_or_else(|| with_advice(&self.diagnostics()))
    }

    /// The code of entry point number `index`, or the diagnostics.
    pub fn code(&self, index: usize) -> Result<Vec<u8>, String> {
        if index >= self.program()?.entries().count() {
            return Err(self.diagnostics());
        }
        let (mut program, mut code, mut diagnostics) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
        // SAFETY: the request compiled, with one target and that entry point. Each reference is released once.
        let (status, code, diagnostics) = unsafe {
            if (self.api.spCompileRequest_getProgramWithEntryPoints)(self.request, &mut program) < 0 {
                return Err(self.diagnostics());
            }
            let methods = ffi::methods::<ffi::Component>(program);
            let status = (methods.entry_point_code)(program, index as isize, 0, &mut code, &mut diagnostics);
            (methods.unknown.release)(program);
            (status, ffi::take_blob(code), ffi::take_blob(diagnostics))
        };
        if status < 0 || code.is_empty() {
            return Err(with_advice(String::from_utf8_lossy(&diagnostics).trim()));
        }
        Ok(code)
    }
}

/// Adds what to write instead, where Slang's own message does not say.
fn with_advice(diagnostics: &str) -> String {
    const ADVICE: [(&str, &str); 5] = [
        ("'store' is not a member of 'SpanMut", "assign to the field, as in `items[i].a = v`"),
        (
            "coherent operations",
            "`loadCoherent` and `storeCoherent` are not offered. Declare the memory `globallycoherent`",
        ),
        ("derivative group", "only a fragment shader has `ddx` and `Sample`. Write `SampleLevel(sampler, uv, 0)`"),
        ("volatile", "`volatile` is not offered. Use atomics"),
        (
            "expected entry point to be a function",
            "name a generic entry point with its arguments, as `ShaderOptions::entry(\"main<float>\", ..)` does",
        ),
    ];
    let advice = ADVICE.iter().filter(|(sign, _)| diagnostics.contains(sign));
    advice.fold(diagnostics.into(), |text, (_, advice)| format!("{text}\nhelp: {advice}"))
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: nothing borrows from the request any more.
        unsafe { (self.api.spDestroyCompileRequest)(self.request) }
    }
}
