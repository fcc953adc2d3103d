//! The roofline chart.

mod axes;
mod bandwidth;
mod legend;
mod marks;
mod placement;
mod roofs;
mod spots;
mod tracks;

use self::axes::Axes;
use self::marks::Marks;
use self::placement::Placement;
use self::roofs::Roofs;
use self::tracks::Tracks;
use super::RooflineOptions;
use super::figure::{Figure, run_title};
use crate::analyze::Analysis;
use crate::render::format;

pub fn figure(analysis: &Analysis, options: &RooflineOptions) -> Figure {
    let runs = analysis.runs();
    let tracks = Tracks::new(analysis, options);
    let subtitle = match runs {
        [report] => format!("{}: {}", run_title(report), format::extent(report)),
        _ => runs.iter().map(run_title).collect::<Vec<_>>().join(" → "),
    };
    let mut figure;
    if tracks.plotted.is_empty() {
        figure = Figure::new("Bandwidth against the memory roofs", &subtitle);
        bandwidth::draw(&mut figure, runs, &tracks);
    } else {
        let roofs = roofs::choose(runs, &tracks, options);
        figure = Figure::new(roofs.title(), &subtitle);
        plot(&mut figure, &tracks, &roofs);
        legend::draw(&mut figure, runs, &tracks);
    }
    if options.full_names {
        legend::whole_names(&mut figure, &tracks);
    }
    figure.provenance(runs, format::provenance);
    figure
}

fn plot(figure: &mut Figure, tracks: &Tracks, roofs: &Roofs) {
    let axes = Axes::new(figure.bottom, tracks, roofs);
    axes.draw(figure, tracks);
    let marks = Marks::new(tracks, &axes);
    let mut placement = Placement::new(axes.corners());
    marks.reserve(&mut placement);
    roofs::draw_lines(figure, roofs, &axes, &mut placement);
    // Tags go first: a roof's label has its whole line to choose from.
    marks.draw_tags(figure, &mut placement);
    roofs::draw_labels(figure, roofs, &axes, &mut placement);
    marks.draw(figure);
}
