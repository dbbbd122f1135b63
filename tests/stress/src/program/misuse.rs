//! Invalid calls. Each must give its error and change nothing, which the model shows by ignoring it.

use halcyte::*;

use super::passes::TARGET;
use super::resources::WORDS;
use super::{Program, QUEUES, Script};
use crate::Outcome;
use crate::rig::{Convert, Gather, Mix, Points};

/// Checks that a call fails with one of some variants.
macro_rules! refuse {
    ($program:ident, $call:expr, $($variant:ident)|+) => {{
        let result = $call.map(drop);
        $program
            .refused(result, |error| matches!(error, $(Error::$variant { .. })|+))
            .map_err(|failure| format!("`{}`: {failure}", stringify!($call)).into())
    }};
}

impl Program<'_> {
    pub(super) fn refused<T>(&mut self, result: Result<T>, expected: impl Fn(&Error) -> bool) -> Outcome {
        self.counts.refusals += 1;
        match result {
            Err(error) if expected(&error) => Ok(()),
            Err(error) => Err(format!("an invalid call gave the wrong error: {error:?}").into()),
            Ok(_) => Err("an invalid call succeeded".into()),
        }
    }

    /// A number above `limit`: just above, or where sums and products overflow.
    fn past(&mut self, limit: u32) -> u32 {
        self.pick(&[limit + 1, (1 << 31).max(limit + 1), u32::MAX - 1, u32::MAX])
    }

    pub(super) fn misuse_device(&mut self) -> Outcome {
        let (device, queue) = (&self.rig.device, self.any_queue());
        let (slice, area) = (self.any_slice(queue)?, self.area(queue)?);
        let (buffer, texture, shape) = (&slice.handle, &area.handle, area.texels.shape);
        let (far, desc) =
            (self.pick(&[buffer.len(), usize::MAX - 1, usize::MAX]), TextureDesc::d2(Format::R32Uint, 4, 4));
        let (mip, layer, side) = (self.past(shape.mips - 1), self.past(shape.layers), self.past(1 << 20));
        match self.rng.u32(..14) {
            0 => refuse!(self, buffer.write(far, &[1, 2]), OutOfRange),
            1 => refuse!(self, buffer.read_into(far, &mut [0; 2]), OutOfRange),
            2 => refuse!(self, buffer.slice(..=far), OutOfRange),
            3 => refuse!(self, device.buffer::<[u32; 4]>(usize::MAX >> self.rng.u32(..8)), Limit),
            4 => refuse!(
                self,
                device.create_texture(&TextureDesc::d3(Format::Rgba32Uint, side, side, side).all_mips()),
                Limit
            ),
            5 => refuse!(self, device.create_texture(&desc.layers(side).mips(side)), Limit),
            6 => refuse!(self, device.create_texture_from(&desc.all_mips(), &[1u32; 17]), SizeMismatch),
            7 => refuse!(self, device.upload_texture(&desc.samples(4), &[1u32; 64]), WrongUsage | Unsupported),
            8 => refuse!(self, texture.mip(mip), OutOfRange),
            9 => refuse!(self, texture.layer(layer), OutOfRange),
            10 => refuse!(self, texture.region().mip(mip).read::<u8>(), OutOfRange),
            11 => refuse!(self, texture.write(&[1u8; 9999]), SizeMismatch),
            12 => refuse!(
                self,
                device.create_texture_from(&TextureDesc::d2(Format::Depth32Float, 1, 1), &[2.0f32]),
                WrongUsage
            ),
            _ => {
                // None of a batch runs if some of it cannot.
                let mut encoder = device.encoder_on(queue)?;
                encoder.clear(buffer.span_mut())?;
                let other = device.encoder_on(if queue == Queue::Main { Queue::Compute } else { Queue::Main })?;
                refuse!(self, device.submit([encoder, other]), WrongQueue)
            }
        }
    }

    pub(super) fn misuse_encoder(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let (rig, queue) = (self.rig, script.queue);
        let (slice, area) = (self.slice_where(queue, 16, 4, |_| true)?, self.area(queue)?);
        let (words, texels) = (slice.span_mut::<u32>()?, area.texels);
        let (data, far) = (self.data(texels.bytes()), self.past(64));
        let mix = |source| Mix { target: words, source, scale: 1, key: 1 };
        match self.rng.u32(..17) {
            0 => refuse!(self, encoder.write(words, &[1; 5]), SizeMismatch),
            1 => refuse!(self, encoder.copy(words.slice(1..)?.into(), words), SizeMismatch),
            2 => refuse!(self, encoder.copy(rig.foreign.0.span(), words), WrongDevice),
            3 => {
                let elsewhere = QUEUES[(queue as usize + self.rng.usize(1..3)) % 3];
                let stranger = self.new_buffer(Some(elsewhere), 16)?.handle;
                refuse!(self, encoder.copy(words.cast::<u8>()?.into(), stranger.slice_mut(..16)?), WrongQueue)
            }
            4 => refuse!(self, encoder.write_texture(area.region(), &data[1..]), SizeMismatch),
            5 => refuse!(self, encoder.write_texture(area.region().origin([far, 0, 0]), &data), OutOfRange),
            6 => refuse!(self, encoder.write_texture(area.region().layers(0..far), &data), OutOfRange),
            7 => refuse!(
                self,
                encoder.write_texture(area.region().row_pitch(texels.row_bytes() as u32 - 1), &data),
                Limit
            ),
            8 => refuse!(self, encoder.copy_texture(area.region(), area.region()), Conflict),
            9 => refuse!(self, encoder.clear_texture(&rig.foreign.1), WrongDevice),
            10 => refuse!(self, encoder.render_pass(&RenderPassDesc::new(&[])), Invalid | WrongQueue),
            _ if queue == Queue::Transfer => {
                refuse!(self, encoder.dispatch(&rig.mix, &mix(words.into()), [1; 3]), WrongQueue)
            }
            11 => refuse!(self, encoder.dispatch(&rig.mix, &mix(rig.foreign.0.span()), [1; 3]), WrongDevice),
            12 => refuse!(self, encoder.dispatch(&rig.mix, &mix(words.into()), [1, 1, u32::MAX]), Limit),
            13 => {
                let none = words.slice(..0)?.cast::<[u32; 3]>()?.into();
                refuse!(self, encoder.dispatch_indirect(&rig.mix, &mix(words.into()), none), SizeMismatch)
            }
            14 => {
                let view = self.cell(queue, Some((Format::R32Uint, TextureUsage::STORAGE)), None)?.view()?;
                let args = Convert { target: view.storage(), source: view.sampled(), key: 1 };
                refuse!(self, encoder.dispatch(&rig.convert, &args, [1; 3]), Conflict)
            }
            15 if queue == Queue::Main => {
                let view = self.cell(queue, TARGET, None)?.view()?;
                let twice = [ColorAttachment::new(&view).clear([1; 4]); 2];
                refuse!(self, encoder.split_render_pass(&RenderPassDesc::new(&twice), 2), Conflict)
            }
            _ => {
                let texture = self.texture(queue, WORDS)?.handle;
                let array = texture.view(&ViewDesc::default().dimension(ViewDimension::D2Array))?;
                let args = Gather { target: words, source: array.sampled() };
                refuse!(self, encoder.dispatch(&rig.gather, &args, [1; 3]), WrongTextureType)
            }
        }
    }

    /// `target` is the pass's attachment, and `texture` one that it may sample.
    pub(super) fn misuse_pass(
        &mut self,
        pass: &mut RenderPass<'_>,
        target: &TextureView,
        texture: &TextureView,
    ) -> Outcome {
        let (pipeline, buffer) = (&self.rig.points, self.rig.device.buffer::<u32>(4)?);
        let (counter, source) = (buffer.slice_mut(..0)?, buffer.span());
        let good = Points { counter, texture: texture.sampled(), source, size: pass.size(), key: 1 };
        let (sampling, all) = (Points { texture: target.sampled(), ..good }, Draw::new(0..64, 0..1));
        match self.rng.u32(..7) {
            0 => refuse!(self, pass.draw(pipeline, &sampling, all), Conflict),
            1 => refuse!(self, pass.draw_batch(pipeline, &[good, sampling], &[all; 2]), Conflict),
            2 => refuse!(self, pass.draw(pipeline, &Points { counter: buffer.span_mut(), ..good }, all), NotNamed),
            3 => refuse!(
                self,
                pass.draw(pipeline, &Points { source: self.rig.foreign.0.span(), ..good }, all),
                WrongDevice
            ),
            4 => refuse!(self, pass.draw_indexed(pipeline, &good, source, 1..self.past(4)), OutOfRange),
            5 => refuse!(self, pass.draw(pipeline, &good, Draw { first_vertex: u32::MAX, ..all }), Invalid),
            _ => refuse!(self, pass.set_viewport(Viewport::new(0.0, f32::NAN, 1.0, 1.0)), Invalid),
        }
    }
}
