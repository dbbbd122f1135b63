//! Ordinary shaders. One saxpy and one mesh give the same result from each language.
//!
//! Each `.spv` file is the GLSL of its name, as glslang compiles it to SPIR-V 1.0.

mod arguments;
mod attributes;
mod bits;
mod sources;

use crate::common::*;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_bytes!($name).as_slice())),*] };
}

const SAXPY: [(&str, &[u8]); 5] = files!["saxpy.slang", "saxpy.hlsl", "saxpy.wgsl", "saxpy.comp", "saxpy.comp.spv"];
const MESH: [[(&str, &[u8]); 2]; 5] = [
    files!["mesh.slang", "mesh.slang"],
    files!["mesh.hlsl", "mesh.hlsl"],
    files!["mesh.wgsl", "mesh.wgsl"],
    files!["mesh.vert", "mesh.frag"],
    files!["mesh.vert.spv", "mesh.frag.spv"],
];

fn load(device: &Device, (name, bytes): (&str, &[u8])) -> Result<Shader> {
    str::from_utf8(bytes).map_or_else(|_| device.compile_spirv(name, bytes), |text| device.compile_shader(name, text))
}

fn bundled(device: &Device, shader: &Shader) -> Result<Shader> {
    Ok(Shader::from_bundle(&shader.to_bundle(&[device.info().shader_format])?)?)
}

/// Runs one workgroup of a shader's `main`.
fn dispatch<A: Args>(device: &Device, shader: &Shader, args: &A) -> Outcome {
    let pipeline = device.compute_pipeline::<A>(shader, "main")?;
    run(device, |encoder| encoder.dispatch(&pipeline, args, [1; 3])).map(drop)
}

#[derive(Args)]
struct Params {
    skip: bool,
    a: f32,
}

#[derive(Args)]
struct Saxpy<'a> {
    params: Params,
    y: SpanMut<'a, f32>,
    x: Span<'a, f32>,
}

#[test]
fn saxpy_is_the_same_in_each_language_and_stays_in_its_spans() -> Outcome {
    let device = gpu();
    for file in SAXPY {
        let source = load(&device, file)?;
        for shader in [bundled(&device, &source)?, source] {
            let (x, y) = (device.buffer_from(&[1.0, 2.0, 3.0, 4.0])?, device.buffer_from(&[1.0; 5])?);
            let pipeline = device.compute_pipeline::<Saxpy>(&shader, "main")?;
            let recording = device.record(|encoder| {
                [(false, 2.0), (true, 100.0), (false, 3.0)].into_iter().try_for_each(|(skip, a)| {
                    encoder.dispatch(
                        &pipeline,
                        &Saxpy { params: Params { skip, a }, y: y.slice_mut(..4)?, x: x.slice(..3)? },
                        [1; 3],
                    )
                })
            })?;
            recording.submit()?;
            recording.submit()?;
            assert_eq!(y.read()?, [11.0, 21.0, 31.0, 1.0, 1.0], "{}", file.0);
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Corner {
    position: [f32; 2],
    uv: Norm<[u16; 2]>,
}

#[derive(Clone, Copy, Data)]
#[repr(C)]
struct Placement {
    offset: [f32; 2],
    tint: u32,
}

#[derive(Args)]
struct Camera {
    tints: [[f32; 4]; 2],
    projection: [[f32; 4]; 4],
}

#[derive(Args)]
struct Mesh<'a> {
    corners: Vertices<'a, Corner>,
    placements: Instances<'a, Placement>,
    camera: &'a Camera,
    albedo: Texture2D<'a>,
    nearest: Sampler,
}

/// Two instances of a quad of two pixels in each of two rows. The rows differ in their camera and their texture.
fn draw_mesh(device: &Device, [vertex, fragment]: &[Shader; 2], batched: bool) -> Result<Vec<[u8; 4]>> {
    let name =
        |shader: &Shader, stage| shader.entries().iter().find(|entry| entry.stage == stage).unwrap().name.clone();
    let names = [name(vertex, Stage::Vertex), name(fragment, Stage::Fragment)];
    let desc = RenderPipelineDesc::vertex_only(vertex, &names[0]).fragment(fragment, &names[1]).color(RGBA);
    let pipeline = device.create_render_pipeline::<Mesh>(&desc)?;
    let corner = |[x, y]: [u16; 2]| Corner { position: [2.0 * f32::from(x), y.into()], uv: Norm([x * u16::MAX, 0]) };
    let (corners, indices) = (
        device.buffer_from(&[[0, 0], [1, 0], [0, 1], [1, 1]].map(corner))?,
        device.buffer_from(&[0_u16, 1, 2, 2, 1, 3])?,
    );
    let placements =
        device.buffer_from(&[Placement { offset: [0.0; 2], tint: 1 }, Placement { offset: [2.0, 0.0], tint: 0 }])?;
    let texture = |texels: [[u8; 4]; 2]| device.create_texture_from(&TextureDesc::d2(RGBA, 2, 1), &texels);
    let textures =
        [texture([[10, 20, 30, 255], [50, 60, 70, 255]])?, texture([[100, 110, 120, 255], [150, 160, 170, 255]])?];
    let camera = |y, tint| Camera {
        tints: [[1.0; 4], tint],
        projection: [[0.5, 0.0, 0.0, 0.0], [0.0, 1.0, 0.0, 0.0], [0.0; 4], [-1.0, y, 0.0, 1.0]],
    };
    let (cameras, nearest) = (
        [camera(0.0, [0.5, 0.0, 1.0, 1.0]), camera(-1.0, [0.0, 2.0, 0.0, 1.0])],
        device.create_sampler(&SamplerDesc::default().filter(Filter::Nearest))?,
    );
    let args = [0, 1].map(|row| Mesh {
        corners: corners.span().into(),
        placements: placements.span().into(),
        camera: &cameras[row],
        albedo: textures[row].sampled(),
        nearest,
    });
    let (target, draw) = (target(device, 4, 2)?, DrawIndexed::new(0..6, 0, 0..2));
    run(device, |encoder| {
        let mut pass = pass_on(encoder, &target)?;
        if batched {
            return pass.draw_indexed_batch(&pipeline, &args, indices.span(), &[draw; 2]);
        }
        args.iter().try_for_each(|args| pass.draw_indexed(&pipeline, args, indices.span(), draw))
    })?;
    target.read()
}

const PICTURE: [[u8; 4]; 8] = [
    [5, 0, 30, 255],
    [25, 0, 70, 255],
    [10, 20, 30, 255],
    [50, 60, 70, 255],
    [0, 220, 0, 255],
    [0, 255, 0, 255],
    [100, 110, 120, 255],
    [150, 160, 170, 255],
];

#[test]
fn a_textured_instanced_mesh_is_the_same_in_each_language_and_in_batches() -> Outcome {
    let device = gpu();
    for [vertex, fragment] in MESH {
        let shaders = [load(&device, vertex)?, load(&device, fragment)?];
        for batched in [false, true] {
            assert_eq!(draw_mesh(&device, &shaders, batched)?, PICTURE, "{}, batched: {batched}", vertex.0);
        }
    }
    Ok(())
}

#[test]
fn stages_of_two_languages_share_a_pipeline_from_their_bundles() -> Outcome {
    let device = gpu();
    let [vertex, fragment] = [MESH[3][0], MESH[4][1]].map(|file| bundled(&device, &load(&device, file)?));
    let mut shaders = [vertex?, fragment?];
    // The fragment shader skips an integer varying, whose type its DXIL must declare.
    if device.info().shader_format == halcyte::hal::ShaderFormat::Dxil {
        let refusal = draw_mesh(&device, &shaders, false).unwrap_err().to_string();
        assert!(refusal.contains("Load the source"), "{refusal}");
        shaders[1] = load(&device, MESH[4][1])?;
    }
    assert_eq!([draw_mesh(&device, &shaders, false)?, draw_mesh(&device, &shaders, true)?], [PICTURE; 2]);
    Ok(())
}

#[test]
fn a_version_2_bundle_still_draws() -> Outcome {
    let (device, bundle) = (gpu(), Shader::from_bundle(include_bytes!("mesh-v2.hcb"))?);
    assert_eq!(draw_mesh(&device, &[bundle.clone(), bundle], false)?, PICTURE);
    Ok(())
}
