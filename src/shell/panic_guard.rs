//! Catches panics in bashkit. A recorded command can reach any corner of that crate, and a bug
//! there must cost one doubt, not the whole recovery.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread would now be caught and turned into a doubt.
///
/// The library installs no panic hook. A program's own hook can ask this, to stay quiet about a
/// panic that does no harm.
pub fn is_in_guarded_call() -> bool {
    GUARDED.get()
}

/// Calls `run`, and returns `None` if it panics.
pub fn guarded<T>(run: impl FnOnce() -> T) -> Option<T> {
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    GUARDED.set(outer);
    result.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_gives_no_result_and_ends_the_guarded_call() {
        assert_eq!(guarded(is_in_guarded_call), Some(true));
        assert_eq!(guarded(|| -> u8 { panic!("in a tool") }), None);
        assert!(!is_in_guarded_call());
    }
}
