//! The settings that users give in environment variables, read once.
//!
//! A bad value is named on standard error, and the setting keeps its default.

use crate::lazy::Lazy;
use std::ffi::OsString;
use std::io::Write;
use std::os::fd::AsFd;
use std::path::PathBuf;

const MAX_THREADS: usize = 1024;

/// The widest way in which kernels may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Simd {
    Interpret,
    Scalar,
    Bits128,
    Bits256,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The number of compute units. With none, one for each allowed CPU.
    pub threads: Option<usize>,
    /// Print the cause of every error on standard error.
    pub log: bool,
    /// Print each kernel's IR, and how it was compiled, on standard error.
    pub dump: bool,
    /// Look for faster variants of the kernels that run for long.
    pub tune: bool,
    /// Keep code that was slow to compile on the disk.
    pub cache: bool,
    pub simd: Simd,
    /// Async copies of this size or more go to a helper thread, even when no core is free.
    pub async_copy_bytes: Option<usize>,
    /// Have kernels report their faults, and fail.
    pub check: bool,
    /// Where those reports also go.
    pub reports: Option<PathBuf>,
    /// Print where the time went, at exit.
    pub profile: bool,
    pub timeline: Option<PathBuf>,
    pub perf_map: bool,
}

/// Each is also an option of `sandhill run`.
pub struct Variable {
    pub name: &'static str,
    pub about: &'static str,
    pub expected: &'static str,
    apply: fn(&mut Settings, &str) -> Option<()>,
}

const SWITCH: &[(&str, bool)] = &[("0", false), ("1", true)];

pub const VARIABLES: &[Variable] = &[
    Variable {
        name: "SANDHILL_CHECK",
        about: "Report kernels' bad accesses, races and split barriers, and fail their commands",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.check),
    },
    Variable {
        name: "SANDHILL_REPORTS",
        about: "Save what --check reports",
        expected: "the path of a file",
        apply: |settings, text| choose_path(text, &mut settings.reports),
    },
    Variable {
        name: "SANDHILL_PROFILE",
        about: "Print the time of each kernel, transfer and build at exit",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.profile),
    },
    Variable {
        name: "SANDHILL_TIMELINE",
        about: "Save a timeline for Perfetto",
        expected: "the path of a file",
        apply: |settings, text| choose_path(text, &mut settings.timeline),
    },
    Variable {
        name: "SANDHILL_PERF_MAP",
        about: "Name kernels for a perf that attaches later",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.perf_map),
    },
    Variable {
        name: "SANDHILL_THREADS",
        about: "The compute units",
        expected: "a number from 1 to 1024",
        apply: |settings, text| {
            let threads = text.parse().ok().filter(|count| (1..=MAX_THREADS).contains(count))?;
            settings.threads = Some(threads);
            Some(())
        },
    },
    Variable {
        name: "SANDHILL_LOG",
        about: "Print the cause of every error",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.log),
    },
    Variable {
        name: "SANDHILL_DUMP",
        about: "Print each kernel's IR as it is compiled",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.dump),
    },
    Variable {
        name: "SANDHILL_TUNE",
        about: "Look for faster variants of kernels that run for long (on by default)",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.tune),
    },
    Variable {
        name: "SANDHILL_CACHE",
        about: "Keep machine code in the disk cache (on by default)",
        expected: "0 or 1",
        apply: |settings, text| choose(text, SWITCH, &mut settings.cache),
    },
    Variable {
        name: "SANDHILL_SIMD",
        about: "The widest code to run",
        expected: "interpret, scalar, 128 or 256",
        apply: |settings, text| {
            let choices = [
                ("interpret", Simd::Interpret),
                ("scalar", Simd::Scalar),
                ("128", Simd::Bits128),
                ("256", Simd::Bits256),
            ];
            choose(text, &choices, &mut settings.simd)
        },
    },
    Variable {
        name: "SANDHILL_ASYNC_COPY_BYTES",
        about: "Hand async copies from this size up to a helper thread",
        expected: "a number of bytes",
        apply: |settings, text| {
            settings.async_copy_bytes = Some(text.parse().ok()?);
            Some(())
        },
    },
];

impl Variable {
    pub fn is_switch(&self) -> bool {
        self.expected == "0 or 1"
    }

    pub fn accepts(&self, value: &str) -> bool {
        self.set(&mut Settings::default(), value)
    }

    /// An empty value counts as none.
    fn set(&self, settings: &mut Settings, value: &str) -> bool {
        value.is_empty() || (self.apply)(settings, value.trim()).is_some()
    }
}

fn choose<T: Copy>(text: &str, choices: &[(&str, T)], setting: &mut T) -> Option<()> {
    *setting = choices.iter().find(|(name, _)| *name == text)?.1;
    Some(())
}

fn choose_path(text: &str, setting: &mut Option<PathBuf>) -> Option<()> {
    *setting = Some(std::path::absolute(text).ok()?);
    Some(())
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: None,
            log: false,
            dump: false,
            tune: true,
            cache: true,
            simd: Simd::Bits256,
            async_copy_bytes: None,
            check: false,
            reports: None,
            profile: false,
            timeline: None,
            perf_map: false,
        }
    }
}

impl Settings {
    /// The settings, and a complaint for each bad value.
    fn read(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
        let mut settings = Self::default();
        let mut complaints = Vec::new();
        for variable @ Variable { name, expected, .. } in VARIABLES {
            let Some(value) = lookup(name) else { continue };
            if !variable.set(&mut settings, &value.to_string_lossy()) {
                complaints.push(format!("ignoring {name}={value:?}: expected {expected}"));
            }
        }
        // Other variants of a checked kernel would only change the order of its reports.
        settings.tune &= !settings.check;
        (settings, complaints)
    }
}

pub fn settings() -> &'static Settings {
    static SETTINGS: Lazy<Settings> = Lazy::new(|| {
        let (settings, complaints) = Settings::read(|name| std::env::var_os(name));
        complaints.iter().for_each(|complaint| print(complaint));
        settings
    });
    &SETTINGS
}

/// Prints a line on standard error if `SANDHILL_LOG` asks for that.
pub fn log(message: impl std::fmt::Display) {
    if settings().log {
        print(&message.to_string());
    }
}

pub fn print(message: &str) {
    print_line(format_args!("sandhill: {message}"));
}

/// Goes round the lock on `Stderr`, which a fork may have caught taken.
pub fn print_line(text: std::fmt::Arguments) {
    // A closed standard error must not fail the call.
    if let Ok(stream) = std::io::stderr().as_fd().try_clone_to_owned() {
        let _ = std::fs::File::from(stream).write_all(format!("{text}\n").as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> (Settings, Vec<String>) {
        Settings::read(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn good_values_are_taken() {
        let (settings, complaints) = read(&[("SANDHILL_THREADS", "7"), ("SANDHILL_SIMD", "128")]);
        assert_eq!((settings.threads, settings.simd), (Some(7), Simd::Bits128));
        assert!(complaints.is_empty());
    }

    #[test]
    fn a_bad_value_is_named_and_ignored() {
        let (settings, complaints) = read(&[("SANDHILL_THREADS", "0"), ("SANDHILL_LOG", "")]);
        assert_eq!(settings, Settings::default());
        assert_eq!(
            complaints,
            ["ignoring SANDHILL_THREADS=\"0\": expected a number from 1 to 1024"]
        );
    }
}
