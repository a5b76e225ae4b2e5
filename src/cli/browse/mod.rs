//! `browse`: a full-screen browser of projects, losses, files and versions.
//!
//! `keys` and `load` change the `State`, and `draw` is a function of that state alone.

mod actions;
mod draw;
mod highlight;
mod items;
mod keys;
mod load;
mod preview;
mod rows;
mod screen;
mod state;
mod text;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use ratatui::crossterm::event;

use super::ui::Ui;
use super::{Common, Outcome};
use crate::api::project::absolute;
use crate::base::error::hinted;
use crate::base::paths::AbsPath;
use crate::losses::checkout_of;
use actions::Done;
use items::Choice;
use keys::Request;
use load::Loader;
use screen::Screen;
use state::{Destination, State};

/// How long to wait for a key before looking at the background work again.
const BUSY_PAUSE: Duration = Duration::from_millis(4);
const IDLE_PAUSE: Duration = Duration::from_secs(1);

/// Browse projects, lost work and file versions interactively
///
/// Nothing changes until you restore or export something. Press ? for the keys.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ccrecover browse                   this project's files, or else all projects
  ccrecover browse ~/shop
  ccrecover browse src/cart.js       the versions of one file")]
pub struct Args {
    /// A project, even if it is gone, or a file in one [default: the current directory]
    path: Option<String>,
}

pub fn run(args: &Args, common: &Common, ui: &mut Ui) -> Result<Outcome> {
    let is_dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
    if ui.json || is_dumb || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err(hinted(
            "browse needs a terminal",
            "`ccrecover history`, `ccrecover diff` and `ccrecover search TEXT` print the same, and take --json",
        ));
    }
    let mut state = State::new(destination(args.path.as_deref())?);
    state.has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    let mut done = Done::new(common);
    let to_restore = interact(
        &mut state,
        Loader::new(common.claude_dir()?, common.sources.places()),
        &mut done,
    );
    let outcome = to_restore.and_then(|choices| done.restore(&choices, ui));
    done.print(ui);
    // The process is about to end, and freeing a long history takes a noticeable time.
    std::mem::forget(state);
    outcome
}

/// Where to begin. The home directory is no project, so there it is the list of all.
fn destination(given: Option<&str>) -> Result<Option<Destination>> {
    let path = absolute(given.unwrap_or("."))?;
    let place = Path::new(&path);
    let is_home = crate::base::home::user_home().is_ok_and(|home| home == place);
    if given.is_none() && (is_home || place.parent().is_none()) {
        return Ok(None);
    }
    // A file that was deleted still has its folder, and a project that was deleted is no file's name.
    let is_file = place.is_file() || (!place.exists() && place.extension().is_some());
    let folder = place.parent().filter(|folder| is_file && folder.is_dir());
    let project = checkout_of(folder.unwrap_or(place));
    Ok(Some(Destination {
        project: project.to_string_lossy().into_owned(),
        file: folder.map(|_| AbsPath::new(&path)),
        version: None,
    }))
}

/// Runs until the user leaves. Returns what they asked to have restored.
fn interact(state: &mut State, mut loader: Loader, done: &mut Done<'_>) -> Result<Vec<Choice>> {
    let mut screen = Screen::enter()?;
    let mut has_changed = true;
    loop {
        if has_changed {
            state.size = screen.size()?;
            screen.draw(state)?;
        }
        has_changed = loader.update(state);
        let mut pause = if has_changed || loader.is_busy() {
            BUSY_PAUSE
        } else {
            IDLE_PAUSE
        };
        // All waiting keys are taken first, so that a held key never queues up redraws.
        while event::poll(pause)? {
            (has_changed, pause) = (true, Duration::ZERO);
            match keys::handle(state, &event::read()?) {
                None => {}
                Some(Request::Quit) => return Ok(Vec::new()),
                Some(Request::Restore(choices)) => return Ok(choices),
                Some(Request::Export(export)) => match done.export(&export) {
                    Ok(summary) => state.exported(summary),
                    Err(error) => state.fail(&error),
                },
            }
        }
    }
}
