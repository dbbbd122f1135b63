// Metallic-roughness shading under a sun, one point light and an analytic sky.

static const float PI = 3.14159265;

struct Lights {
    float3 sunDirection;
    float3 sunColor;
    float3 zenith;
    float3 horizon;
    float3 ground;
    // Scales the three broad lamps that give metals something to reflect.
    float lamps;
    float3 glowPosition;
    float3 glowColor;
    // The backdrop, away from its middle and in it.
    float3 night;
    float3 haze;
    float stars;
    float fog;
}

struct Surface {
    float3 position;
    float3 normal;
    float3 toEye;
    float3 diffuse;
    float3 specular;
    float roughness;
}

// A spherical Gaussian, widened by `blur` with its energy kept.
float lamp(float3 direction, float3 axis, float width, float blur) {
    let spread = width + blur;
    return width / spread * exp((dot(direction, normalize(axis)) - 1) / spread);
}

// The light from around `direction`. `blur` is 0 for a mirror and 1 for a matte surface.
float3 environment(Lights lights, float3 direction, float blur) {
    let edge = 0.03 + blur;
    let sky = lerp(lights.horizon, lights.zenith, smoothstep(-blur, 0.7 + 0.3 * blur, direction.y));
    let lamps = float3(5.0, 4.2, 3.3) * lamp(direction, lights.sunDirection, 0.05, blur / 2)
              + float3(1.6, 2.4, 3.4) * lamp(direction, float3(0.9, 0.35, -0.45), 0.06, blur / 2)
              + float3(1.5, 1.5, 1.6) * lamp(direction, float3(0.55, 0.25, 0.8), 0.07, blur / 2);
    return lerp(lights.ground, sky, smoothstep(-edge, edge, direction.y)) + lights.lamps * lamps;
}

// Diffuse and specular light, kept apart because glass lets the first through and still shows the second.
struct Reflected {
    float3 diffuse;
    float3 specular;

    // GGX, with height-correlated Smith visibility and Schlick's Fresnel term.
    [mutating] void addLight(Surface surface, float3 toLight, float3 color) {
        let halfway = normalize(toLight + surface.toEye);
        let nl = saturate(dot(surface.normal, toLight));
        let nv = max(dot(surface.normal, surface.toEye), 1e-3);
        let nh = saturate(dot(surface.normal, halfway));
        let a2 = pow(surface.roughness, 4);
        let d = nh * nh * (a2 - 1) + 1;
        let visibility = 0.5 / (nl * sqrt(nv * nv * (1 - a2) + a2) + nv * sqrt(nl * nl * (1 - a2) + a2));
        let fresnel = lerp(surface.specular, float3(1), pow(saturate(1 - dot(halfway, toLight)), 5));
        diffuse += color * nl * (1 - fresnel) * surface.diffuse / PI;
        specular += color * nl * fresnel * visibility * a2 / (PI * d * d);
    }

    [mutating] void addEnvironment(Surface surface, Lights lights, float openness) {
        let nv = saturate(dot(surface.normal, surface.toEye));
        let blur = surface.roughness * surface.roughness;
        let grazing = max(surface.specular, 1 - surface.roughness);
        let fresnel = lerp(surface.specular, grazing, pow(1 - nv, 5));
        let mirrored = normalize(lerp(reflect(-surface.toEye, surface.normal), surface.normal, 0.9 * blur * blur));
        diffuse += openness * (1 - fresnel) * surface.diffuse * environment(lights, surface.normal, 1);
        specular += openness * fresnel * environment(lights, mirrored, blur);
    }
}

Reflected illuminate(Surface surface, Lights lights, float sunlit, float glowlit, float openness) {
    Reflected light = { float3(0), float3(0) };
    // Occlusion dims the sun a little too, in creases that are finer than the shadow map.
    light.addLight(surface, lights.sunDirection, lights.sunColor * sunlit * lerp(0.6, 1, openness));
    let toGlow = lights.glowPosition - surface.position;
    let distance2 = dot(toGlow, toGlow) + 0.01;
    light.addLight(surface, toGlow * rsqrt(distance2), lights.glowColor * glowlit * openness / distance2);
    light.addEnvironment(surface, lights, openness);
    return light;
}

// What is seen behind the model, and what fog fades to.
float3 backdrop(Lights lights, float3 direction) {
    let middle = lamp(direction, float3(0, -0.2, -1), 0.08, 0);
    return lerp(lights.night, lights.haze, (0.15 + 0.85 * middle) * exp(-7 * max(direction.y + 0.16, 0)));
}

// One star in some of the cells of a grid, which the sky's sphere cuts through.
float3 starlight(float3 direction) {
    let at = direction * 70;
    var bits = uint3(int3(floor(at)) + 128) * uint3(0x9e3779b9, 0x85ebca6b, 0xc2b2ae35);
    for (int round = 0; round < 3; round++) bits = (bits ^ (bits.yzx >> 15) ^ (bits.zxy << 3)) * 0x2c1b3c6d + bits.yzx;
    let random = float3(bits >> 8) / (1 << 24);
    let offset = frac(at) - lerp(float3(0.25), float3(0.75), random);
    let color = lerp(float3(0.6, 0.8, 1), float3(1, 0.8, 0.6), random.y);
    return color * pow(frac(97 * random.x), 4) * exp(-190 * dot(offset, offset)) * smoothstep(-0.14, 0.02, direction.y);
}
