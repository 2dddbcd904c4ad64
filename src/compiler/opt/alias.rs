//! Which object a pointer points into, and which accesses may touch the same bytes.

use crate::compiler::ir::{Cfg, Collective, Function, Op, Place, Space, Type, Value};
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unseen,
    /// A slot, a variable or a parameter of the function.
    Object(Op, Option<Value>),
    Unknown,
}

pub struct Objects {
    origins: SecondaryMap<Value, Origin>,
    /// No two of the function's pointer parameters reach the same bytes.
    params_are_disjoint: bool,
}

/// What an instruction may write.
#[derive(Clone, Copy)]
pub enum Write {
    At(Place),
    /// Whatever other work-items can reach.
    Shared,
    Anything,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

impl Objects {
    /// `pointers` are the parameters that point into objects.
    pub fn new(function: &Function, cfg: &Cfg, pointers: &[usize], are_disjoint: bool) -> Self {
        let mut origins = SecondaryMap::<Value, Origin>::with_capacity(function.values.len());
        for (index, &param) in function.params().iter().enumerate() {
            let is_pointer = pointers.contains(&index);
            origins[param] =
                if is_pointer { Origin::Object(Op::Param, Some(param)) } else { Origin::Unknown };
        }
        let of = |origins: &SecondaryMap<Value, Origin>, value: Value| match function[value].op {
            Op::Const(_) => Origin::Unknown,
            _ => origins[value],
        };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &value in &function[block].insts {
                    let inst = &function[value];
                    origins[value] = match inst.op {
                        Op::SlotAddress(_) | Op::Address(_) => Origin::Object(inst.op, None),
                        Op::PtrAdd => of(&origins, inst.args[0]),
                        Op::Select => of(&origins, inst.args[1]).join(of(&origins, inst.args[2])),
                        _ => Origin::Unknown,
                    };
                }
                for edge in function[block].exit.edges() {
                    for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                        let joined = origins[param].join(of(&origins, arg));
                        let is_back = cfg.position(edge.to) <= cfg.position(block);
                        changed |=
                            std::mem::replace(&mut origins[param], joined) != joined && is_back;
                    }
                }
            }
        }
        Self { origins, params_are_disjoint: are_disjoint }
    }

    /// The operation that gives the address of the one object that `pointer` points into.
    pub fn source(&self, pointer: Value) -> Option<Op> {
        match self.origins[pointer] {
            Origin::Object(op, _) => Some(op),
            _ => None,
        }
    }

    /// The parameter whose object `pointer` points into.
    pub fn param(&self, pointer: Value) -> Option<Value> {
        match self.origins[pointer] {
            Origin::Object(_, param) => param,
            _ => None,
        }
    }

    pub fn may_overlap(&self, function: &Function, a: Place, b: Place) -> bool {
        let spaces = [a.access.space, b.access.space];
        if spaces[0] != spaces[1] && !spaces.contains(&Space::Generic) {
            return false;
        }
        let ((base_a, at_a), (base_b, at_b)) =
            (function.split_offset(a.pointer), function.split_offset(b.pointer));
        if base_a == base_b {
            return (1 - i64::from(b.bytes())..a.bytes().into()).contains(&at_b.wrapping_sub(at_a));
        }
        match (self.origins[a.pointer], self.origins[b.pointer]) {
            (x, y) if x == y => true,
            (Origin::Object(Op::Param, _), Origin::Object(Op::Param, _)) => {
                !self.params_are_disjoint && !matches!(spaces[0], Space::Local | Space::Private)
            }
            (Origin::Object(..), Origin::Object(..)) => false,
            _ => true,
        }
    }

    pub fn may_change(&self, function: &Function, write: Write, place: Place) -> bool {
        match write {
            _ if place.access.space == Space::Constant => false,
            Write::At(written) => self.may_overlap(function, written, place),
            Write::Shared => place.access.space != Space::Private,
            Write::Anything => true,
        }
    }
}

/// Anything but a plain store may read all that it may write.
pub fn write_of(function: &Function, value: Value) -> Option<Write> {
    let inst = &function[value];
    let place = function.place(value);
    match inst.op {
        // Atomics and volatile accesses are how work-items hand data to each other.
        _ if place.is_some_and(|place| place.access.volatile) => Some(Write::Anything),
        Op::Store(_) => place.map(Write::At),
        Op::Atomic(_, Space::Private | Space::Generic) | Op::Service(_) => Some(Write::Anything),
        Op::Atomic(..) | Op::Barrier | Op::SubGroup(Collective::Barrier) | Op::Fence => {
            Some(Write::Shared)
        }
        Op::Call(_) if inst.args.iter().any(|&arg| function[arg].ty == Type::POINTER) => {
            Some(Write::Anything)
        }
        _ => None,
    }
}
