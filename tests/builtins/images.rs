//! Image functions through the driver: every format, and every sampler mode.

use crate::common::session;
use crate::common::session::{Owned, Session, set_arg};
use opencl_sys::*;
use sandhill::compiler::image::{Encoding, Format};
use std::ptr::null_mut;

/// An image in `pixels`, which must outlive it.
fn image<T>(session: &Session, format: Format, size: [usize; 3], pixels: &mut [T]) -> Owned {
    let format = cl_image_format {
        image_channel_order: format.order().id,
        image_channel_data_type: format.channel().id,
    };
    let description = cl_image_desc {
        image_type: if size[2] == 1 { CL_MEM_OBJECT_IMAGE2D } else { CL_MEM_OBJECT_IMAGE2D_ARRAY },
        image_width: size[0],
        image_height: size[1],
        image_depth: 1,
        image_array_size: size[2],
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    };
    let (context, host) = (*session.context, pixels.as_mut_ptr().cast());
    let made = create!(clCreateImage(context, CL_MEM_USE_HOST_PTR, &format, &description, host));
    Owned::memory(made.unwrap())
}

#[test]
fn each_format_stores_a_colour_as_a_fill_does_and_reads_it_back() {
    let session = session();
    let source = |suffix: &str, ty: &str| {
        format!(
            "kernel void k(read_write image2d_t image, global {ty} *colours) {{
                int x = get_global_id(0);
                if (x > 0) write_image{suffix}(image, (int2)(x, 0), colours[0]);
                if (x == 1) colours[1] = read_image{suffix}(image, (int2)(x, 0));
            }}"
        )
    };
    let kernels = [("f", "float4"), ("i", "int4"), ("ui", "uint4")].map(|(suffix, ty)| {
        let program = session.build(source(suffix, ty), "-cl-std=CL3.0").unwrap();
        crate::common::session::kernel_of(&program, "k")
    });
    for format in Format::all() {
        let (kernel, colour, one) = match format.channel().encoding {
            Encoding::Signed => (&kernels[1], [-5i32 as u32, 6, 7, 100], 1),
            Encoding::Unsigned => (&kernels[2], [5, 6, 7, 200], 1),
            _ => (&kernels[0], [0.25, 1.0, 0.5, 0.75].map(f32::to_bits), 1f32.to_bits()),
        };
        let size = format.element_size();
        let mut pixels = vec![0xaa; 3 * size];
        let image = image(&session, format, [2, 1, 1], &mut pixels);
        let colours = session.upload(&[colour, [0; 4]]);
        set_arg(kernel, 0, *image);
        set_arg(kernel, 1, *colours);
        // The third work-item writes outside the image.
        session.launch(kernel, &[3], &[]);
        let got = session.download::<[u32; 4]>(&colours)[1];
        let untouched = vec![0xaa; size];
        assert_eq!(pixels, [&untouched[..], &format.fill_pixel(colour), &untouched].concat());
        let order = format.order();
        for (component, got) in got.into_iter().enumerate() {
            let absent = if component == 3 { one } else { 0 };
            let want = order.reads[component].map_or(absent, |at| colour[order.stores[at]]);
            let is_close = (f32::from_bits(got) - f32::from_bits(want)).abs() < 0.004;
            let is_rounded = format.channel().encoding == Encoding::Normalized && want != one;
            assert!(got == want || (is_rounded && is_close), "{format:?}: {got:x}, not {want:x}");
        }
    }
}

/// The pixels along one axis that a coordinate takes, with their weights. The border is left out.
fn taps(position: f32, size: i32, addressing: u32, filter: u32) -> Vec<(usize, f32)> {
    let start = (position - 0.5).floor();
    let taps = match filter {
        CL_FILTER_NEAREST => vec![(position.floor(), 1.0)],
        _ => vec![(start, 1.5 + start - position), (start + 1.0, position - 0.5 - start)],
    };
    let address = |index: i32| match addressing {
        CL_ADDRESS_CLAMP => (0..size).contains(&index).then_some(index),
        CL_ADDRESS_REPEAT => Some(index.rem_euclid(size)),
        CL_ADDRESS_MIRRORED_REPEAT => {
            Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size)))
        }
        _ => Some(index.clamp(0, size - 1)),
    };
    taps.iter()
        .filter_map(|&(index, weight)| Some((address(index as i32)? as usize, weight)))
        .collect()
}

#[test]
fn each_sampler_mode_matches_its_definition() {
    let session = session();
    let source = "kernel void k(image2d_array_t image, sampler_t sampler, global float4 *v) {
        v[get_global_id(0)] = read_imagef(image, sampler, v[get_global_id(0)]);
    }";
    let kernel = session.kernel(source, "k");
    let mut pixels: Vec<_> = (0..4 * 2 * 2).map(|index| (index * index + 1) as f32).collect();
    let image = image(&session, Format::new(CL_R, CL_FLOAT).unwrap(), [4, 2, 2], &mut pixels);
    let places = (0..200).map(|index| {
        [
            (index % 20) as f32 * 0.75 - 6.125,
            (index / 20) as f32 * 0.75 - 3.125,
            (index % 5 - 2) as f32 * 0.7,
        ]
    });
    for addressing in CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT {
        for filter in [CL_FILTER_NEAREST, CL_FILTER_LINEAR] {
            for normalized in u32::from(addressing >= CL_ADDRESS_REPEAT)..2 {
                let sampler =
                    create!(clCreateSampler(*session.context, normalized, addressing, filter));
                let sampler = Owned::sampler(sampler.unwrap());
                let unit = if normalized == 1 { [4.0, 2.0] } else { [1.0; 2] };
                let given =
                    places.clone().map(|[x, y, layer]| [x / unit[0], y / unit[1], layer, 0.0]);
                let buffer = session.upload(&given.collect::<Vec<_>>());
                set_arg(&kernel, 0, *image);
                set_arg(&kernel, 1, *sampler);
                set_arg(&kernel, 2, *buffer);
                session.launch(&kernel, &[200], &[]);
                for ([x, y, layer], got) in
                    places.clone().zip(session.download::<[f32; 4]>(&buffer))
                {
                    let plane = &pixels[if layer > 0.5 { 8 } else { 0 }..];
                    let mut red = 0.0;
                    for (row, row_weight) in taps(y, 2, addressing, filter) {
                        for (column, weight) in taps(x, 4, addressing, filter) {
                            red += plane[4 * row + column] * row_weight * weight;
                        }
                    }
                    assert_eq!(got, [red, 0.0, 0.0, 1.0], "{addressing:x} {filter:x} at {x}, {y}");
                }
            }
        }
    }
}
