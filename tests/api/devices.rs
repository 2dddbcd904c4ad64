//! The platform, devices, sub-devices, contexts and queues.

use crate::common::output_of;
use crate::prelude::*;
use std::process::Command;
use std::sync::mpsc::channel;

fn partition(device: cl_device_id, properties: &[isize]) -> Result<Vec<Owned>, cl_int> {
    let (mut devices, mut count) = ([null_mut(); 8], 0);
    match cl!(clCreateSubDevices(device, list(properties), 8, devices.as_mut_ptr(), &mut count)) {
        CL_SUCCESS => Ok(devices[..count as usize].iter().copied().map(Owned::device).collect()),
        code => Err(code),
    }
}

fn units(device: &Owned) -> u32 {
    query!(clGetDeviceInfo(**device, CL_DEVICE_MAX_COMPUTE_UNITS) as u32)
}

#[test]
fn clinfo_shows_no_error() {
    let report = output_of(Command::new("clinfo").env("OCL_ICD_VENDORS", driver_path()));
    assert!(report.contains("OpenCL 3.1 Sandhill"), "{report}");
    assert_eq!(
        report.lines().find(|line| line.contains(": error") || line.contains("mismatch")),
        None
    );
}

#[test]
fn the_library_exports_three_symbols_and_stays_loaded() {
    let symbols =
        output_of(Command::new("nm").args(["-D", "--defined-only", "-j"]).arg(driver_path()));
    assert_eq!(
        symbols,
        "clGetExtensionFunctionAddress\nclGetPlatformInfo\nclIcdGetPlatformIDsKHR\n"
    );
    let dynamic = output_of(Command::new("readelf").arg("-d").arg(driver_path()));
    assert!(dynamic.contains("NODELETE") && dynamic.contains("SYMBOLIC"), "{dynamic}");
    assert!(!dynamic.contains("libOpenCL") && !dynamic.contains("libstdc++"), "{dynamic}");
}

#[test]
fn a_query_checks_its_name_and_its_room() {
    let session = session();
    let mut room = [0u8; 3];
    let mut ask =
        |name| cl!(clGetDeviceInfo(*session.device, name, 3, pointer(&mut room), null_mut()));
    assert_eq!([ask(CL_DEVICE_MAX_COMPUTE_UNITS), ask(0x7777)], [CL_INVALID_VALUE; 2]);
    assert_eq!(room, [0; 3]);
    assert_eq!(query_text!(clGetPlatformInfo(platform(), CL_PLATFORM_NAME)), "Sandhill");
}

#[test]
fn uuids_tell_devices_apart_and_do_not_change() {
    let outputs = isolated(&[&[("SANDHILL_THREADS", "2")], &[("SANDHILL_THREADS", "3")]], || {
        let uuid = |device: &Owned| query!(clGetDeviceInfo(**device, CL_DEVICE_UUID) as u128);
        let root = session();
        let parts = partition(*root.device, &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
        let [root, first, second] = [&root.device, &parts[0], &parts[1]].map(uuid);
        assert!(root != first && root != second && first != second);
        eprint!("{root:x}");
    });
    assert!(!outputs[0].stderr.is_empty() && outputs[0].stderr == outputs[1].stderr);
}

#[test]
fn missing_features_give_errors() {
    let session = session();
    let context = *session.context;
    assert_eq!(create!(clCreateFromGLBuffer(context, 0, 1)), Err(CL_INVALID_OPERATION));
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    let queue = |list: [u64; 3]| {
        create!(clCreateCommandQueueWithProperties(context, *session.device, list.as_ptr()))
    };
    assert_eq!(queue([CL_QUEUE_PROPERTIES.into(), on_device, 0]), Err(CL_INVALID_QUEUE_PROPERTIES));
    assert_eq!(queue([0x7777, 1, 0]), Err(CL_INVALID_VALUE));
}

#[test]
fn a_context_outlives_its_release_while_objects_use_it() {
    let session = session();
    let context = create!(clCreateContext(null(), 1, &*session.device, None, null_mut())).unwrap();
    let (sender, destroyed) = channel();
    let data = boxed(move |context: usize| sender.send(context).unwrap());
    ok!(clSetContextDestructorCallback(context, Some(object_callback), data));
    let buffer = Owned::memory(create!(clCreateBuffer(context, 0, 4, null_mut())).unwrap());
    assert_eq!(query!(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT) as u32), 1);
    ok!(clReleaseContext(context));
    assert_eq!(cl!(clReleaseContext(context)), CL_INVALID_CONTEXT);
    assert!(destroyed.try_recv().is_err());
    drop(buffer);
    assert_eq!(destroyed.try_recv(), Ok(context as usize));
}

#[test]
fn sub_devices_share_out_the_units_and_run_kernels() {
    isolated(&[&[("SANDHILL_THREADS", "5")]], || {
        let root = session();
        let pairs = partition(*root.device, &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
        assert_eq!(pairs.iter().map(units).collect::<Vec<_>>(), [2, 2]);
        let by_counts =
            |a, b| partition(*root.device, &[CL_DEVICE_PARTITION_BY_COUNTS, a, b, 0, 0]);
        assert_eq!(by_counts(4, 2).err(), Some(CL_INVALID_DEVICE_PARTITION_COUNT));
        assert_eq!(by_counts(-1, 2).err(), Some(CL_INVALID_DEVICE_PARTITION_COUNT));

        let parts = by_counts(4, 1).unwrap();
        assert_eq!(parts.iter().map(units).collect::<Vec<_>>(), [4, 1]);
        let parent = query!(clGetDeviceInfo(*parts[1], CL_DEVICE_PARENT_DEVICE) as cl_device_id);
        assert_eq!(parent, *root.device);
        still_works(&Session::on(&[*parts[0], *parts[1]], 0));

        let session = Session::on(&[*parts[1], *root.device], 0);
        let program = session.program(AFFINE);
        ok!(clBuildProgram(*program, 1, &*root.device, null(), None, null_mut()));
        check_affine(&session, &kernel_of(&program, "affine"));
    });
}
