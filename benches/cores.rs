//! Simulates the pool on machines with many cores: its pieces sleep, so each thread stands for one.
//!
//! A serial step in dealing out or stealing would show as lost efficiency, or as a long gap
//! between one chunk and the next. The first two CPUs stand for two NUMA nodes.

use sandhill::exec::{Job, Place, Pool, Runner, Stage, Task, Worker};
use sandhill::runtime::host::allowed_cpus;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

const PIECE: Duration = Duration::from_millis(10);
const PIECES_FOR_EACH_CORE: usize = 32;

struct Chunk {
    busy: Duration,
    /// Since this thread's last chunk.
    gap: Option<Duration>,
    pieces: Range<usize>,
    cpu: usize,
}

struct Sleep {
    /// The first quarter of the pieces takes this many times as long.
    skew: u32,
    pieces: usize,
    chunks: Mutex<Vec<Chunk>>,
    done: Sender<Vec<Chunk>>,
}

impl Job for Sleep {
    fn run(&self, pieces: Range<usize>, _worker: &mut Worker) -> Option<Stage> {
        thread_local! {
            static LAST_END: Cell<Option<Instant>> = const { Cell::new(None) };
        }
        let (began, weight) =
            (Instant::now(), |at| if at < self.pieces / 4 { self.skew } else { 1 });
        std::thread::sleep(PIECE * pieces.clone().map(weight).sum());
        // SAFETY: only returns a number.
        let cpu = unsafe { libc::sched_getcpu() } as usize;
        let chunk = Chunk {
            busy: began.elapsed(),
            gap: LAST_END.get().map(|end| began - end),
            pieces,
            cpu,
        };
        self.chunks.lock().unwrap().push(chunk);
        LAST_END.set(Some(Instant::now()));
        None
    }

    fn finish(self, _runner: &mut Runner<Self>) {
        self.done.send(self.chunks.into_inner().unwrap()).unwrap();
    }
}

fn main() {
    let cpus = allowed_cpus();
    let nodes = &cpus[..cpus.len().min(2)];
    println!("cores  skew  efficiency  median gap  on their own node");
    for cores in [4, 16, 64, 256] {
        let place = |&cpu| Place { threads: cores / nodes.len(), cpus: vec![cpu] };
        let pool = &*Box::leak(Box::new(Pool::new(
            "core",
            nodes.iter().map(place).collect(),
            Worker::default,
        )));
        pool.start().unwrap();
        for skew in [1, 8] {
            let (pieces, (done, ended), began) =
                (cores * PIECES_FOR_EACH_CORE, channel(), Instant::now());
            let job = Sleep { skew, pieces, chunks: Mutex::default(), done };
            pool.submit(Task::new(job, Stage { pieces: 0..pieces, expected: None }));
            let chunks = ended.recv().unwrap();
            let busy: Duration = chunks.iter().map(|chunk| chunk.busy).sum();
            let efficiency = 100.0 * busy.div_duration_f64(began.elapsed() * cores as u32);
            let mut gaps: Vec<_> = chunks.iter().filter_map(|chunk| chunk.gap).collect();
            gaps.sort();
            let near =
                chunks.iter().filter(|it| it.cpu == nodes[it.pieces.start * nodes.len() / pieces]);
            let near = 100 * near.map(|chunk| chunk.pieces.len()).sum::<usize>() / pieces;
            println!(
                "{cores:5} {skew:5} {efficiency:10.0}% {:11.1?} {near:17}%",
                gaps[gaps.len() / 2]
            );
        }
    }
}
