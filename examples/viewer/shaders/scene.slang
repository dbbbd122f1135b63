// Draws meshes: into shadow maps, into the depth buffer with their motion, and shaded.
import halcyte;
import lighting;
import screen;
import shadows;

struct Vertex { float3 position; float3 normal; float4 tangent; float2 uv[2]; float4 color; }
struct Influence { uint4 joints; float4 weights; }

struct Map {
    TextureRef<Texture2D<float4>> texture;
    // The columns of the transform of its coordinates.
    float2 transform[3];
    uint uvSet;

    float2 coordinates(float4 uv) {
        let chosen = uvSet == 0 ? uv.xy : uv.zw;
        return transform[0] * chosen.x + transform[1] * chosen.y + transform[2];
    }

    float4 sample(SamplerState sampler, float4 uv, float bias) {
        if (texture.isNull) return float4(1);
        return texture.get().SampleBias(sampler, coordinates(uv), bias);
    }
}

struct Material {
    float4 baseColor;
    float3 emissive;
    float metallic;
    float roughness;
    // With `specularGlossiness`, this replaces `metallic`, and `metallicRoughnessMap` holds it and glossiness.
    float3 specular;
    uint specularGlossiness;
    float normalScale;
    float occlusionStrength;
    float alphaCutoff;
    float transmission;
    uint blended;
    uint unlit;
    Map baseColorMap;
    Map metallicRoughnessMap;
    Map normalMap;
    Map occlusionMap;
    Map emissiveMap;
}

struct View {
    float4x4 worldToClip;
    // The last frame's camera, with this frame's jitter.
    float4x4 worldToPrevious;
    float3 eye;
    // The ray through clip-space (x, y) is `rays[0] * x + rays[1] * y + rays[2]`.
    float3 rays[3];
    // The size of a pixel in clip space.
    float2 pixel;
    float floorHeight;
    // Below 0 while frames are averaged, since that filters textures too.
    float mipBias;
    // From 0 to 1, and another in each of those frames.
    float turn;
    Lights lights;
}

// One mesh primitive at one node.
struct Object {
    Span<Vertex> vertices;
    Span<Influence> influences;
    // The indices of points or lines, and how many each has. Triangles have none here, and are drawn indexed.
    Span<uint> ends;
    uint endsEach;
    // The node's matrix, or one for each joint.
    Span<float4x4> matrices;
    Span<Material> materials;
    uint material;
    // -1 where the matrices mirror the mesh.
    float handedness;
    SamplerState.Handle baseColorSampler;

    float4x4 toWorld(uint vertex) { return toWorld(vertex, matrices); }

    float4x4 toWorld(uint vertex, Span<float4x4> pose) {
        if (influences.len == 0) return pose[0];
        let pull = influences[vertex];
        return pull.weights.x * pose[pull.joints.x] + pull.weights.y * pose[pull.joints.y]
             + pull.weights.z * pose[pull.joints.z] + pull.weights.w * pose[pull.joints.w];
    }

    // Which end of a point or line, and which side of it, a corner of its two triangles is on. Each is 0 or 1.
    static uint2 corner(uint id) { return uint2(0x32 >> id % 6 & 1, 0x2c >> id % 6 & 1); }

    uint end(uint id, uint which) { return ends[id / 6 * endsEach + min(which, endsEach - 1)]; }

    uint vertexOf(uint id) { return ends.len == 0 ? id : end(id, corner(id).x); }

    float4 toClip(uint vertex, float4x4 worldToClip) {
        return mul(worldToClip, mul(toWorld(vertex), float4(vertices[vertex].position, 1)));
    }

    // Where a corner is on the screen. Points and lines have a fixed width there.
    float4 place(uint id, float4x4 worldToClip, float2 pixel) {
        if (ends.len == 0) return toClip(id, worldToClip);
        float4 a = toClip(end(id, 0), worldToClip), b = toClip(end(id, 1), worldToClip);
        // This needs no division by w, so it holds when one end is behind the eye.
        let line = (b.xy * a.w - a.xy * b.w) / pixel;
        let along = dot(line, line) > 1e-12 ? normalize(line) : float2(1, 0);
        let signs = float2(corner(id)) * 2 - 1;
        let offset = (along * signs.x + float2(-along.y, along.x) * signs.y) * (endsEach == 1 ? 2.0 : 1.0);
        let clip = signs.x < 0 ? a : b;
        return clip + float4(offset * pixel * clip.w, 0, 0);
    }

    float4 baseColor(float4 uv, float4 color, float bias) {
        let chosen = materials[material];
        return color * chosen.baseColor * chosen.baseColorMap.sample(baseColorSampler, uv, bias);
    }

    bool isCutOut(float4 uv, float4 color, float bias) {
        return baseColor(uv, color, bias).a < materials[material].alphaCutoff;
    }
}

struct Flat {
    float4 position : SV_Position;
    float4 uv : UV;
    float4 color : COLOR;
}

Flat flatAt(float4 clip, Vertex vertex) { return { clip, float4(vertex.uv[0], vertex.uv[1]), vertex.color }; }

struct CasterArgs {
    Object object;
    // One for each layer of the pass.
    Span<ShadowView> views;
    // Four bits for each instance of the draw: the layer that it goes to.
    uint layers;

    uint layerOf(uint instance) { return layers >> (4 * instance) & 15; }

    Flat cast(uint vertex, uint layer) {
        return flatAt(object.toClip(vertex, views[layer].worldToMap), object.vertices[vertex]);
    }
}

struct Layered {
    Flat flat;
    uint layer : SV_RenderTargetArrayIndex;
}

[shader("vertex")]
Layered layeredCaster(uint id: SV_VertexID, uint instance: SV_InstanceID, uniform CasterArgs args) {
    return { args.cast(id, args.layerOf(instance)), args.layerOf(instance) };
}

// For a device that needs a pass for each layer.
[shader("vertex")]
Flat caster(uint id: SV_VertexID, uniform CasterArgs args) { return args.cast(id, 0); }

[shader("fragment")]
void cutOut(Flat input, uniform CasterArgs args) {
    if (args.object.isCutOut(input.uv, input.color, 0)) discard;
}

// A pipeline that cannot discard keeps its early depth test.
[SpecializationConstant] const bool MASKED = false;

struct MovingArgs { Object object; Span<View> view; Span<float4x4> previousMatrices; }

struct Moving {
    Flat flat;
    // Where the vertex is and was in clip space, without z.
    float3 now : NOW;
    float3 before : BEFORE;
}

[shader("vertex")]
Moving movingVertex(uint id: SV_VertexID, uniform MovingArgs args) {
    let index = args.object.vertexOf(id);
    let vertex = args.object.vertices[index];
    let view = args.view[0];
    let was = mul(args.object.toWorld(index, args.previousMatrices), float4(vertex.position, 1));
    let flat = flatAt(args.object.place(id, view.worldToClip, view.pixel), vertex);
    return { flat, args.object.toClip(index, view.worldToClip).xyw, mul(view.worldToPrevious, was).xyw };
}

[shader("fragment")]
float2 motion(Moving input, uniform MovingArgs args) : SV_Target {
    if (MASKED && args.object.isCutOut(input.flat.uv, input.flat.color, args.view[0].mipBias)) discard;
    // What was behind the camera ends up outside the picture.
    let way = input.before.xy / max(input.before.z, 1e-9) - input.now.xy / input.now.z;
    return clamp(float2(0.5, -0.5) * way, -2, 2);
}

struct FlatArgs { Object object; Span<View> view; }

[shader("vertex")]
Flat flatVertex(uint id: SV_VertexID, uniform FlatArgs args) {
    let clip = args.object.place(id, args.view[0].worldToClip, args.view[0].pixel);
    return flatAt(clip, args.object.vertices[args.object.vertexOf(id)]);
}

[shader("fragment")]
float4 unlit(Flat input, uniform FlatArgs args) : SV_Target {
    let material = args.object.materials[args.object.material];
    let base = args.object.baseColor(input.uv, input.color, 0);
    if (MASKED && base.a < material.alphaCutoff) discard;
    return float4(base.rgb, 1) * (material.blended != 0 ? saturate(base.a) : 1);
}

struct Shade {
    Span<View> view;
    Span<ShadowView> sunViews;
    Span<ShadowView> glowViews;
    SamplerComparisonState.Handle shadowSampler;
    Texture2D<float>.Handle occlusion;

    ShadowFilter shadowFilter(float2 pixel, float radius) {
        return { shadowSampler, radius, view[0].turn, frac(noise(pixel) + view[0].turn) };
    }
}

struct LitArgs {
    Object object;
    Shade shade;
    SamplerState.Handle metallicRoughnessSampler;
    SamplerState.Handle normalSampler;
    SamplerState.Handle occlusionSampler;
    SamplerState.Handle emissiveSampler;
}

struct Lit {
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float4 tangent : TANGENT;
    float4 uv : UV;
    float4 color : COLOR;
}

float3 unit(float3 v) { return v * rsqrt(max(dot(v, v), 1e-36)); }

[shader("vertex")]
Lit litVertex(uint id: SV_VertexID, uniform LitArgs args) {
    let vertex = args.object.vertices[args.object.vertexOf(id)];
    let toWorld = args.object.toWorld(args.object.vertexOf(id));
    let world = mul(toWorld, float4(vertex.position, 1));
    let axes = float3x3(toWorld);
    // The cofactors are the inverse transpose, times a determinant of which only the sign matters.
    let scaled = axes * rsqrt(max(dot(axes[0], axes[0]) + dot(axes[1], axes[1]) + dot(axes[2], axes[2]), 1e-36));
    let cofactors = float3x3(cross(scaled[1], scaled[2]), cross(scaled[2], scaled[0]), cross(scaled[0], scaled[1]));
    Lit output;
    output.position = args.object.place(id, args.shade.view[0].worldToClip, args.shade.view[0].pixel);
    output.world = world.xyz;
    output.normal = unit(mul(cofactors, vertex.normal)) * args.object.handedness;
    output.tangent = float4(unit(mul(scaled, vertex.tangent.xyz)), vertex.tangent.w * args.object.handedness);
    output.uv = float4(vertex.uv[0], vertex.uv[1]);
    output.color = vertex.color;
    return output;
}

float3 bumpedNormal(Lit input, Material material, SamplerState sampler, float bias) {
    let normal = unit(input.normal);
    if (material.normalMap.texture.isNull) return normal;
    // Without stored tangents, take the directions in which u grows and v falls: green points up the picture.
    let uv = material.normalMap.coordinates(input.uv);
    float3 px = ddx(input.world), py = ddy(input.world);
    float2 ux = ddx(uv), uy = ddy(uv);
    let orientation = sign(ux.x * uy.y - ux.y * uy.x);
    var tangent = unit(px * uy.y - py * ux.y) * orientation;
    var bitangent = unit(px * uy.x - py * ux.x) * orientation;
    if (input.tangent.w != 0) {
        tangent = unit(input.tangent.xyz);
        bitangent = cross(normal, tangent) * sign(input.tangent.w);
    }
    let bump = material.normalMap.sample(sampler, input.uv, bias).xyz * 2 - 1;
    return unit((bump.x * tangent + bump.y * bitangent) * material.normalScale + bump.z * normal);
}

[shader("fragment")]
float4 shaded(Lit input, bool counterClockwise: SV_IsFrontFace, uniform LitArgs args) : SV_Target {
    let material = args.object.materials[args.object.material];
    let view = args.shade.view[0];
    let base = args.object.baseColor(input.uv, input.color, view.mipBias);
    let finish = material.metallicRoughnessMap.sample(args.metallicRoughnessSampler, input.uv, view.mipBias);
    let baked = material.occlusionMap.sample(args.occlusionSampler, input.uv, view.mipBias).r;
    let emitted = material.emissive * material.emissiveMap.sample(args.emissiveSampler, input.uv, view.mipBias).rgb;
    // A point or a line has no back, so its normal is turned to the eye.
    let facing = dot(input.normal, view.eye - input.world) < 0 ? -1.0 : 1.0;
    let side = args.object.ends.len != 0 ? facing : (counterClockwise ? 1 : -1) * args.object.handedness;
    let metallic = saturate(material.metallic * finish.b);

    Surface surface;
    surface.position = input.world;
    surface.normal = side * bumpedNormal(input, material, args.normalSampler, view.mipBias);
    surface.toEye = unit(view.eye - input.world);
    surface.diffuse = base.rgb * (1 - metallic);
    surface.specular = lerp(float3(0.04), base.rgb, metallic);
    var roughness = material.roughness * finish.g;
    if (material.specularGlossiness != 0) {
        surface.specular = saturate(material.specular * finish.rgb);
        surface.diffuse = base.rgb * (1 - max(surface.specular.r, max(surface.specular.g, surface.specular.b)));
        roughness = 1 - (1 - material.roughness) * finish.a;
    }
    // Where the normal turns quickly, a highlight would be narrower than a pixel and sparkle.
    let turn = fwidth(unit(input.normal));
    surface.roughness = clamp(max(roughness, sqrt(0.4 * length(turn))), 0.08, 1);
    if (MASKED && base.a < material.alphaCutoff) discard;

    let coverage = material.blended != 0 ? saturate(base.a) : 1;
    if (material.unlit != 0) return float4(base.rgb, 1) * coverage;
    if (args.object.ends.len != 0 && all(input.normal == 0)) return float4(base.rgb + emitted, 1) * coverage;
    var openness = lerp(1, baked, material.occlusionStrength);
    // The depth buffer that occlusion came from holds opaque surfaces only.
    if (material.blended == 0 && material.transmission == 0)
        openness = min(openness, 1 - args.shade.occlusion.Load(int3(int2(input.position.xy), 0)));
    let shadows = args.shade.shadowFilter(input.position.xy, 2.5);
    let outward = side * unit(input.normal);
    let sunlit = shadows.lit(args.shade.sunViews, input.world, outward);
    let light = illuminate(surface, view.lights, sunlit, shadows.lit(args.shade.glowViews, input.world, outward), openness);
    let opacity = 1 - 0.9 * material.transmission * (1 - metallic);
    let color = clamp(light.diffuse * opacity + light.specular + emitted, 0, 24);
    let clear = exp(-view.lights.fog * pow(dot(input.world, input.world), 1.5));
    return float4(lerp(backdrop(view.lights, -surface.toEye) * opacity, color, clear), opacity) * coverage;
}

[shader("vertex")]
Screen cover(uint id: SV_VertexID) { return coverScreen(id); }

// The backdrop, with an invisible floor that catches the model's shadow.
[shader("fragment")]
float4 background(Screen input, uniform Shade args) : SV_Target {
    let view = args.view[0];
    let ray = normalize(view.rays[0] * (2 * input.uv.x - 1) + view.rays[1] * (1 - 2 * input.uv.y) + view.rays[2]);
    var color = backdrop(view.lights, ray) + view.lights.stars * starlight(ray);
    if (ray.y < 0 && view.eye.y > view.floorHeight) {
        let hit = view.eye + ray * (view.floorHeight - view.eye.y) / ray.y;
        let pool = exp(-0.45 * dot(hit.xz, hit.xz));
        // The widest cascade gives the softest edge.
        let sunlit = args.shadowFilter(input.position.xy, 4).lit(args.sunViews.slice(args.sunViews.len - 1), hit, float3(0));
        color *= 1 + pool * (1.9 * sunlit - 0.4);
    }
    return float4(color, 1);
}
