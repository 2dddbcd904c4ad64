//! Random graphs of commands, enqueued from many threads, against a model that runs them in turn.

use crate::prelude::*;
use fastrand::Rng;

const BUFFERS: usize = 4;
/// Some commands run in their call, and some are shared among workers.
const SIZES: [usize; 4] = [1, 64, 5000, 1 << 17];

/// A context with two queues of each kind, which all threads share.
pub struct Shared {
    pub session: Session,
    queues: [Owned; 4],
    program: Owned,
}

impl Shared {
    pub fn new() -> Self {
        let session = session();
        let queues = [0, OUT_OF_ORDER, CL_QUEUE_PROFILING_ENABLE, OUT_OF_ORDER]
            .map(|it| session.new_queue(it));
        Self { program: session.build(AFFINE, "").unwrap(), queues, session }
    }
}

#[derive(Clone, Copy)]
enum Action {
    Affine(u32),
    /// `Affine`, twice, from a command buffer.
    Replay(u32),
    CopyFrom(usize),
    Fill(u32),
}

struct Command {
    event: Owned,
    queue: cl_command_queue,
    fails: bool,
}

/// One thread's graph. A command depends on the last one that wrote what it uses, and on those that
/// have read what it writes.
struct Graph<'a> {
    shared: &'a Shared,
    random: Rng,
    kernel: Owned,
    buffers: [Owned; BUFFERS],
    model: [Vec<u32>; BUFFERS],
    /// For each buffer, its last writer and then its readers.
    users: [Vec<usize>; BUFFERS],
    commands: Vec<Command>,
    /// User events, each with the status that it will get.
    gates: Vec<(Owned, cl_int)>,
    /// Failures spread along an in-order queue, so a graph that has any keeps to a queue of its own.
    failing_queue: Option<Owned>,
}

impl Graph<'_> {
    fn add_command(&mut self) {
        let (target, value) = (self.random.usize(..BUFFERS), self.random.u32(..));
        let source = (target + self.random.usize(1..BUFFERS)) % BUFFERS;
        let actions = [
            Action::Affine(value),
            Action::Replay(value),
            Action::CopyFrom(source),
            Action::Fill(value),
        ];
        let (action, size) =
            (self.random.choice(actions).unwrap(), self.random.choice(SIZES).unwrap());
        let mut earlier = std::mem::replace(&mut self.users[target], vec![self.commands.len()]);
        if let Action::CopyFrom(source) = action {
            earlier.push(self.users[source][0]);
            self.users[source].push(self.commands.len());
        }

        let any_queue = &self.shared.queues[self.random.usize(..4)];
        let queue = **self.failing_queue.as_ref().unwrap_or(any_queue);
        let mut fails = earlier.iter().any(|&at| self.commands[at].fails);
        let mut after = self.wait_list(queue, &earlier);
        if self.random.u8(..6) == 0 {
            let status = if self.failing_queue.is_some() && self.random.u8(..3) == 0 {
                -9
            } else {
                CL_COMPLETE
            };
            let gate = user_event(&self.shared.session);
            after.push(*gate);
            self.gates.push((gate, status));
            fails |= status < 0;
        }
        let event = event_of(|event| self.enqueue(queue, action, (target, size), &after, event));
        self.commands.push(Command { event, queue, fails });
        if !fails {
            self.apply(action, target, size);
        }
    }

    /// The events of `earlier`, less those that the queue's order or a new barrier stands for.
    fn wait_list(&mut self, queue: cl_command_queue, earlier: &[usize]) -> Vec<cl_event> {
        let in_order =
            query!(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES) as u64) & OUT_OF_ORDER == 0;
        let has_barrier = self.failing_queue.is_none() && self.random.u8(..8) == 0;
        if has_barrier {
            ok!(clEnqueueBarrier(queue));
        }
        let earlier = earlier.iter().map(|&at| &self.commands[at]);
        earlier
            .filter(|it| it.queue != queue || !(in_order || has_barrier))
            .map(|it| *it.event)
            .collect()
    }

    fn enqueue(
        &self,
        mut queue: cl_command_queue,
        action: Action,
        (target, size): (usize, usize),
        after: &[cl_event],
        event: *mut cl_event,
    ) -> cl_int {
        let (target, kernel, waits, after) =
            (*self.buffers[target], &self.kernel, after.len() as u32, list(after));
        if let Action::Affine(add) | Action::Replay(add) = action {
            set_arg(kernel, 0, target);
            set_arg(kernel, 1, add);
        }
        match action {
            Action::Affine(_) => cl!(clEnqueueNDRangeKernel(
                queue,
                **kernel,
                1,
                null(),
                &size,
                null(),
                waits,
                after,
                event
            )),
            Action::Replay(_) => {
                let commands = self.shared.session.command_buffer();
                (0..2).for_each(|_| _ = record_launch(&commands, kernel, size, &[]).unwrap());
                assert_eq!(ext!(clFinalizeCommandBufferKHR_t(*commands)), CL_SUCCESS);
                ext!(clEnqueueCommandBufferKHR_t(1, &mut queue, *commands, waits, after, event))
            }
            Action::CopyFrom(source) => {
                cl!(clEnqueueCopyBuffer(
                    queue,
                    *self.buffers[source],
                    target,
                    0,
                    0,
                    4 * size,
                    waits,
                    after,
                    event
                ))
            }
            Action::Fill(value) => {
                cl!(clEnqueueFillBuffer(
                    queue,
                    target,
                    pointer(&mut [value]),
                    4,
                    0,
                    4 * size,
                    waits,
                    after,
                    event
                ))
            }
        }
    }

    fn apply(&mut self, action: Action, target: usize, size: usize) {
        match action {
            Action::Affine(add) => self.model[target][..size]
                .iter_mut()
                .for_each(|it| *it = it.wrapping_mul(3).wrapping_add(add)),
            Action::Replay(add) => {
                (0..2).for_each(|_| self.apply(Action::Affine(add), target, size))
            }
            Action::CopyFrom(source) => {
                let [to, from] = self.model.get_disjoint_mut([target, source]).unwrap();
                to[..size].copy_from_slice(&from[..size]);
            }
            Action::Fill(value) => self.model[target][..size].fill(value),
        }
    }

    /// Must come before any wait, since other threads' commands may be queued behind the gates.
    fn open_gates(&mut self) {
        self.random.shuffle(&mut self.gates);
        for (gate, status) in self.gates.drain(..) {
            let open = move |_| ok!(clSetUserEventStatus(*gate, status));
            match self.random.bool() {
                true => open(0),
                false => on_status(&marker(&self.shared.session, &[]), CL_COMPLETE, open),
            }
        }
    }
}

/// Runs one graph, and checks every command's status and every buffer's contents.
pub fn check_graph(shared: &Shared, seed: u64) {
    let (session, mut random) = (&shared.session, Rng::with_seed(seed));
    let model = [(); BUFFERS].map(|()| vec![random.u32(..); SIZES[SIZES.len() - 1]]);
    let start = Command { event: marker(session, &[]), queue: *session.queue, fails: false };
    let mut graph = Graph {
        shared,
        kernel: kernel_of(&shared.program, "affine"),
        buffers: model.each_ref().map(|values| session.upload(values)),
        model,
        users: [(); BUFFERS].map(|()| vec![0]),
        commands: vec![start],
        gates: Vec::new(),
        failing_queue: (random.u8(..4) == 0).then(|| session.new_queue(OUT_OF_ORDER)),
        random,
    };
    for _ in 0..graph.random.usize(1..60) {
        graph.add_command();
        if graph.random.u8(..10) == 0 {
            graph.open_gates();
            let command = graph.random.choice(&graph.commands).unwrap();
            match graph.random.bool() {
                true => ok!(clFinish(command.queue)),
                false => _ = wait(&command.event),
            }
            assert!(status(&command.event) <= CL_COMPLETE, "seed {seed}: a wait ended early");
        }
    }
    graph.open_gates();
    for Command { event, fails, .. } in &graph.commands {
        assert_eq!(wait(event) != CL_SUCCESS, *fails, "seed {seed}");
    }
    for (buffer, expected) in graph.buffers.iter().zip(&graph.model) {
        assert!(session.download::<u32>(buffer) == *expected, "seed {seed}: wrong values");
    }
}

#[test]
fn random_graphs_from_many_threads_match_the_model_on_any_number_of_workers() {
    let workers = ["1", "2", "64"].map(|count| [("SANDHILL_THREADS", count)]);
    isolated(&workers.each_ref().map(|it| &it[..]), || {
        let shared = Shared::new();
        on_threads(8, |thread| {
            (0..20).for_each(|round| check_graph(&shared, (thread * 1000 + round) as u64))
        });
    });
}
