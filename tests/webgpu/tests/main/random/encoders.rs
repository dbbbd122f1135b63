//! Opening, finishing and submitting encoders in any order, and destroying and dropping what they use.

use super::program::{Kind, Program, Step};
use super::side::Id;

#[derive(Clone)]
pub struct Encoder {
    id: Id,
    /// Its commands, and which have a flaw. Their errors come when it is finished.
    commands: Vec<(Kind, bool)>,
    /// How many objects had been destroyed when it was created.
    destructions: u32,
}

impl Encoder {
    pub fn is_flawed(&self) -> bool {
        self.commands.iter().any(|&(_, flawed)| flawed)
    }
}

impl Program<'_> {
    /// An open encoder.
    pub fn encoder(&mut self) -> Id {
        let open = self.objects.encoders.len();
        if open == 0 || (open < 3 && self.one_in(6)) {
            let id = self.id();
            self.intact(|it| {
                it.run(step!(Plain, "create_encoder"(id), |side| side
                    .put(id, side.device.create_command_encoder(&Default::default()))))
            });
            self.objects.encoders.push(Encoder { id, commands: Vec::new(), destructions: self.objects.destructions });
            return id;
        }
        self.objects.encoders[self.rng.usize(..open)].id
    }

    /// Adds a command of an encoder, or of one of its passes.
    pub fn record(&mut self, encoder: Id, step: Step) -> Option<()> {
        let (kind, (_, flawed)) = (step.kind, self.run_deferred(step));
        self.objects.encoders.iter_mut().find(|it| it.id == encoder)?.commands.push((kind, flawed));
        Some(())
    }

    /// Adds a copy of texels. If it is empty, the encoder is finished: stock wgpu would notice the destruction of its
    /// resources until then, and no later.
    pub fn record_copy(&mut self, encoder: Id, step: Step, size: wgpu::Extent3d) -> Option<()> {
        self.record(encoder, step)?;
        if size.width.min(size.height).min(size.depth_or_array_layers) == 0 {
            self.finish_nth(self.objects.encoders.iter().position(|it| it.id == encoder)?);
        }
        Some(())
    }

    pub fn debug_group(&mut self) -> Option<()> {
        let (encoder, (pushes, pops)) = (self.encoder(), self.or((1, 1), &[(1, 0), (0, 1)]));
        let step = step!(DebugGroup, "debug_groups"(encoder, pushes, pops), |side| {
            let encoder = side.encoder(encoder)?;
            (0..pushes).for_each(|_| encoder.push_debug_group("group"));
            encoder.insert_debug_marker("marker");
            (0..pops).for_each(|_| encoder.pop_debug_group());
        });
        self.record(encoder, step)
    }

    pub fn finish(&mut self) -> Option<()> {
        let index = self.rng.choice(0..self.objects.encoders.len())?;
        self.finish_nth(index);
        Some(())
    }

    pub fn finish_flawed(&mut self) {
        while let Some(index) = self.objects.encoders.iter().position(Encoder::is_flawed) {
            self.finish_nth(index);
        }
    }

    fn finish_nth(&mut self, index: usize) {
        let Encoder { id, commands, destructions } = self.objects.encoders.remove(index);
        // Stock wgpu checks commands only now, and one whose resource has since been destroyed hides the mistakes of those
        // after it. So only the submit is compared.
        if destructions != self.objects.destructions {
            self.run(step!(Plain, "finish_quietly"(id), |side| {
                let encoder: wgpu::CommandEncoder = side.take(id)?;
                side.put(id, side.quietly(|| encoder.finish()));
            }));
            return self.submit_these(vec![id]);
        }
        let step = step!(Finish, "finish"(id), |side| {
            let commands = side.take::<wgpu::CommandEncoder>(id)?.finish();
            side.put(id, commands);
        });
        let accepted = self.create(id, step);
        self.verdicts
            .extend(commands.iter().filter(|(_, flawed)| accepted || *flawed).map(|&(kind, _)| (kind, accepted)));
        self.objects.command_buffers.push(id);
    }

    pub fn submit(&mut self) -> Option<()> {
        let mut ids = std::mem::take(&mut self.objects.command_buffers);
        self.rng.shuffle(&mut ids);
        self.objects.command_buffers = ids.split_off(self.rng.usize(..=ids.len()).max(1).min(ids.len()));
        // One invalid command buffer is the end of all that go with it.
        let (invalid, valid): (Vec<_>, _) = ids.iter().partition(|id| self.objects.dead.contains(id));
        // Stock wgpu keeps some effects of those before the one that fails, so any that may fail comes first or alone.
        let may_fail = self.objects.destructions > 0 || !self.objects.mapped.is_empty();
        let batches = match self.flaw() {
            true if !invalid.is_empty() => vec![[invalid, valid].concat()],
            _ if may_fail && !ids.is_empty() => ids.iter().map(|&id| vec![id]).collect(),
            _ => vec![valid, invalid],
        };
        for (index, ids) in batches.into_iter().enumerate() {
            if index == 0 || ids.first().is_some_and(|id| !self.objects.dead.contains(id) || self.one_in(3)) {
                self.submit_these(ids);
            }
        }
        Some(())
    }

    fn submit_these(&mut self, ids: Vec<Id>) {
        self.run(step!(Submit, "submit"(ids), |side| {
            let commands: Vec<_> = ids.iter().filter_map(|&id| side.take(id)).collect();
            side.queue.submit(commands);
        }));
    }

    pub fn submit_everything(&mut self) {
        while let Some(buffer) = self.find(|all| &all.buffers, |it, buffer| it.objects.mapped.contains(&buffer.id)) {
            self.unmap_buffer(buffer.id);
        }
        while self.finish().is_some() {}
        for id in std::mem::take(&mut self.objects.command_buffers) {
            self.submit_these(vec![id]);
        }
    }

    pub fn destroy(&mut self) -> Option<()> {
        // Mostly the work that may use it is submitted first, and is then still running.
        if !self.one_in(3) {
            self.submit_everything();
        }
        // Stock wgpu forgets that a texture was invalid once it is destroyed.
        let all = &self.objects;
        let ids = (all.buffers.iter().map(|it| it.id))
            .chain(all.textures.iter().map(|it| it.id))
            .chain(all.query_sets.iter().map(|it| it.id));
        let id = self.rng.choice(ids.filter(|id| !all.invalid.contains(id)).collect::<Vec<_>>())?;
        self.objects.note_destruction(id);
        self.run(step!(Plain, "destroy"(id), |side| {
            side.get::<wgpu::Buffer>(id).inspect(|buffer| buffer.destroy());
            side.get::<wgpu::Texture>(id).inspect(|texture| texture.destroy());
            side.get::<wgpu::QuerySet>(id).inspect(|set| set.destroy());
        }));
        Some(())
    }

    /// Drops the program's handle of something, which changes nothing for what uses it.
    pub fn release(&mut self) -> Option<()> {
        fn take<T>(rng: &mut fastrand::Rng, list: &mut Vec<T>) -> Option<T> {
            rng.choice(0..list.len()).map(|index| list.remove(index))
        }
        let (rng, all) = (&mut self.rng, &mut self.objects);
        let id = match rng.u32(..16) {
            0..3 => take(rng, &mut all.buffers)?.id,
            3..6 => take(rng, &mut all.textures)?.id,
            6..8 => take(rng, &mut all.views)?.id,
            8..10 => take(rng, &mut all.groups)?.id,
            10 => take(rng, &mut all.samplers)?.id,
            11 => take(rng, &mut all.pipelines)?.id,
            12 => take(rng, &mut all.bundles)?.id,
            13 => take(rng, &mut all.query_sets)?.id,
            14 => take(rng, &mut all.command_buffers)?,
            _ => take(rng, &mut all.encoders)?.id,
        };
        self.drop_handle(id);
        Some(())
    }

    pub fn drop_handle(&mut self, id: Id) {
        self.run(step!(Plain, "drop"(id), |side| side.release(id)));
    }

    /// At times does something to the device while a pass is open, or as a flaw to the pass's own encoder.
    pub fn interrupt(&mut self, encoder: Id) {
        if self.one_in(4) && self.flaw() {
            let step =
                step!(DebugGroup, "marker"(encoder), |side| side.encoder(encoder)?.insert_debug_marker("marker"));
            self.record(encoder, step);
        }
        self.intact(|it| match it.rng.u32(..24) {
            0 => it.write_buffer(),
            1 => it.write_texture(),
            2 => it.submit(),
            3 => it.objects.groups.pop().map(|group| it.drop_handle(group.id)),
            4 => it.objects.views.pop().map(|view| it.drop_handle(view.id)),
            _ => None,
        });
    }
}
