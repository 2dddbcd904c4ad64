//! Build, compile and link options, split as a shell would split them.

use super::extensions::{LANGUAGE_VERSIONS, Version};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Shown,
    Hidden,
    Errors,
}

/// The options of `clBuildProgram` and `clCompileProgram`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Of the language; it need not be a supported one.
    pub version: Version,
    /// `-D` and `-U`, as source.
    pub directives: Vec<u8>,
    pub include_folders: Vec<PathBuf>,
    pub warnings: Warnings,
    pub single_precision_constants: bool,
    pub fast_relaxed_math: bool,
    pub unsafe_math: bool,
    pub finite_math: bool,
    pub mad_enabled: bool,
    pub optimization_disabled: bool,
    pub uniform_groups: bool,
    pub argument_info: bool,
}

const VERSION_2: Version = (2, 0, 0);

type Flag = fn(&mut Options) -> &mut bool;

const FLAGS: [(&str, Flag); 7] = [
    ("-cl-single-precision-constant", |options| &mut options.single_precision_constants),
    ("-cl-fast-relaxed-math", |options| &mut options.fast_relaxed_math),
    ("-cl-unsafe-math-optimizations", |options| &mut options.unsafe_math),
    ("-cl-finite-math-only", |options| &mut options.finite_math),
    ("-cl-mad-enable", |options| &mut options.mad_enabled),
    ("-cl-opt-disable", |options| &mut options.optimization_disabled),
    ("-cl-uniform-work-group-size", |options| &mut options.uniform_groups),
];

/// These ask for what is always done, or allow what never is.
const WITHOUT_EFFECT: [&str; 6] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-subgroup-ifp",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-strict-aliasing",
    "-g",
];

impl Options {
    pub fn parse(text: &[u8]) -> Result<Self, String> {
        let mut options = Self { version: (1, 2, 0), ..Self::default() };
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            match &word[..] {
                [b'-', letter @ (b'D' | b'U' | b'I'), joined @ ..] => {
                    let operand =
                        if joined.is_empty() { words.next() } else { Some(joined.to_vec()) };
                    let operand = operand.ok_or_else(|| {
                        format!("option '-{}' needs an operand", char::from(*letter))
                    })?;
                    options.add_operand(*letter, &operand);
                }
                _ => options.set(&String::from_utf8_lossy(&word))?,
            }
        }
        options.unsafe_math |= options.fast_relaxed_math;
        options.finite_math |= options.fast_relaxed_math;
        options.mad_enabled |= options.unsafe_math;
        Ok(options)
    }

    fn add_operand(&mut self, letter: u8, operand: &[u8]) {
        let line = operand.split(|&byte| matches!(byte, b'\n' | b'\r')).next().unwrap_or_default();
        let parts: [&[u8]; 4] = match (letter, line.iter().position(|&byte| byte == b'=')) {
            (b'I', _) => return self.include_folders.push(OsStr::from_bytes(operand).into()),
            (b'U', _) => [b"#undef ", line, b"", b""],
            (_, Some(equal)) => [b"#define ", &line[..equal], b" ", &line[equal + 1..]],
            (_, None) => [b"#define ", line, b" ", b"1"],
        };
        // The blank line ends a definition whose last character is a backslash.
        self.directives.extend(parts.into_iter().flatten().chain(b"\n\n"));
    }

    fn set(&mut self, word: &str) -> Result<(), String> {
        match word {
            "-cl-kernel-arg-info" => self.argument_info = true,
            "-w" => self.warnings = Warnings::Hidden,
            "-Werror" if self.warnings == Warnings::Shown => self.warnings = Warnings::Errors,
            _ if let Some((_, flag)) = FLAGS.iter().find(|(name, _)| *name == word) => {
                *flag(self) = true
            }
            _ if let Some(version) = word.strip_prefix("-cl-std=") => {
                self.version = match version.to_ascii_uppercase().as_bytes() {
                    &[b'C', b'L', major @ b'1'..=b'9', b'.', minor @ b'0'..=b'9'] => {
                        ((major - b'0').into(), (minor - b'0').into(), 0)
                    }
                    _ => {
                        return Err(format!(
                            "'{version}' is not a version of OpenCL C, such as CL1.2"
                        ));
                    }
                };
            }
            // Other compilers' levels of optimisation and choices of warnings.
            "-O" | "-O0" | "-O1" | "-O2" | "-O3" | "-Os" => {}
            _ if word.starts_with("-W") || WITHOUT_EFFECT.contains(&word) => {}
            _ => return Err(format!("unknown option '{word}'")),
        }
        Ok(())
    }

    pub fn check_version(&self) -> Result<(), String> {
        let mut accepted = [LANGUAGE_VERSIONS, &[VERSION_2]].concat();
        if accepted.contains(&self.version) {
            return Ok(());
        }
        accepted.sort_unstable();
        let supported: Vec<_> = accepted.into_iter().map(spelled).collect();
        Err(format!(
            "-cl-std={} is not supported; use one of {}",
            spelled(self.version),
            supported.join(", ")
        ))
    }

    /// Whether the language has the generic address space, program-scope variables, C11 atomics,
    /// pipes and the rest that came with OpenCL C 2.0.
    pub fn has_version_2(&self) -> bool {
        self.version >= VERSION_2
    }

    /// Whether `FP_CONTRACT` starts on.
    pub fn contracts_by_default(&self) -> bool {
        self.mad_enabled || !self.optimization_disabled
    }

    /// The options that still matter once the source is preprocessed.
    pub fn lasting(&self) -> String {
        let mut flags = Self { directives: Vec::new(), include_folders: Vec::new(), ..*self };
        let set = FLAGS.iter().filter(|(_, flag)| *flag(&mut flags));
        set.fold(format!("-cl-std={}", spelled(self.version)), |text, (name, _)| text + " " + name)
    }
}

/// Checks the options of `clLinkProgram`, and tells whether they ask for a library. The math
/// options only allow things, and the linker makes no use of them.
pub fn creates_library(text: &[u8]) -> Result<bool, String> {
    let (mut is_library, mut enables_options) = (false, false);
    for word in split(text)? {
        match &*String::from_utf8_lossy(&word) {
            "-create-library" => is_library = true,
            "-enable-link-options" => enables_options = true,
            "-cl-denorms-are-zero"
            | "-cl-no-signed-zeros"
            | "-cl-no-signed-zeroes"
            | "-cl-unsafe-math-optimizations"
            | "-cl-finite-math-only"
            | "-cl-fast-relaxed-math"
            | "-cl-no-subgroup-ifp"
            | "-cl-kernel-arg-info" => {}
            other => return Err(format!("unknown link option '{other}'")),
        }
    }
    if enables_options && !is_library {
        return Err("'-enable-link-options' needs '-create-library'".into());
    }
    Ok(is_library)
}

fn split(text: &[u8]) -> Result<Vec<Vec<u8>>, String> {
    let mut words = shlex::bytes::split(text)
        .ok_or("the options have an unclosed quote or end in a backslash")?;
    // Options read from a file with CRLF line ends.
    for word in &mut words {
        word.pop_if(|last| *last == b'\r');
    }
    words.retain(|word| !word.is_empty());
    Ok(words)
}

fn spelled((major, minor, _): Version) -> String {
    format!("CL{major}.{minor}")
}
