//! Creating, moving, filling and mapping buffers and images.

use super::Step;
use crate::common::session::{Owned, Session};
use opencl_sys::*;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::rc::Rc;

const ORIGIN: &[usize; 3] = &[0; 3];

fn words(bytes: usize) -> Vec<u32> {
    (0..bytes as u32 / 4).collect()
}

fn host(values: &mut [u32]) -> *mut c_void {
    values.as_mut_ptr().cast()
}

pub fn create_buffer<const COPIED: bool>(session: Rc<Session>, bytes: usize) -> Step {
    let values = words(bytes);
    Box::new(move |checks| {
        let buffer = if COPIED { session.upload(&values) } else { session.allocate(0, bytes) };
        if checks {
            let found = session.download::<u32>(&buffer);
            assert!(found.len() == values.len() && (!COPIED || found == values), "wrong contents");
        }
    })
}

pub fn allocate_shared(session: Rc<Session>, bytes: usize) -> Step {
    Box::new(move |_| {
        let memory = cl!(clSVMAlloc(*session.context, CL_MEM_READ_WRITE, bytes, 0));
        assert!(!memory.is_null(), "no memory");
        cl!(clSVMFree(*session.context, memory));
    })
}

pub fn write_and_read(session: Rc<Session>, bytes: usize) -> Step {
    let (buffer, mut sent, mut got) = (session.allocate(0, bytes), words(bytes), words(bytes));
    Box::new(move |checks| {
        sent[0] += 1;
        let (queue, from, to) = (*session.queue, host(&mut sent), host(&mut got));
        ok!(clEnqueueWriteBuffer(queue, *buffer, CL_FALSE, 0, bytes, from, 0, null(), null_mut()));
        ok!(clEnqueueReadBuffer(queue, *buffer, CL_TRUE, 0, bytes, to, 0, null(), null_mut()));
        assert!(!checks || got == sent, "wrong contents");
    })
}

pub fn copy(session: Rc<Session>, bytes: usize) -> Step {
    let (from, to) = (session.upload(&words(bytes)), session.allocate(0, bytes));
    Box::new(move |checks| {
        ok!(clEnqueueCopyBuffer(*session.queue, *from, *to, 0, 0, bytes, 0, null(), null_mut()));
        session.finish();
        assert!(!checks || session.download::<u32>(&to) == words(bytes), "wrong contents");
    })
}

pub fn fill(session: Rc<Session>, bytes: usize) -> Step {
    let (buffer, mut pattern) = (session.allocate(0, bytes), [0x0102_0304]);
    Box::new(move |checks| {
        pattern[0] += 1;
        let (queue, value) = (*session.queue, host(&mut pattern));
        ok!(clEnqueueFillBuffer(queue, *buffer, value, 4, 0, bytes, 0, null(), null_mut()));
        session.finish();
        assert!(!checks || session.download::<u32>(&buffer).iter().all(|&it| it == pattern[0]));
    })
}

pub fn map(session: Rc<Session>, bytes: usize) -> Step {
    let (buffer, access) = (session.upload(&words(bytes)), CL_MAP_READ | CL_MAP_WRITE);
    Box::new(move |_| {
        let queue = *session.queue;
        let mapped = create!(clEnqueueMapBuffer(
            queue,
            *buffer,
            CL_TRUE,
            access,
            0,
            bytes,
            0,
            null(),
            null_mut()
        ));
        let mapped = mapped.unwrap();
        // SAFETY: the word is within what is mapped.
        assert_eq!(unsafe { mapped.cast::<u32>().add(7).read() }, 7);
        ok!(clEnqueueUnmapMemObject(queue, *buffer, mapped, 0, null(), null_mut()));
        session.finish();
    })
}

/// The left half of a square, to a packed buffer.
pub fn copy_rectangle(session: Rc<Session>, side: usize) -> Step {
    let values = words(4 * side * side);
    let (from, to) = (session.upload(&values), session.allocate(0, 2 * side * side));
    Box::new(move |checks| {
        let (queue, origin, region) = (*session.queue, ORIGIN.as_ptr(), [2 * side, side, 1]);
        let (region, pitch) = (region.as_ptr(), 4 * side);
        ok!(clEnqueueCopyBufferRect(
            queue,
            *from,
            *to,
            origin,
            origin,
            region,
            pitch,
            0,
            0,
            0,
            0,
            null(),
            null_mut()
        ));
        session.finish();
        let halves = values.chunks(side).flat_map(|row| &row[..side / 2]);
        assert!(!checks || session.download::<u32>(&to).iter().eq(halves), "wrong contents");
    })
}

/// A square image, and room for its pixels on the host.
struct Picture {
    image: Owned,
    region: [usize; 3],
}

impl Picture {
    fn new(session: &Session, side: usize, pixels: &mut [u32]) -> Self {
        let format = cl_image_format {
            image_channel_order: CL_RGBA,
            image_channel_data_type: CL_UNSIGNED_INT8,
        };
        let (context, flags) = (*session.context, CL_MEM_COPY_HOST_PTR);
        let image = create!(clCreateImage2D(context, flags, &format, side, side, 0, host(pixels)));
        Self { image: Owned::memory(image.unwrap()), region: [side, side, 1] }
    }

    fn read(&self, session: &Session, pixels: &mut [u32]) {
        let (queue, origin, region, to) =
            (*session.queue, ORIGIN.as_ptr(), self.region.as_ptr(), host(pixels));
        ok!(clEnqueueReadImage(
            queue,
            *self.image,
            CL_TRUE,
            origin,
            region,
            0,
            0,
            to,
            0,
            null(),
            null_mut()
        ));
    }

    fn pixels(&self, session: &Session) -> Vec<u32> {
        let mut pixels = vec![0; self.region.iter().product()];
        self.read(session, &mut pixels);
        pixels
    }
}

pub fn create_image(session: Rc<Session>, side: usize) -> Step {
    let mut pixels = words(4 * side * side);
    Box::new(move |checks| {
        let picture = Picture::new(&session, side, &mut pixels);
        assert!(!checks || picture.pixels(&session) == pixels, "wrong pixels");
    })
}

pub fn write_and_read_image(session: Rc<Session>, side: usize) -> Step {
    let [mut sent, mut got] = [(); 2].map(|()| words(4 * side * side));
    let picture = Picture::new(&session, side, &mut sent);
    Box::new(move |checks| {
        sent[0] += 1;
        let (queue, image, from) = (*session.queue, *picture.image, host(&mut sent));
        let (origin, region) = (ORIGIN.as_ptr(), picture.region.as_ptr());
        ok!(clEnqueueWriteImage(
            queue,
            image,
            CL_FALSE,
            origin,
            region,
            0,
            0,
            from,
            0,
            null(),
            null_mut()
        ));
        picture.read(&session, &mut got);
        assert!(!checks || got == sent, "wrong pixels");
    })
}

pub fn fill_image(session: Rc<Session>, side: usize) -> Step {
    let (picture, mut colour) =
        (Picture::new(&session, side, &mut words(4 * side * side)), [1, 2, 3, 4]);
    Box::new(move |checks| {
        let (queue, origin, region) = (*session.queue, ORIGIN.as_ptr(), picture.region.as_ptr());
        ok!(clEnqueueFillImage(
            queue,
            *picture.image,
            host(&mut colour),
            origin,
            region,
            0,
            null(),
            null_mut()
        ));
        session.finish();
        assert!(
            !checks || picture.pixels(&session).iter().all(|&it| it == 0x0403_0201),
            "wrong pixels"
        );
    })
}
