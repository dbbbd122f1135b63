//! Results that an encoder reads back: bytes, texels and queries.

use std::ops::Range;
use std::time::Duration;

use halcyte::QueryResults;

use crate::abi::*;
use crate::buffer::Span;
use crate::encoder::Encoder;
use crate::texture::Region;

pub enum Readback {
    Bytes(halcyte::Readback<u8>),
    Times(QueryResults<Duration>),
    Samples(QueryResults<u64>),
}

/// Copies a result to where C wants it, which must have its size.
pub fn deliver(result: &[u8], out: &mut [u8]) -> Result {
    if result.len() != out.len() {
        return Err(halcyte::Error::size("the data", "its size in bytes", out.len(), result.len()).into());
    }
    out.copy_from_slice(result);
    Ok(())
}

pub fn queries(first: u32, count: u32) -> Result<Range<u32>> {
    Ok(first..first.checked_add(count).ok_or_else(|| invalid("the numbers of queries must fit in 32 bits"))?)
}

fn words<T>(results: Vec<Option<T>>, word: impl Fn(T) -> u64) -> Vec<u8> {
    results.into_iter().flat_map(|result| result.map_or(u64::MAX, &word).to_ne_bytes()).collect()
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos() as u64
}

functions!(
    /// Reads bytes, in command order, without blocking.
    fn halcyte_read_buffer(encoder: Handle<Encoder>, source: Span, out: Out<Handle<Readback>>) {
        out.fill(|| Handle::new(Readback::Bytes(encoder.raw()?.read(source.read()?)?)))
    }

    /// Reads texels, in command order, without blocking.
    fn halcyte_read_texture(encoder: Handle<Encoder>, source: In<Region>, out: Out<Handle<Readback>>) {
        out.fill(|| Handle::new(Readback::Bytes(encoder.raw()?.read_texture(source.get("source")?.get()?)?)))
    }

    /// Notes the GPU's time, once earlier commands are done, as one of the encoder's timestamps.
    fn halcyte_write_timestamp(encoder: Handle<Encoder>, query: u32) {
        Ok(encoder.raw()?.write_timestamp(query)?)
    }

    /// Reads timestamps. Each is a uint64_t of nanoseconds, or UINT64_MAX if it was not written.
    fn halcyte_read_timestamps(encoder: Handle<Encoder>, first: u32, count: u32, out: Out<Handle<Readback>>) {
        out.fill(|| Handle::new(Readback::Times(encoder.raw()?.read_timestamps(queries(first, count)?)?)))
    }

    /// Reads occlusion queries. Each is a uint64_t of samples, or UINT64_MAX if it was not begun.
    fn halcyte_read_occlusion(encoder: Handle<Encoder>, first: u32, count: u32, out: Out<Handle<Readback>>) {
        out.fill(|| Handle::new(Readback::Samples(encoder.raw()?.read_occlusion(queries(first, count)?)?)))
    }

    /// Blocks until the encoder's submit is done, and gives the result. `size` must be that of the result. To poll, ask
    /// halcyte_wait about that submit's point first.
    fn halcyte_readback_wait(readback: Handle<Readback>, data: BytesMut, size: usize) {
        let (readback, data) = (readback.get()?, data.get(size, "data")?);
        match readback {
            Readback::Bytes(bytes) => Ok(bytes.wait_into(data)?),
            Readback::Times(times) => deliver(&words(times.wait()?, nanoseconds), data),
            Readback::Samples(samples) => deliver(&words(samples.wait()?, u64::from), data),
        }
    }

    /// Frees its staging memory.
    fn halcyte_readback_release(readback: Handle<Readback>) {
        readback.release()
    }
);
