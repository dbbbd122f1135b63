//! The building blocks, on a plain device that the backend has never seen.

use ash::vk::{self, Handle};
use halcyte_hal::{AddressMode, Error, SamplerDesc};
use halcyte_vulkan::blocks::*;

use crate::host::Host;

fn functions(host: &Host) -> Functions {
    unsafe { Functions::load(host.instance.fp_v1_0().get_device_proc_addr as _, host.device.handle().as_raw()) }
}

#[test]
fn ten_thousand_samplers_of_ten_descriptions_are_ten_until_the_heap_is_full() {
    let host = Host::new();
    let heap = unsafe { DescriptorHeap::new(functions(&host), HeapSizes::new(10, 1, 1)) }.unwrap();
    let cache = SamplerCache::new(functions(&host));
    let get = |desc: SamplerDesc| unsafe { cache.get(&desc, |sampler| heap.add_sampler(sampler)) };
    for index in 0..10_000 {
        assert_eq!(get(SamplerDesc::default().max_lod((index % 10) as f32)).unwrap().1, index % 10);
    }
    let eleventh = get(SamplerDesc::default().address_mode(AddressMode::Repeat));
    assert_eq!(eleventh, Err(Error::Exhausted { what: "samplers", limit: 10 }));
    assert_eq!(cache.count(), 10);
}

#[test]
fn a_semaphore_list_signals_each_semaphore_once_with_its_highest_value() {
    let host = Host::new();
    unsafe {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let semaphore = host.device.create_semaphore(&info, None).unwrap();
        let mut list = SemaphoreList::new();
        [4, 9, 2].into_iter().for_each(|value| list.push(semaphore.as_raw(), value));
        let (mut batch, (count, pointer)) = (vk::SubmitInfo2::default(), list.as_raw());
        (batch.signal_semaphore_info_count, batch.p_signal_semaphore_infos) = (count, pointer.cast());
        host.device.queue_submit2(host.queue, &[batch], vk::Fence::null()).unwrap();
        host.device.queue_wait_idle(host.queue).unwrap();
        assert_eq!(host.device.get_semaphore_counter_value(semaphore), Ok(9));
        host.device.destroy_semaphore(semaphore, None);
    }
}

#[test]
fn slots_are_reused_and_never_given_out_twice() {
    let mut slots = SlotAllocator::new(3);
    assert_eq!([(); 4].map(|()| slots.allocate()), [Some(0), Some(1), Some(2), None]);
    slots.free(1);
    assert_eq!([(); 2].map(|()| slots.allocate()), [Some(1), None]);
    [2, 0, 1].into_iter().for_each(|slot| slots.free(slot));
    assert_eq!((slots.used(), slots.allocate()), (0, Some(0)));
}
