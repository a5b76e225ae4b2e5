//! Reads and writes text, in the encodings and with the line endings that PowerShell uses.

use super::Interpreter;
use super::cmdlets::Call;
use super::expressions::{joined, unknown};
use super::items::has_wildcard;
use crate::facts::Edition;
use crate::facts::reason::CommandProblem;
use crate::shell::redirects::OpenMode;
use crate::shell::state::{ExitStatus, Flow, Value, is_marked};
use crate::shell::streams::{Sink, Stream};
use crate::sources::text_view::{self, BOM};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// The default of `Set-Content` and `Get-Content`: the system's code page in Windows
    /// PowerShell, and UTF-8 in PowerShell 7.
    OfContent,
    /// The default of `Out-File` and `>`: UTF-16 in Windows PowerShell, and UTF-8 in PowerShell 7.
    OfOutFile,
    /// `-Encoding utf8`, which has a BOM only in Windows PowerShell.
    Utf8,
    Utf8WithBom,
    Utf8WithoutBom,
    Utf16,
    Ascii,
    Other,
}

impl Encoding {
    fn named(name: &str, default: Self) -> Self {
        match name {
            "" => default,
            "utf8" => Self::Utf8,
            "utf8bom" => Self::Utf8WithBom,
            "utf8nobom" => Self::Utf8WithoutBom,
            "unicode" => Self::Utf16,
            "ascii" => Self::Ascii,
            _ => Self::Other,
        }
    }
}

impl Interpreter<'_, '_> {
    /// Each item on a line of its own.
    pub(super) fn as_lines(&self, items: Vec<Value>) -> Value {
        let newline = if self.is_on_windows() { "\r\n" } else { "\n" };
        joined([items, vec![Value::default()]].concat(), newline)
    }

    /// The likeliest encoding of `text` in this edition, and whether it is certain.
    fn real_encoding(&self, encoding: Encoding, text: &str) -> (Encoding, bool) {
        use Encoding::{
            Ascii, OfContent, OfOutFile, Other, Utf8, Utf8WithBom, Utf8WithoutBom, Utf16,
        };
        match (encoding, self.state.edition) {
            (OfContent | OfOutFile | Utf8, Edition::Core) => (Utf8WithoutBom, true),
            (OfContent | Ascii, _) => (Utf8WithoutBom, text.is_ascii()),
            (OfOutFile | Utf8, Edition::Either) | (Other, _) => (Utf8WithoutBom, false),
            (OfOutFile, _) if self.state.is_client_tool => (Utf8WithBom, false),
            (OfOutFile, _) => (Utf16, true),
            (Utf8, _) => (Utf8WithBom, true),
            (Utf8WithBom | Utf8WithoutBom | Utf16, _) => (encoding, true),
        }
    }

    pub(super) fn write_text(
        &mut self,
        path: &Value,
        text: Value,
        encoding: Encoding,
        mode: OpenMode,
    ) -> Flow<()> {
        let word = path.text.replace('\\', "/");
        let old = self.shell.entry(&self.shell.file(&word));
        let start = old
            .bytes()
            .filter(|bytes| mode == OpenMode::Append && !bytes.is_empty());
        let (real, mut is_certain) = self.real_encoding(encoding, &text.text);
        if let Some(start) = start {
            // Only the start of a file has a BOM, so the editions agree on what follows it.
            is_certain |= encoding == Encoding::Utf8;
            is_certain &= text_view::is_utf16(start) == (real == Encoding::Utf16);
        }
        let has_bom = real != Encoding::Utf8WithoutBom && start.is_none();
        is_certain &= !(has_bom && text.text.is_empty());
        let whole = if has_bom {
            format!("{BOM}{}", text.text)
        } else {
            text.text
        };
        let bytes = if real == Encoding::Utf16 && !is_marked(&whole) {
            whole.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else {
            whole.into_bytes()
        };
        let mut doubt = text.doubt.or(path.doubt.clone());
        if !is_certain {
            // A later Read can confirm the text, but does not show a BOM.
            self.shell.assumptions.note_assumed_line_endings();
            doubt.get_or_insert_with(|| self.shell.new_doubt(CommandProblem::UnportableEncoding));
        }
        let io = self.state.io.clone();
        match self.shell.open(&word, mode, &io) {
            Some(sink @ Sink::File(_)) => self.shell.write(&sink, Stream { bytes, doubt })?,
            Some(_) => self.state.status = ExitStatus::Unknown,
            None => self.state.status = ExitStatus::Failed,
        }
        Ok(())
    }

    /// A file's text without its BOM. `None` if it cannot be read.
    pub(super) fn read_text(&mut self, path: &Value, encoding: Encoding) -> Option<Value> {
        let Stream { bytes, mut doubt } = self.shell.read_file(&path.text.replace('\\', "/"))?;
        let text = text_view::decode(&bytes);
        let is_utf8 = matches!(
            encoding,
            Encoding::Utf8 | Encoding::Utf8WithBom | Encoding::Utf8WithoutBom
        ) || (encoding == Encoding::OfContent && self.state.edition == Edition::Core);
        let is_certain =
            text.starts_with(BOM) || is_utf8 || (text.is_ascii() && encoding != Encoding::Utf16);
        if !is_certain || text.contains('\u{fffd}') {
            doubt.get_or_insert_with(|| self.shell.new_doubt(CommandProblem::UnportableEncoding));
        }
        Some(Value {
            text: text.strip_prefix(BOM).unwrap_or(&text).to_owned(),
            doubt: doubt.or(path.doubt.clone()),
        })
    }

    pub(super) fn get_content(&mut self, call: &Call) -> Vec<Value> {
        self.state.status = ExitStatus::Unknown;
        let bound = &call.bound;
        let [path] = &call.paths()[..] else {
            return unknown();
        };
        let is_pattern = has_wildcard(&path.text) && !bound.has("literalpath");
        if bound.is_unusual
            || is_pattern
            || self.error_about(&call.names, super::items::last_name(&path.text))
        {
            return unknown();
        }
        let encoding = Encoding::named(&bound.choice("encoding"), Encoding::OfContent);
        let Some(whole) = self
            .read_text(path, encoding)
            .filter(|text| !is_marked(&text.text))
        else {
            return unknown();
        };
        self.state.status = ExitStatus::of(true);
        if whole.text.is_empty() && whole.doubt.is_none() {
            return Vec::new();
        }
        if bound.has("raw") || whole.text.is_empty() {
            return vec![whole];
        }
        lines_of(&whole)
    }

    /// `Set-Content`, `Add-Content`, `Clear-Content`, `Out-File` and `Tee-Object`.
    pub(super) fn set_content(&mut self, mut call: Call) -> Flow<Vec<Value>> {
        let name = call.names[0].clone();
        let clears = name == "clear-content";
        let piped = if clears { None } else { call.input.take() };
        let bound = &call.bound;
        let given = bound.items("value").or(bound.items("inputobject"));
        // With no items at all, a file may be emptied or left alone.
        let is_unusual = bound.is_unusual || (piped.is_some() && given.is_some());
        let items = given.or(piped).unwrap_or_default();
        let is_unusual = is_unusual || (items.is_empty() && !clears);
        let default = if name.ends_with("-content") {
            Encoding::OfContent
        } else {
            Encoding::OfOutFile
        };
        let encoding = Encoding::named(&bound.choice("encoding"), default);
        let appends = name == "add-content" || bound.has("append");
        let mode = if appends {
            OpenMode::Append
        } else {
            OpenMode::Truncate
        };
        let text = if bound.has("nonewline") {
            joined(items.clone(), "")
        } else {
            self.as_lines(items.clone())
        };
        for path in call.paths() {
            let is_pattern = has_wildcard(&path.text) && !bound.has("literalpath");
            let is_there = self
                .shell
                .entry(&self.shell.file(&path.text.replace('\\', "/")))
                .exists();
            if is_unusual || is_pattern || (clears && !is_there) {
                self.doubt_path(&path.text);
            } else if self.error_about(&call.names, super::items::last_name(&path.text)) {
                self.uncertainly(|inner| inner.write_text(&path, text.clone(), encoding, mode))?;
            } else {
                self.write_text(&path, text.clone(), encoding, mode)?;
            }
        }
        bound
            .others
            .iter()
            .for_each(|path| self.doubt_path(&path.text));
        Ok(if name == "tee-object" {
            items
        } else {
            Vec::new()
        })
    }
}

/// A line may end in CRLF, LF or a lone CR.
pub fn lines_of(whole: &Value) -> Vec<Value> {
    let text = whole.text.replace("\r\n", "\n").replace('\r', "\n");
    let line = |text: &str| Value {
        text: text.to_owned(),
        doubt: whole.doubt.clone(),
    };
    text.lines().map(line).collect()
}
