//! Tells a source's language, and any stage, from its name.

use halcyte_hal::Stage;

use crate::source::{self, Sources};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Slang,
    Hlsl,
    Wgsl,
    Glsl,
    SpirV,
}

/// The extensions that name a stage, as `glslc` takes them.
const STAGES: [(&str, Stage); 5] = [
    ("comp", Stage::Compute),
    ("vert", Stage::Vertex),
    ("frag", Stage::Fragment),
    ("mesh", Stage::Mesh),
    ("task", Stage::Task),
];
const OTHER_STAGES: [&str; 9] = ["geom", "tesc", "tese", "rgen", "rint", "rahit", "rchit", "rmiss", "rcall"];

/// What is said of an entry point in any other stage.
pub(crate) const NO_SUCH_STAGE: &str = "is in a stage that Halcyte lacks: geometry, tessellation, callable, or a \
    ray-tracing stage of a shader that has globals or is not in Slang or HLSL";

/// Whether the bytes start as SPIR-V does, in either byte order.
pub(crate) fn is_spirv(bytes: &[u8]) -> bool {
    let magic = rspirv::spirv::MAGIC_NUMBER;
    bytes.starts_with(&magic.to_le_bytes()) || bytes.starts_with(&magic.to_be_bytes())
}

impl Sources {
    /// The last two extensions of the name, the last first.
    fn extensions(&self) -> Vec<String> {
        let parts: Vec<_> = source::file_name(&self.name).split('.').skip(1).collect();
        parts.iter().rev().take(2).map(|part| part.to_lowercase()).collect()
    }

    pub fn language(&self) -> Language {
        let has_version = || self.main.lines().any(|line| directive(line, "version").is_some());
        match self.extensions().first().map_or("", String::as_str) {
            _ if !self.binary.is_empty() => Language::SpirV,
            "wgsl" => Language::Wgsl,
            "hlsl" => Language::Hlsl,
            "glsl" => Language::Glsl,
            "slang" => Language::Slang,
            // HLSL is saved under these names too, and has no such directive.
            _ if self.stage().is_some() || self.names_another_stage() => {
                if has_version() {
                    Language::Glsl
                } else {
                    Language::Hlsl
                }
            }
            _ => Language::Slang,
        }
    }

    /// The stage in a name such as `blur.comp` or `sky.frag.hlsl`.
    pub fn stage(&self) -> Option<Stage> {
        self.extensions().iter().find_map(|extension| Some(STAGES.iter().find(|known| known.0 == extension)?.1))
    }

    pub fn names_another_stage(&self) -> bool {
        self.extensions().iter().any(|extension| OTHER_STAGES.contains(&extension.as_str()))
    }
}

/// The rest of the line, if it is this directive of the preprocessor.
pub(crate) fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim())
}
