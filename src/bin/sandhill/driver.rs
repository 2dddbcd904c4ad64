//! Finds the driver that was built or installed with this command.

use crate::Failure;
use sandhill::runtime::cache;
use std::fs::{self, DirBuilder};
use std::os::unix::{ffi::OsStrExt, fs::DirBuilderExt};
use std::path::{Path, PathBuf};

pub const LIBRARY: &str = env!("ICD_LIBRARY");

pub fn path() -> Result<PathBuf, Failure> {
    let command = std::env::current_exe()?;
    let folder = command.parent().unwrap_or(Path::new("/"));
    let libraries = folder.with_file_name("lib");
    // A wheel puts it where PyOpenCL looks, in one of the `lib/python3.*` folders.
    let pythons = libraries.read_dir().into_iter().flatten().flatten();
    let in_wheels = pythons.flat_map(|python| {
        ["site-packages", "dist-packages"]
            .map(|name| python.path().join(name).join("pyopencl/.libs"))
    });
    let places = [folder.into(), libraries.clone()].into_iter().chain(in_wheels);
    let found = places.map(|place| place.join(LIBRARY)).find(|path| path.is_file());
    Ok(found.ok_or_else(|| {
        format!("{LIBRARY} is neither in {folder:?} nor in {libraries:?}; install Sandhill again")
    })?)
}

/// A vendors folder in the user's cache that names only `driver`.
pub fn own_vendors_folder(driver: &Path) -> Option<PathBuf> {
    let line = [driver.as_os_str().as_bytes(), b"\n"].concat();
    let folder = cache::user_folder()?.join("vendors").join(&blake3::hash(&line).to_hex()[..16]);
    let file = folder.join("sandhill.icd");
    if fs::read(&file).ok().as_ref() != Some(&line) {
        // Renamed into place, since another run may be reading it.
        let new = folder.join(std::process::id().to_string());
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
        fs::write(&new, line).and_then(|()| fs::rename(new, file)).ok()?;
    }
    Some(folder)
}
