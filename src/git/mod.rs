//! Reading repositories, without changing them or running anything that they configure.

pub mod backend;
pub mod lost;
pub mod object;
pub mod past;
pub mod repository;
pub mod runner;
