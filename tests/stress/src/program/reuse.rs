//! Resources that take over the memory of dropped ones, and those that are created inside a recording.

use halcyte::{BufferDesc, Encoder};

use super::resources::{LiveBuffer, LiveTexture};
use super::{Program, Script};
use crate::Outcome;
use crate::layers::squeezed;
use crate::model::Model;

impl Program<'_> {
    /// Reads a buffer for the last time, drops it, and makes one of zeros in its place.
    pub(super) fn replace_buffer(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let old = self.any_slice(script.queue)?;
        let (number, len) = (old.bytes.buffer, self.rng.usize(..=old.handle.len()));
        if script.once {
            self.expect(script, encoder.read(old.handle.span())?, move |model| model.buffers[number].clone());
        }
        drop(old);
        self.drop_buffer(number);
        let (device, desc) = (&self.rig.device, BufferDesc::default().queue(script.queue));
        if let Some(handle) = squeezed(|| device.create_buffer(&desc, len))? {
            let number = self.model.add_buffer(&vec![0; len]);
            self.resources.buffers.push(LiveBuffer { number, handle, owner: Some(script.queue) });
            self.counts.reuses += 1;
        }
        Ok(())
    }

    /// The same for a texture.
    pub(super) fn replace_texture(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        let old = self.texture(script.queue, None)?;
        if script.once {
            let area = old.whole(self.rng.u32(..old.shape.mips));
            let (readback, texels) = (encoder.read_texture(area.region())?, area.texels);
            self.expect(script, readback, move |model| model.texels(&texels));
        }
        let LiveTexture { number, handle, shape, usage, owner, desc } = old;
        drop(handle);
        self.drop_texture(number);
        if let Some(handle) = squeezed(|| self.rig.device.create_texture(&desc))? {
            let number = self.model.add_texture(shape);
            self.resources.textures.push(LiveTexture { number, handle, shape, usage, owner, desc });
            self.counts.reuses += 1;
        }
        Ok(())
    }

    /// Leaves an encoder with so much dropped memory that new resources reuse what it has, with no shortage.
    pub(super) fn ballast(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        if script.once && self.one_in(16) {
            let ballast = self.rig.device.create_buffer::<u32>(&BufferDesc::default().queue(script.queue), 8 << 20)?;
            encoder.clear(ballast.slice_mut(..1)?)?;
        }
        Ok(())
    }

    /// Makes a recording's script start as a replay does, given how many buffers and textures there were before it.
    pub(super) fn restore_temporaries(&self, script: &mut Script, [buffers, textures]: [usize; 2]) {
        let (start, mut end) = (self.model.clone(), self.model.clone());
        script.effects.iter().for_each(|effect| effect(&mut end));
        // One that the script leaves as it was may yet be written, with the same bytes or with none.
        let restore = |now: &mut Vec<_>, start: &Vec<_>, written: bool| {
            now.iter_mut()
                .zip(start)
                .for_each(|(now, &start)| *now = if written || *now == start { start } else { None });
        };
        let effect = move |model: &mut Model| {
            for number in buffers..start.buffers.len() {
                let written = start.buffers[number] != end.buffers[number];
                restore(&mut model.buffers[number], &start.buffers[number], written);
            }
            for number in textures..start.textures.len() {
                let written = start.textures[number] != end.textures[number];
                let mips = model.textures[number].iter_mut().zip(&start.textures[number]);
                mips.for_each(|(now, start)| restore(now, start, written));
            }
        };
        script.effects.insert(0, Box::new(effect));
    }
}
