//! A recursive-descent parser. It hands each construct to the checker as it reads it, and after an
//! error goes on with the next statement or declaration.

mod attributes;
mod declarations;
mod declarators;
mod expressions;
mod initializers;
mod intrinsics;
mod specifiers;
mod statements;
mod tagged;

pub use attributes::is_attribute;
pub use intrinsics::is_intrinsic;

use super::Context;
use super::check::Checker;
use super::diagnostics::Result;
use super::limits::{MAX_NESTING, with_stack};
use super::names::Name;
use super::preprocess::{Pragma, Preprocessed};
use super::source::Pos;
use super::token::{Keyword, Kind, Token};
use super::tree::Tree;
use crate::compiler::ir::Unroll;
use statements::Flow;

struct Parser<'a, 'o> {
    check: Checker<'a, 'o>,
    tokens: Vec<Token>,
    at: usize,
    depth: u32,
    /// Those not yet acted on, last first.
    pragmas: Vec<(usize, Token)>,
    /// What a pragma or attribute asks for the next statement, if that is a loop.
    unroll: Unroll,
    /// The greatest alignment of members, or 0, and the values saved before it.
    pack: u32,
    saved_packs: Vec<u32>,
    flow: Flow,
}

/// The tree is complete only if the log has no errors.
pub fn parse(cx: &mut Context, unit: Preprocessed, tag: u64) -> Result<Tree> {
    let Preprocessed { tokens, mut pragmas } = unit;
    pragmas.reverse();
    let mut check = Checker::new(cx, tag);
    check.tree.exprs.reserve(tokens.len());
    let mut parser = Parser {
        check,
        tokens,
        at: 0,
        depth: 0,
        pragmas,
        unroll: Unroll::Unstated,
        pack: 0,
        saved_packs: Vec::new(),
        flow: Flow::default(),
    };
    while parser.kind() != Kind::End {
        parser.recovering(Parser::external_declaration)?;
    }
    Ok(parser.check.tree)
}

impl Parser<'_, '_> {
    fn peek(&self) -> Token {
        self.tokens[self.at]
    }

    fn kind(&self) -> Kind {
        self.peek().kind
    }

    fn pos(&self) -> Pos {
        self.peek().pos
    }

    fn ahead(&self, distance: usize) -> Token {
        self.tokens[(self.at + distance).min(self.tokens.len() - 1)]
    }

    /// Never moves past the end.
    fn advance(&mut self) -> Token {
        let token = self.peek();
        self.at += usize::from(token.kind != Kind::End);
        token
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.kind() == kind;
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        self.eat(Kind::Keyword(keyword))
    }

    fn expect(&mut self, punctuator: Kind) -> Result<()> {
        if self.eat(punctuator) {
            return Ok(());
        }
        // What is missing from the end of a line belongs there, not to the line after.
        let line = self.check.cx.sources.line(self.pos());
        let before = self.tokens[self.at.saturating_sub(1)].pos;
        let pos = if line.span.contains(&before) { self.pos() } else { before };
        self.check.cx.expected(&format!("'{}'", punctuator.text()), Token { pos, ..self.peek() })
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        self.check.cx.expected(what, self.peek())
    }

    fn identifier(&mut self) -> Result<Name> {
        if self.kind() != Kind::Identifier {
            return self.expected("a name");
        }
        Ok(self.advance().name)
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.check.cx.log.past_limit(self.pos(), "the depth of nesting", MAX_NESTING);
        }
        self.depth += 1;
        let result = with_stack(|| work(self));
        self.depth -= 1;
        result
    }

    /// `'(' inside ')'`
    fn bracketed<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Kind::OpenParen)?;
        let result = self.nested(inside)?;
        self.expect(Kind::CloseParen)?;
        Ok(result)
    }

    /// Runs `work` in a new scope, which `FP_CONTRACT` does not outlive.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let contracts = self.check.contracts;
        self.check.open_scope();
        let result = work(self);
        self.check.close_scope();
        self.check.contracts = contracts;
        result
    }

    /// Reads one statement, declaration or member, and skips the rest of it if it has an error.
    /// Fails only if the build must end.
    fn recovering(&mut self, item: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.apply_pragmas();
        let start = self.at;
        if item(self).is_err() {
            self.check.cx.log.may_continue()?;
            self.skip_item(start);
        }
        self.check.cx.log.may_continue()
    }

    /// Moves to the first `;` or closing brace of the item at `start` that is not yet read.
    fn skip_item(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let mut braces = 0usize;
        while self.kind() != Kind::End
            && (braces > 0 || self.kind() != Kind::CloseBrace || self.at == start)
        {
            let kind = self.advance().kind;
            match kind {
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace => braces = braces.saturating_sub(1),
                _ => {}
            }
            let goes_on = matches!(
                self.kind(),
                Kind::Keyword(Keyword::Else) | Kind::CloseParen | Kind::Comma
            );
            if braces == 0
                && self.at >= failed_at
                && matches!(kind, Kind::Semicolon | Kind::CloseBrace)
                && !goes_on
            {
                break;
            }
        }
    }

    /// The index of the bracket that closes the `(` at `open`, unless a brace comes first.
    fn closing_bracket(&self, open: usize) -> Option<usize> {
        let mut depth = 0;
        for (at, token) in self.tokens.iter().enumerate().skip(open) {
            match token.kind {
                Kind::OpenParen => depth += 1,
                Kind::OpenBrace | Kind::CloseBrace => break,
                _ if depth == 0 => break,
                Kind::CloseParen if depth == 1 => return Some(at),
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
        }
        None
    }

    fn apply_pragmas(&mut self) {
        while let Some((_, token)) = self.pragmas.pop_if(|(before, _)| *before <= self.at) {
            match Pragma::parse(&self.check.cx.names.text(token.name)) {
                Some(Pragma::Unroll(unroll)) => self.unroll = unroll,
                Some(Pragma::Contract(state)) => {
                    self.check.contracts =
                        state.unwrap_or(self.check.cx.options.contracts_by_default());
                }
                Some(Pragma::Pack { push, pop, align }) => {
                    if push {
                        self.saved_packs.push(self.pack);
                    }
                    let restored = if pop { self.saved_packs.pop() } else { None };
                    self.pack = align.or(restored).unwrap_or(self.pack);
                }
                None => {}
            }
        }
    }
}
