//! Textures of the graph that are viewed or copied in other formats.

use halcyte::{Args, AtomicTexture2D, Features, Format, TextureDesc, ViewDesc, WTexture2D};
use halcyte_graph::{Graph, TextureSpec};
use halcyte_testing::{gpu, require};

const SHADER: &str = r#"import halcyte;
    struct Count { RWTexture2D<uint>.Handle counts; }
    [shader("compute"), numthreads(64, 1, 1)]
    void count(uint id: SV_DispatchThreadID, uniform Count args) { args.counts.atomicAdd(uint2(id % 2, 0), 1 << id % 2 * 8); }

    struct Compress { WTexture2D<uint2>.Handle blocks; }
    [shader("compute"), numthreads(1, 1, 1)]
    void compress(uniform Compress args) { args.blocks[uint2(0)] = uint2(0xf800, 0); }"#;

#[derive(Args)]
struct Count<'a> {
    counts: AtomicTexture2D<'a>,
}

#[derive(Args)]
struct Compress<'a> {
    blocks: WTexture2D<'a, u32>,
}

#[test]
fn atomics_start_from_zero_in_each_run_and_a_copy_takes_their_bytes() {
    let device = gpu();
    let shader = device.compile_shader("formats.slang", SHADER).unwrap();
    let (count, mut graph) = (device.compute_pipeline::<Count>(&shader, "count").unwrap(), Graph::new(&device));
    let counts = graph.texture("counts", TextureSpec::new(Format::R32Uint).size(2, 1));
    let result = device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 2, 1)).unwrap();
    let target = graph.import_texture("result", &result);
    graph.compute("count").write(counts).run(move |encoder, context| {
        Ok(encoder.dispatch(&count, &Count { counts: context.view(counts)?.atomic() }, [1; 3])?)
    });
    graph.copy_texture(counts, target);
    for _ in 0..2 {
        graph.run(&()).unwrap();
        assert_eq!(result.read::<[u8; 4]>().unwrap(), [[32, 0, 0, 0], [0, 32, 0, 0]]);
    }
}

#[test]
fn a_pass_writes_a_compressed_transient_through_its_view_format_given_block_views() {
    let device = gpu();
    require(&device, Features::BLOCK_VIEWS);
    let shader = device.compile_shader("formats.slang", SHADER).unwrap();
    let (compress, mut graph) =
        (device.compute_pipeline::<Compress>(&shader, "compress").unwrap(), Graph::new(&device));
    let spec = TextureSpec::new(Format::Bc1RgbaUnorm).size(4, 4).view_format(Format::Rg32Uint);
    let compressed = graph.texture("compressed", spec);
    let result = device.create_texture(&TextureDesc::d2(Format::Rgba8Unorm, 1, 1).attachment()).unwrap();
    let target = graph.import_texture("result", &result);
    graph.compute("compress").write(compressed).run(move |encoder, context| {
        let blocks = context.texture(compressed)?.view(&ViewDesc::default().format(Format::Rg32Uint))?;
        Ok(encoder.dispatch(&compress, &Compress { blocks: blocks.write_only() }, [1; 3])?)
    });
    graph.blit(compressed, target);
    graph.run(&()).unwrap();
    assert_eq!(result.read::<[u8; 4]>().unwrap(), [[255, 0, 0, 255]]);
}
