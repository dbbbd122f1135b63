//! Viewports and scissor rectangles: one of each, or an array among which a shader chooses.

use super::{NAME, RenderPass};
#[cfg(doc)]
use crate::Error;
use crate::error::{require, within};
use crate::hal::MAX_VIEWPORTS;
use crate::{Features, Rect, Result, Viewport};

impl RenderPass<'_> {
    /// Sets the viewport: the rectangle and depth range that clip space maps to. It may reach past the attachments.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a viewport with no area, one further from the origin than the largest texture's size, or
    /// depths that do not rise within 0 to 1. Otherwise as for [`set_scissor`](Self::set_scissor).
    pub fn set_viewport(&mut self, viewport: Viewport) -> Result<()> {
        if self.has_viewport_array {
            return self.set_viewports(&[viewport]);
        }
        if viewport != self.viewport {
            self.check_viewport(&viewport)?;
            // SAFETY: the list is in the pass, and the viewport was just checked.
            unsafe { self.enter()?.set_viewport(&viewport) };
            self.viewport = viewport;
        }
        Ok(())
    }

    /// Sets the scissor rectangle, outside which nothing is drawn. It is clamped to the attachments.
    ///
    /// # Errors
    ///
    /// Only in a part of a split pass, whose first call begins a command buffer: [`Error::OutOfMemory`] or
    /// [`Error::DeviceLost`].
    #[doc(alias = "set_scissor_rect")]
    pub fn set_scissor(&mut self, scissor: Rect) -> Result<()> {
        if self.has_viewport_array {
            return self.set_scissors(&[scissor]);
        }
        let scissor = self.clamped(scissor);
        if scissor != self.scissor {
            // SAFETY: the list is in the pass, and the rectangle in the attachments.
            unsafe { self.enter()?.set_scissor(scissor) };
            self.scissor = scissor;
        }
        Ok(())
    }

    /// Sets the viewports among which `SV_ViewportArrayIndex` chooses. An index past the last means the first, and so
    /// does a shader that writes none.
    ///
    /// # Errors
    ///
    /// [`Error::MissingFeatures`] without [`Features::VIEWPORT_ARRAYS`], [`Error::Invalid`] for none, and
    /// [`Error::Limit`] for over [`MAX_VIEWPORTS`]. Otherwise as for [`set_viewport`](Self::set_viewport).
    #[doc(alias = "RSSetViewports")]
    pub fn set_viewports(&mut self, viewports: &[Viewport]) -> Result<()> {
        let all = self.padded(viewports)?;
        viewports.iter().try_for_each(|viewport| self.check_viewport(viewport))?;
        self.use_viewport_array()?;
        // SAFETY: the list is in the pass, the device has the feature, and each viewport was just checked.
        unsafe { self.list().set_viewports(&all) };
        Ok(())
    }

    /// Sets the scissor rectangles of [those viewports](Self::set_viewports). An index past the last means the first.
    ///
    /// # Errors
    ///
    /// As for [`set_viewports`](Self::set_viewports), but that any rectangle will do.
    #[doc(alias = "RSSetScissorRects")]
    pub fn set_scissors(&mut self, scissors: &[Rect]) -> Result<()> {
        let all = self.padded(scissors)?.map(|scissor| self.clamped(scissor));
        self.use_viewport_array()?;
        // SAFETY: the list is in the pass, the device has the feature, and the rectangles are in the attachments.
        unsafe { self.list().set_scissors(&all) };
        Ok(())
    }

    /// Gives every index the present viewport and scissor, unless they have their own. The device has the feature.
    pub(super) fn use_viewport_array(&mut self) -> Result<()> {
        if !self.has_viewport_array {
            let (viewports, scissors) = ([self.viewport; MAX_VIEWPORTS], [self.scissor; MAX_VIEWPORTS]);
            let list = self.enter()?;
            // SAFETY: the list is in the pass, and has these two already.
            unsafe {
                list.set_viewports(&viewports);
                list.set_scissors(&scissors);
            }
            self.has_viewport_array = true;
        }
        Ok(())
    }

    /// An item for every index.
    fn padded<T: Copy>(&self, items: &[T]) -> Result<[T; MAX_VIEWPORTS]> {
        self.core.require(NAME, Features::VIEWPORT_ARRAYS)?;
        require(!items.is_empty(), NAME, "it needs at least one viewport, and one scissor rectangle")?;
        within(NAME, "the number of viewports or scissor rectangles", items.len() as u64, MAX_VIEWPORTS as u64)?;
        Ok(std::array::from_fn(|index| *items.get(index).unwrap_or(&items[0])))
    }

    #[inline]
    fn check_viewport(&self, viewport: &Viewport) -> Result<()> {
        let Viewport { x, y, width, height, min_depth, max_depth } = *viewport;
        let most = self.core.info.limits.max_texture_size as f32;
        let fits = |start: f32, size: f32| size > 0.0 && size <= most && start >= -most && start + size <= most;
        require(
            fits(x, width) && fits(y, height),
            NAME,
            "the viewport must have a size above 0, and lie within the largest texture's size of the origin",
        )?;
        require(
            0.0 <= min_depth && min_depth <= max_depth && max_depth <= 1.0,
            NAME,
            "the viewport's depths must rise, from 0 to 1",
        )
    }

    #[inline]
    fn clamped(&self, scissor: Rect) -> Rect {
        let [width, height] = self.info.size;
        let (x, y) = (scissor.x.min(width), scissor.y.min(height));
        Rect::new(x, y, scissor.width.min(width - x), scissor.height.min(height - y))
    }
}
