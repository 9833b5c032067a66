//! What is shown for a moment and then fades: marks in the world, lines of news and announcements.

use std::collections::VecDeque;

use macroquad::time::get_time;
use tickwire::glam::{Vec2, vec2};

use crate::canvas::{Align, Canvas, hud_size};
use crate::panels::{self, MARGIN};
use crate::theme::{self, Color, faded};

/// Past either limit, the oldest goes.
const MAX_MARKS: usize = 256;
const MAX_NEWS: usize = 4;

pub enum Mark {
    /// A line to this point.
    Tracer(Vec2),
    /// A ring that grows to this radius.
    Burst(f32),
    /// Words that float up.
    Label(String),
}

#[derive(Default)]
pub struct Effects {
    marks: VecDeque<(f64, Vec2, Mark, Color)>,
    news: VecDeque<(f64, String)>,
    /// The latest, and when it goes.
    announcement: Option<(f64, String)>,
}

impl Effects {
    pub fn mark(&mut self, at: Vec2, mark: Mark, colour: Color) {
        push(&mut self.marks, (get_time(), at, mark, colour), MAX_MARKS);
    }

    pub fn tell(&mut self, news: impl Into<String>) {
        push(&mut self.news, (get_time(), news.into()), MAX_NEWS);
    }

    /// It stays long enough to be read in the middle of a fight.
    pub fn announce(&mut self, text: &str) {
        let seconds = 8.0 + text.chars().count() as f64 / 15.0;
        self.announcement = Some((get_time() + seconds, text.into()));
    }

    pub fn draw_announcement(&self) {
        if let Some((goes_at, text)) = &self.announcement
            && get_time() < *goes_at
        {
            panels::announcement(text);
        }
    }

    pub fn draw_marks(&self, canvas: Canvas) {
        for (made_at, at, mark, colour) in &self.marks {
            let seconds = match mark {
                Mark::Tracer(_) => 0.2,
                Mark::Burst(_) => 0.35,
                Mark::Label(_) => 0.9,
            };
            let age = (get_time() - made_at) as f32 / seconds;
            let colour = faded(*colour, 1.0 - age * age);
            match mark {
                _ if age >= 1.0 => {}
                Mark::Tracer(end) => canvas.line(at.lerp(*end, age / 2.0), *end, 0.07, colour),
                Mark::Burst(radius) => canvas.ring(
                    *at,
                    radius * (0.3 + 0.7 * age.sqrt()),
                    radius * 0.12,
                    colour,
                ),
                Mark::Label(text) => {
                    Canvas::HUD.text(
                        text,
                        canvas.to_hud(*at) - Vec2::Y * 36.0 * age,
                        20.0,
                        Align::Centre,
                        colour,
                    );
                }
            }
        }
    }

    pub fn draw_news(&self) {
        for ((told_at, news), line) in self.news.iter().rev().zip(0u8..) {
            // Above the dashboard, and clear of the player in the middle.
            let at = vec2(MARGIN + 4.0, hud_size().y - 152.0 - 24.0 * f32::from(line));
            Canvas::HUD.text(
                news,
                at,
                18.0,
                Align::Left,
                faded(theme::TEXT, (told_at + 4.0 - get_time()) as f32),
            );
        }
    }
}

fn push<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
