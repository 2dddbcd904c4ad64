//! Fills in the frame that compiled code reads its range and arguments from.

use super::{Argument, NdRange};
use crate::compiler::group::frame::{FRAME_ALIGNMENT, Field, FrameLayout, LOCAL_GAP};
use crate::compiler::group::spec::SLACK;

pub struct Frame {
    /// Kernels can see the address of a struct, so a frame with one is aligned.
    words: Box<[u64]>,
    start: usize,
    /// The size of the local arrays among the arguments.
    pub local_bytes: usize,
}

impl Frame {
    fn empty(layout: &FrameLayout) -> Self {
        let slack = if layout.has_aggregates { (FRAME_ALIGNMENT + SLACK) / 8 } else { 0 };
        let words: Box<[u64]> = std::iter::repeat_n(0, layout.size / 8 + slack).collect();
        let start = if slack > 0 { words.as_ptr().align_offset(FRAME_ALIGNMENT) } else { 0 };
        Self { words, start, local_bytes: 0 }
    }

    pub fn duplicate(&self, layout: &FrameLayout) -> Self {
        let mut copy = Self { local_bytes: self.local_bytes, ..Self::empty(layout) };
        (0..layout.size).step_by(8).for_each(|offset| copy.set(offset, self.get(offset)));
        copy
    }

    pub fn new(layout: &FrameLayout, arguments: &[Argument]) -> Self {
        let mut frame = Self::empty(layout);
        for (argument, &offset) in arguments.iter().zip(&layout.offsets) {
            let word = match *argument {
                Argument::Bytes(ref bytes) => {
                    for (offset, chunk) in (offset..).step_by(8).zip(bytes.chunks(8)) {
                        frame.set(offset, little_endian(chunk));
                    }
                    continue;
                }
                Argument::Buffer { address, .. } | Argument::Shared(address) => address as u64,
                Argument::Local(size) => {
                    let start = frame.local_bytes + LOCAL_GAP;
                    frame.local_bytes = start + size.next_multiple_of(LOCAL_GAP);
                    start as u64
                }
                Argument::Image(value) => value,
                Argument::Sampler(bits) => bits.into(),
            };
            frame.set(offset, word);
        }
        frame
    }

    /// `size` is in physical dimensions, which run the program's `axes`. Gives the number of groups.
    pub fn set_range(&mut self, range: &NdRange, axes: [u8; 3], size: [usize; 3]) -> usize {
        let mut groups = 1;
        for (d, axis) in axes.into_iter().map(usize::from).enumerate() {
            let global = range.global[axis];
            let count = if size[d].is_power_of_two() {
                ((global - 1) >> size[d].ilog2()) + 1
            } else {
                global.div_ceil(size[d])
            };
            self.set(Field::GlobalSize.offset(d), global as u64);
            self.set(Field::GlobalOffset.offset(d), range.offset[axis] as u64);
            self.set(Field::GroupSize.offset(d), size[d] as u64);
            self.set(Field::GroupCount.offset(d), count as u64);
            groups *= count;
        }
        self.set(Field::WorkDim.offset(0), range.dimensions.into());
        groups
    }

    fn set(&mut self, offset: usize, word: u64) {
        self.words[self.start + offset / 8] = word;
    }

    pub fn get(&self, offset: usize) -> u64 {
        self.words[self.start + offset / 8]
    }

    pub fn address(&self) -> usize {
        self.words[self.start..].as_ptr().expose_provenance()
    }
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    match bytes.try_into() {
        Ok(four) => u32::from_le_bytes(four).into(),
        Err(_) => bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
