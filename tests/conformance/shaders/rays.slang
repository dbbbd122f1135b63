// The ray queries of the conformance suite. Ray `i` starts at (i + 0.25, 0.25, 10) and runs along -z.
import halcyte;

struct Args { RaytracingAccelerationStructure.Handle scene; SpanMut<uint4> hits; uint mask; }

// The distance in quarters, the instance's id, the list and the triangle in it, and the side. A miss is all zero.
[shader("compute"), numthreads(8, 1, 1)]
void cast(uint3 id: SV_DispatchThreadID, uniform Args args) {
    RayQuery<RAY_FLAG_NONE> query;
    let ray = RayDesc(float3(id.x + 0.25, 0.25, 10), 0, float3(0, 0, -1), 100);
    query.TraceRayInline(args.scene, RAY_FLAG_NONE, args.mask, ray);
    while (query.Proceed()) {}
    var hit = uint4(0);
    if (query.CommittedStatus() == COMMITTED_TRIANGLE_HIT) {
        let triangle = 100 * query.CommittedGeometryIndex() + query.CommittedPrimitiveIndex();
        let side = query.CommittedTriangleFrontFace() ? 1 : 2;
        hit = uint4(uint(round(4 * query.CommittedRayT())), query.CommittedInstanceID(), triangle, side);
    }
    args.hits[id.x] = hit;
}
