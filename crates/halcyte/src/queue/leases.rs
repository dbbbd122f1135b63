//! What a submit does about [leased](crate::resource::Lease) memory. The caller holds `shared_order`.
//!
//! Mostly the encoder that granted a lease is submitted before anything else uses the new resource, and just clears it
//! in the gap. Otherwise the new resource gets the memory at once, since its address cannot change, and the old contents
//! go to a backup. The encoder then swaps the two before its first command, and copies the backup in the gap.

use crate::resource::{AnyResource, Backup, Lease};
use crate::{Device, Encoder, Result, lock};

impl Device {
    /// Gives a resource its memory for all later submits, though the encoder that leased it has not been submitted.
    #[cold]
    pub(super) fn settle_early(&self, lease: &Lease) -> Result<()> {
        let (memory, queue) = (&lease.memory, lease.memory.resource().queue());
        if matches!(*lock(&lease.backup), Backup::None) {
            let copy = self.room_for_copy(memory, queue, true)?;
            self.write_pending(queue, 0, |encoder| encoder.copy_all(memory, &copy))?;
            if let backup @ Backup::None = &mut *lock(&lease.backup) {
                *backup = Backup::Some(copy.clone());
            }
        }
        if let AnyResource::Texture(texture) = memory {
            texture.prepare_clear(queue)?;
        }
        self.write_pending(queue, 0, |encoder| encoder.clear_all(memory))?;
        lease.settle();
        Ok(())
    }

    /// Records what a finished encoder's leases need.
    #[cold]
    pub(super) fn fill_gaps(&self, encoder: &mut Encoder) -> Result<()> {
        let (leases, queue) = (encoder.recorder.leases.clone(), encoder.queue());
        let backup =
            |lease: &Lease| if let Backup::Some(copy) = &*lock(&lease.backup) { Some(copy.clone()) } else { None };
        let swaps: Vec<_> = leases.iter().filter_map(|(_, lease)| Some((&lease.memory, backup(lease)?))).collect();
        if !swaps.is_empty() {
            let mut spares = Vec::<AnyResource>::new();
            encoder.record_in_gap(0, |encoder| {
                swaps.iter().try_for_each(|(memory, backup)| {
                    let spare = spares.iter().find(|spare| spare.can_hold(memory)).cloned();
                    let spare = spare.map_or_else(
                        || self.room_for_copy(memory, queue, false).inspect(|new| spares.push(new.clone())),
                        Ok,
                    )?;
                    encoder.copy_all(memory, &spare)?;
                    encoder.copy_all(backup, memory)?;
                    encoder.copy_all(&spare, backup)
                })
            })?;
        }
        leases.chunk_by(|a, b| a.0 == b.0).try_for_each(|leases| {
            encoder.record_in_gap(leases[0].0, |encoder| {
                leases.iter().try_for_each(|(_, lease)| match backup(lease).filter(|_| lease.is_settled()) {
                    Some(backup) => encoder.copy_all(&backup, &lease.memory),
                    None => encoder.clear_all(&lease.memory),
                })
            })
        })
    }
}
