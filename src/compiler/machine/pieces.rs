//! Vectors of any length as runs of registers, and the moves of lanes between them.

use crate::compiler::ir::{Args, Builder, Cast, Op, Scalar, Type, Value};
use crate::compiler::target::Vectors;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Registers(pub Vectors);

impl Registers {
    /// The register that holds `ty`, or part of it. Short vectors are padded, and masks are `I32`.
    pub fn piece(self, ty: Type) -> Type {
        if !ty.is_vector() {
            return ty;
        }
        let scalar = if ty.scalar == Scalar::Bool { Scalar::I32 } else { ty.scalar };
        let lanes = u32::from(ty.lanes).next_power_of_two();
        Type::new(scalar, lanes.clamp(16 / scalar.bytes(), self.0.bytes() / scalar.bytes()) as u8)
    }

    pub fn count(self, ty: Type) -> usize {
        ty.lanes.div_ceil(self.piece(ty).lanes.max(1)).into()
    }

    /// The pieces of the vector whose lanes are picked from `sources`, numbered through them all.
    pub fn pick(self, b: &mut Builder, sources: &[Value], picks: &[usize]) -> Args {
        let source = b.ty(sources[0]);
        let piece = self.piece(source.with_lanes(picks.len().max(2) as u8));
        picks
            .chunks(piece.lanes.into())
            .map(|picks| pick_one(b, sources, picks, piece.lanes))
            .collect()
    }

    /// A vector of `lanes` lanes, of which each source holds `each`.
    pub fn join(self, b: &mut Builder, sources: &[Value], each: u8, lanes: u8) -> Args {
        let (held, each) = (usize::from(b.ty(sources[0]).lanes), usize::from(each));
        let picks: SmallVec<usize, 16> =
            (0..lanes.into()).map(|lane: usize| lane / each * held + lane % each).collect();
        self.pick(b, sources, &picks)
    }

    /// One register with `count` lanes, from `start` on, at its bottom.
    pub fn slice(self, b: &mut Builder, sources: &[Value], start: usize, count: u8) -> Value {
        self.pick(b, sources, &(start..start + usize::from(count)).collect::<SmallVec<usize, 8>>())
            [0]
    }

    /// A cast between lanes of different sizes.
    pub fn convert(self, b: &mut Builder, op: Cast, sources: &[Value], to: Type) -> Args {
        let (source, piece) = (b.ty(sources[0]), self.piece(to));
        if to.scalar.bytes() > source.scalar.bytes() {
            let widen = |start: usize| {
                let slice = self.slice(b, sources, start, piece.lanes.min(to.lanes - start as u8));
                convert_low(b, op, slice, piece)
            };
            return (0..to.lanes.into()).step_by(piece.lanes.into()).map(widen).collect();
        }
        if op == Cast::Narrow {
            let halves = Type::new(Scalar::I32, 2 * source.lanes);
            let halves: Args = sources.iter().map(|&wide| recast(b, wide, halves)).collect();
            return self.pick(
                b,
                &halves,
                &(0..to.lanes.into()).map(|lane: usize| 2 * lane).collect::<Vec<_>>(),
            );
        }
        let narrow: Args =
            sources.iter().map(|&wide| convert_low(b, op, wide, to.with_lanes(4))).collect();
        self.join(b, &narrow, source.lanes, to.lanes)
    }

    /// A mask of `lanes` lanes, with lanes as wide as `scalar`.
    pub fn mask_for(self, b: &mut Builder, mask: &[Value], lanes: u8, scalar: Scalar) -> Args {
        let wanted = Type::new(scalar.as_integer(), lanes);
        match b.ty(mask[0]) {
            Type::BOOL => {
                let [on, off] = [-1, 0].map(|bits| b.int(wanted.element(), bits));
                let lane = b.select(mask[0], on, off);
                SmallVec::from_elem(b.splat(lane, self.piece(wanted).lanes), self.count(wanted))
            }
            ty if ty.scalar == wanted.scalar => mask.into(),
            ty => self.convert(
                b,
                if ty.scalar == Scalar::I32 { Cast::SExt } else { Cast::Narrow },
                mask,
                wanted,
            ),
        }
    }
}

pub fn recast(b: &mut Builder, value: Value, ty: Type) -> Value {
    match b.function[value].op {
        _ if b.ty(value) == ty => value,
        Op::Const(0) => b.constant(ty, 0),
        Op::Const(bits) if bits == b.ty(value).scalar.ones() => b.int(ty, -1),
        _ => b.emit(Op::Recast, ty, &[value]),
    }
}

fn convert_low(b: &mut Builder, op: Cast, value: Value, to: Type) -> Value {
    if matches!(b.function[value].op, Op::Const(_) | Op::Splat) {
        let lane = b.extract(value, 0);
        let lane = b.cast(op, lane, to.scalar);
        return b.splat(lane, to.lanes);
    }
    b.emit(Op::Convert(op), to, &[value])
}

fn pick_one(b: &mut Builder, sources: &[Value], picks: &[usize], lanes: u8) -> Value {
    let held = usize::from(b.ty(sources[0]).lanes);
    // Padding continues from the last pick, which makes the cheapest shuffles.
    let last = picks[picks.len() - 1];
    let padding = (1..).map(|step| last - last % held + (last + step) % held);
    let picks: SmallVec<usize, 8> =
        picks.iter().copied().chain(padding).take(lanes.into()).collect();
    let first = sources[picks[0] / held];
    let second = picks
        .iter()
        .map(|pick| sources[pick / held])
        .find(|&other| other != first)
        .unwrap_or(first);
    let within_pair = |&pick: &usize| {
        let at = [first, second].iter().position(|&source| source == sources[pick / held])?;
        Some((at * held + pick % held) as u8)
    };
    match picks.iter().map(within_pair).collect::<Option<SmallVec<u8, 8>>>() {
        Some(picks) => b.shuffle(first, second, &picks),
        None => {
            let lanes: Args = picks
                .iter()
                .map(|pick| b.extract(sources[pick / held], (pick % held) as u8))
                .collect();
            b.build(&lanes)
        }
    }
}
