//! Pipeline statistics queries.

use halcyte_testing::require;

use super::*;

#[test]
fn each_query_counts_its_own_work_given_pipeline_statistics() -> Outcome {
    let device = gpu();
    require(&device, Features::PIPELINE_STATISTICS);
    let (count, counter) = (device.compute_pipeline::<Count>(&SHADER, "count")?, device.buffer::<u32>(1)?);
    let (pipeline, row) = (device.create_render_pipeline::<Mark>(&marks("plain"))?, device.create_texture(&rows(1))?);
    let mut encoder = device.encoder()?;
    let dispatch = |encoder: &mut Encoder, groups| {
        encoder.dispatch(&count, &Count { counter: counter.span_mut() }, [groups, 1, 1])
    };
    encoder.begin_statistics_query(0)?;
    dispatch(&mut encoder, 100)?;
    encoder.begin_statistics_query(2)?;
    pass_on(&mut encoder, &row)?.draw(&pipeline, &Mark { x: 1, target: 1 }, 0..5)?;
    encoder.end_statistics_query();
    dispatch(&mut encoder, 1000)?;
    encoder.begin_statistics_query(0)?;
    dispatch(&mut encoder, 3)?;
    dispatch(&mut encoder, 4)?;
    refused!(encoder.read_statistics(0..3), Invalid, "end it first");
    encoder.begin_statistics_query(3)?;
    let results = encoder.read_statistics(0..3)?;
    encoder.submit()?;
    let counts = |it: PipelineStatistics| [it.vertex_invocations, it.clipper_inputs, it.compute_invocations];
    let results: Vec<_> = results.wait()?.into_iter().map(|result| result.map(counts)).collect();
    assert_eq!(results, [Some([0, 0, 7]), None, Some([5, 5, 0])]);
    Ok(())
}

#[test]
fn a_query_counts_on_where_its_encoder_reuses_memory_given_pipeline_statistics() -> Outcome {
    let stats = Stats::new();
    let device = gpu_with(&DeviceDesc::default(), |device| stats.wrap(device));
    require(&device, Features::PIPELINE_STATISTICS);
    let (count, mut encoder) = (device.compute_pipeline::<Count>(&SHADER, "count")?, device.encoder()?);
    encoder.begin_statistics_query(0)?;
    for _ in 0..6 {
        let temporary = device.buffer::<u32>(4 << 20)?;
        encoder.dispatch(&count, &Count { counter: temporary.span_mut() }, [10, 1, 1])?;
    }
    encoder.end_statistics_query();
    let results = encoder.read_statistics(0..1)?;
    encoder.submit()?;
    assert!(stats.counts().calls(halcyte_layers::Call::BeginStatisticsQuery) > 1, "the encoder stayed in one list");
    assert_eq!(results.wait()?[0].map(|it| it.compute_invocations), Some(60));
    Ok(())
}

#[test]
fn what_no_query_can_count_is_refused_until_it_ends() -> Outcome {
    refused!(null_with(Features::empty()).encoder()?.begin_statistics_query(0), MissingFeatures, "PIPELINE_STATISTICS");
    let device = null_with(Features::PIPELINE_STATISTICS | Features::MULTIVIEW);
    refused!(device.encoder_on(Queue::Compute)?.begin_statistics_query(0), WrongQueue);
    let (row, mut encoder) = (device.create_texture(&rows(1))?, device.encoder()?);
    refused!(encoder.begin_statistics_query(u32::MAX), Limit);
    let colors = [ColorAttachment::new(&row)];
    let desc = RenderPassDesc::new(&colors);
    encoder.begin_statistics_query(0)?;
    refused!(encoder.render_pass(&desc.multiview()), Invalid, "statistics");
    refused!(encoder.split_render_pass(&desc, 2), Invalid, "statistics");
    encoder.end_statistics_query();
    encoder.render_pass(&desc.multiview())?;
    encoder.submit().map(drop)
}
