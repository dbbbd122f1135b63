//! Arithmetic, and taking composites apart.

use super::Writer;
use crate::spirv::{Glsl, Id, Inst, Marker, Op, Refusal, Ty};

/// An expression in HLSL and in MSL, for [`Writer::expand`]. An empty one is not to be had.
pub(super) type Forms = [&'static str; 2];

pub(super) const fn both(form: &'static str) -> Forms {
    [form, form]
}

/// Integers are added, multiplied and shifted left as unsigned, which wraps.
fn core(op: Op) -> Option<Forms> {
    use Op::*;
    Some(match op {
        IAdd => both("$u0 + $u1"),
        ISub => both("$u0 - $u1"),
        IMul => both("$u0 * $u1"),
        SNegate => both("~$u0 + 1u"),
        UDiv => both("$u0 / $u1"),
        SDiv => both("$s0 / $s1"),
        UMod => both("$u0 % $u1"),
        FAdd => both("$0 + $1"),
        FSub => both("$0 - $1"),
        FMul | VectorTimesScalar | MatrixTimesScalar => both("$0 * $1"),
        FDiv => both("$0 / $1"),
        FNegate => both("-$0"),
        FRem => both("fmod($0, $1)"),
        FMod => both("$0 - $1 * floor($0 / $1)"),
        VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix => ["mul($1, $0)", "$0 * $1"],
        Transpose => both("transpose($0)"),
        Dot => both("dot($0, $1)"),
        ShiftLeftLogical => both("$u0 << $U($u1)"),
        ShiftRightLogical => both("$u0 >> $U($u1)"),
        ShiftRightArithmetic => both("$s0 >> $S($u1)"),
        BitwiseAnd => both("$u0 & $u1"),
        BitwiseOr => both("$u0 | $u1"),
        BitwiseXor => both("$u0 ^ $u1"),
        Not => both("~$u0"),
        BitCount => ["countbits($u0)", "popcount($u0)"],
        BitReverse => ["reversebits($u0)", "reverse_bits($u0)"],
        BitFieldUExtract => ["halcyte_extract($u0, $u1, $u2)", "extract_bits($u0, $u1, $u2)"],
        BitFieldSExtract => ["halcyte_extract($s0, $u1, $u2)", "extract_bits($s0, $u1, $u2)"],
        BitFieldInsert => ["halcyte_insert($u0, $u1, $u2, $u3)", "insert_bits($u0, $u1, $u2, $u3)"],
        ConvertFToS | ConvertFToU | FConvert | ConvertPtrToU | ConvertUToPtr => both("$0"),
        ConvertSToF | SConvert => both("$s0"),
        ConvertUToF | UConvert => both("$u0"),
        QuantizeToF16 => ["f16tof32(f32tof16($0))", "$H($0)"],
        IEqual => both("$u0 == $u1"),
        INotEqual => both("$u0 != $u1"),
        ULessThan => both("$u0 < $u1"),
        ULessThanEqual => both("$u0 <= $u1"),
        UGreaterThan => both("$u0 > $u1"),
        UGreaterThanEqual => both("$u0 >= $u1"),
        SLessThan => both("$s0 < $s1"),
        SLessThanEqual => both("$s0 <= $s1"),
        SGreaterThan => both("$s0 > $s1"),
        SGreaterThanEqual => both("$s0 >= $s1"),
        FOrdEqual | LogicalEqual => both("$0 == $1"),
        FUnordNotEqual | LogicalNotEqual => both("$0 != $1"),
        FOrdNotEqual => ["or($0 < $1, $0 > $1)", "($0 < $1) || ($0 > $1)"],
        FUnordEqual => ["!or($0 < $1, $0 > $1)", "!(($0 < $1) || ($0 > $1))"],
        FOrdLessThan => both("$0 < $1"),
        FOrdLessThanEqual => both("$0 <= $1"),
        FOrdGreaterThan => both("$0 > $1"),
        FOrdGreaterThanEqual => both("$0 >= $1"),
        FUnordLessThan => both("!($0 >= $1)"),
        FUnordLessThanEqual => both("!($0 > $1)"),
        FUnordGreaterThan => both("!($0 <= $1)"),
        FUnordGreaterThanEqual => both("!($0 < $1)"),
        LogicalAnd => ["and($0, $1)", "$0 && $1"],
        LogicalOr => ["or($0, $1)", "$0 || $1"],
        LogicalNot => both("!$0"),
        Any => both("any($0)"),
        All => both("all($0)"),
        IsNan => both("isnan($0)"),
        IsInf => both("isinf($0)"),
        DPdx => ["ddx($0)", "dfdx($0)"],
        DPdy => ["ddy($0)", "dfdy($0)"],
        DPdxFine => ["ddx_fine($0)", "dfdx($0)"],
        DPdyFine => ["ddy_fine($0)", "dfdy($0)"],
        DPdxCoarse => ["ddx_coarse($0)", "dfdx($0)"],
        DPdyCoarse => ["ddy_coarse($0)", "dfdy($0)"],
        Fwidth | FwidthCoarse => both("fwidth($0)"),
        FwidthFine => ["abs(ddx_fine($0)) + abs(ddy_fine($0))", "fwidth($0)"],
        IsHelperInvocationEXT => ["IsHelperLane()", "simd_is_helper_thread()"],
        _ => return None,
    })
}

fn extended(op: Glsl) -> Option<Forms> {
    use Glsl::*;
    Some(match op {
        RoundEven => ["round($0)", "rint($0)"],
        Trunc => both("trunc($0)"),
        Floor => both("floor($0)"),
        Ceil => both("ceil($0)"),
        Fract => ["frac($0)", "fract($0)"],
        FAbs => both("abs($0)"),
        SAbs => ["max($s0, $S(~$u0 + 1u))", "abs($s0)"],
        FSign => both("sign($0)"),
        SSign => ["sign($s0)", "clamp($s0, $S(-1), $S(1))"],
        Radians => both("$0 * $T(0.017453292519943295f)"),
        Degrees => both("$0 * $T(57.29577951308232f)"),
        Sin => both("sin($0)"),
        Cos => both("cos($0)"),
        Tan => both("tan($0)"),
        Asin => both("asin($0)"),
        Acos => both("acos($0)"),
        Atan => both("atan($0)"),
        Atan2 => both("atan2($0, $1)"),
        Sinh => both("sinh($0)"),
        Cosh => both("cosh($0)"),
        // Metal's fast one gives NaN for a large number.
        Tanh => ["tanh($0)", "tanh(clamp($0, $T(-10), $T(10)))"],
        Asinh => ["sign($0) * log(abs($0) + sqrt($0 * $0 + 1))", "asinh($0)"],
        Acosh => ["log($0 + sqrt($0 * $0 - 1))", "acosh($0)"],
        Atanh => ["0.5 * log((1 + $0) / (1 - $0))", "atanh($0)"],
        Pow => both("pow($0, $1)"),
        Exp => both("exp($0)"),
        Exp2 => both("exp2($0)"),
        Log => both("log($0)"),
        Log2 => both("log2($0)"),
        Sqrt => both("sqrt($0)"),
        InverseSqrt => both("rsqrt($0)"),
        Ldexp => both("ldexp($0, $s1)"),
        Determinant => both("determinant($0)"),
        FMin | NMin => both("min($0, $1)"),
        FMax | NMax => both("max($0, $1)"),
        UMin => both("min($u0, $u1)"),
        UMax => both("max($u0, $u1)"),
        SMin => both("min($s0, $s1)"),
        SMax => both("max($s0, $s1)"),
        FClamp | NClamp => both("min(max($0, $1), $2)"),
        // Metal's `mix` is undefined outside [0, 1].
        FMix => ["lerp($0, $1, $2)", "$0 + ($1 - $0) * $2"],
        Step => both("step($0, $1)"),
        SmoothStep => both("smoothstep($0, $1, $2)"),
        Fma => ["mad($0, $1, $2)", "fma($0, $1, $2)"],
        Length => both("length($0)"),
        Distance => both("distance($0, $1)"),
        Normalize => both("normalize($0)"),
        Cross => both("cross($0, $1)"),
        FaceForward => both("faceforward($0, $1, $2)"),
        // Metal's `reflect` may normalise the normal.
        Reflect => ["reflect($0, $1)", "$0 - $T(2 * dot($1, $0)) * $1"],
        Refract => both("refract($0, $1, $2)"),
        FindILsb => ["firstbitlow($u0)", "select(ctz($u0), $U(-1), $u0 == $U(0))"],
        FindUMsb => ["firstbithigh($u0)", "$U(31) - clz($u0)"],
        FindSMsb => ["firstbithigh($U($s0 ^ ($s0 >> 31)))", "$S(31) - clz($s0 ^ ($s0 >> $S(31)))"],
        PackHalf2x16 => ["f32tof16($0[0]) | f32tof16($0[1]) << 16", "as_type<uint>(half2($0))"],
        UnpackHalf2x16 => ["f16tof32(uint2($u0, $u0 >> 16))", "as_type<half2>($u0)"],
        PackUnorm4x8 => ["halcyte_pack(int4(round(saturate($0) * 255)))", "pack_float_to_unorm4x8($0)"],
        PackSnorm4x8 => ["halcyte_pack(int4(round(clamp($0, -1, 1) * 127)))", "pack_float_to_snorm4x8($0)"],
        PackUnorm2x16 => ["halcyte_pack(int2(round(saturate($0) * 65535)))", "pack_float_to_unorm2x16($0)"],
        PackSnorm2x16 => ["halcyte_pack(int2(round(clamp($0, -1, 1) * 32767)))", "pack_float_to_snorm2x16($0)"],
        UnpackUnorm4x8 => ["float4($u0 << uint4(24, 16, 8, 0) >> 24) / 255", "unpack_unorm4x8_to_float($u0)"],
        UnpackSnorm4x8 => ["max(float4($s0 << int4(24, 16, 8, 0) >> 24) / 127, -1)", "unpack_snorm4x8_to_float($u0)"],
        UnpackUnorm2x16 => ["float2($u0 << uint2(16, 0) >> 16) / 65535", "unpack_unorm2x16_to_float($u0)"],
        UnpackSnorm2x16 => ["max(float2($s0 << int2(16, 0) >> 16) / 32767, -1)", "unpack_snorm2x16_to_float($u0)"],
        _ => return None,
    })
}

impl Writer<'_> {
    /// Fills in a form. `$0` is the first operand, and `$u0` and `$s0` are that as an unsigned and a signed
    /// [integer](Self::integer). `$T(x)` casts to the result's type, `$U(x)` and `$S(x)` to such integers of its shape,
    /// and `$H(x)` to halves.
    pub(super) fn expand(&mut self, form: &str, ty: Id, operands: &[Id]) -> String {
        let mut pieces = form.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let operand = |at: usize| operands[usize::from(piece.as_bytes()[at] - b'0')];
            let (bits, lanes) = (self.module.bits(ty).max(32), self.module.lanes(ty));
            let (value, length) = match piece.as_bytes()[0] {
                sign @ (b'u' | b's') => (self.integer(operand(1), sign == b's'), 2),
                b'0'..=b'9' => (self.value(operand(0)), 1),
                kind => {
                    let name = match kind {
                        b'T' => self.ty(ty),
                        b'H' => self.numeric(&Ty::Float { bits: 16 }, lanes),
                        _ => self.numeric(&Ty::Int { bits, signed: kind == b'S' }, lanes),
                    };
                    (self.pick(format!("({name})"), name), 1)
                }
            };
            text.extend([&value, &piece[length..]]);
        }
        text
    }

    pub(super) fn compute(
        &mut self,
        inst: &Inst,
        forms: Option<Forms>,
        operands: &[Id],
        name: &str,
    ) -> Result<(), Refusal> {
        let Some(form) = forms.map(|[hlsl, msl]| self.pick(hlsl, msl)).filter(|form| !form.is_empty()) else {
            return self.lacks(inst, format!("`{name}`"));
        };
        let value = self.expand(form, inst.ty, operands);
        if let Ty::Matrix(..) = self.module.ty(inst.ty) {
            self.assign(inst, value)
        } else {
            self.assign_cast(inst, value)
        }
        Ok(())
    }

    pub(super) fn operation(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let (module, operands) = (self.module, inst.ids().collect::<Vec<_>>());
        let is_double = |id: Id| module.is_float(module.type_of(id)) && module.bits(module.type_of(id)) == 64;
        match inst.op {
            Op::Load | Op::Store | Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                return self.memory(inst);
            }
            _ if inst.is_atomic() => return self.atomic(inst),
            _ if inst.is_image() => return self.image(inst),
            op if format!("{op:?}").starts_with("GroupNonUniform") => return self.subgroup(inst),
            Op::ExtInst => return self.extended(inst, &operands[1..]),
            // Each is spelled out where it is used.
            Op::SampledImage | Op::ImageTexelPointer => {}
            Op::ControlBarrier | Op::MemoryBarrier => self.barrier(inst),
            Op::DemoteToHelperInvocation => self.line(self.pick("discard;", "discard_fragment();")),
            // An address is the same whatever it points to.
            Op::Bitcast if self.is_address(inst.id) && self.is_address(operands[0]) => {
                let address = self.value(operands[0]);
                self.assign(inst, address);
            }
            Op::Bitcast => {
                let value = self.bitcast(inst.ty, operands[0]);
                self.assign(inst, value);
            }
            Op::Dot | Op::SDot | Op::UDot | Op::SUDot if inst.op != Op::Dot || is_double(inst.id) => self.dot(inst),
            Op::Select => self.select(inst, &operands),
            Op::IsNan | Op::IsInf if is_double(operands[0]) => {
                let test =
                    |lane: &String| format!("halcyte_{}({lane})", if inst.op == Op::IsNan { "isnan" } else { "isinf" });
                let (lanes, ty): (Vec<_>, _) = (self.lanes(operands[0]).iter().map(test).collect(), self.ty(inst.ty));
                self.assign(inst, self.gather(&ty, &lanes));
            }
            Op::FRem | Op::FMod if is_double(inst.id) => return self.lacks(inst, "remainder of a `double`"),
            op => {
                return self
                    .composite(inst)
                    .map_or_else(|| self.compute(inst, core(op), &operands, &format!("{op:?}")), Ok);
            }
        }
        Ok(())
    }

    /// Writes `inst` if it only moves the parts of composites around.
    fn composite(&mut self, inst: &Inst) -> Option<()> {
        let module = self.module;
        let path = |writer: &Self, mut ty: Id, first: usize| -> String {
            let step = |index| {
                let whole = ty;
                ty = module.part(whole, index);
                writer.access(whole, index)
            };
            inst.args_from(first).into_iter().map(step).collect()
        };
        let value = match inst.op {
            Op::CopyObject if module.class_of(inst.id).is_some() && !self.is_address(inst.id) => return Some(()),
            Op::CopyObject | Op::CopyLogical => self.value(inst.arg(0)),
            Op::CompositeExtract => self.value(inst.arg(0)) + &path(self, module.type_of(inst.arg(0)), 1),
            Op::VectorExtractDynamic => format!("{}[{}]", self.value(inst.arg(0)), self.value(inst.arg(1))),
            Op::CompositeInsert | Op::VectorInsertDynamic => {
                let (whole, part, place) = match inst.op {
                    Op::CompositeInsert => (1, 0, path(self, inst.ty, 2)),
                    _ => (0, 1, format!("[{}]", self.value(inst.arg(2)))),
                };
                let [whole, part] = [whole, part].map(|index| self.value(inst.arg(index)));
                self.assign(inst, whole);
                self.line(format!("v{}{place} = {part};", inst.id));
                return Some(());
            }
            Op::CompositeConstruct if module.is_aggregate(inst.ty) => {
                let name = self.result(inst);
                for (index, part) in inst.ids().enumerate() {
                    let part = self.value(part);
                    self.line(format!("{name}{} = {part};", self.access(inst.ty, index)));
                }
                return Some(());
            }
            Op::CompositeConstruct => {
                let parts: Vec<_> = inst.ids().map(|part| self.value(part)).collect();
                format!("{}({})", self.ty(inst.ty), parts.join(", "))
            }
            Op::VectorShuffle => {
                // The optimiser marks a lane that is unused with -1.
                let all = [0, 1].map(|index| self.lanes(inst.arg(index))).concat();
                let lanes: Vec<_> =
                    inst.args_from(2).iter().map(|&lane| &**all.get(lane as usize).unwrap_or(&all[0])).collect();
                format!("{}({})", self.ty(inst.ty), lanes.join(", "))
            }
            _ => return None,
        };
        self.assign(inst, value);
        Some(())
    }

    fn select(&mut self, inst: &Inst, operands: &[Id]) {
        let [condition, yes, no] = [0, 1, 2].map(|index| self.value(operands[index]));
        if self.module.lanes(self.module.type_of(operands[0])) > 1 {
            self.assign(
                inst,
                self.pick(format!("select({condition}, {yes}, {no})"), format!("select({no}, {yes}, {condition})")),
            );
        } else if self.module.is_aggregate(inst.ty) {
            let name = self.result(inst);
            self.line(format!("if ({condition}) {name} = {yes}; else {name} = {no};"));
        } else {
            self.assign(inst, format!("{condition} ? {yes} : {no}"));
        }
    }

    /// Of doubles, of integers, or of the bytes of two words.
    fn dot(&mut self, inst: &Inst) {
        let ty = self.ty(inst.ty);
        let [a, b] = [(0, inst.op != Op::UDot), (1, inst.op == Op::SDot)].map(|(index, signed)| {
            let (id, lanes) = (inst.arg(index), self.module.lanes(self.module.type_of(inst.arg(index))));
            let value = if inst.op == Op::Dot { self.value(id) } else { self.integer(id, signed) };
            let lane = |lane| {
                if lanes == 1 { format!("{value} << {} >> 24", 24 - 8 * lane) } else { format!("{value}[{lane}]") }
            };
            (0..if lanes == 1 { 4 } else { lanes }).map(|index| self.cast(&ty, &lane(index))).collect::<Vec<_>>()
        });
        self.assign_cast(inst, a.iter().zip(b).map(|(a, b)| format!("{a} * {b}")).collect::<Vec<_>>().join(" + "));
    }

    fn extended(&mut self, inst: &Inst, operands: &[Id]) -> Result<(), Refusal> {
        let module = self.module;
        match module.marker(inst) {
            Some(marked) if marked.kind == Marker::Resource => return Ok(()),
            Some(marked) => return self.marker(inst, marked),
            None => {}
        }
        let Some(op) = module.glsl(inst) else { return self.lacks(inst, module.string(inst.arg(0))) };
        let first = module.type_of(operands[0]);
        let is_double = module.is_float(first) && module.bits(first) == 64;
        let forms = match op {
            Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset => {
                return self.interpolate(inst, op, operands);
            }
            Glsl::Fma if is_double => Some(both("fma($0, $1, $2)")),
            Glsl::FSign if is_double => Some(both("$T($0 > 0) - $T($0 < 0)")),
            Glsl::FMix if is_double => Some(both("$0 + ($1 - $0) * $2")),
            Glsl::FAbs | Glsl::FMin | Glsl::FMax | Glsl::FClamp | Glsl::NMin | Glsl::NMax | Glsl::NClamp => {
                extended(op)
            }
            // DXC would round it to a `float` first.
            _ if is_double => return self.lacks(inst, format!("`{}` of a `double`", format!("{op:?}").to_lowercase())),
            Glsl::ModfStruct | Glsl::FrexpStruct => {
                let (name, x) = (self.result(inst), self.value(operands[0]));
                // HLSL gives the exponent as a float, and leaves the sign off the fraction.
                let (second, ty) =
                    (self.ty(self.pick(first, module.part(inst.ty, 1))), self.ty(module.part(inst.ty, 1)));
                let call = match op {
                    Glsl::ModfStruct => format!("modf({x}, second)"),
                    _ => self.pick(format!("abs(frexp({x}, second)) * sign({x})"), format!("frexp({x}, second)")),
                };
                self.line(format!(
                    "{{ {second} second; {name}.m0 = {call}; {name}.m1 = {}; }}",
                    self.cast(&ty, "second")
                ));
                return Ok(());
            }
            // Metal has these for vectors only.
            Glsl::Length if module.lanes(first) == 1 => Some(both("abs($0)")),
            Glsl::Distance if module.lanes(first) == 1 => Some(both("abs($0 - $1)")),
            Glsl::Normalize if module.lanes(first) == 1 => Some(both("sign($0)")),
            Glsl::Reflect if module.lanes(first) == 1 => Some(both("$0 - 2 * $0 * $1 * $1")),
            Glsl::FaceForward if module.lanes(first) == 1 => Some(both("$2 * $1 < 0 ? $0 : -$0")),
            // `$T2` is a vector of two.
            Glsl::Refract if module.lanes(first) == 1 => {
                Some(["refract($0, $1, $2)", "refract($T2($0, 0), $T2($1, 0), $2)[0]"])
            }
            _ => extended(op),
        };
        self.compute(inst, forms, operands, &format!("{op:?}"))
    }
}
