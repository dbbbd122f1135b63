//! Buffers and textures. An id is the address of the record, so finding one takes no table and no lock.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use halcyte_hal::{Aspect, Error, Format, Result, TextureDesc, TextureRegion, mip_size};

pub fn into_id<T>(record: T) -> u64 {
    Box::into_raw(Box::new(record)).expose_provenance() as u64
}

pub fn from_id<T>(id: u64) -> *mut T {
    std::ptr::with_exposed_provenance_mut(id as usize)
}

/// A buffer, or one aspect of one mip of one layer of a texture.
pub struct Bytes {
    pub start: NonNull<u8>,
    layout: Layout,
}

impl Bytes {
    pub fn new(size: u64) -> Result<Self> {
        let layout = usize::try_from(size.max(1)).ok().and_then(|size| Layout::from_size_align(size, 16).ok());
        let layout = layout.ok_or(Error::OutOfMemory)?;
        // SAFETY: the size is not 0.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) }).ok_or(Error::OutOfMemory)?;
        Ok(Self { start, layout })
    }

    pub fn at(&self, offset: u64) -> *mut u8 {
        self.start.as_ptr().wrapping_add(offset as usize)
    }
}

impl Drop for Bytes {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) };
    }
}

pub struct Texture {
    format: Format,
    size: [u32; 3],
    mips: u32,
    /// By layer, then mip, then aspect. Texels are packed.
    planes: Vec<Bytes>,
}

impl Texture {
    pub fn new(desc: &TextureDesc<'_>) -> Result<Self> {
        let mut planes = Vec::new();
        for mip in (0..desc.layers).flat_map(|_| 0..desc.mips) {
            let texels: u64 = mip_size(desc.size, mip).into_iter().map(u64::from).product();
            for &aspect in desc.format.aspects() {
                planes.push(Bytes::new(texels * u64::from(desc.format.block_bytes(aspect)))?);
            }
        }
        Ok(Self { format: desc.format, size: desc.size, mips: desc.mips, planes })
    }

    /// The start and the length of each row of a region.
    pub fn rows(&self, region: &TextureRegion) -> impl Iterator<Item = (*mut u8, usize)> {
        let aspects = self.format.aspects().len();
        let aspect = if region.aspect == Aspect::Stencil { aspects - 1 } else { 0 };
        let plane = &self.planes[(region.layer * self.mips + region.mip) as usize * aspects + aspect];
        let [width, height, _] = mip_size(self.size, region.mip).map(u64::from);
        let ([left, top, front], [columns, rows, slices]) = (region.origin.map(u64::from), region.size.map(u64::from));
        let texel = u64::from(self.format.block_bytes(region.aspect));
        (0..rows * slices).map(move |row| {
            let (y, z) = (top + row % rows, front + row / rows);
            (plane.at(((z * height + y) * width + left) * texel), (columns * texel) as usize)
        })
    }
}
