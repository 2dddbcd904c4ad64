//! Puts a test of bounds before each access of a flattened kernel, and tells the driver of its
//! barriers and of its accesses to local memory.

use super::{Action, Checks, Event, GAP, LOCAL_ID_BITS, ask, call_driver, pointer_count};
use crate::compiler::ir::{Args, Binary, Builder, Cfg, Collective, Compare, Function, Op, Place};
use crate::compiler::ir::{Query, Scalar, Service, Slot, Space, Symbol, Type, Value};
use crate::compiler::opt;
use crate::compiler::opt::alias::Objects;
use crate::compiler::opt::copy::{Replace, copy_into};
use crate::compiler::opt::library::Library;
use crate::compiler::pipe::{End, Request};
use crate::compiler::program::{Kernel, ParamKind, source_name};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A copy's count and stride are taken to be at most these, so that its extent cannot overflow.
/// Either is already out of every bound.
const MOST_COPIED: i64 = 1 << 20;
const LONGEST_STRIDE: i64 = 1 << 35;
const HASH_FACTOR: i64 = 0x9e37_79b1;

/// How the flattened kernel gets an object's address, as `Objects` tells it.
type Source = (Op, Option<Value>);

#[derive(Clone)]
enum Start {
    Param(Value),
    Slot(Slot),
    Variable(Symbol),
}

#[derive(Clone)]
struct Object {
    start: Start,
    space: Space,
    /// The bytes before `start`.
    before: Value,
    size: Value,
}

/// Some bytes that an instruction is about to touch.
#[derive(Clone, Copy)]
struct Span {
    action: Action,
    /// The pointer in the flattened kernel.
    original: Value,
    address: Value,
    space: Space,
    bytes: Value,
}

struct Guard<'a> {
    from: &'a Function,
    origins: Objects,
    checks: &'a mut Checks,
    /// In the order of `checks.objects`.
    objects: Vec<Object>,
    places: FxHashMap<Source, usize>,
    /// A bit for each lane of a value that something uses.
    used_lanes: SecondaryMap<Value, u16>,
    work_item: Value,
    /// The group has barriers or local memory to watch.
    is_watched: bool,
}

pub fn guard(
    library: &Library,
    kernel: &Kernel,
    flat: &Function,
    shares: bool,
    checks: &mut Checks,
) -> Function {
    let mut types = flat.types_of(flat.params());
    types.extend(vec![Type::I64; 2 * pointer_count(kernel)]);
    let mut b = Builder::new(format!("{}.checked", kernel.symbol).into(), &types, Type::VOID);
    let (cfg, params) = (Cfg::new(flat), b.params());
    let has_barriers = flat.has(|op| op == Op::Barrier);
    let global_id = ask(&mut b, "get_global_linear_id");
    let work_item = b.binary_with(Binary::Shl, global_id, LOCAL_ID_BITS.into());
    let all_params = Vec::from_iter(0..kernel.params.len());
    let mut guard = Guard {
        from: flat,
        origins: Objects::new(flat, &cfg, &all_params, false),
        checks,
        objects: Vec::new(),
        places: FxHashMap::default(),
        used_lanes: used_lanes(flat, &cfg),
        work_item,
        is_watched: shares || has_barriers,
    };
    guard.add_params(&mut b, kernel);
    guard.add_variables(&mut b, library);
    if guard.is_watched {
        guard.start_group(&mut b);
    }
    let mut rewrite = Replace(|b: &mut Builder, value, args: &[Value]| guard.inst(b, value, args));
    copy_into(&mut b, flat, &cfg, &params[..kernel.params.len()], &mut rewrite);
    if has_barriers {
        guard.tell(&mut b, Event::Return, &[]);
    }
    b.ret(None);
    let mut function = b.finish();
    opt::clean(&mut function);
    function
}

fn used_lanes(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, u16> {
    let mut used = SecondaryMap::new();
    for &block in &cfg.order {
        for inst in function[block].insts.iter().map(|&value| &function[value]) {
            let lanes = if let Op::Extract(lane) = inst.op { 1 << lane } else { u16::MAX };
            inst.args.iter().for_each(|&arg| used[arg] |= lanes);
        }
        function[block].exit.uses().for_each(|value| used[value] = u16::MAX);
    }
    used
}

impl Guard<'_> {
    fn add(&mut self, source: Source, name: String, object: Object) {
        self.places.insert(source, self.objects.len());
        self.objects.push(object);
        self.checks.objects.push(name);
    }

    fn add_params(&mut self, b: &mut Builder, kernel: &Kernel) {
        let params = b.params();
        let mut extents = params[kernel.params.len()..].as_chunks().0.iter();
        for (index, param) in kernel.params.iter().enumerate() {
            let [before, size] = match param.kind {
                ParamKind::Pointer(_) => *extents.next().expect("each pointer has them"),
                ParamKind::Aggregate { size, .. } => {
                    [0, size].map(|it| b.int(Type::I64, it.into()))
                }
                _ => continue,
            };
            let name = match &param.name[..] {
                "" => format!("argument {index}"),
                name => format!("argument {index} ('{name}')"),
            };
            let (start, space) = (Start::Param(params[index]), param.kind.space());
            let source = (Op::Param, Some(self.from.params()[index]));
            self.add(source, name, Object { start, space, before, size });
        }
    }

    /// The variables of built-ins are left out, and so go unchecked.
    fn add_variables(&mut self, b: &mut Builder, library: &Library) {
        let from = self.from;
        for op in from.insts().map(|value| from[value].op) {
            let (start, space, size, name) = match op {
                _ if self.places.contains_key(&(op, None)) => continue,
                Op::SlotAddress(slot) => {
                    let data = from.slots[slot];
                    let start = Start::Slot(b.add_slot(data.size + GAP, data.align));
                    (start, Space::Private, data.size, "a private variable".into())
                }
                Op::Address(name) => {
                    let symbol = &from.symbols[name];
                    let Some(global) = library.program().module.globals.get(symbol) else {
                        continue;
                    };
                    let name = match source_name(symbol) {
                        "" => "a constant".into(),
                        name => format!("the variable '{name}'"),
                    };
                    (Start::Variable(symbol.clone()), global.space, global.size, name)
                }
                _ => continue,
            };
            let [before, size] = [0, size].map(|bytes| b.constant(Type::I64, bytes));
            self.add((op, None), name, Object { start, space, before, size });
        }
    }

    fn start_group(&mut self, b: &mut Builder) {
        let local_id = ask(b, "get_local_linear_id");
        self.work_item = b.binary(Binary::Or, self.work_item, local_id);
        let sizes = [0, 1, 2].map(|d| b.emit(Op::Query(Query::LocalSize, d), Type::I64, &[]));
        let count = sizes[1..].iter().fold(sizes[0], |all, &size| b.binary(Binary::Mul, all, size));
        let is_first = b.compare_with(Compare::Eq, local_id, 0);
        let tell = |b: &mut Builder| {
            self.tell(b, Event::GroupStart, &[count]);
            Args::new()
        };
        b.if_else(is_first, tell, |_| Args::new());
    }

    fn tell(&mut self, b: &mut Builder, event: Event, operands: &[Value]) -> Value {
        let site = self.checks.add_site(b, event);
        call_driver(b, site, self.work_item, operands)
    }

    /// Adds what goes before an instruction. Gives a value only if that replaces it.
    fn inst(&mut self, b: &mut Builder, value: Value, args: &[Value]) -> Option<Value> {
        let inst = &self.from[value];
        let span = |index: usize, action, space, bytes| Span {
            action,
            original: inst.args[index],
            address: args[index],
            space,
            bytes,
        };
        match inst.op {
            Op::SlotAddress(_) => return Some(self.start(b, self.places[&(inst.op, None)])),
            Op::Service(Service::Check) => {
                return Some(call_driver(b, args[0], self.work_item, &[]));
            }
            Op::Barrier => _ = self.tell(b, Event::Barrier, &[]),
            Op::SubGroup(Collective::Barrier) if self.is_watched => {
                // Only afterwards have the others made their earlier accesses.
                let barrier = b.emit(inst.op, inst.ty, args);
                self.tell(b, Event::SubGroupBarrier, &[]);
                return Some(barrier);
            }
            Op::Load(_) | Op::Store(_) => self.load_or_store(b, value, args),
            Op::Atomic(_, space) => {
                let bytes = b.int(Type::I64, inst.ty.bytes().into());
                self.access(b, span(0, Action::Atomic, space, bytes), inst.ty.bytes().into());
            }
            Op::Service(Service::StartCopy) => {
                let granule = b.function.bits(args[3]).unwrap_or(1);
                for (index, action) in [(1, Action::CopyFrom), (0, Action::CopyTo)] {
                    let bytes = copied_extent(b, args[2], args[3], args[4 + index]);
                    self.access(b, span(index, action, Space::Generic, bytes), granule);
                }
            }
            Op::Service(Service::Pipe) => {
                let (request, end) = Request::decode(b.function.bits(args[0])? as usize);
                if matches!(request, Request::Move | Request::MoveReserved) {
                    let action = if end == End::Read { Action::Write } else { Action::Read };
                    self.access(b, span(4, action, Space::Generic, args[5]), 1);
                }
            }
            _ => {}
        }
        None
    }

    fn load_or_store(&mut self, b: &mut Builder, value: Value, args: &[Value]) {
        let place = self.from.place(value).expect("it is a load or a store");
        let Place { pointer: original, access, ty, .. } = place;
        let (action, lanes) = match (args.get(1), access.volatile) {
            (Some(_), _) => (Action::Write, u16::MAX),
            (None, true) => (Action::Poll, u16::MAX),
            (None, false) => (Action::Read, self.used_lanes[value]),
        };
        let bytes = b.int(Type::I64, place.bytes().into());
        let span = Span { action, original, address: args[0], space: access.space, bytes };
        let Some([object, offset]) = self.bound(b, span) else { return };
        let lane_bytes = i64::from(access.stored.lane_bytes(ty));
        self.divide(if access.packed { 1 } else { lane_bytes as u64 });
        let mut hash = b.int(Type::I32, 0);
        for word in args.get(1).map(|&stored| b.to_words(stored, access.stored)).unwrap_or_default()
        {
            let mixed = b.binary_with(Binary::Mul, hash, HASH_FACTOR);
            hash = b.binary(Binary::Add, mixed, word);
        }
        let hash = b.resize(hash, Scalar::I64, false);
        // A whole vector is loaded for the sake of a few lanes, and only those are read in truth.
        for run in runs(lanes, ty.lanes) {
            let offset = b.binary_with(Binary::Add, offset, run.start * lane_bytes);
            let bytes = b.int(Type::I64, (run.end - run.start) * lane_bytes);
            self.tell(b, Event::Local(action), &[object, offset, bytes, hash]);
        }
    }

    /// An access whose size is a multiple of `granule`, and whose value is not known.
    fn access(&mut self, b: &mut Builder, span: Span, granule: u64) {
        if let Some([object, offset]) = self.bound(b, span) {
            self.divide(granule);
            self.tell(b, Event::Local(span.action), &[object, offset, span.bytes, self.work_item]);
        }
    }

    fn divide(&mut self, granule: u64) {
        self.checks.granule = 1 << (self.checks.granule | granule).trailing_zeros();
    }

    fn start(&self, b: &mut Builder, object: usize) -> Value {
        match &self.objects[object].start {
            Start::Param(param) => *param,
            Start::Slot(slot) => b.slot_address(*slot),
            Start::Variable(symbol) => b.address(symbol),
        }
    }

    /// How far into an object the span starts, and whether it lies inside.
    fn locate(&self, b: &mut Builder, object: usize, span: Span) -> (Value, Value) {
        let (start, Object { before, size, .. }) = (self.start(b, object), &self.objects[object]);
        let (mut offset, mut pointer) = (*before, span.address);
        // Summed from its parts, the offset can fold, and leaves a private variable free to move.
        while let Some([base, step]) = b.function.operands(pointer, Op::PtrAdd) {
            (offset, pointer) = (b.binary(Binary::Add, offset, step), base);
        }
        let op = b.function[start].op;
        if op == Op::Param || op != b.function[pointer].op {
            let rest = b.binary(Binary::Sub, pointer, start);
            offset = b.binary(Binary::Add, offset, rest);
        }
        let last = b.binary(Binary::Sub, *size, span.bytes);
        let end = b.binary_with(Binary::Add, last, 1);
        let end = b.binary_with(Binary::MaxS, end, 0);
        let (fits, is_empty) =
            (b.compare(Compare::LtU, offset, end), b.compare_with(Compare::Eq, span.bytes, 0));
        (offset, b.binary(Binary::Or, fits, is_empty))
    }

    /// Ends the work-item unless the span lies in its object. If that may be in local memory, gives
    /// the object and the offset.
    fn bound(&mut self, b: &mut Builder, span: Span) -> Option<[Value; 2]> {
        let Some(op) = self.origins.source(span.original) else { return self.search(b, span) };
        let Some(&index) = self.places.get(&(op, self.origins.param(span.original))) else {
            // A pointer that was passed as an integer, or a variable of a built-in.
            return if op == Op::Param { self.search(b, span) } else { None };
        };
        let (offset, is_inside) = self.locate(b, index, span);
        let (object, Object { space, size, .. }) =
            (b.int(Type::I64, index as i64), self.objects[index].clone());
        end_unless(b, is_inside, |b| {
            self.tell(b, Event::OutOfBounds(span.action), &[object, offset, span.bytes, size]);
        });
        (space == Space::Local).then_some([object, offset])
    }

    /// Like `bound`, for a pointer that may be into any object.
    fn search(&mut self, b: &mut Builder, span: Span) -> Option<[Value; 2]> {
        let (mut is_found, mut local) = (b.boolean(false), None);
        for (index, &Object { space, .. }) in self.objects.iter().enumerate() {
            let may_hold = span.space == space || span.space == Space::Generic;
            if !may_hold || matches!(space, Space::Global | Space::Constant) {
                continue;
            }
            let (offset, is_inside) = self.locate(b, index, span);
            is_found = b.binary(Binary::Or, is_found, is_inside);
            if space == Space::Local {
                let (own, others) =
                    ([b.int(Type::I64, index as i64), offset], [b.int(Type::I64, -1); 2]);
                let others = local.unwrap_or(others);
                local = Some([0, 1].map(|at| b.select(is_inside, own[at], others[at])));
            }
        }
        let ask_driver = |b: &mut Builder| {
            let answer = self.tell(b, Event::Stray(span.action), &[span.address, span.bytes]);
            Args::from([b.compare_with(Compare::Ne, answer, 0)])
        };
        let is_allowed = b.if_else(is_found, |b| [b.boolean(true)].into(), ask_driver);
        end_unless(b, is_allowed[0], |_| {});
        local
    }
}

fn end_unless(b: &mut Builder, holds: Value, report: impl FnOnce(&mut Builder)) {
    let [onward, end] = [(); 2].map(|()| b.label());
    b.goto_if(holds, (onward, &[]), (end, &[]));
    if b.enter(end).is_some() {
        b.mark_cold();
        report(b);
        b.ret(None);
    }
    if b.enter(onward).is_none() {
        let nowhere = b.add_block(&[]);
        b.switch_to(nowhere);
    }
}

/// The bytes from the first element of one side of a copy to the end of its last.
fn copied_extent(b: &mut Builder, count: Value, size: Value, stride: Value) -> Value {
    let count = b.binary_with(Binary::MinU, count, MOST_COPIED);
    let stride = b.binary_with(Binary::MinU, stride, LONGEST_STRIDE);
    let steps = b.binary_with(Binary::Sub, count, 1);
    let last = b.binary(Binary::Mul, steps, stride);
    let elements = b.binary_with(Binary::Add, last, 1);
    let is_empty = b.compare_with(Compare::Eq, count, 0);
    let elements = b.select(is_empty, count, elements);
    b.binary(Binary::Mul, elements, size)
}

/// The runs of set bits among the lowest `count`.
fn runs(bits: u16, count: u8) -> Vec<Range<i64>> {
    let lanes = Vec::from_iter((0..i64::from(count)).filter(|lane| bits >> lane & 1 != 0));
    lanes.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[run.len() - 1] + 1).collect()
}
