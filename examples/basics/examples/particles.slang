import halcyte;

struct Particle { float2 position; float2 velocity; }

struct StepArgs { SpanMut<Particle> particles; float seconds; }

// Each particle falls toward the origin, with a force that is softened close to it.
[shader("compute"), numthreads(64, 1, 1)]
void simulate(uint3 id: SV_DispatchThreadID, uniform StepArgs args) {
    var particle = args.particles[id.x];
    particle.velocity -= args.seconds * particle.position / (dot(particle.position, particle.position) + 0.01);
    particle.position += args.seconds * particle.velocity;
    args.particles[id.x] = particle;
}

struct DrawArgs { Span<Particle> particles; float radius; }
struct Varyings { float4 position : SV_Position; float2 corner : CORNER; float3 color : COLOR; }

[shader("vertex")]
Varyings vertex(uint id: SV_VertexID, uint instance: SV_InstanceID, uniform DrawArgs args) {
    let position = args.particles[instance].position;
    let corner = float2(id & 1, id >> 1) * 2 - 1;
    let color = lerp(float3(0.3, 0.11, 0.02), float3(0.03, 0.14, 0.35), saturate(1.8 * length(position)));
    return { float4(position + args.radius * corner, 0, 1), corner, color };
}

[shader("fragment")]
float4 fragment(Varyings input) : SV_Target {
    return float4(input.color * saturate(1 - dot(input.corner, input.corner)), 0);
}
