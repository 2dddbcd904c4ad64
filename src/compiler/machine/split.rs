//! Splits vectors into registers, and turns `Bool` vectors into masks. A mask keeps the lane width
//! of the comparison that made it until something needs the other.

use super::multiply;
use super::pieces::{Registers, recast};
use crate::compiler::ir::{
    Access, Args, Binary, Builder, Cast, Cfg, Compare, Function, Op, Scalar,
};
use crate::compiler::ir::{Facts, Stored, Type, Unary, Value};
use crate::compiler::opt::copy::{Rewrite, rewrite};
use crate::compiler::target::Vectors;
use Binary::*;
use smallvec::SmallVec;

pub fn split(function: &Function, vectors: Vectors) -> Function {
    rewrite(function, &Cfg::new(function), &mut Registers(vectors))
}

impl Rewrite for Registers {
    fn piece_count(&self, ty: Type) -> usize {
        self.count(ty)
    }

    fn pass(&mut self, b: &mut Builder, ty: Type, pieces: Args) -> Args {
        match ty.scalar {
            Scalar::Bool if ty.is_vector() => self.mask_for(b, &pieces, ty.lanes, Scalar::I32),
            _ => pieces,
        }
    }

    fn inst(
        &mut self,
        b: &mut Builder,
        from: &Function,
        value: Value,
        args: &[Args],
    ) -> Option<Args> {
        let inst = &from[value];
        let (ty, piece) = (inst.ty, self.piece(inst.ty));
        let first = inst.args.first().map_or(Type::VOID, |&arg| from[arg].ty);
        if !ty.is_vector() && !inst.args.iter().any(|&arg| from[arg].ty.is_vector()) {
            return None;
        }
        let is_mask = ty.scalar == Scalar::Bool;
        let repeated = |value: Value| SmallVec::from_elem(value, self.count(ty));
        Some(match inst.op {
            Op::Const(1) if is_mask => repeated(b.int(piece, -1)),
            Op::Const(_) | Op::Undef => repeated(b.emit(inst.op, piece, &[])),
            Op::Splat if is_mask => self.mask_for(b, &args[0], ty.lanes, Scalar::I32),
            Op::Splat => match b.function[args[0][0]].op {
                Op::Extract(_) => repeated(self.build(b, &args[0], piece.lanes)),
                _ => repeated(b.splat(args[0][0], piece.lanes)),
            },
            Op::Build => {
                let lanes: Args = args.iter().map(|arg| as_lane(b, arg[0], piece.scalar)).collect();
                lanes
                    .chunks(piece.lanes.into())
                    .map(|lanes| self.build(b, lanes, piece.lanes))
                    .collect()
            }
            Op::Extract(lane) => {
                let held = b.ty(args[0][0]).lanes;
                // The lanes of one half then share the instruction that brings it down.
                let per_half = (16 / b.ty(args[0][0]).scalar.bytes()).min(held.into()) as u8;
                let half = self.slice(b, &args[0], (lane - lane % per_half).into(), per_half);
                let lane = b.extract(half, lane % per_half);
                [if is_mask { b.compare_with(Compare::Ne, lane, 0) } else { lane }].into()
            }
            Op::Insert(lane) => {
                let (mut pieces, held) = (args[0].clone(), b.ty(args[0][0]));
                let (at, new) =
                    (usize::from(lane / held.lanes), as_lane(b, args[1][0], held.scalar));
                pieces[at] = b.insert(pieces[at], lane % held.lanes, new);
                pieces
            }
            Op::Shuffle(picks) => {
                let past_first = usize::from(self.piece(first).lanes) * args[0].len();
                let number = |&pick: &u8| {
                    usize::from(pick % first.lanes) + usize::from(pick / first.lanes) * past_first
                };
                let picks: Vec<usize> = picks[..ty.lanes.into()].iter().map(number).collect();
                self.pick(b, &[&args[0][..], &args[1][..]].concat(), &picks)
            }
            Op::MaskBits => [mask_bits(b, &args[0])].into(),
            Op::Load(access) | Op::Store(access) => {
                let place = from.place(value).expect("it is an access");
                let stored = ty.is_void().then(|| &args[1][..]);
                let mask = place.is_masked.then(|| {
                    self.mask_for(b, &args[args.len() - 1], place.ty.lanes, place.ty.scalar)
                });
                self.access(b, access, place.ty, args[0][0], stored, mask)
            }
            Op::Gather(..) => self.gather(b, inst.op, ty, args),
            Op::Cast(op) if first.scalar.bytes() != ty.scalar.bytes() => {
                self.convert(b, op, &args[0], ty)
            }
            _ => {
                let mut args = args.to_vec();
                if is_mask && !matches!(inst.op, Op::Compare(_)) {
                    // The narrower form wins, since it takes fewer registers.
                    let is_narrow = |arg: &Args| {
                        b.ty(arg[0]).scalar == Scalar::I32 && !b.function[arg[0]].op.is_constant()
                    };
                    let is_wide = args.iter().any(|arg| b.ty(arg[0]).scalar == Scalar::I64)
                        && !args.iter().any(is_narrow);
                    let scalar = if is_wide { Scalar::I64 } else { Scalar::I32 };
                    args.iter_mut().for_each(|arg| *arg = self.mask_for(b, arg, ty.lanes, scalar));
                } else if inst.op == Op::Select {
                    args[0] = self.mask_for(b, &args[0], ty.lanes, ty.scalar);
                }
                let one = |at: usize| {
                    self.lanewise(
                        b,
                        inst.op,
                        piece,
                        &args.iter().map(|arg| arg[at]).collect::<Args>(),
                    )
                };
                (0..args[0].len()).map(one).collect()
            }
        })
    }
}

fn as_lane(b: &mut Builder, value: Value, scalar: Scalar) -> Value {
    if b.ty(value) != Type::BOOL {
        return value;
    }
    let [on, off] = [-1, 0].map(|bits| b.int(Type::new(scalar, 1), bits));
    b.select(value, on, off)
}

fn mask_bits(b: &mut Builder, mask: &[Value]) -> Value {
    let mut all = b.int(Type::I32, 0);
    for (index, &piece) in (0..).zip(mask) {
        let lanes = i64::from(b.ty(piece).lanes);
        let bits = match b.function.with_constant(piece, Xor) {
            Some((opposite, -1)) => {
                let bits = b.emit_unfolded(Op::MaskBits, Type::I32, &[opposite]);
                b.binary_with(Xor, bits, (1 << lanes) - 1)
            }
            _ => b.emit_unfolded(Op::MaskBits, Type::I32, &[piece]),
        };
        let placed = b.binary_with(Shl, bits, index * lanes);
        all = b.binary(Or, all, placed);
    }
    all
}

impl Registers {
    /// Lanes that come out of other registers stay in them.
    fn build(self, b: &mut Builder, lanes: &[Value], count: u8) -> Value {
        let mut sources = Args::new();
        let mut number = |&lane: &Value| {
            let Op::Extract(mut at) = b.function[lane].op else { return None };
            let mut source = b.function[lane].args[0];
            if let (Op::Shuffle(picks), &[whole, other]) =
                (b.function[source].op, &b.function[source].args[..])
                && whole == other
            {
                (source, at) = (whole, picks[usize::from(at)] % b.ty(whole).lanes);
            }
            let index = sources.iter().position(|&known| known == source).unwrap_or(sources.len());
            sources.extend((index == sources.len()).then_some(source));
            (b.ty(source) == b.ty(sources[0]) && index < 2)
                .then(|| index * usize::from(b.ty(source).lanes) + usize::from(at))
        };
        let padded: Args = lanes.iter().copied().cycle().take(count.into()).collect();
        match padded.iter().map(&mut number).collect::<Option<Vec<usize>>>() {
            Some(picks) => self.pick(b, &sources, &picks)[0],
            None => b.build(&padded),
        }
    }

    fn access(
        self,
        b: &mut Builder,
        access: Access,
        ty: Type,
        start: Value,
        stored: Option<&[Value]>,
        mask: Option<Args>,
    ) -> Args {
        let (piece, lane_bytes) = (self.piece(ty), i64::from(access.stored.lane_bytes(ty)));
        let mut loaded = Args::new();
        for (index, first) in (0..ty.lanes).step_by(piece.lanes.into()).enumerate() {
            let address = b.offset(start, i64::from(first) * lane_bytes);
            let (stored, lanes) =
                (stored.map(|pieces| pieces[index]), piece.lanes.min(ty.lanes - first));
            if lanes < piece.lanes {
                loaded.push(partial_access(b, access, piece, lanes, address, stored));
                continue;
            }
            let args: Args = [Some(address), stored, mask.as_ref().map(|mask| mask[index])]
                .into_iter()
                .flatten()
                .collect();
            loaded.push(match stored {
                Some(_) => b.emit(Op::Store(access), Type::VOID, &args),
                None => b.emit(Op::Load(access), piece, &args),
            });
        }
        loaded
    }

    fn gather(self, b: &mut Builder, op: Op, ty: Type, args: &[Args]) -> Args {
        let each = self.piece(ty).lanes.min(b.ty(args[1][0]).lanes);
        let mask = self.mask_for(b, &args[2], ty.lanes, ty.scalar);
        let one = |start: usize| {
            let [indices, mask] =
                [&args[1], &mask].map(|pieces| self.slice(b, pieces, start, each));
            b.emit(op, ty.with_lanes(each), &[args[0][0], indices, mask])
        };
        let gathered: Args = (0..ty.lanes.into()).step_by(each.into()).map(one).collect();
        self.join(b, &gathered, each, ty.lanes)
    }

    fn lanewise(self, b: &mut Builder, op: Op, piece: Type, args: &[Value]) -> Value {
        let (x, ty) = (args[0], b.ty(args[0]));
        let is_wide = ty.scalar == Scalar::I64;
        match op {
            Op::Compare(op) => compare(b, op, x, args[1]),
            Op::Select => blend(b, x, args[1], args[2]),
            Op::PtrAdd => b.binary(Add, x, args[1]),
            Op::Binary(op @ (MinS | MinU | MaxS | MaxU)) if is_wide => {
                let is_less = compare(
                    b,
                    if matches!(op, MinS | MaxS) { Compare::LtS } else { Compare::LtU },
                    x,
                    args[1],
                );
                let least = matches!(op, MinS | MinU);
                blend(b, is_less, args[usize::from(!least)], args[usize::from(least)])
            }
            Op::Binary(ShrS) if is_wide => {
                let zero = b.int(ty, 0);
                let sign = compare(b, Compare::LtS, x, zero);
                let magnitude = b.binary(Xor, x, sign);
                let shifted = self.lanewise(b, Op::Binary(ShrU), piece, &[magnitude, args[1]]);
                b.binary(Xor, shifted, sign)
            }
            Op::Binary(Shl | ShrS | ShrU)
                if self.0 == Vectors::Avx2 && b.function.bits(args[1]).is_none() =>
            {
                let count = b.binary_with(And, args[1], i64::from(ty.scalar.bits()) - 1);
                b.emit_unfolded(op, ty, &[x, count])
            }
            Op::Binary(Rotl) => {
                let count = b.function.integer(args[1]).expect("other rotations were expanded");
                if count % 8 == 0 && self.0 == Vectors::Avx2 {
                    return b.binary(Rotl, x, args[1]);
                }
                let halves =
                    [(Shl, count), (ShrU, -count)].map(|(op, count)| b.binary_with(op, x, count));
                b.emit_unfolded(Op::Binary(Or), ty, &halves)
            }
            Op::Binary(op @ (MulHiS | MulHiU)) => multiply::high(b, x, args[1], op == MulHiS),
            Op::Binary(Mul) if self.0 == Vectors::Avx2 => {
                multiply::low(b, x, args[1]).unwrap_or_else(|| b.binary(Mul, x, args[1]))
            }
            Op::Unary(Unary::Popcount) => count_ones(b, x),
            Op::Binary(And)
                if self.0 == Vectors::Avx2
                    && let Some(byte) = inner_byte(b, x, args[1]) =>
            {
                byte
            }
            Op::Binary(op @ (Add | Sub)) if let Some(total) = count(b, op, x, args[1]) => total,
            Op::Binary(op) => b.binary(op, x, args[1]),
            _ => b.emit(op, piece, args),
        }
    }
}

/// Touches only the first `lanes` lanes.
fn partial_access(
    b: &mut Builder,
    access: Access,
    piece: Type,
    lanes: u8,
    start: Value,
    stored: Option<Value>,
) -> Value {
    let lane_bytes = access.stored.lane_bytes(piece);
    let pair = Type::new(Scalar::F64, 2);
    let starts_with_pair = access.stored == Stored::Whole && piece.bytes() == 16 && lane_bytes == 4;
    let mut loaded = b.undef(piece);
    match stored {
        _ if !starts_with_pair => {}
        Some(stored) => {
            let pairs = recast(b, stored, pair);
            let first = b.extract(pairs, 0);
            b.store(access, start, first);
        }
        None => {
            let first = b.load(Type::F64, access, start);
            let pairs = b.splat(first, 2);
            loaded = recast(b, pairs, piece);
        }
    }
    for lane in if starts_with_pair { 2 } else { 0 }..lanes {
        let address = b.offset(start, (u32::from(lane) * lane_bytes).into());
        if let Some(stored) = stored {
            let one = b.extract(stored, lane);
            b.store(access, address, one);
        } else {
            let one = b.load(piece.element(), access, address);
            loaded = b.insert(loaded, lane, one);
        }
    }
    loaded
}

/// Integer masks come only from `Eq` and `LtS`.
fn compare(b: &mut Builder, op: Compare, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let highest = (ty.scalar.sign_bit() - 1) as i64;
    match (op, b.function.integer(x), b.function.integer(y)) {
        (Compare::LeS, _, Some(limit)) if limit < highest => {
            let above = b.int(ty, limit + 1);
            compare(b, Compare::LtS, x, above)
        }
        (Compare::LeS, Some(limit), _) if limit > !highest => {
            let below = b.int(ty, limit - 1);
            compare(b, Compare::LtS, below, y)
        }
        (Compare::LeU, ..) if ty.scalar == Scalar::I32 => {
            let least = b.binary(MinU, x, y);
            compare(b, Compare::Eq, least, x)
        }
        (Compare::Ne | Compare::LeS | Compare::LeU, ..) => {
            let opposite = compare(b, op.opposite().expect("integer tests have opposites"), y, x);
            b.not(opposite)
        }
        (Compare::LtU, ..) => {
            let [x, y] = [x, y].map(|side| b.binary_with(Xor, side, !highest));
            compare(b, Compare::LtS, x, y)
        }
        _ => b.emit(Op::Mask(op), ty.as_integer(), &[x, y]),
    }
}

fn blend(b: &mut Builder, mask: Value, yes: Value, no: Value) -> Value {
    if let Some((opposite, -1)) = b.function.with_constant(mask, Xor) {
        return blend(b, opposite, no, yes);
    }
    let ty = b.ty(yes);
    let (mask, kept) = match (b.function.bits(yes), b.function.bits(no)) {
        (_, Some(0)) => (mask, yes),
        (Some(0), _) => (b.not(mask), no),
        _ => return b.emit(Op::Blend, ty, &[mask, yes, no]),
    };
    let kept = b.cast(Cast::Bits, kept, ty.scalar.as_integer());
    let masked = b.binary(And, mask, kept);
    b.cast(Cast::Bits, masked, ty.scalar)
}

/// Looks up each half of each byte in a table. For AVX2.
fn count_ones(b: &mut Builder, x: Value) -> Value {
    let ty = b.ty(x);
    let size = ty.scalar.bytes();
    let entries = |lane: u32| {
        let counts = (lane * size..(lane + 1) * size).map(|at| u64::from((at % 16).count_ones()));
        b.constant(ty.element(), counts.rev().fold(0, |bits, count| bits << 8 | count))
    };
    let table: Args = (0..ty.lanes.into()).map(entries).collect();
    let table = b.build(&table);
    let [low, high] = [0, 4].map(|shift| {
        let shifted = b.binary_with(ShrU, x, shift);
        let picks = b.binary_with(And, shifted, 0x0f0f_0f0f_0f0f_0f0f);
        b.emit(Op::PickBytes, ty, &[table, picks])
    });
    let bytes = b.binary(Add, low, high);
    b.emit(Op::SumBytes, ty, &[bytes])
}

/// `shifted & mask` in one instruction, if that is a byte from the middle of each lane.
fn inner_byte(b: &mut Builder, shifted: Value, mask: Value) -> Option<Value> {
    let (word, count) = b.function.with_constant(shifted, ShrU)?;
    let is_byte = b.function.bits(mask) == Some(0xff) && matches!(count, 8 | 16);
    (is_byte && b.ty(word).scalar == Scalar::I32).then_some(())?;
    let byte = b.pick_bytes(word, |at| (at % 4 == 0).then_some(at % 16 + count / 8));
    b.function[byte].facts = Facts::between(Scalar::I32, 0, 0xff);
    Some(byte)
}

/// Adds or subtracts a truth value by doing the opposite with its mask, which is zero or minus one.
fn count(b: &mut Builder, op: Binary, x: Value, y: Value) -> Option<Value> {
    let mask_in = |truth: Value| match b.function.with_constant(truth, And)? {
        (mask, 1) if matches!(b.function[mask].op, Op::Mask(_)) => Some(mask),
        _ => None,
    };
    let swapped = mask_in(x).filter(|_| op == Add).map(|mask| (y, mask));
    let (total, mask) = mask_in(y).map(|mask| (x, mask)).or(swapped)?;
    Some(b.binary(if op == Add { Sub } else { Add }, total, mask))
}
