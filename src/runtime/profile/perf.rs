//! Tells `perf` which kernel each piece of generated code belongs to.

use crate::runtime::settings::{log, settings};
use std::fs::OpenOptions;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;

/// `perf record` sets this variable for the program that it starts.
pub fn is_wanted() -> bool {
    settings().perf_map || std::env::var_os("PERF_BUILDID_DIR").is_some()
}

/// The code must stay mapped, since the map cannot say that an address has a new use.
pub fn name_code(code: Range<usize>, name: &str) {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let line = format!("{:x} {:x} {}\n", code.start, code.len(), name.escape_debug());
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    let file = OpenOptions::new().append(true).create(true).custom_flags(flags).open(&path);
    if let Err(cause) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        log(format_args!("cannot write {path}: {cause}"));
    }
}
