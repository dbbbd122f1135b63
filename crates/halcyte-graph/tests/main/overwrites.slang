import halcyte;

struct Args { RWTexture2D<uint4>.Handle texels; SpanMut<uint> words; SpanMut<uint> spare; uint2 size; uint split; }

#define KERNEL(name) [shader("compute"), numthreads(8, 8, 1)] void name(uint3 id: SV_DispatchThreadID, uniform Args args)

uint value(uint3 id) { return 1 + id.x + 100 * id.y; }

// Each of these overwrites `texels`.

KERNEL(plain) { args.texels[id.xy] = value(id); }

KERNEL(guardedByItsSize) {
    RWTexture2D<uint4> texels = args.texels;
    uint2 size;
    texels.GetDimensions(size.x, size.y);
    if (any(id.xy >= size)) return;
    uint sum = 0;
    for (uint i = 0; i < value(id); i++) sum += 1;
    texels[int2(id.xy)] = sum;
}

void store(Args args, uint3 id) {
    if (int(id.x) >= int(args.size.x) || id.y >= args.size.y) return;
    if (id.x < args.split) {
        args.texels[id.xy] = value(id);
        return;
    }
    args.spare[0] = 1;
    args.texels[id.xy] = value(id);
}

KERNEL(guardedByArguments) { store(args, id); }

// And this, `words`.
KERNEL(words) {
    if (id.x < args.words.len) args.words[id.x] = 1 + id.x;
}

// None of these overwrites either.

KERNEL(onOnePath) {
    if (id.x % 2 == 0) { args.texels[id.xy] = 1; args.words[id.x] = 1; }
}

KERNEL(inALoop) {
    for (uint i = 0; i < args.split; i++) { args.texels[id.xy] = i; args.words[id.x] = i; }
}

KERNEL(elsewhere) { args.texels[id.yx] = 1; args.words[id.y] = 1; args.words[id.x + 1] = 1; args.words.slice(1)[id.x] = 1; }

KERNEL(afterReading) { args.texels[id.xy] = args.texels[id.xy] + 1; args.words[id.x] += 1; }

KERNEL(whileSpareThreadsRead) {
    if (id.x >= args.size.x) { args.spare[0] = args.texels[uint2(0)].x + args.words.atomicAdd(0, 0); return; }
    args.texels[id.xy] = 1;
    args.words[id.x] = 1;
}

KERNEL(whileReadingByChoice) {
    args.spare[1] = (args.split == 0 ? args.words : args.spare)[0];
    args.words[id.x] = 1;
}

KERNEL(guardedByTheWrongSide) {
    RWTexture2D<uint4> texels = args.texels;
    uint2 size;
    texels.GetDimensions(size.x, size.y);
    if (id.x < size.y) { texels[id.xy] = 1; args.words[id.x] = 1; }
}

KERNEL(afterItsPlaceHasChanged) {
    var place = id.xy;
    if (args.split == 0) place.x = 0;
    args.texels[place] = 1;
    var index = id.x;
    for (uint i = 0; i < args.split; i++) index++;
    args.words[index] = 1;
}

KERNEL(inPart) { args.words.cast<uint2>()[id.x].x = 1; }
