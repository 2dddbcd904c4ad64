//! Work-item functions, barriers, fences, and copies by the whole group.

use super::emit::Emitter;
use super::expr::V;
use super::table::Body::{Effect, General};
use super::table::Shape::{Fixed, Reads, T, Writes};
use super::table::{Call, INT, NUMBERS, Row, SIZE, Shape, UINT, VOID};
use super::{Element, Ty};
use crate::compiler::ir::{Op, Query, Service, Space, Type};

const BY_DIMENSION: &[&[Shape]] = &[&[SIZE, UINT]];
const EVENT: Shape = Fixed(Ty::Event);
const GLOBAL: &[Space] = &[Space::Global];
const LOCAL: &[Space] = &[Space::Local];
pub const LOCAL_MEMORY_FENCE: i64 = 1;
pub const GLOBAL_MEMORY_FENCE: i64 = 2;

/// A row for a query, with the value that it has in dimensions past the third.
macro_rules! dimensional {
    ($name:literal, $query:ident, $beyond:literal) => {
        Row::fixed(&[$name], BY_DIMENSION, General(|call| pick(call, Query::$query, $beyond)))
    };
}

pub const ROWS: &[Row] = &[
    dimensional!("get_global_id", GlobalId, 0),
    dimensional!("get_local_id", LocalId, 0),
    dimensional!("get_group_id", GroupId, 0),
    dimensional!("get_global_offset", GlobalOffset, 0),
    dimensional!("get_global_size", GlobalSize, 1),
    dimensional!("get_local_size", LocalSize, 1),
    dimensional!("get_enqueued_local_size", EnqueuedLocalSize, 1),
    dimensional!("get_num_groups", NumGroups, 1),
    Row::fixed(&["get_work_dim"], &[&[UINT]], General(work_dim)),
    Row::fixed(&["get_global_linear_id"], &[&[SIZE]], General(global_linear_id)),
    Row::fixed(&["get_local_linear_id"], &[&[SIZE]], General(local_linear_id)),
    Row::fixed(&["barrier"], &[&[VOID, UINT]], Effect(barrier)),
    Row::fixed(&["work_group_barrier"], &[&[VOID, UINT], &[VOID, UINT, INT]], Effect(barrier)),
    Row::fixed(
        &["mem_fence", "read_mem_fence", "write_mem_fence"],
        &[&[VOID, UINT]],
        Effect(fence),
    ),
    Row::fixed(&["atomic_work_item_fence"], &[&[VOID, UINT, INT, INT]], Effect(fence)),
    Row::new(&["async_work_group_copy"], NUMBERS, General(start_copy)).typed(&[
        &[EVENT, Writes(&T, LOCAL), Reads(&T, GLOBAL), SIZE, EVENT],
        &[EVENT, Writes(&T, GLOBAL), Reads(&T, LOCAL), SIZE, EVENT],
    ]),
    Row::new(&["async_work_group_strided_copy"], NUMBERS, General(start_copy)).typed(&[
        &[EVENT, Writes(&T, LOCAL), Reads(&T, GLOBAL), SIZE, SIZE, EVENT],
        &[EVENT, Writes(&T, GLOBAL), Reads(&T, LOCAL), SIZE, SIZE, EVENT],
    ]),
    Row::fixed(&["wait_group_events"], &[&[VOID, INT, Fixed(Ty::EventPointer)]], Effect(wait)),
    Row::new(&["prefetch"], NUMBERS, Effect(prefetch)).typed(&[&[VOID, Reads(&T, GLOBAL), SIZE]]),
];

pub fn ask(emitter: &Emitter, query: Query, dimension: u8) -> V<'_> {
    emitter.value(Element::ULong, |ir| ir.emit(Op::Query(query, dimension), Type::I64, &[]))
}

fn pick<'a>(call: &Call<'a>, query: Query, beyond: i64) -> V<'a> {
    (0..3).fold(call.emitter.constant(Element::ULong, beyond), |others, dimension| {
        others.unless(call.args[0].eq(i64::from(dimension)), ask(call.emitter, query, dimension))
    })
}

fn work_dim<'a>(call: &Call<'a>) -> V<'a> {
    ask(call.emitter, Query::WorkDim, 0).to(Element::UInt)
}

fn linear<'a>(emitter: &'a Emitter, size: Query, id: impl Fn(u8) -> V<'a>) -> V<'a> {
    (id(2) * ask(emitter, size, 1) + id(1)) * ask(emitter, size, 0) + id(0)
}

fn global_linear_id<'a>(&Call { emitter, .. }: &Call<'a>) -> V<'a> {
    linear(emitter, Query::GlobalSize, |dimension| {
        ask(emitter, Query::GlobalId, dimension) - ask(emitter, Query::GlobalOffset, dimension)
    })
}

pub fn local_linear_id<'a>(&Call { emitter, .. }: &Call<'a>) -> V<'a> {
    linear(emitter, Query::LocalSize, |dimension| ask(emitter, Query::LocalId, dimension))
}

fn barrier(call: &Call) {
    call.emitter.effect(Op::Barrier, &[]);
}

/// A group runs on one thread, so no other thread sees its local memory.
fn fence(call: &Call) {
    (call.args[0] & !LOCAL_MEMORY_FENCE).ne(0).then(|| call.emitter.effect(Op::Fence, &[]));
}

fn once_per_group(emitter: &Emitter, service: Service, args: &[V]) {
    let first = |dimension| ask(emitter, Query::LocalId, dimension).eq(0);
    (first(0) & first(1) & first(2)).then(|| emitter.effect(Op::Service(service), args));
}

fn start_copy<'a>(call: &Call<'a>) -> V<'a> {
    let (to, from, count) = (call.pointer(0), call.args[1], call.args[2]);
    let one = count.constant(1);
    let stride = if call.args.len() == 5 { call.args[3] } else { one };
    let size = to.to.element.bits() / 8 * u32::from(to.to.lanes.next_power_of_two());
    let size = count.constant(i64::from(size));
    let strides = if to.access.space == Space::Global { [stride, one] } else { [one, stride] };
    barrier(call);
    let args = [to.address, from, count, size, strides[0], strides[1]];
    once_per_group(call.emitter, Service::StartCopy, &args);
    // A wait is for all of the group's copies, so one event stands for any of them.
    one
}

fn wait(call: &Call) {
    once_per_group(call.emitter, Service::AwaitCopies, &[]);
    barrier(call);
}

fn prefetch(call: &Call) {
    call.emitter.effect(Op::Prefetch, &call.args[..1]);
}
