//! Indirect commands run as they are given, or not at all.

use halcyte::shader::{CodeRequest, Compiler, ShaderFormat};

use crate::harness::*;
use crate::render::row;

#[test]
fn a_dispatch_past_the_limit_runs_no_workgroup() {
    let gpu = gpu();
    let source = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(1) fn main(@builtin(num_workgroups) all: vec3u) { atomicAdd(&count, all.y); }";
    let (pipeline, count) = (kernel(&gpu, source, None), gpu.buffer(12, B::STORAGE | B::INDIRECT | B::COPY_SRC));
    let past = gpu.limits().max_compute_workgroups_per_dimension + 1;
    let (counts, group) = (
        gpu.buffer_from(&[2, 3, 1, past, 1, 1], B::INDIRECT),
        gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&count)]),
    );
    let run = |buffer: &Buffer, offsets: &[u64]| {
        gpu.run(|encoder| {
            compute(encoder, |pass| {
                pass.set_pipeline(&pipeline);
                pass.set_bind_group(0, Some(&group), &[]);
                offsets.iter().for_each(|offset| pass.dispatch_workgroups_indirect(buffer, *offset));
            })
        })
    };
    run(&counts, &[0, 12, 0]);
    assert_eq!(gpu.read::<u32>(&count, 1), [36]);
    let causes = [(&counts, 2), (&counts, 16), (&count, 0)]
        .map(|(buffer, offset)| gpu.cause(|| run(buffer, &[offset])).unwrap());
    assert_eq!(causes, [Cause::Misaligned, Cause::OutOfRange, Cause::Conflict]);
}

#[test]
fn a_draw_that_passes_its_buffers_or_has_a_first_instance_without_the_feature_draws_nothing() {
    for (features, last) in [(Features::empty(), 0), (Features::INDIRECT_FIRST_INSTANCE, 54)] {
        let gpu = gpu_with(features);
        let records = gpu.buffer_from(&[[1, 1, 0, 0], [4, 1, 1, 0], [2, 1, u32::MAX, 0], [1, 1, 3, 5]], B::INDIRECT);
        assert_eq!(row(&gpu, |pass| pass.multi_draw_indirect(&records, 0, 4, None)), Ok(vec![1, 0, 0, last]));
        assert_eq!(row(&gpu, |pass| pass.multi_draw_indirect(&records, 16, 4, None)), Err(Cause::OutOfRange));
        let (indices, records) = (
            gpu.buffer_from(&[0_u32, 1], B::INDEX),
            gpu.buffer_from(&[[3, 1, 0, 0, 0], [1, 2, 1, 1, 0_u32]], B::INDIRECT),
        );
        let drawn = row(&gpu, |pass| {
            pass.set_index_buffer(&indices, wgt::IndexFormat::Uint32, 0, None);
            [0, 20].into_iter().for_each(|offset| pass.draw_indexed_indirect(&records, offset));
        });
        assert_eq!(drawn, Ok(vec![0, 0, 13, 0]));
    }
}

#[test]
fn a_count_buffer_chooses_how_many_of_many_records_are_drawn_whether_or_not_the_backend_takes_one() {
    for without in [halcyte::Features::empty(), halcyte::Features::INDIRECT_COUNT] {
        let gpu = Gpu::on(halcyte_testing::gpu_without(without, |device| device), Features::MULTI_DRAW_INDIRECT_COUNT);
        let mut records = vec![[0_u32; 4]; 3000];
        (records[5], records[2000], records[2999]) = ([1, 1, 0, 0], [1, 1, 1, 0], [1, 1, 2, 0]);
        let records = gpu.buffer_from(&records, B::INDIRECT);
        let counts = gpu.buffer_from(&[6, u32::MAX, 2000, 2001, 0, 1], B::INDIRECT);
        let drawn = |at| row(&gpu, |pass| pass.multi_draw_indirect(&records, 0, 2999, Some((&counts, at)))).unwrap();
        assert_eq!([0, 4, 8, 12, 16].map(drawn), [[1, 0, 0, 0], [1, 2, 0, 0], [1, 0, 0, 0], [1, 2, 0, 0], [0; 4]]);
        let together = row(&gpu, |pass| {
            pass.multi_draw_indirect(&records, 16 * 5, 1, Some((&counts, 20)));
            pass.multi_draw_indirect(&records, 16 * 2000, 1, Some((&counts, 16)));
            pass.multi_draw_indirect(&records, 16 * 2999, 1, None);
        });
        assert_eq!(together, Ok(vec![1, 0, 3, 0]));
    }
}

#[test]
fn the_kernel_is_compiled_from_its_source_for_every_backend() {
    let source =
        Compiler::default().compile("indirect.slang", include_str!("../../src/command/indirect.slang")).unwrap();
    let bundle = halcyte::Shader::from_bundle(include_bytes!("../../src/command/indirect.hcb")).unwrap();
    let code = |shader: &halcyte::Shader, format| {
        shader.code(&CodeRequest::new(format, "validate")).unwrap().as_hal().bytes.to_vec()
    };
    assert!(
        code(&source, ShaderFormat::SpirV) == code(&bundle, ShaderFormat::SpirV),
        "it is stale: see the head of indirect.slang"
    );
    assert!(code(&bundle, ShaderFormat::Dxil).starts_with(b"DXBC") && !code(&bundle, ShaderFormat::Msl).is_empty());
}

#[test]
fn a_dispatch_reads_its_counts_beside_words_that_are_being_cleared() {
    let gpu = gpu();
    let source = "@group(0) @binding(0) var<storage, read_write> count: atomic<u32>;
        @compute @workgroup_size(1) fn main() { atomicAdd(&count, 1); }";
    let (pipeline, count) = (kernel(&gpu, source, None), gpu.buffer_from(&[0_u32], B::STORAGE));
    let counts = gpu.buffer_from(&[9_u32, 2, 3, 1], B::INDIRECT);
    let group = gpu.group(&pipeline.get_bind_group_layout(0), &[whole(&count)]);
    gpu.run(|encoder| {
        encoder.clear_buffer(&counts, 0, Some(4));
        compute(encoder, |pass| {
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, Some(&group), &[]);
            pass.dispatch_workgroups_indirect(&counts, 4);
        });
    });
    assert_eq!(gpu.read::<u32>(&count, 1), [6]);
}
