//! Tickwire's game server: sessions, UDP binding and the threads that run rooms.
