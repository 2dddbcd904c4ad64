//! A job for each math built-in, which applies it to ordinary arguments.
//!
//! Results are checked only well enough to know that the work was done; accuracy has its own tests.

use crate::workloads::job::{Job, within};
use bytemuck::Pod;
use libm::*;
use std::f64::consts::PI;
use std::ops::Range;

/// Few enough to stay in the cache, and enough to hide the cost of a launch.
pub const VALUES: usize = 1 << 18;

const SOURCE: &str = "
    __kernel void apply(__global const REAL *xs, __global const REAL *ys, __global REAL *out) {
        int i = get_global_id(0), whole = 0;
        REAL x = xs[i], y = ys[i], part = -0.0f;
        REAL result = CALL;
        out[i] = whole ? result + whole : result + part;
    }";

pub struct Function {
    pub name: &'static str,
    arguments: &'static str,
    /// Of both `x` and `y`.
    range: Range<f32>,
    /// The result, plus what the function stores in `part` or `whole`.
    host: fn(f64, f64) -> f64,
}

impl Function {
    /// Such a function takes only floats.
    pub fn is_approximate(&self) -> bool {
        self.name.starts_with("half_") || self.name.starts_with("native_")
    }

    pub fn job(&self, double: bool) -> Job {
        if double { self.job_in::<f64>("double", 1e-12) } else { self.job_in::<f32>("float", 1e-5) }
    }

    fn job_in<T: Pod + From<f32> + Into<f64>>(&self, real: &str, error: f64) -> Job {
        let Self { name, arguments, range: Range { start, end }, host } = *self;
        let mut job = Job::new(&format!("#define CALL {name}({arguments})\n{SOURCE}"));
        job.define("REAL", real);
        let values = [(); 2].map(|()| job.floats(VALUES, start, end));
        let widened = |values: &Vec<f32>| Vec::from_iter(values.iter().copied().map(T::from));
        let [xs, ys] = values.each_ref().map(|values| job.input(&widened(values)));
        let out = job.output::<T>(VALUES);
        job.launch("apply", &[&xs, &ys, &out], [VALUES], [256]);
        let results = (0..VALUES).map(move |i| host(values[0][i].into(), values[1][i].into()));
        let tolerance = within(if self.is_approximate() { 1e-2 } else { error });
        job.expect::<T, _>(out, tolerance, || results);
        job
    }
}

macro_rules! functions {
    (|$x:ident, $y:ident| $($name:ident, $arguments:literal, $range:expr, $host:expr;)*) => {
        #[allow(unused_variables, reason = "most functions take one argument")]
        pub const FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            arguments: $arguments,
            range: $range,
            host: |$x, $y| $host,
        }),*];
    };
}

functions! { |x, y|
    acos, "x", -1.0..1.0, acos(x);
    acosh, "x", 1.0..100.0, acosh(x);
    acospi, "x", -1.0..1.0, acos(x) / PI;
    asin, "x", -1.0..1.0, asin(x);
    asinh, "x", -100.0..100.0, asinh(x);
    asinpi, "x", -1.0..1.0, asin(x) / PI;
    atan, "x", -10.0..10.0, atan(x);
    atan2, "x, y", -10.0..10.0, atan2(x, y);
    atan2pi, "x, y", -10.0..10.0, atan2(x, y) / PI;
    atanh, "x", -0.9..0.9, atanh(x);
    atanpi, "x", -10.0..10.0, atan(x) / PI;
    cbrt, "x", -100.0..100.0, cbrt(x);
    ceil, "x", -100.0..100.0, ceil(x);
    copysign, "x, y", -10.0..10.0, copysign(x, y);
    cos, "x", -10.0..10.0, cos(x);
    cosh, "x", -10.0..10.0, cosh(x);
    cospi, "x", -10.0..10.0, cos(PI * x);
    erf, "x", -4.0..4.0, erf(x);
    erfc, "x", -4.0..4.0, erfc(x);
    exp, "x", -10.0..10.0, exp(x);
    exp10, "x", -10.0..10.0, exp10(x);
    exp2, "x", -10.0..10.0, exp2(x);
    expm1, "x", -10.0..10.0, expm1(x);
    fabs, "x", -10.0..10.0, fabs(x);
    fdim, "x, y", -10.0..10.0, fdim(x, y);
    floor, "x", -100.0..100.0, floor(x);
    fma, "x, y, x", -2.0..2.0, x * y + x;
    fmax, "x, y", -10.0..10.0, fmax(x, y);
    fmin, "x, y", -10.0..10.0, fmin(x, y);
    fmod, "x, y", 0.1..100.0, fmod(x, y);
    fract, "x, &part", -10.0..10.0, x;
    frexp, "x, &whole", -10.0..10.0, frexp(x).0 + f64::from(frexp(x).1);
    hypot, "x, y", -10.0..10.0, hypot(x, y);
    ilogb, "x", 0.1..100.0, ilogb(x).into();
    ldexp, "x, (int)y", -10.0..10.0, ldexp(x, y as i32);
    lgamma, "x", 0.1..30.0, lgamma(x);
    lgamma_r, "x, &whole", 0.1..30.0, lgamma(x) + 1.0;
    log, "x", 0.1..100.0, log(x);
    log10, "x", 0.1..100.0, log10(x);
    log1p, "x", -0.9..100.0, log1p(x);
    log2, "x", 0.1..100.0, log2(x);
    logb, "x", 0.1..100.0, ilogb(x).into();
    mad, "x, y, x", -2.0..2.0, x * y + x;
    maxmag, "x, y", -10.0..10.0, if (fabs(x), x) > (fabs(y), y) { x } else { y };
    minmag, "x, y", -10.0..10.0, if (fabs(x), x) < (fabs(y), y) { x } else { y };
    modf, "x, &part", -10.0..10.0, x;
    nextafter, "x, y", -10.0..10.0, x;
    pow, "x, y", 0.1..10.0, pow(x, y);
    pown, "x, (int)y", 0.1..10.0, pow(x, trunc(y));
    powr, "x, y", 0.1..10.0, pow(x, y);
    remainder, "x, y", 0.1..100.0, remainder(x, y);
    remquo, "x, y, &whole", 1.0..7.0, remainder(x, y) + rint(x / y);
    rint, "x", -100.0..100.0, rint(x);
    rootn, "x, (int)y", 1.0..10.0, pow(x, 1.0 / trunc(y));
    round, "x", -100.0..100.0, round(x);
    rsqrt, "x", 0.1..100.0, 1.0 / sqrt(x);
    sin, "x", -10.0..10.0, sin(x);
    sincos, "x, &part", -10.0..10.0, sin(x) + cos(x);
    sinh, "x", -10.0..10.0, sinh(x);
    sinpi, "x", -10.0..10.0, sin(PI * x);
    sqrt, "x", 0.1..100.0, sqrt(x);
    tan, "x", -10.0..10.0, tan(x);
    tanh, "x", -5.0..5.0, tanh(x);
    tanpi, "x", -0.4..0.4, tan(PI * x);
    tgamma, "x", 0.1..30.0, tgamma(x);
    trunc, "x", -100.0..100.0, trunc(x);

    half_cos, "x", -3.0..3.0, cos(x);
    half_divide, "x, y", 0.1..100.0, x / y;
    half_exp, "x", -10.0..10.0, exp(x);
    half_exp10, "x", -10.0..10.0, exp10(x);
    half_exp2, "x", -10.0..10.0, exp2(x);
    half_log, "x", 0.1..100.0, log(x);
    half_log10, "x", 0.1..100.0, log10(x);
    half_log2, "x", 0.1..100.0, log2(x);
    half_powr, "x, y", 0.1..10.0, pow(x, y);
    half_recip, "x", 0.1..100.0, 1.0 / x;
    half_rsqrt, "x", 0.1..100.0, 1.0 / sqrt(x);
    half_sin, "x", -3.0..3.0, sin(x);
    half_sqrt, "x", 0.1..100.0, sqrt(x);
    half_tan, "x", -1.0..1.0, tan(x);

    native_cos, "x", -3.0..3.0, cos(x);
    native_divide, "x, y", 0.1..100.0, x / y;
    native_exp, "x", -10.0..10.0, exp(x);
    native_exp10, "x", -10.0..10.0, exp10(x);
    native_exp2, "x", -10.0..10.0, exp2(x);
    native_log, "x", 0.1..100.0, log(x);
    native_log10, "x", 0.1..100.0, log10(x);
    native_log2, "x", 0.1..100.0, log2(x);
    native_powr, "x, y", 0.1..10.0, pow(x, y);
    native_recip, "x", 0.1..100.0, 1.0 / x;
    native_rsqrt, "x", 0.1..100.0, 1.0 / sqrt(x);
    native_sin, "x", -3.0..3.0, sin(x);
    native_sqrt, "x", 0.1..100.0, sqrt(x);
    native_tan, "x", -1.0..1.0, tan(x);
}
