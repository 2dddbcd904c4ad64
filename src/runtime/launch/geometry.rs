//! Chooses the groups that compiled code runs, and which dimension lies along its vectors.

use super::{NdRange, PREFERRED_GROUP_MULTIPLE};
use crate::compiler::SUB_GROUP_SIZE;
use crate::compiler::group::spec::{Geometry, Grouping, SMALL_RANGE, padded_items};
use crate::compiler::group::{LaneRivals, Lanes};
use crate::runtime::platform::Platform;

/// The most work-items in a group that the driver chooses for a kernel that can tell.
const LARGEST_SUGGESTED: usize = 256;
/// The sizes for one that cannot; few, since each needs its own code. The first is for several rows.
const FUSED_SIZES: [usize; 5] = [2048, 512, 64, 32, 8];
const LONGEST_FUSED_ROW: usize = 256;
/// Uneven work needs this many groups for each thread to be shared out evenly.
const GROUPS_PER_THREAD: usize = 16;
/// A dimension shorter than this fills too little of a vector.
const SHORTEST_LANE_AXIS: usize = 4;

/// What a kernel can tell about its groups.
#[derive(Clone, Copy)]
pub struct Awareness {
    pub cooperates: bool,
    pub sees_groups: bool,
    pub has_collectives: bool,
}

/// A group size that leaves every thread enough groups, but no vector part-filled while that is
/// possible with one group each.
fn fair_share(range: &NdRange, largest: usize) -> usize {
    let items = range.global.iter().fold(1, |all: usize, &size| all.saturating_mul(size));
    let each = items / Platform::get().device.units();
    let share =
        (each / GROUPS_PER_THREAD).max((each / 8).min(64)).max(each.min(PREFERRED_GROUP_MULTIPLE));
    1 << share.clamp(1, largest).ilog2()
}

pub fn suggested_local_size(range: &NdRange) -> [usize; 3] {
    let mut room = fair_share(range, LARGEST_SUGGESTED);
    range.global.map(|global| {
        let mut divisors = (1..=room.min(global)).rev().filter(|&size| global.is_multiple_of(size));
        let whole_vectors =
            divisors.clone().find(|size| size.is_multiple_of(PREFERRED_GROUP_MULTIPLE));
        let size = whole_vectors.or_else(|| divisors.next()).unwrap_or(1);
        room /= size;
        size
    })
}

/// The geometry, then the size of the groups and the range that go in the frame.
pub type Arrangement = (Geometry, [usize; 3], NdRange);

/// `is_general` asks for code that serves any local size.
pub fn arrange(
    range: &NdRange,
    aware: Awareness,
    lanes: Option<Lanes>,
    is_general: bool,
) -> Arrangement {
    if lanes == Some(Lanes::Groups)
        && !is_general
        && let Some(lined_up) = line_up(range, aware)
    {
        return lined_up;
    }
    let preferred = if let Some(Lanes::Dimension(axis)) = lanes { axis } else { 0 };
    let (geometry, size) = choose(range, aware, preferred, is_general);
    (geometry, size, *range)
}

pub fn rivals(range: &NdRange, aware: Awareness, present: Geometry) -> LaneRivals {
    let mut rivals = LaneRivals::default();
    if aware.has_collectives {
        return rivals;
    }
    let may_regroup = !aware.cooperates && !matches!(present.grouping, Grouping::Variable { .. });
    let is_fused = matches!(present.grouping, Grouping::Fused { .. });
    let local = range.local.unwrap_or_else(|| suggested_local_size(range));
    for (d, axis) in present.axes.into_iter().map(usize::from).enumerate().skip(1) {
        let is_long = range.global[axis] >= SHORTEST_LANE_AXIS;
        if is_fused && is_long || local[axis] >= SHORTEST_LANE_AXIS {
            rivals.dimensions.push(d);
        } else if may_regroup && is_long {
            rivals.regroupings.push((Lanes::Dimension(axis), choose(range, aware, axis, false).0));
        }
    }
    let lined_up = line_up(range, aware).filter(|_| may_regroup);
    rivals.regroupings.extend(lined_up.map(|(geometry, ..)| (Lanes::Groups, geometry)));
    rivals
}

fn choose(
    range: &NdRange,
    aware: Awareness,
    preferred: usize,
    is_general: bool,
) -> (Geometry, [usize; 3]) {
    let matters = aware.cooperates || aware.sees_groups;
    let local =
        if matters { range.local.unwrap_or_else(|| suggested_local_size(range)) } else { [1; 3] };
    let is_uniform = !matters
        || range.global.iter().zip(local).all(|(global, local)| global.is_multiple_of(local));
    let is_variable = matters && (is_general || !is_uniform);
    let fills_vectors = local[preferred].is_multiple_of(PREFERRED_GROUP_MULTIPLE);
    let is_fused = !(aware.cooperates || is_variable || aware.sees_groups && fills_vectors);

    let extents = if is_fused { range.global } else { local };
    let longest = extents.into_iter().max().unwrap_or(1);
    let suits = |&axis: &usize| extents[axis] >= SHORTEST_LANE_AXIS.min(longest);
    let axes: [u8; 3] = match [preferred, 0, 1, 2].into_iter().find(suits) {
        _ if aware.has_collectives => [0, 1, 2],
        Some(1) => [1, 0, 2],
        Some(2) => [2, 1, 0],
        _ => [0, 1, 2],
    };
    let physical = |sizes: [usize; 3]| axes.map(|axis| sizes[usize::from(axis)]);
    let narrow = |sizes: [usize; 3]| sizes.map(|size| size as u32);
    let (global, local) = (physical(range.global), physical(local));
    if is_fused {
        let share = fair_share(range, FUSED_SIZES[0]);
        let suits = |&items: &usize| items <= share && (global[1] > 1 || items < FUSED_SIZES[0]);
        let size = fused_size(global, FUSED_SIZES.into_iter().find(suits).unwrap_or(1));
        let is_exact = global.iter().zip(size).all(|(global, size)| global & (size - 1) == 0);
        let grouping = Grouping::Fused { size: narrow(size), local: narrow(local), is_exact };
        return (Geometry { axes, grouping, lined_up: None }, size);
    }
    let grouping = match local {
        _ if is_variable => Grouping::Variable {
            capacity: padded_items(narrow(local)).next_power_of_two().max(256),
            is_flat: aware.has_collectives,
        },
        [x, y, z] if aware.has_collectives && y * z > 1 && x % usize::from(SUB_GROUP_SIZE) != 0 => {
            Grouping::Flattened(narrow(local))
        }
        [2..SHORTEST_LANE_AXIS, y, z] if y * z > 1 => Grouping::Flattened(narrow(local)),
        _ => Grouping::Fixed(narrow(local)),
    };
    (Geometry { axes, grouping, lined_up: None }, local)
}

/// Puts the vectors across groups, if the launch can be run so.
fn line_up(range: &NdRange, aware: Awareness) -> Option<Arrangement> {
    let local = range.local.filter(|_| aware.sees_groups && !aware.cooperates)?;
    let [x, y, z] = [0, 1, 2].map(|d| range.global[d] / local[d]);
    let is_uniform = (0..3).all(|d| range.global[d].is_multiple_of(local[d]));
    let items = range.global.iter().try_fold(1, |all: usize, &size| all.checked_mul(size))?;
    let is_small = items as u64 <= SMALL_RANGE / 2 && range.offset == [0; 3];
    if aware.has_collectives || !is_uniform || !is_small || x <= SHORTEST_LANE_AXIS {
        return None;
    }
    let global = [x, y * local.iter().product::<usize>(), z];
    let range = NdRange { global, local: None, ..*range };
    let (geometry, size) = choose(&range, Awareness { sees_groups: false, ..aware }, 0, false);
    Some((Geometry { lined_up: Some(local.map(|size| size as u32)), ..geometry }, size, range))
}

/// Powers of two. Rows are long, for the prefetchers, yet leave room for several to be interleaved.
fn fused_size(global: [usize; 3], items: usize) -> [usize; 3] {
    let fitting = |extent: usize, room: usize| {
        let size = extent.min(room).next_power_of_two().min(room);
        let wasteful =
            |size: usize| size > 32 && extent.next_multiple_of(size) - extent > extent / 8;
        std::iter::successors(Some(size), |size| Some(size / 2))
            .find(|&size| !wasteful(size))
            .unwrap_or(1)
    };
    let rows = global[1].saturating_mul(global[2]);
    let longest = if rows > 1 {
        (items / rows.min(8).next_power_of_two()).clamp(items.min(16), LONGEST_FUSED_ROW)
    } else {
        items
    };
    let x = fitting(global[0], longest);
    let y = fitting(global[1], items / x);
    [x, y, fitting(global[2], items / x / y)]
}
