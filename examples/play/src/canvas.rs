//! Shapes and text, in any coordinates: those of the HUD, of a game's world, or of one body in it.

use std::f32::consts::{FRAC_PI_2, TAU};

use macroquad::models::{Mesh, Vertex, draw_mesh};
use macroquad::text::{draw_text, measure_text};
use macroquad::window::{screen_height, screen_width};
use tickwire::glam::{Affine2, Vec2, vec2};
use tickwire::maps::Rect;

use crate::theme::{self, Color};

/// The HUD is at least this large in its own units, whatever the window's size.
const LEAST_HUD: Vec2 = vec2(1100.0, 720.0);

#[derive(Clone, Copy, Debug, Default)]
pub struct Canvas {
    to_hud: Affine2,
}

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Centre,
    Right,
}

/// The window's size in the HUD's units.
pub fn hud_size() -> Vec2 {
    vec2(screen_width(), screen_height()) / pixels_per_unit()
}

pub fn pixels_per_unit() -> f32 {
    (vec2(screen_width(), screen_height()) / LEAST_HUD)
        .min_element()
        .max(0.1)
}

pub fn rect(corner: Vec2, size: Vec2) -> Rect {
    Rect {
        min: corner,
        max: corner + size,
    }
}

pub fn centred(centre: Vec2, size: Vec2) -> Rect {
    rect(centre - size / 2.0, size)
}

impl Canvas {
    /// From the top left corner of the window.
    pub const HUD: Self = Self {
        to_hud: Affine2::IDENTITY,
    };

    /// Shows the world's point `focus` at a point of the HUD. A negative `zoom.y` is for a world
    /// whose +y is up.
    pub fn camera(focus: Vec2, shown_at: Vec2, zoom: Vec2, angle: f32) -> Self {
        let to_hud = Affine2::from_translation(shown_at)
            * Affine2::from_scale(zoom)
            * Affine2::from_angle(angle);
        Self {
            to_hud: to_hud * Affine2::from_translation(-focus),
        }
    }

    /// The coordinates of a body, with +x ahead of it.
    pub fn of_body(self, position: Vec2, heading: f32) -> Self {
        Self {
            to_hud: self.to_hud * Affine2::from_angle_translation(heading, position),
        }
    }

    pub fn point_under(self, hud_point: Vec2) -> Vec2 {
        self.to_hud.inverse().transform_point2(hud_point)
    }

    pub fn to_hud(self, point: Vec2) -> Vec2 {
        self.to_hud.transform_point2(point)
    }

    /// Whether any of a circle may be in the window.
    pub fn sees(self, centre: Vec2, radius: f32) -> bool {
        let centre = self.to_hud(centre);
        rect(Vec2::ZERO, hud_size())
            .nearest(centre)
            .distance(centre)
            <= radius * self.zoom()
    }

    /// Fills a convex shape.
    pub fn polygon(self, corners: impl IntoIterator<Item = Vec2>, colour: Color) {
        self.mesh(
            corners.into_iter().map(|corner| (corner, colour)),
            |index| [0, index - 1, index],
        );
    }

    pub fn outline(self, corners: &[Vec2], width: f32, colour: Color) {
        for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
            self.line(from, to, width, colour);
        }
    }

    pub fn line(self, from: Vec2, to: Vec2, width: f32, colour: Color) {
        let side = (to - from).normalize_or_zero().perp() * width / 2.0;
        self.polygon([from + side, to + side, to - side, from - side], colour);
    }

    pub fn rect(self, area: Rect, colour: Color) {
        self.polygon(area.corners(), colour);
    }

    /// Fills a rectangle with one colour at its least y, blending to another.
    pub fn gradient(self, area: Rect, from: Color, to: Color) {
        self.mesh(
            area.corners().into_iter().zip([from, from, to, to]),
            |index| [0, index - 1, index],
        );
    }

    pub fn rounded(self, area: Rect, radius: f32, colour: Color) {
        let radius = radius.min(area.size().min_element() / 2.0);
        let centres = Rect {
            min: area.min + radius,
            max: area.max - radius,
        }
        .corners();
        let corners = centres.into_iter().zip(2..).flat_map(|(centre, quarter)| {
            (0..=5).map(move |step| {
                centre + Vec2::from_angle((quarter as f32 + step as f32 / 5.0) * FRAC_PI_2) * radius
            })
        });
        self.polygon(corners, colour);
    }

    /// A trough that is filled from the left, by a share from 0 to 1.
    pub fn bar(self, area: Rect, share: f32, colour: Color) {
        self.rounded(area, f32::MAX, theme::TROUGH);
        if share > 0.0 {
            self.rounded(
                rect(area.min, area.size() * vec2(share.min(1.0), 1.0)),
                f32::MAX,
                colour,
            );
        }
    }

    pub fn disc(self, centre: Vec2, radius: f32, colour: Color) {
        self.polygon(
            self.spokes(radius, 1.0)
                .map(|spoke| centre + spoke * radius),
            colour,
        );
    }

    pub fn ring(self, centre: Vec2, radius: f32, width: f32, colour: Color) {
        self.arc(centre, radius, width, 1.0, colour);
    }

    /// A share of a ring, from 0 to 1.
    pub fn arc(self, centre: Vec2, radius: f32, width: f32, share: f32, colour: Color) {
        self.band(
            centre,
            [
                (radius - width / 2.0, colour),
                (radius + width / 2.0, colour),
            ],
            share,
        );
    }

    /// A light that fades away from its middle.
    pub fn glow(self, centre: Vec2, radius: f32, colour: Color) {
        self.band(
            centre,
            [(0.0, colour), (radius, colour.with_alpha(0.0))],
            1.0,
        );
    }

    /// A share of the area between two radii, blending from the colour of one to that of the other.
    pub fn band(self, centre: Vec2, edges: [(f32, Color); 2], share: f32) {
        let spokes = self.spokes(edges[1].0, share.clamp(0.0, 1.0));
        let points = spokes
            .flat_map(|spoke| edges.map(|(radius, colour)| (centre + spoke * radius, colour)));
        self.mesh(points, |index| [index - 2, index - 1, index]);
    }

    /// Upright text, centred on `at.y`. Its size is in the HUD's units.
    pub fn text(self, text: &str, at: Vec2, size: f32, align: Align, colour: Color) {
        let size = (size * pixels_per_unit()).round().max(1.0);
        let width = || measure_text(text, None, size as u16, 1.0).width;
        let indent = match align {
            Align::Left => 0.0,
            Align::Centre => width() / 2.0,
            Align::Right => width(),
        };
        let start = (self.to_hud(at) * pixels_per_unit() + vec2(-indent, 0.35 * size)).round();
        draw_text(text, start.x, start.y, size, colour);
    }

    fn zoom(self) -> f32 {
        self.to_hud.x_axis.length()
    }

    /// Enough directions for a share of a circle to look round.
    fn spokes(self, radius: f32, share: f32) -> impl Iterator<Item = Vec2> {
        let sides = ((radius * self.zoom()).max(0.0).sqrt() * 6.0).clamp(8.0, 64.0) as u16;
        (0..=sides).map(move |side| {
            Vec2::from_angle(TAU * share * f32::from(side) / f32::from(sides) - FRAC_PI_2)
        })
    }

    /// `triangle` gives the one that each point from the third on completes.
    fn mesh(self, points: impl Iterator<Item = (Vec2, Color)>, triangle: fn(u16) -> [u16; 3]) {
        let to_pixels = Affine2::from_scale(Vec2::splat(pixels_per_unit())) * self.to_hud;
        let vertex = |(point, colour)| {
            let Vec2 { x, y } = to_pixels.transform_point2(point);
            Vertex::new(x, y, 0.0, 0.0, 0.0, colour)
        };
        let vertices: Vec<_> = points.map(vertex).collect();
        let indices = (2..vertices.len() as u16).flat_map(triangle).collect();
        draw_mesh(&Mesh {
            vertices,
            indices,
            texture: None,
        });
    }
}
