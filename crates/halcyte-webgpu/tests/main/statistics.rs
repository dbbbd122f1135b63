//! Pipeline statistics, and timestamps inside render passes.

use wgt::{PipelineStatisticsTypes as Counters, QueryType};

use crate::harness::*;

fn set(gpu: &Gpu, ty: QueryType) -> QuerySet {
    gpu.create_query_set(&wgt::QuerySetDescriptor { label: None, ty, count: 3 })
}

fn target(gpu: &Gpu) -> TextureView {
    view(&gpu.texture(Format::R8Unorm, [1, 1], T::RENDER_ATTACHMENT))
}

fn results(gpu: &Gpu, set: &QuerySet, counters: usize) -> Vec<u64> {
    let buffer = gpu.buffer_from(&vec![9_u64; 3 * counters], B::QUERY_RESOLVE);
    gpu.run(|encoder| encoder.resolve_query_set(set, 0, 3, &buffer, 0));
    gpu.read(&buffer, 3 * counters)
}

#[test]
fn a_query_counts_what_runs_while_it_is_open_and_an_unwritten_one_is_zeros_given_pipeline_statistics() {
    let gpu = gpu_needing(halcyte::Features::PIPELINE_STATISTICS, Features::PIPELINE_STATISTICS_QUERY);
    let set =
        set(&gpu, QueryType::PipelineStatistics(Counters::CLIPPER_INVOCATIONS | Counters::COMPUTE_SHADER_INVOCATIONS));
    let (kernel, target) = (kernel(&gpu, "@compute @workgroup_size(8) fn main() {}", None), target(&gpu));
    gpu.run(|encoder| {
        render(encoder, color(&target), |pass| {
            pass.begin_pipeline_statistics_query(&set, 0);
            pass.end_pipeline_statistics_query();
        });
        compute(encoder, |pass| {
            pass.set_pipeline(&kernel);
            pass.dispatch_workgroups(1, 1, 1);
            pass.begin_pipeline_statistics_query(&set, 2);
            pass.dispatch_workgroups(5, 1, 1);
            pass.end_pipeline_statistics_query();
        });
    });
    assert_eq!(results(&gpu, &set, 2), [0, 0, 0, 0, 0, 40]);
}

#[test]
fn one_query_counts_at_a_time_and_ends_in_its_pass_given_pipeline_statistics() {
    let gpu = gpu_needing(halcyte::Features::PIPELINE_STATISTICS, Features::PIPELINE_STATISTICS_QUERY);
    assert_eq!(gpu.cause(|| set(&gpu, QueryType::PipelineStatistics(Counters::empty()))), Some(Cause::Invalid));
    let (set, target) = (set(&gpu, QueryType::PipelineStatistics(Counters::all())), target(&gpu));
    // A number begins that query, and `None` ends one.
    let cause = |steps: &[Option<u32>]| {
        let record = |pass: &mut RenderPass| {
            steps.iter().for_each(|step| match *step {
                Some(index) => pass.begin_pipeline_statistics_query(&set, index),
                None => pass.end_pipeline_statistics_query(),
            });
        };
        gpu.cause(|| gpu.run(|encoder| render(encoder, color(&target), record)))
    };
    for steps in [&[Some(0)][..], &[None], &[Some(0), Some(1), None], &[Some(0), None, Some(0), None]] {
        assert_eq!(cause(steps), Some(Cause::State), "{steps:?}");
    }
    assert_eq!([cause(&[Some(3), None]), cause(&[Some(0), None, Some(1), None])], [Some(Cause::OutOfRange), None]);
}

#[test]
fn a_timestamp_in_a_pass_lies_between_those_of_its_ends_given_timestamps_in_passes() {
    let gpu = gpu_needing(
        halcyte::Features::TIMESTAMPS_IN_PASSES,
        Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_PASSES,
    );
    let (set, target) = (set(&gpu, QueryType::Timestamp), target(&gpu));
    let writes = PassTimestampWrites {
        query_set: &set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(2),
    };
    let desc = RenderPassDescriptor {
        color_attachments: &[Some(color(&target))],
        timestamp_writes: Some(writes),
        ..Default::default()
    };
    let write = |index| {
        gpu.run(|encoder| {
            let mut pass = encoder.begin_render_pass(&desc);
            pass.write_timestamp(&set, index);
            pass.end();
        });
    };
    write(1);
    let times = results(&gpu, &set, 1);
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
    assert_eq!(gpu.cause(|| write(0)), Some(Cause::State));
}
