mod commands;
mod random;
mod twin;
