//! One Node.js or Python process that parses many files in turn, and runs none of them.
//!
//! A request is a letter for the kind of file, its length in ten digits, and its bytes. The answer
//! is one line: the error, or nothing if the file parses.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

const NODE_SCRIPT: &str = r"
const fs = require('fs'), vm = require('vm');
function read(length) {
  const bytes = Buffer.alloc(length);
  for (let at = 0, got; at < length; at += got) {
    got = fs.readSync(0, bytes, at, length - at, null);
    if (!got) process.exit();
  }
  return bytes.toString().replace(/^\ufeff/, '');
}
for (;;) {
  const header = read(11), text = read(Number(header.slice(1)));
  let answer = '';
  try {
    if (header[0] === 'm') new vm.SourceTextModule(text);
    else vm.compileFunction(text, ['exports', 'require', 'module', '__filename', '__dirname']);
  } catch (error) {
    answer = String(error).replace(/\s+/g, ' ').slice(0, 1000);
  }
  fs.writeSync(1, answer + '\n');
}";

const PYTHON_SCRIPT: &str = r"
import sys
for header in iter(lambda: sys.stdin.buffer.read(11), b''):
    answer = ''
    try: compile(sys.stdin.buffer.read(int(header[1:])), 'file', 'exec')
    except Exception as error: answer = ' '.join(f'{type(error).__name__}: {error}'.split())
    sys.stdout.buffer.write(answer.encode('utf-8', 'replace') + b'\n')
    sys.stdout.buffer.flush()";

#[derive(Clone, Copy)]
pub(super) enum Language {
    EsModule,
    CommonJs,
    Python,
}

impl Language {
    pub fn program(self) -> &'static str {
        match self {
            Self::EsModule | Self::CommonJs => "node",
            Self::Python => "python3",
        }
    }
}

pub(super) struct ParserProcess {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl ParserProcess {
    /// `None` if the program is not installed.
    pub fn start(language: Language) -> Option<Self> {
        let arguments: &[&str] = match language {
            Language::Python => &["-I", "-S", "-c", PYTHON_SCRIPT],
            _ => &["--experimental-vm-modules", "-e", NODE_SCRIPT],
        };
        let mut child = Command::new(language.program())
            .args(arguments)
            // It may name code to run first.
            .env_remove("NODE_OPTIONS")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let answers = BufReader::new(child.stdout.take()?);
        let mut process = Self { child, answers };
        // macOS and Windows come with a `python3` that only offers to install one, and always fails.
        matches!(process.parse(language, b""), Ok(None)).then_some(process)
    }

    /// The syntax error in `source`, if it has one. It fails if the process has ended.
    pub fn parse(&mut self, language: Language, source: &[u8]) -> io::Result<Option<String>> {
        let kind = match language {
            Language::EsModule => 'm',
            Language::CommonJs | Language::Python => 's',
        };
        let requests = self.child.stdin.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        requests.write_all(format!("{kind}{:010}", source.len()).as_bytes())?;
        requests.write_all(source)?;
        let mut answer = String::new();
        if self.answers.read_line(&mut answer)? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        Ok(Some(answer.trim_end().to_owned()).filter(|error| !error.is_empty()))
    }
}

impl Drop for ParserProcess {
    /// Waiting closes its input, and that ends it.
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
