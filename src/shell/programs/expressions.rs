//! Takes expressions apart without parsing their language, by counting quotes and brackets.

/// The places in `text` that are outside quotes, each with how deep in brackets it is. It ends at a
/// bracket that it never opened.
fn outside_quotes(text: &str) -> impl Iterator<Item = (usize, char, isize)> {
    let (mut quote, mut depth, mut escaped) = (None, 0, false);
    text.char_indices().filter_map(move |(at, c)| {
        let was_quoted = quote.is_some();
        match (quote, c) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if open == c => quote = None,
            (None, '"' | '\'' | '`') => quote = Some(c),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') => depth -= 1,
            _ => {}
        }
        (!was_quoted).then_some((at, c, depth))
    })
}

/// The text up to the bracket that closes the one before it. A path is short, so a long rest is
/// cut.
pub fn enclosed(text: &str) -> &str {
    let text = &text[..text.floor_char_boundary(2_000)];
    &text[..outside_quotes(text)
        .find(|(_, _, depth)| *depth < 0)
        .map_or(text.len(), |(at, ..)| at)]
}

pub fn split(text: &str, separator: char) -> Vec<&str> {
    let cuts = outside_quotes(text)
        .filter(|(_, c, depth)| *c == separator && *depth == 0)
        .map(|(at, ..)| at);
    let mut start = 0;
    cuts.chain([text.len()])
        .map(|end| &text[std::mem::replace(&mut start, end + 1)..end])
        .collect()
}

/// The expression that ends `text`, as the `Path("a")` of `Path("a").write_text(…)`.
pub fn receiver(text: &str) -> &str {
    let mut depth = 0;
    let is_inside = |&(_, c): &(usize, char)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth > 0 || (depth == 0 && (c.is_alphanumeric() || "_.(".contains(c)))
    };
    &text[text
        .char_indices()
        .rev()
        .take(400)
        .take_while(is_inside)
        .last()
        .map_or(text.len(), |(at, _)| at)..]
}

/// An expression that ends in a call, such as `os.path.join(a, b)`.
pub struct Call<'t> {
    /// What stands before the last dot, or nothing.
    pub receiver: &'t str,
    pub name: &'t str,
    pub arguments: Vec<&'t str>,
}

pub fn as_call(expression: &str) -> Option<Call<'_>> {
    let inner = expression.strip_suffix(')')?;
    let (open, ..) = outside_quotes(inner)
        .filter(|(_, c, depth)| *c == '(' && *depth == 1)
        .last()?;
    let callee = inner[..open]
        .trim_start_matches("new ")
        .trim_start_matches("await ");
    let (receiver, name) = callee.rsplit_once('.').unwrap_or(("", callee));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || c == '_');
    is_name.then(|| Call {
        receiver,
        name,
        arguments: arguments(&inner[open + 1..]),
    })
}

/// The arguments of a call, or the items of a list, from the text after its opening bracket.
pub fn arguments(text: &str) -> Vec<&str> {
    let parts = split(enclosed(text), ',').into_iter().map(str::trim);
    parts.filter(|part| !part.is_empty()).collect()
}
