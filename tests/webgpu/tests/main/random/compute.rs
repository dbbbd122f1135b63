//! Compute passes.

use wgpu::{BufferUsages, ComputePassTimestampWrites};

use super::commands::{Command, Recording};
use super::program::Program;
use super::scope::Access;
use super::side::limits;

impl Program<'_> {
    pub fn compute_pass(&mut self) -> Option<()> {
        let (encoder, pass, timestamps) = (self.encoder(), self.id(), self.pass_timestamps());
        let step = step!(BeginCompute, "begin_compute"(encoder, pass, timestamps), |side| {
            let set = side.optional(timestamps.map(|(set, ..)| set))?;
            let timestamp_writes =
                set.as_ref().zip(timestamps).map(|(query_set, (_, beginning, end))| ComputePassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: beginning,
                    end_of_pass_write_index: end,
                });
            let desc = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
            let open = side.encoder(encoder)?.begin_compute_pass(&desc).forget_lifetime();
            side.put(pass, open);
        });
        self.record(encoder, step);
        let mut recording = Recording::in_pass(encoder, pass);
        for _ in 0..self.rng.u32(1..5) {
            self.scope = Default::default();
            self.dispatch(&mut recording);
            self.interrupt(encoder);
        }
        self.drop_handle(pass);
        Some(())
    }

    fn dispatch(&mut self, recording: &mut Recording) -> Option<()> {
        let pipeline = self.pipeline(None, |pipeline| pipeline.render.is_none())?;
        if !self.flaw() {
            self.bind(recording, &pipeline)?;
        }
        self.tempt(3);
        let command = if self.one_in(3) {
            self.scope.seeks_conflict = self.flaw();
            let buffer = self.scoped_buffer(BufferUsages::INDIRECT, 12, Access::Read)?;
            let offset = self.multiple(4, buffer.size - 12);
            Command::DispatchIndirect(buffer.id, self.or(offset, &[offset + 2, (buffer.size - 8) & !3, u64::MAX - 3]))
        } else {
            let most = limits().max_compute_workgroups_per_dimension;
            let mut groups = [(); 3].map(|()| self.one_of(&[1, 1, 1, 2, most]));
            let axis = self.rng.usize(..3);
            let count = if self.one_in(10) { 0 } else { groups[axis] };
            groups[axis] = self.or(count, &[most + 1, u32::MAX]);
            Command::Dispatch(groups)
        };
        self.command(recording, command);
        Some(())
    }
}
