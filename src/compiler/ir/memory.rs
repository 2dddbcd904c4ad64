//! Building blocks for values as they lie in memory: narrow lanes, reinterpretation, block copies.

use super::{Access, Args, Binary, Builder, Cast, Compare, Scalar, Space, Stored, Type, Value};

/// Copies and fills of more pieces than this are loops.
const MOST_UNROLLED_PIECES: u64 = 64;

impl Builder {
    /// What storing `value` as `stored` and loading it again would give.
    pub fn wrap(&mut self, value: Value, stored: Stored) -> Value {
        let steps = stored.wrapping_steps().iter();
        steps.fold(value, |value, &(op, amount)| self.binary_with(op, value, amount as i64))
    }

    /// The bytes of `value` as little-endian `I32` words, the last one padded with zeros.
    pub fn to_words(&mut self, value: Value, stored: Stored) -> Args {
        let ty = self.ty(value);
        let integer = self.cast(Cast::Bits, value, ty.scalar.as_integer());
        let lanes = self.lanes(integer);
        let lane_bytes = stored.lane_bytes(ty) as usize;
        let mut words = Args::new();
        for (index, &lane) in lanes.iter().enumerate() {
            if lane_bytes == 8 {
                let high = self.binary_with(Binary::ShrU, lane, 32);
                words.extend([lane, high].map(|half| self.cast(Cast::Narrow, half, Scalar::I32)));
                continue;
            }
            let piece = self.binary_with(Binary::And, lane, (1 << (8 * lane_bytes)) - 1);
            match index * lane_bytes % 4 {
                0 => words.push(piece),
                byte => {
                    let placed = self.binary_with(Binary::Shl, piece, 8 * byte as i64);
                    let last = words.len() - 1;
                    words[last] = self.binary(Binary::Or, words[last], placed);
                }
            }
        }
        words
    }

    /// The value whose bytes begin `words`.
    pub fn assemble(&mut self, words: &[Value], ty: Type, stored: Stored) -> Value {
        let lane_bytes = stored.lane_bytes(ty) as usize;
        let mut lanes = Args::new();
        for at in (0..usize::from(ty.lanes)).map(|lane| lane * lane_bytes) {
            lanes.push(if lane_bytes == 8 {
                let [low, high] =
                    [0, 1].map(|half| self.cast(Cast::ZExt, words[at / 4 + half], Scalar::I64));
                let high = self.binary_with(Binary::Shl, high, 32);
                self.binary(Binary::Or, low, high)
            } else {
                let lowered = self.binary_with(Binary::ShrU, words[at / 4], 8 * (at % 4) as i64);
                self.wrap(lowered, stored)
            });
        }
        let integer = self.build(&lanes);
        self.cast(Cast::Bits, integer, ty.scalar)
    }

    /// Reads the bytes of `value` as another type. Bytes past its end are zero.
    pub fn reinterpret(&mut self, value: Value, from: Stored, ty: Type, to: Stored) -> Value {
        let source = self.ty(value);
        if source.lanes == ty.lanes && from.lane_bytes(source) == to.lane_bytes(ty) {
            let same_size = self.cast(Cast::Bits, value, ty.scalar);
            return self.wrap(same_size, to);
        }
        let mut words = self.to_words(value, from);
        let needed = (to.lane_bytes(ty) * u32::from(ty.lanes)).div_ceil(4) as usize;
        let zero = self.int(Type::I32, 0);
        words.resize(needed.max(words.len()), zero);
        self.assemble(&words, ty, to)
    }

    /// Copies `size` bytes between objects that are the same or apart, both aligned to `align`.
    pub fn copy(&mut self, to: (Value, Space), from: (Value, Space), size: u64, align: u32) {
        self.for_each_piece(size, align, |builder, offset, stored| {
            let source = builder.ptr_add(from.0, offset);
            let piece = builder.load(Type::I32, Access::new(from.1).stored_as(stored), source);
            let target = builder.ptr_add(to.0, offset);
            builder.store(Access::new(to.1).stored_as(stored), target, piece);
        });
    }

    /// Sets `size` bytes, aligned to `align`, to zero.
    pub fn clear(&mut self, to: (Value, Space), size: u64, align: u32) {
        self.for_each_piece(size, align, |builder, offset, stored| {
            let target = builder.ptr_add(to.0, offset);
            let zero = builder.int(Type::I32, 0);
            builder.store(Access::new(to.1).stored_as(stored), target, zero);
        });
    }

    fn for_each_piece(&mut self, size: u64, align: u32, visit: impl Fn(&mut Self, Value, Stored)) {
        let (step, stored) = match (size | u64::from(align)).trailing_zeros() {
            0 => (1, Stored::U8),
            1 => (2, Stored::U16),
            _ => (4, Stored::Whole),
        };
        if size / step <= MOST_UNROLLED_PIECES {
            for offset in (0..size).step_by(step as usize) {
                let offset = self.constant(Type::I64, offset);
                visit(self, offset, stored);
            }
            return;
        }
        let start = self.int(Type::I64, 0);
        self.repeat(&[start], |builder, carried| {
            visit(builder, carried[0], stored);
            let next = builder.binary_with(Binary::Add, carried[0], step as i64);
            (builder.compare_with(Compare::LtS, next, size as i64), [next].into())
        });
    }
}
