//! Dispatches: on spans, on textures, and through stored references.

use halcyte::{Encoder, Format, TextureUsage};

use super::resources::{Slice, WORDS};
use super::{Program, Script};
use crate::Outcome;
use crate::model::{Bytes, Model, Texels, known, word};
use crate::rig::{Convert, Follow, GROUP, Gather, Item, MOST_GROUPS, Mix, Relay, Spilled};

fn mix(model: &mut Model, source: Bytes, target: Bytes, key: u32, groups: u32) {
    let source = model.bytes(source);
    let value = |index| Some(word(&source, index)?.wrapping_mul(3).wrapping_add(key).wrapping_add(index as u32));
    model.shade(target, groups as usize * GROUP, value);
}

/// Sets each texel of `target` to `key` more than what `texel` gives for its position.
fn convert(model: &mut Model, target: &Texels, key: u32, texel: impl Fn(usize, usize) -> Option<u32>) {
    let [width, height, _] = target.size.map(|side| side as usize);
    for number in 0..width * height {
        model.set_texel(target, number, texel(number % width, number / width).map(|texel| texel.wrapping_add(key)));
    }
}

/// Whether a reference is sure to reach its resource, in a command that was recorded at some step or is replayed. What
/// was dropped before that may or may not have been reclaimed.
fn is_held(recorded: Option<u32>, dropped: Option<u32>) -> bool {
    dropped.is_none_or(|dropped| recorded.is_some_and(|recorded| recorded < dropped))
}

impl Program<'_> {
    pub(super) fn mix(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.words_where(script.queue, |_| true)?;
        // Threads would race on slices that overlap, unless each reads only the word that it writes.
        let source = match self.one_in(4) {
            true => Slice { handle: target.handle.clone(), bytes: target.bytes },
            false => self.words_where(script.queue, |source| !source.overlaps(&target.bytes))?,
        };
        let (key, groups) = (self.rng.u32(..), self.pick(&[0, 1, 3, 3, 3]));
        let args = Mix { target: target.span_mut()?, source: source.span()?, scale: 3, key };
        match self.rng.u32(..4) {
            0 => encoder.dispatch(&self.rig.spilled, &Spilled { unused: [!0; 32], mix: args }, [groups, 1, 1])?,
            1 => {
                let pipeline = self.rig.mix.untyped();
                let mut named = pipeline.args();
                named
                    .set_span("target", args.target)?
                    .set_span("source", args.source)?
                    .set("scale", 3u32)?
                    .set("key", key)?;
                encoder.dispatch(&pipeline, &named, [groups, 1, 1])?;
            }
            _ => encoder.dispatch(&self.rig.mix, &args, [groups, 1, 1])?,
        }
        let (source, target) = (source.bytes, target.bytes);
        script.then(move |model| mix(model, source, target, key, groups));
        Ok(())
    }

    pub(super) fn mix_indirect(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let (target, counts) =
            (self.words_where(script.queue, |_| true)?, self.slice_where(script.queue, 12, 4, |_| true)?);
        let (source, key) =
            (self.words_where(script.queue, |source| !source.overlaps(&target.bytes))?, self.rng.u32(..));
        // Otherwise the counts are whatever is there, which is mostly past every limit.
        if self.rng.bool() {
            let (small, at) = ([self.rng.u8(..4), 0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0], counts.bytes);
            encoder.write(counts.span_mut()?, &small)?;
            script.then(move |model| model.bytes_mut(at).copy_from_slice(&known(&small)));
        }
        let args = Mix { target: target.span_mut()?, source: source.span()?, scale: 3, key };
        encoder.dispatch_indirect(&self.rig.mix, &args, counts.span()?)?;
        let (source, target, counts) = (source.bytes, target.bytes, counts.bytes);
        // Groups along the other axes only write the same values again.
        script.then(move |model| match [0, 1, 2].map(|axis| word(&model.bytes(counts), axis)) {
            [Some(x), Some(y), Some(z)] => {
                mix(model, source, target, key, if y.min(z) > 0 { x.min(MOST_GROUPS) } else { 0 })
            }
            _ => model.bytes_mut(target).fill(None),
        });
        Ok(())
    }

    pub(super) fn gather(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let (source, target) = (self.cell(script.queue, WORDS, None)?, self.words_where(script.queue, |_| true)?);
        let view = source.view()?;
        encoder.dispatch(
            &self.rig.gather,
            &Gather { target: target.span_mut()?, source: view.sampled() },
            [3, 1, 1],
        )?;
        let (source, target) = (source.texels, target.bytes);
        script.then(move |model| {
            let picture = model.picture(&source);
            model.shade(target, 3 * GROUP, |index| picture.at(index, index / 3));
        });
        Ok(())
    }

    pub(super) fn convert(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.cell(script.queue, Some((Format::R32Uint, TextureUsage::STORAGE)), None)?;
        let (source, key) = (self.cell(script.queue, WORDS, Some(&target.texels))?, self.rng.u32(..));
        let views = [target.view()?, source.view()?];
        let args = Convert { target: views[0].storage(), source: views[1].sampled(), key };
        encoder.dispatch(&self.rig.convert, &args, target.texels.size)?;
        let (source, target) = (source.texels, target.texels);
        script.then(move |model| {
            let picture = model.picture(&source);
            convert(model, &target, key, |x, y| picture.at(x, y));
        });
        Ok(())
    }

    /// As `convert`, but through a reference, which is often to the very texture that is written.
    pub(super) fn relay(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.cell(script.queue, Some((Format::R32Uint, TextureUsage::STORAGE)), None)?;
        let (view, target, key, own) = (target.view()?, target.texels, self.rng.u32(..), self.one_in(3));
        let mut sources = self.resources.texture_refs.clone();
        sources.retain(|(texels, _)| !own || texels.texture == target.texture);
        let (source, reference) = self.rng.choice(sources).unzip();
        let args = Relay { target: view.storage(), source: reference.unwrap_or_default(), key };
        encoder.dispatch(&self.rig.relay, &args, target.size)?;
        let (source, recorded) =
            (source.filter(|source| source.texture != target.texture), script.once.then_some(self.step));
        script.then(move |model| {
            let sure = source.is_none_or(|texels| is_held(recorded, model.dropped_textures[texels.texture]));
            let picture = source.map(|texels| model.picture(&texels));
            convert(model, &target, key, |x, y| {
                picture.as_ref().map_or(Some(0), |picture| picture.at(x, y)).filter(|_| sure)
            });
        });
        Ok(())
    }

    pub(super) fn follow(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        if self.resources.texture_refs.is_empty() {
            self.fresh_texture(script.queue, WORDS)?;
        }
        let values = self.rng.choice(self.resources.span_refs.iter().copied());
        let texture = self.rng.choice(self.resources.texture_refs.iter().copied());
        let target =
            self.words_where(script.queue, |target| values.is_none_or(|(buffer, _)| buffer != target.buffer))?;
        let item =
            Item { values: values.unzip().1.unwrap_or_default(), texture: texture.unzip().1.unwrap_or_default() };
        let table = self.rig.device.buffer_from(&[item])?;
        encoder.dispatch(&self.rig.follow, &Follow { target: target.span_mut()?, table: table.span() }, [3, 1, 1])?;
        let (values, texture, target) = (values.unzip().0, texture.unzip().0, target.bytes);
        let recorded = script.once.then_some(self.step);
        script.then(move |model| {
            let held = |dropped| is_held(recorded, dropped);
            let sure = values.is_none_or(|buffer| held(model.dropped_buffers[buffer]))
                && texture.is_none_or(|texels| held(model.dropped_textures[texels.texture]));
            let values = values.map_or(Vec::new(), |buffer| model.buffers[buffer].clone());
            let picture = texture.map(|texels| model.picture(&texels));
            model.shade(target, 3 * GROUP, |index| {
                let texel = picture.as_ref().map_or(Some(0), |picture| picture.at(index, index / 3))?;
                Some(word(&values, index)?.wrapping_add(texel)).filter(|_| sure)
            });
        });
        Ok(())
    }
}
