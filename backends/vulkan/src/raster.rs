//! What a device offers render passes beyond the core: layers, views, depth resolves and shading rates.

use ash::vk;
use halcyte_hal::{DepthResolve, Features, Limits, RenderState, ShadingRate};

use crate::Adapter;

impl Adapter {
    /// Fills in the limits of these features, and settles those features that depend on properties.
    pub(crate) fn describe_passes(&mut self, features: &mut Features, limits: &mut Limits) {
        let v11: vk::PhysicalDeviceVulkan11Properties<'_> = self.properties();
        let v12: vk::PhysicalDeviceVulkan12Properties<'_> = self.properties();
        limits.max_render_layers = self.limits.max_framebuffer_layers;
        (limits.max_views, limits.selective_views) = (v11.max_multiview_view_count.min(16), true);

        let extremes = vk::ResolveModeFlags::MIN | vk::ResolveModeFlags::MAX;
        self.stencil_resolves = v12.supported_stencil_resolve_modes;
        features.set(
            Features::DEPTH_RESOLVE_MIN_MAX,
            v12.supported_depth_resolve_modes.contains(extremes)
                && (self.stencil_resolves.contains(extremes) || v12.independent_resolve == vk::TRUE),
        );

        let combined = Features::PRIMITIVE_SHADING_RATE | Features::SHADING_RATE_IMAGE;
        if features.intersects(combined) {
            let rates: vk::PhysicalDeviceFragmentShadingRatePropertiesKHR<'_> = self.properties();
            let least = rates.min_fragment_shading_rate_attachment_texel_size;
            let most = rates.max_fragment_shading_rate_attachment_texel_size;
            limits.shading_rate_tile = least.width.max(least.height).max(1);
            if limits.shading_rate_tile > most.width.min(most.height) {
                features.remove(Features::SHADING_RATE_IMAGE);
            }
            // Taking the coarsest of several rates is not among the combiners that every device has.
            if rates.fragment_shading_rate_non_trivial_combiner_ops == vk::FALSE {
                features.remove(combined);
            }
        }
    }

    /// The modes for depth and for stencil.
    pub(crate) fn resolve_modes(&self, mode: DepthResolve) -> [vk::ResolveModeFlags; 2] {
        let depth = match mode {
            DepthResolve::Min => vk::ResolveModeFlags::MIN,
            DepthResolve::Max => vk::ResolveModeFlags::MAX,
            _ => vk::ResolveModeFlags::SAMPLE_ZERO,
        };
        [depth, if self.stencil_resolves.contains(depth) { depth } else { vk::ResolveModeFlags::SAMPLE_ZERO }]
    }
}

/// A pipeline's shading rate state, unless it shades every pixel.
pub(crate) fn shading_rate(state: &RenderState) -> Option<vk::PipelineFragmentShadingRateStateCreateInfoKHR<'static>> {
    use vk::FragmentShadingRateCombinerOpKHR as Combiner;
    let ([width, height], sources) =
        (state.shading_rate.size(), [state.primitive_shading_rate, state.shading_rate_image]);
    (state.shading_rate != ShadingRate::Full || sources.contains(&true)).then(|| {
        vk::PipelineFragmentShadingRateStateCreateInfoKHR::default()
            .fragment_size(vk::Extent2D { width, height })
            .combiner_ops(sources.map(|is_used| if is_used { Combiner::MAX } else { Combiner::KEEP }))
    })
}
