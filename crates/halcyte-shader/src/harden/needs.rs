//! Learns from an entry point's code what it needs of a device, which reflection cannot say, and refuses the rest.

use halcyte_hal::{Features, Stage};
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{ExecutionMode, Scope};

use crate::spirv::{Capability, Decoration, Glsl, Inst, Line, Marker, Module, Op, Operand, Refusal, StorageClass, Ty};
use crate::{Constant, EntryPoint};

/// What a device needs for a capability, unless no backend ever offers it.
fn features(capability: Capability) -> Option<Features> {
    use Capability::*;
    const NONE: Features = Features::empty();
    Some(match capability {
        // `SV_PrimitiveID` declares `Geometry`.
        Matrix | Shader | Geometry | ClipDistance | CullDistance | SampleRateShading | DrawParameters => NONE,
        ImageGatherExtended | ImageCubeArray | MinLod | Sampled1D | Image1D | SampledCubeArray => NONE,
        StorageImageExtendedFormats | StorageImageReadWithoutFormat | StorageImageWriteWithoutFormat => NONE,
        ImageQuery | DerivativeControl | InterpolationFunction | DemoteToHelperInvocation => NONE,
        VariablePointersStorageBuffer | VariablePointers | PhysicalStorageBufferAddresses => NONE,
        ShaderNonUniform | VulkanMemoryModel | VulkanMemoryModelDeviceScope => NONE,
        DotProduct | DotProductInputAll | DotProductInput4x8Bit | DotProductInput4x8BitPacked => NONE,
        Float16 => Features::SHADER_F16,
        Float64 => Features::SHADER_F64,
        Int64 => Features::SHADER_I64,
        Int64Atomics => Features::ATOMIC_I64,
        Int64ImageEXT => Features::TEXTURE_ATOMIC_I64,
        Int16 | StorageBuffer16BitAccess | UniformAndStorageBuffer16BitAccess => Features::SHADER_16BIT,
        StoragePushConstant16 | StorageInputOutput16 => Features::SHADER_16BIT,
        Int8 | StorageBuffer8BitAccess | UniformAndStorageBuffer8BitAccess => Features::SHADER_8BIT,
        StoragePushConstant8 => Features::SHADER_8BIT,
        GroupNonUniform | GroupNonUniformVote | GroupNonUniformArithmetic | GroupNonUniformQuad => Features::SUBGROUPS,
        GroupNonUniformShuffle | GroupNonUniformShuffleRelative => Features::SUBGROUPS,
        GroupNonUniformClustered | GroupNonUniformBallot => Features::SUBGROUPS,
        RayQueryKHR => Features::RAY_QUERIES,
        RayTracingKHR => Features::RAY_TRACING_PIPELINES,
        RayTraversalPrimitiveCullingKHR => NONE,
        ShaderLayer => Features::LAYERED_RENDERING,
        ShaderViewportIndex => Features::VIEWPORT_ARRAYS,
        MultiView => Features::MULTIVIEW,
        FragmentBarycentricKHR => Features::BARYCENTRICS,
        FragmentShadingRateKHR => Features::PRIMITIVE_SHADING_RATE,
        MeshShadingEXT => Features::MESH_SHADERS,
        CooperativeMatrixKHR => Features::COOPERATIVE_MATRIX,
        BFloat16TypeKHR | BFloat16CooperativeMatrixKHR => Features::COOPERATIVE_MATRIX_BF16,
        TensorAddressingNV | CooperativeMatrixTensorAddressingNV => Features::COOPERATIVE_MATRIX_2,
        CooperativeMatrixConversionsNV => Features::COOPERATIVE_MATRIX_2,
        AtomicFloat32AddEXT => Features::ATOMIC_F32,
        _ => return None,
    })
}

/// Fills in the workgroup size of `entry`, and the defaults of the constants that it uses.
pub(super) fn read_constants(
    module: &Module,
    entry: &mut EntryPoint,
    constants: &mut [Constant],
) -> Result<(), String> {
    entry.workgroup_size = module.workgroup_size();
    for (axis, id) in module.mode(ExecutionMode::LocalSizeId).into_iter().flatten().enumerate() {
        if module.def(id).op == Op::SpecConstantOp {
            return Err(format!("give `numthreads` of `{}` numbers or named constants, not expressions", entry.name));
        }
        entry.workgroup_constants[axis] = module.decoration(id, Decoration::SpecId);
    }
    // Reflection knows a default only where it is a plain literal.
    for (id, spec_id) in module.spec_ids() {
        let constant = constants.iter_mut().find(|constant| constant.id == spec_id);
        if let (Some(constant), Some(bits)) = (constant, module.evaluate(id)) {
            constant.default = constant.default.with_bits(bits);
        }
    }
    Ok(())
}

/// Whether an input or an output has 16-bit numbers, which needs a feature that NVIDIA's GPUs and lavapipe lack.
pub(super) fn passes_16_bits(module: &Module) -> bool {
    let is_16_bits = |ty: &Ty| matches!(ty, Ty::Int { bits: 16, .. } | Ty::Float { bits: 16 });
    let variables = [module.used_variables(StorageClass::Input), module.variables(StorageClass::Output)].concat();
    variables.iter().any(|&variable| module.contains(module.pointee(variable), &is_16_bits))
}

pub(super) fn read_features(module: &mut Module, entry: &mut EntryPoint) {
    let mut problems = Vec::new();
    // Each of these is named after the attribute that asks for it.
    for mode in
        [ExecutionMode::MaximallyReconvergesKHR, ExecutionMode::QuadDerivativesKHR, ExecutionMode::RequireFullQuadsKHR]
    {
        let attribute = module.mode(mode).map(|_| format!("{mode:?}").replace("KHR", ""));
        problems.extend(
            attribute.map(|name| {
                format!("`{}` has the attribute `{name}`, which Halcyte does not offer", entry.name).into()
            }),
        );
    }
    for &capability in &module.capabilities {
        match features(capability).filter(|_| capability != Capability::RayTracingKHR || entry.stage.is_ray_tracing()) {
            Some(features) => entry.features |= features,
            None => problems.push(lacks(module, capability, &entry.name)),
        }
    }
    let is_shared = |matrix: &Inst| module.evaluate(matrix.arg(1)) == Some(Scope::Workgroup as u32);
    if module.code().map(|inst| module.def(inst.ty)).any(|ty| ty.op == Op::TypeCooperativeMatrixKHR && is_shared(ty)) {
        entry.features |= Features::COOPERATIVE_MATRIX_2;
    }
    if entry.features.contains(Features::COOPERATIVE_MATRIX) && entry.stage != Stage::Compute {
        problems
            .push(format!("`{}` uses cooperative matrices, and only a compute shader has those", entry.name).into());
    }
    for inst in module.code() {
        entry.uses_refs |= module.marker_of(inst.id, Marker::Slot).is_some();
        match inst.is_atomic().then(|| atomic_features(module, inst)) {
            Some(Ok(features)) => entry.features |= features,
            Some(Err(problem)) => problems.push(module.refusal(inst.line, problem)),
            None => {}
        }
        if let Some(op) = module.glsl(inst)
            && (Glsl::Radians as u32..=Glsl::Log2 as u32).contains(&(op as u32))
            && module.bits(inst.ty) == 64
        {
            let name = format!("{op:?}").to_lowercase();
            problems.push(
                module.refusal(inst.line, format!("GPUs have no `{name}` of a `double`. Convert it to `float` first")),
            );
        }
    }
    module.report_all(problems);
}

fn atomic_features(module: &Module, inst: &Inst) -> Result<Features, &'static str> {
    let (ty, is_extreme) = (module.pointee(inst.arg(0)), matches!(inst.op, Op::AtomicFMinEXT | Op::AtomicFMaxEXT));
    Ok(match (module.class_of(inst.arg(0)), module.is_float(ty), module.bits(ty)) {
        (Some(StorageClass::Image), true, _) => {
            return Err("an atomic on a texture takes `uint`, `int` or `uint64_t`. Keep a float's bits, from `asuint`");
        }
        (_, true, _) if inst.op == Op::AtomicCompareExchange => {
            return Err("only integers can be compared and exchanged. Use `cast<uint>()`");
        }
        (Some(StorageClass::PhysicalStorageBuffer), true, 32) if is_extreme => Features::empty(),
        _ if is_extreme => return Err("the atomic minimum or maximum of floats needs a `float` in a `SpanMut`"),
        (Some(StorageClass::Workgroup), true, 32) => Features::WORKGROUP_ATOMIC_F32,
        (Some(StorageClass::Workgroup), false, 64) => Features::WORKGROUP_ATOMIC_I64,
        (Some(StorageClass::Function | StorageClass::Private), ..) => {
            return Err("an atomic needs an element of a `SpanMut`, a texel, or `groupshared` memory");
        }
        (_, true, 32) => Features::ATOMIC_F32,
        (_, false, 64) => Features::ATOMIC_I64,
        (_, false, 32) => Features::empty(),
        _ => return Err("atomics take `float`, and integers of 32 or 64 bits"),
    })
}

/// Points at the first line that needs a capability.
fn lacks(module: &Module, capability: Capability, entry: &str) -> Refusal {
    use Capability::{ComputeDerivativeGroupLinearKHR, ComputeDerivativeGroupQuadsKHR};
    let operand_asks = |operand: &Operand| operand.required_capabilities().contains(&capability);
    let asks = |inst: &Inst| {
        INSTRUCTION_TABLE.get(inst.op).capabilities.contains(&capability) || inst.args.iter().any(operand_asks)
    };
    let derivatives = matches!(capability, ComputeDerivativeGroupQuadsKHR | ComputeDerivativeGroupLinearKHR);
    let needs = |inst: &&Inst| {
        let name = format!("{:?}", inst.op);
        let mut built_ins = inst.ids().filter_map(|id| module.built_in(id)).map(Operand::BuiltIn);
        asks(inst)
            || asks(module.def(inst.ty))
            || built_ins.any(|operand| operand_asks(&operand))
            || (derivatives && ["ImplicitLod", "DPd", "Fwidth", "QueryLod"].iter().any(|part| name.contains(part)))
    };
    let line = module.code().find(needs).map_or(Line::default(), |inst| inst.line);
    let problem = if derivatives {
        format!(
            "`{entry}` takes derivatives, as `Sample` and `ddx` do, and only a fragment shader has those. \
             Write `SampleLevel(sampler, uv, 0)`"
        )
    } else {
        format!("`{entry}` needs the capability `{capability:?}`, which Halcyte does not offer")
    };
    module.refusal(line, problem)
}
