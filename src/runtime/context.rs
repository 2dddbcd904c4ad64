//! Contexts: some devices, their shared virtual memory, and a listener for errors.

use super::callbacks::Destructors;
use super::device::Device;
use super::error::{Error, Result, ensure};
use super::object::{Header, Object, object};
use super::queue::Queue;
use super::settings::log;
use super::svm::SharedMemory;
use crate::locks::Mutex;
use std::ffi::{CStr, CString};
use std::sync::{Arc, Weak};

pub type Listener = Box<dyn Fn(&CStr) + Send + Sync>;

#[repr(C)]
pub struct Context {
    header: Header,
    pub devices: Vec<Arc<Device>>,
    pub properties: Vec<u64>,
    listener: Option<Listener>,
    queues: Mutex<Vec<Weak<Queue>>>,
    pub shared_memory: SharedMemory,
    pub destructors: Destructors,
}

object!(Context, "context", InvalidContext, |context| Some(context));

impl Context {
    pub fn new(
        devices: Vec<Arc<Device>>,
        properties: Vec<u64>,
        listener: Option<Listener>,
    ) -> Arc<Self> {
        super::fork::watch();
        Arc::new(Self {
            header: Header::new::<Self>(),
            devices,
            properties,
            listener,
            queues: Mutex::default(),
            shared_memory: SharedMemory::default(),
            destructors: Destructors::default(),
        })
    }

    pub fn add_queue(&self, queue: &Arc<Queue>) {
        let mut queues = self.queues.lock();
        if queues.len() == queues.capacity() {
            queues.retain(|queue| queue.strong_count() > 0);
        }
        queues.push(Arc::downgrade(queue));
    }

    /// The application's queues, released ones with unfinished commands included.
    pub fn queues(&self) -> Vec<Arc<Queue>> {
        self.queues.lock().iter().filter_map(Weak::upgrade).collect()
    }

    #[inline]
    pub fn check_owns<T: Object>(&self, object: &T) -> Result {
        let owned = object.owner().is_some_and(|owner| std::ptr::eq(owner, self));
        ensure!(owned, InvalidContext, "the {} belongs to another context", T::NOUN);
        Ok(())
    }
}

/// Tells the log and the context's listener what went wrong in `action`.
#[cold]
pub fn report(context: Option<&Context>, action: &str, error: &Error) {
    let message = format!("{action}: {error}");
    log(&message);
    if let Some(listener) = context.and_then(|context| context.listener.as_ref()) {
        listener(&CString::new(message.replace('\0', " ")).unwrap_or_default());
    }
}
