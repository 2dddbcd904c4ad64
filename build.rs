//! Hands the driver's identity from `icd/vendors.json` to the code, and sets how it is linked.

const IDENTITY: &str = "icd/vendors.json";

fn main() {
    println!("cargo::rerun-if-changed={IDENTITY}");
    let text = std::fs::read_to_string(IDENTITY).expect(IDENTITY);
    let identity: serde_json::Value = serde_json::from_str(&text).expect(IDENTITY);
    for key in ["platform", "vendor", "suffix", "library"] {
        let value = identity[key].as_str().unwrap_or_else(|| panic!("{IDENTITY} lacks \"{key}\""));
        println!("cargo::rustc-env=ICD_{}={value}", key.to_uppercase());
    }

    // The loader exports the same names, and threads may outlive a `dlclose`.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-Bsymbolic,-z,nodelete");
}
