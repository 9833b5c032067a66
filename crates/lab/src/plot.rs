//! The picture of a run.

use std::collections::BTreeMap;
use std::error::Error;

use glam::Vec2;
use plotters::coord::Shift;
use plotters::prelude::*;
use tickwire_wire::EntityId;

const MAX_PATHS: usize = 6;
const MAX_PATH_POINTS: usize = 2_400;
const BINS_PER_SECOND: f64 = 2.0;
/// A path is not joined up across a longer jump than this, in metres.
const MAX_STROKE: f32 = 5.0;

const TRUTH: RGBColor = RGBColor(150, 156, 166);
const DRAWN: RGBColor = RGBColor(24, 110, 220);
const BASELINE: RGBColor = RGBColor(226, 120, 30);
const WALLS: RGBColor = RGBColor(205, 208, 214);

/// The truth, what was drawn, and what the baseline drew.
pub(crate) type Point = [Vec2; 3];

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Plot {
    pub outline: Vec<Vec<Vec2>>,
    paths: BTreeMap<EntityId, Vec<Point>>,
    /// The number of samples in each bin of time, and the sums of their errors and the baseline's.
    bins: Vec<(f64, [f64; 2])>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

impl Plot {
    pub fn add_point(&mut self, entity: EntityId, point: Point) {
        if self.paths.len() < MAX_PATHS || self.paths.contains_key(&entity) {
            let path = self.paths.entry(entity).or_default();
            path.extend((path.len() < MAX_PATH_POINTS).then_some(point));
        }
    }

    pub fn add_errors(&mut self, seconds: f64, errors: [f32; 2]) {
        let bin = (seconds * BINS_PER_SECOND) as usize;
        self.bins.resize(self.bins.len().max(bin + 1), Default::default());
        let (count, sums) = &mut self.bins[bin];
        *count += 1.0;
        sums.iter_mut().zip(errors).for_each(|(sum, error)| *sum += f64::from(error));
    }

    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (900, 1_000)).into_drawing_area();
        self.draw(&area).expect("drawing into a string has no way to fail");
        drop(area);
        svg
    }

    fn draw(&self, area: &Area<'_>) -> Result<(), Box<dyn Error>> {
        area.fill(&WHITE)?;
        let (top, bottom) = area.split_vertically(700);
        self.draw_paths(&top)?;
        self.draw_errors(&bottom)?;
        Ok(area.present()?)
    }

    fn draw_paths(&self, area: &Area<'_>) -> Result<(), Box<dyn Error>> {
        let points = || self.paths.values().flatten().map(|point| point[0]);
        let (low, high) = (points().reduce(Vec2::min), points().reduce(Vec2::max));
        let (low, high) = (low.unwrap_or_default(), high.unwrap_or_default());
        // The same scale on both axes of a chart that is 1.3 times as wide as it is high.
        let reach = ((high - low) / Vec2::new(1.3, 1.0)).max_element().max(1.0) * Vec2::new(1.3, 1.0) * 0.55;
        let (low, high) = (low.midpoint(high) - reach, low.midpoint(high) + reach);
        let mut chart =
            builder(area, "Paths, as one player sees them (m)").build_cartesian_2d(low.x..high.x, low.y..high.y)?;
        chart.configure_mesh().disable_mesh().draw()?;

        let inside = |point: &Vec2| point.cmpge(low).all() && point.cmple(high).all();
        let stroke =
            |points: &[Vec2], style| PathElement::new(points.iter().map(|p| (p.x, p.y)).collect::<Vec<_>>(), style);
        let edges = self.outline.iter().flat_map(|shape| shape.iter().zip(shape.iter().cycle().skip(1)));
        let edges = edges.filter(|(from, to)| inside(from) || inside(to));
        chart.draw_series(edges.map(|(from, to)| stroke(&[*from, *to], WALLS.stroke_width(1))))?;
        for (which, name, style) in
            [(0, "truth", TRUTH.stroke_width(4)), (2, "baseline", BASELINE.into()), (1, "drawn", DRAWN.into())]
        {
            let paths: Vec<Vec<_>> =
                self.paths.values().map(|path| path.iter().map(|point| point[which]).collect()).collect();
            let runs = paths.iter().flat_map(|path| path.chunk_by(|from, to| from.distance(*to) < MAX_STROKE));
            chart.draw_series(runs.map(|run| stroke(run, style)))?.label(name).legend(move |at| swatch(at, style));
        }
        Ok(chart.configure_series_labels().background_style(WHITE).position(SeriesLabelPosition::UpperRight).draw()?)
    }

    fn draw_errors(&self, area: &Area<'_>) -> Result<(), Box<dyn Error>> {
        let series = |which: usize| {
            let bins = (0..).zip(&self.bins).filter(|(_, (count, _))| *count > 0.0);
            bins.map(move |(bin, (count, sums))| (f64::from(bin) / BINS_PER_SECOND, sums[which] / count))
        };
        let top = series(0).chain(series(1)).map(|(_, error)| error).fold(0.01, f64::max) * 1.25;
        let seconds = self.bins.len().max(1) as f64 / BINS_PER_SECOND;
        let mut chart = builder(area, "Mean error (m) over time (s)").build_cartesian_2d(0.0..seconds, 0.0..top)?;
        chart.configure_mesh().max_light_lines(0).bold_line_style(WALLS).draw()?;
        for (which, name, style) in [(1, "baseline", BASELINE.stroke_width(2)), (0, "drawn", DRAWN.stroke_width(2))] {
            chart.draw_series(LineSeries::new(series(which), style))?.label(name).legend(move |at| swatch(at, style));
        }
        Ok(chart.configure_series_labels().background_style(WHITE).position(SeriesLabelPosition::UpperRight).draw()?)
    }
}

fn builder<'a, 'b>(area: &'a Area<'b>, caption: &str) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder.caption(caption, ("sans-serif", 22)).margin(12).x_label_area_size(28).y_label_area_size(52);
    builder
}

fn swatch((x, y): (i32, i32), style: ShapeStyle) -> PathElement<(i32, i32)> {
    PathElement::new(vec![(x, y), (x + 18, y)], style)
}
