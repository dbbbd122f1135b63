//! vello, whose renderer is a chain of compute shaders with indirect dispatches.

use vello::kurbo::{Affine, BezPath, Circle, Rect, RoundedRect, Stroke};
use vello::peniko::{Color, Fill, Gradient, ImageAlphaType, ImageData, ImageFormat, Mix};
use vello::{AaConfig, AaSupport, RenderParams, Renderer, RendererOptions, Scene};

use super::{SIZE, compare, swatch};

const MARK: Color = Color::from_rgb8(200, 40, 90);

fn scene(turn: f64) -> Scene {
    let (mut scene, still) = (Scene::new(), Affine::IDENTITY);
    let (blue, gold) = (Color::from_rgb8(30, 90, 220), Color::from_rgb8(250, 200, 40));
    let gradient = Gradient::new_linear((20.0, 20.0), (230.0, 180.0)).with_stops([blue, gold]);
    scene.draw_blurred_rounded_rect(still, Rect::new(30.0, 30.0, 236.0, 196.0), Color::BLACK, 16.0, 6.0);
    scene.fill(Fill::NonZero, still, &gradient, None, &RoundedRect::new(20.0, 20.0, 230.0, 190.0, 16.0));

    let mut petal = BezPath::new();
    petal.move_to((0.0, 0.0));
    petal.curve_to((60.0, -50.0), (130.0, 40.0), (20.0, 10.0));
    scene.push_layer(Fill::NonZero, Mix::Multiply, 0.9, still, &Circle::new((128.0, 110.0), 70.0));
    for i in 0..9 {
        let place = Affine::translate((128.0, 110.0)) * Affine::rotate(turn + 0.7 * f64::from(i));
        scene.fill(Fill::EvenOdd, place, gold.with_alpha(0.6), None, &petal);
        scene.stroke(&Stroke::new(2.5).with_dashes(0.0, [7.0, 4.0]), place, blue, None, &petal);
    }
    scene.pop_layer();

    let (format, alpha_type) = (ImageFormat::Rgba8, ImageAlphaType::Alpha);
    let image = ImageData { data: swatch().into(), format, alpha_type, width: 8, height: 8 };
    scene.draw_image(&image, Affine::translate((190.0, 190.0)) * Affine::rotate(0.3) * Affine::scale(6.0));
    scene.fill(Fill::NonZero, still, MARK, None, &Rect::new(8.0, 224.0, 24.0, 240.0));
    scene
}

fn draw(device: &wgpu::Device, queue: &wgpu::Queue, view: &wgpu::TextureView) {
    let options = RendererOptions { antialiasing_support: AaSupport::area_only(), ..Default::default() };
    let mut renderer = Renderer::new(device, options).unwrap();
    let params =
        RenderParams { base_color: Color::WHITE, width: SIZE, height: SIZE, antialiasing_method: AaConfig::Area };
    // The second frame reuses the buffers of the first.
    for turn in [0.0, 0.4] {
        renderer.render_to_texture(device, queue, &scene(turn), view, &params).unwrap();
    }
}

#[test]
fn vello_draws_what_it_draws_on_stock_wgpu() {
    let picture = compare(wgpu::TextureUsages::STORAGE_BINDING, draw);
    assert_eq!(picture[232 * SIZE as usize + 16], MARK.to_rgba8().to_u8_array());
}
