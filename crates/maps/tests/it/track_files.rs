use serde_json::json;
use tickwire_maps::ErrorKind::{Ambiguous, Malformed, Unsupported};
use tickwire_maps::{Summary, Track};

use crate::{PADDOCK_CSV, assert_refused, ways_to_save};

fn with_each_row(change: impl Fn(Vec<&str>) -> String) -> String {
    PADDOCK_CSV
        .lines()
        .map(|line| change(line.split(',').collect()) + "\n")
        .collect()
}

#[test]
fn a_track_is_the_same_however_it_is_saved() {
    let (_, points) = PADDOCK_CSV.split_once('\n').unwrap();
    let german = PADDOCK_CSV.replace(',', ";").replace('.', ",");
    let tables = [
        ("no header", points.to_owned()),
        ("capitals", PADDOCK_CSV.to_uppercase()),
        (
            "other headings",
            format!("X (m),Y (m),widthRight,Left width [m]\n{points}"),
        ),
        (
            "foreign headings",
            format!("x,y,Breite rechts,Breite links\n{points}"),
        ),
        (
            "a row of units",
            format!("x,y,right,left\nm,m,m,m\n{points}"),
        ),
        (
            "a title",
            format!("Paddock, surveyed\nLaps,3,Year,2024\n,,,\n{PADDOCK_CSV}"),
        ),
        (
            "a title and no header",
            format!("Paddock circuit\n{points}"),
        ),
        ("blank rows", PADDOCK_CSV.replace('\n', "\n,,,\n  \n")),
        ("comments", PADDOCK_CSV.replace("\n600", "\n# 1,2,3,4\n600")),
        (
            "a footnote",
            format!("{PADDOCK_CSV}\nSource: our own survey\n"),
        ),
        ("a closing point", format!("{PADDOCK_CSV}0,0,4.125,6.5\n")),
        (
            "a doubled point",
            PADDOCK_CSV.replace("600.0,", "600.0,-120.75,5.0,7.0\n600.0,"),
        ),
        ("semicolons", PADDOCK_CSV.replace(',', ";")),
        ("a separator hint", format!("sep=;\n{german}")),
        (
            "decimal commas and thousands",
            german.replace("1200", "1.200"),
        ),
        ("decimal commas", german),
        (
            "quoted decimal commas",
            with_each_row(|cells| format!("\"{}\"", cells.join("\",\"").replace('.', ","))),
        ),
        (
            "quoted thousands",
            PADDOCK_CSV.replace("1200.5", "\"1,200.5\""),
        ),
        ("tabs", PADDOCK_CSV.replace(',', "\t")),
        ("spaces", PADDOCK_CSV.replace(',', "   ")),
        ("spaces after commas", PADDOCK_CSV.replace(',', ", ")),
        (
            "exponents and true minus signs",
            PADDOCK_CSV
                .replace("1200.5", "1.2005E+03")
                .replace('-', "−"),
        ),
        (
            "margins",
            with_each_row(|cells| format!(",{},,", cells.join(","))),
        ),
        (
            "other columns, reordered",
            with_each_row(|c| format!("{},note,{},{},{}", c[3], c[1], c[0], c[2])),
        ),
    ];
    let clean = Track::parse("paddock", PADDOCK_CSV).unwrap();
    for (way, bytes) in tables
        .map(|(way, text)| (way, text.into_bytes()))
        .into_iter()
        .chain(ways_to_save(PADDOCK_CSV))
    {
        assert_eq!(Track::parse("paddock", bytes).as_ref(), Ok(&clean), "{way}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_reported_with_its_line() {
    let changed = |from, to| PADDOCK_CSV.replace(from, to);
    let cases = [
        (
            changed("600.0", "6oo"),
            Malformed,
            r#"line 5: x is "6oo", not a number"#,
        ),
        (changed("600.0", "NaN"), Malformed, r#"line 5: x is "NaN""#),
        (
            changed("600.0", "#REF!"),
            Malformed,
            r##"line 5: x is "#REF!""##,
        ),
        (
            changed("\n600.0", "\n\r\n\n"),
            Malformed,
            "line 7: x is missing",
        ),
        (
            changed("0.0,0.0,4.125", "O,0.0,4.125"),
            Malformed,
            r#"line 2: x is "O""#,
        ),
        (
            changed("5.0,7.0", "5.0"),
            Malformed,
            "line 5: the width to the left is missing",
        ),
        (
            changed("5.0,7.0", "-5.0,7.0"),
            Malformed,
            "line 5: the widths are -5 and 7",
        ),
        (
            changed("\n600", "\npit lane\n600"),
            Malformed,
            r#"line 5: "pit lane" is not a point"#,
        ),
        (
            changed(".", ","),
            Ambiguous,
            "line 2: this row has 8 cells but the table has 4 columns",
        ),
        (
            changed(",", ";").replace("4.25", "4,25"),
            Ambiguous,
            r#"line 3: "4,25" and "0.0" on line 2 have different"#,
        ),
        (
            changed("x_m", "x_ft"),
            Unsupported,
            r##"line 1: "# x_ft" is not in metres"##,
        ),
        (changed("w_tr_left_m", "right"), Ambiguous, "line 1: both"),
        (
            "0;0;5;5\n1.200;0;5;5\n0;900;5;5".into(),
            Ambiguous,
            r#"line 2: the '.' in "1.200" could mark decimals or thousands"#,
        ),
        (
            "x,y\n0,0\n9,0\n0,9".into(),
            Malformed,
            "line 1: no column gives the width to the right",
        ),
        (
            "1,0,0,5,5\n2,9,0,5,5\n3,0,9,5,5".into(),
            Ambiguous,
            "line 1: there are 5 columns",
        ),
        (
            (0..50).map(|x| format!("{x},0,5,5\n")).collect(),
            Ambiguous,
            "line 50: the last point is 49 m from the first",
        ),
    ];
    for (text, kind, words) in cases {
        assert_refused(
            Track::parse("paddock", text),
            kind,
            &format!("paddock, {words}"),
        );
    }
    assert_refused(
        Track::parse("a", "0,0,5,5\n9,0,5,5\n0,0,5,5"),
        Malformed,
        "at least 3 different points, not 2",
    );
    assert_refused(
        Track::parse("a", b"PK\x03\x04"),
        Unsupported,
        "save a track as CSV",
    );
}

#[test]
fn the_summary_gives_the_closed_length() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Triangle.CSV");
    std::fs::write(&path, "0,0,1,2\n30,0,2,2\n30,40,3,2\n0,0,1,2").unwrap();
    assert_eq!(
        serde_json::to_value(Summary::of_file(&path).unwrap()).unwrap(),
        json!({"kind": "track", "points": 3, "length_m": 120.0, "min_width_m": 3.0, "max_width_m": 5.0})
    );
}
