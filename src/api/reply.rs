//! The answer to a `clGet*Info` query. It is consumed on use, so every query answers once.

use super::prelude::*;
use crate::compiler::extensions::{Capability, Version};
use crate::runtime::error::Error;

pub struct Reply {
    capacity: usize,
    value: Out<u8>,
    size: Out<usize>,
}

impl Reply {
    pub fn new(capacity: usize, value: Out<u8>, size: Out<usize>) -> Self {
        Self { capacity, value, size }
    }

    /// Checks the room for `bytes` and reports that size, leaving the contents to the caller.
    pub fn room(self, bytes: usize) -> Result<Out<u8>> {
        ensure!(
            self.value.is_null() || self.capacity >= bytes,
            InvalidValue,
            "the answer takes {bytes} bytes, but there is room for {}",
            self.capacity
        );
        self.size.set(bytes);
        Ok(self.value)
    }

    pub fn list<T: Copy>(self, values: &[T]) -> Result {
        self.room(size_of_val(values))?.cast().set_all(values);
        Ok(())
    }

    pub fn uint(self, value: cl_uint) -> Result {
        self.list(&[value])
    }

    pub fn ulong(self, value: cl_ulong) -> Result {
        self.list(&[value])
    }

    pub fn size(self, value: usize) -> Result {
        self.list(&[value])
    }

    pub fn flag(self, value: bool) -> Result {
        self.uint(value.into())
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result {
        self.list(&[text.as_ref(), b"\0"].concat())
    }

    pub fn handle<T: Object>(self, object: &Arc<T>) -> Result {
        self.optional_handle(Some(object))
    }

    pub fn optional_handle<T: Object>(self, object: Option<&Arc<T>>) -> Result {
        self.list(&[Handle::of_optional(object)])
    }

    pub fn handles<T: Object>(self, objects: &[Arc<T>]) -> Result {
        self.list(&objects.iter().map(Handle::of).collect::<Vec<_>>())
    }

    pub fn references<T: Object>(self, object: &Arc<T>) -> Result {
        self.uint(object.header().references())
    }

    pub fn version(self, version: Version) -> Result {
        self.uint(pack(version))
    }

    /// The names, with spaces between.
    pub fn names(self, capabilities: &[Capability]) -> Result {
        self.text(capabilities.iter().map(|it| it.name).collect::<Vec<_>>().join(" "))
    }

    pub fn names_with_versions(self, capabilities: &[Capability]) -> Result {
        let entry = |capability: &Capability| {
            let mut name = [0; CL_NAME_VERSION_MAX_NAME_SIZE];
            name[..capability.name.len()].copy_from_slice(capability.name.as_bytes());
            cl_name_version { version: pack(capability.version), name }
        };
        self.list(&capabilities.iter().map(entry).collect::<Vec<_>>())
    }
}

fn pack((major, minor, patch): Version) -> cl_version {
    (major << CL_VERSION_MINOR_BITS | minor) << CL_VERSION_PATCH_BITS | patch
}

pub fn unknown(query: cl_uint) -> Error {
    error!(InvalidValue, "{query:#x} is not a supported query")
}

/// Answers a call that lists objects or formats in a buffer of `capacity` entries.
pub fn enumerate<T: Copy>(
    all: &[T],
    capacity: cl_uint,
    entries: Out<T>,
    count: Out<cl_uint>,
) -> Result {
    ensure!(capacity > 0 || entries.is_null(), InvalidValue, "there is room for no entries");
    entries.set_all(&all[..all.len().min(capacity as usize)]);
    count.set(all.len() as cl_uint);
    Ok(())
}

/// Answers a call that creates several objects, which happens only if there is room for them all.
pub fn create_all<S, T: Object>(
    sources: &[S],
    create: impl Fn(&S) -> Result<Arc<T>>,
    capacity: cl_uint,
    handles: Out<Handle<T>>,
    count: Out<cl_uint>,
) -> Result {
    if !handles.is_null() {
        let needed = sources.len();
        ensure!(
            capacity as usize >= needed,
            InvalidValue,
            "there is room for {capacity} of {needed}"
        );
        let objects = sources.iter().map(create).collect::<Result<Vec<_>>>()?;
        handles.set_all(&objects.into_iter().map(Handle::give).collect::<Vec<_>>());
    }
    count.set(sources.len() as cl_uint);
    Ok(())
}
