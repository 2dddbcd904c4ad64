//! The atomic functions of OpenCL C 1.x, and those after C11.
//!
//! `Op::Atomic` is sequentially consistent, which satisfies every order and scope.

use super::Element::{self, Double, Float, Int, Long, UInt, ULong};
use super::emit::values;
use super::expr::V;
use super::table::Body::{self, Effect, General};
use super::table::Shape::{T, Writes};
use super::table::{Call, INT, Pointer, Row, Shape, VOID, WRITABLE};
use crate::compiler::ir::{Access, Atomic, Op, Space};

const WHOLE: &[Element] = &[Int, UInt, Long, ULong];
const ANY: &[Element] = &[Int, UInt, Long, ULong, Float, Double];
const REAL: &[Element] = &[Float, Double];
const OBJECT: Shape = Writes(&T, &[Space::Global, Space::Local, Space::Generic]);
const GENERIC_OBJECT: Shape = Writes(&T, &[Space::Generic]);
const GLOBAL_OBJECT: Shape = Writes(&T, &[Space::Global]);
const LOCAL_OBJECT: Shape = Writes(&T, &[Space::Local]);
const EXPECTED: Shape = Writes(&T, WRITABLE);
const ORDER_RELAXED: i64 = 0;

const UPDATE: &[&[Shape]] = &[&[T, OBJECT, T]];
const EXPLICIT_UPDATE: &[&[Shape]] = &[&[T, OBJECT, T, INT], &[T, OBJECT, T, INT, INT]];

const fn row(
    names: &'static [&'static str],
    elements: &'static [Element],
    signatures: &'static [&'static [Shape]],
    body: Body,
) -> Row {
    Row::new(names, elements, body).typed(signatures).wide(&[1])
}

/// The table, given the operations that combine the old value with an operand (each as its name
/// and its signed and unsigned form), those of them that floats have, and the other rows.
macro_rules! with_updates {
    ($($name:literal $signed:ident $unsigned:ident),*;
     $($real_name:literal $real:expr),*; $($other:expr,)*) => {&[
        $(
            row(&[concat!("atomic_fetch_", $real_name)], REAL, UPDATE, General($real)),
            row(
                &[concat!("atomic_fetch_", $real_name, "_explicit")],
                REAL,
                EXPLICIT_UPDATE,
                General($real),
            ),
        )*
        $(
            row(
                &[
                    concat!("atomic_", $name),
                    concat!("atom_", $name),
                    concat!("atomic_fetch_", $name),
                ],
                WHOLE,
                UPDATE,
                General(|call| update(call, Atomic::$signed, Atomic::$unsigned)),
            ),
            row(
                &[concat!("atomic_fetch_", $name, "_explicit")],
                WHOLE,
                EXPLICIT_UPDATE,
                General(|call| update(call, Atomic::$signed, Atomic::$unsigned)),
            ),
        )*
        $($other,)*
    ]};
}

pub const ROWS: &[Row] = with_updates! {
    "add" Add Add, "sub" Sub Sub, "and" And And, "or" Or Or, "xor" Xor Xor,
    "min" MinS MinU, "max" MaxS MaxU;
    "add" |call| apply(call, Atomic::FAdd, &[call.args[1]]),
    "sub" |call| apply(call, Atomic::FAdd, &[-call.args[1]]),
    "min" |call| apply(call, Atomic::FMin, &[call.args[1]]),
    "max" |call| apply(call, Atomic::FMax, &[call.args[1]]);
    row(&["atomic_inc", "atom_inc"], WHOLE, &[&[T, OBJECT]], General(|call| add(call, 1))),
    row(&["atomic_dec", "atom_dec"], WHOLE, &[&[T, OBJECT]], General(|call| add(call, -1))),
    row(&["atomic_xchg", "atom_xchg", "atomic_exchange"], ANY, UPDATE, General(exchange)),
    row(&["atomic_exchange_explicit"], ANY, EXPLICIT_UPDATE, General(exchange)),
    row(
        &["atomic_cmpxchg", "atom_cmpxchg"],
        WHOLE,
        &[&[T, OBJECT, T, T]],
        General(|call| apply(call, Atomic::CompareExchange, &call.args[1..])),
    ),
    row(
        &["atomic_init"],
        ANY,
        &[&[VOID, OBJECT, T]],
        Effect(|call| call.pointer(0).store(call.args[1])),
    ),
    row(&["atomic_load"], ANY, &[&[T, OBJECT]], General(load)),
    row(&["atomic_load_explicit"], ANY, &[&[T, OBJECT, INT], &[T, OBJECT, INT, INT]], General(load)),
    row(&["atomic_store"], ANY, &[&[VOID, OBJECT, T]], Effect(|call| _ = exchange(call))),
    row(
        &["atomic_store_explicit"],
        ANY,
        &[&[VOID, OBJECT, T, INT], &[VOID, OBJECT, T, INT, INT]],
        Effect(|call| _ = exchange(call)),
    ),
    row(
        &["atomic_compare_exchange_strong", "atomic_compare_exchange_weak"],
        ANY,
        &[
            &[INT, GLOBAL_OBJECT, EXPECTED, T],
            &[INT, LOCAL_OBJECT, EXPECTED, T],
            &[INT, GENERIC_OBJECT, EXPECTED, T],
        ],
        General(compare_exchange),
    ),
    row(
        &["atomic_compare_exchange_strong_explicit", "atomic_compare_exchange_weak_explicit"],
        ANY,
        &[
            &[INT, GLOBAL_OBJECT, EXPECTED, T, INT, INT],
            &[INT, LOCAL_OBJECT, EXPECTED, T, INT, INT],
            &[INT, GENERIC_OBJECT, EXPECTED, T, INT, INT],
            &[INT, GLOBAL_OBJECT, EXPECTED, T, INT, INT, INT],
            &[INT, LOCAL_OBJECT, EXPECTED, T, INT, INT, INT],
            &[INT, GENERIC_OBJECT, EXPECTED, T, INT, INT, INT],
        ],
        General(compare_exchange),
    ),
    Row::fixed(&["atomic_flag_test_and_set"], &[&[INT, OBJECT]], General(|call| set_flag(call, 1))),
    Row::fixed(
        &["atomic_flag_test_and_set_explicit"],
        &[&[INT, OBJECT, INT], &[INT, OBJECT, INT, INT]],
        General(|call| set_flag(call, 1)),
    ),
    Row::fixed(&["atomic_flag_clear"], &[&[VOID, OBJECT]], Effect(|call| _ = set_flag(call, 0))),
    Row::fixed(
        &["atomic_flag_clear_explicit"],
        &[&[VOID, OBJECT, INT], &[VOID, OBJECT, INT, INT]],
        Effect(|call| _ = set_flag(call, 0)),
    ),
};

/// Gives the old value of the object that the first argument points to.
fn apply<'a>(call: &Call<'a>, op: Atomic, operands: &[V<'a>]) -> V<'a> {
    let object = call.pointer(0);
    let args: Vec<_> =
        [object.address].into_iter().chain(operands.iter().map(|v| v.bits())).collect();
    let (op, ty) = (Op::Atomic(op, object.access.space), args[1].ty());
    call.emitter
        .value(args[1].element, |ir| ir.emit(op, ty, &values(&args)))
        .bits_as(object.to.element)
}

fn update<'a>(call: &Call<'a>, signed: Atomic, unsigned: Atomic) -> V<'a> {
    let operand = call.args[1];
    apply(call, if operand.element.is_unsigned() { unsigned } else { signed }, &[operand])
}

fn add<'a>(call: &Call<'a>, amount: i64) -> V<'a> {
    apply(call, Atomic::Add, &[call.emitter.constant(call.result().element, amount)])
}

fn exchange<'a>(call: &Call<'a>) -> V<'a> {
    apply(call, Atomic::Exchange, &call.args[1..2])
}

/// Gives whether the flag was set.
fn set_flag<'a>(call: &Call<'a>, state: i64) -> V<'a> {
    apply(call, Atomic::Exchange, &[call.emitter.constant(Int, state)]).ne(0)
}

fn load<'a>(call: &Call<'a>) -> V<'a> {
    let object = call.pointer(0);
    let loaded = Pointer { access: Access { volatile: true, ..object.access }, ..object }.load(1);
    let fence = || call.emitter.effect(Op::Fence, &[]);
    match call.args.get(1) {
        _ if object.access.space == Space::Local => {}
        Some(order) => order.ne(ORDER_RELAXED).then(fence),
        None => fence(),
    }
    loaded
}

fn compare_exchange<'a>(call: &Call<'a>) -> V<'a> {
    let expected = call.pointer(1).load(1);
    let found = apply(call, Atomic::CompareExchange, &[expected, call.args[2]]);
    let differs = found.bits().ne(expected.bits());
    differs.then(|| call.pointer(1).store(found));
    !differs
}
