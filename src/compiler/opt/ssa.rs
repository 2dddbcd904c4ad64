//! Puts a variable into SSA form, and uses that to close loops.

use crate::compiler::ir::{Block, Cfg, Function, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub struct Ssa<'a> {
    cfg: &'a Cfg,
    frontiers: SecondaryMap<Block, SmallVec<Block, 2>>,
}

/// One variable. It gets a block parameter only where a read needs one.
pub struct Variable<'a> {
    cfg: &'a Cfg,
    ty: Type,
    /// The last value written in each block that writes it.
    written: FxHashMap<Block, Value>,
    merges: FxHashSet<Block>,
    at_entry: FxHashMap<Block, Value>,
}

impl<'a> Ssa<'a> {
    pub fn new(cfg: &'a Cfg) -> Self {
        let mut frontiers = SecondaryMap::<Block, SmallVec<Block, 2>>::new();
        for &block in &cfg.order {
            for &from in cfg.predecessors(block) {
                let mut runner = Some(from);
                while let Some(at) = runner.filter(|_| runner != cfg.dominator(block))
                    && frontiers[at].last() != Some(&block)
                {
                    frontiers[at].push(block);
                    runner = cfg.dominator(at);
                }
            }
        }
        Self { cfg, frontiers }
    }

    /// A read that passes the start of a `forced` block gets a parameter there.
    pub fn variable(
        &self,
        ty: Type,
        written: FxHashMap<Block, Value>,
        forced: &[Block],
    ) -> Variable<'a> {
        let mut merges: FxHashSet<Block> = forced.iter().copied().collect();
        let mut pending: Vec<Block> = written.keys().chain(forced).copied().collect();
        while let Some(block) = pending.pop() {
            pending.extend(self.frontiers[block].iter().filter(|&&merge| merges.insert(merge)));
        }
        Variable { cfg: self.cfg, ty, written, merges, at_entry: FxHashMap::default() }
    }
}

impl Variable<'_> {
    /// The value on entering `block`.
    pub fn read(&mut self, function: &mut Function, block: Block) -> Value {
        let mut unfilled = Vec::new();
        let value = self.find(function, block, &mut unfilled);
        while let Some(merge) = unfilled.pop() {
            let mut sources = self.cfg.predecessors(merge).to_vec();
            sources.dedup();
            for from in sources {
                let arg = match self.written.get(&from) {
                    Some(&written) => written,
                    None => self.find(function, from, &mut unfilled),
                };
                function.pass(from, merge, arg);
            }
        }
        value
    }

    fn find(&mut self, function: &mut Function, start: Block, unfilled: &mut Vec<Block>) -> Value {
        let mut path = SmallVec::<Block, 8>::new();
        let mut block = start;
        let value = loop {
            if let Some(&known) = self.at_entry.get(&block) {
                break known;
            }
            path.push(block);
            if self.merges.contains(&block) {
                unfilled.push(block);
                break function.add_param(block, self.ty);
            }
            let Some(above) = self.cfg.dominator(block) else { break function.undef(self.ty) };
            if let Some(&written) = self.written.get(&above) {
                break written;
            }
            block = above;
        };
        self.at_entry.extend(path.into_iter().map(|block| (block, value)));
        value
    }
}

/// The block that defines each value; none for constants.
pub fn homes(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Block>> {
    let mut homes = SecondaryMap::with_capacity(function.values.len());
    for &block in &cfg.order {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            homes[value] = Some(block);
        }
    }
    homes
}

/// Makes every value leave its loop through a parameter of the block that the loop exits to.
pub fn close_loops(function: &mut Function, cfg: &Cfg) {
    if cfg.loops.is_empty() {
        return;
    }
    let homes = homes(function, cfg);
    let ssa = Ssa::new(cfg);
    let mut variables = FxHashMap::default();
    for &block in &cfg.order {
        let mut escaping: Vec<Value> = function.uses_in(block).collect();
        escaping.retain(|&value| {
            let own_loop = homes[value].and_then(|home| cfg.loop_of(home));
            own_loop.is_some_and(|own| !cfg.contains(own, block))
        });
        if escaping.is_empty() {
            continue;
        }
        let mut closed = FxHashMap::default();
        for value in escaping {
            let variable = variables.entry(value).or_insert_with(|| {
                let home = homes[value].expect("the value is in a loop");
                let exits = cfg.loops_around(home).flat_map(|around| cfg.exits(function, around));
                let exits: Vec<Block> = exits.map(|(_, to)| to).collect();
                ssa.variable(function[value].ty, [(home, value)].into_iter().collect(), &exits)
            });
            let read = variable.read(function, block);
            function[read].facts = function[value].facts;
            closed.insert(value, read);
        }
        function.map_uses_in(block, |value| closed.get(&value).copied().unwrap_or(value));
    }
}
