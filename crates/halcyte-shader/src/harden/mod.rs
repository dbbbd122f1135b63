//! Makes Slang's SPIR-V safe, and its results the same on every target.
//!
//! The outcome has one function, and still has [markers](crate::spirv::Marker) for resources and addresses. Each target
//! starts from it.

mod arithmetic;
mod copies;
mod debug;
mod fallthrough;
mod indices;
mod needs;
mod origins;
mod packed;
mod places;
mod prepare;
mod resources;
mod stages;
mod zeroing;

pub(crate) use self::places::align;
pub(crate) use self::resources::{guard_formats, guard_texels};
use crate::spirv::{Module, Op, Refusal};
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

/// Hardens the code of `entry`, and fills in what only its code can tell.
///
/// `optimize` must inline every function.
pub(crate) fn harden(
    bytes: &[u8],
    entry: &mut EntryPoint,
    constants: &mut [Constant],
    options: Options,
    optimize: impl FnOnce(&[u8]) -> Result<Vec<u8>, String>,
) -> Result<Module, Refusal> {
    let mut module = Module::parse(&prepare::widen_zeros(bytes))?;
    needs::read_constants(&module, entry, constants)?;
    fallthrough::mend(&mut module);
    let disabled = prepare::run(&mut module, options)?;
    let [indices, arithmetic, zeroing, textures, origins] = [1, 2, 4, 8, 16].map(|bit| disabled & bit == 0);
    let checks = Checks { indices, arithmetic, zeroing, textures, origins, debug: options.debug };
    // Before the optimiser, which would give what is undefined a value of its own choice.
    arithmetic::define(&mut module, checks);
    packed::widen(&mut module);

    let mut module = Module::parse(&optimize(&module.to_bytes(true))?)?;
    if let Some(call) = module.code().find(|inst| inst.op == Op::FunctionCall) {
        return module.refuse(call.line, "this function cannot be inlined. A shader cannot recurse");
    }
    packed::drop_capabilities(&mut module);
    copies::forward(&mut module);
    places::resolve_fields(&mut module)?;
    resources::pass_as_handles(&mut module, checks)?;
    module.remove_dead_code();
    needs::read_features(&module, entry)?;
    origins::check(&mut module, checks, entry.args.as_ref())?;
    stages::guard(&mut module, checks);
    let unchecked = indices::clamp(&mut module, checks) | places::guard(&mut module, checks, &mut entry.features)?;
    entry.uses_raw_pointers |= unchecked || disabled != 0;
    if checks.textures {
        resources::guard_levels(&mut module, checks);
    }
    debug::write_reports(&mut module)?;
    module.remove_dead_code();
    zeroing::run(&mut module, checks);
    Ok(module)
}
