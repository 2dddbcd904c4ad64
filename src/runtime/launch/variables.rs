//! The storage of a program's variables. It belongs to the program, outside every variant, and each
//! variable gets its share when code first refers to it.

use crate::compiler::ir::{Global, Symbol};
use crate::compiler::opt::library::Library;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A table that starts on a cache line spans the fewest.
const LEAST_ALIGNMENT: usize = 64;

#[derive(Default)]
pub struct Variables(Mutex<FxHashMap<Symbol, Stored>>);

struct Stored {
    bytes: Box<[u8]>,
    start: usize,
}

impl Stored {
    fn new(global: &Global) -> Self {
        let align = LEAST_ALIGNMENT.max(global.align as usize);
        let mut bytes = vec![0; global.size as usize + align].into_boxed_slice();
        let start = bytes.as_ptr().align_offset(align);
        bytes[start..][..global.bytes.len()].copy_from_slice(&global.bytes);
        Self { bytes, start }
    }

    fn address(&mut self) -> u64 {
        self.bytes[self.start..].as_mut_ptr().expose_provenance() as u64
    }
}

impl Variables {
    pub fn address(&self, library: &Library, name: &Symbol) -> u64 {
        let mut all = self.0.lock();
        let mut unlinked: Vec<(Symbol, Arc<Global>)> = Vec::new();
        let locate = |all: &mut FxHashMap<Symbol, Stored>, unlinked: &mut Vec<_>, name: &Symbol| {
            let store = || {
                let global = library.global(name);
                unlinked.push((name.clone(), global.clone()));
                Stored::new(&global)
            };
            all.entry(name.clone()).or_insert_with(store).address()
        };
        let address = locate(&mut all, &mut unlinked, name);
        while let Some((name, global)) = unlinked.pop() {
            for relocation in &global.relocations {
                let target = locate(&mut all, &mut unlinked, &relocation.target);
                let Stored { bytes, start } = all.get_mut(&name).expect("it was just stored");
                let field = &mut bytes[*start + relocation.offset as usize..][..8];
                let addend = super::frame::little_endian(field);
                field.copy_from_slice(&target.wrapping_add(addend).to_le_bytes());
            }
        }
        address
    }
}
