//! Machine form to Cranelift's IR. A `Bool` is an `i8` that is 0 or 1.

use crate::compiler::ir::{
    self, Access, Atomic, Binary, Cast, Cfg, Compare, Exit, Function, Op, Scalar,
};
use crate::compiler::ir::{Stored, Symbol, Type, Unary};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{
    self as clif, AtomicRmwOp, BlockArg, InstBuilder, MemFlagsData, Value, types,
};
use cranelift_entity::SecondaryMap;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub struct Translator<'a> {
    pub b: FunctionBuilder<'a>,
    pub from: &'a Function,
    module: &'a mut JITModule,
    callees: &'a FxHashMap<Symbol, FuncId>,
    values: SecondaryMap<ir::Value, Option<Value>>,
    slots: FxHashMap<ir::Slot, clif::StackSlot>,
}

pub fn clif_type(ty: Type) -> clif::Type {
    let lane = match ty.scalar {
        Scalar::Bool => types::I8,
        Scalar::I32 => types::I32,
        Scalar::I64 => types::I64,
        Scalar::F32 => types::F32,
        Scalar::F64 => types::F64,
    };
    lane.by(ty.lanes.into()).expect("machine form has whole registers")
}

pub fn flags() -> MemFlagsData {
    MemFlagsData::new().with_notrap().with_endianness(clif::Endianness::Little)
}

pub fn translate(
    from: &Function,
    module: &mut JITModule,
    callees: &FxHashMap<Symbol, FuncId>,
    into: &mut clif::Function,
) {
    let mut context = FunctionBuilderContext::new();
    let config = module.target_config();
    let b = FunctionBuilder::new(into, &mut context);
    let mut this = Translator {
        b,
        from,
        module,
        callees,
        values: SecondaryMap::new(),
        slots: FxHashMap::default(),
    };
    let order = Cfg::new(from).order;
    let mut blocks = FxHashMap::default();
    for &block in &order {
        let made = this.b.create_block();
        for &param in &from[block].params {
            this.values[param] = Some(this.b.append_block_param(made, clif_type(from[param].ty)));
        }
        if from[block].cold && block != from.entry() {
            this.b.set_cold_block(made);
        }
        blocks.insert(block, made);
    }
    for &block in &order {
        this.b.switch_to_block(blocks[&block]);
        for &value in &from[block].insts {
            this.values[value] = this.inst(value);
        }
        let operand = from[block].exit.operand().map(|value| this.get(value));
        let passed = |edge: &ir::Edge| {
            (
                blocks[&edge.to],
                edge.args.iter().map(|&arg| BlockArg::Value(this.get(arg))).collect(),
            )
        };
        let edges: Vec<(clif::Block, Vec<BlockArg>)> =
            from[block].exit.edges().iter().map(passed).collect();
        match (&from[block].exit, operand) {
            (Exit::Jump(_), _) => this.b.ins().jump(edges[0].0, &edges[0].1),
            (Exit::Branch(..), Some(test)) => {
                this.b.ins().brif(test, edges[0].0, &edges[0].1, edges[1].0, &edges[1].1)
            }
            _ => this.b.ins().return_(operand.as_slice()),
        };
    }
    this.b.seal_all_blocks();
    this.b.finalize(config);
}

impl Translator<'_> {
    pub fn get(&mut self, value: ir::Value) -> Value {
        self.values[value].unwrap_or_else(|| {
            self.constant(self.from[value].ty, self.from.bits(value).unwrap_or(0))
        })
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match ty.scalar {
            _ if ty.is_vector() => self.vector_constant(ty, |_| bits),
            Scalar::F32 => self.b.ins().f32const(Ieee32::with_bits(bits as u32)),
            Scalar::F64 => self.b.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.b.ins().iconst(clif_type(ty), bits as i64),
        }
    }

    pub fn recast(&mut self, value: Value, to: clif::Type) -> Value {
        if self.b.func.dfg.value_type(value) == to {
            return value;
        }
        self.b.ins().bitcast(
            to,
            MemFlagsData::new().with_endianness(clif::Endianness::Little),
            value,
        )
    }

    fn inst(&mut self, value: ir::Value) -> Option<Value> {
        let inst = &self.from[value];
        let args: SmallVec<Value, 4> = inst.args.iter().map(|&arg| self.get(arg)).collect();
        Some(match inst.op {
            Op::Unary(op) => self.unary(op, args[0]),
            Op::Binary(op @ (Binary::Shl | Binary::ShrS | Binary::ShrU)) if inst.ty.is_vector() => {
                let count = match self.from.bits(inst.args[1]) {
                    Some(bits) => self.constant(Type::I32, bits),
                    None => self.b.ins().extractlane(args[1], 0),
                };
                self.binary(op, args[0], count)
            }
            Op::Binary(op) => self.binary(op, args[0], args[1]),
            Op::PtrAdd => self.b.ins().iadd(args[0], args[1]),
            Op::Compare(op) | Op::Mask(op) => self.compare(op, args[0], args[1]),
            Op::Cast(op) => self.cast(op, self.from[inst.args[0]].ty, inst.ty, args[0]),
            Op::Fma => self.b.ins().fma(args[0], args[1], args[2]),
            Op::Select | Op::Blend => self.select(args[0], args[1], args[2]),
            Op::SlotAddress(slot) => {
                let ir::SlotData { size, align } = self.from.slots[slot];
                let data = clif::StackSlotData::new(
                    clif::StackSlotKind::ExplicitSlot,
                    size as u32 + align,
                    4,
                );
                let slot =
                    *self.slots.entry(slot).or_insert_with(|| self.b.create_sized_stack_slot(data));
                // Cranelift aligns no slot beyond the stack's own alignment.
                let end = self.b.ins().stack_addr(types::I64, slot, align as i32 - 1);
                self.b.ins().band_imm_s(end, -i64::from(align))
            }
            Op::Load(access) => self.load(access, inst.ty, args[0]),
            Op::Store(access) => {
                self.store(access, self.from[inst.args[1]].ty, args[0], args[1]);
                return None;
            }
            Op::Atomic(Atomic::CompareExchange, _) => {
                self.b.ins().atomic_cas(flags(), args[0], args[1], args[2])
            }
            Op::Atomic(op, _) => {
                let op = if op == Atomic::Add { AtomicRmwOp::Add } else { AtomicRmwOp::Xchg };
                self.b.ins().atomic_rmw(clif_type(inst.ty), flags(), op, args[0], args[1])
            }
            Op::Fence => {
                self.b.ins().fence();
                return None;
            }
            Op::Prefetch => return None,
            Op::Call(callee) => {
                let callee = self
                    .module
                    .declare_func_in_func(self.callees[&self.from.symbols[callee]], self.b.func);
                let call = self.b.ins().call(callee, &args);
                return self.b.inst_results(call).first().copied();
            }
            Op::Service(_) => {
                let signature =
                    self.b.import_signature(super::signature(self.module, args.len() - 1, true));
                let call = self.b.ins().call_indirect(signature, args[0], &args[1..]);
                self.b.inst_results(call)[0]
            }
            _ => self.vector_inst(value, &args),
        })
    }

    fn unary(&mut self, op: Unary, x: Value) -> Value {
        let ins = self.b.ins();
        match op {
            Unary::Clz => ins.clz(x),
            Unary::Ctz => ins.ctz(x),
            Unary::Popcount => ins.popcnt(x),
            Unary::FNeg => ins.fneg(x),
            Unary::FAbs => ins.fabs(x),
            Unary::Sqrt => ins.sqrt(x),
            Unary::Floor => ins.floor(x),
            Unary::Ceil => ins.ceil(x),
            Unary::Trunc => ins.trunc(x),
            Unary::Rint => ins.nearest(x),
        }
    }

    fn binary(&mut self, op: Binary, x: Value, y: Value) -> Value {
        let ins = self.b.ins();
        match op {
            Binary::Add => ins.iadd(x, y),
            Binary::Sub => ins.isub(x, y),
            Binary::Mul => ins.imul(x, y),
            Binary::MulHiS => ins.smulhi(x, y),
            Binary::MulHiU => ins.umulhi(x, y),
            Binary::DivS => ins.sdiv(x, y),
            Binary::DivU => ins.udiv(x, y),
            Binary::RemS => ins.srem(x, y),
            Binary::RemU => ins.urem(x, y),
            Binary::And => ins.band(x, y),
            Binary::Or => ins.bor(x, y),
            Binary::Xor => ins.bxor(x, y),
            Binary::Shl => ins.ishl(x, y),
            Binary::ShrS => ins.sshr(x, y),
            Binary::ShrU => ins.ushr(x, y),
            Binary::Rotl => ins.rotl(x, y),
            Binary::MinS => ins.smin(x, y),
            Binary::MinU => ins.umin(x, y),
            Binary::MaxS => ins.smax(x, y),
            Binary::MaxU => ins.umax(x, y),
            Binary::FAdd => ins.fadd(x, y),
            Binary::FSub => ins.fsub(x, y),
            Binary::FMul => ins.fmul(x, y),
            Binary::FDiv => ins.fdiv(x, y),
            Binary::FMin | Binary::FMax => {
                let (less, more) = if op == Binary::FMin { (x, y) } else { (y, x) };
                let keeps_first = ins.fcmp(FloatCC::LessThan, less, more);
                self.select(keeps_first, x, y)
            }
        }
    }

    fn compare(&mut self, op: Compare, x: Value, y: Value) -> Value {
        let ins = self.b.ins();
        match op {
            Compare::Eq => ins.icmp(IntCC::Equal, x, y),
            Compare::Ne => ins.icmp(IntCC::NotEqual, x, y),
            Compare::LtS => ins.icmp(IntCC::SignedLessThan, x, y),
            Compare::LeS => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Compare::LtU => ins.icmp(IntCC::UnsignedLessThan, x, y),
            Compare::LeU => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Compare::FEq => ins.fcmp(FloatCC::Equal, x, y),
            Compare::FNe => ins.fcmp(FloatCC::NotEqual, x, y),
            Compare::FLt => ins.fcmp(FloatCC::LessThan, x, y),
            Compare::FLe => ins.fcmp(FloatCC::LessThanOrEqual, x, y),
        }
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        if !self.b.func.dfg.value_type(condition).is_vector() {
            return self.b.ins().select(condition, yes, no);
        }
        let mask = self.recast(condition, self.b.func.dfg.value_type(yes));
        self.b.ins().bitselect(mask, yes, no)
    }

    fn cast(&mut self, op: Cast, from: Type, ty: Type, x: Value) -> Value {
        let to = clif_type(ty);
        match op {
            Cast::Narrow => self.b.ins().ireduce(to, x),
            Cast::SExt | Cast::IndexExt => self.b.ins().sextend(to, x),
            Cast::ZExt => self.b.ins().uextend(to, x),
            Cast::Bits => self.recast(x, to),
            Cast::SignedToFloat => self.b.ins().fcvt_from_sint(to, x),
            Cast::UnsignedToFloat => self.b.ins().fcvt_from_uint(to, x),
            Cast::FloatToSigned => {
                let tame = self.within_range(x, from, ty.scalar);
                self.b.ins().fcvt_to_sint_sat(to, tame)
            }
            Cast::FloatToFloat if ty.scalar == Scalar::F32 => self.b.ins().fdemote(to, x),
            Cast::FloatToFloat => self.b.ins().fpromote(to, x),
            Cast::HalfToFloat | Cast::FloatToHalf => unreachable!("halves were expanded"),
        }
    }

    /// NaN and floats too great for the integer become ones that saturate to its lowest value.
    pub fn within_range(&mut self, x: Value, ty: Type, integer: Scalar) -> Value {
        let limit = integer.sign_bit() as f64;
        let [high, low] =
            [limit, -limit].map(|end| self.constant(ty, ir::eval::float_bits(ty.scalar, end)));
        let fits = self.compare(Compare::FLt, x, high);
        self.select(fits, x, low)
    }

    fn load(&mut self, access: Access, ty: Type, address: Value) -> Value {
        let ins = self.b.ins();
        match access.stored {
            Stored::Whole => ins.load(clif_type(ty), flags(), address, 0),
            stored if ty.is_vector() => self.load_narrow(stored, address),
            Stored::U8 => ins.uload8(types::I32, flags(), address, 0),
            Stored::S8 => ins.sload8(types::I32, flags(), address, 0),
            Stored::U16 => ins.uload16(types::I32, flags(), address, 0),
            Stored::S16 => ins.sload16(types::I32, flags(), address, 0),
        }
    }

    fn store(&mut self, access: Access, ty: Type, address: Value, value: Value) {
        match access.stored {
            Stored::Whole => self.b.ins().store(flags(), value, address, 0),
            stored if ty.is_vector() => {
                let packed = self.pack_narrow(stored, value);
                self.b.ins().store(flags(), packed, address, 0)
            }
            Stored::U8 | Stored::S8 => self.b.ins().istore8(flags(), value, address, 0),
            Stored::U16 | Stored::S16 => self.b.ins().istore16(flags(), value, address, 0),
        };
    }
}
