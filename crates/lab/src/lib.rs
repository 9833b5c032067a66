//! A real Tickwire room and real clients on a simulated clock and a bad link.
