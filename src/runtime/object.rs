//! What every object that the application can name starts with.
//!
//! An object lives in an `Arc`, and its handle is its address. Each reference that the application
//! holds is one strong count, and is also counted in the header, so that the driver's own
//! references never show in a query.

use super::context::Context;
use super::error::Code;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

static DISPATCH_TABLE: AtomicUsize = AtomicUsize::new(0);

/// Gives the address that the loader expects in the first word of every object.
pub fn set_dispatch_table(address: usize) {
    DISPATCH_TABLE.store(address, Relaxed);
}

#[repr(C)]
pub struct Header {
    dispatch: usize,
    tag: AtomicU32,
    references: AtomicU32,
}

impl Header {
    pub fn new<T: Object>() -> Self {
        Self { dispatch: DISPATCH_TABLE.load(Relaxed), tag: T::TAG.into(), references: 0.into() }
    }

    /// Whether this is the header of one of this driver's objects, of type `T`.
    pub fn is<T: Object>(&self) -> bool {
        self.dispatch == DISPATCH_TABLE.load(Relaxed) && self.tag.load(Relaxed) == T::TAG
    }

    pub fn references(&self) -> u32 {
        self.references.load(Relaxed)
    }

    pub fn add_reference(&self) {
        self.references.fetch_add(1, Relaxed);
    }

    /// False if the application holds none.
    pub fn take_reference(&self) -> bool {
        self.references.try_update(Relaxed, Relaxed, |count| count.checked_sub(1)).is_ok()
    }
}

impl Drop for Header {
    /// A stale handle is then refused for as long as its memory is not used again.
    fn drop(&mut self) {
        // SAFETY: the field is ours. A plain store would be removed as dead.
        unsafe { self.tag.as_ptr().write_volatile(0) };
    }
}

/// # Safety
/// The type starts with its `Header`, and `TAG` is its own.
pub unsafe trait Object: Send + Sync + Sized + 'static {
    const TAG: u32;
    const NOUN: &'static str;
    /// The error for a handle that is not of this type.
    const INVALID: Code;

    fn header(&self) -> &Header;

    /// The context that hears of errors in calls on this object.
    fn owner(&self) -> Option<&Context>;
}

macro_rules! object {
    ($type:ty, $noun:literal, $invalid:ident, $owner:expr) => {
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);

        // SAFETY: the offset is checked above, and no two types share an error code.
        unsafe impl $crate::runtime::object::Object for $type {
            const TAG: u32 = 0x5a4d_0000 | Self::INVALID as u32 & 0xffff;
            const NOUN: &'static str = $noun;
            const INVALID: $crate::runtime::error::Code = $crate::runtime::error::Code::$invalid;

            fn header(&self) -> &$crate::runtime::object::Header {
                &self.header
            }

            fn owner(&self) -> Option<&$crate::runtime::context::Context> {
                let owner: fn(&Self) -> Option<&$crate::runtime::context::Context> = $owner;
                owner(self)
            }
        }
    };
}

pub(super) use object;
