//! Lays out allocated functions, encodes them, and appends their constants.
//!
//! A frame holds, from its aligned bottom: the function's slots, the spill slots, and the stack
//! pointer to restore.

use super::Code as Emitted;
use super::integer::conditional;
use super::listing::{self, Arg, Base, CALLEE_SAVED, GENERAL, Kind, Listing, Memory, Pool};
use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, OpKind, Register};
use regalloc2::{self as ra, Allocation, Edit, InstOrEdit, Output};

const PAGE: u32 = 4096;
const LOOP_ALIGNMENT: usize = 32;
const SHORT_JUMP: u8 = 0xeb;
const SHORT_BRANCH: u8 = 0x70;
const NOPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Clone, Copy)]
enum Target {
    Block(usize),
    Function(usize),
    Pool(i32),
}

/// Four bytes at `at` hold the distance from `end` to the target.
struct Fixup {
    at: usize,
    end: usize,
    target: Target,
}

pub struct Assembler {
    encoder: Encoder,
    length: usize,
    fixups: Vec<Fixup>,
    resolved: Vec<(Fixup, usize)>,
    functions: Vec<usize>,
    blocks: Vec<Option<usize>>,
    spills: u32,
    stack_bytes: u64,
}

type Encoded = Result<(), IcedError>;

fn register(number: usize, class: ra::RegClass, bytes: u32) -> Register {
    let first = match (class, bytes) {
        (GENERAL, 1) if number < 4 => Register::AL,
        (GENERAL, 1) => Register::AH,
        (GENERAL, 2) => Register::AX,
        (GENERAL, 4) => Register::EAX,
        (GENERAL, _) => Register::RAX,
        (_, 32) => Register::YMM0,
        _ => Register::XMM0,
    };
    first + number as u32
}

fn allocated(allocation: Allocation, bytes: u32) -> Register {
    let at = allocation.as_reg().expect("the operand needs a register");
    register(at.hw_enc(), at.class(), bytes)
}

fn on_stack(offset: u32) -> MemoryOperand {
    MemoryOperand::with_base_displ(Register::RSP, offset.into())
}

impl Assembler {
    pub fn new(function_count: usize) -> Self {
        let (fixups, resolved, blocks) = Default::default();
        Self {
            encoder: Encoder::new(64),
            length: 0,
            fixups,
            resolved,
            functions: vec![0; function_count],
            blocks,
            spills: 0,
            stack_bytes: 0,
        }
    }

    fn put(&mut self, instruction: Instruction) -> Encoded {
        self.length += self.encoder.encode(&instruction, self.length as u64)?;
        Ok(())
    }

    fn raw(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder.write_u8(byte));
        self.length += bytes.len();
    }

    fn align(&mut self, alignment: usize) {
        while !self.length.is_multiple_of(alignment) {
            self.raw(NOPS[(alignment - self.length % alignment).min(NOPS.len()) - 1]);
        }
    }

    fn put_relative(&mut self, code: Code, target: Target) -> Encoded {
        self.put(Instruction::with_branch(code, self.length as u64)?)?;
        self.fixups.push(Fixup { at: self.length - 4, end: self.length, target });
        Ok(())
    }

    fn jump(&mut self, condition: Option<listing::Condition>, to: usize) -> Encoded {
        let back = self.blocks[to]
            .and_then(|start| i8::try_from(start as isize - self.length as isize - 2).ok());
        match (back, condition) {
            (Some(distance), _) => {
                self.raw(&[condition.map_or(SHORT_JUMP, |on| SHORT_BRANCH | on.0), distance as u8])
            }
            (None, Some(on)) => {
                self.put_relative(conditional(Code::Jo_rel32_64, 3, on), Target::Block(to))?
            }
            (None, None) => self.put_relative(Code::Jmp_rel32_64, Target::Block(to))?,
        }
        Ok(())
    }

    pub fn function(&mut self, index: usize, listing: &Listing, output: &Output) -> Encoded {
        self.align(LOOP_ALIGNMENT);
        self.functions[index] = self.length;
        self.blocks = vec![None; listing.blocks.len()];
        self.spills = listing.slot_bytes.next_multiple_of(32);
        let saved_stack = self.spills + 8 * output.num_spillslots as u32;
        let moved = output.edits.iter().map(|(_, Edit::Move { to, .. })| to);
        let used: ra::PRegSet =
            output.allocs.iter().chain(moved).filter_map(|at| at.as_reg()).collect();
        let saved =
            CALLEE_SAVED.into_iter().filter(|&number| used.contains(listing::general(number)));
        let saved: Vec<Register> = saved.map(|number| register(number, GENERAL, 8)).collect();
        self.prologue(&saved, saved_stack, listing.frame_alignment)?;

        let contents = |block: usize| output.block_insts_and_edits(listing, ra::Block::new(block));
        let is_bare = |block: usize| {
            let listed = &listing.blocks[block];
            block > 0
                && !listed.heads_loop
                && listed.successors.len() == 1
                && contents(block).count() == 1
        };
        let bare: Vec<bool> = (0..listing.blocks.len()).map(is_bare).collect();
        let onward =
            |&block: &usize| bare[block].then(|| listing.blocks[block].successors[0].index());
        let destination = |block: ra::Block| {
            std::iter::successors(Some(block.index()), onward).last().unwrap_or(0)
        };
        let mut order: Vec<usize> =
            (0..listing.blocks.len()).filter(|&block| !bare[block]).collect();
        order.sort_by_key(|&block| listing.blocks[block].is_cold);
        for (place, &block) in order.iter().enumerate() {
            let (listed, next) = (&listing.blocks[block], order.get(place + 1).copied());
            // The padding is run each time that the loop is entered.
            if listed.heads_loop
                && !listed.is_cold
                && self.length % LOOP_ALIGNMENT >= LOOP_ALIGNMENT / 2
            {
                self.align(LOOP_ALIGNMENT);
            }
            self.blocks[block] = Some(self.length);
            let mut last = listed.successors.last().copied().map(destination);
            for item in contents(block) {
                let inst = match item {
                    InstOrEdit::Inst(inst) => inst,
                    InstOrEdit::Edit(&Edit::Move { from, to }) => {
                        self.transfer(from, to)?;
                        continue;
                    }
                };
                match listing.instructions[inst.index()].kind {
                    Kind::Branch(condition) => {
                        let [yes, no] = [0, 1].map(|at| destination(listed.successors[at]));
                        let falls_to_yes = next == Some(yes)
                            || (next != Some(no)
                                && self.blocks[yes].is_none()
                                && !listing.blocks[yes].is_cold);
                        let (condition, taken, other) = if falls_to_yes {
                            (condition.negated(), no, yes)
                        } else {
                            (condition, yes, no)
                        };
                        self.jump(Some(condition), taken)?;
                        last = Some(other);
                    }
                    Kind::Return => {
                        self.epilogue(&saved, saved_stack, listing.has_streaming_stores)?
                    }
                    _ => self.instruction(
                        &listing.instructions[inst.index()],
                        output.inst_allocs(inst),
                    )?,
                }
            }
            if let Some(to) = last.filter(|_| last != next) {
                self.jump(None, to)?;
            }
        }
        for fixup in std::mem::take(&mut self.fixups) {
            match fixup.target {
                Target::Block(block) => {
                    self.resolved.push((fixup, self.blocks[block].expect("the block was laid out")))
                }
                _ => self.fixups.push(fixup),
            }
        }
        Ok(())
    }

    fn prologue(&mut self, saved: &[Register], saved_stack: u32, alignment: u32) -> Encoded {
        for &register in saved {
            self.put(Instruction::with1(Code::Push_r64, register)?)?;
        }
        self.put(Instruction::with2(Code::Mov_r64_rm64, Register::RAX, Register::RSP)?)?;
        // Touching each page in turn makes an overflow meet the guard page.
        for _ in 0..saved_stack / PAGE {
            self.put(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, PAGE)?)?;
            self.put(Instruction::with2(Code::Mov_rm64_r64, on_stack(0), Register::RAX)?)?;
        }
        self.put(Instruction::with2(Code::Sub_rm64_imm32, Register::RSP, saved_stack % PAGE + 8)?)?;
        self.put(Instruction::with2(Code::And_rm64_imm32, Register::RSP, -(alignment as i32))?)?;
        self.stack_bytes += u64::from(saved_stack + alignment + 64);
        self.put(Instruction::with2(Code::Mov_rm64_r64, on_stack(saved_stack), Register::RAX)?)
    }

    fn epilogue(
        &mut self,
        saved: &[Register],
        saved_stack: u32,
        has_streaming_stores: bool,
    ) -> Encoded {
        if has_streaming_stores {
            self.put(Instruction::with(Code::Sfence))?;
        }
        self.put(Instruction::with2(Code::Mov_r64_rm64, Register::RSP, on_stack(saved_stack))?)?;
        for &register in saved.iter().rev() {
            self.put(Instruction::with1(Code::Pop_r64, register)?)?;
        }
        self.put(Instruction::with(Code::VEX_Vzeroupper))?;
        self.put(Instruction::with(Code::Retnq))
    }

    fn spill_slot(&self, allocation: Allocation) -> Option<MemoryOperand> {
        allocation.as_stack().map(|slot| on_stack(self.spills + 8 * slot.index() as u32))
    }

    fn transfer(&mut self, from: Allocation, to: Allocation) -> Encoded {
        let is_general = from.as_reg().or(to.as_reg()).is_some_and(|at| at.class() == GENERAL);
        let (load, store, bytes) = match is_general {
            true => (Code::Mov_r64_rm64, Code::Mov_rm64_r64, 8),
            false => (Code::VEX_Vmovaps_ymm_ymmm256, Code::VEX_Vmovaps_ymmm256_ymm, 32),
        };
        self.put(match (self.spill_slot(from), self.spill_slot(to)) {
            (Some(slot), _) => Instruction::with2(load, allocated(to, bytes), slot)?,
            (_, Some(slot)) => Instruction::with2(store, slot, allocated(from, bytes))?,
            _ => Instruction::with2(load, allocated(to, bytes), allocated(from, bytes))?,
        })
    }

    fn instruction(
        &mut self,
        listed: &listing::Instruction,
        allocations: &[Allocation],
    ) -> Encoded {
        let code = match listed.kind {
            Kind::Plain(code) | Kind::Locked(code) => code,
            Kind::Zero if allocations[0].as_reg().is_some_and(|at| at.class() == GENERAL) => {
                // Unlike `xor`, this leaves the flags alone.
                return self.put(Instruction::with2(
                    Code::Mov_r32_imm32,
                    allocated(allocations[0], 4),
                    0,
                )?);
            }
            Kind::Zero => {
                let zeroed = allocated(allocations[0], 16);
                return self.put(Instruction::with3(
                    Code::VEX_Vxorps_xmm_xmm_xmmm128,
                    zeroed,
                    zeroed,
                    zeroed,
                )?);
            }
            Kind::Call(index) => {
                return self.put_relative(Code::Call_rel32_64, Target::Function(index));
            }
            Kind::CallAddress => {
                self.put(Instruction::with(Code::VEX_Vzeroupper))?;
                return self.put(Instruction::with1(Code::Call_rm64, Register::RAX)?);
            }
            _ => return Ok(()),
        };
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        instruction.set_has_lock_prefix(matches!(listed.kind, Kind::Locked(_)));
        let mut allocations = allocations.iter().copied();
        let mut next = || allocations.next().expect("each operand was allocated");
        let mut pooled = None;
        for (operand, &arg) in (0..).zip(&listed.args) {
            match arg {
                Arg::Read(_, bytes)
                | Arg::ReadAnywhere(_, bytes)
                | Arg::Write(_, bytes)
                | Arg::Modify(_, _, bytes) => {
                    let at = next();
                    match self.spill_slot(at) {
                        Some(slot) => set_memory(&mut instruction, operand, slot),
                        None => instruction.set_op_register(operand, allocated(at, bytes)),
                    }
                    if matches!(arg, Arg::Modify(..)) {
                        next();
                    }
                }
                Arg::Memory(Memory { base, index, displacement }) => {
                    let (base, displacement) = match base {
                        Base::None => (Register::None, displacement.into()),
                        Base::Register(_) => (allocated(next(), 8), displacement.into()),
                        Base::Frame => (Register::RSP, displacement.into()),
                        Base::Pool => {
                            pooled = Some(Target::Pool(displacement));
                            (Register::RIP, self.length as i64)
                        }
                    };
                    let (index, scale) = index.map_or((Register::None, 1), |(_, bytes, scale)| {
                        (allocated(next(), bytes), scale)
                    });
                    let size =
                        if base == Register::None { 8 } else { u32::from(displacement != 0) };
                    set_memory(
                        &mut instruction,
                        operand,
                        MemoryOperand::with_base_index_scale_displ_size(
                            base,
                            index,
                            scale.into(),
                            displacement,
                            size,
                        ),
                    );
                }
                Arg::Immediate(kind, number) => {
                    instruction.set_op_kind(operand, kind);
                    instruction.try_set_immediate_i64(operand, number)?;
                }
                Arg::ImplicitRead(..) | Arg::ImplicitWrite(..) | Arg::Keep(_) => {}
            }
        }
        let start = self.length;
        self.put(instruction)?;
        if let Some(target) = pooled {
            let at = start + self.encoder.get_constant_offsets().displacement_offset();
            self.fixups.push(Fixup { at, end: self.length, target });
        }
        Ok(())
    }

    pub fn finish(mut self, pool: &Pool) -> Emitted {
        self.align(64);
        let mut bytes = self.encoder.take_buffer();
        let far = self.fixups.into_iter().map(|fixup| match fixup.target {
            Target::Pool(offset) => (fixup, self.length + offset as usize),
            Target::Function(index) | Target::Block(index) => (fixup, self.functions[index]),
        });
        for (Fixup { at, end, .. }, to) in self.resolved.into_iter().chain(far) {
            bytes[at..at + 4].copy_from_slice(&(to as i32 - end as i32).to_le_bytes());
        }
        bytes.extend(&pool.bytes);
        Emitted { bytes, stack_bytes: self.stack_bytes }
    }
}

fn set_memory(instruction: &mut Instruction, operand: u32, memory: MemoryOperand) {
    instruction.set_op_kind(operand, OpKind::Memory);
    instruction.set_memory_base(memory.base);
    instruction.set_memory_index(memory.index);
    instruction.set_memory_index_scale(memory.scale);
    instruction.set_memory_displacement64(memory.displacement as u64);
    instruction.set_memory_displ_size(memory.displ_size);
}
