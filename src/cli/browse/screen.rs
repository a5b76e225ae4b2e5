//! Takes over the terminal, and gives it back however the browser ends.

use std::io::{self, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ratatui::Terminal;
use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{DisableMouseCapture, EnableMouseCapture};
use ratatui::crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use ratatui::crossterm::{cursor, execute};
use ratatui::layout::Size;

use super::draw;
use super::state::State;

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen(Terminal<CrosstermBackend<Stdout>>);

impl Screen {
    pub fn enter() -> io::Result<Self> {
        // ratatui's own hook would also leave the screen for a panic that a replay catches.
        let (report, main_thread) = (std::panic::take_hook(), thread::current().id());
        std::panic::set_hook(Box::new(move |panic| {
            if thread::current().id() == main_thread {
                give_back();
            }
            // The loader shows a panic of the background work as an error.
            if !IS_TAKEN.load(Ordering::Relaxed) {
                report(panic);
            }
        }));
        let screen = Self(Terminal::new(CrosstermBackend::new(io::stdout()))?);
        IS_TAKEN.store(true, Ordering::Relaxed);
        terminal::enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture)?;
        Ok(screen)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.0.size()
    }

    pub fn draw(&mut self, state: &State) -> io::Result<()> {
        self.0.draw(|frame| draw::draw(state, frame)).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    if IS_TAKEN.swap(false, Ordering::Relaxed) {
        // If the terminal is gone, there is nobody to tell.
        let _ = execute!(
            io::stdout(),
            DisableMouseCapture,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = terminal::disable_raw_mode();
    }
}
