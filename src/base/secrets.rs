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

/// Places where a credential of any shape stands. Each has two groups: what leads to it, and itself.
/// A value that starts with `$` is a variable's name, and no secret.
static PLACED: LazyLock<regex::Regex> = LazyLock::new(|| {
    let places = [
        r#"(://[^\s/:@'"]*:)([^\s/@'"$][^\s/'"]*)@"#,
        r#"((?i-u:authorization: *(?:bearer|basic|token) +|x-api-key: *))([^\s'"$][^\s'"]{5,})"#,
        r#"((?-u:--(?:password|token|api-key|secret)[= ]['"]?))([^\s'"$-][^\s'"]{5,})"#,
        r#"((?-u:(?:PASSWORD|PASSWD|SECRET|TOKEN|API_KEY|SECRET_KEY|ACCESS_KEY)=['"]?))([^\s'"$][^\s'"]{5,})"#,
    ];
    regex::Regex::new(&places.join("|")).unwrap_or_else(|error| unreachable!("{error}"))
});

const MASK: &str = "****";
/// No shorter text can hold a credential, so it need not be searched.
const SHORTEST_MASKED_TEXT: usize = 10;
/// This much of the start of a token is masked where a line was cut inside it.
const TELLING_CHARS: usize = 10;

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

/// `text` with each credential masked that has a known shape, or that stands where one belongs.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    if text.len() < SHORTEST_MASKED_TEXT {
        return text;
    }
    let shaped =
        |found: &regex::bytes::Captures<'_>| mask_token(&String::from_utf8_lossy(&found[0]));
    if let Cow::Owned(bytes) = TOKEN.replace_all(text.as_bytes(), shaped) {
        text = String::from_utf8_lossy(&bytes).into_owned().into();
    }
    let placed = |found: &regex::Captures<'_>| {
        let mut parts = found.iter().skip(1).flatten().map(|part| part.as_str());
        let (lead, value) = (
            parts.next().unwrap_or_default(),
            parts.next().unwrap_or_default(),
        );
        match value.ends_with(MASK) {
            true => found[0].to_owned(),
            false => format!("{lead}{MASK}{}", &found[0][lead.len() + value.len()..]),
        }
    };
    if let Cow::Owned(masked) = PLACED.replace_all(&text, placed) {
        text = masked.into();
    }
    text
}

/// Whether a file of this name usually holds credentials.
pub fn is_usually_private(name: &str) -> bool {
    let is_sample = [".example", ".sample", ".template", ".dist"]
        .iter()
        .any(|end| name.ends_with(end));
    let endings = [
        ".env",
        ".pem",
        ".key",
        ".p12",
        ".pfx",
        ".keystore",
        ".jks",
        ".tfstate",
        ".tfvars",
    ];
    let names = [
        ".envrc",
        ".netrc",
        ".pgpass",
        ".pypirc",
        "id_rsa",
        "id_ecdsa",
        "id_ed25519",
    ];
    !is_sample
        && (name.starts_with(".env.")
            || names.contains(&name)
            || endings.iter().any(|end| name.ends_with(end)))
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
    for token in tokens.iter().filter(|token| !token.starts_with("-----")) {
        let start = &token[..token.floor_char_boundary(TELLING_CHARS)];
        if !text.contains(start) {
            continue;
        }
        let mut from = 0;
        while let Some(at) = text[from..].find(start).map(|at| from + at) {
            let shared = text[at..]
                .bytes()
                .zip(token.bytes())
                .take_while(|(a, b)| a == b)
                .count();
            from = at + start.len();
            if shared == token.len()
                || text
                    .get(at + shared..)
                    .is_some_and(|rest| rest.starts_with('…'))
            {
                let masked = mask_token(token);
                text.replace_range(at..at + shared, &masked);
                from = at + masked.len();
            }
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
        .chain(MASK.chars())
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
    fn a_value_is_masked_by_where_it_stands() {
        for (text, masked) in [
            (
                "pg_dump postgres://admin:Hun@ter2@db/prod",
                "pg_dump postgres://admin:****@db/prod",
            ),
            (
                "curl -H 'Authorization: Bearer abcdef12' x",
                "curl -H 'Authorization: Bearer ****' x",
            ),
            (
                "PGPASSWORD='hunter22' psql --token=abcdef",
                "PGPASSWORD='****' psql --token=****",
            ),
        ] {
            assert_eq!(mask(text), masked);
            assert_eq!(mask(masked), masked);
        }
        for text in [
            "https://example.com:8080/a@b",
            "GH_TOKEN=$GITHUB_TOKEN gh",
            "ssh://git@host/x",
        ] {
            assert_eq!(mask(text), text);
        }
    }

    #[test]
    fn a_token_from_a_prompt_is_masked_even_where_a_line_was_cut() {
        let tokens = ["9f8e7d6c5b4a39281706abcd".to_owned()].into();
        assert_eq!(
            mask_tokens("send 9f8e7d6c5b4a39…", &tokens),
            "send 9f8e7d****…"
        );
        assert_eq!(
            mask_tokens("9f8e7d6c5b00 stays", &tokens),
            "9f8e7d6c5b00 stays"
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
