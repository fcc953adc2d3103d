//! What a YAML file may not exceed, checked before anything is built from it.

use std::cell::Cell;
use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

pub const MAX_BYTES: u64 = 4 << 20;
pub const MAX_DEPTH: usize = 32;

/// With every alias written out.
const MAX_VALUES: usize = 500_000;
const MAX_TEXT_BYTES: usize = 16 << 20;

/// The YAML scanner slows with the square of the open brackets, so they are counted before it
/// runs. Brackets in plain text count too, hence the wide margin over [`MAX_DEPTH`].
pub fn line_of_too_many_brackets(text: &str) -> Option<usize> {
    const MAX_OPEN: usize = 32 * MAX_DEPTH;
    let mut open = 0_usize;
    for (line, number) in text.lines().zip(1..) {
        let mut quote = None;
        let mut previous = ' ';
        for c in line.chars() {
            match (quote, c) {
                (Some(opening), _) => quote = (c != opening).then_some(opening),
                (None, '"' | '\'') if " [{,".contains(previous) => quote = Some(c),
                (None, '#') if previous == ' ' => break,
                (None, '[' | '{') if open == MAX_OPEN => return Some(number),
                (None, '[' | '{') => open += 1,
                (None, ']' | '}') => open = open.saturating_sub(1),
                (None, _) => {}
            }
            previous = c;
        }
    }
    None
}

/// A walk through a document that keeps nothing but its size.
#[derive(Default)]
pub struct Survey {
    values: Cell<usize>,
    text_bytes: Cell<usize>,
}

/// One value of the document. It yields its text, if it has any, so that keys can be compared.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    survey: &'a Survey,
    depth: usize,
}

impl Survey {
    pub fn top(&self) -> Node<'_> {
        Node {
            survey: self,
            depth: 0,
        }
    }
}

impl Node<'_> {
    fn count<E: de::Error>(self, text_bytes: usize) -> Result<Option<String>, E> {
        self.survey.values.update(|values| values + 1);
        self.survey.text_bytes.update(|bytes| bytes + text_bytes);
        if self.survey.values.get() > MAX_VALUES || self.survey.text_bytes.get() > MAX_TEXT_BYTES {
            return Err(E::custom(format!(
                "with its aliases written out, the file is over the limit of {MAX_VALUES} values or {} MB",
                MAX_TEXT_BYTES >> 20
            )));
        }
        Ok(None)
    }

    fn inside<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format!(
                "the nesting is deeper than the limit of {MAX_DEPTH}"
            )));
        }
        self.count::<E>(0)?;
        Ok(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

impl<'de> DeserializeSeed<'de> for Node<'_> {
    type Value = Option<String>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Node<'_> {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, a number, a list or a map")
    }

    fn visit_none<E: de::Error>(self) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_unit<E: de::Error>(self) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Self::Value, E> {
        self.count(0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        self.count(text.len()).map(|_| Some(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let inside = self.inside::<A::Error>()?;
        while items.next_element_seed(inside)?.is_some() {}
        Ok(None)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let inside = self.inside::<A::Error>()?;
        let mut keys = HashSet::new();
        while let Some(key) = entries.next_key_seed(inside)? {
            // Left alone, the later one would win in silence.
            if let Some(repeated) = key.and_then(|key| keys.replace(key)) {
                return Err(de::Error::custom(format!("`{repeated}` is given twice")));
            }
            entries.next_value_seed(inside)?;
        }
        Ok(None)
    }
}
