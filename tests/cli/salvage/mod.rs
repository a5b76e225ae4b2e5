//! salvage, restore and guard.
