//! A function's control flow: predecessors, dominators and loops of the reachable blocks.

use super::{Block, Function};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// Its blocks, those of inner loops included, as a range of `Cfg::order`.
    pub span: std::ops::Range<usize>,
}

#[derive(Clone, Default)]
struct Node {
    predecessors: SmallVec<Block, 2>,
    dominator: Option<Block>,
    /// Numbers on entering and leaving this block in a walk of the dominator tree.
    visit: (u32, u32),
    position: Option<u32>,
    innermost: Option<Loop>,
}

pub struct Cfg {
    /// If the flow is reducible, only back edges lead to an earlier block, each loop's blocks stand
    /// together, and so do the blocks that one block dominates within its loop.
    pub order: Vec<Block>,
    /// Inner loops come before outer ones.
    pub loops: PrimaryMap<Loop, LoopData>,
    pub is_reducible: bool,
    nodes: SecondaryMap<Block, Node>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let mut cfg = Self {
            order: reverse_postorder(function),
            loops: PrimaryMap::new(),
            is_reducible: true,
            nodes: SecondaryMap::with_capacity(function.blocks.len()),
        };
        cfg.number();
        for &block in &cfg.order {
            for successor in function.successors(block) {
                cfg.nodes[successor].predecessors.push(block);
            }
        }
        cfg.find_dominators();
        cfg.find_loops();
        if cfg.is_reducible {
            cfg.gather_loops();
        }
        cfg
    }

    /// A reachable block's place in `order`.
    pub fn position(&self, block: Block) -> usize {
        self.nodes[block].position.expect("the block is reachable") as usize
    }

    /// One entry for each edge.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.nodes[block].predecessors
    }

    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.nodes[block].dominator
    }

    /// A block dominates itself.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (outer, inner) = (self.nodes[a].visit, self.nodes[b].visit);
        outer.0 <= inner.0 && inner.1 <= outer.1
    }

    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let (mut early, late) = if self.position(a) < self.position(b) { (a, b) } else { (b, a) };
        while !self.dominates(early, late) {
            early = self.dominator(early).expect("the entry dominates every block");
        }
        early
    }

    pub fn loop_of(&self, block: Block) -> Option<Loop> {
        self.nodes[block].innermost
    }

    /// The loops around `block`, from the innermost out.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = Loop> + '_ {
        std::iter::successors(self.loop_of(block), |&inner| self.loops[inner].parent)
    }

    pub fn loop_headed_by(&self, block: Block) -> Option<Loop> {
        self.loop_of(block).filter(|&found| self.loops[found].header == block)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.loop_of(block).map_or(0, |found| self.loops[found].depth)
    }

    pub fn contains(&self, outer: Loop, block: Block) -> bool {
        self.loops[outer].span.contains(&self.position(block))
    }

    pub fn blocks_of(&self, of: Loop) -> &[Block] {
        &self.order[self.loops[of].span.clone()]
    }

    pub fn is_innermost(&self, of: Loop) -> bool {
        self.blocks_of(of).iter().all(|&block| self.loop_of(block) == Some(of))
    }

    /// The blocks that lead to the header from inside the loop.
    pub fn latches(&self, of: Loop) -> impl Iterator<Item = Block> + '_ {
        let sources = self.predecessors(self.loops[of].header).iter().copied();
        sources.filter(move |&source| self.contains(of, source))
    }

    /// The block that runs last before the loop, whichever way it is entered.
    pub fn before(&self, of: Loop) -> Block {
        self.dominator(self.loops[of].header).expect("no edge leads to the entry")
    }

    /// Each edge that leaves the loop, as its source and target.
    pub fn exits<'a>(
        &'a self,
        function: &'a Function,
        of: Loop,
    ) -> impl Iterator<Item = (Block, Block)> + 'a {
        let from = move |&block: &Block| function.successors(block).map(move |to| (block, to));
        self.blocks_of(of).iter().flat_map(from).filter(move |&(_, to)| !self.contains(of, to))
    }

    fn number(&mut self) {
        for (position, &block) in (0..).zip(&self.order) {
            self.nodes[block].position = Some(position);
        }
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        let entry = self.order[0];
        // A block's search marks what it passes, or a join of a long chain would climb it many times.
        let (mut marks, mut search) = (SecondaryMap::<Block, usize>::new(), 0);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                search += 1;
                let seen = |&&from: &&Block| from == entry || self.dominator(from).is_some();
                let meet = |mut a: Block, mut b: Block| {
                    while a != b && marks[b] != search {
                        let later =
                            if self.position(a) > self.position(b) { &mut a } else { &mut b };
                        marks[*later] = search;
                        *later = self.dominator(*later).unwrap_or(entry);
                    }
                    a
                };
                let found =
                    self.predecessors(block).iter().rev().filter(seen).copied().reduce(meet);
                changed |= std::mem::replace(&mut self.nodes[block].dominator, found) != found;
            }
        }
        let mut sizes = SecondaryMap::<Block, u32>::with_default(1);
        for &block in self.order[1..].iter().rev() {
            sizes[self.dominator(block).unwrap_or(entry)] += sizes[block];
        }
        let mut next = SecondaryMap::<Block, u32>::new();
        for &block in &self.order {
            let start = self.dominator(block).map_or(0, |parent| {
                next[parent] += sizes[block];
                next[parent] - sizes[block]
            });
            self.nodes[block].visit = (start, start + sizes[block]);
            next[block] = start + 1;
        }
    }

    fn find_loops(&mut self) {
        for position in (0..self.order.len()).rev() {
            let header = self.order[position];
            let mut pending = self.predecessors(header).to_vec();
            pending.retain(|&from| self.position(from) >= position);
            if pending.iter().any(|&from| !self.dominates(header, from)) {
                self.is_reducible = false;
            }
            if pending.is_empty() || !self.is_reducible {
                continue;
            }
            let found = self.loops.push(LoopData { header, parent: None, depth: 1, span: 0..0 });
            self.nodes[header].innermost = Some(found);
            while let Some(mut block) = pending.pop() {
                match self.loops_around(block).last() {
                    Some(outermost) if outermost == found => continue,
                    Some(inner) => {
                        self.loops[inner].parent = Some(found);
                        block = self.loops[inner].header;
                    }
                    None => self.nodes[block].innermost = Some(found),
                }
                pending.extend(self.predecessors(block));
            }
        }
        for inner in self.loops.keys().rev() {
            let parent = self.loops[inner].parent;
            self.loops[inner].depth = parent.map_or(0, |parent| self.loops[parent].depth) + 1;
        }
    }

    /// Orders the blocks by a walk of the dominator tree in which whatever follows a loop hangs
    /// from its header, after the loop's own blocks.
    fn gather_loops(&mut self) {
        let mut children = SecondaryMap::<Block, [SmallVec<Block, 2>; 2]>::new();
        for &block in &self.order[1..] {
            let parent = self.dominator(block).expect("only the entry has no dominator");
            let stays_in = |outer: Loop| self.loops_around(block).any(|own| own == outer);
            match self.loops_around(parent).take_while(|&outer| !stays_in(outer)).last() {
                Some(left) => children[self.loops[left].header][1].push(block),
                None => children[parent][0].push(block),
            }
        }
        let mut pending = vec![self.order[0]];
        self.order.clear();
        while let Some(block) = pending.pop() {
            self.order.push(block);
            pending.extend(children[block].iter().flatten().rev());
        }
        self.number();
        for (position, &block) in self.order.iter().enumerate() {
            let mut around = self.loop_of(block);
            while let Some(outer) = around {
                let start = self.position(self.loops[outer].header);
                self.loops[outer].span = start..position + 1;
                around = self.loops[outer].parent;
            }
        }
    }
}

/// A branch's first successor comes before its second, unless only the first is cold.
fn reverse_postorder(function: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::with_capacity(function.blocks.len());
    let mut order = Vec::with_capacity(function.blocks.len());
    let mut path = vec![function.entry()];
    while let Some(&block) = path.last() {
        seen[block] = true;
        let unseen = function.successors(block).rev().filter(|&next| !seen[next]);
        match unseen.min_by_key(|&next| !function[next].cold) {
            Some(next) => path.push(next),
            None => order.extend(path.pop()),
        }
    }
    order.reverse();
    order
}
