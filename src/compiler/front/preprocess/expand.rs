//! Macro expansion.
//!
//! An expansion is put back in front of the input, followed by a mark. Until that mark is read the
//! macro is active, and its name is painted wherever it turns up.

use super::Preprocessor;
use super::macros::{Computed, Definition, Macro, Role};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::lexer::Lexer;
use crate::compiler::front::limits::{
    MAX_EXPANDED_TOKENS, MAX_SOURCE_BYTES, MAX_TOKENS_PER_EXPANSION,
};
use crate::compiler::front::literals;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Kind, Token};
use smallvec::SmallVec;

#[derive(Default)]
struct Arguments {
    tokens: Vec<Token>,
    /// Where each argument ends.
    ends: SmallVec<usize, 8>,
}

impl Arguments {
    fn get(&self, index: usize) -> &[Token] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.tokens[start..self.ends[index]]
    }
}

impl Preprocessor<'_, '_> {
    /// The next token, not expanded.
    pub(super) fn next_raw(&mut self) -> Result<Token> {
        self.close_expansions();
        let Some(mut token) = self.pending.pop() else { return self.next_from_file() };
        if token.kind == Kind::Identifier
            && let Definition::Macro(named) = &self.definitions[token.name]
        {
            token.painted |= named.is_active.get();
        }
        Ok(token)
    }

    fn close_expansions(&mut self) {
        while let Some(mark) = self.pending.pop_if(|token| token.kind == Kind::EndOfMacro) {
            if let Definition::Macro(ended) = &self.definitions[mark.name] {
                ended.is_active.set(false);
            }
        }
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        loop {
            let token = self.next_raw()?;
            if token.kind != Kind::Identifier || token.painted {
                return Ok(token);
            }
            let used = match self.definition(token.name) {
                Definition::Macro(used) => used.clone(),
                &Definition::Computed(computed) => return self.compute(computed, token),
                _ => return Ok(token),
            };
            let arguments = match used.params {
                None => Arguments::default(),
                Some(count) if self.next_is_open_paren() => {
                    self.arguments(token, count, used.is_variadic)?
                }
                Some(_) => return Ok(token),
            };
            let mut expansion = self.substitute(&used, &arguments, token.pos)?;
            if let Some(first) = expansion.first_mut() {
                first.spaced = token.spaced;
            }
            used.is_active.set(true);
            self.pending.push(Token { kind: Kind::EndOfMacro, ..token });
            self.pending.extend(expansion.iter().rev());
        }
    }

    /// Expands `tokens` as if nothing followed them.
    pub(super) fn expand_all(&mut self, tokens: &[Token], pos: Pos) -> Result<Vec<Token>> {
        self.pending.push(Token::new(Kind::End, Name::default(), pos));
        self.pending.extend(tokens.iter().rev());
        self.nested(pos, |this| {
            let mut expanded = Vec::with_capacity(tokens.len());
            loop {
                match this.next_expanded()? {
                    Token { kind: Kind::End, .. } => return Ok(expanded),
                    token => expanded.push(token),
                }
            }
        })
    }

    fn spend(&mut self, tokens: usize, pos: Pos) -> Result<()> {
        self.expanded_tokens += tokens;
        if self.expanded_tokens - self.expanded_earlier > MAX_TOKENS_PER_EXPANSION {
            let what = "the number of tokens in this macro expansion";
            return self.cx.log.past_limit(pos, what, MAX_TOKENS_PER_EXPANSION);
        }
        if self.expanded_tokens > MAX_EXPANDED_TOKENS {
            let what = "the number of tokens in macro expansions";
            return self.cx.log.past_limit(pos, what, MAX_EXPANDED_TOKENS);
        }
        Ok(())
    }

    fn compute(&mut self, computed: Computed, token: Token) -> Result<Token> {
        let line = self.cx.sources.line(token.pos);
        let (kind, text) = match computed {
            Computed::File => (Kind::String, literals::quoted(line.path.as_bytes())),
            Computed::Line => (Kind::Number, line.number.to_string().into()),
            Computed::Counter => {
                self.counter += 1;
                (Kind::Number, (self.counter - 1).to_string().into())
            }
        };
        self.spend(text.len(), token.pos)?;
        Ok(Token { kind, name: self.cx.names.intern(&text), ..token })
    }

    fn next_is_open_paren(&mut self) -> bool {
        self.close_expansions();
        let next = match self.pending.last() {
            Some(token) => token.kind,
            None => self.file.lexer.peek_past_lines(&self.file.text.bytes, &mut self.cx.names),
        };
        next == Kind::OpenParen
    }

    fn arguments(&mut self, name: Token, count: usize, is_variadic: bool) -> Result<Arguments> {
        let mut arguments = Arguments { tokens: Vec::with_capacity(16), ends: SmallVec::new() };
        let mut depth = 0usize;
        self.next_raw()?;
        loop {
            let token = self.next_raw()?;
            let takes_the_rest = is_variadic && arguments.ends.len() + 1 == count;
            match token.kind {
                Kind::End => return self.bad_use(name, "is missing its ')'"),
                Kind::CloseParen if depth == 0 => break,
                Kind::Comma if depth == 0 && !takes_the_rest => {
                    arguments.ends.push(arguments.tokens.len());
                    continue;
                }
                Kind::OpenParen => depth += 1,
                Kind::CloseParen => depth -= 1,
                _ => {}
            }
            arguments.tokens.push(token);
        }
        let length = arguments.tokens.len();
        if count > 0 || length > 0 || !arguments.ends.is_empty() {
            arguments.ends.push(length);
        }
        if is_variadic && arguments.ends.len() + 1 == count {
            arguments.ends.push(length);
        }
        let given = arguments.ends.len();
        if given != count {
            return self.bad_use(name, &format!("takes {count} arguments, but is given {given}"));
        }
        self.spend(length + count, name.pos)?;
        Ok(arguments)
    }

    fn bad_use<T>(&self, name: Token, problem: &str) -> Result<T> {
        self.cx
            .log
            .fatal(name.pos, format_args!("macro '{}' {problem}", self.cx.names.text(name.name)))
    }

    /// The body of `used` with its parameters replaced and its `#` and `##` carried out.
    fn substitute(&mut self, used: &Macro, arguments: &Arguments, pos: Pos) -> Result<Vec<Token>> {
        self.spend(used.body.len() + 1, pos)?;
        let mut out: Vec<Token> = Vec::with_capacity(used.body.len() + arguments.tokens.len());
        let mut expanded: SmallVec<Option<Vec<Token>>, 4> =
            SmallVec::from_elem(None, arguments.ends.len());
        let rest = used.is_variadic.then(|| arguments.ends.len() - 1);
        // The piece before ends in `##`, and whether it or those pasted to it gave any token.
        let (mut pasting, mut has_left) = (false, false);
        let mut at = 0;
        while let Some(&piece) = used.body.get(at) {
            at += 1;
            let single;
            let tokens = match piece.role {
                Role::Token => {
                    single = [Token { pos, ..piece.token }];
                    &single[..]
                }
                Role::Stringified(index) => {
                    single = [self.stringify(arguments.get(index.into()), pos)?];
                    &single[..]
                }
                Role::Param(index) => {
                    let (raw, cached) =
                        (arguments.get(index.into()), &mut expanded[usize::from(index)]);
                    let after_comma = out.last().is_some_and(|last| last.kind == Kind::Comma);
                    if pasting && has_left && after_comma && rest == Some(index.into()) {
                        // In `, ## __VA_ARGS__` the comma goes if no argument follows it.
                        out.truncate(out.len() - usize::from(raw.is_empty()));
                        pasting = false;
                    }
                    let tokens = match cached {
                        _ if pasting || piece.pastes || !self.names_a_macro(raw) => raw,
                        Some(tokens) => &tokens[..],
                        None => &cached.insert(self.expand_all(raw, pos)?)[..],
                    };
                    self.spend(tokens.len(), pos)?;
                    tokens
                }
                Role::Optional(length) => {
                    if rest.is_some_and(|rest| arguments.get(rest).is_empty()) {
                        at += length as usize;
                        has_left &= pasting;
                        pasting = used.body[at - 1].pastes;
                    }
                    continue;
                }
            };
            if let Some((&first, others)) = tokens.split_first() {
                let joined = match out.pop_if(|_| pasting && has_left) {
                    Some(left) => self.paste(left, first, pos)?,
                    None => Token { spaced: piece.token.spaced, ..first },
                };
                out.push(joined);
                out.extend_from_slice(others);
            }
            has_left = !tokens.is_empty() || (pasting && has_left);
            pasting = piece.pastes;
        }
        Ok(out)
    }

    fn names_a_macro(&mut self, tokens: &[Token]) -> bool {
        tokens.iter().any(|token| token.kind == Kind::Identifier && self.is_defined(token.name))
    }

    fn paste(&mut self, left: Token, right: Token, pos: Pos) -> Result<Token> {
        let text = [left.spelling(&self.cx.names), right.spelling(&self.cx.names)].concat();
        self.spend(text.len(), pos)?;
        match Lexer::tokens(&text, pos, &mut self.cx.names)[..] {
            [only] if only.kind != Kind::UnclosedComment => {
                Ok(Token { spaced: left.spaced, ..only })
            }
            _ => {
                let text = String::from_utf8_lossy(&text);
                self.cx.log.fatal(pos, format_args!("'##' makes '{text}', which is not one token"))
            }
        }
    }

    fn stringify(&mut self, tokens: &[Token], pos: Pos) -> Result<Token> {
        let text = [b"\"", &self.spell(tokens, true)[..], b"\""].concat();
        self.spend(text.len(), pos)?;
        Ok(Token::new(Kind::String, self.cx.names.intern(&text), pos))
    }

    /// The text of `tokens`, with one space wherever they had any. It is cut short once it is
    /// longer than any source may be.
    pub(super) fn spell(&self, tokens: &[Token], escape_literals: bool) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if text.len() > MAX_SOURCE_BYTES {
                break;
            }
            if token.spaced && !text.is_empty() {
                text.push(b' ');
            }
            let spelling = token.spelling(&self.cx.names);
            if escape_literals && matches!(token.kind, Kind::String | Kind::Character) {
                literals::push_escaped(spelling, &mut text);
            } else {
                text.extend_from_slice(spelling);
            }
        }
        text
    }
}
