//! The checks on one stage of a pipeline.

use halcyte_shader::{EntryPoint, Stage};

use crate::error::{Name, within};
use crate::{Device, Error, Features, Result, Shader};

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
