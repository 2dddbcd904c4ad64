// options: -DFLAG -D VALUE=4 -D "SUM(a,b)=((a) + (b))" -D GONE -U GONE -D HEADER=check.h
#define TEXT(...) #__VA_ARGS__
#define EXPANDED(...) TEXT(__VA_ARGS__)
#include EXPANDED(HEADER)
#include <check.h>

bool same(constant char *a, constant char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}
#define GIVES(text, ...) CHECK(same(text, EXPANDED(__VA_ARGS__)))

#define loop loop + 1
#define ping(x) pong(x)
#define pong(x) ping(x)
#define JOIN(a, b) a##b
#define JOIN3(a, b, c) a##b##c
#define APPLY(f, x) f(x)
#define TWICE(x) x x
#define LATE TWICE
#define NOTHING
#define LIST(first, ...) [first, ##__VA_ARGS__]
#define NAMED(rest...) <rest>
#define OPTIONAL(a, ...) a __VA_OPT__(+ (__VA_ARGS__))
#define SPLIT 1\
2

#if 0
    mov eax, 'unclosed
    #bogus "directive
    /* #endif */
    #if 1 / 0
    #endif
#elif defined FLAG && !defined(GONE) && (-1 < 0u) == 0 && 'a' == 97 && (1 || 1 / 0)
#define BRANCH 2
#else
#error wrong branch
#endif

#if !__has_include("check.h") || __has_include(<missing.h>) || !__has_builtin(__builtin_expect)
#error queries
#endif
#if !defined INFINITY || !defined CLK_RGBA || !defined cl_khr_fp64 || LONG_MAX >> 62 != 1
#error predefined
#endif

#define KEPT 1
#pragma push_macro("KEPT")
#undef KEPT
#pragma pop_macro("KEPT")
#pragma nobody knows this one

TEST {
    CHECK(FLAG == 1 && SUM(VALUE, 1) == 5 && BRANCH == 2 && KEPT == 1 && SPLIT == 12);
    GIVES("loop + 1", loop);
    GIVES("ping(1)", ping(1));
    GIVES("ab a b", JOIN(a, b) JOIN(a, ) JOIN(, b));
    GIVES("13 4", JOIN3(1, , 3) JOIN(VAL, UE));
    GIVES("7 7 7 7", APPLY(TWICE, LATE(7)));
    GIVES("1 1", TWICE NOTHING (1));
    GIVES("[a]", LIST(a));
    GIVES("<1, 2>", NAMED(1, 2));
    GIVES("a + (b)", OPTIONAL(a, b));
    CHECK(OPTIONAL(3) == 3);
    CHECK(same("\"a\\n\" '\"' b/c", TEXT(  "a\n"   '"' /* gone */ b/c )));
    CHECK(SUM(1,
#ifdef FLAG
              2
#else
              3
#endif
              ) == 3);
    int digraph<:2:> = <% 1, 2 %>;
    CHECK(digraph[1] == 2 && __COUNTER__ + 1 == __COUNTER__);
    _Pragma("unroll") for (int i = 0; i < 2; i++) CHECK(same(__func__, "test"));
    CHECK(__OPENCL_C_VERSION__ == CL_VERSION_1_2 && __ENDIAN_LITTLE__);
#line 700 "other.cl"
    CHECK(__LINE__ == 700 && same(__FILE__, "other.cl"));
}
