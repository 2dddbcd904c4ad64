//! Evaluates constant expressions by lowering them and reading off the IR, so that an operator
//! means the same before and while a program runs.

use super::Lowering;
use crate::compiler::front::Context;
use crate::compiler::front::limits::MAX_INSTRUCTIONS;
use crate::compiler::front::tree::{ExprId, ExprKind, Initializer, Storage, Tree};
use crate::compiler::ir::{Builder, Global, Inst, Op, Relocation, SymbolRef, Type, Value, eval};
use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// A number, or an offset from the address of a variable.
#[derive(Clone, Copy)]
pub struct Lane {
    bits: u64,
    base: Option<SymbolRef>,
}

impl Lane {
    fn plain(bits: u64) -> Self {
        Self { bits, base: None }
    }

    pub fn number(self) -> Option<u64> {
        self.base.is_none().then_some(self.bits)
    }
}

type Lanes = SmallVec<Lane, 1>;

pub struct Evaluator<'a> {
    lowering: Lowering<'a>,
    known: PrimaryMap<Value, Option<Lanes>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(cx: &'a Context, tree: &'a Tree) -> Self {
        let builder = Builder::new(Default::default(), &[], Type::VOID);
        Self {
            lowering: Lowering::new(cx, tree, builder, MAX_INSTRUCTIONS),
            known: PrimaryMap::new(),
        }
    }

    /// The lanes of a number, vector or pointer. After a failure, the evaluator is spent.
    pub fn evaluate(&mut self, expr: ExprId) -> Option<Lanes> {
        if let ExprKind::Const(bits) = self.lowering.tree[expr].kind {
            return Some([Lane::plain(bits)].into());
        }
        let value = self.lowering.value(expr);
        let function = &self.lowering.builder.function;
        if function.blocks.len() > 1 || self.lowering.overflow.is_some() {
            return None;
        }
        for inst in &function.values.as_values_slice()[self.known.len()..] {
            if inst.op.has_effect() {
                return None;
            }
            self.known.push((0..inst.ty.lanes).map(|lane| self.lane(inst, lane)).collect());
        }
        self.known[value].clone()
    }

    fn lane(&self, inst: &Inst, lane: u8) -> Option<Lane> {
        let arg = |index: usize, lane: u8| {
            let lanes = self.known.get(inst.args[index])?.as_ref()?;
            lanes.get(usize::from(lane)).or(lanes.first()).copied()
        };
        match inst.op {
            Op::Const(bits) => Some(Lane::plain(bits)),
            Op::Address(symbol) => Some(Lane { bits: 0, base: Some(symbol) }),
            Op::PtrAdd => {
                let (pointer, offset) = (arg(0, lane)?, arg(1, lane)?.number()?);
                Some(Lane { bits: pointer.bits.wrapping_add(offset), ..pointer })
            }
            Op::Splat => arg(0, 0),
            Op::Build => arg(lane.into(), 0),
            Op::Extract(picked) => arg(0, picked),
            Op::Insert(replaced) => arg((lane == replaced).into(), lane),
            op if op.is_lanewise() && op != Op::Mad => {
                let args: Option<SmallVec<u64, 3>> =
                    (0..inst.args.len()).map(|index| arg(index, lane)?.number()).collect();
                let from = self.lowering.builder.ty(inst.args[0]).scalar;
                Some(Lane::plain(eval::lane(op, from, inst.ty.scalar, &args?)))
            }
            _ => None,
        }
    }

    /// Gives a blank variable its first value, or gives the item that is not constant.
    pub fn fill(mut self, mut global: Global, initializer: &Initializer) -> Result<Global, ExprId> {
        let tree = self.lowering.tree;
        let mut addresses = BTreeMap::new();
        for &(offset, item) in &initializer.items {
            let ty = tree[item].ty.ty;
            let (start, end) = (offset as usize, (offset + tree.types.size(ty)) as usize);
            // An item replaces any address that it overlaps.
            addresses.extract_if(start.saturating_sub(7)..end, |_, _| true).for_each(drop);
            if let ExprKind::Zero = tree[item].kind {
                let written = global.bytes.len();
                global.bytes[start.min(written)..end.min(written)].fill(0);
                continue;
            }
            if global.bytes.len() < end {
                global.bytes.resize(end, 0);
            }
            if ty.is_aggregate() {
                let source = self
                    .constant_at(item)
                    .filter(|source| source.relocations.is_empty())
                    .ok_or(item)?;
                global.bytes[start..end].fill(0);
                global.bytes[start..][..source.bytes.len()].copy_from_slice(&source.bytes);
                continue;
            }
            let width = ty.lane_bytes() as usize;
            for (lane, at) in
                self.evaluate(item).ok_or(item)?.into_iter().zip((start..).step_by(width))
            {
                global.bytes[at..at + width].copy_from_slice(&lane.bits.to_le_bytes()[..width]);
                match lane.base {
                    // The address of a local variable differs between work-groups.
                    Some(_) if !tree[item].is_constant => return Err(item),
                    base => addresses.extend(base.map(|base| (at, base))),
                }
            }
        }
        let symbols = &self.lowering.builder.function.symbols;
        let relocation = |(at, base): (usize, SymbolRef)| Relocation {
            offset: at as u64,
            target: symbols[base].clone(),
        };
        global.relocations = addresses.into_iter().map(relocation).collect();
        Ok(global)
    }

    /// The constant variable or compound literal that `item` reads whole.
    fn constant_at(&self, item: ExprId) -> Option<&'a Global> {
        let tree = self.lowering.tree;
        let ExprKind::Read(place) = tree[item].kind else { return None };
        let ExprKind::Variable(id) = tree[place].kind else { return None };
        match &tree.variables[id].storage {
            // A compound literal has no name to be changed by.
            Storage::Static { definition, .. }
                if tree.variables[id].ty.is_read_only()
                    || tree.variables[id].name == Default::default() =>
            {
                definition.as_deref()
            }
            _ => None,
        }
    }
}
