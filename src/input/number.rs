//! Numbers as profilers print them and as spreadsheets rewrite them.

use std::ops::Range;

/// Digits that always fit the 53 bits of a double.
const EXACT_DIGITS: usize = 15;
const GROUP_SPACES: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '\u{2019}'];
const NO_VALUE: [&str; 8] = ["", "na", "n/a", "nan", "-nan", "null", "none", "-"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    fn decimal_and_group(self) -> (char, char) {
        match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
        }
    }
}

/// A time in nanoseconds. A double would lose the last digits of a long uptime.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Timestamp {
    pub whole: u64,
    pub fraction: f64,
    /// The worth of the last digit written: 1, or 10^10 for `8.1097E+14`.
    pub step: u64,
}

impl Timestamp {
    pub fn exact(whole: u64) -> Self {
        Self {
            whole,
            fraction: 0.0,
            step: 1,
        }
    }

    pub fn since(self, start: Self) -> f64 {
        (i128::from(self.whole) - i128::from(start.whole)) as f64 + (self.fraction - start.fraction)
    }
}

/// The number `digits` × 10^`exponent`, exactly as written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Decimal {
    negative: bool,
    digits: String,
    exponent: i32,
}

/// What a cell holds, before the file's decimal mark is known.
#[derive(Debug, PartialEq, Eq)]
pub enum Reading {
    Missing,
    /// With the decimal mark that its spelling proves, if any.
    Number(Decimal, Option<DecimalMark>),
    /// Such as `1,234`: what it means with a decimal point, and with a decimal comma.
    Ambiguous(Decimal, Decimal),
    Text,
}

/// The fast path: up to 19 digits and nothing else.
#[inline]
pub fn plain_integer(cell: &[u8]) -> Option<u64> {
    if !(1..=19).contains(&cell.len()) {
        return None;
    }
    cell.iter().try_fold(0, |value: u64, byte| {
        let digit = byte.wrapping_sub(b'0');
        (digit < 10).then(|| value * 10 + u64::from(digit))
    })
}

/// The fast path: digits, then perhaps a fraction that no locale reads as thousands.
#[inline]
pub fn plain_number(cell: &[u8]) -> Option<f64> {
    let mut whole = 0_i64;
    let mut length = 0;
    while let Some(digit @ 0..10) = cell.get(length).map(|byte| byte.wrapping_sub(b'0')) {
        whole = whole.wrapping_mul(10).wrapping_add(i64::from(digit));
        length += 1;
    }
    match (length, &cell[length..]) {
        (1..=EXACT_DIGITS, b"" | b".0" | b".000000" | b",0" | b",000000") => Some(whole as f64),
        (0, _) | (1..=3, [b'.', _, _, _]) => None,
        // Spreadsheets write a capital E, and round when they do.
        (_, rest) if rest.contains(&b'E') => None,
        _ => fast_float2::parse(cell)
            .ok()
            .filter(|v: &f64| v.is_finite()),
    }
}

pub fn read(cell: &str) -> Reading {
    if NO_VALUE.iter().any(|word| word.eq_ignore_ascii_case(cell)) {
        return Reading::Missing;
    }
    match [DecimalMark::Point, DecimalMark::Comma].map(|mark| Decimal::parse(cell, mark)) {
        [Some(point), Some(comma)] if point == comma => Reading::Number(point, None),
        [Some(point), Some(comma)] => Reading::Ambiguous(point, comma),
        [Some(point), None] => Reading::Number(point, Some(DecimalMark::Point)),
        [None, Some(comma)] => Reading::Number(comma, Some(DecimalMark::Comma)),
        [None, None] => Reading::Text,
    }
}

impl Decimal {
    fn parse(cell: &str, mark: DecimalMark) -> Option<Self> {
        let (decimal, group) = mark.decimal_and_group();
        let unsigned = cell.strip_prefix(['-', '+']).unwrap_or(cell);
        let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, Some(exponent.parse::<i16>().ok()?)),
            None => (unsigned, None),
        };
        let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
        let mut digits = match exponent {
            Some(_) => whole.to_owned(),
            None => without_grouping(whole, group)?,
        };
        digits.push_str(fraction);
        let valid = (1..400).contains(&digits.len()) && digits.bytes().all(|b| b.is_ascii_digit());
        valid.then(|| Self {
            negative: cell.starts_with('-'),
            digits,
            exponent: i32::from(exponent.unwrap_or(0)) - fraction.len() as i32,
        })
    }

    pub fn to_f64(&self) -> Option<f64> {
        let size: f64 = format!("{}e{}", self.digits, self.exponent).parse().ok()?;
        size.is_finite()
            .then_some(if self.negative { -size } else { size })
    }

    pub fn to_timestamp(&self) -> Option<Timestamp> {
        let step = 10_u64.checked_pow(self.exponent.max(0).unsigned_abs())?;
        let decimals = self.exponent.min(0).unsigned_abs() as usize;
        let (whole, fraction) = self
            .digits
            .split_at(self.digits.len().saturating_sub(decimals));
        let whole: u64 = format!("0{whole}").parse().ok()?;
        (!self.negative).then_some(Timestamp {
            whole: whole.checked_mul(step)?,
            fraction: match self.as_printed_double() {
                Some(double) => double.fract(),
                None => format!("0{fraction}e-{decimals}").parse().ok()?,
            },
            step,
        })
    }

    /// pandas prints a double in the fewest digits that identify it, so `…453.2` is `…453.25`.
    fn as_printed_double(&self) -> Option<f64> {
        let double = self.to_f64().filter(|double| double.fract() != 0.0)?;
        let decimals = self.exponent.min(0).unsigned_abs() as usize;
        (format!("{double:.decimals$}").replace('.', "") == self.digits).then_some(double)
    }

    pub fn to_integer(&self) -> Option<u64> {
        let exact = self.to_timestamp()?;
        (exact.fraction == 0.0).then_some(exact.whole)
    }

    /// Spreadsheets save a number of twelve digits or more with only its first six.
    pub fn looks_rounded(&self) -> bool {
        self.digits.len() <= 6 && self.digits.len() as i32 + self.exponent >= 12
    }
}

/// `None` unless the groups are those of thousands.
fn without_grouping(whole: &str, mark: char) -> Option<String> {
    const LEADING_DIGITS: Range<usize> = 1..4;
    let mut groups = whole.split(|c| c == mark || GROUP_SPACES.contains(&c));
    let first = groups.next()?;
    let mut digits = first.to_owned();
    for group in groups {
        if group.len() != 3 || !LEADING_DIGITS.contains(&first.len()) || first.starts_with('0') {
            return None;
        }
        digits.push_str(group);
    }
    Some(digits)
}
