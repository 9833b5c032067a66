//! Reads a track from a table of text, as people and spreadsheets save them.

use std::io::Read;
use std::iter;

use glam::Vec2;

use super::columns::{Columns, NAMES};
use super::numbers::{DecimalMarks, Number};
use super::{Track, TrackPoint};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::text::line_of;

/// In order of preference, since a table with semicolons or tabs may have commas in its numbers.
const DELIMITERS: [u8; 5] = *b";\t|, ";

/// How many rows are searched for the header, and used to choose the delimiter.
const LEADING_ROWS: usize = 100;

/// A gap from the last point back to the first that is this many times any other means that rows
/// are missing.
const OPEN_GAP_RATIO: f32 = 20.0;

/// A row that is not blank, without its trailing empty cells.
struct Row {
    line: usize,
    cells: Vec<String>,
}

impl Row {
    fn numbers(&self) -> usize {
        self.cells
            .iter()
            .filter(|cell| Number::parse(cell).is_some())
            .count()
    }

    /// A spreadsheet's `#REF!` or `#N/A` is a broken cell, not a comment.
    fn is_comment(&self) -> bool {
        let first = &self.cells[0];
        let is_spreadsheet_error = !first.contains(' ')
            && (first.ends_with(['!', '?']) || first == "#N/A" || first.starts_with("###"));
        first.starts_with('#') && !(is_spreadsheet_error && self.cells.len() > 1)
    }

    /// Whether it is a line of prose, like a footnote.
    fn is_note(&self) -> bool {
        let mut cells = self.cells.iter().filter(|cell| !cell.is_empty());
        cells
            .next()
            .is_some_and(|cell| cell.starts_with(char::is_alphabetic))
            && self.numbers() == 0
    }
}

pub(super) fn read(text: &str) -> Result<Track> {
    let delimiter = delimiter(text);
    let (columns, heading_rows) = find_columns(text, delimiter)?;
    let mut marks = DecimalMarks::default();
    let mut points = Vec::new();
    let mut last_line = 1;
    let mut note: Option<Row> = None;
    for row in rows(text, delimiter).skip(heading_rows) {
        let row = row?;
        let line = row.line;
        if row.is_comment() {
            continue;
        }
        match point(&row, &columns, &mut marks) {
            Ok(_) if points.len() == limits::TRACK_POINTS => {
                return Err(Error::too_large("points", limits::TRACK_POINTS).on_line(line));
            }
            Ok(point) => {
                // Notes may end the table. Within it, one could be a damaged point or the start of
                // another track.
                if let Some(note) = note {
                    let cause = format!(
                        "{} is not a point; start a comment with #",
                        quoted(note.cells.join(" ").trim())
                    );
                    return Err(Error::malformed(cause).on_line(note.line));
                }
                points.push(point);
                last_line = line;
            }
            Err(_) if points.is_empty() && row.numbers() == 0 => {
                columns
                    .check_units(&row.cells)
                    .map_err(|error| error.on_line(line))?;
            }
            Err(_) if row.is_note() => _ = note.get_or_insert(row),
            Err(error) => return Err(error.on_line(line)),
        }
    }
    marks.finish(delimiter)?;
    check_closed(&points).map_err(|error| error.on_line(last_line))?;
    Track::from_points(points)
}

/// The delimiter that makes the most numbers out of the first rows.
fn delimiter(text: &str) -> u8 {
    let score = |row: Result<Row>| row.map_or(0, |row| row.numbers().min(NAMES.len()));
    let numbers = |&delimiter: &u8| {
        rows(text, delimiter)
            .take(LEADING_ROWS)
            .map(score)
            .sum::<usize>()
    };
    DELIMITERS
        .into_iter()
        .rev()
        .max_by_key(numbers)
        .unwrap_or(b',')
}

/// The rows that are not blank, up to the first that cannot be read.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row>> {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes().take(0));
    let mut record = csv::ByteRecord::new();
    // The reader's own line numbers point at the blank lines before a row.
    let mut counted = 0;
    let mut line = 1;
    let mut next_row = move || {
        let start = text.len()
            - text[reader.position().byte() as usize..]
                .trim_start_matches('\n')
                .len();
        line += line_of(&text[counted..], start - counted) - 1;
        counted = start;

        reader.get_mut().set_limit(limits::TRACK_ROW_BYTES as u64);
        let found = reader
            .read_byte_record(&mut record)
            .map_err(|error| Error::malformed(error.to_string()))?;
        if reader.get_ref().limit() == 0 {
            return Err(
                Error::too_large("bytes in one row", limits::TRACK_ROW_BYTES).on_line(line),
            );
        }
        let mut cells: Vec<_> = record
            .iter()
            .map(|cell| {
                String::from_utf8_lossy(cell)
                    .trim()
                    .trim_matches('"')
                    .to_owned()
            })
            .collect();
        // Columns that are lined up with spaces have any number of spaces between them.
        cells.retain(|cell| delimiter != b' ' || !cell.is_empty());
        cells.truncate(
            cells
                .iter()
                .rposition(|cell| !cell.is_empty())
                .map_or(0, |last| last + 1),
        );
        Ok(found.then_some(Row { line, cells }))
    };
    let mut failed = false;
    iter::from_fn(move || {
        if failed {
            None
        } else {
            next_row().inspect_err(|_| failed = true).transpose()
        }
    })
    .filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()))
}

/// The columns, and how many rows come before the points.
fn find_columns(text: &str, delimiter: u8) -> Result<(Columns, usize)> {
    let leading: Vec<Row> = rows(text, delimiter)
        .take(LEADING_ROWS)
        .collect::<Result<_>>()?;
    let first_with = |numbers: usize| {
        leading
            .iter()
            .position(|row| !row.is_comment() && row.numbers() >= numbers)
    };
    let above_points = &leading[..first_with(NAMES.len()).unwrap_or(leading.len())];

    if let Some(index) = above_points
        .iter()
        .rposition(|row| Columns::is_header(&row.cells))
    {
        let Row { line, cells } = &leading[index];
        // Between spaces, the `#` before a header is a cell of its own.
        let cells = if delimiter == b' ' && cells[0] == "#" {
            &cells[1..]
        } else {
            cells
        };
        return Ok((
            Columns::from_header(cells).map_err(|error| error.on_line(*line))?,
            index + 1,
        ));
    }
    let index = first_with(2)
        .ok_or_else(|| Error::malformed(format!("has no rows of {}", NAMES.join(", "))))?;
    let Row { line, cells } = &leading[index];
    Ok((
        Columns::in_order(cells).map_err(|error| error.on_line(*line))?,
        index,
    ))
}

fn point(row: &Row, columns: &Columns, marks: &mut DecimalMarks) -> Result<TrackPoint> {
    if row.cells.len() > columns.count {
        let cause = format!(
            "this row has {} cells but the table has {} columns; numbers with decimal commas need semicolons between them",
            row.cells.len(),
            columns.count,
        );
        return Err(Error::new(ErrorKind::Ambiguous, cause));
    }
    let mut values = [0.0; 4];
    for ((value, place), name) in values.iter_mut().zip(columns.places).zip(NAMES) {
        let cell = row.cells.get(place).filter(|cell| !cell.is_empty());
        let cell = cell.ok_or_else(|| Error::malformed(format!("{name} is missing")))?;
        let number = Number::parse(cell)
            .ok_or_else(|| Error::malformed(format!("{name} is {}, not a number", quoted(cell))))?;
        marks.observe(&number, cell, row.line)?;
        *value = number.value as f32;
    }
    let [x, y, width_right, width_left] = values;
    TrackPoint {
        position: Vec2::new(x, y),
        width_right,
        width_left,
    }
    .check()
}

fn check_closed(points: &[TrackPoint]) -> Result<()> {
    let [first, _, .., last] = points else {
        return Ok(());
    };
    let longest = points
        .windows(2)
        .map(|pair| pair[0].position.distance(pair[1].position))
        .fold(0.0, f32::max);
    let gap = last.position.distance(first.position);
    if gap <= OPEN_GAP_RATIO * longest {
        return Ok(());
    }
    let cause = format!(
        "the last point is {gap:.0} m from the first, so rows may be missing; if that is a straight, end with the first point again"
    );
    Err(Error::new(ErrorKind::Ambiguous, cause))
}
