//! Where the instance comes from, and the way to its Vulkan device.

use harness::Result;

pub fn instance(desc: wgpu::InstanceDescriptor) -> wgpu::Instance {
    #[cfg(feature = "on-halcyte")]
    return halcyte_wgpu::instance_with(desc);
    #[cfg(not(feature = "on-halcyte"))]
    wgpu::Instance::new(desc)
}

/// Calls `vkDeviceWaitIdle` and nothing else, so that all clean-up is left to the poll that follows.
///
/// # Safety
///
/// No other thread uses the queue.
pub unsafe fn wait_idle(device: &wgpu::Device) -> Result {
    const OTHER: &str = "the device is not Vulkan's";
    #[cfg(feature = "on-halcyte")]
    let native =
        halcyte_wgpu::DeviceExt::halcyte(device)?.hal().extension::<halcyte_vulkan::Device>().ok_or(OTHER)?.ash();
    #[cfg(not(feature = "on-halcyte"))]
    // SAFETY: nothing is destroyed through the native device.
    let backend = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }.ok_or(OTHER)?;
    #[cfg(not(feature = "on-halcyte"))]
    let native = backend.raw_device();
    // SAFETY: passed on to the caller.
    Ok(unsafe { native.device_wait_idle() }?)
}
