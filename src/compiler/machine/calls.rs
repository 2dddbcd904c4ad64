//! The calling convention. A call that has at most six `I64` arguments and no other kind of result is
//! made directly. Any other passes one pointer, to eight bytes for each argument, where the result is
//! then left.

use crate::compiler::ir::{Access, Args, Builder, Cfg, Function, Op, Slot, Space, Type, Value};
use crate::compiler::opt::copy::copy_unchanged;

const MOST_DIRECT_ARGUMENTS: usize = 6;
const PASSED: Access = Access::new(Space::Private);

pub fn is_direct(params: &[Type], result: Type) -> bool {
    params.len() <= MOST_DIRECT_ARGUMENTS
        && params.iter().all(|&ty| ty == Type::I64)
        && matches!(result, Type::I64 | Type::VOID)
}

/// `buffer` is the caller's one slot for all its calls.
pub fn call_through_memory(
    b: &mut Builder,
    buffer: &mut Option<Slot>,
    call: Op,
    result: Type,
    args: &[Value],
) -> Value {
    let slot = *buffer.get_or_insert_with(|| b.add_slot(8, 8));
    let size = &mut b.function.slots[slot].size;
    *size = (*size).max(8 * args.len() as u64);
    let start = b.slot_address(slot);
    for (at, &arg) in (0..).step_by(8).zip(args) {
        let address = b.offset(start, at);
        b.store(PASSED, address, arg);
    }
    let call = b.emit(call, Type::VOID, &[start]);
    if result.is_void() { call } else { b.load(result, PASSED, start) }
}

pub fn receive_arguments(function: &Function) -> Function {
    let params = function.types_of(function.params());
    if is_direct(&params, function.result) {
        return function.clone();
    }
    let mut b = Builder::new(function.name.clone(), &[Type::POINTER], Type::VOID);
    let start = b.params()[0];
    let load = |(at, &ty): (i64, &Type)| {
        let address = b.offset(start, at);
        b.load(ty, PASSED, address)
    };
    let args: Args = (0..).step_by(8).zip(&params).map(load).collect();
    for result in copy_unchanged(&mut b, function, &Cfg::new(function), &args) {
        b.store(PASSED, start, result);
    }
    b.ret(None);
    b.finish()
}
