//! The roofline chart.

mod axes;
mod bandwidth;
mod legend;
mod marks;
mod placement;
mod roofs;
mod tracks;

use self::axes::Axes;
use self::marks::Marks;
use self::placement::Placement;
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
        figure = Figure::new("Roofline", &subtitle);
        plot(&mut figure, analysis, &tracks, options);
        legend::draw(&mut figure, analysis, &tracks);
    }
    if options.full_names {
        legend::whole_names(&mut figure, &tracks);
    }
    figure.provenance(runs);
    figure
}

fn plot(figure: &mut Figure, analysis: &Analysis, tracks: &Tracks, options: &RooflineOptions) {
    let roofs = roofs::choose(analysis.runs(), tracks, options);
    let axes = Axes::new(figure.bottom, tracks, &roofs);
    axes.draw(figure, tracks);
    let marks = Marks::new(tracks, &axes);
    let mut placement = Placement::new(axes.corners());
    marks.reserve(&mut placement);
    roofs::draw(figure, &roofs, &axes, &mut placement);
    marks.draw(figure, &mut placement);
}
