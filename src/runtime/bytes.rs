//! Copies and fills runs of bytes, through the cache or around it.

use crate::arch::{HAS_STREAMING_STORES, LINE, finish_streaming, stream_line};

pub const MAX_PATTERN_BYTES: usize = 128;
/// A shorter run has too few whole lines to be worth streaming.
const SHORTEST_STREAM: usize = 16 * LINE;

/// How stores reach memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stores {
    Cached,
    /// Without reading the lines first, which halves the traffic of what would not stay cached.
    Streaming,
}

impl Stores {
    /// # Safety
    /// Both ranges are valid.
    pub unsafe fn copy(self, to: *mut u8, from: *const u8, size: usize) {
        // SAFETY: the caller vouches for both ranges, and `stream` stays within `size`.
        unsafe {
            match to.addr().abs_diff(from.addr()) {
                // A buffer may be read into the very memory that it uses.
                0 => {}
                apart if apart >= size && self.streams(size) => stream(to, size, |at| from.add(at)),
                _ => std::ptr::copy(from, to, size),
            }
        }
    }

    /// The pattern's size divides `MAX_PATTERN_BYTES`.
    ///
    /// # Safety
    /// The range is valid.
    pub unsafe fn fill(self, to: *mut u8, pattern: &[u8], size: usize) {
        if let ([byte], false) = (pattern, self.streams(size)) {
            // SAFETY: the caller vouches for the range.
            return unsafe { to.write_bytes(*byte, size) };
        }
        // Long enough to read a whole block from any place in the pattern.
        let mut source = [0; 2 * MAX_PATTERN_BYTES];
        source[..pattern.len()].copy_from_slice(pattern);
        for filled in (pattern.len().ilog2()..source.len().ilog2()).map(|power| 1 << power) {
            source.copy_within(..filled, filled);
        }
        let whole = size - size % MAX_PATTERN_BYTES;
        // SAFETY: the blocks and the remainder make up the range.
        unsafe {
            if self.streams(size) {
                return stream(to, size, |at| source.as_ptr().add(at % MAX_PATTERN_BYTES));
            }
            for at in (0..whole).step_by(MAX_PATTERN_BYTES) {
                to.add(at).copy_from_nonoverlapping(source.as_ptr(), MAX_PATTERN_BYTES);
            }
            to.add(whole).copy_from_nonoverlapping(source.as_ptr(), size - whole);
        }
    }

    /// Makes this thread's stores visible to whoever sees its next release.
    pub fn finish(self) {
        if self == Self::Streaming {
            finish_streaming();
        }
    }

    fn streams(self, size: usize) -> bool {
        HAS_STREAMING_STORES && self == Self::Streaming && size >= SHORTEST_STREAM
    }
}

/// Writes `size` bytes. `source` gives the address of up to a line of them, from an offset.
///
/// # Safety
/// The range and the sources are valid, and `size` is at least a line.
unsafe fn stream(to: *mut u8, size: usize, source: impl Fn(usize) -> *const u8) {
    let head = to.addr().wrapping_neg() % LINE;
    let end = size - (size - head) % LINE;
    // SAFETY: the head, the aligned lines and the tail make up the range.
    unsafe {
        to.copy_from_nonoverlapping(source(0), head);
        let mut at = head;
        while at < end {
            stream_line(to.add(at), source(at));
            at += LINE;
        }
        to.add(end).copy_from_nonoverlapping(source(end), size - end);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streaming_writes_the_same_bytes_at_every_alignment() {
        let source: Vec<u8> = (0..3000u32).map(|at| (at * 7 % 251) as u8).collect();
        for (start, size) in (0..LINE).map(|start| (start, 2048 + 3 * start)) {
            let [cached, streamed] = [Stores::Cached, Stores::Streaming].map(|stores| {
                let mut bytes = vec![0; 6000];
                // SAFETY: both runs lie in `bytes`, and the first in `source`.
                unsafe {
                    stores.copy(bytes.as_mut_ptr().add(start), source.as_ptr().add(5), size);
                    stores.fill(
                        bytes.as_mut_ptr().add(3000 + start),
                        &source[..1 << (start % 8)],
                        size,
                    );
                }
                stores.finish();
                bytes
            });
            assert_eq!(cached[start..][..size], source[5..][..size]);
            assert_eq!(cached, streamed);
        }
    }
}
