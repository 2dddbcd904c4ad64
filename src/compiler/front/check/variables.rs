//! Declares variables, checks their address spaces, and works out the bytes of constant ones.

use super::{Checker, Declaration, Entity, StorageClass};
use crate::compiler::front::INTERNAL_MARK;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_CONSTANT_BYTES;
use crate::compiler::front::lower::Evaluator;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{
    ExprId, ExprKind, Initializer, Step, Storage, Variable, VariableId,
};
use crate::compiler::front::types::{Qualified, Type, space_name};
use crate::compiler::ir::{Global, Space};
use smallvec::SmallVec;
use std::sync::Arc;

/// A private array with more constant items than this is copied from a table, not stored to.
const MOST_STORED_ITEMS: usize = 16;

impl Checker<'_, '_> {
    pub fn declare_variable(&mut self, declaration: &Declaration) -> Result<VariableId> {
        let &Declaration { name, pos, storage, mut ty, .. } = declaration;
        if declaration.attributes.align > 0 {
            ty.align = declaration.attributes.align.max(self.tree.types.align(ty));
        }
        let at_file_scope = self.function.is_none();
        if ty.ty == Type::Sampler
            && ty.quals.is_const
            && (at_file_scope || storage != StorageClass::Unstated)
        {
            ty.quals.space.get_or_insert(Space::Constant);
        }
        if (at_file_scope || storage != StorageClass::Unstated) && self.cx.options.has_version_2() {
            ty.quals.space.get_or_insert(Space::Global);
        }
        // The name is declared all the same, so that its uses raise no more errors.
        let _ = self.check_variable(ty, storage, pos);
        let id = if at_file_scope || storage == StorageClass::Extern {
            self.linked_variable(declaration, ty)?
        } else {
            self.new_variable(name, ty, pos, ty.space() != Space::Private)
        };
        self.bind(name, Entity::Variable(id), pos)?;
        Ok(id)
    }

    fn check_variable(&self, ty: Qualified, storage: StorageClass, pos: Pos) -> Result<()> {
        let in_kernel = self.function.is_some_and(|id| self.tree.functions[id].kernel.is_some());
        let is_lasting = self.function.is_none() || storage != StorageClass::Unstated;
        let problem = match (self.tree.types.innermost(ty.ty), ty.space()) {
            (Type::Image(..), _) => "an image can only be a parameter",
            (Type::Pipe(..), _) => "a pipe can only be a parameter",
            (Type::Event, space) if space != Space::Private => "an event can only be private",
            (Type::Sampler, Space::Local) => "a sampler cannot be local",
            (_, Space::Constant) => return Ok(()),
            (Type::Sampler, Space::Global) => {
                "a sampler at program scope must be 'const' or 'constant'"
            }
            (_, Space::Global) if is_lasting && self.cx.options.has_version_2() => return Ok(()),
            _ if is_lasting && self.cx.options.has_version_2() => {
                "a variable at program scope, 'static' or 'extern' must be global or constant"
            }
            _ if is_lasting => {
                "a variable at program scope, 'static' or 'extern' must be in the constant address space"
            }
            (_, Space::Private) => return Ok(()),
            (_, Space::Local) if in_kernel && self.depth() == 2 => return Ok(()),
            (_, Space::Local) => {
                "a local variable can only be declared in the outermost block of a kernel"
            }
            (_, space) => &format!(
                "a variable in a function cannot be in the {} address space",
                space_name(space)
            ),
        };
        self.error(pos, problem)
    }

    fn linked_variable(&mut self, declaration: &Declaration, ty: Qualified) -> Result<VariableId> {
        let &Declaration { name, pos, storage, .. } = declaration;
        match self.linked.get(&name) {
            None => {
                let id = self.new_variable(name, ty, pos, true);
                if storage != StorageClass::Static {
                    let symbol = self.cx.names.text(name).into();
                    self.tree.variables[id].storage = Storage::Static { symbol, definition: None };
                }
                self.linked.insert(name, Entity::Variable(id));
                Ok(id)
            }
            Some(&Entity::Variable(id))
                if self.are_compatible(self.tree.variables[id].ty.ty, ty.ty) =>
            {
                if self.tree.types.is_complete(ty.ty) {
                    self.tree.variables[id].ty = ty;
                }
                Ok(id)
            }
            Some(_) => self.conflict(declaration),
        }
    }

    pub(super) fn conflict<T>(&self, declaration: &Declaration) -> Result<T> {
        let name = self.quote(declaration.name);
        self.error(declaration.pos, format_args!("{name} was declared before with another type"))
    }

    /// A variable without linkage, and in no scope.
    pub(super) fn new_variable(
        &mut self,
        name: Name,
        ty: Qualified,
        pos: Pos,
        is_static: bool,
    ) -> VariableId {
        let storage = if is_static {
            let (text, index) = (self.cx.names.text(name), self.tree.variables.len());
            let symbol = format!("{text}{INTERNAL_MARK}{:x}.{index}", self.tree.tag).into();
            Storage::Static { symbol, definition: None }
        } else {
            Storage::Automatic { table: None }
        };
        let variable = Variable {
            name,
            ty,
            pos,
            storage,
            known: None,
            is_written: false,
            has_address_taken: false,
        };
        self.tree.variables.push(variable)
    }

    /// Ends the declaration of a variable that has no initialiser.
    pub fn leave_uninitialized(
        &mut self,
        id: VariableId,
        storage: StorageClass,
        pos: Pos,
    ) -> Result<()> {
        let ty = self.tree.variables[id].ty;
        if storage == StorageClass::Extern {
            return Ok(());
        }
        self.require_complete(ty.ty, pos)?;
        match ty.space() {
            Space::Constant => self.error(pos, "a constant variable needs an initialiser"),
            Space::Local => self.define(id, self.blank(ty), pos),
            Space::Global
                if matches!(
                    self.tree.variables[id].storage,
                    Storage::Static { definition: None, .. }
                ) =>
            {
                self.tentative.insert(id);
                self.reserve_static(ty.ty, pos)?;
                self.define(id, self.blank(ty), pos)
            }
            _ => Ok(()),
        }
    }

    /// Gives a variable its completed type and first value, and gives the step, if any, that
    /// stores it.
    pub fn initialize(
        &mut self,
        id: VariableId,
        ty: Type,
        initializer: Initializer,
        pos: Pos,
    ) -> Result<Option<Step>> {
        self.tree.variables[id].ty.ty = ty;
        let Variable { name, ty, .. } = self.tree.variables[id];
        if let [(_, only)] = initializer.items[..]
            && (ty.is_read_only() && !ty.quals.is_volatile)
            && (ty.ty.is_numeric() || ty.ty == Type::Sampler)
        {
            self.tree.variables[id].known = self.folded(only);
        }
        let was_tentative = self.tentative.remove(&id);
        match &self.tree.variables[id].storage {
            Storage::Static { .. } if ty.space() == Space::Local => {
                self.error(pos, "a local variable cannot have an initialiser")
            }
            Storage::Static { definition: Some(_), .. } if !was_tentative => {
                self.error(pos, format_args!("{} is already defined", self.quote(name)))
            }
            Storage::Static { .. } => {
                if !was_tentative {
                    self.reserve_static(ty.ty, pos)?;
                }
                match Evaluator::new(self.cx, &self.tree).fill(self.blank(ty), &initializer) {
                    Ok(global) => self.define(id, global, pos).map(|()| None),
                    Err(item) => self.error(self.pos(item), "this initialiser is not a constant"),
                }
            }
            Storage::Automatic { .. } => {
                let table = self.table_for(id, &initializer, pos)?;
                self.tree.variables[id].storage = Storage::Automatic { table };
                let initializer =
                    if table.is_some() { Initializer::default() } else { initializer };
                Ok(Some(Step::Initialize(id, Box::new(initializer))))
            }
        }
    }

    /// A constant copy of a private array's first value, where that saves storing it.
    fn table_for(
        &mut self,
        id: VariableId,
        initializer: &Initializer,
        pos: Pos,
    ) -> Result<Option<VariableId>> {
        let Variable { name, ty, .. } = self.tree.variables[id];
        let pays = matches!(ty.ty, Type::Array(_))
            && (ty.quals.is_const || initializer.items.len() > MOST_STORED_ITEMS)
            && self.tree.types.size(ty.ty) <= (MAX_CONSTANT_BYTES - self.static_bytes) / 2
            && initializer.items.iter().all(|&(_, item)| self.tree[item].is_constant);
        let ty = ty.in_space(Space::Constant);
        let Some(Ok(global)) =
            pays.then(|| Evaluator::new(self.cx, &self.tree).fill(self.blank(ty), initializer))
        else {
            return Ok(None);
        };
        self.reserve_static(ty.ty, pos)?;
        let table = self.new_variable(name, ty, pos, true);
        self.define(table, global, pos).map(|()| Some(table))
    }

    /// A number or vector as bare constants, if it is known.
    fn folded(&mut self, value: ExprId) -> Option<ExprId> {
        let (ty, pos) = (self.ty(value), self.pos(value));
        let lanes = self.tree[value]
            .is_constant
            .then(|| Evaluator::new(self.cx, &self.tree).evaluate(value))??;
        let lanes = lanes
            .iter()
            .map(|lane| Some(self.add(ExprKind::Const(lane.number()?), ty.lane(), pos)));
        match lanes.collect::<Option<SmallVec<ExprId, 4>>>()?[..] {
            [only] => Some(only),
            ref lanes => {
                let lanes = self.list(lanes);
                Some(self.add(ExprKind::Vector(lanes), ty, pos))
            }
        }
    }

    fn blank(&self, ty: Qualified) -> Global {
        let (size, align) = (self.tree.types.size(ty.ty), self.tree.types.align(ty));
        // What never changes can be read before the program runs.
        let is_fixed = ty.space() == Space::Global && ty.quals.is_const && !ty.quals.is_volatile;
        let space = if is_fixed { Space::Constant } else { ty.space() };
        Global { space, size, align, bytes: Vec::new(), relocations: Vec::new() }
    }

    fn reserve_static(&mut self, ty: Type, pos: Pos) -> Result<()> {
        self.static_bytes += self.tree.types.size(ty);
        if self.static_bytes > MAX_CONSTANT_BYTES {
            let what = "the size of all constant and global variables in bytes";
            return self.cx.log.past_limit(pos, what, MAX_CONSTANT_BYTES);
        }
        Ok(())
    }

    fn define(&mut self, id: VariableId, global: Global, pos: Pos) -> Result<()> {
        self.require_complete(self.tree.variables[id].ty.ty, pos)?;
        if let Storage::Static { definition, .. } = &mut self.tree.variables[id].storage {
            *definition = Some(Arc::new(global));
        }
        Ok(())
    }

    /// The array that holds `text` and a closing zero.
    pub fn string(&mut self, text: Vec<u8>, pos: Pos) -> Result<ExprId> {
        let id = match self.strings.get(&text) {
            Some(&id) => id,
            None => {
                let array = self.array_of(Type::CHAR, Some(text.len() as u64 + 1), pos)?;
                let ty = Qualified::from(array).in_space(Space::Constant);
                let id = self.new_variable(Name::default(), ty, pos, true);
                self.reserve_static(array, pos)?;
                self.define(
                    id,
                    Global { bytes: [&text[..], b"\0"].concat(), ..self.blank(ty) },
                    pos,
                )?;
                self.strings.insert(text, id);
                id
            }
        };
        Ok(self.variable(id, pos))
    }

    /// `(type){...}`, whose initialiser has completed the type.
    pub fn compound_literal(
        &mut self,
        ty: Qualified,
        initializer: Initializer,
        pos: Pos,
    ) -> Result<ExprId> {
        if let [(_, only)] = initializer.items[..]
            && ty.ty.is_vector()
        {
            return Ok(only);
        }
        let ty = match (self.function, ty.space()) {
            (_, Space::Constant) | (Some(_), Space::Private) => ty,
            (None, _) if self.cx.options.has_version_2() => ty.in_space(Space::Global),
            (None, _) => ty.in_space(Space::Constant),
            _ => return self.error(pos, "a compound literal must be private or constant"),
        };
        let id = self.new_variable(Name::default(), ty, pos, ty.space() != Space::Private);
        Ok(match self.initialize(id, ty.ty, initializer, pos)? {
            Some(step) => {
                let steps = self.tree.steps.push(vec![step]);
                self.add(ExprKind::Literal(id, steps), ty, pos)
            }
            None => self.variable(id, pos),
        })
    }

    pub fn variable(&mut self, id: VariableId, pos: Pos) -> ExprId {
        self.add(ExprKind::Variable(id), self.tree.variables[id].ty, pos)
    }

    /// A new private variable: the expression that gives it `value`, and the one that names it.
    pub fn temporary(&mut self, value: ExprId) -> Result<(ExprId, ExprId)> {
        let (value, pos) = (self.value(value)?, self.pos(value));
        self.require_complete(self.ty(value), pos)?;
        let id = self.new_variable(Name::default(), self.ty(value).into(), pos, false);
        let place = self.variable(id, pos);
        Ok((self.assign(place, value, pos)?, place))
    }
}
