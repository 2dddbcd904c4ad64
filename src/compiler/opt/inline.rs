//! Inlines from the top down, so that a callee's branches on constant arguments are never copied.
//! What stays a call takes and gives scalars only.

use super::copy::{Rewrite, copy_into};
use super::library::Library;
use crate::compiler::ir::{Access, Args, Builder, Function, Inlining, Op, Query, Space, Symbol};
use crate::compiler::ir::{Service, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// A kernel larger than this, once inlined, keeps its most repeated functions as calls.
const INLINED_SIZE_AIM: u64 = 24_000;
/// Smaller functions are not worth a call.
const SMALLEST_CALLED: u64 = 100;
/// A kernel that has to grow past this many instructions is refused.
pub const INLINED_SIZE_LIMIT: u64 = 1_000_000;

const STACK_RESERVE: usize = 256 << 10;
const STACK_SEGMENT: usize = 8 << 20;

/// What a function and its callees do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Behaviour {
    /// Uses barriers, local variables or other things that tie a work-item to its group.
    pub cooperates: bool,
    /// Asks for its local or group id, or their bounds.
    pub sees_groups: bool,
    /// Needs what only the kernel's own function has: its ids, or the whereabouts of its memory.
    pub queries: bool,
    /// The work-items of a sub-group must run in lockstep.
    pub has_collectives: bool,
}

/// The program's functions that a kernel reaches.
pub struct CallGraph {
    /// Callees come before callers, so the kernel is last.
    nodes: Vec<Node>,
    places: FxHashMap<Symbol, usize>,
    pub local_variables: Vec<Symbol>,
    pub private_bytes: u64,
}

struct Node {
    name: Symbol,
    own_size: u64,
    callees: Vec<usize>,
    behaviour: Behaviour,
}

impl CallGraph {
    pub fn new(library: &Library, kernel: &Symbol) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            places: FxHashMap::default(),
            local_variables: Vec::new(),
            private_bytes: 0,
        };
        graph.visit(library, kernel);
        graph
    }

    pub fn behaviour(&self) -> Behaviour {
        self.nodes.last().expect("the kernel was visited").behaviour
    }

    fn visit(&mut self, library: &Library, name: &Symbol) -> usize {
        if let Some(&known) = self.places.get(name) {
            return known;
        }
        let prepared = library.prepared(name);
        let function = &prepared.function;
        let own_size = function.size() as u64;
        let mut node = Node {
            name: name.clone(),
            own_size,
            callees: Vec::new(),
            behaviour: Behaviour::default(),
        };
        self.private_bytes += function.slots.values().map(|slot| slot.size).sum::<u64>();
        // A built-in that uses the group starts by doing so. Its other helpers, such as those for
        // each image format, are left undefined until a live call needs them.
        let (is_built_in, on_entry) =
            (library.is_built_in(name), function[function.entry()].insts.len());
        for (at, value) in function.insts().enumerate() {
            let seen = &mut node.behaviour;
            match function[value].op {
                Op::Barrier => seen.cooperates = true,
                Op::SubGroup(_) => (seen.cooperates, seen.has_collectives) = (true, true),
                Op::Query(query, _) => {
                    use Query::*;
                    seen.queries = true;
                    seen.sees_groups |=
                        !matches!(query, GlobalId | GlobalSize | GlobalOffset | WorkDim);
                }
                Op::Service(Service::SpaceOf) => seen.queries = true,
                Op::Address(global) => {
                    let global = &function.symbols[global];
                    // A call that is given no pointer is taken to touch no memory.
                    seen.queries |= library.global(global).space == Space::Global;
                    if library.global(global).space == Space::Local {
                        seen.cooperates = true;
                        if !is_built_in && !self.local_variables.contains(global) {
                            self.local_variables.push(global.clone());
                        }
                    }
                }
                Op::Call(callee) if !is_built_in || at < on_entry => {
                    let callee = &function.symbols[callee];
                    let visit = || self.visit(library, callee);
                    let place = stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, visit);
                    let other = self.nodes[place].behaviour;
                    seen.cooperates |= other.cooperates;
                    seen.sees_groups |= other.sees_groups;
                    seen.queries |= other.queries;
                    seen.has_collectives |= other.has_collectives;
                    node.callees.push(place);
                }
                _ => {}
            }
        }
        self.places.insert(name.clone(), self.nodes.len());
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// The functions that stay calls, or the size that the kernel cannot be kept under.
    pub fn choose_calls(&self) -> Result<FxHashSet<Symbol>, u64> {
        let mut called = vec![false; self.nodes.len()];
        loop {
            let mut sizes: Vec<u64> = Vec::new();
            for node in &self.nodes {
                let inlined = node.callees.iter().filter(|&&callee| !called[callee]);
                sizes.push(inlined.fold(node.own_size, |sum, &at| sum.saturating_add(sizes[at])));
            }
            let mut copies = vec![0u64; self.nodes.len()];
            let mut total = 0u64;
            for (at, node) in self.nodes.iter().enumerate().rev() {
                if called[at] || at + 1 == self.nodes.len() {
                    copies[at] = 1;
                    total = total.saturating_add(sizes[at]);
                }
                for &callee in &node.callees {
                    copies[callee] = copies[callee].saturating_add(copies[at]);
                }
            }
            let may_be_called = |&at: &usize| {
                let Behaviour { cooperates, queries, .. } = self.nodes[at].behaviour;
                copies[at] > 1 && sizes[at] >= SMALLEST_CALLED && !cooperates && !queries
            };
            let saving = |&at: &usize| sizes[at].saturating_mul(copies[at] - 1);
            match (0..self.nodes.len()).filter(may_be_called).max_by_key(saving) {
                Some(best) if total > INLINED_SIZE_AIM => called[best] = true,
                _ if total > INLINED_SIZE_LIMIT => return Err(total),
                _ => {
                    let chosen = self.nodes.iter().zip(called).filter(|(_, called)| *called);
                    return Ok(chosen.map(|(node, _)| node.name.clone()).collect());
                }
            }
        }
    }
}

pub struct Inliner<'a> {
    pub library: &'a Library,
    pub called: &'a FxHashSet<Symbol>,
    /// Answers the work-item functions.
    pub query: &'a dyn Fn(&mut Builder, Query, usize) -> Value,
}

impl Inliner<'_> {
    pub fn inline(&mut self, b: &mut Builder, name: &Symbol, args: &[Value]) -> Args {
        let callee = self.library.prepared(name);
        stacker::maybe_grow(STACK_RESERVE, STACK_SEGMENT, || {
            copy_into(b, &callee.function, &callee.cfg, args, self)
        })
    }

    /// The body behind a remaining call. It takes the components of the arguments, and then, for a
    /// vector result, where to put it.
    pub fn called_form(&mut self, name: &Symbol) -> Function {
        let source = self.library.source(name);
        let types = source.types_of(source.params());
        let mut params: Vec<Type> =
            types.iter().flat_map(|ty| vec![ty.element(); ty.lanes.into()]).collect();
        let by_pointer = source.result.is_vector();
        params.extend(by_pointer.then_some(Type::POINTER));
        let mut b = Builder::new(
            name.clone(),
            &params,
            if by_pointer { Type::VOID } else { source.result },
        );
        let mut components = b.params().into_iter();
        let mut next_arg =
            |ty: &Type| b.build(&components.by_ref().take(ty.lanes.into()).collect::<Args>());
        let args: Args = types.iter().map(&mut next_arg).collect();
        let mut result = self.inline(&mut b, name, &args).pop();
        if let Some(pointer) = components.next() {
            b.store(RESULT, pointer, result.take().expect("the result is a vector"));
        }
        b.ret(result);
        b.finish()
    }
}

const RESULT: Access = Access::new(Space::Private);

impl Rewrite for Inliner<'_> {
    fn inst(
        &mut self,
        b: &mut Builder,
        from: &Function,
        value: Value,
        args: &[Args],
    ) -> Option<Args> {
        let ty = from[value].ty;
        let name = match from[value].op {
            Op::Query(query, dimension) => {
                return Some([(self.query)(b, query, dimension.into())].into());
            }
            Op::Call(callee) => &from.symbols[callee],
            _ => return None,
        };
        let args: Args = args.iter().map(|pieces| pieces[0]).collect();
        if !self.called.contains(name) && self.library.source(name).inlining != Inlining::Cold {
            return Some(self.inline(b, name, &args));
        }
        if self.library.source(name).inlining == Inlining::Cold && b.block() != b.function.entry() {
            b.mark_cold();
        }
        let mut components: Args = args.iter().flat_map(|&arg| b.lanes(arg)).collect();
        if !ty.is_vector() {
            return Some([b.call(name, ty, &components)].into());
        }
        let slot = b.add_slot(ty.bytes().into(), 8);
        let pointer = b.slot_address(slot);
        components.push(pointer);
        b.call(name, Type::VOID, &components);
        Some([b.load(ty, RESULT, pointer)].into())
    }
}
