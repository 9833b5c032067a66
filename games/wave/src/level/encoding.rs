//! A level as the bytes that clients get. They are all integers, so every end has exactly the same
//! level.

use glam::IVec2;
use prost::Message;

use super::{Crystal, Level};
use crate::rule::{AreaData, Direction, Gate, Outlet, Terrain};

#[derive(Message)]
struct LevelData {
    #[prost(message, required, tag = "1")]
    bounds: AreaData,
    #[prost(message, repeated, tag = "2")]
    platforms: Vec<AreaData>,
    #[prost(message, repeated, tag = "3")]
    gates: Vec<GateData>,
    #[prost(message, repeated, tag = "4")]
    sources: Vec<PointData>,
    #[prost(message, repeated, tag = "5")]
    crystals: Vec<CrystalData>,
    #[prost(message, required, tag = "6")]
    boss: AreaData,
    #[prost(message, repeated, tag = "7")]
    starts: Vec<PointData>,
    #[prost(uint32, tag = "8")]
    wave_speed: u32,
}

#[derive(Message)]
struct GateData {
    #[prost(message, required, tag = "1")]
    area: AreaData,
    #[prost(message, optional, tag = "2")]
    exit: Option<PointData>,
}

#[derive(Message)]
struct CrystalData {
    #[prost(message, repeated, tag = "1")]
    notches: Vec<AreaData>,
    #[prost(uint32, tag = "2")]
    home: u32,
}

#[derive(Message)]
struct PointData {
    #[prost(sint32, tag = "1")]
    x: i32,
    #[prost(sint32, tag = "2")]
    y: i32,
    #[prost(enumeration = "Direction", tag = "3")]
    direction: i32,
}

impl From<Outlet> for PointData {
    fn from(
        Outlet {
            position,
            direction,
        }: Outlet,
    ) -> Self {
        Self {
            x: position.x,
            y: position.y,
            direction: direction.into(),
        }
    }
}

impl PointData {
    fn outlet(&self) -> Outlet {
        Outlet {
            position: IVec2::new(self.x, self.y),
            direction: self.direction(),
        }
    }
}

impl Level {
    /// The level in the form that [`from_bytes`](Self::from_bytes) reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Terrain {
            bounds,
            platforms,
            gates,
            sources,
        } = &self.terrain;
        let crystal = |crystal: &Crystal| CrystalData {
            notches: crystal.notches.iter().map(|&notch| notch.into()).collect(),
            home: crystal.home as u32,
        };
        let data = LevelData {
            bounds: (*bounds).into(),
            platforms: platforms.iter().map(|&platform| platform.into()).collect(),
            gates: gates
                .iter()
                .map(|gate| GateData {
                    area: gate.area.into(),
                    exit: gate.exit.map(Into::into),
                })
                .collect(),
            sources: sources.iter().map(|&source| source.into()).collect(),
            crystals: self.crystals.iter().map(crystal).collect(),
            boss: self.boss.into(),
            starts: self
                .starts
                .iter()
                .map(|start| PointData {
                    x: start.x,
                    y: start.y,
                    direction: 0,
                })
                .collect(),
            wave_speed: self.wave_speed,
        };
        data.encode_to_vec()
    }

    /// The level in a room's map, or `None` for bytes that are not a playable one.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let data = LevelData::decode(bytes).ok()?;
        let areas = |areas: &[AreaData]| areas.iter().map(AreaData::area).collect::<Option<_>>();
        let gate = |gate: &GateData| {
            Some(Gate {
                area: gate.area.area()?,
                exit: gate.exit.as_ref().map(PointData::outlet),
            })
        };
        let crystal = |crystal: &CrystalData| {
            Some(Crystal {
                notches: areas(&crystal.notches)?,
                home: crystal.home as usize,
            })
        };
        let level = Self {
            terrain: Terrain {
                bounds: data.bounds.area()?,
                platforms: areas(&data.platforms)?,
                gates: data.gates.iter().map(gate).collect::<Option<_>>()?,
                sources: data.sources.iter().map(PointData::outlet).collect(),
            },
            crystals: data.crystals.iter().map(crystal).collect::<Option<_>>()?,
            boss: data.boss.area()?,
            starts: data
                .starts
                .iter()
                .map(|start| start.outlet().position)
                .collect(),
            wave_speed: data.wave_speed,
        };
        level.check().ok().map(|()| level)
    }
}
