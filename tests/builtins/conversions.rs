//! `convert_` and the conversions of halves, in every rounding mode, against MPFR.

use crate::interpreted::Interpreted;
use crate::reference::{PRECISION, rounded};
use crate::samples::{FLOATS, INTEGERS, cases, is_same, saturated, to_bits, to_integer, to_number};
use rug::Float;
use rug::float::Round;
use sandhill::compiler::builtins::Element;

const MODES: [(&str, Round); 4] =
    [("_rte", Round::Nearest), ("_rtz", Round::Zero), ("_rtp", Round::Up), ("_rtn", Round::Down)];

/// The usual samples, and those around each power of two at which some type ends.
fn operands(element: Element) -> Vec<(u64, Float)> {
    let mut all = cases(&[element], 200).concat();
    for power in [7, 8, 15, 16, 24, 31, 32, 53, 63, 64] {
        for sign in [-1.0, 1.0] {
            let bits = to_bits(element, sign * 2f64.powi(power));
            let is_held = element.bits() >= 32;
            all.extend(
                [-1, 0, 1]
                    .into_iter()
                    .filter(|_| is_held)
                    .map(|step| bits.wrapping_add_signed(step) & element.scalar().ones()),
            );
        }
    }
    let exact = |bits| match element.scalar().is_float() {
        true => Float::with_val(PRECISION, to_number(element, bits)),
        false => Float::with_val(PRECISION, to_integer(element, bits)),
    };
    all.into_iter().map(|bits| (bits, exact(bits))).collect()
}

#[test]
fn conversions_to_floats_round_as_named() {
    for from in INTEGERS.into_iter().chain(FLOATS) {
        for to in FLOATS {
            for (suffix, mode) in MODES.into_iter().chain([("", Round::Nearest)]) {
                let name = format!("convert_{}{suffix}", to.name());
                let [mut convert, _] = Interpreted::on_each_cpu(&name, from, 1);
                for (bits, exact) in operands(from) {
                    let got = to_number(to, convert.apply(&[bits])[0]);
                    assert!(
                        is_same(got, rounded(to, &exact, mode)),
                        "{name}({from:?} {exact}): {got}"
                    );
                }
            }
        }
    }
}

#[test]
fn conversions_to_integers_round_and_saturate_as_named() {
    for from in INTEGERS.into_iter().chain(FLOATS) {
        for to in INTEGERS {
            for (suffix, mode) in MODES.into_iter().chain([("", Round::Zero)]) {
                let [[mut plain, _], [mut saturating, _]] = ["", "_sat"].map(|sat| {
                    Interpreted::on_each_cpu(
                        &format!("convert_{}{sat}{suffix}", to.name()),
                        from,
                        1,
                    )
                });
                for (bits, exact) in operands(from) {
                    let bounded = exact.clone().clamp(&-1e30, &1e30).to_integer_round(mode);
                    let whole = bounded.map_or(0, |(whole, _)| whole.to_i128().unwrap());
                    let context = format!("{from:?} {} to {to:?}{suffix}", exact.to_f64());
                    let got = to_integer(to, saturating.apply(&[bits])[0]);
                    assert_eq!(got, saturated(to, whole), "{context}, saturated");
                    if !from.scalar().is_float() || (got == whole && !exact.is_nan()) {
                        let wrapped = crate::samples::held(to, whole as u64);
                        assert_eq!(plain.apply(&[bits]), [wrapped], "{context}");
                    }
                }
            }
        }
    }
}

fn half_value(half: u64) -> f64 {
    let (exponent, fraction) = ((half >> 10 & 31) as i32, (half & 1023) as f64);
    let magnitude = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if half >> 15 == 0 { magnitude } else { -magnitude }
}

#[test]
fn every_half_loads_exactly() {
    let [mut load, _] = Interpreted::on_each_cpu("vload_half", Element::ULong, 1);
    for half in 0..1 << 16 {
        load.point_at(half);
        let loaded = load.apply(&[0])[0];
        assert!(is_same(to_number(Element::Float, loaded), half_value(half)), "{half:x}");
    }
}

#[test]
fn halves_are_stored_with_one_rounding() {
    for from in FLOATS {
        // Ties between halves, and their closest neighbours.
        let ties = (0..0x7c00).step_by(37).chain([0x3ff, 0x7bff]).map(|half| {
            to_bits(from, (half_value(half) + half_value(half + 1).min(65536.0)) / 2.0)
        });
        let near = ties.flat_map(|tie| [tie - 1, tie, tie + 1, tie | from.scalar().sign_bit()]);
        let operands: Vec<_> = near.chain(cases(&[from], 1000).concat()).collect();
        for (suffix, mode) in MODES.into_iter().chain([("", Round::Nearest)]) {
            let [mut store, _] = Interpreted::on_each_cpu(&format!("vstore_half{suffix}"), from, 1);
            for &bits in &operands {
                let exact = Float::with_val(PRECISION, to_number(from, bits));
                let stored = store.apply(&[bits, 0])[0];
                let want = rounded(Element::Half, &exact, mode);
                assert!(is_same(half_value(stored), want), "{exact}{suffix}: {stored:x}");
            }
        }
    }
}
