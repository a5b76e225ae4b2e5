//! awk, as long as it only filters: no commands, no files of its own, no clock and no array order.

use super::sandbox;
use crate::base::text::pattern;
use crate::facts::reason::CommandProblem;
use crate::model::tree::HOLE;
use crate::shell::flags::Flags;
use crate::shell::state::{Flow, Shell, Status};
use crate::shell::streams::Io;

const VALUED: &str = "-F -v -f -i";

/// The program without its strings and regular expressions.
fn code(program: &str) -> String {
    let literals = pattern!(r#""(?:[^"\\]|\\.)*"|(^|[(,~!&|{};\n])\s*/(?:[^/\\\n]|\\.)+/"#);
    literals.replace_all(program, "$1 _ ").into_owned()
}

fn reaches_out(program: &str) -> bool {
    let code = code(program);
    let outside_brackets = pattern!(r"\([^()]*\)").replace_all(&code, "");
    pattern!(r"\bsystem\b|[^|]\|\s*getline").is_match(&code)
        || pattern!(r"\bprintf?\b[^;}\n]*(>|[^|]\|[^|])").is_match(&outside_brackets)
}

pub fn only_reads(arguments: &[String]) -> bool {
    let flags = Flags::parse(arguments, VALUED);
    !flags.has("-i -f")
        && !flags
            .operands
            .first()
            .is_some_and(|program| reaches_out(program))
}

impl Shell<'_> {
    pub(super) fn awk(&mut self, arguments: &[String], io: &Io) -> Flow {
        let mut flags = Flags::parse(arguments, VALUED);
        if let Some(file) = flags.value("-f") {
            let program = self
                .read_file(file)
                .map(|program| program.into_value())
                .filter(|program| program.is_sure());
            flags
                .operands
                .insert(0, program.map_or(HOLE.to_string(), |program| program.text));
            flags.flags.retain(|(flag, _)| flag != "-f");
        }
        let Some((program, operands)) = flags.operands.split_first() else {
            return self.skip(io, true);
        };
        let files: Vec<String> = operands
            .iter()
            .filter(|word| !pattern!(r"^\w+=").is_match(word))
            .cloned()
            .collect();
        if flags.has("-i") {
            return self.doubt_operands(&files, io);
        }
        if reaches_out(program) {
            self.doubt_awk_targets(program, arguments);
            return self.skip(io, true);
        }
        let code = code(program);
        let is_unknowable = pattern!(
            r"\b(getline|s?rand|systime|strftime|ENVIRON|PROCINFO|ARGV)\b|\bfor\s*\(\s*\w+\s+in\b"
        )
        .is_match(&code);
        if !code.contains("BEGIN") && !code.contains("END") && self.lacks_input(&files, io)? {
            return Ok(Status::Code(2));
        }
        let only_begins = pattern!(r"^\s*BEGIN\s*\{[^{}]*\}\s*$").is_match(&code);
        let reads_input =
            (files.is_empty() && !only_begins) || files.iter().any(|file| file == "-");
        if is_unknowable || !flags.only("-F -v") || !self.result_matters(io) {
            return self.skip(io, reads_input);
        }
        let Some(mut gathered) = self.gather(flags.words(VALUED), &files, reads_input, false, io)
        else {
            return self.skip(io, reads_input);
        };
        let ran = sandbox::run_in_both_locales("awk", &gathered.job, self.deadline)
            .filter(|(ran, _)| ran.errors.is_empty());
        let Some((ran, agree)) = ran else {
            return self.skip(io, reads_input);
        };
        // bashkit takes the first alternative that matches, not the longest. Only GNU's awk knows the escapes.
        let picks = pattern!(r"\b(g?sub|gensub|match|split)\b").is_match(&code)
            && pattern!(r"[^|\\]\|[^|]").is_match(program);
        let is_gnu = pattern!(r"\\[sSwWyB<>]|\{\d+,?\d*\}").is_match(program);
        if !agree || picks || is_gnu || self.has_complaint("awk") {
            gathered
                .doubt
                .get_or_insert_with(|| self.new_doubt(CommandProblem::UnportableAwk));
        }
        self.deliver(ran, gathered, io)
    }

    fn doubt_awk_targets(&mut self, program: &str, arguments: &[String]) {
        let doubt = self.new_doubt(CommandProblem::UnmodelledSideEffects);
        let named = pattern!(r#">\s*"([^"\\]+)"\s*(?:[;}\n]|$)"#);
        named
            .captures_iter(program)
            .for_each(|found| self.doubt_word(&found[1], &doubt));
        let rest = named.replace_all(program, ";");
        if reaches_out(&rest) {
            self.doubt_mentions(&arguments.join(" "), &doubt);
            self.doubt_word(".", &doubt);
        }
    }
}
