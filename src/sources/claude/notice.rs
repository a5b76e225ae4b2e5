//! Reads the client's notice that a file changed outside its own tools.

use wyhash_final4::generics::WyHashVariant;
use wyhash_final4::wyhash64::WyHash64;

use crate::facts::ExternalChange;
use crate::sources::text_view;

/// Unchanged lines on each side of a region in the client's notice of a change.
const NOTICE_CONTEXT: usize = 8;

/// Whether `hash` is the one that the client computes for these bytes.
pub fn has_hash(bytes: &[u8], hash: u64) -> bool {
    let wyhash = |bytes: &[u8]| WyHash64::with_seed(0).hash(bytes);
    wyhash(bytes) == hash || wyhash(text_view::shown(bytes).as_bytes()) == hash
}

/// `old` with a notice's regions put in. A region does not say how many lines it replaces, so its
/// end is found by the unchanged lines that close it.
pub fn with_regions(old: &str, notice: &ExternalChange) -> Option<String> {
    let old_lines: Vec<&str> = old.strip_suffix('\n').unwrap_or(old).split('\n').collect();
    let (mut lines, mut done) = (Vec::new(), 0);
    for (index, (first, region)) in notice.regions.iter().enumerate() {
        let (start, new) = (
            first.saturating_sub(1),
            region.split('\n').collect::<Vec<_>>(),
        );
        let context = &new[new.len().saturating_sub(NOTICE_CONTEXT)..];
        let closes = |end: &usize| {
            context.len() == NOTICE_CONTEXT && old_lines[start..*end].ends_with(context)
        };
        let nearest = (start..=old_lines.len())
            .filter(closes)
            .min_by_key(|end| end.abs_diff(start + new.len()));
        let reaches_end = index + 1 == notice.regions.len() && !notice.cut;
        lines.extend_from_slice(old_lines.get(done..start)?);
        lines.extend(new);
        done = nearest.or(reaches_end.then_some(old_lines.len()))?;
    }
    lines.extend(&old_lines[done..]);
    Some(
        lines.join("\n")
            + if old.ends_with('\n') || old.is_empty() {
                "\n"
            } else {
                ""
            },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_clients() {
        assert!(has_hash(
            b"seed\n4e42127a",
            u64::from_str_radix("3m0q7yl5nlsd7", 36).unwrap()
        ));
    }

    #[test]
    fn a_region_replaces_the_lines_up_to_its_closing_context() {
        let numbers = |range: std::ops::RangeInclusive<u8>| {
            range.map(|n| format!("{n}\n")).collect::<String>()
        };
        let region = numbers(3..=10) + "new\n" + numbers(14..=21).trim_end();
        let notice = ExternalChange {
            regions: vec![(3, region)],
            ..ExternalChange::default()
        };
        assert_eq!(
            with_regions(&numbers(1..=30), &notice).unwrap(),
            numbers(1..=10) + "new\n" + &numbers(14..=30)
        );
    }
}
