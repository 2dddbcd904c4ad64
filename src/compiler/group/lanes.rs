//! Chooses which id differs along a vector: the one that makes the most neighbouring accesses.

use super::layout::frequency;
use super::shape::{Shapes, Togetherness};
use super::spec::{Geometry, Spec};
use super::{Coalescer, flow};
use crate::compiler::ir::{Cfg, Function, Space};

/// Above this share of scattered accesses, it is worth compiling a work-item for other groups.
const MUCH_SCATTER: f32 = 0.4;

/// What differs from one lane of a vector to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Lanes {
    /// One of the program's dimensions.
    Dimension(usize),
    /// The program's group id in dimension 0.
    Groups,
}

/// What might do better along the vectors than physical dimension 0.
#[derive(Debug, Default)]
pub struct LaneRivals {
    /// Physical dimensions of the same groups.
    pub dimensions: Vec<usize>,
    pub regroupings: Vec<(Lanes, Geometry)>,
}

impl LaneRivals {
    pub fn is_empty(&self) -> bool {
        self.dimensions.is_empty() && self.regroupings.is_empty()
    }
}

impl Coalescer<'_> {
    /// What would do much better along the vectors than physical dimension 0, if anything.
    pub fn better_lanes(&self, item: &Function, rivals: &LaneRivals) -> Option<Lanes> {
        if rivals.is_empty() {
            return None;
        }
        let scatter_in = |mut function: Function| {
            self.narrow(&mut function);
            let cfg = flow::normalise(&mut function);
            move |dimension| scatter(&function, &cfg, dimension)
        };
        let along = scatter_in(item.clone());
        let first = along(0);
        let (axes, is_bad) = (self.spec.geometry.axes, first > MUCH_SCATTER);
        let turned = (rivals.dimensions.iter().filter(|_| first > 0.0))
            .map(|&d| (along(d), Lanes::Dimension(axes[d].into())));
        let regrouped = rivals.regroupings.iter().filter(|_| is_bad).map(|&(lanes, geometry)| {
            // Rows of groups tend to be short, so they must gain more.
            let handicap = if lanes == Lanes::Groups { 2.0 } else { 1.0 };
            let item = self.item_for(&Spec { geometry, ..self.spec.clone() });
            (handicap * scatter_in(item)(0), lanes)
        });
        let (least, best) = turned.chain(regrouped).min_by(|a, b| a.0.total_cmp(&b.0))?;
        (1.5 * least < first).then_some(best)
    }
}

/// The share of a kernel's accesses that would be far apart with this dimension along the vectors.
fn scatter(function: &Function, cfg: &Cfg, lane_dimension: usize) -> f32 {
    let shapes = Shapes::new(function, cfg, Togetherness { lanes: 8, lane_dimension, spread: 0 });
    let (mut far, mut all) = (0, 1);
    for &block in &cfg.order {
        let places = function[block].insts.iter().filter_map(|&value| function.place(value));
        for place in places.filter(|place| place.access.space != Space::Private) {
            let is_near = shapes[place.pointer]
                .stride
                .is_some_and(|stride| stride.abs() <= 16.max(place.bytes().into()));
            let each = if place.access.space == Space::Global { 3 } else { 1 };
            let weight = frequency(function, cfg, block) * each;
            // A guess may fail in every vector.
            far += weight * if is_near { u64::from(shapes[place.pointer].is_guessed()) } else { 4 };
            all += weight * 4;
        }
    }
    far as f32 / all as f32
}
