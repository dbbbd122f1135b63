//! New resources that take over memory from the earlier commands of an open encoder.

use crate::common::*;

const MIB: usize = 1 << 20;

/// The words of a buffer of 1 MiB. A budget of a few leaves no room for more, so reuse is the only way.
const LEN: usize = MIB / 4;

fn within(mebibytes: u64) -> (TestDevice, Stats) {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default().memory_budget(mebibytes << 20), |device| stats.wrap(device));
    device.wait_idle().unwrap();
    stats.reset();
    (device, stats)
}

/// The most bytes that buffers and textures have taken, apart from the slot table.
fn peak(stats: &Stats) -> usize {
    let table = hal::abi::SLOT_COUNT as usize * size_of::<hal::abi::Slot>();
    (stats.counts().buffers.peak_bytes + stats.counts().textures.peak_bytes) as usize - table
}

#[test]
fn ten_thousand_steps_of_one_encoder_take_the_memory_of_a_few() -> Outcome {
    for (budget, steps, most) in [(64, 10_000, 36), (1 << 20, 300, 36), (2, 50, 3)] {
        let (device, stats) = within(budget);
        let pipeline = device.compute_pipeline::<Add>(&SHADER, "add")?;
        let (mut x, mut encoder) = (device.buffer::<u32>(LEN)?, device.encoder()?);
        for step in 0..steps {
            let y = device.buffer::<u32>(LEN)?;
            encoder.dispatch(&pipeline, &add(&x, &y, 1), [1; 3])?;
            // The last buffer must not show this.
            if step + 1 < steps {
                encoder.write(y.slice_mut(LEN - 1..)?, &[7])?;
            }
            x = y;
        }
        encoder.submit()?;
        let found = x.read()?;
        assert!(found[..64] == [steps; 64] && found[64..].iter().all(|word| *word == 0), "{:?}", &found[..65]);
        assert!(peak(&stats) < most * MIB, "{steps} steps took {} bytes", peak(&stats));
    }
    Ok(())
}

#[test]
fn a_chain_of_passes_reuses_its_targets_and_each_starts_as_zeros() -> Outcome {
    for parts in [0, 2] {
        let (device, stats) = within(if parts == 0 { 2 } else { 1 << 20 });
        let (pipeline, sampler) = (textured_pipeline(&device)?, device.create_sampler(&SamplerDesc::default())?);
        let desc = TextureDesc::d2(RGBA, 512, 512).attachment();
        let (mut x, mut encoder) = (device.create_texture_from(&desc, &vec![RED; LEN])?, device.encoder()?);
        for step in 1..=60 {
            let y = device.create_texture(&desc)?;
            let args = Textured { rect: if step == 60 { LEFT } else { ALL }, source: x.sampled(), sampler };
            if parts == 0 {
                pass_on(&mut encoder, &y)?.draw(&pipeline, &args, 0..6)?;
            } else {
                let colors = [ColorAttachment::new(&y)];
                encoder
                    .split_render_pass(&RenderPassDesc::new(&colors), parts)?
                    .try_for_each(|mut part| part.draw(&pipeline, &args, 0..6))?;
            }
            x = y;
        }
        encoder.submit()?;
        assert!(x.read::<[u8; 4]>()?.chunks(512).all(|row| row[..256] == [RED; 256] && row[256..] == [NOTHING; 256]));
        assert!(peak(&stats) < 38 * MIB, "{}", peak(&stats));
    }
    Ok(())
}

/// An open encoder that has read and then overwritten a buffer of ones, and a new buffer in that one's memory.
fn leased(device: &Device) -> Result<(Encoder, Readback<u32>, Buffer<u32>)> {
    let (old, mut encoder) = (device.buffer_from(&vec![1u32; LEN])?, device.encoder()?);
    let before = encoder.read(old.slice(..2)?)?;
    encoder.write(old.slice_mut(..2)?, &[2, 2])?;
    let (id, ballast) = (old.untyped().hal().id, device.buffer::<u32>(LEN)?);
    drop(old);
    let new = device.buffer::<u32>(LEN)?;
    assert_eq!(new.untyped().hal().id, id);
    drop(ballast);
    Ok((encoder, before, new))
}

#[test]
fn what_uses_a_new_buffer_before_the_encoder_is_submitted_cannot_tell_that_it_is_reused() -> Outcome {
    let write = |encoder: &mut Encoder, buffer: &Buffer<u32>| encoder.write(buffer.slice_mut(..1)?, &[5]);
    for way in ["host", "encoder", "recording", "earlier in the batch", "later in the batch"] {
        let (device, _) = within(2);
        let (mut encoder, before, new) = leased(&device)?;
        let after = encoder.read(new.slice(..2)?)?;
        encoder.write(new.slice_mut(1..2)?, &[6])?;
        let (mut batch, mut other) = (vec![encoder], device.encoder()?);
        write(&mut other, &new)?;
        match way {
            "host" => new.write(0, &[5])?,
            "encoder" => drop(other.submit()?),
            "recording" => drop(device.record(|encoder| write(encoder, &new))?.submit()?),
            "earlier in the batch" => batch.insert(0, other),
            _ => batch.push(other),
        }
        if batch.len() == 1 {
            assert_eq!(new.read()?[..3], [5, 0, 0], "{way}");
        }
        device.submit(batch)?;
        assert_eq!(
            (before.wait()?, after.wait()?),
            (vec![1, 1], vec![if way.starts_with("later") { 0 } else { 5 }, 0]),
            "{way}"
        );
        assert_eq!(new.read()?[..3], [5, 6, 0], "{way}");
        device.wait_idle()?;
        let report = device.memory_report();
        assert_eq!((report.unlabeled, report.garbage), (MIB as u64, 0), "{way}");
    }
    Ok(())
}

#[test]
fn a_new_buffer_is_zero_when_the_encoder_whose_memory_it_took_is_dropped() -> Outcome {
    let (device, _) = within(2);
    let (encoder, _, new) = leased(&device)?;
    drop(encoder);
    assert!(new.read()? == vec![0; LEN]);
    Ok(())
}

#[test]
fn a_texture_that_is_written_early_leaves_the_encoder_what_its_predecessor_held() -> Outcome {
    let (device, _) = within(3);
    let desc = TextureDesc::d2(RGBA, 512, 512).mips(2);
    let (old, mut encoder) = (device.create_texture_from(&desc, &vec![RED; LEN * 5 / 4])?, device.encoder()?);

    let before = encoder.read_texture::<[u8; 4]>(old.region().mip(1).size([2, 1, 1]))?;
    let (id, ballast) = (old.hal(), device.create_texture(&desc)?);
    drop(old);
    let new = device.create_texture(&desc)?;
    drop(ballast);
    new.region().mip(1).size([1; 3]).write(&[GREEN])?;
    let after = encoder.read_texture::<[u8; 4]>(new.region().mip(1).size([2, 1, 1]))?;
    encoder.submit()?;
    assert_eq!((new.hal(), before.wait()?, after.wait()?), (id, vec![RED; 2], vec![GREEN, NOTHING]));
    Ok(())
}

#[test]
fn memory_is_not_reused_while_an_open_pass_or_a_second_encoder_uses_it() -> Outcome {
    let (device, _) = within(2);
    let ((row, pipeline), old) = (points(&device)?, device.buffer_from(&vec![3u32; LEN])?);
    let (mut first, mut second) = (device.encoder()?, device.encoder()?);
    let seen = second.read(old.slice(..1)?)?;
    let mut pass = pass_on(&mut first, &row)?;
    pass.draw(&pipeline, &Points { pixels: old.span() }, 1..2)?;
    drop(old);
    refused!(device.buffer::<u32>(LEN), OutOfMemory, "an unnamed encoder");
    second.submit()?;
    refused!(device.buffer::<u32>(LEN), OutOfMemory, "an unnamed encoder");
    drop(pass);
    let new = device.buffer::<u32>(LEN)?;
    first.submit()?;
    assert_eq!((seen.wait()?, drawn(&row)?.len(), drawn(&row)?[0].0, new.read()?[1]), (vec![3], 1, 3, 0));
    Ok(())
}
