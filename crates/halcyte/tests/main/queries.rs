//! Timestamps and occlusion queries.

use crate::common::*;

#[test]
fn timestamps_rise_and_one_that_was_never_written_is_none() -> Outcome {
    let device = gpu();
    let buffer = device.buffer::<u32>(1 << 22)?;
    // The second round reuses the first one's queries.
    for written in [[0, 1, 3], [2, 4, 5]] {
        let mut encoder = device.encoder()?;
        for query in written {
            encoder.clear(buffer.span_mut())?;
            encoder.write_timestamp(query)?;
        }
        let (times, unused) = (encoder.read_timestamps(0..7)?, encoder.read_timestamps(100..102)?);
        encoder.submit()?;
        let times = times.wait()?;
        assert!((0..7).filter(|&query| times[query as usize].is_some()).eq(written));
        assert!(times.iter().flatten().is_sorted_by(|a, b| a < b), "{times:?}");
        assert_eq!(unused.try_get()?, Some(vec![None; 2]));
    }
    refused!(device.encoder()?.write_timestamp(u32::MAX), Limit, "4096");
    Ok(())
}

#[test]
fn occlusion_queries_count_the_samples_that_pass() -> Outcome {
    let device = gpu();
    let depth = device.create_texture(&TextureDesc::d2(Format::Depth32Float, 8, 8).transient())?;
    let pipeline = device.create_render_pipeline::<Flat>(
        &RenderPipelineDesc::vertex_only(&SHADER, "flatVertex").depth_stencil(Format::Depth32Float),
    )?;
    let mut encoder = device.encoder()?;
    let mut pass = encoder.render_pass(
        &RenderPassDesc::new(&[]).depth(DepthAttachment::new(&depth).clear(1.0)).occlusion_queries(0..4),
    )?;
    for (query, rect) in [(0, [0.0, 0.0, 0.25, 1.0]), (1, ALL), (3, ALL)] {
        pass.begin_occlusion_query(query)?;
        pass.draw(&pipeline, &flat(rect, RED), 0..6)?;
    }
    refused!(pass.begin_occlusion_query(1), Invalid, "begun before");
    refused!(pass.begin_occlusion_query(4), Invalid, "not among");
    drop(pass);
    let samples = encoder.read_occlusion(0..4)?;
    encoder.submit()?;
    assert_eq!(halcyte_testing::block_on(samples)?, [Some(16), Some(48), None, Some(0)]);
    Ok(())
}
