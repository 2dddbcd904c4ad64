//! A function as x86 instructions over virtual registers, in the form that regalloc2 reads.

use iced_x86::{Code, OpKind};
use regalloc2::{self as ra, Inst, InstRange, MachineEnv, Operand, PReg, PRegSet, RegClass, VReg};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub const GENERAL: RegClass = RegClass::Int;
pub const VECTOR: RegClass = RegClass::Float;

pub const fn general(number: usize) -> PReg {
    PReg::new(number, GENERAL)
}

pub const RAX: PReg = general(0);
pub const RDX: PReg = general(2);
pub const ARGUMENTS: [PReg; 6] = [general(7), general(6), RDX, general(1), general(8), general(9)];
pub const CALLEE_SAVED: [usize; 6] = [3, 5, 12, 13, 14, 15];
const CALLER_SAVED: [usize; 9] = [0, 1, 2, 6, 7, 8, 9, 10, 11];
/// In units of eight bytes. Every vector register is spilled whole.
const VECTOR_SLOT: usize = 4;

fn set(class: RegClass, numbers: impl IntoIterator<Item = usize>) -> PRegSet {
    numbers.into_iter().map(|number| PReg::new(number, class)).collect()
}

pub fn registers() -> MachineEnv {
    MachineEnv {
        preferred_regs_by_class: [set(GENERAL, CALLER_SAVED), set(VECTOR, 0..16), PRegSet::empty()],
        non_preferred_regs_by_class: [
            set(GENERAL, CALLEE_SAVED),
            PRegSet::empty(),
            PRegSet::empty(),
        ],
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Base {
    None,
    Register(VReg),
    /// The function's own slots.
    Frame,
    Pool,
}

#[derive(Clone, Copy, Debug)]
pub struct Memory {
    pub base: Base,
    /// The register, its size in bytes, and its scale.
    pub index: Option<(VReg, u32, u8)>,
    pub displacement: i32,
}

/// An operand, in the order of the encoding. Registers have their size in bytes.
#[derive(Clone, Copy, Debug)]
pub enum Arg {
    Read(VReg, u32),
    /// From a register or its spill slot.
    ReadAnywhere(VReg, u32),
    Write(VReg, u32),
    /// Writes the first in the register from which it reads the second.
    Modify(VReg, VReg, u32),
    Memory(Memory),
    Immediate(OpKind, i64),
    /// Tied to one register, and not in the encoding.
    ImplicitRead(VReg, PReg),
    ImplicitWrite(VReg, PReg),
    /// Must keep its register to the end of the instruction, and is not in the encoding.
    Keep(VReg),
}

#[derive(Clone, Copy)]
pub enum Role {
    /// This many bytes.
    Read(u32),
    Written,
}

impl Arg {
    /// Shows each register that it names.
    pub fn visit(&mut self, mut show: impl FnMut(&mut VReg, Role)) {
        match self {
            Self::Read(register, bytes) | Self::ReadAnywhere(register, bytes) => {
                show(register, Role::Read(*bytes))
            }
            Self::Write(register, _) | Self::ImplicitWrite(register, _) => {
                show(register, Role::Written)
            }
            Self::Modify(new, old, bytes) => {
                show(old, Role::Read(*bytes));
                show(new, Role::Written);
            }
            Self::Memory(Memory { base, index, .. }) => {
                if let Base::Register(base) = base {
                    show(base, Role::Read(8));
                }
                if let Some((index, bytes, _)) = index {
                    show(index, Role::Read(*bytes));
                }
            }
            Self::Immediate(..) => {}
            Self::ImplicitRead(register, _) | Self::Keep(register) => show(register, Role::Read(8)),
        }
    }
}

/// The low four bits of a conditional instruction's opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition(pub u8);

impl Condition {
    pub const BELOW: Self = Self(2);
    pub const EQUAL: Self = Self(4);
    pub const BELOW_OR_EQUAL: Self = Self(6);
    pub const LESS: Self = Self(12);
    pub const LESS_OR_EQUAL: Self = Self(14);

    pub fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// The condition that holds once the operands have changed places.
    pub fn swapped(self) -> Self {
        match self.0 & !1 {
            2 | 6 => Self(self.0 ^ 5),
            12 | 14 => Self(self.0 ^ 3),
            _ => self,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain(Code),
    Locked(Code),
    /// Clears its one register.
    Zero,
    /// Only defines the function's parameters.
    Receive,
    Call(usize),
    /// To the address in `rax`.
    CallAddress,
    Jump,
    /// To the first successor if the condition holds.
    Branch(Condition),
    Return,
}

pub struct Instruction {
    pub kind: Kind,
    pub args: SmallVec<Arg, 4>,
    operands: std::ops::Range<usize>,
}

#[derive(Clone, Default)]
pub struct BlockListing {
    pub range: std::ops::Range<usize>,
    pub params: Vec<VReg>,
    pub successors: SmallVec<ra::Block, 2>,
    pub predecessors: Vec<ra::Block>,
    /// Only a jump passes any.
    pub passed: Vec<VReg>,
    pub is_cold: bool,
    pub heads_loop: bool,
    /// The blocks of each loop around it, from the innermost out, and then of the function.
    pub around: SmallVec<std::ops::Range<usize>, 3>,
}

#[derive(Default)]
pub struct Listing {
    pub instructions: Vec<Instruction>,
    pub blocks: Vec<BlockListing>,
    pub register_count: usize,
    pub slot_bytes: u32,
    pub frame_alignment: u32,
    pub has_streaming_stores: bool,
    operands: Vec<Operand>,
}

impl Listing {
    /// A copy whose blocks have yet to get their instructions.
    pub fn without_code(&self) -> Self {
        Self {
            instructions: Vec::new(),
            operands: Vec::new(),
            blocks: self.blocks.clone(),
            ..*self
        }
    }

    /// The instructions of a run of blocks.
    pub fn places_of(&self, blocks: &std::ops::Range<usize>) -> std::ops::Range<usize> {
        self.blocks[blocks.start].range.start..self.blocks[blocks.end - 1].range.end
    }

    pub fn temporary(&mut self, class: RegClass) -> VReg {
        self.register_count += 1;
        VReg::new(self.register_count - 1, class)
    }

    /// Gives the offset of new bytes in the frame.
    pub fn reserve(&mut self, bytes: u32, align: u32) -> i32 {
        let start = self.slot_bytes.next_multiple_of(align);
        self.slot_bytes = start + bytes;
        self.frame_alignment = self.frame_alignment.max(align);
        start as i32
    }

    /// The operands come in the order of the arguments, which is how the encoder finds them.
    pub fn push(&mut self, kind: Kind, args: SmallVec<Arg, 4>) {
        let start = self.operands.len();
        for &arg in &args {
            let next = self.operands.len() - start + 1;
            match arg {
                Arg::Read(register, _) => self.operands.push(Operand::reg_use(register)),
                Arg::ReadAnywhere(register, _) => self.operands.push(Operand::any_use(register)),
                Arg::Write(register, _) => self.operands.push(Operand::reg_def(register)),
                Arg::Modify(new, old, _) => {
                    self.operands.extend([Operand::reg_reuse_def(new, next), Operand::reg_use(old)])
                }
                Arg::Memory(Memory { base, index, .. }) => {
                    let base = if let Base::Register(base) = base { Some(base) } else { None };
                    self.operands.extend(
                        base.into_iter().chain(index.map(|index| index.0)).map(Operand::reg_use),
                    );
                }
                Arg::Immediate(..) => {}
                Arg::ImplicitRead(register, at) => {
                    self.operands.push(Operand::reg_fixed_use(register, at))
                }
                Arg::ImplicitWrite(register, at) => {
                    self.operands.push(Operand::reg_fixed_def(register, at))
                }
                Arg::Keep(register) => self.operands.push(Operand::reg_use_at_end(register)),
            }
        }
        self.instructions.push(Instruction { kind, args, operands: start..self.operands.len() });
    }
}

impl ra::Function for Listing {
    fn num_insts(&self) -> usize {
        self.instructions.len()
    }

    fn num_blocks(&self) -> usize {
        self.blocks.len()
    }

    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }

    fn block_insns(&self, block: ra::Block) -> InstRange {
        let range = &self.blocks[block.index()].range;
        InstRange::new(Inst::new(range.start), Inst::new(range.end))
    }

    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].successors
    }

    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.blocks[block.index()].predecessors
    }

    fn block_params(&self, block: ra::Block) -> &[VReg] {
        &self.blocks[block.index()].params
    }

    fn is_ret(&self, inst: Inst) -> bool {
        self.instructions[inst.index()].kind == Kind::Return
    }

    fn is_branch(&self, inst: Inst) -> bool {
        matches!(self.instructions[inst.index()].kind, Kind::Jump | Kind::Branch(_))
    }

    fn branch_blockparams(&self, block: ra::Block, _: Inst, _: usize) -> &[VReg] {
        &self.blocks[block.index()].passed
    }

    fn inst_operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.instructions[inst.index()].operands.clone()]
    }

    fn inst_clobbers(&self, inst: Inst) -> PRegSet {
        let mut clobbers = PRegSet::empty();
        if matches!(self.instructions[inst.index()].kind, Kind::Call(_) | Kind::CallAddress) {
            // Every call defines `rax`.
            clobbers.union_from(set(GENERAL, CALLER_SAVED.into_iter().skip(1)));
            clobbers.union_from(set(VECTOR, 0..16));
        }
        clobbers
    }

    fn num_vregs(&self) -> usize {
        self.register_count
    }

    fn spillslot_size(&self, class: RegClass) -> usize {
        if class == GENERAL { 1 } else { VECTOR_SLOT }
    }

    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.blocks[block.index()].is_cold
    }
}

/// The constants that follow the code, each a whole register.
#[derive(Default)]
pub struct Pool {
    pub bytes: Vec<u8>,
    offsets: FxHashMap<[u8; 32], i32>,
}

impl Pool {
    pub fn add(&mut self, bytes: [u8; 32]) -> Memory {
        let displacement = *self.offsets.entry(bytes).or_insert_with(|| {
            self.bytes.extend(bytes);
            self.bytes.len() as i32 - 32
        });
        Memory { base: Base::Pool, index: None, displacement }
    }
}
