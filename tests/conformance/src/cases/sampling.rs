//! Views and samplers, as shaders see them.

use super::prelude::*;

/// Runs `samplePoints` or `comparePoints`.
unsafe fn run(
    cx: &Context<'_>,
    entry: &str,
    view: View,
    sampler: SamplerDesc,
    points: &[[f32; 4]],
) -> Verdict<Vec<[f32; 4]>> {
    let (pipeline, count) = (cx.compute_pipeline(entry)?, points.len());
    let (source, target) = (cx.upload(points)?, cx.buffer(&vec![[-1.0_f32; 4]; count])?);
    let args = Args::new().span(source.read_address, count).span(target.write_address, count);
    let args = args.with([view.sampled, cx.device.sampler(&sampler)?]);
    cx.run(|list| list.compute(pipeline, &args, [1; 3], target))?;
    cx.read(target, count)
}

fn nearest() -> SamplerDesc {
    SamplerDesc::default().filter(Filter::Nearest)
}

/// The colour in the middle of a view.
pub(super) unsafe fn middle(cx: &Context<'_>, view: &ViewDesc) -> Verdict<[f32; 4]> {
    Ok(run(cx, "samplePoints", cx.view(view)?, nearest(), &[[0.51, 0.51, 0.0, 0.0]])?[0])
}

/// The first channel at each `u` and level of detail.
unsafe fn reds(cx: &Context<'_>, view: View, sampler: SamplerDesc, points: &[(f32, f32)]) -> Verdict<Vec<f32>> {
    let points: Vec<_> = points.iter().map(|&(u, lod)| [u, 0.5, 0.0, lod]).collect();
    Ok(run(cx, "samplePoints", view, sampler, &points)?.iter().map(|color| color[0]).collect())
}

fn gray(width: u32, height: u32) -> TextureDesc<'static> {
    TextureDesc::new(Format::R8Unorm, width, height)
}

unsafe fn formats_decode_with_their_channels_in_order(cx: &Context<'_>) -> Verdict {
    let [a, b, c, d] = unit([51, 102, 153, 204]);
    let linear = [51, 102, 153].map(srgb_to_linear);
    let formats: [(Format, Vec<u8>, [f32; 4]); 11] = [
        (Format::R8Unorm, vec![51], [a, 0.0, 0.0, 1.0]),
        (Format::Rg8Snorm, vec![127, 129], [1.0, -1.0, 0.0, 1.0]),
        (Format::Rgba8Unorm, vec![51, 102, 153, 204], [a, b, c, d]),
        (Format::Bgra8Unorm, vec![51, 102, 153, 204], [c, b, a, d]),
        (Format::Rgba8UnormSrgb, vec![51, 102, 153, 204], [linear[0], linear[1], linear[2], d]),
        (Format::Rgba16Float, cast(&[0x3c00_u16, 0xc000, 0x3800, 0x4400]), [1.0, -2.0, 0.5, 4.0]),
        (Format::Rg32Float, cast(&[1.5_f32, -7.0]), [1.5, -7.0, 0.0, 1.0]),
        (Format::Rgb10a2Unorm, cast(&[1023_u32 | 341 << 10 | 2 << 30]), [1.0, 1.0 / 3.0, 0.0, 2.0 / 3.0]),
        (Format::Bgr10a2Unorm, cast(&[1023_u32 | 341 << 10 | 2 << 30]), [0.0, 1.0 / 3.0, 1.0, 2.0 / 3.0]),
        (Format::Rg11b10Ufloat, cast(&[15_u32 << 6 | 16 << 17 | 14 << 27]), [1.0, 2.0, 0.5, 1.0]),
        // Every texel takes the first of the two end colours, which is red.
        (Format::Bc1RgbaUnorm, cast(&[0xf800_u16, 0x001f, 0, 0]), [1.0, 0.0, 0.0, 1.0]),
    ];
    cx.needs(Features::COMPUTE)?;
    // Direct3D 12 has no ten bits with blue first.
    let offered = |format| format != Format::Bgr10a2Unorm || !cx.device.format_support(format).usage.is_empty();
    for (format, bytes, wanted) in formats.into_iter().filter(|it| cx.has(it.0.required_features()) && offered(it.0)) {
        let [width, height] = format.block_size();
        let texture = cx.texture_with(&TextureDesc::new(format, width, height), &bytes)?;
        near(&format!("{format:?}"), &middle(cx, &texture.view())?, &wanted)?;
    }
    Ok(())
}

unsafe fn filters_blend_or_pick_texels_and_mips(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture_with(&gray(2, 1).mips(2), &[0_u8, 255])?;
    cx.write_texture(texture, texture.mip(1), &[51_u8])?;
    let view = cx.view(&texture.view().range(texture.all))?;
    let points = [(0.375, 0.0), (0.625, 0.0), (0.75, 1.0), (0.75, 0.25)];
    let linear = SamplerDesc::default();
    near("nearest", &reds(cx, view, nearest(), &points)?, &[0.0, 1.0, 0.2, 1.0])?;
    near("linear", &reds(cx, view, linear.mip_filter(Filter::Nearest), &points)?, &[0.25, 0.75, 0.2, 1.0])?;
    // Some GPUs shorten the blend between mips, but none moves its middle.
    near("between mips", &reds(cx, view, linear, &[(0.75, 0.5)])?, &[0.6])?;
    near("with min_lod", &reds(cx, view, nearest().min_lod(1.0), &points)?, &[0.2; 4])?;
    near("with max_lod", &reds(cx, view, nearest().max_lod(0.0), &points)?, &[0.0, 1.0, 1.0, 1.0])?;
    near("anisotropic", &reds(cx, view, linear.anisotropy(cx.limits().max_anisotropy), &[(0.5, 1.0)])?, &[0.2])
}

unsafe fn a_bias_moves_the_level_of_detail_before_it_is_clamped(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::SAMPLER_LOD_BIAS)?;
    let texture = cx.texture(&gray(8, 1).mips(4))?;
    (0..4).try_for_each(|mip| cx.write_texture(texture, texture.mip(mip), &vec![51 * (mip as u8 + 1); 8 >> mip]))?;
    let (view, points) = (cx.view(&texture.view().range(texture.all))?, [(0.5, 0.0), (0.5, 1.0), (0.5, 3.0)]);
    near("no bias", &reds(cx, view, nearest(), &points)?, &[0.2, 0.4, 0.8])?;
    near("a bias of 1", &reds(cx, view, nearest().lod_bias(1.0), &points)?, &[0.4, 0.6, 0.8])?;
    near("a bias of -2", &reds(cx, view, nearest().lod_bias(-2.0), &points)?, &[0.2, 0.2, 0.4])?;
    near("with max_lod", &reds(cx, view, nearest().lod_bias(2.0).max_lod(2.0), &points)?, &[0.6; 3])
}

unsafe fn a_reduction_gives_the_least_or_the_greatest_of_the_filtered_texels(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::SAMPLER_MIN_MAX)?;
    let texels = [0.3_f32, 0.7, 0.9, 0.4, 0.5, 0.2, 0.6, 0.8];
    let formats = [Format::R32Float, Format::Depth32Float].into_iter();
    let formats: Vec<_> = formats.filter(|&format| cx.device.format_support(format).min_max).collect();
    check(formats.contains(&Format::R32Float), "R32Float has no minimum and maximum")?;
    for format in formats {
        let view = cx.view(&cx.texture_with(&TextureDesc::new(format, 4, 2), &texels)?.view())?;
        for (reduction, pick) in [(Reduction::Min, f32::min as fn(_, _) -> _), (Reduction::Max, f32::max)] {
            // Each point lies among four texels, and off their middle, since weights play no part.
            let points = [0.2, 0.55, 0.75].map(|u| (u, 0.0));
            let wanted =
                [0, 1, 2].map(|x| [x + 1, x + 4, x + 5].map(|at| texels[at]).into_iter().fold(texels[x], pick));
            let got = reds(cx, view, SamplerDesc::default().reduction(reduction), &points)?;
            near(&format!("{reduction:?} of {format:?}"), &got, &wanted)?;
        }
    }
    Ok(())
}

unsafe fn address_modes_decide_what_lies_outside(cx: &Context<'_>) -> Verdict {
    let view = cx.view(&cx.texture_with(&gray(4, 1), &[51_u8, 102, 153, 204])?.view())?;
    let modes = [
        (AddressMode::ClampToEdge, Border::White, [0.2, 0.8]),
        (AddressMode::Repeat, Border::White, [0.6, 0.4]),
        (AddressMode::MirrorRepeat, Border::White, [0.4, 0.6]),
        (AddressMode::ClampToBorder, Border::White, [1.0, 1.0]),
        (AddressMode::ClampToBorder, Border::Black, [0.0, 0.0]),
    ];
    modes.into_iter().try_for_each(|(mode, border, wanted)| {
        let sampler = nearest().address_modes([mode, AddressMode::ClampToEdge, AddressMode::Repeat]).border(border);
        near(&format!("{mode:?}"), &reds(cx, view, sampler, &[(-0.375, 0.0), (1.375, 0.0)])?, &wanted)
    })
}

unsafe fn a_view_starts_at_its_own_mip_and_layer(cx: &Context<'_>) -> Verdict {
    let texture = cx.texture(&gray(2, 2).mips(2).layers(2))?;
    for n in 0..4 {
        let region = texture.mip(n % 2).layer(n / 2);
        cx.write_texture(texture, region, &vec![51 * (n as u8 + 1); texture.bytes(&region)])?;
    }
    let view = |n: u32| texture.view().range(Subresources::new(n % 2..n % 2 + 1, n / 2..n / 2 + 1));
    let got = (0..4).map(|n| Ok(middle(cx, &view(n))?[0])).collect::<Verdict<Vec<_>>>()?;
    near("the four views", &got, &[0.2, 0.4, 0.6, 0.8])
}

unsafe fn a_destroyed_view_spares_its_texture_and_other_views(cx: &Context<'_>) -> Verdict {
    let (first, second) = (cx.texture_with(&gray(1, 1), &[51_u8])?, cx.texture_with(&gray(1, 1), &[204_u8])?);
    let (doomed, kept) = (cx.view(&first.view())?, cx.view(&first.view())?);
    cx.destroy(Owned::View(doomed.id));
    near("a view that may reuse the handle", &middle(cx, &second.view())?[..1], &[0.8])?;
    near("the view that was kept", &reds(cx, kept, nearest(), &[(0.5, 0.0)])?, &[0.2])
}

unsafe fn every_shape_is_read_where_it_was_written(cx: &Context<'_>) -> Verdict {
    let (pipeline, target) = (cx.compute_pipeline("shapes")?, cx.buffer(&[0.0_f32; 10])?);
    let row = cx.texture_with(&gray(3, 1).dimension(TextureDimension::D1), &[0_u8, 0, 200])?;
    let volume = cx.texture_with(&gray(1, 1).dimension(TextureDimension::D3).size([1, 1, 3]), &[0_u8, 0, 220])?;
    let layers = cx.texture(&gray(1, 1).layers(13).cube(true))?;
    (0..13).try_for_each(|layer| cx.write_texture(layers, layers.mip(0).layer(layer), &[10 * layer as u8]))?;
    let views = [
        row.view().dimension(ViewDimension::D1),
        layers.view().dimension(ViewDimension::D2Array).range(Subresources::new(0..1, 1..5)),
        volume.view().dimension(ViewDimension::D3),
        layers.view().dimension(ViewDimension::Cube).range(Subresources::new(0..1, 6..12)),
        layers.view().dimension(ViewDimension::CubeArray).range(Subresources::new(0..1, 0..12)),
    ];
    let mut args = Args::new().span(target.write_address, 10);
    for view in &views {
        args = args.with(cx.view(view)?.sampled);
    }
    args = args.with(cx.device.sampler(&nearest())?);
    cx.run(|list| list.compute(pipeline, &args, [1; 3], target))?;
    let wanted = [200, 30, 220, 80, 60, 70, 80, 90, 100, 110].map(|byte: u8| f32::from(byte) / 255.0);
    near("1D, array, 3D, cube array and six faces", &cx.read(target, 10)?, &wanted)
}

pub(super) unsafe fn load_integer(cx: &Context<'_>, view: &ViewDesc) -> Verdict<Vec<u32>> {
    let (pipeline, target) = (cx.compute_pipeline("loadInteger")?, cx.buffer(&[0_u32; 4])?);
    let args = Args::new().span(target.write_address, 1).with(cx.view(view)?.sampled);
    cx.run(|list| list.compute(pipeline, &args, [1; 3], target))?;
    cx.read(target, 4)
}

unsafe fn a_view_in_another_format_reads_the_same_bytes(cx: &Context<'_>) -> Verdict {
    let desc = TextureDesc::new(Format::Rgba8Unorm, 1, 1).view_formats(&[Format::Rgba8Uint]);
    let texture = cx.texture_with(&desc, &[1_u8, 2, 3, 250])?;
    same("as integers", &load_integer(cx, &ViewDesc::new(texture.id, Format::Rgba8Uint))?, &[1, 2, 3, 250])
}

unsafe fn depth_and_stencil_are_seen_in_the_first_channel(cx: &Context<'_>) -> Verdict {
    let format = cx.depth_stencil_format();
    let half = if format == Format::Depth32FloatStencil8 { 0.5_f32.to_bits() } else { 1 << 23 };
    let texture = cx.texture_with(&TextureDesc::new(format, 1, 1), &[half])?;
    cx.write_texture(texture, texture.mip(0).aspect(Aspect::Stencil), &[77_u8])?;
    near("depth", &middle(cx, &texture.view())?[..1], &[0.5])?;
    same("stencil", &load_integer(cx, &texture.view().aspect(Aspect::Stencil))?[..1], &[77])
}

unsafe fn a_comparison_puts_the_reference_on_the_left(cx: &Context<'_>) -> Verdict {
    let view = cx.view(&cx.texture_with(&TextureDesc::new(Format::Depth32Float, 1, 1), &[0.5_f32])?.view())?;
    let points = [[0.5, 0.5, 0.25, 0.0], [0.5, 0.5, 0.75, 0.0]];
    [(Compare::Less, [1.0, 0.0]), (Compare::Greater, [0.0, 1.0])].into_iter().try_for_each(|(compare, wanted)| {
        let got = run(cx, "comparePoints", view, nearest().compare(compare), &points)?;
        near(&format!("{compare:?}"), &[got[0][0], got[1][0]], &wanted)
    })
}

/// What `paint` writes.
pub(super) fn painted(x: u32, y: u32) -> Pixel {
    [32 * x as u8, 32 * y as u8, 128, 255]
}

unsafe fn a_texture_written_as_storage_and_sampled_as_srgb_is_decoded_once(cx: &Context<'_>) -> Verdict {
    let pipeline = cx.compute_pipeline("paint")?;
    let desc = TextureDesc::new(Format::Rgba8Unorm, 16, 16).mips(2).view_formats(&[Format::Rgba8UnormSrgb]);
    let (texture, mip) =
        (cx.texture(&desc.usage(TextureUsage::SAMPLED | TextureUsage::STORAGE))?, Subresources::new(1..2, 0..1));
    let storage = cx.view(&texture.view().range(mip).usage(TextureUsage::STORAGE))?;
    cx.run(|list| list.compute(pipeline, &Args::new().with(storage.storage), [1; 3], texture))?;
    let wanted: Vec<_> = (0..64).map(|i| painted(i % 8, i / 8)).collect();
    same("the bytes", &cx.read_texture(texture, texture.mip(1))?, &wanted)?;
    let decoded = middle(cx, &ViewDesc::new(texture.id, Format::Rgba8UnormSrgb).range(mip))?;
    near("the colour", &decoded, &painted(4, 4).map(srgb_to_linear))
}

cases![
    formats_decode_with_their_channels_in_order,
    filters_blend_or_pick_texels_and_mips,
    a_bias_moves_the_level_of_detail_before_it_is_clamped,
    a_reduction_gives_the_least_or_the_greatest_of_the_filtered_texels,
    address_modes_decide_what_lies_outside,
    a_view_starts_at_its_own_mip_and_layer,
    a_destroyed_view_spares_its_texture_and_other_views,
    every_shape_is_read_where_it_was_written,
    a_view_in_another_format_reads_the_same_bytes,
    depth_and_stencil_are_seen_in_the_first_channel,
    a_comparison_puts_the_reference_on_the_left,
    a_texture_written_as_storage_and_sampled_as_srgb_is_decoded_once,
];
