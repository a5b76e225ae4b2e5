//! Finds what looks like a credential, to warn about it and to keep it off the screen.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::text::pattern;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"\b[sr]k[-_](?:live|test|ant|proj)[-_][A-Za-z0-9_-]{16,}",
        r"\bsk-[A-Za-z0-9]{32,}",
        r"\bgh[pousr]_[A-Za-z0-9]{30,}",
        r"\bgithub_pat_[A-Za-z0-9_]{40,}",
        r"\bglpat-[A-Za-z0-9_-]{20,}",
        r"\bxox[abprs]-[A-Za-z0-9-]{20,}",
        r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        r"\bAIza[A-Za-z0-9_-]{35}",
        r"\b(?:npm|hf|whsec)_[A-Za-z0-9]{30,}",
        r"\beyJ[A-Za-z0-9_-]{15,}\.eyJ[A-Za-z0-9_-]{15,}\.[A-Za-z0-9_-]{15,}",
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
    ];
    Regex::new(&format!("(?-u){}", shapes.join("|")))
        .unwrap_or_else(|error| unreachable!("{error}"))
});

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Secret {
    pub line: usize,
    pub masked: String,
    /// The user typed it into a prompt, so it is very likely real.
    pub from_prompt: bool,
}

/// The credentials in a prompt: known shapes, and any long token that the prompt calls one.
pub fn in_prompt(text: &str) -> Vec<String> {
    let named = pattern!(
        r#"(?i-u)(?:key|token|secret|password)\b[ a-z]{0,12}?[:= ] *["'`]?([A-Za-z0-9_+=-]{16,200})"#
    );
    let is_random = |token: &&str| {
        token.bytes().filter(u8::is_ascii_digit).count() >= 3 && token.contains(char::is_alphabetic)
    };
    let named = named
        .captures_iter(text)
        .filter_map(|found| Some(found.get(1)?.as_str()))
        .filter(is_random);
    let shaped = TOKEN
        .find_iter(text.as_bytes())
        .map(|found| &text[found.range()]);
    shaped.chain(named).map(str::to_owned).collect()
}

pub fn find(bytes: &[u8], prompted: &BTreeSet<String>) -> Vec<Secret> {
    let typed = prompted.iter().filter_map(|token| {
        Some((
            memchr::memmem::find(bytes, token.as_bytes())?,
            token.as_bytes(),
        ))
    });
    let shaped = TOKEN
        .find_iter(bytes)
        .take(20)
        .map(|found| (found.start(), found.as_bytes()));
    let found: BTreeSet<(usize, &[u8])> = typed.chain(shaped).collect();
    let describe = |(at, token): (usize, &[u8])| {
        let token = String::from_utf8_lossy(token);
        let line = memchr::memchr_iter(b'\n', &bytes[..at]).count() + 1;
        Secret {
            line,
            masked: mask_token(&token),
            from_prompt: prompted.contains(&*token),
        }
    };
    found.into_iter().map(describe).collect()
}

/// `text` with each credential of a known shape masked.
pub fn mask(text: &str) -> Cow<'_, str> {
    let masked =
        |found: &regex::bytes::Captures<'_>| mask_token(&String::from_utf8_lossy(&found[0]));
    match TOKEN.replace_all(text.as_bytes(), masked) {
        Cow::Borrowed(_) => Cow::Borrowed(text),
        Cow::Owned(bytes) => Cow::Owned(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

/// A prompt with every credential masked that it shows to be one, and the whole of a private key.
pub fn mask_prompt(text: &str) -> String {
    let key = pattern!(r"(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)");
    let text = key.replace_all(text, "a private key");
    mask_tokens(&text, &in_prompt(&text).into_iter().collect())
}

/// `text` with each of `tokens` masked, and each credential of a known shape.
pub fn mask_tokens(text: &str, tokens: &BTreeSet<String>) -> String {
    let mut text = mask(text).into_owned();
    for token in tokens {
        if text.contains(token) {
            text = text.replace(token, &mask_token(token));
        }
    }
    text
}

fn mask_token(token: &str) -> String {
    if token.starts_with("-----") {
        return "a private key".to_owned();
    }
    token
        .chars()
        .take(token.len().min(28) / 4)
        .chain("****".chars())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_of_no_known_shape_is_found_because_a_prompt_named_it() {
        let prompted =
            in_prompt("the API key is 9f8e7d6c5b4a39281706abcd, see keyboard_navigation_handler")
                .into_iter()
                .collect();
        let found = find(
            b"a\nKEY=9f8e7d6c5b4a39281706abcd\nkeyboard_navigation_handler",
            &prompted,
        );
        assert_eq!(
            found,
            [Secret {
                line: 2,
                masked: "9f8e7d****".into(),
                from_prompt: true
            }]
        );
    }

    #[test]
    fn commands_are_shown_without_their_tokens() {
        assert_eq!(
            mask(&format!("curl -H ghp_{} x", "a".repeat(36))),
            "curl -H ghp_aaa**** x"
        );
    }
}
