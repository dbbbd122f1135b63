//! `halcyte run` with textures.

use std::io::Cursor;

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder, webp::WebPEncoder};
use image::{DynamicImage, ExtendedColorType, GrayImage, ImageBuffer, ImageEncoder, ImageFormat, Rgba, RgbaImage};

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

/// Copies texels of a Slang type from `a` to `b`.
pub fn copier(texel: &str) -> Folder {
    Folder::new(&format!(
        "struct Args {{ Texture2D<{texel}>.Handle a; RWTexture2D<{texel}>.Handle b; }}
        [numthreads(1, 1, 1)] void main(uint2 i: SV_DispatchThreadID, uniform Args args) {{ args.b[i] = args.a[i]; }}"
    ))
}

const COPY: &str = "run shader.slang --in a=in --out b=out.png";

fn copied(folder: &Folder, file: &[u8]) -> DynamicImage {
    folder.write("in", file);
    folder.succeeds(COPY);
    image::load_from_memory(&folder.read("out.png")).unwrap()
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

#[test]
fn every_value_of_sixteen_bits_passes_in_and_out() {
    let all = ImageBuffer::from_fn(128, 128, |x, y| Rgba([0, 1, 2, 3].map(|c| (512 * y + 4 * x + c) as u16)));
    let all = DynamicImage::from(all);
    let others = [all.to_luma16().into(), all.to_luma_alpha16().into(), all.to_rgb16().into()];
    for (texel, images) in [("float4", &others[..]), ("uint4", &[]), ("int4", &[])] {
        let folder = copier(texel);
        for image in images.iter().chain([&all]) {
            let found = copied(&folder, &encoded(image, ImageFormat::Png));
            assert!(found.as_rgba16() == Some(&image.to_rgba16()), "{:?} as {texel}", image.color());
        }
    }
    let folder = copier("uint4");
    folder.write("in", encoded(&all, ImageFormat::Png));
    folder.succeeds("run shader.slang --in a=in --out b=out.npy");
    assert!(folder.array::<u32>("out.npy").1.into_iter().eq(0..65_536));
}

#[test]
fn each_exif_orientation_is_turned_upright() {
    // Six squares of 8 pixels, numbered in rows as they are stored. Each orientation shows them in these rows.
    let stored = GrayImage::from_fn(24, 16, |x, y| [40 * (y / 8 * 3 + x / 8) as u8].into());
    let seen = ["012 345", "210 543", "543 210", "345 012", "03 14 25", "30 41 52", "52 41 30", "25 14 03"];
    fn save(mut encoder: impl ImageEncoder, image: &GrayImage, orientation: u8) {
        let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]].concat();
        encoder.set_exif_metadata(exif).unwrap();
        encoder.write_image(image, image.width(), image.height(), ExtendedColorType::L8).unwrap();
    }
    let folder = copier("float4");
    let check = |file: &[u8], expected: &str| {
        let image = copied(&folder, file).into_luma8();
        let square = |x, y| ((image[(8 * x + 4, 8 * y + 4)][0] + 20) / 40).to_string();
        let row = |y| (0..image.width() / 8).map(|x| square(x, y)).collect::<String>();
        assert_eq!((0..image.height() / 8).map(row).collect::<Vec<_>>().join(" "), expected);
    };
    for (orientation, expected) in (1..).zip(seen) {
        let mut file = Vec::new();
        save(JpegEncoder::new(&mut file), &stored, orientation);
        check(&file, expected);
    }
    let (mut png, mut webp) = (Vec::new(), Vec::new());
    save(PngEncoder::new(&mut png), &stored, 6);
    save(WebPEncoder::new_lossless(&mut webp), &stored, 6);
    [png, webp].iter().for_each(|file| check(file, seen[5]));
}

#[test]
fn a_jpeg_may_have_more_after_its_end_and_may_not_stop_before_it() {
    let noise = GrayImage::from_fn(64, 64, |x, y| [(x * x * y) as u8].into());
    let (folder, file) = (copier("float4"), encoded(&noise.into(), ImageFormat::Jpeg));
    assert!(copied(&folder, &[&file[..], b"a video \xff\xda"].concat()) == copied(&folder, &file));
    folder.write("in", &file[..file.len() * 3 / 4]);
    folder.fails(COPY, 1, &["cut short"]);
}

#[test]
fn a_depth_map_and_a_turned_photograph_are_read_given_shared_files() {
    let folder = copier("float4");
    let file = |name| std::fs::read(halcyte_testing::shared(&format!("faults/files/{name}"))).unwrap();
    let depths = copied(&folder, &file("depth16.png")).into_luma16();
    assert_eq!(depths.as_raw()[..3], [100, 120, 1000]);
    let stored = image::load_from_memory(&file("turned.jpg")).unwrap();
    assert!(copied(&folder, &file("turned.jpg")).into_rgb8() == stored.rotate90().into_rgb8());
}
