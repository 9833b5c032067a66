//! The picture of a run.

use std::collections::BTreeMap;
use std::error::Error;

use glam::Vec2;
use plotters::coord::Shift;
use plotters::prelude::*;
use tickwire_wire::EntityId;

const MAX_PATHS: usize = 6;
const MAX_PATH_POINTS: usize = 2_400;
/// Later corrections are left out of the picture, which would otherwise grow with the run.
const MAX_CORRECTIONS: usize = 10_000;
/// Smaller ones, in metres, could not be seen.
const MIN_CORRECTION: f32 = 0.005;
const BINS_PER_SECOND: f64 = 2.0;
/// A path is not joined up across a longer jump than this, in metres, or a longer absence, in
/// seconds.
const MAX_STROKE: f32 = 5.0;
const MAX_ABSENCE: f64 = 0.05;
/// Points are rounded to pixels, so strokes shorter than this share of a chart's width would look
/// ragged.
const MIN_STROKE_SHARE: f32 = 0.01;
const CLOSE_UP_FRAMES: usize = 40;

const TRUTH: RGBColor = RGBColor(150, 156, 166);
const DRAWN: RGBColor = RGBColor(24, 110, 220);
const BASELINE: RGBColor = RGBColor(226, 120, 30);
const WALLS: RGBColor = RGBColor(205, 208, 214);

/// One entity in one frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Point {
    pub seconds: f64,
    pub truth: Vec2,
    pub drawn: Vec2,
    pub baseline: Vec2,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plot {
    pub outline: Vec<Vec<Vec2>>,
    paths: BTreeMap<EntityId, Vec<Point>>,
    /// The number of samples in each bin of time, and the sums of their errors and the baseline's.
    bins: Vec<(f64, [f64; 2])>,
    /// When a rollback moved each entity, and how far.
    corrections: Vec<(EntityId, f64, f32)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

impl Plot {
    pub fn add_point(&mut self, entity: EntityId, point: Point) {
        if self.paths.len() < MAX_PATHS || self.paths.contains_key(&entity) {
            let path = self.paths.entry(entity).or_default();
            path.extend((path.len() < MAX_PATH_POINTS).then_some(point));
        }
    }

    pub fn add_errors(&mut self, seconds: f64, errors: [f32; 2]) {
        let bin = (seconds * BINS_PER_SECOND) as usize;
        self.bins
            .resize(self.bins.len().max(bin + 1), Default::default());
        let (count, sums) = &mut self.bins[bin];
        *count += 1.0;
        sums.iter_mut()
            .zip(errors)
            .for_each(|(sum, error)| *sum += f64::from(error));
    }

    pub fn add_correction(&mut self, entity: EntityId, seconds: f64, distance: f32) {
        if distance >= MIN_CORRECTION && self.corrections.len() < MAX_CORRECTIONS {
            self.corrections.push((entity, seconds, distance));
        }
    }

    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        let height = if self.corrections.is_empty() {
            900
        } else {
            1_200
        };
        let area = SVGBackend::with_string(&mut svg, (1_200, height)).into_drawing_area();
        self.draw(&area)
            .expect("drawing into a string has no way to fail");
        drop(area);
        svg
    }

    fn draw(&self, area: &Area<'_>) -> Drawn {
        area.fill(&WHITE)?;
        let (top, bottom) = area.split_vertically(600);
        let (left, right) = top.split_horizontally(600);
        self.draw_paths(&left)?;
        self.draw_close_up(&right)?;
        let (errors, corrections) = bottom.split_vertically(300);
        self.draw_errors(&errors)?;
        if !self.corrections.is_empty() {
            self.draw_corrections(&corrections)?;
        }
        Ok(area.present()?)
    }

    /// The unbroken stretches of every path.
    fn runs(&self) -> impl Iterator<Item = &[Point]> {
        let joined = |a: &Point, b: &Point| {
            b.seconds - a.seconds < MAX_ABSENCE && a.truth.distance(b.truth) < MAX_STROKE
        };
        self.paths
            .values()
            .flat_map(move |path| path.chunk_by(joined))
    }

    fn draw_paths(&self, area: &Area<'_>) -> Drawn {
        let (low, high) = square_around(self.runs().flatten().map(|point| point.truth));
        let mut chart = builder(area, "Paths, as one player sees them (m)")
            .build_cartesian_2d(low.x..high.x, low.y..high.y)?;
        chart.configure_mesh().disable_mesh().draw()?;

        let shortest = (high.x - low.x) * MIN_STROKE_SHARE;
        let inside = |point: &Vec2| point.cmpge(low).all() && point.cmple(high).all();
        let edges = self
            .outline
            .iter()
            .flat_map(|shape| shape.iter().zip(shape.iter().cycle().skip(1)));
        let edges = edges.filter(|(from, to)| inside(from) || inside(to));
        chart.draw_series(
            edges.map(|(from, to)| stroke([*from, *to], 0.0, WALLS.stroke_width(1))),
        )?;

        let wide = TRUTH.mix(0.5).stroke_width(5);
        let thin = DRAWN.stroke_width(1);
        let truths = self
            .runs()
            .map(|run| stroke(run.iter().map(|point| point.truth), shortest, wide));
        chart
            .draw_series(truths)?
            .label("truth")
            .legend(move |at| swatch(at, wide));
        let drawn = self
            .runs()
            .map(|run| stroke(run.iter().map(|point| point.drawn), shortest, thin));
        chart
            .draw_series(drawn)?
            .label("drawn")
            .legend(move |at| swatch(at, thin));
        Ok(chart
            .configure_series_labels()
            .background_style(WHITE)
            .position(SeriesLabelPosition::UpperRight)
            .draw()?)
    }

    /// At the scale of a map the lines cover each other, so this shows one bend with a mark for
    /// each frame.
    fn draw_close_up(&self, area: &Area<'_>) -> Drawn {
        let bend = |frames: &[Point]| {
            let [first, middle, last] =
                [0, CLOSE_UP_FRAMES / 2, CLOSE_UP_FRAMES - 1].map(|index| frames[index].truth);
            (middle - first).perp_dot(last - middle).abs()
        };
        let stretches = self.runs().flat_map(|run| run.windows(CLOSE_UP_FRAMES));
        let frames = stretches
            .max_by(|a, b| bend(a).total_cmp(&bend(b)))
            .unwrap_or_default();
        let (low, high) = square_around(
            frames
                .iter()
                .flat_map(|point| [point.truth, point.drawn, point.baseline]),
        );
        let mut chart = builder(area, "The hardest bend, frame by frame (m)")
            .build_cartesian_2d(low.x..high.x, low.y..high.y)?;
        chart.configure_mesh().disable_mesh().draw()?;

        let wide = TRUTH.mix(0.5).stroke_width(5);
        let ring = BASELINE.stroke_width(2);
        let dot = DRAWN.filled();
        let truth = stroke(frames.iter().map(|point| point.truth), 0.0, wide);
        chart
            .draw_series([truth])?
            .label("truth")
            .legend(move |at| swatch(at, wide));
        let rings = frames
            .iter()
            .map(|point| Circle::new(point.baseline.into(), 7, ring));
        chart
            .draw_series(rings)?
            .label("baseline")
            .legend(move |(x, y)| Circle::new((x + 9, y), 5, ring));
        let dots = frames
            .iter()
            .map(|point| Circle::new(point.drawn.into(), 3, dot));
        chart
            .draw_series(dots)?
            .label("drawn")
            .legend(move |(x, y)| Circle::new((x + 9, y), 3, dot));
        Ok(chart
            .configure_series_labels()
            .background_style(WHITE)
            .position(SeriesLabelPosition::UpperRight)
            .draw()?)
    }

    fn draw_corrections(&self, area: &Area<'_>) -> Drawn {
        let distances = self.corrections.iter().map(|(_, _, distance)| *distance);
        let top = distances.fold(0.01, f32::max) * 1.1;
        let last = self
            .corrections
            .last()
            .map_or(0.0, |(_, seconds, _)| *seconds);
        let seconds = (self.bins.len().max(1) as f64 / BINS_PER_SECOND).max(last);
        let caption = "One player's corrections (m) over time (s), in a colour for each entity";
        let mut chart = builder(area, caption).build_cartesian_2d(0.0..seconds, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(WALLS)
            .draw()?;
        chart.draw_series(self.corrections.iter().map(|&(entity, seconds, distance)| {
            Circle::new(
                (seconds, distance),
                2,
                Palette99::pick(entity.0 as usize).filled(),
            )
        }))?;
        Ok(())
    }

    fn draw_errors(&self, area: &Area<'_>) -> Drawn {
        let series = |which: usize| {
            let bins = (0..).zip(&self.bins).filter(|(_, (count, _))| *count > 0.0);
            bins.map(move |(bin, (count, sums))| {
                (f64::from(bin) / BINS_PER_SECOND, sums[which] / count)
            })
        };
        let top = series(0)
            .chain(series(1))
            .map(|(_, error)| error)
            .fold(0.01, f64::max)
            * 1.25;
        let seconds = self.bins.len().max(1) as f64 / BINS_PER_SECOND;
        let mut chart = builder(area, "Mean error (m) over time (s)")
            .build_cartesian_2d(0.0..seconds, 0.0..top)?;
        chart
            .configure_mesh()
            .max_light_lines(0)
            .bold_line_style(WALLS)
            .draw()?;
        for (which, name, style) in [
            (1, "baseline", BASELINE.stroke_width(2)),
            (0, "drawn", DRAWN.stroke_width(2)),
        ] {
            chart
                .draw_series(LineSeries::new(series(which), style))?
                .label(name)
                .legend(move |at| swatch(at, style));
        }
        Ok(chart
            .configure_series_labels()
            .background_style(WHITE)
            .position(SeriesLabelPosition::UpperRight)
            .draw()?)
    }
}

fn builder<'a, 'b>(area: &'a Area<'b>, caption: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder
        .caption(caption, ("sans-serif", 22))
        .margin(12)
        .x_label_area_size(24)
        .y_label_area_size(52);
    builder
}

/// The low and high corners of a square that holds the points, with a margin.
fn square_around(points: impl Iterator<Item = Vec2>) -> (Vec2, Vec2) {
    let (low, high) = points
        .map(|at| (at, at))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or_default();
    let reach = (high - low).max_element().max(1.0) * 0.6;
    (low.midpoint(high) - reach, low.midpoint(high) + reach)
}

/// A line through the points, leaving out those within `shortest` of the one before.
fn stroke(
    points: impl IntoIterator<Item = Vec2>,
    shortest: f32,
    style: ShapeStyle,
) -> PathElement<(f32, f32)> {
    let mut points: Vec<_> = points.into_iter().collect();
    points.dedup_by(|next, kept| next.distance(*kept) < shortest);
    PathElement::new(
        points.into_iter().map(Into::into).collect::<Vec<_>>(),
        style,
    )
}

fn swatch((x, y): (i32, i32), style: ShapeStyle) -> PathElement<(i32, i32)> {
    PathElement::new(vec![(x, y), (x + 18, y)], style)
}
