//! Loops that one work-item runs on its own, against the interpreter, at every length near a vector's.

use crate::compare::{Case, Input};
use sandhill::runtime::launch::NdRange;

/// Each has `a` and `out`, which are `n + 1` words long, and a total `s`.
const LOOPS: [&str; 15] = [
    "for (int i = 0; i < n; i++) out[i] = a[i] * 3 + i;",
    "for (size_t i = 1; i <= n; i++) out[i] = as_int(sqrt((float)(uint)a[i - 1])) + a[0];",
    "for (uint i = 0; i != n; i++) s += a[i] / 7 - 5;",
    "for (int i = 0; i < (long)n * 4; i++) s ^= ((global const char *)a)[i] << (i & 7);",
    "for (int i = 0; i < 2 * n; i++) ((global short *)out)[i] = ((global const uchar *)a)[i];",
    "int m = 9; for (int i = 0; i < n; i++) m = min(m, a[i]), s -= a[i] > 0; s += m;",
    "for (int i = 0; i < n; i++) if (a[i] & 8) s += 2;",
    "for (global const int *p = a, *end = a + n; p < end; p++) s = max(s, *p);",
    "int k = 3; for (int i = 0; i < n; i++, k += 5) out[i] += k; s = k;",
    // Iterations that depend on each other.
    "for (int i = 0; i < n; i++) out[i + 1] = out[i] + a[i];",
    "for (int i = 0; i < n; i++) out[i] = s += a[i];",
    "for (int i = 0; i < n; i++) s = (s + a[i]) ^ i;",
    "for (int i = 0; i < n; i++) out[i] = out[n / 2] + a[i];",
    "int t = 0; for (int i = 0; i < n; i++) t += a[i], s += t;",
    "float f = 0; for (int i = 0; i < n; i++) f += a[i]; s = as_int(f);",
];

#[test]
fn loops_give_the_same_whether_or_not_their_iterations_share_vectors() {
    for (body, count) in LOOPS.iter().flat_map(|body| [0, 8, 9, 147].map(|count| (body, count))) {
        let source = format!(
            "kernel void k(global const int *a, global int *out, int n) {{
                int s = 1; {body} out[n] += s;
            }}"
        );
        let words = (0..=count).flat_map(|at: i32| at.wrapping_mul(-1_640_531_535).to_le_bytes());
        let words = Input::Buffer(words.collect());
        let range = NdRange { dimensions: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        let case = Case { source, range, inputs: vec![words.clone(), words, Input::Int(count)] };
        let outcome = case.agreed_result(|_, _| true);
        assert_eq!(outcome.err(), None, "{body} with n = {count}");
    }
}
