//! The interpreter runs folded IR too, so the folding rules and the facts are checked apart from it:
//! random expressions must give what their operations give one by one.

use sandhill::compiler::ir::{
    Binary, Builder, Cast, Compare, Function, Op, Scalar, Type, Value, eval, verify,
};

const CONSTANTS: [i64; 20] = [
    0,
    1,
    -1,
    2,
    3,
    4,
    7,
    8,
    16,
    24,
    31,
    32,
    255,
    -256,
    0xffff,
    1 << 30,
    0x7fff_ffff,
    -0x8000_0000,
    0xffff_ffff,
    i64::MAX,
];
const SAMPLES: usize = 6;

/// A value, and its right bits for each sample of the parameters.
type Node = (Value, [u64; SAMPLES]);

fn evaluate(function: &Function, params: &[Node], sample: usize) -> Vec<u64> {
    let mut bits: Vec<u64> = Vec::new();
    for (value, inst) in &function.values {
        let args: Vec<u64> = inst.args.iter().map(|arg| bits[arg.as_u32() as usize]).collect();
        let found = match inst.op {
            Op::Param => params[value.as_u32() as usize].1[sample],
            Op::Const(constant) => constant,
            op => eval::lane(op, function[inst.args[0]].ty.scalar, inst.ty.scalar, &args),
        };
        let is_described = inst.facts.ones & found == found
            && (inst.facts.low..=inst.facts.high).contains(&inst.ty.scalar.signed(found));
        assert!(is_described, "{value} is {found:#x}, against {:?} in\n{function}", inst.facts);
        bits.push(found);
    }
    bits
}

/// `PtrAdd` stays within an object, so it never leaves the lower half of the address space.
fn stays_an_address(base: Node, offset: Node) -> bool {
    base.1.into_iter().zip(offset.1).all(|(base, by)| (base | base.wrapping_add(by)) >> 63 == 0)
}

fn grow(b: &mut Builder, nodes: &[Node], random: &mut fastrand::Rng) -> Node {
    use Binary::*;
    let scalar = random.choice([Scalar::I32, Scalar::I32, Scalar::I64]).unwrap();
    let mut operand = |b: &mut Builder, scalar: Scalar, may_be_constant: bool| {
        let mut fitting = nodes
            .iter()
            .rev()
            .filter(|node| b.ty(node.0).scalar == scalar)
            .take(random.usize(1..4));
        match fitting.by_ref().last().copied() {
            Some(node) if !may_be_constant || random.u8(..3) == 0 => node,
            _ => {
                let bits = random.choice(CONSTANTS).unwrap() as u64 & scalar.ones();
                (b.constant(Type::new(scalar, 1), bits), [bits; SAMPLES])
            }
        }
    };
    let (condition, x, y) =
        (operand(b, Scalar::Bool, false), operand(b, scalar, false), operand(b, scalar, true));
    let (other, z) =
        (if scalar == Scalar::I32 { Scalar::I64 } else { Scalar::I32 }, operand(b, scalar, true));
    let binaries = [
        Add, Add, Sub, Mul, MulHiS, MulHiU, DivS, DivU, RemS, RemU, And, And, Or, Xor, Shl, Shl,
        ShrS, ShrU, Rotl, MinS, MinU, MaxS, MaxU,
    ];
    let tests = [Compare::Eq, Compare::Ne, Compare::LtS, Compare::LeS, Compare::LtU, Compare::LeU];
    let pair = if random.u8(..4) == 0 { vec![y, x] } else { vec![x, y] };
    let (op, to, args) = match random.u8(..10) {
        0 => (Op::Compare(random.choice(tests).unwrap()), Scalar::Bool, pair),
        1 => (Op::Select, scalar, vec![condition, y, z]),
        2 if scalar == Scalar::I64 && stays_an_address(pair[0], pair[1]) => {
            (Op::PtrAdd, scalar, pair)
        }
        2 | 3 if scalar == Scalar::I32 => {
            (Op::Cast(random.choice([Cast::SExt, Cast::ZExt]).unwrap()), other, vec![x])
        }
        3 => (Op::Cast(Cast::Narrow), other, vec![x]),
        _ => (Op::Binary(random.choice(binaries).unwrap()), scalar, pair),
    };
    let from = b.ty(args[0].0).scalar;
    let right = std::array::from_fn(|sample| {
        eval::lane(op, from, to, &args.iter().map(|arg| arg.1[sample]).collect::<Vec<_>>())
    });
    (b.emit(op, Type::new(to, 1), &args.iter().map(|arg| arg.0).collect::<Vec<_>>()), right)
}

#[test]
fn folding_keeps_every_value_and_facts_hold() {
    for seed in 0..30_000 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut b = Builder::new("f".into(), &[Type::I32, Type::I32, Type::I64], Type::VOID);
        let mut sample = || {
            if random.bool() {
                random.u64(..)
            } else {
                random.choice(CONSTANTS).unwrap().wrapping_add(random.i64(-1..2)) as u64
            }
        };
        let param =
            |value: Value| (value, std::array::from_fn(|_| sample() & b.ty(value).scalar.ones()));
        let mut nodes: Vec<Node> = b.params().into_iter().map(param).collect();
        for _ in 0..12 {
            nodes.push(grow(&mut b, &nodes, &mut random));
        }
        b.ret(None);
        let function = b.finish();
        verify(&function).unwrap();
        for sample in 0..SAMPLES {
            let bits = evaluate(&function, &nodes, sample);
            for (value, right) in &nodes {
                assert_eq!(
                    bits[value.as_u32() as usize],
                    right[sample],
                    "seed {seed}: {value} in\n{function}"
                );
            }
        }
    }
}

#[test]
fn the_verifier_names_a_mismatch_beside_the_text() {
    let mut b = Builder::new("f".into(), &[Type::I32, Type::I64], Type::I32);
    let sum = b.emit_unfolded(Op::Binary(Binary::Add), Type::I32, &b.params());
    b.ret(Some(sum));
    let text =
        "function @f -> i32 {\nb0(v0: i32, v1: i64):\n    v2: i32 = add v0, v1\n    return v2\n}\n";
    let fault = format!("in b0: v2 has operands or a result of the wrong type\n{text}");
    assert_eq!(verify(&b.finish()), Err(fault));
}
