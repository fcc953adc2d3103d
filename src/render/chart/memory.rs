//! The memory hierarchy as boxes, joined by links that are as thick as they are busy.

use super::figure::{Figure, MARGIN, RIGHT_EDGE};
use super::geometry::point;
use super::lettering::{Anchor, BODY};
use super::palette::{MUTED, SERIES, ramp};
use crate::render::hierarchy::{COMPUTE_UNITS, Hierarchy, Link, Store};

const BOX_HEIGHT: f64 = 50.0;
const GAP: f64 = 18.0;
/// From the left of a lane to the middle of its link.
const LINK_OFFSET: f64 = 52.0;
const THINNEST: f64 = 3.0;
const THICKEST: f64 = 44.0;

pub fn draw(figure: &mut Figure, hierarchy: &Hierarchy) {
    let lanes = &hierarchy.lanes;
    let pitch = (RIGHT_EDGE - MARGIN + GAP) / lanes.len() as f64;
    let placed = || {
        (0..)
            .map(|lane| MARGIN + pitch * f64::from(lane))
            .zip(lanes)
    };
    let compute = Store {
        name: COMPUTE_UNITS,
        hits: String::new(),
    };
    stores(figure, [(MARGIN, RIGHT_EDGE, &compute)]);
    links(
        figure,
        placed()
            .map(|(left, lane)| (left, &lane.from_compute))
            .collect(),
    );
    stores(
        figure,
        placed().map(|(left, lane)| (left, left + pitch - GAP, &lane.store)),
    );
    let to_l2: Vec<_> = placed()
        .filter_map(|(left, lane)| Some((left, lane.to_l2.as_ref()?)))
        .collect();
    let left = to_l2.first().map_or(MARGIN, |link| link.0);
    links(figure, to_l2);
    stores(figure, [(left, RIGHT_EDGE, &hierarchy.l2)]);
    links(figure, vec![(left, &hierarchy.to_memory)]);
    stores(figure, [(left, RIGHT_EDGE, &hierarchy.memory)]);
    figure.bottom += 12.0;
    let key = "A blue link is as thick as its share of that level's roof.";
    figure.note(&format!("{key} {}", hierarchy.note));
}

/// A row of boxes, each from its left to its right.
fn stores<'a>(figure: &mut Figure, row: impl IntoIterator<Item = (f64, f64, &'a Store)>) {
    let y = figure.row(BOX_HEIGHT);
    for (left, right, store) in row {
        let (corner, width) = (point(left, y - BOX_HEIGHT / 2.0), right - left);
        figure.rectangle(corner, (width, BOX_HEIGHT), ramp(0.55));
        let inner = (width - 2.0, BOX_HEIGHT - 2.0);
        figure.rectangle(corner + point(1.0, 1.0), inner, ramp(0.0));
        let x = left + width / 2.0;
        let offset = if store.hits.is_empty() { 0.0 } else { 9.5 };
        figure.text(
            store.name,
            BODY.bold(),
            point(x, y - offset),
            Anchor::Middle,
        );
        figure.text(&store.hits, BODY, point(x, y + offset), Anchor::Middle);
    }
}

fn links(figure: &mut Figure, row: Vec<(f64, &Link)>) {
    let most_lines = row.iter().map(|(_, link)| link.lines.len()).max();
    let height = (most_lines.unwrap_or(0) + 1) as f64 * BODY.line_height();
    let middle = figure.row(height);
    for (left, link) in row {
        let (busy, colour) = match link.pct_of_roof {
            Some(pct) => (pct.clamp(0.0, 100.0) / 100.0, SERIES[0]),
            None => (0.0, MUTED),
        };
        let thickness = THINNEST + (THICKEST - THINNEST) * busy;
        let x = left + LINK_OFFSET;
        let corner = point(x - thickness / 2.0, middle - height / 2.0);
        figure.rectangle(corner, (thickness, height), colour);
        for (index, line) in link.lines.iter().enumerate() {
            let lines_down = index as f64 - (link.lines.len() - 1) as f64 / 2.0;
            let y = middle + lines_down * BODY.line_height();
            figure.text(
                line,
                BODY,
                point(x + thickness / 2.0 + 10.0, y),
                Anchor::Start,
            );
        }
    }
}
