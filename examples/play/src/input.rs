//! The keyboard and the mouse.

pub use macroquad::input::{KeyCode, is_key_pressed as tapped};
use macroquad::input::{
    MouseButton, is_key_down, is_mouse_button_down, is_mouse_button_pressed, mouse_position,
};
use tickwire::glam::{Vec2, vec2};

use crate::canvas::pixels_per_unit;

/// A tap that began and ended within one frame counts too.
pub fn held(keys: &[KeyCode]) -> bool {
    keys.iter().any(|&key| is_key_down(key) || tapped(key))
}

/// WASD or the arrows, with +y down.
pub fn stick() -> Vec2 {
    use KeyCode::{A, D, Down, Left, Right, S, Up, W};
    let axis = |less, more| f32::from(held(more)) - f32::from(held(less));
    vec2(axis(&[A, Left], &[D, Right]), axis(&[W, Up], &[S, Down]))
}

/// In the HUD's units.
pub fn pointer() -> Vec2 {
    Vec2::from(mouse_position()) / pixels_per_unit()
}

pub fn clicked() -> bool {
    is_mouse_button_pressed(MouseButton::Left)
}

pub fn button_held() -> bool {
    is_mouse_button_down(MouseButton::Left) || clicked()
}
