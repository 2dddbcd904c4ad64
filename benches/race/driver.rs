//! Finds and installs drivers, and keeps a child process on each.
//!
//! A child is stopped whenever it has no request, so that threads which spin after a launch take no
//! time from the next driver. A child that crashes or hangs gives an error, and nothing more.

use crate::Outcome;
use crate::worker::{self, Reply, Request};
use std::ffi::OsString;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const SANDHILL: &str = "sandhill";
/// Tells a child to load its kernels as SPIR-V, made at this optimisation level.
pub const SPIRV_LEVEL: &str = "RACE_SPIRV_LEVEL";
const PATIENCE: Duration = Duration::from_secs(120);

struct Peer {
    name: &'static str,
    /// On conda-forge.
    package: &'static str,
    /// Libraries of its prefix that are newer than the system's, and that it needs.
    preload: &'static [&'static str],
}

const PEERS: &[Peer] = &[
    Peer {
        name: "intel",
        package: "intel-opencl-rt",
        preload: &["libstdc++.so.6", "libtbb.so.12"],
    },
    Peer { name: "pocl", package: "pocl", preload: &[] },
];

impl Peer {
    fn vendors(&self, peers: &Path) -> PathBuf {
        peers.join(self.name).join("etc/OpenCL/vendors")
    }
}

pub fn default_peers_folder() -> PathBuf {
    let cache = std::env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty());
    let in_home = || std::env::home_dir().unwrap_or_default().join(".cache");
    cache.map_or_else(in_home, PathBuf::from).join("sandhill/peers")
}

pub fn install_peers(peers: &Path) -> Outcome<()> {
    for peer in PEERS.iter().filter(|peer| !peer.vendors(peers).exists()) {
        let status = Command::new("micromamba")
            .args(["create", "--yes", "--channel", "conda-forge", "--prefix"])
            .arg(std::path::absolute(peers.join(peer.name))?)
            .arg(peer.package)
            .status()
            .map_err(|error| format!("cannot run micromamba: {error}"))?;
        if !status.success() {
            return Err(format!("cannot install {}: micromamba: {status}", peer.package).into());
        }
    }
    Ok(())
}

/// The drivers named, or with no names Sandhill and the peers that are installed.
pub fn choose(names: &[String], peers: &Path) -> Outcome<Vec<Driver>> {
    if !names.is_empty() {
        return names.iter().map(|name| Driver::named(name, peers)).collect();
    }
    let mut drivers = vec![Driver::named(SANDHILL, peers)?];
    for peer in PEERS {
        match Driver::named(peer.name, peers) {
            Ok(driver) => drivers.push(driver),
            Err(error) => eprintln!("race: {error}"),
        }
    }
    Ok(drivers)
}

#[derive(Clone)]
pub struct Driver {
    pub name: String,
    /// The environment in which the loader finds this driver alone.
    pub variables: Vec<(&'static str, OsString)>,
}

impl Driver {
    fn named(name: &str, peers: &Path) -> Outcome<Self> {
        let mut variables = Vec::new();
        let (name, vendors) = if let Some((name, library)) = name.split_once('=') {
            (name, std::path::absolute(library)?)
        } else if name == SANDHILL {
            (name, crate::common::driver_path())
        } else if let Some(peer) = PEERS.iter().find(|peer| peer.name == name) {
            if !peer.vendors(peers).exists() {
                return Err(format!("{name} is not installed; see --install-peers").into());
            }
            let preload = peer.preload.iter().map(|it| peers.join(name).join("lib").join(it));
            variables.push(("LD_PRELOAD", std::env::join_paths(preload)?));
            (name, peer.vendors(peers))
        } else {
            return Err(format!("there is no driver '{name}'; see --help").into());
        };
        if !vendors.exists() {
            return Err(format!("{name}: {} does not exist", vendors.display()).into());
        }
        variables.push(("OCL_ICD_VENDORS", vendors.into()));
        Ok(Self { name: name.to_owned(), variables })
    }

    pub fn with_threads(&self, count: usize) -> Self {
        self.with(&format!("x{count}"), "SANDHILL_THREADS", &count.to_string())
    }

    pub fn through_spirv(&self, level: &str) -> Self {
        self.with(level, SPIRV_LEVEL, level)
    }

    fn with(&self, label: &str, variable: &'static str, value: &str) -> Self {
        let mut variables = self.variables.clone();
        variables.push((variable, value.into()));
        Self { name: format!("{} {label}", self.name), variables }
    }
}

/// An empty folder for a driver's compiled kernels, removed on drop.
struct Cache(PathBuf);

impl Cache {
    fn new() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let name =
            format!("cache-{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
        // A run that was interrupted may have left one of this name.
        let _ = std::fs::remove_dir_all(&path);
        std::fs::create_dir_all(&path).expect("cannot make a cache folder");
        Self(path)
    }
}

impl Drop for Cache {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// A driver in a race. Its process starts at the first request, and anew after a failure.
pub struct Racer<'a> {
    driver: &'a Driver,
    process: Option<Process>,
    cache: Cache,
}

impl<'a> Racer<'a> {
    /// With an empty cache.
    pub fn new(driver: &'a Driver) -> Self {
        Self { driver, process: None, cache: Cache::new() }
    }

    /// Ends the process, and keeps the cache.
    pub fn retire(&mut self) {
        self.process = None;
    }

    pub fn ask(&mut self, request: &Request) -> Result<Reply, String> {
        let process = self.process.get_or_insert_with(|| {
            Process::start(self.driver, &self.cache).expect("cannot start a child process")
        });
        let reply = process.ask(request).unwrap_or_else(|error| Err(error.to_string()));
        reply.inspect_err(|_| self.retire())
    }
}

struct Process {
    child: Child,
    line: BufReader<UnixStream>,
}

impl Process {
    fn start(driver: &Driver, cache: &Cache) -> Outcome<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let child = Command::new(std::env::current_exe()?)
            .arg(worker::FLAG)
            .envs(driver.variables.iter().cloned())
            .envs(["POCL_CACHE_DIR", "XDG_CACHE_HOME"].map(|name| (name, &cache.0)))
            .stdin(OwnedFd::from(theirs))
            .stdout(std::io::stderr())
            // The system hangs up on a group with a stopped member when its shell goes away.
            .process_group(0)
            .spawn()?;
        Ok(Self { child, line: BufReader::new(ours) })
    }

    fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.child.id() as i32, signal) };
    }

    fn ask(&mut self, request: &Request) -> Outcome<Result<Reply, String>> {
        self.signal(libc::SIGCONT);
        let request = serde_json::to_string(request)? + "\n";
        // This fails only if the child has ended, and then reading gives the cause.
        let _ = self.line.get_ref().write_all(request.as_bytes());
        let mut reply = String::new();
        match self.line.read_line(&mut reply) {
            Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {
                Err(format!("no answer in {PATIENCE:?}").into())
            }
            Ok(0) | Err(_) => Err(format!("the process ended, {}", self.child.wait()?).into()),
            Ok(_) => {
                self.signal(libc::SIGSTOP);
                Ok(serde_json::from_str(&reply)?)
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
