//! The functions that tell where a generic pointer points.

use super::Element::{UChar, UInt, ULong};
use super::emit::values;
use super::expr::V;
use super::table::Body::General;
use super::table::Shape::{Reads, Writes};
use super::table::{Call, Row, Shape, UINT, number};
use super::work_item::{GLOBAL_MEMORY_FENCE, LOCAL_MEMORY_FENCE};
use crate::compiler::ir::{Op, Service, Space, Type};

const BYTE: Shape = number(UChar, 1);
/// A front end converts other pointers to this.
pub const ANY_POINTER: Shape = Reads(&BYTE, &[Space::Generic]);

macro_rules! narrowing {
    ($name:literal, $space:ident) => {
        Row::fixed(
            &[$name],
            &[&[Writes(&BYTE, &[Space::$space]), ANY_POINTER]],
            General(|call| is_in(call, Space::$space).select(call.args[0], 0)),
        )
    };
}

pub const ROWS: &[Row] = &[
    narrowing!("to_global", Global),
    narrowing!("to_local", Local),
    narrowing!("to_private", Private),
    Row::fixed(&["get_fence"], &[&[UINT, ANY_POINTER]], General(fence_flags)),
];

fn is_in<'a>(call: &Call<'a>, space: Space) -> V<'a> {
    let args = values(&[call.args[0], call.args[0].constant(0)]);
    let found =
        call.emitter.value(ULong, |ir| ir.emit(Op::Service(Service::SpaceOf), Type::I64, &args));
    found.eq(space as i64)
}

fn fence_flags<'a>(call: &Call<'a>) -> V<'a> {
    let global = call.emitter.constant(UInt, GLOBAL_MEMORY_FENCE);
    global.unless(is_in(call, Space::Local), LOCAL_MEMORY_FENCE)
}
