//! Creating, writing and mapping buffers, and copies between them.

use std::sync::{Arc, Mutex};

use wgpu::{BufferDescriptor, BufferUsages as U, MapMode};

use super::program::{Program, data};
use super::scope::{Access, Use};
use super::side::{Id, Side, limits};

#[derive(Clone, Copy)]
pub struct Buffer {
    pub id: Id,
    pub size: u64,
    pub usage: U,
}

impl Side {
    pub fn buffer(&self, size: u64, usage: U, mapped_at_creation: bool) -> wgpu::Buffer {
        let zeroes = self.is_stock && !mapped_at_creation && size.is_multiple_of(4);
        let desc = BufferDescriptor { label: None, size, usage, mapped_at_creation: mapped_at_creation || zeroes };
        let buffer = self.device.create_buffer(&desc);
        if zeroes {
            self.quietly(|| buffer.unmap());
        } else if self.is_stock && size < 1 << 20 && !mapped_at_creation {
            self.quietly(|| self.queue.write_buffer(&buffer, 0, &vec![0; size as usize & !3]));
        }
        buffer
    }

    /// Asks for a mapping. The result is there after a wait.
    pub fn map(&self, slice: wgpu::BufferSlice<'_>, mode: MapMode) -> impl Fn() -> Option<bool> + use<> {
        let result = Arc::new(Mutex::new(None));
        let theirs = result.clone();
        slice.map_async(mode, move |outcome| *theirs.lock().unwrap() = Some(outcome.is_ok()));
        move || *result.lock().unwrap()
    }
}

impl Program<'_> {
    pub fn any_buffer(&mut self) -> Option<()> {
        let usage = self.one_of(&[U::COPY_SRC, U::STORAGE, U::MAP_READ, U::MAP_WRITE]);
        self.create_buffer(usage, 0).map(drop)
    }

    fn create_buffer(&mut self, mut usage: U, least: u64) -> Option<Buffer> {
        if usage.intersects(U::MAP_READ | U::MAP_WRITE) {
            usage |= if usage.contains(U::MAP_READ) { U::COPY_DST } else { U::COPY_SRC };
        } else {
            for other in [U::COPY_SRC, U::COPY_DST, U::UNIFORM, U::STORAGE, U::VERTEX, U::INDEX, U::INDIRECT] {
                usage.set(other, usage.contains(other) || !self.one_in(6));
            }
        }
        let usage = self.or(usage, &[U::empty(), usage | U::MAP_READ | U::VERTEX, U::MAP_WRITE | U::COPY_DST]);
        let spare = self.one_of(&[0, 16, 64, 300, 1500, 1500, 6000, 70_000]);
        let size = least.next_multiple_of(4) + self.multiple(4, spare);
        let (id, mapped) = (self.id(), self.rng.bool());
        let size = if !mapped && self.one_in(8) { size + self.rng.u64(1..4) } else { size };
        let size = self.or(size, &[limits().max_buffer_size + 4, size + 2]);
        // Stock wgpu does not zero what a dynamic offset reaches, and such a buffer can only be zeroed by a write.
        let usage = if size.is_multiple_of(4) || usage.contains(U::MAP_WRITE) { usage } else { usage | U::COPY_DST };
        let step = step!(CreateBuffer, "create_buffer"(id, size, usage, mapped), |side| {
            side.put(id, side.buffer(size, usage, mapped));
        });
        let buffer = Buffer { id, size, usage };
        self.objects.buffers.push(buffer);
        if self.create(id, step) && mapped {
            let start = if self.one_in(4) { self.multiple(8, size) } else { 0 };
            self.fill_and_unmap(id, start, size);
        }
        Some(buffer)
    }

    pub fn fill_and_unmap(&mut self, buffer: Id, start: u64, end: u64) {
        let seed = self.rng.u16(..);
        self.run(step!(Plain, "fill_and_unmap"(buffer, start, end, seed), |side| {
            let buffer: wgpu::Buffer = side.get(buffer)?;
            if start < end {
                buffer.get_mapped_range_mut(start..end).ok()?.copy_from_slice(&data(seed, (end - start) as usize));
            }
            buffer.unmap();
        }));
    }

    /// A buffer with this usage and at least this size that `fits`, or as a flaw one that cannot serve.
    pub fn buffer_where(&mut self, usage: U, least: u64, fits: impl Fn(&Self, Id) -> bool) -> Option<Buffer> {
        let wrong = self.flaw();
        let serves = |it: &Self, buffer: &Buffer| it.serves(buffer.id, buffer.usage.contains(usage), wrong);
        let found = self.find(|all| &all.buffers, |it, one| one.size >= least && fits(it, one.id) && serves(it, one));
        found.or_else(|| self.intact(|it| it.create_buffer(usage, least)))
    }

    pub fn buffer(&mut self, usage: U, least: u64) -> Option<Buffer> {
        self.buffer_where(usage, least, |_, _| true)
    }

    /// A buffer that joins the usage scope.
    pub fn scoped_buffer(&mut self, usage: U, least: u64, access: Access) -> Option<Buffer> {
        let fits = |it: &Self, id| it.scope.allows(&Use::buffer(id, access)) != it.scope.seeks_conflict;
        let buffer = self.buffer_where(usage, least, fits)?;
        self.scope.add(Use::buffer(buffer.id, access));
        Some(buffer)
    }

    /// An offset and a size in whole words, or with a flaw.
    fn words(&mut self, whole: u64, alignment: u64) -> (u64, u64) {
        let offset = if self.rng.bool() { 0 } else { self.multiple(alignment, whole) };
        let size = if self.rng.bool() { (whole - offset) & !3 } else { self.multiple(4, whole - offset) };
        let offset =
            self.or(offset, &[offset + alignment / 2, (whole - size + 1).next_multiple_of(alignment), u64::MAX - 7]);
        (offset, self.or(size, &[size + 2, size.saturating_sub(1), (whole + 4) & !3]))
    }

    pub fn write_buffer(&mut self) -> Option<()> {
        let Buffer { id, size, .. } = self.buffer(U::COPY_DST, 0)?;
        let ((offset, size), seed, staged) = (self.words(size.min(1 << 20), 4), self.rng.u16(..), self.one_in(3));
        self.run(step!(WriteBuffer, "write_buffer"(id, offset, size, seed, staged), |side| {
            let (buffer, bytes) = (side.get(id)?, data(seed, size as usize));
            match wgpu::BufferSize::new(size).filter(|_| staged) {
                Some(size) => side.queue.write_buffer_with(&buffer, offset, size)?.copy_from_slice(&bytes),
                None => side.queue.write_buffer(&buffer, offset, &bytes),
            }
        }));
        Some(())
    }

    pub fn map(&mut self) -> Option<()> {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Then {
            Use,
            Leave,
            Unmap,
            Destroy,
        }
        let (mode, usage) = self.one_of(&[(MapMode::Read, U::MAP_READ), (MapMode::Write, U::MAP_WRITE)]);
        let Buffer { id, size: whole, .. } = self.buffer(usage, 0)?;
        let (offset, size) = self.words(whole, 8);
        // `Buffer::slice` panics past the end, before any backend is asked.
        let range = offset..offset.checked_add(size).filter(|&end| end <= whole)?;
        let then = self.one_of(&[[Then::Use; 5].as_slice(), &[Then::Leave, Then::Unmap, Then::Destroy]].concat());
        let seed = self.rng.u16(..);
        let accepted = self.run(step!(Map, "map"(id, mode, range, then, seed), |side| {
            let buffer: wgpu::Buffer = side.get(id)?;
            let result = side.map(buffer.slice(range.clone()), mode);
            match then {
                Then::Use => {}
                Then::Leave => return None,
                Then::Unmap => buffer.unmap(),
                Then::Destroy => buffer.destroy(),
            }
            side.wait();
            side.outcome.seen.push(result().map_or(2, u8::from));
            if result()? && then == Then::Use && size > 0 {
                match mode {
                    MapMode::Read => side.outcome.seen.extend(&*buffer.get_mapped_range(range.clone()).unwrap()),
                    MapMode::Write => {
                        let start = offset + ((size / 2) & !7);
                        let bytes = data(seed, (range.end - start) as usize);
                        buffer.get_mapped_range_mut(start..range.end).unwrap().copy_from_slice(&bytes);
                    }
                }
            }
        }));
        match then {
            Then::Destroy => self.objects.note_destruction(id),
            Then::Unmap => drop(self.objects.mapped.remove(&id)),
            // After a refusal too, wgpu's `Buffer` takes itself for mapped.
            _ if !accepted || !self.one_in(4) => self.unmap_buffer(id),
            _ => drop(self.objects.mapped.insert(id)),
        }
        Some(())
    }

    pub fn unmap(&mut self) -> Option<()> {
        let mapped = !self.flaw();
        let buffer = self.find(|all| &all.buffers, |it, buffer| it.objects.mapped.contains(&buffer.id) == mapped)?;
        self.unmap_buffer(buffer.id);
        Some(())
    }

    pub fn unmap_buffer(&mut self, id: Id) {
        self.objects.mapped.remove(&id);
        self.run(step!(Plain, "unmap"(id), |side| {
            let buffer: wgpu::Buffer = side.get(id)?;
            // In WebGPU it is no error to unmap what is not mapped, and in stock wgpu it is.
            if side.is_stock { side.quietly(|| buffer.unmap()) } else { buffer.unmap() }
        }));
    }

    pub fn copy_buffer(&mut self) -> Option<()> {
        let from = self.buffer(U::COPY_SRC, 0)?;
        let (offset, size) = self.words(from.size.min(1 << 20), 4);
        let to = if self.flaw() { from } else { self.buffer_where(U::COPY_DST, size, |_, id| id != from.id)? };
        let at = self.multiple(4, to.size.saturating_sub(size));
        let at = self.or(at, &[at + 1, (to.size.saturating_sub(size) + 4) & !3]);
        let size = Some(size).filter(|&size| Some(size) != from.size.checked_sub(offset) || self.rng.bool());
        let (encoder, from, to) = (self.encoder(), from.id, to.id);
        let step = step!(CopyBuffer, "copy_buffer"(encoder, from, offset, to, at, size), |side| {
            let (from, to) = (side.get(from)?, side.get(to)?);
            side.encoder(encoder)?.copy_buffer_to_buffer(&from, offset, &to, at, size);
        });
        self.record(encoder, step)
    }

    pub fn clear_buffer(&mut self) -> Option<()> {
        let Buffer { id, size: whole, .. } = self.buffer(U::COPY_DST, 0)?;
        let (offset, size) = self.words(whole, 4);
        let (encoder, size) = (self.encoder(), Some(size).filter(|_| !whole.is_multiple_of(4) || !self.one_in(4)));
        let step = step!(ClearBuffer, "clear_buffer"(encoder, id, offset, size), |side| {
            let buffer = side.get(id)?;
            side.encoder(encoder)?.clear_buffer(&buffer, offset, size);
        });
        self.record(encoder, step)
    }
}
