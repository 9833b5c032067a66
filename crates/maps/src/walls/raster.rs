//! From outlines to cells. Coordinates here count cells from the grid's corner.
//!
//! A cell is a wall if its middle is inside the outline. That alone would lose lines and thin
//! shapes, so wherever one passes between the middles of two neighbouring cells, the nearer of them
//! is a wall too.

use glam::IVec2;

use super::WallGrid;
use crate::error::Result;
use crate::limits::Allowance;
use crate::outline::Outline;

/// What sorting one crossing costs, in cells.
const CROSSING_WORK: usize = 64;

pub(super) fn fill_square(
    grid: &mut WallGrid,
    first: IVec2,
    side: u32,
    work: &mut Allowance,
) -> Result<()> {
    work.spend(side.pow(2) as usize)?;
    for y in 0..side as i32 {
        for x in 0..side as i32 {
            grid.build_wall(first + IVec2::new(x, y));
        }
    }
    Ok(())
}

pub(super) fn draw(grid: &mut WallGrid, outline: &Outline, work: &mut Allowance) -> Result<()> {
    scan(grid, outline, 0, work)?;
    scan(grid, outline, 1, work)
}

/// Follows the line through the middles of each row, or each column, `along` one axis.
fn scan(grid: &mut WallGrid, outline: &Outline, along: usize, work: &mut Allowance) -> Result<()> {
    let across = 1 - along;
    let size = grid.size().as_ivec2();
    let mut crossings = Vec::new();
    for (from, to) in outline.edges() {
        let lines = middles_between(
            from[across].min(to[across]),
            from[across].max(to[across]),
            size[across],
        );
        work.spend(lines.len() * CROSSING_WORK)?;
        crossings.extend(lines.map(|line| {
            let share = (line as f32 + 0.5 - from[across]) / (to[across] - from[across]);
            (line, from[along] + (to[along] - from[along]) * share)
        }));
    }
    crossings.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));

    // A line enters and leaves a filled outline by turns, as the editor fills it.
    for span in crossings.chunks_exact(if outline.is_filled { 2 } else { 1 }) {
        let (line, start) = span[0];
        let (_, end) = span[span.len() - 1];
        let mut cells = middles_between(start, end, size[along]);
        if cells.is_empty() {
            let nearest = start.midpoint(end).floor() as i32;
            cells = nearest..nearest.saturating_add(1);
        }
        work.spend(cells.len())?;
        for index in cells {
            grid.build_wall(if along == 0 {
                IVec2::new(index, line)
            } else {
                IVec2::new(line, index)
            });
        }
    }
    Ok(())
}

/// The cells, of `count`, whose middles are at or after `start` and before `end`.
fn middles_between(start: f32, end: f32, count: i32) -> std::ops::Range<i32> {
    let first_from = |place: f32| ((place - 0.5).ceil() as i32).clamp(0, count);
    first_from(start)..first_from(end)
}
