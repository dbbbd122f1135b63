//! Packs the arguments of commands whose shaders bind by name, and keeps their uniform buffers up to date.

use halcyte_shader::pack::{BATCH_ROW, UNIFORM_BUFFERS};

use crate::Result;
use crate::device::core::Core;
use crate::device::staging::StagingBelt;
use crate::hal::abi::INLINE_ARGS_SIZE;
use crate::hal::extension::{BINDING_ALIGNMENT, BindPoint, BindingCommands, GroupSlot};
use crate::hal::{BindGroupId, BufferId, CommandList};
use crate::pipeline::Packing;

/// The uniform buffers of the last command. One is staged again only if its contents change.
#[derive(Default)]
pub(crate) struct Uniforms {
    /// The serial of their packing, or 0 if there are none.
    serial: u64,
    contents: [Vec<u8>; UNIFORM_BUFFERS],
    /// The chunk that holds them all, and its bind group.
    group: Option<(BufferId, BindGroupId)>,
    offsets: [u32; UNIFORM_BUFFERS],
    /// Whether the list has that group at those offsets.
    is_set: bool,
}

impl Uniforms {
    /// Their memory is about to be reused, or a pass has begun or changed its pipeline.
    #[inline]
    pub fn forget(&mut self) {
        self.serial = 0;
    }

    #[cold]
    fn start(&mut self, packing: &Packing) {
        for (index, contents) in self.contents.iter_mut().enumerate() {
            contents.clear();
            contents.extend(packing.packer.uniform_template(index));
        }
        (self.serial, self.group, self.offsets) = (packing.serial, None, [0; UNIFORM_BUFFERS]);
    }

    /// Whether they serve `packing` whatever its next arguments are.
    #[inline(always)]
    pub fn are_settled(&self, packing: &Packing) -> bool {
        self.serial == packing.serial && !packing.varies
    }

    /// Takes in the bytes of a command's arguments.
    #[inline(never)]
    pub fn update(&mut self, core: &Core, upload: &mut StagingBelt, packing: &Packing, host: &[u8]) -> Result<()> {
        if self.serial != packing.serial {
            self.start(packing);
        }
        let changed = std::array::from_fn(|index| packing.packer.pack_uniform(index, host, &mut self.contents[index]));
        if packing.layout.is_none() || self.group.is_some() && changed == [false; UNIFORM_BUFFERS] {
            return Ok(());
        }
        self.stage(core, upload, packing, changed).inspect_err(|_| self.forget())
    }

    #[inline]
    fn stage(
        &mut self,
        core: &Core,
        upload: &mut StagingBelt,
        packing: &Packing,
        mut changed: [bool; UNIFORM_BUFFERS],
    ) -> Result<()> {
        upload.reserve(core, packing.room, BINDING_ALIGNMENT)?;
        let chunk = upload.last_chunk();
        if self.group.is_none_or(|(buffer, _)| buffer != chunk.raw.id) {
            self.group = Some((chunk.raw.id, chunk.groups.get(core, chunk.raw.id, packing.range)?));
            changed = [true; UNIFORM_BUFFERS];
        }
        for (index, contents) in
            self.contents.iter().enumerate().filter(|(index, contents)| changed[*index] && !contents.is_empty())
        {
            let (slice, bytes) = upload.stage(core, contents.len() as u64, BINDING_ALIGNMENT)?;
            bytes.copy_from_slice(contents);
            self.offsets[index] = slice.range.offset as u32;
        }
        self.is_set = false;
        Ok(())
    }

    /// Whether a draw has any that the list lacks.
    #[inline(always)]
    pub fn are_unset(&self, packing: &Packing) -> bool {
        !self.is_set && packing.layout.is_some()
    }

    /// Gives them to the list. Between dispatches, those of the library may have disturbed them.
    ///
    /// # Safety
    ///
    /// They were just [updated](Self::update) for `packing`, and the list is in a pass if and only if `point` is for draws.
    #[inline]
    pub unsafe fn set(&mut self, list: &mut (dyn CommandList + 'static), packing: &Packing, point: BindPoint) {
        if (point == BindPoint::Compute || !self.is_set)
            && let (Some(layout), Some((_, group))) = (packing.layout, self.group)
            && let Some(list) = list.extension::<dyn BindingCommands>()
        {
            // SAFETY: the group is of that layout, and `stage` has left room for each range after its offset.
            unsafe { list.set_bind_group(GroupSlot { point, layout, index: 0 }, group, &self.offsets) };
            self.is_set = true;
        }
    }

    /// Appends a draw's row to the table of a batch, whose first draw finds `table` empty.
    pub fn push_row(
        &mut self,
        core: &Core,
        upload: &mut StagingBelt,
        packing: &Packing,
        host: &[u8],
        table: &mut Vec<[u8; BATCH_ROW]>,
    ) -> Result<()> {
        if table.is_empty() {
            self.start(packing);
            self.forget();
        }
        let (mut row, mut inline) = (table.last().copied().unwrap_or([0; BATCH_ROW]), [0; INLINE_ARGS_SIZE]);
        packing.packer.pack_inline(host, &mut inline);
        let (first, addresses) = row.split_at_mut(INLINE_ARGS_SIZE);
        first.copy_from_slice(&inline);
        for (index, (contents, address)) in self.contents.iter_mut().zip(addresses.as_chunks_mut().0).enumerate() {
            if (packing.packer.pack_uniform(index, host, contents) || table.is_empty()) && !contents.is_empty() {
                let (slice, bytes) = upload.stage(core, contents.len() as u64, 16)?;
                bytes.copy_from_slice(contents);
                *address = slice.read_address.to_le_bytes();
            }
        }
        table.push(row);
        Ok(())
    }
}
