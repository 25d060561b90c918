//! Option names in the library's messages, rewritten in the syntax of a front end.
//!
//! A message writes an option as `` `min_support` ``, and one with its value as `` `min_support=5` ``.

/// Replaces each option in `message` by the result of `format_option(name, value)`.
pub fn format_option_names(message: &str, format_option: impl Fn(&str, Option<&str>) -> String) -> String {
    let mut output = String::with_capacity(message.len());
    let mut remainder = message;
    while let Some((before, after)) = remainder.split_once('`') {
        output += before;
        let Some((code_span, tail)) = after.split_once('`') else { return output + "`" + after };
        // A backtick that follows a quote or a letter is part of a name from the user's data.
        let is_delimited = output.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
        match parse_option(code_span).filter(|_| is_delimited) {
            Some((name, value)) => output += &format_option(name, value),
            None if is_delimited => output.extend(["`", code_span, "`"]),
            None => {
                output.push('`');
                remainder = after;
                continue;
            }
        }
        remainder = tail;
    }
    output + remainder
}

/// Writes each option in `message` as a command-line flag: `--min-support 5`.
pub fn format_as_flags(message: &str) -> String {
    format_option_names(message, |name, value| {
        let flag = format!("--{}", name.replace('_', "-"));
        value.map_or(flag.clone(), |value| format!("{flag} {value}"))
    })
}

fn parse_option(code_span: &str) -> Option<(&str, Option<&str>)> {
    let (name, value) = code_span.split_once('=').map_or((code_span, None), |(name, value)| (name, Some(value)));
    let is_identifier = name.len() > 1 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    (is_identifier && !name.starts_with("lode_")).then_some((name, value))
}

#[cfg(test)]
mod tests {
    use super::format_as_flags;

    #[test]
    fn only_options_become_flags() {
        assert_eq!(format_as_flags("raise `time_limit` or `min_support=5`."), "raise --time-limit or --min-support 5.");
        assert_eq!(format_as_flags("no node 'a`b'; see `mention`"), "no node 'a`b'; see --mention");
        for unchanged in ["`graphlode import` creates `lode_edges`", "no node '`top`'", "a ` b"] {
            assert_eq!(format_as_flags(unchanged), unchanged);
        }
    }
}
