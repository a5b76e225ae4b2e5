//! Opens a tab in each terminal.
