//! A context's allocations of shared virtual memory.
//!
//! Kernels run in the host's address space, so every grain of sharing is the same plain memory.

use super::error::{Result, ensure};
use super::storage::Storage;
use parking_lot::Mutex;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, Storage>>);

impl SharedMemory {
    pub fn allocate(&self, size: usize, alignment: usize) -> Result<usize> {
        let storage = Storage::aligned(size, alignment)?;
        let address = storage.address();
        self.0.lock().insert(address, storage);
        Ok(address)
    }

    /// Does nothing for null.
    pub fn free(&self, address: usize) -> Result {
        let storage = self.0.lock().remove(&address);
        ensure!(
            address == 0 || storage.is_some(),
            InvalidValue,
            "{address:#x} is not an allocation of this context"
        );
        Ok(())
    }

    /// The bytes from `address` to the end of the allocation that it lies in, if any.
    pub fn bytes_from(&self, address: usize) -> Option<usize> {
        let allocations = self.0.lock();
        let (start, storage) = allocations.range(..=address).next_back()?;
        (start + storage.size()).checked_sub(address).filter(|&left| left > 0)
    }
}
