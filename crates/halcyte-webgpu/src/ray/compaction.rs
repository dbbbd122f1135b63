//! Compacting a bottom level: asking the GPU for its size, and then copying it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use halcyte::frontend::ImplicitReads;
use halcyte::hal::Access;
use halcyte::hal::extension::{Level, STRUCTURE_ALIGNMENT};
use wgt::{AccelerationStructureFlags as Flags, BufferUsages};

use super::{Blas, BlasInner, Storage};
use crate::buffer::BufferInner;
use crate::object::Head;
use crate::{Buffer, MapMode, Queue, Result, lock};

#[derive(Default)]
pub(super) struct Compaction {
    /// The build whose size was last asked for.
    build: u64,
    size: Option<u64>,
}

const READS: ImplicitReads = ImplicitReads::Refs(Access::BUILD_READ);

impl BlasInner {
    /// Records the query. It gives the build that it is of, and the buffer that will have the answer.
    fn ask_size(self: &Arc<Self>) -> Result<(u64, Buffer)> {
        let (name, device) = (&self.head, &self.head.device);
        ensure!(self.sizes.is_some(), State, "{name} is compacted already");
        ensure!(self.flags.contains(Flags::ALLOW_COMPACTION), MissingUsage, "{name} lacks ALLOW_COMPACTION");
        let Some(queue) = device.queue() else { bail!(State, "the queue has been dropped") };
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        let answer = Arc::new(BufferInner::allocate(Head::new(device, "compacted size", None), 8, usage)?);
        let mut state = lock(&queue.state);
        let (build, mut compaction) = (self.built.load(Relaxed), lock(&self.compaction));
        ensure!(build > 0, State, "{name} has not been built");
        ensure!(compaction.build != build, State, "{name} has been prepared already");
        let recorder = state.pending(device)?;
        let access = recorder.copy_target(&answer, &(0..8), true)?;
        recorder.work.used.compacted.push(self.clone());
        // SAFETY: it was built with the flag, and both it and the buffer are held and now ready.
        unsafe { recorder.ray_commands(&[access], READS).write_compacted_sizes(&[self.raw.id], answer.raw.id, 0) };
        answer.initialized.store(true, Relaxed);
        answer.last_use.store(BufferInner::PENDING, Relaxed);
        *compaction = Compaction { build, size: None };
        Ok((build, Buffer(Ok(answer))))
    }

    fn take_size(&self, build: u64, answer: &Buffer) -> Result<()> {
        let mut bytes = [0; 8];
        answer.read_mapped(0, &mut bytes)?;
        let mut compaction = lock(&self.compaction);
        ensure!(self.built.load(Relaxed) == build, Aborted, "{} was built again first", self.head);
        compaction.size = Some(u64::from_le_bytes(bytes).max(1).next_multiple_of(STRUCTURE_ALIGNMENT));
        Ok(())
    }

    fn compacted_size(&self) -> Option<u64> {
        let compaction = lock(&self.compaction);
        compaction.size.filter(|_| compaction.build == self.built.load(Relaxed))
    }
}

impl Blas {
    /// Asks how small its last submitted build can be made. `callback` runs in a poll or a submit once that is known,
    /// or at once if the request is refused.
    pub fn prepare_compaction_async(&self, callback: impl FnOnce(Result<()>) + Send + 'static) {
        let device = &self.head().device;
        match self.get(device).and_then(|blas| Ok((blas.clone(), blas.ask_size()?))) {
            Ok((blas, (build, answer))) => answer.clone().map_async(MapMode::Read, 0, None, move |mapped| {
                callback(mapped.and_then(|()| blas.take_size(build, &answer)));
            }),
            Err(error) => {
                callback(Err(error.clone()));
                device.report(error.within("prepare_compaction_async"));
            }
        }
    }

    /// Whether it has been prepared, and has not been built since.
    pub fn ready_for_compaction(&self) -> bool {
        self.0.as_ref().is_ok_and(|blas| blas.compacted_size().is_some())
    }
}

impl Queue {
    /// A compact copy of a bottom level that is [ready](Blas::ready_for_compaction). It cannot be built again.
    pub fn compact_blas(&self, blas: &Blas) -> Blas {
        let device = &self.0.device;
        Blas::create(device, Some(&blas.head().label), |head| {
            let (source, mut state) = (blas.get(device)?, lock(&self.0.state));
            let Some(size) = source.compacted_size() else {
                bail!(State, "{} is not ready for compaction", source.head)
            };
            let storage = Storage::new(head, Level::Bottom, source.flags, size)?;
            let built = source.built.load(Relaxed).into();
            let target = Arc::new(BlasInner { sizes: None, built, compaction: Mutex::default(), storage });
            let recorder = state.pending(device)?;
            recorder.work.used.compacted.extend([source.clone(), target.clone()]);
            // SAFETY: the target has the size that the GPU gave for this build, and both are held and now ready.
            unsafe {
                recorder.ray_commands(&[target.written()], READS).compact_structure(source.raw.id, target.raw.id)
            };
            Ok(target)
        })
    }
}
