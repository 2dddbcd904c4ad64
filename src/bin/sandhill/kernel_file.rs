//! What the sub-commands that read a program share: building it, and a launch to compile for.

use crate::{Failure, style};
use anstream::eprintln;
use clap::{Arg, ArgMatches, value_parser};
use sandhill::compiler::image::{Addressing, SAMPLER_NEAREST};
use sandhill::compiler::ir::Space;
use sandhill::compiler::program::{Intermediate, Kernel, ParamKind, Program, ProgramKind};
use sandhill::compiler::spirv;
use sandhill::runtime::launch::{Argument, Executable, Launch, MAX_GROUP_SIZE, NdRange};
use sandhill::runtime::program::Disk;
use sandhill::runtime::settings::settings;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// How the compiler names the file that it is given.
pub const MAIN_PATH: &str = "<source>";
/// For kernels of one, two and three dimensions.
const USUAL_LOCAL_SIZES: [[usize; 3]; 3] = [[64, 1, 1], [16, 16, 1], [16, 4, 4]];
const GROUPS: [[usize; 3]; 3] = [[16384, 1, 1], [128, 128, 1], [32, 32, 16]];
const BUFFER_BYTES: usize = 1 << 20;

pub fn arguments() -> [Arg; 4] {
    [
        Arg::new("file")
            .value_name("FILE")
            .help("The program, as OpenCL C or SPIR-V")
            .required(true)
            .value_parser(value_parser!(PathBuf)),
        Arg::new("kernel").long("kernel").short('k').value_name("NAME").help("Only this kernel"),
        Arg::new("local-size")
            .long("local-size")
            .value_name("X[,Y[,Z]]")
            .help("The group size, unless the kernel requires one [default: 64 or 16,16 or 16,4,4]")
            .value_parser(local_size),
        Arg::new("options")
            .value_name("OPTIONS")
            .help("Build options, such as -cl-std=CL3.0 -DN=4")
            .value_parser(value_parser!(OsString))
            .num_args(0..)
            .last(true),
    ]
}

fn local_size(text: &str) -> Result<[usize; 3], String> {
    let given: Option<Vec<usize>> = text.split(',').map(|part| part.parse().ok()).collect();
    let items =
        |sizes: &[usize]| sizes.iter().fold(1, |all: usize, &size| all.saturating_mul(size));
    let given =
        given.filter(|sizes| sizes.len() <= 3 && (1..=MAX_GROUP_SIZE).contains(&items(sizes)));
    let given =
        given.ok_or(format!("expected up to three sizes, for 1 to {MAX_GROUP_SIZE} work-items"))?;
    Ok([0, 1, 2].map(|d| given.get(d).copied().unwrap_or(1)))
}

pub struct KernelFile {
    pub path: PathBuf,
    pub program: Arc<Program>,
    /// The places in `program.kernels` of those that were asked for.
    pub chosen: Vec<usize>,
    local_size: Option<[usize; 3]>,
}

impl KernelFile {
    /// Prints the build's log.
    pub fn build(arguments: &ArgMatches) -> Result<Self, Failure> {
        let path = arguments.get_one::<PathBuf>("file").expect("it is required").clone();
        let source =
            std::fs::read(&path).map_err(|cause| format!("cannot read {path:?}: {cause}"))?;
        let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        let given = arguments.get_many::<OsString>("options").into_iter().flatten();
        let words =
            [b"-I", folder.as_os_str().as_bytes()].into_iter().chain(given.map(|it| it.as_bytes()));
        let options = shlex::bytes::try_join(words)?;
        let built = match spirv::is_module(&source) {
            true => Intermediate::new(&source)
                .and_then(|input| Program::translate(input, &options, ProgramKind::Executable)),
            false => Program::build(&source, &options, &Disk),
        };
        print_log(
            built.as_ref().map_or_else(|failure| &failure.log, |program| &program.log),
            &path,
        );
        let program = Arc::new(built.map_err(|_| format!("{path:?} does not build"))?);

        let names: Vec<&str> = program.kernels.iter().map(|kernel| &*kernel.name).collect();
        let chosen = match arguments.get_one::<String>("kernel") {
            None => (0..names.len()).collect(),
            Some(wanted) => {
                vec![names.iter().position(|name| name == wanted).ok_or_else(|| {
                    format!("there is no kernel '{wanted}'; the kernels are: {}", names.join(", "))
                })?]
            }
        };
        Ok(Self { path, program, chosen, local_size: arguments.get_one("local-size").copied() })
    }

    /// Compiles a kernel for many groups, on small buffers that lie apart. The launch must not be run.
    /// Also gives its local size.
    pub fn sample_launch(&self, index: usize) -> Result<(Launch, [usize; 3]), Failure> {
        let kernel = &self.program.kernels[index];
        let code = Executable::limited_to(self.program.clone(), settings().simd).kernel(index);
        let last = usize::from(code.dimensions()) - 1;
        let local = kernel.required_size.or(self.local_size).unwrap_or(USUAL_LOCAL_SIZES[last]);
        let global = [0, 1, 2].map(|d| local[d] * GROUPS[last][d]);
        let range = NdRange { dimensions: 3, offset: [0; 3], global, local: Some(local) };
        Ok((code.prepare(&sample_arguments(kernel), &range).map_err(|error| error.0)?, local))
    }
}

fn sample_arguments(kernel: &Kernel) -> Vec<Argument> {
    let sample = |(index, kind): (usize, ParamKind)| match kind {
        ParamKind::Number { size, .. } | ParamKind::Aggregate { size, .. } => {
            Argument::Bytes(vec![0; size as usize].into())
        }
        ParamKind::Pointer(Space::Local) => Argument::Local(1024),
        ParamKind::Pointer(_) | ParamKind::Pipe(_) => {
            Argument::Buffer { address: (index + 1) * BUFFER_BYTES, size: BUFFER_BYTES }
        }
        ParamKind::Image(..) => Argument::Image(0),
        ParamKind::Sampler => Argument::Sampler(SAMPLER_NEAREST | Addressing::ClampToEdge as u32),
    };
    kernel.params.iter().map(|param| param.kind).enumerate().map(sample).collect()
}

fn print_log(log: &str, path: &Path) {
    for line in log.lines() {
        match line.split_once(':') {
            Some((level @ "error", rest)) => eprintln!("{}{level}:{0:#}{rest}", style::BAD),
            Some((level @ "warning", rest)) => eprintln!("{}{level}:{0:#}{rest}", style::DOUBTFUL),
            Some((place, rest))
                if let Some(arrow) = place.strip_suffix(MAIN_PATH)
                    && arrow.ends_with("--> ") =>
            {
                eprintln!("{arrow}{}:{rest}", path.display());
            }
            _ => eprintln!("{line}"),
        }
    }
}
