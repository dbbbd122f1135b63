use halcyte::{Buffer, Encoder, RenderPassDesc, Result, Span, Surface};

fn a_command_inside_a_pass(mut encoder: Encoder, desc: &RenderPassDesc, buffer: &Buffer<u32>) -> Result<()> {
    let _pass = encoder.render_pass(desc)?;
    encoder.clear(buffer.span_mut())
}

fn submitting_twice(encoder: Encoder) {
    let _ = encoder.submit();
    let _ = encoder.submit();
}

fn a_span_that_outlives_its_buffer<'a>(buffer: Buffer<u32>) -> Span<'a, u32> {
    buffer.span()
}

fn two_frames_at_once(surface: &mut Surface) {
    let _frames = (surface.acquire(), surface.acquire());
}

fn main() {}
