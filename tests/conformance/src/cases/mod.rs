//! The cases, one file for each area. A case's name is the promise that it tests.

/// Lists a file's cases. One that is left out is dead code, which the compiler points at.
macro_rules! cases {
    ($($case:ident),* $(,)?) => {
        pub(super) static CASES: &[super::Case] =
            &[$(super::Case { path: concat!(module_path!(), "::", stringify!($case)), run: $case }),*];
    };
}

macro_rules! areas {
    ($($area:ident),* $(,)?) => {
        pub(crate) fn all() -> impl Iterator<Item = &'static Case> {
            [$($area::CASES),*].into_iter().flatten()
        }
    };
}

mod aliasing;
mod bindings;
mod buffers;
mod compute;
mod depth;
mod device;
mod draws;
mod fills;
mod fragments;
mod frontend;
mod hazards;
mod layered;
mod mesh;
mod passes;
mod present;
mod queries;
mod raster;
mod rays;
mod references;
mod reinterpreting;
mod sampling;
mod storage;
mod textures;
mod threads;
mod timeline;
mod traced_rays;

areas![
    device,
    timeline,
    buffers,
    fills,
    textures,
    compute,
    sampling,
    references,
    storage,
    reinterpreting,
    passes,
    draws,
    raster,
    depth,
    layered,
    fragments,
    hazards,
    queries,
    threads,
    aliasing,
    present,
    frontend,
    bindings,
    mesh,
    rays,
    traced_rays,
];

/// What every file of cases uses.
mod prelude {
    pub(super) use halcyte_hal::*;

    pub(super) use crate::context::{Context, Owned, Stop, Texture, Verdict};
    pub(super) use crate::data::*;
    pub(super) use crate::drawing::*;
    pub(super) use crate::recorder::*;
}

pub(crate) struct Case {
    path: &'static str,
    pub(crate) run: unsafe fn(&prelude::Context<'_>) -> prelude::Verdict,
}

impl Case {
    pub(crate) fn name(&self) -> &'static str {
        &self.path[module_path!().len() + 2..]
    }

    pub(crate) fn matches(&self, texts: &[String]) -> bool {
        texts.iter().any(|text| self.name().contains(text))
    }
}
