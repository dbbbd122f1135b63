//! A configured surface, and its frames.
//!
//! A swapchain's images have one format, and the size that the window dictates. A program that wants others draws to a
//! texture of its own, which is copied to the image when it is presented.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use halcyte::frontend::{HalSurface, HalTexture};
use halcyte::hal::extension::{Acquired, SurfaceCapabilities, SurfaceConfig, Swapchain, Window};
use halcyte::hal::{self, Access, Barrier};
use wgt::SurfaceStatus as Status;

use super::{SurfaceTexture, config};
use crate::command::Texels;
use crate::device::DeviceInner;
use crate::object::Head;
use crate::queue::fatal;
use crate::stale::{Aspects, Subresource};
use crate::texture::{Backing, TextureInner, check_texture};
use crate::{Result, Texture, TextureDescriptor, lock};

/// The backend's surface, and the views of its images.
pub(super) struct Native {
    raw: Mutex<HalSurface>,
    views: Mutex<HashMap<hal::ViewDesc, hal::ViewId>>,
    pub device: halcyte::Device,
}

impl Native {
    /// # Safety
    ///
    /// The window is valid, has no other surface, and outlives this one.
    pub unsafe fn new(device: &halcyte::Device, window: Window) -> Result<Self> {
        // SAFETY: the caller vouches for the window, and `drop` finishes the work on its images.
        let raw = unsafe { device.hal_surface(window) }?;
        Ok(Self { raw: raw.into(), views: Mutex::default(), device: device.clone() })
    }

    pub fn capabilities(&self) -> Result<SurfaceCapabilities> {
        Ok(lock(&self.raw).capabilities()?)
    }

    fn destroy_views(&mut self) {
        // This fails only if the device is lost, and then nothing runs.
        _ = self.device.wait_idle();
        // SAFETY: no frame is left, and the work that used them is done.
        lock(&self.views).drain().for_each(|(_, view)| unsafe { self.device.hal().destroy_view(view) });
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        self.destroy_views();
    }
}

/// Keeps the swapchain of one frame from being rebuilt. An encoder that uses the frame holds this.
pub(crate) struct Frame(Arc<Native>);

impl Frame {
    /// # Safety
    ///
    /// The description is of this frame's image, and follows the backend's rules.
    pub unsafe fn view(&self, desc: &hal::ViewDesc) -> Result<hal::ViewId> {
        let mut views = lock(&self.0.views);
        match views.get(desc) {
            Some(view) => Ok(*view),
            // SAFETY: passed on to the caller.
            None => Ok(*views.entry(*desc).or_insert(unsafe { self.0.device.hal().create_view(desc) }?.id)),
        }
    }
}

struct Current {
    frame: Arc<Frame>,
    image: Arc<TextureInner>,
    /// What the program draws to: the image, or a stand-in.
    target: Arc<TextureInner>,
}

pub(super) struct Configured {
    pub device: Arc<DeviceInner>,
    wanted: wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>,
    config: SurfaceConfig,
    can_copy: bool,
    swapchain: Option<Swapchain>,
    current: Option<Current>,
    /// The image that is acquired, and whether it is still in no defined state. A backend cannot give one back.
    acquired: Option<(usize, bool)>,
    /// The memory of the stand-in, likewise.
    stand_in: Option<(HalTexture, bool)>,
    in_flight: VecDeque<u64>,
}

impl Configured {
    pub fn new(
        device: &Arc<DeviceInner>,
        native: &mut Arc<Native>,
        wanted: &wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>,
    ) -> Result<Self> {
        check_texture(device, &describe(wanted, [wanted.width, wanted.height]))?;
        let offered = native.capabilities()?;
        let (config, (swapchain, current, acquired, stand_in, in_flight)) =
            (config::resolve(device, wanted, &offered)?, Default::default());
        let (device, wanted) = (device.clone(), wanted.clone());
        let mut this =
            Self { device, wanted, config, can_copy: offered.copy, swapchain, current, acquired, stand_in, in_flight };
        // While an encoder has an old frame, that is left to the next frame.
        if Arc::get_mut(native).is_some() {
            this.rebuild(native)?;
        }
        Ok(this)
    }

    fn rebuild(&mut self, native: &mut Arc<Native>) -> Result<()> {
        let Some(native) = Arc::get_mut(native) else {
            bail!(State, "an old frame is still in use: submit or drop the encoders that draw to it");
        };
        native.destroy_views();
        (self.swapchain, self.acquired) = (None, None);
        // SAFETY: the configuration was resolved against the capabilities, and nothing is left of the old images.
        self.swapchain = unsafe { lock(&native.raw).configure(&self.config) }?;
        Ok(())
    }

    pub fn is_current(&self, texture: &Texture) -> bool {
        self.current
            .as_ref()
            .zip(texture.0.as_ref().ok())
            .is_some_and(|(ours, theirs)| Arc::ptr_eq(&ours.target, theirs))
    }

    pub fn acquire(&mut self, native: &mut Arc<Native>) -> Result<SurfaceTexture> {
        self.device.alive()?;
        if self.current.is_none() {
            match self.next_image(native)? {
                Ok(frame) => self.current = Some(frame),
                Err(status) => return Ok(SurfaceTexture { texture: None, status }),
            }
        }
        let texture = self.current.as_ref().map(|current| Texture(Ok(current.target.clone())));
        Ok(SurfaceTexture { texture, status: Status::Good })
    }

    fn next_image(&mut self, native: &mut Arc<Native>) -> Result<Result<Current, Status>> {
        while self.in_flight.len() + 1 >= self.config.images as usize
            && let Some(index) = self.in_flight.pop_front()
        {
            // SAFETY: a submit returned the index.
            unsafe { self.device.hal().wait(hal::Queue::Main, index, None) }?;
        }
        if self.swapchain.is_none() {
            self.rebuild(native)?;
        }
        let Some(swapchain) = &self.swapchain else { return Ok(Err(Status::Occluded)) };
        let starts_undefined = lock(&native.raw).starts_undefined();
        let (index, undefined) = match self.acquired {
            Some(acquired) => acquired,
            // SAFETY: there is a swapchain, and no frame is acquired.
            None => match unsafe { lock(&native.raw).acquire() } {
                Ok(Acquired::Frame(index)) => *self.acquired.insert((index, starts_undefined)),
                Ok(Acquired::Outdated) => return Ok(Err(Status::Outdated)),
                Ok(_) => return Ok(Err(Status::Timeout)),
                Err(hal::Error::SurfaceLost) => return Ok(Err(Status::Lost)),
                Err(error) => return Err(error.into()),
            },
        };
        let (frame, size, format) = (Arc::new(Frame(native.clone())), swapchain.size, self.wanted.format);
        let desc = TextureDescriptor { view_formats: &[], ..describe(&self.wanted, size) };
        let (head, backing) = (
            Head::new(&self.device, "surface texture", None),
            Backing::Frame(swapchain.textures[index], Arc::downgrade(&frame)),
        );
        let image = Arc::new(TextureInner::new(head, &desc, (self.config.format, self.config.usage, false), backing));
        image.with_stale(|stale| stale.undefined = undefined);
        let direct = size == self.config.size && self.wanted.view_formats.iter().all(|other| *other == format);
        let target = if direct { image.clone() } else { self.stand_in()?.into() };
        Ok(Ok(Current { frame, image, target }))
    }

    fn stand_in(&mut self) -> Result<TextureInner> {
        ensure!(self.can_copy, Internal, "this surface can have no other view format, and no size but its window's");
        let (head, desc) = (Head::new(&self.device, "surface texture", None), describe(&self.wanted, self.config.size));
        let Some((memory, undefined)) = &self.stand_in else { return TextureInner::allocate(head, &desc) };
        let texture = TextureInner::new(
            head,
            &desc,
            (self.config.format, memory.desc().usage, false),
            Backing::Owned(memory.clone()),
        );
        texture.with_stale(|stale| stale.undefined = *undefined);
        Ok(texture)
    }

    /// Destroys the current texture. Its image stays acquired.
    pub fn release(&mut self) {
        let Some(Current { image, target, .. }) = self.current.take() else { return };
        let memory = target.native.get(&target.head).ok();
        [&image, &target].into_iter().for_each(|texture| texture.native.destroy(&self.device));
        let undefined = |texture: &TextureInner| texture.with_stale(|stale| stale.undefined);
        self.stand_in = memory.map(|memory| (memory, undefined(&target)));
        self.acquired = self.acquired.map(|(index, _)| (index, undefined(&image)));
    }

    pub fn present(&mut self) -> Result<()> {
        let (Some(Current { frame, image, target }), Some(queue)) = (&self.current, self.device.queue()) else {
            bail!(State, "the surface has no current texture, or its device has no queue");
        };
        let (native, mut state) = (frame.0.clone(), lock(&queue.state));
        let submitted = target.check_alive().and_then(|()| {
            let recorder = state.pending(&self.device)?;
            recorder.initialize_texture(target).map_err(fatal)?;
            if !Arc::ptr_eq(image, target) {
                let whole = |texture| Texels::whole(texture, Subresource { mip: 0, layer: 0, aspects: Aspects::COLOR });
                let (from, to) = (whole(target), whole(image));
                let size = std::array::from_fn(|axis| from.size[axis].min(to.size[axis]));
                if size == to.size { recorder.define(image) } else { recorder.initialize_texture(image) }
                    .map_err(fatal)?;
                recorder.copy_texels(&Texels { size, ..from }, &Texels { size, ..to }).map_err(fatal)?;
            }

            state.close_pending().map_err(fatal)?;
            let change = lock(&native.raw).last_transition(image.id);
            let list = state.pending(&self.device).map_err(fatal)?.list();
            // SAFETY: the image is at rest, and is destroyed before the queue is unlocked.
            unsafe { list.barrier(&Barrier::new(Access::empty(), Access::COLOR).textures(change.as_slice())) };
            image.native.destroy_locked(&self.device);
            state.flush(&self.device)
        });
        drop(state);
        self.release();
        self.in_flight.push_back(submitted?);
        self.acquired = None;
        // SAFETY: a frame is acquired, and submitted work leaves it ready.
        match unsafe { lock(&native.raw).present() } {
            // The next acquire says so.
            Err(hal::Error::SurfaceLost) => Ok(()),
            other => Ok(other?),
        }
    }
}

impl Drop for Configured {
    fn drop(&mut self) {
        self.release();
        if let Some(queue) = self.device.queue() {
            // The queue's own list may hold a frame. A failure is met again by the next submit.
            _ = lock(&queue.state).flush(&self.device);
        }
    }
}

fn describe(
    config: &wgt::SurfaceConfiguration<Vec<wgt::TextureFormat>>,
    [width, height]: [u32; 2],
) -> TextureDescriptor<'_> {
    TextureDescriptor {
        label: None,
        size: wgt::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgt::TextureDimension::D2,
        format: config.format,
        usage: config.usage,
        view_formats: &config.view_formats,
    }
}
