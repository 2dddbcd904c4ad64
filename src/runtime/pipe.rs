//! Pipes: a ring of packets that kernels reserve, fill or read, and commit.
//!
//! Packets are numbered from the pipe's creation. Reservations at one end take consecutive
//! numbers, and reach the other end in that order, whichever is committed first.

use super::error::Result;
use super::storage::Storage;
use crate::compiler::pipe::{End, NO_RESERVATION};
use crate::locks::Mutex;
use std::collections::BTreeMap;

pub struct Pipe {
    pub packet_size: u32,
    pub capacity: u32,
    ring: Storage,
    /// In the order of `End`.
    ends: Mutex<[Progress; 2]>,
}

#[derive(Default)]
struct Progress {
    /// The first packet that is not reserved.
    next: u64,
    /// The count of each open reservation, by its first packet.
    open: BTreeMap<u64, u64>,
}

impl Progress {
    /// The first packet that this end is not done with.
    fn done(&self) -> u64 {
        self.open.keys().next().copied().unwrap_or(self.next)
    }
}

/// A reservation is named by the number after its first packet's, so that none is zero.
fn first_packet(reservation: u64) -> u64 {
    reservation.wrapping_sub(1)
}

impl Pipe {
    pub fn new(packet_size: u32, capacity: u32) -> Result<Self> {
        let ring = Storage::new(packet_size as usize * capacity as usize)?;
        Ok(Self { packet_size, capacity, ring, ends: Mutex::default() })
    }

    pub fn ring_address(&self) -> usize {
        self.ring.address()
    }

    fn available(&self, [read, write]: &[Progress; 2], end: End) -> u64 {
        match end {
            End::Read => write.done() - read.next,
            End::Write => read.done() + u64::from(self.capacity) - write.next,
        }
    }

    fn address(&self, packet: u64) -> usize {
        self.ring.address()
            + (packet % u64::from(self.capacity)) as usize * self.packet_size as usize
    }

    /// The number of packets that wait to be read.
    pub fn count(&self) -> u64 {
        self.available(&self.ends.lock(), End::Read)
    }

    /// Gives `transfer` the address of the next packet, if there is one.
    pub fn take_one(&self, end: End, transfer: impl FnOnce(usize)) -> Option<()> {
        let mut ends = self.ends.lock();
        (self.available(&ends, end) > 0).then(|| {
            let next = &mut ends[end as usize].next;
            transfer(self.address(*next));
            *next += 1;
        })
    }

    pub fn reserve(&self, end: End, count: u64) -> u64 {
        let mut ends = self.ends.lock();
        if !(1..=self.available(&ends, end)).contains(&count) {
            return NO_RESERVATION;
        }
        let Progress { next, open } = &mut ends[end as usize];
        let first = std::mem::replace(next, *next + count);
        open.insert(first, count);
        first + 1
    }

    /// The address of a packet of an open reservation.
    pub fn reserved(&self, end: End, reservation: u64, index: u64) -> Option<usize> {
        let first = first_packet(reservation);
        let count = *self.ends.lock()[end as usize].open.get(&first)?;
        (index < count).then(|| self.address(first + index))
    }

    pub fn commit(&self, end: End, reservation: u64) {
        self.ends.lock()[end as usize].open.remove(&first_packet(reservation));
    }
}
