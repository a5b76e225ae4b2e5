//! Runs one of bashkit's tools. Each run gets a fresh interpreter that has that tool and nothing of
//! the host.

use std::sync::Arc;
use std::task::Poll;

use bashkit::{Bash, BashBuilder, ExecOptions, ExecutionLimits, FsLimits, InMemoryFs};

use crate::base::limits::FILE_BYTES;
use crate::shell::budget::Allowance;
use crate::shell::panic_guard::guarded;
use crate::shell::state::Value;

/// Deep enough that operands which climb with `..` stay apart.
const FOLDER: &str = "/in/a/b/c/d/e/f/g";

/// The work that is counted for starting a tool, and the bytes of its input for each further unit.
const START_WORK: usize = 300;
const BYTES_PER_UNIT: usize = 32;
/// CPython pauses after every 100,000 instructions, so its pauses count its work.
const PAUSE_WORK: usize = 50;
/// The text tools stop at bashkit's own limits on steps, but do not say how many they took.
const RUNAWAY_WORK: usize = 500_000;

#[derive(PartialEq)]
pub struct ToolOutput {
    pub output: Vec<u8>,
    pub errors: String,
    pub code: i32,
}

/// What a tool is given.
#[derive(Clone, Default)]
pub struct ToolInput {
    pub arguments: Vec<String>,
    pub input: Vec<u8>,
    /// By the names that the arguments give them.
    pub files: Vec<(String, Vec<u8>)>,
}

impl ToolInput {
    pub fn inputs(&self) -> impl Iterator<Item = &[u8]> {
        self.files
            .iter()
            .map(|(_, bytes)| &bytes[..])
            .chain([&self.input[..]])
    }
}

pub fn builder(tool: &str, allowance: &Allowance) -> BashBuilder {
    let limits = ExecutionLimits::new()
        .timeout(allowance.time_left())
        .parser_timeout(allowance.time_left())
        .max_stdout_bytes(FILE_BYTES)
        .max_loop_iterations(1_000_000);
    let tool = tool.to_owned();
    Bash::builder()
        .rootfs(false)
        .builtin_filter(move |name| name == tool)
        .limits(limits)
}

/// `None` if it hit a limit or broke down. It may use half of the work that is left, so that the rest
/// of the command can still be followed.
pub fn execute(
    builder: BashBuilder,
    script: &str,
    arguments: &[String],
    input: &[u8],
    allowance: &Allowance,
) -> Option<ToolOutput> {
    let options = ExecOptions::new()
        .positional(arguments.to_vec())
        .stdin(input.to_vec());
    allowance
        .spend(START_WORK + input.len() / BYTES_PER_UNIT)
        .ok()?;
    let reserve = allowance.left() / 2;
    let result = guarded(|| {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .ok()?;
        runtime.block_on(async {
            let mut bash = builder.build();
            let mut running = std::pin::pin!(bash.exec_with_options(script, options));
            let counted = std::future::poll_fn(|context| match running.as_mut().poll(context) {
                Poll::Ready(result) => Poll::Ready(result.ok()),
                Poll::Pending
                    if allowance.spend(PAUSE_WORK).is_ok() && allowance.left() > reserve =>
                {
                    Poll::Pending
                }
                Poll::Pending => Poll::Ready(None),
            });
            counted.await
        })
    })
    .flatten();
    let errors = result
        .as_ref()
        .map(|result| result.stderr.text_lossy().into_owned());
    if errors
        .as_ref()
        .is_none_or(|errors| errors.contains("limit") || errors.contains("exceeded"))
    {
        allowance.charge(RUNAWAY_WORK);
    }
    let result = result.filter(|result| !result.stdout_truncated)?;
    Some(ToolOutput {
        output: result.stdout.into_bytes(),
        errors: errors?,
        code: result.exit_code,
    })
}

pub fn run(tool: &str, job: &ToolInput, allowance: &Allowance) -> Option<ToolOutput> {
    let disk = InMemoryFs::with_limits(FsLimits::unlimited());
    disk.add_dir(FOLDER, 0o755);
    for (name, bytes) in &job.files {
        allowance.charge(bytes.len() / BYTES_PER_UNIT);
        disk.add_file(std::path::Path::new(FOLDER).join(name), bytes, 0o644);
    }
    let builder = builder(tool, allowance).fs(Arc::new(disk)).cwd(FOLDER);
    execute(
        builder,
        &format!("{tool} \"$@\""),
        &job.arguments,
        &job.input,
        allowance,
    )
}

/// What a tool prints, if it succeeds without a word of complaint.
pub fn filter(
    tool: &str,
    arguments: &[String],
    input: &[u8],
    allowance: &Allowance,
) -> Option<Vec<u8>> {
    let job = ToolInput {
        arguments: arguments.to_vec(),
        input: input.to_vec(),
        files: Vec::new(),
    };
    run(tool, &job, allowance)
        .filter(|ran| ran.code == 0 && ran.errors.is_empty())
        .map(|ran| ran.output)
}

/// Works out shell arithmetic. Gives its result, and the variables that it changed.
pub fn calculate(
    expression: &str,
    variables: &[(&str, Value)],
    allowance: &Allowance,
) -> Option<(String, Vec<(String, String)>)> {
    let builder = variables
        .iter()
        .fold(builder("echo", allowance), |builder, (name, value)| {
            builder.env(*name, &value.text)
        });
    let after: String = variables
        .iter()
        .map(|(name, _)| format!(";${name}"))
        .collect();
    let ran = execute(
        builder,
        &format!("echo \"$(({expression})){after}\""),
        &[],
        &[],
        allowance,
    )
    .filter(|ran| ran.code == 0 && ran.errors.is_empty())?;
    let mut texts = str::from_utf8(&ran.output).ok()?.trim_end().split(';');
    let result = texts
        .next()
        .filter(|result| result.parse::<i64>().is_ok())?
        .to_owned();
    let changed = variables
        .iter()
        .zip(texts)
        .filter(|((_, value), text)| value.text != *text);
    Some((
        result,
        changed
            .map(|((name, _), text)| ((*name).to_owned(), text.to_owned()))
            .collect(),
    ))
}

/// Bytes above 127 are mapped into this private-use range, so that each is one character and no
/// letter.
const HIGH_BYTES: u32 = 0xf700;

pub fn wide_char(byte: u8) -> char {
    char::from_u32(u32::from(byte) + if byte.is_ascii() { 0 } else { HIGH_BYTES })
        .unwrap_or_default()
}

/// Text with one character for each byte, which is how tools see it in the C locale.
pub fn widen(bytes: &[u8]) -> String {
    bytes.iter().copied().map(wide_char).collect()
}

pub fn narrow(text: &str) -> Vec<u8> {
    text.chars().map(|c| c as u8).collect()
}

/// Runs a tool as in a UTF-8 locale, and says whether the C locale gives the same. We never know
/// which it was.
pub fn run_in_both_locales(
    tool: &str,
    job: &ToolInput,
    allowance: &Allowance,
) -> Option<(ToolOutput, bool)> {
    if job
        .inputs()
        .any(|bytes| bytes.contains(&0) || str::from_utf8(bytes).is_err())
    {
        return None;
    }
    let ran = run(tool, job, allowance)?;
    if job.inputs().all(|bytes| bytes.is_ascii())
        && job.arguments.iter().all(|word| word.is_ascii())
    {
        let is_plain = ran.output.is_ascii();
        return Some((ran, is_plain));
    }
    let wide = ToolInput {
        arguments: job
            .arguments
            .iter()
            .map(|word| widen(word.as_bytes()))
            .collect(),
        input: widen(&job.input).into(),
        files: job
            .files
            .iter()
            .map(|(name, bytes)| (widen(name.as_bytes()), widen(bytes).into()))
            .collect(),
    };
    let other = run(tool, &wide, allowance)?;
    let agree =
        other.code == ran.code && narrow(&String::from_utf8_lossy(&other.output)) == ran.output;
    Some((ran, agree))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_finds_no_file_of_the_host() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let job = ToolInput {
            arguments: vec![file.path().display().to_string()],
            ..ToolInput::default()
        };
        let ran = run("cat", &job, &Allowance::for_command()).unwrap();
        assert_eq!(ran.code, 1);
    }
}
