//! Copying and zeroing the words of a span with a dispatch, as a step of another kernel.

use halcyte::{Args, ComputePipeline, Device, Encoder, Result, Span, SpanMut};

use crate::Tile;
use crate::pipelines::{Variant, Variants, slang};

const TILE: Tile = Tile { threads: 256, loads: 8 };

#[derive(Args)]
struct FillArgs<'a> {
    source: Span<'a, u32>,
    target: SpanMut<'a, u32>,
}

#[derive(Clone, Default)]
pub(crate) struct Fill(Variants<(), FillArgs<'static>>);

impl Fill {
    fn pipeline(&mut self, device: &Device) -> Result<&ComputePipeline<FillArgs<'static>>> {
        self.0.get((), || Variant::new(slang!("fill"), "fill").tile(TILE).create::<FillArgs>(device))
    }

    /// Copies `source`, and zeroes any more of `target`. A dispatch does that faster than a transfer command does.
    pub fn copy(
        &mut self,
        device: &Device,
        encoder: &mut Encoder,
        source: Span<'_, u32>,
        target: SpanMut<'_, u32>,
    ) -> Result<()> {
        let groups = (target.len() as u32).div_ceil(TILE.size());
        encoder.dispatch(self.pipeline(device)?, &FillArgs { source, target }, [groups, 1, 1])
    }

    pub fn zero(&mut self, device: &Device, encoder: &mut Encoder, target: SpanMut<'_, u32>) -> Result<()> {
        self.copy(device, encoder, target.slice(..0)?.into(), target)
    }
}
