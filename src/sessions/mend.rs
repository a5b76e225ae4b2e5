//! Copies a conversation without its damage, so that a resume follows all of it.

use std::collections::HashMap;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::agents::InlineAgents;
use super::chain::{Assessment, Chain, Forks};
use crate::base::error::hinted;
use crate::sources::claude::transcript::conversation::{Fields, Link, Record};
use crate::sources::claude::transcript::lines::{self, Damage, DamageKind};

/// Which conversation of a file to follow.
#[derive(Clone, Copy)]
pub(super) enum Conversation<'a> {
    Main,
    /// An agent's own file.
    Whole,
    /// An agent inside a 1.0 session's file.
    Inline(&'a str),
}

impl Conversation<'_> {
    fn link<'r>(self, record: &Record<'r>, agents: &mut InlineAgents) -> Option<Link<'r>> {
        match self {
            Self::Main => record.link().filter(|link| !link.sidechain),
            Self::Whole => record.link(),
            Self::Inline(agent) => record
                .link()
                .filter(|_| agents.owner(record) == Some(agent)),
        }
    }
}

pub(super) struct ChainCheck<'a> {
    file: std::fs::File,
    length: u64,
    conversation: Conversation<'a>,
    pub assessment: Assessment,
    /// The same if every fork were joined.
    pub joined: Assessment,
    pub damage: Vec<Damage>,
}

impl<'a> ChainCheck<'a> {
    pub fn take(path: &Path, conversation: Conversation<'a>) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let file = std::fs::File::open(path).with_context(unreadable)?;
        let length = file.metadata()?.len();
        let mut check = Self {
            file,
            length,
            conversation,
            assessment: Assessment::default(),
            joined: Assessment::default(),
            damage: Vec::new(),
        };
        let mut chain = Chain::default();
        let pass = check.pass(|line, _, link| link.iter().for_each(|link| chain.push(line, link)));
        check.damage = pass.with_context(unreadable)?;
        check.assessment = chain.assess(&check.damage);
        check.joined = chain.assess_with(&check.damage, Forks::Join);
        if let Some(damage) = check
            .damage
            .iter()
            .find(|damage| damage.kind == DamageKind::TooLong)
        {
            return Err(hinted(
                format!(
                    "line {} of {} is {}, which a copy would lose",
                    damage.line,
                    path.display(),
                    damage.kind
                ),
                "remove or shorten that line in a copy of the file, and give that copy instead",
            ));
        }
        Ok(check)
    }

    /// Every pass reads the same bytes, even if the file grows or is replaced meanwhile.
    fn pass(&self, mut visit: impl FnMut(u64, &str, Option<Link<'_>>)) -> io::Result<Vec<Damage>> {
        let mut agents = InlineAgents::default();
        lines::read(self.bytes()?, |line, text| {
            Record::parse(text)
                .map(|record| visit(line, text, self.conversation.link(&record, &mut agents)))
                .is_some()
        })
    }

    pub fn bytes(&self) -> io::Result<impl Read> {
        (&self.file).seek(SeekFrom::Start(0))?;
        Ok((&self.file).take(self.length))
    }

    /// Writes every record, or with `new_session` only this conversation's, as that session's main
    /// conversation.
    pub fn write_mended(&self, out: impl Write, new_session: Option<&str>) -> io::Result<()> {
        let relinks = &self.assessment.relinks;
        let mut ids: HashMap<usize, String> = relinks
            .values()
            .flatten()
            .map(|&at| (at, String::new()))
            .collect();
        let mut out = BufWriter::new(out);
        let mut written = Ok(());
        let mut position = 0;
        let mut write = |text: &str, link: Option<Link<'_>>| -> io::Result<()> {
            let Some(link) = link else {
                return if new_session.is_some() {
                    Ok(())
                } else {
                    writeln!(out, "{text}")
                };
            };
            ids.entry(position).and_modify(|id| link.id.clone_into(id));
            let relink = relinks.get(&position);
            position += 1;
            if relink.is_none() && new_session.is_none() {
                return writeln!(out, "{text}");
            }
            let mut fields = Fields::parse(text)?;
            relink.inspect(|parent| fields.set_parent(parent.map(|parent| ids[&parent].as_str())));
            new_session.inspect(|session| fields.move_to_session(session));
            writeln!(out, "{fields}")
        };
        self.pass(|_, text, link| {
            if written.is_ok() {
                written = write(text, link);
            }
        })?;
        written.and_then(|()| out.flush())
    }
}
