//! Descriptor heaps: the two that every shader sees, and those of attachments.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Mutex;

use halcyte_hal::util::SamplerTable;
use halcyte_hal::{Error, Result, SamplerDesc, abi};
use windows::Win32::Graphics::Direct3D12::*;

use crate::conv;
use crate::device::{Check, lock};

pub const SAMPLED_VIEWS: u32 = 500_000;
pub const STORAGE_VIEWS: u32 = 65_536;
/// The size of heap that every tier promises. What views leave of it goes to buffers.
const HEAP_SIZE: u32 = D3D12_MAX_SHADER_VISIBLE_DESCRIPTOR_HEAP_SIZE_TIER_1;

pub struct Heap {
    pub raw: ID3D12DescriptorHeap,
    start: usize,
    stride: usize,
}

impl Heap {
    fn new(
        device: &ID3D12Device,
        kind: D3D12_DESCRIPTOR_HEAP_TYPE,
        size: u32,
        flags: D3D12_DESCRIPTOR_HEAP_FLAGS,
    ) -> Result<Self> {
        let desc = D3D12_DESCRIPTOR_HEAP_DESC { Type: kind, NumDescriptors: size, Flags: flags, NodeMask: 0 };
        // SAFETY: the description is valid, and the rest only read.
        unsafe {
            let raw: ID3D12DescriptorHeap = device.CreateDescriptorHeap(&desc).check(device, "CreateDescriptorHeap")?;
            let stride = device.GetDescriptorHandleIncrementSize(kind) as usize;
            Ok(Self { start: raw.GetCPUDescriptorHandleForHeapStart().ptr, stride, raw })
        }
    }

    pub fn at(&self, index: u32) -> D3D12_CPU_DESCRIPTOR_HANDLE {
        D3D12_CPU_DESCRIPTOR_HANDLE { ptr: self.start + self.stride * index as usize }
    }
}

/// A part of the shaders' heap, which hands out runs of `run` descriptors.
pub struct Region {
    what: &'static str,
    run: u32,
    limit: u32,
    /// What was never taken, and what was given back.
    free: Mutex<(Range<u32>, Runs)>,
}

/// The starts of runs, by their length.
type Runs = HashMap<u32, Vec<u32>>;

impl Region {
    fn new(what: &'static str, range: Range<u32>, run: u32) -> Self {
        Self { what, run, limit: (range.end - range.start) / run, free: Mutex::new((range, HashMap::new())) }
    }

    pub fn take(&self) -> Result<u32> {
        self.take_run(self.run)
    }

    pub fn give_back(&self, index: u32) {
        self.give_back_run(index, self.run);
    }

    /// Takes a run of another length than the usual one.
    pub fn take_run(&self, len: u32) -> Result<u32> {
        let (unused, returned) = &mut *lock(&self.free);
        let fresh =
            || (unused.len() >= len as usize).then(|| std::mem::replace(unused, unused.start + len..unused.end).start);
        let reused = returned.get_mut(&len).and_then(Vec::pop);
        reused.or_else(fresh).ok_or(Error::Exhausted { what: self.what, limit: self.limit.into() })
    }

    pub fn give_back_run(&self, index: u32, len: u32) {
        lock(&self.free).1.entry(len).or_default().push(index);
    }
}

/// Descriptors of render targets or of depth and stencil, in as many heaps as it takes.
pub struct Attachments {
    kind: D3D12_DESCRIPTOR_HEAP_TYPE,
    pool: Mutex<(Vec<Heap>, Vec<D3D12_CPU_DESCRIPTOR_HANDLE>)>,
}

impl Attachments {
    const PER_HEAP: u32 = 256;

    pub fn take(&self, device: &ID3D12Device) -> Result<D3D12_CPU_DESCRIPTOR_HANDLE> {
        let (heaps, free) = &mut *lock(&self.pool);
        if let Some(handle) = free.pop() {
            return Ok(handle);
        }
        let heap = Heap::new(device, self.kind, Self::PER_HEAP, D3D12_DESCRIPTOR_HEAP_FLAG_NONE)?;
        free.extend((1..Self::PER_HEAP).map(|index| heap.at(index)));
        let first = heap.at(0);
        heaps.push(heap);
        Ok(first)
    }

    pub fn give_back(&self, handle: D3D12_CPU_DESCRIPTOR_HANDLE) {
        lock(&self.pool).1.push(handle);
    }
}

pub struct Descriptors {
    pub resources: Heap,
    pub samplers: Heap,
    /// The starts of those two, for the root signature's tables.
    pub tables: [D3D12_GPU_DESCRIPTOR_HANDLE; 2],
    pub sampled: Region,
    pub storage: Region,
    /// Pairs: a buffer's shader resource view, then its unordered access view. Bind groups have their tables here too.
    pub buffers: Region,
    pub colors: Attachments,
    pub depths: Attachments,
    sampler_indices: Region,
    known_samplers: Mutex<SamplerTable<u32>>,
}

impl Descriptors {
    pub fn new(device: &ID3D12Device) -> Result<Self> {
        let visible = |kind, size| Heap::new(device, kind, size, D3D12_DESCRIPTOR_HEAP_FLAG_SHADER_VISIBLE);
        let resources = visible(D3D12_DESCRIPTOR_HEAP_TYPE_CBV_SRV_UAV, HEAP_SIZE)?;
        let samplers = visible(D3D12_DESCRIPTOR_HEAP_TYPE_SAMPLER, D3D12_MAX_SHADER_VISIBLE_SAMPLER_HEAP_SIZE)?;
        let sampled = abi::dxil::SLOT_TABLE + 1;
        let (storage, buffers) = (sampled + SAMPLED_VIEWS, sampled + SAMPLED_VIEWS + STORAGE_VIEWS);
        Ok(Self {
            // SAFETY: both heaps are visible to shaders.
            tables: [&resources, &samplers].map(|heap| unsafe { heap.raw.GetGPUDescriptorHandleForHeapStart() }),
            resources,
            samplers,
            sampled: Region::new("sampled views", sampled..storage, 1),
            storage: Region::new("storage views", storage..buffers, 1),
            buffers: Region::new("buffers", buffers..HEAP_SIZE, 2),
            colors: Attachments { kind: D3D12_DESCRIPTOR_HEAP_TYPE_RTV, pool: Mutex::default() },
            depths: Attachments { kind: D3D12_DESCRIPTOR_HEAP_TYPE_DSV, pool: Mutex::default() },
            sampler_indices: Region::new("samplers", 0..D3D12_MAX_SHADER_VISIBLE_SAMPLER_HEAP_SIZE, 1),
            known_samplers: Mutex::default(),
        })
    }

    /// # Safety
    ///
    /// The rules on [`SamplerDesc`].
    pub unsafe fn sampler(&self, device: &ID3D12Device, desc: &SamplerDesc) -> Result<u64> {
        let acquire = |desc: &SamplerDesc| {
            let create = |_| {
                let index = self.sampler_indices.take()?;
                // SAFETY: the description is valid, and so is its twin. No unfinished work uses this descriptor.
                unsafe { device.CreateSampler(&conv::sampler(desc), self.samplers.at(index)) };
                Ok(index)
            };
            lock(&self.known_samplers).acquire(desc, create).copied()
        };
        let index = acquire(desc)?;
        let twin = abi::handle::twin(desc).map_or(Ok(index), |twin| acquire(&twin));
        Ok(abi::handle::of_sampler(desc, index, twin.inspect_err(|_| self.release_one(desc))?))
    }

    /// Where shaders see a table that starts at this descriptor.
    pub fn table_at(&self, index: u32) -> D3D12_GPU_DESCRIPTOR_HANDLE {
        D3D12_GPU_DESCRIPTOR_HANDLE { ptr: self.tables[0].ptr + self.resources.stride as u64 * u64::from(index) }
    }

    pub fn release_sampler(&self, desc: &SamplerDesc) {
        abi::handle::twin(desc).iter().chain([desc]).for_each(|desc| self.release_one(desc));
    }

    fn release_one(&self, desc: &SamplerDesc) {
        if let Some(index) = lock(&self.known_samplers).release(desc) {
            self.sampler_indices.give_back(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_region_gives_whole_runs_until_it_is_full_and_then_those_given_back() {
        let region = Region::new("pairs", 3..8, 2);
        assert_eq!([region.take(), region.take()], [Ok(3), Ok(5)]);
        assert_eq!(region.take(), Err(Error::Exhausted { what: "pairs", limit: 2 }));
        region.give_back(3);
        assert_eq!(region.take(), Ok(3));
    }
}
