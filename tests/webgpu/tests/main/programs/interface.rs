//! egui, with egui-wgpu.

use egui::{Color32, Rect, pos2, vec2};
use egui_wgpu::{Renderer, ScreenDescriptor};

use super::{SIZE, compare, swatch};

const MARK: Color32 = Color32::from_rgb(200, 40, 90);

fn widgets(ui: &mut egui::Ui, frame: u32, image: &egui::TextureHandle) {
    // Each frame has glyphs of a new size, so the atlas is updated in part.
    ui.label(egui::RichText::new(format!("Frame {frame}")).size(14.0 + 4.0 * frame as f32));
    ui.add(egui::Slider::new(&mut 0.4, 0.0..=1.0).text("gain"));
    ui.checkbox(&mut true, "Shadows");
    ui.image((image.id(), vec2(64.0, 32.0)));
    egui::Window::new("List").fixed_pos([110.0, 100.0]).fixed_size([110.0, 70.0]).show(ui.ctx(), |ui| {
        egui::ScrollArea::vertical()
            .show(ui, |ui| (0..10 * frame).for_each(|row| drop(ui.button(format!("Row {row}")))));
    });
    ui.painter().rect_filled(Rect::from_min_size(pos2(8.0, 224.0), vec2(16.0, 16.0)), 0.0, MARK);
}

fn draw(device: &wgpu::Device, queue: &wgpu::Queue, view: &wgpu::TextureView) {
    let (context, screen) =
        (egui::Context::default(), ScreenDescriptor { size_in_pixels: [SIZE; 2], pixels_per_point: 1.0 });
    let mut renderer = Renderer::new(device, wgpu::TextureFormat::Rgba8Unorm, Default::default());
    let image =
        context.load_texture("swatch", egui::ColorImage::from_rgba_unmultiplied([8, 8], &swatch()), Default::default());
    for frame in 0..4 {
        let screen_rect = Some(Rect::from_min_size(pos2(0.0, 0.0), egui::Vec2::splat(SIZE as f32)));
        let input = egui::RawInput { screen_rect, time: Some(frame.into()), ..Default::default() };
        let mut output = context.run_ui(input, |ui| widgets(ui, frame, &image));
        for (id, deltas) in &output.textures_delta.set {
            deltas.iter().for_each(|delta| renderer.update_texture(device, queue, *id, delta));
        }
        output.textures_delta.clear();
        let meshes = context.tessellate(output.shapes, 1.0);

        let mut encoder = device.create_command_encoder(&Default::default());
        let uploads = renderer.update_buffers(device, queue, &mut encoder, &meshes, &screen);
        let target =
            wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
        let desc = wgpu::RenderPassDescriptor { color_attachments: &[Some(target)], ..Default::default() };
        renderer.render(&mut encoder.begin_render_pass(&desc).forget_lifetime(), &meshes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
    }
}

#[test]
fn egui_draws_what_it_draws_on_stock_wgpu() {
    let picture = compare(wgpu::TextureUsages::RENDER_ATTACHMENT, draw);
    assert_eq!(picture[232 * SIZE as usize + 16], MARK.to_array());
}
