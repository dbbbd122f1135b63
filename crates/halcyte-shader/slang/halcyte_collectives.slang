// Reductions and scans across a subgroup or a workgroup, at any subgroup size.
//
// Values are combined in the order of their threads, so an operator need only be associative.
module halcyte_collectives;

/// A value that can pass between the lanes of a subgroup.
public interface ILaneValue {
    /// The value that another lane has.
    This readLane(uint lane);
}

/// An associative operation, and the value that it leaves others unchanged by.
public interface IOperator {
    associatedtype Value : ILaneValue;
    static Value identity();
    static Value combine(Value earlier, Value later);
}

/// What the operators below work on: `uint`, `int`, `float`, and their 64-bit kin.
public interface IOperand : ILaneValue {
    static This Of(int number);
    static This Lowest();
    static This Highest();
    static This Add(This a, This b);
    static This Multiply(This a, This b);
    static bool Less(This a, This b);
}

// Values travel as words, since Metal's shuffles take nothing wider.
#define HALCYTE_OPERAND(T, Words, lowest, highest) public extension T : IOperand { \
    public This readLane(uint lane) { return bit_cast<T>(WaveReadLaneAt(bit_cast<Words>(this), int(lane))); } \
    public static T Of(int number) { return T(number); } \
    public static T Lowest() { return lowest; } \
    public static T Highest() { return highest; } \
    public static T Add(T a, T b) { return a + b; } \
    public static T Multiply(T a, T b) { return a * b; } \
    public static bool Less(T a, T b) { return a < b; } \
}
HALCYTE_OPERAND(uint, uint, 0, uint.maxValue)
HALCYTE_OPERAND(int, uint, int.minValue, int.maxValue)
HALCYTE_OPERAND(float, uint, asfloat(0xff800000u), asfloat(0x7f800000u))
HALCYTE_OPERAND(uint64_t, uint2, 0, uint64_t.maxValue)
HALCYTE_OPERAND(int64_t, uint2, int64_t.minValue, int64_t.maxValue)
HALCYTE_OPERAND(double, uint2, asdouble(0u, 0xfff00000u), asdouble(0u, 0x7ff00000u))

#define HALCYTE_OPERATOR(Name, unit, result) public struct Name<T : IOperand> : IOperator { \
    public typealias Value = T; \
    public static T identity() { return unit; } \
    public static T combine(T a, T b) { return result; } \
}
HALCYTE_OPERATOR(Sum, T.Of(0), T.Add(a, b))
HALCYTE_OPERATOR(Product, T.Of(1), T.Multiply(a, b))
// These two skip NaN, since every value is first combined with the identity.
HALCYTE_OPERATOR(Min, T.Highest(), T.Less(b, a) ? b : a)
HALCYTE_OPERATOR(Max, T.Lowest(), T.Less(a, b) ? b : a)

/// Operations across a subgroup. All of its threads must make the same call.
public struct Subgroup<Op : IOperator> {
    /// Combines the values of the lanes up to this one.
    public static Op.Value inclusiveScan(Op.Value value) {
        let lane = WaveGetLaneIndex();
        var result = Op.combine(Op.identity(), value);
        // Drivers learn the subgroup size too late to unroll a loop by it, but in time to drop what it rules out.
        [ForceUnroll] for (uint step = 1; step < 128; step *= 2) {
            if (step >= WaveGetLaneCount()) continue;
            let earlier = result.readLane(max(lane, step) - step);
            if (lane >= step) result = Op.combine(earlier, result);
        }
        return result;
    }

    /// Combines the values of the lanes before this one.
    public static Op.Value exclusiveScan(Op.Value value) { return shifted(inclusiveScan(value)); }

    /// The same, and gives every lane the result of `reduce`.
    public static Op.Value exclusiveScan(Op.Value value, out Op.Value total) {
        let inclusive = inclusiveScan(value);
        total = last(inclusive);
        return shifted(inclusive);
    }

    /// Combines the values of all lanes, and gives each the result.
    public static Op.Value reduce(Op.Value value) { return last(inclusiveScan(value)); }

    internal static Op.Value shifted(Op.Value inclusive) {
        let lane = WaveGetLaneIndex();
        let earlier = inclusive.readLane(max(lane, 1) - 1);
        return lane > 0 ? earlier : Op.identity();
    }

    // A workgroup's last subgroup may not be full.
    internal static Op.Value last(Op.Value value) { return value.readLane(WaveActiveCountBits(true) - 1); }
}

/// Operations across a workgroup of `THREADS` × 1 × 1 threads. Each has two barriers, so all threads must make the
/// same call. `thread` is `SV_GroupIndex`.
public struct Workgroup<Op : IOperator, let THREADS : uint> {
    // One for each subgroup, which has at least four lanes.
    internal static groupshared Op.Value totals[(THREADS + 3) / 4];

    /// Combines the values of the threads up to this one.
    public static Op.Value inclusiveScan(Op.Value value, uint thread) {
        let inclusive = Subgroup<Op>.inclusiveScan(value);
        Op.Value total;
        return Op.combine(beforeSubgroup(inclusive, thread, total), inclusive);
    }

    /// Combines the values of the threads before this one.
    public static Op.Value exclusiveScan(Op.Value value, uint thread) {
        Op.Value total;
        return exclusiveScan(value, thread, total);
    }

    /// The same, and gives every thread the result of `reduce`.
    public static Op.Value exclusiveScan(Op.Value value, uint thread, out Op.Value total) {
        let inclusive = Subgroup<Op>.inclusiveScan(value);
        let exclusive = Subgroup<Op>.shifted(inclusive);
        return Op.combine(beforeSubgroup(inclusive, thread, total), exclusive);
    }

    /// Combines the values of all threads, and gives each the result.
    public static Op.Value reduce(Op.Value value, uint thread) {
        Op.Value total;
        beforeSubgroup(Subgroup<Op>.inclusiveScan(value), thread, total);
        return total;
    }

    internal static Op.Value beforeSubgroup(Op.Value inclusive, uint thread, out Op.Value total) {
        let lanes = WaveGetLaneCount();
        if (thread % lanes == lanes - 1 || thread == THREADS - 1) totals[thread / lanes] = inclusive;
        GroupMemoryBarrierWithGroupSync();
        var before = Op.identity();
        total = before;
        let subgroups = (THREADS + lanes - 1) / lanes;
        for (uint first = 0; first < subgroups; first += 8) {
            [ForceUnroll] for (uint i = 0; i < 8; i++) {
                if (first + i == thread / lanes) before = total;
                if (first + i < subgroups) total = Op.combine(total, totals[first + i]);
            }
        }
        GroupMemoryBarrierWithGroupSync();
        return before;
    }
}
