//! What is chosen for one shader, and not for all that a compiler sees.

use halcyte_hal::Stage;

use crate::Result;
use crate::format::{Reader, STAGES, Writer};

/// The defines and the entry points of one shader.
///
/// ```
/// use halcyte_shader::{Compiler, ShaderOptions, Stage};
///
/// let options = ShaderOptions::new().define("GROUP", "64").entry("fill<float>", Stage::Compute);
/// let library = Compiler::default().with(&options).compile("fill.slang", "
///     [numthreads(GROUP, 1, 1)]
///     void fill<T>(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<T> items, uniform T value) {
///         items[id.x] = value;
///     }
/// ")?;
/// assert_eq!(library.entry("fill<float>")?.workgroup_size, [64, 1, 1]);
/// # Ok::<(), halcyte_shader::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ShaderOptions {
    pub(crate) defines: Vec<(String, String)>,
    pub(crate) entries: Vec<(String, Stage)>,
}

impl ShaderOptions {
    /// No defines, and the entry points that the source shows.
    pub fn new() -> Self {
        Self::default()
    }

    /// Defines a preprocessor macro. WGSL has none, so there it gives the `override` of that name its default.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let name = name.into();
        self.defines.retain(|(known, _)| *known != name);
        self.defines.push((name, value.into()));
        self
    }

    /// Names an entry point. Once any is named, the library has only those.
    ///
    /// A generic function of Slang is named with its arguments, as in `reduce<float, 256>`. For GLSL the name is `main`.
    pub fn entry(mut self, name: impl Into<String>, stage: Stage) -> Self {
        self.entries.push((name.into(), stage));
        self
    }
}

/// All that decides what is made of a source.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub shader: ShaderOptions,
    pub include_dirs: Vec<String>,
    pub debug_checks: bool,
}

impl Settings {
    pub fn write(&self, out: &mut Writer) {
        out.list(&self.shader.defines, |out, (name, value)| {
            [name, value].into_iter().for_each(|text| out.string(text))
        });
        out.list(&self.shader.entries, |out, (name, stage)| {
            out.string(name);
            out.choice(&STAGES, *stage);
        });
        out.strings(&self.include_dirs);
        out.bool(self.debug_checks);
    }

    pub fn read(input: &mut Reader<'_>) -> Result<Self> {
        let defines = input.list(|input| Ok((input.string()?, input.string()?)))?;
        let entries = input.list(|input| Ok((input.string()?, input.choice(&STAGES)?)))?;
        Ok(Self {
            shader: ShaderOptions { defines, entries },
            include_dirs: input.list(Reader::string)?,
            debug_checks: input.bool()?,
        })
    }

    /// Whether the library is to have this entry point.
    pub fn wants(&self, name: &str, stage: Stage) -> bool {
        self.shader.entries.is_empty() || self.shader.entries.iter().any(|entry| entry.0 == name && entry.1 == stage)
    }
}
