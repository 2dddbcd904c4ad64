//! Macro definitions. A predefined macro is made when its name is first met.

use super::{Preprocessor, predefined};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::lexer::Lexer;
use crate::compiler::front::limits::MAX_MACRO_PARAMETERS;
use crate::compiler::front::names::Name;
use crate::compiler::front::token::{Kind, Token};
use std::cell::Cell;
use std::rc::Rc;

#[derive(Clone, Default)]
pub enum Definition {
    /// Not yet looked for among the predefined macros.
    #[default]
    Unknown,
    None,
    Macro(Rc<Macro>),
    Computed(Computed),
    /// Counts as defined, but is left for `#if` or the parser to read.
    Reserved,
}

/// A macro whose value depends on where it is used.
#[derive(Clone, Copy)]
pub enum Computed {
    File,
    Line,
    Counter,
}

pub struct Macro {
    /// How many a function-like macro has, `...` counting as one.
    pub params: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Piece>,
    /// Its expansion is being read.
    pub is_active: Cell<bool>,
    is_predefined: bool,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub role: Role,
    pub token: Token,
    /// `##` joins it to the next piece.
    pub pastes: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Token,
    Param(u16),
    Stringified(u16),
    /// `__VA_OPT__`, which covers this many of the pieces after it.
    Optional(u32),
}

impl Macro {
    fn is_same_as(&self, other: &Self) -> bool {
        let essence = |piece: &Piece| {
            let name = (piece.role == Role::Token).then_some(piece.token.name);
            (piece.role, piece.pastes, piece.token.kind, name)
        };
        (self.params, self.is_variadic) == (other.params, other.is_variadic)
            && self.body.iter().map(essence).eq(other.body.iter().map(essence))
    }
}

impl Preprocessor<'_, '_> {
    #[inline]
    pub(super) fn definition(&mut self, name: Name) -> &Definition {
        if matches!(self.definitions[name], Definition::Unknown) {
            self.definitions[name] = self.predefine(name);
        }
        &self.definitions[name]
    }

    pub(super) fn is_defined(&mut self, name: Name) -> bool {
        !matches!(self.definition(name), Definition::None)
    }

    fn predefine(&mut self, name: Name) -> Definition {
        if self.input.is_preprocessed {
            return Definition::None;
        }
        let spelling = str::from_utf8(self.cx.names.bytes(name)).unwrap_or_default();
        let Some(text) = predefined::text(spelling, self.cx.options) else {
            return predefined::special(spelling);
        };
        let mut line = Lexer::tokens(text.as_bytes(), 0, &mut self.cx.names);
        line.push(Token::new(Kind::End, Name::default(), 0));
        let parsed = self.parse_macro(&line).expect("predefined macros are well formed");
        Definition::Macro(Rc::new(Macro { is_predefined: true, ..parsed }))
    }

    pub(super) fn define(&mut self) -> Result<()> {
        let line = self.line()?;
        let name = self.macro_name(line[0])?;
        let new = self.parse_macro(&line[1..])?;
        if let Definition::Macro(old) = &self.definitions[name]
            && !old.is_predefined
            && !old.is_same_as(&new)
        {
            let name = self.cx.names.text(name);
            self.cx.log.warn(line[0].pos, format_args!("macro '{name}' is redefined"));
        }
        self.definitions[name] = Definition::Macro(Rc::new(new));
        Ok(())
    }

    /// Reads what follows the name in a definition.
    fn parse_macro(&mut self, mut line: &[Token]) -> Result<Macro> {
        let is_function = line[0].kind == Kind::OpenParen && !line[0].spaced;
        let (params, is_variadic) =
            if is_function { self.parse_params(&mut line)? } else { (Vec::new(), false) };
        let body = self.parse_body(line, is_function.then_some(&params), is_variadic)?;
        let params = is_function.then_some(params.len());
        Ok(Macro { params, is_variadic, body, is_active: Cell::new(false), is_predefined: false })
    }

    /// Reads `(names)`, and tells whether the last takes any number of arguments.
    fn parse_params(&mut self, line: &mut &[Token]) -> Result<(Vec<Name>, bool)> {
        let mut params = Vec::new();
        let mut is_variadic = false;
        let mut at = 1;
        while line[at].kind != Kind::CloseParen {
            if !params.is_empty() {
                if is_variadic || line[at].kind != Kind::Comma {
                    return self.expected("')'", line[at]);
                }
                at += 1;
            }
            let token = line[at];
            match token.kind {
                Kind::Ellipsis => params.push(self.cx.names.intern(b"__VA_ARGS__")),
                Kind::Identifier if !params.contains(&token.name) => {
                    params.push(token.name);
                    at += 1;
                }
                _ => return self.expected("a new parameter name", token),
            }
            if params.len() > MAX_MACRO_PARAMETERS {
                let what = "the number of macro parameters";
                return self.cx.log.past_limit(token.pos, what, MAX_MACRO_PARAMETERS);
            }
            is_variadic = line[at].kind == Kind::Ellipsis;
            at += usize::from(is_variadic);
        }
        *line = &line[at + 1..];
        Ok((params, is_variadic))
    }

    fn parse_body(
        &self,
        line: &[Token],
        params: Option<&[Name]>,
        is_variadic: bool,
    ) -> Result<Vec<Piece>> {
        let param = |token: &Token| Some(params?.iter().position(|&it| it == token.name)? as u16);
        let mut body: Vec<Piece> = Vec::with_capacity(line.len() - 1);
        // An open `__VA_OPT__`: its piece, and the depth of brackets inside it.
        let mut optional: Option<(usize, usize)> = None;
        let mut at = 0;
        while line[at].kind != Kind::End {
            let (token, next) = (line[at], line[at + 1]);
            at += 1;
            let role = match (token.kind, &mut optional) {
                (Kind::HashHash, _) => {
                    match body.last_mut() {
                        Some(last) if next.kind != Kind::End => last.pastes = true,
                        _ => return self.cx.log.error(token.pos, "'##' needs two operands"),
                    }
                    continue;
                }
                (Kind::Hash, _) if params.is_some() => match param(&next) {
                    Some(index) => {
                        at += 1;
                        Role::Stringified(index)
                    }
                    None => return self.expected("a macro parameter after '#'", next),
                },
                (Kind::Identifier, None)
                    if is_variadic
                        && next.kind == Kind::OpenParen
                        && self.cx.names.bytes(token.name) == b"__VA_OPT__" =>
                {
                    optional = Some((body.len(), 0));
                    at += 1;
                    Role::Optional(0)
                }
                (Kind::Identifier, _) => param(&token).map_or(Role::Token, Role::Param),
                (Kind::CloseParen, &mut Some((start, 0))) => {
                    body[start].role = Role::Optional((body.len() - start - 1) as u32);
                    if let [opening, first, ..] = &mut body[start..] {
                        first.token.spaced = opening.token.spaced;
                    }
                    optional = None;
                    continue;
                }
                (Kind::OpenParen | Kind::CloseParen, Some((_, depth))) => {
                    *depth = if token.kind == Kind::OpenParen { *depth + 1 } else { *depth - 1 };
                    Role::Token
                }
                _ => Role::Token,
            };
            body.push(Piece { role, token, pastes: false });
        }
        match optional {
            Some(_) => self.expected("')' to close __VA_OPT__", line[at]),
            None => Ok(body),
        }
    }
}
