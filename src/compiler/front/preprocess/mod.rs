//! The preprocessor: takes a source and its includes, and gives the tokens that the parser reads.
//!
//! Time and memory are linear in the input and the expanded output, and both have limits.

mod condition;
mod directives;
mod expand;
mod include;
mod macros;
mod pragma;
mod predefined;
mod print;

pub use pragma::Pragma;
pub use print::print;

use super::diagnostics::Result;
use super::lexer::Lexer;
use super::limits::{MAX_NESTING, MAX_TOKENS, with_stack};
use super::names::Name;
use super::source::{Pos, Text};
use super::token::{Kind, Token};
use super::{Context, Input};
use cranelift_entity::SecondaryMap;
use directives::Group;
use include::Includes;
use macros::Definition;
use std::path::PathBuf;
use std::rc::Rc;

pub struct Preprocessed {
    /// The last one is `Kind::End`.
    pub tokens: Vec<Token>,
    /// Each with the index of the token that it comes before.
    pub pragmas: Vec<(usize, Token)>,
}

/// A file that is being read.
struct OpenFile {
    text: Rc<Text>,
    path: PathBuf,
    lexer: Lexer,
    at_line_start: bool,
    /// No token or directive has been read from it.
    is_fresh: bool,
    groups: Vec<Group>,
}

struct Preprocessor<'a, 'o> {
    cx: &'a mut Context<'o>,
    input: &'a Input<'a>,
    file: OpenFile,
    /// The files to return to.
    outer_files: Vec<OpenFile>,
    includes: Includes,
    definitions: SecondaryMap<Name, Definition>,
    /// What `#pragma push_macro` saved.
    saved_macros: rustc_hash::FxHashMap<Name, Vec<Definition>>,
    /// Tokens to read before any more of the file, last first.
    pending: Vec<Token>,
    expanded_tokens: usize,
    /// What that count was when a token was last read from a file.
    expanded_earlier: usize,
    depth: u32,
    /// The next value of `__COUNTER__`.
    counter: u32,
}

pub fn preprocess(cx: &mut Context, input: &Input) -> Result<Preprocessed> {
    let file = OpenFile::new(cx, "<source>".into(), Rc::new(Text::new(input.source)));
    let mut preprocessor = Preprocessor {
        cx,
        input,
        file,
        outer_files: Vec::new(),
        includes: Includes::default(),
        definitions: SecondaryMap::new(),
        saved_macros: Default::default(),
        pending: Vec::new(),
        expanded_tokens: 0,
        expanded_earlier: 0,
        depth: 0,
        counter: 0,
    };
    let directives = &preprocessor.cx.options.directives;
    if !directives.is_empty() {
        preprocessor.enter("<options>".into(), Rc::new(Text::new(directives)));
    }
    preprocessor.run()
}

impl OpenFile {
    fn new(cx: &mut Context, path: PathBuf, text: Rc<Text>) -> Self {
        let lexer = Lexer::new(cx.sources.add(path.to_string_lossy().into(), text.clone()));
        Self { text, path, lexer, at_line_start: true, is_fresh: true, groups: Vec::new() }
    }
}

impl Preprocessor<'_, '_> {
    fn run(&mut self) -> Result<Preprocessed> {
        let mut tokens = Vec::with_capacity(self.input.source.len() / 3);
        let mut pragmas = Vec::new();
        let pragma_operator = self.cx.names.intern(b"_Pragma");
        loop {
            let mut token = self.next_expanded()?;
            if token.name == pragma_operator {
                let Some(pragma) = self.pragma_operator(token)? else { continue };
                token = pragma;
            }
            if tokens.len() + pragmas.len() == MAX_TOKENS {
                return self.cx.log.past_limit(token.pos, "the number of tokens", MAX_TOKENS);
            }
            match token.kind {
                Kind::Pragma => pragmas.push((tokens.len(), token)),
                Kind::End => {
                    let pos = tokens.last().map_or(token.pos, |last: &Token| last.pos);
                    tokens.push(Token { pos, ..token });
                    return Ok(Preprocessed { tokens, pragmas });
                }
                Kind::Identifier if let Some(keyword) = self.cx.names.keyword(token.name) => {
                    tokens.push(Token { kind: Kind::Keyword(keyword), ..token });
                }
                _ => tokens.push(token),
            }
        }
    }

    fn enter(&mut self, path: PathBuf, text: Rc<Text>) {
        let inner = OpenFile::new(self.cx, path, text);
        self.outer_files.push(std::mem::replace(&mut self.file, inner));
    }

    fn lex(&mut self) -> Token {
        self.file.lexer.next(&self.file.text.bytes, &mut self.cx.names)
    }

    /// The next token of the files, with directives carried out.
    fn next_from_file(&mut self) -> Result<Token> {
        loop {
            self.expanded_earlier = self.expanded_tokens;
            let mut token = self.lex();
            match token.kind {
                Kind::Newline => self.file.at_line_start = true,
                Kind::Hash if self.file.at_line_start => match self.directive() {
                    Ok(Some(pragma)) => return Ok(pragma),
                    _ => self.cx.log.may_continue()?,
                },
                Kind::UnclosedComment => return self.unclosed_comment(token),
                Kind::End => {
                    if let Some(group) = self.file.groups.last() {
                        return self.cx.log.fatal(group.pos, "this conditional has no #endif");
                    }
                    match self.outer_files.pop() {
                        Some(outer) => self.file = outer,
                        None => return Ok(token),
                    }
                }
                _ => {
                    token.spaced |= std::mem::take(&mut self.file.at_line_start);
                    self.file.is_fresh = false;
                    return Ok(token);
                }
            }
        }
    }

    fn unclosed_comment<T>(&self, token: Token) -> Result<T> {
        self.cx.log.fatal(token.pos, "this comment is never closed")
    }

    fn nested<T>(&mut self, pos: Pos, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return self.cx.log.past_limit(pos, "the depth of nesting", MAX_NESTING);
        }
        self.depth += 1;
        let result = with_stack(|| work(self));
        self.depth -= 1;
        result
    }

    fn expected<T>(&self, what: &str, found: Token) -> Result<T> {
        self.cx.expected(what, found)
    }
}
