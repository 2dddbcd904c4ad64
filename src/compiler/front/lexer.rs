//! Splits text into preprocessing tokens. Never fails: what is no token comes out as a stray byte.

use super::names::{Name, Names};
use super::source::Pos;
use super::token::{Kind, Token};

/// A place in some text, which the caller passes to each method.
#[derive(Clone, Copy)]
pub struct Lexer {
    /// The position of the text's first byte.
    base: Pos,
    at: usize,
}

impl Lexer {
    pub fn new(base: Pos) -> Self {
        Self { base, at: 0 }
    }

    /// The tokens of one line of made-up text, all placed at `pos`.
    pub fn tokens(text: &[u8], pos: Pos, names: &mut Names) -> Vec<Token> {
        let mut lexer = Self::new(0);
        std::iter::repeat_with(|| Token { pos, ..lexer.next(text, names) })
            .take_while(|token| token.kind != Kind::End)
            .collect()
    }

    pub fn next(&mut self, text: &[u8], names: &mut Names) -> Token {
        let before = self.at;
        self.skip_blanks(text);
        let start = self.at;
        let rest = &text[start..];
        let (kind, length) = match rest {
            [] => return Token::new(Kind::End, Name::default(), self.last_pos()),
            [b'\n', ..] => (Kind::Newline, 1),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(rest)),
            [b'L', b'\'', ..] if let Some(length) = quoted_length(&rest[1..]) => {
                (Kind::Character, length + 1)
            }
            [first, ..] if is_word_byte(*first) => (Kind::Identifier, word_length(rest)),
            [b'"', ..] if let Some(length) = quoted_length(rest) => (Kind::String, length),
            [b'\'', ..] if let Some(length) = quoted_length(rest) => (Kind::Character, length),
            [b'"' | b'\'', ..] => (Kind::Stray, line_length(rest)),
            [b'/', b'*', ..] => (Kind::UnclosedComment, rest.len()),
            _ => Kind::punctuator(rest).unwrap_or((Kind::Stray, 1)),
        };
        self.at += length;
        let name = match kind {
            Kind::Identifier | Kind::Number | Kind::String | Kind::Character | Kind::Stray => {
                names.intern(&rest[..length])
            }
            _ => Name::default(),
        };
        Token { kind, spaced: start > before, painted: false, name, pos: self.base + start as Pos }
    }

    fn last_pos(&self) -> Pos {
        self.base + self.at.saturating_sub(1) as Pos
    }

    /// Skips comments and white space, but no line end outside a comment.
    fn skip_blanks(&mut self, text: &[u8]) {
        loop {
            let rest = &text[self.at..];
            self.at += match rest {
                // Hosts often pass a source's terminating zero as part of it.
                [b' ' | b'\t' | b'\x0b' | b'\x0c' | b'\0' | b'\x1a', ..] => 1,
                [b'/', b'/', ..] => line_length(rest),
                [b'/', b'*', body @ ..] => match comment_end(body) {
                    Some(end) => end + 2,
                    None => return,
                },
                [0x80..=0xff, ..] if let Some(length) = wide_blank(rest) => length,
                _ => return,
            };
        }
    }

    /// Skips to the end of the line, which need not hold valid tokens, and gives what it passed.
    pub fn rest_of_line<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let start = self.at;
        loop {
            self.skip_blanks(text);
            let rest = &text[self.at..];

            self.at += match rest {
                [] | [b'\n', ..] | [b'/', b'*', ..] => return &text[start..self.at],
                [b'"' | b'\'', ..] => quoted_length(rest).unwrap_or_else(|| line_length(rest)),
                [_, tail @ ..] => {
                    1 + tail
                        .iter()
                        .take_while(|it| !matches!(it, b'\n' | b'/' | b'"' | b'\''))
                        .count()
                }
            };
        }
    }

    /// From inside a line, skips to just after the `#` of the next directive, if there is one.
    pub fn skip_to_directive(&mut self, text: &[u8]) -> bool {
        loop {
            self.rest_of_line(text);
            if text.get(self.at) != Some(&b'\n') {
                return false;
            }
            self.at += 1;
            self.skip_blanks(text);
            if let rest @ [b'#' | b'%', ..] = &text[self.at..]
                && let Some((Kind::Hash, length)) = Kind::punctuator(rest)
            {
                self.at += length;
                return true;
            }
        }
    }

    /// Reads `<name>` if that comes next.
    pub fn bracketed_name<'a>(&mut self, text: &'a [u8]) -> Option<&'a [u8]> {
        self.skip_blanks(text);
        let rest = text[self.at..].strip_prefix(b"<")?;
        let length = memchr::memchr2(b'>', b'\n', rest).filter(|&end| rest[end] == b'>')?;
        self.at += length + 2;
        Some(&rest[..length])
    }

    /// The next token that is no line end, left unread.
    pub fn peek_past_lines(mut self, text: &[u8], names: &mut Names) -> Kind {
        loop {
            match self.next(text, names).kind {
                Kind::Newline => {}
                kind => return kind,
            }
        }
    }
}

fn line_length(text: &[u8]) -> usize {
    memchr::memchr(b'\n', text).unwrap_or(text.len())
}

fn comment_end(body: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'/', body).find(|&at| at > 0 && body[at - 1] == b'*').map(|at| at + 1)
}

/// The length of a no-break space, or of the byte-order mark of a file joined to another.
fn wide_blank(text: &[u8]) -> Option<usize> {
    match text {
        [0xc2, 0xa0, ..] => Some(2),
        [0xef, 0xbb, 0xbf, ..] => Some(3),
        _ => None,
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

fn word_length(text: &[u8]) -> usize {
    let ends = |at: usize| !is_word_byte(text[at]) || wide_blank(&text[at..]).is_some();
    (1..text.len()).find(|&at| ends(at)).unwrap_or(text.len())
}

fn number_length(text: &[u8]) -> usize {
    let continues = |at: usize| match text[at] {
        b'+' | b'-' => matches!(text[at - 1], b'e' | b'E' | b'p' | b'P'),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..text.len()).find(|&at| !continues(at)).unwrap_or(text.len())
}

/// The length of the literal that begins `text`, if it is closed on its line.
fn quoted_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}
