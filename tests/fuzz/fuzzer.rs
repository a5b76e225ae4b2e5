//! Runs the target that `FUZZ_TARGET` names under libFuzzer. Start it with `./run`.

#![no_main]

mod mutate;

use std::sync::LazyLock;
use std::{env, fs, panic, process};

use ccrecover::fuzz_targets::{self, TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").expect("FUZZ_TARGET is set");
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| {
    (TARGET.run)(input);
});

libfuzzer_sys::fuzz_mutator!(|input: &mut [u8], size: usize, most: usize, seed: u32| {
    mutate::mutate(input, size, most, seed)
});

fn prepare() {
    // Coverage is repeatable only on one thread.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
    if let Some(corpus) = env::var_os("FUZZ_SEEDS") {
        for (number, seed) in (TARGET.seeds)().iter().enumerate() {
            fs::write(std::path::Path::new(&corpus).join(format!("seed-{number}")), seed).unwrap();
        }
    }
    fuzz_targets::warm_up();
    panic::set_hook(Box::new(|panic| {
        // One of bashkit's counts only if nothing catches it, and libfuzzer-sys sees to that.
        if !panic.location().is_some_and(|place| place.file().contains("/bashkit-")) {
            eprintln!("{panic}\n{}", std::backtrace::Backtrace::force_capture());
            process::abort();
        }
    }));
}
