//! Loads files as exporters write them, and files that are damaged.

mod damaged;
mod valid;

use std::path::PathBuf;

use base64::Engine;
use halcyte_gltf::{Error, Model};
use serde_json::{Value, json};

const SQUARE: [[f32; 3]; 4] = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];

/// A model under construction, which starts as a square drawn as a strip.
struct Draft {
    json: Value,
    binary: Vec<u8>,
    folder: tempfile::TempDir,
}

impl Draft {
    fn new() -> Self {
        let json = json!({
            "asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}], "nodes": [{"mesh": 0}],
            "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "mode": 5}]}],
            "accessors": [], "bufferViews": [],
        });
        let mut draft = Self { json, binary: Vec::new(), folder: tempfile::tempdir().unwrap() };
        draft.accessor(&SQUARE, 5126, "VEC3");
        draft.primitive()["attributes"]["NORMAL"] = draft.accessor(&[[0.0f32, 0.0, 1.0]; 4], 5126, "VEC3").into();
        draft
    }

    fn primitive(&mut self) -> &mut Value {
        &mut self.json["meshes"][0]["primitives"][0]
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn view<T: bytemuck::Pod>(&mut self, data: &[T]) -> usize {
        let offset = self.binary.len();
        self.binary.extend(bytemuck::cast_slice::<T, u8>(data));
        self.binary.resize(self.binary.len().next_multiple_of(4), 0);
        self.push("bufferViews", json!({"buffer": 0, "byteOffset": offset, "byteLength": size_of_val(data)}))
    }

    fn accessor<T: bytemuck::Pod>(&mut self, data: &[T], code: u32, shape: &str) -> usize {
        let view = self.view(data);
        self.push("accessors", json!({"bufferView": view, "componentType": code, "type": shape, "count": data.len()}))
    }

    fn attribute<T: bytemuck::Pod>(&mut self, name: &str, data: &[T], code: u32, shape: &str) -> &mut Value {
        let index = self.accessor(data, code, shape);
        self.primitive()["attributes"][name] = index.into();
        &mut self.json["accessors"][index]
    }

    /// Gives the square a base colour texture from this address.
    fn texture(&mut self, uri: &str) -> &mut Value {
        self.json["images"] = json!([{"uri": uri}]);
        self.json["textures"] = json!([{"source": 0}]);
        self.json["materials"] = json!([{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]);
        self.primitive()["material"] = 0.into();
        &mut self.json["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }

    fn gltf(&self) -> Value {
        let mut json = self.json.clone();
        if json["buffers"].is_null() {
            json["buffers"] = json!([{"uri": data_uri(&self.binary), "byteLength": self.binary.len()}]);
        }
        json
    }

    fn glb(&self) -> Vec<u8> {
        let mut json = self.json.clone();
        json["buffers"] = json!([{"byteLength": self.binary.len()}]);
        let mut text = json.to_string().into_bytes();
        text.resize(text.len().next_multiple_of(4), b' ');
        let word = |value: usize| (value as u32).to_le_bytes();
        let header = [*b"glTF", word(2), word(28 + text.len() + self.binary.len()), word(text.len()), *b"JSON"];
        [header.as_flattened(), &text, &word(self.binary.len()), b"BIN\0", &self.binary].concat()
    }

    fn load(&self) -> Result<Model, Error> {
        halcyte_gltf::load(self.write("model.gltf", self.gltf().to_string()))
    }
}

fn data_uri(bytes: &[u8]) -> String {
    format!("data:application/octet-stream;base64,{}", base64::engine::general_purpose::STANDARD.encode(bytes))
}

fn png(image: impl Into<image::DynamicImage>) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, image::ImageFormat::Png).unwrap();
    bytes.into_inner()
}
