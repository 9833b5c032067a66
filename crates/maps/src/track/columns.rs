//! Which column of a table is which.

use crate::error::{Error, ErrorKind, Result, quoted};

/// The columns that a track needs, in the order of a table with no header.
pub(super) const NAMES: [&str; 4] = ["x", "y", "the width to the right", "the width to the left"];

const OTHER_UNITS: [&str; 11] = [
    "ft", "feet", "yd", "yards", "km", "cm", "mm", "mi", "px", "deg", "degrees",
];

/// Where each of [`NAMES`] is, among a row's cells.
pub(super) struct Columns {
    pub places: [usize; 4],
    /// No row may have cells beyond this many.
    pub count: usize,
}

impl Columns {
    /// Whether a row names x and y, or both widths.
    pub fn is_header(cells: &[String]) -> bool {
        let names = |role| cells.iter().any(|cell| role_of(cell) == Some(role));
        (names(0) && names(1)) || (names(2) && names(3))
    }

    /// Finds the columns by name. Names that are not known do no harm if there are four, and none
    /// is out of place.
    pub fn from_header(cells: &[String]) -> Result<Self> {
        let roles: Vec<_> = cells.iter().map(|cell| role_of(cell)).collect();
        let in_order = Self::in_order(cells).ok().filter(|columns| {
            columns
                .places
                .iter()
                .enumerate()
                .all(|(role, &place)| roles[place].is_none_or(|named| named == role))
        });
        let mut places = [0; 4];
        for (role, name) in NAMES.iter().enumerate() {
            let mut named = (0..cells.len()).filter(|&place| roles[place] == Some(role));
            places[role] = match (named.next(), named.next(), &in_order) {
                (Some(place), None, _) => place,
                (None, _, Some(columns)) => columns.places[role],
                (Some(first), Some(second), _) => {
                    let cause = format!(
                        "both {} and {} could be {name}",
                        quoted(&cells[first]),
                        quoted(&cells[second])
                    );
                    return Err(Error::new(ErrorKind::Ambiguous, cause));
                }
                (None, _, None) => {
                    let cause = format!(
                        "no column gives {name}; a track's header is x, y, width_right, width_left"
                    );
                    return Err(Error::malformed(cause));
                }
            };
        }
        let columns = Self {
            places,
            count: cells.len(),
        };
        columns.check_units(cells)?;
        Ok(columns)
    }

    /// Takes the four cells of a row in the usual order, after any empty columns.
    pub fn in_order(cells: &[String]) -> Result<Self> {
        let first = cells.iter().take_while(|cell| cell.is_empty()).count();
        match cells.len() - first {
            4 => Ok(Self {
                places: std::array::from_fn(|role| first + role),
                count: cells.len(),
            }),
            found => {
                let cause = format!(
                    "there are {found} columns; without a header, a track has 4: {}",
                    NAMES.join(", ")
                );
                Err(Error::new(
                    if found > 4 {
                        ErrorKind::Ambiguous
                    } else {
                        ErrorKind::Malformed
                    },
                    cause,
                ))
            }
        }
    }

    /// Refuses a header, or a row of units under it, that says the numbers are not metres.
    pub fn check_units(&self, cells: &[String]) -> Result<()> {
        let mut headings = self.places.iter().filter_map(|&place| cells.get(place));
        match headings.find(|cell| {
            words(cell)
                .iter()
                .any(|word| OTHER_UNITS.contains(&word.as_str()))
        }) {
            Some(cell) => Err(Error::new(
                ErrorKind::Unsupported,
                format!("{} is not in metres", quoted(cell)),
            )),
            None => Ok(()),
        }
    }
}

/// The index in [`NAMES`] of the column with this heading: `x_m`, `Y (m)`, `w_tr_right_m`,
/// `widthLeft` and so on.
fn role_of(heading: &str) -> Option<usize> {
    let words = words(heading);
    let has = |names: &[&str]| words.iter().any(|word| names.contains(&word.as_str()));
    let roles = [
        has(&["x", "xm"]),
        has(&["y", "ym"]),
        has(&["right", "wr", "widthright", "rightwidth", "wtrrightm"]),
        has(&["left", "wl", "widthleft", "leftwidth", "wtrleftm"]),
    ];
    let mut named = (0..roles.len()).filter(|&role| roles[role]);
    named.next().filter(|_| named.next().is_none())
}

fn words(heading: &str) -> Vec<String> {
    const MOST_CHARS: usize = 100;
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in heading.chars().take(MOST_CHARS) {
        if letter.is_uppercase() && previous.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() {
            letter.to_ascii_lowercase()
        } else {
            ' '
        });
        previous = letter;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
