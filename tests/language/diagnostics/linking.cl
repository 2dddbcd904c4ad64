int absent(int);
int odd(int n);
int even(int n) { return n ? odd(n - 1) : 1; }  // error: 'even' is recursive
int odd(int n) { return n ? even(n - 1) : 0; }
kernel void k(global int *out) {
    out[0] = even(out[1]);
    out[1] = absent(1);                         // error: 'absent' is used but never defined
}
