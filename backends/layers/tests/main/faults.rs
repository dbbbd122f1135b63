use halcyte_hal::*;
use halcyte_layers::{Call, Faults, Null};

use crate::{buffer, record, submit};

#[test]
fn only_the_nth_allocation_fails_whatever_it_creates() {
    let faults = Faults::new();
    let device = faults.wrap(Box::new(Null::new()));
    let code = [ComputePipelineDesc::new(ShaderCode::new(&[], "main")); 2];
    for failing in 0..3 {
        faults.fail_allocation(failing as u64);
        let errors = unsafe {
            [
                device.create_buffer(&BufferDesc::new(16)).err(),
                device.create_compute_pipelines(&code).remove(1).err(),
                device.reached(Queue::Main).and(device.create_texture(&TextureDesc::new(Format::R8Unorm, 1, 1))).err(),
            ]
        };
        assert_eq!(errors, std::array::from_fn(|index| (index == failing).then_some(Error::OutOfMemory)));
    }
    assert_eq!((faults.injected(), faults.allocations()), (3, 9));
}

#[test]
fn a_loss_at_the_nth_call_is_for_good_and_destroys_still_happen() {
    let faults = Faults::new();
    let device = faults.wrap(Box::new(Null::new()));
    let (kept, (mut list, _)) = (buffer(&*device, Memory::Device, 16), record(&*device, Queue::Main, |_| {}));
    faults.lose_device(1);
    unsafe {
        assert_eq!(device.reached(Queue::Main), Ok(0));
        let errors = [device.reached(Queue::Main).err(), list.begin(&ListDesc::default()).err(), list.end().err()];
        assert!(errors.iter().all(|error| matches!(error, Some(Error::DeviceLost(_)))), "{errors:?}");
        device.destroy_buffer(kept.id);
    }
    assert_eq!((device.memory()[0].used, faults.injected()), (0, 1));
}

#[test]
fn a_loss_is_reported_only_once_the_work_under_it_has_stopped() {
    let (faults, null) = (Faults::new(), Null::new());
    let (handle, device) = (null.handle(), faults.wrap(Box::new(null)));
    handle.hold(Queue::Main);
    let value = submit(&*device, Queue::Main, &[]);
    faults.lose_device_at(Call::Reached);
    std::thread::scope(|scope| {
        let asker = scope.spawn(|| (unsafe { device.reached(Queue::Main) }.is_err(), handle.reached(Queue::Main)));
        std::thread::sleep(std::time::Duration::from_millis(20));
        handle.release(Queue::Main);
        assert_eq!(asker.join().unwrap(), (true, value));
    });
}

#[test]
fn one_call_of_one_method_can_fail_with_any_error() {
    let faults = Faults::new();
    let device = faults.wrap(Box::new(Null::new()));
    faults.fail_call(Call::Submit, 1, Error::OutOfMemory);
    let results = [(); 3].map(|()| unsafe { device.submit(Queue::Main, &Submission::default()) });
    assert_eq!(results, [Ok(1), Err(Error::OutOfMemory), Ok(2)]);
}
