//! The argument tables of the open encoder, and the sizes of the buffers in them, which Metal keeps from shaders.

use std::ptr::NonNull;

use halcyte_hal::abi::groups::MSL_SIZES;
use objc2::runtime::ProtocolObject;
use objc2_metal::*;

/// The table of one stage.
#[derive(Clone, Copy)]
pub enum Table<'a> {
    Vertex(&'a ProtocolObject<dyn MTLRenderCommandEncoder>),
    Fragment(&'a ProtocolObject<dyn MTLRenderCommandEncoder>),
    Compute(&'a ProtocolObject<dyn MTLComputeCommandEncoder>),
}

/// The bytes in the range at each buffer index of one stage.
pub type Sizes = [u32; MSL_SIZES as usize];

/// For each of these, the index is inside the table.
#[allow(clippy::undocumented_unsafe_blocks, reason = "each block passes on its method's own contract")]
impl Table<'_> {
    /// The offset is inside the buffer.
    pub unsafe fn set_buffer(self, (raw, offset): (&ProtocolObject<dyn MTLBuffer>, usize), index: usize) {
        match self {
            Self::Vertex(encoder) => unsafe { encoder.setVertexBuffer_offset_atIndex(Some(raw), offset, index) },
            Self::Fragment(encoder) => unsafe { encoder.setFragmentBuffer_offset_atIndex(Some(raw), offset, index) },
            Self::Compute(encoder) => unsafe { encoder.setBuffer_offset_atIndex(Some(raw), offset, index) },
        }
    }

    pub unsafe fn set_texture(self, raw: &ProtocolObject<dyn MTLTexture>, index: usize) {
        match self {
            Self::Vertex(encoder) => unsafe { encoder.setVertexTexture_atIndex(Some(raw), index) },
            Self::Fragment(encoder) => unsafe { encoder.setFragmentTexture_atIndex(Some(raw), index) },
            Self::Compute(encoder) => unsafe { encoder.setTexture_atIndex(Some(raw), index) },
        }
    }

    pub unsafe fn set_sampler(self, raw: &ProtocolObject<dyn MTLSamplerState>, index: usize) {
        match self {
            Self::Vertex(encoder) => unsafe { encoder.setVertexSamplerState_atIndex(Some(raw), index) },
            Self::Fragment(encoder) => unsafe { encoder.setFragmentSamplerState_atIndex(Some(raw), index) },
            Self::Compute(encoder) => unsafe { encoder.setSamplerState_atIndex(Some(raw), index) },
        }
    }
}

impl Table<'_> {
    /// Gives the stage the sizes of the buffers at these indices, in their order.
    pub fn set_sizes(self, sizes: &Sizes, indices: &[u32]) {
        let size = |place: usize| sizes.get(*indices.get(place)? as usize).copied();
        let words: [u32; 32] = std::array::from_fn(|place| size(place).unwrap_or(0));
        let (start, length, index) = (NonNull::from(&words).cast(), size_of_val(&words), MSL_SIZES as usize);
        // SAFETY: Metal copies the bytes before it returns, and the index is the last of its 31.
        unsafe {
            match self {
                Self::Vertex(encoder) => encoder.setVertexBytes_length_atIndex(start, length, index),
                Self::Fragment(encoder) => encoder.setFragmentBytes_length_atIndex(start, length, index),
                Self::Compute(encoder) => encoder.setBytes_length_atIndex(start, length, index),
            }
        }
    }
}
