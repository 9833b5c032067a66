//! Kart racing, a game for Tickwire.
