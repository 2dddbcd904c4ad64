//! Copies a reducible function through the folding builder: the engine of simplification, inlining,
//! unrolling and every change of types. Blocks that folding cuts off are never visited.

use crate::compiler::ir::{Args, Block, Builder, Cfg, Exit, Function, Label, Loop, Op, Slot};
use crate::compiler::ir::{Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// How to copy one loop. All but `Keep` need closed loops (see `close_loops`).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopPlan {
    Keep,
    /// Writes out this many iterations first; if that is all of them, no loop remains.
    Peel(u32),
    /// Peels some iterations, and repeats the body in each of the rest. Their number is a multiple of
    /// `times`, and the only exit is at the latch.
    Repeat {
        peeled: u32,
        times: u32,
    },
    /// Moves the header's exit test to the end, with a copy before the loop.
    Rotate,
    /// Runs a copy for as long as this value, from the loop's one latch, holds. It must imply that
    /// the latch goes on.
    Split(Value),
}

/// What a copy changes. Each source value becomes one or more pieces.
pub trait Rewrite {
    /// The pieces for an instruction or constant; nothing to copy it as it is.
    fn inst(
        &mut self,
        b: &mut Builder,
        from: &Function,
        value: Value,
        args: &[Args],
    ) -> Option<Args>;

    fn piece_count(&self, _ty: Type) -> usize {
        1
    }

    /// Puts pieces in the one form in which edges pass a `ty`.
    fn pass(&mut self, _b: &mut Builder, _ty: Type, pieces: Args) -> Args {
        pieces
    }

    fn plan(&mut self, _of: Loop) -> LoopPlan {
        LoopPlan::Keep
    }
}

/// A rewrite that gives one value for each, or nothing to keep it.
pub struct Replace<F>(pub F);

impl<F: FnMut(&mut Builder, Value, &[Value]) -> Option<Value>> Rewrite for Replace<F> {
    fn inst(&mut self, b: &mut Builder, _: &Function, value: Value, args: &[Args]) -> Option<Args> {
        let args: Args = args.iter().map(|pieces| pieces[0]).collect();
        self.0(b, value, &args).map(|result| [result].into())
    }
}

/// A function like `from`, with `change` applied to each instruction.
pub fn replace(
    from: &Function,
    change: impl FnMut(&mut Builder, Value, &[Value]) -> Option<Value>,
) -> Function {
    rewrite(from, &Cfg::new(from), &mut Replace(change))
}

/// A function with the signature of `from`, whose parameters and result stay in one piece.
pub fn rewrite(from: &Function, cfg: &Cfg, rewrite: &mut dyn Rewrite) -> Function {
    let mut b = Builder::like(from);
    let params = b.params();
    let result = copy_into(&mut b, from, cfg, &params, rewrite);
    b.ret(result.first().copied());
    let mut function = b.finish();
    super::clean(&mut function);
    function
}

pub fn copy_unchanged(b: &mut Builder, from: &Function, cfg: &Cfg, args: &[Value]) -> Args {
    copy_into(b, from, cfg, args, &mut Replace(|_: &mut Builder, _, _: &[Value]| None))
}

/// Appends the body of `from`, and continues where it returns.
pub fn copy_into(
    b: &mut Builder,
    from: &Function,
    cfg: &Cfg,
    args: &[Value],
    rewrite: &mut dyn Rewrite,
) -> Args {
    let returned = b.label();
    let mut copier = Copier {
        call_line: b.line,
        b,
        from,
        cfg,
        rewrite,
        returned,
        pieces: SecondaryMap::with_capacity(from.values.len()),
        labels: SecondaryMap::with_capacity(from.blocks.len()),
        slots: SecondaryMap::new(),
        rotated: SecondaryMap::new(),
        repeating: None,
        splitting: None,
    };
    copier.bind(from.params(), args);
    copier.body(from.entry());
    copier.blocks(1..cfg.order.len());
    b.enter(returned).unwrap_or_else(|| {
        // The function never returns, so what follows is unreachable.
        let nowhere = b.add_block(&[]);
        b.switch_to(nowhere);
        (!from.result.is_void()).then(|| b.undef(from.result)).into_iter().collect()
    })
}

struct Copier<'a> {
    b: &'a mut Builder,
    from: &'a Function,
    cfg: &'a Cfg,
    rewrite: &'a mut dyn Rewrite,
    call_line: u32,
    returned: Label,
    pieces: SecondaryMap<Value, Args>,
    labels: SecondaryMap<Block, Option<Label>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
    /// For the new header of a rotated loop: the old one, whose values it takes as parameters.
    rotated: SecondaryMap<Block, Option<Block>>,
    /// The header of a loop whose exit is known not to be taken in this copy of its body.
    repeating: Option<Block>,
    /// The header of a loop whose first copy is being made, its test, and where that copy starts.
    splitting: Option<(Block, Value, Label)>,
}

impl Copier<'_> {
    fn blocks(&mut self, mut span: std::ops::Range<usize>) {
        while let Some(position) = span.next() {
            let block = self.cfg.order[position];
            match self.cfg.loop_headed_by(block) {
                Some(found) => {
                    self.whole_loop(found);
                    span.start = self.cfg.loops[found].span.end;
                }
                None => _ = self.block(block),
            }
        }
    }

    /// Copies a block if anything leads to it.
    fn block(&mut self, block: Block) -> bool {
        let Some(args) = self.labels[block].take().and_then(|label| self.b.enter(label)) else {
            return false;
        };
        self.bind(&self.from[block].params, &args);
        self.body(block);
        true
    }

    fn whole_loop(&mut self, found: Loop) {
        let header = self.cfg.loops[found].header;
        let span = self.cfg.loops[found].span.clone();
        let rest = span.start + 1..span.end;
        let plan = self.rewrite.plan(found);
        if let LoopPlan::Peel(peeled) | LoopPlan::Repeat { peeled, .. } = plan {
            for _ in 0..peeled {
                if self.block(header) {
                    self.blocks(rest.clone());
                }
            }
        }
        match plan {
            LoopPlan::Rotate => {
                let top = self.cfg.order[rest.start];
                self.rotated[top] = Some(header);
                if self.block(header) && self.open_loop(top, header) {
                    self.body(top);
                    self.blocks(rest.start + 1..rest.end);
                    self.block(header);
                }
                self.labels[top] = None;
            }
            LoopPlan::Repeat { times, .. } if self.open_loop(header, header) => {
                let again = self.labels[header].take();
                for left in (0..times).rev() {
                    let entered = self.labels[header].take().and_then(|label| self.b.enter(label));
                    self.bind(&self.from[header].params, &entered.unwrap_or_default());
                    self.repeating = (left > 0).then_some(header);
                    self.labels[header] = again.filter(|_| left == 0);
                    self.body(header);
                    self.blocks(rest.clone());
                }
            }
            plan => {
                if let LoopPlan::Split(test) = plan
                    && self.open_loop(header, header)
                {
                    let again = self.labels[header].take().expect("the loop was just opened");
                    let outer = self.splitting.replace((header, test, again));
                    self.body(header);
                    self.blocks(rest.clone());
                    self.splitting = outer;
                }
                if self.open_loop(header, header) {
                    self.body(header);
                    self.blocks(rest);
                }
            }
        }
        self.labels[header] = None;
    }

    fn open_loop(&mut self, top: Block, old_header: Block) -> bool {
        let Some(params) = self.labels[top].and_then(|label| self.b.enter_loop(label)) else {
            return false;
        };
        let carried = self.carried(top);
        self.bind(&carried, &params);
        for &old in &carried {
            let (ty, facts) = (self.from[old].ty, self.from[old].facts);
            for &param in &self.pieces[old] {
                if self.b.ty(param).scalar == ty.scalar {
                    self.b.function[param].facts = facts;
                }
            }
        }
        let block = self.b.block();
        self.b.function[block].unroll = self.from[old_header].unroll;
        true
    }

    /// The values that edges to a block define.
    fn carried(&self, block: Block) -> SmallVec<Value, 8> {
        let mut carried: SmallVec<_, 8> = self.from[block].params.as_slice().into();
        if let Some(header) = self.rotated[block] {
            let values = self.from[header].params.iter().chain(&self.from[header].insts);
            carried.extend(values.copied().filter(|&value| !self.from[value].ty.is_void()));
        }
        carried
    }

    fn bind(&mut self, params: &[Value], mut pieces: &[Value]) {
        for &param in params {
            let count = self.rewrite.piece_count(self.from[param].ty);
            let Some((own, rest)) = pieces.split_at_checked(count) else { return };
            (self.pieces[param], pieces) = (own.into(), rest);
        }
    }

    fn get(&mut self, value: Value) -> Args {
        if self.pieces[value].is_empty() {
            debug_assert!(self.from[value].op.is_constant(), "{value} in {}", self.from);
            self.pieces[value] = self.translate(value, &[]);
        }
        self.pieces[value].clone()
    }

    fn translate(&mut self, value: Value, args: &[Args]) -> Args {
        if let Some(pieces) = self.rewrite.inst(self.b, self.from, value, args) {
            return pieces;
        }
        let inst = &self.from[value];
        let op = match inst.op {
            Op::SlotAddress(slot) => Op::SlotAddress(
                *self.slots[slot]
                    .get_or_insert_with(|| self.b.function.slots.push(self.from.slots[slot])),
            ),
            op => self.b.import(self.from, op),
        };
        let args: Args = args.iter().map(|pieces| pieces[0]).collect();
        [self.b.emit(op, inst.ty, &args)].into()
    }

    fn body(&mut self, block: Block) {
        let data = &self.from[block];
        if data.cold {
            self.b.mark_cold();
        }
        for &value in &data.insts {
            let inst = &self.from[value];
            let args: SmallVec<Args, 3> = inst.args.iter().map(|&arg| self.get(arg)).collect();
            self.b.line = if self.call_line != 0 { self.call_line } else { inst.line };
            self.pieces[value] = self.translate(value, &args);
        }
        if let Some((header, test, again)) = self.splitting
            && let Some(back) = data.exit.edges().iter().find(|edge| edge.to == header)
        {
            let (test, args, rest) = (self.get(test)[0], self.passed(&back.args), self.b.label());
            self.b.goto_if(test, (again, &args), (rest, &[]));
            if self.b.enter(rest).is_none() {
                return;
            }
        }
        match &data.exit {
            Exit::Branch(condition, edges) => {
                let back = edges.iter().find(|edge| Some(edge.to) == self.repeating);
                let [then, other] = [0, 1].map(|at| self.edge(edges[at].to, &edges[at].args));
                let condition = match back {
                    Some(back) => self.b.boolean(back.to == edges[0].to),
                    None => self.get(*condition)[0],
                };
                self.b.goto_if(condition, (then.0, &then.1), (other.0, &other.1));
            }
            Exit::Jump(edge) => {
                let (label, args) = self.edge(edge.to, &edge.args);
                self.b.goto(label, &args);
            }
            exit => {
                let result = self.passed(exit.operand().as_slice());
                self.b.goto(self.returned, &result);
            }
        }
        self.b.line = self.call_line;
    }

    fn edge(&mut self, to: Block, args: &[Value]) -> (Label, Args) {
        let mut passed = self.passed(args);
        if self.rotated[to].is_some() {
            passed.extend(self.passed(&self.carried(to)[args.len()..]));
        }
        (*self.labels[to].get_or_insert_with(|| self.b.label()), passed)
    }

    fn passed(&mut self, values: &[Value]) -> Args {
        let mut all = Args::new();
        for &value in values {
            let pieces = self.get(value);
            all.extend(self.rewrite.pass(self.b, self.from[value].ty, pieces));
        }
        all
    }
}
