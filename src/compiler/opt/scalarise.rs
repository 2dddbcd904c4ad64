//! Splits OpenCL's vectors into their components, which are then widened across work-items.

use super::copy::{Rewrite, copy_into};
use crate::compiler::ir::{Args, Builder, Cfg, Function, Op, Type, Value};
use smallvec::SmallVec;

struct Components;

/// For a kernel, whose calls pass only scalars.
pub fn scalarise(function: &Function) -> Function {
    let mut b = Builder::like(function);
    let params: Args = b.params().into_iter().flat_map(|param| b.lanes(param)).collect();
    copy_into(&mut b, function, &Cfg::new(function), &params, &mut Components);
    b.ret(None);
    let mut scalar = b.finish();
    super::clean(&mut scalar);
    scalar
}

impl Rewrite for Components {
    fn piece_count(&self, ty: Type) -> usize {
        ty.lanes.into()
    }

    fn inst(
        &mut self,
        b: &mut Builder,
        from: &Function,
        value: Value,
        args: &[Args],
    ) -> Option<Args> {
        let (op, ty) = (from[value].op, from[value].ty);
        if !ty.is_vector() && args.iter().all(|pieces| pieces.len() == 1) {
            return None;
        }
        let lanes = 0..usize::from(ty.lanes);
        let lane_address = |b: &mut Builder, lane: usize| {
            let place = from.place(value).expect("the instruction is an access");
            b.offset(args[0][0], lane as i64 * i64::from(place.access.bytes(place.ty.element())))
        };
        Some(match op {
            Op::Splat => SmallVec::from_elem(args[0][0], ty.lanes.into()),
            Op::Build => args.iter().map(|pieces| pieces[0]).collect(),
            Op::Extract(lane) => [args[0][usize::from(lane)]].into(),
            Op::Insert(at) => lanes
                .map(|lane| if lane == at.into() { args[1][0] } else { args[0][lane] })
                .collect(),
            Op::Load(access) => (lanes.map(|lane| {
                let address = lane_address(b, lane);
                b.load(ty.element(), access, address)
            }))
            .collect(),
            Op::Store(access) => {
                for (lane, &component) in args[1].iter().enumerate() {
                    let address = lane_address(b, lane);
                    b.store(access, address, component);
                }
                Args::new()
            }
            _ => (lanes.map(|lane| {
                let operands: Args = args.iter().map(|arg| arg[lane.min(arg.len() - 1)]).collect();
                b.emit(op, ty.element(), &operands)
            }))
            .collect(),
        })
    }
}
