//! Runs a launch in the IR's interpreter, on the same memory as compiled code would.

use super::frame::Frame;
use super::{Argument, LaunchError, NdRange, Source, geometry, services};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::group::frame::Field;
use crate::compiler::ir::interpret::{Environment, Lanes, Routine, Stop, WorkItem, exchange};
use crate::compiler::ir::{Function, Query, Service, SlotData, Space, Symbol};
use crate::compiler::program::ParamKind;
use crate::exec::{Mapping, Worker};
use crate::locks::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

/// Address space for one group's private and local memory.
const GROUP_BYTES: usize = 1 << 30;

pub struct Interpreted {
    pub(super) source: Arc<Source>,
    frame: Frame,
    groups: usize,
    routines: Mutex<FxHashMap<Symbol, Arc<Routine>>>,
}

/// A work-item, its local id, and where it has stopped.
type Member = (WorkItem, [u64; 3], Stop);

/// Exists only while `Interpreted::groups_in` runs, whose caller vouches for every address.
struct Group<'a> {
    launch: &'a Interpreted,
    id: [u64; 3],
    item: [u64; 3],
    free: Range<u64>,
    /// The local arrays that are arguments. They come first in the group's memory.
    local_arrays: Range<u64>,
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
        Ok(Self { source, frame, groups, routines: Mutex::default() })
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
                local_arrays: start..start + self.frame.local_bytes as u64,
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
        let Source { shared, kernel, .. } = &*self.launch.source;
        let arguments = self.arguments(&shared.library.source(&kernel.symbol));
        let kernel = self.function(&kernel.symbol);
        let size = [0, 1, 2].map(|d| self.query(Query::LocalSize, d));
        let (count, mut waiting) = (size.iter().product(), Vec::new());
        for first in (0..count).step_by(SUB_GROUP_SIZE.into()) {
            let member = |index: u64| {
                let item = WorkItem::new(kernel.clone(), arguments.clone());
                (item, coordinates(index, size), Stop::Barrier)
            };
            let mut members: Vec<Member> =
                (first..count).take(SUB_GROUP_SIZE.into()).map(member).collect();
            let free = self.free.start;
            if self.run_to_barrier(&mut members) {
                waiting.push(members);
            } else if self.locals.is_empty() {
                self.free.start = free;
            }
        }
        while !waiting.is_empty() {
            waiting.retain_mut(|members| self.run_to_barrier(members));
        }
    }

    /// Runs a sub-group. Gives whether any of it has yet to finish.
    fn run_to_barrier(&mut self, members: &mut [Member]) -> bool {
        let mut ready: Vec<usize> = (0..members.len()).collect();
        while !ready.is_empty() {
            for at in ready {
                let (item, id, stop) = &mut members[at];
                self.item = *id;
                *stop = item.run(self);
            }
            let stopped = members.iter_mut().enumerate();
            let stopped = stopped.filter(|(_, member)| member.2 == Stop::SubGroup);
            ready = exchange(stopped.map(|(at, member)| (at, &mut member.0)).collect());
        }
        members.iter().any(|member| member.2 == Stop::Barrier)
    }

    fn space_of(&self, address: u64) -> Space {
        let library = &self.launch.source.shared.library;
        let holds = |(name, &start)| address.wrapping_sub(start) < library.global(name).size;
        if self.local_arrays.contains(&address) || self.locals.iter().any(holds) {
            Space::Local
        } else if (self.local_arrays.end..self.free.end).contains(&address) {
            Space::Private
        } else {
            Space::Global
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
                ParamKind::Aggregate { .. } => SmallVec::from_elem(address, 1),
                ParamKind::Pointer(Space::Local) => {
                    SmallVec::from_elem(local_arrays + frame.get(offset), 1)
                }
                _ => SmallVec::from_elem(frame.get(offset), 1),
            }
        };
        params.map(read).collect()
    }
}

impl Environment for Group<'_> {
    fn has_fma(&self) -> bool {
        self.launch.source.shared.library.features.fma
    }

    fn function(&mut self, name: &Symbol) -> Arc<Routine> {
        let make = || Arc::new(Routine::new(self.launch.source.shared.library.source(name)));
        self.launch.routines.lock().entry(name.clone()).or_insert_with(make).clone()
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
        if service == Service::SpaceOf {
            return self.space_of(args[0]) as u64;
        }
        // SAFETY: see `Group`, which runs inside `services::offer`.
        unsafe { services::call(service, args) }
    }
}
