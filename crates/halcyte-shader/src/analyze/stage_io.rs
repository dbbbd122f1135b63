//! The inputs and outputs of a stage: varyings, colour outputs and system values.

use halcyte_hal::Stage;

use super::{Problem, types};
use crate::reflect::Type;
use crate::slang::reflection::{VarLayout, category, kind};
use crate::{ColorOutput, EntryPoint, Varying};

/// The semantics on offer, without `SV_`. The others would need a feature that no backend has, or would do nothing.
const SYSTEM_VALUES: &str = "DispatchThreadID GroupID GroupIndex GroupThreadID VulkanVertexID VulkanInstanceID \
    StartVertexLocation StartInstanceLocation DrawIndex Position PointSize PointCoord ClipDistance CullDistance \
    CullPrimitive PrimitiveID IsFrontFace SampleIndex VulkanSamplePosition Coverage Target Depth DepthGreaterEqual \
    DepthLessEqual";

/// Records a parameter or the result, which the shader calls `path`.
pub(super) fn add(entry: &mut EntryPoint, variable: VarLayout<'_>, path: &str) -> Result<(), Problem> {
    walk(entry, variable, path, [0, 0])
}

fn walk(entry: &mut EntryPoint, variable: VarLayout<'_>, path: &str, base: [u32; 2]) -> Result<(), Problem> {
    let input = base[0].saturating_add(variable.offset(category::INPUT));
    let output = base[1].saturating_add(variable.offset(category::OUTPUT));
    if variable.ty().kind() == kind::STRUCT {
        return variable
            .fields()
            .try_for_each(|field| walk(entry, field, &format!("{path}.{}", field.variable().name()), [input, output]));
    }

    let (semantic, index) = variable.semantic();
    match semantic.as_str() {
        "SV_VERTEXID" | "SV_INSTANCEID" => {
            return Err(format!("spell the semantic of `{path}` in `{}` as SV_VertexID or SV_InstanceID", entry.name));
        }
        name if name.starts_with("SV_")
            && !SYSTEM_VALUES.split(' ').any(|known| name[3..].eq_ignore_ascii_case(known)) =>
        {
            return Err(format!("`{path}` in `{}` has the semantic {name}, which Halcyte does not offer", entry.name));
        }
        _ => {}
    }
    let categories = variable.categories();
    let (is_input, is_output) = (categories.contains(&category::INPUT), categories.contains(&category::OUTPUT));
    if is_output && matches!(entry.stage, Stage::Compute | Stage::Task) {
        return Err(format!(
            "`{}` has an output, and its stage has nowhere to send one. Return `void`, and write to a `SpanMut`",
            entry.name
        ));
    }
    let is_color =
        entry.stage == Stage::Fragment && is_output && (semantic == "SV_TARGET" || !semantic.starts_with("SV_"));
    if !is_color && (semantic.starts_with("SV_") || !(is_input || is_output)) {
        return Ok(());
    }
    if is_input && entry.stage == Stage::Vertex {
        return Err(format!(
            "`{path}` in `{}` is a vertex attribute, and there are no vertex buffers. Take `uint id: SV_VertexID` and \
             read the vertex from a `Span<T>` in `uniform Args args`",
            entry.name
        ));
    }
    if is_input && entry.stage != Stage::Fragment {
        if entry.stage == Stage::Mesh {
            // The payload.
            return Ok(());
        }
        return Err(format!(
            "nothing gives a value to `{path}` in `{}`. Mark the argument struct `uniform`, or give the parameter a \
             semantic such as SV_DispatchThreadID",
            entry.name
        ));
    }

    let ty = types::plain(variable.ty())
        .ok_or_else(|| format!("`{path}` in `{}` cannot pass between stages. Make it of numbers", entry.name))?;
    if is_color {
        // The second source of dual-source blending shares the first's attachment.
        if (index, output) == (1, 0) && entry.color_outputs.iter().any(|first| first.location == 0) {
            return Ok(());
        }
        // Vulkan would go by the order, and the other targets by the semantic.
        if semantic != "SV_TARGET" || index != output {
            return Err(format!(
                "`{path}` is colour output {output} of `{}`. Give it the semantic SV_Target{output}, and declare the \
                 outputs in order with no gaps",
                entry.name
            ));
        }
        let (element, count) = match &ty {
            Type::Array(element, count) => (&**element, *count),
            single => (single, 1),
        };
        let (scalar, components) = match *element {
            Type::Scalar(scalar) => (scalar, 1),
            Type::Vector(scalar, components) => (scalar, components),
            _ => return Err(format!("the colour output `{path}` in `{}` must be a number or a vector", entry.name)),
        };
        entry.color_outputs.extend((output..).take(count as usize).map(|location| ColorOutput {
            location,
            scalar,
            components,
        }));
    } else {
        let name = path.rsplit('.').next().unwrap_or(path).into();
        let semantic = if semantic.is_empty() { semantic } else { format!("{semantic}{index}") };
        entry.varyings.push(Varying { name, semantic, location: if is_input { input } else { output }, ty });
    }
    Ok(())
}
