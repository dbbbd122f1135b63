//! Programs written for wgpu give the same results on Halcyte as on stock wgpu.

// Only there do both use Vulkan, and so one driver.
#[cfg(target_os = "linux")]
mod programs;
#[cfg(target_os = "linux")]
mod random;
