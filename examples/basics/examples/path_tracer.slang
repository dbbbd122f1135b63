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
    state = state * 747796405 + 2891336453u;
    let word = (state >> ((state >> 28) + 4) ^ state) * 277803737;
    return (((word >> 22) ^ word) >> 8) / 16777216.0;
}

// A direction around `normal`, with the density of its cosine.
float3 scatter(float3 normal, inout uint state) {
    let z = 2 * random(state) - 1;
    let angle = 2 * PI * random(state);
    return normalize(normal + 0.9999 * float3(sqrt(1 - z * z) * float2(cos(angle), sin(angle)), z));
}

struct Hit { float3 position; float3 normal; float3 color; float metallic; }

// Turns a hit's normal against the ray, and moves it off the surface whose true normal is `facing`.
Hit facingRay(Args args, Hit hit, float3 facing, float3 direction) {
    if (dot(facing, direction) > 0) facing = -facing;
    let normal = dot(hit.normal, facing) < 0 ? -hit.normal : hit.normal;
    return { hit.position + args.gap * facing, normal, hit.color, hit.metallic };
}

Hit onFloor(Args args, float3 position, float3 direction) {
    let up = float3(0, 1, 0);
    return facingRay(args, Hit(position, up, float3(args.stage.floorColor), 0), up, direction);
}

// `w` are the barycentric coordinates in the triangle.
Hit onModel(Args args, float3 position, float3 direction, uint triangle, float2 w) {
    let corners = args.triangles[triangle];
    let a = args.surfaces.vertices[corners.x];
    let b = args.surfaces.vertices[corners.y];
    let c = args.surfaces.vertices[corners.z];
    let normal = normalize(a.normal + w.x * (b.normal - a.normal) + w.y * (c.normal - a.normal));
    let color = args.surfaces.color(a.material, a.uv + w.x * (b.uv - a.uv) + w.y * (c.uv - a.uv));
    let hit = Hit(position, normal, color, args.surfaces.materials[a.material].metallic);
    return facingRay(args, hit, normalize(cross(b.position - a.position, c.position - a.position)), direction);
}

struct Nearest { bool exists; Hit hit; }

// A way to trace rays.
interface IRays {
    static Nearest nearest(Args args, RayDesc ray);
    static bool isClear(Args args, RayDesc ray);
}

// Adds one path to a pixel. A surface is matte, or a mirror where it is metal.
void addPath<Rays : IRays>(Args args, uint2 id) {
    let pixel = id.y * args.size + id.x;
    let sum = args.sums[pixel];
    uint state = pixel * 2654435761u ^ uint(sum.w) * 2246822519u;
    let at = (float2(id) + float2(random(state), random(state))) / args.size;
    let target = mul(args.fromClip, float4(2 * at.x - 1, 1 - 2 * at.y, 0.5, 1));

    var from = args.eye;
    var direction = normalize(target.xyz / target.w - from);
    var carried = float3(1);
    var light = float3(0);
    for (uint bounce = 0; bounce < 6; bounce++) {
        let nearest = Rays.nearest(args, RayDesc(from, 0, direction, 1e30));
        if (!nearest.exists) {
            light += carried * args.stage.sky;
            break;
        }
        let hit = nearest.hit;
        from = hit.position;
        carried *= hit.color;
        if (random(state) < hit.metallic) {
            direction = reflect(direction, hit.normal);
            continue;
        }
        let cosine = dot(hit.normal, args.stage.toSun);
        if (cosine > 0 && Rays.isClear(args, RayDesc(from, 0, args.stage.toSun, 1e30))) {
            light += carried * args.stage.sun * cosine / PI;
        }
        direction = scatter(hit.normal, state);
    }
    args.sums[pixel] = sum + float4(light, 1);
}

struct Queries : IRays {
    static Nearest nearest(Args args, RayDesc ray) {
        RayQuery<RAY_FLAG_NONE> query;
        query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, ray);
        query.Proceed();
        if (query.CommittedStatus() == COMMITTED_NOTHING) return {};
        let position = ray.Origin + query.CommittedRayT() * ray.Direction;
        if (query.CommittedInstanceID() == FLOOR) return { true, onFloor(args, position, ray.Direction) };
        let triangle = query.CommittedPrimitiveIndex();
        return { true, onModel(args, position, ray.Direction, triangle, query.CommittedTriangleBarycentrics()) };
    }

    static bool isClear(Args args, RayDesc ray) {
        RayQuery<RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH> query;
        query.TraceRayInline(args.scene, RAY_FLAG_NONE, 0xff, ray);
        query.Proceed();
        return query.CommittedStatus() == COMMITTED_NOTHING;
    }
}

[shader("compute"), numthreads(8, 8, 1)]
void sample(uint3 id: SV_DispatchThreadID, uniform Args args) {
    if (all(id.xy < args.size)) addPath<Queries>(args, id.xy);
}

// A path's rays have the ray type and the miss shader 0, and shadow rays 1.
struct Traces : IRays {
    static Nearest nearest(Args args, RayDesc ray) {
        Nearest nearest = {};
        TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, nearest);
        return nearest;
    }

    static bool isClear(Args args, RayDesc ray) {
        uint isClear = 0;
        TraceRay(args.scene, RAY_FLAG_ACCEPT_FIRST_HIT_AND_END_SEARCH, 0xff, 1, 0, 1, ray, isClear);
        return isClear != 0;
    }
}

[shader("raygeneration")]
void generate(uniform Args args) { addPath<Traces>(args, DispatchRaysIndex().xy); }

[shader("miss")] void missAll(inout Nearest nearest) { nearest.exists = false; }
[shader("miss")] void reachSun(inout uint isClear) { isClear = 1; }

float3 hitPosition() { return WorldRayOrigin() + RayTCurrent() * WorldRayDirection(); }

[shader("closesthit")]
void hitModel(inout Nearest nearest, BuiltInTriangleIntersectionAttributes at, uniform Args args) {
    nearest = { true, onModel(args, hitPosition(), WorldRayDirection(), PrimitiveIndex(), at.barycentrics) };
}

[shader("closesthit")]
void hitFloor(inout Nearest nearest, BuiltInTriangleIntersectionAttributes at, uniform Args args) {
    nearest = { true, onFloor(args, hitPosition(), WorldRayDirection()) };
}
