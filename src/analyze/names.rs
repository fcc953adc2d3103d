//! Kernel names that fit a table.

use std::borrow::Cow;

use foldhash::HashMap;

const MAX_SHORT_NAME_CHARS: usize = 44;
const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)::";
/// The level of detail that is the name as recorded.
const WHOLE_NAME: u8 = 5;

/// For each name, the least detail that tells it from the others.
pub fn short_names<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let names: Vec<&str> = names.collect();
    let mut short: Vec<String> = names.iter().map(|name| at_detail(name, 0)).collect();
    for level in 1..=3 {
        for index in repeated(&short) {
            short[index] = at_detail(names[index], level);
        }
    }
    short.iter_mut().for_each(shorten);
    let mut seen: HashMap<String, usize> = HashMap::default();
    for index in repeated(&short) {
        let count = seen.entry(short[index].clone()).or_default();
        *count += 1;
        short[index] = format!("{} #{count}", short[index]);
    }
    short
}

/// 0 is the bare function name, 1 adds the outer template arguments, 2 the namespaces and the
/// inner arguments, 3 the parameters, 4 the return type, and 5 is the name as recorded.
pub fn at_detail(recorded: &str, level: u8) -> String {
    if level >= WHOLE_NAME {
        return recorded.to_owned();
    }
    let name = demangled(recorded);
    let plain = name.replace(ANONYMOUS_NAMESPACE, "");
    let parts = Parts::of(&plain);
    let shown = match level {
        _ if parts.function.is_empty() => &name,
        0 => parts.function,
        1 => &format!("{}{}", parts.function, outer_arguments(parts.arguments)),
        2 => &format!("{}{}{}", parts.scope, parts.function, parts.arguments),
        3 => parts.without_return_type,
        _ => &name,
    };
    shown.to_owned()
}

fn demangled(name: &str) -> Cow<'_, str> {
    let demangle = || cpp_demangle::Symbol::new(name).ok()?.demangle().ok();
    name.starts_with("_Z")
        .then(demangle)
        .flatten()
        .map_or(name.into(), Cow::Owned)
}

/// `void ns::f<int>(int*)` is `ns::`, `f` and `<int>`.
struct Parts<'a> {
    scope: &'a str,
    function: &'a str,
    arguments: &'a str,
    without_return_type: &'a str,
}

impl<'a> Parts<'a> {
    fn of(name: &'a str) -> Self {
        let (mut start, mut function, mut arguments, mut end) = (0, 0, None, name.len());
        let is_signature = name.contains(['(', '<']);
        let mut depth = 0_usize;
        for (at, c) in name.char_indices() {
            match c {
                '(' if depth == 0 => {
                    end = at;
                    break;
                }
                '<' | '(' => {
                    arguments.get_or_insert(at);
                    depth += 1;
                }
                '>' | ')' => depth = depth.saturating_sub(1),
                ' ' if depth == 0 && is_signature && !name[at..].starts_with(" (") => {
                    (start, function, arguments) = (at + 1, at + 1, None);
                }
                ':' if depth == 0 && name[..at].ends_with(':') => {
                    (function, arguments) = (at + 1, None);
                }
                _ => {}
            }
        }
        let arguments = arguments.unwrap_or(end);
        Self {
            scope: &name[start..function],
            function: name[function..arguments].trim_end(),
            arguments: &name[arguments..end],
            without_return_type: &name[start..],
        }
    }
}

/// Template arguments without their namespaces, casts and inner arguments.
fn outer_arguments(arguments: &str) -> String {
    let mut outer = String::new();
    let mut depth = 0_usize;
    for c in arguments.chars() {
        match c {
            '<' | '(' => {
                outer.extend((depth == 0).then_some(c));
                depth += 1;
            }
            '>' | ')' => {
                depth = depth.saturating_sub(1);
                outer.extend((depth == 0).then_some(c));
            }
            _ if depth > 1 => {}
            ':' => outer.truncate(
                outer
                    .trim_end_matches(|c: char| c.is_alphanumeric() || c == '_')
                    .len(),
            ),
            _ => outer.push(c),
        }
    }
    outer.replace(" >", ">")
}

fn shorten(name: &mut String) {
    let chars: Vec<char> = name.chars().collect();
    if chars.len() > MAX_SHORT_NAME_CHARS {
        // Names of one family tend to differ at the end.
        let tail = MAX_SHORT_NAME_CHARS / 3;
        let (head, tail) = (
            &chars[..MAX_SHORT_NAME_CHARS - tail - 3],
            &chars[chars.len() - tail..],
        );
        *name = head.iter().chain(&['.'; 3]).chain(tail).collect();
    }
}

/// The indices of the names that occur more than once.
fn repeated(names: &[String]) -> Vec<usize> {
    let mut counts: HashMap<&str, usize> = HashMap::default();
    names
        .iter()
        .for_each(|name| *counts.entry(name).or_default() += 1);
    (0..names.len())
        .filter(|&index| counts[names[index].as_str()] > 1)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_short_name_has_just_enough_to_be_unique() {
        let names = [
            "void at::(anonymous namespace)::fill<float>(float*)",
            "void mul<(ggml_type)12, ns::Tile<4, 4> >(char*)",
            "void mul<(ggml_type)14, ns::Tile<4, 4> >(char*)",
            "_Z7vecCopyPdS_",
            "copy(int*)",
            "copy(long*)",
            "my kernel",
        ];
        let expected = [
            "fill",
            "mul<12, Tile>",
            "mul<14, Tile>",
            "vecCopy",
            "copy(int*)",
            "copy(long*)",
            "my kernel",
        ];
        assert_eq!(short_names(names.into_iter()), expected);
    }

    #[test]
    fn long_names_that_differ_only_in_the_middle_are_numbered() {
        let names = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "x".repeat(60)));
        let short = short_names(names.iter().map(String::as_str));
        assert!(
            short[0].ends_with("x #1") && short[1].ends_with("x #2"),
            "{short:?}"
        );
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_name_keeps_something_to_show(name in "[a-c<>(): é,_Z]{1,30}", level in 0..6_u8) {
            prop_assert!(!at_detail(&name, level).is_empty());
        }
    }
}
