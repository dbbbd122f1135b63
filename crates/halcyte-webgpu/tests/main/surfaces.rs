//! Surfaces, with no window.

use halcyte::hal::extension::Window;

use crate::harness::*;

fn surface(gpu: &Gpu) -> (Surface, wgt::SurfaceConfiguration<Vec<Format>>) {
    // SAFETY: there is no window to outlive.
    let surface = unsafe { Instance::new(wgt::Backends::all()).create_surface_from_raw(Window::Headless) };
    let formats = surface.capabilities(&gpu.adapter).formats;
    halcyte_testing::given("headless_surfaces", !formats.is_empty());
    let config = wgt::SurfaceConfiguration {
        usage: T::RENDER_ATTACHMENT | T::COPY_SRC,
        format: formats[0],
        color_space: wgt::SurfaceColorSpace::Auto,
        width: 2,
        height: 1,
        present_mode: wgt::PresentMode::AutoNoVsync,
        desired_maximum_frame_latency: 2,
        alpha_mode: wgt::CompositeAlphaMode::Auto,
        view_formats: vec![],
    };
    (surface, config)
}

#[test]
fn each_frame_starts_as_zeros_and_can_be_viewed_in_the_formats_that_were_listed_given_headless_surfaces() {
    let gpu = gpu();
    let (surface, mut config) = surface(&gpu);
    // A grey of 0.2 is 124 in sRGB.
    for (format, grey) in [(config.format, 124), (config.format.remove_srgb_suffix(), 51)] {
        (config.view_formats, config.width) = (vec![format], config.width + 1);
        surface.configure(&gpu, &config);
        for turn in 0..6 {
            let frame = surface.get_current_texture().texture.unwrap();
            assert_eq!(gpu.texels::<u32>(&frame), vec![0; config.width as usize]);
            let view = frame.create_view(&wgt::TextureViewDescriptor { format: Some(format), ..Default::default() });
            let ops = wgt::Operations {
                load: wgt::LoadOp::Clear(wgt::Color { g: 0.2, ..wgt::Color::BLACK }),
                store: wgt::StoreOp::Store,
            };
            gpu.run(|encoder| render(encoder, RenderPassColorAttachment { ops, ..color(&view) }, |_| ()));
            assert!(gpu.texels::<u8>(&frame)[1].abs_diff(grey) <= 1);
            if turn == 2 {
                surface.discard()
            } else {
                assert!(surface.present())
            }
            assert_eq!(gpu.cause(|| gpu.run(|encoder| render(encoder, color(&view), |_| ()))), Some(Cause::Destroyed));
        }
    }
}

#[test]
fn a_surface_is_not_rebuilt_under_an_encoder_that_draws_to_it_given_headless_surfaces() {
    let gpu = gpu();
    let (surface, config) = surface(&gpu);
    assert!(surface.get_current_texture().texture.is_none());
    assert_eq!(
        gpu.cause(|| surface.configure(&gpu, &wgt::SurfaceConfiguration { width: 0, ..config.clone() })),
        Some(Cause::Invalid)
    );
    surface.configure(&gpu, &config);
    assert_eq!(gpu.cause(|| surface.present()), Some(Cause::State));
    let (frame, encoder) = (surface.get_current_texture().texture.unwrap(), gpu.create_command_encoder(None));
    render(&encoder, color(&view(&frame)), |_| ());
    surface.configure(&gpu, &config);
    assert_eq!(gpu.cause(|| surface.get_current_texture()), Some(Cause::State));
    assert_eq!(gpu.cause(|| gpu.queue.submit([encoder.finish()])), Some(Cause::Destroyed));
    let next = surface.get_current_texture().texture.unwrap();
    assert!(surface.is_current(&next) && !surface.is_current(&frame) && surface.present());
    surface.close();
    assert_eq!(gpu.cause(|| surface.configure(&gpu, &config)), Some(Cause::State));
}
