//! Bit fields, bit reversal, and the dot products of four bytes.

use super::Element::{self, Char, Int, UChar};
use super::expr::V;
use super::integer::add_sat;
use super::table::Body::{General, One};
use super::table::Shape::{Signed, T, Unsigned};
use super::table::{Call, INT, INTEGERS, Row, Shape, UINT, number};

const CHARS: Shape = number(Char, 4);
const UCHARS: Shape = number(UChar, 4);

/// The table, given the forms of dot product (each as its suffix, the types of the two operands'
/// bytes, and its result), and the other rows.
macro_rules! with_packed_dots {
    ($($suffix:literal $a:ident $b:ident $sum:ident),*; $($other:expr,)*) => {&[
        $(
            Row::fixed(
                &[concat!("dot_4x8packed_", $suffix)],
                &[&[$sum, UINT, UINT]],
                General(|call| dot(call, unpack(call.args[0], $a), unpack(call.args[1], $b))),
            ),
            Row::fixed(
                &[concat!("dot_acc_sat_4x8packed_", $suffix)],
                &[&[$sum, UINT, UINT, $sum]],
                General(|call| dot(call, unpack(call.args[0], $a), unpack(call.args[1], $b))),
            ),
        )*
        $($other,)*
    ]};
}

pub const ROWS: &[Row] = with_packed_dots! {
    "uu_uint" UChar UChar UINT, "ss_int" Char Char INT, "us_int" UChar Char INT,
    "su_int" Char UChar INT;
    Row::fixed(
        &["dot"],
        &[&[UINT, UCHARS, UCHARS], &[INT, CHARS, CHARS], &[INT, UCHARS, CHARS], &[INT, CHARS, UCHARS]],
        General(|call| dot(call, call.args[0], call.args[1])),
    ),
    Row::fixed(
        &["dot_acc_sat"],
        &[
            &[UINT, UCHARS, UCHARS, UINT],
            &[INT, CHARS, CHARS, INT],
            &[INT, UCHARS, CHARS, INT],
            &[INT, CHARS, UCHARS, INT],
        ],
        General(|call| dot(call, call.args[0], call.args[1])),
    ),
    Row::new(&["bitfield_insert"], INTEGERS, General(insert)).typed(&[&[T, T, T, UINT, UINT]]),
    Row::new(&["bitfield_extract_signed"], INTEGERS, General(extract))
        .typed(&[&[Signed, T, UINT, UINT]]),
    Row::new(&["bitfield_extract_unsigned"], INTEGERS, General(extract))
        .typed(&[&[Unsigned, T, UINT, UINT]]),
    Row::new(&["bit_reverse"], INTEGERS, One(reverse)),
};

fn unpack(word: V, byte: Element) -> V {
    V::join((0..4).map(|index| (word >> (8 * index)).wrapped_to(byte)))
}

/// A third argument is added, with saturation.
fn dot<'a>(call: &Call<'a>, a: V<'a>, b: V<'a>) -> V<'a> {
    let sum = (a.to(Int) * b).reduce(|a, b| a + b).bits_as(call.result().element);
    call.args.get(2).map_or(sum, |&start| add_sat(start, sum))
}

/// The last two arguments, as wide as the first is held, and that width.
fn field<'a>(call: &Call<'a>) -> (V<'a>, V<'a>, i64) {
    let held = call.args[0].ty().scalar.bits();
    let [offset, count] =
        [2, 1].map(|back| call.args[call.args.len() - back].to(Element::integer(held, true)));
    (offset, count, held.into())
}

fn insert<'a>(call: &Call<'a>) -> V<'a> {
    let (base, inserted, (offset, count, held)) = (call.args[0], call.args[1], field(call));
    let mask = (count.constant(-1) >> (held - count)).unless(count.eq(0), 0) << offset;
    base ^ ((base ^ (inserted << offset)) & mask)
}

/// The result's type says whether the field has a sign.
fn extract<'a>(call: &Call<'a>) -> V<'a> {
    let (offset, count, held) = field(call);
    let at_top = call.args[0].bits_as(call.result().element) << (held - count - offset);
    (at_top >> (held - count)).unless(count.eq(0), 0)
}

/// Swaps neighbouring bits, then pairs, and so on.
fn reverse(x: V) -> V {
    (0..x.element.bits().ilog2()).fold(x, |x, level| {
        let step: i64 = 1 << level;
        let low = (u64::MAX / ((1 << step) + 1)) as i64;
        (x.shift_down(step) & low) | ((x & low) << step)
    })
}
