import halcyte;

struct Ray { float3 origin; float near; float3 direction; float far; uint flags; uint type; uint miss; }
struct Args { RaytracingAccelerationStructure.Handle scene; Span<Ray> rays; SpanMut<uint> found; }
struct Found { uint value; }
typealias Corners = BuiltInTriangleIntersectionAttributes;

RayDesc describe(Ray ray) { return RayDesc(ray.origin, ray.near, ray.direction, ray.far); }

// All that a ray names is known only as it runs. A ray that runs no shader finds 0.
[shader("raygeneration")]
void generate(uniform Args args) {
    let ray = args.rays[DispatchRaysIndex().x];
    Found found;
    TraceRay(args.scene, ray.flags, 0xff, ray.type, 99, ray.miss, describe(ray), found);
    args.found[DispatchRaysIndex().x] = found.value;
}

[shader("raygeneration")]
void fixed(uniform Args args) {
    Found found = {};
    TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, describe(args.rays[DispatchRaysIndex().x]), found);
    args.found[DispatchRaysIndex().x] = found.value;
}

[SpecializationConstant] const uint SKY = 1;

[shader("miss")] void sky(inout Found found) { found.value += SKY; }
[shader("miss")] void space(inout Found found, uniform Args args) { found.value += 1000 * args.rays.len; }
[shader("miss")] void wideMiss(inout float4 wide) { wide = 1; }

[shader("closesthit")] void red(inout Found found, Corners corners) { found.value += 10; }
[shader("closesthit")] void green(inout Found found, Corners corners) { found.value += 20; }
[shader("closesthit")] void wideHit(inout float4 wide, Corners corners) { wide = corners.barycentrics.x; }

// Counts the triangles on its way, and lets it through.
[shader("anyhit")] void veil(inout Found found, Corners corners) { found.value += 100; IgnoreHit(); }

struct Ball { uint number; }

[shader("intersection")]
void ball() {
    // The first is no number, and the second's kind has too many bits.
    ReportHit(asfloat(0x7fc00000 | PrimitiveIndex()), 0, Ball(9));
    ReportHit(9.5, 0x105 + PrimitiveIndex(), Ball(PrimitiveIndex()));
}

[shader("closesthit")] void blue(inout Found found, Ball ball) { found.value += 30 + ball.number + 100 * HitKind(); }

struct Large { float4x4 matrix; }
[shader("intersection")] void large() { ReportHit(1, 0, Large(float4x4(RayTMin()))); }

// Reflects its ray, and adds a digit on the way back.
[shader("closesthit")]
void mirror(inout Found found, Corners corners, uniform Args args) {
    let ray = RayDesc(WorldRayOrigin() + RayTCurrent() * WorldRayDirection(), 0.1, -WorldRayDirection(), 100);
    TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, found);
    found.value = 10 * found.value + 7;
}

// Its shadow ray has the same type and another payload, and runs no hit shader.
[shader("closesthit")]
void lit(inout Found found, Corners corners, uniform Args args) {
    float4 light = 0;
    let ray = RayDesc(WorldRayOrigin() + RayTCurrent() * WorldRayDirection(), 0.1, float3(0, 0, 1), 100);
    TraceRay(args.scene, RAY_FLAG_SKIP_CLOSEST_HIT_SHADER, 0xff, 0, 0, 1, ray, light);
    found.value = 40 + uint(light.w);
}

// Takes the last box on its ray, after offering hits before the ray's start and beyond its end.
[shader("compute"), numthreads(1, 1, 1)]
void query(uint3 id: SV_DispatchThreadID, uniform Args args) {
    let ray = args.rays[id.x];
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(args.scene, ray.flags, 0xff, describe(ray));
    while (query.Proceed()) {
        query.CommitProceduralPrimitiveHit(-1);
        query.CommitProceduralPrimitiveHit(ray.far + 1);
        if (query.CandidatePrimitiveIndex() != 3) query.CommitProceduralPrimitiveHit(9.5);
    }
    let isHit = query.CommittedStatus() == COMMITTED_PROCEDURAL_PRIMITIVE_HIT;
    args.found[id.x] = isHit ? 100 * query.CommittedGeometryIndex() + 10 * query.CommittedPrimitiveIndex() + uint(query.CommittedRayT()) : 0;
}
