//! Occlusion queries and timestamps.

use crate::harness::*;
use crate::render::points;

fn set(gpu: &Gpu, ty: wgt::QueryType, count: u32) -> QuerySet {
    gpu.create_query_set(&wgt::QuerySetDescriptor { label: None, ty, count })
}

/// In a submit of its own.
fn results(gpu: &Gpu, set: &QuerySet, count: u32) -> Vec<u64> {
    let buffer = gpu.buffer_from(&vec![u64::MAX; count as usize], B::QUERY_RESOLVE);
    gpu.run(|encoder| encoder.resolve_query_set(set, 0, count, &buffer, 0));
    gpu.read(&buffer, count as usize)
}

#[test]
fn occlusion_queries_keep_their_counts_until_they_are_written_again() {
    let gpu = gpu();
    let (queries, target) =
        (set(&gpu, wgt::QueryType::Occlusion, 4), gpu.texture(Format::R32Uint, [4, 1], T::RENDER_ATTACHMENT));
    let (vertices, target) = (gpu.buffer_from(&[0_u32, 1, 2, 3], B::VERTEX), view(&target));
    let count = |encoder: &CommandEncoder, draws: &[(u32, u32)]| {
        let desc = RenderPassDescriptor {
            color_attachments: &[Some(color(&target))],
            occlusion_query_set: Some(&queries),
            ..Default::default()
        };
        let mut pass = encoder.begin_render_pass(&desc);
        pass.set_pipeline(&points(&gpu));
        pass.set_vertex_buffer(0, Some(&vertices), 0, None);
        for &(query, points) in draws {
            pass.begin_occlusion_query(query);
            pass.draw(0..points, 0..1);
            pass.end_occlusion_query();
        }
        pass.end();
    };
    gpu.run(|encoder| {
        count(encoder, &[(3, 2), (0, 4), (1, 1)]);
        count(encoder, &[(0, 3)]);
    });
    gpu.run(|encoder| count(encoder, &[(1, 0)]));
    assert_eq!(results(&gpu, &queries, 4), [3, 0, 0, 2]);
    let cause = |draws| gpu.cause(|| gpu.run(|encoder| count(encoder, draws)));
    assert_eq!([cause(&[(0, 1), (0, 1)]), cause(&[(4, 1)])], [Some(Cause::State), Some(Cause::OutOfRange)]);
    queries.destroy();
    assert_eq!(cause(&[]), Some(Cause::Destroyed));
}

#[test]
fn timestamps_rise_through_a_pass() {
    let gpu = gpu_with(Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
    let query_set = &set(&gpu, wgt::QueryType::Timestamp, 4);
    let pass = |encoder: &CommandEncoder, beginning_of_pass_write_index, end_of_pass_write_index| {
        let timestamp_writes =
            Some(PassTimestampWrites { query_set, beginning_of_pass_write_index, end_of_pass_write_index });
        encoder.begin_compute_pass(&ComputePassDescriptor { label: Some("timed"), timestamp_writes }).end();
    };
    gpu.run(|encoder| {
        pass(encoder, Some(0), Some(1));
        encoder.write_timestamp(query_set, 2);
    });
    let times = results(&gpu, query_set, 4);
    assert!(times[0] > 0 && times[..3].is_sorted() && times[3] == 0, "{times:?}");
    assert_eq!(gpu.cause(|| gpu.run(|encoder| pass(encoder, Some(1), Some(1)))), Some(Cause::Invalid));
    let encoder = gpu.create_command_encoder(None);
    pass(&encoder, Some(0), None);
    query_set.destroy();
    assert_eq!(gpu.cause(|| gpu.queue.submit([encoder.finish()])), Some(Cause::Destroyed));
}
