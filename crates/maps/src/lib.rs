//! Tiled maps and race tracks for Tickwire games.
//!
//! - [`Map`] reads an orthogonal map from the Tiled editor, saved as TMX or TMJ.
//! - [`Walls`] finds its walls, however they were drawn, and makes a [`WallGrid`] that stops
//!   circles and rays.
//! - [`Track`] reads a circuit from CSV, and says where on it a car is.
//! - [`Summary`] is what `tickwire check` prints.
//!
//! A file that is damaged, ambiguous or past one of the [`limits`] gives an [`Error`] that names
//! the file, the line and the cause.
//!
//! ```
//! use glam::vec2;
//! use tickwire_maps::{Map, Track, Walls};
//!
//! let map = Map::parse(
//!     "yard.tmx",
//!     r#"<map orientation="orthogonal" width="3" height="2" tilewidth="16" tileheight="16">
//!          <layer name="Walls" width="3" height="2"><data encoding="csv">0,1,0, 0,0,0</data></layer>
//!          <objectgroup><object type="spawn" x="8" y="8"><point/></object></objectgroup>
//!        </map>"#,
//! )?;
//! let metres_per_tile = 2.0;
//! let walls = Walls::find(&map, None)?.grid(metres_per_tile, 1 << 20)?;
//! let spawn = map.objects().find(|object| object.is("spawn")).unwrap().centre() * metres_per_tile;
//! assert_eq!(walls.cast_ray(spawn, vec2(1.0, 0.0), 10.0), Some(1.0));
//!
//! let track = Track::parse("square.csv", "x,y,right,left\n0,0,5,5\n100,0,5,5\n100,100,5,5\n0,100,5,5")?;
//! let car = track.locate(vec2(25.0, 3.0));
//! assert_eq!((car.distance, car.offset), (25.0, 3.0));
//! # Ok::<(), tickwire_maps::Error>(())
//! ```

mod error;
pub mod limits;
mod outline;
mod rect;
mod summary;
mod text;
mod tiled;
mod track;
mod walls;

pub use error::{Error, ErrorKind};
pub use rect::Rect;
pub use summary::{LayerSummary, Summary, WallsSummary};
pub use tiled::{Layer, Map, Object, Properties, Shape, Tile, Value};
pub use track::{Track, TrackPoint, TrackPosition};
pub use walls::{WallForm, WallGrid, WallSource, Walls};
