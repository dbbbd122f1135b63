//! Programs written for wgpu give the same results on Halcyte as on stock wgpu.
