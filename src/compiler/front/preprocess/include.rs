//! `#include`: finds a file among the named headers and the folders, and reads it at most once.

use super::Preprocessor;
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::limits::{MAX_INCLUDE_DEPTH, MAX_INCLUDES, MAX_SOURCE_BYTES};
use crate::compiler::front::names::Name;
use crate::compiler::front::source::{Pos, Text};
use crate::compiler::front::token::{Kind, Token};
use rustc_hash::FxHashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub struct Includes {
    /// Every path tried so far.
    files: FxHashMap<PathBuf, Option<Rc<Text>>>,
    /// The named headers, by their names, once any file is looked for.
    headers: FxHashMap<PathBuf, Rc<Text>>,
    /// In `files` and `headers`, which may hold one file under many paths.
    bytes_read: usize,
    /// Files that are empty while a macro is defined.
    pub guards: FxHashMap<PathBuf, Name>,
    /// Files with `#pragma once`. They are known by their text, since many paths lead to each.
    pub read_once: Vec<Rc<Text>>,
}

/// The operand of `#include`.
pub struct FileName {
    pub name: Vec<u8>,
    pub is_quoted: bool,
}

impl Preprocessor<'_, '_> {
    pub(super) fn include(&mut self, pos: Pos) -> Result<()> {
        let bracketed = self.file.lexer.bracketed_name(&self.file.text.bytes).map(<[u8]>::to_vec);
        let line = self.expanded_line()?;
        let wanted = match bracketed {
            Some(name) => FileName { name, is_quoted: false },
            None => self.file_name(&line)?,
        };
        let Some((path, text)) = self.find(&wanted, pos)? else {
            let name = String::from_utf8_lossy(&wanted.name);
            return self.cx.log.fatal(pos, format_args!("file '{name}' was not found"));
        };
        let guard = self.includes.guards.get(&path).copied();
        if guard.is_some_and(|it| self.is_defined(it)) || self.includes.read_once.contains(&text) {
            return Ok(());
        }
        if self.outer_files.len() == MAX_INCLUDE_DEPTH {
            return self.cx.log.past_limit(pos, "the depth of #include", MAX_INCLUDE_DEPTH);
        }
        if self.cx.sources.file_count() > MAX_INCLUDES {
            return self.cx.log.past_limit(pos, "the number of included files", MAX_INCLUDES);
        }
        self.check_size(self.cx.sources.total_bytes() + text.bytes.len(), pos)?;
        self.enter(path, text);
        Ok(())
    }

    fn check_size(&self, bytes: usize, pos: Pos) -> Result<()> {
        if bytes > MAX_SOURCE_BYTES {
            return self.cx.log.past_limit(pos, "the source's size in bytes", MAX_SOURCE_BYTES);
        }
        Ok(())
    }

    /// Reads `"name"` or `<name>` from the start of `tokens`, which must not be empty.
    pub(super) fn file_name(&self, tokens: &[Token]) -> Result<FileName> {
        let close = tokens.iter().position(|token| token.kind == Kind::Greater);
        match (tokens[0].kind, close) {
            (Kind::String, _) => {
                let literal = self.cx.names.bytes(tokens[0].name);
                Ok(FileName { name: literal[1..literal.len() - 1].to_vec(), is_quoted: true })
            }
            (Kind::Less, Some(close)) => {
                Ok(FileName { name: self.spell(&tokens[1..close], false), is_quoted: false })
            }
            _ => self.expected("\"file\" or <file>", tokens[0]),
        }
    }

    /// Looks among the named headers, beside the including file, in the `-I` folders, and in the
    /// working folder.
    pub(super) fn find(
        &mut self,
        wanted: &FileName,
        pos: Pos,
    ) -> Result<Option<(PathBuf, Rc<Text>)>> {
        let name = Path::new(OsStr::from_bytes(&wanted.name));
        let parent = self.file.path.parent().filter(|it| wanted.is_quoted && *it != Path::new(""));
        let beside = parent.map(|folder| folder.join(name));
        self.read_headers(pos)?;
        for path in beside.as_deref().into_iter().chain([name]).map(simplified) {
            if let Some(text) = self.includes.headers.get(&path) {
                return Ok(Some((path, text.clone())));
            }
        }
        let searched = self.cx.options.include_folders.iter().map(|folder| folder.join(name));
        for path in beside.into_iter().chain(searched).chain([name.to_owned()]) {
            if !self.includes.files.contains_key(&path) {
                let text =
                    self.input.files.read(&path).map(|raw| self.text(&raw, pos)).transpose()?;
                self.includes.files.insert(path.clone(), text);
            }
            if let Some(text) = &self.includes.files[&path] {
                return Ok(Some((path, text.clone())));
            }
        }
        Ok(None)
    }

    fn read_headers(&mut self, pos: Pos) -> Result<()> {
        if self.includes.headers.is_empty() {
            // Of several with one name, the first counts.
            for header in self.input.headers.iter().rev() {
                let text = self.text(header.source, pos)?;
                self.includes
                    .headers
                    .insert(simplified(OsStr::from_bytes(header.name).as_ref()), text);
            }
        }
        Ok(())
    }

    fn text(&mut self, raw: &[u8], pos: Pos) -> Result<Rc<Text>> {
        self.includes.bytes_read += raw.len();
        self.check_size(self.includes.bytes_read, pos)?;
        Ok(Rc::new(Text::new(raw)))
    }
}

/// A header's name without `.`, and without `..` where that cancels a folder.
fn simplified(path: &Path) -> PathBuf {
    let mut simple = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if simple.file_name().is_some() => _ = simple.pop(),
            other => simple.push(other),
        }
    }
    simple
}
