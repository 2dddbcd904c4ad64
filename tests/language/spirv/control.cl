TEST {
    START
    uint state = x, steps = y % 7 + 1;
    volatile long choice = (long)(z % 11) - 3;
    switch (choice) {
    case -3: state += 5;
    case -1: state *= y; break;
    case 0: case 4: state ^= z; break;
    case 2: state = in[y % 32]; break;
    case 5: state = ~state; break;
    case 1L << 40: state = 0; break;
    default: state -= in[z % 32];
    }
    PUT(state);

    // A cycle with two entries, each of which uses what only its own way in has computed.
    uint bonus = 0;
    if (x & 16) {
        bonus = in[x % 32];
        goto odd;
    }
even:
    state = state * 5 + in[steps];
odd:
    state ^= (state >> 3) + bonus;
    if (--steps)
        goto even;
    PUT(state);
    PUT(get_global_size(0) + 100 * get_group_id(0) + 1000 * get_local_size(x & 1) + get_work_dim());
    PUT(get_global_linear_id() + 100 * get_local_linear_id() + 10000 * get_num_groups(0));
}
