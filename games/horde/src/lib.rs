//! Co-op zombie survival, a game for Tickwire.
