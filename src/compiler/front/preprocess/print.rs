//! Writes preprocessed tokens as text, with pragmas and line data. Read again with no macros, the
//! text gives the same tokens on the same lines.

use super::Preprocessed;
use crate::compiler::front::Context;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::MAX_SOURCE_BYTES;
use crate::compiler::front::literals;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::Token;
use std::ops::Range;

/// A gap of more lines than this is written as `#line`.
const MOST_BLANK_LINES: u32 = 8;

struct Printer<'a> {
    cx: &'a Context<'a>,
    text: Vec<u8>,
    path: &'a str,
    number: u32,
    /// Tokens from here stay on the current line: it reaches back, as macro arguments may.
    stays: Range<Pos>,
}

pub fn print(cx: &Context, unit: &Preprocessed) -> Result<Vec<u8>> {
    let text = Vec::with_capacity(unit.tokens.len() * 4);
    let mut printer = Printer { cx, text, path: "", number: 0, stays: 0..0 };
    let mut pragmas = unit.pragmas.iter().peekable();
    for (index, token) in unit.tokens.iter().enumerate() {
        while let Some((_, pragma)) = pragmas.next_if(|(before, _)| *before == index) {
            printer.text.extend_from_slice(b"\n#pragma ");
            printer.write(pragma)?;
            (printer.path, printer.stays) = ("", 0..0);
        }
        if !printer.stays.contains(&token.pos) {
            printer.move_to(token.pos);
        }
        printer.write(token)?;
    }
    Ok(printer.text)
}

impl Printer<'_> {
    fn write(&mut self, token: &Token) -> Result<()> {
        self.text.extend_from_slice(token.spelling(&self.cx.names));
        self.text.push(b' ');
        if self.text.len() >= MAX_SOURCE_BYTES {
            let what = "the preprocessed source's size in bytes";
            return self.cx.log.past_limit(token.pos, what, MAX_SOURCE_BYTES);
        }
        Ok(())
    }

    fn move_to(&mut self, pos: Pos) {
        let line = self.cx.sources.line(pos);
        match line.number.checked_sub(self.number) {
            Some(gap @ ..=MOST_BLANK_LINES)
                if !self.path.is_empty() && self.path == &**line.path =>
            {
                self.text.extend((0..gap).map(|_| b'\n'));
            }
            _ => {
                self.text.extend(format!("\n#line {} ", line.number).bytes());
                self.text.extend(literals::quoted(line.path.as_bytes()));
                self.text.push(b'\n');
            }
        }
        (self.path, self.number, self.stays) =
            (line.path, line.number, line.file_start..line.span.end);
    }
}
