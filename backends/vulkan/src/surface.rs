//! Swapchains, and the binary semaphores that tie them to the main queue.

use std::collections::VecDeque;
use std::sync::Arc;

use ash::{khr, vk, vk::Handle};
use halcyte_hal::extension::{self as hal, *};
use halcyte_hal::{Error, Format, Queue, Result, Submission, TextureId, TextureUsage};

use crate::device::Shared;
use crate::resource::TextureRecord;
use crate::wayland::FrameCallbacks;
use crate::{Device, ExternalSync, RawTexture, conv, lock, window};

/// After this many optimal frames in a row, a rebuild has helped.
const SETTLED: u32 = 60;

struct Image {
    texture: TextureId,
    /// One for each image, not each frame: only acquiring the image again shows that presenting is done with it.
    rendered: vk::Semaphore,
}

pub(crate) struct Surface {
    shared: Arc<Shared>,
    surfaces: khr::surface::Instance,
    swapchains: khr::swapchain::Device,
    raw: vk::SurfaceKHR,
    _lease: Option<window::Lease>,
    swapchain: vk::SwapchainKHR,
    size: [u32; 2],
    images: Vec<Image>,
    /// Semaphores for acquiring, oldest first, each with the value of the main timeline from which it is free.
    spare: VecDeque<(vk::Semaphore, u64)>,
    /// The acquired image, and the semaphore that says when it is ready.
    frame: Option<(u32, vk::Semaphore)>,
    outdated: bool,
    /// How many frames have been presented since the last suboptimal one, by this swapchain or an earlier one.
    optimal_frames: u32,
    wayland: Option<FrameCallbacks>,
    /// Whether vertical sync is left to `wayland`.
    paced: bool,
}

// SAFETY: the surface waits for and signals its semaphores around the main queue's submits, as the interface says.
unsafe impl Presentation for Device {
    unsafe fn create_surface(&self, window: Window) -> Result<Box<dyn hal::Surface>> {
        let (shared, instance) = (&self.0, &self.0.adapter.instance.0);
        shared.alive()?;
        // SAFETY: the caller vouches for the window.
        let (raw, lease) = unsafe { window::create_surface(&shared.adapter, window) }?;
        let mut surface = Surface {
            shared: shared.clone(),
            surfaces: khr::surface::Instance::new(&instance.entry, &instance.raw),
            swapchains: shared.load(khr::swapchain::Device::new),
            raw,
            _lease: lease,
            swapchain: vk::SwapchainKHR::null(),
            size: [0; 2],
            images: Vec::new(),
            spare: VecDeque::new(),
            frame: None,
            outdated: false,
            optimal_frames: SETTLED,
            wayland: None,
            paced: false,
        };
        if let Window::Wayland { display, surface: window } = window {
            // SAFETY: the window outlives the surface.
            surface.wayland = Some(unsafe { FrameCallbacks::new(display, window) }?);
        }
        let (physical, family) = (shared.adapter.raw, shared.timeline(Queue::Main).family);
        // SAFETY: the surface and the adapter are of one instance.
        let supported = unsafe { surface.surfaces.get_physical_device_surface_support(physical, family, surface.raw) };
        if !shared.check(supported)? {
            return Err(Error::Unsupported(format!("presenting to this window from {:?}", shared.adapter.info.name)));
        }
        Ok(Box::new(surface))
    }
}

/// The window's size, where it dictates the swapchain's.
fn dictated(native: &vk::SurfaceCapabilitiesKHR) -> Option<[u32; 2]> {
    let size = native.current_extent;
    (size.width != u32::MAX).then_some([size.width, size.height])
}

/// The size of swapchain to build, if there is room for one.
fn choose_size(native: &vk::SurfaceCapabilitiesKHR, [width, height]: [u32; 2]) -> Option<[u32; 2]> {
    let (least, most) = (native.min_image_extent, native.max_image_extent);
    let free = [width.max(least.width).min(most.width), height.max(least.height).min(most.height)];
    Some(dictated(native).unwrap_or(free)).filter(|size| !size.contains(&0))
}

impl Surface {
    fn native_capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        self.shared.alive()?;
        // SAFETY: the adapter supports the surface.
        self.shared
            .check(unsafe { self.surfaces.get_physical_device_surface_capabilities(self.shared.adapter.raw, self.raw) })
    }

    fn semaphore(&self) -> Result<vk::Semaphore> {
        // SAFETY: the default describes a binary semaphore.
        self.shared.check(unsafe { self.shared.raw.create_semaphore(&Default::default(), None) })
    }

    fn present_modes(&self) -> Result<Vec<vk::PresentModeKHR>> {
        // SAFETY: the adapter supports the surface.
        self.shared.check(unsafe {
            self.surfaces.get_physical_device_surface_present_modes(self.shared.adapter.raw, self.raw)
        })
    }

    /// The native mode that does the work of `wanted`, and whether we must pace it.
    fn present_mode(&self, wanted: PresentMode) -> Result<(vk::PresentModeKHR, bool)> {
        if self.wayland.is_some()
            && matches!(wanted, PresentMode::Fifo | PresentMode::FifoRelaxed)
            && self.present_modes()?.contains(&vk::PresentModeKHR::MAILBOX)
        {
            return Ok((vk::PresentModeKHR::MAILBOX, true));
        }
        let same = conv::PRESENT_MODES.iter().find(|pair| pair.0 == wanted);
        Ok((same.map_or(vk::PresentModeKHR::FIFO, |pair| pair.1), false))
    }

    /// A swapchain that turns suboptimal is built again, as when a Wayland compositor could show another kind of buffer
    /// directly. If that does not help, as on a turned phone, only a new size is a reason to try again.
    fn note_presented(&mut self, suboptimal: bool) {
        let was_settled = self.optimal_frames >= SETTLED;
        self.optimal_frames = if suboptimal { 0 } else { self.optimal_frames.saturating_add(1) };
        let resized =
            || self.native_capabilities().is_ok_and(|native| dictated(&native).is_some_and(|size| size != self.size));
        self.outdated |= suboptimal && (was_settled || resized());
    }

    /// Waits until the main queue is done with the swapchain, and destroys all of it but the `VkSwapchainKHR`.
    unsafe fn retire(&mut self) -> vk::SwapchainKHR {
        if self.swapchain.is_null() {
            return self.swapchain;
        }
        let (shared, main) = (&self.shared, self.shared.timeline(Queue::Main));
        // SAFETY: the queue is locked while it is used, and is idle before anything is destroyed. Failure means that
        // the device is lost or out of memory, and then there is nothing better to do than go on.
        unsafe {
            // This consumes the semaphore of a frame that is given up. The long wait is made with the queue unlocked.
            let last = shared.submit(Queue::Main, &Submission::default(), &ExternalSync::default());
            let _ = last.and_then(|value| shared.wait(Queue::Main, value, None));
            let ready = self.frame.take().map(|(_, ready)| ready);
            {
                let mut pending = lock(&main.pending);
                pending.acquired.retain(|&semaphore| Some(semaphore) != ready);
                let _ = shared.check(shared.raw.queue_wait_idle(main.raw));
            }
            for image in self.images.drain(..) {
                shared.destroy_texture(image.texture);
                shared.raw.destroy_semaphore(image.rendered, None);
            }
            for semaphore in self.spare.drain(..).map(|(semaphore, _)| semaphore).chain(ready) {
                shared.raw.destroy_semaphore(semaphore, None);
            }
        }
        std::mem::take(&mut self.swapchain)
    }

    unsafe fn build(&mut self, config: &SurfaceConfig, old: vk::SwapchainKHR) -> Result<Option<Swapchain>> {
        use vk::{CompositeAlphaFlagsKHR as Alpha, SurfaceTransformFlagsKHR as Transform};
        let native = self.native_capabilities()?;
        let Some(size @ [width, height]) = choose_size(&native, config.size) else { return Ok(None) };
        let most = if native.max_image_count == 0 { u32::MAX } else { native.max_image_count };
        let usage = conv::image_usage(config.usage | TextureUsage::ATTACHMENT, config.format)
            | native.supported_usage_flags & conv::COPY_USAGE;
        let color_space = conv::COLOR_SPACES.iter().find(|pair| pair.0 == config.color_space);
        let (present_mode, paced) = self.present_mode(config.present_mode)?;
        let alpha = [Alpha::OPAQUE, Alpha::INHERIT, Alpha::PRE_MULTIPLIED, Alpha::POST_MULTIPLIED];
        let alpha = alpha.into_iter().find(|&alpha| native.supported_composite_alpha.contains(alpha));
        let upright = native.supported_transforms.contains(Transform::IDENTITY);
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(self.raw)
            .min_image_count(config.images.max(native.min_image_count).min(most))
            .image_format(conv::format(config.format))
            .image_color_space(color_space.map_or(vk::ColorSpaceKHR::SRGB_NONLINEAR, |pair| pair.1))
            .image_extent(vk::Extent2D { width, height })
            .image_array_layers(1)
            .image_usage(usage)
            .pre_transform(if upright { Transform::IDENTITY } else { native.current_transform })
            .composite_alpha(alpha.unwrap_or(Alpha::OPAQUE))
            .present_mode(present_mode)
            // Clipped pixels are undefined, which would spoil a screenshot of a covered window.
            .clipped(false)
            .old_swapchain(old);
        // SAFETY: the caller vouches for the configuration, and the rest is from the capabilities.
        let images = unsafe {
            self.swapchain = match self.swapchains.create_swapchain(&info, None) {
                // The window changed again meanwhile.
                Err(vk::Result::ERROR_OUT_OF_DATE_KHR) => return Ok(None),
                other => self.shared.check(other)?,
            };
            self.shared.check(self.swapchains.get_swapchain_images(self.swapchain))?
        };
        for image in images {
            let rendered = self.semaphore()?;
            let texture = TextureRecord::foreign(RawTexture::new(image.as_raw(), config.format, usage.as_raw()));
            self.images.push(Image { texture, rendered });
        }
        (self.size, self.outdated, self.paced) = (size, false, paced);
        Ok(Some(Swapchain::new(size, self.images.iter().map(|image| image.texture).collect())))
    }

    unsafe fn destroy_swapchain(&mut self) {
        // SAFETY: the caller is done with the textures, and `retire` waits for the queue. Null is ignored.
        unsafe {
            let swapchain = self.retire();
            self.swapchains.destroy_swapchain(swapchain, None);
        }
    }
}

// SAFETY: as for `Presentation`.
unsafe impl hal::Surface for Surface {
    fn capabilities(&self) -> Result<SurfaceCapabilities> {
        let (native, physical) = (self.native_capabilities()?, self.shared.adapter.raw);
        // SAFETY: the adapter supports the surface.
        let formats = unsafe { self.surfaces.get_physical_device_surface_formats(physical, self.raw) };
        let (formats, modes) = (self.shared.check(formats)?, self.present_modes()?);
        let known = |offer: &vk::SurfaceFormatKHR| {
            let space = conv::COLOR_SPACES.iter().find(|pair| pair.1 == offer.color_space)?;
            Some((conv::format_from(offer.format)?, space.0))
        };
        let mut capabilities = SurfaceCapabilities::default();
        capabilities.formats = formats.iter().filter_map(known).collect();
        capabilities.formats.sort_by_key(|&(format, space)| (space != ColorSpace::Srgb, !format.is_srgb()));
        let offered = conv::PRESENT_MODES.iter().filter(|pair| modes.contains(&pair.1));
        capabilities.present_modes = offered.map(|pair| pair.0).collect();
        let usable =
            |usage: &TextureUsage| native.supported_usage_flags.contains(conv::image_usage(*usage, Format::Bgra8Unorm));
        capabilities.usage = TextureUsage::all().iter().filter(usable).collect();
        capabilities.copy = native.supported_usage_flags.contains(conv::COPY_USAGE);
        capabilities.size = dictated(&native);
        Ok(capabilities)
    }

    unsafe fn configure(&mut self, config: &SurfaceConfig) -> Result<Option<Swapchain>> {
        // SAFETY: the caller is done with the old textures, and vouches for the configuration.
        unsafe {
            let old = self.retire();
            let built = self.build(config, old);
            self.swapchains.destroy_swapchain(old, None);
            built.inspect_err(|_| self.destroy_swapchain())
        }
    }

    unsafe fn acquire(&mut self) -> Result<Acquired> {
        let reached = self.shared.reached(Queue::Main)?;
        if self.outdated {
            return Ok(Acquired::Outdated);
        }
        let ready = match self.spare.pop_front_if(|(_, free_from)| *free_from <= reached) {
            Some((semaphore, _)) => semaphore,
            None => self.semaphore()?,
        };
        // SAFETY: there is a swapchain, and no operation is pending on the semaphore.
        match unsafe { self.swapchains.acquire_next_image(self.swapchain, 1_000_000_000, ready, vk::Fence::null()) } {
            // If it is suboptimal, presenting says so too.
            Ok((index, _)) => {
                lock(&self.shared.timeline(Queue::Main).pending).acquired.push(ready);
                self.frame = Some((index, ready));
                Ok(Acquired::Frame(index as usize))
            }
            Err(result) => {
                self.spare.push_front((ready, 0));
                match result {
                    vk::Result::TIMEOUT | vk::Result::NOT_READY => Ok(Acquired::Timeout),
                    vk::Result::ERROR_OUT_OF_DATE_KHR => Ok(Acquired::Outdated),
                    other => self.shared.check(Err(other)),
                }
            }
        }
    }

    unsafe fn present(&mut self) -> Result<()> {
        let Some((index, ready)) = self.frame else { return self.shared.alive() };
        let (rendered, main) = ([self.images[index as usize].rendered], self.shared.timeline(Queue::Main));
        let (swapchains, indices) = ([self.swapchain], [index]);
        let info =
            vk::PresentInfoKHR::default().wait_semaphores(&rendered).swapchains(&swapchains).image_indices(&indices);
        // Until the frame has gone out, failure leaves the swapchain in no state to go on with.
        let was_outdated = std::mem::replace(&mut self.outdated, true);
        // SAFETY: the image has been acquired since its semaphore was last waited for, and the queue is locked.
        let presented = unsafe {
            let signals = [(rendered[0].as_raw(), 0)];
            let sync = ExternalSync::default().signals(&signals);
            self.spare.push_back((ready, self.shared.submit(Queue::Main, &Submission::default(), &sync)?));
            self.frame = None;
            self.wayland.iter_mut().filter(|_| self.paced).for_each(FrameCallbacks::pace);
            let _queue = lock(&main.pending);
            self.swapchains.queue_present(main.raw, &info)
        };
        if presented != Err(vk::Result::ERROR_OUT_OF_DATE_KHR) {
            let suboptimal = self.shared.check(presented)?;
            self.outdated = was_outdated;
            self.note_presented(suboptimal);
        }
        Ok(())
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        // SAFETY: by the contract of `create_surface`, the textures are no longer used.
        unsafe {
            self.destroy_swapchain();
            self.surfaces.destroy_surface(self.raw, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_dictates_the_size_and_a_minimised_one_gives_none() {
        let extent = |side| vk::Extent2D { width: side, height: side };
        let native = |current, most| {
            let native = vk::SurfaceCapabilitiesKHR::default().current_extent(extent(current));
            native.min_image_extent(extent(1)).max_image_extent(extent(most))
        };
        assert_eq!(choose_size(&native(300, 300), [64, 64]), Some([300, 300]));
        assert_eq!(choose_size(&native(u32::MAX, 100), [64, 640]), Some([64, 100]));
        assert_eq!(choose_size(&native(0, 0), [64, 64]), None);
        assert_eq!(choose_size(&native(u32::MAX, 0), [64, 64]), None);
    }
}
