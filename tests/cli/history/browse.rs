//! `browse`, in real tmux.

use insta::assert_snapshot;

use super::terminal::Terminal;
use super::{COUPON, STUB, repository, shop_with_an_overwritten_function};
use crate::harness::Sandbox;
use crate::support::story::Story;

fn masked(screen: String) -> String {
    let id = regex::Regex::new(r"Loss [0-9a-f]{6}").unwrap();
    id.replace_all(&screen, "Loss ******").into_owned()
}

#[test]
fn it_finds_an_overwritten_function_and_restores_it() {
    let sandbox = shop_with_an_overwritten_function();
    let terminal = Terminal::run(&sandbox, "PAGER=cat ccrecover browse");
    terminal.wait_for("1 loss");
    let found = terminal
        .press(&["s", "applycoupon", "Enter"])
        .wait_for("function applyCoupon");
    assert_snapshot!("search", found);
    terminal.press(&["r"]).wait_for("[y/N]");
    assert_eq!(sandbox.read("shop/src/coupon.js"), STUB);
    let end = terminal.press(&["y", "Enter"]).wait_for("[exit 0]");
    assert!(
        end.contains("ccrecover history src/coupon.js --project ~/shop --restore 1"),
        "{end}"
    );
    assert_eq!(sandbox.read("shop/src/coupon.js"), COUPON);
    sandbox.run(&["undo", "--revert", "--yes", "--project", "shop"]);
    assert_eq!(sandbox.read("shop/src/coupon.js"), STUB);
}

#[test]
fn a_key_from_a_prompt_is_masked_in_prompts_commands_and_reasons() {
    let (sandbox, key) = (Sandbox::new(), "9f8e7d6c5b4a39281706abcd");
    Story::new()
        .prompt(&format!("the API key is {key}"))
        .write("api.json", "{}\n")
        .bash(&format!("./sync.sh {key} api.json"))
        .save(&sandbox);
    let terminal = Terminal::run(&sandbox, "ccrecover browse /home/dev/shop");
    let files = terminal.wait_for("may have changed");
    let versions = terminal.press(&["Enter"]).wait_for("Esc back");
    let timeline = terminal.press(&["h", "h"]).wait_for("What each prompt did");
    for screen in [files, versions, timeline] {
        assert!(
            screen.contains("9f8e7d****") && !screen.contains(&key[..8]),
            "{screen}"
        );
    }
}

#[test]
fn plain_commands_fill_the_terminal_and_cut_no_path() {
    let (sandbox, folder) = (Sandbox::new(), format!("/home/dev/{}", "long-".repeat(14)));
    let prompt = format!("Add the tax, {}and then stop", "and test it, ".repeat(6));
    Story::at(&folder)
        .prompt(&prompt)
        .write("tax.js", "1\n")
        .save(&sandbox);
    let command = format!("read go; ccrecover history --project {folder}");
    let terminal = Terminal::run(&sandbox, &command);
    terminal.tmux(&["resize-window", "-x", "150"]);
    let wide = terminal.press(&["Enter"]).wait_for("[exit 0]");
    assert!(wide.contains(&prompt), "{wide}");
    let piped = sandbox.run(&["history", "--project", &folder]).stdout;
    assert!(
        piped.starts_with(&folder) && !piped.contains(&prompt),
        "{piped}"
    );
}

#[test]
fn each_screen_fits_eighty_by_twenty_four() {
    let sandbox = shop_with_an_overwritten_function();
    let terminal = Terminal::run(&sandbox, "cd shop; ccrecover browse");
    let after = |keys: &[&str], text| masked(terminal.press(keys).wait_for(text));
    assert_snapshot!("loss", masked(terminal.wait_for("would come back")));
    assert_snapshot!("filter", after(&["/", "srcart"], "new Set()"));
    terminal.press(&["C-u", "cpjs", "Enter", "Enter", "k"]);
    assert_snapshot!("versions", after(&["Space"], "Version 2 of 2"));
    assert_snapshot!("change", after(&["Tab"], "+// TODO"));
    assert_snapshot!("against_disk", after(&["Down", "Tab"], "-// TODO"));
    assert_snapshot!("help", after(&["?"], "close the help"));
    assert_snapshot!("projects", after(&["q", "h", "h", "h"], "Tidy up"));
}

#[test]
fn a_loss_is_restored_through_undo_and_no_leaves_it_alone() {
    let sandbox = shop_with_an_overwritten_function();
    for (answer, expected) in [("n", STUB), ("y", COUPON)] {
        let terminal = Terminal::run(&sandbox, "PAGER=cat ccrecover browse shop");
        terminal.wait_for("would come back");
        terminal.press(&["Space", "r"]).wait_for("[y/N]");
        assert!(
            terminal
                .press(&[answer, "Enter"])
                .wait_for("[exit")
                .contains("ccrecover undo ")
        );
        assert_eq!(sandbox.read("shop/src/coupon.js"), expected);
    }
}

#[test]
fn exports_equal_what_the_printed_commands_write() {
    let sandbox = shop_with_an_overwritten_function();
    let terminal = Terminal::run(&sandbox, "ccrecover browse shop/src/coupon.js");
    terminal.tmux(&["resize-window", "-x", "200", "-y", "30"]);
    terminal.wait_for("function applyCoupon");
    terminal
        .press(&["e", "C-u", "shop", "Enter"])
        .wait_for("already exists");
    terminal.press(&["e", "Enter"]).wait_for("Wrote 1 file");
    terminal.press(&["p", "Enter"]).wait_for("Wrote a patch");
    let end = terminal.press(&["q"]).wait_for("[exit 0]");
    assert_eq!(sandbox.read("shop-recovered/src/coupon.js"), COUPON);
    let patch = sandbox.read("shop-recovered.patch");

    let commands: Vec<&str> = end
        .lines()
        .filter(|it| it.starts_with("  ccrecover"))
        .collect();
    sandbox.sh("rm -r shop-recovered shop-recovered.patch");
    Terminal::run(&sandbox, &commands.join("\n")).wait_for("[exit 0]");
    assert_eq!(sandbox.read("shop-recovered/src/coupon.js"), COUPON);
    assert_eq!(sandbox.read("shop-recovered.patch"), patch);
    sandbox.sh("git -C shop apply ../shop-recovered.patch");
    assert_eq!(sandbox.read("shop/src/coupon.js"), COUPON);
}

#[test]
fn odd_bytes_and_tiny_windows_cannot_upset_it_and_ctrl_c_gives_the_terminal_back() {
    let sandbox = Sandbox::new();
    let mut story = repository(&sandbox, "shop", r"printf 'a\0b' > image");
    let hostile = "\x1b]0;title\x07\x1b[2J日本\u{202e}\r\tend\n";
    story
        .prompt(hostile)
        .bash("cp image copy")
        .write("a\x1b[2J\nb", hostile)
        .save(&sandbox);
    sandbox.write("shop/a\x1b[2J\nb", hostile);
    sandbox.sh("cp shop/image shop/copy");
    let line = "stty -g > before; ccrecover browse shop; stty -g > after";
    let terminal = Terminal::run(&sandbox, line);
    assert_snapshot!(terminal.wait_for("1 \\u{1b}]0;title"));
    terminal.press(&["j"]).wait_for("binary file of 3 bytes");
    for (columns, rows) in [("1", "1"), ("9", "4"), ("120", "40")] {
        terminal.tmux(&["resize-window", "-x", columns, "-y", rows]);
        terminal
            .press(&["/", "copy", "Enter", "z", "z"])
            .press(&["h"]);
    }
    assert_eq!(terminal.wait_for(&"─".repeat(120)).lines().count(), 40);
    terminal.press(&["C-c"]).wait_for("[exit 0]");
    let modes = terminal.tmux(&[
        "display",
        "-p",
        "#{alternate_on}#{mouse_any_flag}#{cursor_flag}",
    ]);
    assert_eq!(modes.trim(), "001");
    assert_eq!(sandbox.read("before"), sandbox.read("after"));
}

#[test]
fn the_wheel_moves_the_list_or_scrolls_the_preview() {
    let (mut story, sandbox) = (Story::new(), Sandbox::new());
    let text: String = (1..=99).map(|number| format!("row{number}.\n")).collect();
    story
        .write("a", &text)
        .edit("a", "row50.", "changed")
        .save(&sandbox);
    let terminal = Terminal::run(&sandbox, "ccrecover browse /home/dev/shop");
    terminal.wait_for("would come back");
    let wheel_down = |column: u8| terminal.press(&["-l", &format!("\x1b[<65;{column};9M")]);
    wheel_down(5).wait_for("row1.");
    assert!(!wheel_down(60).wait_for("row17.").contains("row3."));
    terminal.press(&["Enter"]).wait_for("50 changed");
    terminal.press(&["r"]).wait_for("Press e to export");
}

#[test]
fn only_the_terminals_own_colours_are_used_and_none_with_no_color() {
    let sandbox = shop_with_an_overwritten_function();
    let colour = regex::Regex::new(r"\x1b\[(?:\d+;)*(3[0-8]|9[0-7])[;m]").unwrap();
    for (variable, has_colour) in [("", true), ("NO_COLOR=1", false)] {
        let terminal = Terminal::run(
            &sandbox,
            &format!("{variable} ccrecover browse shop/src/coupon.js"),
        );
        terminal.wait_for("function applyCoupon");
        let screen = terminal.tmux(&["capture-pane", "-p", "-e"]);
        assert_eq!(colour.is_match(&screen), has_colour, "{screen}");
        assert!(
            screen.contains("7m") && !screen.contains("38;2;"),
            "{screen}"
        );
    }
}

#[test]
fn without_a_terminal_it_names_the_plain_commands() {
    let run = Sandbox::new().run(&["browse"]);
    assert!(
        run.code == 2 && run.stderr.contains("ccrecover search TEXT"),
        "{run:?}"
    );
}
