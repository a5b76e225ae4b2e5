//! `pre-commit` and `prek`: follows each hook that the output does not show to have passed.

use super::known::Known;
use super::pre_commit_config::{Config, Hook, HookAction};
use super::pre_commit_report::{HookReport, Verdict};
use super::rewrite::{Reach, Rewrite, is_work};
use super::{options, run_hook_command, staged_files, text_of};
use crate::base::paths::AbsPath;
use crate::base::text::pattern;
use crate::facts::reason::{CommandProblem, CommandReason};
use crate::model::formatting::RecordedVersion;
use crate::model::tree::PathScope;
use crate::model::world::World;
use crate::shell::context::LauncherContext;
use crate::shell::programs::ProgramCall;
use crate::shell::state::{Flow, is_marked};
use crate::shell::streams::Io;

/// The files that a run of the hooks was given.
pub enum HookFiles {
    These(Vec<AbsPath>),
    AllTracked,
    /// They come from a command whose output is not known.
    Unknown,
}

struct Run<'r> {
    files: &'r HookFiles,
    report: &'r HookReport,
    /// The ids of the hooks that were asked for. Empty means all.
    only: Vec<&'r str>,
    stage: &'r str,
    config: AbsPath,
}

/// Returns false if it is not known what the hooks may have changed.
pub(super) fn run_by_hand(
    context: &mut impl LauncherContext,
    call: ProgramCall<'_>,
    io: &Io,
) -> Flow<bool> {
    let output = &context.record().output;
    let is_missing = pattern!(r"(?m)(?:prek|pre-commit): No such file or directory$");
    let report = HookReport::of(context.record());
    if is_missing.is_match(output) && !report.shows_hooks() {
        return Ok(true);
    }
    let after_files = call.arguments.iter().skip_while(|word| *word != "--files");
    let named = after_files
        .skip(1)
        .take_while(|word| !word.starts_with('-'));
    let named: Vec<&str> = named.map(String::as_str).collect();
    let stage = call.value(["--hook-stage", "--stage"]);
    let config = call.value(["-c", "--config"]);
    let is_id = |word: &&str| {
        *word != "run" && !named.contains(word) && ![stage, config].contains(&Some(word))
    };
    match call.word(0) {
        "autoupdate" | "auto-update" | "migrate-config" => {
            let doubt = context.new_doubt(CommandProblem::MayHaveChanged);
            context.doubt_word(config.unwrap_or(".pre-commit-config.yaml"), &doubt);
            return Ok(true);
        }
        "install" | "install-hooks" | "uninstall" | "clean" | "gc" | "cache" | "list"
        | "validate-config" | "sample-config" => return Ok(true),
        _ => {}
    }
    let has_other_selection = call.has([
        "--from-ref",
        "--last-commit",
        "--directory",
        "-d",
        "-C",
        "--cd",
        "--skip",
    ]);
    let files = if has_other_selection || named.iter().any(|word| is_marked(word)) {
        HookFiles::Unknown
    } else if call.has(["-a", "--all-files"]) {
        HookFiles::AllTracked
    } else if call.has("--files") {
        HookFiles::These(named.iter().map(|word| context.file(word)).collect())
    } else {
        HookFiles::These(staged_files(context.world()))
    };
    let run = Run {
        files: &files,
        report: &report,
        only: call.words().filter(is_id).collect(),
        stage: stage.unwrap_or("pre-commit"),
        config: config.map_or_else(|| usual_config(context.world()), |word| context.file(word)),
    };
    run.follow(context, io)
}

/// Follows the hooks of a commit. Returns false if it is not known what they may have changed.
pub fn run_pre_commit(
    context: &mut impl LauncherContext,
    files: &HookFiles,
    report: &HookReport,
    io: &Io,
) -> Flow<bool> {
    let run = Run {
        files,
        report,
        only: Vec::new(),
        stage: "pre-commit",
        config: usual_config(context.world()),
    };
    run.follow(context, io)
}

fn usual_config(world: &World) -> AbsPath {
    world.context.top.join(".pre-commit-config.yaml")
}

impl Run<'_> {
    fn follow(&self, context: &mut impl LauncherContext, io: &Io) -> Flow<bool> {
        let world = context.world();
        let text = text_of(world, &self.config);
        let is_ours = world.context.in_checkout(context.cwd()).is_some();
        let config = text.as_deref().and_then(Config::parse);
        let Some(config) = config.filter(|_| is_ours && !self.has_inner_config(world)) else {
            return Ok(self.report.shows_no_change());
        };
        let hooks = config.hooks();
        let is_asked_for = |hook: &Hook<'_>| self.only.iter().any(|id| hook.has_id(id));
        // A word that is no hook's id is the value of some flag.
        let takes_all = !hooks.iter().any(is_asked_for);
        let may_skip_hooks = config.fail_fast || context.record().text.contains("SKIP=");
        let reach =
            if context.is_unsure() || matches!(self.files, HookFiles::Unknown) || may_skip_hooks {
                Reach::Likely
            } else {
                Reach::Sure
            };
        for hook in &hooks {
            let verdict = self.report.verdict(hook, &hooks);
            if (takes_all || is_asked_for(hook)) && hook.runs_at(self.stage) {
                self.follow_hook(context, hook, verdict, reach, io)?;
            }
        }
        Ok(true)
    }

    /// prek also runs the hooks that a folder inside the checkout sets up.
    fn has_inner_config(&self, world: &World) -> bool {
        let files = match self.files {
            HookFiles::These(files) => files.clone(),
            _ => world.work.changes.keys().cloned().collect(),
        };
        let top = &world.context.top;
        files.iter().flat_map(AbsPath::ancestors).any(|folder| {
            folder != *top
                && folder.is_within(top)
                && world.get(&folder.join(".pre-commit-config.yaml")).exists()
        })
    }

    fn follow_hook(
        &self,
        context: &mut impl LauncherContext,
        hook: &Hook<'_>,
        verdict: Verdict,
        reach: Reach,
        io: &Io,
    ) -> Flow<()> {
        let action = hook.action();
        if verdict == Verdict::Unchanged && !matches!(action, HookAction::Runs(_)) {
            return Ok(());
        }
        let top = context.world().context.top.clone();
        let filter = hook.file_filter();
        let is_given = |world: &World, path: &AbsPath| {
            let is_named = matches!(self.files, HookFiles::These(_));
            path.below(&top).is_some_and(&filter) && (is_named || may_be_tracked(world, path))
        };
        let (mut extensions, mut invocation, mut needs_tidying) = (None, None, None);
        match action {
            HookAction::Checks if verdict != Verdict::Changed => return Ok(()),
            HookAction::Checks | HookAction::Unknown => {}
            HookAction::Tidies(test) => needs_tidying = Some(test),
            HookAction::Runs(words) => {
                let call = ProgramCall::new(&words[0], &words[1..]);
                let Some(known) = Known::of(call).filter(|known| known.writes) else {
                    return Ok(());
                };
                let version = RecordedVersion::Exactly(hook.version().to_owned());
                invocation = options::invocation(call, known, &top, version);
                extensions = known.extensions;
            }
            HookAction::RunsLocally(command) => {
                let before = context.world().clone();
                let mut files = self.files_of_work(&before);
                files.retain(|path| is_given(&before, path));
                if !files.is_empty() {
                    let arguments = if hook.takes_filenames() {
                        &files[..]
                    } else {
                        &[]
                    };
                    run_hook_command(context, &command, arguments, &top, io)?;
                }
                let is_explained = !context.world().touched_since(&before).is_empty();
                if verdict != Verdict::Changed || is_explained {
                    return Ok(());
                }
            }
        }
        let reach_of = |world: &World, path: &AbsPath| {
            let is_tidy = needs_tidying
                .zip(world.get(path).bytes())
                .is_some_and(|(test, bytes)| bytes.contains(&0) || !test(bytes));
            let can_read = extensions.is_none_or(|own: &[&str]| own.contains(&path.extension()));
            if is_given(world, path) && can_read && !is_tidy {
                reach
            } else {
                Reach::No
            }
        };
        let (named, scopes) = match self.files {
            HookFiles::These(files) => (files.clone(), Vec::new()),
            // The files that nobody touched were tidied when they were committed.
            _ if needs_tidying.is_some() && verdict != Verdict::Changed => {
                (self.files_of_work(context.world()), Vec::new())
            }
            _ => {
                let scope = PathScope {
                    path: top.clone(),
                    extensions,
                    creates: false,
                };
                (Vec::new(), vec![scope])
            }
        };
        let reason = CommandReason::Command {
            shown: context.shown(),
            problem: CommandProblem::RanHooks,
        };
        let rewrite = Rewrite {
            reason: reason.into(),
            invocation,
            named,
            scopes,
            reach: &reach_of,
        };
        if verdict != Verdict::Unchanged {
            rewrite.apply(context.world_mut());
        }
        if verdict != Verdict::Unknown && self.report.shows_that_hooks_ran() {
            rewrite.remember(context.world_mut());
        }
        Ok(())
    }

    /// The named files, or else all that the sessions changed.
    fn files_of_work(&self, world: &World) -> Vec<AbsPath> {
        if let HookFiles::These(files) = self.files {
            return files.clone();
        }
        let changes = world.work.changes_in(&world.context.top);
        changes
            .filter(|(path, entry)| entry.exists() && is_work(world, path, entry))
            .map(|(path, _)| path.clone())
            .collect()
    }
}

/// `--all-files` leaves out a new file that is not staged yet.
fn may_be_tracked(world: &World, path: &AbsPath) -> bool {
    world.is_tracked(path) != Some(false)
}
