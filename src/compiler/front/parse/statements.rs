//! Statements. Each adds steps and labels to its function's flat list.

use super::Parser;
use crate::compiler::front::check::{Attributes, wrapped};
use crate::compiler::front::diagnostics::Result;
use crate::compiler::front::names::Name;
use crate::compiler::front::source::Pos;
use crate::compiler::front::token::{Keyword, Kind, Token};
use crate::compiler::front::tree::{Case, ExprId, ExprKind, Label, Step};
use crate::compiler::front::types::Type;
use crate::compiler::ir::Unroll;
use rustc_hash::FxHashMap;
use std::mem::{replace, take};
use std::ops::Range;

/// The control flow of the function that is being read.
#[derive(Default)]
pub struct Flow {
    pub steps: Vec<Step>,
    label_count: u32,
    named: FxHashMap<Name, NamedLabel>,
    /// The name after each `goto`, and the index of its token.
    gotos: Vec<(Token, usize)>,
    /// The tokens of each statement expression, which no jump may enter.
    enclosures: Vec<Range<usize>>,
    enclosure: Option<usize>,
    exits: Exits,
    switch: Option<Switch>,
}

#[derive(Clone, Copy, Default)]
struct Exits {
    on_break: Option<Label>,
    on_continue: Option<Label>,
}

struct NamedLabel {
    label: Label,
    is_defined: bool,
    enclosure: Option<usize>,
}

struct Switch {
    ty: Type,
    cases: Vec<(Case, Pos)>,
    default: Option<Label>,
}

impl Flow {
    fn label(&mut self) -> Label {
        self.label_count += 1;
        Label::from_u32(self.label_count - 1)
    }

    fn place(&mut self, label: Label) {
        self.steps.push(Step::Label(label));
    }

    fn here(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        label
    }

    /// Goes on if the condition holds, and otherwise to the label.
    fn unless(&mut self, condition: ExprId, otherwise: Label) {
        let then = self.label();
        self.steps.push(Step::Branch(condition, then, otherwise));
        self.place(then);
    }

    fn named(&mut self, name: Name) -> &mut NamedLabel {
        let label = self.label();
        self.named.entry(name).or_insert(NamedLabel { label, is_defined: false, enclosure: None })
    }
}

impl Parser<'_, '_> {
    /// The block of a function, whose scope is already open.
    pub(super) fn function_body(&mut self) -> Result<Vec<Step>> {
        self.flow = Flow::default();
        self.block_items()?;
        let flow = take(&mut self.flow);
        for (name, at) in flow.gotos {
            let target = &flow.named[&name.name];
            let problem = match target.enclosure {
                _ if !target.is_defined => "is not defined",
                Some(inside) if !flow.enclosures[inside].contains(&at) => {
                    "is inside a statement expression"
                }
                _ => continue,
            };
            self.check
                .cx
                .log
                .report(name.pos, format_args!("label {} {problem}", self.check.quote(name.name)));
        }
        Ok(flow.steps)
    }

    /// `'{' (declaration | statement)* '}'`
    fn block_items(&mut self) -> Result<()> {
        self.expect(Kind::OpenBrace)?;
        while !matches!(self.kind(), Kind::CloseBrace | Kind::End) {
            self.recovering(Self::statement)?;
        }
        self.apply_pragmas();
        self.expect(Kind::CloseBrace)
    }

    /// The block in `({ ... })`, whose last statement gives its value.
    pub(super) fn statement_expression(&mut self) -> Result<ExprId> {
        let pos = self.pos();
        if self.check.function.is_none() {
            return self.check.error(pos, "a statement expression must be in a function");
        }
        let index = self.flow.enclosures.len();
        self.flow.enclosures.push(self.at..self.at);
        let outer = (
            take(&mut self.flow.steps),
            self.flow.switch.take(),
            self.flow.enclosure.replace(index),
        );
        let result = self.scoped(Self::block_items);
        let mut steps = replace(&mut self.flow.steps, outer.0);
        (self.flow.switch, self.flow.enclosure) = (outer.1, outer.2);
        self.flow.enclosures[index].end = self.at;
        result?;
        let last = match steps.pop_if(|step| matches!(step, Step::Evaluate(_))) {
            Some(Step::Evaluate(last)) => Some(last),
            _ => None,
        };
        let ty = last.map_or(Type::Void, |last| self.check.ty(last));
        let steps = self.check.tree.steps.push(steps);
        Ok(self.check.add(ExprKind::Block(steps, last), ty, pos))
    }

    fn substatement(&mut self) -> Result<()> {
        self.nested(Self::statement)
    }

    fn statement(&mut self) -> Result<()> {
        while self.label()? {
            if self.kind() == Kind::CloseBrace {
                return Ok(());
            }
        }
        self.apply_pragmas();
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        self.eat_keyword(Keyword::Extension);
        let unroll = attributes.unroll.unwrap_or(take(&mut self.unroll));
        let token = self.peek();
        let is_unknown_type = [token.kind, self.ahead(1).kind] == [Kind::Identifier; 2]
            && self.check.lookup(token.name).is_none();
        if is_unknown_type || self.starts_specifiers(token) {
            return self.declaration(attributes);
        }
        use Keyword::*;
        match token.kind {
            Kind::OpenBrace => self.nested(|this| this.scoped(Self::block_items)),
            Kind::Keyword(StaticAssert) => self.static_assertion().map(drop),
            Kind::Keyword(Asm) => self.check.error(token.pos, "inline assembly is not supported"),
            Kind::Keyword(
                keyword @ (If | Switch | While | Do | For | Goto | Continue | Break | Return),
            ) => {
                self.advance();
                match keyword {
                    If => self.if_statement(),
                    Switch => self.switch_statement(),
                    While => self.while_loop(unroll),
                    Do => self.do_loop(unroll),
                    For => self.scoped(|this| this.for_loop(unroll)),
                    _ => self.jump(keyword, token.pos),
                }
            }
            _ => self.expression_statement(),
        }
    }

    fn expression_statement(&mut self) -> Result<()> {
        if self.kind() != Kind::Semicolon {
            let value = self.expression().and_then(|expr| self.check.value(expr))?;
            self.flow.steps.push(Step::Evaluate(value));
        }
        self.expect(Kind::Semicolon)
    }

    /// Reads `name:`, `case constant ('...' constant)?:` or `default:` if one comes next.
    fn label(&mut self) -> Result<bool> {
        let token = self.peek();
        match token.kind {
            Kind::Identifier if self.ahead(1).kind == Kind::Colon => {
                self.advance();
                let enclosure = self.flow.enclosure;
                let named = self.flow.named(token.name);
                let (label, was_defined) = (named.label, replace(&mut named.is_defined, true));
                named.enclosure = enclosure;
                if was_defined {
                    self.check.cx.log.report(
                        token.pos,
                        format_args!("label {} is already defined", self.check.quote(token.name)),
                    );
                }
                self.flow.steps.push(Step::Header(label, Unroll::Unstated));
            }
            Kind::Keyword(keyword @ (Keyword::Case | Keyword::Default)) => {
                self.advance();
                let low = (keyword == Keyword::Case)
                    .then(|| self.integer_constant("a case"))
                    .transpose()?;
                let high = self
                    .eat(Kind::Ellipsis)
                    .then(|| self.integer_constant("a case"))
                    .transpose()?;
                let label = self.flow.here();
                match (&mut self.flow.switch, low) {
                    (None, _) => {
                        return self.check.error(token.pos, "this label is not in a 'switch'");
                    }
                    (Some(switch), Some(low)) => {
                        let (low, high) =
                            (wrapped(low, switch.ty), wrapped(high.unwrap_or(low), switch.ty));
                        switch.cases.extend(
                            (low <= high).then_some((Case { low, high, label }, token.pos)),
                        );
                    }
                    (Some(Switch { default: default @ None, .. }), None) => *default = Some(label),
                    _ => {
                        return self
                            .check
                            .error(token.pos, "this 'switch' already has a 'default'");
                    }
                }
            }
            _ => return Ok(false),
        }
        self.expect(Kind::Colon).map(|()| true)
    }

    /// Reads the brackets of a control statement. After an error in them, its body is still read.
    fn head<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        let open = self.at;
        self.bracketed(inside).map(Some).or_else(|reported| {
            self.check.cx.log.may_continue()?;
            self.at = self.closing_bracket(open).ok_or(reported)? + 1;
            Ok(None)
        })
    }

    fn condition(&mut self) -> Result<ExprId> {
        self.expression().and_then(|expr| self.check.condition(expr))
    }

    /// `'(' condition ')'`, going to the label if it fails.
    fn guard(&mut self, otherwise: Label) -> Result<()> {
        if let Some(condition) = self.head(Self::condition)? {
            self.flow.unless(condition, otherwise);
        }
        Ok(())
    }

    /// A chain of `else if` is read in a loop, so its length is not a depth.
    fn if_statement(&mut self) -> Result<()> {
        let end = self.flow.label();
        loop {
            let otherwise = self.flow.label();
            self.guard(otherwise)?;
            self.substatement()?;
            if !self.eat_keyword(Keyword::Else) {
                self.flow.place(otherwise);
                break;
            }
            self.flow.steps.push(Step::Goto(end));
            self.flow.place(otherwise);
            if !self.eat_keyword(Keyword::If) {
                self.substatement()?;
                break;
            }
        }
        self.flow.place(end);
        Ok(())
    }

    fn body(&mut self, on_break: Label, on_continue: Option<Label>) -> Result<()> {
        let outer = replace(&mut self.flow.exits, Exits { on_break: Some(on_break), on_continue });
        let result = self.substatement();
        self.flow.exits = outer;
        result
    }

    fn switch_statement(&mut self) -> Result<()> {
        let selector =
            self.head(|this| this.expression().and_then(|expr| this.check.selector(expr)))?;
        let ty = selector.map_or(Type::LONG, |selector| self.check.ty(selector));
        let (end, dispatch) = (self.flow.label(), self.flow.steps.len());
        self.flow.steps.push(Step::Goto(end));
        let outer = self.flow.switch.replace(Switch { ty, cases: Vec::new(), default: None });
        let result = self.body(end, self.flow.exits.on_continue);
        let Switch { mut cases, default, .. } =
            replace(&mut self.flow.switch, outer).expect("it was set above");
        cases.sort_by_key(|(case, _)| case.low);
        for [(first, _), (second, pos)] in cases.array_windows() {
            if second.low <= first.high {
                self.check.cx.log.report(*pos, format_args!("case {} is given twice", second.low));
            }
        }
        if let Some(selector) = selector {
            let cases = cases.into_iter().map(|(case, _)| case).collect();
            self.flow.steps[dispatch] = Step::Switch(selector, cases, default.unwrap_or(end));
        }
        self.flow.place(end);
        result
    }

    /// Places a loop's header, and gives it with the label for after the loop.
    fn begin_loop(&mut self, unroll: Unroll) -> (Label, Label) {
        let header = self.flow.label();
        self.flow.steps.push(Step::Header(header, unroll));
        (header, self.flow.label())
    }

    fn end_loop(&mut self, header: Label, end: Label) {
        self.flow.steps.push(Step::Goto(header));
        self.flow.place(end);
    }

    /// The body of a loop, and the one place that `continue` leads to after it.
    fn loop_body(&mut self, end: Label) -> Result<()> {
        let next = self.flow.label();
        self.body(end, Some(next))?;
        self.flow.place(next);
        Ok(())
    }

    fn while_loop(&mut self, unroll: Unroll) -> Result<()> {
        let (header, end) = self.begin_loop(unroll);
        self.guard(end)?;
        self.loop_body(end)?;
        self.end_loop(header, end);
        Ok(())
    }

    fn do_loop(&mut self, unroll: Unroll) -> Result<()> {
        let (header, end) = self.begin_loop(unroll);
        self.loop_body(end)?;
        if !self.eat_keyword(Keyword::While) {
            return self.expected("'while'");
        }
        self.guard(end)?;
        self.end_loop(header, end);
        self.expect(Kind::Semicolon)
    }

    /// `'(' (declaration | expression? ';') condition? ';' expression? ')' statement`
    fn for_loop(&mut self, unroll: Unroll) -> Result<()> {
        let head = self.head(|this| {
            match this.starts_specifiers(this.peek()) {
                true => this.declaration(Attributes::default())?,
                false => this.expression_statement()?,
            }
            let condition =
                (this.kind() != Kind::Semicolon).then(|| this.condition()).transpose()?;
            this.expect(Kind::Semicolon)?;
            let step = (this.kind() != Kind::CloseParen)
                .then(|| this.expression().and_then(|it| this.check.value(it)));
            Ok((condition, step.transpose()?))
        })?;
        let (condition, step) = head.unwrap_or_default();
        let (header, end) = self.begin_loop(unroll);
        if let Some(condition) = condition {
            self.flow.unless(condition, end);
        }
        self.loop_body(end)?;
        self.flow.steps.extend(step.map(Step::Evaluate));
        self.end_loop(header, end);
        Ok(())
    }

    /// The rest of `goto`, `break`, `continue` or `return`.
    fn jump(&mut self, keyword: Keyword, pos: Pos) -> Result<()> {
        let Exits { on_break, on_continue } = self.flow.exits;
        let step = match (keyword, on_break, on_continue) {
            (Keyword::Return, ..) => self.return_step(pos)?,
            (Keyword::Goto, ..) => {
                let (token, name) = (self.peek(), self.identifier()?);
                self.flow.gotos.push((token, self.at));
                Step::Goto(self.flow.named(name).label)
            }
            (Keyword::Break, Some(label), _) | (Keyword::Continue, _, Some(label)) => {
                Step::Goto(label)
            }
            (Keyword::Break, ..) => {
                return self.check.error(pos, "'break' is not in a loop or 'switch'");
            }
            _ => return self.check.error(pos, "'continue' is not in a loop"),
        };
        self.flow.steps.push(step);
        self.expect(Kind::Semicolon)
    }

    fn return_step(&mut self, pos: Pos) -> Result<Step> {
        let result =
            self.check.function.map_or(Type::Void, |id| self.check.tree.functions[id].result);
        let expr = (self.kind() != Kind::Semicolon).then(|| self.expression()).transpose()?;
        Ok(Step::Return(match (expr, result) {
            (None, Type::Void) => None,
            (None, _) => return self.check.error(pos, "this function must return a value"),
            (Some(expr), Type::Void) if self.check.ty(expr) == Type::Void => {
                Some(self.check.value(expr)?)
            }
            (Some(_), Type::Void) => {
                return self.check.error(pos, "a 'void' function cannot return a value");
            }
            (Some(expr), _) => Some(self.check.convert_implicitly(expr, result)?),
        }))
    }
}
