//! Lowers the checked tree to IR. Every variable becomes a slot, and only the functions that a
//! kernel or another unit can reach are lowered.

mod calls;
mod constants;
mod places;
mod steps;
mod values;

pub use constants::Evaluator;

use super::diagnostics::{Location, Result};
use super::limits::{MAX_INSTRUCTIONS, MAX_OPERATOR_DEPTH, with_stack};
use super::source::Pos;
use super::tree::{Body, Function, FunctionId, KernelInfo, Label, Storage, Tree, VariableId};
use super::types::Type;
use super::{Context, INTERNAL_MARK, Output};
use crate::compiler::ir::{self, Builder, Symbol, Value};
use crate::compiler::program::Kernel;
use cranelift_entity::SecondaryMap;
use places::{Home, Target};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Lowers one function, or constant expressions.
struct Lowering<'a> {
    cx: &'a Context<'a>,
    tree: &'a Tree,
    builder: Builder,
    homes: FxHashMap<VariableId, Home>,
    labels: SecondaryMap<Label, Option<steps::Destination>>,
    /// The builder's block can take instructions.
    is_live: bool,
    /// Some block may have no path to it.
    has_dead_blocks: bool,
    /// Where a struct result goes.
    result: Option<Value>,
    /// What the innermost `Update` changes, and its old value once that is read.
    current: Option<(Target, Option<Value>)>,
    /// Each function that is called, with its symbol and first call.
    callees: FxHashMap<FunctionId, (Symbol, Pos)>,
    depth: u32,
    /// How many instructions the function may have.
    room: usize,
    /// Where a limit was passed, and which. Nothing more is lowered after that.
    overflow: Option<(Pos, &'static str, usize)>,
}

pub fn lower_unit(cx: &Context, tree: &Tree, is_whole_program: bool) -> Result<Output> {
    let mut output = Output::default();
    let locate = |pos| Location::of(pos, &cx.sources);
    let is_root = |function: &Function| {
        function.kernel.is_some() || !is_whole_program && !is_internal(function)
    };
    let roots =
        tree.functions.iter().filter(|(_, function)| is_root(function) && function.body.is_some());
    let mut wanted: Vec<_> =
        roots.rev().map(|(id, function)| (id, (symbol(cx, tree, id), function.pos))).collect();
    let mut room = MAX_INSTRUCTIONS;
    while let Some((id, (symbol, used_at))) = wanted.pop() {
        let function = &tree.functions[id];
        match &function.body {
            None => _ = output.imports.entry(symbol).or_insert_with(|| locate(used_at)),
            Some(_) if output.origins.contains_key(&symbol) => {}
            Some(body) => {
                let mut lowering =
                    Lowering::new(cx, tree, signature(symbol.clone(), function), room);
                lowering.function(function, body)?;
                room -= lowering.builder.function.values.len().min(room);
                wanted.extend(lowering.callees);
                lowering.builder.function.values.shrink_to_fit();
                output.origins.insert(symbol.clone(), locate(function.pos));
                output.module.functions.insert(symbol, Arc::new(lowering.builder.finish()));
            }
        }
    }
    for (id, function) in &tree.functions {
        if let (Some(info), Some(_)) = (&function.kernel, &function.body) {
            output.kernels.push(Arc::new(kernel(cx, tree, symbol(cx, tree, id), info)));
        }
    }
    for variable in tree.variables.values() {
        match &variable.storage {
            Storage::Static { symbol, definition: Some(global) } => {
                output.module.globals.insert(symbol.clone(), global.clone());
            }
            Storage::Static { symbol, .. } => {
                _ = output.imports.insert(symbol.clone(), locate(variable.pos))
            }
            Storage::Automatic { .. } => {}
        }
    }
    Ok(output)
}

fn is_internal(function: &Function) -> bool {
    function.is_static
        || function.is_only_inline && function.body.is_some() && function.kernel.is_none()
}

fn symbol(cx: &Context, tree: &Tree, id: FunctionId) -> Symbol {
    let function = &tree.functions[id];
    let mut text = cx.names.text(function.name);
    if function.is_overloadable {
        let params: Vec<_> =
            function.params.iter().map(|&ty| tree.types.show(ty, &cx.names)).collect();
        text = format!("{text}({})", params.join(", ")).into();
    }
    // Unnamed structs are spelled alike, and no other unit can name them.
    if is_internal(function) || text.contains("(unnamed)") {
        text = format!("{text}{INTERNAL_MARK}{:x}.f{}", tree.tag, id.as_u32()).into();
    }
    text.into()
}

/// A struct result goes through a pointer before the other parameters.
fn signature(symbol: Symbol, function: &Function) -> Builder {
    let hidden = function.result.is_aggregate().then_some(ir::Type::POINTER);
    let params: Vec<_> =
        hidden.into_iter().chain(function.params.iter().map(|ty| ty.lowered())).collect();
    let mut builder = Builder::new(symbol, &params, returned(function.result));
    builder.function.inlining = function.inlining;
    builder
}

fn returned(result: Type) -> ir::Type {
    if result.is_aggregate() { ir::Type::VOID } else { result.lowered() }
}

fn kernel(
    cx: &Context,
    tree: &Tree,
    symbol: Symbol,
    KernelInfo { params, hints }: &KernelInfo,
) -> Kernel {
    let sized =
        |name: &str, size: Option<[u32; 3]>| size.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let attributes = [
        sized("reqd_work_group_size", hints.required_size),
        sized("work_group_size_hint", hints.likely_size),
        hints.vector_type.map(|ty| format!("vec_type_hint({})", tree.types.show(ty, &cx.names))),
    ];
    Kernel {
        name: symbol.to_string(),
        symbol,
        params: params.clone(),
        required_size: hints.required_size.map(|size| size.map(|length| length as usize)),
        required_sub_groups: None,
        attributes: attributes.into_iter().flatten().collect::<Vec<_>>().join(" "),
        uniform_groups: cx.options.uniform_groups || !cx.options.has_version_2(),
    }
}

impl<'a> Lowering<'a> {
    fn new(cx: &'a Context, tree: &'a Tree, builder: Builder, room: usize) -> Self {
        Self {
            cx,
            tree,
            builder,
            homes: FxHashMap::default(),
            labels: SecondaryMap::new(),
            is_live: true,
            has_dead_blocks: false,
            result: None,
            current: None,
            callees: FxHashMap::default(),
            depth: 0,
            room,
            overflow: None,
        }
    }

    fn function(&mut self, function: &Function, body: &Body) -> Result<()> {
        self.set_line(function.pos);
        let mut values = self.builder.params().into_iter();
        if function.result.is_aggregate() {
            self.result = values.next();
        }
        for (&param, value) in body.params.iter().zip(values) {
            self.receive(param, value);
        }
        self.steps(&body.steps);
        let end = self.is_live.then(|| self.builder.block());
        if self.is_live {
            let result = self.builder.function.result;
            let value = (!result.is_void()).then(|| self.builder.constant(result, 0));
            self.builder.ret(value);
        }
        if let Some((pos, what, limit)) = self.overflow {
            return self.cx.log.past_limit(pos, what, limit);
        }
        if self.has_dead_blocks {
            self.remove_dead_blocks();
        }
        let is_reached =
            |end: ir::Block| matches!(self.builder.function[end].exit, ir::Exit::Return(_));
        if function.result != Type::Void && end.is_some_and(is_reached) {
            let name = self.cx.names.text(function.name);
            self.cx
                .log
                .warn(function.pos, format_args!("'{name}' can end without returning a value"));
        }
        Ok(())
    }

    fn remove_dead_blocks(&mut self) {
        let function = &mut self.builder.function;
        let mut is_reached = SecondaryMap::<ir::Block, bool>::new();
        let mut pending = vec![function.entry()];
        while let Some(block) = pending.pop() {
            if !std::mem::replace(&mut is_reached[block], true) {
                pending.extend(function.successors(block));
            }
        }
        for (_, data) in function.blocks.iter_mut().filter(|(block, _)| !is_reached[*block]) {
            *data = ir::BlockData::default();
        }
    }

    fn set_line(&mut self, pos: Pos) {
        self.builder.line = self.cx.sources.line(pos).number;
    }

    fn has_room(&mut self, pos: Pos) -> bool {
        let function = &self.builder.function;
        if self.depth == MAX_OPERATOR_DEPTH {
            self.overflow.get_or_insert((
                pos,
                "the depth of this expression",
                MAX_OPERATOR_DEPTH as usize,
            ));
        } else if function.values.len() + function.blocks.len() > self.room {
            self.overflow.get_or_insert((pos, "the number of instructions", MAX_INSTRUCTIONS));
        }
        self.overflow.is_none()
    }

    /// Lowers one level of an expression, unless a limit has been passed.
    #[inline]
    fn nested<T>(&mut self, pos: Pos, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.has_room(pos) {
            return None;
        }
        self.depth += 1;
        let result = with_stack(|| work(self));
        self.depth -= 1;
        Some(result)
    }
}
