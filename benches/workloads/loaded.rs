//! Puts a [`Job`] on a driver, runs it, and checks what it gives. An OpenCL error is a panic.

use super::job::{Argument, Contents, Job, Launch, Memory};
use crate::common::session::{Owned, Session, kernel_of, set_arg, set_local_arg};
use opencl_sys::*;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

pub struct Loaded<'a> {
    session: &'a Session,
    job: Job,
    memories: Vec<Owned>,
    /// One for each launch, with its arguments set.
    kernels: Vec<Owned>,
    /// From the source to the kernels.
    pub build_time: Duration,
}

/// The events of a run's first launch and, if it has more, its last.
pub struct Events(Vec<Owned>);

impl Events {
    /// From the first launch's start to the last one's end. The queue must have profiling on.
    pub fn span(&self) -> Duration {
        let time = |event: &Owned, when| query!(clGetEventProfilingInfo(**event, when) as u64);
        let start = time(&self.0[0], CL_PROFILING_COMMAND_START);
        Duration::from_nanos(time(&self.0[self.0.len() - 1], CL_PROFILING_COMMAND_END) - start)
    }
}

impl<'a> Loaded<'a> {
    pub fn new(session: &'a Session, job: Job) -> Self {
        let memories: Vec<_> = job.memories.iter().map(|memory| upload(session, memory)).collect();
        let began = Instant::now();
        let program = match &job.module {
            Some(module) => session.spirv_program(module).expect("clCreateProgramWithIL"),
            None => session.program(&job.source),
        };
        let program = session.built(program, &job.options);
        let program = program.unwrap_or_else(|(code, log)| panic!("build error {code}: {log}"));
        let kernels = job.launches.iter().map(|launch| bind(&program, launch, &memories)).collect();
        Self { session, job, memories, kernels, build_time: began.elapsed() }
    }

    /// Makes all the launches, and waits for them.
    pub fn run(&self) -> Events {
        let mut events = Vec::new();
        for (index, (launch, kernel)) in self.job.launches.iter().zip(&self.kernels).enumerate() {
            let mut event = null_mut();
            let timed = index == 0 || index == self.kernels.len() - 1;
            let place = if timed { &raw mut event } else { null_mut() };
            let code = self.session.try_launch(kernel, &launch.global, &launch.local, &[], place);
            assert_eq!(code, CL_SUCCESS, "{}: {:?}", launch.kernel, self.session.take_messages());
            events.extend(timed.then(|| Owned::event(event)));
        }
        self.session.finish();
        Events(events)
    }

    /// Gives the bytes of the results if they are right, or else says what is wrong.
    pub fn check(&self) -> Result<Vec<Vec<u8>>, String> {
        assert!(!self.job.results.is_empty(), "the job expects nothing");
        let results = self.job.results.iter();
        results
            .map(|(memory, judge)| {
                let bytes = self.download(*memory);
                judge(&bytes).map(|()| bytes)
            })
            .collect()
    }

    /// Puts back what the results held at first, so that a check sees only the next run's work.
    pub fn erase_results(&self) {
        let queue = *self.session.queue;
        for &(Memory(index), _) in &self.job.results {
            let contents = &self.job.memories[index];
            let fresh = upload(self.session, contents);
            let (from, to) = (*fresh, *self.memories[index]);
            if let Some((side, _)) = contents.image {
                let (origin, region) = ([0; 3], [side, side, 1]);
                let (at, region) = (origin.as_ptr(), region.as_ptr());
                ok!(clEnqueueCopyImage(queue, from, to, at, at, region, 0, null(), null_mut()));
            } else {
                let size = contents.bytes.len();
                ok!(clEnqueueCopyBuffer(queue, from, to, 0, 0, size, 0, null(), null_mut()));
            }
            self.session.finish();
        }
    }

    fn download(&self, Memory(index): Memory) -> Vec<u8> {
        let (memory, contents) = (&self.memories[index], &self.job.memories[index]);
        let Some((side, _)) = contents.image else { return self.session.download(memory) };
        let mut bytes = vec![0_u8; contents.bytes.len()];
        let (origin, region) = ([0; 3], [side, side, 1]);
        ok!(clEnqueueReadImage(
            *self.session.queue,
            **memory,
            CL_TRUE,
            origin.as_ptr(),
            region.as_ptr(),
            0,
            0,
            bytes.as_mut_ptr().cast(),
            0,
            null(),
            null_mut()
        ));
        bytes
    }
}

fn upload(session: &Session, contents: &Contents) -> Owned {
    let Some((side, format)) = contents.image else { return session.upload(&contents.bytes) };
    let (flags, host) = (CL_MEM_COPY_HOST_PTR, contents.bytes.as_ptr().cast_mut().cast());
    let image = create!(clCreateImage2D(*session.context, flags, &format, side, side, 0, host));
    Owned::memory(image.expect("clCreateImage2D"))
}

fn bind(program: &Owned, launch: &Launch, memories: &[Owned]) -> Owned {
    let kernel = kernel_of(program, launch.kernel);
    for (index, argument) in (0..).zip(&launch.arguments) {
        match argument {
            Argument::Memory(memory) => set_arg(&kernel, index, *memories[memory.0]),
            Argument::Local(bytes) => set_local_arg(&kernel, index, *bytes),
            Argument::Value(bytes) => {
                ok!(clSetKernelArg(*kernel, index, bytes.len(), bytes.as_ptr().cast()));
            }
        }
    }
    kernel
}
