//! Images and samplers, as the host sees them.

use crate::prelude::*;

const RGBA_BYTES: cl_image_format =
    cl_image_format { image_channel_order: CL_RGBA, image_channel_data_type: CL_UNORM_INT8 };

/// An image whose coordinates, the layer included, have `extent`.
fn describe(image_type: cl_mem_object_type, [width, second, third]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: second,
        image_depth: third,
        image_array_size: if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { second } else { third },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

fn image(
    session: &Session,
    format: cl_image_format,
    description: cl_image_desc,
    host: &mut [u8],
) -> Result<Owned, cl_int> {
    let (flags, host) =
        if host.is_empty() { (0, null_mut()) } else { (CL_MEM_COPY_HOST_PTR, pointer(host)) };
    create!(clCreateImage(*session.context, flags, &format, &description, host)).map(Owned::memory)
}

fn read(
    session: &Session,
    image: &Owned,
    origin: [usize; 3],
    size: [usize; 3],
) -> Result<Vec<u8>, cl_int> {
    let mut pixels = vec![0; 4 * size.iter().product::<usize>()];
    match cl!(clEnqueueReadImage(
        *session.queue,
        **image,
        CL_TRUE,
        list(&origin),
        list(&size),
        0,
        0,
        pointer(&mut pixels),
        0,
        null(),
        null_mut()
    )) {
        CL_SUCCESS => Ok(pixels),
        code => Err(code),
    }
}

#[test]
fn every_kind_of_image_is_filled_and_copied_at_the_right_pixels() {
    let session = session();
    for (kind, extent) in [
        (CL_MEM_OBJECT_IMAGE1D, [7, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [7, 3, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [7, 5, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [7, 5, 3]),
        (CL_MEM_OBJECT_IMAGE3D, [7, 5, 4]),
    ] {
        let mut model = noise(4 * extent.iter().product::<usize>());
        let image = image(&session, RGBA_BYTES, describe(kind, extent), &mut model).unwrap();
        let (last, one) = (extent.map(|count| count - 1), [1; 3]);
        let fill = |colour| {
            cl!(clEnqueueFillImage(
                *session.queue,
                *image,
                colour,
                list(&last),
                list(&one),
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!(fill(null_mut()), CL_INVALID_VALUE);
        assert_eq!(fill(pointer(&mut [0.0f32, 1.0, 0.2, 9.0])), CL_SUCCESS);
        ok!(clEnqueueCopyImage(
            *session.queue,
            *image,
            *image,
            list(&last),
            list(&[1, 0, 0]),
            list(&one),
            0,
            null(),
            null_mut()
        ));

        for at in [4, model.len() - 4] {
            model[at..at + 4].copy_from_slice(&[0, 255, 51, 255]);
        }
        assert_eq!(read(&session, &image, [0; 3], extent).unwrap(), model, "type {kind:#x}");
        assert_eq!(read(&session, &image, last, [2, 1, 1]), Err(CL_INVALID_VALUE));
    }
}

#[test]
fn an_image_on_a_buffer_has_its_pitch_and_its_bytes() {
    let session = session();
    let bytes = noise(96);
    let buffer = session.upload(&bytes);
    let view = |rows| {
        let plain = describe(CL_MEM_OBJECT_IMAGE2D, [5, rows, 1]);
        image(
            &session,
            RGBA_BYTES,
            cl_image_desc { image_row_pitch: 32, buffer: *buffer, ..plain },
            &mut [],
        )
    };
    assert_eq!(read(&session, &view(3).unwrap(), [1, 2, 0], [2, 1, 1]).unwrap(), bytes[68..76]);
    assert_eq!(view(4).err(), Some(CL_INVALID_IMAGE_SIZE));
}

#[test]
fn bad_images_are_refused() {
    let session = session();
    let plain = describe(CL_MEM_OBJECT_IMAGE2D, [4, 4, 1]);
    let order = |image_channel_order| cl_image_format { image_channel_order, ..RGBA_BYTES };
    for (format, description, code) in [
        (order(CL_RGB), plain, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
        (order(CL_sRGBx), plain, CL_IMAGE_FORMAT_NOT_SUPPORTED),
        (RGBA_BYTES, cl_image_desc { image_width: 0, ..plain }, CL_INVALID_IMAGE_SIZE),
        (RGBA_BYTES, cl_image_desc { image_height: usize::MAX, ..plain }, CL_INVALID_IMAGE_SIZE),
        (RGBA_BYTES, cl_image_desc { image_row_pitch: 16, ..plain }, CL_INVALID_IMAGE_DESCRIPTOR),
        (RGBA_BYTES, cl_image_desc { image_type: 0, ..plain }, CL_INVALID_IMAGE_DESCRIPTOR),
    ] {
        assert_eq!(image(&session, format, description, &mut []).err(), Some(code));
    }
    let sampler = create!(clCreateSampler(*session.context, CL_TRUE, 0, CL_FILTER_NEAREST));
    assert_eq!(sampler, Err(CL_INVALID_VALUE));
}

#[test]
fn a_kernel_reads_an_image_through_a_sampler_argument() {
    let session = session();
    let source = "kernel void k(read_only image2d_t image, sampler_t sampler, global float *out) {
        int i = get_global_id(0);
        out[i] = read_imagef(image, sampler, (int2)(i - 1, 1)).x;
    }";
    let kernel = session.kernel(source, "k");
    let format = cl_image_format { image_channel_order: CL_R, image_channel_data_type: CL_FLOAT };
    let mut pixels = [1f32, 2.0, 3.0, 4.0].map(f32::to_ne_bytes).concat();
    let image =
        image(&session, format, describe(CL_MEM_OBJECT_IMAGE2D, [2, 2, 1]), &mut pixels).unwrap();
    let sampler = create!(clCreateSampler(
        *session.context,
        CL_FALSE,
        CL_ADDRESS_CLAMP_TO_EDGE,
        CL_FILTER_NEAREST
    ));
    let (sampler, out) = (Owned::sampler(sampler.unwrap()), session.allocate(0, 16));
    for (index, argument) in [&image, &sampler, &out].into_iter().enumerate() {
        set_arg(&kernel, index as u32, **argument);
    }
    session.launch(&kernel, &[4], &[]);
    assert_eq!(session.download::<f32>(&out), [3.0, 3.0, 4.0, 4.0]);

    let set = |index, object: &Owned| {
        cl!(clSetKernelArg(*kernel, index, 8, (&raw const **object).cast()))
    };
    assert_eq!(
        [set(0, &out), set(1, &out), set(2, &image)],
        [CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER, CL_INVALID_MEM_OBJECT]
    );
}
