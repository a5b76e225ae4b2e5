//! Losses that can be brought back. Each is staged in the sandbox that `shop` makes.

use super::{cart_with_tax, snapshot, source};
use crate::commits::session::Session;
use crate::harness::Sandbox;

/// The files that must be back afterwards, each with its path from the home folder and its text.
pub type Owed = Vec<(&'static str, String)>;
pub type Staging = (String, Box<dyn Fn(&Sandbox) -> Owed + Sync>);

fn named(name: &str, stage: impl Fn(&Sandbox) -> Owed + Sync + 'static) -> Staging {
    (name.to_owned(), Box::new(stage))
}

fn owed_cart() -> Owed {
    vec![("shop/cart.py", cart_with_tax())]
}

fn owed_tax() -> Owed {
    vec![("shop/tax.py", source("tax", 30))]
}

/// A session in `shop` that has changed `cart.py`.
fn changed_cart(sandbox: &Sandbox) -> Session<'_> {
    let mut session = Session::new(sandbox, "shop");
    session.read("cart.py").write("cart.py", &cart_with_tax());
    session
}

/// A session in `folder` that has written `tax.py`.
fn wrote_tax<'a>(sandbox: &'a Sandbox, folder: &str) -> Session<'a> {
    let mut session = Session::new(sandbox, folder);
    session.read("cart.py").write("tax.py", &source("tax", 30));
    session
}

/// Losses in a checkout that is still there.
pub fn in_the_checkout() -> Vec<Staging> {
    let mut all = Vec::new();
    for command in [
        "git reset --hard",
        "git checkout cart.py",
        "git checkout HEAD -- .",
        "git checkout -f",
        "git restore .",
        "git switch --discard-changes main",
        "git show HEAD:cart.py > cart.py",
        "git stash && git stash drop",
    ] {
        all.push(named(command, move |sandbox| {
            changed_cart(sandbox).bash(command);
            owed_cart()
        }));
    }
    for command in [
        "git clean -fd",
        "sed 's/value/amount/g' tax.py > tax.py",
        "cp .gitignore tax.py",
        "echo pass > stub && mv stub tax.py",
        "rm ta*.py",
    ] {
        all.push(named(command, move |sandbox| {
            wrote_tax(sandbox, "shop").bash(command);
            owed_tax()
        }));
    }
    for command in [
        "git reset -q --hard; git clean -qf",
        "git stash -qu; git stash drop -q",
    ] {
        all.push(named(&format!("by hand: {command}"), move |sandbox| {
            let mut session = changed_cart(sandbox);
            session.write("tax.py", &source("tax", 30)).by_hand(command);
            [owed_cart(), owed_tax()].concat()
        }));
    }
    all.extend([
        named("a session's stash, dropped by hand and pruned", |sandbox| {
            let mut session = changed_cart(sandbox);
            session
                .bash("git stash")
                .by_hand("git stash drop -q; git gc -q --prune=now");
            owed_cart()
        }),
        named("emptied by hand", |sandbox| {
            changed_cart(sandbox).by_hand(": > cart.py");
            owed_cart()
        }),
        named("back to the staged version by hand", |sandbox| {
            let mut session = wrote_tax(sandbox, "shop");
            session
                .bash("git add tax.py")
                .write("tax.py", &source("tax", 33));
            session.by_hand("git checkout -q tax.py");
            vec![("shop/tax.py", source("tax", 33))]
        }),
        named("a later edit of the same file", |sandbox| {
            let mut session = changed_cart(sandbox);
            session
                .bash("git checkout .")
                .by_hand("echo '# mine' >> cart.py");
            vec![("shop/cart.py", cart_with_tax() + "# mine\n")]
        }),
        named("an edit between a stash and its drop", |sandbox| {
            let mut session = changed_cart(sandbox);
            session
                .bash("git stash")
                .bash("echo '# later' >> cart.py")
                .bash("git stash drop");
            vec![("shop/cart.py", cart_with_tax() + "# later\n")]
        }),
        named("a Write over the user's own text", |sandbox| {
            sandbox.write("shop/cart.py", source("mine", 60));
            Session::new(sandbox, "shop")
                .read("cart.py")
                .write("cart.py", &source("cart", 2));
            vec![("shop/cart.py", source("mine", 60))]
        }),
        named("a staged file that was read in part", |sandbox| {
            sandbox.write("shop/mine.py", source("mine", 60));
            sandbox.sh("git -C shop add mine.py");
            let mut session = Session::new(sandbox, "shop");
            session
                .bash("git status --short")
                .bash("head -n 11 mine.py")
                .bash("git reset --hard");
            vec![("shop/mine.py", source("mine", 60))]
        }),
        named("a dropped stash with a file of the user's", |sandbox| {
            let mut session = wrote_tax(sandbox, "shop");
            session.by_hand("echo 'by hand' > mine.md");
            session.bash("git stash -u").bash("git stash drop");
            [owed_tax(), vec![("shop/mine.md", "by hand\n".to_owned())]].concat()
        }),
        named("hand edits that only a snapshot has", |sandbox| {
            let mut session = changed_cart(sandbox);
            session.by_hand("echo '# mine' >> cart.py; echo staged > new.md; git add new.md");
            snapshot(&session);
            session
                .bash("git reset --hard")
                .by_hand("git gc -q --prune=now");
            vec![
                ("shop/cart.py", cart_with_tax() + "# mine\n"),
                ("shop/new.md", "staged\n".to_owned()),
            ]
        }),
        named("a bundle and no session", |sandbox| {
            sandbox.write("shop/cart.py", cart_with_tax());
            assert_eq!(sandbox.run(&["salvage", "shop"]).code, 0);
            sandbox.sh("git -C shop checkout -q .");
            owed_cart()
        }),
        named("a file that was only read, with no repository", |sandbox| {
            sandbox.sh("cd shop; rm -rf .git .gitignore cart.py");
            sandbox.write("shop/text/method.md", source("method", 9));
            let mut session = Session::new(sandbox, "shop");
            session
                .read("text/method.md")
                .write("text/summary.md", "A summary.\n")
                .bash("rm -rf text");
            vec![
                ("shop/text/method.md", source("method", 9)),
                ("shop/text/summary.md", "A summary.\n".to_owned()),
            ]
        }),
    ]);
    all
}

/// Losses of a whole folder that belonged with `shop`.
pub fn of_a_folder() -> Vec<Staging> {
    vec![
        named("a worktree beside it", |sandbox| {
            sandbox.sh("git -C shop worktree add -q ../task -b task");
            wrote_tax(sandbox, "task");
            sandbox.sh("cd shop; git worktree remove --force ../task; git branch -qD task");
            vec![("task/tax.py", source("tax", 30))]
        }),
        named("a worktree of the client's", |sandbox| {
            sandbox.sh("git -C shop worktree add -q .claude/worktrees/one -b worktree-one");
            wrote_tax(sandbox, "shop/.claude/worktrees/one");
            sandbox.sh("cd shop; git worktree remove --force .claude/worktrees/one; git branch -qD worktree-one");
            vec![("one-recovered/tax.py", source("tax", 30))]
        }),
        named("a clone beside it", |sandbox| {
            sandbox.sh("git clone -q shop second");
            wrote_tax(sandbox, "second").lose();
            vec![("second/tax.py", source("tax", 30))]
        }),
        named("a worktree that was salvaged", |sandbox| {
            sandbox.sh("git -C shop worktree add -q ../task -b task");
            wrote_tax(sandbox, "task").by_hand("echo 'by hand' > mine.md");
            assert_eq!(sandbox.run(&["salvage", "task"]).code, 0);
            sandbox.sh("git -C shop worktree remove --force ../task");
            vec![
                ("task/tax.py", source("tax", 30)),
                ("task/mine.md", "by hand\n".to_owned()),
            ]
        }),
    ]
}
