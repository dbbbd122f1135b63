//! References to textures that passes draw to and shaders write.

use std::sync::LazyLock;

use halcyte_layers::Call;
use halcyte_testing::allocations;

use crate::common::*;

static WRITTEN: LazyLock<Shader> = LazyLock::new(|| compile(include_str!("written.slang")));

type Layers = TextureRef<shape::D2Array>;

#[derive(Args)]
struct Survey<'a> {
    table: Span<'a, Layers>,
    seen: SpanMut<'a, [f32; 2]>,
}

#[derive(Args)]
struct Shadow<'a> {
    table: Span<'a, Layers>,
    sampler: ComparisonSampler,
    seen: SpanMut<'a, [f32; 2]>,
    depth: f32,
}

#[derive(Args)]
struct Store<'a> {
    table: Span<'a, Layers>,
    target: RwTexture2D<'a>,
}

#[derive(Args)]
struct Sum<'a> {
    table: Span<'a, Layers>,
}

fn layered(format: Format) -> TextureDesc<'static> {
    TextureDesc::d2(format, 1, 1).layers(2).attachment().refs()
}

fn table_of(device: &Device, textures: &[Texture]) -> Result<Buffer<Layers>> {
    device.buffer_from(&textures.iter().map(Texture::to_ref).collect::<Result<Vec<_>>>()?)
}

fn summing(fragment: &'static str) -> RenderPipelineDesc<'static> {
    RenderPipelineDesc::new(&WRITTEN, "cover", fragment).color(Format::R32Float)
}

fn clear_depth(encoder: &mut Encoder, view: &TextureView, depth: f32) -> Outcome {
    encoder.render_pass(&RenderPassDesc::new(&[]).depth(DepthAttachment::new(view).clear(depth))).map(drop)
}

#[test]
fn shadow_maps_are_compared_through_a_table_as_they_were_last_drawn() -> Outcome {
    let device = gpu();
    let maps = [Format::Depth32Float, Format::Depth16Unorm].map(|format| device.create_texture(&layered(format)));
    let maps = maps.into_iter().collect::<Result<Vec<_>>>()?;
    let (table, seen) = (table_of(&device, &maps)?, device.buffer(2)?);
    let pipeline = device.compute_pipeline::<Shadow>(&WRITTEN, "shadow")?;
    let sampler = device.create_comparison_sampler(&SamplerDesc::default().filter(Filter::Nearest), Compare::Less)?;
    let (frames, mut encoder) = ([[[0.25, 0.75], [0.75, 0.75]], [[0.75, 0.25], [0.25, 0.75]]], device.encoder()?);
    let mut results = Vec::new();
    for depths in frames {
        for (map, depths) in maps.iter().zip(depths) {
            (0..).zip(depths).try_for_each(|(layer, depth)| clear_depth(&mut encoder, &map.layer(layer)?, depth))?;
        }
        let args = Shadow { table: table.span(), sampler, seen: seen.span_mut(), depth: 0.5 };
        encoder.dispatch(&pipeline, &args, [2, 1, 1])?;
        results.push(encoder.read(seen.span())?);
    }
    encoder.submit()?;
    for (result, depths) in results.iter().zip(frames) {
        assert_eq!(result.wait()?, depths.map(|layers| layers.map(|depth| f32::from(0.5 < depth))));
    }
    Ok(())
}

#[test]
fn a_command_that_writes_any_part_of_a_texture_finds_it_blank_and_later_ones_see_what_it_wrote() -> Outcome {
    let device = gpu();
    let textures = [1.0f32, 2.0, 3.0]
        .map(|value| device.create_texture_from(&layered(Format::R32Float).storage(), &[0.0, value]).unwrap());
    let (table, seen, written) = (table_of(&device, &textures)?, device.buffer(3)?, textures[1].layer(0)?);
    let other = device.create_texture(&TextureDesc::d2(Format::R32Float, 1, 1).attachment())?;
    let survey = device.compute_pipeline::<Survey>(&WRITTEN, "survey")?;
    let store = device.compute_pipeline::<Store>(&WRITTEN, "store")?;
    let sum = device.create_render_pipeline::<Sum>(&summing("sum"))?;
    let store_once = device.create_render_pipeline::<Store>(&summing("storeOnce"))?;

    let (summed, stored) = (Sum { table: table.span() }, Store { table: table.span(), target: written.storage() });
    let (drawn, elsewhere, writes) =
        ([ColorAttachment::new(&written)], [ColorAttachment::new(&other)], [stored.target.into()]);
    let (drawing, storing) = (RenderPassDesc::new(&drawn), RenderPassDesc::new(&elsewhere).writes(&writes));
    let groups = device.buffer_from(&[[1u32; 3]])?;
    let recording = device.record(|encoder| encoder.render_pass(&drawing)?.draw(&sum, &summed, 0..3))?;
    let commands: [&dyn Fn(&mut Encoder) -> Outcome; 7] = [
        &|encoder| encoder.dispatch(&store, &stored, [1; 3]),
        &|encoder| encoder.dispatch_indirect(&store, &stored, groups.span()),
        &|encoder| encoder.render_pass(&drawing)?.draw(&sum, &summed, 0..3),
        &|encoder| encoder.render_pass(&storing)?.draw(&store_once, &stored, 0..3),
        &|encoder| encoder.split_render_pass(&drawing, 2)?.try_for_each(|mut part| part.draw(&sum, &summed, 0..3)),
        &|_| recording.submit().map(drop),
        &|_| recording.submit().map(drop),
    ];
    let look = |encoder: &mut Encoder| {
        encoder.dispatch(&survey, &Survey { table: table.span(), seen: seen.span_mut() }, [3, 1, 1])
    };
    for (index, command) in commands.into_iter().enumerate() {
        for same_encoder in [true, false] {
            run(&device, |encoder| encoder.clear_texture(&written))?;
            run(&device, |encoder| command(encoder).and_then(|()| if same_encoder { look(encoder) } else { Ok(()) }))?;
            if !same_encoder {
                run(&device, look)?;
            }
            assert_eq!(seen.read()?, [[0.0, 1.0], [103.0, 2.0], [0.0, 3.0]], "command {index}");
        }
    }
    Ok(())
}

#[test]
fn each_pass_of_a_row_finds_just_its_own_attachment_blank() -> Outcome {
    let device = gpu();
    let textures =
        [1.0f32, 2.0, 3.0].map(|value| device.create_texture_from(&layered(Format::R32Float), &[0.0, value]).unwrap());
    let (table, sum) = (table_of(&device, &textures)?, device.create_render_pipeline::<Sum>(&summing("sum"))?);
    let other = device.create_texture(&TextureDesc::d2(Format::R32Float, 1, 1).attachment())?;
    let draw = |encoder: &mut Encoder, view: &TextureView| {
        pass_on(encoder, view)?.draw(&sum, &Sum { table: table.span() }, 0..3)
    };
    // An encoder that is dropped leaves nothing for the next one to put back.
    draw(&mut device.encoder()?, &textures[0].layer(0)?)?;
    run(&device, |encoder| {
        textures.iter().try_for_each(|texture| draw(encoder, &texture.layer(0)?))?;
        draw(encoder, &other)
    })?;
    let firsts = textures.iter().chain([&other]).map(|texture| Ok(texture.read::<f32>()?[0]));
    assert_eq!(firsts.collect::<Result<Vec<_>>>()?, [23.0, 103.0, 120.0, 123.0]);
    Ok(())
}

#[test]
fn a_depth_attachment_that_is_only_tested_can_be_read_through_its_reference() -> Outcome {
    let device = gpu();
    let depth = [device.create_texture(&layered(Format::Depth32Float))?];
    let (table, layer) = (table_of(&device, &depth)?, depth[0].layer(1)?);
    let tested = DepthStencil::new(Format::Depth32Float).write(false);
    let sum = device.create_render_pipeline::<Sum>(&summing("sum").depth_stencil(tested))?;
    let picture = device.create_texture(&TextureDesc::d2(Format::R32Float, 1, 1).attachment())?;
    let colors = [ColorAttachment::new(&picture).clear([-1.0; 4])];
    for (attachment, expected) in [(DepthAttachment::new(&layer).read_only(), 0.5), (DepthAttachment::new(&layer), 0.0)]
    {
        run(&device, |encoder| {
            clear_depth(encoder, &layer, 0.5)?;
            let mut pass = encoder.render_pass(&RenderPassDesc::new(&colors).depth(attachment))?;
            pass.draw(&sum, &Sum { table: table.span() }, 0..3)
        })?;
        assert_eq!(picture.read::<f32>()?, [expected]);
    }
    Ok(())
}

#[test]
fn a_frame_costs_the_same_however_many_shadow_maps_the_table_holds_and_however_many_layers_it_draws() -> Outcome {
    let frame = |maps: usize, layers: u32| -> Result<_> {
        let (device, _, stats) = null(Null::new(), &DeviceDesc::default());
        let survey = device.compute_pipeline::<Survey>(&WRITTEN, "survey")?;
        let desc = layered(Format::Depth32Float).layers(6);
        let maps = (0..maps).map(|_| device.create_texture(&desc)).collect::<Result<Vec<_>>>()?;
        let (table, seen) = (table_of(&device, &maps)?, device.buffer(1)?);
        let views = (0..layers).map(|layer| maps[0].layer(layer)).collect::<Result<Vec<_>>>()?;
        device.wait_idle()?;
        stats.reset();
        run(&device, |encoder| {
            views.iter().try_for_each(|view| clear_depth(encoder, view, 1.0))?;
            let args = Survey { table: table.span(), seen: seen.span_mut() };
            encoder.dispatch(&survey, &args, [1; 3])
        })?;
        let counts = stats.counts();
        Ok((counts.calls(Call::CopyBuffer), counts.calls(Call::Barrier)))
    };
    let (few, many, cube) = (frame(1, 1)?, frame(500, 1)?, frame(500, 6)?);
    assert_eq!(few, many);
    // One copy hides the map, and one shows it again. Each further layer has only its own barrier.
    assert_eq!((few.0, cube), (2, (2, few.1 + 5)));
    Ok(())
}

#[test]
fn hiding_a_texture_allocates_nothing_once_warm_and_a_command_that_follows_no_reference_hides_none() -> Outcome {
    let stats = Stats::new();
    let device = Device::from_hal(stats.wrap(Box::new(Null::new())), &DeviceDesc::default())?;
    let texture = device.create_texture(&TextureDesc::d2(RGBA, 2, 2).all_mips().attachment().storage().refs())?;
    let (paint, top) = (device.compute_pipeline::<Paint>(&SHADER, "paint")?, texture.mip(0)?);
    let frame = || run(&device, |encoder| pass_on(encoder, &top).map(drop)).and_then(|point| device.wait(point));
    (0..4).try_for_each(|_| frame())?;
    let before = allocations().0;
    frame()?;
    assert_eq!(allocations().0, before);

    stats.reset();
    run(&device, |encoder| {
        encoder.dispatch(&paint, &Paint { target: top.storage(), color: ALL }, [1; 3])?;
        encoder.generate_mips(&texture)
    })?;
    assert_eq!(stats.counts().calls(Call::CopyBuffer), 0);
    Ok(())
}
