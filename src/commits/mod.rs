//! Proves and rebuilds the commits that the sessions made.

use crate::evidence::Logged;
use crate::model::checkout::Revision;
use crate::model::world::World;

pub fn observe(_world: &mut World, _logs: &[Option<Revision>], _log: &[Logged]) {}

pub fn finish(_world: &mut World) {}

pub fn lost_count(world: &World) -> usize {
    world.git.made_line(world.git.head).count()
}
