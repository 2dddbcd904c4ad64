//! Comparisons and tests, and the functions that pick bits or lanes.

use super::Element::{Char, Int, Long, Short};
use super::expr::V;
use super::table::Body::{self, General, One, Three, Two};
use super::table::Shape::{Shuffled, Signed, T, Truth, Unsigned};
use super::table::{Call, FLOATS, INT, NUMBERS, Row};

const fn test(names: &'static [&'static str], body: Body) -> Row {
    let row = Row::new(names, FLOATS, body);
    if matches!(body, One(_)) { row.typed(&[&[Truth, T]]) } else { row.typed(&[&[Truth, T, T]]) }
}

const fn summary(names: &'static [&'static str], body: Body) -> Row {
    Row::new(names, &[Char, Short, Int, Long], body).typed(&[&[INT, T]])
}

pub const ROWS: &[Row] = &[
    test(&["isequal"], Two(|x, y| x.eq(y))),
    test(&["isnotequal"], Two(|x, y| x.ne(y))),
    test(&["isgreater"], Two(|x, y| x.gt(y))),
    test(&["isgreaterequal"], Two(|x, y| x.ge(y))),
    test(&["isless"], Two(|x, y| x.lt(y))),
    test(&["islessequal"], Two(|x, y| x.le(y))),
    test(&["islessgreater"], Two(|x, y| x.lt(y) | x.gt(y))),
    test(&["isordered"], Two(|x, y| x.eq(x) & y.eq(y))),
    test(&["isunordered"], Two(|x, y| x.is_nan() | y.is_nan())),
    test(&["isfinite"], One(|x| x.is_finite())),
    test(&["isinf"], One(|x| x.is_infinite())),
    test(&["isnan"], One(|x| x.is_nan())),
    test(&["isnormal"], One(isnormal)).keeping_halves(),
    test(&["signbit"], One(|x| x.is_sign_set())),
    summary(&["any"], One(|x| x.reduce(|a, b| a | b).lt(0))),
    summary(&["all"], One(|x| x.reduce(|a, b| a & b).lt(0))),
    Row::new(&["bitselect"], NUMBERS, Three(bitselect)).keeping_halves(),
    Row::new(&["select"], NUMBERS, Three(select))
        .typed(&[&[T, T, T, Signed], &[T, T, T, Unsigned]])
        .keeping_halves(),
    Row::new(&["shuffle"], NUMBERS, General(shuffle))
        .typed(&[&[T, Shuffled, Unsigned]])
        .wide(&[2, 4, 8, 16])
        .keeping_halves(),
    Row::new(&["shuffle2"], NUMBERS, General(shuffle))
        .typed(&[&[T, Shuffled, Shuffled, Unsigned]])
        .wide(&[2, 4, 8, 16])
        .keeping_halves(),
];

fn isnormal(x: V) -> V {
    x.widened().is_finite() & x.widened().abs().ge(x.format().least_normal())
}

fn bitselect<'a>(a: V<'a>, b: V<'a>, mask: V<'a>) -> V<'a> {
    (a.bits() ^ ((a.bits() ^ b.bits()) & mask.bits())).bits_as(a.element)
}

fn select<'a>(a: V<'a>, b: V<'a>, choice: V<'a>) -> V<'a> {
    let signed = choice.wrapped_to(choice.bits().element);
    a.unless(if a.lanes() == 1 { choice.ne(0) } else { signed.lt(0) }, b)
}

fn shuffle<'a>(call: &Call<'a>) -> V<'a> {
    let (indices, sources) = call.args.split_last().expect("a shuffle has a mask");
    let lanes: Vec<_> = sources.iter().flat_map(|source| source.split()).collect();
    V::join(indices.split().into_iter().map(|index| pick(&lanes, index)))
}

/// `choices[index % choices.len()]`, for a length that is a power of two. A constant index folds
/// to its choice.
pub fn pick<'a>(choices: &[V<'a>], index: V<'a>) -> V<'a> {
    if let [only] = choices {
        return *only;
    }
    let (low, high) = choices.split_at(choices.len() / 2);
    (index & low.len() as i64).eq(0).select(pick(low, index), pick(high, index))
}
