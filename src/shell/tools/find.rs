//! `find`, over folders that may be known only in part and whose order is never known.

use std::iter::Peekable;
use std::slice::Iter;

use regex::Regex;

use super::files::{rm, rmdir};
use super::operands::{Stdin, doubt_operands, for_operands, last_name, skip};
use crate::base::limits::SCRIPT_DEPTH;
use crate::facts::reason::{CommandProblem, GiveUpReason};
use crate::model::entry::Mode;
use crate::model::tree::HOLE;
use crate::model::world::FinalLink;
use crate::shell::context::{LauncherContext, ToolContext};
use crate::shell::dispatch;
use crate::shell::globs::glob;
use crate::shell::state::{ExitStatus, Flow, OK, Stop, UNLISTED_FILES, is_marked};
use crate::shell::streams::{Io, Stream};

enum Test {
    /// Holds if all of them do, or with `false` if any does.
    Joined(bool, Vec<Test>),
    Not(Box<Test>),
    Name {
        glob: Regex,
        whole_path: bool,
        any_case: bool,
    },
    Kind(String),
    /// Times, sizes and the like.
    Unknown,
    True,
    Prune,
    Print(char),
    Delete,
    Run(Vec<String>),
    /// `-exec … +`, by its place among those.
    Collect(usize),
}

#[derive(Default)]
struct Search {
    depths: (usize, Option<usize>),
    contents_first: bool,
    has_action: bool,
    /// Each `-exec … +`: its command, then the names that it has collected.
    batches: Vec<Vec<String>>,
    pruned: bool,
    status: Option<ExitStatus>,
}

type Words<'w> = Peekable<Iter<'w, String>>;

impl Search {
    fn any(&mut self, words: &mut Words<'_>, depth: usize) -> Option<Test> {
        let mut alternatives = Vec::new();
        while alternatives.is_empty()
            || words
                .next_if(|word| matches!(word.as_str(), "-o" | "-or"))
                .is_some()
        {
            let mut all = Vec::new();
            while words
                .peek()
                .is_some_and(|word| !matches!(word.as_str(), "-o" | "-or" | ")"))
            {
                all.push(self.one(words, depth)?);
            }
            alternatives.push(Test::Joined(true, all));
        }
        Some(Test::Joined(false, alternatives))
    }

    fn one(&mut self, words: &mut Words<'_>, depth: usize) -> Option<Test> {
        let word = words.next().filter(|_| depth < SCRIPT_DEPTH)?.as_str();
        self.has_action |= matches!(word, "-print" | "-print0" | "-delete" | "-exec");
        self.contents_first |= matches!(word, "-depth" | "-delete");
        Some(match word {
            "(" => self
                .any(words, depth + 1)
                .filter(|_| words.next().is_some())?,
            "!" | "-not" => Test::Not(Box::new(self.one(words, depth + 1)?)),
            "-name" | "-iname" | "-path" | "-ipath" => {
                let (text, any_case) = (words.next()?, word.starts_with("-i"));
                let glob = glob(&if any_case {
                    text.to_lowercase()
                } else {
                    text.to_string()
                })
                .filter(|_| !is_marked(text));
                glob.map_or(Test::Unknown, |glob| Test::Name {
                    glob,
                    whole_path: word.ends_with("path"),
                    any_case,
                })
            }
            "-type" => Test::Kind(
                words
                    .next()
                    .filter(|kind| matches!(kind.as_str(), "f" | "d" | "l"))?
                    .clone(),
            ),
            "-maxdepth" | "-mindepth" => {
                let number = words.next()?.parse().ok()?;
                self.depths = if word == "-mindepth" {
                    (number, self.depths.1)
                } else {
                    (self.depths.0, Some(number))
                };
                Test::True
            }
            "-a" | "-and" | "-true" | "-depth" => Test::True,
            "-empty" | "-executable" => Test::Unknown,
            _ if matches!(
                word,
                "-mtime"
                    | "-mmin"
                    | "-ctime"
                    | "-cmin"
                    | "-atime"
                    | "-newer"
                    | "-newermt"
                    | "-size"
                    | "-perm"
                    | "-user"
                    | "-regex"
                    | "-iregex"
            ) =>
            {
                words.next().map(|_| Test::Unknown)?
            }
            "-prune" => Test::Prune,
            "-print" => Test::Print('\n'),
            "-print0" => Test::Print('\0'),
            "-delete" => Test::Delete,
            "-exec" => {
                let mut command: Vec<String> = Vec::new();
                loop {
                    match words.next()?.as_str() {
                        ";" => return Some(Test::Run(command)),
                        "+" if command.pop_if(|last| last == "{}").is_some() => break,
                        word => command.push(word.to_owned()),
                    }
                }
                self.batches.extend([command, Vec::new()]);
                Test::Collect(self.batches.len() - 1)
            }
            _ => return None,
        })
    }
}

pub fn only_reads(arguments: &[String]) -> bool {
    let runs_a_writer = |(at, word): (usize, &String)| {
        let command: Vec<String> = arguments[at + 1..]
            .iter()
            .take_while(|word| !matches!(word.as_str(), ";" | "+"))
            .cloned()
            .collect();
        matches!(word.as_str(), "-exec" | "-execdir" | "-ok" | "-okdir")
            && !command.is_empty()
            && !dispatch::only_reads(&command)
    };
    !arguments
        .iter()
        .any(|word| word == "-delete" || word.starts_with("-fprint"))
        && !arguments.iter().enumerate().any(runs_a_writer)
}

struct Found<'f> {
    name: &'f str,
    is_folder: bool,
    io: &'f Io,
}

/// The entries of a folder in this execution path's order, each with whether it is a folder. One of
/// them may stand for unlisted files.
pub(super) fn children(context: &mut impl ToolContext, word: &str) -> Flow<Vec<(String, bool)>> {
    context.tick()?;
    let path = context.file(word);
    context.note_listed(&path);
    let listing = context.world().list(&path);
    let named = |name: &str| format!("{}/{name}", word.strip_suffix('/').unwrap_or(word));
    let mut children: Vec<(String, bool)> = listing
        .names
        .iter()
        .map(|(name, is_folder)| (named(name), *is_folder))
        .collect();
    // The top of a checkout also holds `.git` and whatever git ignores.
    if (!listing.complete || context.world().context.top.is_within(&path))
        && context.assumes_unlisted_files()
    {
        children.push((named(&UNLISTED_FILES.to_string()), false));
    }
    if children.len() > 1 && context.lists_backwards() {
        children.reverse();
    }
    Ok(children)
}

pub(super) fn find(context: &mut impl LauncherContext, arguments: &[String], io: &Io) -> Flow {
    let only_reads = only_reads(arguments);
    if only_reads && !context.result_matters(io) {
        return skip(context, io, Stdin::Unused);
    }
    let (starts, expression) = arguments.split_at(
        arguments
            .iter()
            .take_while(|word| !word.starts_with(['-', '(', '!']))
            .count(),
    );
    let starts = if starts.is_empty() {
        &[".".to_owned()][..]
    } else {
        starts
    };
    let (mut search, mut words) = (Search::default(), expression.iter().peekable());
    let Some(mut test) = search.any(&mut words, 0).filter(|_| words.peek().is_none()) else {
        return if only_reads {
            skip(context, io, Stdin::Unused)
        } else {
            doubt_operands(context, starts, io)
        };
    };
    if !search.has_action {
        test = Test::Joined(true, vec![test, Test::Print('\n')]);
    }
    let status = for_operands(context, starts, io, |context, start| {
        let path = context.world().real_path(
            &context.path(start),
            FinalLink::follow_if(start.ends_with(['/', '.'])),
        );
        let (name, status) = match context.world().is_folder(&path) {
            _ if path.contains(HOLE) => (format!("{start}/{HOLE}"), ExitStatus::Unknown),
            None if context.assumes_unlisted_files() => {
                (format!("{start}/{UNLISTED_FILES}"), ExitStatus::Unknown)
            }
            None => return Ok(ExitStatus::Unknown),
            Some(false) if !context.world().get(&path).exists() => return Ok(ExitStatus::Code(1)),
            Some(_) => (start.to_owned(), OK),
        };
        let found = Found {
            name: &name,
            is_folder: status == OK && !context.world().get(&path).exists(),
            io,
        };
        visit(
            context,
            &found,
            if status == OK {
                0
            } else {
                search.depths.0.max(1)
            },
            &test,
            &mut search,
        )
        .map(|()| status)
    })?;
    let mut status = status.and(search.status.unwrap_or(OK));
    for batch in search
        .batches
        .chunks(2)
        .filter(|batch| !batch[1].is_empty())
    {
        status = status.and(context.run_inner(&batch.concat(), io)?);
    }
    Ok(if status.succeeded() == Some(false) {
        ExitStatus::Failed
    } else {
        status
    })
}

fn visit(
    context: &mut impl LauncherContext,
    found: &Found<'_>,
    depth: usize,
    test: &Test,
    search: &mut Search,
) -> Flow<()> {
    if depth > 4 * SCRIPT_DEPTH {
        return Err(Stop::GaveUp(GiveUpReason::TooDeep));
    }
    let is_tested = depth >= search.depths.0 || found.name.contains(UNLISTED_FILES);
    search.pruned = false;
    if is_tested && !search.contents_first {
        holds_for(context, found, test, true, search)?;
    }
    if found.is_folder && !search.pruned && search.depths.1.is_none_or(|deepest| depth < deepest) {
        // An action may have removed the folder, which find then fails to enter.
        let is_gone = context.world().is_folder(&context.file(found.name)) != Some(true);
        search.status = search.status.or(is_gone.then_some(ExitStatus::Unknown));
        for (name, is_folder) in if is_gone {
            Vec::new()
        } else {
            children(context, found.name)?
        } {
            visit(
                context,
                &Found {
                    name: &name,
                    is_folder,
                    io: found.io,
                },
                depth + 1,
                test,
                search,
            )?;
        }
    }
    if is_tested && search.contents_first {
        holds_for(context, found, test, true, search)?;
    }
    Ok(())
}

/// Evaluates a test on one file, or returns `None` if the result is unknown. `certain` says that
/// find surely got as far as this test.
fn holds_for(
    context: &mut impl LauncherContext,
    found: &Found<'_>,
    test: &Test,
    mut certain: bool,
    search: &mut Search,
) -> Flow<Option<bool>> {
    let is_unknown = found.name.contains([HOLE, UNLISTED_FILES]);
    // If the action may not have run, a hole in the name makes it doubt the file instead of
    // changing it.
    let name = if certain || is_unknown {
        found.name.to_owned()
    } else {
        format!("{}{HOLE}", found.name)
    };
    match test {
        Test::Joined(all, tests) => {
            let mut result = Some(*all);
            for test in tests {
                match holds_for(context, found, test, certain, search)? {
                    Some(holds) if holds != *all => return Ok(Some(holds)),
                    Some(_) => {}
                    None => (result, certain) = (None, false),
                }
            }
            return Ok(result);
        }
        Test::Not(test) => {
            return Ok(holds_for(context, found, test, certain, search)?.map(|holds| !holds));
        }
        Test::Unknown => return Ok(None),
        Test::Name { .. } | Test::Kind(_) if is_unknown => return Ok(None),
        Test::Name {
            glob,
            whole_path,
            any_case,
        } => {
            let text = if *whole_path {
                found.name
            } else {
                last_name(found.name)
            };
            return Ok(Some(if *any_case {
                glob.is_match(&text.to_lowercase())
            } else {
                glob.is_match(text)
            }));
        }
        Test::Kind(kind) => {
            let is_link = !found.is_folder
                && context
                    .entry(
                        &context
                            .world()
                            .follow_parent_links(&context.path(found.name)),
                    )
                    .mode
                    == Mode::Link;
            return Ok(Some(
                kind == if found.is_folder {
                    "d"
                } else if is_link {
                    "l"
                } else {
                    "f"
                },
            ));
        }
        Test::True => {}
        Test::Prune => search.pruned |= certain,
        Test::Print(end) => {
            context.write(&found.io.output, Stream::sure(format!("{name}{end}")))?
        }
        Test::Collect(index) => search.batches[*index].push(name),
        Test::Delete if found.is_folder && !certain => {}
        Test::Delete => {
            let status = if found.is_folder {
                rmdir(context, &[name], found.io)?
            } else {
                rm(context, &["-f".to_owned(), "--".to_owned(), name], found.io)?
            };
            search.status = search
                .status
                .or((status != OK).then_some(ExitStatus::Unknown));
        }
        Test::Run(command) => {
            let words: Vec<String> = command
                .iter()
                .map(|word| word.replace("{}", &name))
                .collect();
            let status = if (certain && !is_unknown) || name.contains(UNLISTED_FILES) {
                context.as_condition(|context| context.run_inner(&words, found.io))?
            } else {
                let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
                context.write(&found.io.output, Stream::hole())?;
                context.as_condition(|context| {
                    context.uncertainly(&doubt, |context| context.run_inner(&words, found.io))
                })?
            };
            return Ok(status.succeeded());
        }
    }
    Ok(Some(true))
}
