//! The grid's cells in larger pieces: open areas and rectangles of wall.

use std::collections::VecDeque;

use glam::IVec2;

use super::WallGrid;
use crate::Rect;

pub(super) fn largest_open_area(grid: &WallGrid) -> Vec<IVec2> {
    let mut unvisited = grid.clone();
    let mut largest = Vec::new();
    for start in grid.cells() {
        let area = fill_from(&mut unvisited, start);
        if area.len() > largest.len() {
            largest = area;
        }
    }
    largest.sort_unstable_by_key(|cell| (cell.y, cell.x));
    largest
}

/// Walls in every open cell that connects to `start`, and returns those cells.
fn fill_from(grid: &mut WallGrid, start: IVec2) -> Vec<IVec2> {
    if grid.is_wall(start) {
        return Vec::new();
    }
    let mut area = Vec::new();
    let mut frontier = VecDeque::from([start]);
    grid.build_wall(start);
    while let Some(cell) = frontier.pop_front() {
        area.push(cell);
        for next in [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|side| cell + side) {
            if !grid.is_wall(next) {
                grid.build_wall(next);
                frontier.push_back(next);
            }
        }
    }
    area
}

pub(super) fn rectangles(grid: &WallGrid) -> Vec<Rect> {
    let size = grid.size.as_ivec2();
    let mut rectangles: Vec<Rect> = Vec::new();
    // For each column, the run that last started there: where it ends, its row, and its rectangle.
    let mut above = vec![None; size.x as usize];
    for y in 0..size.y {
        let mut x = 0;
        while let Some(start) = (x..size.x).find(|&x| grid.is_wall(IVec2::new(x, y))) {
            x = (start..size.x)
                .find(|&x| !grid.is_wall(IVec2::new(x, y)))
                .unwrap_or(size.x);
            let run = grid.span(IVec2::new(start, y), IVec2::new(x, y + 1));
            let index = match above[start as usize] {
                Some((end, row, index)) if (end, row) == (x, y - 1) => index,
                _ => {
                    rectangles.push(run);
                    rectangles.len() - 1
                }
            };
            rectangles[index].max = run.max;
            above[start as usize] = Some((x, y, index));
        }
    }
    rectangles
}
