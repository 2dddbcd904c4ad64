//! Hands the driver's identity from `icd/vendors.json` to the code, with a hash of its source for
//! the disk cache, and sets how it is linked.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

const IDENTITY: &str = "icd/vendors.json";

fn main() {
    println!("cargo::rerun-if-changed={IDENTITY}");
    let text = std::fs::read_to_string(IDENTITY).expect(IDENTITY);
    let identity: serde_json::Value = serde_json::from_str(&text).expect(IDENTITY);
    for key in ["platform", "vendor", "suffix", "library"] {
        let value = identity[key].as_str().unwrap_or_else(|| panic!("{IDENTITY} lacks \"{key}\""));
        println!("cargo::rustc-env=ICD_{}={value}", key.to_uppercase());
    }

    let mut hasher = DefaultHasher::new();
    for source in ["src", "Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
        hash_tree(source.as_ref(), &mut hasher).expect(source);
    }
    std::env::var("PROFILE").ok().hash(&mut hasher);
    println!("cargo::rustc-env=SOURCE_HASH={:x}", hasher.finish());

    // The loader exports the same names, and threads may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic,-z,nodelete");
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> std::io::Result<()> {
    path.hash(hasher);
    if !path.is_dir() {
        // An editor's lock file may be a link to nothing.
        std::fs::read(path).ok().hash(hasher);
        return Ok(());
    }
    let entries = path.read_dir()?.map(|entry| entry.map(|entry| entry.path()));
    let mut entries = entries.collect::<Result<Vec<_>, _>>()?;
    entries.sort();
    entries.iter().try_for_each(|entry| hash_tree(entry, hasher))
}
