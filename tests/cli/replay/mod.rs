mod recordings;
pub mod story;
