//! Programs that only print, and those that build or test. Neither raises doubt.

use super::ProgramCall;

#[rustfmt::skip]
const PRINTERS: &[&str] = &[
    ":", "[", "[[", "ack", "ag", "arch", "base32", "basename", "bat", "bc", "break", "cal", "cat",
    "cksum", "clear", "cloc", "cmp", "column", "comm", "command", "cut", "date", "df", "diff",
    "dig", "dirname", "disown", "du", "echo", "egrep", "env", "exa", "expand", "expr", "eza",
    "false", "fgrep", "file", "fmt", "fold", "free", "getconf", "grep", "groups", "head", "hexdump",
    "host", "hostname", "id", "ifconfig", "ip", "jobs", "join", "jq", "kill", "killall", "less",
    "ls", "lsof", "man", "md5", "md5sum", "mdfind", "more", "nc", "netstat", "nl", "nm", "nproc",
    "nslookup", "nvidia-smi", "objdump", "od", "open", "otool", "paste", "pbcopy", "pbpaste",
    "pgrep", "ping", "pkill", "printenv", "printf", "ps", "pwd", "readelf", "readlink", "realpath",
    "rev", "say", "seq", "sha1sum", "sha256sum", "sha512sum", "shasum", "sleep", "ss", "stat",
    "strings", "sw_vers", "sysctl", "tac", "tail", "tasklist", "test", "tokei", "top", "tput", "tr",
    "true", "tty", "type", "uname", "uptime", "uuidgen", "vm_stat", "wait", "wc", "whereis",
    "which", "who", "whoami", "xdg-open", "yes", "zcat", "zgrep",
];

/// Whatever they write is a cache, a build product or outside the project.
#[rustfmt::skip]
const BUILDERS: &[&str] = &[
    "act", "ansible-lint", "apt", "apt-get", "ava", "az", "bandit", "bats", "benchstat", "brew",
    "cmake", "conda", "coverage", "cypress", "flake8", "gcloud", "govulncheck", "hadolint", "helm",
    "jest", "journalctl", "kubectl", "launchctl", "mocha", "mypy", "mysql", "ninja", "nodemon",
    "phpstan", "phpunit", "pip", "pip3", "pipx", "playwright", "psql", "pylint", "pyright",
    "pytest", "py_compile", "compileall", "redis-cli", "rspec", "rustup", "shellcheck", "ssh",
    "staticcheck", "systemctl", "tmux", "tsc", "ty", "unittest", "uvicorn", "venv", "vite",
    "vitest", "vue-tsc", "webpack", "xcodebuild", "yamllint",
];

const BUILD_COMMANDS: &[(&str, &[&str])] = &[
    (
        "go",
        &[
            "build", "test", "vet", "env", "list", "doc", "version", "install", "clean",
        ],
    ),
    ("bun", &["test"]),
    ("deno", &["test", "check"]),
    (
        "docker",
        &[
            "build", "compose", "exec", "images", "inspect", "logs", "ps", "pull", "push", "rm",
            "rmi", "run", "start", "stop",
        ],
    ),
    ("dotnet", &["build", "test", "run"]),
    ("flutter", &["analyze", "build", "test", "run", "doctor"]),
    (
        "gh",
        &[
            "api", "auth", "gist", "issue", "label", "search", "workflow",
        ],
    ),
    ("mix", &["compile", "test", "credo", "dialyzer"]),
    ("next", &["build", "dev", "start"]),
    ("swift", &["build", "test"]),
    ("terraform", &["plan", "validate", "show", "output"]),
];

pub const UPDATES_SNAPSHOTS: &[&str] = &[
    "-u",
    "-update",
    "--update",
    "--updateSnapshot",
    "--update-snapshots",
    "--snapshot-update",
    "--update-goldens",
    "--bless",
];
pub const NAMES_OUTPUT: &[&str] = &[
    "-o",
    "--output",
    "--out",
    "-out",
    "-output",
    "--outfile",
    "--out-file",
    "--output-file",
    "--outFile",
    "-coverprofile",
    "--junitxml",
];

pub fn only_prints(call: ProgramCall<'_>) -> bool {
    match call.name {
        "curl" => {
            !call.arguments.iter().any(|word| {
                word.starts_with("--output")
                    || word.starts_with("--remote-name")
                    || is_cluster_with(word, ['o', 'O'])
            }) || call.value(["-o", "--output"]) == Some("/dev/null")
        }
        "base64" | "sort" | "tree" => !call.has(["-o", "--output"]),
        "uniq" | "xxd" => call.words().count() < 2,
        "json.tool" => {
            call.words()
                .filter(|word| word.parse::<u8>().is_err())
                .count()
                < 2
        }
        "yq" => !call.has(["-i", "--inplace"]),
        "fd" => !call.has(["-x", "-X", "--exec", "--exec-batch"]),
        name => PRINTERS.contains(&name),
    }
}

pub fn only_builds(call: ProgramCall<'_>) -> bool {
    let is_listed = BUILDERS.contains(&call.name)
        || BUILD_COMMANDS
            .iter()
            .any(|(name, commands)| *name == call.name && commands.contains(&call.word(0)));
    let names_output = call.value(NAMES_OUTPUT).is_some_and(|word| {
        word.contains(['.', '/']) && !word.contains('=') && !word.starts_with("/tmp/")
    });
    is_listed && !names_output && !call.has(UPDATES_SNAPSHOTS) && !call.has("--init")
}

/// Whether a word is a run of one-letter flags with one of these among them.
pub fn is_cluster_with<const N: usize>(word: &str, letters: [char; N]) -> bool {
    word.strip_prefix('-').is_some_and(|rest| {
        rest.bytes().all(|byte| byte.is_ascii_alphabetic()) && rest.contains(letters)
    })
}
