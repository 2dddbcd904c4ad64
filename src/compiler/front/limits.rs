//! How large and how deep a program may be. Past any of these, the build fails with a message.

/// Bytes of source in one unit, counting a file each time that it is included.
pub const MAX_SOURCE_BYTES: usize = 128 << 20;
/// Files included inside each other.
pub const MAX_INCLUDE_DEPTH: usize = 200;
/// Files included in one unit.
pub const MAX_INCLUDES: usize = 1 << 16;
pub const MAX_MACRO_PARAMETERS: usize = 1024;
/// Tokens that macros take or give in one unit, intermediate results included. Each byte that `#`
/// or `##` makes counts as a token.
pub const MAX_EXPANDED_TOKENS: usize = 1 << 26;
/// The same, for one use of a macro in a file.
pub const MAX_TOKENS_PER_EXPANSION: usize = 1 << 22;
/// Tokens in a unit after preprocessing.
pub const MAX_TOKENS: usize = 1 << 24;
/// Brackets, statements, declarators, prefix operators, `#if` groups and macro arguments inside
/// each other.
pub const MAX_NESTING: u32 = 2048;
/// Pointers, arrays and structs derived from each other.
pub const MAX_TYPE_DEPTH: u32 = 256;
/// Operators applied to each other's results, as in one long sum.
pub const MAX_OPERATOR_DEPTH: u32 = 1 << 17;
/// Operands and operators in one unit, implicit conversions included.
pub const MAX_EXPRESSIONS: usize = 1 << 24;
/// IR instructions in one unit, before any inlining.
pub const MAX_INSTRUCTIONS: usize = 6 << 20;
/// The size of one array or struct.
pub const MAX_OBJECT_BYTES: u64 = 1 << 40;
/// The size of all of a unit's `constant` variables.
pub const MAX_CONSTANT_BYTES: u64 = 256 << 20;
pub const MAX_ALIGNMENT: u32 = 1 << 16;
/// Functions of one name.
pub const MAX_OVERLOADS: usize = 1024;
/// The build stops at this many errors.
pub const MAX_ERRORS: usize = 20;
/// Warnings past this many are left out of the log.
pub const MAX_WARNINGS: usize = 100;

/// Runs `work` with room on the stack, moving to a stack of our own if the thread's is short.
/// Every recursion passes through here.
#[inline]
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    const NEEDED: usize = 256 << 10;
    const GROWTH: usize = 4 << 20;
    stacker::maybe_grow(NEEDED, GROWTH, work)
}
