//! Declaration specifiers: the base type, its qualifiers, and the storage class.

use super::Parser;
use crate::compiler::builtins::Element;
use crate::compiler::front::check::{Attributes, Entity, StorageClass};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Keyword, Kind, Token};
use crate::compiler::front::types::{Qualified, Qualifiers, Type};
use crate::compiler::ir::Space;
use crate::compiler::program::ImageAccess;

#[derive(Clone, Copy)]
pub struct Specifiers {
    pub ty: Qualified,
    /// The tag or typedef that they name, after any keyword that goes with it.
    pub spelling: Option<(&'static str, Name)>,
    pub storage: StorageClass,
    pub is_inline: bool,
    pub is_kernel: bool,
    pub attributes: Attributes,
}

/// The keywords that name a type between them.
#[derive(Default, PartialEq)]
struct Words {
    base: Option<Keyword>,
    is_unsigned: Option<bool>,
    shorts: usize,
    longs: usize,
}

impl Words {
    fn ty(&self) -> Option<Type> {
        let integer = |bits| Type::scalar(Element::integer(bits, self.is_unsigned == Some(true)));
        Some(match (self.base, self.shorts, self.longs, self.is_unsigned) {
            (Some(Keyword::Char), 0, 0, _) => integer(8),
            (Some(Keyword::Int) | None, 1, 0, _) => integer(16),
            (Some(Keyword::Int) | None, 0, 0, _) => integer(32),
            (Some(Keyword::Int) | None, 0, 1 | 2, _) => integer(64),
            (Some(Keyword::Void), 0, 0, None) => Type::Void,
            (Some(Keyword::Bool), 0, 0, None) => Type::Bool,
            (Some(Keyword::Half), 0, 0, None) => Type::scalar(Element::Half),
            (Some(Keyword::Float), 0, 0, None) => Type::FLOAT,
            (Some(Keyword::Double), 0, 0, None) => Type::DOUBLE,
            _ => return None,
        })
    }
}

impl Parser<'_, '_> {
    pub(super) fn starts_specifiers(&mut self, token: Token) -> bool {
        use Keyword::*;
        match token.kind {
            Kind::Identifier => matches!(self.check.lookup(token.name), Some(Entity::Typedef(_))),
            Kind::Keyword(keyword) => !matches!(
                keyword,
                If | Else
                    | Switch
                    | Case
                    | Default
                    | While
                    | Do
                    | For
                    | Goto
                    | Continue
                    | Break
                    | Return
                    | Sizeof
                    | Alignof
                    | VecStep
                    | StaticAssert
                    | Generic
                    | Asm
                    | Extension
            ),
            _ => false,
        }
    }

    /// Reads `const`, `volatile`, `restrict` or an address space, if one comes next.
    pub(super) fn qualifier(&mut self, quals: &mut Qualifiers) -> Result<bool> {
        let Kind::Keyword(keyword) = self.kind() else { return Ok(false) };
        let mut added = Qualifiers::default();
        match keyword {
            Keyword::Const => added.is_const = true,
            Keyword::Volatile => added.is_volatile = true,
            Keyword::Restrict => added.is_restrict = true,
            Keyword::Global => added.space = Some(Space::Global),
            Keyword::Local => added.space = Some(Space::Local),
            Keyword::Constant => added.space = Some(Space::Constant),
            Keyword::Private => added.space = Some(Space::Private),
            Keyword::GenericSpace if self.check.cx.options.has_version_2() => {
                added.space = Some(Space::Generic)
            }
            Keyword::GenericSpace => {
                return self
                    .check
                    .error(self.pos(), "the generic address space needs -cl-std=CL3.0");
            }
            _ => return Ok(false),
        }
        *quals = self.combine(*quals, added, self.pos())?;
        self.advance();
        Ok(true)
    }

    fn combine(&self, a: Qualifiers, b: Qualifiers, pos: Pos) -> Result<Qualifiers> {
        if a.space.zip(b.space).is_some_and(|(a, b)| a != b) {
            return self.check.error(pos, "a type can be in only one address space");
        }
        Ok(Qualifiers {
            is_const: a.is_const || b.is_const,
            is_volatile: a.is_volatile || b.is_volatile,
            is_restrict: a.is_restrict || b.is_restrict,
            space: a.space.or(b.space),
        })
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers> {
        self.specifiers_after(Attributes::default())
    }

    pub(super) fn specifiers_after(&mut self, attributes: Attributes) -> Result<Specifiers> {
        let (start, pos) = (self.at, self.pos());
        let mut found = Specifiers {
            ty: Type::INT.into(),
            spelling: None,
            storage: StorageClass::Unstated,
            is_inline: false,
            is_kernel: false,
            attributes,
        };
        let (mut words, mut quals, mut access) = (Words::default(), Qualifiers::default(), None);
        let mut named: Option<Qualified> = None;
        let (mut is_repeated, mut is_pipe) = (false, false);
        loop {
            if self.qualifier(&mut quals)? {
                continue;
            }
            let keyword = match self.kind() {
                Kind::Keyword(keyword) => keyword,
                Kind::Identifier if named.is_none() && words == Words::default() => {
                    let Some(ty) = self.typedef_name() else { break };
                    (named, found.spelling) = (Some(ty), Some(("", self.advance().name)));
                    continue;
                }
                _ => break,
            };
            if keyword == Keyword::Attribute {
                self.attributes(&mut found.attributes)?;
                continue;
            }
            if keyword != Keyword::Extension && !self.starts_specifiers(self.peek()) {
                break;
            }
            self.advance();
            let mut store =
                |class| std::mem::replace(&mut found.storage, class) != StorageClass::Unstated;
            use Keyword::*;
            match keyword {
                Void | Bool | Char | Int | Half | Float | Double => {
                    is_repeated |= words.base.replace(keyword).is_some()
                }
                Signed | Unsigned => {
                    is_repeated |= words.is_unsigned.replace(keyword == Unsigned).is_some()
                }
                Short => words.shorts += 1,
                Long => words.longs += 1,
                Struct | Union | Enum => {
                    let (ty, spelling) = self.nested(|this| this.tagged_type(keyword))?;
                    is_repeated |= named.replace(ty.into()).is_some();
                    found.spelling = spelling;
                }
                Typeof => {
                    is_repeated |=
                        named.replace(self.bracketed(Self::type_or_expression)?).is_some()
                }
                Alignas => {
                    found.attributes.align =
                        found.attributes.align.max(self.bracketed(Self::alignas)?)
                }
                ReadOnly => is_repeated |= access.replace(ImageAccess::ReadOnly).is_some(),
                WriteOnly => is_repeated |= access.replace(ImageAccess::WriteOnly).is_some(),
                ReadWrite => is_repeated |= access.replace(ImageAccess::ReadWrite).is_some(),
                Typedef => is_repeated |= store(StorageClass::Typedef),
                Extern => is_repeated |= store(StorageClass::Extern),
                Static => is_repeated |= store(StorageClass::Static),
                Pipe => is_repeated |= std::mem::replace(&mut is_pipe, true),
                Inline => found.is_inline = true,
                Kernel => found.is_kernel = true,
                Automatic => self.check.cx.log.report(pos, "OpenCL C has no 'auto' or 'register'"),
                _ => {}
            }
        }
        found.ty = match (named, words.ty()) {
            (None, _) if self.at == start => return self.expected("a type"),
            (Some(named), _) if !is_repeated && words == Words::default() => named,
            (None, Some(ty)) if !is_repeated => ty.into(),
            _ => return self.check.error(pos, "these specifiers cannot be combined"),
        };
        if named.is_none() && words == Words::default() {
            self.check.cx.log.warn(pos, "no type is given, so 'int' is assumed");
        }
        found.ty.quals = self.combine(found.ty.quals, quals, pos)?;
        if is_pipe {
            found.ty.ty = self.check.pipe_of(found.ty.ty, pos)?;
        }
        if let Some(access) = access {
            found.ty.ty = self.with_access(found.ty.ty, access, pos)?;
        }
        Ok(found)
    }

    /// The type that the next identifier names. An unknown name that can only be meant as a type
    /// is reported, and taken for `int`.
    fn typedef_name(&mut self) -> Option<Qualified> {
        let token = self.peek();
        match self.check.lookup(token.name) {
            Some(Entity::Typedef(ty)) => Some(ty),
            None if matches!(self.ahead(1).kind, Kind::Identifier | Kind::Star) => {
                let _ = self.check.unknown::<()>(token.name, "is not a type", token.pos);
                Some(Type::INT.into())
            }
            _ => None,
        }
    }

    fn with_access(&self, ty: Type, access: ImageAccess, pos: Pos) -> Result<Type> {
        match ty {
            Type::Image(..)
                if access == ImageAccess::ReadWrite && !self.check.cx.options.has_version_2() =>
            {
                self.check.error(pos, "'read_write' images need -cl-std=CL3.0")
            }
            Type::Image(kind, _) => Ok(Type::Image(kind, access)),
            Type::Pipe(..) if access == ImageAccess::ReadWrite => {
                self.check.error(pos, "a pipe cannot be 'read_write'")
            }
            Type::Pipe(packet, _) => Ok(Type::Pipe(packet, access)),
            _ => self.check.error(pos, "only an image or a pipe can have an access qualifier"),
        }
    }

    fn alignas(&mut self) -> Result<u32> {
        if !self.starts_specifiers(self.peek()) {
            return self.alignment();
        }
        let ty = self.type_name()?;
        Ok(self.check.tree.types.align(ty))
    }

    /// A type name, or the type of an expression that is not evaluated.
    pub(super) fn type_or_expression(&mut self) -> Result<Qualified> {
        if self.starts_specifiers(self.peek()) {
            return self.type_name();
        }
        let mut ty = self.expression().map(|expr| self.check.tree[expr].ty)?;
        ty.quals.space = None;
        Ok(ty)
    }
}
