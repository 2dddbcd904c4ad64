//! Joins a work-item's accesses to neighbouring bytes, such as the components of a `float4` or the
//! members of a struct, so that each lane makes one wide access instead of several gathers.

use crate::compiler::group::shape::Shapes;
use crate::compiler::ir::{Access, Block, Function, Op, Place, Scalar, Stored, Type, Value};
use crate::compiler::opt::alias::{Objects, Write, write_of};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

/// How far apart in a block the members may stand.
const WINDOW: usize = 384;

/// `count` consecutive elements at `pointer + offset`, all loaded or all stored.
pub struct Bundle {
    pub pointer: Value,
    pub offset: i64,
    pub access: Access,
    pub element: Type,
    pub count: u8,
    /// Each load or store, and its offset within the bundle.
    pub members: SmallVec<[(Value, u32); 4]>,
}

impl Bundle {
    pub fn single(function: &Function, value: Value) -> Self {
        let Place { pointer, access, ty, .. } = function.place(value).expect("it is an access");
        let (pointer, offset) = function.split_offset(pointer);
        Self { pointer, offset, access, element: ty, count: 1, members: smallvec![(value, 0)] }
    }

    pub fn element_bytes(&self) -> i64 {
        self.access.bytes(self.element).into()
    }

    pub fn bytes(&self) -> i64 {
        self.element_bytes() * i64::from(self.count)
    }
}

#[derive(Clone, Copy)]
struct Member {
    value: Value,
    at: usize,
    place: Place,
    offset: i64,
}

/// The member at which each bundle is emitted, and nothing for its other members.
pub fn find(
    function: &Function,
    block: Block,
    shapes: &Shapes,
    objects: &Objects,
    lanes: u8,
) -> FxHashMap<Value, Option<Bundle>> {
    let insts = &function[block].insts;
    let mut families = FxHashMap::<(Value, Op), Vec<Member>>::default();
    for (at, &value) in insts.iter().enumerate().filter(|_| lanes > 1) {
        let Some(place) = function.place(value).filter(|place| !place.access.volatile) else {
            continue;
        };
        let (base, offset) = function.split_offset(place.pointer);
        if shapes[base].stride.is_none_or(|stride| stride.abs() > place.bytes().into()) {
            let whole = place.access.stored_as(Stored::Whole);
            let kind =
                if function[value].ty.is_void() { Op::Store(whole) } else { Op::Load(whole) };
            families.entry((base, kind)).or_default().push(Member { value, at, place, offset });
        }
    }
    let mut found = FxHashMap::default();
    let mut order = Order { function, objects, insts, made_at: (0..insts.len()).collect() };
    for ((pointer, kind), mut family) in families {
        family.sort_by_key(|member| (member.offset, member.at));
        let is_store = matches!(kind, Op::Store(_));
        let mut rest = &family[..];
        while let Some(first) = rest.first() {
            let fits = |&(bytes, run): &(i64, &[Member])| {
                let stride = shapes[pointer].stride.map_or(i64::MAX, i64::abs);
                bytes <= stride && order.allows(run, is_store)
            };
            let runs = [16, 8, 4]
                .into_iter()
                .filter_map(|bytes| Some((bytes, covering(rest, bytes, is_store)?)));
            let Some((bytes, run)) = runs.into_iter().find(fits) else {
                rest = &rest[1..];
                continue;
            };
            let element = match first.place.ty.scalar {
                scalar if scalar.bits() == 64 || first.place.bytes() == 4 => scalar,
                _ => Scalar::I32,
            };
            let bundle = Bundle {
                pointer,
                offset: first.offset,
                access: first.place.access.stored_as(Stored::Whole),
                element: Type::new(element, 1),
                count: (bytes / i64::from(element.bytes())) as u8,
                members: run
                    .iter()
                    .map(|member| (member.value, (member.offset - first.offset) as u32))
                    .collect(),
            };
            found.extend(run.iter().map(|member| (member.value, None)));
            let to = leader(run, is_store);
            run.iter().for_each(|member| order.made_at[member.at] = to);
            found.insert(insts[to], Some(bundle));
            rest = &rest[run.len()..];
        }
    }
    found
}

/// The first members, if they reach both ends of `bytes`. Stores must also leave no gap.
fn covering(members: &[Member], bytes: i64, is_store: bool) -> Option<&[Member]> {
    let (start, is_wide) = (members[0].offset, members[0].place.bytes() == 8);
    let mut end = start;
    for (count, member) in (1..).zip(members) {
        let size = i64::from(member.place.bytes());
        let is_next = if is_store { member.offset == end } else { member.offset >= end };
        if !is_next || (size == 8) != is_wide || (member.offset - start) % size != 0 {
            return None;
        }
        end = member.offset + size;
        if end >= start + bytes {
            return (end == start + bytes && count > 1).then(|| &members[..count]);
        }
    }
    None
}

/// The block's accesses, and where each will be made.
struct Order<'a> {
    function: &'a Function,
    objects: &'a Objects,
    insts: &'a [Value],
    made_at: Vec<usize>,
}

/// Loads are all made at the first, and stores at the last.
fn leader(run: &[Member], is_store: bool) -> usize {
    let places = run.iter().map(|member| member.at);
    (if is_store { places.max() } else { places.min() }).expect("the run has members")
}

impl Order<'_> {
    /// No member would change places with an access to the same bytes, wherever that has moved.
    fn allows(&self, run: &[Member], is_store: bool) -> bool {
        let to = leader(run, is_store);
        run.iter().all(|member| {
            let near =
                member.at.saturating_sub(2 * WINDOW)..self.insts.len().min(member.at + 2 * WINDOW);
            let mut passed =
                near.filter(|&at| at != member.at && (at < member.at) != (self.made_at[at] < to));
            member.at.abs_diff(to) <= WINDOW
                && passed.all(|at| {
                    let (function, other) = (self.function, self.insts[at]);
                    let read = function.place(other).filter(|_| is_store).map(Write::At);
                    let conflict = write_of(function, other).or(read);
                    conflict
                        .is_none_or(|write| !self.objects.may_change(function, write, member.place))
                })
        })
    }
}
