//! Declarators: the pointers, arrays and parameter lists around a name.

use super::Parser;
use super::specifiers::Specifiers;
use crate::compiler::front::check::{Attributes, Parameter, StorageClass};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Keyword, Kind};
use crate::compiler::front::types::{Qualified, Qualifiers, Type};
use smallvec::SmallVec;

pub struct Declared {
    pub name: Option<Name>,
    pub pos: Pos,
    /// For a function, its result.
    pub ty: Qualified,
    pub params: Option<Params>,
    /// Its own and those of the specifiers.
    pub attributes: Attributes,
    /// How many pointers the declarator adds.
    pointers: usize,
}

#[derive(Default)]
pub struct Params {
    pub list: Vec<Parameter>,

    pub is_variadic: bool,
}

enum Derivation {
    Pointer(Qualifiers),
    /// The qualifiers are for the pointer that a parameter becomes.
    Array(Option<u64>, Qualifiers),
    Function(Params),
}

/// From the name outward.
type Derivations = SmallVec<Derivation, 2>;

impl Parser<'_, '_> {
    /// Reads a declarator, with or without a name.
    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        is_parameter: bool,
    ) -> Result<Declared> {
        let mut declared = Declared {
            name: None,
            pos: self.pos(),
            ty: specifiers.ty,
            params: None,
            attributes: specifiers.attributes,
            pointers: 0,
        };
        let mut derivations = Derivations::new();
        self.derivations(&mut declared, &mut derivations)?;
        let Declared { pos, mut ty, .. } = declared;
        if let (Some(lanes), Some(element)) = (declared.attributes.vector_lanes, ty.ty.element()) {
            ty.ty = Type::vector(element, lanes);
        }
        let mut decayed = Qualifiers::default();
        for derivation in derivations.into_iter().rev() {
            declared.pointers += usize::from(matches!(derivation, Derivation::Pointer(_)));
            match derivation {
                _ if declared.params.is_some() => return self.no_function_pointers(pos),
                Derivation::Pointer(quals) => {
                    ty = Qualified { ty: self.check.declared_pointer(ty, pos)?, quals, align: 0 }
                }
                Derivation::Array(length, quals) => {
                    (ty.ty, decayed) = (self.check.array_of(ty.ty, length, pos)?, quals)
                }
                Derivation::Function(params) => declared.params = Some(params),
            }
        }
        if is_parameter && let Some(array) = self.check.tree.types.array(ty.ty) {
            let pointer =
                self.check.declared_pointer(Qualified { ty: array.element, ..ty }, pos)?;
            ty = Qualified { ty: pointer, quals: decayed, align: 0 };
            declared.pointers += 1;
        }
        Ok(Declared { ty, ..declared })
    }

    /// A declarator that may not declare a function.
    pub(super) fn object_declarator(&mut self, specifiers: &Specifiers) -> Result<Declared> {
        self.declarator(specifiers, false).and_then(|declared| self.as_object(specifiers, declared))
    }

    fn as_object(&self, specifiers: &Specifiers, declared: Declared) -> Result<Declared> {
        if specifiers.storage != StorageClass::Unstated {
            return self.check.error(declared.pos, "a storage class is not allowed here");
        }
        match declared.params {
            Some(_) => self.no_function_pointers(declared.pos),
            None => Ok(declared),
        }
    }

    pub(super) fn no_function_pointers<T>(&self, pos: Pos) -> Result<T> {
        self.check.error(pos, "OpenCL C has no function types or pointers to functions")
    }

    pub(super) fn no_blocks<T>(&self) -> Result<T> {
        self.check
            .error(self.pos(), "blocks are part of device-side enqueue, which is not supported")
    }

    pub(super) fn required_name(&self, declared: &Declared) -> Result<Name> {
        declared.name.map_or_else(|| self.expected("a name"), Ok)
    }

    /// `specifiers abstract-declarator`
    pub(super) fn type_name(&mut self) -> Result<Qualified> {
        let specifiers = self.specifiers()?;
        match self.object_declarator(&specifiers)? {
            Declared { name: Some(_), pos, .. } => {
                self.check.error(pos, "a type name declares no name")
            }
            declared => Ok(declared.ty),
        }
    }

    /// `('*' qualifiers)* (name | '(' declarator ')')? ('[' size? ']' | '(' parameters ')')*`
    fn derivations(&mut self, declared: &mut Declared, found: &mut Derivations) -> Result<()> {
        let mut pointers = SmallVec::<Qualifiers, 2>::new();
        self.attributes(&mut declared.attributes)?;
        while self.eat(Kind::Star) {
            pointers.push(self.qualifiers(&mut declared.attributes)?);
        }
        match self.kind() {
            Kind::Identifier => {
                (declared.pos, declared.name) = (self.pos(), Some(self.advance().name))
            }
            Kind::Caret => return self.no_blocks(),
            Kind::OpenParen
                if self.ahead(1).kind != Kind::CloseParen
                    && !self.starts_specifiers(self.ahead(1)) =>
            {
                self.bracketed(|this| this.derivations(declared, found))?;
            }
            _ => {}
        }
        loop {
            found.push(match self.kind() {
                Kind::OpenBracket => self.nested(Self::array_size)?,
                Kind::OpenParen => {
                    Derivation::Function(self.bracketed(|this| this.scoped(Self::parameters))?)
                }
                _ => break,
            });
        }
        found.extend(pointers.into_iter().rev().map(Derivation::Pointer));
        self.attributes(&mut declared.attributes)
    }

    fn qualifiers(&mut self, attributes: &mut Attributes) -> Result<Qualifiers> {
        let mut quals = Qualifiers::default();
        loop {
            self.attributes(attributes)?;
            if !self.qualifier(&mut quals)? {
                return Ok(quals);
            }
        }
    }

    fn array_size(&mut self) -> Result<Derivation> {
        self.expect(Kind::OpenBracket)?;
        self.eat_keyword(Keyword::Static);
        let quals = self.qualifiers(&mut Attributes::default())?;
        self.eat_keyword(Keyword::Static);
        let pos = self.pos();
        let length = match self.kind() {
            Kind::CloseBracket => None,
            _ => match u64::try_from(self.integer_constant("an array's size")?) {
                Ok(length) => Some(length),
                Err(_) => return self.check.error(pos, "an array's size cannot be negative"),
            },
        };
        self.expect(Kind::CloseBracket)?;
        Ok(Derivation::Array(length, quals))
    }

    fn parameters(&mut self) -> Result<Params> {
        let mut params = Params::default();
        while self.kind() != Kind::CloseParen || !params.list.is_empty() {
            if self.eat(Kind::Ellipsis) {
                params.is_variadic = true;
                break;
            }
            let specifiers = self.specifiers()?;
            let declared = self.declarator(&specifiers, true)?;
            let Declared { name, pos, ty, pointers, .. } = self.as_object(&specifiers, declared)?;
            if ty.ty == Type::Void && name.is_none() && params.list.is_empty() {
                break;
            }
            let param = Parameter { name, pos, ty, spelling: specifiers.spelling, pointers };
            let _ = self.check.check_parameter(&param);
            params.list.push(param);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(params)
    }
}
