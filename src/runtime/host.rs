//! Facts about the machine. Each is read when it is first asked for, to keep start-up short.

use crate::lazy::Lazy;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Something that several CPUs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Numa,
    Cache(u8),
}

/// The clock of profiling and of both timers, in nanoseconds.
#[inline]
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn cpu_model() -> Option<String> {
    cpu_info("model name")
}

pub fn clock_megahertz() -> u32 {
    static MEGAHERTZ: Lazy<Option<u64>> = Lazy::new(|| {
        let kilohertz = number(cpu_folder(0).join("cpufreq/cpuinfo_max_freq"));
        let current = || cpu_info("cpu MHz")?.split('.').next()?.parse().ok();
        kilohertz.map(|rate| rate / 1000).or_else(current)
    });
    MEGAHERTZ.unwrap_or(0) as u32
}

/// The size of the outermost cache.
pub fn cache_bytes() -> u64 {
    static BYTES: Lazy<u64> = Lazy::new(|| {
        let size = |cache: PathBuf| text(cache.join("size"))?.strip_suffix('K')?.parse().ok();
        entries(cpu_folder(0).join("cache")).filter_map(size).max().unwrap_or(1024u64) << 10
    });
    *BYTES
}

/// The machine's memory, or the limit of the process's control group if that is less.
pub fn memory_bytes() -> u64 {
    static BYTES: Lazy<u64> = Lazy::new(|| {
        // SAFETY: `sysconf` only returns numbers.
        let physical =
            unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) };
        let groups = text("/proc/self/cgroup").unwrap_or_default();
        groups.lines().filter_map(group_memory_limit).fold(physical as u64, u64::min)
    });
    *BYTES
}

/// The least limit on the way up from the group that a line of `/proc/self/cgroup` names.
fn group_memory_limit(line: &str) -> Option<u64> {
    let (root, file, group) = match line.split_once(':')?.1.split_once(":/")? {
        ("", group) => ("/sys/fs/cgroup", "memory.max", group),
        ("memory", group) => ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group),
        _ => return None,
    };
    let limit = |group| number(Path::new(root).join(group).join(file));
    Path::new(group).ancestors().filter_map(limit).min()
}

/// The CPUs on which the calling thread may run.
pub fn allowed_cpus() -> Vec<usize> {
    // SAFETY: the set is plain data, and every index is within it.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set);
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

/// `cpus`, in groups that share a `domain`. Empty if the machine has no such thing.
pub fn groups_sharing(domain: Domain, cpus: &[usize]) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for &cpu in cpus {
        let Some(name) = domain_name(domain, cpu) else { return Vec::new() };
        groups.entry(name).or_default().push(cpu);
    }
    groups.into_values().collect()
}

/// The number of each NUMA node that has allowed CPUs, with those. Empty if there is only one.
pub fn numa_nodes() -> Vec<(usize, Vec<usize>)> {
    if text("/sys/devices/system/node/online").is_none_or(|nodes| nodes == "0") {
        return Vec::new();
    }
    let number = |cpu| domain_name(Domain::Numa, cpu)?.strip_prefix("node")?.parse().ok();
    let groups = groups_sharing(Domain::Numa, &allowed_cpus());
    groups.into_iter().filter_map(|cpus| Some((number(cpus[0])?, cpus))).collect()
}

/// Whether the user has said where memory goes, as with `numactl`, or the system will not tell.
pub fn has_memory_policy() -> bool {
    let mut mode: libc::c_int = -1;
    // SAFETY: writes one integer.
    unsafe {
        libc::syscall(libc::SYS_get_mempolicy, &raw mut mode, 0usize, 0usize, 0usize, 0usize)
    };
    mode != libc::MPOL_DEFAULT
}

fn domain_name(domain: Domain, cpu: usize) -> Option<String> {
    match domain {
        Domain::Numa => entries(cpu_folder(cpu))
            .filter_map(|entry| Some(entry.file_name()?.to_str()?.to_owned()))
            .find(|name| name.starts_with("node")),
        Domain::Cache(level) => entries(cpu_folder(cpu).join("cache"))
            .find(|cache| number(cache.join("level")) == Some(level.into()))
            .and_then(|cache| text(cache.join("shared_cpu_list"))),
    }
}

/// A field of the first CPU in `/proc/cpuinfo`.
fn cpu_info(field: &str) -> Option<String> {
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim() == field).then(|| value.trim().to_owned())
    })
}

fn cpu_folder(cpu: usize) -> PathBuf {
    format!("/sys/devices/system/cpu/cpu{cpu}").into()
}

fn entries(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn text(path: impl AsRef<Path>) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.trim().to_owned())
}

fn number(path: PathBuf) -> Option<u64> {
    text(path)?.parse().ok()
}
