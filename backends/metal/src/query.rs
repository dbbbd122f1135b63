//! Sets of queries: a counter sample buffer for timestamps, and a plain buffer for occlusion.

use halcyte_hal::*;
use objc2_metal::*;

use crate::conv;
use crate::device::{Id, Record};
use crate::target::OCCLUSION_BIT;

/// The bytes in one result of either kind.
pub const RESULT_SIZE: u64 = 8;

pub enum QuerySet {
    Timestamps(Id<dyn MTLCounterSampleBuffer>),
    Occlusion(Id<dyn MTLBuffer>),
}

impl Record for QuerySet {}

/// The counter set that holds the clock, if it can be sampled between encoders. On Apple's GPUs it counts nanoseconds.
pub fn timestamp_counters(device: &Id<dyn MTLDevice>) -> Option<Id<dyn MTLCounterSet>> {
    if !device.supportsCounterSampling(MTLCounterSamplingPoint::AtStageBoundary) {
        return None;
    }
    // SAFETY: the framework's constant is never written.
    let name = unsafe { MTLCommonCounterSetTimestamp };
    device.counterSets()?.iter().find(|set| set.name().isEqualToString(name))
}

impl QuerySet {
    pub fn create(device: &Id<dyn MTLDevice>, kind: QueryKind, count: u32) -> Result<QuerySetId> {
        if kind == QueryKind::Occlusion {
            let size = (u64::from(count) * RESULT_SIZE) as usize;
            let raw = device.newBufferWithLength_options(size, MTLResourceOptions::StorageModePrivate);
            return Ok(QuerySetId(Self::Occlusion(raw.ok_or(Error::OutOfMemory)?).into_id() | OCCLUSION_BIT));
        }
        let counters = timestamp_counters(device).filter(|_| kind == QueryKind::Timestamp);
        let counters = counters.ok_or_else(|| Error::Unsupported(format!("a query of the kind {kind:?}")))?;
        let descriptor = MTLCounterSampleBufferDescriptor::new();
        descriptor.setCounterSet(Some(&counters));
        descriptor.setStorageMode(MTLStorageMode::Shared);
        // SAFETY: `MAX_QUERIES` results fill Metal's limit of 32 KiB, and beyond it the call below fails.
        unsafe { descriptor.setSampleCount(count as usize) };
        let raw = device
            .newCounterSampleBufferWithDescriptor_error(&descriptor)
            .map_err(|error| conv::error("creating a set of timestamps, of which a process can have 32", &error))?;
        Ok(QuerySetId(Self::Timestamps(raw).into_id()))
    }

    /// # Safety
    ///
    /// The set is not destroyed during `'a`.
    pub unsafe fn of<'a>(set: QuerySetId) -> &'a Self {
        // SAFETY: without its mark, the id is the record's.
        unsafe { Self::get(set.0 & !OCCLUSION_BIT) }
    }

    /// # Safety
    ///
    /// The id is never used again.
    pub unsafe fn destroy(set: QuerySetId) {
        // SAFETY: as above.
        drop(unsafe { Self::take(set.0 & !OCCLUSION_BIT) });
    }
}
