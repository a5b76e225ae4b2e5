//! Control flow: lists, pipelines, branches and loops.

use std::rc::Rc;
use std::sync::Arc;

use super::ast::{
    Case, Command, CommandList, CompoundCommand, ForLoop, GuardedBody, ListOperator, Pipeline,
};
use super::side_effects::{self, SideEffects};
use super::state::{ExitStatus, Flow, OK, Shell, Stop, Value};
use super::streams::{Io, Stream};
use super::syntax::parse;
use crate::base::paths::AbsPath;
use crate::facts::reason::{CommandProblem, CommandReason, GiveUpReason};
use crate::model::entry::Doubt;
use crate::model::tree::HOLE;

/// What the interpreter knows about the place of the running command in the script's control flow.
#[derive(Default)]
pub struct Control {
    /// This command or a later one may change a file. If not, no value needs to be computed.
    effects_ahead: bool,
    /// The status of this command decides a branch.
    is_tested: bool,
    /// This command may not have run at all, so every branch is taken and every change is doubted.
    is_unsure: bool,
    /// We guessed a branch that changes nothing, so the record need not show what is printed now.
    is_guessing: bool,
    /// The record contradicts our replay, so we believe no exit status that we compute.
    distrusts_statuses: bool,
}

impl Control {
    /// For replaying a command again after the record has ruled out every execution path.
    pub fn distrusting() -> Self {
        Self {
            is_unsure: true,
            distrusts_statuses: true,
            ..Self::default()
        }
    }

    pub fn effects_ahead(&self) -> bool {
        self.effects_ahead
    }

    pub fn is_tested(&self) -> bool {
        self.is_tested
    }

    pub fn mark_tested(&mut self) {
        self.is_tested = true;
    }

    pub fn is_unsure(&self) -> bool {
        self.is_unsure
    }

    pub fn is_guessing(&self) -> bool {
        self.is_guessing
    }
}

/// Commands joined by `&&` and `||`. Each comes with whether the one before must succeed for it to
/// run.
struct Chain<'a> {
    links: Vec<(Option<bool>, &'a Command)>,
    background: bool,
}

fn chains(commands: &[Command]) -> Vec<Chain<'_>> {
    fn split<'a>(list: &'a CommandList, chains: &mut Vec<Chain<'a>>) {
        let mut links = vec![(None, &*list.first)];
        for (operator, command) in &list.rest {
            match operator {
                ListOperator::And => links.push((Some(true), command)),
                ListOperator::Or => links.push((Some(false), command)),
                _ => chains.push(Chain {
                    links: std::mem::replace(&mut links, vec![(None, command)]),
                    background: *operator == ListOperator::Background,
                }),
            }
        }
        // A trailing `&` or `;` is parsed as an empty command after it.
        if !matches!(links[..], [(_, Command::Simple(last))] if last.name.is_empty() && last.assignments.is_empty() && last.redirects.is_empty())
        {
            chains.push(Chain {
                links,
                background: false,
            });
        }
    }
    let mut found = Vec::new();
    for command in commands {
        match command {
            Command::List(list) => split(list, &mut found),
            _ => found.push(Chain {
                links: vec![(None, command)],
                background: false,
            }),
        }
    }
    found
}

impl Shell<'_> {
    /// Forks the execution path: this one gets `true`, and a later one gets `false`. There is no
    /// fork where the answer cannot change a file, or where all is doubted anyway.
    pub fn choose(&mut self) -> bool {
        self.control.is_unsure || !self.control.effects_ahead || self.choices.choose()
    }

    /// Runs a command that may not really have run, and doubts every file and variable that it
    /// changes.
    pub fn uncertainly(&mut self, doubt: &Arc<Doubt>, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let (before, variables, cwd) = (
            self.world.clone(),
            self.scope.variables.clone(),
            self.scope.cwd.clone(),
        );
        let saved = (
            std::mem::replace(&mut self.control.is_unsure, true),
            std::mem::replace(&mut self.control.is_guessing, true),
        );
        let result = run(self);
        (self.control.is_unsure, self.control.is_guessing) = saved;
        self.world.doubt_since(&before, doubt);
        for (name, values) in &mut self.scope.variables {
            let same = variables.get(name).is_some_and(|old| {
                old.iter()
                    .map(|v| &v.text)
                    .eq(values.iter().map(|v| &v.text))
            });
            values
                .iter_mut()
                .filter(|_| !same)
                .for_each(|value| value.text.push(HOLE));
        }
        if self.scope.cwd != cwd {
            self.scope.cwd = AbsPath::new(&HOLE.to_string());
        }
        match result {
            Err(Stop::GaveUp(why)) => Err(Stop::GaveUp(why)),
            Err(Stop::Exit(_)) if !self.choose() => Err(Stop::Exit(ExitStatus::Unknown)),
            _ => Ok(ExitStatus::Unknown),
        }
    }

    /// Runs a command whose status decides a branch.
    pub fn as_condition(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::replace(&mut self.control.is_tested, true);
        let result = run(self);
        self.control.is_tested = outer;
        result
    }

    /// Runs a command whose status decides no branch, even inside a condition.
    pub fn as_statement(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let outer = std::mem::take(&mut self.control.is_tested);
        let result = run(self);
        self.control.is_tested = outer;
        result
    }

    /// Runs a script's text in the current scope.
    pub fn script(&mut self, text: &str, io: &Io) -> Flow {
        self.sequence(&parse(text)?, io)
    }

    pub fn sequence(&mut self, commands: &[Command], io: &Io) -> Flow {
        self.nested(|shell| shell.run_chains(commands, io))
    }

    fn run_chains(&mut self, commands: &[Command], io: &Io) -> Flow {
        self.pipeline_reads.start_sequence();
        let chains = chains(commands);
        let effects: Vec<Vec<SideEffects>> = chains
            .iter()
            .map(|chain| {
                chain
                    .links
                    .iter()
                    .map(|link| side_effects::of(link.1))
                    .collect()
            })
            .collect();
        // A function may have any name, even that of a program that only reads.
        let has_functions = !self.scope.functions.is_empty()
            || commands
                .iter()
                .any(|command| matches!(command, Command::Function { .. }));
        let last_effect = effects
            .iter()
            .rposition(|links| has_functions || links.contains(&SideEffects::Files));
        let outer = self.control.effects_ahead;

        let result =
            chains
                .iter()
                .zip(&effects)
                .enumerate()
                .try_fold(OK, |_, (index, (chain, effects))| {
                    let ahead =
                        outer || last_effect.is_some_and(|last| last > index || has_functions);
                    if !chain.background {
                        return self.chain(chain, effects, ahead, io);
                    }
                    let doubt = self
                        .world
                        .new_doubt(CommandReason::Background, Default::default());
                    let before = self.world.clone();
                    self.subshell(|shell| {
                        shell.uncertainly(&doubt, |shell| shell.chain(chain, effects, ahead, io))
                    })?;
                    self.world.note_job(&before);
                    Ok(OK)
                });

        self.control.effects_ahead = outer;
        result
    }

    fn chain(&mut self, chain: &Chain<'_>, effects: &[SideEffects], ahead: bool, io: &Io) -> Flow {
        let (tested, guessing) = (self.control.is_tested, self.control.is_guessing);
        let (mut status, mut guessed, mut ran_last) = (OK, false, false);
        for (index, (needs, command)) in chain.links.iter().enumerate() {
            let rest = effects[index..]
                .iter()
                .copied()
                .max()
                .unwrap_or(SideEffects::None);
            self.control.effects_ahead = ahead || rest == SideEffects::Files;
            ran_last = false;
            if let Some(needs) = *needs {
                let is_idle = !self.control.effects_ahead
                    || (rest == SideEffects::None
                        && !io.output.is_kept()
                        && !tested
                        && !self.scope.exit_on_error);
                if status == ExitStatus::Unknown && (is_idle || self.control.is_unsure) {
                    guessed = true;
                    self.control.is_guessing = true;
                    self.observed.ambiguous |= !needs;
                } else if self.decide(&mut status) != needs && !(guessed && self.control.is_unsure)
                {
                    continue;
                }
            }
            ran_last = index + 1 == chain.links.len();
            self.control.is_tested = tested || !ran_last;
            let result = self.command(command, io);
            self.control.is_tested = tested;
            status = match result {
                // If we cannot tell whether this command ran, we cannot tell whether it exited the
                // script.
                Err(Stop::Exit(_) | Stop::Return(_) | Stop::Break(_) | Stop::Continue(_))
                    if guessed =>
                {
                    ExitStatus::Unknown
                }
                result => result?,
            };
            self.scope.status = status;
        }
        if guessed {
            status = ExitStatus::Unknown;
            self.control.is_guessing = guessing || !self.control.effects_ahead;
        }
        self.control.effects_ahead = ahead;
        let negated = matches!(chain.links.last(), Some((_, Command::Pipeline(pipeline))) if pipeline.negated);
        let exempt = matches!(chain.links.last(), Some((_, Command::Compound(compound, _))) if !matches!(compound, CompoundCommand::Subshell(_) | CompoundCommand::Conditional(_) | CompoundCommand::Arithmetic(_)));
        if self.scope.exit_on_error && ran_last && !tested && !negated && !exempt {
            if status == ExitStatus::Unknown && !ahead {
                self.control.is_guessing = true;
            } else if !self.decide(&mut status) {
                return Err(Stop::Exit(status));
            }
        }
        self.scope.status = status;
        Ok(status)
    }

    /// Whether a command succeeded. If that is not known, this execution path takes one answer.
    pub fn decide(&mut self, status: &mut ExitStatus) -> bool {
        if *status == ExitStatus::Unknown {
            *status = if self.choose() {
                OK
            } else {
                ExitStatus::Failed
            };
            self.scope.status = *status;
        }
        *status == OK
    }

    pub fn command(&mut self, command: &Command, io: &Io) -> Flow {
        self.budget.step()?;
        match command {
            Command::Simple(simple) => {
                let races = self.pipeline_reads.race_count();
                let status = self.simple(simple, io)?;
                // Some programs refuse to read their own output.
                Ok(
                    if self.control.distrusts_statuses || self.pipeline_reads.race_count() > races {
                        ExitStatus::Unknown
                    } else {
                        status
                    },
                )
            }
            Command::Pipeline(pipeline) => self.pipeline(pipeline, io),
            Command::List(_) => self.sequence(std::slice::from_ref(command), io),
            Command::Function { name, body } => {
                self.scope.functions.insert(name.clone(), Rc::clone(body));
                Ok(OK)
            }
            Command::Compound(compound, redirects) => match self.redirect(redirects, io)? {
                Some(io) => self.compound(compound, &io),
                None if self.scope.exit_on_error && !self.control.is_tested => {
                    Err(Stop::Exit(ExitStatus::Failed))
                }
                None => Ok(ExitStatus::Failed),
            },
        }
    }

    /// Calls `run` in a subshell, so that its variables, directory and `exit` do not reach the
    /// caller.
    pub fn subshell(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let mut outer = self.scope.clone();
        self.scope.at_exit = None;
        let result = run(self).or_else(|stop| match stop {
            Stop::GaveUp(_) => Err(stop),
            Stop::Exit(status) | Stop::Return(status) => Ok(status),
            Stop::Break(_) | Stop::Continue(_) => Ok(OK),
        });
        if let Some(script) = self.scope.at_exit.take().filter(|_| result.is_ok()) {
            self.leave(&script)?;
        }
        std::mem::swap(&mut self.scope, &mut outer);
        result
    }

    /// Runs the script that `trap … EXIT` registered.
    fn leave(&mut self, script: &str) -> Flow {
        self.nested(|shell| shell.subshell(|shell| shell.script(script, &Io::terminal())))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, io: &Io) -> Flow {
        let (ahead, tested) = (self.control.effects_ahead, self.control.is_tested);
        self.control.is_tested |= pipeline.negated;
        if !self.result_matters(io)
            && self.scope.functions.is_empty()
            && side_effects::of_all(&pipeline.commands) == SideEffects::None
        {
            self.control.effects_ahead = false;
        }
        let mut statuses = Vec::new();
        let enclosing = self.pipeline_reads.enter();
        let mut stage_io = io.clone();
        for (index, command) in pipeline.commands.iter().enumerate() {
            if pipeline.commands.len() > 1 {
                self.pipeline_reads.start_stage(&enclosing, index);
            }
            if index + 1 < pipeline.commands.len() {
                let (captured, buffer) = stage_io.captured();
                let readers = &pipeline.commands[index + 1..];
                statuses.push(self.writing_to_pipe(&buffer, readers, io, |shell| {
                    shell.subshell(|shell| shell.command(command, &captured))
                })?);
                stage_io = io.with_input(buffer.take());
            } else if index == 0
                || (side_effects::of(command) == SideEffects::State && self.is_zsh())
            {
                statuses.push(self.command(command, &stage_io)?);
            } else {
                statuses.push(self.subshell(|shell| shell.command(command, &stage_io))?);
            }
        }
        (self.control.effects_ahead, self.control.is_tested) = (ahead, tested);
        self.pipeline_reads.leave(enclosing);
        let last = statuses.last().copied().unwrap_or(OK);
        let status = if self.scope.pipefail {
            statuses
                .into_iter()
                .rfind(|&status| status != OK)
                .unwrap_or(OK)
        } else {
            last
        };
        Ok(match status.succeeded() {
            Some(succeeded) if pipeline.negated => ExitStatus::of(!succeeded),
            _ => status,
        })
    }

    /// Whether anything that changes a file could depend on what is printed or returned here.
    pub fn result_matters(&self, io: &Io) -> bool {
        self.control.effects_ahead
            && (io.output.is_kept()
                || self.control.is_tested
                || self.scope.exit_on_error
                || self.record.text.contains("$?"))
    }

    fn compound(&mut self, compound: &CompoundCommand, io: &Io) -> Flow {
        match compound {
            CompoundCommand::BraceGroup(body) => self.sequence(body, io),
            CompoundCommand::Subshell(body) => self.subshell(|shell| shell.sequence(body, io)),
            CompoundCommand::Time(timed) => {
                let status = timed
                    .as_ref()
                    .map_or(Ok(OK), |command| self.command(command, io))?;
                self.write(&io.errors, Stream::hole()).map(|()| status)
            }
            CompoundCommand::If { arms, otherwise } => self.branch(arms, otherwise, io),
            CompoundCommand::For(each) => self.each(each, io),
            CompoundCommand::While(repeat) => {
                self.repeat(&repeat.body, io, |shell| shell.test(&repeat.condition, io))
            }
            CompoundCommand::Until(repeat) => self.repeat(&repeat.body, io, |shell| {
                Ok(shell
                    .test(&repeat.condition, io)?
                    .succeeded()
                    .map_or(ExitStatus::Unknown, |met| ExitStatus::of(!met)))
            }),
            CompoundCommand::ArithmeticFor(each) => {
                let mut next = each.init.as_str();
                self.repeat(&each.body, io, |shell| {
                    shell.arithmetic_status(std::mem::replace(&mut next, &each.step), io)?;
                    if each.condition.trim().is_empty() {
                        Ok(OK)
                    } else {
                        shell.arithmetic_status(&each.condition, io)
                    }
                })
            }
            CompoundCommand::Case(case) => self.case(case, io),
            CompoundCommand::Arithmetic(expression) => self.arithmetic_status(expression, io),
            CompoundCommand::Conditional(words) => self.conditional(words, io),
            CompoundCommand::Unmodelled => Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct)),
        }
    }

    fn test(&mut self, condition: &[Command], io: &Io) -> Flow {
        self.as_condition(|shell| shell.sequence(condition, io))
    }

    fn branch(&mut self, arms: &[GuardedBody], otherwise: &[Command], io: &Io) -> Flow {
        let Some((GuardedBody { condition, body }, others)) = arms.split_first() else {
            return self.sequence(otherwise, io);
        };
        let mut status = self.test(condition, io)?;
        let guarded = side_effects::of_all(
            others
                .iter()
                .flat_map(GuardedBody::commands)
                .chain(body)
                .chain(otherwise),
        );
        if status == ExitStatus::Unknown
            && (self.control.is_unsure
                || !self.control.effects_ahead
                || (guarded == SideEffects::None && !io.output.is_kept()))
        {
            self.observed.ambiguous = true;
            let doubt = self.new_doubt(CommandProblem::UnknownCondition);
            self.uncertainly(&doubt, |shell| shell.sequence(body, io))?;
            return self.uncertainly(&doubt, |shell| shell.branch(others, otherwise, io));
        }
        if self.decide(&mut status) {
            self.sequence(body, io)
        } else {
            self.branch(others, otherwise, io)
        }
    }

    /// One pass of a loop's body. `None` ends the loop.
    fn pass(&mut self, body: &[Command], io: &Io) -> Flow<Option<ExitStatus>> {
        self.budget.step()?;
        match self.sequence(body, io) {
            Ok(status) => Ok(Some(status)),
            Err(Stop::Break(1)) => Ok(None),
            Err(Stop::Continue(1)) => Ok(Some(OK)),
            Err(Stop::Break(levels)) => Err(Stop::Break(levels - 1)),
            Err(Stop::Continue(levels)) => Err(Stop::Continue(levels - 1)),
            Err(stop) => Err(stop),
        }
    }

    /// Models a loop that ran an unknown number of times. Two passes make sure that whatever one
    /// pass sets is unknown in the next.
    fn unknown_passes(&mut self, body: &[Command], io: &Io) -> Flow {
        self.observed.ambiguous = true;
        self.write(&io.output, Stream::hole())?;
        let doubt = self
            .world
            .new_doubt(CommandReason::UnknownLoopCount, Default::default());
        let passes = if self.control.is_unsure { 1 } else { 2 };
        (0..passes).try_fold(OK, |_, _| {
            self.uncertainly(&doubt, |shell| shell.sequence(body, io))
        })
    }

    fn each(&mut self, each: &ForLoop, io: &Io) -> Flow {
        let values = match &each.words {
            Some(words) => self.expand_all(words, io)?,
            None => self.scope.arguments[1..].to_vec(),
        };
        let mut status = OK;
        for value in values {
            let is_known = value.doubt.is_none() && !value.text.contains(HOLE);
            self.assign(&each.variable, value);
            if !is_known || !self.control.effects_ahead {
                status = self.unknown_passes(&each.body, io)?;
                if self.control.effects_ahead {
                    continue;
                }
                break;
            }
            let Some(last) = self.pass(&each.body, io)? else {
                return Ok(OK);
            };
            status = last;
        }
        Ok(status)
    }

    fn repeat(
        &mut self,
        body: &[Command],
        io: &Io,
        mut goes_on: impl FnMut(&mut Self) -> Flow,
    ) -> Flow {
        let mut status = OK;
        loop {
            match goes_on(self)?.succeeded() {
                Some(false) => return Ok(status),
                // Without files to change, a loop can only be waiting for something outside.
                Some(true)
                    if self.control.effects_ahead
                        && !self.control.is_unsure
                        && (side_effects::of_all(body) != SideEffects::None
                            || io.output.is_kept()) => {}
                _ => return self.unknown_passes(body, io),
            }
            let Some(last) = self.pass(body, io)? else {
                return Ok(OK);
            };
            status = last;
        }
    }

    fn case(&mut self, case: &Case, io: &Io) -> Flow {
        let subject: Value = self.expand_text(&case.word, io)?;
        for arm in &case.arms {
            if arm.falls_through {
                return Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct));
            }
            let mut matches = ExitStatus::Failed;
            for pattern in &arm.patterns {
                let status = self.matches(&subject, pattern, io)?;
                matches = if matches == OK || status.succeeded() == Some(false) {
                    matches
                } else {
                    status
                };
            }
            if matches == ExitStatus::Unknown
                && (self.control.is_unsure || !self.control.effects_ahead)
            {
                self.unknown_passes(&arm.commands, io)?;
            } else if self.decide(&mut matches) {
                return self.sequence(&arm.commands, io);
            }
        }
        Ok(OK)
    }
}
