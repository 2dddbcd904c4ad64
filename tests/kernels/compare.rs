//! Runs one kernel in every way that the driver can, on buffers that end at an unmapped page.

use sandhill::compiler::program::{Files, Program};
use sandhill::exec::{FloatMode, Mapping};
use sandhill::runtime::launch::{Argument, Executable, Launch, NdRange};
use sandhill::runtime::process::Process;
use sandhill::runtime::settings::Simd;
use std::path::Path;
use std::sync::Arc;

const PAGE: usize = 4096;

#[derive(Clone)]
pub enum Input {
    Buffer(Vec<u8>),
    Int(i32),
}

#[derive(Clone)]
pub struct Case {
    pub source: String,
    pub range: NdRange,
    pub inputs: Vec<Input>,
}

struct NoFiles;

impl Files for NoFiles {
    fn read(&self, _: &Path) -> Option<Vec<u8>> {
        None
    }
}

/// Bytes with an inaccessible page after them, or before them.
struct Fenced {
    mapping: Mapping,
    start: usize,
    size: usize,
}

impl Fenced {
    fn new(bytes: &[u8], ends_at_fence: bool) -> Self {
        let room = bytes.len().next_multiple_of(PAGE);
        let mapping = Mapping::on_small_pages(room + 2 * PAGE).unwrap();
        let start = PAGE + if ends_at_fence { room - bytes.len() } else { 0 };
        // SAFETY: all three ranges lie in the new mapping.
        unsafe {
            let base = mapping.start().as_ptr();
            base.add(start).copy_from(bytes.as_ptr(), bytes.len());
            for fence in [0, PAGE + room] {
                assert_eq!(libc::mprotect(base.add(fence).cast(), PAGE, libc::PROT_NONE), 0);
            }
        }
        Self { mapping, start, size: bytes.len() }
    }

    fn address(&self) -> *mut u8 {
        self.mapping.start().as_ptr().wrapping_add(self.start)
    }

    fn bytes(&self) -> Vec<u8> {
        // SAFETY: these are the bytes that `new` wrote, and no kernel is running.
        unsafe { std::slice::from_raw_parts(self.address(), self.size) }.to_vec()
    }
}

impl Case {
    pub fn build(&self) -> Result<Arc<Program>, String> {
        let built = Program::build(self.source.as_bytes(), b"-cl-std=CL3.0 -w", &NoFiles);
        built.map(Arc::new).map_err(|failure| failure.log)
    }

    /// The buffers afterwards. `pick` may change the launch, or decline to run it.
    pub fn run(
        &self,
        executable: &Executable,
        ends_at_fence: bool,
        pick: impl FnOnce(Launch) -> Option<Launch>,
    ) -> Option<Vec<Vec<u8>>> {
        let _mode = FloatMode::enter();
        let mut buffers = Vec::new();
        let argument = |input: &Input| match input {
            Input::Int(number) => Argument::Bytes(number.to_le_bytes().as_slice().into()),
            Input::Buffer(bytes) => {
                let buffer = Fenced::new(bytes, ends_at_fence);
                let address = buffer.address().expose_provenance();
                buffers.push(buffer);
                Argument::Buffer { address, size: bytes.len() }
            }
        };
        let arguments: Vec<Argument> = self.inputs.iter().map(argument).collect();
        let launch = pick(executable.kernel(0).prepare(&arguments, &self.range).unwrap())?;
        let (middle, mut worker) = (launch.pieces() / 3, Process::new_worker());
        for pieces in
            [middle..launch.pieces(), 0..middle].into_iter().filter(|pieces| !pieces.is_empty())
        {
            // SAFETY: the buffers are alive, and the kernels keep within them.
            unsafe { launch.run(pieces, &mut worker) }.unwrap();
        }
        Some(buffers.iter().map(Fenced::bytes).collect())
    }

    /// What the interpreter gives, or the first way that differs from it. Of the tuned variants, those
    /// for which `tries` holds are run.
    pub fn agreed_result(
        &self,
        tries: impl Fn(Simd, usize) -> bool,
    ) -> Result<Vec<Vec<u8>>, String> {
        let program = self.build()?;
        let interpreter = Executable::limited_to(program.clone(), Simd::Interpret);
        let expected = self.run(&interpreter, true, Some).unwrap();
        for simd in [Simd::Bits256, Simd::Bits128, Simd::Scalar] {
            let executable = Executable::limited_to(program.clone(), simd);
            for variant in (0..15).filter(|&variant| variant == 0 || tries(simd, variant)) {
                let pick = |launch: Launch| match variant {
                    0 => Some(launch),
                    _ => launch.with_candidate(variant - 1).map(Result::unwrap),
                };
                let Some(got) = self.run(&executable, variant % 3 != 2, pick) else { break };
                for (buffer, (got, expected)) in got.iter().zip(&expected).enumerate() {
                    if let Some(at) = got.iter().zip(expected).position(|(a, b)| a != b) {
                        return Err(format!(
                            "{simd:?}, variant {variant}: buffer {buffer} differs at byte {at}"
                        ));
                    }
                }
            }
        }
        Ok(expected)
    }
}
