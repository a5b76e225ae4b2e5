//! Reading repositories, without changing them or running anything that they configure.

pub mod runner;
