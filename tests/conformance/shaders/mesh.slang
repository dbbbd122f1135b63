// The task and mesh shaders of the conformance suite. Mesh workgroup (x, y) covers that pixel of a target of 8 by 8.
import halcyte;

struct Args { float4 color; uint2 shift; }
struct Varyings { float4 position: SV_Position; }
struct Payload { uint2 corner; }

// A counter-clockwise triangle around the middle of a pixel.
Varyings corner(uint2 pixel, uint index) {
    let at = float2(pixel) + float2(index == 2 ? 1.4 : 0, index == 1 ? 1.4 : 0);
    return { float4(at.x / 4 - 1, 1 - at.y / 4, 0.5, 1) };
}

[shader("mesh"), numthreads(3, 1, 1), outputtopology("triangle")]
void pixels(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, uniform Args args,
            out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
    SetMeshOutputCounts(3, 1);
    vertices[thread] = corner(group.xy + args.shift, thread);
    if (thread == 0) triangles[0] = uint3(0, 1, 2);
}

groupshared Payload launched;

// Task workgroup x draws the first x pixels of row x.
[shader("amplification"), numthreads(1, 1, 1)]
void staircase(uint3 group: SV_GroupID, uniform Args args) {
    launched.corner = uint2(0, group.x) + args.shift;
    DispatchMesh(group.x, 1, 1, launched);
}

[shader("mesh"), numthreads(3, 1, 1), outputtopology("triangle")]
void row(uint3 group: SV_GroupID, uint thread: SV_GroupIndex, in payload Payload given,
         out vertices Varyings vertices[3], out indices uint3 triangles[1]) {
    SetMeshOutputCounts(3, 1);
    vertices[thread] = corner(group.xy + given.corner, thread);
    if (thread == 0) triangles[0] = uint3(0, 1, 2);
}

[shader("fragment")]
float4 paint(uniform Args args): SV_Target {
    return args.color;
}
