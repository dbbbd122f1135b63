//! The render graph: shadows, ambient occlusion, the scene, bloom and tone mapping.

use std::time::Duration;

use glam::Vec2;
use halcyte::{Device, Texture};
use halcyte_graph::{Graph, GraphTexture, PassId, TextureSpec};

use super::Frame;
use super::args::{Blur, Encode, Occlusion, Shade, Tone};
use super::pipelines::{DEPTH, LIGHT, OCCLUSION, SAMPLES};
use crate::Result;

pub const SHADOW_SIZE: u32 = 2048;

/// How far ambient occlusion looks, where the model's radius is one.
const OCCLUSION_RADIUS: f32 = 0.11;

const BLOOM_LEVELS: i32 = 6;

/// The share of the light that bloom scatters.
const BLOOM_SHARE: f32 = 0.1;

/// sRGB (48, 52, 60).
const UNLIT_BACKGROUND: [f64; 4] = [0.029_557, 0.034_340, 0.045_186, 1.0];

pub struct Passes {
    pub graph: Graph<Frame>,
    output: GraphTexture,
    /// A pass that is turned off leaves zeros, which here mean no shadow and no occlusion. The graph then culls what
    /// only that pass needed.
    switches: [PassId; 2],
    bloom: Vec<PassId>,
}

impl Passes {
    pub fn new(device: &Device, target: &Texture, unlit: bool) -> Self {
        let mut graph = Graph::new(device);
        graph.set_timing(true);
        let output = graph.import_texture("output", target);
        let (shadows, shadow_pass) = shadows(&mut graph);
        let (occlusion, occlusion_pass) = ambient_occlusion(&mut graph);
        let (samples, light) = scene(&mut graph, (!unlit).then_some([shadows, occlusion]));
        let (glow, bloom) = bloom(&mut graph, light);
        tone_mapping(&mut graph, samples, (!unlit).then_some(glow), output);
        Self { graph, output, switches: [shadow_pass, occlusion_pass], bloom }
    }

    pub fn run(&mut self, frame: &Frame, target: &Texture) -> Result {
        let (graph, settings) = (&mut self.graph, frame.settings);
        graph.set_enabled(self.switches[0], settings.shadows)?;
        graph.set_enabled(self.switches[1], settings.occlusion)?;
        self.bloom.iter().try_for_each(|&pass| graph.set_enabled(pass, settings.bloom))?;
        graph.resize(target.width(), target.height());
        graph.set_texture(self.output, target)?;
        graph.run(frame)?;
        Ok(())
    }

    /// The passes of one effect have one name before the colon, and are added up.
    pub fn timings(&mut self) -> Result<Vec<(String, Duration)>> {
        let mut effects: Vec<(String, Duration)> = Vec::new();
        for pass in self.graph.explain()?.passes() {
            let (name, Some(time)) = (pass.label.split(':').next().unwrap_or_default(), pass.gpu_time) else {
                continue;
            };
            match effects.iter_mut().find(|effect| effect.0 == name) {
                Some(effect) => effect.1 += time,
                None => effects.push((name.into(), time)),
            }
        }
        Ok(effects)
    }
}

fn shadows(graph: &mut Graph<Frame>) -> (GraphTexture, PassId) {
    let map = graph.texture("shadow map", TextureSpec::new(DEPTH).size(SHADOW_SIZE, SHADOW_SIZE));
    (map, depth_pass(graph, "shadows", map, true))
}

fn depth_pass(graph: &mut Graph<Frame>, label: &str, depth: GraphTexture, from_sun: bool) -> PassId {
    graph.render(label).clear_depth(depth, 0.0).reads_static().run(move |pass, context| {
        let frame = context.data;
        Ok(frame.meshes.draw_depth(pass, &frame.pipelines.scene, frame.view.span(), from_sun)?)
    })
}

/// It has a depth pass of its own, so that the scene can apply it to ambient light alone.
fn ambient_occlusion(graph: &mut Graph<Frame>) -> (GraphTexture, PassId) {
    let depth = graph.texture("depth", TextureSpec::new(DEPTH));
    let [noisy, smooth] = ["noisy occlusion", "occlusion"].map(|name| graph.texture(name, TextureSpec::new(OCCLUSION)));
    depth_pass(graph, "ambient occlusion: depth", depth, false);
    let mut step = |label, source: GraphTexture, target, blur: bool| {
        graph.render(label).clear_color(target, [0.0; 4]).read(depth).read(source).run(move |pass, context| {
            let (frame, pipelines) = (context.data, &context.data.pipelines.occlusion);
            let args = Occlusion {
                depth: context.texture(depth)?.sampled(),
                noisy: context.texture(source)?.sampled(),
                size: pass.size(),
                tan_half_view: frame.tan_half_view,
                near: frame.near,
                radius: OCCLUSION_RADIUS,
            };
            Ok(pass.draw(if blur { &pipelines.blur } else { &pipelines.gather }, &args, 0..3)?)
        })
    };
    step("ambient occlusion: gather", depth, noisy, false);
    (smooth, step("ambient occlusion: blur", noisy, smooth, true))
}

/// Gives each sample's light, and each pixel's mean. Without a shadow map and occlusion to read, it draws base colour.
fn scene(graph: &mut Graph<Frame>, shade: Option<[GraphTexture; 2]>) -> (GraphTexture, GraphTexture) {
    let samples = graph.texture("light samples", TextureSpec::new(LIGHT).samples(SAMPLES));
    let depth = graph.texture("depth samples", TextureSpec::new(DEPTH).samples(SAMPLES));
    let light = graph.texture("light", TextureSpec::new(LIGHT));
    let pass = graph.render("scene").clear_color(samples, UNLIT_BACKGROUND).resolve_to(light).clear_depth(depth, 0.0);
    shade.into_iter().flatten().fold(pass, |pass, input| pass.read(input)).reads_static().run(move |pass, context| {
        let (frame, view) = (context.data, context.data.view.span());
        let Some([shadows, occlusion]) = shade else {
            return Ok(frame.meshes.draw_unlit(pass, &frame.pipelines.scene, view)?);
        };
        let (shadows, occlusion) = (context.texture(shadows)?.sampled(), context.texture(occlusion)?.sampled());
        let shade = Shade { view, shadows, shadow_sampler: frame.shadow_sampler, occlusion };
        Ok(frame.meshes.draw_lit(pass, &frame.pipelines.scene, shade)?)
    });
    (samples, light)
}

/// Halves the picture again and again, then blends each level into the one above it.
fn bloom(graph: &mut Graph<Frame>, light: GraphTexture) -> (GraphTexture, Vec<PassId>) {
    let level = |n| graph.texture(&format!("bloom {n}"), TextureSpec::new(LIGHT).scaled(0.5f32.powi(n)));
    let levels: Vec<_> = [light].into_iter().chain((1..=BLOOM_LEVELS).map(level)).collect();
    let steps = (1..levels.len()).map(|to| (to - 1, to)).chain((2..levels.len()).rev().map(|from| (from, from - 1)));
    let add = |(from, to): (usize, usize)| {
        let (source, shrink) = (levels[from], from < to);
        let pass = graph.render(&format!("bloom: {from} to {to}")).read(source);
        let pass = if shrink { pass.clear_color(levels[to], [0.0; 4]) } else { pass.color(levels[to]) };
        pass.run(move |pass, context| {
            let (source, post) = (context.texture(source)?, &context.data.pipelines.post);
            let texel = Vec2::new(source.width() as f32, source.height() as f32).recip();
            let args = Blur { source: source.sampled(), sampler: context.data.smooth, texel };
            Ok(pass.draw(if shrink { &post.shrink } else { &post.grow }, &args, 0..3)?)
        })
    };
    (levels[1], steps.map(add).collect())
}

/// Without bloom to read, it only encodes the light as sRGB.
fn tone_mapping(graph: &mut Graph<Frame>, samples: GraphTexture, bloom: Option<GraphTexture>, output: GraphTexture) {
    let pass = graph.render("tone mapping").clear_color(output, [0.0; 4]).read(samples);
    bloom.into_iter().fold(pass, |pass, bloom| pass.read(bloom)).run(move |pass, context| {
        let (settings, post) = (context.data.settings, &context.data.pipelines.post);
        let scene = context.texture(samples)?.sampled();
        let Some(bloom) = bloom else { return Ok(pass.draw(&post.encode, &Encode { scene }, 0..3)?) };
        let args = Tone {
            scene,
            bloom: context.texture(bloom)?.sampled(),
            sampler: context.data.smooth,
            bloom_share: if settings.bloom { BLOOM_SHARE } else { 0.0 },
            exposure: settings.exposure.exp2(),
        };
        Ok(pass.draw(&post.tone_map, &args, 0..3)?)
    });
}
