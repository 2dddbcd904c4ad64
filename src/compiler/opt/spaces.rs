//! Gives each access through a generic pointer its real address space, where every path to it
//! agrees on one, and answers `Service::SpaceOf` there. The rest stay generic, which is slower.

use super::copy::replace;
use super::library::Library;
use crate::compiler::ir::{Access, Cfg, Function, Op, Service, Space, Type, Value};
use cranelift_entity::SecondaryMap;

/// Nothing for a value that points nowhere, or has not been reached yet.
type Spaces = SecondaryMap<Value, Option<Space>>;

/// `params` has the space that each of the function's first parameters points into. Gives whether
/// anything changed.
pub fn resolve(function: &mut Function, library: &Library, params: &[Space]) -> bool {
    if !function.has(is_generic) {
        return false;
    }
    let spaces = find(function, library, params);
    let known = |value: Value| {
        let inst = &function[value];
        is_generic(inst.op).then(|| spaces[inst.args[0]])?.filter(|&space| space != Space::Generic)
    };
    if !function.insts().any(|value| known(value).is_some()) {
        return false;
    }
    *function = replace(function, |b, value, args| {
        let (space, inst) = (known(value)?, &function[value]);
        let op = match inst.op {
            Op::Load(access) => Op::Load(Access { space, ..access }),
            Op::Store(access) => Op::Store(Access { space, ..access }),
            Op::Atomic(op, _) => Op::Atomic(op, space),
            _ => return Some(b.int(Type::I64, space as i64)),
        };
        Some(b.emit(op, inst.ty, args))
    });
    true
}

fn is_generic(op: Op) -> bool {
    matches!(
        op,
        Op::Load(Access { space: Space::Generic, .. })
            | Op::Store(Access { space: Space::Generic, .. })
            | Op::Atomic(_, Space::Generic)
            | Op::Service(Service::SpaceOf)
    )
}

fn join(a: Option<Space>, b: Option<Space>) -> Option<Space> {
    if a.zip(b).is_some_and(|(a, b)| a != b) { Some(Space::Generic) } else { a.or(b) }
}

fn find(function: &Function, library: &Library, params: &[Space]) -> Spaces {
    let mut spaces = Spaces::with_capacity(function.values.len());
    let given = params.iter().copied().chain(std::iter::repeat(Space::Generic));
    for (&param, space) in function.params().iter().zip(given) {
        spaces[param] = Some(space);
    }
    let of = |spaces: &Spaces, value: Value| match function[value].op {
        Op::Const(1..) => Some(Space::Generic),
        _ => spaces[value],
    };
    let cfg = Cfg::new(function);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            for &value in &function[block].insts {
                let args = &function[value].args;
                spaces[value] = match function[value].op {
                    Op::SlotAddress(_) => Some(Space::Private),
                    Op::Address(name) => match library.global(&function.symbols[name]).space {
                        Space::Local => Some(Space::Local),
                        _ => Some(Space::Global),
                    },
                    // An offset from null is how integers become pointers.
                    Op::PtrAdd if function[args[0]].op.is_constant() => Some(Space::Generic),
                    Op::PtrAdd => of(&spaces, args[0]),
                    Op::Select => join(of(&spaces, args[1]), of(&spaces, args[2])),
                    _ => Some(Space::Generic),
                };
            }
            for edge in function[block].exit.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    let joined = join(spaces[param], of(&spaces, arg));
                    let is_back = cfg.position(edge.to) <= cfg.position(block);
                    changed |= std::mem::replace(&mut spaces[param], joined) != joined && is_back;
                }
            }
        }
    }
    spaces
}
