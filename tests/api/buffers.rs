//! Buffers, sub-buffers, rectangles and maps.

use crate::prelude::*;
use std::ops::Range;
use std::sync::mpsc::channel;

/// One size that runs on the calling thread, and one that all cores share.
const SIZES: [usize; 2] = [1024, (5 << 20) + 384];

fn sub_buffer(parent: &Owned, flags: cl_mem_flags, range: Range<usize>) -> Result<Owned, cl_int> {
    let region = cl_buffer_region { origin: range.start, size: range.len() };
    let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
    create!(clCreateSubBuffer(**parent, flags, kind, region)).map(Owned::memory)
}

fn copy(session: &Session, from: (&Owned, usize), to: (&Owned, usize), size: usize) -> cl_int {
    cl!(clEnqueueCopyBuffer(
        *session.queue,
        **from.0,
        **to.0,
        from.1,
        to.1,
        size,
        0,
        null(),
        null_mut()
    ))
}

fn write(session: &Session, buffer: &Owned, offset: usize, bytes: &[u8]) -> cl_int {
    let (size, host) = (bytes.len(), bytes.as_ptr().cast());
    cl!(clEnqueueWriteBuffer(
        *session.queue,
        **buffer,
        CL_TRUE,
        offset,
        size,
        host,
        0,
        null(),
        null_mut()
    ))
}

fn map(
    session: &Session,
    buffer: &Owned,
    flags: cl_map_flags,
    range: Range<usize>,
) -> Result<*mut c_void, cl_int> {
    create!(clEnqueueMapBuffer(
        *session.queue,
        **buffer,
        CL_TRUE,
        flags,
        range.start,
        range.len(),
        0,
        null(),
        null_mut()
    ))
}

#[test]
fn writes_copies_and_fills_touch_exactly_their_range() {
    let session = session();
    for size in SIZES {
        let (mut model, source) = (vec![1; size], noise(size));
        let (buffer, other) = (session.upload(&model), session.upload(&source));
        assert_eq!(write(&session, &buffer, 3, &source[..size - 10]), CL_SUCCESS);
        model[3..size - 7].copy_from_slice(&source[..size - 10]);
        assert_eq!(copy(&session, (&other, 11), (&buffer, size / 2), size / 3), CL_SUCCESS);
        model[size / 2..][..size / 3].copy_from_slice(&source[11..][..size / 3]);
        assert!(session.download::<u8>(&buffer) == model);

        for width in [1, 2, 16, 128] {
            let (pattern, range) = (&source[5..][..width], 128 + width..size - 128);
            assert_eq!(
                fill(&session, &buffer, pattern, range.clone(), &[], null_mut()),
                CL_SUCCESS
            );
            model[range].chunks_mut(width).for_each(|chunk| chunk.copy_from_slice(pattern));
            assert!(session.download::<u8>(&buffer) == model, "a pattern of {width} bytes");
        }
    }
}

#[test]
fn rectangles_follow_both_sides_pitches() {
    let session = session();
    for [width, rows, slices] in [[5, 3, 2], [1001, 300, 4]] {
        let (row, host_row) = (width + 9, width + 2);
        let (slice, host_slice) = (row * (rows + 2), host_row * (rows + 1));
        let source = noise(slice * (slices + 1));
        let buffer = session.upload(&source);
        let mut host = vec![0; host_slice * slices];
        let mut model = host.clone();
        for (z, y) in (0..slices).flat_map(|z| (0..rows).map(move |y| (z, y))) {
            let from = &source[(z + 1) * slice + (y + 2) * row + 4..][..width];
            model[z * host_slice + (y + 1) * host_row + 1..][..width].copy_from_slice(from);
        }
        let (origin, host_origin, region) = ([4, 2, 1], [1, 1, 0], [width, rows, slices]);
        ok!(clEnqueueReadBufferRect(
            *session.queue,
            *buffer,
            CL_TRUE,
            list(&origin),
            list(&host_origin),
            list(&region),
            row,
            slice,
            host_row,
            host_slice,
            pointer(&mut host),
            0,
            null(),
            null_mut()
        ));
        assert!(host == model);
    }
}

#[test]
fn only_copies_that_share_a_byte_overlap() {
    let session = session();
    let buffer = session.upload(&noise(1024));
    let view = sub_buffer(&buffer, 0, 256..512).unwrap();
    assert_eq!(copy(&session, (&buffer, 0), (&buffer, 99), 100), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(&session, (&buffer, 0), (&buffer, 100), 100), CL_SUCCESS);
    assert_eq!(copy(&session, (&view, 0), (&buffer, 300), 100), CL_MEM_COPY_OVERLAP);

    let columns = |to: [usize; 3], pitch| {
        cl!(clEnqueueCopyBufferRect(
            *session.queue,
            *buffer,
            *buffer,
            list(&[0; 3]),
            list(&to),
            list(&[8, 4, 1]),
            32,
            0,
            pitch,
            0,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!(columns([8, 0, 0], 32), CL_SUCCESS);
    assert_eq!(columns([7, 3, 0], 32), CL_MEM_COPY_OVERLAP);
    assert_eq!(columns([25, 0, 0], 32), CL_MEM_COPY_OVERLAP);
    assert_eq!(columns([8, 0, 0], 64), CL_INVALID_VALUE);
    assert_eq!(columns([0, usize::MAX / 16, 0], 32), CL_INVALID_VALUE);
}

#[test]
fn a_sub_buffer_views_its_parent_and_inherits_its_flags() {
    let session = session();
    let parent = session.allocate(CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY, 1024);
    let view = sub_buffer(&parent, 0, 128..132).unwrap();
    let flags = query!(clGetMemObjectInfo(*view, CL_MEM_FLAGS) as cl_mem_flags);
    assert_eq!(flags, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY);
    assert_eq!(write(&session, &view, 0, b"abcd"), CL_SUCCESS);
    let readable = session.allocate(0, 4);
    assert_eq!(copy(&session, (&parent, 128), (&readable, 0), 4), CL_SUCCESS);
    assert_eq!(session.download::<u8>(&readable), b"abcd");

    assert_eq!(map(&session, &view, CL_MAP_READ, 0..4), Err(CL_INVALID_OPERATION));
    for (source, flags, range, code) in [
        (&parent, CL_MEM_READ_WRITE, 0..4, CL_INVALID_VALUE),
        (&parent, CL_MEM_HOST_READ_ONLY, 0..4, CL_INVALID_VALUE),
        (&parent, 0, 4..8, CL_MISALIGNED_SUB_BUFFER_OFFSET),
        (&parent, 0, 896..1025, CL_INVALID_VALUE),
        (&parent, 0, 0..0, CL_INVALID_BUFFER_SIZE),
        (&view, 0, 0..4, CL_INVALID_MEM_OBJECT),
    ] {
        assert_eq!(sub_buffer(source, flags, range).err(), Some(code));
    }
}

#[test]
fn host_memory_is_used_in_place_and_maps_are_counted() {
    let session = session();
    let mut host = vec![0u8; 301];
    let start = pointer(&mut host[1..]);
    let buffer = create!(clCreateBuffer(*session.context, CL_MEM_USE_HOST_PTR, 300, start));
    let buffer = Owned::memory(buffer.unwrap());
    assert_eq!(write(&session, &buffer, 9, &[42]), CL_SUCCESS);
    assert_eq!(host[10], 42);

    let mapped = map(&session, &buffer, CL_MAP_WRITE, 100..200).unwrap();
    assert_eq!(mapped, start.wrapping_byte_add(100));
    assert_eq!(map(&session, &buffer, CL_MAP_WRITE, 199..300), Err(CL_INVALID_OPERATION));
    assert_eq!(query!(clGetMemObjectInfo(*buffer, CL_MEM_MAP_COUNT) as u32), 1);
    let unmap =
        || cl!(clEnqueueUnmapMemObject(*session.queue, *buffer, mapped, 0, null(), null_mut()));
    assert_eq!([unmap(), unmap()], [CL_SUCCESS, CL_INVALID_VALUE]);
}

#[test]
fn bad_buffers_are_refused_with_a_cause() {
    let session = session();
    let host = pointer(&mut [0u8; 0]);
    for (flags, size, host, code, cause) in [
        (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE, "the size is 0"),
        (0, usize::MAX, null_mut(), CL_INVALID_BUFFER_SIZE, "the size is"),
        (1 << 40, 4, null_mut(), CL_INVALID_VALUE, "not a memory flag"),
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut(), CL_INVALID_VALUE, "contradict"),
        (CL_MEM_USE_HOST_PTR, 4, null_mut(), CL_INVALID_HOST_PTR, "need a host pointer"),
        (0, 4, host, CL_INVALID_HOST_PTR, "allow no host pointer"),
    ] {
        assert_eq!(create!(clCreateBuffer(*session.context, flags, size, host)), Err(code));
        let [message] = &session.take_messages()[..] else { panic!("not one message") };
        assert!(message.starts_with("clCreateBuffer: CL_") && message.contains(cause), "{message}");
    }

    let buffer = session.allocate(0, 8);
    assert_eq!(write(&session, &buffer, usize::MAX, &[1, 2]), CL_INVALID_VALUE);
    assert_eq!(write(&session, &session.context, 0, &[1]), CL_INVALID_MEM_OBJECT);
    assert_eq!(write(&crate::common::session(), &buffer, 0, &[1]), CL_INVALID_CONTEXT);
    assert_eq!(fill(&session, &buffer, &[1; 3], 0..6, &[], null_mut()), CL_INVALID_VALUE);
}

#[test]
fn a_released_buffer_lives_until_its_commands_end() {
    let session = session();
    let (buffer, gate) = (session.allocate(0, 64), user_event(&session));
    let (sender, destroyed) = channel();
    for number in 0..2 {
        let sender = sender.clone();
        let data = boxed(move |_: usize| sender.send(number).unwrap());
        ok!(clSetMemObjectDestructorCallback(*buffer, Some(object_callback), data));
    }
    assert_eq!(fill(&session, &buffer, &[1], 0..64, &[*gate], null_mut()), CL_SUCCESS);
    assert_eq!(query!(clGetMemObjectInfo(*buffer, CL_MEM_REFERENCE_COUNT) as u32), 1);
    drop(buffer);
    assert!(destroyed.try_recv().is_err());
    ok!(clSetUserEventStatus(*gate, CL_COMPLETE));
    assert_eq!([(); 2].map(|()| destroyed.recv_timeout(PATIENCE).unwrap()), [1, 0]);
}
