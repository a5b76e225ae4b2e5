//! Git's objects as bytes: ids, trees and commits.

use std::fmt::{self, Write};
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha1::{Digest, Sha1};
use sha2::Sha256;

use crate::base::text::hex;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Sha1,
    Sha256,
}

impl Format {
    /// As in `git init --object-format`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sha1 => "sha1",
            Self::Sha256 => "sha256",
        }
    }

    pub fn id_bytes(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    /// Whether `text` is a whole id of this format, in hexadecimal.
    pub fn is_id(self, text: &str) -> bool {
        text.len() == 2 * self.id_bytes() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blob,
    Tree,
    Commit,
    Tag,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Blob => "blob",
            Self::Tree => "tree",
            Self::Commit => "commit",
            Self::Tag => "tag",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Blob, Self::Tree, Self::Commit, Self::Tag]
            .into_iter()
            .find(|kind| kind.name() == name)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    bytes: [u8; 32],
    length: u8,
}

impl Id {
    pub fn of(format: Format, kind: Kind, content: &[u8]) -> Self {
        let header = format!("{} {}\0", kind.name(), content.len());
        match format {
            Format::Sha1 => Self::from_bytes(
                &Sha1::new()
                    .chain_update(header)
                    .chain_update(content)
                    .finalize(),
            ),
            Format::Sha256 => Self::from_bytes(
                &Sha256::new()
                    .chain_update(header)
                    .chain_update(content)
                    .finalize(),
            ),
        }
    }

    /// The id of all zeros, which git writes where there is no object.
    pub fn null(format: Format) -> Self {
        Self::from_bytes(&[0; 32][..format.id_bytes()])
    }

    pub(crate) fn from_bytes(raw: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes[..raw.len()].copy_from_slice(raw);
        Self {
            bytes,
            length: raw.len() as u8,
        }
    }

    /// A whole id in hexadecimal.
    pub fn parse(text: &str) -> Option<Self> {
        let byte = |at: usize| u8::from_str_radix(text.get(at..at + 2)?, 16).ok();
        let bytes: Vec<u8> = (0..text.len())
            .step_by(2)
            .map(byte)
            .collect::<Option<_>>()?;
        matches!(bytes.len(), 20 | 32).then(|| Self::from_bytes(&bytes))
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub fn starts_with(&self, digits: &str) -> bool {
        let own = self
            .as_bytes()
            .iter()
            .flat_map(|byte| [byte >> 4, byte & 15])
            .map(u32::from);
        digits.len() <= 2 * self.as_bytes().len()
            && digits
                .chars()
                .zip(own)
                .all(|(digit, own)| digit.to_digit(16) == Some(own))
    }

    pub fn short(&self) -> String {
        self.to_string()[..7].to_owned()
    }
}

impl Hash for Id {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // An id is a hash already.
        state.write(&self.bytes[..8]);
    }
}

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex(self.as_bytes()))
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text)
            .ok_or_else(|| serde::de::Error::custom(format!("{text} is no object id")))
    }
}

pub mod mode {
    pub const FOLDER: u32 = 0o040_000;
    pub const PLAIN: u32 = 0o100_644;
    pub const EXECUTABLE: u32 = 0o100_755;
    pub const LINK: u32 = 0o120_000;
    pub const SUBMODULE: u32 = 0o160_000;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub mode: u32,
    pub name: Vec<u8>,
    pub id: Id,
}

pub fn parse_tree(bytes: &[u8], id_length: usize) -> Option<Vec<TreeEntry>> {
    let mut entries = Vec::new();
    visit_tree(bytes, id_length, |mode, name, id| {
        let name = name.to_vec();
        entries.push(TreeEntry { mode, name, id });
    })?;
    // Thousands of trees are cached.
    entries.shrink_to_fit();
    Some(entries)
}

/// Calls `visit` with the mode, name and id of each entry. `None` if the tree is damaged.
pub fn visit_tree(
    mut bytes: &[u8],
    id_length: usize,
    mut visit: impl FnMut(u32, &[u8], Id),
) -> Option<()> {
    while !bytes.is_empty() {
        let (space, nul) = (memchr::memchr(b' ', bytes)?, memchr::memchr(0, bytes)?);
        let mode = u32::from_str_radix(str::from_utf8(&bytes[..space]).ok()?, 8).ok()?;
        let (id, rest) = bytes[nul + 1..].split_at_checked(id_length)?;
        visit(mode, bytes.get(space + 1..nul)?, Id::from_bytes(id));
        bytes = rest;
    }
    Some(())
}

/// The entry of a tree that has this name.
pub fn find_entry<'t>(entries: &'t [TreeEntry], name: &str) -> Option<&'t TreeEntry> {
    let name = name.as_bytes();
    // Git sorts a folder as if its name ended in a slash, so it may come after longer names.
    let first = entries.partition_point(|entry| {
        let slash = (entry.mode == mode::FOLDER).then_some(&b'/');
        entry.name.iter().chain(slash).lt(name)
    });
    entries[first..]
        .iter()
        .take_while(|entry| entry.name.starts_with(name))
        .find(|entry| entry.name == name)
}

pub fn tree_bytes(mut entries: Vec<TreeEntry>) -> Vec<u8> {
    // Git sorts a folder as if its name ended in a slash.
    entries.sort_by_cached_key(|entry| {
        [
            &entry.name[..],
            if entry.mode == mode::FOLDER {
                b"/"
            } else {
                b""
            },
        ]
        .concat()
    });
    let line = |entry: &TreeEntry| {
        [
            format!("{:o} ", entry.mode).as_bytes(),
            &entry.name,
            b"\0",
            entry.id.as_bytes(),
        ]
        .concat()
    };
    entries.iter().flat_map(line).collect()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// `Name <address>`.
    pub who: String,
    pub seconds: i64,
    pub zone_minutes: i32,
}

impl Signature {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.rsplitn(3, ' ');
        let zone: i32 = parts.next()?.parse().ok()?;
        Some(Self {
            zone_minutes: zone / 100 * 60 + zone % 100,
            seconds: parts.next()?.parse().ok()?,
            who: parts.next()?.to_owned(),
        })
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, minutes) = (
            if self.zone_minutes < 0 { '-' } else { '+' },
            self.zone_minutes.abs(),
        );
        write!(
            formatter,
            "{} {} {sign}{:02}{:02}",
            self.who,
            self.seconds,
            minutes / 60,
            minutes % 60
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: Signature,
    pub committer: Signature,
    pub message: String,
    pub signed: bool,
}

impl Commit {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let fields = |name: &'static str| {
            header
                .lines()
                .filter_map(move |line| line.strip_prefix(name))
        };
        Some(Self {
            tree: Id::parse(fields("tree ").next()?)?,
            parents: fields("parent ").filter_map(Id::parse).collect(),
            author: Signature::parse(fields("author ").next()?)?,
            committer: Signature::parse(fields("committer ").next()?)?,
            message: message.to_owned(),
            signed: fields("gpgsig").next().is_some(),
        })
    }

    /// The object's content, without any signature.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut text = self.links();
        self.append_rest(&mut text);
        text.into_bytes()
    }

    /// The first lines of the object, which name its tree and its parents.
    pub fn links(&self) -> String {
        let parents = self.parents.iter().map(|id| format!("parent {id}\n"));
        format!("tree {}\n{}", self.tree, parents.collect::<String>())
    }

    /// Adds what follows those lines.
    pub fn append_rest(&self, text: &mut String) {
        let (author, committer) = (&self.author, &self.committer);
        // Writing to a string cannot fail.
        let _ = write!(text, "author {author}\ncommitter {committer}\n\n");
        text.push_str(&self.message);
    }
}

/// The first paragraph of a message on one line, as `git log --oneline` shows it.
pub fn subject(message: &str) -> String {
    let lines = message
        .lines()
        .map(str::trim_end)
        .skip_while(|line| line.is_empty());
    lines
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_found_where_git_sorts_it() {
        let names = ["a", "a-b", "a.c", "a0", "b", "b.c", "é"];
        let entry = |name: &str| TreeEntry {
            mode: if name == "a" {
                mode::FOLDER
            } else {
                mode::PLAIN
            },
            name: name.into(),
            id: Id::null(Format::Sha1),
        };
        let entries = parse_tree(&tree_bytes(names.map(entry).into()), 20).unwrap();
        for name in names {
            assert_eq!(find_entry(&entries, name), Some(&entry(name)));
        }
        assert_eq!(find_entry(&entries, "a."), None);
    }

    #[test]
    fn the_empty_tree_has_its_well_known_ids() {
        assert!(
            Id::of(Format::Sha1, Kind::Tree, b"")
                .starts_with("4b825dc642cb6eb9a060e54bf8d69288fbee4904")
        );
        assert!(
            Id::of(Format::Sha256, Kind::Tree, b"")
                .starts_with("6ef19b41225c5369f1c104d45d8d85efa9b057b5")
        );
    }

    #[test]
    fn a_zone_west_of_greenwich_keeps_its_minutes() {
        let text = "A B <a@b> 1700000000 -0330";
        let signature = Signature::parse(text).unwrap();
        assert_eq!(
            (signature.zone_minutes, signature.to_string().as_str()),
            (-210, text)
        );
    }
}
