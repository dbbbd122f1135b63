//! The entry point's signature: its resources, system values, varyings and colour outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use halcyte_hal::{Features, Stage, abi};
use rspirv::spirv::ExecutionMode;

use super::Writer;
use super::operations::Forms;
use crate::Varying;
use crate::reflect::Type;
use crate::spirv::{BuiltIn, Decoration, Glsl, Id, Inst, Refusal, StorageClass};
use crate::target::link::register_type;

/// How many registers pass between two stages in Direct3D.
const REGISTERS: u32 = 32;

#[derive(Default)]
pub(super) struct Interface {
    /// System values that are parameters, and in HLSL everything else that is no varying.
    parameters: BTreeSet<String>,
    /// The members of Metal's two structs.
    inputs: String,
    outputs: String,
    /// HLSL's varyings: the modifiers of those that are in use, by location.
    varyings: BTreeMap<u32, String>,
    /// The system values of HLSL's that pass from one stage to the next, by semantic. They take the registers after the
    /// varyings, in the same order in both stages.
    passed: BTreeMap<String, String>,
}

/// What a primitive carries to the fragment stage in HLSL, in the order of its registers.
const ROUTING: [(Features, &str); 3] = [
    (Features::LAYERED_RENDERING, "SV_RenderTargetArrayIndex"),
    (Features::VIEWPORT_ARRAYS, "SV_ViewportArrayIndex"),
    (Features::PRIMITIVE_SHADING_RATE, "SV_ShadingRate"),
];

/// A system value's type, and its semantic in HLSL and its attribute in MSL. What starts with `=` is an expression.
fn system_value(built_in: BuiltIn) -> Option<(&'static str, Forms)> {
    use BuiltIn::*;
    Some(match built_in {
        GlobalInvocationId => ("uint3", ["SV_DispatchThreadID", "thread_position_in_grid"]),
        LocalInvocationId => ("uint3", ["SV_GroupThreadID", "thread_position_in_threadgroup"]),
        LocalInvocationIndex => ("uint", ["SV_GroupIndex", "thread_index_in_threadgroup"]),
        WorkgroupId => ("uint3", ["SV_GroupID", "threadgroup_position_in_grid"]),
        NumWorkgroups => ("uint3", ["", "threadgroups_per_grid"]),
        SubgroupSize => ("uint", ["=WaveGetLaneCount()", "threads_per_simdgroup"]),
        SubgroupLocalInvocationId => ("uint", ["=WaveGetLaneIndex()", "thread_index_in_simdgroup"]),
        SubgroupEqMask => ("uint4", ["=halcyte_below(halcyte_lane + 1u) ^ halcyte_below(halcyte_lane)"; 2]),
        SubgroupLtMask => ("uint4", ["=halcyte_below(halcyte_lane)"; 2]),
        SubgroupLeMask => ("uint4", ["=halcyte_below(halcyte_lane + 1u)"; 2]),
        SubgroupGeMask => ("uint4", ["=halcyte_below(halcyte_lanes) ^ halcyte_below(halcyte_lane)"; 2]),
        SubgroupGtMask => ("uint4", ["=halcyte_below(halcyte_lanes) ^ halcyte_below(halcyte_lane + 1u)"; 2]),
        SubgroupId => ("uint", ["", "simdgroup_index_in_threadgroup"]),
        NumSubgroups => ("uint", ["", "simdgroups_per_threadgroup"]),
        VertexIndex => ("uint", ["SV_VertexID", "vertex_id"]),
        InstanceIndex => ("uint", ["SV_InstanceID", "instance_id"]),
        BaseVertex => ("uint", ["=halcyte_base_vertex", "base_vertex"]),
        BaseInstance => ("uint", ["=halcyte_base_instance", "base_instance"]),
        DrawIndex => ("uint", ["=halcyte_draw"; 2]),
        Position => ("float4", ["SV_Position", "position, invariant"]),
        FragCoord => ("float4", ["SV_Position", "position"]),
        PointSize => ("float", ["", "point_size"]),
        PointCoord => ("float2", ["", "point_coord"]),
        FrontFacing => ("bool", ["SV_IsFrontFace", "front_facing"]),
        PrimitiveId => ("uint", ["SV_PrimitiveID", "primitive_id"]),
        SampleId => ("uint", ["SV_SampleIndex", "sample_id"]),
        SampleMask => ("uint", ["SV_Coverage", "sample_mask"]),
        HelperInvocation => ("bool", ["=IsHelperLane()", "=simd_is_helper_thread()"]),
        FragDepth => ("float", ["SV_Depth", "depth(any)"]),
        ClipDistance => ("float", ["SV_ClipDistance", "clip_distance"]),
        CullDistance => ("float", ["SV_CullDistance", ""]),
        Layer => ("uint", ["SV_RenderTargetArrayIndex", "render_target_array_index"]),
        ViewportIndex => ("uint", ["SV_ViewportArrayIndex", "viewport_array_index"]),
        ViewIndex => ("uint", ["SV_ViewID", "amplification_id"]),
        PrimitiveShadingRateKHR | ShadingRateKHR => ("uint", ["SV_ShadingRate", ""]),
        BaryCoordKHR => ("float3", ["SV_Barycentrics", "barycentric_coord, center_perspective"]),
        BaryCoordNoPerspKHR => ("float3", ["SV_Barycentrics1", "barycentric_coord, center_no_perspective"]),
        _ => return None,
    })
}

impl Writer<'_> {
    /// The global variables of a class that the code uses. An output counts as used.
    fn used(&self, class: StorageClass) -> Vec<Id> {
        let used: BTreeSet<_> = self.module.code().flat_map(Inst::ids).collect();
        self.module
            .variables(class)
            .into_iter()
            .filter(|id| class == StorageClass::Output || used.contains(id))
            .collect()
    }

    /// Declares every global variable, and writes the statements that give each its first value.
    pub(super) fn enter(&mut self) -> Result<Interface, Refusal> {
        let (module, mut interface) = (self.module, Interface::default());
        if let Some(&words) = self.used(StorageClass::PushConstant).first() {
            let rows = module.count(module.part(module.pointee(words), 0)).div_ceil(4);
            if self.is_hlsl() {
                self.global(
                    "Args",
                    format!("cbuffer @ : register(b{}) {{ uint4 halcyte_rows[{rows}]; }};", abi::dxil::ARGS),
                );
            } else {
                interface.parameters.insert(format!("constant uint* halcyte_args [[buffer({})]]", abi::msl::ARGS));
            }
        }
        if let Some(&block) = self.used(StorageClass::Uniform).first() {
            let (rows, binding) = (
                module.count(module.part(module.pointee(block), 0)),
                module.decoration(block, Decoration::Binding).unwrap_or(0),
            );
            if self.is_hlsl() {
                let space = abi::groups::DXIL_SPACE;
                self.global(
                    "Uniforms",
                    format!("cbuffer @ : register(b{binding}, space{space}) {{ uint4 halcyte_uniforms[{rows}]; }};"),
                );
            } else {
                interface.parameters.insert(format!(
                    "constant uint4* halcyte_uniforms [[buffer({})]]",
                    abi::groups::MSL_BUFFERS + binding
                ));
            }
        }
        if !self.is_hlsl() && self.request.entry.features.contains(Features::SUBGROUPS) {
            if self.request.entry.stage == Stage::Vertex {
                let asks = |inst: &&Inst| format!("{:?}", inst.op).starts_with("GroupNonUniform");
                return self.lacks(module.code().find(asks).unwrap_or(module.def(0)), "subgroups in a vertex shader");
            }
            let lane = self.parameter(&mut interface, "uint", "thread_index_in_simdgroup");
            self.line(format!("uint halcyte_lane = {lane};"));
        }
        self.used(StorageClass::Private).into_iter().for_each(|variable| self.local(variable));
        for (class, is_input) in [(StorageClass::Input, true), (StorageClass::Output, false)] {
            for variable in self.used(class) {
                self.local(variable);
                if !is_input {
                    let zero = self.zero(module.pointee(variable));
                    self.line(format!("v{variable} = {zero};"));
                }
                match module.built_in(variable) {
                    Some(built_in) => self.built_in(&mut interface, variable, built_in, is_input)?,
                    None => self.located(&mut interface, variable, is_input)?,
                }
            }
        }
        self.workgroup_memory();

        // Metal wants a position, and without a size its points have none.
        for (ty, name, attribute, value) in
            [("float4", "at", "position", "0.0f"), ("float", "size", "point_size", "1.0f")]
        {
            let is_written = interface.outputs.contains(&format!("[[{attribute}"));
            if !self.is_hlsl() && self.request.entry.stage == Stage::Vertex && !is_written {
                let _ = writeln!(interface.outputs, "    {ty} {name} [[{attribute}]];");
                self.epilogue.push(format!("outputs.{name} = {value};"));
            }
        }
        self.epilogue.push(if interface.outputs.is_empty() { "return;" } else { "return outputs;" }.into());
        Ok(interface)
    }

    /// An input that is a parameter of its own. Gives its name.
    fn parameter(&self, interface: &mut Interface, ty: &str, attribute: &str) -> String {
        let name = format!("in_{attribute}");
        interface
            .parameters
            .insert(self.pick(format!("{ty} {name} : {attribute}"), format!("{ty} {name} [[{attribute}]]")));
        name
    }

    /// The first instruction that uses a variable, for its line.
    fn first_use(&self, variable: Id) -> &Inst {
        self.module.code().find(|inst| inst.ids().any(|id| id == variable)).unwrap_or(self.module.def(variable))
    }

    /// Each number or vector in a value.
    fn leaves(&self, place: String, ty: Id) -> Vec<(String, Id)> {
        if self.module.count(ty) == 0 || self.module.lanes(ty) > 1 {
            return vec![(place, ty)];
        }
        let part = |index| self.leaves(format!("{place}{}", self.access(ty, index)), self.module.part(ty, index));
        (0..self.module.count(ty)).flat_map(part).collect()
    }

    fn built_in(
        &mut self,
        interface: &mut Interface,
        variable: Id,
        built_in: BuiltIn,
        is_input: bool,
    ) -> Result<(), Refusal> {
        let (ty, mut attribute) =
            system_value(built_in).map_or(("", ""), |(ty, [hlsl, msl])| (ty, self.pick(hlsl, msl)));
        let is_array = matches!(built_in, BuiltIn::ClipDistance | BuiltIn::CullDistance);
        match built_in {
            // Direct3D's points are always one pixel.
            BuiltIn::PointSize if self.is_hlsl() => return Ok(()),
            _ if attribute.is_empty() || (is_array && is_input && !self.is_hlsl()) => {
                return self.lacks(self.first_use(variable), format!("`{built_in:?}` in this stage"));
            }
            // Tests that have been made leave it no effect, and Metal refuses it.
            BuiltIn::FragDepth if self.module.mode(ExecutionMode::EarlyFragmentTests).is_some() => return Ok(()),
            _ if is_array && self.is_hlsl() => {
                self.distances(interface, variable, attribute, is_input);
                return Ok(());
            }
            BuiltIn::FragDepth if self.module.mode(ExecutionMode::DepthGreater).is_some() => {
                attribute = self.pick("SV_DepthGreaterEqual", "depth(greater)");
            }
            BuiltIn::FragDepth if self.module.mode(ExecutionMode::DepthLess).is_some() => {
                attribute = self.pick("SV_DepthLessEqual", "depth(less)");
            }
            BuiltIn::DrawIndex if !self.is_hlsl() => {
                interface
                    .parameters
                    .insert(format!("constant uint& halcyte_draw [[buffer({})]]", abi::msl::DRAW_NUMBER));
            }
            _ => {}
        }
        let leaves = self.leaves(format!("v{variable}"), self.module.pointee(variable));
        let length = if is_array { format!("[{}]", leaves.len()) } else { String::new() };
        let name = match (attribute.strip_prefix('='), self.is_hlsl()) {
            (Some(expression), _) => expression.into(),
            // A shader that runs for each sample sees that sample's position, and its bit alone.
            (_, false) if built_in == BuiltIn::FragCoord && self.runs_per_sample() => {
                let (at, sample) = (self.parameter(interface, ty, attribute), self.sample_index(interface));
                format!("float4(floor({at}.xy) + get_sample_position({sample}), {at}.z, {at}.w)")
            }
            _ if built_in == BuiltIn::SampleMask && is_input && self.runs_per_sample() => {
                format!("{} & 1u << {}", self.parameter(interface, ty, attribute), self.sample_index(interface))
            }
            // The signature has these two in any case. The other APIs give the reciprocal of w.
            (_, true) if built_in == BuiltIn::FragCoord => {
                let is_centroid = self.position_sampling().contains("centroid");
                let at = if is_centroid { "floor(position.xy) + 0.5" } else { "position.xy" };
                format!("float4({at}, position.z, 1 / position.w)")
            }
            (_, true) if ROUTING.iter().any(|(_, semantic)| *semantic == attribute) => format!("own_{attribute}"),
            _ if matches!(built_in, BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR) => {
                self.barycentrics(interface, variable, attribute)?
            }
            (_, true) if built_in == BuiltIn::Position => "position".into(),
            (_, true) if built_in == BuiltIn::VertexIndex => {
                self.parameter(interface, ty, attribute) + " + halcyte_base_vertex"
            }
            (_, true) if built_in == BuiltIn::InstanceIndex => {
                self.parameter(interface, ty, attribute) + " + halcyte_base_instance"
            }
            _ if is_input => self.parameter(interface, ty, attribute),
            (_, true) => {
                interface.parameters.insert(format!("out {ty} out{variable} : {attribute}"));
                format!("out{variable}")
            }
            (_, false) => {
                let _ = writeln!(interface.outputs, "    {ty} v{variable} [[{attribute}]]{length};");
                format!("outputs.v{variable}")
            }
        };
        for (index, (place, own)) in leaves.into_iter().enumerate() {
            let (name, own) = (if is_array { format!("{name}[{index}]") } else { name.clone() }, self.ty(own));
            if is_input {
                self.line(format!("{place} = {};", self.cast(&own, &name)));
            } else {
                self.epilogue.push(format!("{name} = {};", self.cast(ty, &place)));
            }
        }
        Ok(())
    }

    /// HLSL's clip or cull distances. An array would take a register for each, and there are only two.
    fn distances(&mut self, interface: &mut Interface, variable: Id, semantic: &str, is_input: bool) {
        let leaves = self.leaves(format!("v{variable}"), self.module.pointee(variable));
        for (index, four) in leaves.chunks(4).enumerate() {
            let (name, direction) = (format!("distances{variable}_{index}"), if is_input { "" } else { "out " });
            let semantic = format!("{semantic}{index}");
            interface.passed.insert(semantic.clone(), format!("{direction}float{} {name} : {semantic}", four.len()));
            for (lane, (place, _)) in four.iter().enumerate() {
                if is_input {
                    self.line(format!("{place} = {name}[{lane}];"));
                } else {
                    self.epilogue.push(format!("{name}[{lane}] = {place};"));
                }
            }
        }
    }

    /// Declares an input of barycentric coordinates, and gives its name.
    fn barycentrics(&self, interface: &mut Interface, variable: Id, attribute: &str) -> Result<String, Refusal> {
        let modes = [(Decoration::Centroid, "centroid "), (Decoration::Sample, "sample ")];
        let at =
            modes.into_iter().find(|mode| self.module.decoration(variable, mode.0).is_some()).map_or("", |mode| mode.1);
        if self.is_hlsl() {
            let is_linear = self.module.built_in(variable) == Some(BuiltIn::BaryCoordNoPerspKHR);
            let linear = if is_linear { "noperspective " } else { "" };
            interface.parameters.insert(format!("{linear}{at}float3 weights{variable} : {attribute}"));
            Ok(format!("weights{variable}"))
        } else if at.is_empty() {
            let _ = writeln!(interface.inputs, "    float3 weights{variable} [[{attribute}]];");
            Ok(format!("inputs.weights{variable}"))
        } else {
            self.lacks(self.first_use(variable), format!("`{at}SV_Barycentrics`"))
        }
    }

    /// An input that has its value at each of a triangle's vertices.
    fn per_vertex(&mut self, interface: &mut Interface, variable: Id, first: u32) -> Result<(), Refusal> {
        let (module, all) = (self.module, self.module.pointee(variable));
        if !self.is_hlsl() {
            return self.lacks(self.first_use(variable), "`GetAttributeAtVertex`");
        }
        for vertex in 0..module.count(all) {
            let parts = self.leaves(format!("v{variable}{}", self.access(all, vertex)), module.part(all, vertex));
            for (location, (place, ty)) in (first..).zip(parts) {
                if module.bits(ty) == 64 {
                    return self.lacks(self.first_use(variable), "64-bit varyings");
                }
                interface.varyings.insert(location, "nointerpolation ".into());
                let value = format!(
                    "GetAttributeAtVertex(varying{location}, {vertex}).{}",
                    &"xyzw"[..module.lanes(ty) as usize]
                );
                let own = self.ty(ty);
                self.line(format!("{place} = {};", self.cast(&own, &value)));
            }
        }
        Ok(())
    }

    fn runs_per_sample(&self) -> bool {
        let asks = |input| {
            self.module.built_in(input) == Some(BuiltIn::SampleId)
                || self.module.decoration(input, Decoration::Sample).is_some()
        };
        self.request.entry.stage == Stage::Fragment && self.used(StorageClass::Input).into_iter().any(asks)
    }

    fn sample_index(&self, interface: &mut Interface) -> String {
        self.parameter(interface, "uint", self.pick("SV_SampleIndex", "sample_id"))
    }

    /// The modifiers of HLSL's position. A depth that only moves one way is refused with one at the pixel's centre.
    fn position_sampling(&self) -> &'static str {
        let has = |mode| self.module.mode(mode).is_some();
        if self.runs_per_sample() {
            "noperspective sample "
        } else if has(ExecutionMode::DepthGreater) || has(ExecutionMode::DepthLess) {
            "noperspective centroid "
        } else {
            ""
        }
    }

    /// A varying or a colour output.
    fn located(&mut self, interface: &mut Interface, variable: Id, is_input: bool) -> Result<(), Refusal> {
        let module = self.module;
        let has = |decoration| module.decoration(variable, decoration).is_some();
        let [first, second_source] =
            [Decoration::Location, Decoration::Index].map(|name| module.decoration(variable, name).unwrap_or(0));
        if has(Decoration::PerVertexKHR) {
            return self.per_vertex(interface, variable, first);
        }
        let is_color = !is_input && self.request.entry.stage == Stage::Fragment;
        let place_of_sample =
            [(Decoration::Centroid, "centroid"), (Decoration::Sample, "sample")].into_iter().find(|kind| has(kind.0));
        let (sampled_at, is_linear) = (place_of_sample.map(|kind| kind.1), has(Decoration::NoPerspective));
        for (part, (place, ty)) in (0..).zip(self.leaves(format!("v{variable}"), module.pointee(variable))) {
            if module.bits(ty) == 64 {
                return self.lacks(self.first_use(variable), "64-bit varyings");
            }
            // It is not interpolated, but still makes the shader run for each sample.
            if is_input && has(Decoration::Flat) && has(Decoration::Sample) {
                self.sample_index(interface);
            }
            let (location, own) = (first + part + second_source, self.ty(ty));
            let is_flat = has(Decoration::Flat) || !module.is_float(ty);
            let name = if self.is_hlsl() && is_color {
                interface.parameters.insert(format!("out {own} color{location} : SV_Target{location}"));
                format!("color{location}")
            } else if self.is_hlsl() {
                let modes = is_linear.then_some("noperspective").into_iter().chain(sampled_at);
                let modes =
                    if is_flat { "nointerpolation ".into() } else { modes.map(|mode| format!("{mode} ")).collect() };
                interface.varyings.insert(location, modes);
                format!("varying{location}.{}", &"xyzw"[..module.lanes(ty) as usize])
            } else {
                let mode = match (is_flat, sampled_at, is_linear) {
                    _ if !is_input => String::new(),
                    (true, ..) => " [[flat]]".into(),
                    (_, at, linear) => {
                        format!(" [[{}_{}perspective]]", at.unwrap_or("center"), if linear { "no_" } else { "" })
                    }
                };
                let attribute =
                    if is_color { format!("color({location})") } else { format!("user(location{first}_{part})") };
                let (members, name) =
                    if is_input { (&mut interface.inputs, "inputs") } else { (&mut interface.outputs, "outputs") };
                // An input has the type of its output, which may be wider.
                let output = self
                    .request
                    .varyings
                    .iter()
                    .find(|output| is_input && output.location == first)
                    .map(|output| &output.ty);
                let (declared, swizzle) = match (output, module.lanes(ty)) {
                    (Some(&Type::Vector(_, written)), read) if written > read => {
                        (self.numeric(&module.ty(module.scalar(ty)), written), &".xyz"[..=read as usize])
                    }
                    _ => (own.clone(), ""),
                };
                let _ = writeln!(members, "    {declared} at{location} [[{attribute}]]{mode};");
                format!("{name}.at{location}{swizzle}")
            };
            if is_input {
                self.line(format!("{place} = {};", self.cast(&own, &name)));
            } else {
                self.epilogue.push(format!("{name} = {place};"));
            }
        }
        Ok(())
    }

    pub(super) fn interpolate(&mut self, inst: &Inst, op: Glsl, operands: &[Id]) -> Result<(), Refusal> {
        let (module, (root, path)) = (self.module, self.module.root(operands[0]));
        let location = module.decoration(root, Decoration::Location).filter(|_| path.is_empty() && self.is_hlsl());
        let Some(location) = location else { return self.lacks(inst, "`EvaluateAttribute` of this varying") };
        let call = match op {
            Glsl::InterpolateAtCentroid => "EvaluateAttributeCentroid(#)",
            Glsl::InterpolateAtSample => "EvaluateAttributeAtSample(#, $u1)",
            _ => "EvaluateAttributeSnapped(#, int2(floor($1 * 16)))",
        };
        let value = self.expand(&call.replace('#', &format!("varying{location}")), inst.ty, operands);
        self.assign_cast(inst, format!("{value}.{}", &"xyzw"[..module.lanes(inst.ty) as usize]));
        Ok(())
    }

    fn workgroup_memory(&mut self) {
        for variable in self.used(StorageClass::Workgroup) {
            let ty = self.ty(self.module.pointee(variable));
            if self.is_hlsl() {
                let _ = writeln!(self.globals, "groupshared {ty} v{variable};");
            } else {
                self.declare(&format!("threadgroup {ty}"), &format!("v{variable}"));
            }
        }
    }

    pub(super) fn signature(&mut self, mut interface: Interface) -> String {
        let (request, stage) = (self.request, self.request.entry.stage);
        let early = self.module.mode(ExecutionMode::EarlyFragmentTests).is_some();
        if self.is_hlsl() {
            let [x, y, z] = self.module.workgroup_size();
            let attribute = match stage {
                Stage::Compute => format!("[numthreads({x}, {y}, {z})]\n"),
                _ => if early { "[earlydepthstencil]\n" } else { "" }.into(),
            };
            let parameters = [self.registers(&interface), interface.parameters.into_iter().collect()].concat();
            return format!("{attribute}void {}({})", request.name, parameters.join(", "));
        }
        if self.uses_slots {
            interface
                .parameters
                .insert(format!("const device uint4* halcyte_slots [[buffer({})]]", abi::msl::SLOT_TABLE));
        }
        if !interface.inputs.is_empty() {
            let _ = writeln!(self.globals, "struct Inputs\n{{\n{}}};", interface.inputs);
            interface.parameters.insert("Inputs inputs [[stage_in]]".into());
        }
        if !interface.outputs.is_empty() {
            let _ = writeln!(self.globals, "struct Outputs\n{{\n{}}};", interface.outputs);
            self.declare("Outputs", "outputs");
        }
        let kind = match stage {
            Stage::Compute => "[[kernel]]",
            Stage::Vertex => "[[vertex]]",
            _ => {
                if early {
                    "[[early_fragment_tests]] [[fragment]]"
                } else {
                    "[[fragment]]"
                }
            }
        };
        let result = if interface.outputs.is_empty() { "void" } else { "Outputs" };
        format!("{kind} {result} {}({})", request.name, Vec::from_iter(interface.parameters).join(", "))
    }

    /// The position and the varyings in HLSL. Direct3D packs them into registers, on which the two stages must agree.
    /// So each location is a whole register, and those that a stage does not use are declared too.
    fn registers(&mut self, interface: &Interface) -> Vec<String> {
        let (entry, first) = (self.request.entry, u32::from(self.request.passes_draw_number));
        let direction = match entry.stage {
            Stage::Compute => return Vec::new(),
            Stage::Vertex => "out ",
            _ => "",
        };
        let is_invariant = |output| self.module.decoration(output, Decoration::Invariant).is_some();
        let precise = if self.used(StorageClass::Output).into_iter().any(is_invariant) { "precise " } else { "" };
        let mut registers =
            vec![format!("{precise}{direction}{}float4 position : SV_Position", self.position_sampling())];
        let mut zeros = vec!["position".to_owned()];
        let mut count = interface.varyings.keys().last().map_or(0, |last| last + 1);
        let routing =
            ROUTING.iter().filter(|(feature, _)| (entry.features | self.request.producer_features).contains(*feature));
        let routing: Vec<_> = routing.map(|(_, semantic)| semantic).collect();
        // The next stage may read a varying that this one never writes, and what is passed comes after the very last.
        if entry.stage == Stage::Vertex || !interface.passed.is_empty() || !routing.is_empty() {
            let ends = self.request.varyings.iter().map(|varying| varying.location.saturating_add(varying.locations()));
            count = count.max(ends.max().unwrap_or(0).min(REGISTERS) + first);
        }
        for location in 0..count {
            let covers = |varying: &&Varying| {
                location
                    .checked_sub(varying.location.saturating_add(first))
                    .is_some_and(|part| part < varying.locations())
            };
            let ty = self
                .request
                .varyings
                .iter()
                .find(covers)
                .map_or(if location < first { "uint" } else { "float" }, |varying| register_type(&varying.ty));
            let modes = interface
                .varyings
                .get(&location)
                .map_or(if ty == "float" { "" } else { "nointerpolation " }, |modes| modes);
            // A trailing digit would be read as an index.
            registers.push(format!("{direction}{modes}{ty}4 varying{location} : VARYING{location}_"));
            zeros.push(format!("varying{location}"));
        }
        for semantic in routing {
            registers.push(format!("{direction}nointerpolation uint own_{semantic} : {semantic}"));
            zeros.push(format!("own_{semantic}"));
        }
        if entry.stage == Stage::Vertex {
            self.locals.extend(zeros.iter().map(|name| format!("    {name} = 0;\n")));
        }
        registers.extend(interface.passed.values().cloned());
        registers
    }
}
