//! Compiling Metal Shading Language into pipelines. The system keeps its own cache of the results.

use std::borrow::Cow;
use std::ptr::NonNull;

use halcyte_hal::*;
use objc2::rc::Retained;
use objc2::runtime::ProtocolObject;
use objc2_foundation::NSString;
use objc2_metal::*;

use crate::conv;
use crate::device::{Id, Record};

pub enum Pipeline {
    Compute(Compute),
    Render(Render),
}

impl Record for Pipeline {}

impl Pipeline {
    /// The buffers whose sizes each of [`STAGES`](crate::bindings::STAGES) reads.
    pub fn sized_buffers(&self) -> [&[u32]; 3] {
        match self {
            Self::Compute(compute) => [&[], &[], &compute.sized_buffers],
            Self::Render(Render { sized_buffers: [vertex, fragment], .. }) => [vertex, fragment, &[]],
        }
    }
}

pub struct Compute {
    pub raw: Id<dyn MTLComputePipelineState>,
    pub workgroup_size: MTLSize,
    sized_buffers: Vec<u32>,
}

/// A render pipeline, and the state that Metal keeps in the encoder instead.
pub struct Render {
    pub raw: Id<dyn MTLRenderPipelineState>,
    pub depth_stencil: Id<dyn MTLDepthStencilState>,
    pub topology: MTLPrimitiveType,
    pub raster: Raster,
    sized_buffers: [Vec<u32>; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub struct Raster {
    primitive: Primitive,
    bias: DepthBias,
}

impl Raster {
    pub fn apply(&self, encoder: &ProtocolObject<dyn MTLRenderCommandEncoder>) {
        let Self { primitive, bias } = self;
        encoder.setCullMode(conv::cull_mode(primitive.cull));
        encoder.setFrontFacingWinding(conv::winding(primitive.front_face));
        let fill = if primitive.wireframe { MTLTriangleFillMode::Lines } else { MTLTriangleFillMode::Fill };
        encoder.setTriangleFillMode(fill);
        encoder.setDepthClipMode(if primitive.depth_clamp { MTLDepthClipMode::Clamp } else { MTLDepthClipMode::Clip });
        encoder.setDepthBias_slopeScale_clamp(bias.constant as f32, bias.slope, bias.clamp);
    }
}

/// Compiles a batch, in which pipelines that share code share its library.
pub struct Compiler<'a> {
    device: &'a ProtocolObject<dyn MTLDevice>,
    libraries: Vec<(Cow<'a, str>, Id<dyn MTLLibrary>)>,
}

impl<'a> Compiler<'a> {
    pub fn new(device: &'a ProtocolObject<dyn MTLDevice>) -> Self {
        Self { device, libraries: Vec::new() }
    }

    fn library(&mut self, source: Cow<'a, str>) -> Result<Id<dyn MTLLibrary>> {
        if let Some((_, library)) = self.libraries.iter().find(|(known, _)| *known == source) {
            return Ok(library.clone());
        }
        let options = MTLCompileOptions::new();
        options.setLanguageVersion(MTLLanguageVersion::Version3_2);
        // The default lets the compiler assume that no value is infinite or NaN, which no other backend does.
        options.setMathMode(MTLMathMode::Relaxed);
        options.setPreserveInvariance(true);
        let library = self
            .device
            .newLibraryWithSource_options_error(&NSString::from_str(&source), Some(&options))
            .map_err(|error| conv::error("compiling Metal Shading Language", &error))?;
        self.libraries.push((source, library.clone()));
        Ok(library)
    }

    /// `edit` replaces an attribute that depends on the pipeline's state.
    fn function(
        &mut self,
        code: &ShaderCode<'a>,
        kind: MTLFunctionType,
        edit: Option<[&str; 2]>,
    ) -> Result<Id<dyn MTLFunction>> {
        let source = str::from_utf8(code.bytes).map_err(|_| Error::Native("the code is not UTF-8 text".into()))?;
        let library = self.library(edit.map_or(source.into(), |[old, new]| source.replace(old, new).into()))?;
        let name = NSString::from_str(code.entry);
        let plain = library.newFunctionWithName(&name).filter(|function| function.functionType() == kind);
        let plain = plain.ok_or_else(|| Error::Native(format!("the code has no `{}` for this stage", code.entry)))?;

        // A function with constants must be specialised even if all keep their defaults, and each value needs its type.
        let declared = plain.functionConstantsDictionary().allValues();
        if declared.is_empty() {
            return Ok(plain);
        }
        let values = MTLFunctionConstantValues::new();
        for constant in &declared {
            let Some(&(_, bits)) = code.constants.iter().find(|(id, _)| *id as usize == constant.index()) else {
                continue;
            };
            let value = u64::from(if constant.r#type() == MTLDataType::Bool { bits.min(1) } else { bits });
            // SAFETY: the interface's constants are scalars, so this holds one; a narrow one is its low bytes.
            unsafe {
                values.setConstantValue_type_atIndex(NonNull::from(&value).cast(), constant.r#type(), constant.index());
            }
        }
        library
            .newFunctionWithName_constantValues_error(&name, &values)
            .map_err(|error| conv::error("filling in constants", &error))
    }

    pub fn compute(&mut self, desc: &ComputePipelineDesc<'a>) -> Result<Compute> {
        let threads = desc.code.workgroup_size.iter().map(|&side| side as usize).product();
        let descriptor = MTLComputePipelineDescriptor::new();
        descriptor.setLabel(Some(&NSString::from_str(desc.label)));
        descriptor.setComputeFunction(Some(&*self.function(&desc.code, MTLFunctionType::Kernel, None)?));
        // Otherwise the compiler may spend so many registers that a workgroup of this size cannot run.
        descriptor.setMaxTotalThreadsPerThreadgroup(threads);
        let raw = self
            .device
            .newComputePipelineStateWithDescriptor_options_reflection_error(&descriptor, MTLPipelineOption::None, None)
            .map_err(|error| conv::error("creating a compute pipeline", &error))?;
        if raw.maxTotalThreadsPerThreadgroup() < threads {
            return Err(Error::Unsupported(format!("a workgroup of {threads} threads, with this shader,")));
        }
        Ok(Compute {
            raw,
            workgroup_size: conv::size(desc.code.workgroup_size),
            sized_buffers: desc.code.sized_buffers.into(),
        })
    }

    pub fn render(&mut self, desc: &RenderPipelineDesc<'a>) -> Result<Render> {
        let state = desc.state;
        if state.sample_mask.trailing_ones() < state.samples {
            return Err(Error::Unsupported("a sample mask that is not an output of the fragment shader".into()));
        }
        if desc.robust && !desc.vertex_buffers.is_empty() {
            return Err(Error::Unsupported("robust vertex input that the shader does not fetch for itself".into()));
        }
        let descriptor = MTLRenderPipelineDescriptor::new();
        descriptor.setLabel(Some(&NSString::from_str(desc.label)));
        // Layers need the class of the topology. Only while that is unspecified may anything but points have a size.
        let writes_layer =
            str::from_utf8(desc.vertex.bytes).is_ok_and(|text| text.contains("render_target_array_index"));
        let is_layered = writes_layer || state.layers > 1 || state.view_mask != 0;
        let no_size = (is_layered && state.primitive.topology != Topology::PointList).then_some(["[[point_size]]", ""]);
        descriptor.setVertexFunction(Some(&*self.function(&desc.vertex, MTLFunctionType::Vertex, no_size)?));
        if is_layered {
            // SAFETY: the class is that of the pipeline's draws, and the views are within the device's limit.
            unsafe {
                descriptor.setInputPrimitiveTopology(conv::topology_class(state.primitive.topology));
                descriptor.setMaxVertexAmplificationCount(state.view_mask.count_ones().max(1) as usize);
            }
        }
        if let Some(fragment) = &desc.fragment {
            // As on Direct3D 12, the second target of a shader is its second source. Metal wants that said in the code.
            let second_source = state.is_dual_source().then_some(["[[color(1)]]", "[[color(0), index(1)]]"]);
            descriptor.setFragmentFunction(Some(&*self.function(
                fragment,
                MTLFunctionType::Fragment,
                second_source,
            )?));
        }
        if !desc.vertex_buffers.is_empty() {
            descriptor.setVertexDescriptor(Some(&crate::bindings::vertex_descriptor(desc.vertex_buffers)));
        }
        descriptor.setRasterSampleCount(state.samples as usize);
        descriptor.setAlphaToCoverageEnabled(state.alpha_to_coverage);
        for (index, target) in state.colors.iter().enumerate() {
            // SAFETY: the limits allow 8 targets, as Metal does.
            describe_target(&*unsafe { descriptor.colorAttachments().objectAtIndexedSubscript(index) }, target)?;
        }
        if let Some(DepthStencil { format, .. }) = state.depth_stencil {
            if format.has(Aspect::Depth) {
                descriptor.setDepthAttachmentPixelFormat(conv::pixel_format(format)?);
            }
            if format.has(Aspect::Stencil) {
                descriptor.setStencilAttachmentPixelFormat(conv::pixel_format(format)?);
            }
        }
        let raw = self
            .device
            .newRenderPipelineStateWithDescriptor_error(&descriptor)
            .map_err(|error| conv::error("creating a render pipeline", &error))?;
        let tests = depth_stencil_descriptor(state.depth_stencil.as_ref());
        let bias = state.depth_stencil.map(|depth| depth.bias).unwrap_or_default();
        Ok(Render {
            raw,
            depth_stencil: self.device.newDepthStencilStateWithDescriptor(&tests).ok_or(Error::OutOfMemory)?,
            topology: conv::topology(state.primitive.topology)?,
            raster: Raster { primitive: state.primitive, bias },
            sized_buffers: [desc.vertex.sized_buffers, desc.fragment.map_or(&[], |code| code.sized_buffers)]
                .map(Vec::from),
        })
    }
}

fn describe_target(native: &MTLRenderPipelineColorAttachmentDescriptor, target: &ColorTarget) -> Result<()> {
    native.setPixelFormat(conv::pixel_format(target.format)?);
    native.setWriteMask(conv::write_mask(target.write_mask));
    if let Some(Blend { color, alpha }) = target.blend {
        native.setBlendingEnabled(true);
        native.setSourceRGBBlendFactor(conv::blend_factor(color.src)?);
        native.setDestinationRGBBlendFactor(conv::blend_factor(color.dst)?);
        native.setRgbBlendOperation(conv::blend_op(color.op)?);
        native.setSourceAlphaBlendFactor(conv::blend_factor(alpha.src)?);
        native.setDestinationAlphaBlendFactor(conv::blend_factor(alpha.dst)?);
        native.setAlphaBlendOperation(conv::blend_op(alpha.op)?);
    }
    Ok(())
}

/// Metal rejects a test of an aspect that the pass lacks, so those keep the default, which tests and writes nothing.
fn depth_stencil_descriptor(state: Option<&DepthStencil>) -> Retained<MTLDepthStencilDescriptor> {
    let descriptor = MTLDepthStencilDescriptor::new();
    let with = |aspect| state.filter(|state| state.format.has(aspect));
    if let Some(state) = with(Aspect::Depth) {
        descriptor.setDepthCompareFunction(conv::compare(state.compare));
        descriptor.setDepthWriteEnabled(state.write);
    }
    if let Some(stencil) = with(Aspect::Stencil).and_then(|state| state.stencil) {
        let describe = |face: StencilFace| {
            let native = MTLStencilDescriptor::new();
            native.setStencilCompareFunction(conv::compare(face.compare));
            native.setStencilFailureOperation(conv::stencil_op(face.fail));
            native.setDepthFailureOperation(conv::stencil_op(face.depth_fail));
            native.setDepthStencilPassOperation(conv::stencil_op(face.pass));
            native.setReadMask(stencil.read_mask.into());
            native.setWriteMask(stencil.write_mask.into());
            native
        };
        descriptor.setFrontFaceStencil(Some(&describe(stencil.front)));
        descriptor.setBackFaceStencil(Some(&describe(stencil.back)));
    }
    descriptor
}
