//! Runs a launch in the IR's interpreter, on the same memory as compiled code would.

use super::frame::Frame;
use super::{Argument, LaunchError, NdRange, Source, geometry, services};
use crate::compiler::group::frame::Field;
use crate::compiler::ir::interpret::{Environment, Lanes, Stop, WorkItem};
use crate::compiler::ir::{Function, Query, Service, SlotData, Space, Symbol};
use crate::compiler::program::ParamKind;
use crate::exec::{Mapping, Worker};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// Address space for one group's private and local memory.
const GROUP_BYTES: usize = 1 << 30;

pub struct Interpreted {
    source: Arc<Source>,
    frame: Frame,
    groups: usize,
}

/// Exists only while `Interpreted::groups_in` runs, whose caller vouches for every address.
struct Group<'a> {
    launch: &'a Interpreted,
    id: [u64; 3],
    item: [u64; 3],
    free: Range<u64>,
    locals: FxHashMap<Symbol, u64>,
}

impl Interpreted {
    pub fn new(
        source: Arc<Source>,
        arguments: &[Argument],
        range: &NdRange,
    ) -> Result<Self, LaunchError> {
        let local = range.local.unwrap_or_else(|| geometry::suggested_local_size(range));
        let needed = source
            .summary()
            .calls
            .private_bytes
            .saturating_mul(local.iter().product::<usize>() as u64);
        if needed > GROUP_BYTES as u64 / 2 {
            return Err(LaunchError(format!(
                "a work-group needs {needed} bytes of private memory"
            )));
        }
        let mut frame = Frame::new(&source.frame, arguments);
        let groups = frame.set_range(range, [0, 1, 2], local);
        Ok(Self { source, frame, groups })
    }

    pub fn groups(&self) -> usize {
        self.groups
    }

    fn field(&self, field: Field, dimension: usize) -> u64 {
        self.frame.get(field.offset(dimension))
    }

    /// # Safety
    /// As for `Launch::run`.
    pub unsafe fn groups_in(
        &self,
        groups: Range<usize>,
        worker: &mut Worker,
    ) -> Result<(), LaunchError> {
        let memory = Mapping::on_small_pages(GROUP_BYTES)
            .ok_or_else(|| LaunchError("there is no memory for a work-group".into()))?;
        let start = memory.start().as_ptr().expose_provenance() as u64;
        for index in groups {
            let id = coordinates(index as u64, [0, 1, 2].map(|d| self.field(Field::GroupCount, d)));
            let mut group = Group {
                launch: self,
                id,
                item: [0; 3],
                free: start..start + GROUP_BYTES as u64,
                locals: FxHashMap::default(),
            };
            services::offer(worker, || group.run());
        }
        Ok(())
    }
}

fn coordinates(index: u64, [width, height, _]: [u64; 3]) -> [u64; 3] {
    [index % width, index / width % height, index / width / height]
}

impl Group<'_> {
    fn run(&mut self) {
        let kernel = self.function(&self.launch.source.kernel.symbol);
        let arguments = self.arguments(&kernel);
        let size = [0, 1, 2].map(|d| self.query(Query::LocalSize, d));
        let mut waiting = Vec::new();
        for index in 0..size.iter().product() {
            let mut item = WorkItem::new(kernel.clone(), arguments.clone());
            let (place, free) = (coordinates(index, size), self.free.start);
            self.item = place;
            match item.run(self) {
                Stop::Barrier => waiting.push((place, item)),
                Stop::Finished if self.locals.is_empty() => self.free.start = free,
                Stop::Finished => {}
            }
        }
        while !waiting.is_empty() {
            waiting.retain_mut(|(place, item)| {
                self.item = *place;
                item.run(self) == Stop::Barrier
            });
        }
    }

    fn arguments(&mut self, kernel: &Function) -> Vec<Lanes> {
        let Interpreted { source, frame, .. } = self.launch;
        let local_arrays = self.allocate(SlotData { size: frame.local_bytes as u64, align: 128 });
        let params = source.kernel.params.iter().zip(&source.frame.offsets).zip(kernel.params());
        let read = |((param, &offset), &value): ((&crate::compiler::program::Param, &usize), _)| {
            let (address, ty) = ((frame.address() + offset) as u64, kernel.values[value].ty);
            match param.kind {
                ParamKind::Number { stored, .. } => {
                    let bytes = stored.lane_bytes(ty);
                    (0..ty.lanes.into())
                        .map(|lane: u64| {
                            stored.extend(self.load(address + lane * u64::from(bytes), bytes))
                        })
                        .collect()
                }
                ParamKind::Aggregate { .. } => Lanes::from_elem(address, 1),
                ParamKind::Pointer(Space::Local) => {
                    Lanes::from_elem(local_arrays + frame.get(offset), 1)
                }
                _ => Lanes::from_elem(frame.get(offset), 1),
            }
        };
        params.map(read).collect()
    }
}

impl Environment for Group<'_> {
    fn has_fma(&self) -> bool {
        self.launch.source.shared.library.features.fma
    }

    fn function(&mut self, name: &Symbol) -> Arc<Function> {
        self.launch.source.shared.library.source(name)
    }

    fn address(&mut self, name: &Symbol) -> u64 {
        let shared = &self.launch.source.shared;
        let global = shared.library.global(name);
        if global.space != Space::Local {
            return shared.variables.address(&shared.library, name);
        }
        let address =
            self.locals.get(name).copied().unwrap_or_else(|| {
                self.allocate(SlotData { size: global.size, align: global.align })
            });
        *self.locals.entry(name.clone()).or_insert(address)
    }

    fn allocate(&mut self, slot: SlotData) -> u64 {
        let start = self.free.start.next_multiple_of(slot.align.into());
        self.free.start = start + slot.size;
        assert!(self.free.start <= self.free.end, "the group's memory is used up");
        start
    }

    fn load(&mut self, address: u64, bytes: u32) -> u64 {
        let mut word = [0; 8];
        // SAFETY: see `Group`.
        unsafe {
            copy_nonoverlapping(
                with_exposed_provenance(address as usize),
                word.as_mut_ptr(),
                bytes as usize,
            )
        };
        u64::from_le_bytes(word)
    }

    fn store(&mut self, address: u64, bytes: u32, bits: u64) {
        // SAFETY: see `Group`.
        unsafe {
            copy_nonoverlapping(
                bits.to_le_bytes().as_ptr(),
                with_exposed_provenance_mut(address as usize),
                bytes as usize,
            )
        };
    }

    fn update(&mut self, address: u64, bytes: u32, change: &dyn Fn(u64) -> u64) -> u64 {
        let place = with_exposed_provenance_mut::<u64>(address as usize);
        // SAFETY: see `Group`; OpenCL requires atomics to be aligned.
        unsafe {
            match bytes {
                4 => AtomicU32::from_ptr(place.cast())
                    .update(SeqCst, SeqCst, |old| change(old.into()) as u32)
                    .into(),
                _ => AtomicU64::from_ptr(place).update(SeqCst, SeqCst, change),
            }
        }
    }

    fn query(&self, query: Query, d: usize) -> u64 {
        let field = |field| self.launch.field(field, d);
        let before = self.id[d] * field(Field::GroupSize);
        match query {
            Query::GlobalId => field(Field::GlobalOffset) + before + self.item[d],
            Query::LocalId => self.item[d],
            Query::GroupId => self.id[d],
            Query::LocalSize => field(Field::GroupSize).min(field(Field::GlobalSize) - before),
            _ => field(Field::answering(query).expect("the frame has the rest")),
        }
    }

    fn service(&mut self, service: Service, args: &[u64]) -> u64 {
        // SAFETY: see `Group`, which runs inside `services::offer`.
        unsafe { services::call(service, args) }
    }
}
