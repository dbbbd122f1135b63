//! Textures with views outside their format's family, which Direct3D calls relaxed format casting.

use halcyte_hal::TextureDesc;
use windows::Win32::Graphics::Direct3D12::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::core::{Interface, Result};

use crate::device::created;
use crate::{conv, format, init};

pub fn is_offered(device: &ID3D12Device) -> bool {
    let options = init::feature(device, D3D12_FEATURE_D3D12_OPTIONS12, D3D12_FEATURE_DATA_D3D12_OPTIONS12::default());
    // The calls that take a list of formats are those of enhanced barriers.
    options.is_some_and(|it| it.RelaxedFormatCastingSupported.as_bool() && it.EnhancedBarriersSupported.as_bool())
        && device.cast::<ID3D12Device12>().is_ok()
}

/// A colour texture's description, and the formats that it can be cast to.
pub struct Castable {
    desc: D3D12_RESOURCE_DESC1,
    formats: Vec<DXGI_FORMAT>,
}

impl Castable {
    /// `None` for a texture that needs no list.
    pub fn of(desc: &TextureDesc<'_>) -> Option<Self> {
        let formats: Vec<_> = format::casts(desc).into_iter().map(conv::dxgi).collect();
        let plain = conv::texture_desc(desc);
        let desc = D3D12_RESOURCE_DESC1 {
            Dimension: plain.Dimension,
            Width: plain.Width,
            Height: plain.Height,
            DepthOrArraySize: plain.DepthOrArraySize,
            MipLevels: plain.MipLevels,
            Format: plain.Format,
            SampleDesc: plain.SampleDesc,
            Flags: plain.Flags,
            ..Default::default()
        };
        (!formats.is_empty()).then_some(Self { desc, formats })
    }

    pub fn allocation_info(&self, device: &ID3D12Device) -> Result<D3D12_RESOURCE_ALLOCATION_INFO> {
        let (device, count, list) =
            (device.cast::<ID3D12Device12>()?, self.formats.len() as u32, self.formats.as_ptr());
        // SAFETY: it reads one description, one count, and one list of that length.
        Ok(unsafe { device.GetResourceAllocationInfo3(0, 1, &self.desc, Some(&count), Some(&list), None) })
    }

    /// Creates it in the common layout, from which the older barriers can take it.
    ///
    /// # Safety
    ///
    /// The description is valid.
    pub unsafe fn commit(
        &self,
        device: &ID3D12Device,
        memory: &D3D12_HEAP_PROPERTIES,
        flags: D3D12_HEAP_FLAGS,
    ) -> Result<ID3D12Resource> {
        let (device, layout) = (device.cast::<ID3D12Device10>()?, D3D12_BARRIER_LAYOUT_COMMON);
        let session = None::<&ID3D12ProtectedResourceSession>;
        // SAFETY: the caller's promise.
        created(|raw| unsafe {
            device.CreateCommittedResource3(memory, flags, &self.desc, layout, None, session, Some(&self.formats), raw)
        })
    }

    /// The same, in a heap.
    ///
    /// # Safety
    ///
    /// The description is valid, and the place meets its requirements.
    pub unsafe fn place(&self, device: &ID3D12Device, heap: &ID3D12Heap, offset: u64) -> Result<ID3D12Resource> {
        let (device, layout) = (device.cast::<ID3D12Device10>()?, D3D12_BARRIER_LAYOUT_COMMON);
        // SAFETY: the caller's promise.
        created(|raw| unsafe {
            device.CreatePlacedResource2(heap, offset, &self.desc, layout, None, Some(&self.formats), raw)
        })
    }
}
