//! From widened IR to machine code.
//!
//! `expand` and `split` bring a function to *machine form*: vectors fill one register, masks are
//! integer vectors, calls pass at most six `I64`, and every operation is one that both back ends have.
//! Cranelift then compiles it, or `avx2` does and Cranelift compiles the function that calls it.

mod avx2;
mod branches;
mod calls;
mod cranelift;
mod divide;
mod expand;
mod multiply;
mod pack;
mod pieces;
mod reassociate;
mod schedule;
mod split;
mod stride;

pub use cranelift::target;

use super::group::Coalesced;
use super::ir::{Cfg, Function, Op, Service, Symbol};
use super::opt;
use super::target::Vectors;
use cranelift_jit::JITMemoryProvider;

/// Where the things that a kernel refers to are.
pub trait Addresses {
    fn of_global(&self, name: &Symbol) -> u64;
    /// A C function that takes and gives `u64`.
    fn of_service(&self, service: Service) -> u64;
}

pub struct Compiled {
    /// The address of the C function that `group::Coalesced::entry` describes.
    pub entry: usize,
    /// The most stack that a call may use.
    pub stack_bytes: u64,
    /// The code holds no address of its own or of a library.
    pub is_movable: bool,
}

/// Shows each function in machine form, for inspection.
pub type Observer<'a> = &'a dyn Fn(&Function);

fn to_machine_form(
    function: &Function,
    vectors: Vectors,
    addresses: &dyn Addresses,
    thorough: bool,
) -> Function {
    let mut function = calls::receive_arguments(function);
    if thorough {
        stride::tighten_loops(&mut function);
    }
    if thorough && vectors == Vectors::Avx2 {
        pack::pack(&mut function);
    }
    if function.has(|op| op == Op::Peek) {
        // They become loads, which no longer leave loops.
        let cfg = Cfg::new(&function);
        opt::place(&mut function, &cfg);
    }
    if expand::is_needed(&function, vectors) {
        function = expand::expand(&function, vectors, addresses);
        opt::check("expansion", &function);
    }
    let mut function = split::split(&function, vectors);
    let cfg = Cfg::new(&function);
    if thorough {
        reassociate::reassociate(&mut function, &cfg);
    }
    opt::place(&mut function, &cfg);
    schedule::relieve_pressure(&mut function, &cfg);
    branches::split_conditions(&mut function);
    opt::check("splitting", &function);
    function
}

/// `memory` is given the most bytes that will be asked of what it makes.
pub fn compile(
    coalesced: &Coalesced,
    vectors: Vectors,
    thorough: bool,
    addresses: &dyn Addresses,
    observe: Observer,
    memory: &mut dyn FnMut(usize) -> Option<Box<dyn JITMemoryProvider + Send>>,
) -> Result<Compiled, String> {
    let lower = |function: &Function| to_machine_form(function, vectors, addresses, thorough);
    let entry = to_machine_form(&coalesced.entry, vectors, addresses, false);
    let mut functions: Vec<Function> = coalesced.functions.iter().map(lower).collect();
    functions.iter().for_each(observe);
    let mut stack_bytes = 0;
    let mut emitted = None;
    if vectors == Vectors::Avx2 {
        let name = functions[0].name.clone();
        let code = avx2::emit(std::mem::take(&mut functions))?;
        stack_bytes = code.stack_bytes;
        emitted = Some((name, code.bytes));
    }
    functions.push(entry);
    let compiled = cranelift::compile(&functions, emitted, memory)?;
    Ok(Compiled { stack_bytes: stack_bytes + compiled.stack_bytes, ..compiled })
}
