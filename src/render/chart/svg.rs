//! A figure as SVG, with its text kept as text.

use std::fmt::Write;

use plotters::prelude::{Color, DrawingBackend, RGBColor, SVGBackend, ShapeStyle};

use super::cannot_draw;
use super::figure::{Figure, Shape, WIDTH};
use super::geometry::{Point, RIGHT, point};
use super::lettering::{Anchor, Label};
use super::palette::PAPER;
use crate::error::Result;

/// plotters takes whole coordinates, so the drawing is made in tenths.
const PRECISION: f64 = 10.0;

fn whole(length: f64) -> i32 {
    (length * PRECISION).round() as i32
}

fn coordinates(point: Point) -> (i32, i32) {
    (whole(point.x), whole(point.y))
}

pub fn paint(figure: &Figure) -> Result<String> {
    let height = figure.height();
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {} {}\" font-family=\"DejaVu Sans, Verdana, Arial, sans-serif\" \
         role=\"img\">\n<title>{}</title>\n",
        whole(WIDTH),
        whole(height),
        escape(&figure.title),
    );
    // The backend's own root element, its first and last line, has no size apart from its units.
    let shapes = shapes(figure)?;
    let elements = shapes.lines().skip(1).filter(|line| *line != "</svg>");
    for element in elements {
        svg += &element
            .replace(" opacity=\"1\"", "")
            .replace(" stroke=\"none\"", "");
        svg.push('\n');
    }
    for label in &figure.labels {
        write_label(&mut svg, label).map_err(cannot_draw)?;
    }
    Ok(svg + "</svg>\n")
}

fn shapes(figure: &Figure) -> Result<String> {
    let mut document = String::new();
    let corner = point(WIDTH, figure.height());
    let size = coordinates(corner);
    let mut backend = SVGBackend::with_string(&mut document, (size.0 as u32, size.1 as u32));
    let paper = (Shape::Rectangle(point(0.0, 0.0), corner), PAPER.to_rgba());
    for (shape, colour) in [&paper].into_iter().chain(&figure.shapes) {
        match *shape {
            Shape::Rectangle(min, max) => {
                backend.draw_rect(coordinates(min), coordinates(max), colour, true)
            }
            Shape::Line(from, to, width) => {
                let style: ShapeStyle = colour.stroke_width(whole(width) as u32);
                backend.draw_line(coordinates(from), coordinates(to), &style)
            }
            Shape::Polygon(ref corners) => {
                backend.fill_polygon(corners.iter().copied().map(coordinates), colour)
            }
            Shape::Disc(centre, radius) => {
                backend.draw_circle(coordinates(centre), whole(radius) as u32, colour, true)
            }
        }
        .map_err(cannot_draw)?;
    }
    backend.present().map_err(cannot_draw)?;
    drop(backend);
    Ok(document)
}

fn write_label(svg: &mut String, label: &Label) -> std::fmt::Result {
    let (x, y) = coordinates(label.at + label.to_baseline());
    let RGBColor(red, green, blue) = label.style.colour;
    let size = whole(label.style.size);
    write!(svg, "<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\"")?;
    write!(svg, " fill=\"#{red:02X}{green:02X}{blue:02X}\"")?;
    svg.push_str(match label.anchor {
        Anchor::Start => "",
        Anchor::Middle => " text-anchor=\"middle\"",
        Anchor::End => " text-anchor=\"end\"",
    });
    if label.style.bold {
        svg.push_str(" font-weight=\"bold\"");
    }
    if label.direction != RIGHT {
        let degrees = label.direction.y.atan2(label.direction.x).to_degrees();
        write!(svg, " transform=\"rotate({degrees:.2} {x} {y})\"")?;
    }
    writeln!(svg, ">{}</text>", escape(&label.text))
}

fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}
