//! The parts of a render pipeline that `D3D12_GRAPHICS_PIPELINE_STATE_DESC` cannot hold: views and shading rates.

use std::ffi::c_void;

use halcyte_hal::RenderState;
use windows::Win32::Graphics::{Direct3D12::*, Dxgi::Common::*};
use windows::core::Interface;

/// A pipeline's shading rate and combiners, which Direct3D keeps in the list. The default is what a list starts with.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Rates {
    base: u8,
    /// Whether the primitive's rate counts, and the image's.
    sources: [bool; 2],
}

impl Rates {
    /// A block covers at most 16 samples, and its sides reach 4 only if the device `has_large_rates`.
    pub fn new(state: &RenderState, has_large_rates: bool) -> Self {
        let longest = match state.samples {
            1 if has_large_rates => 4,
            ..=4 => 2,
            _ => 1,
        };
        let [width, height] = state.shading_rate.size().map(|side| side.min(longest).ilog2() as u8);
        Self { base: width << 2 | height, sources: [state.primitive_shading_rate, state.shading_rate_image] }
    }

    /// # Safety
    ///
    /// The list is recording, on a device that has what the pipeline needs.
    #[cold]
    pub unsafe fn set(self, list: &ID3D12GraphicsCommandList) {
        let combiners = self.sources.map(|counts| {
            if counts { D3D12_SHADING_RATE_COMBINER_MAX } else { D3D12_SHADING_RATE_COMBINER_PASSTHROUGH }
        });
        if let Ok(list) = list.cast::<ID3D12GraphicsCommandList5>() {
            // SAFETY: the caller's promise, and there are two combiners.
            unsafe { list.RSSetShadingRate(D3D12_SHADING_RATE(self.base.into()), Some(combiners.as_ptr())) }
        }
    }
}

/// One part of a pipeline state stream. Each starts at a multiple of a pointer's size.
#[repr(C)]
struct Subobject<T> {
    aligned: [usize; 0],
    kind: D3D12_PIPELINE_STATE_SUBOBJECT_TYPE,
    value: T,
}

fn subobject<T>(kind: D3D12_PIPELINE_STATE_SUBOBJECT_TYPE, value: T) -> Subobject<T> {
    Subobject { aligned: [], kind, value }
}

/// View `n` goes to layer `n`.
static LOCATIONS: [D3D12_VIEW_INSTANCE_LOCATION; D3D12_MAX_VIEW_INSTANCE_COUNT as usize] = {
    const fn at(layer: u32) -> D3D12_VIEW_INSTANCE_LOCATION {
        D3D12_VIEW_INSTANCE_LOCATION { ViewportArrayIndex: 0, RenderTargetArrayIndex: layer }
    }
    [at(0), at(1), at(2), at(3)]
};

/// A graphics pipeline with view instancing, as a stream. It points to what its description points to.
#[repr(C)]
pub struct ViewInstancing {
    root: Subobject<*mut c_void>,
    inputs: Subobject<D3D12_INPUT_LAYOUT_DESC>,
    shaders: [Subobject<D3D12_SHADER_BYTECODE>; 2],
    blend: Subobject<D3D12_BLEND_DESC>,
    sample_mask: Subobject<u32>,
    rasterizer: Subobject<D3D12_RASTERIZER_DESC>,
    tests: Subobject<D3D12_DEPTH_STENCIL_DESC>,
    strip_cut: Subobject<D3D12_INDEX_BUFFER_STRIP_CUT_VALUE>,
    topology: Subobject<D3D12_PRIMITIVE_TOPOLOGY_TYPE>,
    colors: Subobject<D3D12_RT_FORMAT_ARRAY>,
    depth: Subobject<DXGI_FORMAT>,
    samples: Subobject<DXGI_SAMPLE_DESC>,
    views: Subobject<D3D12_VIEW_INSTANCING_DESC>,
}

impl ViewInstancing {
    pub fn new(desc: &D3D12_GRAPHICS_PIPELINE_STATE_DESC, views: u32) -> Self {
        let root = desc.pRootSignature.as_ref().map_or(std::ptr::null_mut(), Interface::as_raw);
        let colors = D3D12_RT_FORMAT_ARRAY { RTFormats: desc.RTVFormats, NumRenderTargets: desc.NumRenderTargets };
        let views = D3D12_VIEW_INSTANCING_DESC {
            ViewInstanceCount: views,
            pViewInstanceLocations: LOCATIONS.as_ptr(),
            Flags: D3D12_VIEW_INSTANCING_FLAG_NONE,
        };
        Self {
            root: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_ROOT_SIGNATURE, root),
            inputs: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_INPUT_LAYOUT, desc.InputLayout),
            shaders: [
                subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_VS, desc.VS),
                subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PS, desc.PS),
            ],
            blend: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_BLEND, desc.BlendState),
            sample_mask: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_MASK, desc.SampleMask),
            rasterizer: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RASTERIZER, desc.RasterizerState),
            tests: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL, desc.DepthStencilState),
            strip_cut: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_IB_STRIP_CUT_VALUE, desc.IBStripCutValue),
            topology: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_PRIMITIVE_TOPOLOGY, desc.PrimitiveTopologyType),
            colors: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_RENDER_TARGET_FORMATS, colors),
            depth: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_DEPTH_STENCIL_FORMAT, desc.DSVFormat),
            samples: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_SAMPLE_DESC, desc.SampleDesc),
            views: subobject(D3D12_PIPELINE_STATE_SUBOBJECT_TYPE_VIEW_INSTANCING, views),
        }
    }

    /// Direct3D only reads through the pointer.
    pub fn stream(&self) -> D3D12_PIPELINE_STATE_STREAM_DESC {
        let start = std::ptr::from_ref(self).cast_mut().cast();
        D3D12_PIPELINE_STATE_STREAM_DESC { SizeInBytes: size_of::<Self>(), pPipelineStateSubobjectStream: start }
    }
}
