//! Vectorises a loop across its own iterations, for code that runs one work-item at a time. Kernels
//! written for CPUs give each of a few work-items a long run of memory.
//!
//! A vector loop goes before the loop, and stops while an iteration remains. So the loop as it was
//! finishes the work and gives every value that is used after it.

use super::alias::Objects;
use super::induction::{self, Recurrence};
use super::walk::Walks;
use super::{cost, ssa};
use crate::compiler::ir::{Args, Binary, Block, Cast, Cfg, Compare, Edge, Exit, Function};
use crate::compiler::ir::{Loop, Op, Place, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

const LARGEST_BODY: u32 = 600;
const LARGEST_STEP: i64 = 1 << 16;

/// What each iteration does to a parameter of the loop.
#[derive(Clone, Copy)]
enum Carried {
    Counter(i64),
    /// Integers only, since floats would round differently in another order.
    Total(Binary),
}

/// The loop goes on while `extension(counter + step) op limit`.
struct Bound {
    counter: usize,
    step: i64,
    extension: Option<Op>,
    op: Compare,
    limit: Value,
}

struct Candidate {
    before: Block,
    body: Block,
    carried: Vec<(Recurrence, Carried)>,
    bound: Bound,
}

/// The function's pure instructions must stand outside the loops that do not change them. Gives
/// nothing if no loop suits.
pub fn vectorise_loops(
    function: &Function,
    cfg: &Cfg,
    objects: &Objects,
    lanes: u8,
) -> Option<Function> {
    let homes = ssa::homes(function, cfg);
    let mut changed = None;
    for of in cfg.loops.keys() {
        if let Some(found) = (Examiner { function, cfg, objects, homes: &homes, of }).candidate() {
            let function = changed.get_or_insert_with(|| function.clone());
            let (scalars, vectors) = Default::default();
            Writer { function, block: found.before, homes: &homes, lanes, scalars, vectors }
                .vector_loop(&found);
        }
    }
    changed
}

struct Examiner<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    objects: &'a Objects,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    of: Loop,
}

impl Examiner<'_> {
    fn candidate(&self) -> Option<Candidate> {
        let Self { function, cfg, of, .. } = *self;
        let (&body, others) = cfg.blocks_of(of).split_first()?;
        let only_jumps = |&latch: &Block| {
            matches!(function[latch].exit, Exit::Jump(_))
                && function[latch].insts.is_empty()
                && function[latch].params.is_empty()
        };
        let data = &function[body];
        let is_simple = |&value: &Value| {
            let inst = &function[value];
            let is_plain_access = function.place(value).is_some_and(|it| !it.access.volatile);
            let mut values = inst.args.iter().chain([&value]);
            (inst.op.is_lanewise() || is_plain_access)
                && values.all(|&it| !function[it].ty.is_vector())
        };
        if data.cold
            || !others.iter().all(only_jumps)
            || cost::of_blocks(function, &[body]) > LARGEST_BODY
            || !data.insts.iter().all(is_simple)
        {
            return None;
        }
        let recurrences = induction::recurrences(function, cfg, of);
        let classify = |&recurrence: &Recurrence| {
            let step = recurrence.constant_step(function);
            let counter = step.filter(|it| (1..LARGEST_STEP).contains(it)).map(Carried::Counter);
            Some((recurrence, counter.or_else(|| self.total(body, recurrence, &recurrences))?))
        };
        let carried: Vec<_> = recurrences.iter().map(classify).collect::<Option<_>>()?;
        let bound = self.bound(&carried)?;
        (carried.len() == data.params.len() && self.accesses_suit(body, &carried))
            .then(|| Candidate { before: cfg.before(of), body, carried, bound })
    }

    fn is_fixed(&self, value: Value) -> bool {
        self.homes[value].is_none_or(|home| !self.cfg.contains(self.of, home))
    }

    fn bound(&self, carried: &[(Recurrence, Carried)]) -> Option<Bound> {
        let function = self.function;
        let [test] = induction::tests(function, self.cfg, self.of)[..] else { return None };
        let (op, a, b) = induction::staying_comparison(function, test)?;
        let (tested, limit) = if op == Compare::Ne && self.is_fixed(a) { (b, a) } else { (a, b) };
        let extension =
            Some(function[tested].op).filter(|op| matches!(op, Op::Cast(Cast::SExt | Cast::ZExt)));
        let next = if extension.is_some() { function[tested].args[0] } else { tested };
        let counter = carried.iter().position(|(it, _)| it.next == next)?;
        let Carried::Counter(step) = carried[counter].1 else { return None };
        (op != Compare::Eq && self.is_fixed(limit)).then_some(Bound {
            counter,
            step,
            extension,
            op,
            limit,
        })
    }

    /// The one operation that gathers terms into a parameter, if nothing else sees a partial total.
    fn total(&self, body: Block, recurrence: Recurrence, all: &[Recurrence]) -> Option<Carried> {
        use Binary::*;
        let function = self.function;
        let (mut partial, mut gathering) = (vec![recurrence.param], None);
        for &value in &function[body].insts {
            let inst = &function[value];
            let uses: Vec<bool> = inst.args.iter().map(|arg| partial.contains(arg)).collect();
            let op = match (inst.op, &uses[..]) {
                _ if !uses.contains(&true) => continue,
                (Op::Select, [false, true, true]) => gathering,
                (Op::Binary(Sub), [true, false]) => Some(Add),
                (Op::Binary(op @ (Add | And | Or | Xor | MinS | MinU | MaxS | MaxU)), [a, b])
                    if a != b =>
                {
                    Some(op)
                }
                _ => return None,
            };
            if gathering.is_some_and(|earlier| Some(earlier) != op) {
                return None;
            }
            gathering = op;
            partial.push(value);
        }
        let is_integer = function[recurrence.param].ty.scalar.is_integer();
        let is_apart =
            all.iter().all(|it| partial.contains(&it.next) == (it.param == recurrence.param));
        gathering.filter(|_| is_integer && is_apart).map(Carried::Total)
    }

    /// Each access stays in one place or moves by its own size, and no iteration touches what
    /// another one stores.
    fn accesses_suit(&self, body: Block, carried: &[(Recurrence, Carried)]) -> bool {
        let function = self.function;
        let walks = Walks::new(function, self.cfg, self.homes, self.of);
        let is_contiguous = |place: Place| {
            let (pointer, _) = function.split_offset(place.pointer);
            let pace = match carried.iter().find(|(it, _)| it.param == pointer) {
                Some(&(_, Carried::Counter(step))) => Some(step),
                _ => walks.of(pointer).and_then(|walk| walk.pace(function)),
            };
            pace == Some(place.bytes().into())
        };
        let are_independent = |a: Place, b: Place| {
            let [first, second] = [a, b].map(|it| function.split_offset(it.pointer));
            match first.0 == second.0 {
                true => first.1 == second.1 && a.bytes() == b.bytes(),
                false => !self.objects.may_overlap(function, a, b),
            }
        };
        let insts = &function[body].insts;
        let places = || insts.iter().filter_map(|&value| function.place(value));
        insts.iter().all(|&value| match function.place(value) {
            Some(store) if function[value].ty.is_void() => {
                is_contiguous(store) && places().all(|other| are_independent(store, other))
            }
            Some(load) => self.is_fixed(load.pointer) || is_contiguous(load),
            None => true,
        })
    }
}

struct Writer<'a> {
    function: &'a mut Function,
    block: Block,
    homes: &'a SecondaryMap<Value, Option<Block>>,
    lanes: u8,
    /// The loop's values in a vector's first iteration, where counters alone decide them.
    scalars: FxHashMap<Value, Value>,
    vectors: FxHashMap<Value, Value>,
}

impl Writer<'_> {
    fn add(&mut self, op: Op, ty: Type, args: &[Value], line: u32) -> Value {
        let value = self.function.add_value(op, ty, args, line);
        self.function[self.block].insts.push(value);
        value
    }

    fn like_first(&mut self, op: Op, args: &[Value]) -> Value {
        let ty = if let Op::Compare(_) = op { Type::BOOL } else { self.function[args[0]].ty };
        self.add(op, ty, args, 0)
    }

    fn number(&mut self, like: Value, number: i64) -> Value {
        let ty = self.function[like].ty;
        self.function.constant(ty, number as u64)
    }

    fn splat(&mut self, scalar: Value) -> Value {
        self.add(Op::Splat, self.function[scalar].ty.with_lanes(self.lanes), &[scalar], 0)
    }

    fn vector_loop(&mut self, found: &Candidate) {
        let start = |&(recurrence, kind): &(Recurrence, Carried)| match kind {
            Carried::Counter(_) => recurrence.initial,
            Carried::Total(Binary::Add | Binary::Xor) => {
                let zero = self.number(recurrence.initial, 0);
                self.splat(zero)
            }
            Carried::Total(_) => self.splat(recurrence.initial),
        };
        let initial: Args = found.carried.iter().map(start).collect();
        let head = self.function.add_block(&self.function.types_of(&initial));
        let [body, rest] = [(); 2].map(|()| self.function.add_block(&[]));
        let params = self.function[head].params.clone();
        self.function[found.before].exit = Exit::Jump(Edge::new(head, &initial));

        self.block = head;
        let has_room = self.has_room(&found.bound, params[found.bound.counter]);
        self.function[head].exit =
            Exit::Branch(has_room, [body, rest].map(|to| Edge::new(to, &[])));

        self.block = body;
        let next = self.iterations(found, &params);
        self.function[body].exit = Exit::Jump(Edge::new(head, &next));

        self.block = rest;
        let resume = |(&(recurrence, kind), &param): (&(Recurrence, Carried), &Value)| {
            let Carried::Total(op) = kind else { return param };
            (0..self.lanes).fold(recurrence.initial, |total, lane| {
                let part = self.add(Op::Extract(lane), self.function[total].ty, &[param], 0);
                self.like_first(Op::Binary(op), &[total, part])
            })
        };
        let resumed: Args = found.carried.iter().zip(&params).map(resume).collect();
        self.function[rest].exit = Exit::Jump(Edge::new(found.body, &resumed));
    }

    /// Whether the loop would still go on after a vector of iterations.
    fn has_room(&mut self, bound: &Bound, counter: Value) -> Value {
        let span = self.number(counter, bound.step * i64::from(self.lanes));
        let ends = [counter, self.like_first(Op::Binary(Binary::Add), &[counter, span])];
        let [now, then] =
            ends.map(|end| bound.extension.map_or(end, |op| self.add(op, Type::I64, &[end], 0)));
        let [room, moved] =
            [bound.limit, then].map(|to| self.like_first(Op::Binary(Binary::Sub), &[to, now]));
        let span = self.number(now, bound.step * i64::from(self.lanes));
        let tests = [(Compare::LtU, [span, room]), (Compare::Eq, [moved, span])];
        let is_within = self.like_first(Op::Compare(bound.op), &[now, bound.limit]);
        tests.iter().fold(is_within, |all, (op, sides)| {
            let holds = self.like_first(Op::Compare(*op), sides);
            self.like_first(Op::Binary(Binary::And), &[all, holds])
        })
    }

    /// Gives the next values of `params`.
    fn iterations(&mut self, found: &Candidate, params: &[Value]) -> Args {
        for (&(recurrence, kind), &param) in found.carried.iter().zip(params) {
            let mut vector = param;
            if let Carried::Counter(step) = kind {
                self.function[param].facts = self.function[recurrence.param].facts;
                self.scalars.insert(recurrence.param, param);
                let steps: Args = (0..self.lanes)
                    .map(|lane| self.number(param, step * i64::from(lane)))
                    .collect();
                let first = self.splat(param);
                let steps = self.add(Op::Build, self.function[first].ty, &steps, 0);
                vector = self.like_first(Op::Binary(Binary::Add), &[first, steps]);
            }
            self.vectors.insert(recurrence.param, vector);
        }
        for value in self.function[found.body].insts.clone() {
            self.instruction(value, found.body);
        }
        let next = |(&(recurrence, kind), &param): (&(Recurrence, Carried), &Value)| {
            let Carried::Counter(step) = kind else { return self.vectors[&recurrence.next] };
            let span = self.number(param, step * i64::from(self.lanes));
            self.like_first(self.function[recurrence.next].op, &[param, span])
        };
        found.carried.iter().zip(params).map(next).collect()
    }

    /// Writes both forms of a pure instruction. The one that nothing uses is dropped later.
    fn instruction(&mut self, value: Value, body: Block) {
        let inst = self.function[value].clone();
        let is_fixed = |arg: Value| self.homes[arg] != Some(body);
        let scalar = |arg: Value| self.scalars.get(&arg).copied().or(is_fixed(arg).then_some(arg));
        let scalars: Option<Args> = inst.args.iter().map(|&arg| scalar(arg)).collect();
        let address = scalar(inst.args[0]);
        if let Some(args) = scalars.filter(|_| inst.op.is_pure()) {
            let first = self.add(inst.op, inst.ty, &args, inst.line);
            self.scalars.insert(value, first);
        }
        let vector = match inst.op {
            Op::Load(_) if is_fixed(inst.args[0]) => {
                let loaded = self.add(inst.op, inst.ty, &inst.args, inst.line);
                self.splat(loaded)
            }
            op => {
                let widen =
                    |arg| self.vectors.get(arg).copied().unwrap_or_else(|| self.splat(*arg));
                let mut args: Args = inst.args.iter().map(widen).collect();
                if !op.is_pure() {
                    args[0] = address.expect("counters alone decide a contiguous address");
                }
                let ty = if inst.ty.is_void() { inst.ty } else { inst.ty.with_lanes(self.lanes) };
                self.add(op, ty, &args, inst.line)
            }
        };
        self.vectors.insert(value, vector);
    }
}
