//! Lists that come a page at a time. A cursor is the sort key of the last item sent, so pages never
//! shift.

/// What a caller asked of a list.
pub struct Paging {
    pub limit: usize,
    pub cursor: Option<String>,
}

pub struct Page<T> {
    pub items: Vec<T>,
    pub next_cursor: Option<String>,
}

impl Paging {
    /// The bound for a list in rising order.
    pub fn after(&self) -> &str {
        self.cursor.as_deref().unwrap_or("")
    }

    /// The bound for a list in falling order of ASCII keys.
    pub fn before(&self) -> &str {
        self.cursor.as_deref().unwrap_or("~")
    }

    /// One more than a page, which shows whether another follows.
    pub fn rows_to_read(&self) -> i64 {
        self.limit as i64 + 1
    }

    pub fn cut<T>(&self, mut items: Vec<T>, sort_key: impl Fn(&T) -> String) -> Page<T> {
        let has_more = items.len() > self.limit;
        items.truncate(self.limit);
        Page {
            next_cursor: items.last().filter(|_| has_more).map(sort_key),
            items,
        }
    }
}
