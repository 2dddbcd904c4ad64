//! The binary form: a header, then instructions that each start with their length and opcode.
//!
//! Operands are read one by one by whoever knows the instruction, and a missing one is an error.

use super::Result;
use crate::compiler::extensions::INTERMEDIATE_LANGUAGES as VERSIONS;
use crate::compiler::front::Location;
use crate::compiler::front::limits::MAX_SOURCE_BYTES;
use spirv::{MAGIC_NUMBER, Op};

pub type Id = u32;

const HEADER_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub struct Inst<'m> {
    pub op: Op,
    /// Counts from one.
    number: u32,
    pub operands: Operands<'m>,
}

/// The operands that are yet to be read.
#[derive(Clone, Copy)]
pub struct Operands<'m>(&'m [u32]);

/// Whether the bytes start as a module does.
pub fn is_module(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC_NUMBER.to_le_bytes())
}

/// The words of a module whose header is right.
pub fn of_module(bytes: &[u8]) -> Result<Vec<u32>> {
    require!(is_module(bytes), "this is not a SPIR-V module");
    require!(
        bytes.len() <= MAX_SOURCE_BYTES,
        "the module's size in bytes exceeds the limit of {MAX_SOURCE_BYTES}"
    );
    let (words, rest) = bytes.as_chunks();
    require!(rest.is_empty() && words.len() >= HEADER_WORDS, "the SPIR-V module is cut short");
    let [_, minor, major, _] = words[1];
    let (last_major, last_minor, _) = VERSIONS[VERSIONS.len() - 1].version;
    require!(
        VERSIONS.iter().any(|known| known.version == (major.into(), minor.into(), 0)),
        "SPIR-V {major}.{minor} is not supported; use 1.0 to {last_major}.{last_minor}"
    );
    Ok(words.iter().copied().map(u32::from_le_bytes).collect())
}

pub fn instructions(module: &[u32]) -> Result<Vec<Inst<'_>>> {
    let (mut rest, mut insts) = (&module[HEADER_WORDS..], Vec::new());
    while let Some(&first) = rest.first() {
        let (number, opcode) = (insts.len() as u32 + 1, first & 0xffff);
        let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize) else {
            return Err(format!("instruction {number} has an impossible length"));
        };
        let op = Op::from_u32(opcode)
            .ok_or_else(|| format!("instruction {number} has the unknown opcode {opcode}"))?;
        insts.push(Inst { op, number, operands: Operands(operands) });
    }
    Ok(insts)
}

impl<'m> Inst<'m> {
    /// Gives the operands to `read`, and names this instruction in any error.
    pub fn read<T>(&self, read: impl FnOnce(Operands<'m>) -> Result<T>) -> Result<T> {
        let Self { op, number, operands } = *self;
        read(operands).map_err(|message| format!("instruction {number} (Op{op:?}): {message}"))
    }

    /// For the linker's messages, in which the instruction's number stands for a line.
    pub fn location(&self) -> Location {
        Location::of_line("<SPIR-V>".into(), self.number)
    }
}

impl<'m> Operands<'m> {
    pub fn rest(self) -> &'m [u32] {
        self.0
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.0.split_off_first().copied()
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let (&words, rest) = self.0.split_first_chunk().ok_or("an operand is missing")?;
        self.0 = rest;
        Ok(words)
    }

    pub fn word(&mut self) -> Result<u32> {
        self.words().map(|[word]| word)
    }

    /// A literal number of `bits` bits, zero-extended.
    pub fn number(&mut self, bits: u32) -> Result<u64> {
        let low = u64::from(self.word()?);
        Ok(if bits > 32 { low | u64::from(self.word()?) << 32 } else { low & ((1 << bits) - 1) })
    }

    /// A member of one of the specification's enumerations.
    pub fn choice<T>(&mut self, decode: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        let name = std::any::type_name::<T>().trim_start_matches("spirv::");
        decode(word).ok_or_else(|| format!("{word} is not a known {name}"))
    }

    pub fn text(&mut self) -> Result<String> {
        let bytes = self.0.iter().flat_map(|word| word.to_le_bytes());
        let text: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
        self.0.split_off(..text.len() / 4 + 1).ok_or("a string has no end")?;
        Ok(String::from_utf8_lossy(&text).into())
    }
}
