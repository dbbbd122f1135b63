/* Presents to a window of the X server, and reads its pixels back from there. */

#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <poll.h>

#include "common.h"

static unsigned long pixel(Display *display, Window window, int x) {
    XImage *image = XGetImage(display, window, x, 8, 1, 1, AllPlanes, ZPixmap);
    unsigned long value = XGetPixel(image, 0, 0) & 0xffffff;
    XDestroyImage(image);
    return value;
}

int main(int count, char **arguments) {
    start(arguments[count - 1]);
    Display *display = XOpenDisplay(NULL);
    CHECK(display != NULL);
    Window window = XCreateSimpleWindow(display, XDefaultRootWindow(display), 0, 0, 64, 48, 0, 0, 0);
    XMapWindow(display, window);
    XSync(display, False);

    HalcyteWindow native = {.system = HALCYTE_WINDOW_SYSTEM_XLIB, .display = display, .id = window};
    HalcyteSurface surface;
    HalcyteColorTarget color = {.format = 0};
    HalcyteTexture frame, unshown;
    OK(halcyte_surface_create(device, &native, &(HalcyteSurfaceDesc){.width = 64, .height = 48}, &surface));
    OK(halcyte_surface_configure(surface, &(HalcyteSurfaceDesc){.width = 64, .height = 48, .linear = true}));
    OK(halcyte_surface_format(surface, &color.format));
    HalcyteRenderPipeline pipeline = render_pipeline(COLUMN, (HalcyteRenderPipelineDesc){.colors = &color});
    FAILS(INVALID, "no frame", halcyte_surface_present(surface));
    OK(halcyte_surface_acquire(surface, &unshown));

    for (uint32_t number = 1; number < 8; number++) {
        uint32_t width = number < 4 ? 64 : 96, red = 30 * number;
        XResizeWindow(display, window, width, 48);
        XSync(display, False);
        OK(halcyte_surface_resize(surface, width, 48));
        OK(halcyte_surface_acquire(surface, &frame));
        HalcyteTextureInfo info;
        OK(halcyte_texture_info(frame, &info));
        CHECK(info.width == width && info.format == color.format && !halcyte_is_live(unshown.id));
        HalcyteEncoder encoder = begin();
        HalcytePass pass = pass_on(encoder, frame);
        OK(halcyte_draw(pass, pipeline, &(Column){0, 2, texel(0xff000000 + red)}, sizeof(Column), 0, 3));
        OK(halcyte_pass_end(pass));
        OK(halcyte_submit(device, encoder, NULL));
        OK(halcyte_surface_present(surface));
        FAILS(INVALID_HANDLE, "was released", halcyte_texture_info(frame, &info));
        for (int tries = 0; pixel(display, window, 4) != red << 16; tries++) {
            CHECK(tries < 6000);
            poll(NULL, 0, 10);
        }
        CHECK(pixel(display, window, (int)width - 1) == 0);
    }
    OK(halcyte_surface_resize(surface, 0, 0));
    OK(halcyte_surface_acquire(surface, &frame));
    CHECK(HALCYTE_IS_NULL(frame));
    OK(halcyte_surface_release(surface));
    OK(halcyte_render_pipeline_release(pipeline));
    XCloseDisplay(display);
    stop();
    return 0;
}
