//! Memory objects: buffers, sub-buffers, images and pipes.
//!
//! Each is one range of the host's memory for its whole life, so maps and migrations move nothing.

use super::callbacks::Destructors;
use super::command::Work;
use super::context::Context;
use super::error::{Result, ensure, error};
use super::image::Image;
use super::object::{Header, object};
use super::pipe::Pipe;
use super::process::Process;
use super::queue::{Queue, Request};
use super::storage::Storage;
use super::transfer::{Region, Transfer};
use crate::locks::Mutex;
use opencl_sys::*;
use std::sync::Arc;

/// Where an object's bytes are.
pub enum Backing {
    Own(Storage),
    /// At an address that the application gave.
    Host(usize),
    /// In another object, from an offset.
    Parent(Arc<Memory>, usize),
    Pipe(Box<Pipe>),
}

/// What the application says of a new memory object.
pub struct Declaration {
    pub context: Arc<Context>,
    pub flags: cl_mem_flags,
    pub property_list: Vec<cl_mem_properties>,
}

struct Map {
    region: Region,
    writes: bool,
}

#[repr(C)]
pub struct Memory {
    header: Header,
    pub flags: cl_mem_flags,
    pub property_list: Vec<cl_mem_properties>,
    pub address: usize,
    pub size: usize,
    pub image: Option<Image>,
    maps: Mutex<Vec<Map>>,
    // These are dropped in order: this object's callbacks, its parent's, then the context's.
    pub destructors: Destructors,
    backing: Backing,
    pub context: Arc<Context>,
}

object!(Memory, "memory object", InvalidMemObject, |memory| Some(&memory.context));

impl Backing {
    pub fn address(&self) -> usize {
        match self {
            Self::Own(storage) => storage.address(),
            Self::Host(address) => *address,
            Self::Parent(parent, offset) => parent.address + offset,
            Self::Pipe(pipe) => pipe.ring_address(),
        }
    }
}

impl Memory {
    pub fn new(
        declaration: Declaration,
        backing: Backing,
        size: usize,
        image: Option<Image>,
    ) -> Arc<Self> {
        let Declaration { context, flags, property_list } = declaration;
        Arc::new(Self {
            header: Header::new::<Self>(),
            flags,
            property_list,
            address: backing.address(),
            size,
            image,
            maps: Mutex::default(),
            destructors: Destructors::default(),
            backing,
            context,
        })
    }

    /// Runs the copy that gives a new object its contents, on all cores if it is large.
    pub fn initialise(&self, copy: Transfer) -> Result {
        let (command, mut work) = (CL_COMMAND_WRITE_BUFFER, Work::transfer(copy, &[]));
        if work.is_short() {
            work.name_after(command);
            return work.run(0..work.pieces(), &mut Process::new_worker());
        }
        let device = self.context.devices[0].clone();
        let request = Request { command, wait_list: &[], blocking: true, wants_event: false };
        let queue = Queue::new(self.context.clone(), device, 0, Vec::new());
        queue.enqueue(request, work).map(drop)
    }

    /// The object that this one is a view of, and the offset in it.
    pub fn parent(&self) -> Option<(&Arc<Self>, usize)> {
        match &self.backing {
            Backing::Parent(parent, offset) => Some((parent, *offset)),
            _ => None,
        }
    }

    pub fn pipe(&self) -> Option<&Pipe> {
        match &self.backing {
            Backing::Pipe(pipe) => Some(pipe),
            _ => None,
        }
    }

    #[inline]
    pub fn check_is_buffer(&self) -> Result {
        let is_buffer = self.image.is_none() && self.pipe().is_none();
        ensure!(is_buffer, InvalidMemObject, "an image or a pipe is given for a buffer");
        Ok(())
    }

    /// The application's memory that this object uses.
    pub fn host_address(&self) -> Option<usize> {
        (self.flags & CL_MEM_USE_HOST_PTR != 0).then_some(self.address)
    }

    pub fn has_destructors(&self) -> bool {
        !self.destructors.is_empty() || self.parent().is_some_and(|(it, _)| it.has_destructors())
    }

    /// Places a region whose address is an offset in this object.
    #[inline]
    pub fn locate(&self, region: Region) -> Result<Region> {
        ensure!(
            region.end().is_some_and(|end| end <= self.size),
            InvalidValue,
            "the region of {:?} bytes at offset {} leaves the buffer of {} bytes",
            region.extent,
            region.address,
            self.size
        );
        Ok(Region { address: self.address + region.address, ..region })
    }

    /// Checks the flags that restrict the host.
    #[inline]
    pub fn check_host_access(&self, reads: bool, writes: bool) -> Result {
        let unreadable = self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) != 0;
        let unwritable = self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) != 0;
        ensure!(!(reads && unreadable), InvalidOperation, "the object's flags forbid host reads");
        ensure!(!(writes && unwritable), InvalidOperation, "the object's flags forbid host writes");
        Ok(())
    }

    pub fn map(&self, region: Region, writes: bool) -> Result {
        let mut maps = self.maps.lock();
        let clashes = writes && maps.iter().any(|map| map.writes && map.region.overlaps(&region));
        ensure!(!clashes, InvalidOperation, "part of the region is already mapped for writing");
        maps.push(Map { region, writes });
        Ok(())
    }

    pub fn unmap(&self, address: usize) -> Result {
        let mut maps = self.maps.lock();
        let index = maps.iter().rposition(|map| map.region.address == address);
        maps.remove(index.ok_or_else(|| error!(InvalidValue, "{address:#x} is not mapped"))?);
        Ok(())
    }

    pub fn map_count(&self) -> usize {
        self.maps.lock().len()
    }
}
