//! Rewrites each address in a small object as `base + scale * index + displacement`, with a 32-bit
//! index. An index that stays inside such an object cannot have wrapped, whatever its C type, so
//! neighbouring work-items are seen to make neighbouring accesses.

use super::copy::{Replace, rewrite};
use crate::compiler::ir::{Binary, Builder, Cast, Cfg, Function, Op, Scalar, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// No object that this pass may see is larger.
pub const SMALL_OBJECT_BYTES: u64 = 1 << 30;
const LARGEST_DISPLACEMENT: u64 = 1 << 26;
const MOST_TERMS: usize = 8;
const MOST_LOADED_TERMS: usize = 3;
const DEEPEST_TERM: u32 = 8;

/// A sum of multiples of values, with wrapping arithmetic.
#[derive(Default)]
pub struct Sum {
    pub terms: SmallVec<(Value, i64), 4>,
    pub constant: i64,
}

impl Sum {
    /// Adds `factor * value`, looking through arithmetic of the value's own width.
    pub fn add(&mut self, function: &Function, value: Value, factor: i64) {
        self.add_within(function, value, factor, DEEPEST_TERM);
    }

    fn add_within(&mut self, function: &Function, value: Value, factor: i64, depth: u32) {
        let inst = &function[value];
        let constant = inst.args.get(1).and_then(|&second| function.integer(second));
        let may_split = depth > 0 && self.terms.len() < MOST_TERMS;
        let mut add_arg = |index: usize, times: i64| {
            self.add_within(function, inst.args[index], factor.wrapping_mul(times), depth - 1);
        };
        match (inst.op, constant) {
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), _) if may_split => {
                add_arg(0, 1);
                add_arg(1, if op == Binary::Add { 1 } else { -1 });
            }
            (Op::Binary(Binary::Mul), Some(times)) if may_split => add_arg(0, times),
            (Op::Binary(Binary::Shl), Some(count)) if may_split => add_arg(0, 1 << count),
            (Op::Const(bits), _) => {
                let number = inst.ty.scalar.signed(bits);
                self.constant = self.constant.wrapping_add(number.wrapping_mul(factor));
            }
            _ => match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor),
                None => self.terms.push((value, factor)),
            },
        }
    }

    /// The sum, and every part of it, fits in 32 bits.
    pub fn is_exact(&self, function: &Function) -> bool {
        let reach = |&(value, factor): &(Value, i64)| {
            let facts = function[value].facts;
            u128::from(facts.low.unsigned_abs().max(facts.high.unsigned_abs()))
                * u128::from(factor.unsigned_abs())
        };
        let total = self
            .terms
            .iter()
            .map(reach)
            .fold(self.constant.unsigned_abs().into(), u128::saturating_add);
        total < 1 << 31
    }

    pub fn emit(&self, b: &mut Builder, ty: Type) -> Value {
        let mut total = b.int(ty, 0);
        for &(value, factor) in &self.terms {
            let (op, times) = match factor.checked_neg() {
                Some(negated) if factor < 0 => (Binary::Sub, negated),
                _ => (Binary::Add, factor),
            };
            let term = b.binary_with(Binary::Mul, value, times);
            total = b.binary(op, total, term);
        }
        b.binary_with(Binary::Add, total, self.constant)
    }
}

#[derive(Clone, Copy, Default)]
struct Source {
    /// Of the loop in which the value is made.
    depth: u32,
    is_loaded: bool,
}

/// `is_small` says whether a pointer is known to point into a small object.
pub fn narrow_indices(
    function: &Function,
    cfg: &Cfg,
    is_small: impl Fn(Value) -> bool,
) -> Function {
    let mut sources = SecondaryMap::<Value, Source>::new();
    let mut seen = 0;
    let source_homes = super::ssa::homes(function, cfg);
    let change = |b: &mut Builder, value: Value, args: &[Value]| {
        // Whatever was made since the last instruction belongs to about the same loop as this one.
        let depth = source_homes[value].map_or(0, |home| cfg.depth(home));
        if source_homes[value].is_some() {
            for (made, inst) in b.function.values.iter().skip(seen) {
                let is_loaded = matches!(inst.op, Op::Load(_))
                    || inst.args.iter().any(|&arg| sources[arg].is_loaded);
                sources[made] = Source { depth, is_loaded };
            }
            seen = b.function.values.len();
        }
        let place = function.place(value).map(|place| place.pointer);
        let is_atomic = matches!(function[value].op, Op::Atomic(..));
        let pointer = place.or(is_atomic.then(|| function[value].args[0]));
        pointer.filter(|&pointer| is_small(pointer))?;
        let mut args: SmallVec<Value, 3> = args.into();
        args[0] = normalise(b, args[0], &sources);
        Some(b.emit(function[value].op, function[value].ty, &args))
    };
    rewrite(function, cfg, &mut Replace(change))
}

fn normalise(b: &mut Builder, pointer: Value, sources: &SecondaryMap<Value, Source>) -> Value {
    let (mut base, mut bytes) = (pointer, Sum::default());
    while let Some([inner, offset]) = b.function.operands(base, Op::PtrAdd) {
        bytes.add(&b.function, offset, 1);
        base = inner;
    }
    if bytes.terms.is_empty() {
        return pointer;
    }
    // Each step down a tree or through a table would sum all the steps before it again.
    let is_chain = |sum: &Sum| {
        sum.terms.iter().filter(|term| sources[term.0].is_loaded).count() > MOST_LOADED_TERMS
    };
    // An extended sum that cannot have wrapped is the sum of its extended terms.
    for (value, factor) in std::mem::take(&mut bytes.terms) {
        let mut inner = Sum::default();
        if let Some([narrow]) = b.function.operands(value, Op::Cast(Cast::SExt)) {
            inner.add(&b.function, narrow, 1);
        }
        if inner.terms.is_empty() || !inner.is_exact(&b.function) || is_chain(&inner) {
            inner = Sum { terms: [(value, 1)].as_slice().into(), constant: 0 };
        }
        bytes.terms.extend(inner.terms.iter().map(|term| (term.0, term.1.wrapping_mul(factor))));
        bytes.constant = bytes.constant.wrapping_add(inner.constant.wrapping_mul(factor));
    }
    let peels = bytes.constant.unsigned_abs() <= LARGEST_DISPLACEMENT;
    let (mut displacement, kept) = if peels { (bytes.constant, 0) } else { (0, bytes.constant) };
    let shift = bytes.terms.iter().fold(8 | kept, |all, term| all | term.1).trailing_zeros();
    let mut index_within = |depth: u32| {
        let mut index = Sum { constant: kept >> shift, ..Sum::default() };
        for &(value, factor) in &bytes.terms {
            let narrow = b.cast(Cast::Narrow, value, Scalar::I32);
            index.add_within(&b.function, narrow, factor >> shift, depth);
        }
        index
    };
    let mut index = index_within(DEEPEST_TERM);
    if is_chain(&index) {
        index = index_within(1);
    }
    let constant_bytes = i64::from(index.constant as i32) << shift;
    if constant_bytes.unsigned_abs() <= LARGEST_DISPLACEMENT {
        displacement += constant_bytes;
        index.constant = 0;
    }
    // Terms that inner loops leave alone come first, so that their sum can be hoisted.
    index.terms.sort_by_key(|&(value, _)| (sources[value].depth, value));
    let index = index.emit(b, Type::I32);
    let wide = b.cast(Cast::IndexExt, index, Scalar::I64);
    let element = b.element(base, wide, 1 << shift);
    b.offset(element, displacement)
}
