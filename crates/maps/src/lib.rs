//! Tiled maps and race tracks for Tickwire games.
