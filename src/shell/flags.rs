//! Splits a command's arguments into flags and operands, as getopt does.

/// One flag such as `"-v"`, or a list such as `["-v", "--verbose"]`.
pub trait FlagNames: Copy {
    fn includes(self, flag: &str) -> bool;
}

impl FlagNames for &str {
    fn includes(self, flag: &str) -> bool {
        flag == self
    }
}

impl FlagNames for &[&str] {
    fn includes(self, flag: &str) -> bool {
        self.contains(&flag)
    }
}

impl<const N: usize> FlagNames for [&str; N] {
    fn includes(self, flag: &str) -> bool {
        self.contains(&flag)
    }
}

impl<const N: usize> FlagNames for &[&str; N] {
    fn includes(self, flag: &str) -> bool {
        self.contains(&flag)
    }
}

#[derive(Default)]
pub struct Flags {
    /// Each with its dashes and its value, which is empty if it takes none.
    pub flags: Vec<(String, String)>,
    pub operands: Vec<String>,
    /// How many operands came before `--`.
    pub separator: Option<usize>,
}

impl Flags {
    /// `valued` lists the flags that take a value, as in `["-m", "--message"]`.
    pub fn parse(arguments: &[String], valued: impl FlagNames) -> Self {
        let mut parsed = Self::default();
        let mut arguments = arguments.iter();
        while let Some(argument) = arguments.next() {
            let mut value_of = |flag: &str, attached: &str| match attached {
                "" if valued.includes(flag) => arguments.next().cloned().unwrap_or_default(),
                _ => attached.to_owned(),
            };
            if parsed.separator.is_some() || argument == "-" || !argument.starts_with('-') {
                parsed.operands.push(argument.clone());
            } else if argument == "--" {
                parsed.separator = Some(parsed.operands.len());
            } else if argument.starts_with("--") {
                let (flag, value) = argument.split_once('=').map_or_else(
                    || (&argument[..], value_of(argument, "")),
                    |(flag, value)| (flag, value.to_owned()),
                );
                parsed.flags.push((flag.to_owned(), value));
            } else {
                for (at, letter) in argument.char_indices().skip(1) {
                    let flag = format!("-{letter}");
                    let takes_value = valued.includes(&flag);
                    let value = if takes_value {
                        value_of(&flag, &argument[at + letter.len_utf8()..])
                    } else {
                        String::new()
                    };
                    parsed.flags.push((flag, value));
                    if takes_value {
                        break;
                    }
                }
            }
        }
        parsed
    }

    pub fn has(&self, names: impl FlagNames) -> bool {
        self.value(names).is_some()
    }

    pub fn value(&self, names: impl FlagNames) -> Option<&str> {
        self.flags
            .iter()
            .rfind(|(flag, _)| names.includes(flag))
            .map(|(_, value)| value.as_str())
    }

    pub fn values(&self, names: impl FlagNames) -> Vec<&str> {
        self.flags
            .iter()
            .filter(|(flag, _)| names.includes(flag))
            .map(|(_, value)| value.as_str())
            .collect()
    }

    /// The same as arguments again, with each flag on its own.
    pub fn words(&self, valued: impl FlagNames) -> Vec<String> {
        let flags = self
            .flags
            .iter()
            .flat_map(|(flag, value)| [Some(flag), valued.includes(flag).then_some(value)]);
        let separator = self
            .operands
            .iter()
            .any(|word| word.starts_with('-') && word != "-")
            .then(|| "--".to_owned());
        flags
            .flatten()
            .chain(&separator)
            .chain(&self.operands)
            .cloned()
            .collect()
    }

    /// Whether every flag is one of `names`.
    pub fn only(&self, names: impl FlagNames) -> bool {
        self.flags.iter().all(|(flag, _)| names.includes(flag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_can_end_in_a_flag_with_a_value() {
        let words = ["-qam", "one", "--message=two", "a", "--", "-b"].map(String::from);
        let flags = Flags::parse(&words, ["-m", "--message"]);
        assert_eq!(flags.values(["-m", "--message"]), ["one", "two"]);
        assert!(flags.has("-a") && flags.only(["-q", "-a", "-m", "--message"]));
        assert_eq!(
            (flags.operands, flags.separator),
            (vec!["a".to_owned(), "-b".to_owned()], Some(1))
        );
    }
}
