import halcyte;
#include "model.slang"

struct Stage { float3 sky; float3 sun; float3 toSun; float floorColor; }

struct Args {
    float4x4 fromClip;
    RaytracingAccelerationStructure.Handle scene;
    Surfaces surfaces;
    Span<uint3> triangles;
    // The sum of each pixel's samples, and their number.
    SpanMut<float4> sums;
    Stage stage;
    float3 eye;
    // How far a ray starts from the surface that it leaves.
    float gap;
    uint size;
}

static const float PI = 3.14159265;
static const uint FLOOR = 1;

// From 0 to 1, by a permuted congruential generator.
float random(inout uint state) {
    state = state * 747796405 + 2891336453;
    let word = (state >> ((state >> 28) + 4) ^ state) * 277803737;
    return (((word >> 22) ^ word) >> 8) / 16777216.0;
}

// A direction around `normal`, with the density of its cosine.
float3 scatter(float3 normal, inout uint state) {
    let z = 2 * random(state) - 1;
    let angle = 2 * PI * random(state);
    return normalize(normal + 0.9999 * float3(sqrt(1 - z * z) * float2(cos(angle), sin(angle)), z));
}

bool seesSun(Args args, float3 from) {
    RayQuery<RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH> query;
    query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, RayDesc(from, 0, args.stage.toSun, 1e30));
    query.Proceed();
    return query.CommittedStatus() == COMMITTED_NOTHING;
}

struct Hit { float3 position; float3 normal; float3 color; float metallic; }

bool findHit(Args args, float3 from, float3 direction, out Hit hit) {
    hit = { float3(0), float3(0, 1, 0), float3(args.stage.floorColor), 0 };
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, RayDesc(from, 0, direction, 1e30));
    query.Proceed();
    if (query.CommittedStatus() == COMMITTED_NOTHING) return false;
    var facing = hit.normal;
    if (query.CommittedInstanceID() != FLOOR) {
        let corners = args.triangles[query.CommittedPrimitiveIndex()];
        let a = args.surfaces.vertices[corners.x];
        let b = args.surfaces.vertices[corners.y];
        let c = args.surfaces.vertices[corners.z];
        let w = query.CommittedTriangleBarycentrics();
        facing = normalize(cross(b.position - a.position, c.position - a.position));
        hit.normal = normalize(a.normal + w.x * (b.normal - a.normal) + w.y * (c.normal - a.normal));
        hit.color = args.surfaces.color(a.material, a.uv + w.x * (b.uv - a.uv) + w.y * (c.uv - a.uv));
        hit.metallic = args.surfaces.materials[a.material].metallic;
    }
    if (dot(facing, direction) > 0) facing = -facing;
    if (dot(hit.normal, facing) < 0) hit.normal = -hit.normal;
    hit.position = from + query.CommittedRayT() * direction + args.gap * facing;
    return true;
}

// Adds one path to each pixel. A surface is matte, or a mirror where it is metal.
[shader("compute"), numthreads(8, 8, 1)]
void sample(uint3 id: SV_DispatchThreadID, uniform Args args) {
    if (any(id.xy >= args.size)) return;
    let pixel = id.y * args.size + id.x;
    let sum = args.sums[pixel];
    uint state = pixel * 2654435761 ^ uint(sum.w) * 2246822519;
    let at = (float2(id.xy) + float2(random(state), random(state))) / args.size;
    let target = mul(args.fromClip, float4(2 * at.x - 1, 1 - 2 * at.y, 0.5, 1));

    var from = args.eye;
    var direction = normalize(target.xyz / target.w - from);
    var carried = float3(1);
    var light = float3(0);
    for (uint bounce = 0; bounce < 6; bounce++) {
        Hit hit;
        if (!findHit(args, from, direction, hit)) {
            light += carried * args.stage.sky;
            break;
        }
        from = hit.position;
        carried *= hit.color;
        if (random(state) < hit.metallic) {
            direction = reflect(direction, hit.normal);
            continue;
        }
        let cosine = dot(hit.normal, args.stage.toSun);
        if (cosine > 0 && seesSun(args, from)) light += carried * args.stage.sun * cosine / PI;
        direction = scatter(hit.normal, state);
    }
    args.sums[pixel] = sum + float4(light, 1);
}
