//! Merges recovered files into a checkout as it is now, in a way that can be taken back.
//!
//! A [`Plan`] is made from the disk and writes nothing. [`Journals::apply`] saves all that the plan
//! will change, and then carries it out. Reverting an undo, and finishing one that was interrupted,
//! are plans too.

mod apply;
mod checkout;
mod journal;
mod loss;
mod plan;
mod planner;
mod step;

pub use journal::Journals;
pub use loss::{choose_loss, forget_replaced, plan_loss};
pub use plan::{MergeBase, Plan, Purpose, Wanted};
pub use step::{Action, Step};
