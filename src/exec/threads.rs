//! Starts the driver's threads so that the host process does not notice them.

use std::io;
use std::mem::{size_of, zeroed};
use std::ptr::null_mut;

const STACK: usize = 16 << 20;
/// What a host thread must have left to be trusted with a kernel's frames.
const KERNEL_STACK: usize = 1 << 20;

/// Starts a detached thread that takes none of the host's asynchronous signals. It runs on `cpus`,
/// or where its creator may run if that is empty.
pub fn spawn_thread(
    name: &str,
    cpus: &'static [usize],
    body: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let builder = std::thread::Builder::new().name(name.into()).stack_size(STACK);
    let spawned = with_signals_blocked(|| {
        builder.spawn(move || {
            if !cpus.is_empty() {
                confine_to(cpus);
            }
            body();
        })
    });
    spawned.map(drop)
}

pub fn has_stack_for_kernels() -> bool {
    stacker::remaining_stack().is_some_and(|left| left >= KERNEL_STACK)
}

/// A new thread inherits the mask, so there is no moment at which it could take a signal.
fn with_signals_blocked<T>(action: impl FnOnce() -> T) -> T {
    // SAFETY: the sets are plain data, and the caller's mask is put back.
    unsafe {
        let (mut blocked, mut before) = (zeroed(), zeroed());
        libc::sigfillset(&mut blocked);
        // The host's crash handlers and profilers should still see these threads.
        for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGPROF] {
            libc::sigdelset(&mut blocked, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &blocked, &mut before);
        let result = action();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
        result
    }
}

fn confine_to(cpus: &[usize]) {
    // SAFETY: the set is plain data. If it is refused, the thread runs where it did.
    unsafe {
        let mut set: libc::cpu_set_t = zeroed();
        cpus.iter().for_each(|&cpu| libc::CPU_SET(cpu, &mut set));
        libc::sched_setaffinity(0, size_of::<libc::cpu_set_t>(), &set);
    }
}
