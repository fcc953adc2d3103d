//! Cutting text into records and fields, also where quotes were never escaped.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter};

use super::number::{self, Reading};
use super::source::decode;

const QUOTE: u8 = b'"';
/// Lines that tools and people put among the rows: ncu's log, comments and code fences.
const REMARKS: [&[u8]; 3] = [b"==", b"# ", b"```"];
/// A quoted text may hold line breaks, up to this size.
const MAX_MULTILINE_BYTES: usize = 64 << 10;

/// How a file's rows are laid out.
#[derive(Debug, Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    pub columns: usize,
    /// The columns up to the last one that has a name.
    pub named_columns: usize,
    /// The column whose text may hold bare separators and quotes.
    pub loose_column: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Row,
    /// A blank line or a remark.
    Filler,
    OpenQuote,
    /// It has this many fields, which is wrong.
    Ragged(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct Record<'a> {
    /// Without its line end.
    pub text: &'a [u8],
    /// The bytes that it takes up, line end included.
    pub length: usize,
    pub lines: usize,
    pub shape: Shape,
}

/// Where the fields of a record start. A last entry lies one past the record's end.
#[derive(Debug, Default)]
pub struct Fields(Vec<u32>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    /// An inner quote is doubled.
    Escaped,
    /// An inner quote stands as it is, as rocprofv3 writes it.
    Bare,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Quotes {
    Regular,
    Stray,
    Open,
}

impl Dialect {
    /// The record at the start of `text`, whose fields are left in `fields`.
    pub fn next_record<'a>(&self, text: &'a [u8], fields: &mut Fields) -> Record<'a> {
        let (line, length) = line_through(text, 0);
        let mut record = Record {
            text: line,
            length,
            lines: 1,
            shape: Shape::Row,
        };
        if self.is_blank(line) {
            record.shape = Shape::Filler;
            return record;
        }
        let quotes = fields.split(line, self.separator, Quoting::Escaped);
        if quotes != Quotes::Open && fields.len() == self.columns {
            return record;
        }
        if REMARKS.iter().any(|start| line.starts_with(start)) {
            record.shape = Shape::Filler;
        } else if let Some(whole) = self.continued(text, record, quotes, fields) {
            return whole;
        } else {
            record.shape = self.mend(line, fields);
        }
        record
    }

    fn is_blank(&self, line: &[u8]) -> bool {
        // 0x1a ends a file from DOS.
        line.iter()
            .all(|&b| b == self.separator || matches!(b, b' ' | b'\t' | b'\r' | QUOTE | 0x1a))
    }

    /// A record whose quoted text goes on over further lines. A stray quote rules it out, or a
    /// cut line would swallow the next row.
    fn continued<'a>(
        &self,
        text: &'a [u8],
        mut record: Record<'a>,
        mut quotes: Quotes,
        fields: &mut Fields,
    ) -> Option<Record<'a>> {
        let reach = &text[..text.len().min(record.length + MAX_MULTILINE_BYTES)];
        while quotes == Quotes::Open {
            let quote = record.length + memchr(QUOTE, reach.get(record.length..)?)?;
            (record.text, record.length) = line_through(text, quote);
            quotes = fields.split(record.text, self.separator, Quoting::Escaped);
        }
        record.lines += memchr_iter(b'\n', record.text).count();
        (quotes == Quotes::Regular && fields.len() == self.columns).then_some(record)
    }

    /// Tries the other readings of a line that has the wrong number of fields.
    fn mend(&self, line: &[u8], fields: &mut Fields) -> Shape {
        let mut shape = Shape::OpenQuote;
        for quoting in [Quoting::Bare, Quoting::Escaped] {
            if fields.split(line, self.separator, quoting) == Quotes::Open {
                continue;
            }
            shape = Shape::Ragged(fields.len());
            if self.rejoin_loose_column(line, fields) || self.differs_only_in_blanks(line, fields) {
                return Shape::Row;
            }
        }
        shape
    }

    /// Gives surplus fields back to the name that they were cut from, unless they could be
    /// numbers that were cut at a thousands separator.
    fn rejoin_loose_column(&self, line: &[u8], fields: &mut Fields) -> bool {
        let (Some(first), Some(surplus @ 1..)) =
            (self.loose_column, fields.len().checked_sub(self.columns))
        else {
            return false;
        };
        let is_text = |i| number::read(&unquoted(fields.get(line, i))) == Reading::Text;
        let mut depth = 0;
        let inside_brackets = (first..first + surplus).all(|i| {
            depth += bracket_balance(fields.get(line, i));
            depth > 0
        });
        let last = first + surplus;
        let is_one_name =
            is_text(first) && is_text(last) && (inside_brackets || (first..last).all(is_text));
        if is_one_name {
            fields.0.drain(first + 1..=last);
        }
        is_one_name
    }

    fn differs_only_in_blanks(&self, line: &[u8], fields: &Fields) -> bool {
        fields.len() >= self.named_columns
            && (self.columns..fields.len()).all(|i| self.is_blank(fields.get(line, i)))
    }
}

impl Fields {
    pub fn of_line(line: &[u8], separator: u8) -> Self {
        let mut fields = Self::default();
        fields.split(line, separator, Quoting::Escaped);
        fields
    }

    pub fn len(&self) -> usize {
        self.0.len().saturating_sub(1)
    }

    /// As written, with its quotes. A field past the last is empty.
    #[inline]
    pub fn get<'a>(&self, record: &'a [u8], index: usize) -> &'a [u8] {
        match self.0.get(index..index + 2) {
            Some(&[start, next]) => &record[start as usize..next as usize - 1],
            _ => &[],
        }
    }

    fn split(&mut self, line: &[u8], separator: u8, quoting: Quoting) -> Quotes {
        self.0.clear();
        self.0.push(0);
        let mut quotes = Quotes::Regular;
        let mut position = 0;
        while let Some(quote) = self.split_up_to_quote(line, position, separator) {
            let field_start = self.0.last().map_or(0, |&start| start as usize);
            position = quote + 1;
            if line[field_start..quote].iter().any(|&byte| byte != b' ') {
                quotes = Quotes::Stray;
                continue;
            }
            match closing_quote(line, position, separator, quoting, &mut quotes) {
                Some(closing) => position = closing + 1,
                None => {
                    quotes = Quotes::Open;
                    break;
                }
            }
        }
        self.0.push(line.len() as u32 + 1);
        quotes
    }

    /// Notes each separator from `position` on, eight bytes at a time, and stops at a quote.
    #[inline]
    fn split_up_to_quote(&mut self, line: &[u8], position: usize, separator: u8) -> Option<usize> {
        let (words, tail) = line[position..].as_chunks::<8>();
        let mut last = [0; 8];
        last[..tail.len()].copy_from_slice(tail);
        for (index, word) in words.iter().chain([&last]).enumerate() {
            let word = u64::from_le_bytes(*word);
            let start = position + index * 8;
            let quotes = matching_bytes(word, QUOTE);
            let before_quote = quotes.wrapping_sub(1) & !quotes;
            let mut separators = matching_bytes(word, separator) & before_quote;
            while separators != 0 {
                self.0
                    .push(start as u32 + separators.trailing_zeros() / 8 + 1);
                separators &= separators - 1;
            }
            if quotes != 0 {
                return Some(start + quotes.trailing_zeros() as usize / 8);
            }
        }
        None
    }
}

/// The top bit of each byte of `word` that equals `byte`.
#[inline]
fn matching_bytes(word: u64, byte: u8) -> u64 {
    const LOW_BITS: u64 = u64::from_le_bytes([0x7f; 8]);
    let difference = word ^ u64::from_le_bytes([byte; 8]);
    !(((difference & LOW_BITS) + LOW_BITS) | difference | LOW_BITS)
}

/// A quote closes its field only where the field could end.
#[inline]
fn closing_quote(
    line: &[u8],
    mut position: usize,
    separator: u8,
    quoting: Quoting,
    quotes: &mut Quotes,
) -> Option<usize> {
    loop {
        let quote = position + memchr(QUOTE, &line[position..])?;
        position = quote + 1;
        if quoting == Quoting::Escaped && line.get(position) == Some(&QUOTE) {
            position += 1;
            continue;
        }
        match line[position..].iter().find(|&&byte| byte != b' ') {
            Some(&next) if next != separator => *quotes = Quotes::Stray,
            _ => return Some(quote),
        }
    }
}

fn bracket_balance(text: &[u8]) -> isize {
    text.iter()
        .map(|byte| isize::from(b"([{<".contains(byte)) - isize::from(b")]}>".contains(byte)))
        .sum()
}

/// `text` up to the end of the line that holds `position`, and its length with the line end.
pub fn line_through(text: &[u8], position: usize) -> (&[u8], usize) {
    let (mut line, length) = match memchr(b'\n', &text[position..]) {
        Some(offset) => (&text[..position + offset], position + offset + 1),
        None => (text, text.len()),
    };
    while let [rest @ .., b'\r'] = line {
        line = rest;
    }
    (line, length)
}

/// A field's text, without its quotes and padding.
pub fn unquoted(field: &[u8]) -> Cow<'_, str> {
    let (inner, quoted) = match field.trim_ascii() {
        [QUOTE, inner @ .., QUOTE] => (inner, true),
        bare => (bare, false),
    };
    let is_padding = |c: char| c.is_whitespace() || matches!(c, '\0' | '\u{feff}');
    let text = match decode(inner) {
        Cow::Borrowed(text) => Cow::Borrowed(text.trim_matches(is_padding)),
        Cow::Owned(text) => Cow::Owned(text.trim_matches(is_padding).to_owned()),
    };
    let escaped = quoted
        && memchr(QUOTE, inner).is_some()
        && text.split("\"\"").all(|piece| !piece.contains('"'));
    if escaped {
        Cow::Owned(text.replace("\"\"", "\""))
    } else {
        text
    }
}
