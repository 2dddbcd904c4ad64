//! `sandhill doctor`, on vendors folders of the tests' own.

use crate::Place;

#[test]
fn each_fault_is_named_and_its_remedy_works() {
    let place = Place::new();
    let (vendors, driver) =
        (place.0.join("vendors"), place.0.join("bin").join(env!("ICD_LIBRARY")));
    std::fs::create_dir(&vendors).unwrap();
    let chosen = ("OPENCL_VENDOR_PATH", vendors.to_str().unwrap());
    let doctor = || place.sandhill_with(&[chosen], &["doctor"]);
    doctor().expect(
        1,
        &["does not list Sandhill", "export OCL_ICD_VENDORS=", "gives the right values"],
    );
    let exported = ("OCL_ICD_VENDORS", driver.to_str().unwrap());
    place.sandhill_with(&[exported], &["doctor"]).expect(0, &["Problems found: 0"]);
    place
        .sandhill_with(&[exported, ("SANDHILL_SIMD", "512")], &["doctor"])
        .expect(1, &["SANDHILL_SIMD=512", "128 or 256"]);

    place.write("vendors/sandhill.icd", format!("{}\n", driver.display()));
    doctor().expect(0, &["sandhill.icd", "libOpenCL"]);
    place.write("vendors/stale.icd", "/absent/libdriver.so\n");
    doctor().expect(1, &["stale.icd: /absent/libdriver.so", "remove the file"]);
    std::fs::remove_file(driver).unwrap();
    doctor().expect(1, &["install Sandhill again"]);
}
