//! Joins a work-item's accesses to neighbouring bytes, such as the components of a `float4` or the
//! members of a struct, so that each lane makes one wide access instead of several gathers.

use super::Widener;
use crate::compiler::ir::{Access, Block, Function, Op, Place, Scalar, Stored, Type, Value};
use crate::compiler::opt::alias::{Objects, Write, write_of};
use crate::compiler::target::Vectors;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How far apart in a block the members may stand.
const WINDOW: usize = 384;

/// `count` consecutive elements at `pointer + offset`, all loaded or all stored.
pub struct Bundle {
    pub pointer: Value,
    pub offset: i64,
    pub access: Access,
    pub element: Type,
    pub count: u8,
    /// A store of three bytes or three words, which are likely to follow those of the lane before.
    pub is_ragged: bool,
    /// Each load or store, and its offset within the bundle.
    pub members: SmallVec<(Value, u32), 4>,
}

impl Bundle {
    pub fn single(function: &Function, value: Value) -> Self {
        let Place { pointer, access, ty, .. } = function.place(value).expect("it is an access");
        let (pointer, offset) = function.split_offset(pointer);
        Self {
            pointer,
            offset,
            access,
            element: ty,
            count: 1,
            is_ragged: false,
            members: [(value, 0)].into(),
        }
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

impl Widener<'_> {
    /// The member at which each bundle is emitted, and nothing for its other members.
    pub(super) fn bundles(&self, block: Block) -> FxHashMap<Value, Option<Bundle>> {
        let (function, shapes, objects, lanes) =
            (self.from, self.shapes, self.objects, self.layout.lanes);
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
                let stride = shapes[pointer].stride.map_or(i64::MAX, i64::abs);
                let fit = match is_store {
                    true => Fit::Exact,
                    false if self.may_read_past(pointer) => Fit::Within,
                    false => Fit::BothEnds,
                };
                let is_threes = |bytes: i64| {
                    let has_shuffle = bytes == 12 || self.habits.vectors == Vectors::Avx2;
                    is_store && shapes[pointer].stride == Some(bytes) && has_shuffle
                };
                let run_of = |bytes: i64| {
                    let suits = match bytes {
                        3 | 12 => is_threes(bytes),
                        _ => bytes <= stride || fit == Fit::Within && bytes < 2 * stride + 1,
                    };
                    let run = covering(rest, bytes, fit).filter(|_| suits)?;
                    order.allows(run, is_store).then_some((bytes, run))
                };
                let Some((bytes, run)) = [16, 12, 8, 4, 3].into_iter().find_map(run_of) else {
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
                    count: (bytes as u32).div_ceil(element.bytes()) as u8,
                    is_ragged: bytes % 3 == 0,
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
}

/// How members must fill a bundle.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Exact,
    BothEnds,
    /// Half the size would not hold them, or they are narrow.
    Within,
}

/// The first members, if they make a bundle of `bytes`.
fn covering(members: &[Member], bytes: i64, fit: Fit) -> Option<&[Member]> {
    let (start, is_wide) = (members[0].offset, members[0].place.bytes() == 8);
    let mut end = start;
    let mut joins = |member: &&Member| {
        let size = i64::from(member.place.bytes());
        let is_next = if fit == Fit::Exact { member.offset == end } else { member.offset >= end };
        let fits = is_next
            && (size == 8) == is_wide
            && (member.offset - start) % size == 0
            && member.offset + size <= start + bytes;
        end = if fits { member.offset + size } else { end };
        fits
    };
    let run = &members[..members.iter().take_while(&mut joins).count()];
    let is_enough = match end - start {
        covered if covered == bytes => run.len() > 1,
        _ if fit != Fit::Within || run.is_empty() => false,
        covered => bytes == 4 || covered > bytes / 2 && run.len() > 1,
    };
    is_enough.then_some(run)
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
