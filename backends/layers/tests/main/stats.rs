use halcyte_hal::*;
use halcyte_layers::{Call, Null, Stats};

use crate::{buffer, record, submit};

#[test]
fn commands_are_counted_by_kind_and_barriers_by_whether_they_order() {
    let stats = Stats::new();
    let device = stats.wrap(Box::new(Null::new()));
    let list = record(&*device, Queue::Main, |list| unsafe {
        for before in [Access::empty(), Access::COLOR, Access::DEPTH] {
            list.barrier(&Barrier::new(before, Access::ANY));
        }
        list.dispatch(PipelineId(1), &[], [1; 3]);
        list.draw(PipelineId(1), &[], (0..3).into());
        list.draw_indexed(PipelineId(1), &[], (0..3).into());
    });
    submit(&*device, Queue::Main, &[list.1]);
    let counts = stats.counts();
    assert_eq!(
        [counts.barriers, counts.state_barriers, counts.dispatches, counts.draws, counts.submits],
        [2, 1, 1, 2, 1]
    );
    assert_eq!([counts.calls(Call::DrawIndexed), counts.calls(Call::Wait), counts.lists.count], [1, 0, 1]);
    stats.reset();
    assert_eq!([stats.counts().draws, stats.counts().lists.count], [0, 1]);
}

#[test]
fn live_objects_follow_creates_and_destroys_and_a_leak_stays_counted() {
    let stats = Stats::new();
    let device = stats.wrap(Box::new(Null::new().memory_size(4096)));
    let [first, _] = [64, 32].map(|size| buffer(&*device, Memory::Device, size));
    let upload = buffer(&*device, Memory::Upload, 16);
    unsafe {
        assert!(device.create_buffer(&BufferDesc::new(8192)).is_err());
        device.destroy_buffer(first.id);
        device.sampler(&SamplerDesc::default()).and(device.sampler(&SamplerDesc::default())).unwrap();
        let counts = stats.counts();
        assert_eq!([counts.buffers.count, counts.buffers.bytes, counts.buffers.peak_bytes], [1, 32, 96]);
        assert_eq!([counts.upload_buffers.bytes, counts.samplers.count], [16, 1]);
        device.destroy_buffer(upload.id);
    }
    drop(device);
    assert_eq!([stats.counts().live().count, stats.counts().live().bytes], [1, 32]);
}
