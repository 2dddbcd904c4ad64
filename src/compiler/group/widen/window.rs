//! Accesses whose lanes lie close together, made through a few whole vectors of the memory around
//! them, called windows.

use super::Widener;
use super::access::Task;
use super::pattern::Pattern;
use crate::compiler::ir::{Args, Builder, Stored, Type, Value};
use crate::compiler::target::Vectors;
use smallvec::SmallVec;

const MOST_LOADED: usize = 3;
const MOST_STORED: usize = 2;
const SEGMENT_BYTES: i64 = 16;

/// Where each window starts, and for each lane its window and its place there.
struct Windows {
    starts: SmallVec<i64, 4>,
    places: SmallVec<(usize, u8), 8>,
}

impl Windows {
    /// For lanes of `size` bytes. Unless it `may_overhang`, no window passes the last lane.
    fn new(at: &Pattern, size: i64, may_overhang: bool) -> Option<Self> {
        let bytes = size * at.distances.len() as i64;
        let last_start = if may_overhang { i64::MAX } else { at.greatest() + size - bytes };
        let mut sorted = at.distances.clone();
        sorted.sort_unstable();
        if last_start < sorted[0] || sorted.iter().any(|it| (it - sorted[0]) % size != 0) {
            return None;
        }
        let mut starts = SmallVec::<i64, 4>::new();
        for distance in sorted {
            if starts.last().is_none_or(|start| distance >= start + bytes) {
                // Windows that abut leave odd strides in different places, which need only blends.
                let abutting = starts.last().map(|start| start + bytes);
                let start =
                    abutting.filter(|start| distance < start + size * 2).unwrap_or(distance);
                starts.push(start.min(last_start));
            }
        }
        let place = |&distance: &i64| {
            let window = starts.iter().position(|start| distance < start + bytes).unwrap_or(0);
            (window, ((distance - starts[window]) / size) as u8)
        };
        Some(Self { places: at.distances.iter().map(place).collect(), starts })
    }

    /// Puts each lane of the windows in its place.
    fn pick(&self, b: &mut Builder, windows: &[Value]) -> Value {
        let lanes = self.places.len() as u8;
        let mut owners = [None; 8];
        let are_apart = self.places.iter().all(|&(window, place)| {
            owners[usize::from(place)].replace(window).is_none_or(|other| other == window)
        });
        let mut all = windows[0];
        for (next, &window) in windows.iter().enumerate().skip(1) {
            let source = |lane: u8| match self.places[usize::from(lane)] {
                _ if are_apart => lane + lanes * u8::from(owners[usize::from(lane)] == Some(next)),
                (own, place) if own == next => lanes + place,
                (_, place) if next == 1 => place,
                _ => lane,
            };
            all = b.shuffle(all, window, &(0..lanes).map(source).collect::<Vec<_>>());
        }
        let places: Vec<u8> = self.places.iter().map(|&(_, place)| place).collect();
        if are_apart { b.shuffle(all, all, &places) } else { all }
    }
}

impl Widener<'_> {
    /// For a bundle of one whole element.
    pub(super) fn load_through_windows(&mut self, task: Task, at: &Pattern) -> Option<Value> {
        let (bundle, ty) = (task.bundle, self.vector_type(task));
        let may_overhang = self.may_read_past(bundle.pointer);
        let load = |b: &mut Builder, ty: Type, start: i64| {
            let address = b.offset(at.base, bundle.offset + start);
            b.load(ty, bundle.access.stored_as(Stored::Whole), address)
        };
        let windows = Windows::new(at, bundle.bytes(), may_overhang);
        if let Some(windows) =
            windows.filter(|it| it.starts.len() <= MOST_LOADED.min(usize::from(ty.lanes) / 2))
        {
            let loaded: Args = windows.starts.iter().map(|&it| load(self.b, ty, it)).collect();
            return Some(windows.pick(self.b, &loaded));
        }
        let first = |segment: &[i64]| segment.iter().copied().min().unwrap_or(0);
        let fits =
            |segment: &[i64]| segment.iter().all(|it| it + 4 - first(segment) <= SEGMENT_BYTES);
        if !may_overhang
            || self.habits.vectors != Vectors::Avx2
            || ty.element() != Type::I32
            || !at.distances.chunks(4).all(fits)
        {
            return None;
        }
        let starts: SmallVec<i64, 2> = at.distances.chunks(4).map(first).collect();
        let segments: Args = starts.iter().map(|&it| load(self.b, ty.with_lanes(4), it)).collect();
        let joined = super::transpose::join(self.b, &segments);
        Some(self.b.pick_bytes(joined, |byte| {
            Some(at.distances[byte as usize / 4] - starts[byte as usize / 16] + byte % 4)
        }))
    }

    /// For a bundle of one whole element. Gives whether it could.
    pub(super) fn store_through_windows(&mut self, task: Task, at: &Pattern) -> bool {
        let (bundle, ty) = (task.bundle, self.vector_type(task));
        let Some(windows) = Windows::new(at, bundle.bytes(), true) else { return false };
        // Of the lanes that store to one place, the last wins.
        let owner = |place| windows.places.iter().rposition(|&own| own == place).map(|it| it as u8);
        let is_covered = (0..ty.lanes).all(|place| owner((0, place)).is_some());
        let most = MOST_STORED.min(usize::from(ty.lanes) / 4);
        if !is_covered && (windows.starts.len() > most || !self.is_in_arena(task)) {
            return false;
        }
        for (window, &start) in windows.starts.iter().enumerate() {
            let address = self.b.offset(at.base, bundle.offset + start);
            let old =
                if is_covered { task.stored[0] } else { self.b.load(ty, bundle.access, address) };
            let source = |place: u8| owner((window, place)).unwrap_or(ty.lanes + place);
            let new =
                self.b.shuffle(task.stored[0], old, &(0..ty.lanes).map(source).collect::<Vec<_>>());
            self.b.store(bundle.access, address, new);
        }
        true
    }
}
