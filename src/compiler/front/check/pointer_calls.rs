//! Calls of the built-ins that take a pointer to any type. The library has them for generic
//! pointers to bytes only.

use super::Checker;
use crate::compiler::builtins::Element;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::tree::{ExprId, ExprKind};
use crate::compiler::front::types::{Qualified, Type};
use crate::compiler::ir::Space;
use crate::compiler::program::ImageAccess;

impl Checker<'_, '_> {
    /// `to_global`, `to_local`, `to_private` or `get_fence`.
    pub(super) fn ask_about_pointer(
        &mut self,
        name: Name,
        pointer: ExprId,
        pos: Pos,
    ) -> Result<ExprId> {
        let (bytes, pointee) = self.as_bytes(name, pointer)?;
        let answer = self.call_builtin(name, &mut [bytes], pos)?;
        let Some(found) = self.tree.types.pointee(self.ty(answer)) else { return Ok(answer) };
        let ty = self.pointer_to(pointee.in_space(found.space()), pos)?;
        // A named space is its own answer. The test of an address knows only this worker's arena.
        match pointee.space() {
            Space::Generic => Ok(self.convert(answer, ty)),
            named if named == found.space() => Ok(self.convert(pointer, ty)),
            _ => {
                let null = self.add(ExprKind::Zero, ty, pos);
                self.comma(pointer, null, pos)
            }
        }
    }

    /// `read_pipe` or `write_pipe`, whose last argument points to a packet.
    pub(super) fn move_packet(&mut self, name: Name, args: &[ExprId], pos: Pos) -> Result<ExprId> {
        let (pipe, (&pointer, before)) =
            (self.ty(args[0]), args.split_last().expect("they were counted"));
        let (bytes, pointee) = self.as_bytes(name, pointer)?;
        let fits = |packet| pointee.ty == Type::Void || self.are_compatible(packet, pointee.ty);
        let is_filled = matches!(pipe, Type::Pipe(_, ImageAccess::ReadOnly));
        let packet = self
            .tree
            .types
            .packet(pipe)
            .filter(|&it| fits(it) && !(is_filled && pointee.is_read_only()));
        let Some(packet) = packet else {
            let (pipe, pointer) = (self.show(pipe), self.show(self.ty(pointer)));
            return self.error(
                pos,
                format_args!(
                    "{} cannot move packets between {pipe} and {pointer}",
                    self.quote(name)
                ),
            );
        };
        let size = self.int(Type::UINT, self.tree.types.size(packet).into(), pos);
        self.call_builtin(name, &mut [before, &[bytes, size]].concat(), pos)
    }

    fn call_builtin(&mut self, name: Name, args: &mut [ExprId], pos: Pos) -> Result<ExprId> {
        let chosen = self.resolve(name, None, args, pos)?;
        self.call_chosen(name, chosen, args, pos)
    }

    /// Also gives what the pointer pointed to.
    fn as_bytes(&mut self, name: Name, pointer: ExprId) -> Result<(ExprId, Qualified)> {
        let (ty, pos) = (self.ty(pointer), self.pos(pointer));
        let Some(pointee) =
            self.tree.types.pointee(ty).filter(|to| Space::Generic.holds(to.space()))
        else {
            return self.error(
                pos,
                format_args!("{} takes a generic pointer, not {}", self.quote(name), self.show(ty)),
            );
        };
        let byte = Qualified::from(Type::scalar(Element::UChar)).in_space(Space::Generic);
        let bytes = self.pointer_to(byte, pos)?;
        Ok((self.convert(pointer, bytes), pointee))
    }
}
