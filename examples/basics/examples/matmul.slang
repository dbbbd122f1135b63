import halcyte;

// A workgroup is SIDE by SIDE threads. Each sums 4 by 4 results in registers, so that a load feeds four products.
[SpecializationConstant] const uint SIDE = 16;
static const uint DEPTH = 16;

// `c = a * b`, where `a` is `m` by `k` and `b` is `k` by `n`. All are stored by rows.
struct Args { Span<float> a; Span<float> b; SpanMut<float> c; uint m; uint n; uint k; }

// Four rows of one column of `a`, and four columns of one row of `b`.
groupshared float4 tileA[DEPTH][SIDE];
groupshared float4 tileB[DEPTH][SIDE];

// A span knows its end but not its rows, so a column past the edge would read the next row.
float element(Span<float> matrix, uint rows, uint columns, uint row, uint column) {
    return row < rows && column < columns ? matrix[row * columns + column] : 0;
}

[shader("compute"), numthreads(SIDE, SIDE, 1)]
void main(uint3 id: SV_DispatchThreadID, uint3 thread: SV_GroupThreadID, uniform Args args) {
    let row = 4 * id.y;
    let column = 4 * id.x;
    float4 sums[4] = { float4(0), float4(0), float4(0), float4(0) };
    for (uint start = 0; start < args.k; start += DEPTH) {
        for (uint d = thread.x; d < DEPTH; d += SIDE) {
            float4 four;
            [ForceUnroll] for (uint i = 0; i < 4; i++) four[i] = element(args.a, args.m, args.k, row + i, start + d);
            tileA[d][thread.y] = four;
        }
        for (uint d = thread.y; d < DEPTH; d += SIDE) {
            float4 four;
            [ForceUnroll] for (uint i = 0; i < 4; i++) four[i] = element(args.b, args.k, args.n, start + d, column + i);
            tileB[d][thread.x] = four;
        }
        GroupMemoryBarrierWithGroupSync();
        for (uint d = 0; d < DEPTH; d++) {
            let a = tileA[d][thread.y];
            let b = tileB[d][thread.x];
            [ForceUnroll] for (uint i = 0; i < 4; i++) sums[i] += a[i] * b;
        }
        GroupMemoryBarrierWithGroupSync();
    }
    [ForceUnroll] for (uint i = 0; i < 4; i++) {
        [ForceUnroll] for (uint j = 0; j < 4; j++) {
            if (row + i < args.m && column + j < args.n) args.c[(row + i) * args.n + column + j] = sums[i][j];
        }
    }
}
