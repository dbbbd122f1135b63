//! References that are stored in GPU memory.

mod samplers;
mod written;

use crate::common::*;

#[derive(Data, Clone, Copy, Default)]
#[repr(C)]
struct Item {
    texture: TextureRef,
    values: SpanRef<f32>,
}

#[derive(Args)]
struct Follow<'a> {
    items: Span<'a, Item>,
    target: SpanMut<'a, [f32; 2]>,
}

/// A texture and a buffer that hold `value`, and references to them.
fn pair(device: &Device, value: u8) -> Result<(Texture, Buffer<f32>, Item)> {
    let texture = device.create_texture_from(&TextureDesc::d2(RGBA, 1, 1).refs(), &[value; 4])?;
    let buffer = device.create_buffer_from(&BufferDesc::default().refs(), &[-1.0, value.into()])?;
    let item = Item { texture: texture.to_ref()?, values: buffer.to_ref()? };
    Ok((texture, buffer, item))
}

fn follow(encoder: &mut Encoder, items: &[Item]) -> Result<Readback<[f32; 2]>> {
    let device = encoder.device();
    let (table, target) = (device.buffer_from(items)?, device.buffer(items.len())?);
    let pipeline = device.compute_pipeline::<Follow>(&SHADER, "follow")?;
    encoder.dispatch(&pipeline, &Follow { items: table.span(), target: target.span_mut() }, [1; 3])?;
    encoder.read(target.span())
}

fn follow_now(device: &Device, items: &[Item]) -> Result<Vec<[f32; 2]>> {
    let mut encoder = device.encoder()?;
    let seen = follow(&mut encoder, items)?;
    encoder.submit()?;
    seen.wait()
}

#[test]
fn neighbouring_threads_each_get_their_own_resources() -> Outcome {
    let device = gpu();
    let pairs = (1..=64).map(|value| pair(&device, value)).collect::<Result<Vec<_>>>()?;
    let items: Vec<_> = pairs.iter().map(|pair| pair.2).collect();
    assert!(follow_now(&device, &items)?.into_iter().eq((1..=64).map(|value| [value as f32; 2])));
    Ok(())
}

#[test]
fn work_in_flight_sees_a_dropped_resource_and_later_work_a_blank_but_never_its_successor() -> Outcome {
    let device = gpu();
    let (texture, buffer, old) = pair(&device, 10)?;
    let mut encoder = device.encoder()?;
    let in_flight = follow(&mut encoder, &[old])?;
    drop((texture, buffer));
    let _at_once = pair(&device, 20)?;
    device.wait_idle()?;
    encoder.submit()?;
    assert_eq!(in_flight.wait()?, [[10.0; 2]]);

    device.wait_idle()?;
    assert_eq!(device.memory_report().garbage, 0);
    // These take the two slots that were just freed.
    let successor = pair(&device, 30)?;
    assert_eq!(follow_now(&device, &[old, successor.2, Item::default()])?, [[0.0; 2], [30.0; 2], [0.0; 2]]);
    Ok(())
}

#[test]
fn a_draw_that_follows_references_keeps_what_they_reach_and_any_other_does_not() -> Outcome {
    #[derive(Args)]
    struct Show {
        texture: TextureRef,
    }
    let shader = compile(
        r#"import halcyte;
        struct Show { TextureRef<float4> texture; }
        [shader("vertex")] float4 cover(uint id: SV_VertexID): SV_Position { return float4(id % 2 * 4.0 - 1, id / 2 * 4.0 - 1, 0, 1); }
        [shader("fragment")] float4 follow(uniform Show args): SV_Target { return args.texture.get().Load(int3(0)); }
        [shader("fragment")] float4 ignore(uniform Show args): SV_Target { return 1; }"#,
    );
    let device = gpu();
    for (fragment, kept, expected) in [("follow", 1, 10), ("ignore", 0, 255)] {
        let pipeline =
            device.create_render_pipeline::<Show>(&RenderPipelineDesc::new(&shader, "cover", fragment).color(RGBA))?;
        let ((texture, _buffer, item), target, mut encoder) =
            (pair(&device, 10)?, target(&device, 1, 1)?, device.encoder()?);
        pass_on(&mut encoder, &target)?.draw(&pipeline, &Show { texture: item.texture }, 0..3)?;
        drop(texture);
        device.wait_idle()?;
        assert_eq!(device.memory_report().garbage_objects, kept);
        encoder.submit()?;
        assert_eq!(target.read::<[u8; 4]>()?, [[expected; 4]]);
    }
    Ok(())
}

#[test]
fn what_running_work_can_reach_is_not_destroyed_and_its_slot_is_not_given_away() -> Outcome {
    let (device, queues, stats) = null(Null::new(), &DeviceDesc::default());
    let (texture, buffer, old) = pair(&device, 10)?;
    queues.hold(Queue::Main);
    run(&device, |encoder| follow(encoder, &[old]).map(drop))?;
    drop((texture, buffer));
    for _ in 0..3 {
        run(&device, |_| Ok(()))?;
    }
    let destroyed = || stats.counts().calls(halcyte_layers::Call::DestroyTexture);
    let (successor, while_running) = (pair(&device, 20)?, destroyed());
    queues.release(Queue::Main);
    let words = device.buffer_from(&[old, successor.2])?.untyped().clone().typed::<[u32; 4]>()?.read()?;
    device.wait_idle()?;
    assert_eq!((while_running, destroyed()), (0, 1));
    assert!([words[1][0], words[1][2]].iter().all(|slot| ![words[0][0], words[0][2]].contains(slot)));
    Ok(())
}

#[test]
fn a_forged_reference_gives_nothing_of_another_kind() -> Outcome {
    let device = gpu();
    let (_texture, _buffer, real) = pair(&device, 10)?;
    let words: [u32; 4] = device.buffer_from(&[real])?.untyped().clone().typed()?.read()?[0];
    let forged = [
        [words[2], words[3], words[0], words[1]],
        [!0; 4],
        [words[0], words[1] + 256, words[2], words[3] + 256],
        [255, 1, 5, 5],
    ];
    let forged = device.buffer_from(&forged)?.untyped().clone().typed::<Item>()?.read()?;
    assert_eq!(follow_now(&device, &forged)?, [[0.0; 2]; 4]);
    Ok(())
}

#[test]
fn writes_are_ordered_against_reads_through_references() -> Outcome {
    let device = gpu();
    let ((texture, buffer, item), mut encoder) = (pair(&device, 1)?, device.encoder()?);
    let mut seen = Vec::new();
    for value in 2..5u8 {
        encoder.write_texture(&texture, &[value; 4])?;
        encoder.write(buffer.slice_mut(1..)?, &[value.into()])?;
        seen.push(follow(&mut encoder, &[item])?);
    }
    encoder.submit()?;
    assert_eq!(seen.iter().map(Readback::wait).collect::<Result<Vec<_>>>()?, [[[2.0; 2]], [[3.0; 2]], [[4.0; 2]]]);
    Ok(())
}

#[test]
fn references_to_a_background_upload_resolve_once_it_is_handed_over() -> Outcome {
    let device = gpu();
    let texture = device.upload_texture(&TextureDesc::d2(RGBA, 1, 1).refs(), &[9u8; 4])?.wait_on_gpu();
    let buffer = device.upload_buffer(&BufferDesc::default().refs(), &[8.0f32])?.wait()?;
    assert_eq!(follow_now(&device, &[Item { texture: texture.to_ref()?, values: buffer.to_ref()? }])?, [[9.0, 8.0]]);
    Ok(())
}

#[test]
fn references_are_asked_for_at_creation_and_only_by_what_they_can_reach() -> Outcome {
    let (device, ..) = null(Null::new(), &DeviceDesc::default());
    let desc = TextureDesc::d2(RGBA, 1, 1).label("sky");
    refused!(device.buffer::<f32>(1)?.to_ref(), WrongUsage, ".refs()");
    refused!(device.create_texture(&desc)?.to_ref::<shape::D2, f32>(), WrongUsage, "sky");
    refused!(
        device.create_texture(&desc.refs())?.to_ref::<shape::Cube, f32>(),
        WrongTextureType,
        "Texture2D",
        "TextureCube"
    );
    for unreachable in [desc.transient(), desc.samples(4)] {
        refused!(device.create_texture(&unreachable.refs()), Invalid, "gives no references");
        refused!(device.create_texture(&unreachable)?.to_ref::<shape::D2, f32>(), WrongUsage, "pass it in `Args`");
    }
    refused!(device.create_buffer::<u32>(&BufferDesc::default().refs().shared(), 1), Invalid, "main queue");
    let (table, target) =
        (BufferDesc::default().queue(Queue::Compute), device.compute_pipeline::<Follow>(&SHADER, "follow")?);
    let (items, out) = (device.create_buffer(&table, 1)?, device.create_buffer(&table, 1)?);
    let args = Follow { items: items.span(), target: out.span_mut() };
    refused!(device.encoder_on(Queue::Compute)?.dispatch(&target, &args, [1; 3]), WrongQueue, "stored references");
    Ok(())
}

const PEEK: &str = r#"
    import halcyte;
    struct Peek { SpanRef<uint> source; SpanMut<uint> target; }

    [shader("compute"), numthreads(1, 1, 1)]
    void peek(uniform Peek args) { args.target[0] = args.source.get()[0]; }

    [shader("vertex")]
    float4 cover(uint id: SV_VertexID): SV_Position { return float4(float2(id & 1, id >> 1) * 4 - 1, 0, 1); }

    [shader("fragment")]
    float4 peekOnce(uniform Peek args): SV_Target {
        args.target[0] = args.source.get()[0];
        return 0;
    }
"#;

#[derive(Args)]
struct Peek<'a> {
    source: SpanRef<u32>,
    target: SpanMut<'a, u32>,
}

/// Gives one buffer two addresses, as Direct3D 12 does to all. Its read address is four words on, so a value shows
/// through which of the two it was read.
struct TwoAddresses(Box<dyn hal::Device>);

// SAFETY: the test reads only the first word at the moved address, which is inside the buffer.
unsafe impl halcyte_layers::Layer for TwoAddresses {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    unsafe fn create_buffer(&self, desc: &hal::BufferDesc<'_>) -> hal::Result<hal::Buffer> {
        // SAFETY: the caller's contract is the same.
        let mut buffer = unsafe { self.0.create_buffer(desc) }?;
        buffer.read_address += if desc.label == "shared with itself" { 16 } else { 0 };
        Ok(buffer)
    }
}

/// Reads a buffer's first word through a reference: in a command of each kind that writes that buffer, and after it in
/// one that does not. It gives those pairs of values.
fn peek_while_writing(device: &Device) -> Result<Vec<[u32; 2]>> {
    let (shader, picture) = (compile(PEEK), target(device, 1, 1)?);
    let compute = device.compute_pipeline::<Peek>(&shader, "peek")?;
    let draw =
        device.create_render_pipeline::<Peek>(&RenderPipelineDesc::new(&shader, "cover", "peekOnce").color(RGBA))?;
    let buffer = device.create_buffer_from(&BufferDesc::new("shared with itself").refs(), &[10u32, 0, 0, 0, 20])?;
    let (other, groups, source) = (device.buffer(1)?, device.buffer_from(&[[1u32; 3]])?, buffer.to_ref()?);
    let (during, after) = (Peek { source, target: buffer.slice_mut(1..2)? }, Peek { source, target: other.span_mut() });
    let (colors, writes) = ([ColorAttachment::new(&picture)], [during.target.into(), during.target.into()]);
    let pass = RenderPassDesc::new(&colors).writes(&writes);
    let recording = device.record(|encoder| encoder.dispatch(&compute, &during, [1; 3]))?;
    let commands: [&dyn Fn(&mut Encoder) -> Outcome; 6] = [
        &|encoder| encoder.dispatch(&compute, &during, [1; 3]),
        &|encoder| encoder.dispatch_indirect(&compute, &during, groups.span()),
        &|encoder| encoder.render_pass(&pass)?.draw(&draw, &during, 0..3),
        &|encoder| encoder.split_render_pass(&pass, 2)?.try_for_each(|mut part| part.draw(&draw, &during, 0..3)),
        &|_| recording.submit().map(drop),
        &|_| recording.submit().map(drop),
    ];
    let outcome = |command: &dyn Fn(&mut Encoder) -> Outcome| {
        buffer.write(1, &[0])?;
        run(device, |encoder| command(encoder).and_then(|()| encoder.dispatch(&compute, &after, [1; 3])))?;
        Ok([buffer.read()?[1], other.read()?[0]])
    };
    commands.into_iter().map(outcome).collect()
}

#[test]
fn a_command_can_read_through_a_reference_the_buffer_that_it_writes() -> Outcome {
    assert_eq!(peek_while_writing(&gpu())?, [[10, 10]; 6]);
    Ok(())
}

#[test]
fn a_reference_gives_the_write_address_just_while_its_buffer_is_written() -> Outcome {
    let device = gpu_with(&DeviceDesc::default(), |device| halcyte_layers::Layer::into_device(TwoAddresses(device)));
    assert_eq!(peek_while_writing(&device)?, [[10, 20]; 6]);
    Ok(())
}

#[test]
fn with_one_address_for_a_buffer_that_costs_no_command() -> Outcome {
    let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
    let pipeline = device.compute_pipeline::<Peek>(&compile(PEEK), "peek")?;
    let buffer = device.create_buffer(&BufferDesc::default().refs(), 2)?;
    let args = Peek { source: buffer.to_ref()?, target: buffer.slice_mut(1..)? };
    device.wait_idle()?;
    stats.reset();
    run(&device, |encoder| encoder.dispatch(&pipeline, &args, [1; 3]))?;
    assert_eq!(stats.counts().calls(halcyte_layers::Call::CopyBuffer), 0);
    Ok(())
}
