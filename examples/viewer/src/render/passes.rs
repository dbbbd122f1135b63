//! The render graph: shadows, culled depth, ambient occlusion, the scene, anti-aliasing, bloom and tone mapping.

use std::time::Duration;

use glam::Vec2;
use halcyte::{Device, Texture};
use halcyte_graph::{Graph, GraphTexture, History, PassId, TextureSpec};

use super::args::{Blur, Encode, Occlusion, Shade, Tone};
use super::culling::{Culling, Surfaces};
use super::pipelines::{DEPTH, LIGHT, OCCLUSION, SAMPLES};
use super::shadows::{Light, ShadowPasses};
use super::{Frame, temporal};
use crate::Result;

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
    /// None in an unlit graph.
    effects: Option<Effects>,
}

/// A pass that is turned off leaves zeros, which here mean no occlusion and no bloom. The graph then culls what only that
/// pass needed.
struct Effects {
    shadows: ShadowPasses,
    culling: Culling,
    occlusion: PassId,
    mean_light: History<GraphTexture>,
    bloom: Vec<PassId>,
}

impl Effects {
    fn add(graph: &mut Graph<Frame>, frame: &Frame, output: GraphTexture) -> Self {
        let shadows = ShadowPasses::add(graph, &frame.shadows);
        let culling = Culling::add_passes(graph, frame);
        let (hidden, occlusion) = ambient_occlusion(graph, culling.surfaces.depth);
        let light = scene(graph, culling.surfaces, hidden);
        let mean_light = temporal::add_pass(graph, light, culling.surfaces);
        let (glow, bloom) = bloom(graph, mean_light.current);
        tone_mapping(graph, mean_light.current, glow, output);
        Self { shadows, culling, occlusion, mean_light, bloom }
    }

    fn update(&self, graph: &mut Graph<Frame>, frame: &Frame, is_cut: bool) -> halcyte_graph::Result<()> {
        self.shadows.update(graph, frame)?;
        self.culling.update(graph, frame)?;
        graph.set_enabled(self.occlusion, frame.settings.occlusion)?;
        self.bloom.iter().try_for_each(|&pass| graph.set_enabled(pass, frame.settings.bloom))?;
        if is_cut { graph.reset_history(self.mean_light) } else { Ok(()) }
    }
}

impl Passes {
    pub fn new(device: &Device, frame: &Frame, target: &Texture) -> Self {
        let mut graph = Graph::new(device);
        graph.set_timing(true);
        let output = graph.import_texture("output", target);
        let effects = (!frame.settings.unlit).then(|| Effects::add(&mut graph, frame, output));
        if effects.is_none() {
            base_color(&mut graph, output);
        }
        Self { graph, output, effects }
    }

    pub fn run(&mut self, frame: &Frame, target: &Texture, is_cut: bool) -> Result {
        let graph = &mut self.graph;
        self.effects.iter().try_for_each(|effects| effects.update(graph, frame, is_cut))?;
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

/// It comes before the scene, so that the scene can apply it to ambient light alone.
fn ambient_occlusion(graph: &mut Graph<Frame>, depth: GraphTexture) -> (GraphTexture, PassId) {
    let [noisy, smooth] = ["noisy occlusion", "occlusion"].map(|name| graph.texture(name, TextureSpec::new(OCCLUSION)));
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
                turn: frame.phase.turn(),
            };
            Ok(pass.draw(if blur { &pipelines.blur } else { &pipelines.gather }, &args, 0..3)?)
        })
    };
    step("ambient occlusion: gather", depth, noisy, false);
    (smooth, step("ambient occlusion: blur", noisy, smooth, true))
}

/// It has a depth buffer of its own, since no API promises that two vertex shaders give the very same depth.
fn scene(graph: &mut Graph<Frame>, Surfaces { shown, .. }: Surfaces, occlusion: GraphTexture) -> GraphTexture {
    let light = graph.texture("light", TextureSpec::new(LIGHT));
    let depth = graph.texture("scene depth", TextureSpec::new(DEPTH));
    let pass = graph.render("scene").color(light).clear_depth(depth, 0.0).read(occlusion).read_indirect(shown);
    pass.reads_static().run_prepared(move |mut start, context| {
        let frame = context.data;
        let shade = Shade {
            view: frame.view.span(),
            sun_views: frame.shadows.of(Light::Sun, frame.settings.shadows)?,
            glow_views: frame.shadows.of(Light::Glow, frame.settings.shadows)?,
            shadow_sampler: frame.shadow_sampler,
            occlusion: context.texture(occlusion)?.sampled(),
        };
        let draws = frame.meshes.prepare(&mut start, context.span(shown)?)?;
        Ok(frame.meshes.draw_lit(&mut start.begin()?, &frame.pipelines.scene, shade, &draws)?)
    });
    light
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

fn tone_mapping(graph: &mut Graph<Frame>, light: GraphTexture, bloom: GraphTexture, output: GraphTexture) {
    graph.render("tone mapping").clear_color(output, [0.0; 4]).read(light).read(bloom).run(move |pass, context| {
        let (frame, settings) = (context.data, context.data.settings);
        let args = Tone {
            scene: context.texture(light)?.sampled(),
            bloom: context.texture(bloom)?.sampled(),
            sampler: frame.smooth,
            bloom_share: if settings.bloom { BLOOM_SHARE } else { 0.0 },
            exposure: settings.exposure.exp2(),
        };
        Ok(pass.draw(&frame.pipelines.post.tone_map, &args, 0..3)?)
    });
}

/// All of an unlit graph. It is multisampled, so that one frame is the whole picture and no texel is blurred.
fn base_color(graph: &mut Graph<Frame>, output: GraphTexture) {
    let samples = graph.texture("colour samples", TextureSpec::new(LIGHT).samples(SAMPLES));
    let depth = graph.texture("depth samples", TextureSpec::new(DEPTH).samples(SAMPLES));
    let pass = graph.render("scene").clear_color(samples, UNLIT_BACKGROUND).clear_depth(depth, 0.0);
    pass.reads_static().run(|pass, context| {
        let frame = context.data;
        Ok(frame.meshes.draw_unlit(pass, &frame.pipelines.scene, frame.view.span())?)
    });
    graph.render("encoding").clear_color(output, [0.0; 4]).read(samples).run(move |pass, context| {
        let args = Encode { scene: context.texture(samples)?.sampled() };
        Ok(pass.draw(&context.data.pipelines.post.encode, &args, 0..3)?)
    });
}
