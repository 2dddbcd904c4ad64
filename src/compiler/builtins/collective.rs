//! Reductions and scans over sub-groups and work-groups, and a work-group's votes and broadcasts.
//!
//! A work-group's values go through local memory to its first sub-group, which combines them between
//! two barriers. So the order of float operations depends on the group's size alone.

use super::Element::{self, Int, UInt, ULong};
use super::expr::V;
use super::sub_group::{SIZE, group_size, linear_id, pick, together};
use super::table::Body::General;
use super::table::Shape::T;
use super::table::{self, Call, INT, INTEGERS, NUMBERS, Pointer, Row, UINT};
use super::work_item::ask;
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::group::MAX_GROUP_SIZE;
use crate::compiler::ir::{Binary, Collective, Op, Query, Space};

const WORDS: &[Element] = NUMBERS.split_at(4).1;
const WORD_INTEGERS: &[Element] = INTEGERS.split_at(4).1;

#[derive(Clone, Copy, PartialEq)]
enum Combine {
    Add,
    Min,
    Max,
    Mul,
    And,
    Or,
    Xor,
    /// The last three again, on truth values.
    All,
    Any,
    Odd,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Reduce,
    Inclusive,
    Exclusive,
}

macro_rules! row {
    ($scope:ident, $form:ident, $combine:ident, $elements:expr, $($name:expr),+) => {
        Row::new(&[$($name),+], $elements, General(|call| $scope(call, Combine::$combine, Form::$form)))
            .wide(&[1])
    };
}

/// For each operation: its name, its types in a sub-group and in a work-group, and the prefixes of its
/// names for sub-groups.
macro_rules! arithmetic {
    ($($name:literal $combine:ident $small:expr, $large:expr, $($prefix:literal)+;)*) => {
        &[$(
            row!(in_sub_group, Reduce, $combine, $small, $(concat!($prefix, "reduce_", $name)),+),
            row!(in_sub_group, Inclusive, $combine, $small, $(concat!($prefix, "scan_inclusive_", $name)),+),
            row!(in_sub_group, Exclusive, $combine, $small, $(concat!($prefix, "scan_exclusive_", $name)),+),
            row!(in_sub_group, Reduce, $combine, $small, concat!("sub_group_clustered_reduce_", $name))
                .typed(&[&[T, T, UINT]]),
            row!(in_work_group, Reduce, $combine, $large, concat!("work_group_reduce_", $name)),
            row!(in_work_group, Inclusive, $combine, $large, concat!("work_group_scan_inclusive_", $name)),
            row!(in_work_group, Exclusive, $combine, $large, concat!("work_group_scan_exclusive_", $name)),
        )*]
    };
}

pub const ARITHMETIC: &[Row] = arithmetic! {
    "add" Add NUMBERS, WORDS, "sub_group_non_uniform_" "sub_group_";
    "min" Min NUMBERS, WORDS, "sub_group_non_uniform_" "sub_group_";
    "max" Max NUMBERS, WORDS, "sub_group_non_uniform_" "sub_group_";
    "mul" Mul NUMBERS, WORDS, "sub_group_non_uniform_";
    "and" And INTEGERS, WORD_INTEGERS, "sub_group_non_uniform_";
    "or" Or INTEGERS, WORD_INTEGERS, "sub_group_non_uniform_";
    "xor" Xor INTEGERS, WORD_INTEGERS, "sub_group_non_uniform_";
    "logical_and" All &[Int], &[Int], "sub_group_non_uniform_";
    "logical_or" Any &[Int], &[Int], "sub_group_non_uniform_";
    "logical_xor" Odd &[Int], &[Int], "sub_group_non_uniform_";
};

pub const ROWS: &[Row] = &[
    row!(in_work_group, Reduce, All, &[Int], "work_group_all").typed(&[&[INT, INT]]),
    row!(in_work_group, Reduce, Any, &[Int], "work_group_any").typed(&[&[INT, INT]]),
    Row::new(&["work_group_broadcast"], WORDS, General(broadcast))
        .wide(&[1])
        .keeping_halves()
        .typed(&[
            &[T, T, table::SIZE],
            &[T, T, table::SIZE, table::SIZE],
            &[T, T, table::SIZE, table::SIZE, table::SIZE],
        ]),
];

impl Combine {
    /// The operation, the operand in the form that it takes, and its neutral value.
    fn prepare(self, x: V) -> (Binary, V, V) {
        use Binary::*;
        let x = match self {
            Self::All | Self::Any | Self::Odd => x.constant(0).unless(x.ne(0), 1),
            _ => x,
        };
        let (least, most) = match x.is_float() {
            true => (x.constant(f64::NEG_INFINITY), x.constant(f64::INFINITY)),
            false => {
                (x.constant(x.element.range().0 as i64), x.constant(x.element.range().1 as i64))
            }
        };
        let (op, neutral) = match self {
            Self::Add => (x.suited([FAdd, Add, Add]), x.constant(0)),
            Self::Mul => (x.suited([FMul, Mul, Mul]), x.constant(1)),
            Self::Min => (x.suited([FMin, MinS, MinU]), most),
            Self::Max => (x.suited([FMax, MaxS, MaxU]), least),
            Self::And => (And, x.constant(-1)),
            Self::All => (And, x.constant(1)),
            Self::Or | Self::Any => (Or, x.constant(0)),
            Self::Xor | Self::Odd => (Xor, x.constant(0)),
        };
        (op, x, neutral)
    }
}

fn in_sub_group<'a>(call: &Call<'a>, combine: Combine, form: Form) -> V<'a> {
    let (op, x, neutral) = combine.prepare(call.args[0]);
    let reduce = |cluster: u8| together(Collective::Reduce(op, cluster), &[x, neutral]);
    match (form, call.args.get(1)) {
        (Form::Reduce, None) => reduce(SUB_GROUP_SIZE),
        (Form::Reduce, Some(cluster)) => {
            let sizes = (0..=SUB_GROUP_SIZE.ilog2()).map(|power| (1 << power, 1 << power));
            cluster.switch(&sizes.collect::<Vec<_>>(), &reduce)
        }
        _ => {
            together(Collective::Scan { op, is_exclusive: form == Form::Exclusive }, &[x, neutral])
        }
    }
}

/// Has every work-item leave `x` in an array, and the first sub-group then `work` on that. One more
/// place, the second pointer, is for a result that all share.
fn through_first_sub_group<'a>(
    call: &Call<'a>,
    x: V<'a>,
    work: impl FnOnce(Pointer<'a>, Pointer<'a>),
) -> [Pointer<'a>; 2] {
    let emitter = call.emitter;
    // With one array for each size, a work-item's next value never covers another's last result.
    let bytes = u64::from(x.element.bits() / 8);
    let [array, shared] =
        [("values", MAX_GROUP_SIZE as u64), ("result", 1)].map(|(name, count)| {
            let address = emitter.local(&format!("group.{name}{bytes}"), bytes * count);
            Pointer::new(address, x.number(), Space::Local)
        });
    let own = array.advanced(linear_id(call).to(ULong));
    own.store(x);
    emitter.effect(Op::Barrier, &[]);
    // The first test follows from the second, but can bound the loop over the work-items.
    (ask(emitter, Query::LocalId, 0).lt(SIZE) & (linear_id(call) / SIZE).eq(0))
        .then(|| work(array, shared));
    emitter.effect(Op::Barrier, &[]);
    [own, shared]
}

fn broadcast<'a>(call: &Call<'a>) -> V<'a> {
    let ids = (0..).zip(&call.args[1..]).collect::<Vec<_>>();
    let source = ids.iter().rev().fold(call.emitter.constant(ULong, 0), |rows, &(d, &id)| {
        rows * ask(call.emitter, Query::LocalSize, d) + id
    });
    pick_in_group(call, call.args[0], source.min(MAX_GROUP_SIZE as i64 - 1))
}

/// The `x` of the work-item whose linear id is `source`.
pub fn pick_in_group<'a>(call: &Call<'a>, x: V<'a>, source: V<'a>) -> V<'a> {
    let copy =
        |array: Pointer<'a>, shared: Pointer<'a>| shared.store(array.advanced(source).load(1));
    through_first_sub_group(call, x, copy)[1].load(1)
}

fn in_work_group<'a>(call: &Call<'a>, combine: Combine, form: Form) -> V<'a> {
    let (op, x, neutral) = combine.prepare(call.args[0]);
    let count = group_size(call.emitter, Query::LocalSize);
    let work = |array: Pointer<'a>, shared: Pointer<'a>| {
        let load = |start: V<'a>, span: i64| {
            let at = start + linear_id(call) % SIZE;
            let place = array.advanced(at.to(ULong));
            (place, (at.lt(count) | (count % span).eq(0)).select(place.load(1), neutral))
        };
        let step = |[start, so_far]: [V<'a>; 2]| {
            let (span, more) = if form == Form::Reduce {
                // A tree, since one chain would wait for each operation in turn.
                let [a, b, c, d] = [0, 1, 2, 3].map(|k| load(start + k * SIZE, 4 * SIZE).1);
                (4 * SIZE, a.binary(op, b).binary(op, c.binary(op, d)))
            } else {
                let (place, x) = load(start, SIZE);
                let scan =
                    |is_exclusive| together(Collective::Scan { op, is_exclusive }, &[x, neutral]);
                let sums = scan(false);
                place.store(
                    so_far.binary(op, if form == Form::Exclusive { scan(true) } else { sums }),
                );
                (SIZE, pick(sums, start.constant(SIZE - 1)))
            };
            ((start + span).lt(count), [start + span, so_far.binary(op, more)])
        };
        let [_, total] = V::repeat([call.emitter.constant(UInt, 0), neutral], step);
        if form == Form::Reduce {
            shared.store(together(Collective::Reduce(op, SUB_GROUP_SIZE), &[total, neutral]));
        }
    };
    let [own, shared] = through_first_sub_group(call, x, work);
    if form == Form::Reduce { shared } else { own }.load(1)
}
