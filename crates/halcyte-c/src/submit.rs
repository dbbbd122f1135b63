//! Submits, their points, and recordings.

use std::ffi::c_void;
use std::time::Duration;

use halcyte::Queue;

use crate::abi::*;
use crate::device::Device;
use crate::encoder::Encoder;
use crate::status::{Code, last_error};

pub struct Recording(halcyte::Recording);

pub type RecordCallback = Option<unsafe extern "C" fn(Handle<Encoder>, *mut c_void) -> Status>;

structs!(
    /// Identifies a submit. It is plain data, which needs no release.
    struct Point {
        /// A value of the queue's timeline semaphore.
        value: u64,
        device: Handle<Device>,
        queue: Enum<Queue>,
    }

    /// One item of a submit: an encoder or a recording.
    struct Work {
        encoder: Handle<Encoder>,
        recording: Handle<Recording>,
    }
);

impl Point {
    fn get(&self) -> Result<halcyte::Point> {
        Ok(self.device.get()?.raw.point(self.queue.get()?, self.value)?)
    }
}

impl Work {
    fn check(&self) -> Result {
        match self.recording.optional()? {
            Some(_) if !self.encoder.is_null() => Err(invalid("an item of `work` has an encoder and a recording")),
            Some(_) => Ok(()),
            None => self.encoder.check_finished(),
        }
    }

    fn take(&self) -> Result<halcyte::Work> {
        Ok(match self.recording.optional()? {
            Some(recording) => (&recording.0).into(),
            None => self.encoder.finish()?.into(),
        })
    }
}

fn submit(device: Handle<Device>, work: &[Work]) -> Result<Point> {
    let raw = &device.get()?.raw;
    work.iter().try_for_each(Work::check)?;
    let mut seen = std::collections::HashSet::new();
    if work.len() > 1 && work.iter().any(|item| !item.encoder.is_null() && !seen.insert(item.encoder.bits())) {
        return Err(invalid("`work` has an encoder twice"));
    }
    let point = raw.submit(work.iter().map(Work::take).collect::<Result<Vec<_>>>()?)?;
    Ok(Point { value: point.value(), device, queue: point.queue().into() })
}

/// Lends an encoder to C for one call.
fn lend(raw: &mut halcyte::Encoder, call: impl FnOnce(Handle<Encoder>) -> Status) -> Result {
    // SAFETY: C cannot release or submit it, and it is dropped here.
    let encoder = Handle::new(unsafe { Encoder::lent(raw) })?;
    let status = call(encoder);
    let left_open = encoder.take()?.has_open_pass();
    match status.get()? {
        Code::Ok if left_open => Err(invalid("the callback left a pass open")),
        Code::Ok => Ok(()),
        code => Err(Failure::new(code, format!("the callback failed. The last error was: {}", last_error()))),
    }
}

functions!(
    /// Submits an encoder, and releases it. If it has an open pass, or the device's handle is not live, it stays.
    /// `out` may be null.
    fn halcyte_submit(device: Handle<Device>, encoder: Handle<Encoder>, out: Out<Point>) {
        out.fill_optional(|| submit(device, &[Work { encoder, ..Plain::zeroed() }]))
    }

    /// Submits encoders and recordings of one queue, in order and as one batch, and releases the encoders likewise.
    /// `out` may be null.
    fn halcyte_submit_batch(device: Handle<Device>, work: Array<Work>, count: usize, out: Out<Point>) {
        out.fill_optional(|| submit(device, work.slice(count, "work")?))
    }

    /// Blocks until a submit is done, or for `timeout` nanoseconds, which may be 0 or HALCYTE_FOREVER. `out` says whether
    /// it is done, and may be null.
    fn halcyte_wait(point: Point, timeout: u64, out: Out<Bool>) {
        out.fill_optional(|| {
            let (device, point) = (&point.device.get()?.raw, point.get()?);
            Ok(match timeout {
                0 => device.is_reached(point)?,
                u64::MAX => device.wait(point).map(|()| true)?,
                _ => device.wait_timeout(point, Duration::from_nanos(timeout))?,
            }
            .into())
        })
    }

    /// Makes the encoder's submit wait, on the GPU, for one of another queue.
    fn halcyte_encoder_wait_for(encoder: Handle<Encoder>, point: Point) {
        Ok(encoder.raw()?.wait_for(point.get()?)?)
    }

    /// Records commands that can be submitted any number of times. `callback` is called once, with an encoder that lasts
    /// until it returns. Arguments are fixed, so pass what changes through a buffer. A recording cannot read back, take
    /// timestamps or use a surface's frame.
    fn halcyte_recording_create(
        device: Handle<Device>,
        queue: Enum<Queue>,
        callback: RecordCallback,
        user: *mut c_void,
        out: Out<Handle<Recording>>,
    ) {
        out.fill(|| {
            // The callback may release the device's handle.
            let (device, mut outcome) = (device.get()?.raw.clone(), Ok(()));
            let callback = callback.ok_or_else(|| invalid("`callback` is null"))?;
            let recording = device.record_on(queue.get()?, |raw| {
                // SAFETY: C gave this function for these arguments.
                outcome = lend(raw, |encoder| unsafe { callback(encoder, user) });
                outcome.as_ref().map_err(|_| halcyte::Error::invalid("a recording", "its callback failed")).copied()
            });
            outcome?;
            Handle::new(Recording(recording?))
        })
    }

    /// Submits a recording again. `out` may be null.
    fn halcyte_recording_submit(device: Handle<Device>, recording: Handle<Recording>, out: Out<Point>) {
        out.fill_optional(|| recording.get().and_then(|_| submit(device, &[Work { recording, ..Plain::zeroed() }])))
    }

    /// Its submits still finish.
    fn halcyte_recording_release(recording: Handle<Recording>) {
        recording.release()
    }
);
