//! The names and decorations of ids. Those that are only hints, or only allow things, are dropped.

use super::Result;
use super::words::{Id, Inst, Operands};
use crate::compiler::front::INTERNAL_MARK;
use crate::compiler::front::limits::MAX_ALIGNMENT;
use crate::compiler::ir::Symbol;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, Decoration, FPRoundingMode, FunctionParameterAttribute, LinkageType, Op};

#[derive(Clone, Default)]
pub struct Decorated {
    pub name: Option<Symbol>,
    pub linkage: Option<(Symbol, LinkageType)>,
    pub built_in: Option<BuiltIn>,
    pub spec_id: Option<u32>,
    pub alignment: Option<u32>,
    pub rounding: Option<FPRoundingMode>,
    flags: u8,
}

#[derive(Clone, Copy)]
pub enum Flag {
    Packed,
    Saturated,
    Volatile,
    Restrict,
    /// A parameter through which nothing is written.
    Unwritten,
    /// A pointer parameter that stands for a copy of what it points to.
    ByValue,
    /// A narrow integer that crosses a call sign-extended.
    SignExtended,
}

#[derive(Default)]
pub struct Decorations {
    by_id: FxHashMap<Id, Decorated>,
    none: Decorated,
}

impl Decorations {
    pub fn read(insts: &[Inst]) -> Result<Self> {
        let mut all = Self::default();
        for inst in insts.iter().take_while(|inst| inst.op != Op::Function) {
            inst.read(|operands| all.note(inst.op, operands))?;
        }
        Ok(all)
    }

    pub fn of(&self, id: Id) -> &Decorated {
        self.by_id.get(&id).unwrap_or(&self.none)
    }

    fn note(&mut self, op: Op, mut operands: Operands) -> Result {
        match op {
            Op::Name => {
                let id = operands.word()?;
                self.by_id.entry(id).or_default().name = Some(operands.text()?.into());
            }
            Op::EntryPoint => {
                let [_, id] = operands.words()?;
                self.by_id.entry(id).or_default().name = Some(operands.text()?.into());
            }
            Op::Decorate => self.by_id.entry(operands.word()?).or_default().add(operands)?,
            Op::GroupDecorate => {
                let group = self.of(operands.word()?).clone();
                for &id in operands.rest() {
                    self.by_id.entry(id).or_default().join(&group);
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Decorated {
    pub fn is(&self, flag: Flag) -> bool {
        self.flags >> flag as u8 & 1 != 0
    }

    fn set(&mut self, flag: Flag) {
        self.flags |= 1 << flag as u8;
    }

    fn add(&mut self, mut operands: Operands) -> Result {
        match operands.choice(Decoration::from_u32)? {
            Decoration::BuiltIn => self.built_in = Some(operands.choice(BuiltIn::from_u32)?),
            Decoration::SpecId => self.spec_id = Some(operands.word()?),
            Decoration::FPRoundingMode => {
                self.rounding = Some(operands.choice(FPRoundingMode::from_u32)?);
            }
            Decoration::Alignment => {
                let bytes = operands.word()?;
                require!(
                    bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT,
                    "an alignment must be a power of two, up to {MAX_ALIGNMENT}"
                );
                self.alignment = Some(bytes);
            }
            Decoration::LinkageAttributes => {
                // These marks would make it a built-in's symbol, or an internal one.
                let name = operands.text()?.replace(['@', INTERNAL_MARK], "$");
                self.linkage = Some((name.into(), operands.choice(LinkageType::from_u32)?));
            }
            Decoration::CPacked => self.set(Flag::Packed),
            Decoration::SaturatedConversion => self.set(Flag::Saturated),
            Decoration::Volatile => self.set(Flag::Volatile),
            Decoration::Restrict => self.set(Flag::Restrict),
            Decoration::FuncParamAttr => {
                match operands.choice(FunctionParameterAttribute::from_u32)? {
                    FunctionParameterAttribute::NoAlias => self.set(Flag::Restrict),
                    FunctionParameterAttribute::NoWrite => self.set(Flag::Unwritten),
                    FunctionParameterAttribute::ByVal => self.set(Flag::ByValue),
                    FunctionParameterAttribute::Sext => self.set(Flag::SignExtended),
                    _ => {}
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn join(&mut self, group: &Self) {
        self.linkage = self.linkage.take().or_else(|| group.linkage.clone());
        self.built_in = self.built_in.or(group.built_in);
        self.spec_id = self.spec_id.or(group.spec_id);
        self.alignment = self.alignment.max(group.alignment);
        self.rounding = self.rounding.or(group.rounding);
        self.flags |= group.flags;
    }
}
