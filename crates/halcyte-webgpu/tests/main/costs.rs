//! What recording and submitting cost, as counts.

use halcyte::hal::stream::Call;
use halcyte_layers::Stats;
use halcyte_testing::{CountingAllocator, allocations};

use crate::compute::STEP;
use crate::harness::*;
use crate::render::points;

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn counted() -> (Gpu, Stats) {
    let stats = Stats::new();
    (Gpu::on(halcyte_testing::gpu_with(&Default::default(), |device| stats.wrap(device)), Features::empty()), stats)
}

#[test]
fn a_frame_that_clears_what_the_last_discarded_takes_one_list_and_one_pass() {
    let (gpu, stats) = counted();
    let target = view(&gpu.texture(Format::R8Unorm, [4, 4], T::RENDER_ATTACHMENT));
    let ops = wgt::Operations { store: wgt::StoreOp::Discard, ..color(&target).ops };
    let frame = || gpu.run(|encoder| render(encoder, RenderPassColorAttachment { ops, ..color(&target) }, |_| ()));
    frame();
    stats.reset();
    frame();
    assert_eq!([Call::Begin, Call::BeginRenderPass, Call::Submit].map(|call| stats.counts().calls(call)), [1; 3]);
}

#[test]
fn dispatches_that_write_different_ranges_wait_for_nothing() {
    let (gpu, stats) = counted();
    let (pipeline, step, totals) =
        (kernel(&gpu, STEP, None), gpu.buffer_from(&[3_u32], B::UNIFORM), gpu.buffer_from(&[1_u32; 640], B::STORAGE));
    let group = |at| {
        gpu.group(
            &pipeline.get_bind_group_layout(0),
            &[
                whole(&step),
                BindingResource::Buffer(BufferBinding { buffer: &totals, offset: at * 256, size: Some(4) }),
            ],
        )
    };
    let barriers = |places: &[u64]| {
        gpu.run(|_| ());
        stats.reset();
        gpu.run(|encoder| {
            compute(encoder, |pass| {
                pass.set_pipeline(&pipeline);
                for at in places {
                    pass.set_bind_group(0, Some(&group(*at)), &[]);
                    pass.dispatch_workgroups(1, 1, 1);
                }
            })
        });
        stats.counts().calls(Call::Barrier)
    };
    let alone = barriers(&[0]);
    assert_eq!([barriers(&[1, 2, 3, 4]), barriers(&[5, 5, 5])], [alone, alone + 2]);
    assert_eq!(
        gpu.read::<[u32; 64]>(&totals, 6).iter().map(|row| row[0]).collect::<Vec<_>>(),
        [13, 13, 13, 13, 13, 1333]
    );
}

#[test]
fn the_commands_of_a_warm_pass_allocate_nothing() {
    let gpu = gpu();
    let (target, pipelines) =
        (view(&gpu.texture(Format::R32Uint, [4, 1], T::RENDER_ATTACHMENT)), [(); 2].map(|()| points(&gpu)));
    let buffers = [(); 3].map(|()| gpu.buffer(16, B::VERTEX | B::STORAGE));
    let frame = || {
        let (encoder, mut made) = (gpu.create_command_encoder(None), 0);
        render(&encoder, color(&target), |pass| {
            let before = allocations().0;
            for turn in 0..100 {
                pass.set_pipeline(&pipelines[turn % 2]);
                pass.set_vertex_buffer(0, Some(&buffers[turn % 3]), 0, None);
                pass.draw(0..4, 0..1);
            }
            made = allocations().0 - before;
        });
        made
    };
    assert!(frame() > 0);
    assert_eq!(frame(), 0);
}
