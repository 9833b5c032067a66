//! Numbers as spreadsheets write them, in any country.

use crate::error::{Error, ErrorKind, Result, quoted};

/// A number, and how it was spelled.
pub(super) struct Number {
    pub value: f64,
    decimal_mark: Option<char>,
    /// Whether the mark could as well be grouping thousands, as in `1,234`.
    could_be_grouped: bool,
}

impl Number {
    /// Reads `-1234.5`, `−1234,5`, `1,234.5`, `1 234,5`, `1.2E+03` and the like, with or without
    /// the unit `m`.
    pub fn parse(cell: &str) -> Option<Self> {
        let cell = cell.trim().trim_start_matches('\'');
        let cell = cell.strip_suffix('m').unwrap_or(cell).trim_end();
        let (sign, unsigned) = match cell.strip_prefix(['-', '−', '–']) {
            Some(unsigned) => ("-", unsigned),
            None => ("", cell.strip_prefix('+').unwrap_or(cell)),
        };
        let (digits, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));

        let decimal_mark = digits
            .chars()
            .rfind(|c| matches!(c, '.' | ','))
            .filter(|&mark| digits.matches(mark).count() == 1);
        let (whole, fraction) = decimal_mark
            .and_then(|mark| digits.split_once(mark))
            .unwrap_or((digits, ""));
        let groups: Vec<_> = whole
            .split(['.', ',', ' ', '\'', '’', '\u{A0}', '\u{202F}'])
            .take(8)
            .collect();
        let leads_group = |group: &str| (1..=3).contains(&group.len()) && !group.starts_with('0');
        let well_grouped = groups.len() == 1
            || (leads_group(groups[0]) && groups[1..].iter().all(|group| group.len() == 3));
        if !well_grouped
            || !groups
                .iter()
                .chain([&fraction])
                .all(|part| part.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return None;
        }
        Some(Self {
            value: format!("{sign}{}.{fraction}e{exponent}", groups.concat())
                .parse()
                .ok()?,
            decimal_mark,
            could_be_grouped: leads_group(whole) && fraction.len() == 3 && digits == unsigned,
        })
    }
}

/// Watches a table's numbers, to make sure that its points and commas can mean only one thing.
#[derive(Default)]
pub(super) struct DecimalMarks {
    /// The first number with a mark: the mark, its line and its text.
    first: Option<(char, usize, String)>,
    /// Whether some mark can only be a decimal one.
    is_certain: bool,
    has_whole_numbers: bool,
}

impl DecimalMarks {
    pub fn observe(&mut self, number: &Number, cell: &str, line: usize) -> Result<()> {
        let Some(mark) = number.decimal_mark else {
            self.has_whole_numbers = true;
            return Ok(());
        };
        self.is_certain |= !number.could_be_grouped;
        let (first_mark, first_line, first_cell) = self
            .first
            .get_or_insert_with(|| (mark, line, cell.to_owned()));
        if mark == *first_mark {
            return Ok(());
        }
        let cause = format!(
            "{} and {} on line {first_line} have different decimal marks; use one, and no thousands separators",
            quoted(cell),
            quoted(first_cell),
        );
        Err(Error::new(ErrorKind::Ambiguous, cause))
    }

    /// Points between commas and commas between semicolons are decimal by convention. Otherwise, a
    /// table of whole numbers and some like `1.234` could be read two ways.
    pub fn finish(self, delimiter: u8) -> Result<()> {
        match self.first {
            Some((mark, line, cell))
                if !self.is_certain
                    && self.has_whole_numbers
                    && !matches!((mark, delimiter), ('.', b',') | (',', b';')) =>
            {
                let cause = format!(
                    "the {mark:?} in {} could mark decimals or thousands; save with commas between columns, decimal \
                     points and no thousands separators",
                    quoted(&cell),
                );
                Err(Error::new(ErrorKind::Ambiguous, cause).on_line(line))
            }
            _ => Ok(()),
        }
    }
}
