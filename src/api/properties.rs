//! Lists of names and values that end in zero.

use super::prelude::*;
use crate::runtime::error::{Code, Error};

pub struct Properties {
    /// As given, with the final zero. Empty if the list was null.
    pub list: Vec<u64>,
}

impl Properties {
    /// A name that is not `known`, or comes twice, is the error `invalid`.
    pub fn read(list: In<u64>, known: &[u64], invalid: Code) -> Result<Self> {
        let mut properties = Self { list: Vec::new() };
        let mut words = list.values();
        while let Some(name) = words.next() {
            if name == 0 {
                properties.list.push(0);
                break;
            }
            if !known.contains(&name) || properties.get(name).is_some() {
                return Err(Error::new(
                    invalid,
                    format_args!("property {name:#x} is unknown or repeated"),
                ));
            }
            properties.list.push(name);
            properties.list.extend(words.next());
        }
        Ok(properties)
    }

    pub fn get(&self, name: impl Into<u64>) -> Option<u64> {
        let name = name.into();
        self.list.as_chunks::<2>().0.iter().find(|pair| pair[0] == name).map(|pair| pair[1])
    }
}
