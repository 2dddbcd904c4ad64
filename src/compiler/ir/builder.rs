//! Appends instructions to a function, folding each one as it arrives.
//!
//! There are two ways to make control flow. Front ends make blocks, and fill them in any order.
//! Passes use labels, which become blocks (or vanish) once every edge into them is known.

use super::{
    Access, Args, Binary, Block, Cast, Compare, Edge, Exit, Function, Op, Scalar, Slot, SlotData,
    Symbol, Type, Unary, Value, eval,
};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A place that forward edges lead to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "label");

#[derive(Default)]
struct LabelData {
    /// Each edge, as a block and its place in that block's exit.
    incoming: SmallVec<(Block, usize), 2>,
    /// Set once the label heads a loop, for the edges that lead back to it.
    header: Option<Block>,
}

/// A block's place in the dominator tree, with a skip pointer for logarithmic ancestor search.
#[derive(Clone, Copy, Default)]
struct Ancestry {
    depth: u32,
    parent: u32,
    skip: u32,
}

pub struct Builder {
    pub function: Function,
    /// The source line given to new instructions.
    pub line: u32,
    block: Block,
    labels: PrimaryMap<Label, LabelData>,
    /// Known only for blocks made from labels; any other is taken to hang from the entry.
    ancestry: SecondaryMap<Block, Ancestry>,
    numbering: FxHashMap<(Op, Type, Args), (Value, Block)>,
}

impl Builder {
    pub fn new(name: Symbol, params: &[Type], result: Type) -> Self {
        let function = Function::new(name, params, result);
        Self {
            block: function.entry(),
            function,
            line: 0,
            labels: PrimaryMap::new(),
            ancestry: SecondaryMap::new(),
            numbering: FxHashMap::default(),
        }
    }

    /// Starts a function with the name and signature of another, and what is known of its
    /// parameters.
    pub fn like(model: &Function) -> Self {
        let mut builder =
            Self::new(model.name.clone(), &model.types_of(model.params()), model.result);
        builder.function.inlining = model.inlining;
        builder.function.values.reserve(model.values.len());
        builder.numbering.reserve(model.values.len() / 2);
        for (param, &old) in builder.params().into_iter().zip(model.params()) {
            builder.function[param].facts = model[old].facts;
        }
        builder
    }

    /// An operation of another function, with any name that it refers to known to this one.
    pub fn import(&mut self, from: &Function, op: Op) -> Op {
        match op {
            Op::Address(name) => Op::Address(self.function.symbol(&from.symbols[name])),
            Op::Call(name) => Op::Call(self.function.symbol(&from.symbols[name])),
            _ => op,
        }
    }

    pub fn finish(self) -> Function {
        self.function
    }

    pub fn params(&self) -> Vec<Value> {
        self.function.params().to_vec()
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Appends an instruction, or finds a value that equals it.
    pub fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        match op {
            Op::Const(bits) => return self.constant(ty, bits),
            Op::Undef => return self.undef(ty),
            _ if !op.is_pure() => return self.append(op, ty, args),
            _ => {}
        }
        if let Some(folded) = self.fold(op, ty, args) {
            return folded;
        }
        self.emit_unfolded(op, ty, args)
    }

    /// Like `emit` for a pure operation, but keeps the form that it is given.
    pub fn emit_unfolded(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let key = (op, ty, Args::from(args));
        if let Some(&(value, block)) = self.numbering.get(&key)
            && self.is_dominated_by(block)
        {
            return value;
        }
        let mut value = self.append(op, ty, args);
        let facts = self.function[value].facts;
        if ty.scalar.is_integer() && facts.low == facts.high {
            self.function[self.block].insts.pop();
            value = self.int(ty, facts.low);
        }
        self.numbering.insert(key, (value, self.block));
        value
    }

    fn append(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.add_value(op, ty, args, self.line);
        self.function[self.block].insts.push(value);
        value
    }
}

/// Values.
impl Builder {
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, eval::float_bits(ty.scalar, number))
    }

    pub fn boolean(&mut self, truth: bool) -> Value {
        self.constant(Type::BOOL, truth.into())
    }

    pub fn undef(&mut self, ty: Type) -> Value {
        self.function.undef(ty)
    }

    pub fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(a), &[a])
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(a), &[a, b])
    }

    /// `a op number`.
    pub fn binary_with(&mut self, op: Binary, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.binary(op, a, b)
    }

    /// Inverts every bit of an integer or `Bool`.
    pub fn not(&mut self, a: Value) -> Value {
        self.binary_with(Binary::Xor, a, -1)
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.int(self.ty(a), 0);
        self.binary(Binary::Sub, zero, a)
    }

    pub fn compare(&mut self, op: Compare, a: Value, b: Value) -> Value {
        self.emit(Op::Compare(op), self.ty(a).with_scalar(Scalar::Bool), &[a, b])
    }

    /// `a op number`.
    pub fn compare_with(&mut self, op: Compare, a: Value, number: i64) -> Value {
        let b = self.int(self.ty(a), number);
        self.compare(op, a, b)
    }

    pub fn select(&mut self, condition: Value, a: Value, b: Value) -> Value {
        self.emit(Op::Select, self.ty(a), &[condition, a, b])
    }

    /// Converts each lane to `to`; a value that is one already stays as it is.
    pub fn cast(&mut self, op: Cast, a: Value, to: Scalar) -> Value {
        if self.ty(a).scalar == to {
            return a;
        }
        self.emit(Op::Cast(op), self.ty(a).with_scalar(to), &[a])
    }

    /// An integer made wider or narrower.
    pub fn resize(&mut self, a: Value, to: Scalar, signed: bool) -> Value {
        let widening = if signed { Cast::SExt } else { Cast::ZExt };
        self.cast(if to == Scalar::I32 { Cast::Narrow } else { widening }, a, to)
    }

    /// Rounds toward zero. Out of range, the result is some fixed function of the operand.
    pub fn float_to_unsigned(&mut self, a: Value, to: Scalar) -> Value {
        let top = self.float(self.ty(a), to.sign_bit() as f64);
        let reduced = self.binary(Binary::FSub, a, top);
        let low = self.cast(Cast::FloatToSigned, a, to);
        let high = self.cast(Cast::FloatToSigned, reduced, to);
        let high = self.binary_with(Binary::Xor, high, to.sign_bit() as i64);
        let is_high = self.compare(Compare::FLe, top, a);
        self.select(is_high, high, low)
    }

    pub fn splat(&mut self, a: Value, lanes: u8) -> Value {
        if self.ty(a).lanes == lanes {
            return a;
        }
        self.emit(Op::Splat, self.ty(a).with_lanes(lanes), &[a])
    }

    /// A vector of these lanes, or the only one.
    pub fn build(&mut self, lanes: &[Value]) -> Value {
        match lanes {
            [only] => *only,
            _ => self.emit(Op::Build, self.ty(lanes[0]).with_lanes(lanes.len() as u8), lanes),
        }
    }

    /// One lane. A scalar stands for all of them.
    pub fn extract(&mut self, a: Value, lane: u8) -> Value {
        match self.ty(a) {
            ty if ty.is_vector() => self.emit(Op::Extract(lane), ty.element(), &[a]),
            _ => a,
        }
    }

    pub fn insert(&mut self, vector: Value, lane: u8, scalar: Value) -> Value {
        self.emit(Op::Insert(lane), self.ty(vector), &[vector, scalar])
    }

    pub fn lanes(&mut self, a: Value) -> Args {
        (0..self.ty(a).lanes).map(|lane| self.extract(a, lane)).collect()
    }

    /// Picks lanes from `a` and `b`, numbered through both.
    pub fn shuffle(&mut self, a: Value, b: Value, picks: &[u8]) -> Value {
        let mut padded = [0; 8];
        padded[..picks.len()].copy_from_slice(picks);
        self.emit(Op::Shuffle(padded), self.ty(a).with_lanes(picks.len() as u8), &[a, b])
    }

    /// Gives each byte of an `I32` vector the one that `source` names in its 16-byte segment, or zero.
    pub fn pick_bytes(&mut self, vector: Value, source: impl Fn(i64) -> Option<i64>) -> Value {
        let word = |lane: u8| {
            let bytes =
                [0, 1, 2, 3].map(|at| source(4 * i64::from(lane) + at).unwrap_or(0x80) as u8);
            u32::from_le_bytes(bytes).into()
        };
        let words: Args =
            (0..self.ty(vector).lanes).map(|lane| self.constant(Type::I32, word(lane))).collect();
        let picks = self.build(&words);
        self.emit(Op::PickBytes, self.ty(vector), &[vector, picks])
    }

    pub fn add_slot(&mut self, size: u64, align: u32) -> Slot {
        self.function.slots.push(SlotData { size, align })
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        self.emit(Op::SlotAddress(slot), Type::POINTER, &[])
    }

    pub fn address(&mut self, global: &Symbol) -> Value {
        let global = self.function.symbol(global);
        self.emit(Op::Address(global), Type::POINTER, &[])
    }

    pub fn ptr_add(&mut self, pointer: Value, bytes: Value) -> Value {
        self.emit(Op::PtrAdd, self.ty(pointer), &[pointer, bytes])
    }

    pub fn offset(&mut self, pointer: Value, bytes: i64) -> Value {
        let bytes = self.int(self.ty(pointer), bytes);
        self.ptr_add(pointer, bytes)
    }

    /// The address of element `index`, an `I64`.
    pub fn element(&mut self, pointer: Value, index: Value, element_size: u64) -> Value {
        let bytes = self.binary_with(Binary::Mul, index, element_size as i64);
        self.ptr_add(pointer, bytes)
    }

    pub fn load(&mut self, ty: Type, access: Access, pointer: Value) -> Value {
        self.emit(Op::Load(access), ty, &[pointer])
    }

    pub fn store(&mut self, access: Access, pointer: Value, value: Value) {
        self.emit(Op::Store(access), Type::VOID, &[pointer, value]);
    }

    /// The result has type `Type::VOID` if the callee returns nothing.
    pub fn call(&mut self, callee: &Symbol, result: Type, args: &[Value]) -> Value {
        let callee = self.function.symbol(callee);
        self.emit(Op::Call(callee), result, args)
    }
}

/// Control flow by blocks. Every block that can be reached must get an exit.
impl Builder {
    pub fn block(&self) -> Block {
        self.block
    }

    pub fn add_block(&mut self, params: &[Type]) -> Block {
        let block = self.function.add_block(params);
        self.hang(block, self.function.entry());
        block
    }

    /// Continues in `block`, and gives its parameters.
    pub fn switch_to(&mut self, block: Block) -> Args {
        self.block = block;
        self.function[block].params.as_slice().into()
    }

    /// The current block has no exit yet.
    pub fn is_open(&self) -> bool {
        matches!(self.function[self.block].exit, Exit::Open)
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.function[self.block].exit = Exit::Jump(Edge::new(to, args));
    }

    pub fn branch(&mut self, condition: Value, then: Edge, otherwise: Edge) {
        self.function[self.block].exit = Exit::Branch(condition, [then, otherwise]);
    }

    pub fn ret(&mut self, value: Option<Value>) {
        self.function[self.block].exit = Exit::Return(value);
    }
}

/// Control flow by labels.
impl Builder {
    pub fn label(&mut self) -> Label {
        self.labels.push(LabelData::default())
    }

    pub fn goto(&mut self, to: Label, args: &[Value]) {
        self.function[self.block].exit = Exit::Jump(self.edge(to, args, 0));
    }

    pub fn goto_if(&mut self, condition: Value, then: (Label, &[Value]), other: (Label, &[Value])) {
        let inst = &self.function[condition];
        match inst.op {
            Op::Const(0) | Op::Undef => self.goto(other.0, other.1),
            Op::Const(_) => self.goto(then.0, then.1),
            Op::Binary(Binary::Xor) if self.function.bits(inst.args[1]) == Some(1) => {
                self.goto_if(inst.args[0], other, then);
            }
            _ if then.0 == other.0 => {
                let pairs = then.1.iter().zip(other.1);
                let args: Args = pairs.map(|(&a, &b)| self.select(condition, a, b)).collect();
                self.goto(then.0, &args);
            }
            _ => {
                let edges = [self.edge(then.0, then.1, 0), self.edge(other.0, other.1, 1)];
                self.function[self.block].exit = Exit::Branch(condition, edges);
            }
        }
    }

    fn edge(&mut self, to: Label, args: &[Value], place: usize) -> Edge {
        let label = &mut self.labels[to];
        if label.header.is_none() {
            label.incoming.push((self.block, place));
        }
        Edge::new(label.header.unwrap_or(self.block), args)
    }

    fn edge_at(&mut self, (from, place): (Block, usize)) -> &mut Edge {
        &mut self.function[from].exit.edges_mut()[place]
    }

    /// Continues at a label whose edges have all been made, and gives the values that they pass.
    /// Gives nothing if no edge leads here.
    pub fn enter(&mut self, label: Label) -> Option<Args> {
        let incoming = std::mem::take(&mut self.labels[label].incoming);
        if let [(only, _)] = incoming[..]
            && let Exit::Jump(edge) = &mut self.function[only].exit
        {
            let args = std::mem::take(&mut edge.args);
            self.function[only].exit = Exit::Open;
            self.block = only;
            return Some(args);
        }
        let block = self.open_after(&incoming)?;
        let passed: SmallVec<Args, 2> =
            incoming.iter().map(|&at| std::mem::take(&mut self.edge_at(at).args)).collect();
        let mut values = Args::new();
        for (index, &first) in passed[0].iter().enumerate() {
            if passed.iter().all(|args| args[index] == first) {
                values.push(first);
                continue;
            }
            let param = self.function.add_param(block, self.ty(first));
            let mut facts = self.function[first].facts;
            for (&at, args) in incoming.iter().zip(&passed) {
                facts = facts.either(self.function[args[index]].facts);
                self.edge_at(at).args.push(args[index]);
            }
            self.function[param].facts = facts;
            values.push(param);
        }
        Some(values)
    }

    /// Like `enter`, for a label that later edges will lead back to. The loop gets one way in,
    /// from a block that does nothing but jump there.
    pub fn enter_loop(&mut self, label: Label) -> Option<Args> {
        let initial = self.enter(label)?;
        let header = self.function.add_block(&self.function.types_of(&initial));
        self.function[header].cold = self.function[self.block].cold;
        self.hang(header, self.block);
        self.jump(header, &initial);
        self.labels[label].header = Some(header);
        Some(self.switch_to(header))
    }

    pub fn mark_cold(&mut self) {
        self.function[self.block].cold = true;
    }

    /// Runs one of two pieces of code, and gives the values of the one that ran.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Args,
        otherwise: impl FnOnce(&mut Self) -> Args,
    ) -> Args {
        let (yes, no, join) = (self.label(), self.label(), self.label());
        self.goto_if(condition, (yes, &[]), (no, &[]));
        if self.enter(yes).is_some() {
            let values = then(self);
            self.goto(join, &values);
        }
        if self.enter(no).is_some() {
            let values = otherwise(self);
            self.goto(join, &values);
        }
        self.enter(join).expect("one arm runs")
    }

    /// Runs `body` at least once. It takes the carried values, and gives whether to go round
    /// again and their next values. The last ones are returned.
    pub fn repeat(
        &mut self,
        initial: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> (Value, Args),
    ) -> Args {
        let (header, done) = (self.label(), self.label());
        self.goto(header, initial);
        let carried = self.enter_loop(header).expect("the loop was just entered");
        let (again, next) = body(self, &carried);
        self.goto_if(again, (header, &next), (done, &next));
        self.enter(done).expect("the loop ends")
    }

    /// Starts a block that the given edges lead to.
    fn open_after(&mut self, incoming: &[(Block, usize)]) -> Option<Block> {
        let sources = incoming.iter().map(|&(from, _)| from);
        let parent = sources.clone().reduce(|a, b| self.common_dominator(a, b))?;
        let block = self.function.add_block(&[]);
        self.function[block].cold = sources.clone().all(|from| self.function[from].cold);
        self.hang(block, parent);
        for &at in incoming {
            self.edge_at(at).to = block;
        }
        self.block = block;
        Some(block)
    }

    fn hang(&mut self, block: Block, parent: Block) {
        let above = self.ancestry[parent];
        let once = self.ancestry[Block::from_u32(above.skip)];
        let twice = self.ancestry[Block::from_u32(once.skip)];
        let even = above.depth - once.depth == once.depth - twice.depth;
        let skip = if even { once.skip } else { parent.as_u32() };
        self.ancestry[block] = Ancestry { depth: above.depth + 1, parent: parent.as_u32(), skip };
    }

    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.ancestry[block].depth > depth {
            let Ancestry { parent, skip, .. } = self.ancestry[block];
            let fits = self.ancestry[Block::from_u32(skip)].depth >= depth;
            block = Block::from_u32(if fits { skip } else { parent });
        }
        block
    }

    fn common_dominator(&self, a: Block, b: Block) -> Block {
        let depth = self.ancestry[a].depth.min(self.ancestry[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (up_a, up_b) = (self.ancestry[a], self.ancestry[b]);
            let apart = up_a.skip != up_b.skip;
            let steps = if apart { [up_a.skip, up_b.skip] } else { [up_a.parent, up_b.parent] };
            [a, b] = steps.map(Block::from_u32);
        }
        a
    }

    /// Whatever `block` has computed so far is available here.
    pub fn is_dominated_by(&self, block: Block) -> bool {
        self.ancestor_at(self.block, self.ancestry[block].depth) == block
    }
}
