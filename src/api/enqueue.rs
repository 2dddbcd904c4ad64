//! What every `clEnqueue*` call has: a queue, a wait list and a place for an event.
//!
//! A call that records a command has the same, in the terms of its command buffer.

use super::pointers::{Borrowed, share_all};
use super::prelude::*;
use crate::runtime::command::Work;
use crate::runtime::command_buffer::CommandBuffer;
use crate::runtime::heap::check_reserve;
use crate::runtime::queue::Request;
use crate::runtime::transfer::{Region, Transfer};
use smallvec::SmallVec;

pub struct Enqueue {
    pub queue: Borrowed<Queue>,
    waits: cl_uint,
    wait_list: In<Handle<Event>>,
    event: Out<Handle<Event>>,
    blocking: bool,
    recorder: Option<Recorder>,
}

pub struct Recorder {
    pub buffer: Borrowed<CommandBuffer>,
    pub wait_list: In<cl_sync_point_khr>,
    pub sync_point: Out<cl_sync_point_khr>,
}

impl Recorder {
    #[inline(never)]
    fn record(&self, waits: cl_uint, work: Work) -> Result {
        let after = self.wait_list.list(waits, "the wait list");
        let after = after.map_err(|error| error!(InvalidSyncPointWaitList, "{}", error.cause))?;
        self.sync_point.set(self.buffer.record(after, work)?);
        Ok(())
    }
}

impl Enqueue {
    #[inline]
    pub fn new(
        queue: Handle<Queue>,
        waits: cl_uint,
        wait_list: In<Handle<Event>>,
        event: Out<Handle<Event>>,
    ) -> Result<Self> {
        check_reserve()?;
        Ok(Self { queue: queue.get()?, waits, wait_list, event, blocking: false, recorder: None })
    }

    pub fn recording(recorder: Recorder, waits: cl_uint) -> Result<Self> {
        let enqueue = Self::new(Handle::of(&recorder.buffer.queue), waits, In::NULL, Out::NULL)?;
        Ok(Self { recorder: Some(recorder), ..enqueue })
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    /// An object of the queue's context.
    #[inline]
    pub fn operand<T: Object>(&self, handle: Handle<T>) -> Result<Borrowed<T>> {
        let object = handle.get()?;
        self.queue.context.check_owns(&**object)?;
        Ok(object)
    }

    #[inline]
    pub fn buffer(&self, handle: Handle<Memory>) -> Result<Borrowed<Memory>> {
        let memory = self.operand(handle)?;
        memory.check_is_buffer()?;
        Ok(memory)
    }

    #[inline]
    pub fn submit(&self, command: cl_command_type, work: Work) -> Result {
        if let Some(recorder) = &self.recorder {
            return recorder.record(self.waits, work);
        }
        let listed = self.waits > 0 || !self.wait_list.is_null();
        let wait_list = if listed { self.events()? } else { SmallVec::new() };
        let wants_event = !self.event.is_null();
        let request =
            Request { command, wait_list: &wait_list, blocking: self.blocking, wants_event };
        if let Some(event) = self.queue.enqueue(request, work)? {
            self.event.set(Handle::give(event));
        }
        Ok(())
    }

    /// Enqueues a copy between two memory objects, or within one.
    pub fn copy(
        &self,
        command: cl_command_type,
        to: (&Arc<Memory>, Region),
        from: (&Arc<Memory>, Region),
    ) -> Result {
        ensure!(!to.1.overlaps(&from.1), MemCopyOverlap, "the source and the destination overlap");
        self.submit(command, Work::transfer(Transfer::copy(to.1, from.1), &[to.0, from.0]))
    }

    /// Enqueues a copy between a memory object and the host.
    #[inline]
    pub fn exchange(
        &self,
        command: cl_command_type,
        memory: &Arc<Memory>,
        inside: Region,
        host: Region,
    ) -> Result {
        let reads = matches!(
            command,
            CL_COMMAND_READ_BUFFER | CL_COMMAND_READ_BUFFER_RECT | CL_COMMAND_READ_IMAGE
        );
        memory.check_host_access(reads, !reads)?;
        ensure!(host.end().is_some(), InvalidValue, "the host's region leaves the address space");
        let (to, from) = if reads { (host, inside) } else { (inside, host) };
        self.submit(command, Work::transfer(Transfer::copy(to, from), &[memory]))
    }

    pub fn map(
        &self,
        command: cl_command_type,
        memory: &Arc<Memory>,
        region: Region,
        flags: cl_map_flags,
    ) -> Result<Address> {
        let (reads, writes) = map_access(flags)?;
        memory.check_host_access(reads, writes)?;
        memory.map(region, writes)?;
        self.submit(command, Work::holding(memory))
            .or_else(|error| memory.unmap(region.address).and(Err(error)))?;
        Ok(Address(region.address))
    }

    /// The checked wait list.
    pub fn events(&self) -> Result<SmallVec<Arc<Event>, 4>> {
        let events = self.wait_list.list(self.waits, "the wait list").and_then(share_all);
        let events = events.map_err(|error| error!(InvalidEventWaitList, "{}", error.cause))?;
        events.iter().try_for_each(|event| self.queue.context.check_owns(&**event))?;
        Ok(events)
    }
}

/// Whether a map with these flags reads, and whether it writes.
pub fn map_access(flags: cl_map_flags) -> Result<(bool, bool)> {
    ensure!(
        flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION,
        InvalidValue,
        "{flags:#x} is not a valid set of map flags"
    );
    Ok((flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0))
}
