use halcyte_gltf::Problem;
use serde_json::{Value, json};

use crate::{Draft, data_uri, png};

#[track_caller]
fn assert_says(draft: &Draft, words: &[&str]) {
    let message = draft.load().unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)) && !message.contains('\n'), "{message}");
}

#[test]
fn a_file_cut_at_any_byte_is_called_truncated() {
    let draft = Draft::new();
    for whole in [draft.glb(), draft.gltf().to_string().into_bytes()] {
        for length in 4..whole.len() {
            let error = halcyte_gltf::load(draft.write("cut", &whole[..length])).unwrap_err();
            assert!(matches!(error.problem, Problem::Truncated(_)), "at {length}: {error}");
        }
    }
}

#[test]
fn a_missing_or_short_part_is_named() {
    let mut draft = Draft::new();
    draft.json["buffers"] = json!([{"uri": "mesh.bin", "byteLength": draft.binary.len()}]);
    assert_says(&draft, &["mesh.bin", "Copy the model together with its files"]);
    draft.write("mesh.bin", &draft.binary[..10]);
    assert_says(&draft, &["mesh.bin", "10 of 96 bytes", "truncated"]);
    draft.write("mesh.bin", &draft.binary);
    draft.texture("skin.png");
    assert_says(&draft, &["skin.png", "cannot be read"]);
    draft.write("skin.png", &png(image::GrayImage::new(8, 8))[..40]);
    assert_says(&draft, &["skin.png", "cannot be decoded", "PNG, JPEG or WebP"]);
}

#[test]
fn a_cycle_names_a_node_that_is_in_it() {
    let mut draft = Draft::new();
    draft.json["nodes"] = json!([{"mesh": 0}, {"children": [2]}, {"children": [0, 2]}]);
    assert_says(&draft, &["node 2 is its own ancestor"]);
}

#[test]
fn what_is_unsupported_is_named_with_a_way_round() {
    let mut draft = Draft::new();
    draft.texture("https://example.invalid/a.png");
    assert_says(&draft, &["example.invalid", "beside the model"]);
    draft.json["extensionsRequired"] = json!(["KHR_draco_mesh_compression"]);
    assert_says(&draft, &["KHR_draco_mesh_compression", "uncompressed"]);
    draft.json = json!({"asset": {"version": "1.0"}, "nodes": {"root": {}}});
    assert_says(&draft, &["version 1.0", "glTF 2.0"]);
    let other = halcyte_gltf::load(draft.write("cube.obj", "v 0 0 0")).unwrap_err();
    assert!(matches!(other.problem, Problem::NotGltf(_)), "{other}");
}

#[test]
fn a_value_of_the_wrong_type_is_named() {
    let mut draft = Draft::new();
    draft.json["accessors"][1]["count"] = 3.5.into();
    assert_says(&draft, &["accessors[1].count", "3.5"]);
}

#[test]
fn a_scene_with_nothing_to_draw_is_an_error() {
    let mut draft = Draft::new();
    draft.primitive()["indices"] = draft.accessor(&[0u8, 1], 5121, "SCALAR").into();
    assert_says(&draft, &["no triangles, lines or points"]);
}

#[test]
fn an_image_past_the_limit_is_refused_from_its_header() {
    let mut jpeg = std::io::Cursor::new(Vec::new());
    image::GrayImage::new(8, 8).write_to(&mut jpeg, image::ImageFormat::Jpeg).unwrap();
    let (mut draft, mut jpeg) = (Draft::new(), jpeg.into_inner());
    let frame = jpeg.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice([30_000_u16.to_be_bytes(); 2].as_flattened());
    draft.texture(&data_uri(&jpeg));
    assert_says(&draft, &["image 0, of 30000x30000 pixels", "Scale it down"]);
}

/// The JSON pointer of every value inside `value`.
fn pointers(value: &Value, at: String, out: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.iter().for_each(|(key, inner)| pointers(inner, format!("{at}/{key}"), out)),
        Value::Array(list) => list.iter().enumerate().for_each(|(i, inner)| pointers(inner, format!("{at}/{i}"), out)),
        _ => {}
    }
    out.push(at);
}

#[test]
fn any_one_wrong_value_gives_an_error_or_a_model_that_can_be_posed() {
    let mut draft = Draft::new();
    draft.texture(&data_uri(&png(image::GrayImage::new(1, 1))));
    draft.attribute("JOINTS_0", &[[0u8; 4]; 4], 5121, "VEC4");
    draft.attribute("WEIGHTS_0", &[[0.25f32; 4]; 4], 5126, "VEC4");
    draft.primitive()["indices"] = draft.accessor(&[0u8, 1, 2, 3], 5121, "SCALAR").into();
    let times = draft.accessor(&[0.0f32, 1.0], 5126, "SCALAR");
    let binds = draft.accessor(&[glam::Mat4::IDENTITY.to_cols_array()], 5126, "MAT4");
    draft.json["accessors"][1]["sparse"] =
        json!({"count": 1, "indices": {"bufferView": 4, "componentType": 5121}, "values": {"bufferView": 0}});
    draft.json["nodes"] = json!([{"mesh": 0, "skin": 0, "children": [1]}, {"scale": [1, 1, 1]}]);
    draft.json["skins"] = json!([{"joints": [1], "inverseBindMatrices": binds}]);
    draft.json["animations"] = json!([{
        "channels": [{"sampler": 0, "target": {"node": 1, "path": "scale"}}],
        "samplers": [{"input": times, "output": 0}],
    }]);
    draft.load().unwrap();

    let (good, mut places, mut refused) = (draft.gltf(), Vec::new(), 0);
    pointers(&good, String::new(), &mut places);
    for place in &places {
        for wrong in [json!(0), json!(1), json!(5), json!(u64::MAX), json!(3e38), json!([]), json!({}), json!("")] {
            draft.json = good.clone();
            *draft.json.pointer_mut(place).unwrap() = wrong;
            match halcyte_gltf::load(draft.write("wrong.gltf", draft.json.to_string())) {
                Err(_) => refused += 1,
                Ok(model) => {
                    let poses = model.animations.iter().map(|animation| model.pose(animation, 0.5));
                    assert!(poses.chain([model.rest_pose()]).all(|pose| model.bounds(&pose).is_some()), "{place}");
                }
            }
        }
    }
    assert!(refused > 4 * places.len(), "{refused} of {}", 8 * places.len());
}
