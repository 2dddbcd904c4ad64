//! The disk cache: bytes by key, in a folder that only the user can reach.
//!
//! An entry is written under another name and then renamed, and starts with a hash that depends on
//! its key. So racing or killed processes leave nothing that could be taken for a good entry. Any
//! trouble counts as a miss, and is reported only in the log.

use super::settings::{log, settings};
use crate::lazy::Lazy;
use blake3::Hash;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Each has its own share of the size, so that making room means listing only one.
const SHELVES: u8 = 32;
const SHELF_BYTES: u64 = 8 << 20;
const WRITABLE_BY_OTHERS: u32 = 0o022;

pub struct Cache {
    folder: PathBuf,
    user: u32,
}

/// Sandhill's part of the user's cache folder. It need not exist.
pub fn user_folder() -> Option<PathBuf> {
    let path = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    Some(path("XDG_CACHE_HOME").or_else(|| Some(path("HOME")?.join(".cache")))?.join("sandhill"))
}

impl Cache {
    /// The user's cache, unless it is turned off or has no place. Its folder need not exist.
    pub fn get() -> Option<&'static Self> {
        static CACHE: Lazy<Option<Cache>> = Lazy::new(|| {
            // SAFETY: both only return numbers.
            let (user, is_privileged) =
                unsafe { (libc::geteuid(), libc::getauxval(libc::AT_SECURE) != 0) };
            let folder = user_folder()?.join("code");
            // A set-user-id program must not run code that its caller chose.
            (settings().cache && !is_privileged).then_some(Cache { folder, user })
        });
        CACHE.as_ref()
    }

    pub fn read(&self, key: &Hash) -> Option<Vec<u8>> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = OpenOptions::new().read(true).custom_flags(flags).open(self.path(key)).ok()?;
        let contents = self.verified(&file, key);
        contents.inspect_err(|cause| self.complain(cause)).ok()
    }

    pub fn write(&self, key: &Hash, contents: &[u8]) {
        self.store(key, contents).unwrap_or_else(|cause| self.complain(&cause));
    }

    fn complain(&self, cause: &io::Error) {
        log(format_args!("skipping the cache in {:?}: {cause}", self.folder));
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.folder.join(format!("{:02}/{key}", key.as_bytes()[0] % SHELVES))
    }

    fn check_private(&self, status: &Metadata) -> io::Result<()> {
        let is_private = status.uid() == self.user && status.mode() & WRITABLE_BY_OTHERS == 0;
        require(is_private, "someone else owns it or may change it")
    }

    fn verified(&self, mut file: &File, key: &Hash) -> io::Result<Vec<u8>> {
        let status = file.metadata()?;
        self.check_private(&status)?;
        require(status.is_file() && status.len() <= SHELF_BYTES, "an entry is foreign")?;
        let (mut checksum, mut contents) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut checksum)?;
        file.read_to_end(&mut contents)?;
        require(blake3::keyed_hash(key.as_bytes(), &contents) == checksum, "an entry is damaged")?;
        // The time tells which entries were used last. A read-only cache does without.
        let _ = file.set_modified(SystemTime::now());
        Ok(contents)
    }

    fn store(&self, key: &Hash, contents: &[u8]) -> io::Result<()> {
        let entry = [blake3::keyed_hash(key.as_bytes(), contents).as_bytes(), contents].concat();
        let size = entry.len() as u64;
        require(size <= SHELF_BYTES.min(largest_file()), "an entry is too large")?;
        let path = self.path(key);
        let shelf = path.parent().expect("an entry is on a shelf");
        self.create(shelf)?;
        make_room(shelf, size)?;

        let draft = path.with_extension(format!("{}-{}", std::process::id(), super::host::now()));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        let stored = file.write_all(&entry).and_then(|()| fs::rename(&draft, &path));
        stored.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    fn create(&self, shelf: &Path) -> io::Result<()> {
        // Under `sudo`, the home folder may be another user's. Shared ones like /tmp are sticky.
        let nearest = shelf.ancestors().find_map(|folder| fs::metadata(folder).ok());
        let is_open = |it: Metadata| it.uid() == self.user || it.mode() & libc::S_ISVTX != 0;
        require(nearest.is_some_and(is_open), "someone else owns its place")?;
        DirBuilder::new().recursive(true).mode(0o700).create(shelf)?;
        self.check_private(&fs::metadata(&self.folder)?)?;
        // Files are deleted from the shelf, so it must not lead elsewhere.
        self.check_private(&fs::symlink_metadata(shelf)?)
    }
}

fn require(condition: bool, otherwise: &str) -> io::Result<()> {
    if condition { Ok(()) } else { Err(io::Error::other(otherwise)) }
}

/// Deletes the files that were used longest ago, drafts of killed processes among them.
fn make_room(shelf: &Path, needed: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let status = entry.metadata().ok()?;
        Some((status.modified().ok()?, status.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(shelf)?.flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = needed;
    for (_, size, path) in files.into_iter().rev() {
        total = total.saturating_add(size);
        if total > SHELF_BYTES {
            // Another process may have come first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// Writing past this limit would end the process with a signal.
fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: writes one `rlimit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    fn with_cache(name: &str, test: impl FnOnce(&Cache)) {
        let base = std::env::temp_dir().join(format!("sandhill-{name}-{}", std::process::id()));
        fs::create_dir(&base).unwrap();
        test(&Cache { folder: base.join("code"), user: base.metadata().unwrap().uid() });
        fs::remove_dir_all(base).unwrap();
    }

    /// Keys of one shelf.
    fn key(number: u8) -> Hash {
        Hash::from_bytes(std::array::from_fn(|at| if at == 0 { 0 } else { number }))
    }

    #[test]
    fn only_an_intact_private_entry_under_its_own_key_is_read() {
        with_cache("intact", |cache| {
            let path = cache.path(&key(1));
            cache.write(&key(1), b"code");
            assert_eq!(cache.read(&key(1)).unwrap(), b"code");
            assert_eq!(
                [&path, &cache.folder].map(|it| it.metadata().unwrap().mode() & 0o77),
                [0; 2]
            );

            fs::copy(&path, cache.path(&key(2))).unwrap();
            assert_eq!(cache.read(&key(2)), None);
            let good = fs::read(&path).unwrap();
            for at in 0..good.len() {
                let mut garbled = good.clone();
                garbled[at] ^= 1;
                for bad in [&good[..at], &garbled] {
                    fs::write(&path, bad).unwrap();
                    assert_eq!(cache.read(&key(1)), None);
                }
            }
            cache.write(&key(1), b"code");
            assert!(cache.read(&key(1)).is_some());
            fs::set_permissions(&path, fs::Permissions::from_mode(0o666)).unwrap();
            assert_eq!(cache.read(&key(1)), None);
        });
    }

    #[test]
    fn another_users_cache_is_neither_read_nor_written() {
        with_cache("foreign", |cache| {
            let stranger = Cache { folder: cache.folder.clone(), user: cache.user + 1 };
            stranger.write(&key(1), b"theirs");
            assert!(!cache.folder.exists());
            cache.write(&key(1), b"ours");
            stranger.write(&key(1), b"theirs");
            assert_eq!((stranger.read(&key(1)), cache.read(&key(1))), (None, Some(b"ours".into())));
        });
    }

    #[test]
    fn a_shelf_that_leads_elsewhere_is_left_alone() {
        with_cache("link", |cache| {
            let elsewhere = cache.folder.with_file_name("elsewhere");
            [&elsewhere, &cache.folder].iter().for_each(|it| fs::create_dir(it).unwrap());
            symlink(&elsewhere, cache.path(&key(1)).parent().unwrap()).unwrap();
            cache.write(&key(1), b"code");
            assert_eq!(fs::read_dir(elsewhere).unwrap().count(), 0);
        });
    }

    #[test]
    fn a_full_shelf_drops_what_was_used_longest_ago() {
        with_cache("full", |cache| {
            let contents = vec![7; SHELF_BYTES as usize / 4];
            for number in 1..=3 {
                cache.write(&key(number), &contents);
                let age = std::time::Duration::from_secs(number.into());
                let file = File::open(cache.path(&key(number))).unwrap();
                file.set_modified(SystemTime::UNIX_EPOCH + age).unwrap();
            }
            cache.read(&key(1)).unwrap();
            cache.write(&key(4), &contents);
            cache.write(&key(5), &vec![7; SHELF_BYTES as usize]);
            let kept = [1, 2, 3, 4, 5].map(|number| cache.path(&key(number)).exists());
            assert_eq!(kept, [true, false, true, true, false]);
        });
    }
}
