//! Writes, copies, clears and readbacks.

use halcyte::{Encoder, Error, TextureUsage, ViewDesc};

use super::resources::{Area, LiveTexture};
use super::{Program, Script};
use crate::Outcome;
use crate::model::{Texels, known};

impl Program<'_> {
    pub(super) fn write(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.any_slice(script.queue)?;
        let (data, bytes) = (self.data(target.bytes.len), target.bytes);
        if self.rng.bool() {
            encoder.write(target.span_mut()?, &data)?;
        } else {
            encoder.write_with(target.span_mut()?, |out| out.copy_from_slice(&data))?;
        }
        script.then(move |model| model.bytes_mut(bytes).copy_from_slice(&known(&data)));
        Ok(())
    }

    pub(super) fn copy(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let source = self.any_slice(script.queue)?;
        let target = self.slice(script.queue, source.bytes.len)?;
        encoder.copy::<u8>(source.span()?, target.span_mut()?)?;
        let (source, target) = (source.bytes, target.bytes);
        script.then(move |model| {
            let bytes = model.bytes(source);
            model.bytes_mut(target).copy_from_slice(&bytes);
        });
        Ok(())
    }

    pub(super) fn clear(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.any_slice(script.queue)?;
        encoder.clear::<u8>(target.span_mut()?)?;
        let target = target.bytes;
        script.then(move |model| model.bytes_mut(target).fill(Some(0)));
        Ok(())
    }

    pub(super) fn fill(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let (len, [a, b, c, _]) = (6 * self.rng.usize(..12), self.rng.u32(..).to_le_bytes());
        let target = self.slice_where(script.queue, len, 2, |_| true)?;
        // Those whose bytes do not repeat within a word are copied.
        let pattern = match self.rng.u32(..3) {
            0 => encoder.fill(target.span_mut()?, a).map(|()| vec![a]),
            1 => encoder.fill(target.span_mut()?, [a, b]).map(|()| vec![a, b]),
            _ => encoder.fill(target.span_mut()?, [a, b, c]).map(|()| vec![a, b, c]),
        }?;
        let (data, target) = (pattern.repeat(len / pattern.len()), target.bytes);
        script.then(move |model| model.bytes_mut(target).copy_from_slice(&known(&data)));
        Ok(())
    }

    pub(super) fn read(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let source = self.any_slice(script.queue)?;
        let (readback, source) = (encoder.read(source.span()?), source.bytes);
        if !script.once {
            return self.refused(readback, |error| matches!(error, Error::Invalid { .. }));
        }
        self.expect(script, readback?, move |model| model.bytes(source));
        Ok(())
    }

    pub(super) fn read_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let source = self.area(script.queue)?;
        let (readback, source) = (encoder.read_texture(source.region()), source.texels);
        if !script.once {
            return self.refused(readback, |error| matches!(error, Error::Invalid { .. }));
        }
        self.expect(script, readback?, move |model| model.texels(&source));
        Ok(())
    }

    pub(super) fn write_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.area(script.queue)?;
        let (pitch, size) = self.layout(&target.texels);
        let (data, texels) = (self.data(size), target.texels);
        encoder.write_texture(target.region().row_pitch(pitch as u32), &data)?;
        script.then(move |model| model.set_texels(&texels, &known(&data), pitch));
        Ok(())
    }

    pub(super) fn copy_to_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.area(script.queue)?;
        let (pitch, size) = self.layout(&target.texels);
        let source = self.slice(script.queue, size)?;
        encoder.copy_to_texture::<u8>(source.span()?, target.region().row_pitch(pitch as u32))?;
        let (source, target) = (source.bytes, target.texels);
        script.then(move |model| model.set_texels(&target, &model.bytes(source), pitch));
        Ok(())
    }

    pub(super) fn copy_from_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let source = self.area(script.queue)?;
        let (pitch, size) = self.layout(&source.texels);
        let target = self.slice(script.queue, size)?;
        encoder.copy_from_texture::<u8>(source.region().row_pitch(pitch as u32), target.span_mut()?)?;
        let (source, target) = (source.texels, target.bytes);
        script.then(move |model| {
            let rows = model.texels(&source);
            for (row, out) in rows.chunks(source.row_bytes()).zip(model.bytes_mut(target).chunks_mut(pitch)) {
                out[..row.len()].copy_from_slice(row);
            }
        });
        Ok(())
    }

    /// The places in a texture that could take a copy of some texels.
    fn places_for(source: &Texels, texture: &LiveTexture) -> Vec<Area> {
        let (from, to) = (source.shape, texture.shape);
        let whole = source.size == Texels::whole(0, from, source.mip).size;
        let mut places = Vec::new();
        for mip in (0..to.mips).filter(|_| (from.format, from.dimension) == (to.format, to.dimension)) {
            for layer in 0..(to.layers + 1).saturating_sub(source.layers) {
                let mut area = texture.whole(mip);
                let room = area.texels.size;
                // Part of a mip goes to the far corner of another, unless blocks make that a matter of luck.
                let origin = [0, 1, 2].map(|axis| room[axis].wrapping_sub(source.size[axis]));
                let fits = match whole {
                    true => room == source.size,
                    false if from.format.is_compressed() => room == Texels::whole(0, from, source.mip).size,
                    false => (0..3).all(|axis| source.size[axis] <= room[axis]),
                };
                let origin = if from.format.is_compressed() { source.origin } else { origin };
                area.texels = Texels { layer, layers: source.layers, origin, size: source.size, ..area.texels };
                places.extend((fits && !area.texels.meets(source)).then_some(area));
            }
        }
        places
    }

    pub(super) fn copy_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let source = self.area(script.queue)?;
        let mut places: Vec<_> =
            self.textures_on(script.queue).flat_map(|texture| Self::places_for(&source.texels, texture)).collect();
        if places.is_empty() {
            let twin = self.new_texture(script.queue, source.texels.shape, TextureUsage::SAMPLED)?;
            places = Self::places_for(&source.texels, &twin);
        }
        let target = places.swap_remove(self.rng.usize(..places.len()));
        encoder.copy_texture(source.region(), target.region())?;
        let (source, target) = (source.texels, target.texels);
        script.then(move |model| model.set_texels(&target, &model.texels(&source), source.row_bytes()));
        Ok(())
    }

    pub(super) fn clear_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let Area { handle, texels: Texels { texture, shape, mip, layer, layers, .. } } = self.area(script.queue)?;
        let mips = mip..self.rng.u32(mip + 1..=shape.mips);
        encoder.clear_texture(&handle.view(&ViewDesc::default().mips(mips.clone()).layers(layer..layer + layers))?)?;
        script.then(move |model| {
            for mip in mips.clone() {
                model.fill(&Texels { layer, layers, ..Texels::whole(texture, shape, mip) }, &[Some(0)]);
            }
        });
        Ok(())
    }
}
