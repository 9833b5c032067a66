//! Colours.

pub use macroquad::color::Color;
use tickwire::client::SeatId;

pub const NIGHT: Color = Color::from_hex(0x0d1117);
pub const PANEL: Color = Color::new(0.06, 0.08, 0.11, 0.92);
pub const PANEL_EDGE: Color = Color::new(0.2, 0.25, 0.32, 0.7);
pub const TROUGH: Color = Color::from_hex(0x2b3442);
pub const SHADOW: Color = Color::new(0.0, 0.0, 0.0, 0.3);
pub const TEXT: Color = Color::from_hex(0xf4f7fb);
pub const MUTED: Color = Color::from_hex(0xa3b1c4);
pub const ACCENT: Color = Color::from_hex(0x5cc8ff);
pub const GOOD: Color = Color::from_hex(0x6fdc8c);
pub const GOLD: Color = Color::from_hex(0xffd166);
pub const DANGER: Color = Color::from_hex(0xff5d6c);
pub const GHOST: Color = Color::new(1.0, 1.0, 1.0, 0.6);

const PLAYERS: [u32; 8] = [
    0xf4f7fb, 0x5cc8ff, 0xffa552, 0xff7eb6, 0xb69cff, 0xffe066, 0x4fe0c0, 0xff6b5d,
];

pub fn player(seat: Option<SeatId>) -> Color {
    seat.map_or(MUTED, |seat| {
        Color::from_hex(PLAYERS[seat.0 as usize % PLAYERS.len()])
    })
}

pub fn faded(colour: Color, opacity: f32) -> Color {
    colour.with_alpha(colour.a * opacity.clamp(0.0, 1.0))
}
