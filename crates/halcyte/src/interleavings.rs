//! Runs the real reclaiming and slot code through the interleavings of two threads, with `loom`.
//!
//! The backend is the null one under the validating layer, which reports whatever is destroyed early or leaked.

use halcyte_layers::{Layer, Null, Validate};
use loom::thread::{Builder, JoinHandle};

use crate::hal::{self, abi};
use crate::resource::Rows;
use crate::{Buffer, BufferDesc, Device, DeviceDesc, Format, FormatSupport, Validation};

/// A device without textures, which opens quickly.
struct BuffersOnly(Box<dyn hal::Device>);

// SAFETY: it only offers less than the device under it.
unsafe impl Layer for BuffersOnly {
    fn inner(&self) -> &(dyn hal::Device + 'static) {
        &*self.0
    }

    fn format_support(&self, _: Format) -> FormatSupport {
        FormatSupport::default()
    }
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    Builder::new().stack_size(1 << 16).spawn(work).unwrap()
}

/// Runs `test` in every interleaving with at most `preemptions`.
fn model(preemptions: usize, test: fn(&Device)) {
    let mut model = loom::model::Builder::new();
    (model.preemption_bound, model.max_branches) = (Some(preemptions), 100_000);
    model.check(move || {
        let run = spawn(move || {
            let validation = Validation::new();
            let backend = BuffersOnly(Validate::new(validation.clone()).wrap(Box::new(Null::new())));
            let device = Device::from_hal(backend.into_device(), &DeviceDesc::default()).unwrap();
            device.wait_idle().unwrap();
            test(&device);
            device.wait_idle().unwrap();
            assert_eq!(device.memory_report().garbage, 0);
            drop(device);
            assert_eq!(validation.take(), Vec::<String>::new());
        });
        run.join().unwrap();
    });
}

#[test]
fn a_buffer_outlives_the_encoder_that_named_it_whoever_drops_it_last() {
    model(4, |device| {
        let buffer = device.buffer::<u32>(1).unwrap();
        let (clone, other) = (buffer.clone(), device.clone());
        let recorder = spawn(move || {
            let mut encoder = other.encoder().unwrap();
            encoder.clear(clone.span_mut()).unwrap();
            drop(clone);
            encoder.submit().unwrap();
        });
        drop(buffer);
        device.core.maintain();
        recorder.join().unwrap();
    });
}

/// The slot table's entry for a reference, as the main queue's next command would see it.
fn entry(device: &Device, [slot, _]: [u32; 2]) -> Vec<u8> {
    let mut encoder = device.encoder().unwrap();
    let (piece, readback) = encoder.readback::<u8>(Rows::flat(16), 16).unwrap();
    let source = hal::BufferRange::new(device.core.slot_table, u64::from(slot) * 16, 16);
    // SAFETY: the table is at rest, and the entry is inside it.
    unsafe { encoder.recorder.list().copy_buffer(source, piece.range.buffer, piece.range.offset) };
    encoder.submit().unwrap();
    readback.wait().unwrap()
}

#[test]
fn a_slot_that_is_freed_while_another_is_taken_ends_up_with_its_new_owner() {
    fn referable(device: &Device) -> Buffer<u32> {
        device.create_buffer(&BufferDesc::default().refs(), 1).unwrap()
    }
    model(4, |device| {
        let old = referable(device);
        let stale = old.to_ref().unwrap().0;
        device.wait_idle().unwrap();
        drop(old);
        let other = device.clone();
        let taker = spawn(move || referable(&other));
        device.core.collect(true);
        device.core.flush_all().unwrap();
        let new = taker.join().unwrap();
        let fresh = new.to_ref().unwrap().0;
        assert_ne!(fresh, stale);
        assert_eq!(
            entry(device, fresh),
            abi::Slot { location: new.untyped().address, bytes: 4, tag: fresh[1] }.to_bytes()
        );
        assert!(fresh[0] == stale[0] || entry(device, stale) == [0; 16]);
    });
}
