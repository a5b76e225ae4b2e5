//! `git config`.

use super::{Git, Location};
use crate::base::text::pattern;
use crate::facts::reason::GitEffect;
use crate::git::output::commit_settings;
use crate::model::tree::HOLE;
use crate::shell::state::{ExitStatus, OK};

impl Git<'_, '_> {
    pub(super) fn set_config(&mut self) -> ExitStatus {
        let skip = usize::from(matches!(self.operand(0), "set" | "unset"));
        let (key, value) = (self.operand(skip).to_lowercase(), self.operand(skip + 1));
        if let Some(file) = self.flags.value(["-f", "--file"]) {
            let doubt = self.doubt(GitEffect::ChangedSetting);
            self.shell.doubt_word(file, &doubt);
        } else if self.location == Location::Ours || self.flags.has("--global") {
            let config = &mut self.shell.world.git.config;
            config.remove(&key);
            config.extend(
                (!value.is_empty() && !value.contains(HOLE)).then(|| (key, value.to_owned())),
            );
        }
        OK
    }

    /// Takes the user's name and address from what `git config` printed.
    pub(super) fn learn_config(&mut self) {
        let output = self.output();
        let mut found = commit_settings(output);
        let only_asks = self.shell.record.text.split(['\n', ';', '&']).all(|part| {
            pattern!(r"^\s*(?:$|cd |git config (?:--\w+ )*(?:get )?user\.(?:name|email)\s*$)")
                .is_match(part)
        });
        let key = self.flags.operands.last().map_or("", String::as_str);
        let values: Vec<&str> = output
            .lines()
            .filter(|line| !line.is_empty() && line.contains('@') == (key == "user.email"))
            .collect();
        if let ([value], true) = (
            &values[..],
            only_asks && matches!(key, "user.name" | "user.email"),
        ) {
            found.push((key.to_owned(), (*value).to_owned()));
        }
        self.shell.world.git.config.extend(found);
    }
}
