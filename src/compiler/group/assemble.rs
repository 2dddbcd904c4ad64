//! Builds the work-group function: a loop over a run of groups in one row, which goes from region to
//! region within each.

use super::frame::{Field, FrameLayout};
use super::item::Input;
use super::regions::{FINISHED, KEPT, Regions};
use super::spec::{Grouping, Spec};
use super::tiles::Tiler;
use crate::compiler::ir::{
    Access, Binary, Block, Builder, Cast, Compare, Edge, Facts, Function, Query,
};
use crate::compiler::ir::{Scalar, Space, Symbol, Type, Value};
use crate::compiler::opt;
use crate::compiler::program::{Param, ParamKind};

const FRAME: Access = Access::new(Space::Constant);

fn field(b: &mut Builder, frame: Value, field: Field, dimension: usize) -> Value {
    let address = b.offset(frame, field.offset(dimension) as i64);
    b.load(Type::I64, FRAME, address)
}

/// The function that a worker calls: `(frame, arena, first group, end)`, with groups numbered row by
/// row. It calls `rows` for each row that the groups touch.
pub fn entry(name: Symbol, rows: &Symbol) -> Function {
    let mut b = Builder::new(name, &[Type::I64; 4], Type::VOID);
    let [frame, arena, first, end] = b.params()[..] else { unreachable!("there are four") };
    let [width, height] = [0, 1].map(|d| field(&mut b, frame, Field::GroupCount, d));
    b.repeat(&[first], |b, carried| {
        let divide = |b: &mut Builder, number: Value, by: Value| {
            let quotient = b.binary(Binary::DivU, number, by);
            let whole = b.binary(Binary::Mul, quotient, by);
            (quotient, b.binary(Binary::Sub, number, whole))
        };
        let (row, x) = divide(b, carried[0], width);
        let (z, y) = divide(b, row, height);
        let row_start = b.binary(Binary::Sub, carried[0], x);
        let wanted = b.binary(Binary::Sub, end, row_start);
        let x_end = b.binary(Binary::MinU, wanted, width);
        b.call(rows, Type::VOID, &[frame, arena, x, x_end, y, z]);
        let next = b.binary(Binary::Add, row_start, x_end);
        (b.compare(Compare::LtU, next, end), [next].into())
    });
    b.ret(None);
    b.finish()
}

pub struct Assembly<'a> {
    pub params: &'a [Param],
    pub spec: &'a Spec,
    pub regions: &'a Regions,
    /// Where the local arrays that are arguments begin.
    pub arena_bytes: u64,
}

impl Assembly<'_> {
    /// `(frame, arena, first x, end x, y, z)`.
    pub fn rows(&self, name: Symbol, tiler: &mut Tiler) -> Function {
        let mut b = Builder::new(name, &[Type::I64; 6], Type::VOID);
        let [frame, arena, first, end, y, z] = b.params()[..] else {
            unreachable!("there are six")
        };
        let model = &self.regions.list[0].function;
        let fit = |b: &mut Builder, value: Value, input: Input| {
            let wanted = &model[input.of(model)];
            let value = b.cast(Cast::Narrow, value, wanted.ty.scalar);
            match wanted.facts {
                Facts { low, high, .. } if low == high => b.int(wanted.ty, low),
                // A mask is how the bounds survive being copied.
                Facts { low: 0.., ones, .. } => b.binary_with(Binary::And, value, ones as i64),
                _ => value,
            }
        };
        let mut args: Vec<Value> = Input::all()
            .map(|input| match input {
                Input::Query(query, d)
                    if let Some(of) = Field::answering(query)
                        && (d == 0 || of != Field::WorkDim) =>
                {
                    let value = field(&mut b, frame, of, d);
                    fit(&mut b, value, input)
                }
                Input::Arena => arena,
                _ => b.undef(model[input.of(model)].ty),
            })
            .collect();
        let types = model.types_of(&model.params()[Input::COUNT..]);
        for ((param, offset), ty) in
            self.params.iter().zip(FrameLayout::new(self.params).offsets).zip(types)
        {
            args.push(self.argument(&mut b, [frame, arena], param, offset, ty));
        }
        let slot = b.add_slot(self.regions.state_bytes, 8);
        args.push(b.slot_address(slot));

        let header = b.add_block(&[Type::I64]);
        b.jump(header, &[first]);
        let x = b.switch_to(header)[0];
        let mut sizes = [x; 3];
        for (d, group) in [x, y, z].into_iter().enumerate() {
            let input = |query| Input::Query(query, d);
            let group = fit(&mut b, group, input(Query::GroupId));
            let [global, full] = [Query::GlobalSize, Query::EnqueuedLocalSize]
                .map(|query| args[input(query).index()]);
            let mut size = full;
            if let Grouping::Variable { .. } = self.spec.geometry.grouping {
                let before = b.binary(Binary::Mul, group, full);
                let left = b.binary(Binary::Sub, global, before);
                size = b.binary(Binary::MinU, left, full);
            }
            args[input(Query::GroupId).index()] = group;
            args[input(Query::LocalSize).index()] = size;
            sizes[d] = match self.spec.geometry.grouping.size() {
                Some(fixed) => b.int(Type::I32, fixed[d].into()),
                None => b.cast(Cast::Narrow, size, Scalar::I32),
            };
        }
        if let Grouping::Variable { is_flat: true, .. } = self.spec.geometry.grouping {
            let one = b.int(Type::I32, 1);
            sizes =
                [sizes.iter().fold(one, |all, &size| b.binary(Binary::Mul, all, size)), one, one];
        }
        self.group(&mut b, tiler, &args, sizes);
        let next = b.binary_with(Binary::Add, x, 1);
        let more = b.compare(Compare::LtS, next, end);
        let done = b.add_block(&[]);
        b.branch(more, Edge::new(header, &[next]), Edge::new(done, &[]));
        b.switch_to(done);
        b.ret(None);
        let mut rows = b.finish();
        opt::drop_unreachable(&mut rows);
        opt::check("widening", &rows);
        if self.regions.list.len() > 1 {
            opt::make_reducible(&mut rows);
            opt::promote(&mut rows);
        }
        opt::clean(&mut rows);
        rows
    }

    fn argument(
        &self,
        b: &mut Builder,
        [frame, arena]: [Value; 2],
        param: &Param,
        offset: usize,
        ty: Type,
    ) -> Value {
        let address = b.offset(frame, offset as i64);
        match param.kind {
            ParamKind::Aggregate { .. } => address,
            ParamKind::Number { stored, .. } => b.load(ty, FRAME.stored_as(stored), address),
            ParamKind::Pointer(Space::Local) => {
                let start = b.offset(arena, self.arena_bytes as i64);
                let offset = b.load(ty, FRAME, address);
                b.ptr_add(start, offset)
            }
            _ => b.load(ty, FRAME, address),
        }
    }

    /// Runs one group, and continues where it has finished.
    fn group(&self, b: &mut Builder, tiler: &mut Tiler, args: &[Value], sizes: [Value; 3]) {
        if let [only] = &self.regions.list[..] {
            return tiler.run(b, only, args, sizes);
        }
        let state = args[args.len() - 1];
        let starts: Vec<Block> = self.regions.list.iter().map(|_| b.add_block(&[])).collect();
        let finished = b.add_block(&[]);
        b.jump(starts[0], &[]);
        for (region, &start) in self.regions.list.iter().zip(&starts) {
            b.switch_to(start);
            let mut args = args.to_vec();
            for &(ty, offset) in &region.shared {
                let address = b.offset(state, offset);
                args.push(b.load(ty, KEPT, address));
            }
            let none = b.int(Type::I32, FINISHED);
            b.store(KEPT, state, none);
            tiler.run(b, region, &args, sizes);
            let next = b.load(Type::I32, KEPT, state);
            let mut choices = &region.successors[..];
            let mut last = finished;
            if let Some((&implied, rest)) = choices.split_last().filter(|_| !region.may_finish) {
                (last, choices) = (starts[implied], rest);
            }
            for &choice in choices {
                let is_next = b.compare_with(Compare::Eq, next, choice as i64);
                let otherwise = b.add_block(&[]);
                b.branch(is_next, Edge::new(starts[choice], &[]), Edge::new(otherwise, &[]));
                b.switch_to(otherwise);
            }
            b.jump(last, &[]);
        }
        b.switch_to(finished);
    }
}
