//! Root signatures, the signatures of indirect commands, and pipelines with their cache.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

use halcyte_hal::{abi::dxil, *};
use windows::Win32::Graphics::{Direct3D::*, Direct3D12::*, Dxgi::Common::*};
use windows::core::{HSTRING, Interface};

use crate::bindings::{GroupLayout, input_elements};
use crate::device::{Check, borrowed, created, lock};
use crate::raster::{Rates, ViewInstancing};
use crate::resource::Record;
use crate::{container, conv, init};

#[cfg(test)]
mod tests;

/// The parameters of the root signature, those that change most often first.
pub mod root {
    pub const ARGS: u32 = 0;
    pub const DRAW_IDS: u32 = 1;
    /// The table of resources, then that of samplers.
    pub const TABLES: [u32; 2] = [2, 3];
    /// The plain layout lacks this one.
    pub const WORKGROUPS: u32 = 4;
}

pub struct Pipeline {
    pub raw: ID3D12PipelineState,
    pub topology: D3D_PRIMITIVE_TOPOLOGY,
    pub layout: Option<PipelineLayoutId>,
    pub counts_workgroups: bool,
    pub rates: Rates,
}

/// A root signature, and the signatures of indirect draws that set its constants.
pub struct Layout {
    pub root: ID3D12RootSignature,
    /// By whether the records have ids, then by whether they are indexed.
    pub draws: [[ID3D12CommandSignature; 2]; 2],
    /// The first root parameter of each bind group.
    pub groups: Vec<u32>,
    /// Tells it from a layout of other groups, in the pipeline cache.
    key: String,
}

impl Layout {
    /// With no `groups` it is the plain layout, which has no vertex input either.
    pub fn new(device: &ID3D12Device, ids_in_buffer: bool, groups: Option<&[&GroupLayout]>) -> Result<Self> {
        let (serialized, firsts) =
            root_signature(ids_in_buffer, groups).check(device, "D3D12SerializeRootSignature")?;
        // SAFETY: Direct3D made the bytes.
        let root = unsafe { device.CreateRootSignature(0, &serialized) }.check(device, "CreateRootSignature")?;
        let draws = |layout: IndirectLayout| -> Result<_> {
            let root = (layout == IndirectLayout::WithIds && !ids_in_buffer).then_some(&root);
            Ok([
                command_signature(device, D3D12_INDIRECT_ARGUMENT_TYPE_DRAW, layout.stride(false), root)?,
                command_signature(device, D3D12_INDIRECT_ARGUMENT_TYPE_DRAW_INDEXED, layout.stride(true), root)?,
            ])
        };
        let key = groups.iter().flat_map(|groups| groups.iter()).map(|group| format!("{:?}", group.0)).collect();
        Ok(Self { draws: [draws(IndirectLayout::Plain)?, draws(IndirectLayout::WithIds)?], root, groups: firsts, key })
    }
}

/// With a `root`, each record first sets the ids of its draw.
fn command_signature(
    device: &ID3D12Device,
    kind: D3D12_INDIRECT_ARGUMENT_TYPE,
    stride: u32,
    root: Option<&ID3D12RootSignature>,
) -> Result<ID3D12CommandSignature> {
    let mut ids = D3D12_INDIRECT_ARGUMENT_DESC { Type: D3D12_INDIRECT_ARGUMENT_TYPE_CONSTANT, ..Default::default() };
    ids.Anonymous.Constant.RootParameterIndex = root::DRAW_IDS;
    ids.Anonymous.Constant.Num32BitValuesToSet = 3;
    let arguments = [ids, D3D12_INDIRECT_ARGUMENT_DESC { Type: kind, ..Default::default() }];
    let arguments = &arguments[usize::from(root.is_none())..];
    let desc = D3D12_COMMAND_SIGNATURE_DESC {
        ByteStride: stride,
        NumArgumentDescs: arguments.len() as u32,
        pArgumentDescs: arguments.as_ptr(),
        NodeMask: 0,
    };
    // SAFETY: the description is valid, and has a root signature exactly when it sets constants.
    created(|raw| unsafe { device.CreateCommandSignature(&desc, root, raw) }).check(device, "CreateCommandSignature")
}

pub struct Pipelines {
    device: ID3D12Device,
    pub plain: Layout,
    pub dispatch: ID3D12CommandSignature,
    /// See [`IDS_IN_BUFFER`](init::IDS_IN_BUFFER).
    pub ids_in_buffer: bool,
    shader_model: u8,
    has_large_rates: bool,
    cache: Option<Cache>,
}

struct Cache {
    /// Two threads may not load one pipeline at once.
    library: Mutex<ID3D12PipelineLibrary>,
    /// The library reads this for as long as it lives.
    _data: Vec<u8>,
}

impl Cache {
    fn new(device: &ID3D12Device, data: &[u8]) -> Option<Self> {
        let (device, data) = (device.cast::<ID3D12Device1>().ok()?, data.to_vec());
        // SAFETY: the data outlives the library. An empty library is asked for with a null pointer, which the wrapper
        // cannot pass.
        let library = unsafe {
            let restored = (!data.is_empty()).then(|| device.CreatePipelineLibrary(&data).ok()).flatten();
            restored.or_else(|| {
                let (create, mut raw) = (device.vtable().CreatePipelineLibrary, std::ptr::null_mut());
                let result = create(device.as_raw(), std::ptr::null(), 0, &ID3D12PipelineLibrary::IID, &mut raw);
                result.is_ok().then(|| ID3D12PipelineLibrary::from_raw(raw))
            })
        };
        Some(Self { library: Mutex::new(library?), _data: data })
    }
}

impl Pipelines {
    pub fn new(device: &ID3D12Device, cache: &[u8], ids_in_buffer: bool) -> Result<Self> {
        Ok(Self {
            device: device.clone(),
            plain: Layout::new(device, ids_in_buffer, None)?,
            dispatch: command_signature(device, D3D12_INDIRECT_ARGUMENT_TYPE_DISPATCH, 12, None)?,
            ids_in_buffer,
            shader_model: init::shader_model(device),
            has_large_rates: init::options::<D3D12_FEATURE_DATA_D3D12_OPTIONS6>(device, D3D12_FEATURE_D3D12_OPTIONS6)
                .AdditionalShadingRatesSupported
                .as_bool(),
            cache: Cache::new(device, cache),
        })
    }

    /// # Safety
    ///
    /// The layout outlives the reference.
    pub unsafe fn layout(&self, id: Option<PipelineLayoutId>) -> &Layout {
        // SAFETY: the caller's promise.
        id.map_or(&self.plain, |id| unsafe { Layout::get(id) })
    }

    /// # Safety
    ///
    /// The rules on [`ShaderCode`].
    pub unsafe fn compute(&self, desc: &ComputePipelineDesc<'_>) -> Result<PipelineId> {
        // SAFETY: the caller vouches for the layout.
        let layout = unsafe { self.layout(desc.layout) };
        let native = D3D12_COMPUTE_PIPELINE_STATE_DESC {
            pRootSignature: borrowed(&layout.root),
            CS: self.bytecode(&desc.code)?,
            ..Default::default()
        };
        // SAFETY: the code is valid, and outlives the calls.
        let raw = unsafe {
            let load = |library: &ID3D12PipelineLibrary, name: &HSTRING| library.LoadComputePipeline(name, &native);
            self.cached(desc.label, (desc.code.bytes, &layout.key), load, || {
                self.device.CreateComputePipelineState(&native)
            })
        }?;
        let counts_workgroups = desc.code.counts_workgroups && desc.layout.is_some();
        Ok(Pipeline {
            raw,
            topology: D3D_PRIMITIVE_TOPOLOGY_UNDEFINED,
            layout: desc.layout,
            counts_workgroups,
            rates: Rates::default(),
        }
        .into_id())
    }

    /// # Safety
    ///
    /// The rules on [`ShaderCode`] and [`RenderState`].
    pub unsafe fn render(&self, desc: &RenderPipelineDesc<'_>) -> Result<PipelineId> {
        if let Some(fragment) = &desc.fragment {
            container::check_signatures(desc.vertex.bytes, fragment.bytes).map_err(Error::Native)?;
        }
        let state = desc.state;
        let (topology_type, topology) = conv::topology(state.primitive.topology);
        let color =
            |index: usize| state.colors.get(index).map_or(DXGI_FORMAT_UNKNOWN, |target| conv::typed(target.format));
        // SAFETY: the caller vouches for the layout.
        let (layout, inputs) = (unsafe { self.layout(desc.layout) }, input_elements(desc.vertex_buffers));
        let native = D3D12_GRAPHICS_PIPELINE_STATE_DESC {
            pRootSignature: borrowed(&layout.root),
            InputLayout: D3D12_INPUT_LAYOUT_DESC {
                pInputElementDescs: inputs.first().map_or(std::ptr::null(), |_| inputs.as_ptr()),
                NumElements: inputs.len() as u32,
            },
            VS: self.bytecode(&desc.vertex)?,
            PS: desc.fragment.as_ref().map(|code| self.bytecode(code)).transpose()?.unwrap_or_default(),
            BlendState: conv::blend(state),
            SampleMask: state.sample_mask,
            RasterizerState: conv::rasterizer(state),
            DepthStencilState: conv::depth_stencil(state.depth_stencil.as_ref()),
            IBStripCutValue: conv::strip_cut(&state.primitive),
            PrimitiveTopologyType: topology_type,
            NumRenderTargets: state.colors.len() as u32,
            RTVFormats: std::array::from_fn(color),
            DSVFormat: state.depth_stencil.map_or(DXGI_FORMAT_UNKNOWN, |depth| conv::typed(depth.format)),
            SampleDesc: DXGI_SAMPLE_DESC { Count: state.samples, Quality: 0 },
            ..Default::default()
        };
        let key = (
            desc.vertex.bytes,
            desc.fragment.map(|code| code.bytes),
            format!("{state:?}"),
            &layout.key,
            desc.vertex_buffers,
        );
        // SAFETY: the code and the state are valid, and outlive the calls.
        let raw = unsafe {
            if state.view_mask == 0 {
                let load =
                    |library: &ID3D12PipelineLibrary, name: &HSTRING| library.LoadGraphicsPipeline(name, &native);
                self.cached(desc.label, key, load, || self.device.CreateGraphicsPipelineState(&native))
            } else {
                let parts = ViewInstancing::new(&native, state.view_mask.count_ones());
                let stream = parts.stream();
                let load = |library: &ID3D12PipelineLibrary, name: &HSTRING| {
                    library.cast::<ID3D12PipelineLibrary1>()?.LoadPipeline(name, &stream)
                };
                self.cached(desc.label, key, load, || self.device.cast::<ID3D12Device2>()?.CreatePipelineState(&stream))
            }
        }?;
        let rates = Rates::new(state, self.has_large_rates);
        Ok(Pipeline { raw, topology, layout: desc.layout, counts_workgroups: false, rates }.into_id())
    }

    fn bytecode(&self, code: &ShaderCode<'_>) -> Result<D3D12_SHADER_BYTECODE> {
        if !code.constants.is_empty() {
            return Err(Error::Unsupported("setting a constant in DXIL after it is compiled".into()));
        }
        // Direct3D would only say that an argument is invalid.
        if let Some(needed) = container::shader_model(code.bytes).filter(|&needed| needed > self.shader_model) {
            let [needed, offered] = [needed, self.shader_model].map(|model| format!("{}.{}", model >> 4, model & 15));
            return Err(Error::Unsupported(format!("code for Shader Model {needed}, on a device with {offered},")));
        }
        Ok(D3D12_SHADER_BYTECODE { pShaderBytecode: code.bytes.as_ptr().cast(), BytecodeLength: code.bytes.len() })
    }

    /// Loads a pipeline from the cache, or creates and stores it. Two keys with one hash do no harm, since the library
    /// compares the whole description.
    fn cached(
        &self,
        label: &str,
        key: impl Hash,
        load: impl FnOnce(&ID3D12PipelineLibrary, &HSTRING) -> windows::core::Result<ID3D12PipelineState>,
        create: impl FnOnce() -> windows::core::Result<ID3D12PipelineState>,
    ) -> Result<ID3D12PipelineState> {
        let entry = self.cache.as_ref().map(|cache| {
            let mut hasher = DefaultHasher::new();
            key.hash(&mut hasher);
            (&cache.library, HSTRING::from(format!("{:016x}", hasher.finish())))
        });
        let raw = match entry.as_ref().and_then(|(library, name)| load(&lock(library), name).ok()) {
            Some(raw) => raw,
            None => {
                let raw = create().check(&self.device, "creating the pipeline state")?;
                if let Some((library, name)) = &entry {
                    // SAFETY: both are alive. It fails if another thread has stored the same pipeline first.
                    let _ = unsafe { lock(library).StorePipeline(name, &raw) };
                }
                raw
            }
        };
        conv::name(&raw, label);
        Ok(raw)
    }

    pub fn cache_data(&self) -> Result<Vec<u8>> {
        let Some(cache) = &self.cache else { return Ok(Vec::new()) };
        let library = lock(&cache.library);
        // SAFETY: the lock keeps the size as it is between the two calls.
        unsafe {
            let mut data = vec![0; library.GetSerializedSize()];
            library.Serialize(&mut data).check(&self.device, "saving the pipeline cache").map(|()| data)
        }
    }
}

/// The layout of [`dxil`]. In version 1.0 every descriptor is volatile, so the heaps may change while lists run.
///
/// It gives that serialized, and the first parameter of each group.
fn root_signature(ids_in_buffer: bool, groups: Option<&[&GroupLayout]>) -> windows::core::Result<(Vec<u8>, Vec<u32>)> {
    let whole_heap = |kind, spaces: u32| {
        (1..=spaces).map(move |space| D3D12_DESCRIPTOR_RANGE {
            RangeType: kind,
            NumDescriptors: u32::MAX,
            BaseShaderRegister: 0,
            RegisterSpace: space,
            OffsetInDescriptorsFromTableStart: 0,
        })
    };
    let views = [D3D12_DESCRIPTOR_RANGE_TYPE_SRV, D3D12_DESCRIPTOR_RANGE_TYPE_UAV];
    let resources: Vec<_> = views.into_iter().flat_map(|kind| whole_heap(kind, dxil::RESOURCE_SPACES)).collect();
    let samplers: Vec<_> = whole_heap(D3D12_DESCRIPTOR_RANGE_TYPE_SAMPLER, dxil::SAMPLER_SPACES).collect();

    let parameter = |kind, content| D3D12_ROOT_PARAMETER {
        ParameterType: kind,
        Anonymous: content,
        ShaderVisibility: D3D12_SHADER_VISIBILITY_ALL,
    };
    let constants = |register, words| {
        let constants = D3D12_ROOT_CONSTANTS { ShaderRegister: register, RegisterSpace: 0, Num32BitValues: words };
        parameter(D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS, D3D12_ROOT_PARAMETER_0 { Constants: constants })
    };
    let table = |ranges: &[D3D12_DESCRIPTOR_RANGE]| {
        let table = D3D12_ROOT_DESCRIPTOR_TABLE {
            NumDescriptorRanges: ranges.len() as u32,
            pDescriptorRanges: ranges.as_ptr(),
        };
        parameter(D3D12_ROOT_PARAMETER_TYPE_DESCRIPTOR_TABLE, D3D12_ROOT_PARAMETER_0 { DescriptorTable: table })
    };
    let buffer = |kind, register, space| {
        let buffer = D3D12_ROOT_DESCRIPTOR { ShaderRegister: register, RegisterSpace: space };
        parameter(kind, D3D12_ROOT_PARAMETER_0 { Descriptor: buffer })
    };
    let uniform = |register, space| buffer(D3D12_ROOT_PARAMETER_TYPE_CBV, register, space);
    let ids = if ids_in_buffer { uniform(dxil::DRAW_IDS, 0) } else { constants(dxil::DRAW_IDS, 3) };
    let mut parameters =
        vec![constants(dxil::ARGS, abi::INLINE_ARGS_SIZE as u32 / 4), ids, table(&resources), table(&samplers)];
    parameters.extend(groups.map(|_| buffer(D3D12_ROOT_PARAMETER_TYPE_SRV, abi::groups::DXIL_WORKGROUPS, 0)));
    let spaces = groups.unwrap_or_default().iter().zip(abi::groups::DXIL_SPACE..);
    let ranges: Vec<_> = spaces.map(|(group, space)| (group.ranges(space), group.dynamic_ranges(space))).collect();
    let mut firsts = Vec::new();
    for (fixed, dynamic) in &ranges {
        firsts.push(parameters.len() as u32);
        parameters.extend((!fixed.is_empty()).then(|| table(fixed)));
        parameters.extend(dynamic.iter().map(|range| match range.RangeType {
            D3D12_DESCRIPTOR_RANGE_TYPE_CBV => uniform(range.BaseShaderRegister, range.RegisterSpace),
            _ => table(std::slice::from_ref(range)),
        }));
    }
    let desc = D3D12_ROOT_SIGNATURE_DESC {
        NumParameters: parameters.len() as u32,
        pParameters: parameters.as_ptr(),
        Flags: groups
            .map_or(D3D12_ROOT_SIGNATURE_FLAG_NONE, |_| D3D12_ROOT_SIGNATURE_FLAG_ALLOW_INPUT_ASSEMBLER_INPUT_LAYOUT),
        ..Default::default()
    };
    // SAFETY: all that the description points to outlives the call, and the blob outlives its slice.
    unsafe {
        let blob = created(|blob| D3D12SerializeRootSignature(&desc, D3D_ROOT_SIGNATURE_VERSION_1_0, blob, None))?;
        Ok((std::slice::from_raw_parts(blob.GetBufferPointer().cast(), blob.GetBufferSize()).to_vec(), firsts))
    }
}
