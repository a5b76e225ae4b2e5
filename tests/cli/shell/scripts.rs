//! Seeded scripts that edit files, in the forms that agents use and some that they rarely do.
//!
//! The scripts run in real bash, so every path in them is relative and stays below the project.

/// What every script starts from.
pub const FILES: [(&str, &str); 11] = [
    (
        "src/app.js",
        "import { sum } from './sum.js';\n\nconst total = sum(1, 22);\nfunction step(n) {\n\treturn total + n; // subtotal\n}\nstep(3);\nstep(40);\n",
    ),
    (
        "src/sum.js",
        "export const sum = (a, b) => a + b;\n// TODO: total [draft] *\nexport default sum;\n",
    ),
    (
        "src/lib/util.js",
        "  const path = \"a/b\\\\c\";\nconst price = '$5 & up';\n\n\nconst total = 0;  \n",
    ),
    (
        "docs/guide.md",
        "# Café guide\n\nThe total is naïve.\n\n## Steps\n- one\n- two\n",
    ),
    ("docs/read me.txt", "spaces in the name\ntotal 7\n"),
    ("names.txt", "pear\napple\nfig\napple\nbanana\n"),
    (
        "table.csv",
        "id,name,qty\n3,bolt,10\n1,nut,200\n2,washer,5\n",
    ),
    ("bare.txt", "first total\nno final newline"),
    ("dos.txt", "one total\r\ntwo\r\n"),
    ("empty.txt", ""),
    (
        "config.json",
        "{\"name\": \"shop\", \"version\": \"1.2.3\", \"scripts\": {\"test\": \"jest\"}, \"rate\": 1.5}\n",
    ),
];

/// Each rule is its name, then its alternatives. `«name»` stands for a fresh choice, and `‹name›` for the statement's own.
const GRAMMAR: &str = include_str!("grammar.txt");

pub struct Generator {
    state: u64,
    rules: Vec<(&'static str, Vec<&'static str>)>,
    held: Vec<(String, String)>,
    /// The last script used something that no replay can know.
    pub has_unknown: bool,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let rule = |text: &'static str| {
            let (name, rest) = text.split_once('\n').unwrap();
            let (name, separator) = name
                .strip_suffix(" (blocks)")
                .map_or((name, "\n"), |name| (name, "\n--\n"));
            (name, rest.trim_end_matches('\n').split(separator).collect())
        };
        Self {
            state: seed,
            rules: GRAMMAR.split("\n== ").skip(1).map(rule).collect(),
            held: Vec::new(),
            has_unknown: false,
        }
    }

    /// SplitMix64.
    pub fn below(&mut self, bound: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn script(&mut self) -> String {
        self.has_unknown = false;
        let start = self.expand("«start»");
        let statements = (0..=self.below(4)).map(|_| {
            self.held.clear();
            let rule = match self.below(100) {
                0..3 => "«unknown»",
                3..15 if cfg!(feature = "python") => "«python»",
                _ => "«statement»",
            };
            self.expand(rule)
        });
        std::iter::once(start)
            .chain(statements)
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn expand(&mut self, template: &str) -> String {
        let Some(at) = template.find(['«', '‹']) else {
            return template.replace('⇥', "\t");
        };
        let is_held = template[at..].starts_with('‹');
        let (name, rest) = template[at..]
            .trim_start_matches(['«', '‹'])
            .split_once(['»', '›'])
            .unwrap();
        let text = match self.held.iter().find(|(held, _)| is_held && held == name) {
            Some((_, text)) => text.clone(),
            None => self.choose(name),
        };
        self.held
            .extend(is_held.then(|| (name.to_owned(), text.clone())));
        template[..at].replace('⇥', "\t") + &text + &self.expand(rest)
    }

    fn choose(&mut self, name: &str) -> String {
        self.has_unknown |= name == "unknown";
        let rule = self
            .rules
            .iter()
            .position(|(rule, _)| *rule == name)
            .unwrap_or_else(|| panic!("no rule {name}"));
        let choice = self.below(self.rules[rule].1.len());
        self.expand(self.rules[rule].1[choice])
    }
}
