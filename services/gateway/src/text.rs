//! Names, passwords and codes, as Unicode's standards for identifiers compare them (UAX #31 and UTS
//! #39).

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::{
    CodePointSetData,
    props::{Dash, DefaultIgnorableCodePoint, EmojiComponent, JoinControl, VariationSelector},
};

/// It draws as a space, though Unicode classes it as a symbol.
const BRAILLE_BLANK: char = '\u{2800}';
const MONGOLIAN_VOWEL_SEPARATOR: char = '\u{180E}';

/// A name as it is shown: composed, with single spaces, and with nothing that hides in it or
/// changes its direction.
pub fn clean(name: &str) -> String {
    let mut kept = String::new();
    for character in name.chars() {
        let can_be_shaped =
            kept.ends_with(|last: char| !last.is_ascii_alphabetic() && !is_blank(last));
        let is_shown = !is_invisible(character) && !character.is_control();
        if is_shown || (can_be_shaped && shapes_its_neighbours(character)) {
            kept.push(character);
        }
    }
    let spaced = with_single_spaces(&kept);
    ComposingNormalizer::new_nfc().normalize(&spaced).into()
}

/// The form in which two spellings of one name are equal: NFKC_Casefold, with single spaces.
pub fn fold(name: &str) -> String {
    let plain = without_variants(name);
    let folded = CaseMapper::new().fold_string(&plain);
    with_single_spaces(&without_variants(&folded))
}

/// Two names that can be taken for each other share one of these.
///
/// One disregards letter case. The other keeps it, for letters that are alike in one case only,
/// such as `I` and `l`.
pub fn skeletons(name: &str) -> [String; 2] {
    let skeleton = |text: &str| unicode_security::skeleton(text).collect::<String>();
    let cased = with_single_spaces(&without_variants(name));
    [
        format!("folded:{}", skeleton(&fold(name))),
        format!("cased:{}", skeleton(&cased)),
    ]
}

/// The text in NFKC, less what cannot be seen. A new password is hashed in this form.
pub fn without_variants(text: &str) -> String {
    let visible: String = text
        .chars()
        .filter(|character| !is_invisible(*character))
        .collect();
    ComposingNormalizer::new_nfkc().normalize(&visible).into()
}

/// Each form that a password may have been hashed in. Version 1 of the database has hashes of
/// whatever was typed.
pub fn password_forms(typed: &str) -> Vec<String> {
    let mut forms = vec![without_variants(typed)];
    let composed = ComposingNormalizer::new_nfc().normalize(typed);
    let decomposed = DecomposingNormalizer::new_nfd().normalize(typed);
    for form in [typed, &composed, &decomposed].map(String::from) {
        if !forms.contains(&form) {
            forms.push(form);
        }
    }
    forms
}

pub fn is_dash(character: char) -> bool {
    CodePointSetData::new::<Dash>().contains(character)
}

fn is_invisible(character: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == BRAILLE_BLANK
}

/// Persian, the Indic scripts, Mongolian and emoji are spelt with these.
fn shapes_its_neighbours(character: char) -> bool {
    CodePointSetData::new::<JoinControl>().contains(character)
        || CodePointSetData::new::<VariationSelector>().contains(character)
        || CodePointSetData::new::<EmojiComponent>().contains(character)
        || character == MONGOLIAN_VOWEL_SEPARATOR
}

fn with_single_spaces(text: &str) -> String {
    let words: Vec<_> = text
        .split(is_blank)
        .filter(|word| !word.is_empty())
        .collect();
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look_alike(one: &str, other: &str) -> bool {
        skeletons(one)
            .iter()
            .any(|skeleton| skeletons(other).contains(skeleton))
    }

    #[test]
    fn real_names_are_shown_as_they_were_written() {
        let persian = "علی\u{200C}رضا";
        let sinhala = "ශ්\u{200D}රී";
        let family = "👩\u{200D}👩\u{200D}👧";
        let burning_heart = "❤\u{FE0F}\u{200D}🔥";
        let scotland = "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}";
        for name in [
            "Zoë O'Neil",
            "李明",
            "김민준",
            "דנה",
            persian,
            sinhala,
            family,
            burning_heart,
            scotland,
            "1️⃣",
        ] {
            assert_eq!(clean(name), name);
        }
    }

    #[test]
    fn what_hides_in_a_name_or_turns_it_round_is_left_out() {
        for name in [
            "Ali\u{200B}ce",
            "\u{202E}Alice\u{202C}",
            "Ali\u{200D}ce",
            "\u{FEFF}Alice\u{3164}",
            "Alice\u{2800}",
        ] {
            assert_eq!(clean(name), "Alice");
        }
    }

    #[test]
    fn spellings_of_one_name_fold_alike() {
        for (one, other) in [
            ("Zoë", "ZOE\u{308}"),
            ("Straße", "STRASSE"),
            ("Ａｌ  ｉ", "al\u{A0}i"),
            ("ΟΔΟΣ", "οδοσ"),
        ] {
            assert_eq!(fold(one), fold(other));
        }
        assert_ne!(fold("Zoë"), fold("Zoe"));
    }

    #[test]
    fn names_look_alike_across_scripts_and_cases() {
        for (one, other) in [
            ("Alice", "\u{410}lice"),
            ("Alice", "AIice"),
            ("Bob", "\u{412}ob"),
            ("Bob", "b\u{43E}B"),
        ] {
            assert!(look_alike(one, other), "{one} and {other}");
        }
        for (one, other) in [("Ian", "Lan"), ("Zoë", "Zoe"), ("bot1", "bot2")] {
            assert!(!look_alike(one, other), "{one} and {other}");
        }
    }
}
