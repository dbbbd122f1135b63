#include <halcyte.hpp>

// Clears the next frame of a surface, and shows it.
void redraw(HalcyteDevice device, HalcyteSurface surface) {
    HalcyteColorAttachment color = {};
    halcyte::check(halcyte_surface_acquire(surface, &color.texture));
    if (HALCYTE_IS_NULL(color.texture)) return; // The window is minimised.

    HalcytePassDesc desc = {};
    desc.colors = &color;
    desc.color_count = 1;
    halcyte::Encoder encoder;
    halcyte::Pass pass;
    halcyte::check(halcyte_encoder_create(device, HALCYTE_QUEUE_MAIN, encoder.out()));
    halcyte::check(halcyte_pass_begin(encoder, &desc, pass.out()));
    // Draw here, with pipelines that were made for halcyte_surface_format.
    pass.reset();
    halcyte::check(halcyte_submit(device, encoder, nullptr));
    halcyte::check(halcyte_surface_present(surface));
}

int main() {
    HalcyteWindow window = {};
    window.system = HALCYTE_WINDOW_SYSTEM_HEADLESS;
    HalcyteSurfaceDesc desc = {};
    desc.width = desc.height = 8;
    halcyte::Device device;
    halcyte::Surface surface;
    halcyte::check(halcyte_device_create(nullptr, device.out()));
    halcyte::check(halcyte_surface_create(device, &window, &desc, surface.out()));
    for (int frame = 0; frame < 5; frame++) redraw(device, surface);
    return halcyte_live_handles() != 2;
}
