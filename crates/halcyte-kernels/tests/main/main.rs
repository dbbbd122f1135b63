//! Each kernel against the standard library, on the default adapter.

mod collectives;
mod common;
mod costs;
mod gemm;
mod histogram;
mod metal;
mod reduce;
mod scan;
mod select;
mod sort;
mod uses;

#[global_allocator]
static ALLOCATOR: halcyte_testing::CountingAllocator = halcyte_testing::CountingAllocator;
