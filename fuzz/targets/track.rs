//! Any bytes, as a track in CSV and in its compact form.
#![no_main]

use tickwire_maps::Track;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for track in [Track::parse("fuzz.csv", data), Track::from_bytes(data)]
        .into_iter()
        .flatten()
    {
        assert!(track.length().is_finite() && track.length() > 0.0);
        let somewhere = track.point_at(track.length() / 3.0).position;
        assert!(track.locate(somewhere).distance.is_finite());
        assert!(
            track
                .edges()
                .all(|(left, right)| left.is_finite() && right.is_finite())
        );
        let again = Track::from_bytes(&track.to_bytes()).expect("a track reads its own bytes");
        assert_eq!(again.points().len(), track.points().len());
    }
});
