//! A context's allocations of shared virtual memory.
//!
//! Kernels run in the host's address space, so every grain of sharing is the same plain memory.

use super::device::Device;
use super::error::{Result, ensure};
use super::storage::Storage;
use crate::locks::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What unified shared memory's queries say of an allocation.
#[derive(Clone)]
pub struct Label {
    pub kind: u32,
    pub flags: u64,
    pub device: Option<Arc<Device>>,
}

#[derive(Default)]
pub struct SharedMemory(Mutex<BTreeMap<usize, (Storage, Option<Label>)>>);

impl SharedMemory {
    pub fn allocate(&self, size: usize, alignment: usize, label: Option<Label>) -> Result<usize> {
        let storage = Storage::aligned(size, alignment)?;
        let address = storage.address();
        self.0.lock().insert(address, (storage, label));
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
        self.around(address).map(|(bytes, _)| bytes.end - address)
    }

    pub fn allocation(&self, address: usize) -> Option<Range<usize>> {
        self.around(address).map(|(bytes, _)| bytes)
    }

    /// The allocation that `address` lies in, if it has a label.
    pub fn labelled(&self, address: usize) -> Option<(Range<usize>, Label)> {
        self.around(address).and_then(|(bytes, label)| Some((bytes, label?)))
    }

    fn around(&self, address: usize) -> Option<(Range<usize>, Option<Label>)> {
        let allocations = self.0.lock();
        let (&start, (storage, label)) = allocations.range(..=address).next_back()?;
        let bytes = start..start + storage.size();
        bytes.contains(&address).then(|| (bytes, label.clone()))
    }
}
