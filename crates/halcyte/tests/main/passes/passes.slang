import halcyte;

// The point that each instance draws: pixel `x` of a row of 64, in a layer or a viewport.
struct Mark { uint x; uint target; }

float4 pixel(uint x) { return float4((x + 0.5) / 32 - 1, 0, 0.5, 1); }

struct Value { float4 position: SV_Position; nointerpolation uint value: VALUE; }
struct InLayer { float4 position: SV_Position; nointerpolation uint value: VALUE; uint layer: SV_RenderTargetArrayIndex; }
struct InViewport { float4 position: SV_Position; nointerpolation uint value: VALUE; uint index: SV_ViewportArrayIndex; }

// Its value tells its instance, which is added to its layer.
[shader("vertex")]
InLayer toLayer(uint instance: SV_InstanceID, uniform Mark mark) {
    return { pixel(mark.x), instance + 1, mark.target + instance };
}

[shader("vertex")]
InViewport toViewport(uniform Mark mark) { return { pixel(mark.x), mark.target + 1, mark.target }; }

[shader("vertex")]
Value inView(uint view: SV_ViewID, uniform Mark mark) { return { pixel(mark.x), mark.target + view }; }

[shader("vertex")]
Value plain(uniform Mark mark) { return { pixel(mark.x), mark.target }; }

[shader("fragment")]
uint value(Value input): SV_Target { return input.value; }

[shader("fragment")]
uint layer(InLayer input): SV_Target { return input.layer; }

[shader("vertex")]
float4 cover(uint id: SV_VertexID): SV_Position { return float4(id == 2 ? 3 : -1, id == 1 ? -3 : 1, 0.5, 1); }

struct Cells { SpanMut<uint> cells; }

[shader("fragment")]
void number(float4 at: SV_Position, uniform Cells args) { args.cells[uint(at.y) * 4 + uint(at.x)] = uint(at.x + 10 * floor(at.y)); }

struct Depths { Texture2D<float4>.Handle depths; }

[shader("fragment")]
float readDepth(float4 at: SV_Position, uniform Depths args): SV_Target { return args.depths.Load(int3(int2(at.xy), 0)).r; }

[shader("fragment")]
float depthOfSample(uint index: SV_SampleIndex): SV_Depth { return float4(0.5, 0.25, 0.75, 0.625)[index]; }
