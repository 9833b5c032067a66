//! Reading a level from a Tiled map. `docs/wave.md` lists the objects and their properties.

use std::collections::{HashMap, HashSet};
use std::fmt;

use glam::{IVec2, Vec2};
use tickwire_maps::{Map, Object, Rect, Value, Walls};

use super::{Crystal, Level, MAX_FIXTURES, MAX_PLATFORMS, check_count};
use crate::rule::{Area, Direction, Gate, MAX_METRES, MM_PER_METRE, Outlet, Terrain, millimetres};
use crate::settings::check_speed;

/// Objects that are never platforms, whichever layer they are in.
const FIXTURES: [&str; 6] = ["boss", "crystal", "exit", "gate", "source", "spawn"];
const DEFAULT_WAVE_SPEED: f32 = 5.0;
/// The size of the boss on a map that has none, in metres.
const DEFAULT_BOSS: Vec2 = Vec2::new(3.0, 4.0);

/// Why a map is not a level. It names the file, and the object if one is at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LevelError(String);

impl fmt::Display for LevelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for LevelError {}

pub(super) fn read(
    map: &Map,
    layer: Option<&str>,
    metres_per_tile: f32,
) -> Result<Level, LevelError> {
    let reader = Reader {
        map,
        metres_per_tile,
        by_id: map.objects().map(|object| (object.id, object)).collect(),
    };
    let boxes = reader
        .platform_boxes(layer)
        .map_err(|error| LevelError(error.to_string()))?;
    let level = reader.level(boxes);
    level
        .and_then(|level| level.check().map(|()| level))
        .map_err(|cause| LevelError(format!("{}: {cause}", map.file())))
}

struct Reader<'a> {
    map: &'a Map,
    metres_per_tile: f32,
    by_id: HashMap<u32, &'a Object>,
}

impl Reader<'_> {
    fn platform_boxes(&self, layer: Option<&str>) -> Result<Vec<Rect>, tickwire_maps::Error> {
        let exit_of = |gate: &Object| match gate.properties.get("exit") {
            Some(&Value::Object(id)) if id != 0 => Some(id),
            _ => None,
        };
        let exits: HashSet<_> = self
            .map
            .objects()
            .filter(|object| object.is("gate"))
            .filter_map(exit_of)
            .collect();
        let is_platform = |object: &Object| {
            let is_fixture =
                exits.contains(&object.id) || FIXTURES.iter().any(|class| object.is(class));
            if object.is("platform") {
                Some(true)
            } else {
                is_fixture.then_some(false)
            }
        };
        Walls::find_with(self.map, layer, is_platform)?.boxes(self.metres_per_tile, MAX_PLATFORMS)
    }

    fn level(&self, boxes: Vec<Rect>) -> Result<Level, String> {
        let platforms: Vec<_> = boxes.into_iter().filter_map(platform).collect();
        // Each gate and source is compared with each platform, so the counts cannot wait for the
        // level's own check.
        check_count("platforms", platforms.len(), 0..=MAX_PLATFORMS)?;
        for (class, plural) in [
            ("gate", "gates"),
            ("source", "sources"),
            ("crystal", "crystals"),
        ] {
            check_count(
                plural,
                self.map.objects().filter(|object| object.is(class)).count(),
                0..=MAX_FIXTURES,
            )?;
        }

        let mut terrain = Terrain {
            bounds: self.bounds()?,
            platforms,
            gates: Vec::new(),
            sources: Vec::new(),
        };
        terrain.gates = self.each("gate", |object| self.gate(object, &terrain))?;
        terrain.sources = self.each("source", |object| self.outlet(object, &terrain))?;
        if terrain.sources.is_empty() {
            terrain
                .sources
                .push(default_source(&terrain).ok_or("the platforms leave no room for a wave")?);
        }

        // A map that was not drawn for this game still plays: players at the left of the floor, the
        // boss at the right.
        let Rect { min, max } = terrain.bounds.rect();
        let boss = match self.each("boss", |object| self.area(object))?.first() {
            Some(&boss) => boss,
            None => area(Rect {
                min: (max - DEFAULT_BOSS).max(min),
                max,
            })?,
        };
        let mut starts = self.each("spawn", |object| Ok(self.foot_of(object)))?;
        if starts.is_empty() {
            starts.push(millimetres(Vec2::new(min.x + (max.x - min.x) / 4.0, max.y)) - IVec2::Y);
        }
        let wave_speed = number(self.map.properties().get("wave_speed"), "wave_speed")?
            .unwrap_or(DEFAULT_WAVE_SPEED);
        let wave_speed = (check_speed(wave_speed)? * MM_PER_METRE as f32).round() as u32;
        Ok(Level {
            terrain,
            crystals: self.each("crystal", |object| self.crystal(object))?,
            boss,
            starts,
            wave_speed,
        })
    }

    /// An infinite map that is made of rectangles has nothing painted, so objects count too.
    fn bounds(&self) -> Result<Area, String> {
        let (first, size) = self.map.extent();
        let painted = [first, first + size.as_ivec2()]
            .map(|cell| cell.as_vec2())
            .into_iter()
            .filter(|_| size.x > 0);
        let objects = self
            .map
            .objects()
            .filter(|_| self.map.is_infinite())
            .flat_map(|object| object.outline.iter().copied());
        area(
            Rect::around(
                painted
                    .chain(objects)
                    .map(|point| point * self.metres_per_tile),
            )
            .ok_or("it is empty")?,
        )
    }

    fn each<T>(
        &self,
        class: &str,
        read: impl Fn(&Object) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let objects = self.map.objects().filter(|object| object.is(class));
        objects
            .map(|object| read(object).map_err(|cause| format!("{object}: {cause}")))
            .collect()
    }

    fn rect(&self, object: &Object) -> Rect {
        let Rect { min, max } = object.bounds();
        Rect {
            min: min * self.metres_per_tile,
            max: max * self.metres_per_tile,
        }
    }

    fn area(&self, object: &Object) -> Result<Area, String> {
        if (object.rotation.to_degrees() / 90.0 - (object.rotation.to_degrees() / 90.0).round())
            .abs()
            > 1e-4
        {
            return Err("it is turned by other than a quarter turn".into());
        }
        area(self.rect(object))
    }

    /// The middle of an object's bottom edge, lifted so that one drawn on a platform is not in it.
    fn foot_of(&self, object: &Object) -> IVec2 {
        let rect = self.rect(object);
        millimetres(Vec2::new(rect.centre().x, rect.max.y)).saturating_sub(IVec2::Y)
    }

    fn outlet(&self, object: &Object, terrain: &Terrain) -> Result<Outlet, String> {
        let word = object
            .properties
            .get("direction")
            .map(|value| value.as_text().unwrap_or_default().trim().to_lowercase());
        let direction = match word.as_deref() {
            Some("right") | None => Direction::Right,
            Some("left") => Direction::Left,
            Some("down" | "falling") => Direction::Falling,
            Some("up" | "rising") => Direction::Rising,
            Some(_) => return Err("`direction` must be left, right, down or up".into()),
        };
        let position = self.foot_of(object);
        if !terrain.is_open(position) {
            return Err("it is inside a platform or off the map".into());
        }
        Ok(Outlet {
            position,
            direction,
        })
    }

    fn gate(&self, object: &Object, terrain: &Terrain) -> Result<Gate, String> {
        let exit = match object.properties.get("exit") {
            None | Some(Value::Object(0)) => None,
            Some(Value::Object(id)) => {
                let exit = self
                    .by_id
                    .get(id)
                    .ok_or_else(|| format!("its exit is object {id}, which is not there"))?;
                Some(
                    self.outlet(exit, terrain)
                        .map_err(|cause| format!("its exit, {exit}: {cause}"))?,
                )
            }
            Some(_) => return Err("`exit` must be a property of the type `object`".into()),
        };
        Ok(Gate {
            area: self.area(object)?,
            exit,
        })
    }

    fn crystal(&self, object: &Object) -> Result<Crystal, String> {
        let notches_to = |side| match number(object.properties.get(side), side)?.unwrap_or(1.0) {
            count if count.fract() == 0.0 && (0.0..(MAX_FIXTURES / 2) as f32).contains(&count) => {
                Ok(count as i32)
            }
            _ => Err(format!(
                "`{side}` must be a whole number of notches, below {}",
                MAX_FIXTURES / 2
            )),
        };
        let left = notches_to("left")?;
        let right = notches_to("right")?;
        let stride = number(object.properties.get("stride"), "stride")?.unwrap_or(2.0)
            * self.metres_per_tile;
        if stride <= 0.0 {
            return Err("`stride` must be above 0".into());
        }
        let Rect { min, max } = self.area(object)?.rect();
        let shifts = (-left..=right).map(|notch| Vec2::X * stride * notch as f32);
        let notches = shifts
            .map(|shift| {
                area(Rect {
                    min: min + shift,
                    max: max + shift,
                })
            })
            .collect::<Result<_, _>>()?;
        Ok(Crystal {
            notches,
            home: left as usize,
        })
    }
}

/// A box is at least a centimetre thick. What lies beyond the reach of any level is cut off.
fn platform(rect: Rect) -> Option<Area> {
    let reach = IVec2::splat(MAX_METRES * 100);
    let min = centimetres(rect.min);
    let max = centimetres(rect.max).max(min.saturating_add(IVec2::ONE));
    Area::from_centimetres(min.max(-reach), max.min(reach))
}

fn centimetres(metres: Vec2) -> IVec2 {
    (metres * 100.0).round().as_ivec2()
}

fn area(rect: Rect) -> Result<Area, String> {
    Area::from_centimetres(centimetres(rect.min), centimetres(rect.max)).ok_or_else(|| {
        format!("a box must be at least 1 cm each way, and within {MAX_METRES} m of the origin")
    })
}

fn number(value: Option<&Value>, name: &str) -> Result<Option<f32>, String> {
    value
        .map(|value| {
            value
                .as_number()
                .map(|number| number as f32)
                .ok_or(format!("`{name}` must be a number"))
        })
        .transpose()
}

/// The highest open point down the middle of the map or, if that is solid all the way, as near to
/// it as can be.
fn default_source(terrain: &Terrain) -> Option<Outlet> {
    let Rect { min, max } = terrain.bounds.rect();
    let sixteenths = [8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let columns = sixteenths.map(|sixteenth| min.x + (max.x - min.x) * sixteenth as f32 / 16.0);
    let column = |x| {
        (0..(max.y - min.y).ceil() as i32)
            .map(move |row| millimetres(Vec2::new(x, min.y + row as f32)))
    };
    let position = columns
        .into_iter()
        .flat_map(column)
        .find(|&point| terrain.is_open(point))?;
    Some(Outlet {
        position,
        direction: Direction::Falling,
    })
}
