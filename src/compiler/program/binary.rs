//! Program binaries: a magic, a format number, a checksum, and then each unit's options with its
//! preprocessed source or SPIR-V. Loading compiles them again, so a binary opens on any CPU and in
//! any later release. The types here are the stored format: add to their ends, and change nothing.

use super::{Failure, FailureKind, Files, Intermediate, Program, ProgramKind, Unit, link};
use crate::compiler::front::Input;
use serde::{Deserialize, Serialize, Serializer};
use std::path::Path;

const MAGIC: &[u8; 8] = b"Sandhill";
const FORMAT: u32 = 1;

/// Stored as an index.
const KINDS: [ProgramKind; 3] =
    [ProgramKind::Object, ProgramKind::Library, ProgramKind::Executable];

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    kind: u8,
    #[serde(borrow)]
    units: Vec<StoredUnit<'a>>,
    /// Compiled forms, each after a tag of the build and CPU that may use it. The rest ignore it.
    short_cuts: Vec<(&'a str, &'a [u8])>,
}

#[derive(Serialize, Deserialize)]
enum StoredUnit<'a> {
    Source {
        options: &'a str,
        #[serde(serialize_with = "as_bytes")]
        preprocessed: &'a [u8],
    },
    Spirv {
        options: &'a str,
        #[serde(serialize_with = "as_bytes")]
        module: &'a [u8],
        specializations: Vec<(u32, u64)>,
    },
}

fn as_bytes<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _path: &Path) -> Option<Vec<u8>> {
        None
    }
}

pub fn write(program: &Program) -> Vec<u8> {
    let units = program.units.iter().map(|unit| match &unit.intermediate {
        None => {
            StoredUnit::Source { options: &unit.options, preprocessed: &unit.compiled.preprocessed }
        }
        Some(Intermediate { module, specializations }) => StoredUnit::Spirv {
            options: &unit.options,
            module: module.bytes(),
            specializations: specializations.clone().into_iter().collect(),
        },
    });
    let kind =
        KINDS.iter().position(|&kind| kind == program.kind).expect("every kind is listed") as u8;
    let contents = Contents { kind, units: units.collect(), short_cuts: Vec::new() };
    let body = postcard::to_vec(&contents).expect("it is plain data");
    [&MAGIC[..], &FORMAT.to_le_bytes(), blake3::hash(&body).as_bytes(), &body].concat()
}

pub fn read(bytes: &[u8]) -> Result<Program, Failure> {
    let damaged = || FailureKind::Binary.because("this binary is damaged");
    let rest = bytes
        .strip_prefix(MAGIC)
        .ok_or_else(|| FailureKind::Binary.because("this is not a Sandhill binary"))?;
    let (format, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let format = u32::from_le_bytes(*format);
    if format != FORMAT {
        return Err(FailureKind::Binary.because(format!(
            "this binary has format {format}; this release reads format {FORMAT}"
        )));
    }
    let (checksum, body) = rest.split_first_chunk::<{ blake3::OUT_LEN }>().ok_or_else(damaged)?;
    if blake3::hash(body) != *checksum {
        return Err(damaged());
    }
    let contents: Contents = postcard::from_bytes(body).map_err(|_| damaged())?;
    let kind = *KINDS.get(usize::from(contents.kind)).ok_or_else(damaged)?;
    let is_whole_program = kind == ProgramKind::Executable && contents.units.len() == 1;
    let units = contents.units.into_iter().map(|unit| match unit {
        StoredUnit::Source { options, preprocessed } => {
            let input = Input {
                source: preprocessed,
                headers: &[],
                files: &NoFiles,
                is_preprocessed: true,
                is_whole_program,
            };
            Unit::compile(&input, options.as_bytes())
        }
        StoredUnit::Spirv { options, module, specializations } => {
            let mut input = Intermediate::new(module)?;
            input.specializations.extend(specializations);
            Unit::translate(input, options.as_bytes(), is_whole_program)
        }
    });
    link::link(units.collect::<Result<_, _>>()?, kind)
}
