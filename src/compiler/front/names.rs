//! Interned spellings: each distinct identifier, number and string is stored once.

use super::token::Keyword;
use cranelift_entity::{PrimaryMap, entity_impl};
use hashbrown::HashTable;
use rustc_hash::FxHasher;
use std::borrow::Cow;
use std::hash::Hasher;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Name(u32);
entity_impl!(Name, "name");

struct Entry {
    start: u32,
    end: u32,
    keyword: Option<Keyword>,
}

pub struct Names {
    bytes: Vec<u8>,
    entries: PrimaryMap<Name, Entry>,
    table: HashTable<Name>,
    /// The keywords of OpenCL C 2.0 are reserved.
    has_version_2: bool,
}

impl Names {
    /// The default name is the empty one.
    pub fn new(has_version_2: bool) -> Self {
        let mut names = Self {
            bytes: Vec::with_capacity(1024),
            entries: PrimaryMap::with_capacity(112),
            table: HashTable::with_capacity(112),
            has_version_2,
        };
        names.intern(b"");
        names
    }

    pub fn intern(&mut self, spelling: &[u8]) -> Name {
        let key = hash(spelling);
        if let Some(&known) = self.table.find(key, |&name| self.bytes(name) == spelling) {
            return known;
        }
        let Self { bytes, entries, table, has_version_2 } = self;
        let start = bytes.len() as u32;
        bytes.extend_from_slice(spelling);
        let is_free = !*has_version_2 && matches!(spelling, b"generic" | b"pipe");
        let keyword = Keyword::spelled(spelling).filter(|_| !is_free);
        let name = entries.push(Entry { start, end: bytes.len() as u32, keyword });
        table.insert_unique(key, name, |&name| hash(entries[name].within(bytes)));
        name
    }

    pub fn bytes(&self, name: Name) -> &[u8] {
        self.entries[name].within(&self.bytes)
    }

    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    pub fn keyword(&self, name: Name) -> Option<Keyword> {
        self.entries[name].keyword
    }
}

impl Entry {
    fn within<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.start as usize..self.end as usize]
    }
}

fn hash(spelling: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(spelling);
    hasher.finish()
}
