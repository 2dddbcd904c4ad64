//! If-conversion: runs cheap, pure arms unconditionally, so that branches become selections and
//! chains of `&&` and `||` become one condition.

use crate::compiler::ir::{Args, Binary, Block, Cfg, Edge, Exit, Function, Op, Type, Value};
use cranelift_entity::SecondaryMap;

/// The most that one arm may cost; see `cost::of`.
const ARM_BUDGET: u32 = 10;

/// Gives whether anything changed. Blocks with one predecessor must have no parameters.
pub fn flatten(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut flattener = Flattener { function, cfg: &cfg, edges_in: SecondaryMap::new() };
    for &block in &cfg.order {
        flattener.edges_in[block] = cfg.predecessors(block).len();
    }
    let mut changed = false;
    for &block in cfg.order.iter().rev() {
        while flattener.merge_arms(block) || flattener.merge_tests(block) {
            while flattener.absorb_successor(block) {}
            changed = true;
        }
    }
    changed
}

struct Flattener<'a> {
    function: &'a mut Function,
    cfg: &'a Cfg,
    edges_in: SecondaryMap<Block, usize>,
}

impl Flattener<'_> {
    fn is_cheap_arm(&self, block: Block, arm: Block) -> bool {
        let data = &self.function[arm];
        let cost = |&value: &Value| match self.function[value].op.is_pure() {
            true => super::cost::of(self.function, value),
            false => ARM_BUDGET + 1,
        };
        self.edges_in[arm] == 1
            && data.params.is_empty()
            && !data.cold
            && self.cfg.loop_of(arm) == self.cfg.loop_of(block)
            && data.insts.len() <= 4 * ARM_BUDGET as usize
            && data.insts.iter().map(cost).sum::<u32>() <= ARM_BUDGET
    }

    fn hoist(&mut self, arm: Block, block: Block) {
        let data = std::mem::take(&mut self.function[arm]);
        self.function[block].insts.extend(data.insts);
    }

    fn emit(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_value(op, ty, args, self.function[args[0]].line);
        self.function[block].insts.push(value);
        value
    }

    /// One edge that stands for two to the same block.
    fn either(&mut self, block: Block, condition: Value, yes: &Edge, no: &Edge) -> Edge {
        self.edges_in[yes.to] -= 1;
        let select = |(&a, &b): (&Value, &Value)| match a == b {
            true => a,
            false => self.emit(block, Op::Select, self.function[a].ty, &[condition, a, b]),
        };
        Edge { to: yes.to, args: yes.args.iter().zip(&no.args).map(select).collect::<Args>() }
    }

    /// Both edges reach one block, directly or through a cheap arm.
    fn merge_arms(&mut self, block: Block) -> bool {
        let Exit::Branch(condition, edges) = self.function[block].exit.clone() else {
            return false;
        };
        let [yes, no] = edges.map(|edge| match &self.function[edge.to].exit {
            Exit::Jump(onward) if self.is_cheap_arm(block, edge.to) => {
                (onward.clone(), Some(edge.to))
            }
            _ => (edge, None),
        });
        if yes.0.to != no.0.to {
            return false;
        }
        for arm in [yes.1, no.1].into_iter().flatten() {
            self.hoist(arm, block);
        }
        self.function[block].exit = Exit::Jump(self.either(block, condition, &yes.0, &no.0));
        true
    }

    /// One edge leads to a cheap second test that shares the other edge's target.
    fn merge_tests(&mut self, block: Block) -> bool {
        let Exit::Branch(first, edges) = self.function[block].exit.clone() else { return false };
        for (onward, direct) in [(0, 1), (1, 0)] {
            let arm = edges[onward].to;
            let Exit::Branch(second, later) = self.function[arm].exit.clone() else { continue };
            let Some(shared) = later.iter().position(|edge| edge.to == edges[direct].to) else {
                continue;
            };
            // Choosing what a loop ends with would make each iteration wait for the test before it.
            let ends_loop = self.cfg.depth(edges[direct].to) < self.cfg.depth(block);
            if !self.is_cheap_arm(block, arm) || (ends_loop && later[shared] != edges[direct]) {
                continue;
            }
            self.hoist(arm, block);
            let passes_first = self.holds_if(block, first, onward == 0);
            let passes_second = self.holds_if(block, second, shared == 1);
            let both = self.emit(
                block,
                Op::Binary(Binary::And),
                Type::BOOL,
                &[passes_first, passes_second],
            );
            let failed = self.either(block, passes_first, &later[shared], &edges[direct]);
            self.function[block].exit = Exit::Branch(both, [later[1 - shared].clone(), failed]);
            return true;
        }
        false
    }

    fn holds_if(&mut self, block: Block, condition: Value, truth: bool) -> Value {
        let flip = self.function.constant(Type::BOOL, (!truth).into());
        self.emit(block, Op::Binary(Binary::Xor), Type::BOOL, &[condition, flip])
    }

    /// Appends a block that only this one jumps to.
    fn absorb_successor(&mut self, block: Block) -> bool {
        let Exit::Jump(edge) = self.function[block].exit.clone() else { return false };
        if self.edges_in[edge.to] != 1 || self.cfg.loop_headed_by(edge.to).is_some() {
            return false;
        }
        let data = std::mem::take(&mut self.function[edge.to]);
        for (param, arg) in data.params.into_iter().zip(edge.args) {
            // A choice between equals, which the next copy folds, takes the parameter's place.
            let always = self.function.constant(Type::BOOL, 1);
            self.function[param].op = Op::Select;
            self.function[param].args = [always, arg, arg].as_slice().into();
            self.function[block].insts.push(param);
        }
        self.function[block].insts.extend(data.insts);
        self.function[block].exit = data.exit;
        true
    }
}
