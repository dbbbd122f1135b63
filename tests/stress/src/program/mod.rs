//! One random program. It makes each call as it thinks of it, and keeps the model in step.

mod copies;
mod dispatches;
mod misuse;
mod passes;
mod resources;
mod reuse;

use fastrand::Rng;
use halcyte::{Encoder, Error, Point, Queue, Readback, Recording, Work};
use halcyte_testing::block_on;

use self::resources::Resources;
use crate::Outcome;
use crate::model::{Byte, Model};
use crate::rig::Rig;

const QUEUES: [Queue; 3] = [Queue::Main, Queue::Compute, Queue::Transfer];

#[derive(Default)]
pub struct Counts {
    pub commands: u64,
    pub refusals: u64,
    pub reuses: u64,
    pub bytes: u64,
}

/// What the commands of an encoder or a recording will do to the model, when they are submitted.
#[derive(Default)]
struct Script {
    queue: Queue,
    /// Whether it is an encoder's, and not a recording's.
    once: bool,
    /// The step before which the encoder stays open.
    open_until: u32,
    #[allow(clippy::type_complexity)]
    effects: Vec<Box<dyn Fn(&mut Model)>>,
    /// Each with its number in the model.
    readbacks: Vec<(usize, Readback<u8>)>,
}

impl Script {
    fn then(&mut self, effect: impl Fn(&mut Model) + 'static) {
        self.effects.push(Box::new(effect));
    }
}

type Command<'r> = fn(&mut Program<'r>, &mut Encoder, &mut Script) -> Outcome;

pub struct Program<'r> {
    rig: &'r Rig,
    rng: Rng,
    step: u32,
    model: Model,
    resources: Resources,
    encoders: Vec<(Encoder, Script)>,
    recordings: Vec<(Recording, Script)>,
    /// Those whose encoders have been submitted.
    readbacks: Vec<(usize, Readback<u8>)>,
    points: Vec<Point>,
    counts: Counts,
}

impl<'r> Program<'r> {
    pub fn new(rig: &'r Rig, seed: u64) -> Self {
        Self {
            rig,
            rng: Rng::with_seed(seed),
            step: 0,
            model: Model::new(rig.is_real()),
            resources: Resources::default(),
            encoders: Vec::new(),
            recordings: Vec::new(),
            readbacks: Vec::new(),
            points: Vec::new(),
            counts: Counts::default(),
        }
    }

    pub fn run(mut self) -> Outcome<Counts> {
        for step in 0..self.rng.u32(10..60) {
            self.step = step;
            self.act().map_err(|failure| format!("step {step}: {failure}"))?;
        }
        self.step = u32::MAX;
        while !self.encoders.is_empty() {
            self.submit()?;
        }
        self.read_everything()?;
        while !self.readbacks.is_empty() {
            self.check_readback()?;
        }
        Ok(self.counts)
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn data(&mut self, len: usize) -> Vec<u8> {
        let mut data = vec![0; len];
        self.rng.fill(&mut data);
        data
    }

    fn any_queue(&mut self) -> Queue {
        if self.rng.bool() { Queue::Main } else { self.pick(&QUEUES) }
    }

    fn act(&mut self) -> Outcome {
        match self.rng.u32(..100) {
            0..6 if self.encoders.len() < 4 => self.open()?,
            6..14 => self.submit()?,
            14..15 => self.abandon()?,
            15..18 => self.record()?,
            18..20 if !self.recordings.is_empty() => {
                drop(self.recordings.remove(self.rng.usize(..self.recordings.len())))
            }
            20..26 => self.drop_resource(),
            26..32 => self.host_write()?,
            32..34 => self.host_read()?,
            34..36 if !self.readbacks.is_empty() => self.check_readback()?,
            36..37 => {
                let queue = self.pick(&[Queue::Main, Queue::Compute]);
                self.rig.add_to_tally(queue)?;
            }
            37..38 if self.one_in(4) => self.rig.device.wait_idle()?,
            38..41 => self.misuse_device()?,
            _ => {
                if self.encoders.is_empty() {
                    self.open()?;
                }
                // The newest encoder gets most commands, so that they come to depend on each other.
                let last = self.encoders.len() - 1;
                let index = if self.one_in(4) { self.rng.usize(..=last) } else { last };
                let (mut encoder, mut script) = self.encoders.remove(index);
                self.command(&mut encoder, &mut script)?;
                self.encoders.insert(index, (encoder, script));
            }
        }
        Ok(())
    }

    fn command(&mut self, encoder: &mut Encoder, script: &mut Script) -> Outcome {
        // Each with the least able queue that can do it.
        let commands: [(Queue, &str, Command<'r>); 28] = [
            (Queue::Transfer, "write", Self::write),
            (Queue::Transfer, "copy", Self::copy),
            (Queue::Transfer, "clear", Self::clear),
            (Queue::Transfer, "fill", Self::fill),
            (Queue::Transfer, "read", Self::read),
            (Queue::Transfer, "write_texture", Self::write_texture),
            (Queue::Transfer, "copy_to_texture", Self::copy_to_texture),
            (Queue::Transfer, "copy_from_texture", Self::copy_from_texture),
            (Queue::Transfer, "copy_texture", Self::copy_texture),
            (Queue::Transfer, "clear_texture", Self::clear_texture),
            (Queue::Transfer, "read_texture", Self::read_texture),
            (Queue::Transfer, "misuse", Self::misuse_encoder),
            (Queue::Transfer, "annotate", Self::annotate),
            (Queue::Transfer, "replace_buffer", Self::replace_buffer),
            (Queue::Transfer, "replace_buffer", Self::replace_buffer),
            (Queue::Transfer, "replace_texture", Self::replace_texture),
            (Queue::Transfer, "ballast", Self::ballast),
            (Queue::Compute, "mix", Self::mix),
            (Queue::Compute, "mix_indirect", Self::mix_indirect),
            (Queue::Compute, "gather", Self::gather),
            (Queue::Compute, "convert", Self::convert),
            (Queue::Main, "follow", Self::follow),
            (Queue::Main, "relay", Self::relay),
            (Queue::Main, "pass", Self::whole_pass),
            (Queue::Main, "split pass", Self::split_pass),
            (Queue::Main, "depth pass", Self::depth_pass),
            (Queue::Main, "blit", Self::blit),
            (Queue::Main, "generate_mips", Self::generate_mips),
        ];
        let (_, name, command) = self.pick(&commands[..commands.partition_point(|command| script.queue <= command.0)]);
        self.counts.commands += 1;
        command(self, encoder, script).map_err(|failure| format!("{name} on {:?}: {failure}", script.queue).into())
    }

    /// Commands that change no data.
    fn annotate(&mut self, encoder: &mut Encoder, _: &mut Script) -> Outcome {
        match self.points.last() {
            Some(&point) if self.rng.bool() => encoder.wait_for(point)?,
            _ => encoder.push_debug_group("left open"),
        }
        Ok(())
    }

    fn open(&mut self) -> Outcome {
        let queue = self.any_queue();
        let open_until = if self.one_in(3) { self.step + self.rng.u32(..60) } else { 0 };
        let script = Script { queue, once: true, open_until, ..Script::default() };
        self.encoders.push((self.rig.device.encoder_on(queue)?, script));
        Ok(())
    }

    fn record(&mut self) -> Outcome {
        let (mut script, mut outcome) = (Script { queue: self.any_queue(), ..Script::default() }, Ok(()));
        let before = [self.model.buffers.len(), self.model.textures.len()];
        let recording = self.rig.device.record_on(script.queue, |encoder| {
            outcome = (0..self.rng.u32(..5)).try_for_each(|_| self.command(encoder, &mut script));
            Ok(())
        })?;
        self.restore_temporaries(&mut script, before);
        self.recordings.push((recording, script));
        outcome
    }

    /// Submits any of one queue's encoders and recordings, in any order.
    fn submit(&mut self) -> Outcome {
        let queues =
            self.encoders.iter().map(|open| open.1.queue).chain(self.recordings.iter().map(|made| made.1.queue));
        let queue = self.rng.choice(queues.collect::<Vec<_>>()).unwrap_or_default();
        let mut batch = Vec::<Work>::new();
        for _ in 0..self.rng.u32(1..5) {
            let index = self.rng.usize(..(self.encoders.len() + self.recordings.len()).max(1));
            if let Some((recording, script)) = self.recordings.get(index).filter(|made| made.1.queue == queue) {
                script.effects.iter().for_each(|effect| effect(&mut self.model));
                batch.push(recording.into());
            } else if let Some(index) = index.checked_sub(self.recordings.len())
                && self.encoders.get(index).is_some_and(|open| open.1.queue == queue && open.1.open_until <= self.step)
            {
                let (encoder, script) = self.encoders.remove(index);
                script.effects.iter().for_each(|effect| effect(&mut self.model));
                self.readbacks.extend(script.readbacks);
                batch.push(encoder.into());
            }
        }
        self.points.push(self.rig.device.submit(batch)?);
        Ok(())
    }

    /// Drops an encoder, whose commands must then do nothing.
    fn abandon(&mut self) -> Outcome {
        if self.encoders.is_empty() {
            return Ok(());
        }
        let (encoder, script) = self.encoders.remove(self.rng.usize(..self.encoders.len()));
        drop(encoder);
        for (_, readback) in script.readbacks {
            self.refused(readback.wait(), |error| matches!(error, Error::NotSubmitted))?;
            self.refused(readback.try_get(), |error| matches!(error, Error::NotSubmitted))?;
        }
        Ok(())
    }

    /// Notes a readback, which should give what `expected` finds at this point among the commands.
    fn expect(
        &mut self,
        script: &mut Script,
        readback: Readback<u8>,
        expected: impl Fn(&Model) -> Vec<Byte> + 'static,
    ) {
        let number = self.model.readbacks.len();
        self.model.readbacks.push(Vec::new());
        script.readbacks.push((number, readback));
        script.then(move |model| model.readbacks[number] = expected(model));
    }

    fn check_readback(&mut self) -> Outcome {
        let (number, readback) = self.readbacks.swap_remove(self.rng.usize(..self.readbacks.len()));
        let found = match self.rng.u32(..16) {
            0 => block_on(readback)?,
            1..4 => readback.try_get().transpose().unwrap_or_else(|| readback.wait())?,
            _ => readback.wait()?,
        };
        let expected = std::mem::take(&mut self.model.readbacks[number]);
        self.compare(format_args!("readback {number}"), &found, &expected)
    }

    fn compare(&mut self, what: impl std::fmt::Display, found: &[u8], expected: &[Byte]) -> Outcome {
        if found.len() != expected.len() {
            return Err(format!("{what} has {} bytes, and should have {}", found.len(), expected.len()).into());
        }
        for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
            match expected {
                Some(expected) if found != expected => {
                    return Err(format!("wrong byte: {what} has {found} at {at}, and should have {expected}").into());
                }
                _ => self.counts.bytes += u64::from(expected.is_some()),
            }
        }
        Ok(())
    }
}
