//! What each key and the mouse wheel do.

use ratatui::crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEvent, MouseEventKind,
};

use super::draw::list_width;
use super::items::{Choice, VersionRef};
use super::preview::View;
use super::state::{Field, Mode, Search, State};

const WHEEL_LINES: isize = 3;
const SIDEWAYS_COLUMNS: u16 = 16;

pub const HELP: [(&str, &str); 17] = [
    (
        "↑ ↓  k j",
        "Move. [ and ] move a page; g and G go to the top and bottom",
    ),
    (
        "Enter →  l",
        "Open a project, a file's versions, or the preview alone",
    ),
    ("Esc ←  h", "Go back"),
    (
        "Tab  1 2 3",
        "Show the content, its change, or the diff against the disk",
    ),
    (
        "PgUp PgDn",
        "Scroll the preview. So do J, K, Ctrl-D, Ctrl-U and the wheel",
    ),
    ("<  >", "Scroll the preview sideways"),
    ("z", "Show the preview at full width, or the list again"),
    ("/", "Filter the names in this list"),
    ("s", "Search the text of every version in this project"),
    ("S", "Search all projects, and your prompts"),
    ("Space", "Mark a loss, a file or a version"),
    (
        "a",
        "Mark all listed files that changed, or clear the marks",
    ),
    ("r", "Restore in place. It shows the diff and asks first"),
    ("e", "Export into a new folder"),
    ("p", "Export as a patch for the files on disk"),
    ("?", "Show this help"),
    ("q  Ctrl-C", "Quit"),
];

/// What a key asks for that is more than a change of the state.
pub enum Request {
    Quit,
    Restore(Vec<Choice>),
    Export(Export),
}

pub struct Export {
    pub choices: Vec<Choice>,
    pub format: ExportFormat,
    pub path: String,
}

#[derive(Clone, Copy)]
pub enum ExportFormat {
    Folder,
    Patch,
}

pub fn handle(state: &mut State, event: &Event) -> Option<Request> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => press(state, key),
        Event::Mouse(mouse) => {
            turn_wheel(state, mouse);
            None
        }
        _ => None,
    }
}

fn has_control(key: &KeyEvent) -> bool {
    // Windows reports AltGr, which types characters, as Ctrl with Alt.
    key.modifiers.contains(KeyModifiers::CONTROL) && !key.modifiers.contains(KeyModifiers::ALT)
}

fn press(state: &mut State, key: &KeyEvent) -> Option<Request> {
    if has_control(key) && key.code == KeyCode::Char('c') {
        return Some(Request::Quit);
    }
    state.message = None;
    match std::mem::replace(&mut state.mode, Mode::Browsing) {
        Mode::Help => None,
        Mode::Typing(field, text) => type_into(state, field, text, key),
        Mode::Browsing => browse(state, key),
    }
}

fn browse(state: &mut State, key: &KeyEvent) -> Option<Request> {
    let page = (state.size.height as isize - 7).max(1);
    match key.code {
        KeyCode::Char('d') if has_control(key) => state.scroll_by(page / 2),
        KeyCode::Char('u') if has_control(key) => state.scroll_by(-page / 2),
        _ if has_control(key) => {}
        KeyCode::Char('q') => return Some(Request::Quit),
        KeyCode::Char('?') => state.mode = Mode::Help,
        KeyCode::Down | KeyCode::Char('j') => move_or_scroll(state, 1),
        KeyCode::Up | KeyCode::Char('k') => move_or_scroll(state, -1),
        KeyCode::Char(']') => move_or_scroll(state, page),
        KeyCode::Char('[') => move_or_scroll(state, -page),
        KeyCode::End | KeyCode::Char('G') => move_or_scroll(state, isize::MAX),
        KeyCode::Home | KeyCode::Char('g') => move_or_scroll(state, isize::MIN),
        KeyCode::Enter | KeyCode::Right | KeyCode::Char('l') => state.enter(),
        KeyCode::Esc | KeyCode::Left | KeyCode::Backspace | KeyCode::Char('h') => state.go_back(),
        KeyCode::PageDown => state.scroll_by(page),
        KeyCode::PageUp => state.scroll_by(-page),
        KeyCode::Char('J') => state.scroll_by(1),
        KeyCode::Char('K') => state.scroll_by(-1),
        KeyCode::Char('>') => {
            state.scroll.column = state.scroll.column.saturating_add(SIDEWAYS_COLUMNS)
        }
        KeyCode::Char('<') => {
            state.scroll.column = state.scroll.column.saturating_sub(SIDEWAYS_COLUMNS)
        }
        KeyCode::Tab => state.view = state.view.next(),
        KeyCode::BackTab => state.view = state.view.next().next(),
        KeyCode::Char('1') => state.view = View::Content,
        KeyCode::Char('2') => state.view = View::Change,
        KeyCode::Char('3') => state.view = View::Disk,
        KeyCode::Char('z') => state.is_zoomed = !state.is_zoomed,
        KeyCode::Char('/') => {
            state.is_zoomed = false;
            state.mode = Mode::Typing(Field::Filter, state.level().filter.clone());
        }
        KeyCode::Char('s') if state.level().project.is_some() => {
            state.mode = Mode::Typing(Field::SearchHere, String::new());
        }
        KeyCode::Char('s' | 'S') => {
            state.mode = Mode::Typing(Field::SearchEverywhere, String::new())
        }
        KeyCode::Char(' ') => state.toggle_mark(),
        KeyCode::Char('a') => state.toggle_all_marks(),
        KeyCode::Char('r') => return ask_to_restore(state),
        KeyCode::Char('e') => ask_where(state, Field::ExportFolder, ""),
        KeyCode::Char('p') => ask_where(state, Field::ExportPatch, ".patch"),
        _ => {}
    }
    None
}

/// While the list is hidden, its keys scroll the preview.
fn move_or_scroll(state: &mut State, rows: isize) {
    if state.is_zoomed {
        state.scroll_by(rows);
    } else {
        state.level_mut().move_by(rows);
    }
}

fn turn_wheel(state: &mut State, mouse: &MouseEvent) {
    let direction = match mouse.kind {
        MouseEventKind::ScrollDown => 1,
        MouseEventKind::ScrollUp => -1,
        _ => return,
    };
    if mouse.column < list_width(state) {
        state.level_mut().move_by(direction);
    } else {
        state.scroll_by(direction * WHEEL_LINES);
    }
}

/// The chosen things, if all of them have content. Otherwise it says why not.
fn usable_choices(state: &mut State) -> Option<Vec<Choice>> {
    let choices = state.chosen();
    let lacking = versions(&choices).find(|it| it.file().list()[it.index].size.is_none());
    if let Some(version) = lacking {
        let (file, number) = (version.file(), version.index + 1);
        let status = file.list()[version.index].status.name();
        state.complain(&format!(
            "Version {number} of {} is {status}. Choose a complete version.",
            file.name()
        ));
        return None;
    }
    if choices.is_empty() {
        state.complain("Choose a loss, a file or a version first.");
        return None;
    }
    Some(choices)
}

fn versions(choices: &[Choice]) -> impl Iterator<Item = &VersionRef> {
    choices.iter().filter_map(|choice| match choice {
        Choice::Version(version) => Some(version),
        Choice::Loss(_) => None,
    })
}

fn ask_to_restore(state: &mut State) -> Option<Request> {
    let choices = usable_choices(state)?;
    if !choices[0].project().assessment().exists {
        state.complain("The project's folder is gone. Press e to export into a new one.");
    } else if versions(&choices).any(|version| !version.file().is_inside()) {
        state.complain("A file outside the project is never changed. Press e to export it.");
    } else {
        return Some(Request::Restore(choices));
    }
    None
}

fn ask_where(state: &mut State, field: Field, extension: &str) {
    if let Some(choices) = usable_choices(state) {
        let name = choices[0].project().project().root.name();
        let name = format!("{}-recovered{extension}", name.trim_start_matches('-'));
        state.mode = Mode::Typing(field, name);
    }
}

fn type_into(state: &mut State, field: Field, mut text: String, key: &KeyEvent) -> Option<Request> {
    match key.code {
        KeyCode::Enter => return submit(state, field, text),
        KeyCode::Esc => {
            if field == Field::Filter {
                state.level_mut().set_filter(String::new());
            }
            return None;
        }
        KeyCode::Down => state.level_mut().move_by(1),
        KeyCode::Up => state.level_mut().move_by(-1),
        KeyCode::Backspace => drop(text.pop()),
        KeyCode::Char('h') if has_control(key) => drop(text.pop()),
        KeyCode::Char('u') if has_control(key) => text.clear(),
        KeyCode::Char(typed) if !has_control(key) => text.push(typed),
        _ => {}
    }
    if field == Field::Filter && text != state.level().filter {
        state.level_mut().set_filter(text.clone());
    }
    state.mode = Mode::Typing(field, text);
    None
}

fn submit(state: &mut State, field: Field, text: String) -> Option<Request> {
    let format = match field {
        _ if text.is_empty() => return None,
        Field::Filter => return None,
        Field::SearchHere | Field::SearchEverywhere => {
            let project = state.level().project.clone();
            let project = project.filter(|_| field == Field::SearchHere);
            state.search = Some(Search { text, project });
            return None;
        }
        Field::ExportFolder => ExportFormat::Folder,
        Field::ExportPatch => ExportFormat::Patch,
    };
    Some(Request::Export(Export {
        choices: usable_choices(state)?,
        format,
        path: text,
    }))
}
