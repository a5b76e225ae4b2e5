//! Records as turns of a conversation.
