//! Random arithmetic on bytes and shorts, which may be done in packed lanes, against the interpreter.

use crate::compare::{Case, Input};
use fastrand::Rng;
use sandhill::runtime::launch::NdRange;
use sandhill::runtime::settings::Simd;

const TYPES: [&str; 4] = ["uchar", "char", "ushort", "short"];
const ITEMS: usize = 512;

struct Writer {
    random: Rng,
    /// Empty for scalars.
    lanes: &'static str,
    element: &'static str,
}

impl Writer {
    /// Of type `int`, or a vector of them.
    fn expression(&mut self, depth: u32) -> String {
        let (lanes, element) = (self.lanes, self.element);
        let number = self.random.choice([1, 2, 3, 7, 9, 25, 100, 128, 255, 256, 4097]).unwrap();
        if depth == 0 {
            let at = self.random.usize(..5);
            let read = match self.random.u8(..8) {
                0 => return format!("(int{lanes})({number})"),
                1 => return format!("(int{lanes})(({element})n)"),
                _ if lanes.is_empty() => format!("in[i + {at}]"),
                _ => format!("vload{lanes}(i, in + {at})"),
            };
            return format!("convert_int{lanes}({read})");
        }
        let [a, b, c, d] =
            [depth - 1, self.random.u32(..depth), 0, 0].map(|it| self.expression(it));
        let count = self.random.u32(1..9);
        let test = self.random.choice(["<", "<=", "==", "!=", ">"]).unwrap();
        match self.random.u8(..13) {
            0 | 1 => {
                format!("({a} {} {b})", self.random.choice(["+", "-", "&", "|", "^"]).unwrap())
            }
            2 => format!("({a} + {b})"),
            3 => format!("({a} * {c})"),
            4 => format!("min({a}, {b})"),
            5 => format!("max({a}, {b})"),
            6 => format!("({a} >> {count})"),
            7 => format!("({a} << {count})"),
            8 => format!("({a} / {number})"),
            9 => format!("({c} {test} {d} ? {a} : {b})"),
            10 => format!("({a} {test} {c} && {d} > {number} ? {b} : {c})"),
            11 => format!("convert_int{lanes}(convert_{element}{lanes}_sat({a}))"),
            _ => format!("convert_int{lanes}(convert_{element}{lanes}({a}))"),
        }
    }
}

fn case(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed);
    let element = TYPES[random.choice([0, 0, 0, 1, 2, 3]).unwrap()];
    let stored = if random.bool() { element } else { random.choice(TYPES).unwrap() };
    let (lanes, depth) = (random.choice(["", "", "8", "16"]).unwrap(), random.u32(..4));
    let mut bytes = |count: usize| Input::Buffer((0..count).map(|_| random.u8(..)).collect());
    let inputs = vec![bytes(32 * ITEMS + 8), bytes(32 * ITEMS), Input::Int(random.i32(..))];
    let value = Writer { random, lanes, element }.expression(depth);
    let source = format!(
        "kernel void k(global const {element} *in, global {stored}{lanes} *out, int n) {{
            size_t i = get_global_id(0);
            out[i] = convert_{stored}{lanes}({value});
        }}"
    );
    let range = NdRange { dimensions: 1, offset: [0; 3], global: [ITEMS, 1, 1], local: None };
    Case { source, range, inputs }
}

#[test]
fn narrow_arithmetic_agrees_on_every_path() {
    for case in crate::random::seeds().map(case) {
        let outcome = case.agreed_result(|simd, _| simd == Simd::Bits256);
        assert_eq!(outcome.err(), None, "{}", case.source);
    }
}
