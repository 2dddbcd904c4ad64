//! Loads and stores of vectors through pointers to their elements, and of floats as halves.

use super::Element::{Double, Float, Half};
use super::convert::{Rounding, from_half, to_half};
use super::expr::V;
use super::table::Body::{Effect, General};
use super::table::Shape::{Lane, Reads, T, Writes};
use super::table::{
    Call, NUMBERS, Pointer, READABLE, Row, SIZE, Shape, VECTORS, VOID, WRITABLE, number,
};

const HALF: Shape = number(Half, 1);
const LOAD_HALF: &[&[Shape]] = &[&[T, SIZE, Reads(&HALF, READABLE)]];
const STORE_HALF: &[&[Shape]] = &[&[VOID, T, SIZE, Writes(&HALF, WRITABLE)]];

pub const ROWS: &[Row] = &[
    Row::new(&["vload#"], NUMBERS, General(|call| load(call, Spacing::Packed)))
        .typed(&[&[T, SIZE, Reads(&Lane, READABLE)]])
        .wide(VECTORS)
        .keeping_halves(),
    Row::new(&["vstore#"], NUMBERS, Effect(|call| store(call, call.args[0], Spacing::Packed)))
        .typed(&[&[VOID, T, SIZE, Writes(&Lane, WRITABLE)]])
        .wide(VECTORS)
        .keeping_halves(),
    Row::new(&["vload_half#"], &[Float], General(|call| from_half(load(call, Spacing::Packed))))
        .typed(LOAD_HALF),
    Row::new(&["vloada_half#"], &[Float], General(|call| from_half(load(call, Spacing::Aligned))))
        .typed(LOAD_HALF),
    Row::new(
        &["vstore_half#~"],
        &[Float, Double],
        Effect(|call| store_half(call, Spacing::Packed)),
    )
    .typed(STORE_HALF),
    Row::new(
        &["vstorea_half#~"],
        &[Float, Double],
        Effect(|call| store_half(call, Spacing::Aligned)),
    )
    .typed(STORE_HALF),
];

#[derive(Clone, Copy)]
enum Spacing {
    Packed,
    /// A vector of three takes the room of four.
    Aligned,
}

/// The vector that the last two arguments, an offset and a pointer, lead to.
fn place<'a>(call: &Call<'a>, lanes: u8, spacing: Spacing) -> Pointer<'a> {
    let step = match spacing {
        Spacing::Packed => lanes,
        Spacing::Aligned => lanes.next_power_of_two(),
    };
    let last = call.args.len() - 1;
    call.pointer(last).advanced(call.args[last - 1] * i64::from(step))
}

fn load<'a>(call: &Call<'a>, spacing: Spacing) -> V<'a> {
    let lanes = call.result().lanes;
    place(call, lanes, spacing).load(lanes)
}

fn store<'a>(call: &Call<'a>, data: V<'a>, spacing: Spacing) {
    place(call, data.lanes(), spacing).store(data);
}

fn store_half(call: &Call, spacing: Spacing) {
    store(call, to_half(call.args[0], call.rounding.unwrap_or(Rounding::Nearest)), spacing);
}
