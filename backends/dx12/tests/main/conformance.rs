//! The conformance suite on Direct3D 12, with every barrier and use held to Direct3D's rules on the way.

use halcyte_conformance::Suite;
use halcyte_hal::{AdapterInfo, Aspect, Device, Features, Format, FormatSupport};
use halcyte_layers::Layer;

use crate::backend::{instance, is_wine, open};
use crate::replay::Replay;

/// Wine's Direct3D 12 takes a stencil plane for an array layer in a copy.
const COPY_STENCIL: [&str; 7] = [
    "textures::every_offered_format_keeps_its_bytes",
    "textures::depth_and_stencil_are_copied_separately",
    "textures::depth_and_stencil_are_copied_after_a_pass_to_a_slice_of_a_volume",
    "sampling::depth_and_stencil_are_seen_in_the_first_channel",
    "depth::every_stencil_operation_follows_its_formula",
    "depth::stencil_outcomes_masks_and_faces_are_told_apart",
    "depth::one_aspect_is_sampled_while_the_other_is_written",
];

/// Wine gives its passes to lavapipe without the Vulkan backend's workaround `unused_color`.
const NO_COLORS: &str = "passes::a_pass_with_no_colours_leaves_each_later_target_its_own_state";

/// Every case must pass, but for those in `skipped` and those that the backend is excused from.
fn run(suite: Suite<'_>, skipped: &[&str]) {
    let report = skipped.iter().copied().fold(suite, Suite::skip).run_with(|case| println!("{case}"));
    println!("{}", report.summary());
    report.assert_passed_except(&[skipped, &halcyte_testing::excused_cases(open(&instance()).info())].concat());
}

#[test]
fn the_backend_conforms_and_keeps_the_rules_for_states() {
    let (replay, instance) = (Replay::default(), instance());
    let skipped = if is_wine() { [&COPY_STENCIL[..], &[NO_COLORS]].concat() } else { Vec::new() };
    run(Suite::new(|| Ok(replay.wrap(open(&instance)))), &skipped);
    replay.assert_clean();
}

#[test]
fn every_format_without_stencil_keeps_its_bytes() {
    struct NoStencil(Box<dyn Device>);

    // SAFETY: it only offers less.
    unsafe impl Layer for NoStencil {
        fn inner(&self) -> &(dyn Device + 'static) {
            &*self.0
        }

        fn format_support(&self, format: Format) -> FormatSupport {
            if format.has(Aspect::Stencil) { FormatSupport::default() } else { self.0.format_support(format) }
        }
    }

    run(Suite::new(|| Ok(NoStencil(open(&instance())).into_device())).filter(COPY_STENCIL[0]), &[]);
}

/// Wine has layered passes, and lacks only the shaders that draw in them.
#[test]
fn layers_are_cleared_and_resolved() {
    struct Layered(Box<dyn Device>, AdapterInfo);

    // SAFETY: the one case that is run has no shader.
    unsafe impl Layer for Layered {
        fn inner(&self) -> &(dyn Device + 'static) {
            &*self.0
        }

        fn info(&self) -> &AdapterInfo {
            &self.1
        }
    }

    let replay = Replay::default();
    let layered = || {
        let device = replay.wrap(open(&instance()));
        let mut info = device.info().clone();
        info.features |= Features::LAYERED_RENDERING;
        Ok(Layered(device, info).into_device())
    };
    let report = Suite::new(layered).filter("layered::with_no_draw").run_with(|case| println!("{case}"));
    report.assert_passed_except(&[]);
    assert!(replay.broken().is_empty(), "{:#?}", replay.broken());
}

#[test]
fn buffers_keep_their_bytes_as_committed_resources() {
    let instance = instance().with_workaround("committed_resources").unwrap();
    run(Suite::new(|| Ok(open(&instance))).filter("buffers::"), &[]);
}

/// This is how Windows passes them, so Wine runs as much of it as it can.
#[test]
fn draws_see_their_ids_in_root_constants() {
    // SAFETY: the cases whose indirect commands set constants are left out.
    let instance = unsafe { instance().without_workaround("ids_in_buffer") };
    let suite = Suite::new(|| Ok(open(&instance))).filter("draws::");
    run(suite, &["indirect_draws_see_their_ids", "each_draw_of_a_batch", "a_count_in_a_buffer"]);
}
