use halcyte::{Args, Buffer, ComputePipeline, Encoder, SpanMut};

#[derive(Args)]
struct Fill<'a> {
    target: SpanMut<'a, u32>,
}

fn another_pipelines_arguments(encoder: &mut Encoder, pipeline: &ComputePipeline<Fill<'static>>) {
    let _ = encoder.dispatch(pipeline, &(), [1; 3]);
}

fn writing_through_a_span_for_reading(buffer: &Buffer<u32>) -> Fill<'_> {
    Fill { target: buffer.span() }
}

fn another_element(buffer: &Buffer<f32>) -> Fill<'_> {
    Fill { target: buffer.span_mut() }
}

fn main() {}
