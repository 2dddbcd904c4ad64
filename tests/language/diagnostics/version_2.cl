// options: -cl-std=CL2.0
local int nowhere;                              // error: must be global or constant
int twice = 1;
int twice = 2;                                  // error: 'twice' is already defined
kernel void vague(int *p) {}                    // error: must point to global, constant or local
kernel void both(read_write pipe int p) {}      // error: cannot be 'read_write'
kernel void spaces(global int *g, constant int *c, read_only pipe int in) {
    int *p = g;
    g = p;                                      // error: the address spaces differ
    p = (int *)c;                               // error: the address spaces differ
    to_global(c);                               // error: takes a generic pointer
    global int own;                             // error: cannot be in the global address space
    pipe int made;                              // error: a pipe can only be a parameter
    float packet;
    read_pipe(in, &packet);                     // error: cannot move packets
    write_pipe(in, p);                          // error: no form of 'write_pipe'
    void (^block)(void);                        // error: blocks are part of device-side enqueue
    queue_t queue;                              // error: part of device-side enqueue
    enqueue_kernel(0);                          // error: part of device-side enqueue
}
