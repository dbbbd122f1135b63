//! Numbers, strings and lists as bytes. Everything is little-endian, and lengths come first.

use super::{MAX_ITEMS, VERSION, invalid};
use crate::Result;

#[derive(Default)]
pub(crate) struct Writer(Vec<u8>);

impl Writer {
    pub fn u32(&mut self, value: u32) {
        self.0.extend(value.to_le_bytes());
    }

    pub fn bool(&mut self, value: bool) {
        self.u32(value.into());
    }

    pub fn bytes(&mut self, bytes: &[u8]) {
        self.u32(bytes.len() as u32);
        self.0.extend(bytes);
    }

    pub fn string(&mut self, text: &str) {
        self.bytes(text.as_bytes());
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let items = items.into_iter();
        self.u32(items.len() as u32);
        items.for_each(|item| write(self, item));
    }

    pub fn strings(&mut self, items: &[String]) {
        self.list(items, |writer, item| writer.string(item));
    }

    pub fn option<T>(&mut self, item: Option<T>, write: impl FnMut(&mut Self, T)) {
        self.list(item, write);
    }

    /// Writes an enum as its place in `table`.
    pub fn choice<T: PartialEq>(&mut self, table: &[T], value: T) {
        self.u32(table.iter().position(|known| *known == value).map_or(u32::MAX, |index| index as u32));
    }

    pub fn finish(self) -> Vec<u8> {
        self.0
    }
}

pub(crate) struct Reader<'a>(&'a [u8], u32);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes, VERSION)
    }

    pub(super) fn with_version(bytes: &'a [u8], version: u32) -> Self {
        Self(bytes, version)
    }

    /// Reads what the format has had from this version on.
    pub fn since<T>(&mut self, version: u32, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        (self.1 >= version).then(|| read(self)).transpose()
    }

    pub fn u32(&mut self) -> Result<u32> {
        let (word, rest) = self.0.split_first_chunk().ok_or_else(|| invalid("it ends too soon"))?;
        self.0 = rest;
        Ok(u32::from_le_bytes(*word))
    }

    pub fn bool(&mut self) -> Result<bool> {
        self.choice(&[false, true])
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.u32()? as usize;
        self.0.split_off(..len).ok_or_else(|| invalid("it ends too soon"))
    }

    pub fn string(&mut self) -> Result<String> {
        String::from_utf8(self.bytes()?.to_vec()).map_err(|_| invalid("a name in it is not UTF-8"))
    }

    /// Room is made as items are read, so a false length costs nothing.
    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        match self.u32()? {
            len @ ..=MAX_ITEMS => (0..len).map(|_| read(self)).collect(),
            len => Err(invalid(format!("a list in it has {len} items, and the limit is {MAX_ITEMS}"))),
        }
    }

    pub fn option<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.bool()?.then(|| read(self)).transpose()
    }

    pub fn choice<T: Copy>(&mut self, table: &[T]) -> Result<T> {
        table
            .get(self.u32()? as usize)
            .copied()
            .ok_or_else(|| invalid("it holds a value that this version does not know"))
    }

    pub fn has_more(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn finish(self) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { Err(invalid("it goes on past its end")) }
    }
}
