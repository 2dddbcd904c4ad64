//! The changes to a plan that tuning tries, in order.

use crate::compiler::group::Decisions;
use crate::compiler::group::spec::{Plan, Rows, Style};

pub struct Variation {
    /// Gives nothing where it would make no difference.
    pub vary: fn(Plan, &Decisions) -> Option<Plan>,
    /// The challenger must take less than this share of the champion's time.
    pub winning_ratio: f64,
    /// It is tried again for as long as it wins.
    pub repeats: bool,
}

const fn once(vary: fn(Plan, &Decisions) -> Option<Plan>) -> Variation {
    Variation { vary, winning_ratio: 0.96, repeats: false }
}

const fn repeated(vary: fn(Plan, &Decisions) -> Option<Plan>) -> Variation {
    Variation { repeats: true, ..once(vary) }
}

pub const VARIATIONS: [Variation; 12] = [
    once(|plan, made| {
        made.has_far_strides.then_some(Plan { interchange: !plan.interchange, ..plan })
    }),
    once(|plan, made| {
        let style = if made.is_across { Style::Within } else { Style::Across };
        made.has_own_vectors.then_some(Plan { style, ..plan })
    }),
    // Scalar code must win clearly here, since it rules out the variations of vector code below.
    Variation {
        winning_ratio: 0.8,
        ..once(|plan, made| {
            made.has_doubtful_regions.then_some(Plan { style: Style::Wary, ..plan })
        })
    },
    once(|plan, made| made.hopes_for_runs.map(|_| Plan { hopes_for_runs: true, ..plan })),
    once(|plan, made| made.may_stream.then_some(Plan { stream: true, ..plan })),
    repeated(|plan, made| {
        made.may_widen.then_some(Plan { interleave: plan.interleave + 1, ..plan })
    }),
    repeated(|plan, made| {
        (made.may_narrow && plan.interleave <= 0)
            .then_some(Plan { interleave: plan.interleave - 1, ..plan })
    }),
    // Work-items that thrash a cache together may gain only once they are all apart.
    once(|plan, made| {
        let most_parts = made.layouts.iter().map(|layout| layout.parts()).max()?;
        let interleave = plan.interleave - most_parts.ilog2() as i8;
        (most_parts > 2 && plan.interleave <= 0).then_some(Plan { interleave, ..plan })
    }),
    once(|plan, made| {
        let rows = if made.spans_rows() { Rows::One } else { Rows::Several };
        made.has_rows.then_some(Plan { rows, ..plan })
    }),
    once(|plan, made| {
        (made.is_across && made.has_scalar_regions() && plan.style == Style::ByCost)
            .then_some(Plan { style: Style::Across, ..plan })
    }),
    once(|plan, made| made.gathers.map(|_| Plan { other_gathers: true, ..plan })),
    once(|plan, made| {
        made.has_doubtful_regions.then_some(Plan { style: Style::Wary, interleave: 1, ..plan })
    }),
];
