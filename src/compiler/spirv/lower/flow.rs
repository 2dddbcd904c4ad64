//! Blocks, phis and branches. Only the blocks that can be reached are lowered, each after one that
//! leads to it, and so after all that dominate it.

use super::{Lowering, Typed};
use crate::compiler::ir::{Args, Block, Compare, Edge, Location, Unroll, Value};
use crate::compiler::spirv::Result;
use crate::compiler::spirv::declarations::Function;
use crate::compiler::spirv::types::Type;
use crate::compiler::spirv::words::{Id, Inst, Operands};
use rustc_hash::FxHashMap;
use spirv::{LoopControl, Op};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// More cases than this are searched by halves.
const MOST_CASES_IN_TURN: usize = 4;

struct Phi {
    id: Id,
    ty: Type,
    /// The value that comes from each block.
    incoming: FxHashMap<Id, Id>,
    /// Where predecessors leave an aggregate. Any other value is a parameter of the block.
    mailbox: Option<Location>,
}

struct Node<'m> {
    label: Id,
    insts: &'m [Inst<'m>],
    /// Set by the first edge that leads here.
    block: Option<Block>,
    phis: Vec<Phi>,
}

struct Flow<'m> {
    nodes: Vec<Node<'m>>,
    places: FxHashMap<Id, usize>,
    /// The nodes that have been reached, and are not yet lowered.
    pending: BinaryHeap<Reverse<usize>>,
    /// The label of the block that is being lowered.
    current: Id,
}

impl<'m> Flow<'m> {
    fn new(body: &'m [Inst<'m>]) -> Result<Self> {
        let (mut nodes, mut places) = (Vec::new(), FxHashMap::default());
        for insts in body.chunk_by(|_, next| next.op != Op::Label) {
            insts[0].read(|mut operands| {
                let label = operands.word()?;
                require!(places.insert(label, nodes.len()).is_none(), "%{label} is defined twice");
                require!(insts.len() > 1, "the block is empty");
                nodes.push(Node { label, insts: &insts[1..], block: None, phis: Vec::new() });
                Ok(())
            })?;
        }
        Ok(Self { nodes, places, pending: [Reverse(0)].into(), current: 0 })
    }
}

impl<'m> Lowering<'_, 'm> {
    pub(super) fn body(&mut self, function: &Function<'m>) -> Result {
        let result = function.declaration.read(|_| self.receive_params(function))?;
        let mut flow = Flow::new(function.body)?;
        flow.nodes[0].block = Some(self.builder.block());
        while let Some(Reverse(place)) = flow.pending.pop() {
            let node = &flow.nodes[place];
            let block = node.block.expect("an edge leads to it");
            let mut insts = node.insts;
            while let [others @ .., Inst { op: Op::Line | Op::NoLine, .. }] = insts {
                insts = others;
            }
            let (last, insts) = insts.split_last().ok_or("a block has no end")?;
            flow.current = node.label;
            last.read(|_| self.enter(block, &node.phis))?;
            for inst in insts.iter().filter(|inst| inst.op != Op::Phi) {
                if let (Op::LoopMerge, &[_, _, control, ..]) = (inst.op, inst.operands.rest()) {
                    self.builder.function[block].unroll = unrolling(control);
                }
                inst.read(|operands| self.instruction(inst.op, operands))?;
            }
            last.read(|mut operands| match last.op {
                Op::Return => Type::Void.expect(function.signature.result).map(|()| self.leave()),
                Op::Unreachable => {
                    self.leave();
                    Ok(())
                }
                Op::ReturnValue => self.give(function, result, operands.word()?),
                op => self.branch(&mut flow, op, operands),
            })?;
        }
        Ok(())
    }

    fn enter(&mut self, block: Block, phis: &[Phi]) -> Result {
        let mut params = self.builder.switch_to(block).into_iter();
        for &Phi { id, ty, mailbox, .. } in phis {
            let value = match mailbox {
                Some(mailbox) => self.load(mailbox, ty)?,
                None => params.next().expect("each phi has a parameter"),
            };
            self.define(id, Typed { value, ty })?;
        }
        Ok(())
    }

    fn leave(&mut self) {
        let result = self.builder.function.result;
        let value = (!result.is_void()).then(|| self.builder.constant(result, 0));
        self.builder.ret(value);
    }

    fn branch(&mut self, flow: &mut Flow, op: Op, mut operands: Operands) -> Result {
        match op {
            Op::Branch => {
                let edge = self.edge(flow, operands.word()?)?;
                self.builder.jump(edge.to, &edge.args);
            }
            Op::BranchConditional => {
                let condition = self.value(operands.word()?, Type::BOOL)?;
                let [then, otherwise] = operands.words()?.map(|label| self.edge(flow, label));
                self.choose(condition, then?, otherwise?);
            }
            Op::Switch => self.switch(flow, operands)?,
            _ => return Err("a block cannot end with it".into()),
        }
        self.check_room()
    }

    fn choose(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        match then.to == otherwise.to {
            true => self.builder.jump(then.to, &then.args),
            false => self.builder.branch(condition, then, otherwise),
        }
    }

    fn switch(&mut self, flow: &mut Flow, mut operands: Operands) -> Result {
        let selector = self.next(&mut operands)?;
        let number = selector.ty.integer()?;
        require!(number.lanes == 1, "the selector is not a scalar");
        // One block for each target holds its edge, however many cases lead there.
        let (start, mut stubs) = (self.builder.block(), FxHashMap::default());
        let mut stub = |label: Id| -> Result<Block> {
            if let Some(&known) = stubs.get(&label) {
                return Ok(known);
            }
            let block = self.builder.add_block(&[]);
            self.builder.switch_to(block);
            let edge = self.edge(flow, label)?;
            self.builder.jump(edge.to, &edge.args);
            stubs.insert(label, block);
            Ok(block)
        };
        let (default, mut cases) = (stub(operands.word()?)?, Vec::new());
        while !operands.rest().is_empty() {
            cases.push((operands.number(number.element.bits())?, stub(operands.word()?)?));
        }
        cases.sort_unstable();
        self.builder.switch_to(start);
        self.dispatch(selector.value, &cases, default);
        Ok(())
    }

    fn dispatch(&mut self, selector: Value, cases: &[(u64, Block)], default: Block) {
        let to = |block| Edge::new(block, &[]);
        if cases.len() > MOST_CASES_IN_TURN {
            let (low, high) = cases.split_at(cases.len() / 2);
            let is_low = self.builder.compare_with(Compare::LtU, selector, high[0].0 as i64);
            let halves = [low, high].map(|cases| (self.builder.add_block(&[]), cases));
            self.builder.branch(is_low, to(halves[0].0), to(halves[1].0));
            for (block, cases) in halves {
                self.builder.switch_to(block);
                self.dispatch(selector, cases, default);
            }
            return;
        }
        for &(bits, target) in cases {
            let is_chosen = self.builder.compare_with(Compare::Eq, selector, bits as i64);
            let next = self.builder.add_block(&[]);
            self.builder.branch(is_chosen, to(target), to(next));
            self.builder.switch_to(next);
        }
        self.builder.jump(default, &[]);
    }

    /// The edge from the current block to `label`, with what its phis take.
    fn edge(&mut self, flow: &mut Flow, label: Id) -> Result<Edge> {
        let &place = flow.places.get(&label).ok_or_else(|| format!("%{label} is not a block"))?;
        require!(place > 0, "nothing may lead to a function's first block");
        let node = &mut flow.nodes[place];
        let to = match node.block {
            Some(block) => block,
            None => {
                flow.pending.push(Reverse(place));
                self.open(node)?
            }
        };
        let mut args = Args::new();
        for Phi { id, ty, incoming, mailbox } in &node.phis {
            let missing = || format!("the phi %{id} has no value for %{}", flow.current);
            let value = self.value(*incoming.get(&flow.current).ok_or_else(missing)?, *ty)?;
            match *mailbox {
                Some(mailbox) => self.store(mailbox, Typed { value, ty: *ty })?,
                None => args.push(value),
            }
        }
        Ok(Edge { to, args })
    }

    fn open(&mut self, node: &mut Node) -> Result<Block> {
        let block = self.builder.add_block(&[]);
        for inst in node.insts.iter().filter(|inst| inst.op == Op::Phi) {
            let (ty, id, pairs) = inst.read(|mut operands| {
                let [ty, id] = operands.words()?;
                Ok((self.cx.types.of_values(ty)?, id, operands.rest().as_chunks().0))
            })?;
            let mailbox = ty.is_aggregate().then(|| {
                // Its address is made in the entry block, which dominates every predecessor.
                let here = self.builder.block();
                self.builder.switch_to(self.builder.function.entry());
                let mailbox = self.temporary(ty, None);
                self.builder.switch_to(here);
                mailbox
            });
            if mailbox.is_none() {
                self.builder.function.add_param(block, ty.lowered());
            }
            let incoming = pairs.iter().map(|&[value, from]| (from, value)).collect();
            node.phis.push(Phi { id, ty, incoming, mailbox });
        }
        node.block = Some(block);
        Ok(block)
    }
}

fn unrolling(control: u32) -> Unroll {
    match LoopControl::from_bits_truncate(control) {
        control if control.contains(LoopControl::DONT_UNROLL) => Unroll::Never,
        control if control.contains(LoopControl::UNROLL) => Unroll::Wanted,
        _ => Unroll::Unstated,
    }
}
