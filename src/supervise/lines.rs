//! Cutting a stream of bytes into lines of bounded length.

use std::borrow::Cow;

/// rocprofv3's longest line, which lists counters, has tens of kilobytes.
pub const LONGEST_LINE: usize = 64 << 10;
/// The pieces of a longer line overlap by this much, so that no message is seen only in halves.
const OVERLAP: usize = 512;

#[derive(Default)]
pub struct Lines {
    unfinished: Vec<u8>,
    /// Whether `unfinished` has grown since `peek` last returned it.
    grown: bool,
}

impl Lines {
    /// A carriage return ends a line too, since progress bars never print anything else.
    pub fn push(&mut self, mut bytes: &[u8], mut emit: impl FnMut(&[u8])) {
        while !bytes.is_empty() {
            let room = (LONGEST_LINE - self.unfinished.len()).min(bytes.len());
            let Some(end) = memchr::memchr2(b'\n', b'\r', &bytes[..room]) else {
                self.unfinished.extend_from_slice(&bytes[..room]);
                self.grown = true;
                bytes = &bytes[room..];
                if self.unfinished.len() == LONGEST_LINE {
                    emit(&self.unfinished);
                    self.unfinished.drain(..LONGEST_LINE - OVERLAP);
                }
                continue;
            };
            if !self.unfinished.is_empty() {
                self.unfinished.extend_from_slice(&bytes[..end]);
                self.finish(&mut emit);
            } else if end > 0 {
                emit(&bytes[..end]);
            }
            bytes = &bytes[end + 1..];
        }
    }

    pub fn finish(&mut self, mut emit: impl FnMut(&[u8])) {
        if !self.unfinished.is_empty() {
            emit(&self.unfinished);
        }
        self.unfinished.clear();
        self.grown = false;
    }

    /// The line that still lacks its end, unless it is as it was at the last call.
    pub fn peek(&mut self) -> Option<&[u8]> {
        std::mem::take(&mut self.grown).then_some(&self.unfinished)
    }
}

/// The line as text, without its colour codes.
pub fn plain_text(line: &[u8]) -> Cow<'_, str> {
    let text = str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Cow::Borrowed);
    if memchr::memchr(0x1b, line).is_none() {
        return text;
    }
    let mut parts = text.split("\x1b[");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let after_numbers = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        let rest = after_numbers.strip_prefix(|c: char| c.is_ascii_alphabetic());
        plain.push_str(rest.unwrap_or(part));
    }
    Cow::Owned(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<Vec<u8>> {
        let (mut lines, mut seen, mut rest) = (Lines::default(), Vec::new(), bytes);
        while !rest.is_empty() {
            let (chunk, after) = rest.split_at(random.usize(1..=rest.len().min(100_000)));
            lines.push(chunk, |line| seen.push(line.to_vec()));
            rest = after;
        }
        lines.finish(|line| seen.push(line.to_vec()));
        seen
    }

    #[test]
    fn lines_do_not_depend_on_how_the_bytes_arrive() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let alphabet = b"ab\n\r\xff\x1b[";
            let bytes: Vec<u8> = (0..60).map(|_| alphabet[random.usize(..7)]).collect();
            let expected = bytes.split(|byte| b"\n\r".contains(byte));
            let expected: Vec<&[u8]> = expected.filter(|line| !line.is_empty()).collect();
            assert_eq!(cut(&bytes, &mut random), expected);
            assert!(plain_text(&bytes).chars().count() <= bytes.len());
        }
    }

    #[test]
    fn a_message_anywhere_in_an_endless_line_is_seen_whole() {
        let mut random = fastrand::Rng::with_seed(2);
        for before in (LONGEST_LINE - 12..LONGEST_LINE + 2).chain([3 * LONGEST_LINE]) {
            let bytes = [&vec![b'.'; before], &b"GPU fault"[..], &[b'.'; 70_000]].concat();
            let pieces = cut(&bytes, &mut random);
            assert!(pieces.iter().all(|piece| piece.len() <= LONGEST_LINE));
            assert!(pieces.iter().any(|p| plain_text(p).contains("GPU fault")));
        }
    }

    #[test]
    fn colour_codes_and_invalid_bytes_leave_the_words() {
        assert_eq!(plain_text(b"\x1b[0;31mE \xff\x1b[mx"), "E \u{fffd}x");
    }
}
