//! The disk and the checkout as the evidence shows them at one moment.
//!
//! Every map is persistent, so a whole state is kept, forked or thrown away in constant time.

pub mod checkout;
pub mod entry;
mod folders;
mod ignores;
mod moving;
pub mod pieces;
mod teach;
pub mod trail;
pub mod tree;
pub mod world;

pub use folders::Listing;
