//! Replaces the matches of a regular expression, as both JavaScript and .NET do.

use fancy_regex::{Captures, Regex};

use super::limits::FILE_BYTES;

/// Replaces the first `most` matches. In `template`, `$1` and `${1}` stand for a group, `$&` and
/// `$0` for the match, and `$$` for a dollar sign.
///
/// `None` if the template has a rarer form, or if the search or its result passes a limit.
pub fn replace_matches(regex: &Regex, text: &str, template: &str, most: usize) -> Option<String> {
    let (mut result, mut copied, mut search_from) = (String::new(), 0, 0);
    for _ in 0..most {
        let Some(groups) = regex.captures_from_pos(text, search_from).ok()? else {
            break;
        };
        let found = groups.get(0)?;
        result += &text[copied..found.start()];
        expand(template, &groups, &mut result)?;
        if result.len() > FILE_BYTES {
            return None;
        }
        (copied, search_from) = (found.end(), found.end());
        if found.as_str().is_empty() {
            match text[copied..].chars().next() {
                Some(next) => search_from += next.len_utf8(),
                None => break,
            }
        }
    }
    Some(result + &text[copied..])
}

fn expand(template: &str, groups: &Captures<'_, str>, result: &mut String) -> Option<()> {
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('$') {
        result.push_str(before);
        let (group, length) = match after.as_bytes() {
            [b'0'..=b'9', b'0'..=b'9', ..] | [b'`' | b'\'' | b'_' | b'+', ..] => return None,
            [b'&', ..] => (Some(0), 1),
            [digit @ b'0'..=b'9', ..] => (Some(usize::from(digit - b'0')), 1),
            [b'{', digit @ b'0'..=b'9', b'}', ..] => (Some(usize::from(digit - b'0')), 3),
            _ => (None, 0),
        };
        rest = match group.filter(|&group| group < groups.len()) {
            Some(group) => {
                result.push_str(groups.get(group).map_or("", |found| found.as_str()));
                &after[length..]
            }
            None => {
                result.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    result.push_str(rest);
    Some(())
}
