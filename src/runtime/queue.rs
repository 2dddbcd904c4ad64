//! Command queues, in order and out of order.
//!
//! A command that is ready and known to be short runs at once on the enqueueing thread, which
//! needs no event, no allocation and no other thread. Any other joins the graph of events.

use super::callbacks::{Notifier, poll};
use super::command::{Command, Work};
use super::context::Context;
use super::device::Device;
use super::error::{Error, Result, ensure, error};
use super::event::{Edge, Event, Place};
use super::host::now;
use super::object::{Header, object};
use super::process::Process;
use crate::exec::{Pool, Worker};
use crate::locks::{Mutex, MutexGuard};
use opencl_sys::*;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, Weak};
use std::time::Duration;

/// How long a wait gives callbacks that are due. No longer, since one may be waiting for the caller.
const CALLBACK_PATIENCE: Duration = Duration::from_millis(20);

/// How a command is enqueued.
pub struct Request<'a> {
    pub command: cl_command_type,
    pub wait_list: &'a [Arc<Event>],
    pub blocking: bool,
    pub wants_event: bool,
}

/// The commands that later ones may have to follow. Their dependencies or a pool keep them alive,
/// so one that is gone is over.
struct Order {
    /// The last command that all later ones follow.
    barrier: Option<Weak<Event>>,
    /// The commands since then, the oldest first.
    open: Vec<Weak<Event>>,
    commands: u64,
    worker: Worker,
}

#[repr(C)]
pub struct Queue {
    header: Header,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// The list that it was created with.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    order: Mutex<Order>,
    owed_callbacks: AtomicUsize,
    has_failure: AtomicBool,
    failure: Mutex<Option<Error>>,
}

object!(Queue, "command queue", InvalidCommandQueue, |queue| Some(&queue.context));

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Arc<Device>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Arc<Self> {
        let worker = Process::new_worker();
        Arc::new(Self {
            header: Header::new::<Self>(),
            context,
            device,
            property_list,
            properties: properties.into(),
            order: Order { barrier: None, open: Vec::new(), commands: 0, worker }.into(),
            owed_callbacks: 0.into(),
            has_failure: false.into(),
            failure: None.into(),
        })
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Turns some properties on or off, and gives those that held before.
    pub fn set_properties(&self, properties: u64, enable: bool) -> cl_command_queue_properties {
        if enable {
            self.properties.fetch_or(properties, Relaxed)
        } else {
            self.properties.fetch_and(!properties, Relaxed)
        }
    }

    /// Gives the command's event if that was asked for.
    pub fn enqueue(
        self: &Arc<Self>,
        request: Request,
        mut work: Work,
    ) -> Result<Option<Arc<Event>>> {
        let Request { command, wait_list, blocking, wants_event } = request;
        work.name_after(command);
        let properties = self.properties();
        let in_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let is_barrier = in_order || command == CL_COMMAND_BARRIER;
        let synchronises = matches!(command, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let follows_all = in_order || synchronises && wait_list.is_empty();
        let queued = (wants_event && properties & CL_QUEUE_PROFILING_ENABLE != 0).then(now);

        let mut order = self.order.lock();
        order.commands += 1;
        let number = order.commands;
        let place = || Place { queue: self.clone(), command, number, follows_all, queued };
        let earlier = order.unfinished(follows_all);
        let ready = earlier.is_empty() && wait_list.iter().all(|it| it.status() == CL_COMPLETE);

        let event = if ready && work.is_short() {
            let has_pool = || self.started_pool().is_ok();
            let Some(rest) = work.run_while_short(&mut order.worker, &has_pool)? else {
                drop(order);
                self.conclude(blocking)?;
                return Ok(wants_event.then(|| Event::begun(place(), CL_COMPLETE)));
            };
            let event = Event::begun(place(), CL_RUNNING);
            Order::append(order, &event, follows_all, is_barrier);
            self.device.pool().submit(Command::task(event.clone(), work, rest));
            event
        } else {
            if work.pieces() > 0 {
                self.started_pool()?;
            }
            let event = Event::held(place(), work);
            earlier.iter().for_each(|earlier| event.depend_on(earlier, Edge::QueueOrder));
            Order::append(order, &event, follows_all, is_barrier);
            wait_list.iter().for_each(|listed| event.depend_on(listed, Edge::WaitList));
            event.release();
            event
        };

        if blocking {
            event.wait();
            self.conclude(true)?;
            ensure!(
                event.status() == CL_COMPLETE,
                ExecStatusErrorForEventsInWaitList,
                "a command that this one depends on has failed"
            );
        }
        Ok(wants_event.then_some(event))
    }

    pub fn finish(&self) -> Result {
        self.drain();
        self.conclude(true)
    }

    /// Waits until the commands so far are over.
    pub fn drain(&self) {
        let unfinished = self.order.lock().unfinished(true);
        unfinished.iter().rev().for_each(|event| event.wait_behind(true));
    }

    /// After a wait: lets the callbacks catch up, and gives the failure of a command, once.
    #[inline]
    fn conclude(&self, has_waited: bool) -> Result {
        if !has_waited {
            return Ok(());
        }
        self.await_callbacks();
        if self.has_failure.load(Acquire) && self.has_failure.swap(false, Acquire) {
            return self.failure.lock().take().map_or(Ok(()), Err);
        }
        Ok(())
    }

    pub(super) fn record_failure(&self, error: Error) {
        self.failure.lock().get_or_insert(error);
        self.has_failure.store(true, Release);
    }

    /// Applications take it that a command's callbacks have run when a wait for it returns.
    #[inline]
    pub fn await_callbacks(&self) {
        let owed = || self.owed_callbacks.load(Acquire) > 0;
        if owed() && !Notifier::is_current_thread() {
            poll(CALLBACK_PATIENCE, || (!owed()).then_some(()));
        }
    }

    pub(super) fn owe_callback(self: &Arc<Self>) -> OwedCallback {
        self.owed_callbacks.fetch_add(1, Relaxed);
        OwedCallback(self.clone())
    }

    fn started_pool(&self) -> Result<&'static Pool<Command>> {
        let pool = self.device.pool();
        pool.start().map_err(|cause| error!(OutOfResources, "cannot start a thread: {cause}"))?;
        Ok(pool)
    }
}

/// A callback that waits on the queue will give time to.
pub(super) struct OwedCallback(Arc<Queue>);

impl OwedCallback {
    pub fn post(self, callback: impl FnOnce() + Send + 'static) {
        Process::current().notifier.post(Box::new(move || {
            callback();
            drop(self);
        }));
    }
}

impl Drop for OwedCallback {
    fn drop(&mut self) {
        self.0.owed_callbacks.fetch_sub(1, Release);
    }
}

impl Order {
    /// The barrier and, with `all`, the commands since, as far as they are not over.
    #[inline]
    fn unfinished(&mut self, all: bool) -> SmallVec<Arc<Event>, 2> {
        let mut events = SmallVec::new();
        let mut keep =
            |event: &Weak<Event>| pending(event).map(|event| events.push(event)).is_some();
        self.barrier.take_if(|barrier| !keep(barrier));
        if all {
            self.open.retain(keep);
        }
        events
    }

    /// Records the newest command, and lets other threads enqueue.
    fn append(
        mut order: MutexGuard<Self>,
        event: &Arc<Event>,
        follows_all: bool,
        is_barrier: bool,
    ) {
        if follows_all {
            order.open.clear();
        }
        let event = Arc::downgrade(event);
        if is_barrier {
            order.barrier = Some(event);
            return;
        }
        let open = &mut order.open;
        if open.len() == open.capacity() {
            open.retain(|event| pending(event).is_some());
            open.reserve(open.len());
        }
        open.push(event);
    }
}

fn pending(event: &Weak<Event>) -> Option<Arc<Event>> {
    event.upgrade().filter(|event| !event.is_over())
}
