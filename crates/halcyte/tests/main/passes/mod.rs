//! Passes beyond the plain kind, and their statistics.

mod attachments;
mod layered;
mod shading_rates;
mod statistics;

use std::sync::LazyLock;

use crate::common::*;

static PASSES: LazyLock<Shader> = LazyLock::new(|| compile(include_str!("passes.slang")));
const WIDTH: u32 = 64;

#[derive(Args, Clone, Copy)]
struct Mark {
    x: u32,
    target: u32,
}

fn marks(vertex: &str) -> RenderPipelineDesc<'_> {
    RenderPipelineDesc::new(&PASSES, vertex, "value").color(Format::R32Uint).topology(Topology::PointList)
}

fn rows(layers: u32) -> TextureDesc<'static> {
    TextureDesc::d2(Format::R32Uint, WIDTH, 1).layers(layers).attachment()
}

/// The layer or slice, the pixel and the value of each texel that is not zero.
fn marked(texture: &Texture) -> Result<Vec<[u32; 3]>> {
    let texels = (0..).zip(texture.read::<u32>()?);
    Ok(texels.filter(|(_, value)| *value != 0).map(|(at, value)| [at / WIDTH, at % WIDTH, value]).collect())
}

fn null_with(features: Features) -> TestDevice {
    let basics = Features::COPY | Features::COMPUTE | Features::RENDER;
    null(Null::new().features(basics | features), &DeviceDesc::default()).0
}
