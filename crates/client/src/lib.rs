//! Tickwire's client: login to a smoothly drawn world.
