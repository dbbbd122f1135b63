//! Samplers with a bias or a reduction.

use crate::common::*;

#[derive(Args)]
struct Sample<'a> {
    source: Texture2D<'a>,
    sampler: Sampler,
    result: SpanMut<'a, f32>,
}

#[test]
fn samplers_that_differ_in_a_bias_or_a_reduction_stay_apart_given_sampler_lod_bias_given_sampler_min_max() -> Outcome {
    let device = gpu();
    halcyte_testing::require(&device, Features::SAMPLER_LOD_BIAS | Features::SAMPLER_MIN_MAX);
    let shader = compile(
        r#"import halcyte;
        struct Args { Texture2D.Handle source; SamplerState.Handle sampler; SpanMut<float> result; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uniform Args args) { args.result[0] = args.source.SampleLevel(args.sampler, float2(0.5), 0).x; }"#,
    );
    let pipeline = device.compute_pipeline::<Sample>(&shader, "main")?;
    let texture =
        device.create_texture_from(&TextureDesc::d2(Format::R32Float, 2, 2).mips(2), &[1_f32, 2.0, 3.0, 10.0])?;
    let (plain, results) = (SamplerDesc::default(), device.buffer::<f32>(5)?);
    let descs = [
        plain,
        plain.reduction(Reduction::Min),
        plain.reduction(Reduction::Max),
        plain.lod_bias(1.0),
        plain.lod_bias(1e9),
    ];
    run(&device, |encoder| {
        encoder.write_texture(texture.region().mip(1), &[7_f32])?;
        descs.iter().enumerate().try_for_each(|(index, desc)| {
            let (sampler, result) = (device.create_sampler(desc)?, results.slice_mut(index..index + 1)?);
            encoder.dispatch(&pipeline, &Sample { source: texture.sampled(), sampler, result }, [1; 3])
        })
    })?;
    assert_eq!(results.read()?, [4.0, 1.0, 10.0, 7.0, 7.0]);
    Ok(())
}

#[test]
fn a_bias_or_a_reduction_that_cannot_be_had_is_refused() {
    let (device, plain) = (null(Null::new(), &DeviceDesc::default()).0, SamplerDesc::default());
    let least = plain.reduction(Reduction::Min);
    refused!(device.create_sampler(&plain.lod_bias(-0.5)), MissingFeatures, "SAMPLER_LOD_BIAS");
    refused!(device.create_sampler(&least), MissingFeatures, "SAMPLER_MIN_MAX");
    refused!(device.create_sampler(&plain.lod_bias(f32::NAN)), Invalid, "`lod_bias`");
    refused!(device.create_comparison_sampler(&least, Compare::Less), Invalid, "no minimum or maximum");
}
