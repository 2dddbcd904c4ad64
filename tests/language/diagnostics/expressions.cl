kernel void k(global int *out, constant int *in, float4 v, int4 w) {
    out[0] = missing;              // error: 'missing' is not declared
    out[0] = nowhere(1);           // error: 'nowhere' is not declared
    in[0] = 1;                     // error: cannot assign to something 'const' or 'constant'
    local int *near = out;         // error: the address spaces differ
    int *own = (int *)out;         // error: the address spaces differ
    v.xx = 1;                      // error: the same component twice
    v.xy.z = 1;                    // error: 'float2' has no components 'z'
    v = v.xyzwx;                   // error: has no components 'xyzwx'
    v = v + w;                     // error: '+' cannot be applied to 'float4' and 'int4'
    v = (float4)w;                 // error: use a convert_ or as_ function
    v = (float4)(1, 2, 3);         // error: needs 4 components, but is given 3
    w = w * 1.5f;                  // error: greater rank
    out[0] = as_int(w);            // error: cannot reinterpret
    if (v) {                       // error: a condition must be a scalar
        out[0] = max(1, 2u);       // error: more than one form of 'max' takes ('int', 'uint')
    }
    out[0] = 09;                   // error: invalid digit
    out = &v.x;                    // error: components have no address
}
