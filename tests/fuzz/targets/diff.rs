//! A diff and a file to apply it to.

use crate::base::patch::{self, Placement};

use super::{FIELD, fields, fixtures};

pub fn run(input: &[u8]) -> bool {
    let input = String::from_utf8_lossy(input);
    let [diff, file] = fields(&input);
    let mut applied = false;
    for patch in patch::parse(diff) {
        let reversed: Vec<_> = patch.hunks.iter().map(patch::Hunk::reversed).collect();
        for placement in [Placement::Stated, Placement::Nearest, Placement::Anchored] {
            let Some(changed) = patch::apply(file.as_bytes(), &patch.hunks, placement) else {
                continue;
            };
            patch::apply(&changed, &reversed, placement);
            let is_change = |line: &String| !line.starts_with(' ');
            if !patch
                .hunks
                .iter()
                .flat_map(|hunk| &hunk.lines)
                .any(is_change)
            {
                assert_eq!(changed, file.as_bytes(), "context alone changed the file");
            }
            applied = true;
        }
    }
    applied
}

pub fn seeds() -> Vec<Vec<u8>> {
    let moved = "--- a/f\n+++ b/f\n@@ -1,2 +1,2 @@\n a\n-b\n+B\n@@ -5 +5,0 @@\n-e\n\\ No newline at end of file\n";
    let mut seeds = vec![[moved, "x\na\nb\nc\nd\ne"].join(FIELD).into_bytes()];
    let files = fixtures::files_in(&fixtures::path("formats/bundle-1.tar.gz")).into_iter();
    seeds.extend(
        files
            .filter(|(name, _)| name.extension().is_some_and(|it| it == "patch"))
            .map(|(_, diff)| diff),
    );
    for record in fixtures::transcripts("recordings").iter().flatten() {
        let detail = &record["toolUseResult"];
        let hunks = serde_json::from_value::<Vec<patch::Hunk>>(detail["structuredPatch"].clone());
        let (Ok(hunks), Some(file)) = (hunks, detail["originalFile"].as_str()) else {
            continue;
        };
        let mut diff = "--- a/f\n+++ b/f\n".to_owned();
        for hunk in hunks {
            let (old, new) = (hunk.old_lines().count(), hunk.new_lines().count());
            diff += &format!(
                "@@ -{},{old} +{},{new} @@\n{}\n",
                hunk.old_start,
                hunk.new_start,
                hunk.lines.join("\n")
            );
        }
        seeds.push([&diff, file].join(FIELD).into_bytes());
    }
    seeds
}
