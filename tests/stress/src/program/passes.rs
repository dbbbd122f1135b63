//! Render passes with every kind of draw, blits and mips.

use halcyte::*;

use super::resources::{Area, Need, Slice, WORDS};
use super::{Program, Script};
use crate::Outcome;
use crate::model::{Bytes, Model, Texels, known, word};
use crate::rig::{MOST_VERTICES, Points};

const MAIN: Queue = Queue::Main;
pub const TARGET: Need = Some((Format::R32Uint, TextureUsage::ATTACHMENT));
const COLORS: Need = Some((Format::Rgba8Unorm, TextureUsage::SAMPLED));
/// How many indices an indexed draw has to choose from.
const INDICES: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Direct,
    Batch,
    Indirect,
}

/// Some draws that are made in one way. A draw with no indices takes `first_index` as its first vertex.
struct Draws {
    way: Way,
    source: Slice,
    texture: (Texels, TextureView),
    indices: Option<Slice>,
    /// Each with its key.
    draws: Vec<(DrawIndexed, u32)>,
}

fn plain(draw: &DrawIndexed) -> Draw {
    let DrawIndexed { index_count, instance_count, first_index, first_instance, .. } = *draw;
    Draw { vertex_count: index_count, instance_count, first_vertex: first_index, first_instance }
}

impl Draws {
    fn record(
        &self,
        pass: &mut RenderPass<'_>,
        pipeline: &RenderPipeline<Points<'static>>,
        counter: &Slice,
        prepared: Option<&IndirectDraws<'_>>,
    ) -> Result<()> {
        let (texture, source, size) = (self.texture.1.sampled(), self.source.span()?, pass.size());
        let args = Points { counter: counter.span_mut()?, texture, source, size, key: 0 };
        let (draws, args): (Vec<_>, Vec<_>) =
            self.draws.iter().map(|&(draw, key)| (draw, Points { key, ..args })).unzip();
        let mut each = draws.iter().zip(&args);
        match (prepared, self.way, self.indices.as_ref().map(Slice::span::<u16>).transpose()?) {
            (Some(prepared), ..) => pass.draw_indirect(pipeline, &args[0], prepared),
            (_, Way::Batch, Some(indices)) => pass.draw_indexed_batch(pipeline, &args, indices, &draws),
            (_, Way::Batch, None) => pass.draw_batch(pipeline, &args, &draws.iter().map(plain).collect::<Vec<_>>()),
            (.., Some(indices)) => each.try_for_each(|(draw, args)| pass.draw_indexed(pipeline, args, indices, *draw)),
            (.., None) => each.try_for_each(|(draw, args)| pass.draw(pipeline, args, plain(draw))),
        }
    }

    /// What the first `count` of them do to the model.
    fn effect(&self, count: usize, target: Texels, counter: Bytes) -> impl Fn(&mut Model) + use<> {
        let (source, texture, indices) =
            (self.source.bytes, self.texture.0, self.indices.as_ref().map(|slice| slice.bytes));
        let draws: Vec<_> = self.draws.iter().copied().take(count).collect();
        move |model| {
            let (source, texel) = (model.bytes(source), model.picture(&texture).at(0, 0));
            let indices = indices.map(|indices| model.bytes(indices));
            let vertex =
                |draw: &DrawIndexed, position: u32| match indices.as_ref().map(|bytes| &bytes[2 * position as usize..])
                {
                    Some(bytes) => {
                        Some(usize::from(u16::from_le_bytes([bytes[0]?, bytes[1]?])) + draw.base_vertex as usize)
                    }
                    None => Some(position as usize),
                };
            let mut points = 0;
            for (draw, key) in &draws {
                // Only indirect draws are ever past these limits.
                let room = indices.as_ref().map_or(MOST_VERTICES, |_| INDICES - draw.first_index);
                let vertices = draw.index_count.min(room);
                let instances = draw.instance_count.min(MOST_VERTICES.checked_div(vertices).unwrap_or(0));
                for instance in draw.first_instance..draw.first_instance + instances {
                    for position in draw.first_index..draw.first_index + vertices {
                        let Some(vertex) = vertex(draw, position) else {
                            model.fill(&target, &[None]);
                            continue;
                        };
                        let terms = [word(&source, vertex % 16), Some(instance * 1000), Some(*key), texel];
                        let sum = terms.into_iter().try_fold(0u32, |sum, term| Some(sum.wrapping_add(term?)));
                        model.set_texel(&target, vertex, sum);
                    }
                }
                points += vertices * instances;
            }
            let before = word(&model.bytes(counter), 0);
            model.shade(counter, 1, |_| Some(before?.wrapping_add(points)));
        }
    }
}

impl Program<'_> {
    fn draws(&mut self, target: &Texels, counter: &Bytes) -> Outcome<Draws> {
        let (way, texture) =
            (self.pick(&[Way::Direct, Way::Batch, Way::Indirect]), self.cell(MAIN, WORDS, Some(target))?);
        let unwritten = |bytes: &Bytes| counter.len == 0 || bytes.buffer != counter.buffer;
        let indices =
            self.rng.bool().then(|| self.slice_where(MAIN, 2 * INDICES as usize, 2, unwritten)).transpose()?;
        let (count, shared_key) = (self.rng.u32(1..=if way == Way::Indirect { 3 } else { 5 }), self.rng.u32(..));
        let draw = |_| {
            let first = self.rng.u32(..INDICES);
            let (end, instance) = (self.rng.u32(first..=INDICES), self.rng.u32(..5));
            let mut draw = DrawIndexed::new(first..end, self.rng.i32(0..9), instance..instance + self.rng.u32(..3));
            if way == Way::Indirect && self.one_in(3) {
                *if self.rng.bool() { &mut draw.index_count } else { &mut draw.instance_count } = u32::MAX;
            }
            (draw, if way == Way::Indirect { shared_key } else { self.rng.u32(..) })
        };
        let draws = (0..count).map(draw).collect();
        let source = self.words_where(MAIN, |source| !source.overlaps(counter))?;
        Ok(Draws { way, source, texture: (texture.texels, texture.view()?), indices, draws })
    }

    /// Writes words to a slice of any buffer.
    fn stage(&mut self, encoder: &mut Encoder, script: &mut Script, words: &[u32]) -> Outcome<Slice> {
        let slice = self.slice_where(MAIN, size_of_val(words), 16, |_| true)?;
        encoder.write(slice.span_mut()?, words)?;
        let (at, bytes) = (slice.bytes, words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        script.then(move |model| model.bytes_mut(at).copy_from_slice(&known(&bytes)));
        Ok(slice)
    }

    /// Prepares draws if they are indirect, and says how many of them will be made.
    fn prepare<'a>(
        &mut self,
        encoder: &mut Encoder,
        script: &mut Script,
        draws: &'a Draws,
    ) -> Outcome<(Option<IndirectDraws<'a>>, usize)> {
        if draws.way != Way::Indirect {
            return Ok((None, usize::MAX));
        }
        let mut words = Vec::new();
        for (draw, _) in &draws.draws {
            words.extend([draw.index_count, draw.instance_count, draw.first_index]);
            words.extend(draws.indices.as_ref().map(|_| draw.base_vertex.cast_unsigned()));
            words.push(draw.first_instance);
        }
        let (end, count) = (words.len(), self.pick(&[None, None, Some(0), Some(2), Some(u32::MAX)]));
        words.extend(count);
        let staged = self.stage(encoder, script, &words)?;
        let (records, counted) = (staged.span::<u32>()?.slice(..end)?, staged.span::<u32>()?.slice(end..)?);
        let counted = count.map(|_| counted);
        let prepared = match &draws.indices {
            Some(indices) => encoder.prepare_indexed_draws(records.cast()?, counted, indices.span::<u16>()?)?,
            None => encoder.prepare_draws(records.cast()?, counted)?,
        };
        Ok((Some(prepared), count.map_or(usize::MAX, |count| count as usize)))
    }

    fn pass(&mut self, encoder: &mut Encoder, script: &mut Script, split: bool) -> Outcome {
        let (target, counter_size) = (self.cell(MAIN, TARGET, None)?, self.pick(&[0, 4]));
        let (counter, texels) = (&self.slice_where(MAIN, counter_size, 4, |_| true)?, target.texels);
        let count = self.rng.usize(usize::from(split)..4);
        let parts = (0..count).map(|_| self.draws(&texels, &counter.bytes)).collect::<Outcome<Vec<_>>>()?;
        let prepared = parts.iter().map(|draws| self.prepare(encoder, script, draws)).collect::<Outcome<Vec<_>>>()?;

        let (view, clear) = (target.view()?, self.rng.bool().then(|| self.rng.u32(..)));
        let colors = [clear.into_iter().fold(ColorAttachment::new(&view), |color, value| color.clear([value; 4]))];
        let writes = [counter.span_mut::<u32>()?.into()];
        let desc = RenderPassDesc::new(&colors).writes(&writes).label(self.pick(&["", "labelled"]));
        let (pipeline, work) = (&self.rig.points, parts.iter().zip(&prepared));
        if split {
            let mut passes: Vec<_> = encoder.split_render_pass(&desc, count)?.zip(work).collect();
            self.rng.shuffle(&mut passes);
            std::thread::scope(|scope| {
                let threads: Vec<_> = passes
                    .into_iter()
                    .map(|(mut pass, (draws, (prepared, _)))| {
                        scope.spawn(move || draws.record(&mut pass, pipeline, counter, prepared.as_ref()))
                    })
                    .collect();
                threads.into_iter().try_for_each(|thread| thread.join().expect("a part should not panic"))
            })?;
        } else {
            let mut pass = encoder.render_pass(&desc)?;
            for (draws, (prepared, _)) in work {
                draws.record(&mut pass, pipeline, counter, prepared.as_ref())?;
                if self.one_in(3) {
                    self.misuse_pass(&mut pass, &view, &draws.texture.1)?;
                }
            }
            if self.one_in(8) {
                std::mem::forget(pass);
            }
        }
        if let Some(value) = clear {
            script.then(move |model| model.fill(&texels, &known(&value.to_le_bytes())));
        }
        parts
            .iter()
            .zip(&prepared)
            .for_each(|(draws, (_, count))| script.then(draws.effect(*count, texels, counter.bytes)));
        Ok(())
    }

    pub(super) fn whole_pass(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        self.pass(encoder, script, false)
    }

    pub(super) fn split_pass(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        self.pass(encoder, script, true)
    }

    pub(super) fn depth_pass(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.cell(MAIN, Some((Format::Depth16Unorm, TextureUsage::ATTACHMENT)), None)?;
        let (view, texels) = (target.view()?, target.texels);
        encoder.render_pass(&RenderPassDesc::new(&[]).depth(DepthAttachment::new(&view).clear(1.0)))?;
        script.then(move |model| model.fill(&texels, &[Some(0xff)]));
        Ok(())
    }

    /// Mostly gives all of some texels one colour, which any filter keeps.
    fn flatten(&mut self, encoder: &mut Encoder, script: &mut Script, area: &Area) -> Outcome {
        if !self.one_in(4) {
            let (color, texels) = (self.data(4), area.texels);
            encoder.write_texture(area.region(), &color.repeat(texels.bytes() / 4))?;
            script.then(move |model| model.fill(&texels, &known(&color)));
        }
        Ok(())
    }

    pub(super) fn blit(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let target = self.cell(MAIN, Some((Format::Rgba8Unorm, TextureUsage::ATTACHMENT)), None)?;
        let source = self.cell(MAIN, COLORS, Some(&target.texels))?;
        if source.texels.size != target.texels.size {
            self.flatten(encoder, script, &source)?;
        }
        encoder.blit(&source.view()?, &target.view()?, Filter::Nearest)?;
        let (source, target) = (source.texels, target.texels);
        script.then(move |model| model.stretch(&source, &target));
        Ok(())
    }

    pub(super) fn generate_mips(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let texture = self.texture(MAIN, COLORS)?;
        let (number, shape, first) = (texture.number, texture.shape, self.rng.u32(..texture.shape.mips.min(2)));
        self.flatten(encoder, script, &texture.whole(first))?;
        encoder.generate_mips(&texture.handle.view(&ViewDesc::default().mips(first..shape.mips))?)?;
        script.then(move |model| {
            for (mip, layer) in (first + 1..shape.mips).flat_map(|mip| (0..shape.layers).map(move |layer| (mip, layer)))
            {
                let [source, target] = [mip - 1, mip].map(|mip| Texels::whole(number, shape, mip).in_layer(layer));
                model.stretch(&source, &target);
            }
        });
        Ok(())
    }
}
