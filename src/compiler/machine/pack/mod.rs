//! Does the arithmetic that ends in narrow stores in lanes of 8 or 16 bits. For AVX2.
//!
//! The IR holds narrow integers in 32-bit lanes, so a tile's bytes are spread over several vectors.
//! From each run of neighbouring stores, `tree` follows those vectors back for as long as they are
//! made alike, and the width that saves the most instructions replaces them.

mod tree;

use crate::compiler::ir::{Block, Cfg, Function, Op, Place, Stored, Value};
use crate::compiler::opt;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tree::Tree;

/// The bits of a lane and the number of lanes, for each way to fill a register or its lower half.
const FORMS: [(u32, u32); 3] = [(8, 32), (16, 16), (8, 16)];

/// Many runs may each try the same large tree, so the search ends at this many times the values.
const MOST_GROWTH: usize = 16;

/// Vectors whose lanes follow each other.
type Members = SmallVec<Value, 4>;

struct Survey {
    places: SecondaryMap<Value, Option<(Block, usize)>>,
    uses: SecondaryMap<Value, u32>,
}

fn narrow_access(function: &Function, value: Value) -> Option<Place> {
    function.place(value).filter(|place| {
        let is_plain = !place.is_masked && !place.access.volatile;
        is_plain && place.access.stored != Stored::Whole && matches!(place.ty.lanes, 8 | 16)
    })
}

pub fn pack(function: &mut Function) {
    let is_narrow_store = |function: &Function, value: Value| {
        function[value].ty.is_void() && narrow_access(function, value).is_some()
    };
    if !function.insts().any(|value| is_narrow_store(function, value)) {
        return;
    }
    let cfg = Cfg::new(function);
    let survey = Survey::new(function, &cfg);
    let most_values = function.values.len() * MOST_GROWTH;
    let mut followers = FxHashMap::<Value, Vec<Value>>::default();
    let mut is_replaced = SecondaryMap::<Value, bool>::new();
    for &block in &cfg.order {
        let mut accesses = function[block].insts.clone();
        accesses.retain(|&value| !function[value].op.is_pure());
        let mut rest = &accesses[..];
        while let Some(&first) = rest.first()
            && !function[block].cold
            && function.values.len() < most_values
        {
            let best = is_narrow_store(function, first).then(|| survey.best_tree(function, rest));
            let (count, made) = best.flatten().unwrap_or_default();
            rest[..count].iter().for_each(|&store| is_replaced[store] = true);
            made.into_iter().for_each(|(after, new)| followers.entry(after).or_default().push(new));
            rest = &rest[count.max(1)..];
        }
    }
    for &block in &cfg.order {
        for value in std::mem::take(&mut function[block].insts) {
            let own = (!is_replaced[value]).then_some(value);
            function[block]
                .insts
                .extend(own.into_iter().chain(followers.remove(&value).into_iter().flatten()));
        }
    }
    opt::check("packing", function);
    opt::simplify(function);
}

impl Survey {
    fn new(function: &Function, cfg: &Cfg) -> Self {
        let (mut places, mut uses) = (SecondaryMap::new(), SecondaryMap::<Value, u32>::new());
        for &block in &cfg.order {
            for (at, &value) in function[block].insts.iter().enumerate() {
                places[value] = Some((block, at));
            }
            function.uses_in(block).for_each(|value| uses[value] += 1);
        }
        Self { places, uses }
    }

    /// How many of the first accesses to replace, and each new instruction after an old one.
    fn best_tree(
        &self,
        function: &mut Function,
        accesses: &[Value],
    ) -> Option<(usize, Vec<(Value, Value)>)> {
        let first = narrow_access(function, accesses[0])?;
        let stored_bits = 8 * first.access.stored.lane_bytes(first.ty);
        let attempts = FORMS.into_iter().flat_map(|form| [(form, false), (form, true)]);
        let grow = |((bits, lanes), is_deep): ((u32, u32), bool)| {
            let stores = accesses.get(..(lanes / u32::from(first.ty.lanes)) as usize)?;
            (bits >= stored_bits && self.are_one_run(function, stores)).then_some(())?;
            let mut tree = Tree::new(function, self, bits, lanes, is_deep);
            tree.store(stores);
            Some((tree.saving() * 32 / i64::from(lanes), stores.len(), tree.made))
        };
        let best = attempts.filter_map(grow).max_by_key(|attempt| attempt.0)?;
        (best.0 > 0).then_some((best.1, best.2))
    }

    /// The member that comes last, if they are instructions of one block.
    fn last_of(&self, members: &[Value]) -> Option<Value> {
        let (block, _) = self.places[members[0]]?;
        let is_here = |&member: &Value| self.places[member].is_some_and(|place| place.0 == block);
        members
            .iter()
            .all(is_here)
            .then(|| members.iter().copied().max_by_key(|&it| self.places[it]))?
    }

    /// They are like accesses to bytes that follow each other, with no other effect among them.
    fn are_one_run(&self, function: &Function, members: &[Value]) -> bool {
        let Some(first) = narrow_access(function, members[0]) else { return false };
        let (base, start) = function.split_offset(first.pointer);
        let follows = |(index, &member): (i64, &Value)| {
            narrow_access(function, member).is_some_and(|place| {
                (function[member].op, place.ty) == (function[members[0]].op, first.ty)
                    && function.split_offset(place.pointer)
                        == (base, start.wrapping_add(index * i64::from(first.bytes())))
            })
        };
        let is_undisturbed = |last: Value| {
            let (block, end) = self.places[last].expect("it is an instruction");
            let earliest = members.iter().filter_map(|&it| self.places[it]).map(|it| it.1).min();
            let disturbs = |&other: &Value| {
                let op = function[other].op;
                op.has_effect() && op != Op::Prefetch && !members.contains(&other)
            };
            !function[block].insts[earliest.unwrap_or(end)..end].iter().any(disturbs)
        };
        (0..).zip(members).all(follows) && self.last_of(members).is_some_and(is_undisturbed)
    }
}
