//! References to samplers.

use std::sync::LazyLock;

use crate::common::*;

static SAMPLING: LazyLock<Shader> = LazyLock::new(|| {
    compile(
        r#"import halcyte;
        struct Filters { SamplerRef plain; ComparisonSamplerRef comparing; }
        struct Probe { Span<Filters> table; SpanMut<float2> seen; Texture2D<float>.Handle ramp; Texture2D<float>.Handle depth; }

        [shader("compute"), numthreads(8, 1, 1)]
        void probe(uint3 id: SV_DispatchThreadID, uniform Probe args) {
            let filters = args.table[id.x];
            args.seen[id.x] = float2(
                args.ramp.SampleLevel(filters.plain.get(), float2(1.1, 0.5), 0),
                args.depth.SampleCmpLevelZero(filters.comparing.get(), float2(0.5), 0.25));
        }"#,
    )
});

#[derive(Data, Clone, Copy, Default)]
#[repr(C)]
struct Filters {
    plain: SamplerRef,
    comparing: SamplerRef<ComparisonSampler>,
}

#[derive(Args)]
struct Probe<'a> {
    table: Span<'a, Filters>,
    seen: SpanMut<'a, [f32; 2]>,
    ramp: Texture2D<'a>,
    depth: Texture2D<'a>,
}

/// What the default samplers give: the last texel, and a comparison that fails.
const BLANK: [f32; 2] = [4.0, 0.0];

/// Samples the texels 1 to 4 just past their end, and compares 0.25 with a depth of 0.5.
fn probe(encoder: &mut Encoder, table: &[Filters]) -> Result<Readback<[f32; 2]>> {
    let device = encoder.device();
    let ramp = device.create_texture_from(&TextureDesc::d2(Format::R32Float, 4, 1), &[1.0f32, 2.0, 3.0, 4.0])?;
    let depth = device.create_texture_from(&TextureDesc::d2(Format::Depth16Unorm, 1, 1), &[0x8000_u16])?;
    let (table, seen) = (device.buffer_from(table)?, device.buffer(table.len())?);
    let args = Probe { table: table.span(), seen: seen.span_mut(), ramp: ramp.sampled(), depth: depth.sampled() };
    encoder.dispatch(&device.compute_pipeline::<Probe>(&SAMPLING, "probe")?, &args, [1; 3])?;
    encoder.read(seen.span())
}

fn probe_now(device: &Device, table: &[Filters]) -> Result<Vec<[f32; 2]>> {
    let mut encoder = device.encoder()?;
    let seen = probe(&mut encoder, table)?;
    encoder.submit()?;
    seen.wait()
}

fn store(device: &Device, mode: AddressMode, compare: Compare) -> Result<(impl Sized + use<>, Filters)> {
    let desc = SamplerDesc::default().filter(Filter::Nearest).address_modes([mode; 3]);
    let plain = device.store_sampler(device.create_sampler(&desc)?)?;
    let comparing = device.store_sampler(device.create_comparison_sampler(&desc, compare)?)?;
    let filters = Filters { plain: plain.to_ref(), comparing: comparing.to_ref() };
    Ok(((plain, comparing), filters))
}

/// Has the cache release every native sampler that nothing holds, and reuse their places.
fn churn(device: &Device) -> Outcome {
    (0..600_u16).try_for_each(|lod| device.create_sampler(&SamplerDesc::default().max_lod(lod.into())).map(drop))
}

#[test]
fn neighbouring_threads_each_get_their_own_samplers_which_the_cache_keeps() -> Outcome {
    let device = gpu();
    let (_first, repeating) = store(&device, AddressMode::Repeat, Compare::Less)?;
    let (_second, bordered) = store(&device, AddressMode::ClampToBorder, Compare::Greater)?;
    churn(&device)?;
    let seen = probe_now(&device, &[repeating, bordered, Filters::default(), repeating])?;
    assert_eq!(seen, [[1.0, 1.0], [0.0, 0.0], BLANK, [1.0, 1.0]]);
    Ok(())
}

#[test]
fn work_in_flight_keeps_a_dropped_sampler_and_a_stale_or_forged_reference_gives_the_default() -> Outcome {
    let device = gpu();
    let ((held, old), mut encoder) = (store(&device, AddressMode::Repeat, Compare::Less)?, device.encoder()?);
    let in_flight = probe(&mut encoder, &[old])?;
    drop(held);
    device.wait_idle()?;
    churn(&device)?;
    encoder.submit()?;
    assert_eq!(in_flight.wait()?, [[1.0, 1.0]]);
    device.wait_idle()?;

    // These take the slots that were just freed.
    let (_successors, new) = store(&device, AddressMode::Repeat, Compare::Always)?;
    let texture = device.create_texture(&TextureDesc::d2(RGBA, 1, 1).refs())?;
    let [slot, tag, other_slot, other_tag] =
        device.buffer_from(&[new])?.untyped().clone().typed::<[u32; 4]>()?.read()?[0];
    let picture: TextureRef = texture.to_ref()?;
    let picture = device.buffer_from(&[picture; 2])?.untyped().clone().typed::<[u32; 4]>()?.read()?[0];
    let forged = [[other_slot, other_tag, slot, tag], picture, [!0; 4]];
    let mut table = device.buffer_from(&forged)?.untyped().clone().typed::<Filters>()?.read()?;
    table.extend([old, new]);
    assert_eq!(probe_now(&device, &table)?, [BLANK, BLANK, BLANK, BLANK, [1.0, 1.0]]);
    Ok(())
}

#[test]
fn stored_samplers_count_towards_the_limit_once_for_each_description_and_only_until_they_are_dropped() -> Outcome {
    let mut limits = Limits::default();
    limits.max_samplers = 2 + 3;
    let (device, ..) = null(Null::new().limits(limits), &DeviceDesc::default());
    let store = |lod: u8| device.store_sampler(device.create_sampler(&SamplerDesc::default().min_lod(lod.into()))?);
    let held = (0..30).map(|index| store(index % 3)).collect::<Result<Vec<_>>>()?;
    refused!(store(3), OutOfMemory, "samplers");
    let (other, ..) = null(Null::new(), &DeviceDesc::default());
    refused!(other.store_sampler(held[0].sampler()), WrongDevice, "sampler");
    drop(held);
    (3..30).try_for_each(|lod| store(lod).map(drop))
}

#[test]
fn a_reference_to_the_other_kind_of_sampler_is_refused_by_name() -> Outcome {
    #[derive(Args)]
    struct Plain {
        filter: SamplerRef,
    }
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    let shader = compile(
        r#"import halcyte;
        struct Args { ComparisonSamplerRef filter; }
        [shader("compute"), numthreads(1, 1, 1)] void main(uniform Args args) {}"#,
    );
    let message = device.compute_pipeline::<Plain>(&shader, "main").unwrap_err().to_string();
    assert!(message.contains("Rust has SamplerRef at") && message.contains("has ComparisonSamplerRef"), "{message}");
    Ok(())
}
