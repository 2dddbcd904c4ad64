//! Source files, and positions in them.
//!
//! A file's line ends, trigraphs and line splices are dealt with once, as it is read. Positions
//! still map to the lines and columns of the file as it was saved.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// A byte of the unit's files, which are numbered one after another.
pub type Pos = u32;

/// A file in which each logical line ends with `\n`.
#[derive(PartialEq, Eq)]
pub struct Text {
    pub bytes: Vec<u8>,
    /// Where each physical line begins.
    line_starts: Vec<u32>,
}

impl Text {
    pub fn new(mut raw: &[u8]) -> Self {
        let mut bytes = Vec::with_capacity(raw.len() + 1);
        let mut line_starts = vec![0];
        raw = raw.strip_prefix(b"\xef\xbb\xbf").unwrap_or(raw);
        while let Some(at) = memchr::memchr3(b'\n', b'\r', b'?', raw) {
            bytes.extend_from_slice(&raw[..at]);
            raw = match &raw[at..] {
                [b'?', b'?', last, rest @ ..] if let Some(meant) = trigraph(*last) => {
                    bytes.push(meant);
                    rest
                }
                [b'?', rest @ ..] => {
                    bytes.push(b'?');
                    rest
                }
                [b'\r', b'\n', rest @ ..] | [_, rest @ ..] => {
                    let start = line_starts[line_starts.len() - 1] as usize;
                    match bytes[start..].trim_ascii_end() {
                        [kept @ .., b'\\'] => bytes.truncate(start + kept.len()),
                        _ => bytes.push(b'\n'),
                    }
                    line_starts.push(bytes.len() as u32);
                    rest
                }
                [] => unreachable!("a byte was found"),
            };
        }
        bytes.extend_from_slice(raw);
        bytes.push(b'\n');
        Self { bytes, line_starts }
    }

    fn line_at(&self, offset: u32) -> usize {
        self.line_starts.partition_point(|&start| start <= offset) - 1
    }
}

fn trigraph(last: u8) -> Option<u8> {
    b"=(/)'<!>-".iter().position(|&known| known == last).map(|index| b"#[\\]^{|}~"[index])
}

/// From physical line `from` on, lines count from `line` and belong to `path`.
struct Numbering {
    from: usize,
    line: u32,
    path: Arc<str>,
}

struct File {
    start: Pos,
    text: Rc<Text>,
    numberings: Vec<Numbering>,
}

/// The line that a position is in, numbered and named as `#line` says.
pub struct Line<'a> {
    pub path: &'a Arc<str>,
    pub number: u32,
    pub text: &'a [u8],
    pub span: Range<Pos>,
    /// Where its file begins.
    pub file_start: Pos,
}

#[derive(Default)]
pub struct Sources {
    files: Vec<File>,
    end: Pos,
}

impl Sources {
    /// Gives the position of the first byte.
    pub fn add(&mut self, path: Arc<str>, text: Rc<Text>) -> Pos {
        let start = self.end;
        self.end += text.bytes.len() as Pos;
        self.files.push(File {
            start,
            text,
            numberings: vec![Numbering { from: 0, line: 1, path }],
        });
        start
    }

    pub fn total_bytes(&self) -> usize {
        self.end as usize
    }

    pub fn file_count(&self) -> usize {
        self.files.len()
    }

    /// Makes the line after the one that holds `pos` line `line` of `path`.
    pub fn renumber(&mut self, pos: Pos, line: u32, path: Option<Arc<str>>) {
        let path = path.unwrap_or_else(|| self.line(pos).path.clone());
        let index = self.file_at(pos);
        let file = &mut self.files[index];
        file.numberings.push(Numbering {
            from: file.text.line_at(pos - file.start) + 1,
            line,
            path,
        });
    }

    pub fn line(&self, pos: Pos) -> Line<'_> {
        let File { start, text, numberings } = &self.files[self.file_at(pos)];
        let index = text.line_at(pos - start);
        let numbering = &numberings[numberings.partition_point(|it| it.from <= index) - 1];
        let first = text.line_starts[index];
        let end = text.line_starts.get(index + 1).copied().unwrap_or(text.bytes.len() as u32);
        Line {
            path: &numbering.path,
            number: numbering.line.saturating_add((index - numbering.from) as u32),
            text: &text.bytes[first as usize..end as usize],
            span: start + first..start + end,
            file_start: *start,
        }
    }

    fn file_at(&self, pos: Pos) -> usize {
        self.files.partition_point(|file| file.start <= pos) - 1
    }
}
