//! What the tests in `tests/cli` share with those inside the crate.

pub mod sandbox;
pub mod story;
