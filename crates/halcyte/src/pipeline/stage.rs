//! The checks on one stage of a pipeline, and on its arguments.

use halcyte_shader::reflect::{self, Type};
use halcyte_shader::{EntryPoint, Stage};

use crate::error::{Name, within};
use crate::{Args, Device, Error, Features, Result, Shader, error};

/// [`check_layout`] for some type. Passing it along keeps the code that builds pipelines from being generic.
pub(crate) type LayoutCheck = fn(Name<'_>, Option<&Type>) -> Result<()>;

/// Checks that `A` is what a shader with these arguments takes.
pub(crate) fn check_layout<A: Args>(name: Name<'_>, shader: Option<&Type>) -> Result<()> {
    let problem = match (A::fixed_layout(), shader) {
        (None, _) | (Some(None), None) => return Ok(()),
        (Some(Some(rust)), Some(shader)) => match reflect::check(&rust, shader) {
            Ok(()) => return Ok(()),
            Err(mismatch) => mismatch.to_string(),
        },
        (Some(Some(rust)), None) => {
            format!("Rust has `{rust}`, and the shader has no `uniform` parameter: use `()`, or add one")
        }
        (Some(None), Some(shader)) => {
            format!("Rust has `()`, and the shader takes `{shader}`: derive `Args` for a struct like it")
        }
    };
    Err(error::Layout { subject: name.to_string(), problem }.into())
}

/// The arguments that the stages of one pipeline share. A stage may also take none.
pub(crate) fn shared_layout<'a>(
    name: Name<'_>,
    entries: impl IntoIterator<Item = &'a EntryPoint>,
) -> Result<Option<Type>> {
    let mut layouts = entries.into_iter().filter_map(|entry| Some((entry, entry.args.as_ref()?)));
    let Some((first, layout)) = layouts.next() else { return Ok(None) };
    for (entry, other) in layouts {
        if let Err(mismatch) = reflect::check(layout, other) {
            let problem = format!(
                "`{}` and `{}` must take the same struct, and differ at `{}`",
                first.name, entry.name, mismatch.path
            );
            return Err(error::Layout { subject: name.to_string(), problem }.into());
        }
    }
    Ok(Some(layout.clone()))
}

impl Device {
    /// Finds an entry point, and checks that this device can run it as `stage`.
    pub(crate) fn entry<'a>(
        &self,
        name: Name<'_>,
        shader: &'a Shader,
        entry: &str,
        stage: Stage,
        unchecked: bool,
    ) -> Result<&'a EntryPoint> {
        self.core.alive()?;
        crate::error::require(
            self.is_debugging() || !shader.has_debug_checks(),
            name,
            "its shader was compiled with debug checks, so the device needs `DeviceDesc::debug`",
        )?;
        let entry = shader.entry(entry)?;
        if entry.stage != stage {
            return Err(Error::invalid(
                name,
                format!("`{}` is a {:?} shader, and a {stage:?} shader is needed", entry.name, entry.stage),
            ));
        }
        if entry.uses_raw_pointers && !unchecked {
            let problem = format!(
                "`{}` uses raw pointers or unchecked access, so its description needs `unsafe {{ .unchecked() }}`",
                entry.name
            );
            return Err(Error::invalid(name, problem));
        }
        // Every backend that runs shaders at all has these.
        self.core.require(name, entry.features - (Features::COMPUTE | Features::RENDER))?;
        Ok(entry)
    }

    pub(crate) fn check_workgroup(&self, name: Name<'_>, size: [u32; 3]) -> Result<()> {
        crate::error::require(!size.contains(&0), name, "a workgroup's size cannot be 0")?;
        for (side, limit) in size.into_iter().zip(self.limits().max_workgroup_size) {
            within(name, "the size of a workgroup along one axis", side, limit)?;
        }
        within(
            name,
            "the number of threads in a workgroup",
            size.into_iter().map(u64::from).product::<u64>(),
            self.limits().max_workgroup_threads,
        )
    }
}
