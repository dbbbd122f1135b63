//! The interface's values as the numbers that Vulkan uses for them.

use ash::vk;
use halcyte_hal::{Access, Aspect, Compare, Error, Features, Format, Queue, State, TextureUsage, Topology};

use crate::conv;

/// The `VkFormat`.
pub fn format(format: Format) -> i32 {
    conv::format(format).as_raw()
}

/// The format that a `VkFormat` is, if the interface has it.
pub fn format_from(format: i32) -> Option<Format> {
    conv::format_from(vk::Format::from_raw(format))
}

/// The `VkImageAspectFlags` of all of a format.
pub fn aspects(format: Format) -> u32 {
    conv::aspects(format).as_raw()
}

/// The `VkImageUsageFlags`, without those for copies.
pub fn image_usage(usage: TextureUsage, format: Format) -> u32 {
    conv::image_usage(usage, format).as_raw()
}

/// The `VkImageLayout` in which the backend keeps an image of this format and these `VkImageUsageFlags` in a state.
pub fn layout(state: State, format: Format, usage: u32) -> i32 {
    conv::layout(state, vk::ImageUsageFlags::from_raw(usage), format.has(Aspect::Color)).as_raw()
}

/// The `VkPipelineStageFlags2` and `VkAccessFlags2`, without what the queue or a device with these features lacks.
pub fn access(access: Access, queue: Queue, features: Features) -> (u64, u64) {
    let scope = conv::scope(access, queue, features);
    (scope.stages.as_raw(), (scope.reads | scope.writes).as_raw())
}

/// The `VkCompareOp`.
pub fn compare(compare: Compare) -> i32 {
    conv::compare(compare).as_raw()
}

/// The `VkPrimitiveTopology`.
pub fn topology(topology: Topology) -> i32 {
    conv::topology(topology).as_raw()
}

/// The error that a failing `VkResult` is.
pub fn error(result: i32) -> Error {
    conv::error(vk::Result::from_raw(result))
}
