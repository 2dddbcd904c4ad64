#warning look                                 // warning: #warning look
#pragma OPENCL EXTENSION cl_no_such : enable  // warning: 'cl_no_such' is not supported
#define TWICE 1
#define TWICE 1
#define TWICE 2                               // warning: 'TWICE' is redefined
int partial(int x) { if (x) return 1; }       // warning: can end without returning a value
int endless(int x) { for (;;) if (x++) return 1; }
kernel void k(global int *out, const global int *in, float4 v) {
    global float *other = out;                // warning: changes the type that it points to
    global uint *natural = out;               // warning: changes the sign
    global int *writable = in;                // warning: drops qualifiers
    int pair[2] = {1, 2, 3};                  // warning: no room for this initialiser
    uchar small = 300;                        // warning: changes this constant's value
    v *= 0.5;                                 // warning: greater rank
    out[0] = partial(in[0]) + endless(in[1]);
}
