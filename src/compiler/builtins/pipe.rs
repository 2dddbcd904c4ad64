//! The pipe functions. Each is a request to the driver, which keeps the pipe's state.
//!
//! `read_pipe` and `write_pipe` take the packet's size after its address; a front end adds it.

use super::Element::ULong;
use super::Ty;
use super::address_space::ANY_POINTER;
use super::collective::pick_in_group;
use super::emit::values;
use super::expr::V;
use super::sub_group::{linear_id, pick, place};
use super::table::Body::{Effect, General, One};
use super::table::Shape::Fixed;
use super::table::{Call, INT, Row, Shape, UINT, VOID};
use crate::compiler::ir::{Collective, Op, Service, Type};
use crate::compiler::pipe::{End, NO_RESERVATION, Request};
use crate::compiler::program::ImageAccess::{ReadOnly, WriteOnly};

const READ_END: Shape = Fixed(Ty::Pipe(ReadOnly));
const WRITE_END: Shape = Fixed(Ty::Pipe(WriteOnly));
const RESERVATION: Shape = Fixed(Ty::Reservation);
const QUERY: &[&[Shape]] = &[&[UINT, READ_END], &[UINT, WRITE_END]];

/// The table, given the ends of a pipe, and the other rows.
macro_rules! with_ends {
    ($($verb:literal $end:ident),*; $($other:expr,)*) => {&[
        $(
            Row::fixed(
                &[concat!($verb, "_pipe")],
                &[&[INT, $end, ANY_POINTER, UINT], &[INT, $end, RESERVATION, UINT, ANY_POINTER, UINT]],
                General(move_packet),
            ),
            Row::fixed(
                &[concat!("reserve_", $verb, "_pipe")],
                &[&[RESERVATION, $end, UINT]],
                General(reserve),
            ),
            Row::fixed(
                &[concat!("work_group_reserve_", $verb, "_pipe")],
                &[&[RESERVATION, $end, UINT]],
                General(|call| {
                    let made = reserve_in_first(call, linear_id(call));
                    pick_in_group(call, made, made.constant(0))
                }),
            ),
            Row::fixed(
                &[concat!("sub_group_reserve_", $verb, "_pipe")],
                &[&[RESERVATION, $end, UINT]],
                General(|call| pick(reserve_in_first(call, place(call)), place(call).constant(0))),
            ),
            Row::fixed(
                &[concat!("work_group_commit_", $verb, "_pipe")],
                &[&[VOID, $end, RESERVATION]],
                Effect(|call| commit_in_first(call, Op::Barrier, linear_id(call))),
            ),
            Row::fixed(
                &[concat!("sub_group_commit_", $verb, "_pipe")],
                &[&[VOID, $end, RESERVATION]],
                Effect(|call| {
                    commit_in_first(call, Op::SubGroup(Collective::Barrier), place(call));
                }),
            ),
            Row::fixed(
                &[concat!("commit_", $verb, "_pipe")],
                &[&[VOID, $end, RESERVATION]],
                Effect(commit),
            ),
        )*
        $($other,)*
    ]};
}

pub const ROWS: &[Row] = with_ends! {
    "read" READ_END, "write" WRITE_END;
    Row::fixed(&["is_valid_reserve_id"], &[&[INT, RESERVATION]], One(|id| id.ne(NO_RESERVATION as i64))),
    Row::fixed(&["get_pipe_num_packets"], QUERY, General(|call| ask(call, Request::Count, &[]))),
    Row::fixed(&["get_pipe_max_packets"], QUERY, General(|call| ask(call, Request::Capacity, &[]))),
};

/// `operands` follow the pipe; those left out are zero.
fn ask<'a>(call: &Call<'a>, request: Request, operands: &[V<'a>]) -> V<'a> {
    let pipe = call.args[0];
    let end = if call.overload.params[0] == Ty::Pipe(ReadOnly) { End::Read } else { End::Write };
    let mut args = vec![pipe.constant(request.encode(end)), pipe];
    args.extend((0..4).map(|at| operands.get(at).map_or(pipe.constant(0), |it| it.to(ULong))));
    let answer = call
        .emitter
        .value(ULong, |ir| ir.emit(Op::Service(Service::Pipe), Type::I64, &values(&args)));
    match call.overload.result {
        Ty::Number(number) => answer.to(number.element),
        _ => answer,
    }
}

fn move_packet<'a>(call: &Call<'a>) -> V<'a> {
    match call.args[1..] {
        [packet, size] => {
            ask(call, Request::Move, &[size.constant(0), size.constant(0), packet, size])
        }
        ref operands => ask(call, Request::MoveReserved, operands),
    }
}

fn reserve<'a>(call: &Call<'a>) -> V<'a> {
    ask(call, Request::Reserve, &[call.args[1].constant(0), call.args[1]])
}

/// A reservation in the work-item whose `id` is zero, and none in the others.
fn reserve_in_first<'a>(call: &Call<'a>, id: V<'a>) -> V<'a> {
    id.eq(0).branch(|| [reserve(call)], || [call.args[0].constant(NO_RESERVATION as i64)])[0]
}

/// Commits once all have moved their packets, and before any goes on.
fn commit_in_first(call: &Call, barrier: Op, id: V) {
    call.emitter.effect(barrier, &[]);
    id.eq(0).then(|| commit(call));
    call.emitter.effect(barrier, &[]);
}

fn commit(call: &Call) {
    ask(call, Request::Commit, &call.args[1..]);
}
