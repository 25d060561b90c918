//! Options in the syntax of Python's keyword arguments.

/// The reserved words of Python that could be the name of an option.
const RESERVED_WORDS: &str = "and as assert async await break class continue def del elif else except finally for from \
                              global if import in is lambda nonlocal not or pass raise return try while with yield";

/// `min-support` is `min_support`, and `from` is `from_`.
pub fn to_keyword(name: &str) -> String {
    name.replace('-', "_") + if RESERVED_WORDS.split(' ').any(|word| word == name) { "_" } else { "" }
}

/// Writes an option of a message as `` `min_support` ``, `` `min_support=5` `` or `` `focus="nurse"` ``.
pub fn format_option(name: &str, value: Option<&str>) -> String {
    let keyword = to_keyword(name);
    match value {
        None => format!("`{keyword}`"),
        Some(value) if serde_json::from_str::<serde_json::Number>(value).is_ok() => format!("`{keyword}={value}`"),
        Some(value) => {
            // A value with spaces or operators is quoted for a shell.
            let unquoted = value.strip_prefix('\'').and_then(|value| value.strip_suffix('\'')).unwrap_or(value);
            format!("`{keyword}={}`", serde_json::Value::from(unquoted))
        }
    }
}
