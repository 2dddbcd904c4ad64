// Tries every assignment of distinct digits to SEND + MORE = MONEY, in a base of up to 16.
// A work-item's id fixes S, M and E, and it backtracks over the other letters.
enum { S, M, E, N, D, O, R, Y, LETTERS };

int number(int base, int a, int b, int c, int d) {
    return ((a * base + b) * base + c) * base + d;
}

__kernel void solver(__global uint *solutions, __global uint *attempts, int base) {
    int id = get_global_id(0);
    if (id >= base * base * base)
        return;
    int digit[LETTERS];
    bool used[16] = {false};
    digit[S] = id / (base * base);
    digit[M] = id / base % base;
    digit[E] = id % base;

    bool possible = digit[S] != 0 && digit[M] != 0;
    for (int letter = S; letter <= E; letter++) {
        possible = possible && !used[digit[letter]];
        used[digit[letter]] = true;
    }

    uint found = 0, tried = 0;
    int letter = N;
    digit[letter] = -1;
    while (possible && letter >= N) {
        int next = digit[letter];
        if (next >= 0)
            used[next] = false;
        do
            next++;
        while (next < base && used[next]);
        if (next == base) {
            letter--;
            continue;
        }
        digit[letter] = next;
        used[next] = true;
        if (letter < Y) {
            digit[++letter] = -1;
            continue;
        }
        int send = number(base, digit[S], digit[E], digit[N], digit[D]);
        int more = number(base, digit[M], digit[O], digit[R], digit[E]);
        int money = number(base, digit[M], digit[O], digit[N], digit[E]) * base + digit[Y];
        tried++;
        if (send + more == money)
            found++;
    }
    solutions[id] = found;
    attempts[id] = tried;
}
