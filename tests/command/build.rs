//! `sandhill build`.

use crate::Place;
use sandhill::compiler::program::Program;

const SOURCE: &str = "#include \"factor.h\"
kernel void scale(global float *v) { v[get_global_id(0)] *= FACTOR; }
kernel void fetch(global float4 *v, image2d_t picture, sampler_t how, local int *unused, int y) {
    v[get_global_id(0)] = read_imagef(picture, how, (int2)(get_global_id(0), y)) + EXTRA;
}";

fn with_source() -> Place {
    let place = Place::new();
    place.write("bin/my kernels.cl", SOURCE);
    place.write("bin/factor.h", "#define FACTOR 3");
    place
}

fn build(place: &Place, arguments: &[&str]) -> crate::Ended {
    place.sandhill(&[&["build", "bin/my kernels.cl"], arguments, &["--", "-DEXTRA=1 + 2"]].concat())
}

#[test]
fn a_source_is_checked() {
    let place = with_source();
    build(&place, &[]).expect(0, &["'scale' builds", "'fetch' builds"]);
    place
        .sandhill(&["build", "bin/my kernels.cl"])
        .expect(1, &["error: 'EXTRA' is not declared", "--> bin/my kernels.cl:4:"]);
    build(&place, &["--kernel", "other"]).expect(1, &["no kernel 'other'", "scale, fetch"]);
    build(&place, &["--local-size", "64,65"]).expect(2, &["4096"]);
    build(&place, &["-o", "bin/../bin/my kernels.cl"]).expect(1, &["would replace the source"]);
    assert_eq!(place.read("bin/my kernels.cl"), SOURCE.as_bytes());
}

#[test]
fn each_form_is_written() {
    let place = with_source();
    build(&place, &["-o", "kernels.bin"]).expect(0, &[]);
    assert_eq!(Program::from_binary(&place.read("kernels.bin")).unwrap().kernels.len(), 2);
    let ir = build(&place, &["--emit", "ir", "-k", "scale"]).expect(0, &["@scale", "fmul"]);
    assert!(!ir.output.contains("@fetch"));
    build(&place, &["--emit", "asm", "-k", "scale", "--local-size", "8,2"])
        .expect(0, &["scale:", "mul", "ret"]);
}

#[test]
fn generic_pointers_cost_nothing_where_their_origin_is_known() {
    let place = Place::new();
    place.write(
        "sums.cl",
        "void add(IN_PRIVATE float *sum, IN_LOCAL const float *part) { *sum += *part; }
        void put(IN_GLOBAL float *to, float value) { *to = value; }
        kernel void sums(global float *out, local float *parts) {
            float sums[4] = {0};
            for (int i = 0; i < 4; i++) add(&sums[i], parts + get_local_id(0) + i);
            put(out + get_global_id(0), sums[0] * sums[1] + sums[2] * sums[3]);
        }",
    );
    let code = |spaces: [&str; 3]| {
        let command = ["build", "--emit", "asm", "sums.cl", "--", "-cl-std=CL2.0"];
        place.sandhill(&[&command[..], &spaces].concat()).expect(0, &["sums:"]).output
    };
    let named = code(["-DIN_PRIVATE=private", "-DIN_LOCAL=local", "-DIN_GLOBAL=global"]);
    let generic = code(["-DIN_PRIVATE=", "-DIN_LOCAL=", "-DIN_GLOBAL="]);
    assert_eq!(generic, named);
}
