//! Formats one call of `printf`.

/// The text for `format` and the packed `arguments`, or nothing if they do not fit each other.
/// `string` reads the text at an address that `%s` was given.
pub fn format(
    _format: &[u8],
    _arguments: &[u8],
    _string: &dyn Fn(u64) -> Vec<u8>,
) -> Option<Vec<u8>> {
    None
}
