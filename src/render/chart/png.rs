//! A figure as PNG. plotters' own wide lines and polygons are jagged, so the coverage of each
//! pixel at an edge is worked out here.

use ab_glyph::{Font, Outline, OutlineCurve, OutlinedGlyph, PxScaleFactor};
use plotters::prelude::{BitMapBackend, Color, DrawingBackend, RGBAColor};

use super::cannot_draw;
use super::figure::{Figure, Shape, WIDTH};
use super::geometry::{Point, Quad, point, span};
use super::lettering::Label;
use crate::error::Result;

/// Pixels per unit of the figure: 300 dpi across a page.
const SCALE: f64 = 2.0;
const PIXELS_PER_METRE: u32 = 11_811;

pub fn paint(figure: &Figure) -> Result<Vec<u8>> {
    let size = ((WIDTH * SCALE) as u32, (figure.height() * SCALE) as u32);
    let mut pixels = vec![u8::MAX; size.0 as usize * size.1 as usize * 3];
    let mut canvas = Canvas(BitMapBackend::with_buffer(&mut pixels, size));
    for (shape, colour) in &figure.shapes {
        canvas.shape(shape, *colour)?;
    }
    for label in &figure.labels {
        canvas.label(label)?;
    }
    drop(canvas);
    encode(&pixels, size).map_err(cannot_draw)
}

fn encode(pixels: &[u8], size: (u32, u32)) -> std::result::Result<Vec<u8>, png::EncodingError> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, size.0, size.1);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_deflate_compression(png::DeflateCompression::Level(2));
    encoder.set_filter(png::Filter::Up);
    encoder.set_pixel_dims(Some(png::PixelDimensions {
        xppu: PIXELS_PER_METRE,
        yppu: PIXELS_PER_METRE,
        unit: png::Unit::Meter,
    }));
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(file)
}

struct Canvas<'a>(BitMapBackend<'a>);

impl Canvas<'_> {
    fn blend(&mut self, x: i32, y: i32, colour: RGBAColor, coverage: f64) -> Result<()> {
        if coverage < 0.004 {
            return Ok(());
        }
        let colour = colour.mix(coverage.min(1.0)).to_backend_color();
        self.0.draw_pixel((x, y), colour).map_err(cannot_draw)
    }

    fn shape(&mut self, shape: &Shape, colour: RGBAColor) -> Result<()> {
        match *shape {
            Shape::Rectangle(min, max) => {
                let pixel = |p: Point| ((p.x * SCALE).round() as i32, (p.y * SCALE).round() as i32);
                let drawn = self.0.draw_rect(pixel(min), pixel(max), &colour, true);
                drawn.map_err(cannot_draw)
            }
            Shape::Line(from, to, width) => self.polygon(&Quad::along(from, to, width).0, colour),
            Shape::Polygon(ref corners) => self.polygon(corners, colour),
            Shape::Disc(centre, radius) => self.disc(centre * SCALE, radius * SCALE, colour),
        }
    }

    fn disc(&mut self, centre: Point, radius: f64, colour: RGBAColor) -> Result<()> {
        let around = |middle: f64| (middle - radius - 1.0) as i32..=(middle + radius) as i32;
        for y in around(centre.y) {
            for x in around(centre.x) {
                let distance = (middle_of(x, y) - centre).length();
                self.blend(x, y, colour, radius + 0.5 - distance)?;
            }
        }
        Ok(())
    }

    /// A pixel is covered as far as its middle lies inside the nearest side.
    fn polygon(&mut self, corners: &[Point], colour: RGBAColor) -> Result<()> {
        let following = corners.iter().cycle().skip(1);
        let sides: Vec<(Point, f64)> = (corners.iter().zip(following))
            .map(|(&from, &to)| {
                let outward = (to - from).direction().turned();
                (outward, outward.dot(from * SCALE) + 0.5)
            })
            .collect();
        let (top, bottom) = span(corners.iter().map(|corner| corner.y * SCALE));
        let (left, right) = span(corners.iter().map(|corner| corner.x * SCALE));
        for y in top as i32 - 1..=bottom as i32 {
            let (mut first, mut last) = (left, right);
            for &(outward, reach) in sides.iter().filter(|side| side.0.x.abs() > 1e-9) {
                let crossing = (reach - outward.y * middle_of(0, y).y) / outward.x;
                match outward.x > 0.0 {
                    true => last = last.min(crossing),
                    false => first = first.max(crossing),
                }
            }
            for x in first as i32 - 1..=last as i32 {
                let inside =
                    |&(outward, reach): &(Point, f64)| reach - outward.dot(middle_of(x, y));
                self.blend(x, y, colour, sides.iter().map(inside).fold(1.0, f64::min))?;
            }
        }
        Ok(())
    }

    fn label(&mut self, label: &Label) -> Result<()> {
        let style = label.style;
        let colour = style.colour.to_rgba();
        let scale = (style.scale() * SCALE) as f32;
        let factor = PxScaleFactor {
            horizontal: scale,
            vertical: scale,
        };
        let mut pen = label.ends().0 + label.to_baseline();
        for character in label.text.chars() {
            let id = style.font().glyph_id(character);
            let position = ((pen.x * SCALE) as f32, (pen.y * SCALE) as f32);
            pen = pen + label.direction * style.advance(character);
            let Some(outline) = style.font().outline(id) else {
                continue;
            };
            let glyph = id.with_scale_and_position(1.0, position);
            let glyph = OutlinedGlyph::new(glyph, slanted(outline, label.direction), factor);
            let corner = glyph.px_bounds().min;
            let mut drawn = Ok(());
            glyph.draw(|x, y, coverage| {
                if coverage > 0.0 && drawn.is_ok() {
                    let (x, y) = (corner.x as i32 + x as i32, corner.y as i32 + y as i32);
                    drawn = self.blend(x, y, colour, coverage.into());
                }
            });
            drawn?;
        }
        Ok(())
    }
}

fn middle_of(x: i32, y: i32) -> Point {
    point(f64::from(x) + 0.5, f64::from(y) + 0.5)
}

/// Turns a glyph to run along `direction`. A font's y runs upwards.
fn slanted(mut outline: Outline, direction: Point) -> Outline {
    let (cos, sin) = (direction.x as f32, -direction.y as f32);
    let (mut top_left, mut bottom_right) = (ab_glyph::point(0.0, 0.0), ab_glyph::point(0.0, 0.0));
    let mut turn = |p: &mut ab_glyph::Point| {
        *p = ab_glyph::point(p.x * cos - p.y * sin, p.x * sin + p.y * cos);
        top_left = ab_glyph::point(top_left.x.min(p.x), top_left.y.max(p.y));
        bottom_right = ab_glyph::point(bottom_right.x.max(p.x), bottom_right.y.min(p.y));
    };
    for curve in &mut outline.curves {
        match curve {
            OutlineCurve::Line(a, b) => [a, b].into_iter().for_each(&mut turn),
            OutlineCurve::Quad(a, b, c) => [a, b, c].into_iter().for_each(&mut turn),
            OutlineCurve::Cubic(a, b, c, d) => [a, b, c, d].into_iter().for_each(&mut turn),
        }
    }
    (outline.bounds.min, outline.bounds.max) = (top_left, bottom_right);
    outline
}
