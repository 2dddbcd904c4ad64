//! The one mapping that holds a variant's code. It is writable until the code is complete and
//! executable afterwards, never both, and is unmapped with its last user.

use crate::exec::Mapping;
use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider};
use cranelift_module::{ModuleError, ModuleResult};
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub struct CodeMemory {
    mapping: Mapping,
    used: AtomicUsize,
}

struct Provider(Arc<CodeMemory>);

impl CodeMemory {
    pub fn reserve(bytes: usize) -> Option<Arc<Self>> {
        Some(Arc::new(Self { mapping: Mapping::on_small_pages(bytes)?, used: AtomicUsize::new(0) }))
    }

    /// Executable memory with a copy of `code`.
    pub fn holding(code: &[u8]) -> Option<Arc<Self>> {
        let memory = Self::reserve(code.len())?;
        let mut provider = memory.provider();
        let start = provider.allocate(code.len(), 1, JITMemoryKind::Executable).ok()?;
        // SAFETY: that much has just been allocated, and is still writable.
        unsafe { start.copy_from_nonoverlapping(code.as_ptr(), code.len()) };
        provider.finalize(BranchProtection::None).ok().map(|()| memory)
    }

    /// The code, once it is complete.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: this part of the mapping is readable, and nothing writes it any more.
        unsafe { std::slice::from_raw_parts(self.mapping.start().as_ptr(), self.used().len()) }
    }

    pub fn provider(self: &Arc<Self>) -> Box<dyn JITMemoryProvider + Send> {
        Box::new(Provider(self.clone()))
    }

    /// The addresses of the code.
    pub fn used(&self) -> Range<usize> {
        let start = self.mapping.start().addr().get();
        start..start + self.used.load(Relaxed)
    }
}

impl JITMemoryProvider for Provider {
    fn allocate(&mut self, size: usize, align: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        let CodeMemory { mapping, used } = &*self.0;
        let start = used.load(Relaxed).next_multiple_of(align as usize);
        if start + size > mapping.size() {
            return Err(io::ErrorKind::OutOfMemory.into());
        }
        used.store(start + size, Relaxed);
        Ok(mapping.start().as_ptr().wrapping_add(start))
    }

    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        let (start, size) = (self.0.mapping.start().as_ptr().cast(), self.0.mapping.size());
        // SAFETY: the range is the mapping, which nothing writes any more. Making pages executable
        // also brings the instruction caches up to date, on the hosts where that takes doing.
        match unsafe { libc::mprotect(start, size, libc::PROT_READ | libc::PROT_EXEC) } {
            0 => Ok(()),
            _ => Err(ModuleError::Allocation { err: io::Error::last_os_error() }),
        }
    }
}
