//! The only user of serde_yaml, which is archived.

use std::borrow::Cow;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, IntoDeserializer, Visitor};
use serde_yaml::Value;

use super::ConfigFile;
use super::limits::{self, MAX_DEPTH, Survey};
use crate::error::{Error, Result};

impl ConfigFile {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // The built-in files are surveyed by a test, not at every start.
        if matches!(self.text, Cow::Owned(_)) {
            self.check_limits()?;
        }
        // Only the strict reading knows positions, so its error is the one to show.
        serde_yaml::from_str(&self.text)
            .or_else(|error| self.parse_leniently().map_err(|_| self.located(&error)))
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        if let Some(line) = limits::line_of_too_many_brackets(&self.text) {
            let cause = format!("the nesting is deeper than the limit of {MAX_DEPTH}");
            return Err(Error::new(cause, "Close the brackets.").at_line(&self.path, line));
        }
        let document = serde_yaml::Deserializer::from_str(&self.text);
        let surveyed = Survey::default().top().deserialize(document);
        surveyed.map(drop).map_err(|error| self.located(&error))
    }

    fn parse_leniently<T: DeserializeOwned>(&self) -> serde_yaml::Result<T> {
        let mut value: Value = serde_yaml::from_str(&self.text)?;
        value.apply_merge()?;
        T::deserialize(Lenient(value))
    }

    fn located(&self, error: &serde_yaml::Error) -> Error {
        let mut cause = error.to_string();
        let mut place = self.path.display().to_string();
        let mut advice = "Correct the YAML at that place.";
        if cause == "repetition limit exceeded" {
            cause = "with its aliases written out, it would pass the limit".to_owned();
            advice = "Use fewer aliases of aliases.";
        }
        if let Some(location) = error.location() {
            let (line, column) = (location.line(), location.column());
            cause = cause.replacen(&format!(" at line {line} column {column}"), "", 1);
            place += &format!(", line {line}, column {column}");
            let text = self.text.lines().nth(line.saturating_sub(1));
            if text.is_some_and(|text| text.trim_start_matches(' ').starts_with('\t')) {
                advice = "YAML is indented with spaces: replace the tabs.";
            }
        }
        Error {
            place: Some(place),
            ..Error::new(cause, advice)
        }
    }
}

/// A value whose fixed words may be in any letter case. Names of the user's own keep theirs.
struct Lenient(Value);

impl Lenient {
    fn spell(word: &mut Value, known: &[&str]) {
        let Value::String(word) = word else { return };
        let plain = word.trim().replace([' ', '-'], "_");
        if let Some(right) = known
            .iter()
            .find(|known| known.eq_ignore_ascii_case(&plain))
        {
            *word = (*right).to_owned();
        }
    }

    fn visit_map<'de, V: Visitor<'de>>(
        entries: impl IntoIterator<Item = (Value, Value)>,
        visitor: V,
    ) -> serde_yaml::Result<V::Value> {
        let entries = entries
            .into_iter()
            .map(|(key, value)| (Self(key), Self(value)));
        MapDeserializer::new(entries).deserialize_any(visitor)
    }
}

impl IntoDeserializer<'_, serde_yaml::Error> for Lenient {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Lenient {
    type Error = serde_yaml::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> serde_yaml::Result<V::Value> {
        match self.0 {
            Value::Mapping(entries) => Self::visit_map(entries, visitor),
            Value::Sequence(items) => {
                SeqDeserializer::new(items.into_iter().map(Self)).deserialize_any(visitor)
            }
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> serde_yaml::Result<V::Value> {
        let Value::Mapping(entries) = self.0 else {
            return self.0.deserialize_struct(name, fields, visitor);
        };
        let entries = entries.into_iter().map(|(mut key, value)| {
            Self::spell(&mut key, fields);
            (key, value)
        });
        Self::visit_map(entries, visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> serde_yaml::Result<V::Value> {
        Self::spell(&mut self.0, variants);
        self.0.deserialize_enum(name, variants, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> serde_yaml::Result<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    /// As in the strict reading, a bare number may stand for text.
    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> serde_yaml::Result<V::Value> {
        match self.0 {
            Value::Number(number) => visitor.visit_string(number.to_string()),
            other => other.deserialize_string(visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map identifier ignored_any
    }
}
