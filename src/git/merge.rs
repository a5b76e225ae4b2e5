//! Three-way merges of a file's text.

use git2::{MergeFileInput, MergeFileOptions};

use super::attributes::{with_crlf, without_crlf};
use crate::base::limits::FILE_BYTES;

/// Two versions of a file, and the version that both were made from.
#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub base: &'a [u8],
    pub ours: &'a [u8],
    pub theirs: &'a [u8],
}

/// The names that follow the `<<<<<<<` and `>>>>>>>` of a conflict.
#[derive(Clone, Copy)]
pub struct Labels<'a> {
    pub ours: &'a str,
    pub theirs: &'a str,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Merged {
    /// With conflict markers, if there are conflicts.
    pub bytes: Vec<u8>,
    pub has_conflicts: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Algorithm {
    Patience,
    Myers,
}

/// Merges as git does. `None` if a side is binary or empty.
pub fn merge(sides: Sides<'_>, labels: Labels<'_>) -> Option<Merged> {
    let is_text = |bytes: &[u8]| !bytes.is_empty() && !bytes.contains(&0);
    if ![sides.base, sides.ours, sides.theirs]
        .into_iter()
        .all(is_text)
    {
        return None;
    }
    merge_with(Algorithm::Patience, sides, labels)
}

/// Merges into a file on the disk, which is `ours`. A side may be empty, and the result has the line
/// endings of `ours`. `None` if a side is binary or too large.
pub fn merge_working_file(sides: Sides<'_>, labels: Labels<'_>) -> Option<Merged> {
    let all = [sides.base, sides.ours, sides.theirs];
    if all.iter().any(|side| side.len() > FILE_BYTES) {
        return None;
    }
    let is_crlf = |side: &[u8]| memchr::memmem::find(side, b"\r\n").is_some();
    let ours_is_crlf = is_crlf(sides.ours);
    // If only `ours` has other line endings, they would make every line a conflict.
    let differs = |side: &[u8]| !side.contains(&b'\n') || is_crlf(side) != ours_is_crlf;
    let converts = sides.ours.contains(&b'\n') && differs(sides.base) && differs(sides.theirs);
    let converted = |side: &[u8]| match (converts, ours_is_crlf) {
        (false, _) => side.to_vec(),
        (true, true) => with_crlf(side).map_or_else(|| side.to_vec(), String::into_bytes),
        (true, false) => without_crlf(side),
    };
    // A first line that all three share keeps a side from being empty.
    let first_line: &[u8] = if ours_is_crlf { b"\x01\r\n" } else { b"\x01\n" };
    let padded = Sides {
        base: &[first_line, &converted(sides.base)].concat(),
        ours: &[first_line, sides.ours].concat(),
        theirs: &[first_line, &converted(sides.theirs)].concat(),
    };
    let merged = merge(padded, labels)?;
    Some(Merged {
        bytes: merged.bytes.strip_prefix(first_line)?.to_vec(),
        ..merged
    })
}

/// Merges any bytes, also those that [`merge`] refuses. A conflict shows the base too, and its
/// labels are always `ours`, `original` and `theirs`.
pub fn merge_diff3(sides: Sides<'_>) -> Merged {
    let result = diffy::merge_bytes(sides.base, sides.ours, sides.theirs);
    Merged {
        has_conflicts: result.is_err(),
        bytes: result.unwrap_or_else(|marked| marked),
    }
}

/// Whether `merged` is clean, and two other diff algorithms give it too. Only then can we trust
/// that git gave it, whatever its version and settings.
pub fn is_unambiguous(sides: Sides<'_>, merged: &Merged) -> bool {
    let unused = Labels {
        ours: "ours",
        theirs: "theirs",
    };
    !merged.has_conflicts
        && merge_with(Algorithm::Myers, sides, unused).is_some_and(|other| other == *merged)
        && merge_diff3(sides) == *merged
}

fn merge_with(algorithm: Algorithm, sides: Sides<'_>, labels: Labels<'_>) -> Option<Merged> {
    // `merge_file` does not initialise libgit2 itself, and making a `Buf` does.
    let _ = git2::Buf::new();
    let [base, ours, theirs] = [sides.base, sides.ours, sides.theirs].map(|bytes| {
        let mut input = MergeFileInput::new();
        input.content(bytes);
        input
    });
    let mut options = MergeFileOptions::new();
    options
        .our_label(labels.ours)
        .their_label(labels.theirs)
        .patience(algorithm == Algorithm::Patience);
    let result = git2::merge_file(&base, &ours, &theirs, Some(&mut options)).ok()?;
    Some(Merged {
        bytes: result.content().to_vec(),
        has_conflicts: !result.is_automergeable(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const LABELS: Labels<'_> = Labels {
        ours: "HEAD",
        theirs: "topic",
    };

    fn sides(base: &'static str, ours: &'static str, theirs: &'static str) -> Sides<'static> {
        Sides {
            base: base.as_bytes(),
            ours: ours.as_bytes(),
            theirs: theirs.as_bytes(),
        }
    }

    #[test]
    fn separate_changes_merge_cleanly() {
        let sides = sides("a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n");
        let merged = merge(sides, LABELS).unwrap();
        assert_eq!(merged.bytes, b"A\nb\nC\n");
        assert!(is_unambiguous(sides, &merged));
    }

    #[test]
    fn a_conflict_is_flagged_and_labelled() {
        let sides = sides("a\n", "b\n", "c\n");
        let merged = merge(sides, LABELS).unwrap();
        assert_eq!(
            merged.bytes,
            b"<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> topic\n"
        );
        assert!(merged.has_conflicts && !is_unambiguous(sides, &merged));
        assert!(merge_diff3(sides).has_conflicts);
    }

    #[test]
    fn only_diff3_takes_an_empty_base() {
        let sides = sides("", "a\n", "a\n");
        assert_eq!(merge(sides, LABELS), None);
        assert_eq!(merge_diff3(sides).bytes, b"a\n");
    }
}
