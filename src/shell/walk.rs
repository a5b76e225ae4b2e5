//! Control flow: lists, pipelines, branches and loops.

use std::rc::Rc;

use bashkit::parser::{
    CaseCommand, CaseTerminator, Command, CommandList, CompoundCommand, ForCommand, ListOperator,
    Pipeline,
};

use super::side_effects::{self, SideEffects};
use super::state::{Flow, OK, Shell, Status, Stop, Value};
use super::streams::{Io, Stream};
use super::syntax::parse;
use crate::base::limits::SCRIPT_DEPTH;
use crate::facts::reason::{CommandProblem, CommandReason, GiveUpReason};
use crate::model::tree::HOLE;

/// Commands joined by `&&` and `||`. Each has the status that it needs of the one before.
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
        if !matches!(links[..], [(_, Command::Simple(last))] if last.name.to_string().is_empty() && last.assignments.is_empty() && last.redirects.is_empty())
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
    /// Runs a script's text in the current scope.
    pub fn script(&mut self, text: &str, io: &Io) -> Flow {
        self.sequence(&parse(text)?, io)
    }

    pub fn sequence(&mut self, commands: &[Command], io: &Io) -> Flow {
        if self.depth >= SCRIPT_DEPTH {
            return Err(Stop::GaveUp(GiveUpReason::TooDeep));
        }
        self.stage_begins = false;
        let chains = chains(commands);
        let weights: Vec<Vec<SideEffects>> = chains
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
                .any(|command| matches!(command, Command::Function(_)));
        let last_effect = weights
            .iter()
            .rposition(|links| has_functions || links.contains(&SideEffects::Files));
        let outer = self.effects_ahead;
        self.depth += 1;
        let result =
            chains
                .iter()
                .zip(&weights)
                .enumerate()
                .try_fold(OK, |_, (index, (chain, weights))| {
                    let ahead =
                        outer || last_effect.is_some_and(|last| last > index || has_functions);
                    if !chain.background {
                        return self.chain(chain, weights, ahead, io);
                    }
                    let doubt = self
                        .world
                        .new_doubt(CommandReason::Background, Default::default());
                    self.subshell(|shell| {
                        shell.uncertainly(&doubt, |shell| shell.chain(chain, weights, ahead, io))
                    })
                    .map(|_| OK)
                });
        self.depth -= 1;
        self.effects_ahead = outer;
        result
    }

    fn chain(&mut self, chain: &Chain<'_>, weights: &[SideEffects], ahead: bool, io: &Io) -> Flow {
        let (tested, guessing) = (self.tested, self.guessing);
        let (mut status, mut guessed, mut ran_last) = (OK, false, false);
        for (index, (needs, command)) in chain.links.iter().enumerate() {
            let rest = weights[index..]
                .iter()
                .copied()
                .max()
                .unwrap_or(SideEffects::None);
            self.effects_ahead = ahead || rest == SideEffects::Files;
            ran_last = false;
            if let Some(needs) = *needs {
                let is_idle = !self.effects_ahead
                    || (rest == SideEffects::None
                        && !io.output.is_kept()
                        && !tested
                        && !self.scope.exit_on_error);
                if status == Status::Unknown && (is_idle || self.unsure) {
                    guessed = true;
                    self.guessing = true;
                    self.observed.ambiguous |= !needs;
                } else if self.decide(&mut status) != needs && !(guessed && self.unsure) {
                    continue;
                }
            }
            ran_last = index + 1 == chain.links.len();
            self.tested = tested || !ran_last;
            let result = self.command(command, io);
            self.tested = tested;
            status = match result {
                // Whether it left is as unknown as whether it ran.
                Err(Stop::Exit(_) | Stop::Return(_) | Stop::Break(_) | Stop::Continue(_))
                    if guessed =>
                {
                    Status::Unknown
                }
                result => result?,
            };
            self.scope.status = status;
        }
        if guessed {
            status = Status::Unknown;
            self.guessing = guessing || !self.effects_ahead;
        }
        self.effects_ahead = ahead;
        let negated = matches!(chain.links.last(), Some((_, Command::Pipeline(pipeline))) if pipeline.negated);
        let exempt = matches!(chain.links.last(), Some((_, Command::Compound(compound, _))) if !matches!(compound, CompoundCommand::Subshell(_) | CompoundCommand::Conditional(_) | CompoundCommand::Arithmetic(_)));
        if self.scope.exit_on_error && ran_last && !tested && !negated && !exempt {
            if status == Status::Unknown && !ahead {
                self.guessing = true;
            } else if !self.decide(&mut status) {
                return Err(Stop::Exit(status));
            }
        }
        self.scope.status = status;
        Ok(status)
    }

    /// Whether a command succeeded. If that is not known, this course takes one answer.
    pub fn decide(&mut self, status: &mut Status) -> bool {
        if *status == Status::Unknown {
            *status = if self.choose() { OK } else { Status::Failed };
            self.scope.status = *status;
        }
        *status == OK
    }

    pub fn command(&mut self, command: &Command, io: &Io) -> Flow {
        self.step()?;
        match command {
            Command::Simple(simple) => {
                let races = self.races;
                let status = self.simple(simple, io)?;
                // Some programs refuse to read their own output.
                Ok(if self.distrusts || self.races > races {
                    Status::Unknown
                } else {
                    status
                })
            }
            Command::Pipeline(pipeline) => self.pipeline(pipeline, io),
            Command::List(_) => self.sequence(std::slice::from_ref(command), io),
            Command::Function(function) => {
                self.scope
                    .functions
                    .insert(function.name.clone(), Rc::new((*function.body).clone()));
                Ok(OK)
            }
            Command::Compound(compound, redirects) => match self.redirect(redirects, io)? {
                Some(io) => self.compound(compound, &io),
                None if self.scope.exit_on_error && !self.tested => Err(Stop::Exit(Status::Failed)),
                None => Ok(Status::Failed),
            },
        }
    }

    /// Runs something whose variables, directory and `exit` stay its own.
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

    /// Runs what `trap … EXIT` left.
    fn leave(&mut self, script: &str) -> Flow {
        self.nested(|shell| shell.subshell(|shell| shell.script(script, &Io::terminal())))
    }

    fn pipeline(&mut self, pipeline: &Pipeline, io: &Io) -> Flow {
        let (ahead, tested) = (self.effects_ahead, self.tested);
        self.tested |= pipeline.negated;
        if !self.result_matters(io)
            && self.scope.functions.is_empty()
            && side_effects::of_all(&pipeline.commands) == SideEffects::None
        {
            self.effects_ahead = false;
        }
        let mut statuses = Vec::new();
        let upstream = self.upstream.clone();
        let first_read = upstream
            .as_ref()
            .map_or(self.reads.len(), |outer| outer.start);
        let mut stage_io = io.clone();
        for (index, command) in pipeline.commands.iter().enumerate() {
            if pipeline.commands.len() > 1 {
                let end = upstream
                    .as_ref()
                    .filter(|_| index == 0)
                    .map_or(self.reads.len(), |outer| outer.end);
                (self.upstream, self.stage_begins) = (Some(first_read..end), true);
            }
            if index + 1 < pipeline.commands.len() {
                let (captured, buffer) = stage_io.captured();
                statuses.push(self.subshell(|shell| shell.command(command, &captured))?);
                stage_io = io.with_input(buffer.take());
            } else if index == 0
                || (side_effects::of(command) == SideEffects::State && self.is_zsh())
            {
                statuses.push(self.command(command, &stage_io)?);
            } else {
                statuses.push(self.subshell(|shell| shell.command(command, &stage_io))?);
            }
        }
        (self.effects_ahead, self.tested, self.upstream) = (ahead, tested, upstream);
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
            Some(succeeded) if pipeline.negated => Status::of(!succeeded),
            _ => status,
        })
    }

    /// Whether anything that changes a file could depend on what is printed or returned here.
    pub fn result_matters(&self, io: &Io) -> bool {
        self.effects_ahead
            && (io.output.is_kept()
                || self.tested
                || self.scope.exit_on_error
                || self.record.text.contains("$?"))
    }

    fn compound(&mut self, compound: &CompoundCommand, io: &Io) -> Flow {
        match compound {
            CompoundCommand::BraceGroup(body) => self.sequence(body, io),
            CompoundCommand::Subshell(body) => self.subshell(|shell| shell.sequence(body, io)),
            CompoundCommand::Time(timed) => {
                let status = timed
                    .command
                    .as_ref()
                    .map_or(Ok(OK), |command| self.command(command, io))?;
                self.write(&io.errors, Stream::hole()).map(|()| status)
            }
            CompoundCommand::If(branch) => {
                let arms = [(&branch.condition, &branch.then_branch)]
                    .into_iter()
                    .chain(branch.elif_branches.iter().map(|(test, body)| (test, body)));
                self.branch(
                    &arms.collect::<Vec<_>>(),
                    branch.else_branch.as_deref().unwrap_or_default(),
                    io,
                )
            }
            CompoundCommand::For(each) => self.each(each, io),
            CompoundCommand::While(repeat) => {
                self.repeat(&repeat.body, io, |shell| shell.test(&repeat.condition, io))
            }
            CompoundCommand::Until(repeat) => self.repeat(&repeat.body, io, |shell| {
                Ok(shell
                    .test(&repeat.condition, io)?
                    .succeeded()
                    .map_or(Status::Unknown, |met| Status::of(!met)))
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
            CompoundCommand::Select(_) | CompoundCommand::Coproc(_) => {
                Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct))
            }
        }
    }

    fn test(&mut self, condition: &[Command], io: &Io) -> Flow {
        let tested = std::mem::replace(&mut self.tested, true);
        let status = self.sequence(condition, io);
        self.tested = tested;
        status
    }

    fn branch(
        &mut self,
        arms: &[(&Vec<Command>, &Vec<Command>)],
        otherwise: &[Command],
        io: &Io,
    ) -> Flow {
        let Some(((condition, body), others)) = arms.split_first() else {
            return self.sequence(otherwise, io);
        };
        let mut status = self.test(condition, io)?;
        let guarded = side_effects::of_all(
            others
                .iter()
                .flat_map(|(test, body)| test.iter().chain(*body))
                .chain(*body)
                .chain(otherwise),
        );
        if status == Status::Unknown
            && (self.unsure
                || !self.effects_ahead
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
    fn pass(&mut self, body: &[Command], io: &Io) -> Flow<Option<Status>> {
        self.step()?;
        match self.sequence(body, io) {
            Ok(status) => Ok(Some(status)),
            Err(Stop::Break(1)) => Ok(None),
            Err(Stop::Continue(1)) => Ok(Some(OK)),
            Err(Stop::Break(levels)) => Err(Stop::Break(levels - 1)),
            Err(Stop::Continue(levels)) => Err(Stop::Continue(levels - 1)),
            Err(stop) => Err(stop),
        }
    }

    /// A loop that ran an unknown number of times: twice, so that what one pass sets is unknown in the next.
    fn unknown_passes(&mut self, body: &[Command], io: &Io) -> Flow {
        self.observed.ambiguous = true;
        self.write(&io.output, Stream::hole())?;
        let doubt = self
            .world
            .new_doubt(CommandReason::UnknownLoopCount, Default::default());
        let passes = if self.unsure { 1 } else { 2 };
        (0..passes).try_fold(OK, |_, _| {
            self.uncertainly(&doubt, |shell| shell.sequence(body, io))
        })
    }

    fn each(&mut self, each: &ForCommand, io: &Io) -> Flow {
        let values = match &each.words {
            Some(words) => self.expand_all(words, io)?,
            None => self.scope.arguments[1..].to_vec(),
        };
        let mut status = OK;
        for value in values {
            let is_known = value.doubt.is_none() && !value.text.contains(HOLE);
            self.assign(&each.variable, value);
            if !is_known || !self.effects_ahead {
                status = self.unknown_passes(&each.body, io)?;
                if self.effects_ahead {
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
                    if self.effects_ahead
                        && !self.unsure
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

    fn case(&mut self, case: &CaseCommand, io: &Io) -> Flow {
        let subject: Value = self.expand_text(&case.word, io)?;
        for arm in &case.cases {
            if arm.terminator != CaseTerminator::Break {
                return Err(Stop::GaveUp(GiveUpReason::UnmodelledConstruct));
            }
            let mut matches = Status::Failed;
            for pattern in &arm.patterns {
                let status = self.matches(&subject, pattern, io)?;
                matches = if matches == OK || status.succeeded() == Some(false) {
                    matches
                } else {
                    status
                };
            }
            if matches == Status::Unknown && (self.unsure || !self.effects_ahead) {
                self.unknown_passes(&arm.commands, io)?;
            } else if self.decide(&mut matches) {
                return self.sequence(&arm.commands, io);
            }
        }
        Ok(OK)
    }
}
