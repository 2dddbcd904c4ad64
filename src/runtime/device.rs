//! The CPU device, its limits, and the sub-devices that it can be cut into.

use super::command::Command;
use super::error::{Result, ensure, error};
use super::host::{self, Domain};
use super::object::{Header, object};
use super::process::Process;
use super::settings::settings;
use crate::exec::Pool;
use std::ops::Range;
use std::sync::Arc;

/// The alignment of every buffer that the driver allocates, and of a sub-buffer's origin.
pub const BASE_ALIGNMENT: usize = 128;
pub const LOCAL_MEMORY_BYTES: u64 = 512 << 10;

/// What all memory objects together may take. The rest is left to the application.
pub fn global_memory_bytes() -> u64 {
    (host::memory_bytes() / 4 * 3) & !0xfffff
}

pub fn max_allocation_bytes() -> u64 {
    global_memory_bytes() / 2
}

/// The share of the machine that a device runs on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cores {
    /// Which of the root device's compute units.
    pub units: Range<usize>,
    /// The CPUs that its threads keep to. Empty unless it comes from an affinity domain.
    pub cpus: Vec<usize>,
}

#[repr(C)]
pub struct Device {
    header: Header,
    pub parent: Option<Arc<Device>>,
    pub cores: Cores,
    /// The properties that it was partitioned with.
    pub partition: Vec<isize>,
}

object!(Device, "device", InvalidDevice, |_| None);

impl Device {
    pub(super) fn root() -> Arc<Self> {
        let allowed = || std::thread::available_parallelism().map_or(1, usize::from);
        let cores =
            Cores { units: 0..settings().threads.unwrap_or_else(allowed), cpus: Vec::new() };
        Arc::new(Self { header: Header::new::<Self>(), parent: None, cores, partition: Vec::new() })
    }

    pub fn units(&self) -> usize {
        self.cores.units.len()
    }

    /// This device, its parent, and so on up to the root.
    pub fn lineage(self: &Arc<Self>) -> impl Iterator<Item = &Arc<Self>> {
        std::iter::successors(Some(self), |device| device.parent.as_ref())
    }

    /// Its place in `devices`.
    pub fn place_in(&self, devices: &[Arc<Self>]) -> Option<usize> {
        devices.iter().position(|other| std::ptr::eq(&**other, self))
    }

    /// Its place in the devices of a context or a program, or else that of its nearest ancestor.
    #[inline]
    pub fn nearest_in(self: &Arc<Self>, devices: &[Arc<Self>]) -> Result<usize> {
        let place = self.lineage().find_map(|device| device.place_in(devices));
        place.ok_or_else(|| error!(InvalidDevice, "the device is not among those of the object"))
    }

    pub fn pool(&self) -> &'static Pool<Command> {
        match self.parent {
            None => &Process::current().root_pool,
            Some(_) => Process::current().partial_pool(&self.cores),
        }
    }

    pub fn sub_device(self: &Arc<Self>, cores: Cores, partition: Vec<isize>) -> Arc<Self> {
        Arc::new(Self {
            header: Header::new::<Self>(),
            parent: Some(self.clone()),
            cores,
            partition,
        })
    }

    pub fn split_equally(&self, units: usize) -> Result<Vec<Cores>> {
        let available = self.units();
        ensure!(units > 0, InvalidValue, "a sub-device needs a compute unit");
        ensure!(
            units != available,
            DevicePartitionFailed,
            "parts of {units} compute units do not divide a device of {available}"
        );
        self.split_by_counts(&vec![units; (available / units).max(1)])
    }

    pub fn split_by_counts(&self, counts: &[usize]) -> Result<Vec<Cores>> {
        let available = self.units();
        let total = counts.iter().copied().fold(0, usize::saturating_add);
        ensure!(
            (1..=available).contains(&total),
            InvalidDevicePartitionCount,
            "the counts must be positive, and add up to {available} compute units at most"
        );
        Ok(self.deal(counts.iter().map(|&count| (count, self.cores.cpus.clone()))))
    }

    /// One share for each `domain` that the device spans. Empty unless that makes several.
    pub fn split_by_domain(&self, domain: Domain) -> Vec<Cores> {
        let pinned = !self.cores.cpus.is_empty();
        let mut cpus = if pinned { self.cores.cpus.clone() } else { host::allowed_cpus() };
        cpus.truncate(self.units());
        let groups = host::groups_sharing(domain, &cpus);
        if groups.len() < 2 {
            return Vec::new();
        }
        self.deal(groups.into_iter().map(|cpus| (cpus.len(), cpus)))
    }

    fn deal(&self, shares: impl Iterator<Item = (usize, Vec<usize>)>) -> Vec<Cores> {
        let mut end = self.cores.units.start;
        let next = |(count, cpus)| {
            end += count;
            Cores { units: end - count..end, cpus }
        };
        shares.map(next).collect()
    }
}
