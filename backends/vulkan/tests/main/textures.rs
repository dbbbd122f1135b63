//! Copies of textures, under workarounds that this driver may not need.

use halcyte_conformance::Suite;
use halcyte_vulkan::Workarounds;

use crate::common::*;

#[test]
fn depth_and_stencil_are_copied_after_the_pass_that_a_workaround_adds() {
    let (_silence, adapter) = adapter();
    let adapter = adapter.clone().with_workarounds(adapter.workarounds() | Workarounds::PASS_BEFORE_DEPTH_COPIES);
    let suite = Suite::new(|| Ok(Box::new(open(&adapter))));
    suite
        .filter("textures::depth_and_stencil_are_copied")
        .filter("a_copy_keeps_each_sample")
        .run()
        .assert_passed_except(&[]);
}
