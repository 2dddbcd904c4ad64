//! One work-item's code with everything inlined, and with all that it learns from outside turned
//! into parameters or, where the variant knows it, constants.

use super::spec::{Grouping, Known, SMALL_RANGE, Spec};
use crate::compiler::image::CODE_SHIFT;
use crate::compiler::ir::{Args, Binary, Builder, Cast, Compare, Facts, Function, Query, Scalar};
use crate::compiler::ir::{Symbol, Type, Value};
use crate::compiler::opt::inline::Inliner;
use crate::compiler::opt::library::Library;
use crate::compiler::program::{Kernel, ParamKind};
use rustc_hash::FxHashSet;

/// No local size is larger.
pub const MAX_GROUP_SIZE: usize = 4096;

/// The parameters that come before the kernel's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The `I32` place in the physical group, in a physical dimension.
    Id(usize),
    /// The `I32` place among the work-items that run at once.
    Lane,
    Arena,
    Query(Query, usize),
}

const QUERIES: [Query; 7] = [
    Query::GroupId,
    Query::LocalSize,
    Query::EnqueuedLocalSize,
    Query::GlobalSize,
    Query::NumGroups,
    Query::GlobalOffset,
    Query::WorkDim,
];

impl Input {
    pub const COUNT: usize = 5 + 3 * QUERIES.len();

    pub fn all() -> impl Iterator<Item = Self> {
        let queries =
            QUERIES.into_iter().flat_map(|query| (0..3).map(move |d| Self::Query(query, d)));
        (0..3).map(Self::Id).chain([Self::Lane, Self::Arena]).chain(queries)
    }

    pub fn index(self) -> usize {
        Self::all().position(|input| input == self).expect("the query is an input")
    }

    pub fn of(self, function: &Function) -> Value {
        function.params()[self.index()]
    }

    fn ty(self, spec: &Spec) -> Type {
        match self {
            Self::Arena => Type::POINTER,
            Self::Query(..) if !spec.small_range => Type::I64,
            _ => Type::I32,
        }
    }

    fn bounds(self, spec: &Spec) -> Option<(u64, u64)> {
        let size = |d: usize| spec.geometry.grouping.size().map(|size| u64::from(size[d]));
        let most = MAX_GROUP_SIZE as u64;
        let exactly = |number: u64| (number, number);
        let local = |d: usize| match spec.geometry.grouping {
            Grouping::Flattened(local) => Some(u64::from(local[d])),
            _ => size(d),
        };
        let global = |d: usize| spec.global_size.map(|global| global[d]);
        let groups = |d: usize| Some(global(d)?.div_ceil(local(d)?));
        let most_groups = |d: usize| groups(d).unwrap_or(SMALL_RANGE / local(d).unwrap_or(1));
        Some(match self {
            Self::Id(d) => (0, size(d).unwrap_or(most) - 1),
            Self::Lane => (0, most),
            Self::Arena => return None,
            Self::Query(Query::WorkDim, _) => (1, 3),
            Self::Query(Query::LocalSize | Query::EnqueuedLocalSize, d) => {
                local(d).map_or((1, most), exactly)
            }
            Self::Query(Query::GlobalOffset, _) if spec.zero_offset => exactly(0),
            _ if !spec.small_range => return None,
            Self::Query(Query::GroupId, d) => (0, most_groups(d) - 1),
            Self::Query(Query::NumGroups, d) => groups(d).map_or((1, most_groups(d)), exactly),
            Self::Query(Query::GlobalSize, d) => global(d).map_or((1, SMALL_RANGE), exactly),
            Self::Query(..) => (0, SMALL_RANGE - 1),
        })
    }

    /// The parameter, or the constant that it is known to be.
    pub fn read(self, b: &mut Builder) -> Value {
        let param = self.of(&b.function);
        let Facts { low, high, .. } = b.function[param].facts;
        if low == high { b.int(b.ty(param), low) } else { param }
    }
}

/// The places of the parameters that point into objects.
pub fn pointer_params(kernel: &Kernel) -> Vec<usize> {
    let is_pointer = |kind| matches!(kind, ParamKind::Pointer(_) | ParamKind::Aggregate { .. });
    let places = (Input::COUNT..).zip(&kernel.params);
    places.filter(|(_, param)| is_pointer(param.kind)).map(|(place, _)| place).collect()
}

pub fn item_function(
    library: &Library,
    kernel: &Kernel,
    called: &FxHashSet<Symbol>,
    spec: &Spec,
) -> Function {
    let source = library.source(&kernel.symbol);
    let mut types: Vec<Type> = Input::all().map(|input| input.ty(spec)).collect();
    types.extend(source.types_of(source.params()));
    let mut b = Builder::new(kernel.symbol.clone(), &types, Type::VOID);
    let params = b.params();
    for (input, &param) in Input::all().zip(&params) {
        if let Some((low, high)) = input.bounds(spec) {
            b.function[param].facts = Facts::between(b.ty(param).scalar, low.into(), high.into());
        }
    }
    let args = params[Input::COUNT..].iter().zip(&spec.params);
    let args: Args = args.map(|(&param, &known)| specialise(&mut b, param, known)).collect();
    let inside = is_inside_range(&mut b, spec);
    let query = |b: &mut Builder, query: Query, dimension: usize| {
        let physical = spec.geometry.axes.iter().position(|&axis| usize::from(axis) == dimension);
        let answer = match spec.geometry.lined_up {
            Some(local) => lined_up_answer(b, spec, query, dimension, local.map(i64::from)),
            None => answer(b, spec, query, physical.expect("the axes are a permutation")),
        };
        b.cast(Cast::SExt, answer, Scalar::I64)
    };
    let mut inliner = Inliner { library, called, query: &query };
    b.if_else(inside, |b| inliner.inline(b, &kernel.symbol, &args), |_| Args::new());
    b.ret(None);
    b.finish()
}

fn specialise(b: &mut Builder, param: Value, known: Known) -> Value {
    match known {
        Known::Nothing => param,
        Known::Bits(bits) => b.constant(b.ty(param), bits),
        Known::ImageCode(code) => {
            let address = b.binary_with(Binary::And, param, (1 << CODE_SHIFT) - 1);
            b.binary_with(Binary::Or, address, i64::from(code) << CODE_SHIFT)
        }
    }
}

/// Fused groups may hang over the edge of the range.
fn is_inside_range(b: &mut Builder, spec: &Spec) -> Value {
    let mut inside = b.boolean(true);
    if let Grouping::Fused { size, is_exact: false, .. } = spec.geometry.grouping {
        for d in (0..3).filter(|&d| size[d] > 1) {
            let (place, end) =
                (place_in_range(b, spec, d), Input::Query(Query::GlobalSize, d).read(b));
            let before_end = b.compare(Compare::LtU, place, end);
            inside = b.binary(Binary::And, inside, before_end);
        }
    }
    inside
}

/// The place in the group that is run, which for fused groups is not the program's local id.
fn place_in_group(b: &mut Builder, spec: &Spec, d: usize) -> Value {
    let place = match spec.geometry.grouping {
        Grouping::Flattened(_) | Grouping::Variable { is_flat: true, .. } => {
            let sizes = [0, 1, 2].map(|d| {
                let size = Input::Query(Query::LocalSize, d).read(b);
                b.cast(Cast::Narrow, size, Scalar::I32)
            });
            let linear = Input::Id(0).read(b);
            let row = sizes[..d].iter().fold(linear, |rest, &by| b.binary(Binary::DivU, rest, by));
            b.binary(Binary::RemU, row, sizes[d])
        }
        _ => Input::Id(d).read(b),
    };
    b.cast(Cast::SExt, place, if spec.small_range { Scalar::I32 } else { Scalar::I64 })
}

/// The global id without the offset.
fn place_in_range(b: &mut Builder, spec: &Spec, d: usize) -> Value {
    let group = Input::Query(Query::GroupId, d).read(b);
    let size = Input::Query(Query::EnqueuedLocalSize, d).read(b);
    let mut start = b.binary(Binary::Mul, group, size);
    if spec.small_range {
        // Changes nothing, but shows that adding to it cannot overflow.
        start = b.binary_with(Binary::And, start, SMALL_RANGE as i64 - 1);
    }
    let place = place_in_group(b, spec, d);
    b.binary(Binary::Add, start, place)
}

fn answer(b: &mut Builder, spec: &Spec, query: Query, d: usize) -> Value {
    let seen_size = match spec.geometry.grouping {
        Grouping::Fused { local, .. } => Some(i64::from(local[d])),
        _ => None,
    };
    match (query, seen_size) {
        (Query::GlobalId, _) => {
            let place = place_in_range(b, spec, d);
            let offset = Input::Query(Query::GlobalOffset, d).read(b);
            b.binary(Binary::Add, place, offset)
        }
        (Query::LocalId, None) => place_in_group(b, spec, d),
        (Query::LocalId | Query::GroupId, Some(size)) => {
            let place = place_in_range(b, spec, d);
            b.binary_with(
                if query == Query::LocalId { Binary::RemU } else { Binary::DivU },
                place,
                size,
            )
        }
        (Query::LocalSize | Query::EnqueuedLocalSize, Some(size)) => b.int(Type::I32, size),
        (Query::NumGroups, Some(size)) => {
            let global = Input::Query(Query::GlobalSize, d).read(b);
            b.binary_with(Binary::DivU, global, size)
        }
        (Query::WorkDim, _) => Input::Query(query, 0).read(b),
        _ => Input::Query(query, d).read(b),
    }
}

fn lined_up_answer(b: &mut Builder, spec: &Spec, query: Query, d: usize, local: [i64; 3]) -> Value {
    let mut in_groups = |query: Query| {
        let whole = answer(b, spec, query, d);
        b.binary_with(Binary::DivU, whole, if d == 1 { local.iter().product() } else { 1 })
    };
    match query {
        Query::GroupId => in_groups(Query::GlobalId),
        Query::NumGroups => in_groups(Query::GlobalSize),
        Query::GlobalSize => {
            let groups = in_groups(Query::GlobalSize);
            b.binary_with(Binary::Mul, groups, local[d])
        }
        Query::GlobalId => {
            let group = in_groups(Query::GlobalId);
            let start = b.binary_with(Binary::Mul, group, local[d]);
            let place = lined_up_answer(b, spec, Query::LocalId, d, local);
            b.binary(Binary::Add, start, place)
        }
        Query::LocalId => {
            let place = place_in_range(b, spec, 1);
            let row = b.binary_with(Binary::DivU, place, local[..d].iter().product());
            b.binary_with(Binary::RemU, row, local[d])
        }
        Query::LocalSize | Query::EnqueuedLocalSize => b.int(Type::I32, local[d]),
        _ => answer(b, spec, query, d),
    }
}
