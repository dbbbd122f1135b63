//! The report that shaders compiled with debug checks append to.
//!
//! It lives in a zeroed buffer that entry [`REPORT_SLOT`](halcyte_hal::abi::REPORT_SLOT) of the slot table points at:
//! three counts and an unused word, then records of four words. The counts are of all records, of those that `printf`
//! wrote, and of its calls. A fault is one record. Records past the end of the buffer are counted and not written.

mod printf;
mod silence;

use std::fmt;

pub(crate) use self::printf::Number;
pub(crate) use self::silence::silenced;

const RECORD_SIZE: usize = 16;

/// Starts the records of a `printf`: this, the pipeline, the bytes of its format and how many numbers follow that.
pub(crate) const PRINT: u32 = 64;

/// The size in bytes of a buffer with room for this many faults.
pub const fn buffer_size(records: u32) -> u64 {
    (records as u64 + 1) * RECORD_SIZE as u64
}

/// What a shader did wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// It read past the end of a span.
    Read = 1,
    /// It wrote past the end of a span.
    Write,
    /// It used an atomic past the end of a span.
    Atomic,
    /// It took a slice that passes the end of a span.
    Slice,
    /// It cast a span, or used a cooperative matrix, at an address that is not aligned for it.
    Misaligned,
    /// It followed a `SpanRef` that is stale or refers to something else.
    StaleSpanRef,
    /// It followed a `TextureRef` that is stale, refers to something else, or refers to what its own command writes.
    StaleTextureRef,
    /// It indexed past the end of a fixed array, a vector or a matrix.
    Index,
    /// It named a mip or a sample that a texture lacks.
    Level,
    /// It asked for more vertices, primitives or mesh workgroups than it may.
    MeshCount,
    /// It followed a reference to a sampler that is stale or refers to something else.
    StaleSamplerRef,
}

/// One bad access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Fault {
    /// What happened.
    pub kind: FaultKind,
    /// The [`pipeline_id`](crate::CodeRequest::pipeline_id) of the code.
    pub pipeline: u32,
    /// The index. For a slice, its end; for a reference, its slot; for a misaligned address, its remainder.
    pub index: u32,
    /// The span's length. For a reference, its tag; for a misaligned address, the alignment needed.
    pub length: u32,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, length, .. } = self;
        match self.kind {
            FaultKind::Read => write!(f, "read at index {index} of a span of {length} elements"),
            FaultKind::Write => write!(f, "write at index {index} of a span of {length} elements"),
            FaultKind::Atomic => write!(f, "atomic at index {index} of a span of {length} elements"),
            FaultKind::Slice => write!(f, "slice up to index {index} of a span of {length} elements"),
            FaultKind::Misaligned => write!(f, "address {index} bytes past the multiple of {length} that it needs"),
            FaultKind::StaleSpanRef => write!(f, "stale SpanRef (slot {index}, tag {length:#x})"),
            FaultKind::StaleTextureRef => {
                write!(f, "stale TextureRef (slot {index}, tag {length:#x}), or one to what its command writes")
            }
            FaultKind::StaleSamplerRef => write!(f, "stale SamplerRef (slot {index}, tag {length:#x})"),
            FaultKind::Index => write!(f, "index {index} of an array of {length} elements"),
            FaultKind::Level => write!(f, "mip or sample {index} of a texture that has {length}"),
            FaultKind::MeshCount => write!(f, "{index} vertices, primitives or mesh workgroups, of at most {length}"),
        }
    }
}

/// What one call of `printf` printed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Print {
    /// The [`pipeline_id`](crate::CodeRequest::pipeline_id) of the code.
    pub pipeline: u32,
    /// The formatted text.
    pub text: String,
}

/// The contents of a report buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The faults that fitted, in no particular order.
    pub faults: Vec<Fault>,
    /// How many faults there were, recorded or not.
    pub total: u32,
    /// The calls of `printf` that fitted. Those of one thread are in order.
    pub prints: Vec<Print>,
    /// How many more did not.
    pub lost_prints: u32,
}

impl Report {
    /// Decodes the bytes of a report buffer.
    pub fn decode(bytes: &[u8]) -> Self {
        use FaultKind::*;
        const KINDS: [FaultKind; 11] = [
            Read,
            Write,
            Atomic,
            Slice,
            Misaligned,
            StaleSpanRef,
            StaleTextureRef,
            Index,
            Level,
            MeshCount,
            StaleSamplerRef,
        ];
        let words =
            |record: &[u8; RECORD_SIZE]| [0, 1, 2, 3].map(|word| u32::from_le_bytes(record.as_chunks().0[word]));

        let Some((header, mut rest)) = bytes.as_chunks().0.split_first() else { return Self::default() };
        let [records, printed, calls, _] = words(header);
        let mut report = Self { total: records.saturating_sub(printed), ..Self::default() };
        rest = &rest[..rest.len().min(records as usize)];
        while let Some([kind, pipeline, index, length]) = rest.split_off_first().map(words) {
            if let Some(&kind) = KINDS.iter().find(|&&known| known as u32 == kind) {
                report.faults.push(Fault { kind, pipeline, index, length });
            } else if kind == PRINT
                && let Some(format) = rest.split_off(..(index as usize).div_ceil(RECORD_SIZE))
                && let Some(numbers) = rest.split_off(..length as usize)
            {
                let format = String::from_utf8_lossy(&format.as_flattened()[..index as usize]);
                let numbers: Vec<_> = numbers.iter().map(words).collect();
                report.prints.push(Print { pipeline, text: printf::format(&format, &numbers) });
            }
        }
        Self { lost_prints: calls.saturating_sub(report.prints.len() as u32), ..report }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_report_counts_the_faults_that_did_not_fit() {
        let words: [[u32; 4]; 3] = [[5, 0, 0, 0], [2, 7, 10, 4], [6, 8, 300, 0x201]];
        let report =
            Report::decode(&words.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        let faults: Vec<_> = report.faults.iter().map(|fault| format!("{}: {fault}", fault.pipeline)).collect();
        assert_eq!(faults, ["7: write at index 10 of a span of 4 elements", "8: stale SpanRef (slot 300, tag 0x201)"]);
        assert_eq!((report.total, buffer_size(2)), (5, 48));
    }
}
