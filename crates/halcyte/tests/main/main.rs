//! Tests of the safe API, on the machine's driver and on the null backend.

mod advice;
mod args;
mod capabilities;
mod common;
mod counts;
mod debug;
mod drawing;
mod faults;
mod fill;
mod hazards;
mod indirect;
mod languages;
mod large;
mod lifetimes;
mod long_dispatches;
mod memory;
mod merging;
mod mesh;
mod misuse;
mod modules;
mod order;
mod passes;
mod present;
mod profile;
mod queries;
mod queues;
mod ray_pipelines;
mod rays;
mod refs;
mod reinterpreting;
mod reload;
mod reuse;
mod samplers;
mod storage;
mod textures;

#[global_allocator]
static ALLOCATOR: halcyte_testing::CountingAllocator = halcyte_testing::CountingAllocator;
