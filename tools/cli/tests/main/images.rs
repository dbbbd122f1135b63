//! `halcyte run` with textures.

use image::{GrayImage, ImageFormat, RgbaImage};

use crate::Folder;

const KERNELS: &str = r#"import halcyte;
struct Args { Texture2D<float4>.Handle source; RWTexture2D<float4>.Handle target; SamplerState.Handle sampler; }

[shader("compute"), numthreads(8, 8, 1)]
void invert(uint3 id: SV_DispatchThreadID, uniform Args args) {
    uint2 size;
    args.target.GetDimensions(size.x, size.y);
    if (all(id.xy < size)) args.target[id.xy] = float4(1 - args.source[id.xy].rgb, args.source[id.xy].a);
}

[shader("compute"), numthreads(1, 1, 1)]
void stretch(uint3 id: SV_DispatchThreadID, uniform Args args) {
    args.target[id.xy] = args.source.SampleLevel(args.sampler, float2((id.x + 0.5) / 4, 0.5), 0) * 100;
}
"#;

#[test]
fn image_bytes_pass_through_unconverted() {
    let folder = Folder::new(KERNELS);
    let source = RgbaImage::from_fn(19, 13, |x, y| [x as u8 * 13, y as u8 * 19, 128, (x * y) as u8].into());
    // The content says what it is, not the name.
    source.save_with_format(folder.path("in.JPG"), ImageFormat::Png).unwrap();
    folder.succeeds("run shader.slang --entry invert --in source=in.JPG --out target=out.PNG");

    let expected = RgbaImage::from_fn(19, 13, |x, y| {
        let [r, g, b, a] = source.get_pixel(x, y).0;
        [!r, !g, !b, a].into()
    });
    assert_eq!(image::load_from_memory(&folder.read("out.PNG")).unwrap().into_rgba8(), expected);
}

#[test]
fn a_sampler_is_linear_and_clamped_and_an_array_keeps_floats() {
    let folder = Folder::new(KERNELS);
    GrayImage::from_raw(2, 1, vec![0, 255]).unwrap().save(folder.path("in.png")).unwrap();
    folder.write_array("in.npy", "'<f8'", false, "1, 2", [0_f64, 1.0].into_iter().flat_map(f64::to_le_bytes));
    for input in ["in.png", "in.npy"] {
        folder.succeeds(&format!(
            "run shader.slang --entry stretch --in source={input} --out target=out.npy --size target=4x1"
        ));
        let (shape, texels) = folder.array::<f32>("out.npy");
        assert_eq!(shape, [1, 4, 4]);
        let rounded: Vec<_> = texels.iter().map(|value| value.round()).collect();
        assert_eq!(rounded, [0.0, 25.0, 75.0, 100.0].map(|grey| [grey, grey, grey, 100.0]).concat(), "{input}");
    }
}

#[test]
fn a_bad_image_or_an_unclear_entry_point_is_named() {
    let folder = Folder::new(KERNELS);
    folder.fails("run shader.slang", 1, &["--entry", "invert, stretch"]);

    RgbaImage::new(64, 64).save(folder.path("in.png")).unwrap();
    let whole = folder.read("in.png");
    folder.write("in.png", &whole[..whole.len() / 2]);
    folder.fails(
        "run shader.slang --entry invert --in source=in.png --out target=out.png",
        1,
        &["in.png", "cut short"],
    );
    folder.fails("run shader.slang --entry invert --in source=shader.slang --out target=out.png", 1, &["not a PNG"]);
}
