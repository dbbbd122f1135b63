// A subgroup's sums, in cooperative matrices of SHAPE_M, SHAPE_N and SHAPE_K. It has SUBGROUP threads, and makes EACH_M by
// EACH_N of its workgroup's tile.

static const uint SUBGROUPS = TILE_M / EACH_M * (TILE_N / EACH_N);
static const uint THREADS = SUBGROUPS * SUBGROUP;
// A subgroup's matrices down and across its sums.
static const uint DOWN = EACH_M / SHAPE_M;
static const uint ACROSS = EACH_N / SHAPE_N;

typealias Use = linalg.CoopMatMatrixUse;
typealias Left = linalg.CoopMat<INPUT, MemoryScope.Subgroup, SHAPE_M, SHAPE_K, Use.MatrixA>;
typealias Right = linalg.CoopMat<INPUT, MemoryScope.Subgroup, SHAPE_K, SHAPE_N, Use.MatrixB>;
typealias Sum = linalg.CoopMat<float, MemoryScope.Subgroup, SHAPE_M, SHAPE_N, Use.MatrixAccumulator>;
#define BY_ROWS linalg.CoopMatMatrixLayout.RowMajor
#define BY_COLUMNS linalg.CoopMatMatrixLayout.ColumnMajor

// In the end this holds a row of matrices of sums for each subgroup. Until then, the kernel has STAGING vectors of it.
static const uint SUMS_PITCH = EACH_N / 4 + 2;
static const uint SUMS = SHAPE_M * SUMS_PITCH;
groupshared uint4 staging[STAGING > SUBGROUPS * SUMS ? STAGING : SUBGROUPS * SUMS];

// The first row and column of a subgroup's share of the tile.
[ForceInline] uint topOf(uint subgroup) { return subgroup / (TILE_N / EACH_N) * EACH_M; }
[ForceInline] uint sideOf(uint subgroup) { return subgroup % (TILE_N / EACH_N) * EACH_N; }

// What a subgroup multiplies for SHAPE_K terms.
struct Step {
    Left a[DOWN];
    Right b[ACROSS];
}

struct Sums {
    Sum sums[DOWN][ACROSS];

    [ForceInline] __init() {
        [ForceUnroll] for (uint i = 0; i < DOWN; i++)
            [ForceUnroll] for (uint j = 0; j < ACROSS; j++) sums[i][j] = Sum(0.0);
    }

    [ForceInline] [mutating] void add(Step step) {
        [ForceUnroll] for (uint i = 0; i < DOWN; i++)
            [ForceUnroll] for (uint j = 0; j < ACROSS; j++)
                sums[i][j] = linalg.coopMatMulAdd<float, false>(step.a[i], step.b[j], sums[i][j]);
    }

    // Only in memory does a thread know the row and the column of a sum, so they pass through there.
    [ForceInline] void store(Args args, uint2 tile, uint subgroup) {
        static const uint LINE = EACH_N / 4;
        static const uint COUNT = SHAPE_M * LINE / SUBGROUP;
        let corner = tile + uint2(topOf(subgroup), sideOf(subgroup));
        let vectors = VECTORS(Output4, args.c, C_WIDE);
        let isPlain = C_WIDE != 0 && args.beta == 0 && args.bias.len == 0 && args.activation == 0
            && corner.x + EACH_M <= args.m && corner.y + EACH_N <= args.n;
        let lane = WaveGetLaneIndex() % SUBGROUP;
        [loop] for (uint turn = 0; turn < DOWN; turn++) {
            [ForceUnroll] for (uint i = 0; i < DOWN; i++) {
                if (i == turn) [ForceUnroll] for (uint j = 0; j < ACROSS; j++)
                    sums[i][j].Store<BY_ROWS>(staging, subgroup * SUMS + j * SHAPE_N / 4, SUMS_PITCH);
            }
            GroupMemoryBarrierWithWaveSync();
            let top = corner.x + turn * SHAPE_M;
            if (isPlain) {
                // With little to test, a thread can wait for all of its reads at once.
                float4 values[COUNT];
                [ForceUnroll] for (uint i = 0; i < COUNT; i++) {
                    let at = lane + i * SUBGROUP;
                    values[i] = args.alpha * asfloat(staging[subgroup * SUMS + at / LINE * SUMS_PITCH + at % LINE]);
                }
                [ForceUnroll] for (uint i = 0; i < COUNT; i++) {
                    let at = lane + i * SUBGROUP;
                    vectors[(top + at / LINE) * (args.strides.z / 4) + corner.y / 4 + at % LINE] = narrow(values[i]);
                }
            } else {
                for (uint at = lane; at < SHAPE_M * LINE; at += SUBGROUP) {
                    let four = asfloat(staging[subgroup * SUMS + at / LINE * SUMS_PITCH + at % LINE]);
                    finish4(args, vectors, top + at / LINE, corner.y + at % LINE * 4, four);
                }
            }
            GroupMemoryBarrierWithWaveSync();
        }
    }
}
