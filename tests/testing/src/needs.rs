//! What a test needs that a machine may lack.
//!
//! Rust's test harness cannot report "not run" once a test has started, so a test that lacks something fails. Its name
//! holds `given_` and the need, by which `cargo xtask test` leaves it out beforehand and says so.

use std::path::PathBuf;

use halcyte::{AdapterInfo, AdapterKind, Device, Features};

/// Fails the test unless `met`, or if its name does not hold `given_{need}`.
#[track_caller]
pub fn given(need: &str, met: bool) {
    let (tag, thread) = (format!("given_{need}"), std::thread::current());
    let test = thread.name().unwrap_or(&tag);
    assert!(test.contains(&tag), "the name of {test} must hold `{tag}`, so that it can be left out");
    assert!(met, "not run, for want of {need}. `cargo xtask test` leaves such tests out, and so does `--skip {tag}`");
}

/// Fails the test unless `device` has `features`. Its name must hold each, as in `given_mesh_shaders`.
#[track_caller]
pub fn require(device: &Device, features: Features) {
    for (name, feature) in features.iter_names() {
        given(&name.to_lowercase(), device.features().contains(feature));
    }
}

/// A file of the folder `shared` beside the checkout, which holds inputs that are not the project's to publish.
///
/// The test's name must hold `given_shared_files`.
#[track_caller]
pub fn shared(file: &str) -> PathBuf {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../../../shared");
    given("shared_files", folder.exists());
    let path = folder.join(file);
    assert!(path.exists(), "{} is missing", path.display());
    path
}

/// The conformance cases that a built-in backend is excused from on `adapter`. It must pass every other.
pub fn excused_cases(adapter: &AdapterInfo) -> Vec<&'static str> {
    const EXTENSIONS: &[&str] = &["layered::a_mesh", "mesh::", "rays::"];
    const MULTI_DRAW: &str = "draws::each_draw_of_a_multi_draw";
    const VULKAN_ONLY: &[&str] = &["passes::a_view_mask", "queries::timestamps_inside_a_pass", MULTI_DRAW];
    // Software drivers have none of these, and a GPU may lack any.
    const RASTERISER: &[&str] = &["fragments::conservative", "fragments::barycentrics", "fragments::a_shading_rate"];
    const EXTREMES: &str = "fragments::depth_resolves_to_its_least";
    const DX12_PASSES: &[&str] = &[EXTREMES, "fragments::depth_resolves_to_its_first", "layered::each_view"];
    const FILLS: &[&str] = &["fills::a_byte", "fills::a_word"];
    const INDIRECT_COUNT: &[&str] = &["draws::a_count_in_a_buffer_limits_the_draws"];
    const QUEUES: &[&str] = &[
        "timeline::the_transfer_queue_waits_and_is_waited_for",
        "timeline::the_compute_queue_waits_and_is_waited_for",
        "compute::the_compute_queue_dispatches",
    ];
    const WIDE_TEXELS: &str = "storage::atomics_on_a_wide_texel";
    const REDUCTION: &str = "sampling::a_reduction";
    // Direct3D has the views only in recent versions, and never the copies.
    const DX12_TEXTURES: &[&str] =
        &[WIDE_TEXELS, REDUCTION, "reinterpreting::a_view", "reinterpreting::a_copy_between"];
    const METAL_TEXTURES: &[&str] = &[WIDE_TEXELS, REDUCTION, "sampling::a_bias", "reinterpreting::a_view_of_blocks"];
    match &*adapter.backend {
        "vulkan" if adapter.kind == AdapterKind::Software => [QUEUES, RASTERISER, &[EXTREMES]].concat(),
        // A GPU's driver may have one queue, neither extension, no multi-draws or counts, and no headless surfaces.
        "vulkan" => {
            let others = [EXTREMES, WIDE_TEXELS, REDUCTION, MULTI_DRAW, "present::", "frontend::dropped_frames"];
            [QUEUES, EXTENSIONS, RASTERISER, INDIRECT_COUNT, &others].concat()
        }
        "dx12" if adapter.workarounds.iter().any(|name| *name == "ids_in_buffer") => {
            [EXTENSIONS, VULKAN_ONLY, RASTERISER, DX12_PASSES, DX12_TEXTURES, FILLS, INDIRECT_COUNT, &["layered::"]]
                .concat()
        }
        "dx12" => [EXTENSIONS, VULKAN_ONLY, RASTERISER, DX12_PASSES, DX12_TEXTURES, FILLS].concat(),
        // A virtual machine's GPU has no timestamp counters.
        "metal" => [
            EXTENSIONS,
            VULKAN_ONLY,
            METAL_TEXTURES,
            &FILLS[1..],
            RASTERISER,
            INDIRECT_COUNT,
            &["queries::timestamps", "queries::statistics"],
        ]
        .concat(),
        other => panic!("no list of conformance cases is kept for the backend {other}"),
    }
}
