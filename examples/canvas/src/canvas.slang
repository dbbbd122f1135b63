// Every shape is a box with round corners, drawn as one instance of a quad.
import halcyte;

struct Shape { float2 center; float2 axis; float2 extent; float radius; float unused; float4 color; }
struct Args { Span<Shape> shapes; float2 size; }

struct Varyings {
    float4 position: SV_Position;
    float2 local: LOCAL;
    nointerpolation uint shape: SHAPE;
}

[shader("vertex")]
Varyings vertexMain(uint vertex: SV_VertexID, uint instance: SV_InstanceID, uniform Args args) {
    let shape = args.shapes[instance];
    // One pixel more on each side leaves room for the smooth edge.
    let local = (float2(vertex & 1, vertex >> 1) * 2 - 1) * (shape.extent + 1);
    let pixel = shape.center + local.x * shape.axis + local.y * float2(-shape.axis.y, shape.axis.x);
    return { float4((pixel / args.size * 2 - 1) * float2(1, -1), 0, 1), local, instance };
}

[shader("fragment")]
float4 fragmentMain(Varyings input, uniform Args args): SV_Target {
    let shape = args.shapes[input.shape];
    let corner = abs(input.local) - shape.extent + shape.radius;
    let outside = length(max(corner, 0)) + min(max(corner.x, corner.y), 0) - shape.radius;
    return float4(shape.color.rgb, shape.color.a * saturate(0.5 - outside));
}
