//! Samplers with a bias or a reduction.

use halcyte_layers::Layer;

use crate::common::*;

#[derive(Args)]
struct Sample<'a> {
    source: Texture2D<'a>,
    sampler: Sampler,
    result: SpanMut<'a, f32>,
    at: f32,
}

/// What each sampler gives at a place in a texture whose mips are 1, 2, 3, 10 and then 7.
fn sample(device: &Device, at: f32, descs: &[SamplerDesc]) -> Result<Vec<f32>> {
    let shader = compile(
        r#"import halcyte;
        struct Args { Texture2D.Handle source; SamplerState.Handle sampler; SpanMut<float> result; float at; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uniform Args args) { args.result[0] = args.source.SampleLevel(args.sampler, float2(args.at), 0).x; }"#,
    );
    let (pipeline, results) = (device.compute_pipeline::<Sample>(&shader, "main")?, device.buffer(descs.len())?);
    let texture =
        device.create_texture_from(&TextureDesc::d2(Format::R32Float, 2, 2).mips(2), &[1_f32, 2.0, 3.0, 10.0])?;
    run(device, |encoder| {
        encoder.write_texture(texture.region().mip(1), &[7_f32])?;
        descs.iter().enumerate().try_for_each(|(index, desc)| {
            let (sampler, result) = (device.create_sampler(desc)?, results.slice_mut(index..index + 1)?);
            encoder.dispatch(&pipeline, &Sample { source: texture.sampled(), sampler, result, at }, [1; 3])
        })
    })?;
    results.read()
}

#[test]
fn samplers_that_differ_in_a_bias_or_a_reduction_stay_apart_given_sampler_lod_bias_given_sampler_min_max() -> Outcome {
    let (device, plain) = (gpu(), SamplerDesc::default());
    halcyte_testing::require(&device, Features::SAMPLER_LOD_BIAS | Features::SAMPLER_MIN_MAX);
    let descs = [
        plain,
        plain.reduction(Reduction::Min),
        plain.reduction(Reduction::Max),
        plain.lod_bias(1.0),
        plain.lod_bias(1e9),
    ];
    assert_eq!(sample(&device, 0.5, &descs)?, [4.0, 1.0, 10.0, 7.0, 7.0]);
    Ok(())
}

#[test]
fn a_format_with_no_minimum_gives_its_nearest_texel_and_still_blends_given_vulkan_given_sampler_min_max() -> Outcome {
    struct NoReductions(Box<dyn hal::Device>);
    // SAFETY: its handles say that their formats offer less than they do.
    unsafe impl Layer for NoReductions {
        fn inner(&self) -> &(dyn hal::Device + 'static) {
            &*self.0
        }

        unsafe fn create_view(&self, desc: &hal::ViewDesc) -> hal::Result<hal::View> {
            // SAFETY: the contract is the same.
            let mut view = unsafe { self.0.create_view(desc) }?;
            view.sampled |= u64::from(hal::abi::handle::UNREDUCIBLE) << 32;
            Ok(view)
        }
    }
    let (device, plain) =
        (gpu_with(&DeviceDesc::default(), |device| NoReductions(device).into_device()), SamplerDesc::default());
    halcyte_testing::require(&device, Features::SAMPLER_MIN_MAX);
    // The last texel has three quarters of the weight along each axis.
    let blend = (1.0 + 3.0 * 2.0 + 3.0 * 3.0 + 9.0 * 10.0) / 16.0;
    assert_eq!(sample(&device, 0.625, &[plain.reduction(Reduction::Min), plain])?, [10.0, blend]);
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
