// The ray-tracing pipelines of the conformance suite. Ray (x, y) starts at (x + 0.25, y + 0.25, 10) and runs along -z.
import halcyte;

struct Args { RaytracingAccelerationStructure.Handle scene; SpanMut<uint4> hits; uint offset; uint stride; uint miss; }
typealias Corners = BuiltInTriangleIntersectionAttributes;

[shader("raygeneration")]
void generate(uniform Args args) {
    let id = DispatchRaysIndex();
    let ray = RayDesc(float3(float2(id.xy) + 0.25, 10), 0, float3(0, 0, -1), 100);
    var hit = uint4(0);
    TraceRay(args.scene, RAY_FLAG_NONE, 0xff, args.offset, args.stride, args.miss, ray, hit);
    args.hits[id.y * DispatchRaysDimensions().x + id.x] = hit;
}

// Each of these writes its own number first.
[shader("miss")] void firstMiss(inout uint4 hit) { hit.x = 1; }
[shader("miss")] void secondMiss(inout uint4 hit, uniform Args args) { hit.xy = uint2(2, args.hits.len); }

uint quarters(float value) { return uint(round(4 * value)); }
uint4 describe(uint shader) { return uint4(shader, InstanceID(), GeometryIndex(), quarters(RayTCurrent())); }

[shader("closesthit")] void firstHit(inout uint4 hit, Corners corners) { hit = describe(3); }
[shader("closesthit")] void secondHit(inout uint4 hit, Corners corners) { hit = describe(4); }

// Goes on from the hit with the first record, and gives what that finds.
[shader("closesthit")]
void pierce(inout uint4 hit, Corners corners, uniform Args args) {
    let ray = RayDesc(WorldRayOrigin() + RayTCurrent() * WorldRayDirection(), 0.125, WorldRayDirection(), 100);
    TraceRay(args.scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, hit);
    hit.x += 50;
}

struct Layer { uint box; float depth; }

// A box holds three layers, of the kinds 1 to 3, at the heights 3 to 1.
[shader("intersection")]
void layers() {
    for (uint kind = 3; kind > 0; kind--) ReportHit(6 + kind, kind, Layer(PrimitiveIndex(), 0.25 * kind));
}

[shader("anyhit")] void skipTop(inout uint4 hit, Layer layer) { if (layer.depth < 0.3) IgnoreHit(); }

[shader("closesthit")]
void layerHit(inout uint4 hit, Layer layer) { hit = uint4(HitKind(), layer.box, quarters(layer.depth), quarters(RayTCurrent())); }
