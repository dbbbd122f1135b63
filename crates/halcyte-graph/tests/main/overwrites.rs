//! Checked overwrites: nothing is zeroed, and nothing stale is ever seen.

use std::sync::LazyLock;

use halcyte::{
    Args, Buffer, ComputePipeline, Device, DeviceDesc, Encoder, Format, RwTexture2D, Shader, SpanMut, Texture,
    TextureDesc, shader,
};
use halcyte_graph::{Graph, TextureSpec};
use halcyte_testing::{allocations, gpu};

use crate::null;

static SHADER: LazyLock<Shader> = LazyLock::new(|| {
    shader::Compiler::default().compile("overwrites.slang", include_str!("overwrites.slang")).unwrap()
});

const SIZE: [u32; 3] = [12, 5, 1];

#[derive(Args, Clone, Copy)]
struct Targets<'a> {
    texels: RwTexture2D<'a, u32>,
    words: SpanMut<'a, u32>,
    spare: SpanMut<'a, u32>,
    size: [u32; 2],
    split: u32,
}

type Pipeline = ComputePipeline<Targets<'static>>;
type Record = Box<dyn Fn(&mut Encoder, Targets<'_>) -> halcyte::Result<()> + Send>;

/// A graph whose one pass overwrites a transient texture or buffer as the run's data says, and what that is copied to.
struct Rig {
    graph: Graph<Record>,
    texels: Texture,
    words: Buffer<u32>,
}

impl Rig {
    fn new(device: &Device, overwrites_words: bool) -> Self {
        let result = device.create_texture(&TextureDesc::d2(Format::R32Uint, SIZE[0], SIZE[1])).unwrap();
        let (mut graph, result_words) = (Graph::<Record>::new(device), device.buffer(SIZE[0] as usize).unwrap());
        let texels = graph.texture("texels", TextureSpec::new(Format::R32Uint).size(SIZE[0], SIZE[1]));
        let [words, spare] = ["words", "spare"].map(|label| graph.buffer::<u32>(label, SIZE[0] as usize));
        let pass = graph.compute("fill").write(spare);
        let pass = if overwrites_words {
            pass.checked_overwrite(words).write(texels)
        } else {
            pass.checked_overwrite(texels).write(words)
        };
        pass.run(move |encoder, context| {
            let (texels, words, spare) = (context.view(texels)?, context.span_mut(words)?, context.span_mut(spare)?);
            let args = Targets { texels: texels.storage(), words, spare, size: [SIZE[0], SIZE[1]], split: 3 };
            Ok((context.data)(encoder, args)?)
        });
        let outputs = (graph.import_texture("result", &result), graph.import_buffer("result", &result_words));
        graph.copy_texture(texels, outputs.0);
        graph.copy_buffer(words, outputs.1);
        Self { graph, texels: result, words: result_words }
    }

    #[track_caller]
    fn refuses(
        &mut self,
        why: &str,
        record: impl Fn(&mut Encoder, Targets<'_>) -> halcyte::Result<()> + Send + 'static,
    ) {
        let message = self.graph.run(&(Box::new(record) as Record)).unwrap_err().to_string();
        assert!(message.contains("\"fill\"") && message.contains(why), "{message}");
    }
}

fn overwriting(pipeline: Pipeline) -> Record {
    Box::new(move |encoder, args| encoder.dispatch_overwriting(&pipeline, &args, SIZE))
}

fn every_texel() -> Vec<u32> {
    (0..SIZE[1]).flat_map(|y| (0..SIZE[0]).map(move |x| 1 + x + 100 * y)).collect()
}

#[test]
fn the_compiler_proves_an_overwrite_only_where_there_is_one() {
    let bundle = Shader::from_bundle(&SHADER.to_bundle(&[]).unwrap()).unwrap();
    for entry in SHADER.entries() {
        let expected = match entry.name.as_str() {
            "plain" | "guardedByItsSize" => vec![(0, vec![])],
            "guardedByArguments" => vec![(0, vec![(0, 40), (1, 44)])],
            "words" => vec![(8, vec![])],
            _ => vec![],
        };
        let bounds = |proof: &shader::Overwrite| proof.bounds.iter().map(|bound| (bound.axis, bound.offset)).collect();
        let proved: Vec<(u32, Vec<_>)> = entry.overwrites.iter().map(|proof| (proof.offset, bounds(proof))).collect();
        assert_eq!(proved, expected, "{}", entry.name);
        assert_eq!(bundle.entry(&entry.name).unwrap().overwrites, entry.overwrites);
    }
}

#[test]
fn an_element_counts_as_overwritten_once_each_of_its_fields_is() {
    const SOURCE: &str = r#"
        import halcyte;
        struct Light { float3 place; uint kind; float2 cone; }
        struct Args { SpanMut<Light> built; SpanMut<Light> byFields; SpanMut<Light> butOne; SpanMut<Light> butOneLane; uint lane; }
        [shader("compute"), numthreads(64, 1, 1)]
        void main(uint3 id: SV_DispatchThreadID, uniform Args args) {
            args.built[id.x] = Light(float3(1), id.x, float2(2));
            args.byFields[id.x].cone = 2; args.byFields[id.x].place = 1; args.byFields[id.x].kind = 0;
            args.butOne[id.x].cone = 2; args.butOne[id.x].place = 1;
            args.butOneLane[id.x].cone[1] = 2; args.butOneLane[id.x].place = 1; args.butOneLane[id.x].kind = 0;
            args.butOneLane[id.x].cone[args.lane] = 2;
        }"#;
    let shader = shader::Compiler::default().compile("fields.slang", SOURCE).unwrap();
    assert_eq!(shader.entries()[0].overwrites.iter().map(|proof| proof.offset).collect::<Vec<_>>(), [0, 16]);
}

#[test]
fn what_is_proved_to_be_overwritten_is_not_zeroed() {
    let device = gpu();
    let pipeline = |entry| device.compute_pipeline::<Targets>(&SHADER, entry).unwrap();
    for entry in ["plain", "guardedByItsSize", "guardedByArguments", "words"] {
        let mut rig = Rig::new(&device, entry == "words");
        rig.graph.run(&overwriting(pipeline(entry))).unwrap();
        let text = rig.graph.explain().unwrap().to_string();
        let zeroed = ["texels", "words"].map(|label| text.contains(&format!("zeroing of \"{label}\"")));
        assert_eq!(zeroed, [entry == "words", entry != "words"], "{text}");
        if entry == "words" {
            assert_eq!(rig.words.read().unwrap(), every_texel()[..SIZE[0] as usize]);
        } else {
            assert_eq!(rig.texels.read::<u32>().unwrap(), every_texel(), "{entry}");
        }
    }
    // Once it is written, the pass can do anything with it.
    let (mut rig, [first, second]) = (Rig::new(&device, false), ["plain", "afterReading"].map(pipeline));
    let record: Record = Box::new(move |encoder, args| {
        encoder.dispatch_overwriting(&first, &args, SIZE)?;
        encoder.dispatch_threads(&second, &args, SIZE)
    });
    rig.graph.run(&record).unwrap();
    assert!(rig.texels.read::<u32>().unwrap().into_iter().eq(every_texel().into_iter().map(|texel| texel + 1)));
}

#[test]
fn a_shader_that_binds_by_name_can_overwrite() {
    const WGSL: &str = "
        @group(0) @binding(0) var<uniform> size: vec2u;
        @group(0) @binding(1) var texels: texture_storage_2d<r32uint, write>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            if any(id.xy >= size) { return; }
            textureStore(texels, id.xy, vec4u(1 + id.x + 100 * id.y));
        }";
    let device = gpu();
    let pipeline =
        device.compute_pipeline::<Targets>(&device.compile_shader("fill.wgsl", WGSL).unwrap(), "main").unwrap();
    let mut rig = Rig::new(&device, false);
    rig.graph.run(&overwriting(pipeline.clone())).unwrap();
    assert_eq!(rig.texels.read::<u32>().unwrap(), every_texel());
    rig.refuses("along axis 1 at 4", move |encoder, args| {
        encoder.dispatch_overwriting(&pipeline, &Targets { size: [12, 4], ..args }, SIZE)
    });
}

#[test]
fn a_field_that_a_shader_also_reads_under_another_name_is_not_overwritten() {
    const WGSL: &str = "
        @group(0) @binding(0) var texels: texture_storage_2d<r32uint, write>;
        @group(0) @binding(1) var Texels: texture_storage_2d<r32uint, read>;
        @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) id: vec3u) {
            textureStore(texels, id.xy, textureLoad(Texels, id.xy));
        }";
    let device = gpu();
    let shader = device.compile_shader("twice.wgsl", WGSL).unwrap();
    assert_eq!(shader.entries()[0].overwrites.len(), 1, "the shader alone cannot tell that the two are one");
    let pipeline = device.compute_pipeline::<Targets>(&shader, "main").unwrap();
    Rig::new(&device, false).refuses("no proof", overwriting(pipeline));
}

#[test]
fn a_run_that_could_leave_or_read_stale_memory_fails() {
    let device = gpu();
    let pipeline = |entry| device.compute_pipeline::<Targets>(&SHADER, entry).unwrap();
    let [plain, guarded, partial, words] = ["plain", "guardedByArguments", "onOnePath", "words"].map(pipeline);
    let mut rig = Rig::new(&device, false);
    rig.refuses("no `dispatch_overwriting` in it", |_, _| Ok(()));
    rig.refuses("no proof", move |encoder, args| encoder.dispatch_overwriting(&partial, &args, SIZE));
    let it = plain.clone();
    rig.refuses("its first use must be", move |encoder, args| encoder.dispatch_threads(&it, &args, SIZE));
    let it = plain.clone();
    rig.refuses("[12, 4, 1] threads", move |encoder, args| encoder.dispatch_overwriting(&it, &args, [12, 4, 1]));
    for (width, why) in [(11, "axis 0 at 11"), (u32::MAX, "axis 0 at -1")] {
        let it = guarded.clone();
        rig.refuses(why, move |encoder, args| {
            encoder.dispatch_overwriting(&it, &Targets { size: [width, 5], ..args }, SIZE)
        });
    }
    // The proof holds, the dispatch fails, and the pass ignores that.
    rig.refuses("no `dispatch_overwriting` in it", move |encoder, args| {
        assert!(encoder.dispatch_overwriting(&plain, &args, [12, u32::MAX, 1]).is_err());
        Ok(())
    });
    assert_eq!(rig.texels.read::<u32>().unwrap(), [0; 60]);

    let (mut rig, it) = (Rig::new(&device, true), words.clone());
    rig.refuses("more than one", move |encoder, args| {
        encoder.dispatch_overwriting(&it, &Targets { spare: args.words, ..args }, SIZE)
    });
    rig.refuses("only part of it", move |encoder, args| {
        encoder.dispatch_overwriting(&words, &Targets { words: args.words.slice(..11)?, ..args }, SIZE)
    });
}

#[test]
fn a_run_with_a_checked_overwrite_allocates_nothing() {
    let device = Device::from_hal(Box::new(null().aliasing()), &DeviceDesc::default()).unwrap();
    let record = overwriting(device.compute_pipeline::<Targets>(&SHADER, "guardedByArguments").unwrap());
    let mut rig = Rig::new(&device, false);
    let mut run = || (0..8).for_each(|_| _ = rig.graph.run(&record).unwrap());
    run();
    let before = allocations().0;
    run();
    assert_eq!(allocations().0, before);
}
