//! The library, used as another crate would use it. Each test runs with a temporary home.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use ccrecover::{
    ErrorKind, FileStatus, Progress, Recovery, RecoveryBuilder, Restore, Salvage, Scan,
    SessionState, Stage, Target, Verify,
};

use crate::harness::{Sandbox, with_temporary_home};
use crate::replay::story::{PROJECT, Story};

fn builder<'a>(sandbox: &Sandbox, story: &Story) -> RecoveryBuilder<'a> {
    story.save(sandbox);
    Recovery::builder(PROJECT).claude_dir(sandbox.path("claude"))
}

fn edited_file() -> Story {
    let mut story = Story::new();
    story.write("a.txt", "one\n").edit("a.txt", "one", "two");
    story
}

/// A repository in `shop`, with one commit of `a.txt` from before any story.
fn with_repository() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z
        git init -q shop && cd shop && echo one > a.txt && git add . && git commit -qm Start",
    );
    sandbox
}

/// Cancels once `stage` has advanced, and counts how far it got.
struct CancelDuring {
    stage: Stage,
    advanced: Mutex<Option<u64>>,
}

impl CancelDuring {
    fn new(stage: Stage) -> Self {
        let advanced = Mutex::new(None);
        Self { stage, advanced }
    }

    fn advanced(&self) -> u64 {
        self.advanced.lock().unwrap().unwrap_or(0)
    }
}

impl Progress for CancelDuring {
    fn start(&self, stage: Stage, _total: u64) {
        if stage == self.stage {
            *self.advanced.lock().unwrap() = Some(0);
        }
    }

    fn advance(&self, amount: u64) {
        if let Some(advanced) = &mut *self.advanced.lock().unwrap() {
            *advanced += amount;
        }
    }

    fn is_cancelled(&self) -> bool {
        self.advanced() > 0
    }
}

#[test]
fn files_and_versions_are_listed_with_their_content() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        let mut story = edited_file();
        let edited = SystemTime::from(story.time);
        story.edit("b.txt", "x", "y");
        let recovery = builder(&sandbox, &story).run().unwrap();
        let [exact, partial] = &recovery.files()[..] else {
            panic!("{:?}", recovery.files());
        };
        assert_eq!((exact.path(), exact.status()), ("a.txt", FileStatus::Exact));
        assert_eq!(exact.content().unwrap(), b"two\n");
        assert_eq!(partial.status(), FileStatus::Partial);
        assert!(partial.reason().is_some() && partial.content().is_none());

        let versions = recovery.versions("a.txt");
        let contents: Vec<_> = versions.iter().map(|it| it.content().unwrap()).collect();
        assert_eq!(contents, [b"one\n", b"two\n"]);
        assert_eq!(versions[1].time(), edited);

        let until = |time| builder(&sandbox, &story).until(time).run().unwrap().files();
        assert_eq!(
            until(edited - Duration::from_secs(2))[0].content().unwrap(),
            b"one\n"
        );
        assert_eq!(until(edited + Duration::from_secs(1 << 60)).len(), 2);
    });
}

#[test]
fn only_applying_a_plan_writes_and_it_keeps_what_is_there() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        let recovery = builder(&sandbox, &edited_file()).run().unwrap();
        let plan = recovery.plan(Target::Directory(sandbox.path("out")));
        let preview = plan.preview().unwrap();
        let places: Vec<_> = preview.files().collect();
        assert_eq!(places, [("a.txt", sandbox.path("out/a.txt"))]);
        assert!(preview.is_whole() && !sandbox.path("out").exists());

        sandbox.write("out/a.txt", "mine\n");
        assert!(!plan.apply().unwrap().is_whole());
        assert_eq!(sandbox.read("out/a.txt"), "mine\n");

        let replaced = plan.replace_differing_files().apply().unwrap();
        assert_eq!(sandbox.read("out/a.txt"), "two\n");
        assert_eq!(
            sandbox.read(replaced.backup().unwrap().join("a.txt")),
            "mine\n"
        );
    });
}

#[test]
fn commits_go_to_a_branch_or_a_worktree() {
    with_temporary_home(|| {
        let (sandbox, mut story) = (with_repository(), Story::new());
        story
            .edit("a.txt", "one", "two")
            .bash("git commit -qam Second")
            .write("b.txt", "new\n");
        let recovery = builder(&sandbox, &story)
            .repository(sandbox.path("shop"))
            .run()
            .unwrap();
        let commits = recovery.commits();
        assert_eq!(
            commits.iter().map(|it| it.subject()).collect::<Vec<_>>(),
            ["Second"]
        );

        let plan = recovery.plan(Target::Branch("back".into()));
        assert_eq!(plan.preview().unwrap().branch(), Some("back"));
        assert_eq!(sandbox.sh("git -C shop branch --list back"), "");
        plan.apply().unwrap();
        assert_eq!(sandbox.sh("git -C shop rev-parse back"), commits[0].id());

        recovery
            .plan(Target::Worktree(sandbox.path("task")))
            .apply()
            .unwrap();
        assert_eq!(sandbox.sh("git -C task status --short"), "?? b.txt");

        let refusal = recovery
            .plan(Target::Branch("main".into()))
            .apply()
            .unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Refused);
    });
}

#[test]
fn discarded_work_is_a_loss() {
    with_temporary_home(|| {
        let (sandbox, mut story) = (with_repository(), Story::new());
        story
            .edit("a.txt", "one", "two")
            .bash("git reset -q --hard");
        let recovery = builder(&sandbox, &story)
            .repository(sandbox.path("shop"))
            .run()
            .unwrap();
        let losses = recovery.losses();
        assert_eq!(losses[0].paths().collect::<Vec<_>>(), ["a.txt"]);
        assert!(losses[0].description().contains("reset"));
    });
}

#[test]
fn an_unknown_project_has_its_own_kind_of_error_and_a_hint() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        edited_file().save(&sandbox);
        let builder = Recovery::builder("/home/dev/shoq").claude_dir(sandbox.path("claude"));
        let error = builder.run().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NothingRecorded);
        assert!(error.hint().unwrap().contains(PROJECT));
    });
}

#[test]
fn a_cancelled_recovery_stops_early() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        let cancel_during = |stage| {
            let progress = CancelDuring::new(stage);
            let result = builder(&sandbox, &edited_file()).progress(&progress).run();
            assert_eq!(result.unwrap_err().kind(), ErrorKind::Cancelled);
            progress.advanced()
        };
        cancel_during(Stage::Reading);
        assert_eq!(cancel_during(Stage::Replaying), 1);
    });
}

#[test]
fn a_salvaged_worktree_is_verified_and_restored() {
    with_temporary_home(|| {
        let sandbox = with_repository();
        sandbox.sh("cd shop && echo two > a.txt && git add . && echo new > b.txt");
        let bundle = sandbox.path("shop.tar.gz");
        let salvage = Salvage::new(sandbox.path("shop"))
            .self_contained()
            .archive();
        assert!(salvage.run(&bundle).unwrap().is_complete());
        sandbox.sh("rm -rf shop");
        assert!(Verify::new(&bundle).run().unwrap().passed());
        assert!(
            Restore::new(&bundle)
                .run(sandbox.path("back"))
                .unwrap()
                .is_complete()
        );
        assert_eq!(
            sandbox.sh("git -C back status --short"),
            "M  a.txt\n?? b.txt"
        );

        let refusal = Restore::new(&bundle).run(sandbox.path("back")).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Refused);
    });
}

#[test]
fn verify_names_a_recovered_file_that_changed() {
    with_temporary_home(|| {
        let sandbox = Sandbox::new();
        let recovery = builder(&sandbox, &edited_file()).run().unwrap();
        recovery
            .plan(Target::Directory(sandbox.path("out")))
            .apply()
            .unwrap();
        let verify = || Verify::new(sandbox.path("out")).run().unwrap();
        assert!(verify().passed());
        sandbox.write("out/a.txt", "other\n");
        assert!(!verify().passed());
        assert_eq!(
            verify().problems(),
            ["a.txt has changed since it was recovered"]
        );
    });
}

#[test]
fn a_scan_finds_a_session_that_died_in_a_call() {
    with_temporary_home(|| {
        let (sandbox, mut story) = (Sandbox::new(), Story::new());
        story
            .prompt("Build it")
            .ask("Bash", serde_json::json!({"command": "make"}));
        story.save(&sandbox);
        let scan = || Scan::new().claude_dir(sandbox.path("claude"));
        assert_eq!(scan().run().unwrap().sessions().count(), 0);
        let report = scan().all().grace(Duration::ZERO).run().unwrap();
        let found: Vec<_> = report.sessions().map(|it| (it.id(), it.state())).collect();
        assert_eq!(found, [(&*story.session, SessionState::Owed)]);
    });
}

#[test]
fn a_cancelled_salvage_stops_within_a_file_and_leaves_a_bundle_that_fails_verification() {
    with_temporary_home(|| {
        const SIZE: usize = 8 << 20;
        let sandbox = with_repository();
        sandbox.write("shop/large.bin", vec![7; SIZE]);
        let progress = CancelDuring::new(Stage::Saving);
        let salvage = Salvage::new(sandbox.path("shop")).progress(&progress);
        let error = salvage.run(sandbox.path("bundle")).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Cancelled);
        assert!(progress.advanced() < SIZE as u64);
        let verification = Verify::new(sandbox.path("bundle")).run();
        assert!(!verification.is_ok_and(|it| it.passed()));
    });
}

#[test]
fn restore_verify_and_scan_can_be_cancelled() {
    struct AtOnce;
    impl Progress for AtOnce {
        fn is_cancelled(&self) -> bool {
            true
        }
    }
    with_temporary_home(|| {
        let sandbox = with_repository();
        let (bundle, out) = (sandbox.path("bundle"), sandbox.path("out"));
        assert!(
            Salvage::new(sandbox.path("shop"))
                .run(&bundle)
                .unwrap()
                .is_complete()
        );
        let recovery = builder(&sandbox, &edited_file()).run().unwrap();
        recovery
            .plan(Target::Directory(out.clone()))
            .apply()
            .unwrap();
        let scan = Scan::new().claude_dir(sandbox.path("claude")).all();
        let errors = [
            Restore::new(&bundle)
                .progress(&AtOnce)
                .run(sandbox.path("back"))
                .unwrap_err(),
            Verify::new(&bundle).progress(&AtOnce).run().unwrap_err(),
            Verify::new(&out).progress(&AtOnce).run().unwrap_err(),
            scan.progress(&AtOnce).run().unwrap_err(),
        ];
        assert_eq!(errors.map(|it| it.kind()), [ErrorKind::Cancelled; 4]);
        assert!(!sandbox.path("back").exists());
    });
}
