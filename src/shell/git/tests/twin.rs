//! Runs each command in a real repository and in the model, and compares the two.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use crate::base::paths::{AbsPath, Platform, Project};
use crate::facts::{CallContext, CallKind, Command, Ending, SessionId, SourceId, TranscriptId};
use crate::git::object::Id;
use crate::git::repository::Repository;
use crate::model::checkout::CommitRef;
use crate::model::context::ReplayContext;
use crate::model::entry::{Body, Entry, Mode};
use crate::model::world::World;

use crate::test_support::sandbox::{Run, Sandbox};
use crate::test_support::story::{PROJECT, Story};
use crate::{FileStatus, Recovery};

type Files = BTreeMap<String, (Vec<u8>, Mode)>;

const START: &str = "
    mkdir -p work/src/deep && cd work && git init -q
    seq 101 120 > a.txt; seq 201 220 > src/b.txt; seq 301 320 > src/deep/c.txt; echo '*.log' > .gitignore
    git add -A && git commit -qm Start
    git checkout -qb side && sed -i s/218/side/ src/b.txt && seq 401 420 > side.txt && git add -A && git commit -qm Side
    git checkout -q main && cp -r .git ../start.git";

/// How many files were compared, and how many of those the model vouched for.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub files: usize,
    pub vouched: usize,
}

/// What the model starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Given {
    /// The repository as it was before the first command.
    Repository,
    /// Only a Read of each file.
    FilesOnly,
}

pub struct Twin {
    pub sandbox: Sandbox,
    pub world: World,
    pub tally: Tally,
    story: Story,
    has_repository: bool,
    /// Every command and its output, for the message of a failure.
    log: String,
}

impl Twin {
    pub fn new(given: Given) -> Self {
        let has_repository = given == Given::Repository;
        let (sandbox, mut story) = (Sandbox::new(), Story::new());
        sandbox.sh(&format!(
            "export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z\n{START}"
        ));
        let repository = has_repository
            .then(|| Arc::new(Repository::open(&sandbox.path("start.git"), &[""; 0]).unwrap()));
        let context = ReplayContext::new(
            Project::new(PROJECT),
            AbsPath::new(PROJECT),
            Platform::Linux,
            repository,
        );
        let mut world = World::new(Arc::new(context), call_context(&story));
        world.git.branch = Some("main".into());
        if has_repository {
            world.start_at(CommitRef::Real(
                Id::parse(&sandbox.sh("git -C work rev-parse HEAD")).unwrap(),
            ));
        } else {
            for (name, (bytes, _)) in on_disk(&sandbox) {
                story.read(&name, str::from_utf8(&bytes).unwrap());
                let entry = Entry::of(Body::Bytes(bytes.into()));
                world.first_seen.insert_mut(path(&name), entry.clone());
                world.set(&path(&name), entry);
            }
        }
        Self {
            sandbox,
            world,
            tally: Tally::default(),
            story,
            has_repository,
            log: String::new(),
        }
    }

    /// Runs a command on both sides. Whatever the model is sure of must then be as it really is.
    #[track_caller]
    pub fn run(&mut self, text: &str) -> &mut Self {
        let mut bash = self.sandbox.program("bash");
        let date = format!("{} +0000", self.story.time.timestamp() + 1);
        bash.envs([
            ("GIT_AUTHOR_DATE", &*date),
            ("GIT_COMMITTER_DATE", &date),
            ("GIT_EDITOR", "true"),
        ]);
        let run = Run::from(
            bash.current_dir(self.sandbox.path("work"))
                .args(["-c", text])
                .output()
                .unwrap(),
        );
        let output = format!("{}{}", run.stdout, run.stderr)
            .trim_end()
            .to_owned();
        self.log += &format!("$ {text}\n{output}\n[{}]\n", run.code);
        self.story.ran(text, run.code, &output);
        self.world.now = call_context(&self.story);
        self.world.losses.clear();
        let ending = if run.code == 0 {
            Ending::Succeeded
        } else {
            Ending::Failed
        };
        let record = Command {
            text: text.into(),
            ignores_errexit: true,
            ending,
            output,
            output_whole: true,
            ..Command::default()
        };
        self.world = crate::shell::replay(&self.world, &record).world;
        self.compare();
        self
    }

    #[track_caller]
    fn compare(&mut self) {
        let real = git2::Repository::open(self.sandbox.path("work")).unwrap();
        let world = self.world.clone();
        let disk = on_disk(&self.sandbox);
        self.check("the disk", &disk, world.work.changes.keys(), |path| {
            world.get(path)
        });
        // In the middle of a rebase the model's HEAD already stands at the last step.
        if world.git.interrupted.is_none()
            && real.state() == git2::RepositoryState::Clean
            && !real.index().unwrap().has_conflicts()
        {
            let mut head = git2::Index::new().unwrap();
            head.read_tree(&real.head().unwrap().peel_to_tree().unwrap())
                .unwrap();
            for (name, index, tree) in [
                ("the index", real.index().unwrap(), world.git.index.clone()),
                ("HEAD", head, world.head_tree()),
            ] {
                self.check(
                    name,
                    &in_index(&real, &index),
                    tree.changes.keys(),
                    |path| tree.get(&world.context, path),
                );
            }
        }
    }

    #[track_caller]
    fn check<'p>(
        &mut self,
        place: &str,
        real: &Files,
        known: impl Iterator<Item = &'p AbsPath>,
        modelled: impl Fn(&AbsPath) -> Entry,
    ) {
        let known = known
            .filter_map(|path| self.world.context.in_checkout(path))
            .map(str::to_owned);
        for name in real.keys().cloned().chain(known).collect::<BTreeSet<_>>() {
            let (entry, real) = (modelled(&path(&name)), real.get(&name));
            let is_right = match &entry.body {
                _ if entry.doubt.is_some() => true,
                Body::Bytes(bytes) => real.is_some_and(|(real, mode)| {
                    **bytes == **real && (entry.assumed.mode || entry.mode == *mode)
                }),
                Body::Absent => real.is_none(),
                Body::ExistsUnread | Body::NotInGit | Body::NoInformation => true,
            };
            let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace('\n', " ");
            assert!(
                is_right,
                "{}\n{name} in {place} (repository: {})\nmodel {:?}\nreal  {:?}",
                self.log,
                self.has_repository,
                entry.bytes().map(|bytes| (text(bytes), entry.mode)),
                real.map(|(bytes, mode)| (text(bytes), mode))
            );
            if real.is_some() && place == "the disk" {
                self.tally.files += 1;
                self.tally.vouched += usize::from(entry.sure_bytes().is_some());
            }
        }
    }

    /// The model must be sure of every file on the disk and, given a repository, in the index and in HEAD.
    #[track_caller]
    pub fn assert_all_known(&mut self) -> &mut Self {
        for name in on_disk(&self.sandbox).keys() {
            let entry = self.world.get(&path(name));
            assert!(
                entry.sure_bytes().is_some(),
                "{}\n{name}: {:?}",
                self.log,
                entry.doubt
            );
        }
        for (list, tree) in [
            ("ls-files", &self.world.git.index),
            ("ls-tree -r --name-only HEAD", &self.world.head_tree()),
        ] {
            for name in self
                .sandbox
                .sh(&format!("git -C work {list}"))
                .lines()
                .filter(|_| self.has_repository)
            {
                assert!(
                    tree.get(&self.world.context, &path(name))
                        .sure_bytes()
                        .is_some(),
                    "{}\n{list}: {name}",
                    self.log
                );
            }
        }
        self
    }

    pub fn is_sure_of(&self, name: &str) -> bool {
        self.world.get(&path(name)).sure_bytes().is_some()
    }

    /// Replays the whole transcript, and checks each file that is called exact or deleted.
    #[track_caller]
    pub fn replay(&self, repository: Option<&str>) -> Recovery {
        self.story.save(&self.sandbox);
        let mut builder = Recovery::builder(PROJECT).claude_dir(self.sandbox.path("claude"));
        if let Some(name) = repository {
            builder = builder.repository(self.sandbox.path(name));
        }
        let recovery = builder.run().unwrap();
        let disk = on_disk(&self.sandbox);
        for file in recovery.files() {
            let real = disk.get(file.path()).map(|(bytes, _)| &bytes[..]);
            let is_right = match file.status() {
                FileStatus::Exact | FileStatus::Deleted => real == file.content(),
                _ => true,
            };
            assert!(is_right, "{}\nwith {repository:?}: {file:?}", self.log);
        }
        recovery
    }
}

pub fn path(name: &str) -> AbsPath {
    AbsPath::new(PROJECT).join(name)
}

fn call_context(story: &Story) -> Arc<CallContext> {
    Arc::new(CallContext {
        call_id: story.records.len().to_string(),
        kind: CallKind::Tool("Bash".into()),
        source: SourceId::Claude,
        session: SessionId::new(story.session.as_str()),
        agent: None,
        transcript: TranscriptId(0),
        line: 0,
        started: story.time,
        time: story.time,
        cwd: AbsPath::new(PROJECT),
        platform: Platform::Linux,
        branch: story.branch.as_str().into(),
        client_version: story.version.as_str().into(),
    })
}

fn on_disk(sandbox: &Sandbox) -> Files {
    let root = sandbox.path("work");
    let entries = walkdir::WalkDir::new(&root)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != ".git");
    let file = |entry: walkdir::DirEntry| {
        let name = entry
            .path()
            .strip_prefix(&root)
            .unwrap()
            .to_str()
            .unwrap()
            .to_owned();
        let mode = Mode::executable_if(
            fs::symlink_metadata(entry.path())
                .unwrap()
                .permissions()
                .mode()
                & 0o100
                != 0,
        );
        match fs::read_link(entry.path()) {
            Ok(target) => (
                name,
                (target.into_os_string().into_encoded_bytes(), Mode::Link),
            ),
            Err(_) => (name, (fs::read(entry.path()).unwrap(), mode)),
        }
    };
    entries
        .map(Result::unwrap)
        .filter(|entry| !entry.file_type().is_dir())
        .map(file)
        .collect()
}

fn in_index(repository: &git2::Repository, index: &git2::Index) -> Files {
    let file = |entry: git2::IndexEntry| {
        let bytes = repository.find_blob(entry.id).unwrap().content().to_vec();
        (
            String::from_utf8(entry.path).unwrap(),
            (bytes, Mode::from_git(entry.mode)),
        )
    };
    index.iter().map(file).collect()
}
