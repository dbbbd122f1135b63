//! The mesh shading extension.

use halcyte_hal::extension::*;

use super::prelude::*;
use crate::shaders;

unsafe fn pipeline(cx: &Context<'_>, task: Option<&str>, mesh: &str) -> Verdict<PipelineId> {
    cx.needs(Features::MESH_SHADERS)?;
    let device = cx.extension::<dyn MeshShading>("MeshShading")?;
    let limits = device.mesh_limits();
    check(limits.max_vertices >= 256 && limits.mesh.max_total_workgroups >= 1 << 22, format!("too low: {limits:?}"))?;
    check(cx.recorder()?.extension::<dyn MeshCommands>().is_some(), "a list does not offer MeshCommands")?;
    let code = |entry| shaders::code(&shaders::MESH, &cx.request(entry));
    let (task, mesh, fragment) = (task.map(code).transpose()?, code(mesh)?, code("paint")?);
    // Every triangle faces the front, so this also shows that winding is as for vertex shaders.
    let state = one_target().primitive(Primitive::default().cull(Face::Back));
    let desc = MeshPipelineDesc::new(mesh.as_hal(), Some(fragment.as_hal()), &state);
    let desc = desc.task(task.as_ref().map(|code| code.as_hal()));
    Ok(cx.pipelines(device.create_mesh_pipelines(&[desc]), 1)?[0])
}

fn commands<'a>(list: &'a mut Recorder<'_>) -> &'a mut dyn MeshCommands {
    list.extension::<dyn MeshCommands>().expect("`pipeline` has checked for it")
}

fn args(color: Pixel, shift: [u32; 2]) -> Args {
    Args::new().with(unit(color)).with(shift)
}

unsafe fn mesh_draws_mix_with_ordinary_ones(cx: &Context<'_>) -> Verdict {
    let (mesh, target) = (pipeline(cx, None, "pixels")?, Target::new(cx)?);
    let (ordinary, uniforms) = (cx.render_pipeline("plain", one_target())?, Uniforms::new(cx, &columns(0..SIDE))?);
    target.draw(cx, |list| {
        commands(list).draw_mesh(mesh, &args(RED, [1, 2]), [3, 2, 1]);
        list.draw(ordinary, &uniforms.paint(BLUE), nth_quad(2));
        commands(list).draw_mesh(mesh, &args(GREEN, [2, 7]), [1, 1, 1]);
    })?;
    target.expect(cx, |x, y| match (x, y) {
        (2, 7) => GREEN,
        (2, _) => BLUE,
        (1..4, 2..4) => RED,
        _ => CLEAR,
    })
}

unsafe fn a_task_shader_launches_mesh_workgroups_with_a_payload(cx: &Context<'_>) -> Verdict {
    let (mesh, target) = (pipeline(cx, Some("staircase"), "row")?, Target::new(cx)?);
    target.draw(cx, |list| commands(list).draw_mesh(mesh, &args(RED, [1, 0]), [6, 1, 1]))?;
    target.expect(cx, |x, y| if y < 6 && (1..=y).contains(&x) { RED } else { CLEAR })
}

/// Draws three records, which follow one that the offset skips.
unsafe fn draw_records(cx: &Context<'_>, count: Option<u32>) -> Verdict<Target> {
    let (mesh, target) = (pipeline(cx, None, "pixels")?, Target::new(cx)?);
    let records = cx.buffer(&[[8u32, 8, 1], [4, 1, 1], [8, 8, 0], [1, 5, 1]])?;
    let count = count.map(|count| cx.buffer(&[9, count])).transpose()?;
    let draws = IndirectMeshDraws::new(records.id, 12, 3).count_buffer(count.map(|count| (count.id, 4)));
    target.draw(cx, |list| commands(list).draw_mesh_indirect(mesh, &args(RED, [0, 0]), &draws))?;
    Ok(target)
}

unsafe fn indirect_mesh_draws_run_each_record(cx: &Context<'_>) -> Verdict {
    draw_records(cx, None)?.expect(cx, |x, y| if matches!((x, y), (0..4, 0) | (0, 0..5)) { RED } else { CLEAR })
}

unsafe fn indirect_mesh_draws_stop_at_their_count(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::INDIRECT_COUNT)?;
    draw_records(cx, Some(2))?.expect(cx, |x, y| if matches!((x, y), (0..4, 0)) { RED } else { CLEAR })
}

cases![
    mesh_draws_mix_with_ordinary_ones,
    a_task_shader_launches_mesh_workgroups_with_a_payload,
    indirect_mesh_draws_run_each_record,
    indirect_mesh_draws_stop_at_their_count,
];
