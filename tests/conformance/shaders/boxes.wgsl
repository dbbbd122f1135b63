// Hits box `n` at a distance of 3 + n. Gives that in quarters, the instance's id, the box, and the count of hits.
enable wgpu_ray_query;

@group(1) @binding(0) var scene: acceleration_structure;
@group(1) @binding(1) var<storage, read_write> hits: array<vec4u>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var query: ray_query;
    rayQueryInitialize(&query, scene, RayDesc(0, 0xff, 0, 100, vec3(f32(id.x) + 0.25, 0.25, 10), vec3(0, 0, -1)));
    var count = 0u;
    while rayQueryProceed(&query) {
        let distance = 3.0 + f32(rayQueryGetCandidateIntersection(&query).primitive_index);
        rayQueryGenerateIntersection(&query, distance);
        count++;
    }
    let hit = rayQueryGetCommittedIntersection(&query);
    hits[id.x] = select(vec4u(), vec4(u32(4 * hit.t), hit.instance_custom_data, hit.primitive_index, count), count > 0);
}
