//! The storage of a program's variables. It belongs to the program, outside every variant, and each
//! variable gets its share when code first refers to it.
//!
//! Code holds their addresses. So that it can be cached, a program asks for the same place in every
//! process: its *home*.

use crate::compiler::group::spec::SLACK;
use crate::compiler::ir::{Global, Symbol};
use crate::compiler::opt::library::Library;
use crate::exec::Mapping;
use crate::locks::Mutex;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::Arc;

/// A table that starts on a cache line spans the fewest.
const LEAST_ALIGNMENT: usize = 64;
const MAPPING_STEP: usize = 256 << 10;
/// Far from where Linux puts anything unasked.
const FIRST_HOME: usize = 1 << 45;
const HOME_BYTES: usize = 1 << 28;

pub struct Variables(Mutex<Store>);

#[derive(Default)]
struct Store {
    addresses: FxHashMap<Symbol, usize>,
    mappings: Vec<Mapping>,
    free: Range<usize>,
    is_at_home: bool,
}

impl Variables {
    /// `identity` is a hash of the program, if it needs a home.
    pub fn new(identity: Option<&blake3::Hash>) -> Self {
        let number = identity.and_then(|hash| hash.as_bytes().first_chunk().copied());
        let home =
            number.map_or(0, |it| FIRST_HOME + usize::from(u16::from_le_bytes(it)) * HOME_BYTES);
        Self(Mutex::new(Store { free: home..home, is_at_home: home != 0, ..Store::default() }))
    }

    /// Whether every variable so far has got the place that was asked for.
    pub fn is_at_home(&self) -> bool {
        self.0.lock().is_at_home
    }

    pub fn address(&self, library: &Library, name: &Symbol) -> u64 {
        let store = &mut *self.0.lock();
        if let Some(&known) = store.addresses.get(name) {
            return known as u64;
        }
        // Nothing is recorded until all of them have a place, since that can fail.
        let mut placed = FxHashMap::<Symbol, (usize, Arc<Global>)>::default();
        let mut wanted = vec![name.clone()];
        while let Some(name) = wanted.pop() {
            if !store.addresses.contains_key(&name) && !placed.contains_key(&name) {
                let global = library.global(&name);
                wanted.extend(global.relocations.iter().map(|it| it.target.clone()));
                placed.insert(name, (store.allocate(&global), global));
            }
        }
        store.addresses.extend(placed.iter().map(|(name, (start, _))| (name.clone(), *start)));
        for (start, global) in placed.into_values() {
            let start = with_exposed_provenance_mut(start);
            // SAFETY: this much was allocated there, and no code has its address yet.
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, global.size as usize) };
            bytes[..global.bytes.len()].copy_from_slice(&global.bytes);
            for relocation in &global.relocations {
                let field = &mut bytes[relocation.offset as usize..][..8];
                let addend = super::frame::little_endian(field);
                let target = store.addresses[&relocation.target] as u64;
                field.copy_from_slice(&target.wrapping_add(addend).to_le_bytes());
            }
        }
        store.addresses[name] as u64
    }
}

impl Store {
    /// Zeroed memory. If the system has none, this unwinds, which fails the launch.
    fn allocate(&mut self, global: &Global) -> usize {
        let (size, align) = (global.size as usize, LEAST_ALIGNMENT.max(global.align as usize));
        if self.free.len() < size + align + SLACK {
            let bytes = (size + align + SLACK).next_multiple_of(MAPPING_STEP);
            let mapping = Mapping::preferably_at(self.free.end, bytes)
                .unwrap_or_else(|| panic!("there is no memory for a variable of {size} bytes"));
            let start = mapping.start().as_ptr().expose_provenance();
            self.is_at_home &= start == self.free.end;
            self.free = start..start + bytes;
            self.mappings.push(mapping);
        }
        let start = self.free.start.next_multiple_of(align);
        self.free.start = start + size.max(1);
        start
    }
}
