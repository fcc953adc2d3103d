//! Finds each label a place inside the plot where it covers no other, and as little else as it can.

use crate::render::chart::geometry::{Point, Quad, point};
use crate::render::chart::lettering::Label;

/// What it costs to cover each kind of thing.
pub const LINE: u32 = 20;
pub const MARKER: u32 = 60;
pub const MINOR_MARKER: u32 = 5;

const INSET: Point = point(4.0, 2.0);
const BETWEEN_LABELS: f64 = 4.0;

pub struct Placement {
    corners: (Point, Point),
    labels: Vec<Quad>,
    obstacles: Vec<(Quad, u32)>,
}

impl Placement {
    pub fn new(corners: (Point, Point)) -> Self {
        Self {
            corners,
            labels: Vec::new(),
            obstacles: Vec::new(),
        }
    }

    pub fn avoid(&mut self, area: Quad, cost: u32) {
        self.obstacles.push((area, cost));
    }

    /// The first of the cheapest candidates, which come with costs of their own; nothing if each
    /// would cover a label.
    pub fn place(&mut self, candidates: Vec<(u32, Label)>) -> Option<Label> {
        let mut best: Option<(u32, Label)> = None;
        for (own_cost, label) in candidates {
            let limit = best.as_ref().map_or(u32::MAX, |best| best.0);
            if own_cost < limit
                && let Some(cost) = self.cost(&label.area(), limit - own_cost)
            {
                best = Some((own_cost + cost, label));
            }
        }
        let (_, label) = best?;
        let (start, end) = label.ends();
        let extra = label.direction * BETWEEN_LABELS;
        self.labels.push(Quad::along(
            start - extra,
            end + extra,
            label.style.size * 1.2,
        ));
        Some(label)
    }

    /// Nothing for a place that is not allowed, or that costs `limit` or more.
    fn cost(&self, area: &Quad, limit: u32) -> Option<u32> {
        let (min, max) = self.corners;
        if !area.is_within(min + INSET, max - INSET) || self.labels.iter().any(|l| l.overlaps(area))
        {
            return None;
        }
        let mut covered = self
            .obstacles
            .iter()
            .filter(|(other, _)| other.overlaps(area));
        covered.try_fold(0, |sum, (_, cost)| {
            Some(sum + cost).filter(|&sum| sum < limit)
        })
    }
}
