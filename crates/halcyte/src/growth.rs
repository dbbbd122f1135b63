//! The work of recording grows no faster than the commands do. It is counted in the [steps](crate::track::step) of
//! loops.

use halcyte_layers::Null;

use crate::hal::{Access, State, Subresources};
use crate::planned::{PlannedUse, RecordingContext, ResourceRef, ScopeDesc};
use crate::track::tests::STEPS;
use crate::*;

/// Runs `test` on a null device. In unit tests that has `loom`'s locks, and so needs a model, here of one thread.
fn on_device(test: impl Fn(&Device) -> Result<()> + Clone + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(0), 1 << 20);
    model.check(move || {
        let test = test.clone();
        let run = move || test(&Device::from_hal(Box::new(Null::new()), &DeviceDesc::default())?);
        loom::thread::Builder::new().stack_size(1 << 18).spawn(run).unwrap().join().unwrap().unwrap();
    });
}

/// The steps from opening an encoder to submitting it.
fn steps(device: &Device, record: impl FnOnce(&mut Encoder) -> Result<()>) -> Result<usize> {
    let before = STEPS.get();
    let mut encoder = device.encoder()?;
    record(&mut encoder)?;
    encoder.submit()?;
    Ok(STEPS.get() - before)
}

/// Ten times the work may take more steps by a factor of ten and of two logarithms, and not of a hundred.
fn assert_near_linear(small: u32, count: impl Fn(&Device, u32) -> Result<usize> + Clone + Send + Sync + 'static) {
    on_device(move |device| {
        let (few, many) = (count(device, small)?, count(device, 10 * small)?);
        assert!(few >= small as usize && many < 25 * few, "{few} steps, and then {many}");
        Ok(())
    });
}

fn buffers(device: &Device, count: u32) -> Result<Vec<Buffer<u32>>> {
    let buffers = (0..count).map(|_| device.buffer(1)).collect();
    device.wait_idle().and(buffers)
}

#[test]
fn separate_writes_to_one_buffer_in_falling_or_scattered_order() {
    for stride in [u32::MAX, 7919] {
        assert_near_linear(1000, move |device, count| {
            let buffer = device.buffer::<u32>(2 * count as usize)?;
            let place = |index: u32| 2 * (index.wrapping_mul(stride) % count) as usize;
            steps(device, |encoder| (1..=count).map(place).try_for_each(|at| encoder.clear(buffer.slice_mut(at..=at)?)))
        });
    }
}

#[test]
fn draws_that_each_write_their_own_buffer_or_their_own_range() {
    let source = r#"import halcyte; struct Args { SpanMut<uint> target; }
        [shader("vertex")] float4 vertex(): SV_Position { return 0; }
        [shader("fragment")] float4 fragment(uniform Args args): SV_Target { args.target[0] = 1; return 0; }"#;
    let shader = shader::Compiler::default().compile("own.slang", source).unwrap();
    for one_buffer in [false, true] {
        let shader = shader.clone();
        assert_near_linear(300, move |device, count| {
            let desc = RenderPipelineDesc::new(&shader, "vertex", "fragment").color(Format::R8Unorm);
            let pipeline = device.create_render_pipeline::<DynArgs>(&desc)?;
            let target = device.create_texture(&TextureDesc::d2(Format::R8Unorm, 1, 1).attachment())?;
            let (large, small) = (device.buffer::<u32>(count as usize)?, buffers(device, count)?);
            let span = |at: usize| if one_buffer { large.slice_mut(at..=at).unwrap() } else { small[at].span_mut() };
            let writes: Vec<Use<'_>> = (0..small.len()).map(|at| span(at).into()).collect();
            steps(device, |encoder| {
                let mut pass =
                    encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&target)]).writes(&writes))?;
                let mut args = pipeline.args();
                (0..small.len()).try_for_each(|at| pass.draw(&pipeline, args.set_span("target", span(at))?, 0..3))
            })
        });
    }
}

#[test]
fn one_command_that_writes_many_textures() {
    assert_near_linear(200, |device, count| {
        let desc = TextureDesc::d2(Format::R32Uint, 1, 1).storage();
        let textures = (0..count).map(|_| device.create_texture(&desc)).collect::<Result<Vec<_>>>()?;
        let uses: Vec<_> = textures.iter().map(|texture| Use::texture(texture, Usage::ComputeWrite)).collect();
        device.wait_idle()?;
        // SAFETY: it records nothing.
        steps(device, |encoder| unsafe { encoder.record_native(&uses, |_| ()) })
    });
}

#[test]
fn a_pass_for_each_layer_of_a_texture() {
    assert_near_linear(25, |device, count| {
        let texture = device.create_texture(&TextureDesc::d2(Format::R8Unorm, 1, 1).layers(count).attachment())?;
        device.wait_idle()?;
        let draw = |encoder: &mut Encoder, layer| {
            encoder.render_pass(&RenderPassDesc::new(&[ColorAttachment::new(&texture.layer(layer)?)])).map(drop)
        };
        steps(device, |encoder| (0..count).try_for_each(|layer| draw(encoder, layer)))
    });
}

#[test]
fn a_scope_that_declares_many_buffers_and_writes_each() {
    assert_near_linear(300, |device, count| {
        let (buffers, mut context) = (buffers(device, count)?, RecordingContext::default());
        let declare = |buffer: &Buffer<u32>| {
            let resource = ResourceRef::Buffer(buffer.untyped());
            PlannedUse::new(resource, Subresources::new(0..1, 0..1), State::CopyTarget, Access::COPY_WRITE, true)
        };
        let (uses, before): (Vec<_>, _) = (buffers.iter().map(declare).collect(), STEPS.get());
        let clear = |encoder: &mut Encoder| buffers.iter().try_for_each(|buffer| encoder.clear(buffer.span_mut()));
        // SAFETY: the encoder is never submitted.
        unsafe { context.begin(device, Queue::Main, false)?.scope(&ScopeDesc::new(&uses), clear) }??;
        Ok(STEPS.get() - before)
    });
}

#[test]
fn a_small_encoder_costs_the_same_after_a_large_one() {
    on_device(|device| {
        let target = device.create_texture(&TextureDesc::d2(Format::R8Unorm, 1, 1).attachment())?;
        let (buffers, colors) = (buffers(device, 2000)?, [ColorAttachment::new(&target)]);
        // The first few take over the recorders that others left, and tidy those once.
        let small = || -> Result<usize> {
            let mut counts = (0..16).map(|_| steps(device, |encoder| encoder.clear(buffers[0].span_mut())));
            counts.by_ref().take(8).try_for_each(|count| count.map(drop))?;
            counts.sum()
        };
        let before = small()?;
        steps(device, |encoder| {
            buffers.iter().try_for_each(|buffer| encoder.clear(buffer.span_mut()))?;
            (0..200).try_for_each(|_| encoder.split_render_pass(&RenderPassDesc::new(&colors), 4).map(drop))
        })?;
        let after = small()?;
        assert!(0 < after && after <= before, "{before} steps, and then {after}");
        Ok(())
    });
}
