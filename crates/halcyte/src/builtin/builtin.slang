// The shaders that the safe API itself runs. They ship compiled, so that they need no compiler. After a change:
//     cargo xtask cross exec cargo run -p halcyte-cli -- compile builtin.slang -o builtin.hcb --target spirv,dxil,msl
import halcyte;

// What was clamped, in the order of `KINDS` in device/clamps.rs. A dispatch, a mesh draw and a trace have x, y, z and all.
enum Clamp : uint { Dispatch = 0, MeshDraw = 4, DrawCount = 8, Indices, Ids, Vertices, VertexIndex, Trace, Kinds = 17 }

// Where clamps are counted for the host. `words` is empty if the program allows them.
struct Report {
    SpanMut<uint> words;
    uint stamp;
    uint3 unused;

    void add(uint kind, uint value, uint limit) {
        let kinds = uint(Clamp.Kinds);
        words.atomicAdd(kind, 1);
        words.atomicStore(kinds + kind, value);
        words.atomicStore(2 * kinds + kind, limit);
        words.atomicStore(3 * kinds, stamp);
    }
}

uint saturatingMul(uint a, uint b) { return a > 0xffffffff / max(b, 1) ? 0xffffffff : a * b; }
uint saturatingAdd(uint a, uint b) { return a + min(b, ~a); }

struct GroupLimits { uint3 alongAxis; uint inAll; }

void clampCounts(Report report, Clamp command, uint3 wanted, SpanMut<uint> target, GroupLimits limits) {
    uint room = limits.inAll, kind = 4;
    uint value = saturatingMul(saturatingMul(wanted.x, wanted.y), wanted.z), limit = room;
    for (uint axis = 0; axis < 3; axis++) {
        let count = min(wanted[axis], min(limits.alongAxis[axis], room));
        target[axis] = count;
        room /= max(count, 1);
        if (count < wanted[axis]) kind = min(kind, count == limits.alongAxis[axis] ? axis : 3);
    }
    // With no workgroups along some axis, there is no work to lose.
    if (kind == 4 || value == 0) return;
    if (kind < 3) {
        value = wanted[kind];
        limit = limits.alongAxis[kind];
    }
    report.add(uint(command) + kind, value, limit);
}

// How many of `draws` to make. The first thread writes that to the start of `target`.
uint clampCount(Report report, Span<uint> count, uint draws, SpanMut<uint> target, uint thread) {
    let wanted = count.len > 0 ? count[0] : draws;
    if (thread == 0) {
        target[0] = min(wanted, draws);
        if (wanted > draws) report.add(uint(Clamp.DrawCount), wanted, draws);
    }
    return min(wanted, draws);
}

struct ClampGroups { Report report; Span<uint> source; SpanMut<uint> target; GroupLimits limits; uint command; }

[shader("compute"), numthreads(1, 1, 1)]
void clampGroups(uniform ClampGroups args) {
    let wanted = uint3(args.source[0], args.source[1], args.source[2]);
    clampCounts(args.report, Clamp(args.command), wanted, args.target, args.limits);
}

// `count` and `target` are as in `ClampDraws`.
struct ClampMeshDraws { Report report; Span<uint> source; Span<uint> count; SpanMut<uint> target; GroupLimits limits; }

// At most 1,024 groups run.
[shader("compute"), numthreads(64, 1, 1)]
void clampMeshDraws(uint3 id: SV_DispatchThreadID, uniform ClampMeshDraws args) {
    let draws = args.source.len / 3;
    let count = clampCount(args.report, args.count, draws, args.target, id.x);
    for (uint draw = id.x; draw < draws; draw += 1024 * 64) {
        let record = args.source.slice(3 * draw, draw < count ? 3 : 0);
        let wanted = uint3(record[0], record[1], record[2]);
        clampCounts(args.report, Clamp.MeshDraw, wanted, args.target.slice(4 + 3 * draw, 3), args.limits);
    }
}

// `target` is the count, three unused words, and the records. `count` is empty if all are to be drawn.
struct ClampDraws {
    Report report;
    Span<uint> source;
    Span<uint> count;
    SpanMut<uint> target;
    uint draws;
    uint indexed;
    uint withIds;
    uint indexCount;
    uint firstIndex;
    uint maxVertices;
}

[shader("compute"), numthreads(64, 1, 1)]
void clampDraws(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform ClampDraws args) {
    // Rows of 1,024 groups, since one axis is too short for the most draws.
    let draw = (group.y * 1024 + group.x) * 64 + thread;
    let count = clampCount(args.report, args.count, args.draws, args.target, draw);
    if (draw >= args.draws) return;

    let words = 4 + args.indexed;
    let record = args.source.slice(draw * words, words);
    let firstInstance = record[words - 1];
    uint first = record[2];
    let last = args.indexed != 0 ? args.indexCount : 0xffffffff;
    first = min(first, last);
    // A backend with no counted draws makes them all, so those past the count must be empty.
    let vertices = draw < count ? min(record[0], min(last - first, args.maxVertices)) : 0;
    let instances = vertices > 0 ? min(record[1], min(~firstInstance, args.maxVertices / vertices)) : 0;
    if (draw < count && record[0] > 0 && record[1] > 0 && (vertices < record[0] || instances < record[1])) {
        uint3 clamped = uint3(uint(Clamp.Vertices), saturatingMul(record[0], record[1]), args.maxVertices);
        if (record[1] > ~firstInstance) clamped = uint3(uint(Clamp.Ids), record[1], ~firstInstance);
        if (record[0] > last - first) {
            clamped = args.indexed != 0 ? uint3(uint(Clamp.Indices), saturatingAdd(record[2], record[0]), last)
                                        : uint3(uint(Clamp.Ids), record[0], last - first);
        }
        args.report.add(clamped.x, clamped.y, clamped.z);
    }

    uint at = 4 + draw * (args.withIds != 0 ? 8 : words);
    if (args.withIds != 0) {
        args.target[at] = args.indexed != 0 ? record[3] : first;
        args.target[at + 1] = firstInstance;
        args.target[at + 2] = draw;
        at += 3;
    }
    args.target[at] = vertices;
    args.target[at + 1] = instances;
    args.target[at + 2] = first + args.firstIndex;
    if (args.indexed != 0) args.target[at + 3] = record[3];
    args.target[at + words - 1] = firstInstance;
}

// `stride` and `position` count words. `indexSize`, which is 0 without indices, and `firstIndex` count bytes.
struct GatherTriangles {
    Report report;
    Span<uint> vertices;
    Span<uint> indices;
    SpanMut<uint> corners;
    uint triangles;
    uint vertexCount;
    uint stride;
    uint position;
    uint indexSize;
    uint firstIndex;
}

// Writes each triangle's three positions, or zeros if any is missing or not finite. At most 16,384 groups run.
[shader("compute"), numthreads(64, 1, 1)]
void gatherTriangles(uint3 id: SV_DispatchThreadID, uniform GatherTriangles args) {
    for (uint number = id.x; number < args.corners.len / 9; number += 16384 * 64) {
        uint words[9] = {};
        bool sound = number < args.triangles;
        for (uint corner = 0; corner < 3 && sound; corner++) {
            uint vertex = 3 * number + corner;
            if (args.indexSize != 0) {
                let at = args.firstIndex + vertex * args.indexSize;
                vertex = args.indices[at / 4] >> (at % 4 * 8) & (args.indexSize == 2 ? 0xffff : 0xffffffff);
            }
            sound = vertex < args.vertexCount;
            if (!sound) args.report.add(uint(Clamp.VertexIndex), saturatingAdd(vertex, 1), args.vertexCount);
            for (uint axis = 0; axis < 3 && sound; axis++) {
                let word = args.vertices[vertex * args.stride + args.position + axis];
                words[3 * corner + axis] = word;
                sound = (word & 0x7f800000) != 0x7f800000;
            }
        }
        for (uint i = 0; i < 9; i++) args.corners[9 * number + i] = sound ? words[i] : 0;
    }
}

// `stride` and `position` count words.
struct GatherBoxes { Span<float> elements; SpanMut<float> corners; uint stride; uint position; }

// Writes each box's two corners, or zeros if it is missing, not finite or inside out. At most 16,384 groups run.
[shader("compute"), numthreads(64, 1, 1)]
void gatherBoxes(uint3 id: SV_DispatchThreadID, uniform GatherBoxes args) {
    for (uint number = id.x; number < args.corners.len / 6; number += 16384 * 64) {
        float corners[6];
        bool sound = true;
        for (uint i = 0; i < 6; i++) {
            corners[i] = args.elements[number * args.stride + args.position + i];
            sound = sound && (asuint(corners[i]) & 0x7f800000) != 0x7f800000;
        }
        for (uint axis = 0; axis < 3; axis++) sound = sound && corners[axis] <= corners[axis + 3];
        for (uint i = 0; i < 6; i++) args.corners[6 * number + i] = sound ? corners[i] : 0;
    }
}

struct Blit { Texture2D<float4>.Handle source; SamplerState.Handle sampler; }
struct Corner { float4 position: SV_Position; float2 uv: TEXCOORD0; }

[shader("vertex")]
Corner blitVertex(uint id: SV_VertexID) {
    let uv = float2((id << 1) & 2, id & 2);
    return { float4(uv.x * 2 - 1, 1 - uv.y * 2, 0, 1), uv };
}

[shader("fragment")]
float4 blitFragment(Corner corner, uniform Blit args): SV_Target {
    return args.source.SampleLevel(args.sampler, corner.uv, 0);
}
