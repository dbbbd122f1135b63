//! Buffers over 4 GiB: each use is right, or is an error that names the limit.

use halcyte_layers::Command;

use crate::common::*;

const GIB: u64 = 1 << 30;

#[derive(Args)]
struct Far<'a> {
    bytes: SpanMut<'a, u8>,
    found: SpanMut<'a, u32>,
}

/// Reaches the end of a span in each way that a shader can.
const FAR: &str = r#"import halcyte;
    struct Args { SpanMut<uint8_t> bytes; SpanMut<uint> found; }
    [shader("compute"), numthreads(1, 1, 1)] void main(uniform Args args) {
        let words = args.bytes.cast<uint>();
        let last = words.len - 1;
        args.found[0] = words.len;
        args.found[1] = words[last];
        args.found[2] = args.bytes[args.bytes.len - 4];
        args.found[3] = words.slice(last - 3).cast<uint4>()[0].w;
        args.found[4] = words.cast<uint4>()[last / 4].w + words[last + 1] + words[last + 0x40000000];
        args.found[5] = words.atomicAdd(last, 1);
        words[last - 1] = 77;
        words[last + 1] = 99;
    }"#;

/// Uses a buffer of one and a quarter `unit`s across the end of the first. A size or an offset that was cut to the
/// bits below `unit` would land at its start.
fn use_across(device: &Device, unit: u64) -> Outcome {
    let (edge, len) = ((unit / 4) as usize, (unit / 16 * 5) as usize);
    let buffer = device.buffer::<u32>(len)?;
    let at = |start: usize| {
        let mut words = [1; 4];
        buffer.read_into(start, &mut words).map(|()| words)
    };
    assert_eq!((buffer.len(), buffer.span().cast::<u8>()?.len()), (len, 4 * len));
    assert_eq!([at(0)?, at(edge - 2)?, at(len - 4)?], [[0; 4]; 3]);

    buffer.write(edge - 2, &[1, 2, 3, 4])?;
    run(device, |encoder| {
        encoder.write(buffer.slice_mut(len - 4..)?, &[5, 6, 7, 8])?;
        encoder.copy(buffer.slice(edge..edge + 2)?, buffer.slice_mut(edge + 8..edge + 10)?)
    })?;
    assert_eq!(
        [at(0)?, at(edge - 2)?, at(edge + 7)?, at(len - 4)?],
        [[0; 4], [1, 2, 3, 4], [0, 3, 4, 0], [5, 6, 7, 8]]
    );

    // The longest span that a shader takes, which ends one row before the buffer does.
    let (shader, found) = (device.compile_shader("far.slang", FAR)?, device.buffer::<u32>(6)?);
    let pipeline = device.compute_pipeline::<Far>(&shader, "main")?;
    buffer.write(len - 5, &[42])?;
    let bytes = buffer.slice_mut(len - edge..len - 4)?.cast()?;
    run(device, |encoder| encoder.dispatch(&pipeline, &Far { bytes, found: found.span_mut() }, [1; 3]))?;
    assert_eq!(found.read()?, [edge as u32 - 4, 42, 42, 42, 42, 42]);
    assert_eq!([at(len - 7)?, at(len - edge - 7)?], [[0, 77, 43, 5], [0; 4]]);

    // One copy and one clear, each of more than a unit.
    let twin = device.buffer::<u32>(len)?;
    let mut encoder = device.encoder()?;
    encoder.copy(buffer.span(), twin.span_mut())?;
    encoder.clear(buffer.span_mut().cast::<u8>()?.slice(1..4 * len - 4)?)?;
    let copied = [edge - 2, len - 4].map(|start| encoder.read(twin.slice(start..start + 4)?));
    encoder.submit()?;
    let [middle, end] = copied;
    assert_eq!([middle?.wait()?, end?.wait()?], [[1, 2, 3, 4], [5, 6, 7, 8]]);
    assert_eq!([at(edge - 2)?, at(len - 4)?], [[0; 4], [0, 0, 0, 8]]);

    // The host moves all of it, both ways.
    let mut all = twin.read()?;
    let written = all.chunks(4096).filter(|page| **page != [0; 4096]).flatten().filter(|&&word| word != 0);
    assert_eq!((written.count(), all[len - 1]), (12, 8));
    drop(twin);
    (all[edge], all[len - 1]) = (9, 10);
    buffer.write(0, &all)?;
    assert_eq!([at(0)?, at(edge - 2)?, at(len - 4)?], [[0; 4], [1, 2, 9, 4], [5, 6, 7, 10]]);
    Ok(())
}

#[test]
fn a_buffer_is_right_across_4_gib_or_is_refused_given_shader_8bit() -> Outcome {
    let device = gpu();
    halcyte_testing::require(&device, Features::SHADER_8BIT);
    use_across(&device, 1 << 20)?;
    let limit = device.limits().max_buffer_size;
    // Many drivers stop just short of 4 GiB. There the first of these still passes 31 bits.
    for (unit, size) in [3 * GIB, 4 * GIB].map(|unit| (unit, unit / 4 * 5)) {
        match use_across(&device, unit) {
            Err(error @ Error::Limit(_)) if limit < size => assert!(error.to_string().contains(&size.to_string())),
            Err(Error::OutOfMemory(_)) if device.info().memory.iter().all(|heap| heap.size < 16 * GIB) => {}
            outcome => outcome?,
        }
    }
    println!("the largest buffer has {limit} bytes");
    Ok(())
}

/// A backend whose buffers may be large. It runs nothing while it is held, so they take no real memory.
fn roomy() -> (TestDevice, NullHandle) {
    let mut limits = Limits::default();
    limits.max_buffer_size = 8 * GIB;
    let (device, backend, _) = null(Null::new().limits(limits).memory_size(16 * GIB).log(), &DeviceDesc::default());
    (device, backend)
}

/// A buffer that is never zeroed.
fn adopted(device: &Device, size: u64) -> Result<Buffer<u32>> {
    // SAFETY: the buffer is new, at rest and of that size, and the backend runs no shader that could read it.
    unsafe {
        let raw = device.hal().create_buffer(&hal::BufferDesc::new(size)).unwrap();
        device.adopt_buffer(&BufferDesc::new("vast"), raw, size)?.typed()
    }
}

#[test]
fn a_span_past_4_gib_reaches_commands_whole_and_one_of_4_gib_is_refused() -> Outcome {
    let (device, backend) = roomy();
    let (vast, small, edge) = (adopted(&device, 4 * GIB + 4096)?, device.buffer::<u32>(4)?, GIB as usize);
    let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
    let mut encoder = device.encoder()?;
    let mut dispatch =
        |source| encoder.dispatch(&pipeline, &Add { source, target: small.span_mut(), amount: 0 }, [1; 3]);
    refused!(dispatch(vast.slice(..edge)?), Limit, "vast", "4294967296", "4294967295");
    dispatch(vast.slice(edge + 4..)?)?;
    dispatch(vast.slice(8..edge + 7)?)?;
    let mut args = pipeline.untyped().args();
    args.set_span("target", small.span_mut())?;
    let dynamic = args.set_span("source", vast.span()).map(drop);
    refused!(dynamic.and_then(|()| encoder.dispatch(&pipeline.untyped(), &args, [1; 3])), Limit, "vast");
    refused!(device.create_buffer::<u32>(&BufferDesc::default().refs(), edge), Limit, "references");
    refused!(vast.to_ref(), WrongUsage, "under 4 GiB");
    refused!(device.buffer::<u32>(2 * edge + 1), Limit, "8589934592");
    refused!(device.buffer::<[u32; 4]>(usize::MAX), Limit, "8589934592");

    let ((row, points), pixels) = (points(&device)?, Points { pixels: small.span() });
    let mut pass = pass_on(&mut encoder, &row)?;
    let draw = DrawIndexed::new(0..3, 0, 0..1);
    refused!(pass.draw_indexed(&points, &pixels, vast.span(), draw), Limit, "indices");
    pass.draw_indexed(&points, &pixels, vast.slice(edge + 8..)?, draw)?;
    drop(pass);
    backend.take_log();
    encoder.submit()?;

    let (log, base) = (backend.take_log(), vast.untyped().hal().read_address);
    let word = |args: &[u8], at: usize| u64::from_le_bytes(args[at..at + 8].try_into().unwrap());
    let ranges = log.iter().flat_map(|submit| submit.commands()).filter_map(|command| match command {
        Command::Dispatch { args, .. } => Some([word(args, 0) - base, 4 * word(args, 8)]),
        Command::SetIndexBuffer { range, .. } => Some([range.offset, range.size]),
        _ => None,
    });
    assert_eq!(ranges.collect::<Vec<_>>(), [[4 * GIB + 16, 4080], [32, 4 * GIB - 4], [4 * GIB + 32, 4064]]);
    Ok(())
}
