//! Sub-group queries, votes, ballots and shuffles. Arithmetic across work-items is in `collective`.

use super::Element::{Int, UInt};
use super::emit::{Emitter, values};
use super::expr::V;
use super::table::Body::{Effect, General};
use super::table::Shape::T;
use super::table::{Call, INT, NUMBERS, Row, Shape, UINT, VOID, number};
use super::work_item::{ask, local_linear_id};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::ir::{Collective, Op, Query, Type, Unary};

pub const SIZE: i64 = SUB_GROUP_SIZE as i64;
const EVERYONE: i64 = (1 << SIZE) - 1;

const BALLOT: Shape = number(UInt, 4);

type Definition = for<'a> fn(&Call<'a>) -> V<'a>;

const fn query(names: &'static [&'static str], body: Definition) -> Row {
    Row::fixed(names, &[&[UINT]], General(body))
}

const fn mask(names: &'static [&'static str], body: Definition) -> Row {
    Row::fixed(names, &[&[BALLOT]], General(body))
}

const fn vote(names: &'static [&'static str], body: Definition) -> Row {
    Row::fixed(names, &[&[INT, INT]], General(body))
}

const fn count(names: &'static [&'static str], body: Definition) -> Row {
    Row::fixed(names, &[&[UINT, BALLOT]], General(body))
}

const fn shuffle(names: &'static [&'static str], body: Definition) -> Row {
    Row::new(names, NUMBERS, General(body)).typed(&[&[T, T, UINT]]).wide(&[1]).keeping_halves()
}

pub const ROWS: &[Row] = &[
    query(&["get_max_sub_group_size"], |call| call.emitter.constant(UInt, SIZE)),
    query(&["get_sub_group_local_id"], place),
    query(&["get_sub_group_id"], |call| linear_id(call) / SIZE),
    query(&["get_sub_group_size"], |call| {
        let items = group_size(call.emitter, Query::LocalSize);
        let rest = (items - (linear_id(call) & -SIZE)).min(SIZE);
        rest.unless((items % SIZE).eq(0), SIZE)
    }),
    query(&["get_num_sub_groups"], |call| sub_groups(call, Query::LocalSize)),
    query(&["get_enqueued_num_sub_groups"], |call| sub_groups(call, Query::EnqueuedLocalSize)),
    Row::fixed(
        &["sub_group_barrier"],
        &[&[VOID, UINT], &[VOID, UINT, INT]],
        Effect(|call| call.emitter.effect(Op::SubGroup(Collective::Barrier), &[])),
    ),
    vote(&["sub_group_all", "sub_group_non_uniform_all"], |call| ballot(call.args[0].eq(0)).eq(0)),
    vote(&["sub_group_any", "sub_group_non_uniform_any"], |call| ballot(call.args[0].ne(0)).ne(0)),
    Row::fixed(&["sub_group_elect"], &[&[INT]], General(|call| place(call).eq(first(call)))),
    shuffle(&["sub_group_non_uniform_all_equal"], |call| {
        let own = call.args[0].widened();
        ballot(own.ne(pick(own, first(call)))).eq(0)
    })
    .typed(&[&[INT, T]]),
    Row::fixed(
        &["sub_group_ballot"],
        &[&[BALLOT, INT]],
        General(|call| padded(ballot(call.args[0].ne(0)))),
    ),
    Row::fixed(
        &["sub_group_inverse_ballot", "sub_group_ballot_bit_extract"],
        &[&[INT, BALLOT], &[INT, BALLOT, UINT]],
        General(|call| {
            let at = call.args.get(1).copied().unwrap_or_else(|| place(call));
            ((votes(call) >> at) & 1).to(Int)
        }),
    ),
    count(&["sub_group_ballot_bit_count"], |call| votes(call).unary(Unary::Popcount)),
    count(&["sub_group_ballot_inclusive_scan"], |call| {
        (votes(call) & (own_bit(call) * 2 - 1)).unary(Unary::Popcount)
    }),
    count(&["sub_group_ballot_exclusive_scan"], |call| {
        (votes(call) & (own_bit(call) - 1)).unary(Unary::Popcount)
    }),
    count(&["sub_group_ballot_find_lsb"], |call| votes(call).unary(Unary::Ctz)),
    count(&["sub_group_ballot_find_msb"], |call| 31 - votes(call).unary(Unary::Clz)),
    mask(&["get_sub_group_eq_mask"], |call| padded(own_bit(call))),
    mask(&["get_sub_group_ge_mask"], |call| padded(-own_bit(call) & EVERYONE)),
    mask(&["get_sub_group_gt_mask"], |call| padded((own_bit(call) * -2) & EVERYONE)),
    mask(&["get_sub_group_le_mask"], |call| padded(own_bit(call) * 2 - 1)),
    mask(&["get_sub_group_lt_mask"], |call| padded(own_bit(call) - 1)),
    Row::new(
        &["sub_group_broadcast", "sub_group_non_uniform_broadcast", "sub_group_shuffle"],
        NUMBERS,
        General(|call| pick(call.args[0], call.args[1])),
    )
    .typed(&[&[T, T, UINT]])
    .keeping_halves(),
    shuffle(&["sub_group_broadcast_first"], |call| pick(call.args[0], first(call)))
        .typed(&[&[T, T]]),
    shuffle(&["sub_group_shuffle_xor"], |call| pick(call.args[0], place(call) ^ call.args[1])),
    shuffle(&["sub_group_shuffle_up"], |call| pick(call.args[0], place(call) - call.args[1])),
    shuffle(&["sub_group_shuffle_down"], forward),
    shuffle(&["sub_group_rotate"], forward).typed(&[&[T, T, INT]]),
    shuffle(&["sub_group_clustered_rotate"], |call| {
        let (own, within) = (place(call), call.args[2] - 1);
        pick(call.args[0], (own & !within) | ((own + call.args[1]) & within))
    })
    .typed(&[&[T, T, INT, UINT]]),
];

pub fn linear_id<'a>(call: &Call<'a>) -> V<'a> {
    local_linear_id(call).to(UInt)
}

pub fn place<'a>(call: &Call<'a>) -> V<'a> {
    linear_id(call) & (SIZE - 1)
}

pub fn group_size(emitter: &Emitter, size: Query) -> V<'_> {
    (ask(emitter, size, 0) * ask(emitter, size, 1) * ask(emitter, size, 2)).to(UInt)
}

fn sub_groups<'a>(call: &Call<'a>, size: Query) -> V<'a> {
    (group_size(call.emitter, size) + (SIZE - 1)) / SIZE
}

pub fn together<'a>(op: Collective, operands: &[V<'a>]) -> V<'a> {
    let (x, ty) = (operands[0], operands[0].ty());
    x.like(x.emitter.with(|ir| ir.emit(Op::SubGroup(op), ty, &values(operands))))
}

fn ballot(vote: V) -> V {
    vote.emitter
        .value(UInt, |ir| ir.emit(Op::SubGroup(Collective::Ballot), Type::I32, &[vote.value]))
}

pub fn pick<'a>(x: V<'a>, place: V<'a>) -> V<'a> {
    V::join(x.split().into_iter().map(|lane| together(Collective::Pick, &[lane, place])))
}

fn forward<'a>(call: &Call<'a>) -> V<'a> {
    pick(call.args[0], place(call) + call.args[1])
}

/// The place of the first work-item that is present.
fn first<'a>(call: &Call<'a>) -> V<'a> {
    ballot(call.emitter.constant(Int, 0).eq(0)).unary(Unary::Ctz)
}

fn own_bit<'a>(call: &Call<'a>) -> V<'a> {
    call.emitter.constant(UInt, 1) << place(call)
}

fn votes<'a>(call: &Call<'a>) -> V<'a> {
    call.args[0].lane(0) & EVERYONE
}

fn padded(bits: V) -> V {
    let zero = bits.constant(0);
    V::join([bits, zero, zero, zero])
}
