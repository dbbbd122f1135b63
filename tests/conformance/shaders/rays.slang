// The rays that look at the conformance suite's acceleration structures, as queries and in a pipeline.
import halcyte;

struct Args { RaytracingAccelerationStructure.Handle scene; SpanMut<uint4> hits; uint mask; }

RayDesc ray(uint column) { return RayDesc(float3(column + 0.25, 0.25, 10), 0, float3(0, 0, -1), 100); }

// The distance in quarters, the instance's id, the list and the triangle in it, and the side. A miss is all zero.
uint4 describe(float distance, uint id, uint list, uint triangle, bool front) {
    return uint4(uint(round(4 * distance)), id, 100 * list + triangle, front ? 1 : 2);
}

[shader("compute"), numthreads(8, 1, 1)]
void cast(uint3 id: SV_DispatchThreadID, uniform Args args) {
    RayQuery<RAY_FLAG_NONE> query;
    query.TraceRayInline(args.scene, RAY_FLAG_NONE, args.mask, ray(id.x));
    while (query.Proceed()) {}
    var hit = uint4(0);
    if (query.CommittedStatus() == COMMITTED_TRIANGLE_HIT) {
        hit = describe(query.CommittedRayT(), query.CommittedInstanceID(), query.CommittedGeometryIndex(),
                       query.CommittedPrimitiveIndex(), query.CommittedTriangleFrontFace());
    }
    args.hits[id.x] = hit;
}

[shader("raygeneration")]
void generate(uniform Args args) {
    var hit = uint4(7);
    TraceRay(args.scene, RAY_FLAG_NONE, args.mask, 0, 0, 0, ray(DispatchRaysIndex().x), hit);
    args.hits[DispatchRaysIndex().x] = hit;
}

[shader("miss")] void miss(inout uint4 hit) { hit = 0; }

[shader("anyhit")] void ignore(inout uint4 hit, BuiltInTriangleIntersectionAttributes corners) { IgnoreHit(); }

[shader("closesthit")]
void closest(inout uint4 hit, BuiltInTriangleIntersectionAttributes corners) {
    let front = HitKind() == HIT_KIND_TRIANGLE_FRONT_FACE;
    hit = describe(RayTCurrent(), InstanceID(), GeometryIndex(), PrimitiveIndex(), front);
}
