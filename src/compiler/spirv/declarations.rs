//! Reads what stands outside the functions' bodies: what the module needs of the device, its
//! types, constants and variables, and each function's signature.

use super::constants::Constant;
use super::support::{self, INSTRUCTION_SETS, STANDARD_SET};
use super::types::{Signature, Type};
use super::words::{Id, Inst, Operands};
use super::{Context, Entity, Result};
use crate::compiler::front::{INTERNAL_MARK, Location};
use crate::compiler::ir::{Space, Symbol};
use spirv::{AddressingModel, Capability, FunctionControl, LinkageType, MemoryModel, Op};
use std::ffi::CStr;
use std::rc::Rc;

/// Only the start of a longer name goes into an internal symbol.
const LONGEST_INTERNAL_NAME: usize = 256;

pub struct Function<'m> {
    pub id: Id,
    pub symbol: Symbol,
    pub signature: Rc<Signature>,
    pub params: Vec<Id>,
    pub is_always_inlined: bool,
    pub declaration: Inst<'m>,
    /// Empty if another unit defines it.
    pub body: &'m [Inst<'m>],
}

fn is_among(name: &str, mut names: impl Iterator<Item = &'static CStr>) -> bool {
    names.any(|known| known.to_bytes() == name.as_bytes())
}

impl<'m> Context<'m> {
    /// Gives the functions that other units can call.
    pub(super) fn declare(&mut self, insts: &'m [Inst<'m>]) -> Result<Vec<Rc<Function<'m>>>> {
        let has_model = insts.iter().any(|inst| inst.op == Op::MemoryModel);
        require!(has_model, "the module has no OpMemoryModel");
        let (mut rest, mut exported) = (insts, Vec::new());
        while let Some(inst) = rest.split_off_first() {
            if inst.op != Op::Function {
                inst.read(|operands| self.declaration(inst, operands))?;
                continue;
            }
            let function = inst.read(|operands| {
                let end = rest.iter().position(|inst| inst.op == Op::FunctionEnd);
                let (inside, after) = rest.split_at(end.ok_or("the function has no end")?);
                rest = &after[1..];
                self.declare_function(inst, operands, inside)
            })?;
            if self.decorations.of(function.id).linkage.is_some() && !function.body.is_empty() {
                exported.push(function);
            }
        }
        Ok(exported)
    }

    fn declaration(&mut self, inst: &Inst, mut operands: Operands) -> Result {
        use Op::*;
        match inst.op {
            Op::Capability => {
                let wanted = operands.choice(self::Capability::from_u32)?;
                let is_supported = support::capabilities().any(|known| known == wanted);
                require!(is_supported, "the capability {wanted:?} is not supported");
            }
            Extension => {
                let name = operands.text()?;
                require!(is_among(&name, support::extensions()), "'{name}' is not supported");
            }
            ExtInstImport => {
                let (id, name) = (operands.word()?, operands.text()?);
                let is_known = is_among(&name, INSTRUCTION_SETS.iter().copied())
                    || name.starts_with("NonSemantic.");
                require!(is_known, "the instruction set '{name}' is not supported");
                let has_meaning = name.as_bytes() == STANDARD_SET.to_bytes();
                self.define(id, Entity::InstructionSet { has_meaning })?;
            }
            Op::MemoryModel => require!(
                operands.words()?
                    == [AddressingModel::Physical64 as u32, self::MemoryModel::OpenCL as u32],
                "the device needs the models Physical64 and OpenCL (the target spir64)"
            ),
            ExtInst => {
                let [_, _, set] = operands.words()?;
                require!(!self.set_has_meaning(set)?, "it must be inside a function");
            }
            Op::Constant
            | ConstantTrue
            | ConstantFalse
            | ConstantComposite
            | ConstantSampler
            | ConstantNull
            | SpecConstant
            | SpecConstantTrue
            | SpecConstantFalse
            | SpecConstantComposite
            | SpecConstantOp
            | Undef => {
                self.declare_constant(inst.op, operands)?;
            }
            Op::String => {
                let (id, text) = (operands.word()?, operands.text()?);
                self.define(id, Entity::Text(text.into()))?;
            }
            Variable => self.declare_variable(inst, operands)?,
            // `Decorations::read` and `describe_kernels` take what matters of these.
            Name | MemberName | Decorate | DecorateId | DecorateString | MemberDecorate
            | MemberDecorateString | DecorationGroup | GroupDecorate | GroupMemberDecorate
            | EntryPoint | ExecutionMode | ExecutionModeId => {}
            Nop | Source | SourceContinued | SourceExtension | Line | NoLine | ModuleProcessed => {}
            op => require!(self.declare_type(op, operands)?, "it is not supported here"),
        }
        Ok(())
    }

    pub(super) fn define(&mut self, id: Id, entity: Entity<'m>) -> Result {
        require!(self.entities.insert(id, entity).is_none(), "%{id} is defined twice");
        Ok(())
    }

    /// Whether the instructions of an extended set do anything, or only inform debuggers.
    pub(super) fn set_has_meaning(&self, set: Id) -> Result<bool> {
        match self.entities.get(&set) {
            Some(&Entity::InstructionSet { has_meaning }) => Ok(has_meaning),
            _ => Err(format!("%{set} is not an instruction set")),
        }
    }

    pub(super) fn function(&self, id: Id) -> Result<Rc<Function<'m>>> {
        match self.entities.get(&id) {
            Some(Entity::Function(function)) => Ok(function.clone()),
            _ => Err(format!("%{id} is not a function")),
        }
    }

    pub(super) fn internal_symbol(&self, id: Id) -> Symbol {
        let name = self.decorations.of(id).name.as_deref().unwrap_or("(unnamed)");
        let name = &name[..name.floor_char_boundary(LONGEST_INTERNAL_NAME)];
        format!("{name}{INTERNAL_MARK}{:x}.{id}", self.tag).into()
    }

    /// Names a function or variable for the linker.
    fn link(&mut self, location: Location, id: Id, is_defined: bool) -> Result<Symbol> {
        let symbol = match self.decorations.of(id).linkage.clone() {
            Some((symbol, LinkageType::LinkOnceODR)) => {
                self.replaceable.insert(symbol.clone());
                symbol
            }
            Some((symbol, _)) => symbol,
            None => self.internal_symbol(id),
        };
        let known = if is_defined { &mut self.output.origins } else { &mut self.output.imports };
        let is_new = known.insert(symbol.clone(), location).is_none();
        require!(is_new || !is_defined, "'{symbol}' is defined twice");
        Ok(symbol)
    }

    /// The first line that debug information gives a function, or else its instruction.
    fn locate(&self, function: &Inst, inside: &[Inst]) -> Location {
        let first = inside.iter().find(|inst| inst.op == Op::Line).map(|inst| inst.operands.rest());
        match first {
            Some(&[file, line, ..]) if let Some(Entity::Text(path)) = self.entities.get(&file) => {
                Location::of_line(path.clone(), line)
            }
            _ => function.location(),
        }
    }

    fn declare_variable(&mut self, inst: &Inst, mut operands: Operands) -> Result {
        let [pointer, id, _] = operands.words()?;
        let pointer = self.types.get(pointer)?;
        let (space, ty) = self.types.pointee(pointer)?;
        let decorated = self.decorations.of(id);
        // It should be an `Input`, but older translators put it in constant or global memory.
        if let Some(built_in) = decorated.built_in {
            return self.define(id, Entity::BuiltIn(pointer, built_in));
        }
        require!(
            !matches!(space, Space::Private | Space::Generic),
            "a variable outside a function must be in global, constant or local memory"
        );
        let is_imported = matches!(decorated.linkage, Some((_, LinkageType::Import)));
        let align = decorated.alignment;
        let symbol = self.link(inst.location(), id, !is_imported)?;
        self.define(id, Entity::Constant(pointer, Constant::Address(symbol.clone(), 0)))?;
        let initial = match operands.optional() {
            _ if is_imported => return Ok(()),
            Some(_) if space == Space::Local => {
                return Err("a variable in local memory cannot have an initial value".into());
            }
            Some(initial) => self.constant(initial)?,
            None => (ty, Constant::Zero),
        };
        initial.0.expect(ty)?;
        self.add_global(symbol, space, align, (ty, &initial.1))
    }

    fn declare_function(
        &mut self,
        inst: &Inst<'m>,
        mut operands: Operands,
        inside: &'m [Inst<'m>],
    ) -> Result<Rc<Function<'m>>> {
        let [_, id, control, ty] = operands.words()?;
        let signature = self.types.signature(ty)?;
        require!(signature.result != Type::Opaque, "a function cannot return an opaque type");
        let start = inside.iter().position(|inst| inst.op == Op::Label).unwrap_or(inside.len());
        let (head, body) = inside.split_at(start);
        let params = head.iter().filter(|inst| inst.op == Op::FunctionParameter);
        let params = params.map(|inst| inst.read(|mut it| it.words().map(|[_, id]| id)));
        let params = params.collect::<Result<Vec<_>>>()?;
        let count = signature.params.len();
        require!(params.len() == count, "its type has {count} parameters");
        let function = Rc::new(Function {
            id,
            symbol: self.link(self.locate(inst, inside), id, !body.is_empty())?,
            signature,
            params,
            is_always_inlined: control & FunctionControl::INLINE.bits() != 0,
            declaration: *inst,
            body,
        });
        self.define(id, Entity::Function(function.clone())).map(|()| function)
    }
}
