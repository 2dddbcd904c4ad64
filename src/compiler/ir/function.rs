//! Functions: blocks with parameters, and the values in them.

use super::{Access, Binary, Facts, Op, Symbol, Type};
use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::{Index, IndexMut};

/// An instruction, and the result that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "s");

/// One of the names that a function refers to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolRef(u32);
entity_impl!(SymbolRef, "n");

pub type Args = SmallVec<Value, 4>;

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Args,
    pub facts: Facts,
    /// The line of the user's source, or 0.
    pub line: u32,
}

/// The bytes that a load or store touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub pointer: Value,
    pub access: Access,
    pub ty: Type,
    pub is_masked: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Args,
}

#[derive(Clone, Debug, Default)]
pub enum Exit {
    /// The block is unfinished, or no longer part of the function.
    #[default]
    Open,
    Jump(Edge),
    /// The first edge is taken when the scalar `Bool` holds.
    Branch(Value, [Edge; 2]),
    Return(Option<Value>),
}

/// What the source asks for the loop that a block heads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unroll {
    #[default]
    Unstated,
    Wanted,
    Never,
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub exit: Exit,
    /// Rarely runs.
    pub cold: bool,
    pub unroll: Unroll,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Unstated,
    Always,
    /// A rare path: stays a call, made for one work-item at a time.
    Cold,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Symbol,
    pub result: Type,
    pub inlining: Inlining,
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub symbols: PrimaryMap<SymbolRef, Symbol>,
    symbol_refs: FxHashMap<Symbol, SymbolRef>,
    constants: FxHashMap<(Op, Type), Value>,
}

impl Place {
    pub fn bytes(self) -> u32 {
        self.access.bytes(self.ty)
    }
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: Args::from(args) }
    }
}

impl Exit {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Open | Self::Return(_) => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Open | Self::Return(_) => &mut [],
        }
    }

    /// The condition or the returned value.
    pub fn operand(&self) -> Option<Value> {
        match self {
            Self::Branch(value, _) | Self::Return(Some(value)) => Some(*value),
            _ => None,
        }
    }

    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let passed = self.edges().iter().flat_map(|edge| edge.args.iter().copied());
        self.operand().into_iter().chain(passed)
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        if let Self::Branch(value, _) | Self::Return(Some(value)) = self {
            *value = map(*value);
        }
        for value in self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args) {
            *value = map(*value);
        }
    }
}

impl Function {
    /// A function with an empty entry block, which no edge may lead to.
    pub fn new(name: Symbol, params: &[Type], result: Type) -> Self {
        let mut function = Self {
            name,
            result,
            inlining: Inlining::Unstated,
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            symbols: PrimaryMap::new(),
            symbol_refs: FxHashMap::default(),
            constants: FxHashMap::default(),
        };
        function.add_block(params);
        function
    }

    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    pub fn params(&self) -> &[Value] {
        &self[self.entry()].params
    }

    pub fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self[value].ty).collect()
    }

    pub fn add_block(&mut self, params: &[Type]) -> Block {
        let block = self.blocks.push(BlockData::default());
        for &ty in params {
            self.add_param(block, ty);
        }
        block
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_value(Op::Param, ty, &[], 0);
        self[block].params.push(param);
        param
    }

    /// Makes an instruction without placing it in a block.
    pub fn add_value(&mut self, op: Op, ty: Type, args: &[Value], line: u32) -> Value {
        let facts = Facts::derive(self, op, ty, args);
        self.values.push(Inst { op, ty, args: Args::from(args), facts, line })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const(bits & ty.scalar.ones()), ty)
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty)
    }

    fn intern(&mut self, op: Op, ty: Type) -> Value {
        if let Some(&value) = self.constants.get(&(op, ty)) {
            return value;
        }
        let value = self.add_value(op, ty, &[], 0);
        self.constants.insert((op, ty), value);
        value
    }

    pub fn symbol(&mut self, name: &Symbol) -> SymbolRef {
        if let Some(&known) = self.symbol_refs.get(name) {
            return known;
        }
        let added = self.symbols.push(name.clone());
        self.symbol_refs.insert(name.clone(), added);
        added
    }

    /// The bits of each lane, if `value` is a constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Each lane as a signed number, if `value` is a constant.
    pub fn integer(&self, value: Value) -> Option<i64> {
        self.bits(value).map(|bits| self[value].ty.scalar.signed(bits))
    }

    /// The bits of one lane, if they are known.
    pub fn lane_bits(&self, value: Value, lane: u8) -> Option<u64> {
        match self[value].op {
            Op::Build => self.bits(self[value].args[usize::from(lane)]),
            _ => self.bits(value),
        }
    }

    /// The operands of `value`, if `op` made it.
    pub fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        (self[value].op == op).then(|| self[value].args[..].try_into().ok())?
    }

    /// `x` and the constant, if `value` is `x op constant`.
    pub fn with_constant(&self, value: Value, op: Binary) -> Option<(Value, i64)> {
        let [x, constant] = self.operands(value, Op::Binary(op))?;
        Some((x, self.integer(constant)?))
    }

    /// A pointer as another one plus a constant, which may be zero.
    pub fn split_offset(&self, pointer: Value) -> (Value, i64) {
        let parts = self.operands(pointer, Op::PtrAdd);
        parts.and_then(|[base, bytes]| Some((base, self.integer(bytes)?))).unwrap_or((pointer, 0))
    }

    /// A pointer with every offset taken off.
    pub fn root(&self, mut pointer: Value) -> Value {
        while let Some([base, _]) = self.operands(pointer, Op::PtrAdd) {
            pointer = base;
        }
        pointer
    }

    pub fn place(&self, value: Value) -> Option<Place> {
        let Inst { op, ty, args, .. } = &self[value];
        let (access, ty, is_masked) = match *op {
            Op::Load(access) => (access, *ty, args.len() > 1),
            Op::Store(access) => (access, self[args[1]].ty, args.len() > 2),
            _ => return None,
        };
        Some(Place { pointer: args[0], access, ty, is_masked })
    }

    /// Adds an argument to the edges from one block to another.
    pub fn pass(&mut self, from: Block, to: Block, arg: Value) {
        let edges = self[from].exit.edges_mut().iter_mut();
        edges.filter(|edge| edge.to == to).for_each(|edge| edge.args.push(arg));
    }

    /// Puts a new, empty block on the edge between two blocks.
    pub fn split_edge(&mut self, from: Block, to: Block) -> Block {
        let between = self.add_block(&[]);
        let edge = self[from].exit.edges_mut().iter_mut().find(|edge| edge.to == to);
        let old = std::mem::replace(edge.expect("the edge exists"), Edge::new(between, &[]));
        self[between].exit = Exit::Jump(old);
        self[between].cold = self[from].cold || self[to].cold;
        between
    }

    pub fn insts_in<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = Value> + 'a {
        blocks.iter().flat_map(|&block| self[block].insts.iter().copied())
    }

    /// Every operand of the block's instructions and exit.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> + '_ {
        let operands = self[block].insts.iter().flat_map(|&value| self[value].args.iter().copied());
        operands.chain(self[block].exit.uses())
    }

    pub fn has_type(&self, is_wanted: impl Fn(Type) -> bool) -> bool {
        self.values.values().any(|inst| is_wanted(inst.ty))
    }

    pub fn has(&self, is_wanted: impl Fn(Op) -> bool) -> bool {
        self.insts().any(|value| is_wanted(self[value].op))
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self[block].exit.edges().iter().map(|edge| edge.to)
    }

    /// Every instruction that stands in a block.
    pub fn insts(&self) -> impl Iterator<Item = Value> + '_ {
        self.blocks.values().flat_map(|block| block.insts.iter().copied())
    }

    /// The number of instructions and blocks.
    pub fn size(&self) -> usize {
        let live = self.blocks.values().filter(|block| !matches!(block.exit, Exit::Open));
        live.map(|block| block.insts.len() + 1).sum()
    }

    /// Replaces each operand in `block`.
    pub fn map_uses_in(&mut self, block: Block, mut map: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &inst in &data.insts {
            for arg in &mut self.values[inst].args {
                *arg = map(*arg);
            }
        }
        data.exit.map_uses(map);
    }

    /// Replaces each operand in the function.
    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        for block in self.blocks.keys() {
            self.map_uses_in(block, &mut map);
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;

    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
