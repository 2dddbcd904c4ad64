#error stop here                     // error: #error stop here
#frobnicate                          // error: expected a preprocessing directive
#if 1 +                              // error: expected a value
#endif
#define BAD(a, a)                    // error: expected a new parameter name
kernel void k(global int *out) {
    out[0] = 1                       // error: expected ';'
    out[1] = 2;
    break;                           // error: 'break' is not in a loop
    switch (out[0]) {
    case 1:
    case 1: continue_here: ;         // error: case 1 is given twice
    }
    default: ;                       // error: not in a 'switch'
    for (int i = 0; i < ; i++) {     // error: expected an expression
        return 1;                    // error: cannot return a value
    }
    goto away;                       // error: label 'away' is not defined
    goto within;                     // error: inside a statement expression
    out[0] = ({ within: ; 1; });
}
