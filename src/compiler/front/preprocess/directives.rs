//! Carries out directives, and skips the groups that conditionals leave out.

use super::Preprocessor;
use super::macros::Definition;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_NESTING;
use crate::compiler::front::literals;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Kind, Token};

/// An `#if` whose `#endif` is still to come.
pub struct Group {
    pub pos: Pos,
    /// One of its branches has been read.
    is_taken: bool,
    has_else: bool,
    /// The macro of an `#ifndef` that begins its file.
    guard: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Expression,
    Defined,
    Undefined,
}

#[derive(Clone, Copy)]
enum Conditional {
    If(Test),
    /// `#else` has no test.
    Else(Option<Test>),
    EndIf,
}

impl Conditional {
    fn spelled(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"if" => Self::If(Test::Expression),
            b"ifdef" => Self::If(Test::Defined),
            b"ifndef" => Self::If(Test::Undefined),
            b"elif" => Self::Else(Some(Test::Expression)),
            b"elifdef" => Self::Else(Some(Test::Defined)),
            b"elifndef" => Self::Else(Some(Test::Undefined)),
            b"else" => Self::Else(None),
            b"endif" => Self::EndIf,
            _ => return None,
        })
    }
}

impl Preprocessor<'_, '_> {
    /// Reads the line after a `#`. Gives a pragma that is for the parser.
    pub(super) fn directive(&mut self) -> Result<Option<Token>> {
        let name = self.peek_in_line();
        if matches!(name.kind, Kind::Identifier) {
            self.lex();
        }
        let is_first = std::mem::take(&mut self.file.is_fresh);
        match self.cx.names.bytes(name.name) {
            _ if name.kind == Kind::Newline => {}
            b"define" => self.define()?,
            b"undef" => {
                let line = self.line()?;
                let name = self.macro_name(line[0])?;
                self.definitions[name] = Definition::None;
            }
            b"include" => self.include(name.pos)?,
            b"pragma" => {
                let line = self.line()?;
                return self.pragma(&line[..line.len() - 1], name.pos);
            }
            b"line" => self.renumber()?,
            _ if name.kind == Kind::Number => self.renumber()?,
            kind @ (b"error" | b"warning") => {
                let text = self.file.lexer.rest_of_line(&self.file.text.bytes);
                let message = format!("#{}{}", kind.escape_ascii(), String::from_utf8_lossy(text));
                match kind {
                    b"error" => self.cx.log.report(name.pos, message),
                    _ => self.cx.log.warn(name.pos, message),
                }
            }
            other => match Conditional::spelled(other) {
                Some(conditional) => self.conditional(conditional, name.pos, is_first)?,
                None => {
                    self.line()?;
                    return self.expected("a preprocessing directive", name);
                }
            },
        }
        Ok(None)
    }

    fn peek_in_line(&mut self) -> Token {
        let mut lexer = self.file.lexer;
        lexer.next(&self.file.text.bytes, &mut self.cx.names)
    }

    /// The rest of the directive, ending with a `Kind::End` where the line does. The line end
    /// itself is left unread.
    pub(super) fn line(&mut self) -> Result<Vec<Token>> {
        let mut tokens = Vec::with_capacity(8);
        loop {
            let before = self.file.lexer;
            let token = self.lex();
            match token.kind {
                Kind::UnclosedComment => return self.unclosed_comment(token),
                Kind::Newline | Kind::End => {
                    self.file.lexer = before;
                    tokens.push(Token { kind: Kind::End, ..token });
                    return Ok(tokens);
                }
                _ => tokens.push(token),
            }
        }
    }

    /// Like `line`, with macros expanded.
    pub(super) fn expanded_line(&mut self) -> Result<Vec<Token>> {
        let line = self.line()?;
        let end = line[line.len() - 1];
        let mut tokens = self.expand_all(&line[..line.len() - 1], end.pos)?;
        tokens.push(end);
        Ok(tokens)
    }

    pub(super) fn macro_name(&self, token: Token) -> Result<Name> {
        if token.kind != Kind::Identifier || self.cx.names.bytes(token.name) == b"defined" {
            return self.expected("the name of a macro", token);
        }
        Ok(token.name)
    }

    /// `#line number "file"?`
    fn renumber(&mut self) -> Result<()> {
        let line = self.expanded_line()?;
        let Ok(number) = self.cx.names.text(line[0].name).parse() else {
            return self.expected("a line number", line[0]);
        };
        let path = match line[1].kind {
            Kind::End => None,
            Kind::String => {
                let mut path = Vec::new();
                literals::unescape(self.cx.names.bytes(line[1].name), &mut path)
                    .or_else(|problem| self.cx.log.error(line[1].pos, problem))?;
                Some(String::from_utf8_lossy(&path).into())
            }
            _ => return self.expected("a file name in quotes", line[1]),
        };
        self.cx.sources.renumber(line[line.len() - 1].pos, number, path);
        Ok(())
    }

    /// Carries out one conditional directive, and any that end the text that it leaves out.
    fn conditional(
        &mut self,
        mut directive: Conditional,
        mut pos: Pos,
        is_first: bool,
    ) -> Result<()> {
        loop {
            let test = match directive {
                Conditional::If(test) => {
                    if self.file.groups.len() == MAX_NESTING as usize {
                        return self.cx.log.past_limit(pos, "the depth of #if", MAX_NESTING);
                    }
                    let is_guard = is_first && test == Test::Undefined;
                    let guard = is_guard.then(|| self.peek_in_line().name);
                    self.file.groups.push(Group { pos, is_taken: false, has_else: false, guard });
                    Some(test)
                }
                Conditional::Else(test) => {
                    match self.file.groups.last_mut() {
                        Some(group) if !group.has_else => {
                            (group.has_else, group.guard) = (test.is_none(), None);
                        }
                        _ => return self.cx.log.fatal(pos, "#else or #elif without its own #if"),
                    }
                    test
                }
                Conditional::EndIf => return self.end_group(pos),
            };
            let innermost = self.file.groups.len() - 1;
            if !self.file.groups[innermost].is_taken && self.holds(test) {
                self.file.groups[innermost].is_taken = true;
                return Ok(());
            }
            self.cx.log.may_continue()?;
            let Some(next) = self.skip_branch() else { return Ok(()) };
            (directive, pos) = next;
        }
    }

    fn end_group(&mut self, pos: Pos) -> Result<()> {
        self.file.lexer.rest_of_line(&self.file.text.bytes);
        let Some(group) = self.file.groups.pop() else {
            return self.cx.log.error(pos, "#endif without #if");
        };
        if let Some(guard) = group.guard
            && self.file.lexer.peek_past_lines(&self.file.text.bytes, &mut self.cx.names)
                == Kind::End
        {
            self.includes.guards.insert(self.file.path.clone(), guard);
        }
        Ok(())
    }

    /// Reads the rest of the line. A test with an error in it fails.
    fn holds(&mut self, test: Option<Test>) -> bool {
        let result = self.line().and_then(|line| match test {
            None => Ok(true),
            Some(Test::Expression) => self.evaluate(&line),
            Some(test) => {
                let name = self.macro_name(line[0])?;
                Ok(self.is_defined(name) == (test == Test::Defined))
            }
        });
        result.unwrap_or(false)
    }

    /// Skips to the directive that ends this branch, and gives it.
    fn skip_branch(&mut self) -> Option<(Conditional, Pos)> {
        let mut depth = 0usize;
        while self.file.lexer.skip_to_directive(&self.file.text.bytes) {
            let name = self.peek_in_line();
            match Conditional::spelled(self.cx.names.bytes(name.name)) {
                Some(Conditional::If(_)) => depth += 1,
                Some(directive) if depth == 0 => return Some((directive, self.lex().pos)),
                Some(Conditional::EndIf) => depth -= 1,
                _ => {}
            }
        }
        None
    }
}
