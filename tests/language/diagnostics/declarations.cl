int everywhere = 1;                             // error: must be in the constant address space
constant int blank;                             // error: needs an initialiser
constant int late = get_work_dim();             // error: not a constant
struct bits { int low : 3; };                   // error: no bit-fields
struct twice { int a; float a; };               // error: member 'a' is declared twice
int (*pointer)(int);                            // error: pointers to functions
int many(int first, ...);                       // error: no functions with '...'
int shape(int);
float shape(int);                               // error: declared before with another type
kernel int valued(void) { return 1; }           // error: must return 'void'
kernel void own(int *p) {}                      // error: must point to global, constant or local
kernel void sized(size_t n) {}                  // error: cannot be of type 'size_t'
void helper(int n) {
    local int shared[4];                        // error: outermost block of a kernel
    int varying[n];                             // error: must be an integer constant
    int n;                                      // error: 'n' is already defined
    real x = 1;                                 // error: 'real' is not a type
    x++;
    _Static_assert(sizeof(long) == 4, "small"); // error: static assertion failed: small
}
