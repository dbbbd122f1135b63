//! Random WebGPU programs, valid and invalid, run on stock wgpu and on Halcyte.
//!
//! After each step the two must agree on whether there was an error, and on every byte that it read back.
//! `WEBGPU_SEEDS=500..900` picks other programs. With `WEBGPU_SHRINK=1`, a failure lists only the steps that it needs.
//! With `WEBGPU_TRACE=1`, each step is printed and waited for.

#[macro_use]
mod program;

mod attachments;
mod buffers;
mod commands;
mod compare;
mod compute;
mod copies;
mod draws;
mod encoders;
mod groups;
mod layouts;
mod pipelines;
mod queries;
mod readback;
mod render;
mod render_state;
mod scope;
mod shaders;
mod side;
mod textures;
mod views;

use std::collections::BTreeMap;
use std::ops::Range;

use compare::Pair;
use program::Kind;
use wgpu::Features;

const SEEDS: Range<u64> = 0..40;

const FEATURES: Features = Features::TEXTURE_COMPRESSION_BC
    .union(Features::DEPTH32FLOAT_STENCIL8)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::INDIRECT_FIRST_INSTANCE)
    .union(Features::IMMEDIATES)
    .union(Features::TEXTURE_BINDING_ARRAY)
    .union(Features::ADDRESS_MODE_CLAMP_TO_BORDER)
    .union(Features::CLEAR_TEXTURE);

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("WEBGPU_SEEDS").ok()?;
    let range = text.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    Some(range.expect("WEBGPU_SEEDS should be a range, such as 500..900"))
}

#[test]
fn random_programs_give_the_errors_and_the_bytes_of_stock_wgpu() {
    let (features, mut pairs) = ([FEATURES, Features::empty()], [None, None]);
    let (mut counts, mut failed) = (BTreeMap::<_, [u32; 2]>::new(), Vec::new());
    for seed in chosen_seeds().unwrap_or(SEEDS) {
        if *side::TRACES {
            eprintln!("seed {seed}");
        }
        let which = usize::from(seed % 5 == 4);
        match pairs[which].get_or_insert_with(|| Pair::new(features[which])).check(seed) {
            Ok(verdicts) => verdicts
                .iter()
                .for_each(|&(kind, accepted)| counts.entry(kind).or_default()[usize::from(!accepted)] += 1),
            Err(report) => {
                println!("{report}");
                failed.push(seed);
                // A device may be lost.
                pairs[which] = None;
            }
        }
    }
    println!("accepted and refused: {counts:?}");
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if chosen_seeds().is_none() {
        let lacking: Vec<_> =
            Kind::FALLIBLE.iter().filter(|kind| counts.get(kind).is_none_or(|both| both.contains(&0))).collect();
        assert!(lacking.is_empty(), "these were not both accepted and refused: {lacking:?}");
    }
}
