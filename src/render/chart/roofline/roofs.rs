//! The roofs that matter to the plotted kernels, each labelled along its line.

use std::collections::BTreeSet;

use plotters::style::{Color, RGBColor};

use super::axes::Axes;
use super::placement::{self, Placement};
use super::spots::has_type;
use super::tracks::Tracks;
use crate::analyze::Report;
use crate::ceilings::RoofSource;
use crate::render::chart::RooflineOptions;
use crate::render::chart::figure::{Figure, Shape};
use crate::render::chart::geometry::{Point, Quad};
use crate::render::chart::lettering::{Anchor, Label, Style};
use crate::render::chart::palette::{FAINT_INK, MUTED, PAPER, ROOF};
use crate::render::format;

const LABEL_SIZE: f64 = 13.0;
const LINE_WIDTH: f64 = 1.8;
/// From a line to the middle of its label.
const LABEL_OFFSET: f64 = 10.0;
const DASH: f64 = 9.0;
const DASH_PITCH: f64 = 13.0;
/// An earlier run's roof is left out if it is within this share of a later run's.
const SAME_ROOF: f64 = 0.05;
/// A type that no kernel in the legend uses gets its roof if it takes this share of the time.
const LEAST_PCT_FOR_A_ROOF: f64 = 1.0;

pub struct Roofs<'a> {
    pub memory: Vec<Roof<'a>>,
    pub compute: Vec<Roof<'a>>,
}

/// One line, for all the roofs that have its value.
pub struct Roof<'a> {
    keys: Vec<&'a str>,
    pub value: f64,
    source: RoofSource,
    /// From the data sheet, among measured ones; where all are, the chart's title says so.
    stands_out: bool,
    /// The name of the run, if it is not the last.
    earlier_run: Option<&'a str>,
}

pub fn choose<'a>(runs: &'a [Report], tracks: &Tracks, options: &RooflineOptions) -> Roofs<'a> {
    let featured = tracks.featured().flat_map(|(track, _)| &track.spots);
    let mut used: BTreeSet<&str> = featured.map(|spot| spot.op).collect();
    for (op, shares) in format::grouped(tracks.spots().map(|spot| (spot.op, spot.pct_of_time))) {
        if shares.iter().sum::<f64>() >= LEAST_PCT_FOR_A_ROOF {
            used.insert(op);
        }
    }
    // However brief, no kernel may float above all the roofs that are drawn.
    let fastest = tracks.spots().max_by(|a, b| a.rate.total_cmp(&b.rate));
    used.extend(fastest.map(|spot| spot.op));
    used.extend(tracks.marked_levels());
    let is_wanted = |key: &str| {
        used.contains(key)
            || has_type(key, &options.data_types)
            || options.levels.iter().any(|l| l == key)
    };
    let mut all: Vec<Roof> = Vec::new();
    for (age, report) in runs.iter().rev().enumerate() {
        let run = runs.len() - 1 - age;
        if !tracks.spots().any(|spot| spot.run == run) {
            continue;
        }
        let earlier_run = (age > 0).then_some(report.name.as_str());
        let wanted = report
            .roofs
            .iter()
            .filter(|(key, roof)| is_wanted(key) && roof.value > 0.0);
        for (key, roof) in wanted {
            add(
                &mut all,
                Roof {
                    keys: vec![key],
                    value: roof.value,
                    source: roof.source,
                    stands_out: false,
                    earlier_run,
                },
            );
        }
    }
    let has_measured = all.iter().any(|roof| roof.source == RoofSource::Measured);
    for roof in &mut all {
        roof.stands_out = has_measured && roof.source == RoofSource::DataSheet;
    }
    all.sort_by(|a, b| b.value.total_cmp(&a.value));
    let (memory, compute) = all.into_iter().partition(Roof::is_memory);
    Roofs { memory, compute }
}

fn add<'a>(all: &mut Vec<Roof<'a>>, new: Roof<'a>) {
    let apart = |roof: &Roof| (roof.value / new.value - 1.0).abs();
    if all
        .iter()
        .any(|roof| roof.keys.contains(&new.keys[0]) && apart(roof) < SAME_ROOF)
    {
        return;
    }
    let kind = |roof: &Roof<'a>| {
        (
            format::work_unit(roof.keys[0]),
            roof.source,
            roof.earlier_run,
        )
    };
    match all
        .iter_mut()
        .find(|roof| kind(roof) == kind(&new) && apart(roof) < 1e-3)
    {
        Some(twin) => twin.keys.extend(new.keys),
        None => all.push(new),
    }
}

impl Roofs<'_> {
    fn all(&self) -> impl Iterator<Item = &Roof<'_>> {
        self.compute.iter().chain(&self.memory)
    }

    pub fn title(&self) -> &'static str {
        let has = |source| self.all().any(|roof| roof.source == source);
        match (has(RoofSource::Measured), has(RoofSource::DataSheet)) {
            (false, true) => "Roofline, with data-sheet roofs",
            _ => "Roofline",
        }
    }
}

impl Roof<'_> {
    pub fn label_width(&self) -> f64 {
        self.style().width(&self.text())
    }
    fn is_memory(&self) -> bool {
        format::data_type(self.keys[0]).is_none()
    }

    fn text(&self) -> String {
        let names: Vec<String> = self.keys.iter().map(|key| format::roof_name(key)).collect();
        let run = self
            .earlier_run
            .map(|name| self.style().shorten(name, 110.0) + ": ");
        let source = if self.stands_out { " (data sheet)" } else { "" };
        let rate = format::rate(self.keys[0], self.value);
        format!(
            "{}{} {rate}{source}",
            run.unwrap_or_default(),
            names.join(", ")
        )
    }

    fn style(&self) -> Style {
        Style::new(LABEL_SIZE, self.earlier_run.map_or(ROOF, |_| FAINT_INK))
    }

    /// A slope ends at the highest compute roof, and a compute roof starts at the steepest slope.
    fn ends(&self, roofs: &Roofs, axes: &Axes) -> (Point, Point) {
        let (x, y) = (&axes.intensity, &axes.rate);
        let highest = |others: &[Roof]| {
            let own = others
                .iter()
                .find(|roof| roof.earlier_run == self.earlier_run);
            own.or(others.first()).map(|roof| roof.value)
        };
        if self.is_memory() {
            let ceiling = highest(&roofs.compute).unwrap_or(y.end);
            let on_slope = |intensity: f64| axes.at(intensity, intensity * self.value);
            let first = (y.start / self.value).max(x.start);
            (on_slope(first), on_slope((ceiling / self.value).min(x.end)))
        } else {
            let first = highest(&roofs.memory).map_or(x.start, |slope| self.value / slope);
            (axes.at(first, self.value), axes.at(x.end, self.value))
        }
    }

    /// Above the line, or else below or on it, from its free end inwards.
    fn label_places(&self, (from, to): (Point, Point)) -> Vec<(u32, Label)> {
        let direction = (to - from).direction();
        let (start, step, anchor) = match self.is_memory() {
            true => (from, direction, Anchor::Start),
            false => (to, direction * -1.0, Anchor::End),
        };
        let label = Label::new(&self.text(), self.style(), start, anchor).along(direction);
        let room = (to - from).length() - self.label_width();
        let mut places = Vec::new();
        for (cost, offset) in [(0, LABEL_OFFSET), (4, -LABEL_OFFSET), (0, 0.0)] {
            for distance in (10..room.max(11.0) as u32).step_by(14) {
                let at = start + step * distance.into() + direction.turned() * offset;
                places.push((
                    cost,
                    Label {
                        at,
                        ..label.clone()
                    },
                ));
            }
        }
        places
    }
}

pub fn draw_lines(figure: &mut Figure, roofs: &Roofs, axes: &Axes, placement: &mut Placement) {
    for roof in roofs.all() {
        let (from, to) = roof.ends(roofs, axes);
        let colour = roof.earlier_run.map_or(ROOF, |_| MUTED);
        match roof.stands_out {
            true => dashed(figure, from, to, colour),
            false => figure.fill(Shape::Line(from, to, LINE_WIDTH), colour),
        }
        placement.avoid(Quad::along(from, to, LINE_WIDTH), placement::LINE);
    }
}

pub fn draw_labels(figure: &mut Figure, roofs: &Roofs, axes: &Axes, placement: &mut Placement) {
    for roof in roofs.all() {
        match placement.place(roof.label_places(roof.ends(roofs, axes))) {
            Some(label) => {
                figure.fill(Shape::Polygon(label.area().0.into()), PAPER.mix(0.85));
                figure.labels.push(label);
            }
            None => figure.note(&format!(
                "Roof with no room for its label: {}.",
                roof.text()
            )),
        }
    }
}

fn dashed(figure: &mut Figure, from: Point, to: Point, colour: RGBColor) {
    let (length, direction) = ((to - from).length(), (to - from).direction());
    for index in 0..(length / DASH_PITCH).ceil() as u32 {
        let start = f64::from(index) * DASH_PITCH;
        let [start, end] = [start, length.min(start + DASH)].map(|at| from + direction * at);
        figure.fill(Shape::Line(start, end, LINE_WIDTH), colour);
    }
}
