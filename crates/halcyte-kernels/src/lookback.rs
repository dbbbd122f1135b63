//! The host's side of `lookback.slang`.

use halcyte::{Device, Encoder, Result, SpanMut};

use crate::fill::Fill;
use crate::scratch::Scratch;

/// The words from one tile's state to the next: a cache line. States that share one take a scan a third longer, since
/// each write to it delays all who poll it.
pub(crate) const STATE_STRIDE: usize = 32;

/// The states of `tiles` tiles, none of which has published anything.
pub(crate) fn states<'a>(
    (device, scratch, fill): (&Device, &'a mut Scratch, &mut Fill),
    encoder: &mut Encoder,
    tiles: u32,
) -> Result<SpanMut<'a, u32>> {
    let [states] = scratch.take(encoder, [(tiles as usize + 1) * STATE_STRIDE])?;
    fill.zero(device, encoder, states).map(|()| states)
}
