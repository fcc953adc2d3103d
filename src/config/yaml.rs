//! The only user of serde_yaml, which is archived.

use serde::de::DeserializeOwned;

use super::ConfigFile;
use crate::error::{Error, Result};

impl ConfigFile {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_yaml::from_str(&self.text).map_err(|error| {
            Error::new(error.to_string(), "Correct the YAML at that place.").in_file(&self.path)
        })
    }
}
