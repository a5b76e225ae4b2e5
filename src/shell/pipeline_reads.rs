//! Finds races between the stages of a pipeline.
//!
//! A shell runs the stages at the same time, but we run them in order. So in `cat a | sort > a`,
//! our result would be just one of several. To notice that, we remember what each stage has read.

use std::ops::Range;

use regex::Regex;

use crate::base::paths::AbsPath;

struct Read {
    path: AbsPath,
    /// For a folder that a glob searched, the names that it looked for.
    names: Option<Regex>,
}

#[derive(Default)]
pub struct PipelineReads {
    reads: Vec<Read>,
    /// The part of `reads` that earlier stages made. It is `None` outside a pipeline.
    upstream: Option<Range<usize>>,
    /// A stage has just started, and has not yet entered a loop or a script.
    is_at_stage_start: bool,
    races: usize,
}

/// The state around a pipeline, which `PipelineReads::leave` puts back.
pub struct Enclosing {
    upstream: Option<Range<usize>>,
    first_read: usize,
}

impl PipelineReads {
    /// Call this before a pipeline, or before a command with a process substitution.
    pub fn enter(&self) -> Enclosing {
        let upstream = self.upstream.clone();
        let first_read = upstream
            .as_ref()
            .map_or(self.reads.len(), |outer| outer.start);
        Enclosing {
            upstream,
            first_read,
        }
    }

    pub fn leave(&mut self, enclosing: Enclosing) {
        self.upstream = enclosing.upstream;
    }

    pub fn start_stage(&mut self, enclosing: &Enclosing, index: usize) {
        let end = match &enclosing.upstream {
            Some(outer) if index == 0 => outer.end,
            _ => self.reads.len(),
        };
        self.upstream = Some(enclosing.first_read..end);
        self.is_at_stage_start = true;
    }

    /// `<(…)` runs beside its command, so its reads count as those of an earlier stage.
    pub fn start_substitutions(&mut self, enclosing: &Enclosing) {
        self.upstream
            .get_or_insert(enclosing.first_read..enclosing.first_read);
    }

    pub fn end_substitutions(&mut self, enclosing: &Enclosing) {
        self.upstream = Some(enclosing.first_read..self.reads.len());
    }

    pub fn start_sequence(&mut self) {
        self.is_at_stage_start = false;
    }

    /// Notes that the running stage read a file, or searched a folder for `names`.
    pub fn note_read(&mut self, path: &AbsPath, names: Option<&Regex>) {
        if self.upstream.is_some() {
            self.reads.push(Read {
                path: path.clone(),
                names: names.cloned(),
            });
        }
    }

    fn upstream_reads(&self) -> &[Read] {
        self.upstream
            .clone()
            .map_or(&[], |range| &self.reads[range])
    }

    pub fn is_read_upstream(&self, path: &AbsPath) -> bool {
        self.upstream_reads().iter().any(|read| read.path == *path)
    }

    /// Whether an earlier stage could have listed a file that is created now.
    ///
    /// A stage opens its own redirections at once. A loop inside it has already waited for its
    /// input.
    pub fn may_be_listed_upstream(&self, path: &AbsPath) -> bool {
        let would_list = |read: &Read| {
            path.parent().as_ref() == Some(&read.path)
                && read
                    .names
                    .as_ref()
                    .is_none_or(|names| names.is_match(path.name()))
        };
        self.is_at_stage_start && self.upstream_reads().iter().any(would_list)
    }

    /// Notes that a file was opened for writing while it was being read.
    pub fn note_race(&mut self) {
        self.races += 1;
    }

    pub fn race_count(&self) -> usize {
        self.races
    }
}
