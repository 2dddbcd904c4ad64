//! Pipes, and what else kernels share beyond their arguments: variables and float atomics.

use crate::prelude::*;

const SOURCE: &str = "
kernel void send(write_only pipe int2 out, global int *refused) {
    int2 packet = (int2)(get_global_id(0), 7);
    if (write_pipe(out, &packet) != 0) atomic_inc(refused);
}
kernel void send_by_group(write_only pipe int2 out, global int *refused) {
    reserve_id_t room = work_group_reserve_write_pipe(out, get_local_size(0));
    if (!is_valid_reserve_id(room)) {
        atomic_inc(refused);
        return;
    }
    int2 packet = (int2)(get_global_id(0), 7);
    write_pipe(out, room, get_local_id(0), &packet);
    work_group_commit_write_pipe(out, room);
}
kernel void receive(read_only pipe int2 in, global int *seen) {
    reserve_id_t packets = sub_group_reserve_read_pipe(in, get_sub_group_size());
    int2 packet;
    if (read_pipe(in, packets, get_sub_group_local_id(), &packet) == 0) seen[packet.x] += packet.y;
    sub_group_commit_read_pipe(in, packets);
}

atomic_float total;
int launches;
kernel void add(global float *seen) {
    atomic_fetch_add(&total, 0.5f);
    if (get_global_id(0) == 0) launches++;
}
kernel void show(global float *seen) { seen[0] = atomic_load(&total), seen[1] = launches; }";

fn program(session: &Session) -> Owned {
    session.build(SOURCE, "-cl-std=CL2.0").unwrap_or_else(|(_, log)| panic!("{log}"))
}

#[test]
fn each_packet_arrives_once_and_a_full_pipe_refuses_more() {
    let session = session();
    let program = program(&session);
    let pipe = Owned::memory(create!(clCreatePipe(*session.context, 0, 8, 1000, null())).unwrap());
    let run = |name: &str, counts: usize| {
        let (kernel, counts) = (kernel_of(&program, name), session.upload(&vec![0i32; counts]));
        set_arg(&kernel, 0, *pipe);
        set_arg(&kernel, 1, *counts);
        session.launch(&kernel, &[1024], &[64]);
        session.download::<i32>(&counts)
    };
    // The later rounds wrap around the ring.
    for (sender, refused) in [("send", 24), ("send_by_group", 64), ("send", 24)] {
        assert_eq!(run(sender, 1), [refused]);
        let seen = run("receive", 1024);
        assert_eq!(seen.iter().filter(|&&sum| sum == 7).count(), 1024 - refused as usize);
        assert_eq!(seen.iter().filter(|&&sum| sum == 0).count(), refused as usize);
    }
}

#[test]
fn a_pipe_is_checked_and_is_no_buffer() {
    let session = session();
    let pipe =
        |flags, size, count| create!(clCreatePipe(*session.context, flags, size, count, null()));
    assert_eq!(pipe(0, 0, 4), Err(CL_INVALID_PIPE_SIZE));
    assert_eq!(pipe(0, 4, 0), Err(CL_INVALID_PIPE_SIZE));
    assert_eq!(pipe(0, 1 << 20, u32::MAX), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
    assert_eq!(pipe(CL_MEM_READ_ONLY, 4, 4), Err(CL_INVALID_VALUE));
    let (pipe, buffer) = (Owned::memory(pipe(0, 8, 5).unwrap()), session.upload(&[0u8; 64]));
    assert_eq!(query!(clGetPipeInfo(*pipe, CL_PIPE_MAX_PACKETS) as u32), 5);
    assert_eq!(fill(&session, &pipe, &[0], 0..8, &[], null_mut()), CL_INVALID_MEM_OBJECT);
    let kernel = kernel_of(&program(&session), "send");
    for (index, memory) in [(0, *buffer), (1, *pipe)] {
        let code = cl!(clSetKernelArg(*kernel, index, 8, (&raw const memory).cast()));
        assert_eq!(code, CL_INVALID_MEM_OBJECT);
    }
}

#[test]
fn each_program_has_its_own_variables_which_outlast_launches() {
    let session = session();
    let (programs, seen) = ([program(&session), program(&session)], session.upload(&[0f32; 2]));
    let run = |program: &Owned, name: &str, items: usize| {
        let kernel = kernel_of(program, name);
        set_arg(&kernel, 0, *seen);
        session.launch(&kernel, &[items], &[]);
        session.download::<f32>(&seen)
    };
    for at in [0, 1, 0] {
        run(&programs[at], "add", 100_000);
    }
    assert_eq!(
        programs.each_ref().map(|program| run(program, "show", 1)),
        [[1e5, 2.0], [5e4, 1.0]]
    );
}
