//! Surfaces.

use halcyte_hal::extension::*;

use super::prelude::*;

/// The case's surface, which the context keeps until its work is done.
struct TestSurface<'a> {
    cx: &'a Context<'a>,
    capabilities: SurfaceCapabilities,
    frames: Vec<Target>,
}

impl<'a> TestSurface<'a> {
    unsafe fn new(cx: &'a Context<'a>) -> Verdict<Self> {
        let surface = match cx.extension::<dyn Presentation>("Presentation")?.create_surface(cx.window) {
            Err(Error::Unsupported(what)) => return Err(Stop::Lacks(what)),
            surface => surface?,
        };
        let capabilities = cx.surface.borrow_mut().insert(surface).capabilities()?;
        check(!capabilities.formats.is_empty(), "the surface has no formats")?;
        check(capabilities.present_modes.contains(&PresentMode::Fifo), "the surface lacks Fifo")?;
        Ok(Self { cx, capabilities, frames: Vec::new() })
    }

    fn with<T>(&self, call: impl FnOnce(&mut dyn Surface) -> Result<T>) -> Verdict<T> {
        Ok(call(self.cx.surface.borrow_mut().as_deref_mut().ok_or(Error::SurfaceLost)?)?)
    }

    unsafe fn configure(&mut self, size: [u32; 2]) -> Verdict {
        self.cx.idle()?;
        self.frames.drain(..).for_each(|frame| self.cx.destroy(Owned::View(frame.view.id)));
        let (format, color_space) = self.capabilities.formats[0];
        // The last mode offered is the least likely to wait for a display.
        let mode = self.capabilities.present_modes.iter().max_by_key(|&&mode| mode as u32).copied().unwrap_or_default();
        let config = SurfaceConfig::new(size, format).color_space(color_space).present_mode(mode).images(4);
        let swapchain = self.with(|surface| surface.configure(&config))?;
        let Swapchain { size: [width, height], textures, .. } =
            swapchain.ok_or(Stop::Failed("there is no swapchain".into()))?;
        same("the size", &[width, height], &self.capabilities.size.unwrap_or(size))?;
        for id in textures {
            let texture = Texture::new(id, &TextureDesc::new(format, width, height));
            self.frames.push(Target { texture, view: self.cx.view(&texture.view().usage(TextureUsage::ATTACHMENT))? });
        }
        Ok(())
    }

    unsafe fn acquire(&self) -> Verdict<Target> {
        for _ in 0..30 {
            match self.with(|surface| surface.acquire())? {
                Acquired::Frame(index) => {
                    let frame = *self.frames.get(index).ok_or(Stop::Failed(format!("there is no texture {index}")))?;
                    self.cx.undefined.borrow_mut().insert(Owned::Texture(frame.texture.id));
                    return Ok(frame);
                }
                Acquired::Timeout => {}
                other => return Err(Stop::Failed(format!("an acquire gave {other:?}"))),
            }
        }
        Err(Stop::Failed("no frame came".into()))
    }

    /// Presents a frame after what `list` holds, and gives the value of the submit.
    unsafe fn present(&self, mut list: Recorder<'_>, frame: Target) -> Verdict<u64> {
        list.next(Access::ANY, &[(frame.texture.into(), State::Present)]);
        let value = list.submit(&[])?;
        self.with(|surface| surface.present())?;
        Ok(value)
    }

    unsafe fn clear(&self, frame: Target, color: Pixel) -> Verdict<Recorder<'a>> {
        let (mut list, [width, height, _]) = (self.cx.recorder()?, frame.texture.size);
        list.next(Access::COLOR, &[frame.attached()]);
        list.begin_render_pass(&RenderPassDesc::new([width, height], &[frame.color(clear_to(color))]));
        list.end_render_pass();
        Ok(list)
    }
}

/// Checks that the case's window can have a surface, and leaves it with none.
pub(super) unsafe fn needs_surface(cx: &Context<'_>) -> Verdict {
    TestSurface::new(cx).map(|_| drop(cx.surface.take()))
}

unsafe fn frames_are_presented_with_more_images_than_are_in_flight(cx: &Context<'_>) -> Verdict {
    let mut screen = TestSurface::new(cx)?;
    screen.configure([16, 16])?;
    let mut in_flight = [0; 2];
    // Where every frame waits for the display, a thousand would take too long.
    let frames = if screen.capabilities.present_modes.contains(&PresentMode::Immediate) { 1000 } else { 120 };
    for number in 0..frames {
        cx.wait(Queue::Main, in_flight[number % 2])?;
        // Each frame has one list, and only the last frame's may still run.
        let done = cx.lists.borrow().len().saturating_sub(1);
        cx.lists.borrow_mut().drain(..done);
        let frame = screen.acquire()?;
        in_flight[number % 2] = screen.present(screen.clear(frame, GREEN)?, frame)?;
    }
    Ok(())
}

unsafe fn a_frame_holds_what_was_drawn_to_it(cx: &Context<'_>) -> Verdict {
    cx.needs(Features::RENDER)?;
    let mut screen = TestSurface::new(cx)?;
    screen.configure([16, 16])?;
    let format = screen.capabilities.formats[0].0;
    if !screen.capabilities.copy || !(format.can_view_as(Format::Bgra8Unorm) || format.can_view_as(Format::Rgba8Unorm))
    {
        return Err(Stop::Lacks("an 8-bit surface that can be copied".into()));
    }
    // These are the same in either order of channels, with or without the sRGB curve.
    for color in [GREEN, [255, 0, 255, 255]].repeat(3) {
        let frame = screen.acquire()?;
        screen.clear(frame, color)?.submit(&[])?;
        same(
            "the frame",
            &cx.read_texture(frame.texture, TextureRegion::new(frame.texture.id, [4, 4, 1]))?,
            &[color; 16],
        )?;
        screen.present(cx.recorder()?, frame)?;
    }
    Ok(())
}

unsafe fn a_frame_can_be_presented_untouched(cx: &Context<'_>) -> Verdict {
    let mut screen = TestSurface::new(cx)?;
    screen.configure([16, 16])?;
    (0..10).try_for_each(|_| screen.present(cx.recorder()?, screen.acquire()?).map(drop))
}

unsafe fn configuring_gives_up_an_acquired_frame_and_takes_the_new_size(cx: &Context<'_>) -> Verdict {
    let mut screen = TestSurface::new(cx)?;
    for round in 0..20 {
        screen.configure([16 + round, 40 - round])?;
        let frame = screen.acquire()?;
        // The last frame, too, is left acquired when the surface is dropped.
        if round % 2 == 0 {
            screen.present(screen.clear(frame, GREEN)?, frame)?;
        }
    }
    Ok(())
}

cases![
    frames_are_presented_with_more_images_than_are_in_flight,
    a_frame_holds_what_was_drawn_to_it,
    a_frame_can_be_presented_untouched,
    configuring_gives_up_an_acquired_frame_and_takes_the_new_size,
];
