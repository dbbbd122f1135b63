//! Small models made here, each a row of square tiles whose colours are known.

use std::path::PathBuf;

use image::{RgbImage, Rgba, RgbaImage};
use serde_json::{Value, json};

use crate::{BACKGROUND, decode_srgb, encode_srgb, gap, screenshot};

/// Tiles two units wide in the plane z = 0, side by side along x.
pub struct Tiles {
    pub json: Value,
    count: usize,
    pub folder: tempfile::TempDir,
}

impl Tiles {
    /// Accessors: 0 positions, 1 normals, 2 upright coordinates, 3 upside-down ones, 4 vertex colours, 5 joints,
    /// 6 weights, 7 two times, 8 two translations, 9 tangents.
    pub fn new() -> Self {
        let floats = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
        let parts = [
            (floats(&[-1., -1., 0., 1., -1., 0., -1., 1., 0., 1., 1., 0.]), "VEC3", 4),
            (floats(&[0., 0., 1.].repeat(4)), "VEC3", 4),
            (floats(&[0., 1., 1., 1., 0., 0., 1., 0.]), "VEC2", 4),
            (floats(&[0., 0., 1., 0., 0., 1., 1., 1.]), "VEC2", 4),
            (floats(&[0.5, 0.25, 1.].repeat(4)), "VEC3", 4),
            (vec![0; 16], "VEC4", 4),
            (floats(&[1., 0., 0., 0.].repeat(4)), "VEC4", 4),
            (floats(&[0., 2.]), "SCALAR", 2),
            (floats(&[0., 0., 0., 4., 0., 0.]), "VEC3", 2),
            (floats(&[1., 0., 0., 1.].repeat(4)), "VEC4", 4),
        ];
        let (mut binary, mut accessors) = (Vec::new(), Vec::new());
        for (index, (bytes, shape, count)) in parts.into_iter().enumerate() {
            let code = if index == 5 { 5121 } else { 5126 };
            accessors.push(
                json!({"bufferView": 0, "byteOffset": binary.len(), "type": shape, "count": count, "componentType": code}),
            );
            binary.extend(bytes);
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("tiles.bin"), &binary).unwrap();
        let json = json!({
            "asset": {"version": "2.0"}, "accessors": accessors,
            "buffers": [{"uri": "tiles.bin", "byteLength": binary.len()}],
            "bufferViews": [{"buffer": 0, "byteLength": binary.len()}],
            "nodes": [], "meshes": [], "materials": [], "images": [], "textures": [], "samplers": [],
        });
        Self { json, count: 0, folder }
    }

    fn push(&mut self, list: &str, item: Value) -> usize {
        let list = self.json[list].as_array_mut().unwrap();
        list.push(item);
        list.len() - 1
    }

    fn texture(&mut self, image: &RgbaImage, sampler: Value) -> usize {
        let name = format!("{}.png", self.json["images"].as_array().unwrap().len());
        image.save(self.folder.path().join(&name)).unwrap();
        let texture =
            json!({"source": self.push("images", json!({"uri": name})), "sampler": self.push("samplers", sampler)});
        self.push("textures", texture)
    }

    /// Adds a tile at the end of the row, and gives its node.
    pub fn tile(&mut self, material: Value, attributes: &[(&str, usize)]) -> &mut Value {
        self.count += 1;
        self.layer(0.0, material, attributes)
    }

    /// Adds a tile at the same place in the row as the last.
    pub fn layer(&mut self, z: f32, material: Value, attributes: &[(&str, usize)]) -> &mut Value {
        let mut all = json!({"POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2});
        attributes.iter().for_each(|&(name, accessor)| all[name] = accessor.into());
        let primitive = json!({"attributes": all, "mode": 5, "material": self.push("materials", material)});
        let mesh = self.push("meshes", json!({"primitives": [primitive]}));
        let node = self.push("nodes", json!({"mesh": mesh, "translation": [2 * (self.count - 1), 0, z]}));
        &mut self.json["nodes"][node]
    }

    pub fn save(&self) -> PathBuf {
        let path = self.folder.path().join("Kacheln für Tests.GLTF");
        std::fs::write(&path, self.json.to_string()).unwrap();
        path
    }

    fn render(&self, options: &[&str]) -> Shot {
        let size = format!("{}x{SIDE}", SIDE * self.count);
        Shot(screenshot(&self.save(), &[options, &["--size", &size, "--frames", "4"]].concat()))
    }
}

/// The picture's height, and its width for each tile.
const SIDE: usize = 96;

struct Shot(RgbImage);

impl Shot {
    /// The pixel at a fraction of a tile's width and height, from its top left.
    fn at(&self, tile: usize, u: f32, v: f32) -> [u8; 3] {
        let pixel =
            |tiles: f32, whole: u32| (whole as f32 / 2.0 + (tiles * SIDE as f32 - whole as f32 / 2.0) / 1.08) as u32;
        self.0[(pixel(tile as f32 + u, self.0.width()), pixel(v, self.0.height()))].0
    }

    /// The middle of each quarter of a tile, in reading order.
    fn quarters(&self, tile: usize) -> [[u8; 3]; 4] {
        [(0.25, 0.25), (0.75, 0.25), (0.25, 0.75), (0.75, 0.75)].map(|(u, v)| self.at(tile, u, v))
    }

    fn brightness(&self, tile: usize, u: f32, v: f32) -> f32 {
        decode_srgb(self.at(tile, u, v)[1])
    }
}

const R: [u8; 3] = [255, 0, 0];
const G: [u8; 3] = [0, 255, 0];
const B: [u8; 3] = [0, 0, 255];
const W: [u8; 3] = [255; 3];

/// Red and green above blue and a transparent white.
fn quartered() -> RgbaImage {
    RgbaImage::from_raw(2, 2, vec![255, 0, 0, 255, 0, 255, 0, 255, 0, 0, 255, 255, 255, 255, 255, 0]).unwrap()
}

fn nearest() -> Value {
    json!({"magFilter": 9728, "minFilter": 9728})
}

pub fn painted(color: [f32; 4]) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorFactor": color, "metallicFactor": 0}})
}

fn textured(info: Value) -> Value {
    json!({"pbrMetallicRoughness": {"baseColorTexture": info}})
}

fn with(mut material: Value, key: &str, value: impl Into<Value>) -> Value {
    material[key] = value.into();
    material
}

#[test]
fn unlit_shows_every_byte_of_a_texture_unchanged() {
    let image =
        RgbaImage::from_fn(16, 16, |x, y| Rgba([16 * y + x, 255 - 16 * y - x, 16 * x + y, 255].map(|c| c as u8)));
    let mut tiles = Tiles::new();
    let texture = tiles.texture(&image, nearest());
    tiles.tile(textured(json!({"index": texture})), &[]);
    let shot = tiles.render(&["--unlit"]);
    for (x, y, texel) in image.enumerate_pixels() {
        assert_eq!(shot.at(0, (x as f32 + 0.5) / 16.0, (y as f32 + 0.5) / 16.0), texel.0[..3]);
    }
    assert_eq!(shot.0[(0, 0)].0, BACKGROUND);
}

#[test]
fn coordinate_sets_transforms_wrapping_and_mipmaps_choose_the_right_texels() {
    let mut tiles = Tiles::new();
    let repeat = tiles.texture(&quartered(), nearest());
    let mirror_and_clamp = tiles.texture(&quartered(), with(with(nearest(), "wrapS", 33648), "wrapT", 33071));
    let stripes = RgbaImage::from_fn(512, 512, |x, y| Rgba([if (x + y) % 2 == 0 { 255 } else { 0 }; 4]));
    let stripes = tiles.texture(&stripes, json!({}));
    let moved =
        |index: usize, by: Value| textured(json!({"index": index, "extensions": {"KHR_texture_transform": by}}));
    tiles.tile(textured(json!({"index": repeat})), &[]);
    tiles.tile(textured(json!({"index": repeat, "texCoord": 1})), &[("TEXCOORD_1", 3)]);
    tiles.tile(moved(repeat, json!({"offset": [0.5, 0]})), &[]);
    tiles.tile(moved(repeat, json!({"offset": [0, 1], "rotation": std::f32::consts::FRAC_PI_2})), &[]);
    tiles.tile(moved(mirror_and_clamp, json!({"offset": [1, 1]})), &[]);
    tiles.tile(textured(json!({"index": stripes})), &[]);
    let shot = tiles.render(&["--unlit"]);
    let expected = [[R, G, B, W], [B, W, R, G], [G, R, W, B], [B, R, W, G], [W, B, W, B]];
    assert_eq!([0, 1, 2, 3, 4].map(|tile| shot.quarters(tile)), expected);
    // Half of the light, not half of the byte.
    assert!(shot.quarters(5).iter().all(|&pixel| gap(pixel, [encode_srgb(0.5); 3]) <= 1), "{:?}", shot.quarters(5));
}

#[test]
fn back_faces_show_only_if_double_sided_and_mirroring_keeps_the_front() {
    let mut tiles = Tiles::new();
    let material = textured(json!({"index": tiles.texture(&quartered(), nearest())}));
    tiles.tile(material.clone(), &[])["rotation"] = json!([0, 1, 0, 0]);
    tiles.tile(with(material.clone(), "doubleSided", true), &[])["rotation"] = json!([0, 1, 0, 0]);
    tiles.tile(material.clone(), &[])["scale"] = json!([-1, 1, 1]);
    tiles.tile(material, &[])["scale"] = json!([1, 1, -1]);
    let shot = tiles.render(&["--unlit"]);
    assert_eq!(
        [0, 1, 2, 3].map(|tile| shot.quarters(tile)),
        [[BACKGROUND; 4], [G, R, W, B], [G, R, W, B], [BACKGROUND; 4]]
    );
}

#[test]
fn vertex_colours_multiply_masks_cut_and_blends_are_sorted() {
    let mut tiles = Tiles::new();
    let material = textured(json!({"index": tiles.texture(&quartered(), nearest())}));
    let glass = |color| with(painted(color), "alphaMode", "BLEND");
    tiles.tile(painted([1.0, 0.5, 0.2, 0.0]), &[("COLOR_0", 4)]);
    tiles.tile(with(material, "alphaMode", "MASK"), &[]);
    tiles.tile(glass([1.0, 0.0, 0.0, 0.5]), &[]);
    tiles.layer(-0.02, glass([0.0, 1.0, 0.0, 0.5]), &[]);
    tiles.layer(-0.04, painted([0.0, 0.0, 1.0, 1.0]), &[]);
    let shot = tiles.render(&["--unlit"]);
    assert_eq!(shot.at(0, 0.5, 0.5), [0.5, 0.125, 0.2].map(encode_srgb));
    assert_eq!(shot.quarters(1), [R, G, B, BACKGROUND]);
    assert!(gap(shot.at(2, 0.5, 0.5), [0.5, 0.25, 0.25].map(encode_srgb)) <= 1, "{:?}", shot.at(2, 0.5, 0.5));
}

#[test]
fn a_skin_is_at_rest_unless_a_time_is_given() {
    let mut tiles = Tiles::new();
    tiles.tile(painted([1.0, 0.0, 0.0, 1.0]), &[("JOINTS_0", 5), ("WEIGHTS_0", 6)])["skin"] = 0.into();
    tiles.count += 1;
    tiles.tile(painted([0.0, 1.0, 0.0, 1.0]), &[]);
    let joint = tiles.push("nodes", json!({}));
    tiles.json["skins"] = json!([{"joints": [joint]}]);
    tiles.json["animations"] = json!([{
        "channels": [{"sampler": 0, "target": {"node": joint, "path": "translation"}}],
        "samplers": [{"input": 7, "output": 8}],
    }]);
    let middles = |shot: Shot| [0, 1, 2].map(|tile| shot.at(tile, 0.5, 0.5));
    assert_eq!(middles(tiles.render(&["--unlit"])), [R, BACKGROUND, G]);
    assert_eq!(middles(tiles.render(&["--unlit", "--time", "1"])), [BACKGROUND, R, G]);
}

/// The sun is above, to the left and in front.
#[test]
fn light_follows_normal_maps_and_is_the_same_on_mirrored_and_back_faces() {
    let mut tiles = Tiles::new();
    let grey = painted([0.3, 0.3, 0.3, 1.0]);
    let tilts = [[38, 128, 218, 255], [218, 128, 218, 255], [128, 218, 218, 255], [128, 38, 218, 255]];
    let bumps = tiles.texture(&RgbaImage::from_raw(2, 2, tilts.concat()).unwrap(), nearest());
    let bumpy = with(grey.clone(), "normalTexture", json!({"index": bumps}));
    tiles.tile(grey.clone(), &[]);
    tiles.tile(grey.clone(), &[])["scale"] = json!([-1, 1, 1]);
    tiles.tile(with(grey, "doubleSided", true), &[])["rotation"] = json!([0, 1, 0, 0]);
    tiles.tile(bumpy.clone(), &[]);
    tiles.tile(bumpy, &[("TANGENT", 9)]);
    let shot = tiles.render(&[]);
    let flat = shot.brightness(0, 0.5, 0.5);
    for tile in [1, 2] {
        assert!((shot.brightness(tile, 0.5, 0.5) / flat - 1.0).abs() < 0.1, "tile {tile}");
    }
    for tile in [3, 4] {
        let [left, right, up, down] = shot.quarters(tile).map(|pixel| decode_srgb(pixel[1]));
        assert!(
            left > 1.3 * right && up > 1.2 * flat && flat > 1.5 * down,
            "{tile}: {left} {right} {up} {down} {flat}"
        );
    }
}

#[test]
fn a_tile_shades_the_wall_away_from_the_sun_and_darkens_it_close_by() {
    let mut tiles = Tiles::new();
    let grey = painted([0.5, 0.5, 0.5, 1.0]);
    tiles.tile(grey.clone(), &[]);
    tiles.layer(0.1, grey, &[])["scale"] = json!([0.3, 0.3, 1]);
    let shot = Shot(screenshot(&tiles.save(), &["--size", "384x384"]));
    // The wall is 3% smaller than the front of the box. The shadow lies 0.08 to the right and 0.13 below.
    let wall = |x: f32, y: f32| decode_srgb(shot.0[((192.0 + 172.7 * x) as u32, (192.0 - 172.7 * y) as u32)][1]);
    let (open, beside, shaded) = (wall(-0.75, 0.0), wall(-0.34, 0.0), wall(0.1, -0.38));
    assert!(shaded < 0.5 * open && beside < 0.95 * open && beside > 1.3 * shaded, "{open} {beside} {shaded}");
}

#[test]
fn a_bright_tile_blooms_over_its_neighbour() {
    let mut tiles = Tiles::new();
    let black = painted([0.0, 0.0, 0.0, 1.0]);
    let strong = json!({"KHR_materials_emissive_strength": {"emissiveStrength": 20}});
    tiles.tile(with(with(black.clone(), "emissiveFactor", json!([0, 1, 0])), "extensions", strong), &[]);
    tiles.tile(black, &[]);
    let shot = tiles.render(&[]);
    let (near, far) = (shot.brightness(1, 0.06, 0.5), shot.brightness(1, 0.9, 0.5));
    assert!(shot.brightness(0, 0.5, 0.5) > 0.9 && near > 2.0 * far, "{near} {far}");
}

fn glossy(extension: Value) -> Value {
    json!({"extensions": {"KHR_materials_pbrSpecularGlossiness": extension}})
}

#[test]
fn specular_glossiness_wins_over_its_fallback_and_shades_like_its_metallic_twin() {
    let mut tiles = Tiles::new();
    let red = tiles.texture(&RgbaImage::from_pixel(1, 1, Rgba([255, 0, 0, 255])), nearest());
    let fallback = json!({"baseColorTexture": {"index": red}, "metallicRoughnessTexture": {"index": red}});
    tiles.tile(with(glossy(json!({"diffuseFactor": [0, 1, 0, 1]})), "pbrMetallicRoughness", fallback), &[]);
    assert_eq!(tiles.render(&["--unlit"]).at(0, 0.5, 0.5), G);

    // A metal has no diffuse colour, and reflects its base colour.
    let (gold, light) = (Rgba([255, 188, 64, 102]), [255, 188, 64].map(decode_srgb));
    let metal = json!({"baseColorFactor": [light[0], light[1], light[2], 1], "roughnessFactor": 0.6});
    let [twin, by_factors, by_texture] = [
        json!({"pbrMetallicRoughness": metal}),
        glossy(json!({"diffuseFactor": [0, 0, 0, 1], "specularFactor": light, "glossinessFactor": 0.4})),
        glossy(json!({"diffuseFactor": [0, 0, 0, 1], "specularGlossinessTexture": {"index": 0}})),
    ]
    .map(|material| {
        let mut tiles = Tiles::new();
        tiles.texture(&RgbaImage::from_pixel(1, 1, gold), nearest());
        tiles.tile(material, &[]);
        tiles.render(&[]).at(0, 0.5, 0.5)
    });
    assert!(twin[0] > twin[2] + 50 && gap(twin, by_factors).max(gap(twin, by_texture)) <= 1, "{twin:?} {by_texture:?}");
}

#[test]
fn a_webp_texture_is_shown_with_or_without_a_fallback() {
    let mut tiles = Tiles::new();
    quartered().save(tiles.folder.path().join("a.webp")).unwrap();
    let webp = json!({"EXT_texture_webp": {"source": tiles.push("images", json!({"uri": "a.webp"}))}});
    let both = tiles.texture(&RgbaImage::new(1, 1), nearest());
    tiles.json["textures"][both]["extensions"] = webp.clone();
    let alone = tiles.push("textures", json!({"sampler": 0, "extensions": webp}));
    tiles.json["extensionsRequired"] = json!(["EXT_texture_webp"]);
    for index in [both, alone] {
        tiles.tile(textured(json!({"index": index})), &[]);
    }
    let shot = tiles.render(&["--unlit"]);
    assert_eq!([shot.quarters(0), shot.quarters(1)], [[R, G, B, W]; 2]);
}

#[test]
fn points_and_lines_are_drawn_between_their_vertices_in_every_mode() {
    // The vertices are a tile's corners: bottom left, bottom right, top left and top right.
    let places = [(0.0, 0.0), (1.0, 1.0), (0.5, 1.0), (0.5, 0.0), (0.25, 0.25), (0.25, 0.75), (0.0, 0.5)];
    for (mode, expected) in ["xx.....", "xxxx...", "xxxxxx.", "xxxxx.."].into_iter().enumerate() {
        let mut tiles = Tiles::new();
        tiles.tile(painted([1.0, 0.0, 0.0, 1.0]), &[]);
        let primitive = &mut tiles.json["meshes"][0]["primitives"][0];
        primitive["mode"] = mode.into();
        if mode % 2 == 0 {
            primitive["attributes"] = json!({"POSITION": 0});
        }
        for options in [&["--unlit"][..], &[]] {
            let shot = tiles.render(options);
            let mark = |&(u, v)| if shot.at(0, u, v)[0] / 2 > shot.at(0, u, v)[2] { 'x' } else { '.' };
            assert_eq!(places.iter().map(mark).collect::<String>(), expected, "mode {mode}, {options:?}");
        }
    }
}

#[test]
fn a_flat_model_is_seen_from_its_front_whichever_way_it_faces() {
    let half = std::f32::consts::FRAC_1_SQRT_2;
    // A floor, a ceiling, two walls, a tile that faces away, and a slope that holds the Z axis.
    let turns = [[-half, 0., 0., half], [half, 0., 0., half], [0., half, 0., half], [0., -half, 0., half]];
    for rotation in turns.into_iter().chain([[0., 1., 0., 0.], [-0.5, 0.5, 0., half]]) {
        let mut tiles = Tiles::new();
        tiles.tile(painted([1.0, 0.0, 0.0, 1.0]), &[])["rotation"] = json!(rotation);
        let picture = tiles.render(&["--unlit"]).0;
        let red = || picture.enumerate_pixels().filter(|(.., pixel)| pixel.0 == R);
        let inside = red().all(|(x, y, _)| [x, y].iter().all(|at| (1..SIDE as u32 - 1).contains(at)));
        assert!(red().count() > SIDE * SIDE / 10 && inside, "{rotation:?}: {} pixels", red().count());
    }
}
