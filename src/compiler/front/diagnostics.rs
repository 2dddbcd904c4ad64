//! Errors and warnings: gathered while a unit is read, and rendered as the build log.

use super::limits::{MAX_ERRORS, MAX_WARNINGS};
use super::source::{Pos, Sources};
use crate::compiler::options::Warnings;
use annotate_snippets::{AnnotationKind, Level, Origin, Renderer, Snippet};
use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::sync::Arc;

/// Text further into a line than this is not quoted.
const LONGEST_QUOTE: usize = 4096;

/// An error that is already in the log.
#[derive(Clone, Copy, Debug)]
pub struct Reported;

pub type Result<T> = std::result::Result<T, Reported>;

struct Diagnostic {
    is_error: bool,
    pos: Pos,
    message: String,
}

pub struct Log {
    policy: Warnings,
    entries: RefCell<Vec<Diagnostic>>,
    errors: Cell<usize>,
    stopped: Cell<bool>,
}

impl Log {
    pub fn new(policy: Warnings) -> Self {
        Self {
            policy,
            entries: RefCell::default(),
            errors: Cell::new(0),
            stopped: Cell::new(false),
        }
    }

    /// An error after which the caller carries on.
    #[cold]
    pub fn report(&self, pos: Pos, message: impl Display) {
        if !self.stopped.get() {
            self.push(true, pos, &message);
            self.errors.set(self.errors.get() + 1);
            self.stopped.set(self.errors.get() == MAX_ERRORS);
        }
    }

    /// An error that abandons the statement or directive.
    #[cold]
    pub fn error<T>(&self, pos: Pos, message: impl Display) -> Result<T> {
        self.report(pos, message);
        Err(Reported)
    }

    /// An error that ends the build.
    #[cold]
    pub fn fatal<T>(&self, pos: Pos, message: impl Display) -> Result<T> {
        self.report(pos, message);
        self.stopped.set(true);
        Err(Reported)
    }

    /// Ends the build because there is more of `what` than `limit`.
    #[cold]
    pub fn past_limit<T>(&self, pos: Pos, what: &str, limit: impl Display) -> Result<T> {
        self.fatal(pos, format_args!("{what} exceeds the limit of {limit}"))
    }

    #[cold]
    pub fn warn(&self, pos: Pos, message: impl Display) {
        match self.policy {
            Warnings::Errors => self.report(pos, message),
            Warnings::Shown if self.entries.borrow().len() < MAX_WARNINGS => {
                self.push(false, pos, &message);
            }
            _ => {}
        }
    }

    fn push(&self, is_error: bool, pos: Pos, message: &dyn Display) {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(LONGEST_QUOTE));
        self.entries.borrow_mut().push(Diagnostic { is_error, pos, message });
    }

    /// Fails if there has been an error.
    pub fn is_clean(&self) -> Result<()> {
        if self.errors.get() > 0 { Err(Reported) } else { Ok(()) }
    }

    /// Fails once the build has ended.
    pub fn may_continue(&self) -> Result<()> {
        if self.stopped.get() { Err(Reported) } else { Ok(()) }
    }

    pub fn render(&self, sources: &Sources) -> String {
        let mut log: String = self.entries.borrow().iter().map(|it| it.render(sources)).collect();
        if self.errors.get() == MAX_ERRORS {
            log += &render_error("too many errors; stopping", None);
        }
        log
    }
}

impl Diagnostic {
    fn render(&self, sources: &Sources) -> String {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let title = level.primary_title(&self.message);
        let line = sources.line(self.pos);
        let offset = (self.pos - line.span.start) as usize;
        if offset > LONGEST_QUOTE {
            return rendered(title.element(Location::of(self.pos, sources).origin()));
        }
        let (before, after) = line.text[..line.text.len().min(2 * LONGEST_QUOTE)].split_at(offset);
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        let word = after.bytes().take_while(|&it| it.is_ascii_alphanumeric() || it == b'_').count();
        let snippet = Snippet::source(format!("{before}{}", after.trim_end()))
            .path(&**line.path)
            .line_start(line.number as usize)
            .annotation(AnnotationKind::Primary.span(before.len()..before.len() + word));
        rendered(title.element(snippet))
    }
}

/// A position that outlives the unit's source.
#[derive(Clone, Debug)]
pub struct Location {
    pub path: Arc<str>,
    line: u32,
    column: u32,
}

impl Location {
    pub(super) fn of(pos: Pos, sources: &Sources) -> Self {
        let line = sources.line(pos);
        Self { path: line.path.clone(), line: line.number, column: pos - line.span.start + 1 }
    }

    pub fn of_line(path: Arc<str>, line: u32) -> Self {
        Self { path, line, column: 1 }
    }

    fn origin(&self) -> Origin<'_> {
        Origin::path(&*self.path).line(self.line as usize).char_column(self.column as usize)
    }
}

/// A log entry that quotes no source.
pub fn render_error(message: &str, location: Option<&Location>) -> String {
    rendered(Level::ERROR.primary_title(message).elements(location.map(Location::origin)))
}

fn rendered(group: annotate_snippets::Group) -> String {
    Renderer::plain().render(&[group]) + "\n"
}
