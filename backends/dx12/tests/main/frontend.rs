//! The barriers that the safe API really produces keep Direct3D's rules, and wrong translations of them do not.

use halcyte::*;
use halcyte_dx12::barrier::{Resource, States, Step};
use halcyte_graph::{AsyncCompute, Graph, Order, TextureSpec};
use halcyte_layers::Null;

use crate::replay::{Fault, Replay};
use crate::rules::Broken;

const SHADER: &str = r#"
    import halcyte;
    struct Mix { Span<uint> from; SpanMut<uint> to; Texture2D<float4>.Handle source; RWTexture2D<float4>.Handle target; }
    struct Look { Span<uint> from; Texture2D<float4>.Handle source; }

    [shader("compute"), numthreads(1, 1, 1)]
    void mix(uniform Mix args) {
        args.to[0] = args.from[0] % 3;
        args.target[uint2(0)] = args.source.Load(int3(0));
    }
    [shader("vertex")] float4 place(uint id: SV_VertexID, uniform Look args): SV_Position { return args.from[id]; }
    [shader("fragment")] float4 shade(uniform Look args): SV_Target { return args.source.Load(int3(0)); }
"#;

#[derive(Args)]
struct Mix<'a> {
    from: Span<'a, u32>,
    to: SpanMut<'a, u32>,
    source: Texture2D<'a>,
    target: RwTexture2D<'a>,
}

#[derive(Args)]
struct Look<'a> {
    from: Span<'a, u32>,
    source: Texture2D<'a>,
}

const COLOR: Format = Format::Rgba8Unorm;
const DEPTH: Format = Format::Depth32FloatStencil8;
const SIDE: u32 = 8;

/// The resources that one queue may use.
#[derive(Clone, Default)]
struct Pool {
    buffers: Vec<Buffer<u32>>,
    /// Each is one mip of one layer.
    colors: Vec<TextureView>,
    depths: Vec<TextureView>,
}

impl Pool {
    fn add(&mut self, device: &Device, shared: bool) -> Result<()> {
        let share = |desc: TextureDesc<'static>| if shared { desc.shared() } else { desc };
        let buffer = if shared { BufferDesc::new("").shared() } else { BufferDesc::new("") };
        self.buffers.extend([device.create_buffer(&buffer, 256)?, device.create_buffer(&buffer, 256)?]);
        let layered = device
            .create_texture(&share(TextureDesc::d2(COLOR, SIDE, SIDE).layers(2).mips(2).attachment().storage()))?;
        for layer in 0..2 {
            self.colors.push(layered.view(&ViewDesc::default().mips(0..1).layers(layer..layer + 1))?);
        }
        self.colors
            .push(device.create_texture(&share(TextureDesc::d2(COLOR, SIDE, SIDE).attachment().storage()))?.mip(0)?);
        let depth = device.create_texture(&share(TextureDesc::d2(DEPTH, SIDE, SIDE).layers(2).attachment()))?;
        self.depths.extend([depth.layer(0)?, depth.layer(1)?]);
        Ok(())
    }
}

struct Scene {
    mix: ComputePipeline<Mix<'static>>,
    /// For one sample with depth, and for four without.
    looks: [RenderPipeline<Look<'static>>; 2],
    samples: Texture,
}

/// How many kinds of command [`Scene::record`] knows. A transfer queue can do the first 5, and a compute queue 8.
const KINDS: usize = 14;

impl Scene {
    fn new(device: &Device) -> Result<Self> {
        let shader = device.compile_shader("scene.slang", SHADER)?;
        let look = RenderPipelineDesc::new(&shader, "place", "shade").color(COLOR);
        let tested = look.clone().depth_stencil(DepthStencil::new(DEPTH).write(false));
        Ok(Self {
            mix: device.compute_pipeline::<Mix>(&shader, "mix")?,
            looks: [
                device.create_render_pipeline::<Look>(&tested)?,
                device.create_render_pipeline::<Look>(&look.samples(4))?,
            ],
            samples: device.create_texture(&TextureDesc::d2(COLOR, SIDE, SIDE).attachment().samples(4))?,
        })
    }

    fn record(&self, encoder: &mut Encoder, kind: usize, pool: &Pool, random: &mut fastrand::Rng) -> Result<()> {
        let (mut buffers, mut colors): (Vec<_>, Vec<_>) = (pool.buffers.iter().collect(), pool.colors.iter().collect());
        random.shuffle(&mut buffers);
        random.shuffle(&mut colors);
        let ((from, to), (source, target)) = ((buffers[0], buffers[1]), (colors[0], colors[1]));
        let depth = &pool.depths[random.usize(..pool.depths.len())];
        let (source_texture, target_texture) = (source.texture(), target.texture());
        let (read, written) = (
            source_texture.region().layer(source.layers().start),
            target_texture.region().layer(target.layers().start),
        );
        let mix =
            |from, source| Ok::<_, Error>(Mix { from, to: to.slice_mut(..128)?, source, target: target.storage() });
        let (look, attachments) =
            (Look { from: from.span(), source: source.sampled() }, [ColorAttachment::new(target)]);
        let pass = RenderPassDesc::new(&attachments).depth(DepthAttachment::new(depth));
        match kind {
            0 => encoder.copy(from.span(), to.span_mut()),
            1 => encoder.clear(to.slice_mut(4..)?),
            2 => encoder.copy_texture(read, written),
            3 => encoder.copy_from_texture(read, to.slice_mut(..64)?),
            4 => encoder.copy(to.slice(..64)?, to.slice_mut(64..128)?),
            5 => encoder.dispatch(&self.mix, &mix(from.span(), source.sampled())?, [1; 3]),
            6 => encoder.dispatch(&self.mix, &mix(to.slice(128..)?, depth.sampled())?, [1; 3]),
            7 => encoder.dispatch_indirect(
                &self.mix,
                &mix(from.span(), source.sampled())?,
                from.slice(252..255)?.cast()?,
            ),
            8 => encoder.render_pass(&pass)?.draw_indexed(&self.looks[0], &look, to.span(), 0..3),
            9 => {
                let pass = pass.depth(DepthAttachment::new(depth).read_only());
                let look = Look { source: depth.sampled(), ..look };
                encoder.split_render_pass(&pass, 2)?.try_for_each(|mut part| part.draw(&self.looks[0], &look, 0..3))
            }
            10 => {
                let attachments = [ColorAttachment::new(&self.samples).clear([0.0; 4]).resolve(target)];
                encoder.render_pass(&RenderPassDesc::new(&attachments))?.draw(&self.looks[1], &look, 0..3)
            }
            11 => {
                let draws = encoder.prepare_draws(to.slice(248..)?.cast()?, None)?;
                encoder.render_pass(&pass)?.draw_indirect(&self.looks[0], &look, &draws)
            }
            12 => encoder.generate_mips(&target_texture),
            _ => encoder.clear_texture(depth),
        }
    }
}

/// A device with Direct3D's limits and queues, and no GPU.
fn device(replay: &Replay) -> Result<Device> {
    let features = Features::COPY | Features::COMPUTE | Features::RENDER;
    let mut limits = Limits::default();
    (limits.copy_offset_alignment, limits.copy_row_alignment, limits.indirect_needs_ids) = (512, 256, true);
    let null = Null::new().features(features).limits(limits).queues().presentation().aliasing();
    Device::from_hal(replay.wrap(Box::new(null)), &DeviceDesc::default())
}

/// Every kind of command in a seeded order, on all three queues, with recordings, uploads and frames among them.
fn work(replay: &Replay) -> Result<()> {
    let device = device(replay)?;
    let (scene, mut random, mut shared) = (Scene::new(&device)?, fastrand::Rng::with_seed(12), Pool::default());
    shared.add(&device, true)?;
    let mut main = shared.clone();
    main.add(&device, false)?;
    let uploaded = TextureDesc::d2(COLOR, SIDE, SIDE).attachment().storage();
    main.colors.push(device.upload_texture(&uploaded, &[7_u32; (SIDE * SIDE) as usize])?.wait()?.mip(0)?);
    main.buffers.push(device.upload_buffer(&BufferDesc::new(""), &[0_u32; 256])?.wait()?);
    let recording = device.record(|encoder| {
        [0, 5, 8, 10].into_iter().try_for_each(|kind| scene.record(encoder, kind, &main, &mut random))
    })?;
    let mut surface = device.create_headless_surface(&SurfaceDesc::new(SIDE, SIDE))?;

    for round in 0..90 {
        let (queue, kinds, pool) =
            [(Queue::Main, KINDS, &main), (Queue::Compute, 8, &shared), (Queue::Transfer, 5, &shared)][round % 3];
        let mut batch: Vec<Work> = Vec::new();
        for _ in 0..random.usize(1..=2) {
            let mut encoder = device.encoder_on(queue)?;
            (0..random.usize(1..8))
                .try_for_each(|_| scene.record(&mut encoder, random.usize(..kinds), pool, &mut random))?;
            batch.push(encoder.into());
        }
        batch.extend((round % 9 == 0).then(|| (&recording).into()));
        device.submit(batch)?;
        if let Some(frame) = (round % 10 == 0).then(|| surface.acquire()).transpose()?.flatten() {
            if random.bool() {
                let mut encoder = device.encoder()?;
                encoder.blit(&main.colors[0], &frame, Filter::Linear)?;
                encoder.submit()?;
            }
            frame.present()?;
        }
    }
    device.wait_idle()
}

#[test]
fn the_safe_api_keeps_the_rules_for_states() {
    let replay = Replay::default();
    work(&replay).unwrap();
    replay.assert_clean();
}

/// Three frames of a long chain of passes, whose transients take turns in the same memory.
fn frames(replay: &Replay, order: Order) -> halcyte_graph::Result<()> {
    let device = device(replay)?;
    let mix = Scene::new(&device)?.mix;
    let screen = device.create_texture(&TextureDesc::d2(COLOR, SIDE, SIDE).attachment())?;
    let mut graph = Graph::new(&device);
    graph.resize(SIDE, SIDE);
    graph.set_order(order);
    graph.set_async_compute(AsyncCompute::Marked);

    let history = graph.history_texture("history", TextureSpec::new(COLOR));
    let (mut color, mut from) = (history.previous, graph.buffer::<u32>("zeros", 64));
    graph.clear_buffer(from);
    for step in 0..4 {
        let [samples, resolved, mixed, copied, depth] = [
            TextureSpec::new(COLOR).samples(4),
            TextureSpec::new(COLOR).all_mips(),
            TextureSpec::new(COLOR),
            TextureSpec::new(COLOR),
            TextureSpec::new(Format::Depth32Float),
        ]
        .map(|spec| graph.texture("texture", spec));
        let to = graph.buffer::<u32>("buffer", 64);
        graph
            .render("samples")
            .clear_color(samples, [0.0; 4])
            .resolve_to(resolved.mip(0))
            .read(color)
            .run(|_, _| Ok(()));
        graph.generate_mips(resolved);
        graph.render("depth").clear_depth(depth, 1.0).read(resolved).run(|_, _| Ok(()));
        let (mix, source) = (mix.clone(), if step < 2 { resolved } else { depth });
        let pass = graph.compute("mix").read(from).write(to).read(source).write(mixed);
        (if step % 2 == 0 { pass.prefer_async() } else { pass }).run(move |encoder, context| {
            let (source, target) = (context.view(source)?.sampled(), context.view(mixed)?.storage());
            Ok(encoder.dispatch(
                &mix,
                &Mix { from: context.span(from)?, to: context.span_mut(to)?, source, target },
                [1; 3],
            )?)
        });
        graph.copy_texture(mixed, copied);
        graph.render("over").color(copied).test_depth(depth).read(to).run(|_, _| Ok(()));
        (color, from) = (copied, to);
    }
    graph.copy_texture(color, history.current);
    let output = graph.import_texture("screen", &screen);
    graph.blit(color, output);
    (0..3).try_for_each(|_| graph.run(&()).map(drop))
}

#[test]
fn the_render_graph_keeps_the_rules_for_states_and_aliasing() {
    for order in [Order::default(), Order::Random(1), Order::Random(2), Order::Random(3)] {
        let replay = Replay::default();
        frames(&replay, order).unwrap();
        replay.assert_clean();
    }
    let replay = Replay::with_fault(|step| Some(step).filter(|step| !matches!(step, Step::Aliasing(_))));
    frames(&replay, Order::default()).unwrap();
    assert!(replay.broken().iter().any(|(broken, _)| *broken == Broken::NotActive));
}

/// Rewrites the states of each transition of a texture, or else of a buffer.
fn rewrite(step: Step, of_textures: bool, change: fn(States, States) -> (States, States)) -> Option<Step> {
    match step {
        Step::Transition { resource, subresource, before, after }
            if matches!(resource, Resource::Texture(_)) == of_textures =>
        {
            let (before, after) = change(before, after);
            (before != after).then_some(Step::Transition { resource, subresource, before, after })
        }
        step => Some(step),
    }
}

#[test]
fn each_wrong_model_breaks_the_rule_that_it_should() {
    const PIXEL: States = States::PIXEL_SHADER_RESOURCE;
    fn reads(states: States) -> bool {
        states.contains(States::NON_PIXEL_SHADER_RESOURCE)
    }
    let faults: [(&str, Fault, Broken); 6] = [
        (
            "buffers are left to promotion",
            |step| rewrite(step, false, |_, after| (after, after)),
            Broken::AccessInTheWrongState,
        ),
        (
            "a buffer at rest is taken to be in COMMON",
            |step| rewrite(step, false, |before, after| (if reads(before) { States::empty() } else { before }, after)),
            Broken::BeforeIsNotTheState,
        ),
        (
            "every queue has the pixel state",
            |step| rewrite(step, false, |before, after| (before, if reads(after) { after | PIXEL } else { after })),
            Broken::StateDoesNotSuitTheQueue,
        ),
        (
            "a shared texture rests in a read state",
            |step| {
                rewrite(step, true, |before, after| {
                    (before, if after.is_empty() { States::COPY_SOURCE } else { after })
                })
            },
            Broken::NotCommonOnTheCopyQueue,
        ),
        (
            "depth can be tested in any read state",
            |step| rewrite(step, true, |before, after| (before - States::DEPTH_READ, after - States::DEPTH_READ)),
            Broken::AccessInTheWrongState,
        ),
        (
            "stencil is no subresource of its own",
            |step| {
                Some(step).filter(|step| {
                    !matches!(step, Step::Transition { subresource: Some(2..), after: States::DEPTH_WRITE, .. })
                })
            },
            Broken::AccessInTheWrongState,
        ),
    ];
    for (name, fault, expected) in faults {
        let replay = Replay::with_fault(fault);
        work(&replay).unwrap();
        assert!(replay.broken().iter().any(|(broken, _)| *broken == expected), "{name}: not {expected:?}");
    }
}
