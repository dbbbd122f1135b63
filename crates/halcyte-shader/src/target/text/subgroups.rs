//! Operations across a subgroup: HLSL's waves, and Metal's SIMD groups.

use rspirv::spirv::GroupOperation;

use super::Writer;
use super::operations::Forms;
use crate::spirv::{Inst, Op, Operand, Refusal, Ty};

/// The names of a reduction and of its exclusive scan in HLSL and in MSL, and the operator that makes that inclusive.
fn arithmetic(op: Op) -> Option<([Forms; 2], &'static str)> {
    use Op::*;
    const NO_SCAN: Forms = ["", ""];
    Some(match op {
        GroupNonUniformIAdd | GroupNonUniformFAdd => {
            ([["WaveActiveSum", "simd_sum"], ["WavePrefixSum", "simd_prefix_exclusive_sum"]], "+")
        }
        GroupNonUniformIMul | GroupNonUniformFMul => {
            ([["WaveActiveProduct", "simd_product"], ["WavePrefixProduct", "simd_prefix_exclusive_product"]], "*")
        }
        GroupNonUniformSMin | GroupNonUniformUMin | GroupNonUniformFMin => {
            ([["WaveActiveMin", "simd_min"], NO_SCAN], "")
        }
        GroupNonUniformSMax | GroupNonUniformUMax | GroupNonUniformFMax => {
            ([["WaveActiveMax", "simd_max"], NO_SCAN], "")
        }
        GroupNonUniformBitwiseAnd | GroupNonUniformLogicalAnd => ([["WaveActiveBitAnd", "simd_and"], NO_SCAN], ""),
        GroupNonUniformBitwiseOr | GroupNonUniformLogicalOr => ([["WaveActiveBitOr", "simd_or"], NO_SCAN], ""),
        GroupNonUniformBitwiseXor | GroupNonUniformLogicalXor => ([["WaveActiveBitXor", "simd_xor"], NO_SCAN], ""),
        _ => return None,
    })
}

/// `#` is the value, as a type that both languages can pass between lanes.
fn exchange(op: Op, second: Option<u32>, operation: Option<GroupOperation>) -> Option<Forms> {
    use Op::*;
    Some(match (op, operation) {
        (GroupNonUniformElect, _) => ["WaveIsFirstLane()", "simd_is_first()"],
        (GroupNonUniformAll, _) => ["WaveActiveAllTrue($0)", "simd_all($0)"],
        (GroupNonUniformAny, _) => ["WaveActiveAnyTrue($0)", "simd_any($0)"],
        (GroupNonUniformAllEqual, _) => ["all(WaveActiveAllEqual(#))", "simd_all(all(# == simd_broadcast_first(#)))"],
        (GroupNonUniformBroadcastFirst, _) => ["WaveReadLaneFirst(#)", "simd_broadcast_first(#)"],
        (GroupNonUniformBroadcast | GroupNonUniformShuffle, _) => {
            ["WaveReadLaneAt(#, $u1)", "simd_shuffle(#, ushort($u1))"]
        }
        // Metal's own functions for these three want the same distance in every thread.
        (GroupNonUniformShuffleXor, _) => [
            "WaveReadLaneAt(#, WaveGetLaneIndex() ^ $u1)",
            "simd_shuffle(#, ushort((halcyte_lane ^ $u1) % halcyte_lanes))",
        ],
        (GroupNonUniformShuffleUp, _) => [
            "WaveReadLaneAt(#, WaveGetLaneIndex() - $u1)",
            "simd_shuffle(#, ushort((halcyte_lane - $u1) % halcyte_lanes))",
        ],
        (GroupNonUniformShuffleDown, _) => [
            "WaveReadLaneAt(#, WaveGetLaneIndex() + $u1)",
            "simd_shuffle(#, ushort((halcyte_lane + $u1) % halcyte_lanes))",
        ],
        (GroupNonUniformQuadBroadcast, _) => ["QuadReadLaneAt(#, $u1)", "quad_shuffle(#, ushort($u1))"],
        (GroupNonUniformQuadSwap, _) => match second? {
            0 => ["QuadReadAcrossX(#)", "quad_shuffle_xor(#, 1)"],
            1 => ["QuadReadAcrossY(#)", "quad_shuffle_xor(#, 2)"],
            _ => ["QuadReadAcrossDiagonal(#)", "quad_shuffle_xor(#, 3)"],
        },
        (GroupNonUniformBallot, _) => ["WaveActiveBallot($0)", "halcyte_ballot($0)"],
        (GroupNonUniformBallotBitExtract, _) => ["($0[$u1 / 32u % 4u] >> $u1 % 32u) & 1u"; 2],
        (GroupNonUniformBallotBitCount, Some(GroupOperation::Reduce)) => ["halcyte_count($0, halcyte_lanes)"; 2],
        (GroupNonUniformBallotBitCount, Some(GroupOperation::ExclusiveScan)) => ["halcyte_count($0, halcyte_lane)"; 2],
        (GroupNonUniformBallotBitCount, _) => ["halcyte_count($0, halcyte_lane + 1u)"; 2],
        (GroupNonUniformBallotFindLSB, _) => ["halcyte_lowest($0)", "ctz($0[0])"],
        _ => return None,
    })
}

impl Writer<'_> {
    pub(super) fn subgroup(&mut self, inst: &Inst) -> Result<(), Refusal> {
        let (module, operands) = (self.module, inst.ids().skip(1).collect::<Vec<_>>());
        let operation = match inst.args.get(1) {
            Some(Operand::GroupOperation(operation)) => Some(*operation),
            _ => None,
        };
        let ty = module.type_of(operands.first().copied().unwrap_or(0));
        if !self.is_hlsl() && module.bits(ty) == 64 {
            return self.lacks(inst, "subgroup operations on 64-bit numbers");
        }
        let value = match (module.ty(module.scalar(ty)), inst.op) {
            (Ty::Float { .. }, _) => "$0",
            (_, Op::GroupNonUniformSMin | Op::GroupNonUniformSMax) => "$s0",
            _ => "$u0",
        };
        let form = match (arithmetic(inst.op), operation) {
            (Some(([reduce, scan], operator)), Some(operation)) => {
                let [hlsl, msl] = if operation == GroupOperation::Reduce { reduce } else { scan };
                match (self.pick(hlsl, msl), operation) {
                    ("", _) => None,
                    (name, GroupOperation::Reduce | GroupOperation::ExclusiveScan) => Some(format!("{name}(#)")),
                    (name, GroupOperation::InclusiveScan) => Some(format!("{name}(#) {operator} #")),
                    _ => None,
                }
            }
            _ => exchange(inst.op, operands.get(1).and_then(|&id| module.value(id)), operation)
                .map(|[hlsl, msl]| self.pick(hlsl, msl).into()),
        };
        let Some(form) = form else {
            let name = format!("{:?}", inst.op).replace("GroupNonUniform", "");
            return self.lacks(
                inst,
                format!(
                    "subgroup operation `{name}`{}",
                    operation.map_or(String::new(), |kind| format!(" as a `{kind:?}`"))
                ),
            );
        };
        let value = self.expand(&form.replace('#', value), inst.ty, &operands);
        self.assign_cast(inst, value);
        Ok(())
    }
}
