//! Points and turned rectangles on the canvas, whose y runs downwards.

use std::ops::{Add, Mul, Sub};

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

pub const fn point(x: f64, y: f64) -> Point {
    Point { x, y }
}

pub const RIGHT: Point = point(1.0, 0.0);
pub const UP: Point = point(0.0, -1.0);

impl Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        point(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        point(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        point(self.x * factor, self.y * factor)
    }
}

impl Point {
    pub fn dot(self, other: Self) -> f64 {
        self.x * other.x + self.y * other.y
    }

    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }

    /// Of length 1.
    pub fn direction(self) -> Self {
        match self.length() {
            0.0 => RIGHT,
            length => self * length.recip(),
        }
    }

    /// A quarter turn anticlockwise: from the direction of a text to the tops of its letters.
    pub fn turned(self) -> Self {
        point(self.y, -self.x)
    }
}

/// A rectangle at any angle, by its corners in order.
#[derive(Debug, Clone, Copy)]
pub struct Quad(pub [Point; 4]);

impl Quad {
    /// The area of a line of that width.
    pub fn along(from: Point, to: Point, width: f64) -> Self {
        let aside = (to - from).direction().turned() * (width / 2.0);
        Self([from + aside, to + aside, to - aside, from - aside])
    }

    pub fn around(centre: Point, radius: f64) -> Self {
        let half = RIGHT * radius;
        Self::along(centre - half, centre + half, 2.0 * radius)
    }

    /// Two rectangles are apart if their shadows along one of their sides are.
    pub fn overlaps(&self, other: &Self) -> bool {
        let sides = [self, other].map(|Self([a, b, c, _])| [*b - *a, *c - *b]);
        sides.as_flattened().iter().all(|&axis| {
            let (own, others) = (self.shadow(axis), other.shadow(axis));
            own.0 < others.1 && others.0 < own.1
        })
    }

    fn shadow(&self, axis: Point) -> (f64, f64) {
        span(self.0.map(|corner| corner.dot(axis)))
    }

    pub fn is_within(&self, min: Point, max: Point) -> bool {
        let inside = |p: &Point| (min.x..=max.x).contains(&p.x) && (min.y..=max.y).contains(&p.y);
        self.0.iter().all(inside)
    }
}

/// The least and the greatest.
pub fn span(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(min, max): (f64, f64), value: f64| (min.min(value), max.max(value));
    values
        .into_iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slanted_line_overlaps_only_what_it_crosses() {
        let line = Quad::along(point(0.0, 100.0), point(100.0, 0.0), 2.0);
        assert!(line.overlaps(&Quad::around(point(52.0, 52.0), 3.0)));
        assert!(!line.overlaps(&Quad::around(point(60.0, 60.0), 3.0)));
    }
}
