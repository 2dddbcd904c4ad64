//! The SPIR-V front end: from one module to IR.
//!
//! `words` cuts the module into instructions, `declarations` reads all that stands outside the
//! functions, and `lower` turns the functions that are needed into IR. Any input gives either IR
//! that passes the verifier, or an error that names the instruction at fault.

/// Returns an error with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

mod constants;
mod declarations;
mod decorations;
mod kernels;
mod lower;
pub mod support;
mod types;
mod words;

pub use words::is_module;

use super::builtins::{Mode, Overload};
use super::front::Output;
use super::front::limits::{MAX_CONSTANT_BYTES, MAX_INSTRUCTIONS, with_stack};
use super::ir::Symbol;
use super::options::Options;
use constants::Constant;
use declarations::Function;
use decorations::Decorations;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use spirv::{BuiltIn, Op};
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::rc::Rc;
use types::{Type, Types};
use words::{Id, Inst};

/// The error is a message for the log.
type Result<T = ()> = std::result::Result<T, String>;

/// The bits that the host gave to specialisation constants, by their `SpecId`.
pub type Specializations = BTreeMap<u32, u64>;

/// A module that has a supported header, and is made of whole, known instructions.
#[derive(Debug)]
pub struct Module {
    bytes: Vec<u8>,
    /// The size in bytes of each specialisation constant.
    constant_sizes: FxHashMap<u32, usize>,
}

/// What an id outside the functions stands for, other than a type.
#[derive(Clone)]
enum Entity<'m> {
    /// A variable is the constant that is its address.
    Constant(Type, Constant),
    BuiltIn(Type, BuiltIn),
    Function(Rc<Function<'m>>),
    Text(Symbol),
    InstructionSet {
        has_meaning: bool,
    },
}

/// What every stage needs.
struct Context<'m> {
    mode: Mode,
    specializations: &'m Specializations,
    /// Tells this module's internal symbols from those of others.
    tag: u64,
    decorations: Decorations,
    types: Types,
    entities: FxHashMap<Id, Entity<'m>>,
    overloads: FxHashMap<String, Rc<[Overload]>>,
    /// How many more instructions, and parts of constants, may be made.
    room: usize,
    /// How many more bytes the variables may have.
    storage: u64,
    output: Output,
    /// Definitions that give way to another unit's.
    replaceable: FxHashSet<Symbol>,
}

impl Module {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let words = words::of_module(bytes)?;
        let constant_sizes = constant_sizes(&words::instructions(&words)?)?;
        Ok(Self { bytes: bytes.into(), constant_sizes })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn constant_size(&self, spec_id: u32) -> Option<usize> {
        self.constant_sizes.get(&spec_id).copied()
    }

    /// Gives the unit and its `LinkOnceODR` definitions. In a whole program, only what the
    /// kernels use is lowered.
    pub fn compile(
        &self,
        specializations: &Specializations,
        options: &Options,
        is_whole_program: bool,
    ) -> Result<(Output, FxHashSet<Symbol>)> {
        with_stack(|| {
            let words = words::of_module(&self.bytes)?;
            let insts = words::instructions(&words)?;
            let mut cx = Context {
                mode: Mode { relaxed: options.unsafe_math },
                specializations,
                tag: FxBuildHasher.hash_one((&words, specializations, options.lasting())),
                decorations: Decorations::read(&insts)?,
                types: Types::default(),
                entities: FxHashMap::default(),
                overloads: FxHashMap::default(),
                room: MAX_INSTRUCTIONS,
                storage: MAX_CONSTANT_BYTES,
                output: Output::default(),
                replaceable: FxHashSet::default(),
            };
            let mut roots = cx.declare(&insts)?;
            if is_whole_program {
                roots.clear();
            }
            roots.extend(cx.describe_kernels(&insts, options.uniform_groups)?);
            cx.lower_functions(roots)?;
            Ok((cx.output, cx.replaceable))
        })
    }
}

fn constant_sizes(insts: &[Inst]) -> Result<FxHashMap<u32, usize>> {
    let decorations = Decorations::read(insts)?;
    let (mut of_types, mut sizes) = (FxHashMap::default(), FxHashMap::default());
    for inst in insts {
        match (inst.op, inst.operands.rest()) {
            (Op::TypeBool, &[ty]) => _ = of_types.insert(ty, 1),
            (Op::TypeInt | Op::TypeFloat, &[ty, bits @ ..=64, ..]) => {
                of_types.insert(ty, bits as usize / 8);
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, &[ty, id, ..]) => {
                sizes.extend(decorations.of(id).spec_id.zip(of_types.get(&ty).copied()));
            }
            _ => {}
        }
    }
    Ok(sizes)
}

impl Context<'_> {
    fn check_room(&self, work: usize) -> Result {
        require!(
            work <= self.room,
            "the number of instructions exceeds the limit of {MAX_INSTRUCTIONS}"
        );
        Ok(())
    }

    fn spend(&mut self, work: usize) -> Result {
        self.check_room(work).map(|()| self.room -= work)
    }
}
