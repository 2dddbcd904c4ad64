//! Places workers and memory on a machine with several NUMA nodes.
//!
//! Each node's workers keep to its CPUs and take the same part of every launch. The same part of
//! every large buffer goes on that node, which suits kernels whose ids rise with their addresses.

use super::host;
use super::platform::Platform;
use crate::exec::{HUGE_PAGE, Mapping, Place};
use crate::lazy::Lazy;

pub struct Node {
    number: usize,
    cpus: Vec<usize>,
}

/// Empty unless the root device has a unit for each allowed CPU, and those span several nodes.
fn nodes() -> &'static [Node] {
    static NODES: Lazy<Vec<Node>> = Lazy::new(|| {
        let nodes = host::numa_nodes();
        let cpus: usize = nodes.iter().map(|(_, cpus)| cpus.len()).sum();
        if nodes.len() < 2 || cpus != Platform::get().device.units() {
            return Vec::new();
        }
        nodes.into_iter().map(|(number, cpus)| Node { number, cpus }).collect()
    });
    &NODES
}

/// Where the root device's workers run.
pub fn places(units: usize) -> Vec<Place> {
    match nodes() {
        [] => vec![Place::anywhere(units)],
        nodes => {
            nodes.iter().map(|it| Place { threads: it.cpus.len(), cpus: it.cpus.clone() }).collect()
        }
    }
}

/// Asks for each part of a new mapping to lie near the workers that will use it.
pub fn spread(mapping: &Mapping) {
    if !nodes().is_empty() && !host::has_memory_policy() {
        parts(nodes(), mapping.size()).for_each(|(node, bytes)| mapping.prefer_node(node, bytes));
    }
}

/// Each node's number and its bytes of `size`, in proportion to its CPUs and in whole huge pages.
fn parts(nodes: &[Node], size: usize) -> impl Iterator<Item = (usize, std::ops::Range<usize>)> {
    let total: usize = nodes.iter().map(|node| node.cpus.len()).sum();
    let boundary = move |cpus: usize| (size * cpus / total).next_multiple_of(HUGE_PAGE).min(size);
    let mut cpus = 0;
    nodes.iter().map(move |node| {
        let start = boundary(cpus);
        cpus += node.cpus.len();
        (node.number, start..boundary(cpus))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_is_shared_out_by_each_nodes_cpus() {
        let nodes = [(0, 6), (3, 2)].map(|(number, cpus)| Node { number, cpus: vec![0; cpus] });
        let size = 16 * HUGE_PAGE - 100;
        let expected = [(0, 0..12 * HUGE_PAGE), (3, 12 * HUGE_PAGE..size)];
        assert!(parts(&nodes, size).eq(expected));
    }
}
