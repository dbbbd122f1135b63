use glam::{Vec2, Vec3};
use halcyte_gltf::{Model, Primitive};
use serde_json::json;

use crate::{Draft, SQUARE, data_uri, png};

fn first(model: &Model) -> &Primitive {
    &model.meshes[0].primitives[0]
}

fn positions(model: &Model) -> Vec<[f32; 3]> {
    first(model).vertices.iter().map(|vertex| vertex.position).collect()
}

#[test]
fn strips_fans_and_every_index_type_become_counter_clockwise_lists() {
    let mut draft = Draft::new();
    assert_eq!(first(&draft.load().unwrap()).indices, [0, 1, 2, 1, 3, 2]);
    draft.primitive()["mode"] = 6.into();
    for indices in [
        draft.accessor(&[0u8, 1, 3, 2], 5121, "SCALAR"),
        draft.accessor(&[0u16, 1, 3, 2], 5123, "SCALAR"),
        draft.accessor(&[0u32, 1, 3, 2], 5125, "SCALAR"),
    ] {
        draft.primitive()["indices"] = indices.into();
        assert_eq!(first(&draft.load().unwrap()).indices, [1, 3, 0, 3, 2, 0]);
    }
}

#[test]
fn quantised_and_interleaved_attributes_are_decoded() {
    let mut draft = Draft::new();
    draft.json["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    let padded = [[-2i16, 0, 0, 99], [2, 0, 0, 99], [0, 3, 0, 99], [2, 3, 0, 99]];
    let view = draft.attribute("POSITION", &padded, 5122, "VEC3")["bufferView"].as_u64().unwrap() as usize;
    draft.json["bufferViews"][view]["byteStride"] = 8.into();
    draft.attribute("NORMAL", &[[0i8, -128, 127]; 4], 5120, "VEC3")["normalized"] = true.into();
    draft.attribute("COLOR_0", &[[255u8, 51, 0]; 4], 5121, "VEC3")["normalized"] = true.into();
    draft.attribute("TEXCOORD_0", &[[65535u16, 13107]; 4], 5123, "VEC2")["normalized"] = true.into();
    let model = draft.load().unwrap();
    assert_eq!(positions(&model), [[-2.0, 0.0, 0.0], [2.0, 0.0, 0.0], [0.0, 3.0, 0.0], [2.0, 3.0, 0.0]]);
    let vertex = first(&model).vertices[3];
    assert_eq!((vertex.normal, vertex.color, vertex.uv[0]), ([0.0, -1.0, 1.0], [1.0, 0.2, 0.0, 1.0], [1.0, 0.2]));
}

#[test]
fn a_sparse_accessor_replaces_stored_values_or_zeros() {
    let mut draft = Draft::new();
    let (at, new) = (draft.view(&[3u8]), draft.view(&[7.0f32, 8.0, 9.0]));
    draft.json["accessors"][0]["sparse"] =
        json!({"count": 1, "indices": {"bufferView": at, "componentType": 5121}, "values": {"bufferView": new}});
    assert_eq!(positions(&draft.load().unwrap()), [SQUARE[0], SQUARE[1], SQUARE[2], [7.0, 8.0, 9.0]]);
    draft.json["accessors"][0].as_object_mut().unwrap().remove("bufferView");
    assert_eq!(positions(&draft.load().unwrap()), [[0.0; 3], [0.0; 3], [0.0; 3], [7.0, 8.0, 9.0]]);
}

#[test]
fn json_loads_however_a_program_or_an_editor_spelled_it() {
    let mut draft = Draft::new();
    draft.json["accessors"][0]["count"] = 4.0.into();
    draft.json["nodes"][0] = json!({"mesh": 0.0, "children": null, "name": "Würfel"});
    let text = format!("{:#}", draft.gltf()).replace('\n', "\r\n");
    let marked = format!("\u{feff}{text}");
    let utf16: Vec<_> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1: Vec<_> = text.chars().map(|c| c as u8).collect();
    for bytes in [marked.as_bytes(), &utf16, &latin1] {
        assert_eq!(positions(&halcyte_gltf::load(draft.write("model.gltf", bytes)).unwrap()), SQUARE);
    }
}

#[test]
fn default_morph_weights_shape_the_mesh() {
    let mut draft = Draft::new();
    draft.primitive()["targets"] = json!([{"POSITION": draft.accessor(&[[0.0f32, 0.0, 4.0]; 4], 5126, "VEC3")}]);
    draft.json["meshes"][0]["weights"] = json!([0.25]);
    assert_eq!(positions(&draft.load().unwrap())[3], [1.0; 3]);
}

#[test]
fn a_mesh_without_normals_is_shaded_flat() {
    let mut draft = Draft::new();
    draft.primitive()["attributes"] = json!({"POSITION": 0});
    let normals: Vec<_> = first(&draft.load().unwrap()).vertices.iter().map(|vertex| vertex.normal).collect();
    assert!(
        normals.len() == 6 && normals.iter().all(|&normal| Vec3::Z.abs_diff_eq(normal.into(), 1e-6)),
        "{normals:?}"
    );
}

#[test]
fn grey_and_16_bit_images_become_rgba8() {
    let grey = png(image::GrayImage::from_pixel(1, 1, [80].into()));
    let grey_alpha = png(image::GrayAlphaImage::from_pixel(1, 1, [80, 9].into()));
    let deep = png(image::ImageBuffer::from_pixel(1, 1, image::Rgb([0u16, 257 * 100, 65535])));
    for (bytes, expected) in [(grey, [80, 80, 80, 255]), (grey_alpha, [80, 80, 80, 9]), (deep, [0, 100, 255, 255])] {
        let mut draft = Draft::new();
        draft.texture(&data_uri(&bytes));
        assert_eq!(draft.load().unwrap().images[0].rgba, expected);
    }
}

#[test]
fn files_are_found_under_encoded_raw_and_windows_names() {
    for (uri, name) in [
        ("my%20maps/gr%C3%BCn.PNG", "my maps/grün.PNG"),
        ("木 目.png", "木 目.png"),
        ("maps\\a.jpg", "maps/a.jpg"),
        ("100%25.png", "100%.png"),
        ("a%20b.png", "a%20b.png"),
    ] {
        let mut draft = Draft::new();
        draft.write(name, png(image::GrayImage::from_pixel(3, 2, [1].into())));
        draft.texture(uri);
        assert_eq!(draft.load().unwrap().images[0].width, 3, "{uri}");
    }
}

#[test]
fn the_content_decides_the_container_whatever_the_name() {
    let draft = Draft::new();
    let marked = format!("\u{feff}\n{}", draft.gltf()).into_bytes();
    for (name, bytes) in [("MODÈLE.GLB", draft.glb()), ("a.gltf", draft.glb()), ("B.GLTF", marked)] {
        assert_eq!(positions(&halcyte_gltf::load(draft.write(name, bytes)).unwrap()), SQUARE);
    }
}

#[test]
fn a_texture_transform_scales_turns_and_moves_the_set_that_it_names() {
    let mut draft = Draft::new();
    draft.attribute("TEXCOORD_0", &[[9.0f32, 9.0]; 4], 5126, "VEC2");
    draft.attribute("TEXCOORD_2", &[[1.0f32, 0.0]; 4], 5126, "VEC2");
    let transform =
        json!({"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2, "scale": [0.5, 1], "texCoord": 2});
    draft.texture(&data_uri(&png(image::GrayImage::new(1, 1))))["extensions"] =
        json!({"KHR_texture_transform": transform});
    let model = draft.load().unwrap();
    let texture = model.materials[0].base_color_texture.unwrap();
    let uv = texture.transform.transform_point2(first(&model).vertices[0].uv[texture.uv_set].into());
    assert!(uv.abs_diff_eq(Vec2::new(0.0, 0.5), 1e-6), "{uv}");
}

#[test]
fn only_the_default_scene_is_shown_and_any_depth_of_nodes_loads() {
    let mut draft = Draft::new();
    let chain = (1..20_000).map(|child| json!({"children": [child], "translation": [1, 0, 0]}));
    draft.json["nodes"] = chain.chain([json!({"mesh": 0}), json!({"mesh": 0})]).collect();
    draft.json["scenes"] = json!([{"nodes": [20_000]}, {"nodes": [0]}, {}]);
    draft.json["scene"] = 1.into();
    let model = draft.load().unwrap();
    assert_eq!(model.bounds(&model.rest_pose()).unwrap().min, Vec3::new(19_999.0, 0.0, 0.0));
}

#[test]
fn a_skin_follows_its_joints_and_ignores_its_own_node() {
    let mut draft = Draft::new();
    draft.attribute("JOINTS_0", &[[0u8, 1, 200, 200]; 4], 5121, "VEC4");
    draft.attribute("WEIGHTS_0", &[[1.0f32, 3.0, 0.0, 0.0]; 4], 5126, "VEC4");
    draft.json["nodes"] = json!([{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {}, {"translation": [0, 0, 8]}]);
    draft.json["skins"] = json!([{"joints": [1, 2]}]);
    let model = draft.load().unwrap();
    assert_eq!(model.bounds(&model.rest_pose()).unwrap().max, Vec3::new(1.0, 1.0, 6.0));
}

#[test]
fn each_interpolation_gives_its_curve_and_holds_at_the_ends() {
    // The spline leaves with a slope of 1 and arrives flat: 4 * 5/32 + 2 * 9/64 at a quarter of the way.
    for (interpolation, keys, expected) in [
        ("STEP", &[0.0f32, 4.0][..], 0.0),
        ("LINEAR", &[0.0, 4.0], 1.0),
        ("CUBICSPLINE", &[7.0, 0.0, 1.0, 0.0, 4.0, 7.0], 0.90625),
    ] {
        let mut draft = Draft::new();
        let input = draft.accessor(&[1.0f32, 3.0], 5126, "SCALAR");
        let output = draft.accessor(&keys.iter().map(|&x| [x, 0.0, 0.0]).collect::<Vec<_>>(), 5126, "VEC3");
        draft.json["animations"] = json!([{
            "channels": [{"sampler": 0, "target": {"node": 0, "path": "translation"}}],
            "samplers": [{"input": input, "output": output, "interpolation": interpolation}],
        }]);
        let model = draft.load().unwrap();
        let x = |time| model.pose(&model.animations[0], time)[0].w_axis.x;
        assert_eq!([x(0.0), x(1.5), x(9.0)], [0.0, expected, 4.0], "{interpolation}");
    }
}

#[test]
fn points_and_lines_of_every_mode_become_lists() {
    use halcyte_gltf::Topology::{Lines, Points};
    let lists: [(_, &[u32]); 4] =
        [(Points, &[3, 0, 1]), (Lines, &[3, 0]), (Lines, &[3, 0, 0, 1, 1, 3]), (Lines, &[3, 0, 0, 1])];
    for (mode, expected) in lists.into_iter().enumerate() {
        let mut draft = Draft::new();
        draft.primitive()["indices"] = draft.accessor(&[3u8, 0, 1], 5121, "SCALAR").into();
        draft.primitive()["mode"] = mode.into();
        let model = draft.load().unwrap();
        assert_eq!((first(&model).topology, &first(&model).indices[..]), expected, "mode {mode}");
    }
}
