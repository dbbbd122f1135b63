//! The inputs and outputs of a stage: varyings, colour outputs and system values.

use halcyte_hal::Stage;

use super::{Problem, at, types};
use crate::reflect::Type;
use crate::slang::reflection::{VarLayout, category, kind};
use crate::source::Sources;
use crate::{ColorOutput, EntryPoint, Varying, rewrite};

/// The semantics on offer, without `SV_`. The others would need a feature that no backend has, or would do nothing.
const SYSTEM_VALUES: &str = "DispatchThreadID GroupID GroupIndex GroupThreadID VulkanVertexID VulkanInstanceID \
    StartVertexLocation StartInstanceLocation DrawIndex Position PointSize PointCoord ClipDistance CullDistance \
    CullPrimitive PrimitiveID IsFrontFace SampleIndex VulkanSamplePosition Coverage Target Depth DepthGreaterEqual \
    DepthLessEqual RenderTargetArrayIndex ViewportArrayIndex ViewID Barycentrics ShadingRate";

pub(super) struct Interface<'a> {
    pub entry: EntryPoint,
    pub misplaced: Vec<[u32; 2]>,
    pub problems: Vec<Problem>,
    sources: &'a Sources,
    /// Whether the source gives locations.
    explicit: bool,
}

impl<'a> Interface<'a> {
    pub fn new(entry: EntryPoint, sources: &'a Sources) -> Self {
        Self {
            entry,
            misplaced: Vec::new(),
            problems: Vec::new(),
            sources,
            explicit: rewrite::gives_locations(sources),
        }
    }

    /// Records a parameter or the result, which the shader calls `path`.
    pub fn add(&mut self, variable: VarLayout<'_>, path: &str) {
        self.walk(variable, path, [0, 0]);
    }

    fn walk(&mut self, variable: VarLayout<'_>, path: &str, [input, output]: [u32; 2]) {
        let locations = [
            input.saturating_add(variable.offset(category::INPUT)),
            output.saturating_add(variable.offset(category::OUTPUT)),
        ];
        if variable.ty().kind() == kind::STRUCT {
            return variable
                .fields()
                .for_each(|field| self.walk(field, &format!("{path}.{}", field.variable().name()), locations));
        }
        let name = path.rsplit('.').next().unwrap_or(path);
        if let Err(problem) = self.leaf(variable, name, locations) {
            let word = if path == "result" { &self.entry.name } else { name };
            self.problems.push(at(self.sources, word, format!("`{path}` in `{}` {problem}", self.entry.name)));
        }
    }

    fn leaf(&mut self, variable: VarLayout<'_>, name: &str, [input, output]: [u32; 2]) -> Result<(), Problem> {
        let ((semantic, index), stage) = (variable.semantic(), self.entry.stage);
        match semantic.strip_prefix("SV_") {
            Some("VERTEXID" | "INSTANCEID") => {
                return Err("must spell its semantic as SV_VertexID or SV_InstanceID".into());
            }
            Some(value) if !SYSTEM_VALUES.split(' ').any(|known| value.eq_ignore_ascii_case(known)) => {
                return Err(format!("has the semantic {semantic}, which Halcyte does not offer"));
            }
            _ => {}
        }
        let categories = variable.categories();
        let (is_input, is_output) = (categories.contains(&category::INPUT), categories.contains(&category::OUTPUT));
        let is_color =
            stage == Stage::Fragment && is_output && (semantic == "SV_TARGET" || !semantic.starts_with("SV_"));
        match stage {
            Stage::Compute | Stage::Task if is_output => {
                return Err(
                    "is an output, and its stage has nowhere to send one. Return `void`, and write to a buffer".into(),
                );
            }
            _ if !is_color && (semantic.starts_with("SV_") || !(is_input || is_output)) => return Ok(()),
            // The payload.
            Stage::Mesh if is_input => return Ok(()),
            Stage::Compute | Stage::Task => {
                return Err(
                    "is given no value. Mark it `uniform`, or give it a semantic such as SV_DispatchThreadID".into()
                );
            }
            _ => {}
        }
        let ty = types::plain(variable.ty()).ok_or("cannot pass between stages. Make it of numbers")?;
        if is_color {
            return self.color(&ty, output, (semantic == "SV_TARGET").then_some(index));
        }
        let semantic = if semantic.is_empty() { semantic } else { format!("{semantic}{index}") };
        let varying = Varying {
            name: name.into(),
            semantic,
            location: if is_input { input } else { output },
            explicit: self.explicit,
            ty,
        };
        if is_input && stage == Stage::Vertex {
            self.entry.attributes.push(varying.clone());
        }
        if is_output || stage == Stage::Fragment {
            self.entry.varyings.push(Varying { location: if is_output { output } else { input }, ..varying });
        }
        Ok(())
    }

    /// `target` is the number in its semantic.
    fn color(&mut self, ty: &Type, output: u32, target: Option<u32>) -> Result<(), Problem> {
        // The second source of dual-source blending shares the first's attachment.
        if (target, output) == (Some(1), 0)
            && self.explicit
            && self.entry.color_outputs.iter().any(|first| first.location == 0)
        {
            return Ok(());
        }
        let first = target.filter(|_| !self.explicit).unwrap_or(output);
        self.misplaced.extend((first != output).then_some([output, first]));
        let (element, count) = match ty {
            Type::Array(element, count) => (&**element, *count),
            single => (single, 1),
        };
        let (scalar, components) = match *element {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Vector(scalar, components) => (scalar, components),
            _ => return Err("is a colour output, and must be a number or a vector".into()),
        };
        self.entry.color_outputs.extend((first..=u32::MAX).take(count as usize).map(|location| ColorOutput {
            location,
            scalar,
            components,
        }));
        Ok(())
    }
}
