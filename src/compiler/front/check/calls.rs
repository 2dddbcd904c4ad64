//! Names in expressions, and calls: to the program's functions, to built-ins, and to the few
//! intrinsics that the front end carries out itself.

use super::conversions::promoted;
use super::overloads::{Params, Target};
use super::{Checker, Entity};
use crate::compiler::builtins::Number;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::predeclared;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Type};
use crate::compiler::ir::Space;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
enum Intrinsic {
    Printf,
    /// `as_type`.
    Reinterpret(Number),
    Expect,
    IsConstant,
    ShuffleVector,
    /// A promise, with this many operands, that we make no use of.
    Hint(usize),
    /// A function that gives the named constant.
    Constant(&'static str),
    /// A built-in that tells where a pointer of any type points.
    AboutPointer,
    /// `read_pipe` or `write_pipe`.
    MovePacket,
}

impl Intrinsic {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "printf" => Self::Printf,
            "to_global" | "to_local" | "to_private" | "get_fence" => Self::AboutPointer,
            "read_pipe" | "write_pipe" => Self::MovePacket,
            "__builtin_expect" => Self::Expect,
            "__builtin_constant_p" => Self::IsConstant,
            "__builtin_shufflevector" => Self::ShuffleVector,
            "__builtin_assume" => Self::Hint(1),
            "__builtin_unreachable" => Self::Hint(0),
            "__builtin_inff" | "__builtin_huge_valf" => Self::Constant("INFINITY"),
            "__builtin_inf" | "__builtin_huge_val" => Self::Constant("HUGE_VAL"),
            "__builtin_nanf" => Self::Constant("NAN"),
            _ => Self::Reinterpret(predeclared::number(name.strip_prefix("as_")?)?),
        })
    }
}

pub fn is_intrinsic(name: &str) -> bool {
    Intrinsic::named(name).is_some()
}

impl Checker<'_, '_> {
    pub fn name(&mut self, name: Name, pos: Pos) -> Result<ExprId> {
        let kind = match self.lookup(name) {
            Some(Entity::Variable(id)) => return Ok(self.variable(id, pos)),
            Some(Entity::Constant(ty, bits)) => {
                return Ok(self.add(ExprKind::Const(bits), ty, pos));
            }
            Some(Entity::Typedef(_)) => {
                return self.error(
                    pos,
                    format_args!("expected an expression, found type {}", self.quote(name)),
                );
            }
            Some(Entity::Function(_)) => ExprKind::Callee(name),
            None if is_intrinsic(&self.cx.names.text(name)) || self.is_builtin(name) => {
                ExprKind::Callee(name)
            }
            None => match (self.cx.names.bytes(name), self.function) {
                (b"__func__" | b"__FUNCTION__" | b"__PRETTY_FUNCTION__", Some(id)) => {
                    return self
                        .string(self.cx.names.bytes(self.tree.functions[id].name).to_vec(), pos);
                }
                _ => return self.unknown(name, "is not declared", pos),
            },
        };
        Ok(self.add(kind, Type::Void, pos))
    }

    pub fn call(&mut self, callee: ExprId, args: &mut [ExprId]) -> Result<ExprId> {
        let pos = self.pos(callee);
        let ExprKind::Callee(name) = self.tree[callee].kind else {
            return self
                .error(pos, format_args!("{} is not a function", self.show(self.ty(callee))));
        };
        for arg in &mut *args {
            *arg = self.value(*arg)?;
        }
        let chosen = match self.lookup(name) {
            Some(Entity::Function(id)) => match &self.tree.functions[id] {
                only if !only.is_overloadable && only.overloads.is_none() => {
                    (Target::Function(id), Params::from(&only.params[..]), only.result)
                }
                _ => self.resolve(name, Some(id), args, pos)?,
            },
            _ => match Intrinsic::named(&self.cx.names.text(name)) {
                Some(intrinsic) => return self.intrinsic(intrinsic, name, args, pos),
                None => self.resolve(name, None, args, pos)?,
            },
        };
        self.call_chosen(name, chosen, args, pos)
    }

    pub(super) fn call_chosen(
        &mut self,
        name: Name,
        (target, params, result): (Target, Params, Type),
        args: &mut [ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        self.check_count(name, params.len(), args, pos)?;
        for (arg, param) in args.iter_mut().zip(params) {
            *arg = self.convert_implicitly(*arg, param)?;
        }
        if result != Type::Void {
            self.require_complete(result, pos)?;
        }
        let args = self.list(args);
        let kind = match target {
            Target::Function(id) => ExprKind::Call(id, args),
            Target::Builtin(id) => ExprKind::Builtin(id, args),
        };
        Ok(self.add(kind, result, pos))
    }

    fn check_count(&self, name: Name, wanted: usize, args: &[ExprId], pos: Pos) -> Result<()> {
        if args.len() != wanted {
            return self.error(
                pos,
                format_args!(
                    "{} takes {wanted} arguments, but is given {}",
                    self.quote(name),
                    args.len()
                ),
            );
        }
        Ok(())
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        name: Name,
        args: &mut [ExprId],
        pos: Pos,
    ) -> Result<ExprId> {
        let count = match intrinsic {
            Intrinsic::Printf => args.len().max(1),
            Intrinsic::ShuffleVector => args.len().max(3),
            Intrinsic::Constant(_) => args.len().min(1),
            Intrinsic::Reinterpret(_) | Intrinsic::IsConstant | Intrinsic::AboutPointer => 1,
            Intrinsic::MovePacket => {
                if args.len() <= 2 {
                    2
                } else {
                    4
                }
            }
            Intrinsic::Expect => 2,
            Intrinsic::Hint(count) => count,
        };
        self.check_count(name, count, args, pos)?;
        match intrinsic {
            Intrinsic::Printf => self.printf(args, pos),
            Intrinsic::Reinterpret(to) => self.reinterpret(args[0], Type::Number(to), pos),
            Intrinsic::Expect => self.convert_implicitly(args[0], Type::LONG),
            Intrinsic::IsConstant => {
                Ok(self.int(Type::INT, self.tree[args[0]].is_constant.into(), pos))
            }
            Intrinsic::AboutPointer => self.ask_about_pointer(name, args[0], pos),
            Intrinsic::MovePacket => self.move_packet(name, args, pos),
            Intrinsic::ShuffleVector => self.shuffle_vector(args, pos),
            Intrinsic::Hint(_) => Ok(self.add(ExprKind::Zero, Type::Void, pos)),
            Intrinsic::Constant(name) => {
                let (ty, bits) =
                    predeclared::constant(name, self.cx.options).expect("it is predeclared");
                Ok(self.add(ExprKind::Const(bits), ty, pos))
            }
        }
    }

    fn printf(&mut self, args: &mut [ExprId], pos: Pos) -> Result<ExprId> {
        let format = self.pointer_to(Qualified::from(Type::CHAR).in_space(Space::Constant), pos)?;
        if !self.ty(args[0]).is_pointer() {
            return self
                .error(self.pos(args[0]), "the format of 'printf' must be a constant string");
        }
        args[0] = self.convert_implicitly(args[0], format)?;
        for arg in &mut args[1..] {
            let ty = self.ty(*arg);
            if !ty.is_numeric() && !ty.is_pointer() {
                return self.error(
                    self.pos(*arg),
                    format_args!("'printf' cannot print {}", self.show(ty)),
                );
            }
            *arg = self.convert(*arg, promoted(ty));
        }
        let args = self.list(args);
        Ok(self.add(ExprKind::Printf(args), Type::INT, pos))
    }

    /// `__builtin_shufflevector(a, b, lanes...)`.
    fn shuffle_vector(&mut self, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let (ty, count) = (self.ty(args[0]), args.len() - 2);
        let element = match ty.element() {
            Some(element)
                if ty.is_vector()
                    && ty == self.ty(args[1])
                    && matches!(count, 2 | 3 | 4 | 8 | 16) =>
            {
                element
            }
            _ => {
                return self.error(
                    pos,
                    "a shuffle takes two vectors of one type, and 2, 3, 4, 8 or 16 indices",
                );
            }
        };
        let [(set_a, a), (set_b, b)] = [self.temporary(args[0])?, self.temporary(args[1])?];
        let mut parts = SmallVec::<ExprId, 16>::new();
        for &index in &args[2..] {
            let (lane, lanes) =
                (self.integer_constant(index, "a shuffle's index")?.max(0), ty.lanes().into());
            if lane >= 2 * lanes {
                return self.error(self.pos(index), "this index is past the end of both vectors");
            }
            parts.push(self.pick(if lane < lanes { a } else { b }, &[(lane % lanes) as u8], pos));
        }
        let shuffled = self.vector_literal(Type::vector(element, count as u8), &parts, pos)?;
        let set = self.comma(set_a, set_b, pos)?;
        self.comma(set, shuffled, pos)
    }
}
