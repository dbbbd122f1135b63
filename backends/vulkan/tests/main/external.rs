//! Two devices that share memory and semaphores.

use ash::vk::{self, Handle};
use halcyte_hal::{CommandList as _, Device as _, *};
use halcyte_vulkan::{self as vulkan, ExternalSync, MemoryKind, SemaphoreKind};

use crate::common::*;

fn pattern(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index * 7 % 251) as u8).collect()
}

fn semaphores(a: &vulkan::Device, b: &vulkan::Device, kind: SemaphoreKind) -> Option<[vulkan::ExternalSemaphore; 2]> {
    match unsafe { a.create_external_semaphore(kind) } {
        Ok(first) => Some([first, unsafe { b.create_external_semaphore(kind) }.unwrap()]),
        Err(Error::Unsupported(_)) => None,
        Err(other) => panic!("{other}"),
    }
}

#[test]
fn one_device_reads_what_another_wrote_to_shared_memory_before_signalling_a_shared_semaphore() {
    const SIZE: u64 = 1 << 20;
    let (_silence, adapter) = adapter();
    let (a, b) = (open(&adapter), open(&adapter));
    assert!(a.adapter().device_uuid() != [0; 16] && a.adapter().device_uuid() == b.adapter().device_uuid());
    let mut kinds = Vec::new();
    for kind in [SemaphoreKind::Timeline, SemaphoreKind::Binary, SemaphoreKind::SyncFile] {
        let Some([mut signalled, mut awaited]) = semaphores(&a, &b, kind) else { continue };
        kinds.push(kind);
        unsafe {
            let desc = BufferDesc::new(SIZE);
            let (ours, memory) = a.export_buffer(&desc, MemoryKind::Opaque).unwrap();
            let theirs = b.import_buffer(&desc, memory).unwrap();
            let source = a.create_buffer(&desc).unwrap();
            write(&a, source.id, &pattern(SIZE as usize));

            let mut list = a.command_list(Queue::Main).unwrap();
            list.begin(&ListDesc::default()).unwrap();
            list.copy_buffer(BufferRange::new(source.id, 0, SIZE), ours.id, 0);
            list.release_external(&[ours.id], &[]);
            let (commands, signals) = ([list.end().unwrap()], [(signalled.raw(), 5)]);
            let sync = ExternalSync::default().signals(&signals);
            let done = a.submit_with(Queue::Main, &Submission::new(&commands), &sync).unwrap();

            awaited.import(signalled.export().unwrap()).unwrap();
            let waits = [(awaited.raw(), 5)];
            b.submit_with(Queue::Main, &Submission::default(), &ExternalSync::default().waits(&waits)).unwrap();
            run(&b, |list| list.acquire_external(&[theirs.id], &[]));
            assert!(read(&b, theirs.id, SIZE) == pattern(SIZE as usize), "{kind:?}");

            a.wait(Queue::Main, done, None).unwrap();
            [ours.id, source.id].into_iter().for_each(|id| a.destroy_buffer(id));
            b.destroy_buffer(theirs.id);
        }
    }
    println!("shared as {kinds:?}");
    assert!(!kinds.is_empty(), "the driver shares no kind of semaphore");
}

#[test]
fn an_imported_texture_keeps_its_texels_after_the_exporter_is_gone() {
    let (_silence, adapter) = adapter();
    let (a, b) = (open(&adapter), open(&adapter));
    let (desc, texels) = (TextureDesc::new(Format::Rgba8Unorm, 16, 16), pattern(1024));
    let whole = |buffer, texture| BufferTextureCopy::new(buffer, 0, 64, TextureRegion::new(texture, desc.size));
    unsafe {
        let (ours, memory) = a.export_texture(&desc).unwrap();
        let theirs = b.import_texture(&desc, memory).unwrap();
        write_with(&a, &texels, |list, from| {
            transition(list, ours, State::Undefined, State::CopyTarget);
            list.copy_buffer_to_texture(&whole(from.buffer, ours));
            transition(list, ours, State::CopyTarget, State::Read);
            list.release_external(&[], &[ours]);
        });
        a.destroy_texture(ours);
        drop(a);
        let read = read_with(&b, 1024, |list, to| {
            list.acquire_external(&[], &[theirs]);
            transition(list, theirs, State::Read, State::CopySource);
            list.copy_texture_to_buffer(&whole(to, theirs));
        });
        assert_eq!(read, texels);
        b.destroy_texture(theirs);
    }
}

#[test]
fn memory_that_is_too_small_is_refused_with_both_sizes() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    unsafe {
        let (buffer, memory) = device.export_buffer(&BufferDesc::new(1 << 21), MemoryKind::Opaque).unwrap();
        let error = device.import_buffer(&BufferDesc::new(1 << 22), memory).unwrap_err().to_string();
        assert!(error.contains("2097152") && error.contains("4194304"), "{error}");
        device.destroy_buffer(buffer.id);
    }
}

#[test]
fn a_submit_waits_for_the_hosts_semaphore_and_signals_its_fence() {
    let (_silence, adapter) = adapter();
    let device = open(&adapter);
    let raw = load(&device);
    unsafe {
        let mut timeline = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let gate = raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut timeline), None).unwrap();
        let fence = raw.create_fence(&Default::default(), None).unwrap();
        let waits = [(gate.as_raw(), 3)];
        let sync = ExternalSync::default().waits(&waits).fence(fence.as_raw());
        let value = device.submit_with(Queue::Main, &Submission::default(), &sync).unwrap();
        let early = device.wait(Queue::Main, value, Some(std::time::Duration::from_millis(20))).unwrap();
        let early = (early, raw.get_fence_status(fence).unwrap());
        raw.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate).value(3)).unwrap();
        assert_eq!(early, (false, false));
        raw.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        assert_eq!(device.reached(Queue::Main), Ok(value));
        raw.destroy_fence(fence, None);
        raw.destroy_semaphore(gate, None);
    }
}
