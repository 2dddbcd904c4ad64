//! Moves between memory order, where a work-item's elements lie together, and one vector for each
//! element. Every shuffle stays within 128-bit segments, where all targets make it cheap.

use crate::compiler::ir::{Access, Args, Builder, Type, Value};

const SEGMENT_BYTES: u32 = 16;

/// Gives one lane's address.
pub type Addresses<'a> = &'a mut dyn FnMut(&mut Builder, u8) -> Value;

/// For `count` elements of each of `lanes` work-items.
pub struct Transposer {
    pub element: Type,
    pub count: u8,
    pub lanes: u8,
    /// In each aligned run of this many lanes, a lane's elements follow those of the lane before.
    pub run: u8,
}

impl Transposer {
    fn segment(&self) -> u8 {
        (SEGMENT_BYTES / self.element.bytes()) as u8
    }

    /// How many elements one access moves, and the lane at which each access of a row starts.
    fn pieces(&self, row: u8) -> (u8, Vec<u8>) {
        let (segment, count) = (self.segment(), self.count);
        let (items, step) = (segment / count, self.run.min(segment / count));
        let in_segment =
            |start: u8| (start + row * items..).take(items.into()).step_by(step.into());
        (step * count, (0..self.lanes).step_by(segment.into()).flat_map(in_segment).collect())
    }

    /// Shuffles each segment of `a` and `b` alike; `pick` numbers the lanes of both segments.
    fn within_segments(
        &self,
        b: &mut Builder,
        [x, y]: [Value; 2],
        pick: impl Fn(u8) -> u8,
    ) -> Value {
        let segment = self.segment();
        let source = |lane: u8| {
            let picked = pick(lane % segment);
            picked / segment * self.lanes + lane / segment * segment + picked % segment
        };
        b.shuffle(x, y, &(0..self.lanes).map(source).collect::<Vec<_>>())
    }

    pub fn load(&self, b: &mut Builder, access: Access, addresses: Addresses) -> Args {
        let Self { element, count, .. } = *self;
        let mut rows = Args::new();
        for row in 0..count {
            let (length, starts) = self.pieces(row);
            let load = |lane| {
                let address = addresses(b, lane);
                b.load(element.with_lanes(length), access, address)
            };
            let pieces: Args = starts.into_iter().map(load).collect();
            rows.push(join(b, &pieces));
        }
        for _ in 0..count.ilog2() {
            let halves = [0, 1]
                .into_iter()
                .flat_map(|odd| rows.chunks(2).map(move |pair| (odd, [pair[0], pair[1]])));
            rows = halves
                .map(|(odd, pair)| self.within_segments(b, pair, |lane| 2 * lane + odd))
                .collect();
        }
        rows
    }

    /// What to store, each piece with the lane at whose address it goes.
    pub fn pieces_of(&self, b: &mut Builder, elements: &[Value]) -> Vec<(u8, Value)> {
        let (count, segment) = (usize::from(self.count), self.segment());
        let mut rows: Args = elements.into();
        for _ in 0..count.ilog2() {
            let zip = |row: usize| {
                let start = (row % 2) as u8 * segment / 2;
                let pair = [rows[row / 2], rows[row / 2 + count / 2]];
                self.within_segments(b, pair, |lane| lane % 2 * segment + start + lane / 2)
            };
            rows = (0..count).map(zip).collect();
        }
        let mut pieces = Vec::new();
        for (row, &vector) in (0..).zip(&rows) {
            let (length, starts) = self.pieces(row);
            pieces.extend(
                (0..)
                    .step_by(length.into())
                    .zip(starts)
                    .map(|(at, lane)| (lane, vector, at..at + length)),
            );
        }
        // In the order of the work-items, in case some of them store to one place.
        pieces.sort_by_key(|piece| piece.0);
        let cut = |(lane, vector, range): (u8, Value, std::ops::Range<u8>)| match range.len() {
            1 => (lane, b.extract(vector, range.start)),
            _ => (lane, b.shuffle(vector, vector, &range.collect::<Vec<_>>())),
        };
        pieces.into_iter().map(cut).collect()
    }
}

/// One vector of the lanes of all the pieces.
pub fn join(b: &mut Builder, pieces: &[Value]) -> Value {
    if pieces.len() == 1 || !b.ty(pieces[0]).is_vector() {
        return b.build(pieces);
    }
    let (low, high) = pieces.split_at(pieces.len() / 2);
    let (low, high) = (join(b, low), join(b, high));
    b.shuffle(low, high, &(0..2 * b.ty(low).lanes).collect::<Vec<_>>())
}
