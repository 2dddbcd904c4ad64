//! Control flow: steps, labels, and conditions that skip their second operand.

use super::Lowering;
use crate::compiler::front::tree::{Case, Comparison, ExprId, ExprKind, Label, Step};
use crate::compiler::front::types::Type;
use crate::compiler::ir::{self, Args, Binary, Block, Compare, Location, Unroll, Value};

/// This many cases are tested in turn; more are halved first.
const MOST_CASES_IN_A_ROW: usize = 4;

#[derive(Clone, Copy)]
pub enum Destination {
    Ahead(ir::Label),
    Behind(Block),
}

impl Lowering<'_> {
    pub(super) fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Label(label) => self.arrive(label),
                Step::Header(label, unroll) => self.header(label, unroll),
                _ if !self.is_live => {}
                Step::Evaluate(expr) => {
                    self.set_line(self.tree[expr].pos);
                    self.value(expr);
                }
                Step::Initialize(variable, ref initializer) => {
                    self.set_line(self.tree.variables[variable].pos);
                    self.initialize(variable, initializer);
                }
                Step::Goto(label) => self.goto(label),
                Step::Branch(condition, then, otherwise) => {
                    self.set_line(self.tree[condition].pos);
                    let (then, otherwise) = (self.ahead(then), self.ahead(otherwise));
                    self.branch(condition, then, otherwise);
                    self.is_live = false;
                }
                Step::Switch(selector, ref cases, default) => {
                    self.set_line(self.tree[selector].pos);
                    let (value, default) = (self.value(selector), self.ahead(default));
                    self.dispatch(value, self.tree[selector].ty.ty, cases, default);
                    self.is_live = false;
                }
                Step::Return(value) => self.leave(value),
            }
        }
    }

    /// The steps of a statement expression. If they jump away, the expression around them goes on
    /// in a block that nothing leads to.
    pub(super) fn inner_steps(&mut self, steps: &[Step]) {
        self.steps(steps);
        if !self.is_live {
            self.open_block();
        }
    }

    fn open_block(&mut self) -> Block {
        let block = self.builder.add_block(&[]);
        match std::mem::replace(&mut self.is_live, true) {
            true => self.builder.jump(block, &[]),
            false => self.has_dead_blocks = true,
        }
        self.builder.switch_to(block);
        block
    }

    fn ahead(&mut self, label: Label) -> ir::Label {
        match *self.labels[label].get_or_insert_with(|| Destination::Ahead(self.builder.label())) {
            Destination::Ahead(ahead) => ahead,
            Destination::Behind(_) => unreachable!("only a goto leads back"),
        }
    }

    fn goto(&mut self, label: Label) {
        match self.labels[label] {
            Some(Destination::Behind(block)) => self.builder.jump(block, &[]),
            _ => {
                let ahead = self.ahead(label);
                self.builder.goto(ahead, &[]);
            }
        }
        self.is_live = false;
    }

    fn arrive(&mut self, label: Label) {
        if let Some(Destination::Ahead(ahead)) = self.labels[label] {
            if self.is_live {
                self.builder.goto(ahead, &[]);
            }
            self.is_live = self.builder.enter(ahead).is_some();
        }
    }

    /// A `goto` or `case` may enter a loop anywhere, so nothing is assumed to dominate its header.
    fn header(&mut self, label: Label, unroll: Unroll) {
        self.arrive(label);
        let block = self.open_block();
        self.builder.function[block].unroll = unroll;
        self.labels[label] = Some(Destination::Behind(block));
    }

    fn leave(&mut self, expr: Option<ExprId>) {
        let mut returned = None;
        if let Some(expr) = expr {
            self.set_line(self.tree[expr].pos);
            let ty = self.tree[expr].ty;
            match self.result {
                Some(address) => {
                    self.store_value(Location::private(address, self.tree.types.align(ty)), expr)
                }
                None => returned = (ty.ty != Type::Void).then_some(self.value(expr)),
            }
        }
        self.builder.ret(returned);
        self.is_live = false;
    }

    fn dispatch(&mut self, value: Value, ty: Type, cases: &[Case], default: ir::Label) {
        if cases.len() > MOST_CASES_IN_A_ROW {
            let (below, above) = cases.split_at(cases.len() / 2);
            let less = if ty.is_signed() { Compare::LtS } else { Compare::LtU };
            let is_below = self.builder.compare_with(less, value, above[0].low as i64);
            let halves = [(self.builder.label(), below), (self.builder.label(), above)];
            self.builder.goto_if(is_below, (halves[0].0, &[]), (halves[1].0, &[]));
            for (label, half) in halves {
                if self.builder.enter(label).is_some() {
                    self.dispatch(value, ty, half, default);
                }
            }
            return;
        }
        for &Case { low, high, label } in cases {
            let matches = if low == high {
                self.builder.compare_with(Compare::Eq, value, low as i64)
            } else {
                let distance = self.builder.binary_with(Binary::Sub, value, low as i64);
                self.builder.compare_with(Compare::LeU, distance, (high - low) as i64)
            };
            let (case, next) = (self.ahead(label), self.builder.label());
            self.builder.goto_if(matches, (case, &[]), (next, &[]));
            if self.builder.enter(next).is_none() {
                return;
            }
        }
        self.builder.goto(default, &[]);
    }

    /// Ends the block by going to one of two labels.
    fn branch(&mut self, condition: ExprId, then: ir::Label, otherwise: ir::Label) {
        let expr = self.tree[condition];
        let lowered = self.nested(expr.pos, |this| match expr.kind {
            ExprKind::And(first, second) | ExprKind::Or(first, second) => {
                let undecided = this.builder.label();
                match expr.kind {
                    ExprKind::And(..) => this.branch(first, undecided, otherwise),
                    _ => this.branch(first, then, undecided),
                }
                if this.builder.enter(undecided).is_some() {
                    this.branch(second, then, otherwise);
                }
            }
            ExprKind::Compare(Comparison::Eq, negated, zero)
                if matches!(this.tree[zero].kind, ExprKind::Zero) =>
            {
                this.branch(negated, otherwise, then);
            }
            _ => {
                let holds = this.truth(condition);
                this.builder.goto_if(holds, (then, &[]), (otherwise, &[]));
            }
        });
        if lowered.is_none() {
            self.builder.goto(then, &[]);
        }
    }

    /// Runs `arm` with whether the condition holds, and gives the values of the run that happens.
    pub(super) fn either(
        &mut self,
        condition: ExprId,
        arm: impl Fn(&mut Self, bool) -> Args,
    ) -> Args {
        let [then, otherwise, join] = [(); 3].map(|()| self.builder.label());
        self.branch(condition, then, otherwise);
        for (label, holds) in [(then, true), (otherwise, false)] {
            if self.builder.enter(label).is_some() {
                let values = arm(self, holds);
                self.builder.goto(join, &values);
            }
        }
        self.builder.enter(join).expect("one arm runs")
    }
}
