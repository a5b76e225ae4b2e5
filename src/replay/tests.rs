//! Replays sources that are not Claude Code's, on a host that is not this machine.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::host::{Host, HostFile};
use super::{Replay, Request};
use crate::base::paths::{AbsPath, Project};
use crate::base::progress::Silent;
use crate::facts::reason::FileReason;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{
    Action, CallContext, Change, Edit, Event, Fact, HookRun, Replacement, SourceId, Time, Write,
};
use crate::model::entry::{Entry, Mode};
use crate::sources::file_tools::{Edited, FileTools, Misfit, Written};
use crate::sources::source::{EventSink, EventSource, ReadReport, Transcript};

const PROJECT: &str = "/project";
const FILE: &str = "/project/notes.txt";

/// File tools that pass all new text through a function, as a stand-in for a program's quirks.
struct Tools(fn(&str) -> String);

impl FileTools for Tools {
    fn write(&self, _: &CallContext, _: &[u8], write: &Write) -> Written {
        Written {
            bytes: self.0(&write.content).into(),
            ambiguous: false,
            may_copy_line_endings: false,
        }
    }

    fn edit(&self, call: &CallContext, old: &[u8], edit: &Edit) -> Result<Edited, Misfit> {
        let text = self.replace(call, str::from_utf8(old).unwrap(), &edit.replacements[0]);
        Ok(Edited {
            bytes: text.ok_or(Misfit::NotFound)?.into(),
            fits_hunks: true,
            ambiguous: false,
        })
    }

    fn replace(&self, _: &CallContext, text: &str, replacement: &Replacement) -> Option<String> {
        let (before, after) = text.split_once(&replacement.old)?;
        Some(format!("{before}{}{after}", self.0(&replacement.new)))
    }
}

static LITERAL: Tools = Tools(str::to_owned);
static UPPERCASE: Tools = Tools(str::to_uppercase);

/// Facts about `FILE`, each with its time in seconds.
struct TestSource(&'static Tools, Vec<(i64, Fact)>);

impl EventSource for TestSource {
    fn id(&self) -> SourceId {
        match std::ptr::eq(self.0, &LITERAL) {
            true => SourceId::Claude,
            false => SourceId::Codex,
        }
    }

    fn transcripts(&self) -> Vec<Transcript> {
        vec![Transcript {
            path: "log".into(),
            bytes: 0,
        }]
    }

    fn read(&self, _: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
        for (order, (seconds, fact)) in (0..).zip(&self.1) {
            let time = Time::from_timestamp(*seconds, 0).unwrap();
            let call_context = Arc::new(CallContext {
                source: sink.source,
                transcript: sink.transcript,
                // Every source uses the same ids, which must not count as copies of one call.
                call_id: order.to_string(),
                started: time,
                time,
                ..CallContext::for_test(PROJECT)
            });
            let action = Action::File(AbsPath::new(FILE), fact.clone());
            let place = Place {
                time,
                order,
                stream: None,
            };
            sink.push(
                Event {
                    call_context,
                    action,
                },
                place,
                Completeness::default(),
            );
        }
        Ok(Some(ReadReport::default()))
    }

    fn file_tools(&self) -> Option<&'static dyn FileTools> {
        Some(self.0)
    }
}

/// A machine that has only `FILE`.
struct TestHost;

impl Host for TestHost {
    fn regular_file(&self, path: &Path) -> Option<HostFile> {
        Some(HostFile {
            bytes: self.read(path)?,
            mode: Mode::Plain,
        })
    }

    fn read(&self, path: &Path) -> Option<Vec<u8>> {
        self.exists(path).then(|| "on the host\n".into())
    }

    fn exists(&self, path: &Path) -> bool {
        path == Path::new(FILE)
    }

    fn is_folder(&self, _: &Path) -> bool {
        false
    }

    fn list(&self, _: &Path, _: usize) -> Vec<PathBuf> {
        Vec::new()
    }

    fn current_dir(&self) -> Option<PathBuf> {
        None
    }
}

fn write(content: &str) -> Fact {
    Fact::Change(Change::Write(Write {
        content: content.to_owned(),
        created: true,
        ..Write::default()
    }))
}

fn edit(old: &str, new: &str) -> Fact {
    let replacements = vec![Replacement {
        old: old.to_owned(),
        new: new.to_owned(),
        ..Replacement::default()
    }];
    Fact::Change(Change::Edit(Edit {
        replacements,
        ..Edit::default()
    }))
}

fn replay(sources: &[&dyn EventSource]) -> Replay {
    let request = Request {
        formatters: None,
        project: &Project::new(PROJECT),
        repositories: &[],
        until: None,
        keep_versions: &|_| true,
        progress: &Silent,
        host: &TestHost,
    };
    let evidence = super::gather(sources, &Silent).unwrap();
    super::run(&request, &evidence).unwrap().unwrap()
}

fn final_file(source: &TestSource) -> Entry {
    replay(&[source]).world.get(&AbsPath::new(FILE))
}

#[test]
fn two_sources_merge_by_time_and_each_keeps_its_own_quirks() {
    let first = TestSource(&LITERAL, vec![(1, write("a b c\n")), (3, edit("c", "z"))]);
    let second = TestSource(&UPPERCASE, vec![(2, edit("b", "y"))]);
    let replay = replay(&[&first, &second]);
    let versions = &replay.versions[&AbsPath::new(FILE)];
    let sources: Vec<SourceId> = versions
        .list
        .iter()
        .map(|version| version.call_context.source)
        .collect();
    assert_eq!(
        sources,
        [SourceId::Claude, SourceId::Codex, SourceId::Claude]
    );
    assert_eq!(versions.bytes(2).unwrap(), b"a Y z\n");
}

#[test]
fn an_edit_of_an_unseen_file_takes_its_base_from_the_given_host() {
    let file = final_file(&TestSource(&LITERAL, vec![(1, edit("host", "disk"))]));
    assert_eq!(&**file.bytes().unwrap(), b"on the disk\n");
    assert_eq!(file.doubt.unwrap().reason, FileReason::BaseFromDisk.into());
}

#[test]
fn only_a_hook_that_may_format_raises_a_doubt() {
    let doubt_after = |command: &str| {
        let hook = Fact::HookRan(HookRun {
            command: command.to_owned(),
            output: String::new(),
        });
        let file = final_file(&TestSource(&LITERAL, vec![(1, write("a\n")), (2, hook)]));
        file.doubt.map(|doubt| doubt.reason.to_string())
    };
    assert_eq!(doubt_after("echo done"), None);
    assert_eq!(
        doubt_after("./format.sh").unwrap(),
        "the hook `./format.sh` may have reformatted it"
    );
}
