//! Regroups sums and chains of exclusive-ors on integer vectors. The terms that a loop leaves alone
//! come first, so that their part can be hoisted, and the term that is ready last comes last, which
//! shortens the chain through it.

use crate::compiler::ir::{Binary, Cfg, Facts, Function, Op, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

const MOST_TERMS: usize = 16;

/// The depth of loop in which a value changes, and how many operations it waits for there.
type Readiness = (u32, u32);
type Values = SmallVec<Value, 8>;

fn is_regrouped(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.ty.is_vector() && matches!(inst.op, Op::Binary(Binary::Add | Binary::Xor))
}

/// No instruction leaves its block, so a pass that hoists them should follow.
pub fn reassociate(function: &mut Function, cfg: &Cfg) {
    let mut uses = SecondaryMap::<Value, u32>::with_capacity(function.values.len());
    cfg.order.iter().flat_map(|&block| function.uses_in(block)).for_each(|value| uses[value] += 1);
    let mut readiness = SecondaryMap::<Value, Readiness>::with_capacity(function.values.len());
    // Whether a value only serves a longer chain in its block.
    let mut is_inner = SecondaryMap::<Value, bool>::with_capacity(function.values.len());
    let mut lengths = SecondaryMap::<Value, Option<(_, usize)>>::new();
    for &block in &cfg.order {
        for &value in function[block].insts.iter().filter(|&&it| is_regrouped(function, it)) {
            let mut length = 2;
            for &arg in &function[value].args {
                if let Some((home, own)) = lengths[arg]
                    && (home, uses[arg], function[arg].op) == (block, 1, function[value].op)
                    && length + own <= MOST_TERMS
                {
                    (is_inner[arg], length) = (true, length + own - 1);
                }
            }
            lengths[value] = Some((block, length));
        }
        function[block].params.iter().for_each(|&param| readiness[param] = (cfg.depth(block), 0));
        for value in std::mem::take(&mut function[block].insts) {
            let steps = match is_regrouped(function, value) {
                _ if is_inner[value] => continue,
                true => regroup(function, value, &is_inner, &readiness),
                false => [value].into(),
            };
            for step in steps {
                let latest = function[step].args.iter().map(|&arg| readiness[arg]).max();
                let (depth, wait) = latest.unwrap_or_default();
                let depth = if function[step].op.is_pure() { depth } else { cfg.depth(block) };
                readiness[step] = (depth, wait + 1);
                function[block].insts.push(step);
            }
        }
    }
}

/// Gives the instructions of the chain that ends in `root`, in their new order.
fn regroup(
    function: &mut Function,
    root: Value,
    is_inner: &SecondaryMap<Value, bool>,
    readiness: &SecondaryMap<Value, Readiness>,
) -> Values {
    let (mut steps, mut terms, mut pending) = (Values::new(), Values::new(), Values::from([root]));
    while let Some(step) = pending.pop() {
        steps.insert(0, step);
        for &arg in &function[step].args {
            if is_inner[arg] { pending.push(arg) } else { terms.push(arg) }
        }
    }
    if steps.len() > 1 {
        terms.sort_by_key(|&term| readiness[term]);
        let mut so_far = terms[0];
        for (&step, &term) in steps.iter().zip(&terms[1..]) {
            // A constant belongs on the right.
            let is_constant = function[so_far].op.is_constant();
            function[step].args = if is_constant { [term, so_far] } else { [so_far, term] }.into();
            function[step].facts = Facts::unknown(function[step].ty.scalar);
            so_far = step;
        }
    }
    steps
}
