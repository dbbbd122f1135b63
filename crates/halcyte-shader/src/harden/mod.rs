//! Makes a compiler's SPIR-V safe, and its results the same on every target.
//!
//! The outcome has one function, and still has [markers](crate::spirv::Marker) for resources and addresses. Each target
//! starts from it.

mod arithmetic;
mod attributes;
mod bfloat;
mod bindings;
mod bits;
mod coherence;
mod copies;
mod debug;
mod expand;
mod extremes;
mod fallthrough;
mod indices;
mod legalize;
mod needs;
mod origins;
mod overwrites;
mod packed;
mod places;
mod prepare;
mod ranges;
mod rays;
mod resources;
mod routing;
mod stages;
mod storage;
mod varyings;
mod zeroing;

use halcyte_hal::Stage;

#[cfg(feature = "wgsl")]
pub(crate) use self::bindings::CONSTANTS_SET;
pub(crate) use self::bindings::{COMBINED, Declarations};
pub(crate) use self::coherence::COHERENT;
pub use self::legalize::legalize_spirv;
pub(crate) use self::places::{align, load_words};
pub(crate) use self::resources::{guard_formats, guard_texels};
use crate::spirv::{Capability, Module, Op, Refusal};
use crate::{Constant, EntryPoint};

/// What the source as a whole asks for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    /// Faults and `printf` go to the [report](crate::report).
    pub debug: bool,
    /// No float operation may be fused or reordered.
    pub precise: bool,
}

/// The checks in force. The bits that disable them are those of `Checks` in `slang/halcyte_checks.slang`.
#[derive(Clone, Copy, Debug)]
struct Checks {
    indices: bool,
    arithmetic: bool,
    zeroing: bool,
    textures: bool,
    origins: bool,
    debug: bool,
}

/// Reads the code that Slang made of one entry point, and mends what is not valid in it.
pub(crate) fn read_slang(bytes: &[u8]) -> Result<Module, String> {
    let mut module = Module::parse(&prepare::widen_zeros(bytes))?;
    fallthrough::mend(&mut module);
    prepare::keep_unsigned(&mut module);
    rays::push_arguments(&mut module);
    Ok(module)
}

/// Hardens the code of `entry`, and fills in what only its code can tell. That includes its varyings, unless Slang has
/// given `declarations`.
///
/// `inline` must leave one function.
pub(crate) fn harden(
    mut module: Module,
    entry: &mut EntryPoint,
    declarations: Option<&Declarations>,
    constants: &mut [Constant],
    options: Options,
    inline: impl FnOnce(Module) -> Result<Module, String>,
) -> Result<Module, Vec<Refusal>> {
    needs::read_constants(&module, entry, constants).map_err(Refusal::from)?;
    let is_coherent = coherence::take_declarations(&mut module);
    expand::run(&mut module);
    extremes::undeclare(&mut module);
    bfloat::lower(&mut module);
    rays::mark_volatile(&mut module, entry.stage);
    let disabled = prepare::run(&mut module, options)?;
    let [indices, arithmetic, zeroing, textures, origins] = [1, 2, 4, 8, 16].map(|bit| disabled & bit == 0);
    let checks = Checks { indices, arithmetic, zeroing, textures, origins, debug: options.debug };
    // Before the optimiser, which would give what is undefined a value of its own choice.
    arithmetic::define(&mut module, checks);
    legalize::run(&mut module);
    packed::widen(&mut module);

    // The optimiser skips most of its passes in a module with an extension that it does not list.
    let bfloat = module.extensions.take("SPV_KHR_bfloat16");
    let mut module = inline(module).map_err(Refusal::from)?;
    module.extensions.extend(bfloat);
    if let Some(call) = module.code().find(|inst| inst.op == Op::FunctionCall) {
        return Err(module.refusal(call.line, "this function cannot be inlined. A shader cannot recurse").into());
    }
    packed::drop_capabilities(&mut module);
    let mut inputs = Vec::new();
    if entry.by_name {
        module.remove_dead_code();
        if declarations.is_none() {
            varyings::split_blocks(&mut module, entry.stage);
            varyings::reflect_all(&mut module, entry);
        }
        if entry.stage == Stage::Vertex {
            inputs = attributes::reflect(&mut module, entry);
        }
        bindings::lower(&mut module, entry, declarations.unwrap_or(&Declarations::default()));
    }
    copies::forward(&mut module);
    places::resolve_fields(&mut module);
    resources::pass_as_handles(&mut module, checks);
    module.remove_dead_code();
    routing::declare(&mut module);
    storage::check_wide_texels(&mut module);
    needs::read_features(&mut module, entry);
    rays::reflect(&mut module, entry);
    module.check()?;

    entry.args.iter_mut().for_each(|args| storage::find_accesses(&mut module, args));
    origins::check(&mut module, checks, entry.args.as_ref());
    entry.overwrites = overwrites::prove(&module, entry);
    stages::guard(&mut module, checks);
    routing::guard(&mut module, checks);
    rays::guard(&mut module, checks, entry.stage);
    let unchecked = indices::clamp(&mut module, checks) | places::guard(&mut module, checks, &mut entry.features);
    entry.uses_raw_pointers |= unchecked || disabled != 0;
    if checks.textures {
        resources::guard_levels(&mut module, checks);
        resources::guard_atomics(&mut module);
    }
    module.check()?;
    extremes::lower(&mut module);
    attributes::fetch(&mut module, entry, &inputs);
    debug::write_reports(&mut module)?;
    module.remove_dead_code();
    // naga declares it for any 16-bit type.
    if !needs::passes_16_bits(&module) {
        module.capabilities.remove(&Capability::StorageInputOutput16);
    }
    coherence::widen_fences(&mut module);
    module.extensions.extend(is_coherent.then(|| COHERENT.into()));
    zeroing::run(&mut module, checks);
    Ok(module)
}
