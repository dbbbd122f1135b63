// Shaders that need 64-bit atomics, which not every target can compile.
import halcyte;

struct Nearest { RWTexture2D<uint64_t>.Handle texels; SpanMut<uint> results; }

// As in a visibility buffer, the high word is a depth and the low word says whose it is.
[shader("compute"), numthreads(64, 1, 1)]
void wideAtomics(uint id: SV_DispatchThreadID, uniform Nearest args) {
    args.texels.atomicMax(uint2(0, 0), uint64_t(id * 37 % 256) << 32 | id);
    args.texels.atomicAdd(uint2(1, 0), 0xffffffff);
    if (id == 0) args.texels[uint2(3, 0)] = args.texels[uint2(2, 0)] + 1;
    args.results.atomicOr(0, uint(args.texels.atomicAdd(uint2(4, id), 1)));
}
