//! Editors' data as a source of events.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::data_folder::{DataFolder, children, name_of};
use super::history::{self, INDEX, Index, Record};
use super::{buffers, unindexed};
use crate::base::paths::{AbsPath, Platform, Project};
use crate::base::text::pattern;
use crate::facts::timeline::{Completeness, Place};
use crate::facts::{Action, CallContext, CallKind, Event, SessionId, SourceId};
use crate::sources::source::{EventSink, EventSource, ReadReport, Transcript};
use crate::sources::uri::Uri;

pub struct EditorSource<'a> {
    project: &'a Project,
    /// What may belong to the project, by its path.
    found: BTreeMap<PathBuf, (&'a DataFolder, Found)>,
    /// How the URIs of this machine's files start.
    prefixes: BTreeSet<String>,
    files_by_folder_name: OnceLock<HashMap<String, AbsPath>>,
}

enum Found {
    History(AbsPath, Index),
    /// A folder of history whose index is not written yet.
    Unindexed,
    DamagedIndex,
    Buffer(AbsPath),
}

impl<'a> EditorSource<'a> {
    /// Reads every index, since only that says whose history a folder holds.
    pub fn new(project: &'a Project, folders: &'a [DataFolder]) -> Self {
        let mut source = Self {
            project,
            found: BTreeMap::new(),
            prefixes: BTreeSet::from(["file://".to_owned()]),
            files_by_folder_name: OnceLock::new(),
        };
        for data in folders {
            let folders = children(&data.history());
            let indexes: Vec<_> = folders.par_iter().map(|it| read_index(it)).collect();
            for (folder, index) in folders.into_iter().zip(indexes) {
                let found = match index {
                    Ok(index) => source.own_history(data, index),
                    Err(error) if error.kind() == ErrorKind::NotFound => Some(Found::Unindexed),
                    Err(error) if error.kind() == ErrorKind::NotADirectory => None,
                    Err(_) => Some(Found::DamagedIndex),
                };
                source.found.extend(found.map(|it| (folder, (data, it))));
            }
            for (copy, file) in buffers::list(data, project) {
                source.found.insert(copy, (data, Found::Buffer(file)));
            }
        }
        source
    }

    fn own_history(&mut self, data: &DataFolder, index: Index) -> Option<Found> {
        let uri = Uri::parse(&index.resource).filter(|uri| data.is_local(uri))?;
        if !uri.authority.is_empty() {
            let prefix = format!("{}://{}", uri.scheme, uri.authority);
            self.prefixes.insert(prefix);
        }
        let file = data.file_of(&index.resource, self.project)?;
        Some(Found::History(file, index))
    }

    fn file_by_hash(&self, folder: &Path, sink: &EventSink<'_>) -> Option<&AbsPath> {
        let known = sink.files_of_earlier_sources;
        self.files_by_folder_name
            .get_or_init(|| unindexed::files_by_folder_name(self.project, known, &self.prefixes))
            .get(name_of(folder))
    }

    fn push(&self, data: &DataFolder, records: Vec<Record>, sink: &mut EventSink<'_>) {
        for (order, record) in (0..).zip(records) {
            let call_context = Arc::new(CallContext {
                source: sink.source,
                call_id: String::new(),
                kind: CallKind::Editor(data.editor.clone()),
                session: SessionId::default(),
                agent: None,
                transcript: sink.transcript,
                line: order,
                started: record.time,
                time: record.time,
                cwd: self.project.root.clone(),
                platform: Platform::of(&self.project.spelled),
                branch: "".into(),
                client_version: "".into(),
            });
            let event = Event {
                call_context,
                action: Action::File(record.path, record.fact),
            };
            let place = Place {
                time: record.time,
                order,
                stream: None,
            };
            sink.push(event, place, Completeness::default());
        }
    }
}

impl EventSource for EditorSource<'_> {
    fn id(&self) -> SourceId {
        SourceId::Editor
    }

    fn transcripts(&self) -> Vec<Transcript> {
        let describe = |path: &PathBuf| Transcript {
            path: path.clone(),
            bytes: 0,
        };
        self.found.keys().map(describe).collect()
    }

    fn read(&self, path: &Path, sink: &mut EventSink<'_>) -> io::Result<Option<ReadReport>> {
        let (data, found) = &self.found[path];
        let mut report = ReadReport::default();
        let (warnings, index_path) = (&mut report.warnings, path.join(INDEX));
        let records = match found {
            Found::Buffer(file) => vec![buffers::record(path, file)?],
            Found::History(file, index) if index.version == 1 => {
                history::records(path, file, &index.entries, self.project, warnings)
            }
            Found::History(file, index) => {
                warnings.push(format!(
                    "{}: skipped the history of {}, which has the unknown format {}",
                    index_path.display(),
                    file.name(),
                    index.version
                ));
                Vec::new()
            }
            Found::Unindexed | Found::DamagedIndex => {
                let file = self.file_by_hash(path, sink);
                let file = file
                    .cloned()
                    .or_else(|| named_in(&index_path, data, self.project));
                let Some(file) = file else { return Ok(None) };
                if matches!(found, Found::DamagedIndex) {
                    warnings.push(format!(
                        "{}: it is damaged, so the versions of {} are dated by their copies",
                        index_path.display(),
                        file.name()
                    ));
                }
                history::records(path, &file, &[], self.project, warnings)
            }
        };
        self.push(data, records, sink);
        Ok(Some(report))
    }
}

fn read_index(folder: &Path) -> io::Result<Index> {
    let bytes = history::read_plain_file(&folder.join(INDEX))?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    Ok(serde_json::from_slice(json)?)
}

/// The project's file that the remains of a damaged index still name.
fn named_in(index: &Path, data: &DataFolder, project: &Project) -> Option<AbsPath> {
    let bytes = history::read_plain_file(index).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let found = pattern!(r#""resource": ?"([^"]+)""#).captures(&text)?;
    data.file_of(&found[1], project)
}
