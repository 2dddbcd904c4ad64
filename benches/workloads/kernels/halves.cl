#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void to_halves(global const float *in, global half *out) {
    out[get_global_id(0)] = in[get_global_id(0)];
}

// A dense layer with an activation, all in half precision.
kernel void dense_half(global const half *a, global const half *b, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= n || y >= n)
        return;
    half sum = 0;
    for (int k = 0; k < n; k++)
        sum += a[y * n + k] * b[k * n + x];
    out[y * n + x] = tanh(sum);
}

kernel void gelu_half(global const half4 *in, global float4 *out) {
    half4 x = in[get_global_id(0)];
    out[get_global_id(0)] = convert_float4(x / (1.0h + exp(-1.702h * x)));
}
