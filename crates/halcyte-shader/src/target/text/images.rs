//! Textures and samplers.

use halcyte_hal::abi::dxil::{RESOURCE_SPACES, SAMPLER_SPACES};
use rspirv::spirv::{Dim, ImageFormat, ImageOperands};

use super::Writer;
use crate::spirv::{Id, Inst, Marker, Op, Refusal};

/// The types of resource that have an unbounded array, which Shader Model 6.0 has in the place of the heaps.
#[derive(Default)]
pub(super) struct Heaps(Vec<(char, String)>);

/// A texture's type.
#[derive(Clone, Copy)]
struct Shape {
    dim: Dim,
    arrayed: bool,
    multisampled: bool,
    storage: bool,
}

impl Shape {
    /// The coordinates that address a texel of one layer, or else a direction.
    fn axes(self) -> usize {
        match self.dim {
            Dim::Dim1D => 1,
            Dim::Dim2D => 2,
            _ => 3,
        }
    }
}

impl Writer<'_> {
    fn shape(&self, image: Id) -> Shape {
        let def = self.module.def(self.module.type_of(image));
        let dim = Dim::from_u32(def.arg(1)).unwrap_or(Dim::Dim2D);
        Shape { dim, arrayed: def.arg(3) == 1, multisampled: def.arg(4) == 1, storage: def.arg(5) == 2 }
    }

    /// The type of a texture, as the instruction that uses it needs.
    fn texture_type(&mut self, image: Id, inst: &Inst) -> String {
        let (def, shape) = (self.module.def(self.module.type_of(image)), self.shape(image));
        let texel = self.ty(def.arg(0));
        let dim = if shape.dim == Dim::DimCube { "Cube".into() } else { format!("{}D", shape.axes()) };
        let only = |wanted: bool, text: &'static str| if wanted { text } else { "" };
        if self.is_hlsl() {
            // Slang guesses a format for a type that says `unorm` or `snorm`, and for no other.
            let format = format!("{:?}", ImageFormat::from_u32(def.arg(6)).unwrap_or(ImageFormat::Unknown));
            let range =
                match format.trim_start_matches(|c: char| "Rrgba".contains(c)).trim_start_matches(char::is_numeric) {
                    "" | "A2" => "unorm ",
                    "Snorm" => "snorm ",
                    _ => "",
                };
            let suffix = [only(shape.multisampled, "MS"), only(shape.arrayed, "Array")].concat();
            let lanes = only(!inst.is_atomic() && self.module.bits(def.arg(0)) != 64, "4");
            return format!("{}Texture{dim}{suffix}<{range}{texel}{lanes}>", only(shape.storage, "RW"));
        }
        let suffix = [only(shape.multisampled, "_ms"), only(shape.arrayed, "_array")].concat();
        let access = if self.is_write_only(image) {
            "write"
        } else if shape.storage {
            "read_write"
        } else if shape.multisampled {
            "read"
        } else {
            "sample"
        };
        let coherence = only(shape.storage && self.is_coherent, ", memory_coherence_device");
        format!(
            "{}{}{suffix}<{texel}, access::{access}{coherence}>",
            if inst.compares() { "depth" } else { "texture" },
            dim.to_lowercase()
        )
    }

    fn is_write_only(&self, image: Id) -> bool {
        self.module.marker_of(image, Marker::Resource).is_some_and(|marked| marked.flag)
    }

    /// The texture or the sampler that a marker looks up.
    fn resource(&mut self, inst: &Inst, id: Id) -> Result<String, Refusal> {
        let Some(marked) = self.module.marker_of(id, Marker::Resource) else {
            return self.lacks(inst, "such resource");
        };
        let is_sampler = self.module.def(self.module.type_of(id)).op == Op::TypeSampler;
        let ty = match (is_sampler, marked.flag) {
            (true, true) => self.pick("SamplerComparisonState", "sampler").into(),
            (true, false) => self.pick("SamplerState", "sampler").into(),
            _ => self.texture_type(id, inst),
        };
        let handle = self.value(marked.a);
        if !self.is_hlsl() {
            return Ok(format!("halcyte_resource<{ty}>({handle})"));
        }
        // Space 1 of `t` and `u` holds the prelude's arrays of buffers.
        let (register, first, last) = match ty.starts_with("RW") {
            _ if is_sampler => ('s', 1, SAMPLER_SPACES),
            true => ('u', 2, RESOURCE_SPACES),
            false => ('t', 2, RESOURCE_SPACES),
        };
        let heap = (register, ty);
        if !self.heaps.0.contains(&heap) {
            self.heaps.0.push(heap.clone());
        }
        let space = first
            + self.heaps.0.iter().filter(|other| other.0 == register).take_while(|other| **other != heap).count()
                as u32;
        if space > last {
            return self
                .lacks(inst, format!("room for more than {} types of resource like `{}`", last + 1 - first, heap.1));
        }
        let coherence = if register == 'u' && self.is_coherent { "globallycoherent " } else { "" };
        let array = self.global("heap", format!("{coherence}{} @[] : register({register}0, space{space});", heap.1));
        Ok(format!("{array}[NonUniformResourceIndex({handle}[0])]"))
    }

    pub(super) fn image(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let first = self.module.def(inst.arg(0));
        let (image, sampler) = match first.op {
            Op::SampledImage => (first.arg(0), self.resource(inst, first.arg(1))?),
            _ => (first.id, String::new()),
        };
        let (texture, shape) = (self.resource(inst, image)?, self.shape(image));
        let value = match inst.op {
            Op::ImageQuerySize | Op::ImageQuerySizeLod | Op::ImageQueryLevels | Op::ImageQuerySamples => {
                self.query(inst, &texture, shape);
                return Ok(());
            }
            // Metal has no level of detail for a 1D texture, which has one mip.
            Op::ImageQueryLod if !self.is_hlsl() && shape.dim == Dim::Dim1D => {
                let at = &self.lanes(inst.arg(1))[0];
                format!("float2(0.0f, log2(max(abs(dfdx({at})), abs(dfdy({at}))) * float({texture}.get_width())))")
            }
            Op::ImageQueryLod => {
                let at = self.lanes(inst.arg(1));
                let at = self.gather(&self.floats(shape.axes()), &at[..shape.axes()]);
                let [clamped, unclamped] = self
                    .pick(
                        ["CalculateLevelOfDetail", "CalculateLevelOfDetailUnclamped"],
                        ["calculate_clamped_lod", "calculate_unclamped_lod"],
                    )
                    .map(|method| format!("{texture}.{method}({sampler}, {at})"));
                format!("float2({clamped}, {unclamped})")
            }
            Op::ImageWrite => {
                let (at, mut lanes) = (self.texel_address(inst, shape), self.lanes(inst.arg(2)));
                lanes.resize(4, lanes[0].clone());
                let ty = self.ty(self.module.def(self.module.type_of(image)).arg(0)) + "4";
                let is_wide = self.module.bits(self.module.type_of(inst.arg(2))) == 64;
                let texel = if is_wide { lanes.swap_remove(0) } else { self.gather(&ty, &lanes) };
                self.line(self.pick(format!("{texture}[{at}] = {texel};"), format!("{texture}.write({texel}, {at});")));
                // Otherwise a thread may not see its own write.
                let reads_too = |other: &Inst| matches!(other.op, Op::ImageRead | Op::ImageTexelPointer);
                if !self.is_hlsl() && !self.is_write_only(image) && self.module.code().any(reads_too) {
                    self.line(format!("{texture}.fence();"));
                }
                return Ok(());
            }
            Op::ImageRead | Op::ImageFetch => {
                let texel = self.fetch(inst, &texture, shape);
                let lanes = self.module.lanes(inst.ty) as usize;
                if lanes == 4 || self.module.bits(inst.ty) == 64 {
                    texel
                } else {
                    format!("{texel}.{}", &"xyz"[..lanes])
                }
            }
            Op::ImageGather | Op::ImageDrefGather => self.gather_texels(inst, &texture, &sampler, shape),
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => self.sample(inst, &texture, &sampler, shape)?,
            _ if inst.compares() => self.sample(inst, &texture, &sampler, shape)?,
            op => return self.lacks(inst, format!("`{op:?}`")),
        };
        self.assign_cast(inst, value);
        Ok(())
    }

    /// An atomic on a texel, with the operation's name in this language. The `operand` of a comparison is what it expects.
    pub(super) fn texel_atomic(&mut self, inst: &Inst, name: &str, operand: &str) -> Result<(), Refusal> {
        let pointer = self.module.def(self.module.root(inst.arg(0)).0);
        let (texture, shape) = (self.resource(inst, pointer.arg(0))?, self.shape(pointer.arg(0)));
        let (at, ty) = (self.texel_address(pointer, shape), self.ty(self.module.pointee(pointer.id)));
        let desired = (inst.op == Op::AtomicCompareExchange).then(|| self.value(inst.arg(4)));
        let statements = match (desired, inst.op) {
            (desired, _) if self.is_hlsl() => {
                let desired = desired.map_or(String::new(), |desired| format!(", {desired}"));
                format!("{ty} before; Interlocked{name}({texture}[{at}], {operand}{desired}, before);")
            }
            // Metal has only the weak form, which can fail although the values are equal.
            (Some(desired), _) => format!(
                "{ty}4 before = {ty}4({operand}); \
                 while (!{texture}.atomic_compare_exchange_weak({at}, &before, {ty}4({desired})) && before[0] == {operand}) {{}}"
            ),
            (_, Op::AtomicLoad) => format!("{ty}4 before = {texture}.atomic_load({at});"),
            (_, Op::AtomicStore) => format!("{texture}.atomic_store({ty}4({operand}), {at});"),
            _ => format!("{ty}4 before = {texture}.atomic_{name}({at}, {ty}4({operand}));"),
        };
        let before = self.pick("before", "before[0]");
        let keep = if inst.id == 0 { String::new() } else { format!(" {} = {before};", self.result(inst)) };
        self.line(format!("{{ {statements}{keep} }}"));
        Ok(())
    }

    fn floats(&self, lanes: usize) -> String {
        self.numeric(&crate::spirv::Ty::Float { bits: 32 }, lanes as u32)
    }

    fn optional(&mut self, inst: &Inst, operand: ImageOperands) -> Option<String> {
        inst.image_operand(operand).map(|id| self.value(id))
    }

    /// The arguments that say where to sample, and what to compare with. Metal takes the layer apart.
    fn sample_arguments(&mut self, inst: &Inst, sampler: &str, shape: Shape) -> Vec<String> {
        let (at, axes) = (self.lanes(inst.arg(1)), shape.axes());
        let lanes = axes + usize::from(shape.arrayed && self.is_hlsl());
        let mut arguments = vec![sampler.into(), self.gather(&self.floats(lanes), &at[..lanes])];
        arguments.extend((shape.arrayed && !self.is_hlsl()).then(|| format!("halcyte_layer({})", at[axes])));
        arguments.extend(inst.compares().then(|| self.value(inst.arg(2))));
        arguments
    }

    fn sample(&mut self, inst: &Inst, texture: &str, sampler: &str, shape: Shape) -> Result<String, Refusal> {
        let mut arguments = self.sample_arguments(inst, sampler, shape);
        let [bias, level, lowest] = [ImageOperands::BIAS, ImageOperands::LOD, ImageOperands::MIN_LOD]
            .map(|operand| self.optional(inst, operand));
        let gradients = inst
            .image_operands(ImageOperands::GRAD)
            .map(|ids| format!("{}, {}", self.value(ids[0]), self.value(ids[1])));
        let offset = inst.offset().map(|offset| self.integer(offset, true));
        let at_top = inst.image_operand(ImageOperands::LOD).is_some_and(|level| self.module.value(level) == Some(0));
        if inst.compares() && (bias.is_some() || gradients.is_some() || (level.is_some() && !at_top && self.is_hlsl()))
        {
            return self.lacks(inst, "comparison at a chosen mip, other than `SampleCmpLevelZero`");
        }
        if self.is_hlsl() {
            if !self.module.is_float(inst.ty) {
                return self.lacks(inst, "sampling of integers, other than `Load` and `Gather`");
            }
            let (method, option) = match (bias, level, gradients) {
                _ if inst.compares() => (if at_top { "CmpLevelZero" } else { "Cmp" }, None),
                (bias @ Some(_), ..) => ("Bias", bias),
                (_, level @ Some(_), _) => ("Level", level),
                (.., gradients) => (if gradients.is_some() { "Grad" } else { "" }, gradients),
            };
            let no_offset = (lowest.is_some() && shape.dim != Dim::DimCube).then(|| "0".into());
            arguments.extend([option, offset.or(no_offset), lowest].into_iter().flatten());
            return Ok(format!("{texture}.Sample{method}({})", arguments.join(", ")));
        }
        match (shape.dim, gradients) {
            // A 1D texture has one mip, and takes no offset.
            (Dim::Dim1D, _) => {
                arguments[1].extend(offset.map(|by| format!(" + float({by}) / float({texture}.get_width())")))
            }
            (Dim::DimCube, Some(gradients)) => {
                let level = format!("halcyte_cube_level({texture}.get_width(), {}, {gradients})", arguments[1]);
                arguments
                    .push(lowest.map_or(format!("level({level})"), |lowest| format!("level(max({level}, {lowest}))")));
            }
            (_, gradients) => {
                let gradient = format!("gradient{}d", shape.axes());
                let options = [("bias", bias), ("level", level), (&gradient, gradients), ("min_lod_clamp", lowest)];
                arguments.extend(options.into_iter().filter_map(|(name, value)| Some(format!("{name}({})", value?))));
                arguments.extend(offset);
            }
        }
        Ok(format!("{texture}.sample{}({})", if inst.compares() { "_compare" } else { "" }, arguments.join(", ")))
    }

    fn gather_texels(&mut self, inst: &Inst, texture: &str, sampler: &str, shape: Shape) -> String {
        let arguments = self.sample_arguments(inst, sampler, shape).join(", ");
        let channel = if inst.compares() { 0 } else { self.module.value(inst.arg(2)).unwrap_or(0) as usize % 4 };
        let call = |writer: &Self, offset: Option<String>| {
            let offset = offset.or((shape.dim != Dim::DimCube).then(|| "int2(0, 0)".into()));
            let offset = offset.map_or(String::new(), |offset| format!(", {offset}"));
            match (writer.is_hlsl(), inst.compares()) {
                (true, true) => format!("{texture}.GatherCmp({arguments}{offset})"),
                (true, false) => {
                    format!("{texture}.Gather{}({arguments}{offset})", ["Red", "Green", "Blue", "Alpha"][channel])
                }
                (false, true) => format!("{texture}.gather_compare({arguments}{offset})"),
                (false, false) => {
                    format!("{texture}.gather({arguments}{offset}, component::{})", ["x", "y", "z", "w"][channel])
                }
            }
        };
        let Some(offsets) = self.optional(inst, ImageOperands::CONST_OFFSETS) else {
            let offset = inst.offset().map(|offset| self.integer(offset, true));
            return call(self, offset);
        };
        // The last of the four is the texel at the offset itself.
        let texels = [0, 1, 2, 3].map(|index| call(self, Some(format!("{offsets}.e[{index}]"))) + "[3]");
        format!("{}({})", self.ty(inst.ty), texels.join(", "))
    }

    /// The coordinates of a texel. Metal takes the layer apart.
    fn texel_address(&mut self, inst: &Inst, shape: Shape) -> String {
        let lanes: Vec<_> = self.lanes(inst.arg(1)).iter().map(|lane| self.cast("uint", lane)).collect();
        let together = shape.axes() + usize::from(shape.arrayed && self.is_hlsl());
        let at = self.gather(&self.unsigned(32, together as u32), &lanes[..together]);
        if shape.arrayed && !self.is_hlsl() { format!("{at}, {}", lanes[together]) } else { at }
    }

    fn fetch(&mut self, inst: &Inst, texture: &str, shape: Shape) -> String {
        let at = self.texel_address(inst, shape);
        let which = inst.image_operand(ImageOperands::LOD).or(inst.image_operand(ImageOperands::SAMPLE));
        let which = which.map(|which| self.integer(which, false));
        let offset = inst.offset().map_or(String::new(), |offset| format!(", {}", self.integer(offset, true)));
        match which {
            None => self.pick(format!("{texture}[{at}]"), format!("{texture}.read({at})")),
            Some(_) if !self.is_hlsl() && shape.dim == Dim::Dim1D => format!("{texture}.read({at})"),
            Some(which) if !self.is_hlsl() => format!("{texture}.read({at}, {which})"),
            Some(sample) if shape.multisampled => format!("{texture}.Load({at}, {sample}{offset})"),
            Some(level) => {
                format!("{texture}.Load(int{}({at}, {level}){offset})", shape.axes() + usize::from(shape.arrayed) + 1)
            }
        }
    }

    fn query(&mut self, inst: &Inst, texture: &str, shape: Shape) {
        let sides = if shape.dim == Dim::DimCube { 2 } else { shape.axes() };
        let mut names = ["width", "height", "depth"][..sides].to_vec();
        names.extend(shape.arrayed.then_some("array_size"));
        let count = if shape.multisampled { "num_samples" } else { "num_mip_levels" };
        let wanted =
            if matches!(inst.op, Op::ImageQueryLevels | Op::ImageQuerySamples) { vec![count] } else { names.clone() };
        let level = (inst.op == Op::ImageQuerySizeLod).then(|| self.integer(inst.arg(1), false));
        let (ty, result) = (self.ty(inst.ty), self.result(inst));
        if !self.is_hlsl() {
            // Metal says that a 1D texture has none.
            if inst.op == Op::ImageQueryLevels && shape.dim == Dim::Dim1D {
                return self.assign_cast(inst, "1u");
            }
            let level = level.filter(|_| shape.dim != Dim::Dim1D).unwrap_or_default();
            let ask = |name: &&str| {
                format!("{texture}.get_{name}({})", if names[..sides].contains(name) { &level } else { "" })
            };
            return self.assign(inst, self.gather(&ty, &wanted.iter().map(ask).collect::<Vec<_>>()));
        }
        names.extend((!shape.storage).then_some(count));
        let has_mips = !shape.storage && !shape.multisampled;
        let level = if has_mips { level.unwrap_or("0u".into()) + ", " } else { String::new() };
        let (names, value) =
            (names.join(", "), self.gather(&ty, &wanted.into_iter().map(String::from).collect::<Vec<_>>()));
        self.line(format!("{{ uint {names}; {texture}.GetDimensions({level}{names}); {result} = {value}; }}"));
    }
}
