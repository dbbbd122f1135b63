//! The bind groups and immediates that a pass has set, and whether they suit its pipeline.

use halcyte::hal::abi::INLINE_ARGS_SIZE;
use halcyte::hal::extension::{BindPoint, GroupSlot, MAX_BIND_GROUPS};
use halcyte::hal::{BindGroupId, PipelineLayoutId};

use super::used::Used;
use crate::bind_group::BindGroupInner;
use crate::device::DeviceInner;
use crate::error::check_aligned;
use crate::object::Head;
use crate::pipeline::Interface;
use crate::{BindGroup, Result};

#[derive(Default)]
struct Slot {
    /// The key of the group's layout, or 0 if none is set.
    key: u64,
    position: u32,
    offsets: Vec<u32>,
}

#[derive(Default)]
pub(super) struct Binder {
    slots: [Slot; MAX_BIND_GROUPS],
    /// The slots that the backend has not been given, a bit each.
    unset: u8,
    layout: Option<PipelineLayoutId>,
    /// Whether the groups or the pipeline have changed since they were last checked.
    pub changed: bool,
    /// The words of the immediates that have been set, a bit each.
    words: u32,
}

fn check_offsets(group: &BindGroupInner, offsets: &[u32]) -> Result<()> {
    let (given, wanted) = (offsets.len(), group.resources.dynamic.len());
    ensure!(given == wanted, Mismatch, "{} takes {wanted} dynamic offsets, and is given {given}", group.head);
    for (&offset, dynamic) in offsets.iter().zip(&group.resources.dynamic) {
        let (binding, alignment, largest) = (dynamic.binding, dynamic.alignment, dynamic.largest);
        let aligned = offset & (alignment - 1) == 0;
        ensure!(aligned, Misaligned, "binding {binding}'s dynamic offset {offset} is not a multiple of {alignment}");
        let inside = u64::from(offset) <= largest;
        ensure!(inside, OutOfRange, "binding {binding}'s dynamic offset is {offset}, and can be {largest} at most");
    }
    Ok(())
}

impl Binder {
    #[inline]
    pub fn reset(&mut self) {
        self.slots.iter_mut().for_each(|slot| slot.key = 0);
        (self.layout, self.changed, self.words) = (None, true, 0);
    }

    /// Notes that the backend has lost its groups.
    pub fn disturb(&mut self) {
        (self.layout, self.changed) = (None, true);
    }

    /// Sets a slot. If the group has writable resources and is new to the usage scope, this gives its position.
    #[inline(always)]
    pub fn set_group(
        &mut self,
        (used, device): (&mut Used, &DeviceInner),
        index: u32,
        group: Option<&BindGroup>,
        offsets: &[u32],
    ) -> Result<Option<u32>> {
        let most = device.limits.max_bind_groups;
        let Some(slot) = self.slots.get_mut(index as usize).filter(|_| index < most) else {
            bail!(Limit, "the index is {index}, and max_bind_groups is {most}");
        };
        let Some(group) = group else {
            ensure!(offsets.is_empty(), Mismatch, "there are dynamic offsets, but no group");
            (slot.key, self.changed) = (0, true);
            return Ok(None);
        };
        let group = group.get(device)?;
        let (position, new) = used.group(group)?;
        let same = (slot.key, slot.position) == (group.key, position);
        if same && slot.offsets.iter().eq(offsets) {
            return Ok(None);
        }
        slot.offsets.clear();
        if !offsets.is_empty() || !group.resources.dynamic.is_empty() {
            check_offsets(group, offsets)?;
            slot.offsets.extend(offsets);
        }
        (slot.key, slot.position, self.changed) = (group.key, position, true);
        self.unset |= 1 << index;
        Ok((new && group.has_writable()).then_some(position))
    }

    /// Checks immediates, and notes that they are set.
    #[inline(always)]
    pub fn set_immediates(&mut self, device: &DeviceInner, offset: u32, data: &[u8]) -> Result<()> {
        check_aligned("the offset", offset.into(), 4)?;
        check_aligned("the size", data.len() as u64, 4)?;
        let (end, most) = (u64::from(offset) + data.len() as u64, device.limits.max_immediate_size);
        ensure!(
            end <= u64::from(most).min(INLINE_ARGS_SIZE as u64),
            Limit,
            "they end at {end}, and max_immediate_size is {most}"
        );
        self.words |= ((1_u64 << (end / 4)) - (1 << (offset / 4))) as u32;
        Ok(())
    }

    /// The groups that a pipeline with these keys uses.
    pub fn positions(&self, keys: &[u64; MAX_BIND_GROUPS]) -> impl Iterator<Item = u32> {
        self.slots.iter().zip(keys).filter(|(_, key)| **key != 0).map(|(slot, _)| slot.position)
    }

    /// Checks that all is set which a pipeline needs, and gives `set` the groups that the backend lacks.
    #[inline(always)]
    pub fn flush(
        &mut self,
        used: &Used,
        (pipeline, interface): (&Head, &Interface),
        point: BindPoint,
        mut set: impl FnMut(GroupSlot, BindGroupId, &[u32]),
    ) -> Result<()> {
        let (layout, lacking) = (&*interface.layout, interface.immediate_words & !self.words);
        ensure!(
            lacking == 0,
            State,
            "{pipeline} reads byte {} of the immediates, which is not set",
            lacking.trailing_zeros() * 4
        );
        if self.layout.replace(layout.raw) != Some(layout.raw) {
            self.unset = !0;
        }
        let slots = self.slots.iter().zip(&layout.keys).take(layout.end);
        for (index, (slot, &key)) in slots.enumerate().filter(|(_, (_, key))| **key != 0) {
            ensure!(slot.key != 0, State, "{pipeline} needs bind group {index}, which is not set");
            let group = &used.groups[slot.position as usize];
            ensure!(
                slot.key == key,
                Mismatch,
                "{} at index {index} does not have the layout of {pipeline}",
                group.head
            );
            if let Some(raw) = group.raw.filter(|_| self.unset & 1 << index != 0) {
                set(GroupSlot { point, layout: layout.raw, index: layout.native_index[index] }, raw, &slot.offsets);
                self.unset &= !(1 << index);
            }
        }
        for needed in &interface.late_sizes {
            let group = &used.groups[self.slots[needed.group as usize].position as usize];
            let (sizes, binding, least) = (&group.resources.late_sizes, needed.binding, needed.size);
            let size = sizes.binary_search_by_key(&binding, |entry| entry.0).map_or(0, |at| sizes[at].1);
            ensure!(
                size >= least,
                Mismatch,
                "binding {binding} of {} has {size} bytes, and {pipeline} needs {least}",
                group.head
            );
        }
        self.changed = false;
        Ok(())
    }
}
