//! The line counts in a diffstat and in a commit's summary.

use super::unquoted;
use crate::base::text::pattern;
use crate::git::patch::LineCounts;

/// A line such as `2 files changed, 5 insertions(+), 1 deletion(-)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Totals {
    pub files: usize,
    pub lines: LineCounts,
}

/// Each line of totals. The wrapper rtk prints them after its `ok`.
pub fn totals_in(output: &str) -> Vec<Totals> {
    let line = pattern!(
        r"(?mR)^(?:ok(?: ✓)?)? ?(\d+) files? changed(?:, (\d+) insertions?\(\+\))?(?:, (\d+) deletions?\(-\))?$"
    );
    let totals = |found: regex::Captures<'_>| {
        let number = |at: usize| found.get(at).map_or(Some(0), |n| n.as_str().parse().ok());
        Some(Totals {
            files: number(1)?,
            lines: LineCounts {
                added: number(2)?,
                removed: number(3)?,
            },
        })
    };
    line.captures_iter(output).filter_map(totals).collect()
}

/// One file of `--stat` or `--numstat`.
#[derive(Debug, PartialEq, Eq)]
pub struct StatRow {
    /// The path from the top of the checkout, or only its end if `is_shortened`.
    pub name: String,
    pub is_shortened: bool,
    /// Insertions and deletions together. `None` for a binary file or a rename.
    pub lines: Option<usize>,
}

pub fn stat_rows(output: &str) -> Vec<StatRow> {
    let line =
        pattern!(r"(?mR)^ ?(\S.*?) +\| +(?:(\d+)(?: [+-]*)?|Bin\b.*)$|^(\d+|-)\t(\d+|-)\t(.+?)$");
    let row = |found: regex::Captures<'_>| {
        let number = |at: usize| found.get(at)?.as_str().parse::<usize>().ok();
        let name = found.get(1).or(found.get(5))?.as_str();
        let lines = number(2).or_else(|| number(3)?.checked_add(number(4)?));
        let end = name.strip_prefix("...");
        Some(StatRow {
            name: unquoted(end.unwrap_or(name)),
            is_shortened: end.is_some(),
            lines: lines.filter(|_| !name.contains(" => ")),
        })
    };
    line.captures_iter(output).filter_map(row).collect()
}

/// A file that git paired with its new name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rename {
    pub from: String,
    pub to: String,
}

impl Rename {
    /// Reads a line such as ` rename src/{old => new}/a.rs (97%)`.
    pub fn parse(line: &str) -> Option<Self> {
        let names = &pattern!(r"^ rename (.+) \(\d+%\)$").captures(line)?[1];
        let found = pattern!(r"^(?:(.*)\{(.*) => (.*)\}(.*)|(.*) => (.*))$").captures(names)?;
        let part = |at: usize| found.get(at).map_or("", |part| part.as_str());
        let side = |braced: usize, bare: usize| {
            let name = [part(1), part(braced), part(4), part(bare)].concat();
            unquoted(name.replace("//", "/").trim_start_matches('/'))
        };
        Some(Self {
            from: side(2, 5),
            to: side(3, 6),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_may_lack_either_count() {
        let output = " 1 file changed, 2 deletions(-)\nok ✓ 3 files changed, 1 insertion(+)";
        let counts: Vec<_> = totals_in(output)
            .iter()
            .map(|all| (all.files, all.lines.added, all.lines.removed))
            .collect();
        assert_eq!(counts, [(1, 0, 2), (3, 1, 0)]);
    }

    #[test]
    fn rows_are_read_in_both_forms() {
        let output = " .../b/a.rs | 12 ++-\n a.png | Bin 0 -> 3 bytes\n2\t3\tc d\n e => f | 1 +\n";
        let rows = stat_rows(output);
        let rows: Vec<_> = rows
            .iter()
            .map(|row| (&*row.name, row.is_shortened, row.lines))
            .collect();
        assert_eq!(
            rows,
            [
                ("/b/a.rs", true, Some(12)),
                ("a.png", false, None),
                ("c d", false, Some(5)),
                ("e => f", false, None)
            ]
        );
    }

    #[test]
    fn a_rename_gives_both_whole_names() {
        for (line, from, to) in [
            (" rename a => b (100%)", "a", "b"),
            (" rename src/{a => b}/c (90%)", "src/a/c", "src/b/c"),
            (" rename src/{ => b}/c (90%)", "src/c", "src/b/c"),
            (" rename {a/b => b}/c (90%)", "a/b/c", "b/c"),
        ] {
            let rename = Rename::parse(line).unwrap();
            assert_eq!((&*rename.from, &*rename.to), (from, to));
        }
    }
}
