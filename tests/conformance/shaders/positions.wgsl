// Gives, in tenths, four coordinates of the vertices of the triangle that a ray hits.
enable wgpu_ray_query;
enable wgpu_ray_query_vertex_return;

@group(1) @binding(0) var scene: acceleration_structure<vertex_return>;
@group(1) @binding(1) var<storage, read_write> hits: array<vec4u>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var query: ray_query<vertex_return>;
    rayQueryInitialize(&query, scene, RayDesc(0, 0xff, 0, 100, vec3(f32(id.x) + 0.25, 0.25, 10), vec3(0, 0, -1)));
    while rayQueryProceed(&query) {}
    let corners = getCommittedHitVertexPositions(&query);
    hits[id.x] = vec4u(round(10 * vec4(corners[0].x, corners[1].x, corners[2].y, corners[2].z)));
}
