//! What a run measured.

use std::fmt;

use serde::Serialize;

use crate::plot::Plot;

/// What the players drew, set against the truth.
///
/// It covers the interpolated entities within their kind's `near` of the viewer, and the extrapolated entities of
/// other players at any distance. The first are compared with the truth at their drawn time, and the second with the
/// truth at the instant of the frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How long was recorded.
    pub seconds: f64,
    /// How many players took part.
    pub players: usize,
    /// How many drawn positions were compared.
    pub samples: usize,
    /// The distance from each to the truth.
    pub error_m: Spread,
    /// The same for a simpler client. It draws an interpolated entity's newest snapshot, and is compared with the truth
    /// at that snapshot's mean age. It carries an extrapolated one on in a straight line, through the same correction.
    pub baseline_error_m: Spread,
    /// How far the drawn time of moving, interpolated entities is behind the room's.
    pub behind_ms: Spread,
    /// How much of that comes after their updates have arrived.
    pub behind_arrival_ms: Spread,
    /// The share of frames in which a moving entity is drawn going backwards, or at under a tenth of its speed.
    pub stalled_share: f64,
    /// The mean jerk of other players' drawn paths.
    pub jerk_m_s3: f64,
    /// How many errors were too large to blend.
    pub snaps: u64,
    /// How many moves the room refused.
    pub rejected_moves: u64,
    /// How many confirmed steps of simulated objects were compared with the room's, over all players.
    pub steps_compared: u64,
    /// How many of those differed in any bit.
    pub steps_differing: u64,
    /// How many times a player's simulated object was corrected at a landmark.
    pub landmark_corrections: u64,
    /// How far the synced clocks are from the room's, from 5 s after joining.
    pub clock_error_ms: Spread,
    /// The mean number of entities in the room.
    pub entities: f64,
    /// The mean number that a player draws, other than players' own.
    pub entities_in_view: f64,
    /// The mean number of those within their kind's `near`.
    pub entities_near: f64,
    /// The UDP payload sent to each player.
    pub bytes_down_per_player_s: f64,
    /// The UDP payload that each player sends.
    pub bytes_up_per_player_s: f64,
    /// What sending every entity at each tick would take, at 5 bytes each and with no headers.
    pub plain_bytes_down_per_player_s: f64,
    /// The mean size of a transform update, with its id, flags and time.
    pub bytes_per_update: f64,
    /// The same for a player's report of a move.
    pub bytes_per_report: f64,
    /// The part of that which is the position.
    pub position_bytes_per_report: f64,
    #[serde(skip)]
    pub(crate) plot: Plot,
}

/// The spread of a measure. All of it is 0 if there were no samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The mean.
    pub mean: f64,
    /// 95 samples in 100 are at most this.
    pub p95: f64,
    /// 99 in 100.
    pub p99: f64,
    /// The greatest.
    pub max: f64,
}

impl Spread {
    pub(crate) fn of(mut samples: Vec<f32>) -> Self {
        samples.sort_unstable_by(f32::total_cmp);
        let rank = |share: f64| ((samples.len() as f64 * share).ceil() as usize).saturating_sub(1);
        let [p95, p99, max] = [0.95, 0.99, 1.0].map(|share| samples.get(rank(share)).map_or(0.0, |at| f64::from(*at)));
        let mean = samples.iter().fold(0.0, |sum, sample| sum + f64::from(*sample)) / samples.len().max(1) as f64;
        Self { mean, p95, p99, max }
    }
}

impl Report {
    /// An SVG of some true and drawn paths, and of the error over time.
    pub fn plot_svg(&self) -> String {
        self.plot.to_svg()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} players for {:.0} s; {} drawn positions compared", self.players, self.seconds, self.samples)?;
        writeln!(f, "\n{:<26}{:>10}{:>10}{:>10}{:>10}", "", "mean", "p95", "p99", "max")?;
        let rows = [
            ("error (m)", self.error_m, 3),
            ("baseline's error (m)", self.baseline_error_m, 3),
            ("behind the room (ms)", self.behind_ms, 0),
            ("behind arrival (ms)", self.behind_arrival_ms, 0),
            ("clock error (ms)", self.clock_error_ms, 2),
        ];
        for (name, Spread { mean, p95, p99, max }, places) in rows.into_iter().filter(|(_, spread, _)| spread.max > 0.0)
        {
            writeln!(f, "{name:<26}{mean:>10.places$}{p95:>10.places$}{p99:>10.places$}{max:>10.places$}")?;
        }
        let Self { entities, entities_in_view, entities_near, snaps, rejected_moves, jerk_m_s3, .. } = self;
        write!(f, "\nentities   {entities:.0} in the room")?;
        // These leave out what players move, which is all that some games have.
        if *entities_in_view > 0.0 {
            write!(f, ", {entities_in_view:.1} in view, {entities_near:.1} near")?;
        }
        writeln!(f)?;
        let stalled = self.stalled_share * 100.0;
        writeln!(f, "motion     {stalled:.2}% of frames stall, jerk {jerk_m_s3:.0} m/s³, {snaps} snaps")?;
        writeln!(f, "moves      {rejected_moves} refused")?;
        if self.steps_compared > 0 {
            let Self {
                steps_compared: compared, steps_differing: differing, landmark_corrections: corrections, ..
            } = self;
            writeln!(
                f,
                "simulated  {compared} steps compared, {differing} differing, {corrections} landmark corrections"
            )?;
        }
        write!(f, "down       {:.0} B/s for each player", self.bytes_down_per_player_s)?;
        // The plain encoding has no velocities, so it is no yardstick for what is extrapolated.
        if self.behind_ms.max > 0.0 {
            write!(f, " ({:.0} at 5 B for every entity and tick)", self.plain_bytes_down_per_player_s)?;
        }
        writeln!(f, ", {:.2} B for each update", self.bytes_per_update)?;
        write!(
            f,
            "up         {:.0} B/s for each player, {:.2} B for each report, {:.2} B of it position",
            self.bytes_up_per_player_s, self.bytes_per_report, self.position_bytes_per_report
        )
    }
}
