//! Each error names the condition that failed, and doing what it says works.

use halcyte::{Args, BufferDesc, Draw, Features, Format, SpanMut, SpanRef, TextureDesc, ViewDesc, ViewDimension};
use halcyte_graph::{Graph, GraphTexture, TextureSpec};

use crate::kernels::{Inputs, Kernels};
use crate::{checked, null};

const SMALL: fn() -> TextureSpec = || TextureSpec::new(Format::R32Uint).size(8, 8);

/// `build(graph, false)` must fail with each of `words`, and `build(graph, true)`, which does as they say, must run.
#[track_caller]
fn assert_mended(words: &[&str], build: impl Fn(&mut Graph, bool)) {
    let features = Features::COPY | Features::COMPUTE | Features::RENDER | Features::TEXTURE_COMPRESSION_BC;
    let device = checked(null().features(features).aliasing().queues());
    let [broken, mended] = [false, true].map(|mended| {
        let mut graph = Graph::new(&device);
        build(&mut graph, mended);
        graph.run(&())
    });
    let message = broken.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(
        !message.contains("create it with") || words.iter().any(|word| word.contains("create it with")),
        "{message}"
    );
    mended.unwrap();
}

fn import(graph: &mut Graph, desc: TextureDesc<'_>) -> GraphTexture {
    let texture = graph.device().create_texture(&desc).unwrap();
    graph.import_texture("import", &texture)
}

#[test]
fn a_cube_or_several_mips_that_a_shader_writes() {
    let cases = [(SMALL().cube(8), "`.layer(n)`"), (SMALL().size(16, 16).mips(2), "`.mip(n)`")];
    for (spec, words) in cases {
        assert_mended(&[words], |graph, mended| {
            let (kernels, whole) = (Kernels::new(graph.device()), graph.texture("texture", spec));
            let part = if mended { whole.mip(0).layer(0) } else { whole };
            graph.compute("fill").write(part).reads_static().keep().run(move |encoder, context| {
                Ok(kernels.fill_texture(encoder, kernels.counting(0), context.view(part)?, true)?)
            });
        });
    }
    assert_mended(&["is a cube", "`ViewDimension::D2Array`"], |graph, mended| {
        #[derive(Args)]
        struct Faces<'a> {
            faces: halcyte::RwTexture2DArray<'a, u32>,
        }
        let source = r#"import halcyte; struct Faces { RWTexture2DArray<uint4>.Handle faces; }
            [shader("compute"), numthreads(1, 1, 1)]
            void main(uniform Faces args) { RWTexture2DArray<uint4> faces = args.faces; faces[uint3(0)] = 1; }"#;
        let shader = graph.device().compile_shader("faces.slang", source).unwrap();
        let pipeline = graph.device().compute_pipeline::<Faces>(&shader, "main").unwrap();
        let cube = graph.texture("cube", SMALL().cube(8));
        graph.compute("fill").write(cube).keep().run(move |encoder, context| {
            let array = context.texture(cube)?.view(&ViewDesc::default().dimension(ViewDimension::D2Array))?;
            let faces = if mended { &array } else { context.view(cube)? }.storage();
            Ok(encoder.dispatch(&pipeline, &Faces { faces }, [1; 3])?)
        });
    });
}

#[test]
fn a_write_to_a_texture_that_is_named_only_as_read() {
    assert_mended(&["\"texture\"", "`write`"], |graph, mended| {
        let (kernels, texture) = (Kernels::new(graph.device()), graph.texture("texture", SMALL()));
        graph.clear_texture(texture, [0.0; 4]);
        let pass = graph.compute("fill").reads_static().keep();
        if mended { pass.write(texture) } else { pass.read(texture) }.run(move |encoder, context| {
            Ok(kernels.fill_texture(encoder, kernels.counting(0), context.view(texture)?, true)?)
        });
    });
}

#[test]
fn a_read_of_a_static_resource_and_of_one_that_the_graph_writes() {
    assert_mended(&["add `reads_static`"], |graph, mended| {
        let (kernels, target) = (Kernels::new(graph.device()), graph.texture("target", SMALL()));
        let pass = graph.render("draw").color(target).keep();
        if mended { pass.reads_static() } else { pass }
            .run(move |pass, _| Ok(pass.draw(&kernels.draw, &kernels.counting(0), 0..3)?));
    });
    assert_mended(&["`read`", "leaves out what a graph writes"], |graph, mended| {
        let (kernels, buffer) = (Kernels::new(graph.device()), graph.device().buffer::<u32>(1).unwrap());
        let (target, written) = (graph.texture("target", SMALL()), graph.import_buffer("written", &buffer));
        graph.clear_buffer(written);
        let pass = graph.render("draw").color(target).reads_static().keep();
        if mended { pass.read(written) } else { pass }.run(move |pass, _| {
            Ok(pass.draw(&kernels.draw, &Inputs { words: buffer.span(), ..kernels.counting(0) }, 0..3)?)
        });
    });
}

#[test]
fn copies_indices_and_indirect_draws_of_a_buffer_that_is_named_for_shaders() {
    for (words, to) in [("`copy_from`", false), ("`copy_to`", true)] {
        assert_mended(&[words], |graph, mended| {
            let buffer = graph.buffer::<u32>("buffer", 1);
            let pass = graph.compute("copy").write(buffer).keep();
            let pass = if !mended {
                pass
            } else if to {
                pass.copy_to(buffer)
            } else {
                pass.copy_from(buffer)
            };
            pass.run(move |encoder, context| {
                let span = context.span_mut(buffer)?;
                Ok(if to { encoder.clear(span) } else { encoder.read(span.into()).map(drop) }?)
            });
        });
    }
    for (words, indirect) in [("`read_indices`", false), ("`read_indirect`", true)] {
        assert_mended(&[words], |graph, mended| {
            let (kernels, target) = (Kernels::new(graph.device()), graph.texture("target", SMALL()));
            let buffer = graph.buffer::<Draw>("buffer", 1);
            graph.clear_buffer(buffer);
            let pass = graph.render("draw").color(target).read(buffer).reads_static().keep();
            let pass = if !mended {
                pass
            } else if indirect {
                pass.read_indirect(buffer)
            } else {
                pass.read_indices(buffer)
            };
            pass.run_prepared(move |mut start, context| {
                let (span, args) = (context.span(buffer)?, kernels.counting(0));
                if indirect {
                    let draws = start.prepare_draws(span, None)?;
                    return Ok(start.begin()?.draw_indirect(&kernels.draw, &args, &draws)?);
                }
                Ok(start.begin()?.draw_indexed(&kernels.draw, &args, span.cast::<u32>()?, 0..3)?)
            });
        });
    }
}

#[test]
fn a_compute_pass_that_draws() {
    assert_mended(&["cannot draw", "`generate_mips`"], |graph, mended| {
        let texture = import(graph, TextureDesc::d2(Format::Rgba8Unorm, 8, 8).mips(2).attachment());
        let generate = graph.compute("mips").copy_to(texture);
        let generate = generate.run(move |encoder, context| Ok(encoder.generate_mips(context.view(texture)?)?));
        if mended {
            graph.set_enabled(generate, false).unwrap();
            graph.generate_mips(texture);
        }
    });
}

#[test]
fn a_target_that_cannot_be_drawn_to() {
    let plain = TextureDesc::d2(Format::Rgba8Unorm, 8, 8);
    let draw = |graph: &mut Graph, target| _ = graph.render("draw").color(target).keep().run(|_, _| Ok(()));
    assert_mended(&["create it with `.attachment()`"], |graph, mended| {
        let target = import(graph, if mended { plain.attachment() } else { plain });
        draw(graph, target);
    });
    assert_mended(&["compressed", "`copy_to`"], |graph, mended| {
        let (source, target) = (import(graph, plain), import(graph, TextureDesc::d2(Format::Bc1RgbaUnorm, 8, 8)));
        if !mended {
            graph.blit(source, target);
            return;
        }
        let upload = graph.compute("upload").copy_to(target);
        upload.run(move |encoder, context| Ok(encoder.write_texture(context.texture(target)?, &[0u8; 32])?));
    });
    assert_mended(&["not 2D", "`write`"], |graph, mended| {
        let volume = graph.texture("volume", SMALL().size_3d(2, 2, 2));
        if mended { _ = graph.compute("fill").write(volume).keep().run(|_, _| Ok(())) } else { draw(graph, volume) }
    });
}

#[test]
fn a_depth_attachment_that_is_also_read() {
    assert_mended(&["`test_depth`"], |graph, mended| {
        let depth = graph.texture("depth", TextureSpec::new(Format::Depth32Float).size(8, 8));
        graph.clear_texture(depth, [1.0; 4]);
        let pass = graph.render("decals").read(depth).keep();
        if mended { pass.test_depth(depth) } else { pass.depth(depth) }.run(|_, _| Ok(()));
    });
}

#[test]
fn a_history_that_is_read_before_it_is_written_and_a_view_of_another_part() {
    assert_mended(&["`previous`"], |graph, mended| {
        let history = graph.history_buffer::<u32>("history", 1);
        graph.compute("read").read(if mended { history.previous } else { history.current }).keep().run(|_, _| Ok(()));
        graph.clear_buffer(history.current);
    });
    assert_mended(&["another part", "`Context::texture`"], |graph, mended| {
        let texture = graph.texture("texture", SMALL().mips(2));
        graph.compute("fill").write(texture).keep().run(move |_, context| {
            if mended {
                Ok(context.texture(texture)?.mip(1).map(drop)?)
            } else {
                context.view(texture.mip(1)).map(drop)
            }
        });
    });
}

#[test]
fn an_async_pass_that_follows_references() {
    #[derive(Args)]
    struct Follow<'a> {
        source: SpanRef<u32>,
        target: SpanMut<'a, u32>,
    }
    let source = r#"import halcyte; struct Follow { SpanRef<uint> source; SpanMut<uint> target; }
        [shader("compute"), numthreads(1, 1, 1)]
        void main(uniform Follow args) { args.target[0] = args.source.get()[0]; }"#;
    assert_mended(&["stored references", "Add `reads_static`"], |graph, mended| {
        let device = graph.device();
        let pipeline =
            device.compute_pipeline::<Follow>(&device.compile_shader("f.slang", source).unwrap(), "main").unwrap();
        let table = device.create_buffer::<u32>(&BufferDesc::default().refs(), 1).unwrap();
        let target = graph.buffer("target", 1);
        let pass = graph.compute("follow").write(target).prefer_async().keep();
        if mended { pass.reads_static() } else { pass }.run(move |encoder, context| {
            let args = Follow { source: table.to_ref()?, target: context.span_mut(target)? };
            Ok(encoder.dispatch(&pipeline, &args, [1; 3])?)
        });
    });
}
