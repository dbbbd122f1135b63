//! Shadow maps: cascades for the sun, and a cube for the glow.
//!
//! Each light's map is an array that one pass draws. Shading finds the layers in a table of stored references, so its
//! pass names no map, and the graph orders it after theirs all the same.

use std::ops::Range;

use glam::{Mat4, Vec2, Vec3};
use halcyte::{Buffer, BufferDesc, Device, Features, Span, Texture, TextureDesc};
use halcyte_graph::{Graph, GraphTexture, PassId};

use super::Frame;
use super::args::ShadowView;
use super::pipelines::DEPTH;
use crate::camera::Camera;
use crate::stage::Stage;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Light {
    Sun,
    Glow,
}

impl Light {
    /// Those that shine on a stage.
    pub fn all(stage: &Stage) -> Vec<Self> {
        [Self::Sun].into_iter().chain((stage.lights.glow_color != Vec3::ZERO).then_some(Self::Glow)).collect()
    }

    /// Its part of the table, which has an entry for each layer of its map.
    fn views(self) -> Range<usize> {
        match self {
            Self::Sun => 0..3,
            Self::Glow => 3..9,
        }
    }

    /// How many layers one pass draws: all, if a vertex shader can choose among them.
    pub fn layers_at_once(self, device: &Device) -> u32 {
        if device.features().contains(Features::LAYERED_RENDERING) { self.views().len() as u32 } else { 1 }
    }

    /// The side of its map, for a picture of this height.
    fn side(self, height: u32) -> u32 {
        let side = height.next_power_of_two().clamp(512, 2048);
        if self == Self::Sun { side } else { side / 2 }
    }
}

/// How many texels the filter and its offset reach beyond a point.
const BORDER: f32 = 8.0;

pub struct Shadows {
    /// References keep nothing alive, so this does.
    maps: Vec<(Light, Texture)>,
    views: Vec<ShadowView>,
    table: Buffer<ShadowView>,
}

impl Shadows {
    pub fn new(device: &Device, stage: &Stage) -> halcyte::Result<Self> {
        let maps = Light::all(stage).into_iter().map(|light| Ok((light, create_map(device, light, 1)?)));
        let table = device.create_buffer(&BufferDesc::new("shadow views"), Light::Glow.views().end)?;
        Ok(Self { maps: maps.collect::<halcyte::Result<_>>()?, views: Vec::new(), table })
    }

    /// Fits the maps to a picture of this height, and the cascades to its camera.
    pub fn update(&mut self, device: &Device, stage: &Stage, camera: &Camera, height: u32) -> halcyte::Result<()> {
        self.views.clear();
        for (light, map) in &mut self.maps {
            if map.width() != light.side(height) {
                *map = create_map(device, *light, light.side(height))?;
            }
            let (reference, side) = (map.to_ref()?, map.width() as f32);
            self.views.extend(map.layers().map(|layer| {
                let view = match light {
                    Light::Sun => cascade(stage, camera, side, layer),
                    Light::Glow => cube_face(stage, side, layer),
                };
                ShadowView { map: reference, layer, ..view }
            }));
        }
        self.table.write(0, &self.views)
    }

    /// A light's entries in the table. It has none unless it shines and shadows are `wanted`.
    pub fn of(&self, light: Light, wanted: bool) -> halcyte::Result<Span<'_, ShadowView>> {
        self.table.slice(if wanted && light.views().end <= self.views.len() { light.views() } else { 0..0 })
    }
}

fn create_map(device: &Device, light: Light, side: u32) -> halcyte::Result<Texture> {
    let desc = TextureDesc::d2(DEPTH, side, side).layers(light.views().len() as u32);
    device.create_texture(&desc.label("shadow map").attachment().refs())
}

/// The last cascade holds all that casts shadows. The others surround what the camera looks at, and shrink as it comes
/// closer. Depth is reversed, like the camera's.
fn cascade(stage: &Stage, camera: &Camera, side: f32, layer: u32) -> ShadowView {
    let (whole, is_last) = (stage.shadow_radius, layer as usize + 1 == Light::Sun.views().len());
    let to_sun = Mat4::look_to_rh(Vec3::ZERO, -stage.lights.sun_direction, Vec3::Y);
    let radius = if is_last { whole } else { whole.min(1.2 * camera.distance) * 0.25 * (1 << layer) as f32 };
    let texel = 2.0 * radius / side;
    // In whole texels, so that panning does not make edges crawl.
    let middle =
        if is_last { Vec2::ZERO } else { (to_sun.transform_point3(camera.target).truncate() / texel).round() * texel };
    let (low, high) = (middle - radius, middle + radius);
    ShadowView {
        world_to_map: (Mat4::orthographic_rh(low.x, high.x, low.y, high.y, whole, -whole) * to_sun).to_cols_array_2d(),
        reach: if is_last { 1.0 } else { 1.0 - 2.0 * BORDER / side },
        fade: if is_last { 0.0 } else { 0.25 },
        texel: Vec2::new(side.recip(), texel),
        ..ShadowView::default()
    }
}

/// The faces overlap, so that the filter never leaves one. The lamp itself lies before their near plane.
fn cube_face(stage: &Stage, side: f32, layer: u32) -> ShadowView {
    let (axis, reach) = (layer as usize / 2, 1.0 - 2.0 * BORDER / side);
    let (forward, up) =
        (Vec3::AXES[axis] * if layer.is_multiple_of(2) { 1.0 } else { -1.0 }, Vec3::AXES[(axis + 1) % 3]);
    let projection = Mat4::perspective_infinite_reverse_rh(2.0 * reach.recip().atan(), 1.0, stage.glow_radius);
    ShadowView {
        world_to_map: (projection * Mat4::look_to_rh(stage.lights.glow_position, forward, up)).to_cols_array_2d(),
        reach: 1.001 * reach,
        texel: Vec2::new(1.0, 2.0 / reach) / side,
        ..ShadowView::default()
    }
}

/// The imports of the maps, and the passes that draw them.
pub struct ShadowPasses {
    maps: Vec<GraphTexture>,
    passes: Vec<PassId>,
}

impl ShadowPasses {
    pub fn add(graph: &mut Graph<Frame>, shadows: &Shadows) -> Self {
        let (mut maps, mut passes) = (Vec::new(), Vec::new());
        for &(light, ref texture) in &shadows.maps {
            let name = if light == Light::Sun { "sun" } else { "glow" };
            let (map, at_once) = (
                graph.import_texture(&format!("shadow map of the {name}"), texture),
                light.layers_at_once(graph.device()),
            );
            maps.push(map);
            for first in texture.layers().step_by(at_once as usize) {
                let pass =
                    graph.render(&format!("shadows: {name}")).clear_depth(map.layers(first..first + at_once), 0.0);
                passes.push(pass.reads_static().run(move |pass, context| {
                    let Frame { meshes, pipelines, shadows, .. } = context.data;
                    let start = light.views().start + first as usize;
                    let views = start..start + at_once as usize;
                    let (seen, table) = (&shadows.views[views.clone()], shadows.table.slice(views)?);
                    Ok(meshes.draw_shadows(pass, &pipelines.scene, light, seen, table)?)
                }));
            }
        }
        Self { maps, passes }
    }

    pub fn update(&self, graph: &mut Graph<Frame>, frame: &Frame) -> halcyte_graph::Result<()> {
        self.maps
            .iter()
            .zip(&frame.shadows.maps)
            .try_for_each(|(&map, (_, texture))| graph.set_texture(map, texture))?;
        self.passes.iter().try_for_each(|&pass| graph.set_enabled(pass, frame.settings.shadows))
    }
}
