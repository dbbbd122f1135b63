//! Records keyed by id, in memory that is kept from one encoder to the next.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

/// Ids are pointers or counters, not an attacker's choice, so one multiplication mixes them well enough.
#[derive(Default)]
pub(crate) struct IdHasher(u64);

impl Hasher for IdHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(self.0 ^ u64::from(byte)));
    }

    #[inline]
    fn write_u64(&mut self, id: u64) {
        let product = u128::from(id) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }
}

pub(crate) type IdMap<V> = HashMap<u64, V, BuildHasherDefault<IdHasher>>;

/// Empties a map that holds just `keys`, in time that follows their number and not the most that it ever held.
#[inline]
pub(crate) fn clear_map<V>(map: &mut IdMap<V>, keys: impl Iterator<Item = u64>) {
    if map.is_empty() {
        return;
    }
    if map.capacity() > 256 * map.len() {
        super::step(map.len());
        keys.for_each(|key| drop(map.remove(&key)));
    } else {
        super::step(map.capacity());
        map.clear();
    }
}

/// A cleared table keeps its records, and so the vectors inside them.
#[derive(Default)]
pub(super) struct Table<T> {
    positions: IdMap<u32>,
    /// The last that was found, which is often the next too.
    last: Option<(u64, usize)>,
    pub records: Vec<T>,
}

impl<T: Default> Table<T> {
    /// `id` gives the id of a record.
    #[inline]
    pub fn clear(&mut self, id: impl Fn(&T) -> u64) {
        let len = self.positions.len();
        clear_map(&mut self.positions, self.records.iter().take(len).map(id));
        self.last = None;
    }

    /// The position of `id`'s record. If it is new, `reset` must overwrite whatever the record last held.
    #[inline]
    pub fn find(&mut self, id: u64, reset: impl FnOnce(&mut T)) -> usize {
        if let Some((_, position)) = self.last.filter(|last| last.0 == id) {
            return position;
        }
        let position = match self.positions.get(&id) {
            Some(position) => *position as usize,
            None => self.add(id, reset),
        };
        self.last = Some((id, position));
        position
    }

    #[inline(never)]
    fn add(&mut self, id: u64, reset: impl FnOnce(&mut T)) -> usize {
        let position = self.positions.len();
        self.positions.insert(id, position as u32);
        if position == self.records.len() {
            self.records.push(T::default());
        }
        reset(&mut self.records[position]);
        position
    }
}
