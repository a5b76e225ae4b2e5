mod bases;
mod choosing;
mod evidence;
mod git;
mod output;
mod random;
mod recordings;
mod screens;
pub mod story;
