//! Runs the float functions of one argument, as compiled, over evenly spaced bit patterns.
//! With `SANDHILL_SWEEP_STEP=1` that is every float.
//!
//! MPFR is too slow for so many, so a kernel compares each result with the double function, which
//! `accuracy` checks. MPFR then measures the error at the worst arguments that were found.

use crate::accuracy::measure;
use crate::common::session;
use crate::common::session::set_arg;
use crate::interpreted::Interpreted;
use crate::reference::FUNCTIONS;
use sandhill::compiler::builtins::Element::Float;

const ITEMS: usize = 1024;

const SOURCE: &str = "
    kernel void sweep(global uint *arguments, global uint *results, uint step, uint rounds) {
        uint item = get_global_id(0), stride = step * get_global_size(0), bits = item * step;
        uint worst_bits = 0;
        float worst_result = F(0.0f);
        double worst = 0;
        for (uint turn = 0; turn < rounds; turn++, bits += stride) {
            float x = as_float(bits), got = F(x);
            double want = F((double)x);
            double power = clamp(as_double(as_long(want) & 0x7ff0000000000000), 0x1p-126, 0x1p127);
            double error = fabs(clamp((double)got, -0x1p128, 0x1p128) - want) / power;
            error = got == (float)want ? 0 : error;
            error = isnan(got) ? INFINITY : error;
            error = isnan(want) ? (isnan(got) ? 0 : INFINITY) : error;
            bool is_worse = (error > worst) & !(x < LEAST);
            worst = is_worse ? error : worst;
            worst_bits = is_worse ? bits : worst_bits;
            worst_result = is_worse ? got : worst_result;
        }
        arguments[item] = worst_bits;
        results[item] = as_uint(worst_result);
    }";

#[test]
fn compiled_float_functions_are_within_their_bounds() {
    let step = std::env::var("SANDHILL_SWEEP_STEP").map_or(4099, |text| text.parse().unwrap());
    let rounds = ((1 << 32) / ITEMS as u64).div_ceil(u64::from(step)) as u32;
    let session = session();
    let mut failures = Vec::new();
    for function in FUNCTIONS {
        let name = function.name;
        if Interpreted::on_each_cpu(name, Float, 1)[0].elements().len() > 1 {
            continue;
        }
        // The relative error of `lgamma` has no bound beside its negative zeros.
        let least = if name == "lgamma" { "0" } else { "-INFINITY" };
        let source = format!("#define F {name}\n#define LEAST {least}\n{SOURCE}");
        let kernel = session.kernel(&source, "sweep");
        let buffers = [(); 2].map(|()| session.upload(&[0u32; ITEMS]));
        set_arg(&kernel, 0, *buffers[0]);
        set_arg(&kernel, 1, *buffers[1]);
        set_arg::<u32>(&kernel, 2, step);
        set_arg(&kernel, 3, rounds);
        session.launch(&kernel, &[ITEMS], &[64]);
        let [arguments, results] = buffers.map(|buffer| session.download::<u32>(&buffer));
        let errors = arguments.iter().zip(results).map(|(&argument, result)| {
            (measure(function, &[Float], &[argument.into()], &[result.into()])[0], argument)
        });
        let (worst, at) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let report = format!("{name}: {worst:.2} ulp at {:e}", f32::from_bits(at));
        println!("{report}");
        failures.extend((worst > function.bound).then_some(report));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
