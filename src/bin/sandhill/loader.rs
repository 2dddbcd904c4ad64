//! The system's ICD loader and the vendors that it reads, as a program would meet them.

use crate::Failure;
use libloading::Library;
use opencl_sys::{CL_PLATFORM_NAME, CL_SUCCESS, cl_int, cl_platform_id, cl_platform_info, cl_uint};
use std::ffi::{CStr, OsStr, c_void};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

const NAME: &str = "libOpenCL.so.1";
const MOST_PLATFORMS: usize = 64;

type GetPlatforms = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;
type GetInfo = unsafe extern "C" fn(
    cl_platform_id,
    cl_platform_info,
    usize,
    *mut c_void,
    *mut usize,
) -> cl_int;

pub struct Loader {
    /// The file that the dynamic linker chose.
    pub path: PathBuf,
    /// Their names, in its order.
    pub platforms: Vec<String>,
}

/// The library stays loaded, since drivers seldom survive being closed.
pub fn open(name: impl AsRef<OsStr>) -> Result<&'static Library, Failure> {
    // SAFETY: these are the libraries that any OpenCL program on this machine loads.
    match unsafe { Library::new(name.as_ref()) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(std::error::Error::source(&error).unwrap_or(&error).to_string().into()),
    }
}

impl Loader {
    pub fn ask() -> Result<Self, Failure> {
        let library = open(NAME)?;
        // SAFETY: the types are those of the OpenCL headers, and each call is told the room that it has.
        unsafe {
            let get_platforms = *library.get::<GetPlatforms>(c"clGetPlatformIDs")?;
            let get_info = *library.get::<GetInfo>(c"clGetPlatformInfo")?;
            let (mut platforms, mut count) = ([null_mut(); MOST_PLATFORMS], 0);
            if get_platforms(MOST_PLATFORMS as cl_uint, platforms.as_mut_ptr(), &mut count)
                != CL_SUCCESS
            {
                count = 0;
            }
            let name = |&platform: &cl_platform_id| {
                let mut text = [0u8; 1024];
                get_info(
                    platform,
                    CL_PLATFORM_NAME,
                    text.len() - 1,
                    text.as_mut_ptr().cast(),
                    null_mut(),
                );
                CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy().into_owned()
            };
            let platforms = platforms.iter().take(count as usize).map(name).collect();
            let mut place: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(get_platforms as *const c_void, &mut place) != 0;
            let path = if is_found {
                CStr::from_ptr(place.dli_fname).to_string_lossy()
            } else {
                NAME.into()
            };
            Ok(Self { path: Path::new(&*path).canonicalize().unwrap_or(NAME.into()), platforms })
        }
    }

    /// The folder, `.icd` file or library that it takes vendors from, and any variable that says so.
    pub fn vendors(&self) -> (PathBuf, Option<&'static str>) {
        let chosen = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find_map(|name| {
            Some((std::env::var_os(name).filter(|value| !value.is_empty())?.into(), Some(name)))
        });
        // A conda environment's loader reads the environment's own folder.
        let prefix = self.path.ancestors().nth(2).filter(|it| it.join("conda-meta").is_dir());
        chosen.unwrap_or((prefix.unwrap_or(Path::new("/")).join("etc/OpenCL/vendors"), None))
    }
}
