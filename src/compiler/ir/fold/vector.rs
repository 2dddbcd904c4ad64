//! Rules for building and taking apart vectors.

use crate::compiler::ir::{Args, Builder, Cast, Op, Type, Value};

impl Builder {
    pub(super) fn fold_vector(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let first = &self.function[*args.first()?];
        match (op, first.op) {
            (Op::Splat | Op::Extract(_), Op::Const(bits)) => Some(self.constant(ty, bits)),
            (Op::Splat | Op::Extract(_), Op::Undef) => Some(self.undef(ty)),
            (Op::Extract(lane), _) => self.fold_extract(args[0], lane),
            (Op::Build, _) => self.fold_build(ty, args),
            (Op::Insert(lane), Op::Build | Op::Splat | Op::Const(_) | Op::Undef) => {
                let mut lanes = self.lanes(args[0]);
                lanes[usize::from(lane)] = args[1];
                Some(self.build(&lanes))
            }
            (Op::Shuffle(picks), _) => self.fold_shuffle(ty, args, &picks[..ty.lanes.into()]),
            (Op::MaskBits, _) => {
                let lanes = (0..first.ty.lanes).map(|lane| self.function.lane_bits(args[0], lane));
                let bits = lanes.rev().try_fold(0, |bits, lane| Some(bits << 1 | lane?))?;
                Some(self.constant(ty, bits))
            }
            _ => None,
        }
    }

    fn fold_extract(&mut self, vector: Value, lane: u8) -> Option<Value> {
        let inst = &self.function[vector];
        match inst.op {
            Op::Splat => Some(inst.args[0]),
            Op::Build => Some(inst.args[usize::from(lane)]),
            Op::Insert(inserted) if inserted == lane => Some(inst.args[1]),
            Op::Insert(_) => Some(self.extract(inst.args[0], lane)),
            Op::Cast(Cast::Bits) if self.function[inst.args[0]].op == Op::Build => {
                let to = inst.ty.scalar;
                let source = self.extract(inst.args[0], lane);
                Some(self.cast(Cast::Bits, source, to))
            }
            _ => None,
        }
    }

    fn fold_build(&mut self, ty: Type, lanes: &[Value]) -> Option<Value> {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return Some(self.splat(lanes[0], ty.lanes));
        }
        let [source] = self.operands(lanes[0], Op::Extract(0))?;
        let in_place = |(at, &lane)| self.operands(lane, Op::Extract(at)) == Some([source]);
        (self.ty(source) == ty && (0..).zip(lanes).all(in_place)).then_some(source)
    }

    fn fold_shuffle(&mut self, ty: Type, sources: &[Value], picks: &[u8]) -> Option<Value> {
        let width = self.ty(sources[0]).lanes;
        let source_of = |pick: u8| sources[usize::from(pick / width)];
        let only = source_of(picks[0]);
        let in_place = |(at, &pick): (u8, &u8)| source_of(pick) == only && pick % width == at;
        if width == ty.lanes && (0..).zip(picks).all(in_place) {
            return Some(only);
        }
        let is_plain = |&pick: &u8| {
            let source = source_of(pick);
            matches!(self.function[source].op, Op::Undef | Op::Splat)
                || (0..width).all(|lane| self.function.lane_bits(source, lane).is_some())
        };
        let is_constant = |&pick: &u8| self.function[source_of(pick)].op != Op::Splat;
        let one_source = picks.iter().all(|&pick| source_of(pick) == only);
        if !picks.iter().all(is_plain) || !(one_source || picks.iter().all(is_constant)) {
            return None;
        }
        let lanes: Args =
            picks.iter().map(|&pick| self.extract(source_of(pick), pick % width)).collect();
        Some(self.build(&lanes))
    }
}
