//! Saves spans in the Trace Event format, which Perfetto opens.
//!
//! Any number of processes may add to one file. It is a complete JSON array between their writes.

use crate::runtime::settings::{print, settings};
use std::fs::OpenOptions;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const ENDING: &[u8; 4] = b"}\n]\n";
const BATCH_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Timeline {
    /// Events that each follow a comma.
    unsaved: String,
    has_failed: bool,
}

impl Timeline {
    /// Adds a span of this thread, in nanoseconds.
    pub fn add(&mut self, category: &str, name: &str, time: Range<u64>) {
        if settings().timeline.is_none() || self.has_failed {
            return;
        }
        // SAFETY: it only returns a number.
        let thread = unsafe { libc::gettid() };
        let verb = if category == "compile" { "compile " } else { "" };
        let (name, process) = (escaped(name), std::process::id());
        let [start, length] = [time.start, time.end - time.start].map(|time| time as f64 / 1e3);
        self.unsaved += &format!(
            ",\n{{\"ph\":\"X\",\"cat\":\"{category}\",\"name\":\"{verb}{name}\",\
             \"pid\":{process},\"tid\":{thread},\"ts\":{start},\"dur\":{length}}}"
        );
        if self.unsaved.len() >= BATCH_BYTES {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        let events = std::mem::take(&mut self.unsaved);
        if let Some(path) = settings().timeline.as_ref().filter(|_| !events.is_empty())
            && let Err(cause) = append(path, &events)
        {
            self.has_failed = true;
            print(&format!("cannot save the timeline in {path:?}: {cause}"));
        }
    }
}

/// The inside of a JSON string. A kernel from SPIR-V can have any name.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        ..' ' | '"' | '\\' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    text.chars().map(escape).collect()
}

fn append(path: &Path, events: &str) -> io::Result<()> {
    let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    let size = file.metadata()?.len();
    if size == 0 {
        return file.write_all_at(format!("[{}\n]\n", &events[1..]).as_bytes(), 0);
    }
    let (mut found, at) = ([0; ENDING.len()], size.saturating_sub(ENDING.len() as u64));
    if file.read_exact_at(&mut found, at).is_err() || found != *ENDING {
        return Err(io::Error::other("the file holds something else"));
    }
    file.write_all_at(format!("}}{events}\n]\n").as_bytes(), at)
}
