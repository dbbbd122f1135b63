//! The rules on what a vertex shader passes to a fragment shader.

use naga::{ArraySize, Binding, BuiltIn, TypeInner};

use super::stage::{Reflected, Varying};
use crate::Result;

pub fn check_vertex_outputs(shader: &Reflected<'_>, limits: &wgt::Limits, points: bool) -> Result<()> {
    let outputs = shader.outputs();
    let clip_distances = |output: &Varying<'_>| match output.ty {
        TypeInner::Array { size: ArraySize::Constant(count), .. } => count.get().div_ceil(4),
        _ => 0,
    };
    let reserved: u32 = outputs.iter().map(clip_distances).sum();
    check_locations(&outputs, limits, reserved, reserved + u32::from(points))
}

pub fn check_fragment_inputs(
    shader: &Reflected<'_>,
    vertex: Option<&Reflected<'_>>,
    limits: &wgt::Limits,
) -> Result<()> {
    let inputs = shader.inputs();
    let counts = |input: &&Varying<'_>| matches!(input.binding, Binding::BuiltIn(built_in) if !matches!(built_in, BuiltIn::Position { .. }));
    check_locations(&inputs, limits, 0, inputs.iter().filter(counts).count() as u32)?;

    let Some(outputs) = vertex.map(Reflected::outputs) else { return Ok(()) };
    for input in &inputs {
        let Some(location) = input.location() else { continue };
        let Some(output) = outputs.iter().find(|output| output.location() == Some(location)) else {
            bail!(Mismatch, "the vertex shader has no output for its @location({location})")
        };
        // WebGPU wants the same type. wgpu also takes a shorter vector, and its programs rely on that.
        ensure!(
            input.ty.scalar() == output.ty.scalar() && input.components() <= output.components(),
            Mismatch,
            "@location({location}) is {}, and {} in the vertex shader",
            input.type_name(),
            output.type_name()
        );
        let [ours, theirs] = [input, output].map(|varying| match *varying.binding {
            Binding::Location { interpolation, sampling, .. } => (interpolation, sampling),
            Binding::BuiltIn(_) => (None, None),
        });
        ensure!(
            ours == theirs,
            Mismatch,
            "@location({location}) is interpolated as {ours:?}, and as {theirs:?} in the vertex shader"
        );
    }
    Ok(())
}

/// Built-ins take the last `reserved` locations, and count as `built_ins` variables.
fn check_locations(varyings: &[Varying<'_>], limits: &wgt::Limits, reserved: u32, built_ins: u32) -> Result<()> {
    let locations = || varyings.iter().filter_map(Varying::location);
    let most = limits.max_inter_stage_shader_variables;
    if let Some(location) = locations().find(|location| location.saturating_add(reserved) >= most) {
        let left = most.saturating_sub(reserved);
        bail!(Limit, "it has @location({location}), and max_inter_stage_shader_variables leaves it {left} locations");
    }
    let count = locations().count() as u32 + built_ins;
    ensure_limit!(count, limits, max_inter_stage_shader_variables, "the number of its inter-stage variables");
    Ok(())
}
