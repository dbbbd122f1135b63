// Presents to a window of the X server, and reads its pixels back from there.

#include <unistd.h>

#include "common.h"

// Declared here, so that the test needs Xlib but not its headers.
struct Image {
    int width, height, offset, format;
    uint32_t *data;
};
void *XOpenDisplay(char const *name);
unsigned long XDefaultRootWindow(void *display);
unsigned long XCreateSimpleWindow(void *display, unsigned long parent, int x, int y, unsigned width, unsigned height,
                                  unsigned border, unsigned long border_color, unsigned long background);
int XMapWindow(void *display, unsigned long window);
int XSync(void *display, int discard);
struct Image *XGetImage(void *display, unsigned long window, int x, int y, unsigned width, unsigned height,
                        unsigned long planes, int format);

int main(void) {
    void *display = XOpenDisplay(NULL);
    CHECK(display);
    unsigned long window = XCreateSimpleWindow(display, XDefaultRootWindow(display), 0, 0, 64, 48, 0, 0, 0);
    XMapWindow(display, window);
    XSync(display, 0);

    start(NULL);
    WGPUSurfaceSourceXlibWindow source = {{NULL, WGPUSType_SurfaceSourceXlibWindow}, display, window};
    WGPUSurface surface = wgpuInstanceCreateSurface(instance, &(WGPUSurfaceDescriptor){&source.chain});
    WGPUSurfaceTexture current = WGPU_SURFACE_TEXTURE_INIT;
    wgpuSurfaceGetCurrentTexture(surface, &current);
    CHECK(current.status == WGPUSurfaceGetCurrentTextureStatus_Error && !current.texture);

    WGPUSurfaceCapabilities offered = WGPU_SURFACE_CAPABILITIES_INIT;
    CHECK(wgpuSurfaceGetCapabilities(surface, adapter, &offered) == WGPUStatus_Success);
    WGPUSurfaceConfiguration config = WGPU_SURFACE_CONFIGURATION_INIT;
    config.device = device;
    config.format = offered.formats[0];
    config.width = 64;
    config.height = 48;
    wgpuSurfaceCapabilitiesFreeMembers(offered);
    wgpuSurfaceConfigure(surface, &config);

    for (uint32_t frame = 1; frame < 8; frame++) {
        wgpuSurfaceGetCurrentTexture(surface, &current);
        CHECK(current.status == WGPUSurfaceGetCurrentTextureStatus_SuccessOptimal);
        CHECK(wgpuTextureGetHeight(current.texture) == 48 && wgpuTextureGetFormat(current.texture) == config.format);
        WGPUTextureView view = wgpuTextureCreateView(current.texture, NULL);
        WGPURenderPassColorAttachment color = cleared(view, (WGPUColor){frame >> 2, frame >> 1 & 1, frame & 1, 1});
        WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device, NULL);
        WGPURenderPassDescriptor desc = {.colorAttachmentCount = 1, &color};
        WGPURenderPassEncoder pass = wgpuCommandEncoderBeginRenderPass(encoder, &desc);
        wgpuRenderPassEncoderEnd(pass);
        wgpuRenderPassEncoderRelease(pass);
        submit(encoder);
        CHECK(wgpuSurfacePresent(surface) == WGPUStatus_Success);
        wgpuTextureViewRelease(view);
        wgpuTextureRelease(current.texture);

        uint32_t expected = (frame >> 2) * 0xff0000 + (frame >> 1 & 1) * 0xff00 + (frame & 1) * 0xff;
        for (int tries = 0; (XGetImage(display, window, 32, 24, 1, 1, ~0ul, 2)->data[0] & 0xffffff) != expected;
             tries++) {
            CHECK(tries < 6000);
            usleep(10000);
        }
    }
    wgpuSurfaceRelease(surface);
    stop();
}
