//! `#pragma` and `_Pragma`. Those that concern the parser go on to it as text; unknown ones are
//! ignored.

use super::Preprocessor;
use crate::compiler::extensions;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::lexer::Lexer;
use crate::compiler::front::literals;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Kind, Token};
use crate::compiler::ir::Unroll;

/// A pragma that the parser acts on.
#[derive(Clone, Copy)]
pub enum Pragma {
    Unroll(Unroll),
    /// `FP_CONTRACT`; nothing stands for `DEFAULT`.
    Contract(Option<bool>),
    /// Changes the greatest alignment of members, after saving or restoring it. Zero lifts it.
    Pack {
        push: bool,
        pop: bool,
        align: Option<u32>,
    },
}

impl Pragma {
    pub fn parse(text: &str) -> Option<Self> {
        let words = text.split([' ', '(', ')', ',']).filter(|word| !word.is_empty());
        Some(match words.collect::<Vec<_>>()[..] {
            ["nounroll"] | ["unroll", "1"] | ["clang", "loop", "unroll", "disable"] => {
                Self::Unroll(Unroll::Never)
            }
            ["unroll", ..] | ["clang", "loop", "unroll" | "unroll_count", ..] => {
                Self::Unroll(Unroll::Wanted)
            }
            ["OPENCL" | "STDC", "FP_CONTRACT", state] => Self::Contract(match state {
                "ON" | "on" => Some(true),
                "OFF" | "off" => Some(false),
                "DEFAULT" => None,
                _ => return None,
            }),
            ["pack", ref operands @ ..] => {
                let (push, pop) = (operands.contains(&"push"), operands.contains(&"pop"));
                let align = match operands.last().map(|last| last.parse()) {
                    None => Some(0),
                    Some(Ok(align @ (0 | 1 | 2 | 4 | 8 | 16))) => Some(align),
                    Some(Err(_)) if push || pop => None,
                    Some(_) => return None,
                };
                Self::Pack { push, pop, align }
            }
            _ => return None,
        })
    }
}

impl Preprocessor<'_, '_> {
    /// Reads `("text")` after `_Pragma`.
    pub(super) fn pragma_operator(&mut self, operator: Token) -> Result<Option<Token>> {
        let operand = [self.next_expanded()?, self.next_expanded()?, self.next_expanded()?];
        let mut text = Vec::new();
        if operand.map(|token| token.kind) != [Kind::OpenParen, Kind::String, Kind::CloseParen]
            || literals::unescape(self.cx.names.bytes(operand[1].name), &mut text).is_err()
        {
            return self.cx.log.fatal(operator.pos, "_Pragma takes one string in brackets");
        }
        let tokens = Lexer::tokens(&text, operator.pos, &mut self.cx.names);
        self.pragma(&tokens, operator.pos)
    }

    pub(super) fn pragma(&mut self, tokens: &[Token], pos: Pos) -> Result<Option<Token>> {
        let word =
            |index: usize| tokens.get(index).map_or(&[][..], |it| it.spelling(&self.cx.names));
        let tokens = match [word(0), word(1)] {
            [b"once", _] => {
                if !self.includes.read_once.contains(&self.file.text) {
                    self.includes.read_once.push(self.file.text.clone());
                }
                return Ok(None);
            }
            [b"OPENCL", b"EXTENSION"] => {
                self.check_extension(&String::from_utf8_lossy(word(2)), [word(3), word(4)], pos);
                return Ok(None);
            }
            [action @ (b"push_macro" | b"pop_macro"), b"("]
                if let [b'"', name @ .., b'"'] = word(2) =>
            {
                let (is_push, name) = (action == b"push_macro", name.to_vec());
                let name = self.cx.names.intern(&name);
                let saved = self.saved_macros.entry(name).or_default();
                if is_push {
                    saved.push(self.definitions[name].clone());
                } else if let Some(definition) = saved.pop() {
                    self.definitions[name] = definition;
                }
                return Ok(None);
            }
            [b"unroll" | b"pack", _] => {
                [&tokens[..1], &self.expand_all(&tokens[1..], pos)?].concat()
            }
            _ => tokens.to_vec(),
        };
        let text = self.spell(&tokens, false);
        let is_known =
            tokens.iter().all(|token| !matches!(token.kind, Kind::Stray | Kind::Newline))
                && Pragma::parse(&String::from_utf8_lossy(&text)).is_some();
        Ok(is_known.then(|| Token::new(Kind::Pragma, self.cx.names.intern(&text), pos)))
    }

    /// Every supported extension is always on, so the pragma can only be mistaken.
    fn check_extension(&self, name: &str, behaviour: [&[u8]; 2], pos: Pos) {
        match behaviour {
            [b":", b"disable"] if name == "all" => {}
            [b":", b"enable" | b"disable"] if extensions::has_extension(name) => {}
            [b":", b"enable" | b"disable"] => {
                self.cx.log.warn(pos, format_args!("extension '{name}' is not supported"));
            }
            _ => self.cx.log.warn(pos, "expected 'name : enable' or 'name : disable'"),
        }
    }
}
