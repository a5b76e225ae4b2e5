//! Small text helpers, including those that make recorded text safe for a terminal or a shell.

use std::borrow::Cow;

use memchr::memmem;
use sha2::{Digest, Sha256};
use unicode_width::UnicodeWidthChar;

/// A regular expression that is compiled once, on first use. See `compile` for its `\w` and `\d`.
macro_rules! pattern {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            $crate::base::text::compile($pattern).unwrap_or_else(|error| unreachable!("{error}"))
        });
        &*PATTERN
    }};
}
pub(crate) use pattern;

/// Compiles a pattern with smaller classes for `\w` and `\d`. Unicode's own have hundreds of ranges,
/// which made compiling our patterns a large part of a replay's time and memory.
pub(crate) fn compile(pattern: &str) -> Result<regex::Regex, regex::Error> {
    // The blocks that hold alphabets, without those of punctuation, symbols and private use.
    const WORD: &str = r"[0-9A-Za-z_\x{c0}-\x{1fff}\x{3040}-\x{d7ff}]";
    if pattern.contains("-u)") || pattern.contains("-u:") {
        return regex::Regex::new(pattern);
    }
    let replace = |piece: &str| piece.replace(r"\w", WORD).replace(r"\d", "[0-9]");
    let pieces: Vec<String> = pattern.split(r"\\").map(replace).collect();
    regex::Regex::new(&pieces.join(r"\\"))
}

/// Replaces what could move the cursor, start an escape sequence or reorder a terminal line.
pub fn escape_control_chars(text: &str) -> Cow<'_, str> {
    if !text.chars().any(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let shown = |c: char| {
        if is_unsafe(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    Cow::Owned(text.chars().map(shown).collect())
}

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of at most `columns`, with control characters escaped and runs of white space folded.
/// Credentials are masked first, since half of one could no longer be recognised.
pub fn one_line(text: &str, columns: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().take(columns).collect();
    let folded = escape_control_chars(&super::secrets::mask(&words.join(" "))).into_owned();
    let width = |c: char| c.width().unwrap_or(0);
    if folded.chars().map(width).sum::<usize>() <= columns {
        return folded;
    }
    let mut used = 0;
    let fits = |c: &char| {
        used += width(*c);
        used < columns
    };
    folded.chars().take_while(fits).chain(['…']).collect()
}

/// `text` as one word of a POSIX shell command.
pub fn shell_word(text: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@+,".contains(c);
    if !text.is_empty() && text.chars().all(plain) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("'{}'", text.replace('\'', r"'\''")))
}

/// Like `shell_word`, for a command on the screen, where a control character cannot be shown. It is
/// spelled so that bash and zsh read it back.
pub fn word_to_paste(bytes: &[u8]) -> String {
    if let Some(text) = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.chars().any(is_unsafe))
    {
        return shell_word(text).into_owned();
    }
    let escape = |byte: &u8| match byte {
        b' '..=b'~' if !b"'\\".contains(byte) => char::from(*byte).to_string(),
        _ => format!(r"\x{byte:02x}"),
    };
    format!("$'{}'", bytes.iter().map(escape).collect::<String>())
}

/// `1 file`, `3,000 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        grouped(number),
        if number == 1 { "" } else { "s" }
    )
}

/// `3,000`.
pub fn grouped(number: usize) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}

/// Whether the last line has no newline. An empty file has no last line.
pub(crate) fn is_unfinished(bytes: &[u8]) -> bool {
    bytes.last().is_some_and(|last| *last != b'\n')
}

pub fn line_count(bytes: &[u8]) -> usize {
    bytecount::count(bytes, b'\n') + usize::from(is_unfinished(bytes))
}

/// Where `needle` occurs in `text`, without overlaps.
pub fn find_all(text: &[u8], needle: &[u8]) -> Vec<usize> {
    // memchr is several times faster for a needle of up to this length, so a piece of that length
    // first narrows the search.
    const PIECE_BYTES: usize = 32;
    let Some(surplus) = needle.len().checked_sub(PIECE_BYTES) else {
        return memmem::find_iter(text, needle).collect();
    };
    let mut hits = memmem::find_iter(text, &needle[surplus / 2..][..PIECE_BYTES]);
    let Some(first) = hits.next() else {
        return Vec::new();
    };
    let start = first.saturating_sub(needle.len());
    let end = text
        .len()
        .min(hits.last().unwrap_or(first) + 2 * needle.len());
    let found = memmem::find_iter(&text[start..end], needle);
    found.map(|at| start + at).collect()
}

/// The offset just past the first `count` lines, or the length if there are fewer.
pub fn after_lines(bytes: &[u8], mut count: usize) -> usize {
    // Counting a whole block is many times faster than finding each of its lines.
    const BLOCK_BYTES: usize = 2048;
    let mut start = 0;
    for block in bytes.chunks(BLOCK_BYTES) {
        let held = bytecount::count(block, b'\n');
        if held >= count {
            let ends = memchr::memchr_iter(b'\n', block).take(count);
            return start + ends.last().map_or(0, |at| at + 1);
        }
        (start, count) = (start + block.len(), count - held);
    }
    bytes.len()
}

/// How many bytes `old` and `new` share at their start, and how many of the rest at their end.
pub fn common_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    fn shared<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
        let same = pairs.take_while(|(old, new)| old == new);
        same.map(|(old, _)| old.len()).sum()
    }
    // Comparing whole blocks is many times faster than comparing bytes.
    const STEPS: [usize; 3] = [4096, 64, 1];
    let (mut start, mut end) = (0, 0);
    for step in STEPS {
        start += shared(old[start..].chunks(step).zip(new[start..].chunks(step)));
    }
    for step in STEPS {
        let (old, new) = (&old[start..old.len() - end], &new[start..new.len() - end]);
        end += shared(old.rchunks(step).zip(new.rchunks(step)));
    }
    (start, end)
}

/// The number of lines that only one of the two has, whatever their order.
pub fn differing_lines(one: &[u8], other: &[u8]) -> usize {
    let mut surplus: std::collections::HashMap<&[u8], isize> = Default::default();
    for (bytes, weight) in [(one, 1), (other, -1)] {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            *surplus.entry(line).or_default() += weight;
        }
    }
    surplus.values().map(|count| count.unsigned_abs()).sum()
}

pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    let mut text = String::with_capacity(2 * bytes.len());
    text.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
    text
}

pub fn sha256_hex(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_bidi_marks_are_spelled_out() {
        assert_eq!(
            escape_control_chars("a\x1b[2Jb\n\u{202e}é"),
            "a\\u{1b}[2Jb\\n\\u{202e}é"
        );
    }

    #[test]
    fn a_long_line_is_cut_by_display_width() {
        assert_eq!(one_line("日本語の  text\nmore", 7), "日本語…");
        assert_eq!(one_line("a\n b", 3), "a b");
    }

    #[test]
    fn shell_words_are_quoted_only_when_needed() {
        assert_eq!(shell_word("src/a.js"), "src/a.js");
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(shell_word(""), "''");
    }

    #[test]
    fn every_pattern_in_the_source_compiles() {
        let literal = pattern!(r##"pattern!\(\s*(?:r#"(.*?)"#|r?"([^"]*)")\s*\)"##);
        let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src"))
            .into_iter()
            .flatten();
        let source: String = files
            .filter_map(|file| std::fs::read_to_string(file.path()).ok())
            .collect();
        let patterns: Vec<&str> = literal
            .captures_iter(&source)
            .filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str()))
            .collect();
        assert!(patterns.len() > 100);
        assert_eq!(
            patterns
                .into_iter()
                .filter(|pattern| compile(pattern).is_err())
                .collect::<Vec<_>>(),
            [""; 0]
        );
    }

    #[test]
    fn the_end_of_every_line_is_found_across_blocks() {
        let text = "1234567\n".repeat(600) + "last";
        for count in 0..=600 {
            assert_eq!(after_lines(text.as_bytes(), count), 8 * count);
        }
        assert_eq!(after_lines(text.as_bytes(), 601), text.len());
    }

    #[test]
    fn a_narrowed_search_finds_what_a_plain_one_does() {
        let text = ["ab".repeat(60), "c".into(), "ab".repeat(45), "c".into()].concat();
        for start in 0..text.len() {
            for needle in [1, 31, 32, 33, 50, 95].map(|length| text.get(start..start + length)) {
                let needle = needle.unwrap_or("not there, and longer than a single piece");
                let plain: Vec<usize> = text.match_indices(needle).map(|(at, _)| at).collect();
                assert_eq!(find_all(text.as_bytes(), needle.as_bytes()), plain);
            }
        }
    }

    #[test]
    fn a_word_has_letters_of_any_alphabet_and_no_punctuation() {
        let words = pattern!(r"\w+").find_iter("caffè’s 日本語→x\u{fdd0}");
        let words: Vec<&str> = words.map(|word| word.as_str()).collect();
        assert_eq!(words, ["caffè", "s", "日本語", "x"]);
        assert!(pattern!(r"^\\w[^\d]$").is_match(r"\wx"));
    }

    #[test]
    fn counts_are_grouped_and_plural() {
        assert_eq!(count(1, "file"), "1 file");
        assert_eq!(count(1_003_000, "line"), "1,003,000 lines");
    }
}
